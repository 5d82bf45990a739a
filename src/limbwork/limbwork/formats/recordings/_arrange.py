"""Which way round a bare array lies: settled by names and times, or refused."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from limbwork._core import Floats
from limbwork.errors import FileError, option
from limbwork.formats.recordings._recording import MAX_MARKERS, Recording, check_marker_count
from limbwork.formats.recordings._table import MAX_COLUMNS

_CLEARLY = 4  # times longer, or smoother


def arrange(
    recording: Recording,
    markers: bool,
    expected: Sequence[str],
    frames: int | None,
    timed: bool,
    layout: str | None = None,
) -> Recording:
    """Put frames first, and give every channel a name and a unit.

    Args:
        markers: Whether markers are wanted, not a motion.
        expected: The caller's names, which count where the file has none.
        frames: How many times the caller gives, if any.
        timed: Whether the caller gives times or a rate.
        layout: The order of the axes, such as "frames,xyz,markers", if the caller gives it.
    """
    path, shape = recording.path, recording.values.shape
    names = recording.names or tuple(expected) or None
    own = recording.times if recording.times is not None else recording.frames
    frames = frames if own is None else len(own)
    is_text = recording.format == "CSV"
    if is_text and names is None and (markers or not timed):
        raise FileError(path, "there is no header; add a first row that names the columns")
    if layout := recording.layout or layout:
        ways = [_laid_out(recording, layout, markers)]
    else:
        ways = _ways(recording.values, markers, names, bool(recording.names))
    ways = [way for way in ways if names is None or way.shape[1] == len(names)]
    fitting = [way for way in ways if frames in (None, len(way))]
    if not fitting:
        if (
            names
            and own is None
            and not layout
            and (clocked := _with_clock(recording, len(names), markers))
        ):
            return arrange(clocked, markers, expected, frames, timed)
        columns = len(names) if names else "markers" if markers else "columns"
        wanted = f"({frames or 'frames'}, {columns}{', 3' * markers}), "
        wanted += f"with its axes as {layout}" if layout else "either way round"
        raise FileError(path, f"an array of shape {shape} can't be read as {wanted}")
    # Text has a frame to a row, and an NPZ that names its channels has them second.
    certain = is_text or recording.names
    values = fitting[0] if certain else _likeliest(recording, fitting, bool(names))
    count = values.shape[1]
    if values.ndim == 3:
        check_marker_count(path, count)
    elif count > MAX_COLUMNS:
        raise FileError(path, f"more than the limit of {MAX_COLUMNS:,} columns; split it")
    units, numbers = recording.units or ("",), recording.frames
    units = units * count if len(units) == 1 else units
    if len(units) != count or (numbers is not None and len(numbers) != len(values)):
        problem = f"its units or frame numbers don't fit {len(values)} × {count} values"
        raise FileError(path, problem)
    names = names or tuple(f"{'marker' if markers else 'column'}_{i + 1}" for i in range(count))
    scores, errors = (_beside(values, each) for each in (recording.scores, recording.errors))
    recording = dataclasses.replace(recording, scores=scores, errors=errors)
    return dataclasses.replace(recording, names=names, values=values, units=units, arranged=True)


def _beside(values: Floats, table: Floats | None) -> Floats | None:
    """A number for each frame and marker, frames first; None if ``table`` is something else."""
    ways = () if table is None else (table, table.T)
    return next((way for way in ways if way.shape == values.shape[:2]), None)


def _laid_out(recording: Recording, layout: str, markers: bool) -> Floats:
    """The array with the frames first, given what its axes are."""
    values, words = recording.values, [word.strip().lower() for word in layout.split(",")]
    axes = ["frames", "markers", "xyz"] if values.ndim == 3 else ["frames", "columns"]
    if sorted(words) != sorted(axes) or values.ndim != len(axes):
        problem = f"'{layout}' is no layout for an array of shape {values.shape}"
        raise recording.error(f"{problem}; put {','.join(axes)} in the order of its axes")
    values = values.transpose([words.index(axis) for axis in axes])
    if values.ndim == 3 and values.shape[2] == 4 and _is_homogeneous(values[..., 3]):
        values = values[..., :3]
    if markers and values.ndim == 2 and values.shape[1] % 3 == 0:
        values = values.reshape(len(values), -1, 3)
    if (markers or values.ndim == 3) and values.shape[2:] != (3,):
        problem = f"as {layout}, an array of shape {recording.values.shape} has no x, y and z"
        raise recording.error(f"{problem}; check the order of its axes")
    return values


def _ways(values: Floats, markers: bool, names: Sequence[str] | None, own: bool) -> list[Floats]:
    """The array in every order in which people save it, each turned to frames first."""
    if values.ndim == 3:
        if values.shape[0] == 4 and _is_homogeneous(values[3]):  # as ezc3d and pyomeca hold them
            values = values[:3]
        turned = [values, values.transpose(1, 0, 2), values.transpose(2, 1, 0)]
        if len(values) != 3 or values.shape[2] == 3:  # with the axes in the middle, as in DANNCE
            turned += [values.transpose(0, 2, 1), values.transpose(2, 0, 1)]
        return [way for way in turned if way.shape[2] == 3 and (markers or own)]
    if values.ndim not in (1, 2):
        return []
    flat = [values.reshape(-1, 1)] if values.ndim == 1 else [values, values.T]
    if not markers or (own and names and len(names) in values.shape and len(names) > 1):
        return flat
    return [way.reshape(len(way), -1, 3) for way in flat if names and way.shape[1] % 3 == 0]


def _is_homogeneous(row: Floats) -> bool:
    return bool((row == 1).any() and ((row == 1) | np.isnan(row)).all())


def _with_clock(recording: Recording, channels: int, markers: bool) -> Recording | None:
    """Set apart one column more, the first, if it counts up evenly: frame numbers or seconds."""
    values, columns = recording.values, channels * (3 if markers else 1)
    for way in (values, values.T) if values.ndim == 2 and min(values.shape) > 1 else ():
        steps = np.diff(way[:, 0])
        if way.shape[1] == columns + 1 and steps.min() > 0 and steps.max() < 1.5 * np.median(steps):
            clock = way[:, 0].copy()
            frames, times = (None, clock) if (clock % 1).any() else (clock, None)
            held = "frame numbers" if times is None else "seconds"
            problem = f"the first column, which has no name, is taken for {held}"
            recording.warn("array-layout", problem, first_column=held)
            return dataclasses.replace(recording, values=way[:, 1:], times=times, frames=frames)
    return None


def _likeliest(recording: Recording, ways: list[Floats], named: bool) -> Floats:
    """The only way that fits, or the one in which frames far outnumber channels."""
    most = MAX_MARKERS if ways[0].ndim == 3 else MAX_COLUMNS
    ways = sorted([way for way in ways if way.shape[1] <= most] or ways[:1], key=len, reverse=True)
    if len(ways) == 1 or ways[0].size <= 3:
        return ways[0]
    longest, other = ways[:2]
    shape, settings = recording.values.shape, f"{option('times')} or {option('names')}"
    along, across = _roughness(longest), _roughness(other)
    if len(longest) == len(other) or not (
        _CLEARLY * along < across or (len(longest) >= _CLEARLY * len(other) and along < 2 * across)
    ):
        remedy = "save it as NPZ with 'names' and with 'values' that have the frames first"
        orders = "frames,columns or columns,frames"
        if recording.values.ndim == 3:
            orders = "frames,markers,xyz or frames,xyz,markers (as in DANNCE), or another order"
        remedy += f", or give {option('layout', orders)}"
        remedy = remedy if named or len(longest) == len(other) else f"give {settings}, or {remedy}"
        raise recording.error(f"an array of shape {shape} can be read either way round; {remedy}")
    problem = f"the array of shape {shape} is taken to have {len(longest)} frames"
    remedy = f"{settings} would make that certain"
    recording.warn("array-layout", f"{problem}; {remedy}", shape=list(shape), frames=len(longest))
    return longest


def _roughness(values: Floats) -> float:
    """The mean step from one frame to the next."""
    with np.errstate(all="ignore"):
        steps = np.abs(np.diff(values[:1000, :1000], axis=0))
        known = steps[np.isfinite(steps)]
        return float(known.mean()) if known.size else np.inf
