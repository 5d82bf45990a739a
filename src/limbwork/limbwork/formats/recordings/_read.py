"""Markers and motions from any data file, in SI units."""

import re
from collections.abc import Collection, Sequence
from itertools import filterfalse
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, PathLike, within_memory
from limbwork.errors import FileError, as_flag, option
from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._arrange import arrange
from limbwork.formats.recordings._axes import as_markers
from limbwork.formats.recordings._clock import frame_times, without_repeats
from limbwork.formats.recordings._columns import with_suffix_units
from limbwork.formats.recordings._gaps import describe_gaps, fill_gaps
from limbwork.formats.recordings._load import Kind, load_recording, load_times
from limbwork.formats.recordings._names import choose_markers, respell
from limbwork.formats.recordings._positions import length_units, mark_missing
from limbwork.formats.recordings._recording import REACTIONS, Recording
from limbwork.formats.recordings._scores import Keypoints, confidence_of, reprojection_of
from limbwork.formats.recordings._units import in_si
from limbwork.series import Series

_NOT_AN_ANGLE = re.compile(  # as OpenSim and biorbd name such columns
    r"(^|[_/.])(t[xyz]|trans[xyz]?\d?|translation\w*|beta|force|moment|torque|activation"
    r"|excitation|fiber_length|[vpf][xyz]|cop_?[xyz]?|error\w*)($|[_/.])",
    re.IGNORECASE,
)
_OPTOTRAK_HIDDEN = -1e29, -1e22  # its -3.697314e28, in any unit of length
_ONLY_FOR = {"markers": ("units", "subject", "keep_zeros"), "motion": ("degrees", "angular")}


@within_memory
def read_markers(
    path: PathLike,
    *,
    rate: float | None = None,
    times: ArrayLike | PathLike | None = None,
    units: str | None = None,
    subject: str | None = None,
    names: Sequence[str] | None = None,
    fill_gaps: float = 0.0,
    keep_zeros: bool = False,
    keep_units: bool = False,
    require_times: bool = True,
    topic: str | None = None,
    section: str | None = None,
    layout: str | None = None,
) -> Series:
    """Read markers from TRC, C3D, CSV, TSV, NPY, NPZ or a capture system's text export.

    Args:
        path: The file.
        rate: Frames per second. It overrules the file's own times.
        times: Each frame's time in seconds, or a file of them; instead of ``rate``.
        units: The file's length unit, such as "mm". It overrules what the file says.
        subject: Whose markers to take, where names have prefixes such as ``Left:RHip``.
        names: The names that you expect. They label a bare array's markers, in order. In other
            files, names that differ from them only in case, accents or spacing are respelt.
        fill_gaps: Fill gaps of up to so many seconds, and report them in a warning.
        keep_zeros: Take exactly (0, 0, 0) for a position, not for a hidden marker.
        keep_units: Leave lengths in the file's unit, which then need not be known.
        require_times: If false, frame numbers stand in for times that nothing gives.
        topic: Of a ROS 2 bag, the topic to read, where several could be meant.
        section: Which part of a file that has several, such as Nexus's "Model Outputs".
        layout: The order of a bare array's axes, such as "frames,xyz,markers".

    Returns:
        Values of shape (frames, markers, 3), in metres, NaN where a marker is missing.
    """
    part: dict[str, Any] = {"topic": topic, "section": section, "layout": layout}
    flags = keep_zeros, keep_units, require_times
    markers = _markers(path, rate, times, units, subject, names or (), *flags, **part)[0]
    return _filled(path, markers, fill_gaps)


@within_memory
def read_keypoints(
    path: PathLike,
    *,
    rate: float | None = None,
    times: ArrayLike | PathLike | None = None,
    units: str | None = None,
    subject: str | None = None,
    names: Sequence[str] | None = None,
    fill_gaps: float = 0.0,
    keep_zeros: bool = False,
    keep_units: bool = False,
    require_times: bool = True,
    topic: str | None = None,
    section: str | None = None,
    layout: str | None = None,
) -> Keypoints:
    """Read markers as `read_markers` does, with how far the tracker trusts each sample."""
    part: dict[str, Any] = {"topic": topic, "section": section, "layout": layout}
    flags = keep_zeros, keep_units, require_times
    seen, file, chosen = _markers(path, rate, times, units, subject, names or (), *flags, **part)
    markers = _filled(path, seen, fill_gaps)
    filled = np.isnan(seen.values[..., 0]) & ~np.isnan(markers.values[..., 0])
    return Keypoints(markers, confidence_of(file, chosen), reprojection_of(file, chosen), filled)


def _markers(
    path: PathLike,
    rate: float | None,
    times: ArrayLike | PathLike | None,
    units: str | None,
    subject: str | None,
    names: Sequence[str],
    keep_zeros: bool,
    keep_units: bool,
    require_times: bool,
    **part: Any,
) -> tuple[Series, Recording, list[int]]:
    """The markers with their gaps, the file that they are from, and their indices in it."""
    stamps = load_times(times, part["topic"])
    recording = _load(path, "markers", names, rate, stamps, **part)
    if recording.values.ndim == 2:
        recording = as_markers(recording, names)
    if not (chosen := choose_markers(path, recording.names or (), subject, names)):
        raise FileError(path, "none of its markers has a name; label them and export it again")
    values = recording.values
    values = values.take(list(chosen), axis=1) if len(chosen) < values.shape[1] else values
    labels = respell(list(chosen.values()), names)
    stated = length_units(path, [recording.units[i] for i in chosen], units, keep_units)
    values, in_units = _converted(values, stated, keep_units and len(set(stated)) == 1)
    mark_missing(recording, labels, values, keep_zeros)
    seconds = frame_times(recording, rate, stamps, require_times)
    return Series(seconds, labels, values, in_units), recording, list(chosen)


@within_memory
def read_motion(
    path: PathLike,
    *,
    rate: float | None = None,
    times: ArrayLike | PathLike | None = None,
    angular: Collection[str] | None = None,
    degrees: bool | None = None,
    names: Sequence[str] | None = None,
    fill_gaps: float = 0.0,
    keep_units: bool = False,
    require_times: bool = True,
    topic: str | None = None,
    section: str | None = None,
    layout: str | None = None,
) -> Series:
    """Read coordinates or loads from MOT, STO, CSV, TSV, NPY or NPZ, or a C3D's force plates.

    Args:
        path: The file.
        rate: Frames per second. It overrules the file's own times.
        times: Each frame's time in seconds, or a file of them; instead of ``rate``.
        angular: The columns that are angles, to which ``inDegrees`` applies; ``()`` for loads.
            By default they are told by name: all but ``pelvis_tx``, ``..._force`` and the like.
        degrees: Whether the angles are in degrees. It overrules what the file says.
        names: The names that you expect. They label a bare array's columns, in order. In other
            files, names that differ from them only in case, accents or spacing are respelt.
        fill_gaps: Fill gaps of up to so many seconds, and report them in a warning.
        keep_units: Leave values as the file has them; angles may then have the unit "deg".
        require_times: If false, frame numbers stand in for times that nothing gives.
        topic: Of a ROS 2 bag, the topic to read, where several could be meant.
        section: Which part of a file that has several, such as Nexus's "Model Outputs".
        layout: The order of a bare array's axes, such as "columns,frames".

    Returns:
        Values of shape (frames, columns), in radians and SI units. Angles have the unit "rad".
    """
    stamps, names = load_times(times, topic), names or ()
    part = {"topic": topic, "section": section, "angles": bool(angular)}
    recording = _load(path, "motion", names, rate, stamps, layout, **part)
    recording = _as_motion(recording, [*names, *(angular or ())])
    labels = respell(recording.names or (), [*names, *(angular or ())])
    stated = _motion_units(recording, labels, angular, degrees)
    values, in_units = _converted(recording.values, stated, keep_units)
    seconds = frame_times(recording, rate, stamps, require_times)
    return _filled(path, Series(seconds, labels, values, in_units), fill_gaps)


@within_memory
def read_reactions(path: PathLike) -> Series:
    """Loads in SI units; of force plates, what the ground does to the subject."""
    recording = _as_motion(_load(path, "motion", (), None, None, None, section=REACTIONS), ())
    if recording.times is None and not recording.rate:  # a command's rate is its motion's
        remedy = f"add one, or have it added by limbwork convert {as_flag('rate', 'HZ')}"
        raise FileError(path, f"these loads have no time column and state no rate; {remedy}")
    values, units = _converted(recording.values, list(recording.units), False)
    return Series(frame_times(recording, None, None, True), recording.names or (), values, units)


def read_kind(path: PathLike, kind: Kind, **reading: Any) -> Series:
    """Call the reader for ``kind``, with those of ``reading`` that it takes."""
    foreign = _ONLY_FOR["motion" if kind == "markers" else "markers"]
    options = {key: value for key, value in reading.items() if key not in foreign}
    return (read_markers if kind == "markers" else read_motion)(path, **options)


def _load(
    path: PathLike,
    kind: Kind,
    names: Sequence[str],
    rate: float | None,
    stamps: Floats | None,
    layout: str | None,
    **part: Any,
) -> Recording:
    recording = load_recording(path, plates=kind == "motion", **part).labelled(names)
    if not recording.values.size:
        raise FileError(path, "there are times, but no columns of data; check the export")
    if not recording.arranged:
        frames = None if stamps is None else len(stamps)
        recording = arrange(
            recording, kind == "markers", names, frames, bool(frames or rate), layout
        )
    return without_repeats(recording)


def _as_motion(recording: Recording, expected: Sequence[str]) -> Recording:
    if recording.values.ndim == 3:
        raise recording.error("this holds markers, but coordinates or loads are needed here")
    return with_suffix_units(recording, expected)


def _motion_units(
    recording: Recording, labels: list[str], angular: Collection[str] | None, degrees: bool | None
) -> list[str]:
    in_degrees = recording.in_degrees if degrees is None else degrees
    angle = "deg" if in_degrees else "rad"
    angles = set(filterfalse(_NOT_AN_ANGLE.search, labels) if angular is None else angular)
    units, unstated = [], []
    for column, (name, unit) in enumerate(zip(labels, recording.units, strict=True)):
        if name in angles and not unit:
            known = angular is not None or in_degrees is not None
            unit = (f"{angle}/s" if name.endswith("/speed") else angle) if known else ""
            unstated.append(column)
        elif degrees is not None and unit.partition("/")[0] in ("deg", "rad"):
            unit = angle + unit[3:]
        units.append(unit)
    if angular and unstated and not in_degrees and degrees is None:
        # Wheels and spinning bases pass a full turn too, but most of a limb's angles never do.
        beyond = int((np.abs(recording.values[:, unstated]) > 2 * np.pi).any(axis=0).sum())
        count = len(unstated)
        if 2 * beyond > count or (beyond > 2 and in_degrees is None):
            problem = f"angles are read as radians, but {beyond} of {count} pass a full turn"
            remedy = f"if they are degrees, give {option('in_degrees')}"
            recording.warn("angle-unit", f"{problem}; {remedy}", beyond=beyond, angles=count)
    return units


def _converted(values: Floats, units: list[str], keep: bool) -> tuple[Floats, list[str]]:
    """Contiguous values of our own, in SI unless they are to ``keep`` their units."""
    converted = [(unit, 1.0) if keep else in_si(unit) for unit in units]
    divisors = np.array([divisor for _, divisor in converted], dtype=np.float64)
    divisors = np.repeat(divisors, 3).reshape(-1, 3) if values.ndim == 3 else divisors
    values = np.divide(values, divisors, order="C")
    if np.fmin.reduce(values, axis=None) < _OPTOTRAK_HIDDEN[1]:
        values[(values > _OPTOTRAK_HIDDEN[0]) & (values < _OPTOTRAK_HIDDEN[1])] = np.nan
    return values, [unit for unit, _ in converted]


def _filled(path: PathLike, series: Series, longest: float) -> Series:
    series, gaps = fill_gaps(series, longest) if longest else (series, [])
    if gaps:
        text = f"filled gaps of up to {longest:g} s. {'; '.join(describe_gaps(series, gaps))}"
        names = list(dict.fromkeys(series.names[gap.channel] for gap in gaps))
        warn_in(path, "gaps-filled", text, seconds=float(longest), channels=names, gaps=len(gaps))
    return series
