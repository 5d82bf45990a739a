"""What fibres and tendons do in a pose, at given activations."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, as_floats
from limbwork.kinematics import as_rows
from limbwork.model import Model
from limbwork.musculature._fibers import fibers_of
from limbwork.musculature._geometry import trace_paths
from limbwork.musculature._hill import STATE_ROWS, fill_states
from limbwork.musculature._path_records import paths_of


@dataclass(frozen=True, eq=False)
class MuscleState:
    """The lengths, velocities, forces and powers of fibres and tendons.

    Each attribute is (..., muscles), in m, rad, s, N and W. Lengthening is positive.

    Attributes:
        activation: As used: within the muscle's least activation and 1.
        length, speed: Of the whole path.
        normalized_fiber_length: Over the optimal length.
        normalized_fiber_velocity: Over the fastest contraction.
        passive_fiber_force: Elastic and damping.
        fiber_active_power: Of the active force and the damping; positive in shortening.
        fiber_passive_power: Of the elastic force.
    """

    activation: Floats
    length: Floats
    speed: Floats
    tendon_length: Floats
    fiber_length: Floats
    normalized_fiber_length: Floats
    pennation_angle: Floats
    fiber_velocity: Floats
    normalized_fiber_velocity: Floats
    pennation_angular_velocity: Floats
    tendon_force: Floats
    fiber_force: Floats
    active_fiber_force: Floats
    passive_fiber_force: Floats
    active_fiber_force_along_tendon: Floats
    passive_fiber_force_along_tendon: Floats
    fiber_active_power: Floats
    fiber_passive_power: Floats
    tendon_power: Floats
    muscle_power: Floats


def muscle_state(
    model: Model,
    q: ArrayLike,
    qd: ArrayLike | None = None,
    activations: ArrayLike | None = None,
    *,
    rigid_tendon: bool | None = None,
    as_opensim: bool = True,
) -> MuscleState:
    """What OpenSim's MuscleAnalysis reports. A muscle whose input is NaN gives NaN.

    Args:
        q, qd: (..., coordinates) and (..., dofs), each taken as given; by default at rest.
        activations: (..., muscles) or one number; by default each muscle's ``default_activation``.
        rigid_tendon: Keep tendons at their slack length. If false, each fibre is in equilibrium
            with its tendon, as after OpenSim's ``equilibrateMuscles``. By default it is as the
            muscle's ``ignore_tendon_compliance`` says, which a Thelen2003Muscle does not heed.
        as_opensim: As for `lengths`.

    Raises:
        LimbworkError: A muscle is of a kind that is not modelled, or has a bad parameter.
    """
    muscles, corners = fibers_of(model)
    count, dofs = len(muscles), len(model.dof_names)
    given = muscles["default_activation"] if activations is None else activations
    given = as_floats("activations", given)
    shape, (rows, rates, levels) = as_rows(
        ("q", q, len(model.coordinates)),
        ("qd", np.zeros(dofs) if qd is None else qd, dofs),
        ("activations", given if given.ndim else np.full(count, given), count),
    )
    length, arms, _ = trace_paths(model, paths_of(model), rows, count, as_opensim=as_opensim)
    speed = (arms @ -rates[:, :, None])[:, :, 0]
    levels = np.clip(levels, muscles["least_activation"], 1)
    rigid = muscles["rigid"] > 0 if rigid_tendon is None else np.full(count, bool(rigid_tendon))
    rigid |= muscles["slack"] == 0  # there is no tendon to stretch
    out = np.empty((STATE_ROWS, len(rows), count))
    fill_states(muscles, corners, rigid, length, speed, levels, out)

    fiber, velocity, cos, angle, active, passive, elastic, tendon = out.reshape(
        STATE_ROWS, *shape, count
    )
    length, speed = length.reshape(fiber.shape), speed.reshape(fiber.shape)
    along = np.divide(velocity, cos, out=np.zeros_like(cos), where=cos != 0)
    return MuscleState(
        activation=levels.reshape(fiber.shape),
        length=length,
        speed=speed,
        tendon_length=length - fiber * cos,
        fiber_length=fiber,
        normalized_fiber_length=fiber / muscles["optimal"],
        pennation_angle=angle,
        fiber_velocity=velocity,
        normalized_fiber_velocity=velocity / muscles["fastest"],
        pennation_angular_velocity=-along * muscles["width"] / fiber**2,
        tendon_force=tendon,
        fiber_force=active + passive,
        active_fiber_force=active,
        passive_fiber_force=passive,
        active_fiber_force_along_tendon=active * cos,
        passive_fiber_force_along_tendon=passive * cos,
        fiber_active_power=(elastic - active - passive) * velocity,
        fiber_passive_power=-elastic * velocity,
        tendon_power=tendon * (along - speed) * ~rigid,
        muscle_power=-tendon * speed,
    )
