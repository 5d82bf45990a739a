"""The dynamics node, through its services."""

import json
import math
import time

import numpy as np
import pytest
from geometry_msgs.msg import Point, Quaternion, Vector3
from numpy.testing import assert_allclose
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import String

import limbwork
from graph import ROOT
from limbwork_interfaces.msg import Contact, Load
from limbwork_interfaces.srv import (
    CenterOfMass,
    GravityCompensation,
    InverseDynamics,
    InverseDynamicsTrajectory,
    Jacobian,
    MassMatrix,
    NonlinearEffects,
)
from limbwork_ros._node import OK, WARN

URDF = ROOT / "urdf" / "limbwork.urdf"
# A point mass of 2 kg on a rod of 0.5 m, beside a cart of 3 kg on a vertical rail.
TOY = """version 4
segment rod rotations x mass 2 com 0 0 -0.5 endsegment
segment cart translations z mass 3 endsegment
"""
# Two rods of 0.5 m in a chain, with 2 kg at the end of the second.
CHAIN = """version 4
segment upper rotations x mass 0 endsegment
segment lower parent upper RT 0 0 0 xyz 0 0 -0.5 rotations x mass 2 com 0 0 -0.5 endsegment
marker tip parent lower position 0 0 -0.5 endmarker
"""
# 10 kg slide along y at 1 m, over two weightless feet on telescopic legs 0.4 m apart.
TABLE = """version 4
segment weight translations y mass 10 endsegment
segment left RT 0 0 0 xyz 0 0.2 -0.95 translations z mass 0 endsegment
segment right RT 0 0 0 xyz 0 -0.2 -0.95 translations z mass 0 endsegment
"""


def xyz(vector):
    return [vector.x, vector.y, vector.z]


def toy_motion(times):
    """Positions of the cart and the rod, and the forces that they need."""
    angle = times**2
    forces = [3 * (9.81 - 4) + 0 * times, 2 * 0.5**2 * 2 + 2 * 9.81 * 0.5 * np.sin(angle)]
    return np.transpose([-2 * times**2, angle]), np.transpose(forces)


def ask(probe, **fields):
    return probe.call(InverseDynamics, "inverse_dynamics", InverseDynamics.Request(**fields))


@pytest.mark.parametrize("case", ["g1/states", "g1/states_floating", "panda/states_mimic"])
def test_services_match_pinocchio_in_any_joint_order(reference, probe, launch, tmp_path, case):
    path = reference / "urdf" / f"{case}.json"
    expected = json.loads(path.read_text())
    settings = {"floating_base": expected["base"] != "fixed", "reduced": expected["mimic_applied"]}
    params = tmp_path / "params.yaml"
    params.write_text(json.dumps({"/**": {"ros__parameters": settings}}))
    launch("dynamics.launch.xml", model=path.parent / expected["model"], params=params)
    probe.wait_for_nodes("/dynamics")
    moving = [name for name in expected["q_names"] if name != "root_qw"]
    dof_of = dict(zip(moving, expected["dof_names"], strict=True))
    rng = np.random.default_rng(0)

    for state in expected["states"]:
        names = rng.permutation(expected["q_names"]).tolist()
        dofs = [dof_of[name] for name in names if name in dof_of]
        pose = {"name": names, "position": [state["q"][name] for name in names]}
        qd, qdd, tau, bias = (
            [state[key][name] for name in dofs]
            for key in ("qdot", "qddot", "tau", "nonlinear_effects")
        )
        torques = ask(probe, **pose, velocity=qd, acceleration=qdd)
        request = NonlinearEffects.Request(**pose, velocity=qd)
        effects = probe.call(NonlinearEffects, "nonlinear_effects", request)
        masses = probe.call(MassMatrix, "mass_matrix", MassMatrix.Request(**pose))

        assert torques.name == effects.name == masses.name == dofs
        assert_allclose(torques.effort, tau, rtol=0, atol=1e-9)
        assert_allclose(effects.effort, bias, rtol=0, atol=1e-9)
        rows = [expected["dof_names"].index(name) for name in dofs]
        matrix = np.array(state["mass_matrix"])[rows][:, rows]
        assert_allclose(masses.matrix, matrix.ravel(), rtol=0, atol=1e-9)


def test_bad_requests_get_reasons_and_the_next_good_one_its_answer(probe, launch):
    launch("dynamics.launch.xml")
    probe.wait_for_nodes("/dynamics")
    model = limbwork.load_model(URDF)
    names, q = list(model.coordinate_names), [0.3] * len(model.coordinates)
    for fields, reason in [
        ({"name": ["arm_elbo"], "position": [0.0]}, "Did you mean 'arm_elbow'? Valid: "),
        ({"name": names[1:], "position": q}, f"position has {len(q)} values"),
        ({"name": [*names, names[0]], "position": [*q, 0.0]}, "named 2 times"),
        ({}, "position has 0 values"),
        ({"position": q, "velocity": [1.0]}, "velocity has 1 values"),
        ({"position": [math.nan, *q[1:]]}, f"position of '{names[0]}' is nan"),
        ({"position": q, "velocity": [1e300] * len(q)}, "not finite"),
        ({"position": q, "loads": [Load(body="pow")]}, "Did you mean 'paw'?"),
    ]:
        response = ask(probe, **fields)
        assert not response.success and reason in response.message and not response.effort

    push = Load(body="paw", force=Vector3(z=5.0), point=Point(x=0.1))
    response = ask(probe, position=q, loads=[push])
    load = limbwork.dynamics.Load("paw", (0, 0, 5), point=(0.1, 0, 0), point_frame="paw")
    rest = np.zeros(len(q))
    assert response.success and response.name == names
    assert_allclose(response.effort, limbwork.dynamics.inverse_dynamics(model, q, rest, rest, load))


def test_a_missing_model_stops_the_start(run_node, tmp_path):
    node = run_node("dynamics", model=tmp_path / "absent.urdf")
    assert node.wait() == 2
    assert "absent.urdf" in node.log and "Traceback" not in node.log


def test_a_trajectory_in_one_request(probe, run_node):
    run_node("dynamics", robot_description=TOY)
    probe.wait_for_nodes("/dynamics")
    times = np.linspace(0, 1, 60) ** 1.2
    q, tau = toy_motion(times)
    motion = {
        "name": ["cart_TransZ", "rod_RotX"],
        "times": times.tolist(),
        "position": q.ravel().tolist(),
    }

    def call(**fields):
        request = InverseDynamicsTrajectory.Request(**motion | fields)
        return probe.call(InverseDynamicsTrajectory, "inverse_dynamics_trajectory", request)

    response = call(split=True)
    assert response.success and response.name == motion["name"]
    assert_allclose(response.velocity, np.outer(times, [-4, 2]).ravel(), atol=1e-7)
    assert_allclose(response.effort, tau.ravel(), atol=1e-6)
    assert_allclose(response.inertial, np.tile([-12, 1], 60), atol=1e-6)
    assert_allclose(np.add(response.inertial, response.nonlinear), response.effort)

    response = call(
        method="savgol",
        window=9,
        loads=[Load(body="rod", torque=Vector3(x=1.0))],
        varying_loads=[Load(body="cart", force=Vector3(z=t)) for t in times.tolist()],
    )
    assert_allclose(response.effort, (tau - np.c_[times, np.ones(60)]).ravel(), atol=1e-6)

    for fields, reason in [
        ({"method": "splien"}, "Did you mean 'spline'?"),
        ({"times": times[::-1].tolist()}, "increase; frame 1"),
        ({"times": [0.0, 1.0]}, "position has 120 values and needs 4"),
        ({"times": [0.0] * 100_001}, "limit of 100,000"),
        ({"varying_loads": [Load(body="cart")]}, "can't be shared"),
    ]:
        response = call(**fields)
        assert not response.success and reason in response.message


def test_the_model_follows_robot_description(probe, run_node):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    description = probe.create_publisher(String, "robot_description", latched)
    description.publish(String(data=URDF.read_text()))
    run_node("dynamics", gravity=[0.0, 0.0, -1.0])
    probe.wait_for_nodes("/dynamics")
    probe.wait_until(lambda: probe.values("/dynamics").get("model") == "limbwork")

    description.publish(String(data="<robot><link/></robot>"))
    probe.wait_until(lambda: "needs name" in probe.diagnostics["/dynamics"].message)
    assert "there is no model" in ask(probe).message

    description.publish(String(data=TOY))
    probe.wait_until(lambda: probe.values("/dynamics").get("dofs") == "2")
    assert_allclose(ask(probe, position=[math.pi / 2, 0.0]).effort, [1, 3])


def test_live_efforts_from_joints_that_come_in_separate_messages(probe, run_node):
    run_node("dynamics", robot_description=TOY, publish_efforts=True, effort_delay=0.04)
    probe.wait_for_nodes("/dynamics")
    efforts, states = (
        probe.listen(JointState, "joint_efforts"),
        probe.talk(JointState, "joint_states"),
    )
    states.publish(JointState(name=["rod_RotX", "cart_TransZ"], position=[0.0]))
    states.publish(JointState(name=["rod_RotX"], position=[0.0]))
    probe.wait_until(lambda: "lacks cart_TransZ" in probe.diagnostics["/dynamics"].message)

    start = 1_800_000_000
    for step, (cart, rod) in enumerate(toy_motion(np.arange(60) / 100)[0].tolist()):
        for names, positions in (["other", "rod_RotX"], [math.nan, rod]), (["cart_TransZ"], [cart]):
            state = JointState(name=names, position=positions)
            state.header.stamp.sec, state.header.stamp.nanosec = start, step * 10**7
            states.publish(state)
        probe.spin_for(0.01)
    probe.wait_until(lambda: efforts and efforts[-1].header.stamp.nanosec == 55 * 10**7)

    assert len(efforts) > 40 and efforts[0].name == ["rod_RotX", "cart_TransZ"]
    times = np.array([each.header.stamp.nanosec * 1e-9 for each in efforts])
    assert_allclose([each.effort[::-1] for each in efforts], toy_motion(times)[1], atol=1e-6)


def test_jacobians_and_the_centre_of_mass(probe, run_node):
    run_node("dynamics", robot_description=CHAIN)
    probe.wait_for_nodes("/dynamics")
    bent = {"name": ["lower_RotX", "upper_RotX"], "position": [math.pi / 2, 0.0]}

    def jacobian(**fields):
        return probe.call(Jacobian, "jacobian", Jacobian.Request(**bent | fields))

    expected = np.array([[0, 0], [0, 0.5], [0.5, 0.5], [1, 1], [0, 0], [0, 0]])
    for response in jacobian(marker="tip"), jacobian(body="lower", point=Point(z=-0.5)):
        assert response.success and response.name == bent["name"] and not response.message
        assert_allclose(response.matrix, expected.ravel(), atol=1e-12)
        assert_allclose(xyz(response.pose.position), [0, 0.5, -0.5], atol=1e-12)
        turn = response.pose.orientation
        assert_allclose([*xyz(turn), turn.w], np.sqrt([0.5, 0, 0, 0.5]), atol=1e-12)
    own = jacobian(marker="tip", frame="lower", name=["lower_RotX"], position=[1.0])
    assert_allclose(own.matrix, [0, 0.5, 0, 1, 0, 0], atol=1e-12)
    assert "either a body or a marker" in jacobian().message
    assert "Did you mean 'lower'" in jacobian(body="lowr").message

    response = probe.call(CenterOfMass, "center_of_mass", CenterOfMass.Request(**bent))
    assert response.success and response.mass == 2
    assert_allclose(xyz(response.center), [0, 0.5, -0.5], atol=1e-12)
    assert_allclose(response.jacobian, expected[:3].ravel(), atol=1e-12)


@pytest.mark.parametrize("floating", [False, True])
def test_gravity_compensation_holds_or_says_why_not(probe, run_node, floating):
    run_node("dynamics", robot_description=TABLE, floating_base=floating)
    probe.wait_for_nodes("/dynamics")
    sole = [Point(x=x, y=y, z=-0.05) for x in (-0.1, 0.1) for y in (-0.05, 0.05)]
    feet = [Contact(body=side, points=sole) for side in ("left", "right")]
    names = ["left_TransZ", "right_TransZ", "weight_TransY"]

    def stand(y, contacts, roll=0.0):
        turn = Quaternion(x=math.sin(roll / 2), w=math.cos(roll / 2))
        request = GravityCompensation.Request(
            name=names, position=[0.0, 0.0, y], contacts=contacts, base_orientation=turn
        )
        return probe.call(GravityCompensation, "gravity_compensation", request)

    both = stand(0.0, feet)
    assert both.success and both.balance == "holds" and both.name == names
    assert_allclose(both.effort, [-49.05, -49.05, 0], atol=1e-9)
    one = stand(0.23, feet[:1])
    assert_allclose(xyz(one.wrenches[0].force), [0, 0, 98.1], atol=1e-9)
    assert_allclose(xyz(one.wrenches[0].torque), [0.03 * 98.1, 0, 0], atol=1e-9)
    assert_allclose(xyz(one.centers_of_pressure[0]), [0, 0.03, -0.05], atol=1e-9)
    leaning = stand(0.3, feet[:1], roll=0.1)
    assert_allclose(leaning.effort, 98.1 * np.array([-np.cos(0.1), 0, np.sin(0.1)]), atol=1e-9)
    assert_allclose(stand(0.0, [Contact(body="left", fixed=True)]).effort, [-98.1, 0, 0], atol=1e-9)

    assert stand(0.0, feet[:1]).overhang == pytest.approx(0.15, rel=2e-3)
    for response, balance, reason in [
        (stand(0.0, feet[:1]), "tips", "centre of mass by 0.15 m"),
        (stand(0.0, feet, roll=1.0), "slips", "too steep"),
        (stand(0.0, feet, roll=3.0), "pulls", "would have to pull"),
        (stand(0.0, feet, roll=math.nan), "", "not finite"),
        (stand(0.0, [Contact(body="left")]), "", "Give the corners of its sole"),
        (stand(0.0, []), "", "there is no contact"),
    ]:
        assert not response.success and response.balance == balance and reason in response.message
        assert not response.effort and not response.wrenches


def test_joints_that_are_not_named_are_held_at_their_default(probe, run_node):
    armatures = {"armature": 0.25, "armature.lower_RotX": 1}
    run_node("dynamics", robot_description=CHAIN, floating_base=True, **armatures)
    probe.wait_for_nodes("/dynamics")
    upper = {"name": ["upper_RotX"], "position": [0.5]}

    response = ask(probe, **upper, velocity=[3.0], acceleration=[2.0])
    assert response.success and response.name == ["upper_RotX"]
    assert response.message.startswith("held still at the default: root_x")
    assert_allclose(response.effort, [2.25 * 2 + 2 * 9.81 * math.sin(0.5)])
    request = MassMatrix.Request(name=["lower_RotX", "root_z"], position=[0.0, 0.0])
    assert_allclose(probe.call(MassMatrix, "mass_matrix", request).matrix, [1.5, 0, 0, 2])
    times = np.linspace(0, 1, 20)
    request = InverseDynamicsTrajectory.Request(
        name=["upper_RotX"], times=times.tolist(), position=(times**2).tolist()
    )
    response = probe.call(InverseDynamicsTrajectory, "inverse_dynamics_trajectory", request)
    assert_allclose(response.effort, 2.25 * 2 + 2 * 9.81 * np.sin(times**2), atol=1e-6)
    assert "all of the quaternion" in ask(probe, name=["root_qw"], position=[1.0]).message


def test_other_joints_as_measured_age_by_the_simulators_clock(probe, run_node):
    settings = {"joints": ["upper_RotX"], "other_joints": "measured", "state_timeout": 0.2}
    run_node(
        "dynamics", robot_description=CHAIN, publish_efforts=True, use_sim_time=True, **settings
    )
    probe.wait_for_nodes("/dynamics")
    efforts, clock = probe.listen(JointState, "joint_efforts"), probe.talk(Clock, "/clock")
    states = probe.talk(JointState, "joint_states")

    def tick(milliseconds):
        now = Clock()
        now.clock.sec, now.clock.nanosec = divmod(milliseconds * 10**6, 10**9)
        clock.publish(now)
        probe.spin_for(0.02)

    assert "no position for lower_RotX came" in ask(probe, position=[0.0]).message
    for step in range(1, 30):  # with no stamps
        tick(10 * step)
        states.publish(JointState(name=["lower_RotX"], position=[math.pi / 2]))
        states.publish(JointState(name=["upper_RotX"], position=[0.0]))
        probe.spin_for(0.01)
    probe.wait_until(lambda: efforts)
    for each in efforts:
        assert each.name == ["upper_RotX"] and 0 < each.header.stamp.nanosec < 0.3e9
        assert_allclose(each.effort, [9.81], atol=1e-6)

    probe.spin_for(0.4)  # the simulator is paused
    response = ask(probe, position=[0.0])
    assert response.message == "held still as measured: lower_RotX"
    assert_allclose(response.effort, [9.81])
    tick(5000)
    probe.wait_until(lambda: "in the last 0.2 s" in ask(probe, position=[0.0]).message)
    probe.wait_until(lambda: "(1 publishers)" in probe.diagnostics["/dynamics"].message)


def test_world_is_the_inertial_frame_though_a_floating_link_has_that_name(probe, run_node):
    urdf = """<robot name="block"><link name="world"/><link name="block"><inertial>
        <mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial></link>
      <joint name="glue" type="fixed"><parent link="world"/><child link="block"/></joint></robot>"""
    run_node("dynamics", robot_description=urdf, floating_base=True, gravity=[0.0, 0.0, 0.0])
    probe.wait_for_nodes("/dynamics")
    # At x = 2, a quarter turn about z: the block's x is the world's y, and its y the world's -x.
    pose = {"position": [2.0, 0.0, 0.0, 0.0, 0.0, math.sqrt(0.5), math.sqrt(0.5)]}
    for body in ("block", "world"):
        for frame in ("", "world"):
            push = {"body": body, "frame": frame, "force": Vector3(y=1.0)}
            at_body = ask(probe, **pose, loads=[Load(**push)])
            assert_allclose(at_body.effort, [-1, 0, 0, 0, 0, 0], atol=1e-12)
            at_origin = ask(probe, **pose, loads=[Load(**push, point_frame="world")])
            assert_allclose(at_origin.effort, [-1, 0, 0, 0, 0, 2], atol=1e-12)
            request = Jacobian.Request(**pose, body=body, frame=frame)
            rows = probe.call(Jacobian, "jacobian", request).matrix
            assert_allclose(rows[:6], [0, -1, 0, 0, 0, 0], atol=1e-12)


def test_a_frozen_driver_s_positions_go_stale(probe, run_node):
    settings = {"joints": ["upper_RotX"], "other_joints": "measured", "state_timeout": 0.5}
    run_node("dynamics", robot_description=CHAIN, **settings)
    probe.wait_for_nodes("/dynamics")
    states = probe.talk(JointState, "joint_states")
    state = JointState(name=["lower_RotX"], position=[math.pi / 2], effort=[math.nan])

    def answers_for(seconds, step):
        """Those after that long, while the stamp advances by ``step`` and the values stay."""
        answers, since = [], time.monotonic() + seconds
        while len(answers) < 3:
            state.header.stamp.sec += step
            states.publish(state)
            probe.spin_for(0.02)
            answers += [ask(probe, position=[0.0])] if time.monotonic() > since else []
        return answers

    ask(probe)  # connects
    for step in (0, 1):  # with no stamps, and as a joint that stands still
        assert any(each.success for each in answers_for(1, step))
    for each in answers_for(1, 0):
        assert not each.success and "driver of lower_RotX repeats its stamp" in each.message
    probe.wait_until(lambda: "repeats its stamp" in probe.diagnostics["/dynamics"].message)
    probe.wait_until(lambda: answers_for(0, 1)[-1].effort == pytest.approx([9.81]))


@pytest.mark.parametrize("settings", [{}, {"joints": ["upper_RotX"]}])
def test_a_joint_held_at_its_default_but_heard_elsewhere_gets_a_warning(probe, run_node, settings):
    node = run_node("dynamics", robot_description=CHAIN, **settings)
    probe.wait_for_nodes("/dynamics")
    states = probe.talk(JointState, "joint_states", connected=False)
    upper, warning = {"name": ["upper_RotX"], "position": [0.0]}, "lower_RotX away from the default"

    def publish(angle):
        states.publish(JointState(name=["upper_RotX", "lower_RotX"], position=[1.0, angle]))

    assert not ask(probe, position=[0.0] * (2 - len(settings))).message.count(";")
    if not settings:
        assert "set the parameter `other_joints` to measured" in ask(probe, **upper).message
    probe.wait_until(states.get_subscription_count)
    for _ in range(10):
        publish(1e-4)
        probe.spin_for(0.03)
    assert ask(probe, **upper).message == "held still at the default: lower_RotX"
    assert probe.diagnostics["/dynamics"].level == OK

    if settings:  # it needs no request
        probe.wait_until(lambda: publish(1.0) or warning in node.log)
    probe.wait_until(lambda: publish(1.0) or warning in ask(probe, **upper).message)
    assert_allclose(ask(probe, **upper).effort, [0], atol=1e-12)
    probe.wait_until(lambda: warning in probe.diagnostics["/dynamics"].message)
    assert probe.diagnostics["/dynamics"].level == WARN and warning in node.log


def test_a_xacro_takes_arguments_and_a_subset_can_be_refused(probe, run_node, tmp_path):
    path = tmp_path / "cart.urdf.xacro"
    path.write_text("""<robot name="cart" xmlns:xacro="http://www.ros.org/wiki/xacro">
      <link name="rail"/><link name="flag"/><link name="cart"><inertial>
        <mass value="$(arg mass)"/><inertia ixx="1" iyy="1" izz="1"/></inertial></link>
      <joint name="$(arg joint)" type="prismatic">
        <parent link="rail"/><child link="cart"/><axis xyz="0 0 1"/></joint>
      <joint name="wave" type="continuous"><parent link="cart"/><child link="flag"/></joint>
    </robot>""")
    typed = {"model": path, "xacro_args": "mass:=3 joint:=lift"}
    for settings, reason in [
        ({"xacro_args": "mass:=3"}, "Add joint:=VALUE to the xacro arguments"),
        ({"xacro_args": ""}, "Give mass:=VALUE in the parameter `xacro_args`"),
        ({"joints": ["lfit"]}, "parameter 'joints': unknown joint 'lfit'"),
        ({"armature.lfit": 0.1}, "armature, 'lfit'. Did you mean 'lift'"),
    ]:
        node = run_node("dynamics", **typed | settings)
        assert node.wait() == 2 and reason in node.log and "Traceback" not in node.log

    run_node("dynamics", **typed, other_joints="refuse")
    probe.wait_for_nodes("/dynamics")
    assert_allclose(ask(probe, position=[0.0, 0.0]).effort, [3 * 9.81, 0])
    assert "no position for wave" in ask(probe, name=["lift"], position=[0.0]).message
