"""Joint angles for a position of the tip, in closed form and inside the joint limits."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from limbwork.muscle._coefficients import Coefficients
from limbwork.muscle._skeleton import tip_position

# A miss below this share of the arm's length is rounding.
_TOLERANCES = {torch.float32: 1e-5, torch.float64: 1e-9}


class TipSolution(NamedTuple):
    """The posture that comes nearest to each target.

    Attributes:
        q: (..., joints) rad, inside the joint limits; NaN for a target that is not finite.
        tip: (..., 2) m, the point that it reaches.
        reached: (...) False where the target is out of reach.
        error: (...) m from the tip to the target.
    """

    q: Tensor
    tip: Tensor
    reached: Tensor
    error: Tensor


def solve_tip(arm: Coefficients, target: Tensor, wrist: Tensor) -> TipSolution:
    """With the wrist held, forearm and hand are one rigid link, and the optimum is one of six.

    Inside the limits it is a two-link solution, with the elbow bent either way (or straight, or
    folded, for a target beyond the ring that two links sweep). Otherwise one joint is on one of
    its limits, and the other points as near to the target as its own limits allow.
    """
    upper_arm, forearm, *hands = arm.length.unbind(-1)
    joints, hand = 2 + len(hands), sum(hands)
    along, across = forearm + hand * wrist.cos(), hand * wrist.sin()
    reach, offset = torch.hypot(along, across), torch.atan2(across, along)
    x, y = target.unbind(-1)

    def limited(joint: int, angle: Tensor) -> Tensor:
        lower, upper = arm.lower[..., joint], arm.upper[..., joint]
        nearest_turn = angle - math.tau * torch.round((angle - (lower + upper) / 2) / math.tau)
        return nearest_turn.clamp(lower, upper)

    def given_elbow(elbow: Tensor) -> Tensor:
        bend = elbow + offset
        lead = torch.atan2(reach * bend.sin(), upper_arm + reach * bend.cos())
        return posture(limited(0, torch.atan2(y, x) - lead), elbow)

    def given_shoulder(shoulder: Tensor) -> Tensor:
        bearing = torch.atan2(y - upper_arm * shoulder.sin(), x - upper_arm * shoulder.cos())
        return posture(shoulder, limited(1, bearing - shoulder - offset))

    def posture(shoulder: Tensor, elbow: Tensor) -> Tensor:
        return torch.stack(torch.broadcast_tensors(shoulder, elbow, wrist)[:joints], -1)

    cosine = (x**2 + y**2 - upper_arm**2 - reach**2) / (2 * upper_arm * reach)
    in_ring = cosine.abs() < 1  # beyond it the arc cosine has no slope to offer
    bend = torch.where(in_ring, cosine, 0.0).acos()
    bend = torch.where(in_ring, bend, cosine.detach().clamp(-1, 1).acos())
    elbows = limited(1, bend - offset), limited(1, -bend - offset)
    candidates = torch.stack(
        [given_elbow(elbow) for elbow in (*elbows, arm.lower[..., 1], arm.upper[..., 1])]
        + [given_shoulder(limit[..., 0]) for limit in (arm.lower, arm.upper)]
    )
    errors = torch.hypot(*(tip_position(arm, candidates) - target).detach().unbind(-1))
    # Of equally good postures take the first, so that rounding never flips the elbow.
    tolerance = _TOLERANCES[target.dtype] * arm.length.sum(-1)
    best = (errors <= errors.amin(0) + tolerance / 10).byte().argmax(0, keepdim=True)
    q = candidates.gather(0, best[..., None].expand(*best.shape, joints))[0]
    error = errors.gather(0, best)[0]
    q = torch.where(error.isfinite()[..., None], q, math.nan)
    return TipSolution(q, tip_position(arm, q), error < tolerance, error)
