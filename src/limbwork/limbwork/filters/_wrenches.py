"""Loads as a force, a point and a free torque: finding their columns, and smoothing them.

A centre of pressure is a quotient, and no signal to filter. The force and its moment about a fixed
point are, so those are filtered, and the point is derived again.
"""

import collections
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats, runs
from limbwork.filters._differentiate import differentiate
from limbwork.filters._settings import Filter

_COMPONENT = re.compile(r"(.*)([xyz])_?(\d*)|([fpm]\d+_)([123])()")
_KINDS = {
    **dict.fromkeys(("force", "forces", "grf", "f", "v"), 0),
    **dict.fromkeys(("cop", "point", "pressure", "p"), 1),
    **dict.fromkeys(("torque", "moment", "freemoment", "grm", "m", "t"), 2),
}
_NO_LABEL = {"ground", "free", *(word for word in _KINDS if len(word) > 1)}
_LEAST_PUSH = 0.02  # of the largest; under it, the point is mostly noise


class WrenchColumns(NamedTuple):
    """The x, y and z columns of one load. ``torque`` is empty if it has none."""

    label: str
    force: list[int]
    point: list[int]
    torque: list[int]


def wrench_columns(names: Sequence[str]) -> list[WrenchColumns]:
    """The loads that have a force and a point, such as ``ground_force_1_vx`` and ``…_1_px``."""
    loads: dict[tuple[str, int], dict[tuple[int, int], int]] = collections.defaultdict(dict)
    seen = collections.Counter[tuple[str, tuple[int, int]]]()
    for column, name in enumerate(names):
        if not (found := _COMPONENT.fullmatch(name.lower())):
            continue
        stem, axis, number = (part for part in found.groups() if part is not None)
        words = re.findall(r"[^\W\d_]+|\d+", f"{stem} {number}")
        if telling := [i for i, word in enumerate(words) if word in _KINDS]:
            kind = _KINDS[words.pop(telling[-1])]
            label = "_".join(word for word in words if word not in _NO_LABEL)
            place = kind, "xyz123".index(axis) % 3
            loads[label, seen[label, place]][place] = column  # old files repeat their headings
            seen[label, place] += 1
    whole = []
    for (label, repeat), columns in loads.items():
        parts = [[columns.get((kind, axis), -1) for axis in range(3)] for kind in range(3)]
        if min(*parts[0], *parts[1]) >= 0:
            label = f"{label} ({repeat + 1})".strip() if repeat else label
            whole.append(
                WrenchColumns(label, parts[0], parts[1], parts[2] if min(parts[2]) >= 0 else [])
            )
    return whole


def about_origin(load: Floats) -> Floats:
    """(frames, 6) force and moment, of (frames, 9) force, point and torque."""
    force, point, torque = np.hsplit(load, 3)
    return np.hstack([force, torque + np.cross(point, force)])


def at_pressure_centre(wrench: Floats, like: Floats) -> Floats:
    """(frames, 9): the very same (frames, 6) wrench, acting on the surface of the load ``like``.

    With next to no force the point runs on between its neighbours, so that it never leaps.
    """
    force, moment = np.hsplit(wrench, 2)
    normal = np.eye(3)[np.nansum(np.abs(force), axis=0).argmax()]
    base = _bridged(like[:, 3:6], like[:, :3] @ normal) * normal
    with np.errstate(all="ignore"):
        point = base + np.cross(normal, moment - np.cross(base, force)) / (force @ normal)[:, None]
    point = _bridged(point, force @ normal)
    return np.hstack([force, point, moment - np.cross(point, force)])


def _bridged(points: Floats, push: Floats) -> Floats:
    size = np.nan_to_num(np.abs(push)) * np.isfinite(points).all(axis=1)
    if not len(firm := np.flatnonzero(size > _LEAST_PUSH * size.max())):
        return np.zeros(points.shape)
    return np.column_stack([np.interp(np.arange(len(push)), firm, x[firm]) for x in points.T])


def smooth_load(times: Floats, load: Floats, filter: Filter) -> Floats:
    """Filter a (frames, 9) force, point and torque that share their axes.

    Where the load was zero, it stays so but for the flanks of each contact: the filter's ringing
    would pull on a foot in swing, from far away.
    """
    idle = (load[:, :3] == 0).all(axis=1)
    load = np.where(idle[:, None] & np.isnan(load), 0.0, load)
    wrench = differentiate(times, about_origin(load), filter=filter)[0]
    kept = ~idle
    for start, stop in runs(wrench[:, :3] @ np.nansum(load[:, :3], axis=0) > 0):
        kept[start:stop] |= not idle[start:stop].all()
    wrench[~kept] = 0.0
    return at_pressure_centre(wrench, load)
