"""Exported headers, compiled as C and as C++, and held to the library."""

import dataclasses
import re
import warnings

import numpy as np
import pytest
from exported_c import COMPILERS, NO_POSE, NOT_FINITE, OUT_OF_REACH, PRODUCTS, SINGULAR, Exported
from mechanism_samples import example, four_bar, mjcf, names, parallel, poses

from limbwork import LimbworkWarning, ankle
from limbwork.mechanism import Status, c_header, clamp, load_mechanism

pytestmark = pytest.mark.slow

KINDS = [
    (1, "ball", "crank"),
    (1, "offset", "slider"),
    (2, "ball", "crank"),
    (2, "universal", "cylinder"),
    (2, "offset", "crank"),
    (2, "offset", "cylinder"),
    (3, "ball", "slider"),
    (3, "universal", "crank"),
    (3, "offset", "crank"),
]
KNEE = {"joints": "knee", "motors": "motor"}


def same(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10)


@pytest.fixture(autouse=True)
def _expect_poses_out_of_reach():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LimbworkWarning)
        yield


@pytest.fixture
def made(tmp_path):
    def load(text, named=KNEE, keys=None):
        (path := tmp_path / "robot.xml").write_text(text)
        if keys:
            (path := tmp_path / "robot.yaml").write_text(f"model: robot.xml\n{keys}")
        return load_mechanism(path, **named)

    return load


def last_poses(q, random):
    """Warm, cold, from elsewhere in the workspace, whole turns off, and anything at all."""
    near = q + random.uniform(-0.003, 0.003, q.shape)
    wild = random.uniform(-4, 4, q.shape)
    return near, 0.0, q[::-1], q + 2 * np.pi, wild, 0.3 * wild, np.nan, np.inf, 1e300


def holds(folder, mechanism, language="c"):
    it, random = Exported(folder, c_header(mechanism, "it"), language), np.random.default_rng(0)
    q = poses(mechanism, 200)
    assert len(q) > 100
    theta, values = mechanism.joint_to_motor(q), random.uniform(-1, 1, q.shape)
    same(it("joint_to_motor", q), theta)
    same(it("jacobian", q), mechanism.jacobian(q))
    for last in last_poses(q, random):
        same(it("motor_to_joint", theta, last=last), mechanism.motor_to_joint(theta))
    for name in PRODUCTS:
        same(it(name, q, values), getattr(mechanism, name)(q, values))

    wide = mechanism.home + (q - mechanism.home) * random.uniform(0, 4, (len(q), 1))
    wide = np.vstack([wide, mechanism.home, 1e300 * values[:9]])
    legal, limits = clamp(mechanism, wide)
    same(it("clamp", wide), legal)
    assert np.array_equal(it.limits, limits)
    assert np.array_equal(it("clamp", wide)[limits == 0], wide[limits == 0])

    # Whatever is read, a pose that comes back is one that gives that reading.
    readings = theta + np.ptp(theta, axis=0) * random.uniform(-2, 2, q.shape)
    found = it("motor_to_joint", readings, last=q)
    same(mechanism.joint_to_motor(found)[it.errors == 0], readings[it.errors == 0])
    return it, {*map(Status, limits)}


@pytest.mark.parametrize("language", COMPILERS)
@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_every_kind_of_linkage_agrees_with_the_library(tmp_path, made, kind, language):
    seed = [*COMPILERS].index(language)
    holds(tmp_path, made(parallel(*kind, seed), names(kind[0])), language)


@pytest.mark.parametrize("language", COMPILERS)
@pytest.mark.parametrize("name", ["hip", "knee", "ankle", "waist"])
def test_the_example_agrees_with_the_library(tmp_path, name, language):
    holds(tmp_path, example()[name], language)


@pytest.mark.parametrize("joint", ['range="3 4.5"', 'range="-2 -1"', 'ref="0.4" range="0.3 2"'])
def test_the_branch_is_kept_far_from_the_files_zero(tmp_path, made, joint):
    holds(tmp_path, made(four_bar(joint=joint)))


def test_signs_offsets_and_motor_limits_are_the_drives(tmp_path, made):
    keys = "drives: {m0: {sign: -1, zero_offset: 2.5}, m1: {zero_offset: -7}}\n"
    keys += "ranges: {m0: [-0.2, 0.3], j1: [-1.2, 1.2]}"
    mechanism = made(parallel(2), names(2), keys)
    assert {Status.OK, Status.BOX, Status.MOTOR_ANGLE} <= holds(tmp_path, mechanism)[1]


def test_a_joint_that_is_geared_to_another_moves_its_rod(tmp_path, made):
    bodies = """<body name="crank"><joint name="motor"/><geom/>
      <body name="rod" pos="0.06 0 0"><joint name="rod" type="ball"/><geom/></body></body>
    <body pos="0 0 -0.2"><joint name="knee" range="-0.4 0.4"/><geom/>
      <body name="toe" pos="0.02 0 0"><joint name="toe"/><geom/></body></body>"""
    loops = '<connect body1="rod" body2="toe" anchor="-0.01 0 -0.2"/>'
    loops += '<joint joint1="toe" joint2="knee" polycoef="0.05 0.5 0 0 0"/>'
    holds(tmp_path, made(mjcf(bodies, loops)))


def test_a_rod_that_repeats_another_does_no_harm(tmp_path, made):
    twin = '<body name="twin" pos="0.02 0.03 0.04"><joint name="twin"/><geom/></body>'
    xml = four_bar(joint='range="-0.2 2"').replace('<body name="rod"', f'{twin}<body name="rod"')
    loop = '<connect body1="twin" body2="shin" anchor="0 0 -0.2"/>'
    holds(tmp_path, made(xml.replace("</equality>", f"{loop}</equality>")))


def test_a_rod_that_is_welded_to_its_rocker_holds_all_of_its_equations(tmp_path, made):
    bodies = """<body><joint name="motor"/><geom/><body pos="0.05 0 0"><joint name="top"/><geom/>
      <body name="end" pos="0 0 -0.2"><joint name="bottom"/><geom/></body></body></body>
    <body name="shin" pos="0 0 -0.2"><joint name="knee" range="-0.5 0.5"/><geom/></body>"""
    holds(tmp_path, made(mjcf(bodies, '<weld body1="end" body2="shin"/>')))


def test_a_joint_with_no_loop_is_its_own_motor(tmp_path, made):
    xml = mjcf('<body><joint name="yaw" range="-1 1"/><geom/></body>', "")
    holds(tmp_path, made(xml, {"joints": "yaw", "motors": "yaw"}))


def test_the_last_pose_is_followed_to_every_legal_one_of_joints_with_no_range(tmp_path, made):
    xml = re.sub(' range="[^"]*"', "", parallel(2, "universal", "cylinder", 3))
    mechanism = made(xml, names(2))
    it = Exported(tmp_path, c_header(mechanism, "it"))
    q = clamp(mechanism, np.random.default_rng(0).normal(0, 2, (1000, 2)))[0]
    same(it("motor_to_joint", mechanism.joint_to_motor(q), last=q + 0.002), q)


def test_errors_leave_the_outputs_alone(tmp_path, made):
    knee = made(four_bar(crank=(0.03, 0.0), rocker=(0.05, 0.0), joint='range="-0.4 0.4"'))
    it, q = Exported(tmp_path, c_header(knee, "it")), np.linspace(-3, 3, 201)[:, None]
    for name in ["joint_to_motor", "motor_to_joint", "jacobian", "clamp", *PRODUCTS]:
        it(name, [[np.nan], [np.inf], [-np.inf]])
        assert {*it.errors} == {NOT_FINITE}
    for name in PRODUCTS:
        it(name, [0.1], np.nan)
        assert {*it.errors} == {NOT_FINITE}
    same(it("joint_to_motor", q), knee.joint_to_motor(q))
    assert {*it.errors} == {0, OUT_OF_REACH}
    same(it("effort_to_motor", q, 1.0), knee.effort_to_motor(q, [1.0]))
    assert {*it.errors} == {0, OUT_OF_REACH, SINGULAR}
    same(it("clamp", q), clamp(knee, q)[0])
    it("motor_to_joint", [[2.5], [0.1 + 2 * np.pi], [1e300]])  # the first is past dead centre
    assert {*it.errors} == {NO_POSE}


def test_a_mechanism_with_no_legal_home_has_its_maps_but_no_clamp(tmp_path, made):
    knee = made(four_bar(joint='range="-0.2 1"', motor='range="2 2.5"'))
    with pytest.warns(LimbworkWarning, match="must not drive a robot"):
        header = c_header(knee, "it")
    assert "it has no clamp" in header and "it_clamp" not in header
    same(Exported(tmp_path, header)("joint_to_motor", [0.5]), knee.joint_to_motor([[0.5]]))


def odd_leg(seed):
    """With nothing along an axis, and each kind of limit in turn."""
    random = np.random.default_rng(seed)

    def near(point, by=0.004):
        return tuple(point + random.uniform(-by, by, 3))

    def motor(own, sign):
        tip, anchor = near(own.crank_tip), near(own.foot_anchor)
        length = np.linalg.norm(np.subtract(tip, anchor) - offset) + 2e-4
        drive = {"sign": sign, "zero_offset": random.uniform(-4, 4)}
        limits = (-0.5, 0.35) if seed % 2 else None
        shaft = near(own.shaft_point), near(own.shaft_axis, 0.1)
        return ankle.Motor(*shaft, tip, anchor, length, limits=limits, **drive)

    offset, left = near(np.zeros(3)), ankle.LEFT_LEG
    box = {"pitch_limits": (-0.6, 0.3), "max_tilt": 0.5} if seed % 3 == 1 else {}
    axes = {"pitch_axis": near(left.pitch_axis, 0.1), "roll_axis": near(left.roll_axis, 0.1)}
    return ankle.Leg(motor(left.a, -1), motor(left.b, 1), roll_offset=offset, **axes, **box)


@pytest.mark.parametrize("seed", ["left", "right", *range(6)])
def test_an_ankle_geometry_agrees_with_the_ankles_functions(tmp_path, seed):
    leg = {"left": ankle.LEFT_LEG, "right": ankle.RIGHT_LEG}.get(seed) or odd_leg(seed)
    language = "c++" if seed in ("right", 0, 1) else "c"
    it, random = Exported(tmp_path, ankle.c_header(leg, "it"), language), np.random.default_rng(1)
    wide = random.normal(0, 0.7, (600, 2))
    q = np.stack(ankle.clamp_pose(leg, *wide.T)[:2], -1)
    same(it("clamp", wide), q)
    assert np.array_equal(it.limits, ankle.AnkleMap([leg]).command(wide[:, None]).status[:, 0])

    theta, values = np.stack(ankle.joint_to_motor(leg, *q.T), -1), random.uniform(-1, 1, q.shape)
    same(it("joint_to_motor", q), theta)
    same(it("jacobian", q), ankle.jacobian(leg, *q.T))
    for last in last_poses(q, random):
        same(it("motor_to_joint", theta, last=last), q)
    for name in PRODUCTS:
        same(it(name, q, values), getattr(ankle, name)(leg, *q.T, values))


def test_an_ankle_is_measured_beyond_its_limits_but_not_past_dead_centre(tmp_path):
    leg = dataclasses.replace(ankle.LEFT_LEG, max_tilt=0.1)
    it, random = Exported(tmp_path, ankle.c_header(leg, "it")), np.random.default_rng(2)
    q = random.uniform(-0.45, 0.45, (200, 2))
    theta = np.stack(ankle.joint_to_motor(leg, *q.T), -1)
    same(it("motor_to_joint", theta), q)
    flipped = np.stack(ankle.joint_to_motor(leg, *q.T, theta_prev=(np.pi, 0.0)), -1)
    for readings in (flipped, theta + np.array([0, 2 * np.pi])):
        it("motor_to_joint", readings, last=q)
        assert {*it.errors} == {NO_POSE}
