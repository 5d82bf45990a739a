"""The legs of a map as float64 tensors: `_solve` and `_limits`, in few operations.

On a GPU each operation costs a launch, whatever its size. So pairs are (..., legs, 2), single
values are (..., legs, 1), and the rod equation is one product: its coefficients are a short Fourier
series in pitch and roll. As in `_torch`, the last Newton step to a root carries its exact gradient.
"""

import functools
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from limbwork._core import Floats
from limbwork.ankle._equations import coefficients, cone_step
from limbwork.ankle._leg import Leg
from limbwork.ankle._limits import CONE_ITERATIONS, DIRECTIONS
from limbwork.ankle._solve import (
    LAST_STEP,
    LEAST_MEASURED_GRIP,
    LONGEST_STEP,
    MAX_ITERATIONS,
    WARM_STEP,
)
from limbwork.ankle._table import edge_of, unpack
from limbwork.ankle._torch import crank_at, known_none
from limbwork.mechanism import control

_WAVES = np.array([(0, 0), (1, 0), (0, 1), (1, 1), (1, -1)])  # multiples of pitch and roll
_RAYS = 4 * DIRECTIONS  # those of `edge_of`
_FAR = 1e3  # rad; stands in for an absent limit, as infinity would make gradients NaN
_MOTOR_ITERATIONS = 3  # from the surveyed edge


class Legs:
    """The constants of several legs, on one device."""

    def __init__(self, legs: tuple[Leg, ...], device: torch.device) -> None:
        table = np.concatenate([leg._table for leg in legs])

        def tensor(values: Any) -> Tensor:
            return torch.tensor(np.array(values, order="C"), device=device)

        def motors(field: str) -> Floats:
            return np.stack([table["a"][field], table["b"][field]], -1)

        self.table = tensor(table.view(np.float64))
        ends = ("lowest", "highest")
        self.branch, self.neutral = tensor(motors("branch")), tensor(motors("neutral"))
        self.zero_offset = tensor(motors("zero_offset"))
        self.max_speed, self.max_torque = tensor(motors("max_speed")), tensor(motors("max_torque"))
        self.travel = [tensor(motors(end).clip(-_FAR, _FAR)) for end in ends]
        self.box = [tensor(table["box"][..., end].clip(-_FAR, _FAR)) for end in (0, 1)]
        self.range = [tensor(table["ranges"][..., end]) for end in (0, 1)]
        self.range_limits = [tensor(table["range_limits"][..., end]).long() for end in (0, 1)]
        self.grip_scale = tensor(table["grip_scale"][:, None])
        self.has_speed_limit = self.max_speed.isfinite().any(-1, keepdim=True)
        self.identity, self.signs = tensor(np.eye(2)), tensor([[1.0, -1.0], [-1.0, 1.0]])

        tilts = np.array([[leg.max_tilt or 0.1] for leg in legs])  # no cone: one that is not used
        self.max_tilt, self.tilt = tensor(table["max_tilt"][:, None]), tensor(tilts)
        self.tilt_sine_squared = tensor(np.sin(tilts) ** 2)
        self.cone_iterations = 3 if tilts.max() <= math.pi / 5 else CONE_ITERATIONS

        # What no leg needs is never launched.
        self.any_cone = any(leg.max_tilt for leg in legs)
        self.any_box = any(leg.pitch_limits or leg.roll_limits for leg in legs)
        self.any_travel = any(leg._constants.motor_limits_matter for leg in legs)
        self.any_speed_limit = bool(np.isfinite(motors("max_speed")).any())

        self.waves = tensor([*np.tile(_WAVES.T, 2), np.repeat([0, -math.pi / 2], len(_WAVES))])
        self.series = tensor([_series(row) for row in table])
        self.radii = tensor(np.concatenate([_radii(leg._table) for leg in legs]))
        self.first_ray = tensor(np.arange(len(legs))[:, None] * (_RAYS + 1) + _RAYS // 2)


@functools.lru_cache(maxsize=32)
def legs_on(legs: tuple[Leg, ...], device: torch.device) -> Legs:
    return Legs(legs, device)


def _series(row: Any) -> Floats:
    """The weights of each wave's cosine and sine in `terms_at`. Nine samples fix them exactly."""
    leg, (pitch, roll) = unpack(row), np.mgrid[:3, :3] * math.tau / 3
    turn = np.cos(pitch), np.sin(pitch), np.cos(roll), np.sin(roll)
    spectrum = np.fft.fft2([coefficients(motor, turn) for motor in (leg.a, leg.b)]) / 9
    value = spectrum[..., _WAVES[:, 0], _WAVES[:, 1]] * np.where(_WAVES.any(1), 2, 1)
    value[:, 2] *= -1
    weights = np.stack([1j * _WAVES[:, 0] * value, 1j * _WAVES[:, 1] * value, value], 1)
    return np.concatenate([weights.real, -weights.imag], -1).reshape(18, -1).T


def _radii(table: Any) -> Floats:
    """For each ray from -π to π: the radii of reach and of the legal edge, here and at the next."""
    rays = np.arange(_RAYS + 2) - _RAYS // 2
    reach = np.interp(rays, np.arange(0, _RAYS, 4), table["radii"][0], period=_RAYS)
    radii = np.stack([reach, np.hypot(*edge_of(table)[:2])[rays]], -1)
    return np.concatenate([radii[:-1], radii[1:]], -1)


def both(flags: Tensor) -> Tensor:
    return flags.all(-1, keepdim=True)


def either(flags: Tensor) -> Tensor:
    return flags.any(-1, keepdim=True)


def is_finite(pair: Tensor) -> Tensor:
    return largest(pair) < math.inf


def largest(pair: Tensor) -> Tensor:
    return torch.linalg.vector_norm(pair.detach(), math.inf, -1, keepdim=True)


def length(pair: Tensor) -> Tensor:
    return pair[..., :1].hypot(pair[..., 1:])


def times(matrix: Tensor, pair: Tensor) -> Tensor:
    return (matrix * pair[..., None, :]).sum(-1)


def inverse(legs: Legs, matrix: Tensor) -> Tensor:
    cofactors = matrix.flip(-1, -2) * legs.signs
    return cofactors.mT / (matrix * cofactors)[..., :1, :].sum(-1, keepdim=True)


def terms_at(legs: Legs, pose: Tensor) -> Tensor:
    """(..., legs, motors, 3, 3): the slopes by pitch and roll, and the values, of A, B and -K."""
    by_pitch, by_roll, phase = legs.waves
    waves = phase.addcmul(pose[..., :1], by_pitch).addcmul(pose[..., 1:], by_roll).cos()
    return torch.einsum("...lw,lwt->...lt", waves, legs.series).unflatten(-1, (2, 3, 3))


def angles_at(legs: Legs, terms: Tensor) -> Tensor:
    a, b, k = terms[..., 2, :].unbind(-1)
    cos, sin, _ = crank_at(a, b, -k, legs.branch)
    return sin.atan2(cos)


def _cranks(angles: Tensor) -> Tensor:
    return torch.stack([angles.cos(), angles.sin(), torch.ones_like(angles)], -1)


def _by_crank(terms: Tensor, cranks: Tensor) -> Tensor:
    return terms[..., 2, 1] * cranks[..., 0] - terms[..., 2, 0] * cranks[..., 1]


def jacobian_at(terms: Tensor, angles: Tensor) -> Tensor:
    cranks = _cranks(angles)
    return times(terms[..., :2, :], cranks) / -_by_crank(terms, cranks)[..., None]


def _newton_step(terms: Tensor, cranks: Tensor) -> tuple[Tensor, Tensor]:
    """The step and the determinant. Cramer's rule for two rods is a cross product."""
    solved = torch.linalg.cross(*times(terms, cranks).unbind(-2))
    return solved[..., :2] / solved[..., 2:], solved[..., 2:]


def pose_at(legs: Legs, angles: Tensor, guess: Tensor) -> tuple[Tensor, Tensor]:
    """The pose with the cranks as assembled, or neutral; and whether there is one."""
    with torch.no_grad():
        # The starts from the guess and from neutral run side by side.
        cranks, sizes, determinants = _cranks(angles), [], []
        poses = torch.stack([guess.nan_to_num(), torch.zeros_like(guess)])
        for _ in range(MAX_ITERATIONS):
            step, determinant = _newton_step(terms_at(legs, poses), cranks)
            size = largest(step)
            poses = poses.addcdiv(step, size.clamp(min=LONGEST_STEP), value=LONGEST_STEP)
            sizes.append(size)
            determinants.append(determinant)
            if known_none(size, above=LAST_STEP):
                break
        gripped = torch.stack(determinants) * legs.grip_scale > LEAST_MEASURED_GRIP
        warm = ((torch.stack(sizes) < WARM_STEP) & gripped)[:, 0].all(0)
        found = (size <= LAST_STEP) & gripped[-1] & (largest(poses) < math.pi / 2)
        pose = poses[0].where(warm, poses[1])
        found = found[0].where(warm, found[1])
        found = found & both(_by_crank(terms_at(legs, pose), cranks) * legs.branch < 0.0)
    pose = pose.where(found, 0.0)
    if angles.requires_grad:
        cranks = _cranks(angles.where(found, legs.neutral))
        pose = pose + tangent(_newton_step(terms_at(legs, pose), cranks)[0])
    return pose, found


def tangent(values: Tensor) -> Tensor:
    """Zero, with the gradient of the values."""
    return values - values.detach()


def limit_pose(legs: Legs, pose: Tensor) -> tuple[Tensor, Tensor]:
    """The legal pose, and the limit that it was scaled to. One that is not finite counts as 0."""
    pose = pose.nan_to_num(0.0, 0.0, 0.0)
    size = largest(pose)
    direction = (pose / size.clamp(min=1e-100)).where(size > 1e-100, legs.identity[0])
    norm = length(direction)

    place = direction[..., 1:].atan2(direction[..., :1]) * (_RAYS / math.tau)
    ray = place.detach().floor().clamp(min=-_RAYS // 2)
    radii = legs.radii[(ray.long() + legs.first_ray)[..., 0]]
    reach, edge = (radii[..., :2].lerp(radii[..., 2:], place - ray) / norm).split(1, -1)
    over = size > reach
    size, status = reach.where(over, size), over * control.REACH
    if legs.any_box:
        bound = legs.box[1].where(direction > 0.0, legs.box[0])
        over = pose.abs().where(status == 0, (size * direction).abs()) > bound.abs()
        size = (bound / direction.where(over, 1.0)).where(over, size).amin(-1, keepdim=True)
        status = status.masked_fill(either(over), control.BOX)
    if legs.any_cone:
        cone = _cone_towards(legs, direction, norm)
        over = (size * norm > legs.max_tilt) & (size * control.ROUNDING > cone)
        size, status = cone.where(over, size), status.masked_fill(over, control.CONE)
    pose = pose.where(status == 0, size * control.INSIDE * direction)
    if legs.any_travel:
        angles = angles_at(legs, terms_at(legs, pose.detach()))
        over = either(angles != angles.clamp(*legs.travel))
        if not known_none(over):
            size = _travel_towards(legs, direction, edge, size.detach())
            pose = (size * control.INSIDE * direction).where(over, pose)
            status = status.masked_fill(over, control.MOTOR_ANGLE)
    return pose, status


def _cone_towards(legs: Legs, direction: Tensor, norm: Tensor) -> Tensor:
    size, pair = legs.tilt / norm, direction.split(1, -1)
    for _ in range(legs.cone_iterations):
        size = size.detach()
        pose = size * direction
        cos, sin = pose.cos().split(1, -1), pose.sin().split(1, -1)
        size = size + cone_step(legs, (cos[0], sin[0], cos[1], sin[1]), (pair[0], pair[1]))
    return size


def _travel_towards(legs: Legs, direction: Tensor, size: Tensor, most: Tensor) -> Tensor:
    """Newton's method, for whichever crank is to meet its limit first."""
    for _ in range(_MOTOR_ITERATIONS):
        size = size.detach().clamp(min=0.0).minimum(most)
        terms = terms_at(legs, size * direction)
        angles = angles_at(legs, terms)
        rates = times(jacobian_at(terms, angles), direction).detach()
        room = (legs.travel[1] - angles).where(rates > 0.0, angles - legs.travel[0])
        size = size + (room / rates.abs().clamp(min=1e-9)).amin(-1, keepdim=True)
    return size
