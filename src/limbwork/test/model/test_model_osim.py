"""Small osim files with every joint, function and layout, against OpenSim itself."""

import dataclasses
import re

import numpy as np
import pytest
from model_samples import (
    CURVED,
    GLIDING,
    SPLINE,
    STATIONS,
    axis,
    body,
    coupler,
    custom,
    gcv,
    joint,
    linear,
    old_osim,
    osim,
    osim_arm,
)
from numpy.testing import assert_allclose

from limbwork import LimbworkError, LimbworkWarning, dynamics, kinematics, load_model
from limbwork.model import Marker
from limbwork.scaling import read_osim
from limbwork.tracking import Tracker

opensim = pytest.importorskip("opensim")

opensim.Logger.removeFileSink()
opensim.Logger.setLevelString("off")

STANDARD = {"Weld": 0, "Pin": 1, "Slider": 1, "Universal": 2, "Planar": 3, "Gimbal": 3}
STANDARD |= {"Ball": 3, "Free": 6}
FUNCTIONS = {
    "line": linear(0.7, 0.2),
    "spline": SPLINE,
    "parabola": "<SimmSpline><x>-1 0 0.6</x><y>0.2 0 0.5</y></SimmSpline>",
    "two knots": "<SimmSpline><x>-0.2 0.3</x><y>0.2 0.6</y></SimmSpline>",
    "older spline": SPLINE.replace("SimmSpline", "NaturalCubicSpline"),
    "segments": SPLINE.replace("SimmSpline", "PiecewiseLinearFunction"),
    "polynomial": CURVED,
    **{f"natural of degree {2 * half - 1}": gcv(half) for half in (1, 2, 3, 4)},
    "multiplied": f"<MultiplierFunction><function>{SPLINE}</function><scale>1.3</scale>"
    "</MultiplierFunction>",
}


@pytest.fixture
def save(tmp_path):
    def write(text, name="model.osim"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def check_against_opensim(path):
    model, peer = load_model(path), opensim.Model(str(path))
    state, coordinates = peer.initSystem(), list(peer.getCoordinateSet())
    assert model.coordinate_names == tuple(each.getName() for each in coordinates)
    kinds = {1: "rotational", 2: "translational", 3: "coupled"}
    assert [x.kind for x in model.coordinates] == [kinds[x.getMotionType()] for x in coordinates]
    for q, qd, qdd in np.random.default_rng(0).uniform(-1.4, 1.4, (8, 3, len(coordinates))):
        for coordinate, value, speed in zip(coordinates, q, qd, strict=True):
            coordinate.setValue(state, value, False)
            coordinate.setSpeedValue(state, speed)
        order = [qd.tolist().index(speed) for speed in state.getU().to_numpy()]
        peer.realizeVelocity(state)
        tau = opensim.InverseDynamicsSolver(peer).solve(state, opensim.Vector(qdd[order].tolist()))
        ours = dynamics.inverse_dynamics(model, q, qd, qdd)
        assert_allclose(ours[order], tau.to_numpy(), atol=1e-10)
        inertial = dynamics.mass_matrix(model, q) @ qdd
        assert_allclose(inertial + dynamics.nonlinear_effects(model, q, qd), ours, atol=1e-10)
        markers = list(peer.getMarkerSet())
        positions = [each.getLocationInGround(state).to_numpy() for each in markers]
        assert_allclose(kinematics.marker_positions(model, q), positions, atol=1e-12)
        velocities = [each.getVelocityInGround(state).to_numpy() for each in markers]
        assert_allclose(kinematics.marker_jacobians(model, q) @ qd, velocities, atol=1e-11)
        center = peer.calcMassCenterPosition(state).to_numpy()
        assert_allclose(kinematics.center_of_mass(model, q), center, atol=1e-12)


@pytest.mark.parametrize("kind", STANDARD)
def test_standard_joints(save, kind):
    names = [f"c{i}" for i in range(STANDARD[kind])]
    check_against_opensim(save(osim_arm(joint(f"{kind}Joint", "upper", "lower", names))))


@pytest.mark.parametrize("kind", ["Pin", "Planar", "Gimbal"])
def test_joints_that_point_towards_the_ground(save, kind):
    names = [f"c{i}" for i in range(STANDARD[kind])]
    check_against_opensim(save(osim_arm(joint(f"{kind}Joint", "lower", "upper", names))))


@pytest.mark.parametrize("name", GLIDING)
def test_joints_that_glide_on_an_ellipsoid(save, name):
    check_against_opensim(save(osim_arm(GLIDING[name])))


@pytest.mark.parametrize("locked", ["", "b", "d"])
def test_markers_give_back_the_pose_of_a_scapula(save, locked):
    text = osim_arm(GLIDING["scapula"]).replace(f'"{locked}">', f'"{locked}"><locked>1</locked>')
    model = load_model(save(text))
    points = [Marker(f"{x}{i}", x, at) for x in model.body_names for i, at in enumerate(np.eye(3))]
    model = dataclasses.replace(model, markers=points)
    q = model.expand(np.random.default_rng(3).uniform(-0.7, 0.7, 5 - len(locked)))
    assert_allclose(Tracker(model).step(kinematics.marker_positions(model, q)).q, q, atol=1e-6)


def test_a_frame_that_stations_define(save):
    check_against_opensim(save(STATIONS))


@pytest.mark.parametrize(
    ("half_order", "variance"), [(1, 0.01), (2, 1e-3), (3, 1e-4), (2, -1), (4, 1e-5)]
)
def test_a_spline_smooths_as_in_opensim(save, half_order, variance):
    path = save(osim_arm(custom([axis("translation1", "a", gcv(half_order, variance))], ["a"])))
    peer, x = opensim.Model(str(path)), np.linspace(-1.4, 1.4, 15)
    transform = opensim.CustomJoint.safeDownCast(peer.getJointSet().get(1)).getSpatialTransform()
    theirs = [
        transform.get_translation1().getFunction().calcValue(opensim.Vector(1, at)) for at in x
    ]
    # OpenSim finds the amount of smoothing to six digits.
    assert_allclose(load_model(path).bodies[1].motions[0].function(x), theirs, atol=1e-6)


def test_a_spline_that_is_smoothed_away_is_the_line_of_least_squares(save):
    with pytest.warns(LimbworkWarning, match="polynomial of degree 1"):
        model = load_model(save(osim_arm(custom([axis("translation1", "a", gcv(2, 9))], ["a"]))))
    x, y = (np.array(re.search(f"<{k}>(.*?)<", gcv(2))[1].split(), float) for k in "xy")
    assert_allclose(model.bodies[1].motions[0].function(x), np.polyval(np.polyfit(x, y, 1), x))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_axis_functions(save, name):
    axes = [axis("rotation1", "a", FUNCTIONS[name]), axis("translation2", "a", FUNCTIONS[name])]
    axes += [axis("rotation2", "b", linear(-1)), axis("translation1", "c", linear(1))]
    check_against_opensim(save(osim_arm(custom(axes, ["c", "a", "b"]))))


@pytest.mark.parametrize("drivers", ["aaa", "aba", "aab", "abb", "-aa", "a-a", "-ab"])
def test_turns_that_share_a_coordinate(save, drivers):
    axes = [axis(f"rotation{i}", x, CURVED) for i, x in enumerate(drivers, 1) if x != "-"]
    check_against_opensim(save(osim_arm(custom(axes, sorted(set(drivers) - {"-"})))))


@pytest.mark.parametrize("reverse", ["false", "true"])
def test_the_layout_before_version_4(save, reverse):
    check_against_opensim(save(old_osim(reverse)))


def power_balance(model):
    """What the joints put in, less what the kinetic energy gains; 0 under Newton's laws."""
    q, qd = np.random.default_rng(1).uniform(-1, 1, (2, len(model.dof_names)))
    before, after = (dynamics.mass_matrix(model, q + step * qd) for step in (-1e-6, 1e-6))
    coriolis = dynamics.nonlinear_effects(model, q, qd) - dynamics.gravity_forces(model, q)
    return qd @ coriolis - qd @ (after - before) @ qd / 4e-6


def test_exact_coriolis_conserves_energy_where_opensim_does_not(save):
    axes = [axis(f"rotation{i}", "a", CURVED) for i in (1, 2, 3)]
    path = save(osim_arm(custom(axes, ["a"])))
    assert abs(power_balance(load_model(path))) > 1e-5
    assert abs(power_balance(load_model(path, exact_coriolis=True))) < 1e-8


@pytest.fixture
def coupled(save):
    axes = [axis("rotation1", "a", SPLINE), axis("rotation2", "b", linear(1))]
    axes.append(axis("translation1", "c", CURVED))
    couplers = coupler("a", "b", CURVED) + coupler("b", "shoulder", SPLINE, scale=0.8)
    text = osim_arm(
        custom(axes, ["a", "b", "c"]),
        extra=f"<ConstraintSet><objects>{couplers}</objects></ConstraintSet>",
    )
    locked = '"c"><default_value>0.3</default_value><locked>true</locked>'
    return save(text.replace('"c">', locked))


def test_expand_satisfies_opensims_constraints(coupled):
    model, peer = load_model(coupled), opensim.Model(str(coupled))
    assert model.reduced().coordinate_names == ("shoulder",)
    state = peer.initSystem()
    for coordinate, value in zip(peer.getCoordinateSet(), model.expand([0.37]), strict=True):
        coordinate.setValue(state, value, False)
    peer.realizePosition(state)
    assert_allclose(state.getQErr().to_numpy(), np.zeros(3), atol=1e-14)


def test_reduced_forces_do_the_same_virtual_work(coupled):
    model, step = load_model(coupled), 1e-4
    q, qd, qdd = np.array([[0.37], [1.1], [-2.0]])
    path = model.expand([q + qd * t + qdd * t * t / 2 for t in (-step, 0, step)])
    full = path[1], (path[2] - path[0]) / (2 * step), np.diff(path, 2, axis=0)[0] / step**2
    expected = dynamics.inverse_dynamics(model, *full) @ full[1] / qd
    assert_allclose(dynamics.inverse_dynamics(model.reduced(), q, qd, qdd), expected, rtol=1e-6)


@pytest.mark.parametrize("floating", [False, True])
def test_speeds_from_rates_give_the_true_motion(save, floating):
    text = osim_arm(joint("FreeJoint", "upper", "lower", list("abcdef")))
    model, step = load_model(save(text), floating_base=floating), 1e-5
    q, dq, ddq = np.random.default_rng(2).uniform(-1, 1, (3, len(model.coordinates)))
    times = np.array([[-step], [0], [step]])
    path = q + dq * times + ddq * times**2 / 2
    qd, qdd = kinematics.speeds_from_rates(model, path, dq + ddq * times, ddq)
    markers = kinematics.marker_positions(model, path)
    velocity = (markers[2] - markers[0]) / (2 * step)
    assert_allclose(kinematics.marker_jacobians(model, q) @ qd[1], velocity, atol=1e-7)
    assert_allclose(qdd[1], (qd[2] - qd[0]) / (2 * step), atol=1e-7)


def test_forces_are_listed_and_defaults_skipped(save):
    forces = (
        '<Thelen2003Muscle name="biceps"/><CoordinateActuator name="motor"/>'
        '<HuntCrossleyForce name="floor"><HuntCrossleyForce::ContactParametersSet/>'
        '</HuntCrossleyForce><BushingForce name="off"><appliesForce>0</appliesForce></BushingForce>'
    )
    group = '<ObjectGroup name="flexors"><members>biceps</members></ObjectGroup>'
    extra = f"<ForceSet><objects>{forces}</objects><groups>{group}</groups></ForceSet>"
    extra += '<defaults><Body name="default"/><Marker name="default"/></defaults>'
    model = load_model(save(osim_arm(extra=extra)))
    assert [(each.name, each.role, each.groups) for each in model.passed_over] == [
        ("biceps", "muscle", ("flexors",)),
        ("motor", "actuator", ()),
        ("floor", "force", ()),
        ("off", "other", ()),
    ]
    assert model.body_names == ("upper", "lower")


def test_a_set_may_come_from_another_file_but_not_from_itself(save):
    path = save(
        osim(
            body("upper"),
            joint("PinJoint", "ground", "upper", ["a"]),
            '<MarkerSet file="set.xml"/>',
        )
    )
    marker = '<Marker name="tip"><body>upper</body><location>1 2 3</location></Marker>'
    save(
        f"<OpenSimDocument><MarkerSet><objects>{marker}</objects></MarkerSet></OpenSimDocument>",
        "set.xml",
    )
    assert load_model(path).marker_names == ("tip",)
    save('<MarkerSet file="set.xml"/>', "set.xml")
    with pytest.raises(LimbworkError, match="includes itself"):
        load_model(path)


def codes_of(caught):
    return [each.message.code for each in caught]


@pytest.mark.parametrize(
    ("inside", "codes"),
    [
        ("", ["axis-still"]),
        ("<function/>", []),
        (linear(0.5), []),
        (linear(0.5).replace("Function>", 'Function name="function">', 1), []),
    ],
)
def test_every_way_to_give_an_axis_its_function(save, recwarn, inside, codes):
    axes = [
        axis("rotation1", "a", linear(1)),
        ("translation2", f"<coordinates>a</coordinates>{inside}"),
    ]
    check_against_opensim(save(osim_arm(custom(axes, ["a"]))))
    assert codes_of(recwarn) == codes


@pytest.mark.parametrize(
    ("owner", "tags"),
    [
        ("PinJoint", "<location_in_parent>0 1 0</location_in_parent><reverse>true</reverse>"),
        (
            "PinJoint",
            "<orientation_in_child>0 1 0</orientation_in_child><location>1 0 0</location>",
        ),
        ("Body", "<inertia_xx>5</inertia_xx>"),
        ("Model", "<SimbodyEngine><gravity>0 0 0</gravity></SimbodyEngine>"),
        ("Model", '<MarkerSet><objects><Marker name="second"/></objects></MarkerSet>'),
    ],
)
def test_tags_of_an_older_version_do_not_count(save, recwarn, owner, tags):
    text = re.sub("<(inertia|gravity)>.*?</\\1>", "", osim_arm())
    check_against_opensim(save(text.replace(f"</{owner}>", f"{tags}</{owner}>")))
    assert codes_of(recwarn) == ["stale-tags"]


@pytest.mark.parametrize(
    ("pattern", "new"),
    [("<inertia_(yy|xz)>.*?</inertia_..>", ""), ("orientation>", "orientation_in_child>")],
)
def test_what_an_old_file_may_leave_out_or_call_otherwise(save, pattern, new):
    check_against_opensim(save(re.sub(pattern, new, old_osim())))


@pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")
@pytest.mark.parametrize("version", [30000, 40000])
def test_a_switch_counts_by_the_version_of_its_own_file(save, version):
    off = coupler("elbow", "shoulder", linear(1)).replace(
        "<scale_f", "<isDisabled>true</isDisabled><scale_f"
    )
    held = f"<ConstraintSet><objects>{off}</objects></ConstraintSet>"
    save(f'<OpenSimDocument Version="{version}">{held}</OpenSimDocument>', "set.xml")
    path = save(osim_arm(extra='<ConstraintSet file="set.xml"/>'))
    peer = opensim.Model(str(path))
    enforced = peer.getConstraintSet().get(0).get_isEnforced()
    assert enforced == (version == 40000)
    assert len(load_model(path).couplers) == len(read_osim(path).model.couplers) == enforced


def test_repeated_names_get_the_first_free_suffix(save):
    markers = "".join(
        f'<Marker name="{name}"><socket_parent_frame>/bodyset/lower</socket_parent_frame>'
        f"<location>{i} 0 0</location></Marker>"
        for i, name in enumerate(["a", "a_0", "a", "a", "a_1", "", ""])
    )
    path = save(osim_arm().replace("<Marker ", f"{markers}<Marker ", 1))
    peer = opensim.Model(str(path))
    with pytest.warns(LimbworkWarning, match="a_1, a_2, a_1_0, marker_0"):
        assert load_model(path).marker_names == tuple(x.getName() for x in peer.getMarkerSet())
