"""The derivatives of inverse dynamics, against finite differences on every kind of joint.

Pinocchio's are held beside ours in test_model_random_trees.py.
"""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from limbwork import LimbworkError, dynamics, load_model
from limbwork.dynamics import Load, inverse_dynamics_derivatives
from limbwork.kinematics import speeds_from_rates
from limbwork.model import Body, Coordinate, Function, Model, Motion, free_joint

SPLINE = Function.spline([-2, -0.7, 0.2, 1, 2], [0.4, -0.3, 0.1, 0.9, 0.5])
CUBIC = Function.polynomial([0.3, -0.4, 0.8, 0.1])
SAME = Function.linear()
WRIST = "wrist_x", "wrist_y", "wrist_z"


def turn(name, axis, function=SAME, **more):
    return Motion("turn", (name,), axis, function, **more)


def slide(name, axis, function=SAME):
    return Motion("slide", (name,), axis, function)


def gimbal(name):
    return [turn(name + letter, axis) for letter, axis in zip("xyz", np.eye(3), strict=True)]


@pytest.fixture(scope="module")
def model():
    """Two trees. The knee drives joints on two branches, and one of those twice over."""
    rng = np.random.default_rng(0)
    free, root = free_joint("root")
    ball = free_joint("hip")[1][3:]
    knee = [
        slide("knee", (1, 0, 1), SPLINE),
        turn("knee", (1, 2, 0), Function.linear(-1.5, 0.2)),
        turn("twist", (0, 1, 1), SPLINE),
        turn("knee", (1, 0, 3), CUBIC.then(SPLINE), drops_coriolis=True),
    ]
    parts = {
        "pelvis": (None, [free]),
        "thigh": ("pelvis", [Motion("ball", tuple(each.name for each in ball))]),
        "shank": ("thigh", knee),
        "foot": ("shank", gimbal("ankle_")),
        "patella": ("thigh", [turn("knee", (0, 1, 0), CUBIC), slide("reach", (1, 1, 0))]),
        "cart": (None, [slide("rail", (1, 0, 0)), slide("rail", (0, 0, 1), CUBIC)]),
        "arm": ("cart", [slide("lift", (0, 1, 0)), *gimbal("arm_")]),
        "hand": ("arm", gimbal("wrist_")),
    }
    bodies = []
    for name, (parent, motions) in parts.items():
        mount, spread = np.eye(4), rng.normal(size=(3, 3))
        mount[:3] = np.c_[Rotation.from_rotvec(rng.normal(size=3)).as_matrix(), rng.normal(size=3)]
        mass = {"mass": 2, "center_of_mass": rng.normal(size=3), "inertia": spread @ spread.T}
        spatial = name in ("foot", "arm", "hand")
        bodies.append(Body(name, parent, mount, tuple(motions), spatial_speeds=spatial, **mass))
    glide = *bodies[-1].motions, slide("wrist_y", (1, 0, 1), CUBIC)  # as on an ellipsoid
    bodies[-1] = replace(bodies[-1], motions=glide, spatial_angles=WRIST)
    names = dict.fromkeys(x.coordinates[0] for b in bodies[2:] for x in b.motions)
    geared = {"damping": 0.7, "armature": 0.2, "curved_armatures": ((0.3, SPLINE.then(CUBIC)),)}
    ball = [replace(x, armature=0.1) if x.dof else x for x in ball]
    return Model(tuple(bodies), (*root, *ball, *(Coordinate(name, **geared) for name in names)))


def states(model, *shape):
    rng = np.random.default_rng(1)
    q = rng.uniform(-1, 1, (*shape, len(model.coordinates)))
    return q, *rng.normal(size=(2, *shape, len(model.dof_names)))


def stepped(model, q, step):
    """The poses, (states, dofs, coordinates), a small step along each dof from ``q``."""
    unit = np.eye(len(model.coordinates))
    speeds = speeds_from_rates(model, q[:, None], unit, 0 * unit)[0]
    return q[:, None] + step * np.linalg.pinv(speeds)


def differences(model, q, qd, qdd, loads=None, step=1e-6, **options):
    def forces(*state):
        return dynamics.inverse_dynamics(model, *state, loads, **options).swapaxes(1, 2)

    def at(h):
        pose, speed, change, nudge = q[:, None], qd[:, None], qdd[:, None], h * np.eye(qd.shape[1])
        by_q = forces(stepped(model, q, h), speed, change)
        return by_q, forces(pose, speed + nudge, change), forces(pose, speed, change + nudge)

    return np.subtract(at(step), at(-step)) / (2 * step)


VECTORS = {"force": (30, -20, 50), "torque": (10, 40, -20)}


@pytest.mark.parametrize(
    "loads",
    [
        None,
        Load("foot", **VECTORS),
        Load("foot", **VECTORS, point=(1, 2, 3)),
        Load("shank", **VECTORS, point=(1, 2, 3), frame="shank", point_frame=""),
        [
            Load("patella", **VECTORS, point=(1, 2, 3), frame="foot", point_frame="hand"),
            Load("hand", torque=(1, 2, 3), point=np.full(3, np.nan), frame="thigh"),
        ],
    ],
)
def test_they_are_the_slopes_of_inverse_dynamics(model, loads):
    state, damping = states(model, 5), loads is None
    found = inverse_dynamics_derivatives(model, *state, loads, damping=damping)
    expected = differences(model, *state, loads, damping=damping)
    assert_allclose(found, expected, rtol=1e-7, atol=1e-5)
    assert_allclose(found.dtau_dqdd, dynamics.mass_matrix(model, state[0]), atol=1e-10)


@pytest.mark.parametrize(
    "file",
    [
        "opensim/rajagopal_walk/inputs/subject_walk_scaled.osim",
        "opensim/flesh_p0/inputs/Model_Pose2Sim_Body135.osim",
        "biomod/trunk_quaternion/trunk_and_2arm_quaternion.bioMod",
    ],
)
def test_so_they_are_on_real_models_with_couplers_rotors_and_a_load(reference, file):
    model = load_model(reference / file).with_armature(0.05).reduced()
    state, load = states(model, 2), Load(model.body_names[-1], **VECTORS, point=(1, 2, 3))
    found = inverse_dynamics_derivatives(model, *state, load)
    assert_allclose(found, differences(model, *state, load), rtol=1e-7, atol=1e-5)


@pytest.mark.parametrize("sign", [1, -1])
def test_at_a_knot_they_are_those_of_the_splines_piece_to_the_right(sign):
    motion = turn("x", (0, 1, 0), Function.linear(sign).then(SPLINE))
    rod = Body("rod", None, motions=(motion,), mass=1, center_of_mass=(1, 0, 0))
    model, knots = Model((rod,), (Coordinate("x"),)), sign * np.array([[-2], [0.2], [2]])
    at, beside = dynamics.inverse_dynamics(model, [knots, knots + sign * 1e-8], [1], [1])
    found = inverse_dynamics_derivatives(model, knots, [1], [1]).dtau_dq[..., 0]
    assert_allclose(found, sign * (beside - at) / 1e-8, rtol=1e-5)


def test_an_inertia_that_is_not_symmetric_sets_nothing_at_odds(model):
    bodies = [replace(body, inertia=np.triu(body.inertia) + 9 * np.eye(3)) for body in model.bodies]
    model = replace(model, bodies=tuple(bodies))
    q, qd, qdd = states(model, 2)
    found = inverse_dynamics_derivatives(model, q, qd, qdd)
    assert_allclose(found, differences(model, q, qd, qdd), rtol=1e-7, atol=1e-5)
    assert_allclose(found.dtau_dqdd, dynamics.mass_matrix(model, q), atol=1e-10)


def test_leading_axes_broadcast_and_nan_spoils_only_its_own_state(model):
    q, qd, qdd = states(model, 2, 3)
    q[1, 1] = np.nan
    found = np.array(inverse_dynamics_derivatives(model, q, qd[0], qdd[0, 0]))
    for a, b in np.ndindex(2, 3):
        one = inverse_dynamics_derivatives(model, q[a, b].tolist(), qd[0, b], qdd[0, 0])
        assert_allclose(found[:, a, b], one, atol=1e-10)
        assert np.isnan(one).any() == (a == b == 1)
    none = inverse_dynamics_derivatives(model, q[:0], qd[:0], qdd[:0], damping=True)
    assert none.dtau_dq.shape == (0, 3, qd.shape[-1], qd.shape[-1])


def test_no_digits_are_lost_far_from_the_origin(model):
    q, qd, qdd = states(model)
    far = q + 1e6 * np.isin(model.coordinate_names, ["root_x", "root_z"])
    near = inverse_dynamics_derivatives(model, q, qd, qdd)
    assert_allclose(inverse_dynamics_derivatives(model, far, qd, qdd), near, atol=1e-10)


def test_a_joint_that_follows_a_free_joint_is_refused(model):
    flag = Body("flag", "pelvis", motions=(turn("root_x", (0, 0, 1)),), mass=1)
    with pytest.raises(LimbworkError, match="'root_x' belongs to a free joint"):
        inverse_dynamics_derivatives(replace(model, bodies=(*model.bodies, flag)), *states(model))
