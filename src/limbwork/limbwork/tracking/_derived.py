"""Markers under other names, and virtual ones that are made from those measured."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from limbwork._core import Floats, PathLike, warn
from limbwork.errors import LimbworkError, listed
from limbwork.formats import Keypoints
from limbwork.series import Series

_HIPS = {"right_hip": 1.0, "left_hip": -1.0}


def parse_virtual(rule: str) -> tuple[str, list[str]]:
    """The kind and the markers of ``midpoint(A,B)``, ``A,B`` or ``left_hip(RASI,LASI,SACR)``."""
    words = [word.strip() for word in re.split(r"[(),]", rule) if word.strip()]
    named = "(" in rule or (words and words[0] in (*_HIPS, "midpoint"))
    kind, sources = (words[0].lower(), words[1:]) if named and words else ("midpoint", words)
    if not (len(sources) in (3, 4) if kind in _HIPS else kind == "midpoint" and sources):
        raise LimbworkError(
            f"'{rule}' makes no marker; write midpoint(A,B,…), or right_hip or left_hip with the "
            "right and the left ASIS and then the sacrum or both PSIS: right_hip(RASI,LASI,SACR)"
        )
    return kind, sources


def derive_markers(
    path: PathLike, markers: Series, rename: Mapping[str, str], virtual: Mapping[str, str]
) -> Series:
    """Rename markers, old name to new, and then add virtual ones. Either replaces a namesake."""
    columns = {name: markers.values[:, i] for i, name in enumerate(markers.names)}
    if both := _same_target(rename, markers):
        raise LimbworkError(f"{listed(both)} would get the same name; rename only one of them")
    lacking = {new: [old] for old, new in rename.items() if old not in columns}
    moved = {new: columns.pop(old) for old, new in rename.items() if old in columns}
    columns |= moved
    lacking = {new: old for new, old in lacking.items() if new not in columns}
    for name, rule in virtual.items():
        kind, sources = parse_virtual(rule)
        if absent := [each for each in sources if each not in columns]:
            lacking[name] = absent
        else:
            points = np.stack([columns[each] for each in sources])
            columns[name] = _hip(points, _HIPS[kind]) if kind in _HIPS else points.mean(axis=0)
    if lacking:
        which = listed(f"{name} needs {' and '.join(old)}" for name, old in lacking.items())
        message = f"{path}: {which}, which it lacks; it has {listed(markers.names, 40)}"
        warn("marker-not-made", message, path=str(path), markers=list(lacking))
    return Series(
        markers.times, list(columns), np.stack([*columns.values()], axis=1), markers.units[0]
    )


def derive_scores(
    read: Keypoints, markers: Series, renames: list[Mapping[str, str]], virtual: Mapping[str, str]
) -> Keypoints:
    """For ``markers`` that were made from those ``read``: each as bad as its worst source."""
    sources = {name: [i] for i, name in enumerate(read.markers.names)}
    for rename in renames:
        sources |= {new: sources[old] for old, new in rename.items() if old in sources}
    for name, rule in virtual.items():
        if sources.keys() >= {*(parts := parse_virtual(rule)[1])}:
            sources[name] = [i for each in parts for i in sources[each]]
    if markers.names == read.markers.names and not any([*renames, virtual]):
        return read._replace(markers=markers)

    def worst(values: Any, of: np.ufunc) -> Any:
        if values is None:
            return None
        return np.column_stack([of.reduce(values[:, sources[x]], axis=1) for x in markers.names])

    scores = worst(read.confidence, np.fmin), worst(read.reprojection, np.fmax)
    return Keypoints(markers, *scores, worst(read.filled, np.logical_or))


def _same_target(rename: Mapping[str, str], markers: Series) -> list[str]:
    """A lab's two spellings may both be renamed, as long as no file has both."""
    present = {old: new for old, new in rename.items() if old in markers.names}
    return [old for old, new in present.items() if [*present.values()].count(new) > 1]


def _hip(points: Floats, side: float) -> Floats:
    """(frames, 3) by the regression of Harrington et al. (2007) on the pelvis's width and depth."""
    middle = points[:2].mean(axis=0)
    right, forward = points[0] - points[1], middle - points[2:].mean(axis=0)
    sizes = np.linalg.norm([right, forward], axis=2)
    if not (seen := np.isfinite(sizes).all(axis=0)).any():
        return np.full(middle.shape, np.nan)
    width, depth = np.median(sizes[:, seen], axis=1)
    with np.errstate(all="ignore"):
        right = right / sizes[0, :, None]
        up = np.cross(right, forward)
        up /= np.linalg.norm(up, axis=1, keepdims=True)
    ahead, above, outward = -0.24 * depth - 0.0099, -0.30 * width - 0.0109, 0.33 * width + 0.0073
    return np.asarray(middle + ahead * np.cross(up, right) + above * up + side * outward * right)
