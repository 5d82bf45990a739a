"""Bringing a recording to the model's up axis and to metres, and noticing when it is in neither."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from limbwork._core import (
    AXES,
    Floats,
    PathLike,
    axis_name,
    nearest_axis,
    turn_up,
    up_direction,
    warn,
)
from limbwork.errors import FileError, LimbworkError, listed, option
from limbwork.formats import Keypoints, read_keypoints
from limbwork.formats.recordings import in_si
from limbwork.kinematics import marker_positions
from limbwork.model import BALL, FREE, TURN, Model
from limbwork.series import Series
from limbwork.tracking._derived import derive_markers, derive_scores
from limbwork.tracking._labels import spread, swapped_labels
from limbwork.tracking._statistics import distances
from limbwork.tracking._track import check_markers

_USUAL_UNITS = ("m", "cm", "mm", "dm", "um")
_SAMPLED_FRAMES, _SAMPLED_MARKERS = 60, 60
_CLEARLY_ALONG = 0.85  # the mean cosine between the body's up and an axis
_ODD_SIZE, _WRONG_SIZE = 2.0, 5.0  # ratios to the model's size
_NEAR_A_UNIT = 3.0
_THINNEST = 0.02  # width over length of a set of markers that still has an orientation


class Trial(NamedTuple):
    """A recording, ready for a model.

    Attributes:
        markers: In metres and in the model's axes.
        up_axis: The file's up axis as given or detected; None if it was left as it is.
        rotation: (3, 3) from the file's axes to the model's. Turn ground reactions by it too.
    """

    markers: Series
    up_axis: str | None
    rotation: Floats


def read_trial(
    path: PathLike,
    model: Model,
    *,
    up_axis: str | None = None,
    units: str | None = None,
    rename: Mapping[str, str] | None = None,
    virtual: Mapping[str, str] | None = None,
    keep_labels: bool = False,
    **reading: Any,
) -> Trial:
    """Read a marker file, and check its unit and its up axis against a model.

    Markers over five times too far apart or too close are refused, unless ``units`` is given.
    An up axis other than the model's gets a warning, unless ``up_axis`` is given.

    Args:
        up_axis: Which of the file's axes points up: "x", "y", "z", "-x", "-y" or "-z". "auto" takes
            the one that the body stands along, and refuses if that is not clear.
        units: The file's length unit, whatever it says. "auto" takes the one that fits the model.
        rename: The model's name for each marker that the file calls otherwise.
        virtual: A rule for each marker to add: "midpoint(A,B)", or "right_hip(RASI,LASI,SACR)" or
            "left_hip(…)" of the same three or four.
        keep_labels: Only report left and right labels that are surely swapped, and don't mend them.
        reading: Passed on to `limbwork.formats.read_markers`.
    """
    options = {"up_axis": up_axis, "units": units, "rename": rename, "virtual": virtual}
    return read_scored_trial(path, model, keep_labels=keep_labels, **options, **reading)[0]


def read_scored_trial(
    path: PathLike,
    model: Model,
    *,
    up_axis: Any = None,
    units: Any = None,
    rename: Any = None,
    virtual: Any = None,
    keep_labels: bool = False,
    **reading: Any,
) -> tuple[Trial, Keypoints]:
    """`read_trial`, and what the file says of each sample of the markers as they then are."""
    automatic = units is not None and units.strip().lower() == "auto"
    reading = {"names": model.marker_names, "keep_units": automatic, **reading}
    read = read_keypoints(path, units=None if automatic else units, **reading)
    markers = read.markers
    try:
        if rename:
            markers = derive_markers(path, markers, rename, {})
        markers = _in_metres(model, markers) if automatic else markers
        if virtual:
            markers = derive_markers(path, markers, {}, virtual)
        if doubt := size_doubt(model, markers, refuse=units is None):
            warn("size", f"{path}: {doubt}", path=str(path), ratio=size_ratio(model, markers))
        if swaps := _labels_to_swap(path, model, markers, virtual or {}, keep_labels):
            markers = derive_markers(path, markers, swaps, virtual or {})
        if up_axis is None:
            found = detect_up_axis(model, markers)
            if doubt := up_axis_doubt(model, found):
                remedy = f"give {option('up_axis', found)} to turn it"
                warn("up-axis", f"{path}: {doubt}; {remedy}", path=str(path), found=found)
        if up_axis is not None and up_axis.strip().lower() == "auto":
            up_axis = _clear_up_axis(model, markers)
    except LimbworkError as error:
        raise FileError(path, str(error)) from None
    trial = Trial(markers, None, np.eye(3))
    if up_axis is not None:
        rotation = up_rotation(model, up_axis)
        turned = Series(markers.times, markers.names, markers.values @ rotation.T, "m")
        trial = Trial(turned, axis_name(up_axis), rotation)
    return trial, derive_scores(read, trial.markers, [rename or {}, swaps], virtual or {})


def _labels_to_swap(
    path: PathLike, model: Model, markers: Series, virtual: Mapping[str, str], keep: bool
) -> dict[str, str]:
    pairs, sure = swapped_labels(model, markers, virtual)
    if not pairs:
        return {}
    which = listed(f"{left} and {right}" for left, right in pairs)
    remedy = f"they are put right, unless you give {option('keep_labels')}"
    remedy = remedy if sure and not keep else f"check them, and swap them with {option('rename')}"
    message = f"{path}: the model fits {'far ' * sure}better with these labels swapped: {which}"
    warn("labels-swapped", f"{message}; {remedy}", path=str(path), pairs=[*map(list, pairs)])
    return {a: b for pair in pairs for a, b in (pair, pair[::-1]) if sure and not keep}


def up_rotation(model: Model, up_axis: str) -> Floats:
    """(3, 3): the least rotation that takes ``up_axis`` to the model's up, against its gravity.

    From z up to y up, (x, y, z) becomes (x, z, -y).
    """
    return turn_up(up_axis, model.gravity)


def detect_up_axis(model: Model, markers: Series) -> str | None:
    """The axis of the recording that the body stands along, such as "z" or "-y".

    The model's default pose is laid over the markers as a rigid body (Kabsch 1976), once whole and
    once as its trunk alone, which also stays upright in sitting. The answer is None where that
    tells nothing: the model can't turn as a whole, or leans between two axes.
    """
    up, (rows, reference, frames) = up_direction(model.gravity), _samples(model, markers)
    if not up.any() or not _turns_freely(model.reduced()):
        return None
    trunk = np.isin(model.tree.markers["joint"][rows], _trunk_joints(model))
    whole = _mean_up(reference, frames, up)
    if whole is None:
        return None
    alone = _mean_up(reference[trunk], frames[:, trunk], up)
    return nearest_axis(whole if alone is None else (whole + alone) / 2, _CLEARLY_ALONG)


def detect_units(model: Model, markers: Series) -> str | None:
    """The length unit in which the markers' values, as they are, have the model's size."""
    ratio = size_ratio(model, markers)
    fitting = (unit for unit in _USUAL_UNITS if _mismatch(ratio / in_si(unit)[1]) < _NEAR_A_UNIT)
    return next(fitting, None)


def up_axis_doubt(model: Model, found: str | None) -> str | None:
    """A complaint, if what `detect_up_axis` found is not the model's up."""
    up = up_direction(model.gravity)
    if found is None or not up.any() or AXES[found] @ up > _CLEARLY_ALONG:
        return None
    own = nearest_axis(up, 0.0)
    return (
        f"the body stands along {found}, but the model's up axis is {own}. Unless the subject was "
        "lying down, the root's angles and every moment will be wrong"
    )


def size_doubt(model: Model, markers: Series, *, refuse: bool = False) -> str | None:
    """A complaint, if markers in metres are not of the model's size; an error with ``refuse``."""
    ratio = size_ratio(model, markers)
    if not _mismatch(ratio) > _ODD_SIZE:
        return None
    doubt = f"the markers are {ratio:.3g} times as far apart as the model's"
    if refuse and _mismatch(ratio) > _WRONG_SIZE:
        raise LimbworkError(
            f"{doubt}, so the stated length unit seems wrong; give the true one with "
            f"{option('units', 'm')}, cm or mm, or {option('units', 'auto')}"
        )
    return f"{doubt}; check the length unit"


def _clear_up_axis(model: Model, markers: Series) -> str:
    if found := detect_up_axis(model, markers):
        return found
    raise LimbworkError(
        "the up axis is not clear: the subject is not upright, too few markers match, or the "
        f"model is fixed to the ground; state it with {option('up_axis', 'x')}, y or z"
    )


def _in_metres(model: Model, markers: Series) -> Series:
    if unit := detect_units(model, markers):
        return Series(markers.times, markers.names, markers.values / in_si(unit)[1], "m")
    raise LimbworkError(
        f"no length unit gives these markers the model's size; state it with {option('units')}"
    )


def _mean_up(reference: Floats, frames: Floats, up: Floats) -> Floats | None:
    """Where the rotations from ``reference`` to each frame take ``up``, on average."""
    seen = np.isfinite(frames.sum(axis=2, keepdims=True))
    enough = seen.sum(axis=(1, 2)) >= max(4, len(reference) / 2)
    seen, theirs = seen[enough], np.nan_to_num(frames[enough])
    theirs = seen * (theirs - (seen * theirs).sum(1, keepdims=True) / seen.sum(1, keepdims=True))
    # With theirs centred, where the reference's origin lies makes no difference.
    left, spreads, right = np.linalg.svd(theirs.transpose(0, 2, 1) @ reference)
    left[:, :, 2] *= np.linalg.det(left @ right)[:, None]
    ups = (left @ right @ up)[spreads[:, 1] > _THINNEST**2 * spreads[:, 0]]
    return ups.mean(axis=0) if len(ups) else None


def _trunk_joints(model: Model) -> list[int]:
    """Those from the world to the heaviest body."""
    joints = model.tree.joints
    path = [1 + int(joints["mass"][1:].argmax())]
    while joints["parent"][path[-1]]:
        path.append(int(joints["parent"][path[-1]]))
    return path


def _turns_freely(model: Model) -> bool:
    """Whether something carries the body through the world, and can turn it every way."""
    joints = model.tree.joints
    forks = np.flatnonzero(np.bincount(joints["parent"][1:], minlength=len(joints)) != 1)
    root = joints[1 : min(forks[0], 6) + 1]
    turns = (root["kind"] == TURN).sum() + 3 * (root["kind"] == BALL).sum()
    return bool((root["kind"] == FREE).any() or (turns >= 3 and root["dofs"].sum() - turns >= 3))


def _samples(model: Model, markers: Series) -> tuple[list[int], Floats, Floats]:
    """The shared markers: their rows in the model, its default pose, and some recorded frames."""
    check_markers(markers)
    shared = [name for name in model.marker_names if markers.names.count(name) == 1]
    columns = [markers.names.index(name) for name in shared]
    seen = np.isfinite(markers.values[:, columns, 0])
    kept = spread(np.flatnonzero(seen.any(axis=0)), _SAMPLED_MARKERS)
    rows = spread(np.flatnonzero(seen.sum(axis=1) > 1), _SAMPLED_FRAMES)
    reference = marker_positions(model, model.default_q)
    frames = markers.values[rows][:, [columns[i] for i in kept]]
    frames = np.where(np.abs(frames) < 1e100, frames, np.nan)
    own = [model.marker_names.index(shared[i]) for i in kept]
    return own, reference[own], frames


def size_ratio(model: Model, markers: Series) -> float:
    """The median over pairs of markers of their distance over the model's; NaN with no pair."""
    _, reference, frames = _samples(model, markers)
    a, b = np.triu_indices(len(reference), 1)
    ours = np.linalg.norm(reference[a] - reference[b], axis=1)
    apart = ours > 1e-6 * ours.max(initial=0)
    ratios = distances(frames, a[apart], b[apart]) / ours[apart]
    ratios = ratios[ratios > 0]
    return float(np.median(ratios)) if len(ratios) else float("nan")


def _mismatch(ratio: float) -> float:
    return max(ratio, 1 / ratio)
