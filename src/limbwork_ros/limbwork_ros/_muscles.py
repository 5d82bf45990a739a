"""Muscles on the wire: the dynamics node's muscle services, and activations as a message."""

import array
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from limbwork import accepting, dynamics, musculature
from limbwork.errors import LimbworkError, listed, unknown_name
from limbwork.model import Model
from limbwork.musculature import MuscleEffort, StaticOptimizer
from limbwork_interfaces import srv
from limbwork_interfaces.msg import MuscleActivations
from limbwork_ros._dynamics_services import Question, finite, load_from


def share(
    optimizer: StaticOptimizer, q: np.ndarray, qd: np.ndarray, tau: np.ndarray
) -> MuscleEffort:
    """One frame, whose doubts are for the caller to report."""
    with accepting("muscles-too-weak", "reserves-used"):
        return optimizer.solve(q, qd, tau)


def activations_message(effort: MuscleEffort, renamed: Mapping[str, str]) -> MuscleActivations:
    """One frame, with no header."""
    return MuscleActivations(
        muscles=effort.muscle_names,
        activation=_numbers(effort.activations),
        force=_numbers(effort.forces),
        joints=[renamed.get(name, name) for name in effort.dof_names],
        muscle_effort=_numbers(effort.muscle_tau),
        actuator_effort=_numbers(effort.actuator_tau),
        shortfall=_numbers(effort.shortfall),
    )


def warm_up(model: Model) -> None:
    """Load the kernels. What is wrong with the muscles is left for a request to hear of."""
    q, rest = model.default_q, np.zeros(len(model.dof_names))
    try:
        musculature.muscle_state(model, q, rest)
        share(_optimizer(model, 2.0, 0.0, False), q, rest, rest)
    except LimbworkError:
        return


def _geometry(asked: Question, response: Any) -> None:
    model, q, qd = _state(asked)
    lengths, arms = musculature.lengths_and_moment_arms(model, q)
    response.muscles, response.length = model.muscle_names, _numbers(lengths)
    response.speed = _numbers(musculature.speeds(model, q, qd))
    response.moment_arms = asked.named(arms)


def _forces(asked: Question, response: Any) -> None:
    (model, q, qd), request = _state(asked), asked.request
    names, given = list(request.muscles or model.muscle_names), np.array(request.activation)
    for name in set(names).difference(model.muscle_names):
        raise LimbworkError(unknown_name("muscle", name, model.muscle_names))
    levels = musculature.muscle_state(model, q, rigid_tendon=True).activation
    if request.muscles or len(given):
        if not len(given) == len(names) == len(set(names)) or not (abs(given - 0.5) <= 0.5).all():
            raise LimbworkError(
                f"activation needs {len(names)} values from 0 to 1, with each muscle named once"
            )
        levels[[model.muscle_names.index(name) for name in names]] = given
    state = musculature.muscle_state(
        model, q, qd, levels, rigid_tendon=request.rigid_tendon or None
    )
    response.muscles, response.force = model.muscle_names, _numbers(state.tendon_force)
    response.active_force = _numbers(state.active_fiber_force_along_tendon)
    response.passive_force = _numbers(state.passive_fiber_force_along_tendon)
    response.fiber_length = _numbers(state.fiber_length)
    response.effort = asked.named(
        state.tendon_force @ musculature.moment_arms(model, q, coupled=False)
    )


def _static_optimization(asked: Question, response: Any) -> None:
    (model, q, qd), request = _state(asked), asked.request
    loads, qdd = [load_from([each]) for each in request.loads], asked.speeds("acceleration")
    tau = dynamics.inverse_dynamics(model, q, qd, qdd, loads, damping=asked.damping)
    if len(request.effort):
        tau[asked.order.dofs] = asked.speeds("effort")[asked.order.dofs]
    optimizer = _optimizer(model, request.exponent, request.reserves, request.passive)
    optimizer.reset()  # requests have nothing to do with each other
    effort = share(optimizer, q, qd, tau)
    response.result = activations_message(effort, {})
    response.success = not effort.shortfall.any()
    response.message = "; ".join(map(str, effort.doubts))


SERVICES = {
    "muscle_geometry": (srv.MuscleGeometry, _geometry),
    "muscle_forces": (srv.MuscleForces, _forces),
    "static_optimization": (srv.StaticOptimization, _static_optimization),
}


@functools.lru_cache(4)
def _optimizer(model: Model, exponent: float, reserves: float, passive: bool) -> StaticOptimizer:
    return StaticOptimizer(model, exponent=exponent, reserves=reserves, passive=passive)


def _state(asked: Question) -> tuple[Model, np.ndarray, np.ndarray]:
    model = asked.model
    if not model.muscles:
        raise LimbworkError(f"the model '{model.name}' has no muscles; use an osim that has")
    # A patella that is held while its knee bends would give wrong answers that look right.
    if left := [x for x in asked.order.others if model.source_of(x)[0] in asked.order.names]:
        raise LimbworkError(
            f"joints that follow the named ones would stay behind: {listed(left)}; name them too, "
            "or set the parameter `reduced`"
        )
    return model, asked.q(), asked.speeds("velocity")


def _numbers(values: np.ndarray) -> "array.array[float]":
    return array.array("d", finite(values).tobytes())
