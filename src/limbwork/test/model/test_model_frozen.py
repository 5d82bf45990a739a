"""Nothing that a model holds can be changed, since its kernels would never see the change."""

import copy
import dataclasses
import pickle
from types import MappingProxyType

import numpy as np
import pytest
from model_samples import SAMPLES, joint, osim_arm
from numpy.testing import assert_array_equal

from limbwork import dynamics
from limbwork.formats import parse_model
from limbwork.model import Body, Coordinate, Coupler, Frame, Function, Marker, Model, Motion

TEXTS = {**SAMPLES, "ball.osim": osim_arm(joint("BallJoint", "upper", "lower", "abc"))}
COPIES = {
    "itself": lambda model: model,
    "pickled": lambda model: pickle.loads(pickle.dumps(model)),
    "copied": copy.copy,
    "deep copy": copy.deepcopy,
    "replaced": lambda model: dataclasses.replace(model, bodies=list(model.bodies)),
    "reduced": Model.reduced,
    "parts pickled alone": lambda model: pickle.loads(pickle.dumps(model.bodies + model.markers)),
}


def changeable(value, path="model"):
    """The path of everything in ``value`` that can be written to."""
    if isinstance(value, np.ndarray):
        if value.flags.writeable:
            yield path
        if value.base is not None:
            yield from changeable(value.base, f"{path}.base")
    elif isinstance(value, tuple | MappingProxyType):
        for key, each in enumerate(value) if isinstance(value, tuple) else value.items():
            yield from changeable(each, f"{path}[{key}]")
    elif dataclasses.is_dataclass(value) and value.__dataclass_params__.frozen:
        for name, each in vars(value).items():
            yield from changeable(each, f"{path}.{name}")
    elif not isinstance(value, str | int | float | np.number | np.bool_ | None):
        yield path


@pytest.mark.parametrize("way", COPIES)
@pytest.mark.parametrize("name", TEXTS)
def test_nothing_in_a_model_can_be_written(name, way):
    model = parse_model(TEXTS[name])
    model.reduced()  # it keeps this one too
    assert list(changeable(COPIES[way](model))) == []


def test_the_callers_arrays_and_lists_are_copied_and_stay_the_callers():
    pose, point, axis, stage = np.eye(4), np.ones(3), [0.0, 1.0, 0.0], np.array([[0.0, 0.0, 1.0]])
    inertia, motions = np.eye(3).tolist(), [Motion("turn", ["a"], axis, Function([stage]))]
    model = Model(
        [Body("rod", None, pose, motions, pose, "", 1.0, point, inertia)],
        [Coordinate("a"), Coordinate("b")],
        [Marker("tip", "rod", point)],
        [Frame("tool", "rod", pose)],
        [Coupler("b", "a", Function([stage]))],
        gravity=point,
    )
    assert list(changeable(model)) == []
    before = dynamics.inverse_dynamics(model, *np.ones((3, 2)))

    pose[0, 3] = point[0] = axis[0] = stage[0, 2] = inertia[1][1] = 5.0
    motions.clear()
    model.default_q[0] = 5.0
    rebuilt = dataclasses.replace(model)
    assert_array_equal(dynamics.inverse_dynamics(rebuilt, *np.ones((3, 2))), before)
    assert_array_equal(rebuilt.tree.markers, model.tree.markers)
    assert_array_equal(model.default_q, 0.0)
