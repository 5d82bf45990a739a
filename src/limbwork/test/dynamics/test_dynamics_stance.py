"""Gravity compensation on contacts, against statics by hand, Pinocchio and general solvers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import limbwork
from limbwork import LimbworkError, LimbworkWarning, dynamics, kinematics
from limbwork.dynamics import Contact, Load, gravity_compensation
from limbwork.formats import parse_model

# 10 kg slide in x and y at 1 m, over two weightless feet on telescopic legs 0.4 m apart.
TABLE = """version 4
segment hips mass 0 endsegment
segment weight parent hips translations xy mass 10 endsegment
segment left parent hips RT 0 0 0 xyz 0 0.2 -0.95 translations z mass 0 endsegment
segment right parent hips RT 0 0 0 xyz 0 -0.2 -0.95 translations z mass 0 endsegment
"""
WEIGHT = 98.1
SOLE = np.array([(x, y, -0.05) for x in (-0.1, 0.1) for y in (-0.05, 0.05)])
FEET = [Contact("left", SOLE), Contact("right", SOLE)]
G1_SOLE = [(-0.05, 0.025, -0.035), (-0.05, -0.025, -0.035), (0.12, 0.03, -0.035)]
G1_SOLE += [(0.12, -0.03, -0.035)]


@pytest.fixture(scope="module")
def table():
    return parse_model(TABLE)


@pytest.fixture
def quietly():
    with limbwork.accepting("cannot-stand"):
        yield


def tilted(*rotation_vector):
    return {"base_orientation": Rotation.from_rotvec(rotation_vector).as_quat()}


def test_one_foot_presses_under_the_centre_of_mass(table):
    stance = gravity_compensation(table, [0.08, 0.17, 0, 0], FEET[0])
    assert stance.holds and stance.balance == "holds" and not stance.problem
    assert_allclose(stance.tau, [0, 0, -WEIGHT, 0], atol=1e-10)
    assert_allclose(stance.forces, [[0, 0, WEIGHT]], atol=1e-10)
    assert_allclose(stance.torques, [[-0.03 * WEIGHT, -0.08 * WEIGHT, 0]], atol=1e-10)
    assert_allclose(stance.centers_of_pressure, [[0.08, -0.03, -0.05]], atol=1e-12)


def test_two_point_feet_share_by_the_lever_rule(table):
    stance = gravity_compensation(table, [0, 0.1, 0, 0], [Contact(x.body, (0, 0, 0)) for x in FEET])
    assert_allclose(stance.tau, [0, 0, -0.75 * WEIGHT, -0.25 * WEIGHT], atol=1e-9)


def test_the_weight_passes_from_foot_to_foot_with_no_jump_and_no_pull(table):
    q = np.outer(np.linspace(-0.25, 0.25, 501), [0, 1, 0, 0])
    stance = gravity_compensation(table, q, FEET)
    left = stance.forces[:, 0, 2] / WEIGHT
    assert stance.holds.all() and (np.diff(left) > -1e-9).all() and np.diff(left).max() < 0.005
    assert_allclose(left[[0, 250, 500]], [0, 0.5, 1], atol=1e-9)
    assert np.isnan(stance.centers_of_pressure[0, 0]).all()


@pytest.mark.parametrize("seed", range(5))
def test_on_level_ground_it_holds_inside_the_support_polygon_alone(table, quietly, seed):
    rng = np.random.default_rng(seed)
    soles = rng.uniform(-0.1, 0.1, (2, 3 + seed, 3)) * [1, 1, 0] - [0, 0, 0.05]
    q = rng.uniform(-1, 1, (400, 4)) * [0.15, 0.35, 0, 0]
    stance = gravity_compensation(table, q, list(map(Contact, ("left", "right"), soles)))

    hull = ConvexHull((soles[..., :2] + [[[0, 0.2]], [[0, -0.2]]]).reshape(-1, 2))
    inside = (q[:, :2] @ hull.equations[:, :2].T + hull.equations[:, 2] <= 0).all(axis=1)
    start, end = hull.points[hull.simplices].swapaxes(0, 1)
    edge, offset = end - start, q[:, None, :2] - start
    along = np.clip((offset * edge).sum(axis=2) / (edge * edge).sum(axis=1), 0, 1)
    distance = np.linalg.norm(offset - along[..., None] * edge, axis=2).min(axis=1)
    assert 40 < inside.sum() < 360
    assert (stance.balance == np.where(inside, "holds", "tips")).all()
    assert_allclose(stance.overhang, np.where(inside, 0, distance), rtol=2e-3, atol=1e-6)
    assert np.isnan(stance.tau[~inside]).all() and np.isnan(stance.forces[~inside]).all()
    assert_allclose(stance.forces[inside].sum(axis=1) - [0, 0, WEIGHT], 0, atol=1e-8)


@pytest.mark.parametrize("heading", [0, 0.4, 2])
@pytest.mark.parametrize(("slope", "balance"), [(0.299, "holds"), (0.301, "slips")])
def test_it_slips_where_the_slope_passes_the_friction(table, quietly, heading, slope, balance):
    x, y = np.cos(heading), np.sin(heading)
    feet = [Contact(each.body, SOLE, friction=0.3) for each in FEET]
    q, turn = [-slope * y, slope * x, 0, 0], tilted(*np.arctan(slope) * np.array([x, y, 0]))
    assert gravity_compensation(table, q, feet, **turn).balance == balance


@pytest.mark.parametrize("seed", range(8))
def test_the_shares_are_the_least_that_the_cones_allow(table, quietly, seed):
    """Five points on rough ground, beside a general optimiser."""
    rng = np.random.default_rng(seed)
    around = np.linspace(0, 2 * np.pi, 6)[:5]
    points = 0.5 * np.c_[np.cos(around), np.sin(around), rng.uniform(-2, -1, 5)]
    normals = rng.normal(size=(5, 3)) * 0.3 + [0, 0, 1]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    pairs = zip(points, normals, strict=True)
    contacts = [Contact("hips", point, friction=0.3, normal=3 * normal) for point, normal in pairs]
    stance = gravity_compensation(table, np.zeros(4), contacts)

    def unbalanced(flat):
        forces = flat.reshape(5, 3)
        return np.r_[forces.sum(axis=0) - [0, 0, 1], np.cross(points, forces).sum(axis=0)]

    def room_in_cones(flat):
        forces = flat.reshape(5, 3)
        return (forces * normals).sum(axis=1) * np.hypot(1, 0.3) - np.linalg.norm(forces, axis=1)

    rules = [{"type": "eq", "fun": unbalanced}, {"type": "ineq", "fun": room_in_cones}]
    best = minimize(lambda x: x @ x, normals.ravel() / 5, constraints=rules, tol=1e-13)
    assert best.success and stance.holds
    assert_allclose(stance.forces.ravel() / WEIGHT, best.x, atol=1e-5)


def test_what_cannot_stand_says_why(table):
    for q, turn, cause, words in [
        ([0.15, 0, 0, 0], {}, "tips", "centre of mass by 0.05 m"),
        ([0, 0, 0, 0], tilted(0, 1, 0), "slips", "too steep"),
        ([0, 0, 0, 0], {"base_orientation": (1, 0, 0, 0)}, "pulls", "x, y, z, w"),
    ]:
        with pytest.warns(LimbworkWarning, match=words) as caught:
            stance = gravity_compensation(table, q, FEET, **turn)
        assert (caught[0].message.code, caught[0].message.values) == (
            "cannot-stand",
            {"causes": [cause]},
        )
        assert stance.balance == cause and not stance.holds and np.isnan(stance.tau).all()


def test_a_sole_faces_its_limb_in_any_order_of_corners_and_at_any_height(table):
    for points in (SOLE[::-1], SOLE[[0, 2, 1]], SOLE * [1, 1, 0], SOLE * [1, -1, 1]):
        assert gravity_compensation(table, [-0.05, 0.19, 0, 0], Contact("left", points)).holds


def test_a_fixed_contact_holds_anything(table):
    turn = tilted(2, 1, 0)
    stance = gravity_compensation(table, [1, 2, 0, 0], Contact("hips", fixed=True), **turn)
    rotation = Rotation.from_quat(turn["base_orientation"])
    assert_allclose(stance.tau, [*rotation.inv().apply([0, 0, WEIGHT])[:2], 0, 0], atol=1e-9)
    moment = np.cross(rotation.apply([1, 2, 0]), [0, 0, WEIGHT])
    assert_allclose(stance.torques, [moment], atol=1e-9)
    assert np.isnan(stance.centers_of_pressure).all()


def test_batches_keep_their_axes_and_a_nan_spoils_its_own_state(table):
    q = np.zeros((2, 3, 4))
    q[0, 1, 0], q[1, 2, 0] = np.nan, 0.3
    with pytest.warns(LimbworkWarning, match="in 1 of 6 states. In state 5: it tips"):
        stance = gravity_compensation(
            table, q, FEET, base_orientation=np.tile([0, 0, 1, 1], (3, 1))
        )
    assert stance.balance.tolist() == [["holds", "unknown", "holds"], ["holds", "holds", "tips"]]
    assert (np.isfinite(stance.tau).all(axis=-1) == stance.holds).all()
    assert stance.forces.shape == stance.centers_of_pressure.shape == (2, 3, 2, 3)
    assert gravity_compensation(table, q[:0], FEET).tau.shape == (0, 3, 4)


def test_bad_arguments_get_reasons(table):
    q, free = np.zeros(4), parse_model(TABLE, floating_base=True)
    turned = [0, 0, 0, 0, 0, 1, 1, *q]
    for call, reason in [
        (lambda: Contact("left"), "has no points. Give the corners"),
        (lambda: Contact("left", [(0, 0)]), r"must have shape \(..., 3\)"),
        (lambda: Contact("left", (0, 0, np.nan)), "must be finite"),
        (lambda: Contact("left", SOLE, friction=0), "make it above 0"),
        (lambda: Contact("left", SOLE, normal=(0, 0, 0)), "give it a direction"),
        (lambda: gravity_compensation(table, q, []), "there is no contact"),
        (lambda: gravity_compensation(table, q, "left"), "must be a limbwork.dynamics.Contact"),
        (lambda: gravity_compensation(table, q, Contact("lfet", SOLE)), "Did you mean 'left'"),
        (lambda: gravity_compensation(table, q, FEET * 33), "limit of 256"),
        (lambda: gravity_compensation(table, q, FEET, base_orientation=q), "all zeros"),
        (lambda: gravity_compensation(free, turned, FEET, **tilted(0, 0, 1)), "turned twice"),
    ]:
        with pytest.raises(LimbworkError, match=reason):
            call()


def test_a_model_with_y_up_needs_nothing_more(table):
    text = "version 4 gravity 0 -9.81 0 segment box mass 10 com 0.02 1 0 endsegment"
    stance = gravity_compensation(parse_model(text), [], Contact("box", SOLE[:, [0, 2, 1]]))
    assert_allclose(stance.forces, [[0, WEIGHT, 0]], atol=1e-10)
    assert_allclose(stance.centers_of_pressure, [[0.02, -0.05, 0]], atol=1e-12)


@pytest.mark.parametrize("sides", [["left"], ["left", "right"]])
def test_a_humanoid_stays_still_in_pinocchio(reference, quietly, sides):
    pin = pytest.importorskip("pinocchio")
    path = reference / "urdf" / "g1" / "g1_29dof_rev_1_0.urdf"
    fixed, free = limbwork.load_model(path), limbwork.load_model(path, floating_base=True)
    peer = pin.buildModelFromUrdf(str(path), pin.JointModelFreeFlyer())
    feet = [Contact(f"{side}_ankle_roll_link", G1_SOLE) for side in sides]
    rng = np.random.default_rng(0)
    joints, turns = rng.uniform(-0.2, 0.2, (300, 29)), rng.normal(size=(300, 3)) * [0.1, 0.1, 2]
    quaternions = (
        Rotation.from_rotvec(turns * [0, 0, 1]) * Rotation.from_rotvec(turns * [1, 1, 0])
    ).as_quat()
    q = np.c_[rng.normal(size=(300, 3)), quaternions, joints]

    stance = gravity_compensation(free, q, feet)
    from_fixed = gravity_compensation(fixed, joints, feet, base_orientation=quaternions)
    assert stance.holds.sum() > 10 and (stance.balance == from_fixed.balance).all()
    assert_allclose(from_fixed.tau, stance.tau[:, 6:], atol=1e-7)
    assert_allclose(from_fixed.torques, stance.torques, atol=1e-7)
    assert_allclose(stance.tau[stance.holds, :6], 0, atol=1e-8)

    data, still = peer.createData(), np.zeros(35)
    for i in np.flatnonzero(stance.holds):
        tau = np.r_[np.zeros(6), stance.tau[i, 6:]]
        wrenches = zip(feet, stance.forces[i], stance.torques[i], strict=True)
        loads = [Load(foot.body, force, torque=torque) for foot, force, torque in wrenches]
        assert_allclose(dynamics.inverse_dynamics(free, q[i], still, still, loads), tau, atol=1e-8)
        for load, center in zip(loads, stance.centers_of_pressure[i], strict=True):
            frame, axes = peer.getFrameId(load.body), pin.LOCAL_WORLD_ALIGNED
            jacobian = pin.computeFrameJacobian(peer, data, q[i], frame, axes)
            tau += jacobian.T @ np.r_[load.force, load.torque]
            rotation = kinematics.body_poses(free, q[i], load.body)[:3, :3]
            force, torque = load.force @ rotation, load.torque @ rotation
            assert np.hypot(*force[:2]) <= 0.7 * force[2] + 1e-9
            if force[2] > 1e-3:
                assert_allclose((torque - np.cross(center, force))[:2], 0, atol=1e-9)
                assert -0.05 - 1e-9 < center[0] < 0.12 + 1e-9 and abs(center[1]) < 0.03 + 1e-9
        assert_allclose(pin.aba(peer, data, q[i], still, tau), 0, atol=1e-6)
