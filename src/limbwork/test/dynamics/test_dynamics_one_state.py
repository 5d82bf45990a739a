"""One state takes a short way to its kernels, which trust their arguments. It must not show."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from limbwork import LimbworkError, dynamics
from limbwork.model import Body, Coordinate, Function, Model, Motion, free_joint

SPLINE = Function.spline([-1, -0.3, 0.2, 1], [0.4, -0.1, 0.1, 0.7])
FUNCTIONS = {
    dynamics.inverse_dynamics: ("q", "qd", "qdd"),
    dynamics.mass_matrix: ("q",),
    dynamics.forward_dynamics: ("q", "qd", "tau"),
    dynamics.inverse_dynamics_derivatives: ("q", "qd", "qdd"),
}
FORMS = {
    "plain": lambda x: x,
    "strided": lambda x: np.repeat(x[::-1], 2)[::-2],
    "read-only": lambda x: np.frombuffer(x.tobytes()),
    "unaligned": lambda x: np.frombuffer(b"." + x.tobytes(), offset=1),
    "swapped bytes": lambda x: x.astype(x.dtype.newbyteorder()),
    "float32": lambda x: x.astype(np.float32),
    "integers": lambda x: (8 * x).astype(np.int64),
    "a list": np.ndarray.tolist,
}


@pytest.fixture(scope="module")
def model():
    """Every kind of joint, with rotors. The knee drives joints on two branches."""
    free, root = free_joint("root")
    ball = free_joint("hip")[1][3:]
    knee = Motion("turn", ("knee",), (1, 2, 0), SPLINE)
    parts = {
        "pelvis": (None, free),
        "thigh": ("pelvis", Motion("ball", tuple(each.name for each in ball))),
        "shank": ("thigh", knee, Motion("slide", ("reach",), (1, 0, 1))),
        "patella": ("thigh", Motion("slide", ("knee",), (0, 1, 1), SPLINE)),
    }
    mass = {"mass": 2, "center_of_mass": (0.1, 0.2, -0.3), "inertia": np.diag([0.2, 0.3, 0.4])}
    mount = np.eye(4) + 0.4 * np.eye(4, k=3)
    bodies = [Body(name, parent, mount, tuple(x), **mass) for name, (parent, *x) in parts.items()]
    geared = Coordinate("knee", curved_armatures=((0.3, SPLINE),))
    return Model(tuple(bodies), (*root, *ball, geared, Coordinate("reach", armature=0.2)))


def state(function):
    rng = np.random.default_rng(0)
    return [rng.uniform(-1, 1, 13 if name == "q" else 11) for name in FUNCTIONS[function]]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("function", FUNCTIONS)
def test_one_state_gives_what_a_batch_does(model, function, form):
    for i in range(len(FUNCTIONS[function])):
        values = state(function)
        values[i] = FORMS[form](values[i])
        expected = np.squeeze(function(model, *([each] for each in values)))
        assert_allclose(function(model, *values), expected, rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize("shape", [(), (0,), (10,), (12,), (14,), (11, 1), (13, 1)])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_wrong_shape_is_refused_by_name(model, function, shape):
    for i, name in enumerate(FUNCTIONS[function]):
        values = state(function)
        values[i] = np.ones(shape)
        with pytest.raises(LimbworkError, match=f"^{name} must have shape"):
            function(model, *values)


def test_a_singular_state_is_refused_by_its_dof(model):
    idle = replace(model, coordinates=(*model.coordinates, Coordinate("idle")))
    with pytest.raises(LimbworkError, match="singular in state 0: 'idle'"):
        dynamics.forward_dynamics(idle, idle.default_q, np.ones(12), np.ones(12))
