"""What each launch file starts for rviz, and the configurations that it opens."""

from pathlib import Path

import pytest
import yaml

from graph import ROOT

FILES = [
    path.name.removesuffix(".launch.xml")
    for path in sorted((ROOT / "launch").glob("*.xml"))
    if path.name not in ("description.launch.xml", "view.launch.xml")
]
EXAMPLE = ROOT / "urdf" / "limbwork.urdf"
REQUIRED = {"geometry": "leg.yaml", "file": "walk.trc", "model": "body.osim"}
REQUIRED |= {"mechanisms": "leg.yaml"}
# From rviz2's plugins_description.xml and panel_factory.cpp.
CLASSES = {"rviz_common/Displays"} | {
    f"rviz_default_plugins/{name}"
    for name in (
        "Grid",
        "RobotModel",
        "MarkerArray",
        "MoveCamera",
        "FocusCamera",
        "Measure",
        "Orbit",
    )
}


@pytest.fixture
def plan(planned):
    return lambda name, **arguments: planned(
        ROOT / "launch" / f"{name}.launch.xml", **({} if name == "demo" else REQUIRED), **arguments
    )


def parameter(command, name):
    files = [command[i + 1] for i, word in enumerate(command) if word == "--params-file"]
    nodes = [node for file in files for node in yaml.safe_load(Path(file).read_text()).values()]
    return next(each["ros__parameters"][name] for each in nodes if name in each["ros__parameters"])


def descriptions(commands):
    return [parameter(c, "robot_description") for c in commands.get("robot_state_publisher", [])]


@pytest.mark.parametrize("name", FILES)
def test_the_urdf_is_published_once_if_asked_for_and_never_when_switched_off(plan, name, tmp_path):
    own = tmp_path / "my robot's.urdf"
    own.write_text('<robot name="own"/>')
    unasked = plan(name)
    assert descriptions(unasked) == ([EXAMPLE.read_text()] if name == "demo" else [])
    assert "rviz2" not in unasked
    assert descriptions(plan(name, rviz="true")) == [EXAMPLE.read_text()]
    assert descriptions(plan(name, urdf=str(own))) == [own.read_text()]
    off = plan(name, rviz="true", urdf=str(own), robot_state_publisher="false")
    assert descriptions(off) == [] and len(off["rviz2"]) == 1


@pytest.mark.parametrize("name", [*FILES, "view", "description"])
def test_the_urdf_may_be_xacro_with_arguments(plan, name, tmp_path):
    own = tmp_path / "my robot's.xacro"
    own.write_text(
        '<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="$(arg title)">'
        '<xacro:arg name="side" default="left"/><link name="$(arg side)_foot"/></robot>'
    )
    (text,) = descriptions(plan(name, urdf=own, xacro_args="title:='my robot' side:=right"))
    assert 'name="my robot"' in text and '<link name="right_foot"/>' in text


@pytest.mark.parametrize("name", FILES)
def test_rviz_shows_what_the_file_draws(plan, name):
    commands = plan(name, rviz="true")
    (rviz,) = commands["rviz2"]
    config = yaml.safe_load(Path(rviz[rviz.index("-d") + 1]).read_text())
    manager = config["Visualization Manager"]
    parts = [
        *config["Panels"],
        *manager["Displays"],
        *manager["Tools"],
        manager["Views"]["Current"],
    ]
    assert {part["Class"] for part in parts} <= CLASSES

    nodes = ",".join(parameter(command, "nodes") for command in commands.get("drawing", []))
    expected = {f"{node.strip()}/drawing": "Volatile" for node in nodes.split(",") if node}
    topics = [d[key] for d in manager["Displays"] for key in d if key.endswith("Topic")]
    listened = {topic["Value"]: topic["Durability Policy"] for topic in topics}
    assert listened == {"robot_description": "Transient Local", **expected}
    assert all(topic["Reliability Policy"] == "Reliable" for topic in topics)
