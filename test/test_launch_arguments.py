"""The user's value wins, wherever it was given, and an including file keeps its own."""

from xml.sax.saxutils import quoteattr

import pytest
import rclpy
import yaml
from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

from graph import ROOT
from launch_stand_in import LaunchError
from limbwork_ros._parameters import ranked
from private_domain import private_domain

REQUIRED = {
    "ankle": {"geometry": "leg.yaml"},
    "dynamics": {},
    "marker_ik": {"model": "body.osim"},
    "marker_player": {"file": "walk.trc"},
    "mechanism": {"mechanisms": "leg.yaml"},
    "muscle_arm": {},
    "sequential_ik": {},
}
NODES = {name: [name] for name in REQUIRED} | {"ankle": ["ankle_command", "ankle_state"]}
NODES |= {"mechanism": ["mechanism_command", "mechanism_state"]}
TEXTS = {
    "ankle": ["geometry", "right_geometry"],
    "dynamics": ["model", "xacro_args"],
    "marker_ik": ["model", "tasks", "xacro_args"],
    "marker_player": ["file", "units"],
    "mechanism": ["mechanisms"],
    "muscle_arm": ["controller", "arm"],
    "sequential_ik": ["chains"],
}
XACRO = '<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="a"><link name="b"/></robot>'


def ours(name):
    return ROOT / "launch" / f"{name}.launch.xml"


def values(name, which):
    """One of two different values for every argument of a file that is a parameter too."""
    found = {key: f"{key} {which}" for key in TEXTS[name]} | {"use_sim_time": bool(which)}
    return found | ({"rate": 50 * which, "loop": bool(which)} if name == "marker_player" else {})


def seen(command):
    """The parameters that a node takes from its command line, as ROS itself merges them."""
    with private_domain() as domain:
        context = rclpy.Context()
        rclpy.init(args=command, context=context, domain_id=domain)
        node = Node("unnamed", context=context, start_parameter_services=False, enable_rosout=False)
        found = {name: each.value for name, each in ranked(node._parameter_overrides).items()}
        node.destroy_node()
        rclpy.shutdown(context=context)
    return found


def include(name, **arguments):
    passed = (f"<arg name='{k}' value={quoteattr(str(v))}/>" for k, v in arguments.items())
    return f"<include file={quoteattr(str(ours(name)))}>{''.join(passed)}</include>"


@pytest.fixture
def robot(tmp_path):
    """Write a user's own launch file."""

    def write(*parts):
        (tmp_path / "robot.launch.xml").write_text(f"<launch>{''.join(parts)}</launch>")
        return tmp_path / "robot.launch.xml"

    return write


@pytest.fixture
def params(tmp_path):
    """Write a parameter file. A section for all nodes comes first, which upsets ROS's order."""

    def write(nodes, given, name="params.yaml"):
        sections = {"/**": {"executor": "events"}} | {f"/**/{node}": dict(given) for node in nodes}
        text = yaml.safe_dump({key: {"ros__parameters": each} for key, each in sections.items()})
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", NODES)
def test_the_params_file_beats_a_default_and_an_argument_beats_the_file(planned, params, name):
    for argued in (None, 0):
        arguments = {} if argued is None else values(name, argued)
        commands = planned(ours(name), params=params(NODES[name], values(name, 1)), **arguments)
        for node in NODES[name]:
            assert seen(*commands[node]).items() >= (arguments or values(name, 1)).items()


@pytest.mark.parametrize(("name", "key"), [("dynamics", "model"), ("sequential_ik", "chains")])
def test_the_example_is_used_only_if_nothing_else_is_given(planned, params, robot, name, key):
    for arguments in ({}, {"params": params([name], {"executor": "events"})}):
        assert "/share/limbwork_bringup/" in seen(*planned(ours(name), **arguments)[name])[key]
    file = robot(f'<set_parameter name="{key}" value="mine"/>', include(name))
    assert seen(*planned(file)[name])[key] == "mine"


def test_a_robot_description_beats_the_example(planned, params, robot):
    own = params(["dynamics"], {"robot_description": XACRO})
    outer = f'<set_parameters_from_file filename="{own}"/>'
    for parts in ([include("dynamics", params=own)], [outer, include("dynamics")]):
        found = seen(*planned(robot(*parts))["dynamics"])
        assert found["robot_description"] == XACRO and "model" not in found


def test_a_params_file_may_hold_whatever_ros_takes(planned, tmp_path):
    (tmp_path / "tabs.yaml").write_text("/**:\n  ros__parameters:\n    seed:\t3\t# mine\n")
    commands = planned(ours("muscle_arm"), params=tmp_path / "tabs.yaml")
    assert seen(*commands["muscle_arm"])["seed"] == 3


def test_an_including_files_parameters_beat_our_config_but_not_the_users(planned, params, robot):
    shared = params(["muscle_arm"], {"seed": 5, "substeps": 5}, "shared.yaml")
    outer = '<set_parameter name="dt" value="0.002"/>'
    outer += f'<set_parameters_from_file filename="{shared}"/>'
    found = seen(*planned(robot(outer, include("muscle_arm")))["muscle_arm"])
    assert [found[key] for key in ("dt", "seed", "substeps", "rate")] == [0.002, 5, 5, 125]

    own = params(["muscle_arm"], {"dt": 0.001, "seed": 7})
    found = seen(*planned(robot(outer, include("muscle_arm", params=own)))["muscle_arm"])
    assert [found.get(key) for key in ("dt", "seed", "substeps", "rate")] == [0.001, 7, 5, None]


@pytest.mark.parametrize("name", NODES)
def test_a_params_file_that_is_not_there_starts_nothing(planned, name):
    with pytest.raises(FileNotFoundError, match=r"params:=limtis\.yaml is no file"):
        planned(ours(name), params="limtis.yaml", **REQUIRED[name])


@pytest.mark.parametrize("name", [name for name in REQUIRED if REQUIRED[name]])
def test_what_has_no_default_must_be_given_somewhere(planned, name):
    with pytest.raises(LaunchError, match=next(iter(REQUIRED[name]))):
        planned(ours(name), use_sim_time=True)


@pytest.mark.parametrize("name", NODES)
def test_an_include_takes_only_what_it_is_passed(planned, params, robot, name, capsys):
    theirs = params(NODES[name], {"theirs": True})
    outer = {"rviz": "true", "params": theirs, "urdf": ROOT / "urdf" / "limbwork.urdf"}
    outer |= dict.fromkeys(["model", "rate", "controller", "arm", "xacro_args"], "theirs")
    declared = [f'<arg name="{key}" default="{value}"/>' for key, value in outer.items()]
    alone = planned(ours(name), **REQUIRED[name])
    commands = planned(robot(*declared, include(name, **REQUIRED[name])))
    assert commands.keys() == alone.keys() and "robot_state_publisher" not in commands
    assert all(seen(*commands[node]) == seen(*alone[node]) for node in NODES[name])
    assert f"does not take params:={theirs}" in capsys.readouterr().out

    passed = include(name, rviz="$(var rviz)", params="$(var params)", **REQUIRED[name])
    commands = planned(robot(*declared, passed))
    assert "rviz2" in commands and seen(*commands[NODES[name][0]])["theirs"]
    assert "does not take params" not in capsys.readouterr().out


@pytest.mark.parametrize("name", [*NODES, "demo", "view", "description"])
def test_an_include_leaves_nothing_behind(planned, robot, name):
    later = """<arg name="params" default="mine"/><arg name="urdf" default="mine"/>
        <node pkg="limbwork_ros" exec="demo_motion" args="$(var params) $(var urdf)"/>"""
    file = robot(
        '<set_parameter name="theirs" value="1"/>',
        include(name, use_sim_time=True, **REQUIRED.get(name, {})),
        later,
    )
    words = planned(file)["demo_motion"][-1][1:]
    assert words == ["mine", "mine", "--ros-args", "-p", "theirs:=1"]


def test_two_includes_in_a_row_keep_their_own_params(planned, params, robot):
    first = include("muscle_arm", params=params(["muscle_arm"], {"seed": 1}))
    commands = planned(robot(first, include("sequential_ik")))
    assert seen(*commands["sequential_ik"]) == seen(
        *planned(ours("sequential_ik"))["sequential_ik"]
    )


def test_an_including_file_can_still_switch_the_views_off(planned, robot):
    off = '<let name="draw" value="false"/><let name="robot_state_publisher" value="false"/>'
    assert planned(robot(off, include("muscle_arm", rviz=True))).keys() == {"muscle_arm", "rviz2"}


@pytest.mark.parametrize(
    "topic",
    ["joint_commands", "pd_commands", "motor_commands", "motor_pd_commands", "motor_states"],
)
def test_the_ankle_takes_each_of_a_robots_topics(planned, robot, topic):
    file = robot(f'<arg name="{topic}" default="/real"/>', include("ankle", **REQUIRED["ankle"]))
    assert f"{topic}:=/real" in planned(file)["ankle_command"][0]


def test_a_views_argument_is_not_dropped_in_silence(planned, robot, capsys):
    outer = '<arg name="browser" default="true"/><arg name="fixed_frame" default="base"/>'
    planned(robot(outer, include("muscle_arm", rviz=True)))
    said = capsys.readouterr().out
    assert "does not take browser:=true" in said and "does not take fixed_frame:=base" in said


def test_the_demo_takes_no_topic_of_a_robot(planned, robot):
    file = robot('<arg name="motor_commands" default="/real"/>', include("demo"))
    assert "motor_commands:=motor_commands" in planned(file)["ankle_command"][0]


@pytest.mark.parametrize("way", ["passed", "inherited", "set_parameter"])
@pytest.mark.parametrize("name", [*NODES, "demo"])
def test_use_sim_time_reaches_every_node(planned, robot, name, way):
    outer = {
        "passed": '<set_parameter name="use_sim_time" value="false"/>',
        "inherited": '<arg name="use_sim_time" default="true"/>',
        "set_parameter": '<arg name="use_sim_time" default="false"/>'
        '<set_parameter name="use_sim_time" value="true"/>',
    }[way]
    passed = {"use_sim_time": "true"} if way == "passed" else {}
    commands = planned(robot(outer, include(name, rviz=True, **passed, **REQUIRED.get(name, {}))))
    assert {"rviz2", "robot_state_publisher"} < commands.keys()
    assert all(seen(each)["use_sim_time"] is True for node in commands.values() for each in node)


def test_an_including_files_default_does_not_beat_the_params_file(planned, params, robot):
    own = params(["dynamics"], {"use_sim_time": True})
    file = robot('<arg name="use_sim_time" default="false"/>', include("dynamics", params=own))
    assert seen(*planned(file)["dynamics"])["use_sim_time"] is True


@pytest.mark.parametrize("name", ["dynamics", "marker_ik"])
def test_xacro_args_go_to_whichever_file_is_xacro(planned, tmp_path, name):
    macros, plain = tmp_path / "robot.xacro", ROOT / "urdf" / "limbwork.urdf"
    macros.write_text(XACRO)
    for model, urdf in ((macros, macros), (macros, plain), (plain, macros)):
        commands = planned(ours(name), model=model, urdf=urdf, xacro_args="a:=1", draw=True)
        assert seen(*commands[name]).get("xacro_args", "") == "a:=1" * (model == macros)
        assert seen(*commands["drawing"])["xacro_args"] == "a:=1" * (urdf == macros)


@pytest.mark.parametrize("name", ["dynamics", "marker_ik"])
@pytest.mark.parametrize("way", ["params", "set_parameters_from_file", "set_parameter"])
def test_xacro_args_for_the_urdf_spare_a_plain_model_that_is_a_parameter(
    planned, params, robot, tmp_path, name, way
):
    macros = tmp_path / "robot.xacro"
    macros.write_text(XACRO)
    for model in (macros, ROOT / "urdf" / "limbwork.urdf"):
        file = params([name], {"model": str(model)})
        outer = {
            "set_parameters_from_file": f'<set_parameters_from_file filename="{file}"/>',
            "set_parameter": f'<set_parameter name="model" value="{model}"/>',
        }.get(way, "")
        passed = {"urdf": macros, "xacro_args": "a:=1"} | ({} if outer else {"params": file})
        commands = planned(robot(outer, include(name, **passed)))
        assert seen(*commands[name]).get("xacro_args", "") == "a:=1" * (model == macros)


def test_the_examples_dynamics_beside_a_users_urdf_get_a_warning(planned, params, tmp_path, capsys):
    urdf, warning = tmp_path / "robot.xacro", "urdf:= is only drawn"
    urdf.write_text(XACRO)
    given = {"urdf": urdf, "xacro_args": "a:=1", "params": params(["dynamics"], {"damping": True})}
    assert "xacro_args" not in seen(*planned(ours("dynamics"), **given)["dynamics"])
    assert warning in capsys.readouterr().out
    planned(ours("dynamics"), urdf=urdf, model="robot_description")
    planned(ours("dynamics"), urdf=urdf, params=params(["dynamics"], {"model": str(urdf)}))
    planned(ours("dynamics"), rviz=True)
    assert warning not in capsys.readouterr().out


def test_running_nodes_have_the_users_values(launch, probe, params, robot):
    file = ROOT / "config" / "demo" / "figure.trc"
    own = params(["marker_player"], {"file": str(file), "loop": True, "rate": 10.0})
    outer = '<arg name="rviz" default="true"/><arg name="units" default="furlongs"/>'
    started = launch(robot(outer, include("marker_player", params=own, rate=20, use_sim_time=True)))
    probe.wait_for_nodes("/marker_player")
    request = GetParameters.Request(names=["file", "loop", "rate", "units", "use_sim_time"])
    found = probe.call(GetParameters, "/marker_player/get_parameters", request).values
    assert [*map(parameter_value_to_python, found)] == [str(file), True, 20, "", True]
    assert "ignored" not in started.log and "robot_state_publisher" not in started.log
