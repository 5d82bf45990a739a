"""What a `Controller` is told, and how that is scaled to about 1."""

from typing import NamedTuple

import torch
from torch import Tensor

from limbwork.muscle._parameters import ArmParameters
from limbwork.muscle.tasks import LEADS

_REACH_SPEED = 4.0  # rad/s
_NEAR = 0.06  # of the arm's length: the range in which a reach's miss is seen magnified
_PEN_JOINT_SPEED, _PEN_SPEED, _PEN_ACCELERATION = 0.5, 0.1, 2.0  # rad/s, m/s, m/s²
_PEN_NEAR, _PEN_FAR = 0.003, 0.03  # m


class Features(NamedTuple):
    """As `Recurrent` takes them."""

    mix: Tensor
    offset: Tensor
    squashed: int


def observed(task: str, joints: int) -> dict[str, int]:
    """The names and widths of the observation's parts, in order. The late ones come last."""
    cues = {"centre-out": {"target": 2, "go": 1}, "write": {"path": 3 * LEADS, "target": 2}}
    return cues.get(task, {"target": 2}) | {"q": joints, "qd": joints, "tip": 2}


def features(task: str, arm: ArmParameters, period: float) -> Features:
    """Each feature is worked out here for the unit observations, which gives its weights."""
    widths = observed(task, len(arm.links))
    units = torch.eye(sum(widths.values()), dtype=torch.float64, device="cpu")
    seen = dict(zip(widths, units.split(list(widths.values()), -1), strict=True))
    size, miss = sum(link.length for link in arm.links), seen["target"] - seen["tip"]
    if task == "write":
        path = seen["path"].unflatten(-1, (LEADS, 3))
        velocity = path[..., :2].diff(dim=1) / period
        acceleration = velocity.diff(dim=1) / period
        plain = [seen["qd"] / _PEN_JOINT_SPEED, seen["tip"] * (2 / size), path[:, :3, 2]]
        plain += [
            velocity[:, :3].flatten(1) / _PEN_SPEED,
            acceleration.flatten(1) / _PEN_ACCELERATION,
        ]
        near = [miss / _PEN_FAR, miss / _PEN_NEAR]
    else:
        plain = [seen["qd"] / _REACH_SPEED, seen["tip"] * (2 / size), seen["target"] * (2 / size)]
        plain += [3 * miss / size, *([seen["go"]] if "go" in seen else [])]
        near = [miss / (_NEAR * size)]
    mix = torch.cat([seen["q"], *plain, *near], -1)
    offset = torch.zeros_like(mix[0])
    offset[: len(arm.links)] = -offset.new_tensor([(x.lower + x.upper) / 2 for x in arm.links])
    return Features(mix, offset, 2 * len(near))
