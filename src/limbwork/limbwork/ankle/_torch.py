"""The stateless mappings on tensors: differentiable, on any device, with no transfer to the host.

Roots are found without gradients. One more Newton step from the root, with gradients, then
gives the exact first derivative by the implicit function theorem.
"""

import functools
import math
from typing import Any

import torch
from torch import Tensor

from limbwork.ankle import _equations as equations
from limbwork.ankle._equations import Pair, Turn
from limbwork.ankle._kernels import PAST_DEAD_CENTRE
from limbwork.ankle._leg import Leg
from limbwork.ankle._limits import CONE_ITERATIONS, DIRECTIONS
from limbwork.ankle._solve import LEAST_MEASURED_GRIP, LONGEST_STEP
from limbwork.errors import LimbworkError
from limbwork.mechanism import control

_ITERATIONS = 12  # all are run where asking whether to stop would stall the device


def clamp_pose(leg: Leg, pitch: Any, roll: Any) -> tuple[Tensor, Tensor, Tensor]:
    constants = leg._constants
    pitch, roll = tensors(pitch, roll)
    finite = pitch.isfinite() & roll.isfinite()
    epsilon = torch.finfo(pitch.dtype).eps
    # Rows that can't be limited take a stand-in, so that no gradient becomes NaN.
    moved = finite & (torch.maximum(pitch.abs(), roll.abs()) > epsilon)
    ray = pitch.where(moved, epsilon), roll.where(moved, 0.0)
    wanted = torch.maximum(ray[0].abs(), ray[1].abs()).detach()
    direction = ray[0] / wanted, ray[1] / wanted
    norm = torch.hypot(*direction)

    size = _reach_towards(leg, direction) / norm
    for component, bounds in zip(direction, (constants.pitch, constants.roll), strict=True):
        if math.isfinite(bounds.highest):
            share = torch.maximum(component / bounds.highest, component / bounds.lowest)
            size = torch.minimum(size, 1 / share.clamp(min=1e-3))
    if leg.max_tilt is not None:
        cone = leg.max_tilt / norm
        for _ in range(CONE_ITERATIONS):
            cone = cone.detach()
            turn = _turn(cone * direction[0], cone * direction[1])
            cone = cone + equations.cone_step(constants, turn, direction)
        size = torch.minimum(size, cone)
    if constants.motor_limits_matter:
        size = _within_motor_limits(constants, direction, size)

    clamped = wanted > size * (1 + 4 * epsilon)
    size = size * (1 - 16 * epsilon)
    pitch = torch.where(clamped, size * direction[0], pitch).where(finite, math.nan)
    roll = torch.where(clamped, size * direction[1], roll).where(finite, math.nan)
    return pitch, roll, clamped | ~finite


def joint_to_motor(
    leg: Leg, pitch: Any, roll: Any, last_a: Any, last_b: Any
) -> tuple[Tensor, Tensor, bool]:
    pitch, roll, last_a, last_b = tensors(pitch, roll, last_a, last_b)
    turn, angles, unreachable = _turn(pitch, roll), [], False
    for motor, last in ((leg._constants.a, last_a), (leg._constants.b, last_b)):
        a, b, k = equations.coefficients(motor, turn)
        last = last.detach() - motor.zero_offset
        side = motor.branch * (a * last.sin() - b * last.cos())
        branch = torch.where(side < -PAST_DEAD_CENTRE * a.hypot(b), -motor.branch, motor.branch)
        cos, sin, reached = crank_at(a, b, k, branch)
        angles.append(sin.atan2(cos) + motor.zero_offset)
        unreachable = unreachable or _known_any(~reached & k.isfinite())
    return angles[0], angles[1], unreachable


def motor_to_joint(leg: Leg, theta_a: Any, theta_b: Any) -> tuple[tuple[Tensor, ...], bool]:
    constants = leg._constants
    a, b = tensors(theta_a, theta_b)
    a, b = a - constants.a.zero_offset, b - constants.b.zero_offset
    tolerance = torch.finfo(a.dtype).eps ** 0.5
    with torch.no_grad():
        cranks = _turn(a, b)
        pitch, roll = torch.zeros_like(a), torch.zeros_like(a)
        steps = torch.ones_like(a, dtype=torch.int64)
        for _ in range(_ITERATIONS):
            step_pitch, step_roll, grip = equations.newton_step(
                constants, _turn(pitch, roll), cranks
            )
            size = torch.maximum(step_pitch.abs(), step_roll.abs())
            scale = (LONGEST_STEP / size).clamp(max=1.0)
            pitch, roll = pitch + scale * step_pitch, roll + scale * step_roll
            steps += size > tolerance
            if known_none(size, above=tolerance):
                break
        found = (size <= tolerance) & (grip > LEAST_MEASURED_GRIP)
        found &= torch.maximum(pitch.abs(), roll.abs()) < math.pi / 2
    pitch, roll, a, b = (each.where(found, 0.0) for each in (pitch, roll, a, b))
    step_pitch, step_roll, _ = equations.newton_step(constants, _turn(pitch, roll), _turn(a, b))
    pitch, roll = pitch + step_pitch, roll + step_roll
    result = pitch.where(found, math.nan), roll.where(found, math.nan), found, steps
    return result, _known_any(~found)


def jacobian(leg: Leg, pitch: Any, roll: Any) -> Tensor:
    constants = leg._constants
    turn = _turn(*tensors(pitch, roll))
    cranks, reached = _cranks(constants, turn)
    rows = equations.jacobian_at(constants, turn, cranks)
    matrix = torch.stack([torch.stack(row, -1) for row in rows], -2)
    return matrix.where(reached[..., None, None], math.nan)


def tensors(*values: Any, broadcast: bool = True) -> tuple[Tensor, ...]:
    """The values on the device of the tensors among them, in their type but float32 at least."""
    given = [value for value in values if isinstance(value, Tensor)]
    dtype = functools.reduce(torch.promote_types, (each.dtype for each in given), torch.float32)
    try:
        if dtype.is_complex:
            raise TypeError("got complex numbers")
        made = [torch.as_tensor(value, dtype=dtype, device=given[0].device) for value in values]
        return tuple(torch.broadcast_tensors(*made) if broadcast else made)
    except (TypeError, ValueError, RuntimeError) as error:
        raise LimbworkError(f"expected real tensors whose shapes broadcast: {error}") from None


def _turn(first: Tensor, second: Tensor) -> Turn:
    return first.cos(), first.sin(), second.cos(), second.sin()


def crank_at(a: Tensor, b: Tensor, k: Tensor, branch: Any) -> tuple[Tensor, Tensor, Tensor]:
    """cos θ, sin θ, and whether the rod reaches."""
    squared = a * a + b * b
    reached = squared > k * k
    side = (branch * (squared - k * k).where(reached, 1.0).sqrt()).where(reached, 0.0)
    return (a * k - b * side) / squared, (b * k + a * side) / squared, reached


def _cranks(constants: Any, turn: Turn) -> tuple[Turn, Tensor]:
    cos_a, sin_a, reached_a = crank_at(
        *equations.coefficients(constants.a, turn), constants.a.branch
    )
    cos_b, sin_b, reached_b = crank_at(
        *equations.coefficients(constants.b, turn), constants.b.branch
    )
    return (cos_a, sin_a, cos_b, sin_b), reached_a & reached_b


def _radii(leg: Leg, dtype: torch.dtype, device: torch.device) -> Tensor:
    return torch.tensor(leg._constants.radii, dtype=dtype, device=device)


_kept_radii = functools.lru_cache(maxsize=32)(_radii)


def _reach_towards(leg: Leg, direction: Pair) -> Tensor:
    place = direction[1].atan2(direction[0]) * (DIRECTIONS / math.tau)
    radii = (_radii if torch.compiler.is_compiling() else _kept_radii)(
        leg, place.dtype, place.device
    )
    index = place.detach().floor().long()
    first, second = radii.take(index % DIRECTIONS), radii.take((index + 1) % DIRECTIONS)
    return first + (place - index) * (second - first)


def _excess(constants: Any, direction: Pair, size: Tensor) -> tuple[Tensor, Tensor, Turn, Turn]:
    """How far each crank is beyond its limits, with the sign; and the pose's and cranks' turns."""
    turn = _turn(size * direction[0], size * direction[1])
    cranks, _ = _cranks(constants, turn)
    a, b = cranks[1].atan2(cranks[0]), cranks[3].atan2(cranks[2])
    a = a - a.clamp(constants.a.lowest, constants.a.highest)
    return a, b - b.clamp(constants.b.lowest, constants.b.highest), turn, cranks


def _is_beyond(constants: Any, direction: Pair, size: Tensor) -> Tensor:
    a, b, _, _ = _excess(constants, direction, size)
    return (a != 0) | (b != 0)


def _within_motor_limits(constants: Any, direction: Pair, size: Tensor) -> Tensor:
    with torch.no_grad():
        limited = _is_beyond(constants, direction, size)
        if known_none(limited):
            return size
        legal, beyond = torch.zeros_like(size), size.detach()
        for _ in range(control.HALVINGS if size.dtype == torch.float64 else control.HALVINGS // 2):
            middle = (legal + beyond) / 2
            over = _is_beyond(constants, direction, middle)
            legal, beyond = legal.where(over, middle), middle.where(over, beyond)
    a, b, turn, cranks = _excess(constants, direction, beyond)
    rate_a, rate_b = equations.times(equations.jacobian_at(constants, turn, cranks), direction)
    rate = rate_a.where(a != 0, rate_b).where(limited, 1.0).detach()
    step = a.where(a != 0, b) / rate
    return torch.where(limited, legal - (step - step.detach()), size)


def _can_look(flags: Tensor) -> bool:
    return flags.device.type == "cpu" and not torch.compiler.is_compiling()


def _known_any(flags: Tensor) -> bool:
    return _can_look(flags) and bool(flags.any())


def known_none(values: Tensor, above: float = 0) -> bool:
    """Whether none is true, or above a bound, if that can be seen with no wait for a device."""
    return _can_look(values) and not (values > above).any()
