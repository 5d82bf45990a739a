"""A mechanism's maps as torch operations, so that they can be differentiated.

The kernels find the pose on the CPU. Newton's steps from there change no value, but each doubles
the order to which the derivatives are exact.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from limbwork._core import Floats
from limbwork.errors import LimbworkError
from limbwork.mechanism._linkage import End, Linkage

_NEWTON_STEPS = 2
_RIDGE = 1e-12


class Tensors:
    """In float64, whatever is given. A pose that does not close is NaN, and has no gradient."""

    def __init__(self, linkage: Linkage, record: Any) -> None:
        self._linkage, size, count = linkage, len(linkage.variables), len(linkage.joints)
        self._home, self._units = record["samples"][0, :size], record["units"][:size]
        self._signs, self._zeros = record["signs"][:count], record["zero_offsets"][:count]
        self._lengths, self._lever = record["loops"]["length"], float(record["lever"])

    def motors(self, q: Tensor, found: Floats) -> Tensor:
        x, sound = self._closed(self._linkage.joints, q.double(), found)
        theta = x[..., self._linkage.motors] * x.new_tensor(self._signs) + x.new_tensor(self._zeros)
        return _masked(theta, sound, q)

    def joints(self, theta: Tensor, found: Floats) -> Tensor:
        given = theta.double()
        given = (given - given.new_tensor(self._zeros)) * given.new_tensor(self._signs)
        x, sound = self._closed(self._linkage.motors, given, found)
        return _masked(x[..., self._linkage.joints], sound, theta)

    def jacobian(self, q: Tensor, found: Floats) -> Tensor:
        joints = self._linkage.joints
        x, sound = self._closed(joints, q.double(), found)
        slopes, own = self._linearised(x)[1], self._selector(x, joints)
        rates = own + self._cancelling(slopes, joints, slopes @ own)
        return _masked(
            rates[..., self._linkage.motors, :] * x.new_tensor(self._signs)[:, None], sound, q
        )

    def alike(self, q: Any, name: str, values: Any) -> tuple[Tensor, Tensor]:
        """Both as tensors of one kind."""
        like = q if isinstance(q, Tensor) else values
        kind = like.dtype if like.is_floating_point() else torch.get_default_dtype()
        q, values = (torch.as_tensor(x, dtype=kind, device=like.device) for x in (q, values))
        if values.shape[-1:] != (count := len(self._signs),):
            raise LimbworkError(f"{name} must have shape (..., {count}), not {tuple(values.shape)}")
        return q, values

    def inverse(self, matrices: Tensor, sound: Any) -> Tensor:
        mask = torch.as_tensor(sound, device=matrices.device)
        unit = torch.eye(matrices.shape[-1], dtype=matrices.dtype, device=matrices.device)
        safe = torch.where(mask[..., None, None], matrices, unit)
        return _masked(torch.linalg.inv(safe.double()), mask, matrices)

    def _selector(self, like: Tensor, indices: Any) -> Tensor:
        """(variables, len(indices))."""
        return like.new_tensor(np.eye(len(self._home))[:, list(indices)])

    def _closed(
        self, given: tuple[int, ...], values: Tensor, found: Floats
    ) -> tuple[Tensor, Tensor]:
        closes = np.asarray(~np.isnan(found).any(axis=-1))
        x = values.new_tensor(np.where(closes[..., None], found, self._home))
        sound = torch.as_tensor(closes, device=values.device)
        if values.requires_grad or unpack_dual(values).tangent is not None:
            values = torch.where(sound[..., None], values, 0.0)
            x = x + (values - values.detach()) @ self._selector(x, given).T
            for _ in range(_NEWTON_STEPS if self._linkage.loops else 0):
                gaps, slopes = self._linearised(x)
                change = self._cancelling(slopes, given, gaps[..., None])[..., 0]
                x = x + (change - change.detach())
        return x, sound

    def _cancelling(self, slopes: Tensor, given: tuple[int, ...], columns: Tensor) -> Tensor:
        """(..., variables, columns): the least change of the unknowns that cancels each."""
        unknowns = [i for i in range(len(self._home)) if i not in given]
        spread = self._selector(slopes, unknowns) * slopes.new_tensor(self._units[unknowns])
        own = slopes @ spread
        normal = own.mT @ own + _RIDGE * slopes.new_tensor(np.eye(len(unknowns)))
        change = torch.linalg.solve(normal, -own.mT @ columns)
        change = change - torch.linalg.solve(normal, own.mT @ (columns + own @ change))
        return spread @ change

    def _linearised(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """(..., rows) gaps and (..., rows, variables) slopes, in levers."""
        rows = [x.new_zeros(*x.shape[:-1], 0, 1 + x.shape[-1])]
        for loop, length in zip(self._linkage.loops, self._lengths.tolist(), strict=False):
            apart = _moving(loop.first, x) - _moving(loop.second, x)
            if loop.rod:
                rod, halved = _moving(loop.rod, x), x.new_tensor([0.5] + [1.0] * x.shape[-1])
                apart = halved * (apart[..., :1].mT @ apart - rod[..., :1].mT @ rod) / length
            rows.append(apart / self._lever)
        both = torch.cat(rows, dim=-2)
        return both[..., 0], both[..., 1:]


def _moving(end: End, x: Tensor) -> Tensor:
    """(..., 3, 1 + variables): an end's place, and its slope in each variable."""
    columns = x.new_tensor(np.eye(1 + x.shape[-1]))
    both = (x.new_tensor(end.point)[:, None] * columns[0]).expand(*x.shape[:-1], -1, -1)
    for step in reversed(end.steps):
        value = (step.gain * x[..., step.variable] + step.offset)[..., None, None]
        own, axis = step.gain * columns[1 + step.variable], x.new_tensor(step.axis)[:, None]
        if step.slides:
            both = both + axis * (value * columns[0] + own)
            continue
        pivot = x.new_tensor(step.point)[:, None] * columns[0]
        cross = x.new_tensor(np.cross(np.eye(3), step.axis))
        arm = both - pivot
        arm = arm + value.sin() * (cross @ arm) + (1 - value.cos()) * (cross @ cross @ arm)
        both = arm + pivot + cross @ arm[..., :1] * own
    return both


def _masked(values: Tensor, sound: Tensor, like: Tensor) -> Tensor:
    sound = sound.reshape(*sound.shape, *[1] * (values.ndim - sound.ndim))
    kind = like.dtype if like.is_floating_point() else torch.get_default_dtype()
    return torch.where(sound, values, torch.nan).to(kind)
