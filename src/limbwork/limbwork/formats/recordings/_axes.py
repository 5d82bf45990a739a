"""Which columns are a marker's x, y and z, going by their headings."""

import collections
import functools
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from limbwork.errors import listed
from limbwork.formats.recordings._recording import OPENSIM_TABLE, Recording, check_marker_count
from limbwork.formats.recordings._scores import from_columns
from limbwork.formats.recordings._units import is_length, known_unit

_LONGEST_NAME = 500
_AXIS_LAST = re.compile(r"(.*[^\s_.:/-]|)[\s_.:/-]+t?([xyz])(?:_([a-z]+))?", re.IGNORECASE)
_AXIS_BRACKETED = re.compile(r"(.*[^\s_])[\s_]?[(\[]([xyz])[)\]](?:_([a-z]+))?", re.IGNORECASE)
_AXIS_FIRST = re.compile(r"([xyz])[\s_.:-]+(.+)", re.IGNORECASE)
# These could end or be any name, so they count only where all three axes are there.
_AXIS_JOINED = re.compile(r"(.+?)(?:[\s_.]p|(?<=[^\W_]{2}))([xyz])(?:_([a-z]+))?", re.IGNORECASE)
_AXIS_NUMBERED = re.compile(r"([xyz])(\d+)(?:_([a-z]+))?", re.IGNORECASE)
_NUMBERED = re.compile(r"marker_\d+")
_FLATTENED = re.compile(r"(.+)_(\d)")
_LOAD = re.compile(r"(force|moment|torque)[_\d]*$", re.IGNORECASE)
_FORCE = re.compile(r"force|grf|^f[_ .]?[xyz]", re.IGNORECASE)
_POINT = re.compile(r"cop|point|pos|^p\d*$", re.IGNORECASE)
_NO_POSITION = re.compile(
    r"force|moment|torque|angle|(rot|trans|vel|acc(el)?|gyro?|quat|euler|grf)$", re.IGNORECASE
)


class Marker(NamedTuple):
    """A marker's name, its x, y and z columns (None where it lacks one), and the unit in them."""

    name: str
    columns: list[int | None]
    units: set[str]
    certain: bool


@functools.lru_cache(maxsize=4096)
def axis_of(name: str) -> tuple[str, int, str] | None:
    """The marker, axis (0 to 2) and unit in ``hip_x``, ``hip[X]``, ``hip_x_mm`` or ``x_hip``."""
    if len(name) > _LONGEST_NAME:
        return None
    found = _AXIS_LAST.fullmatch(name) or _AXIS_BRACKETED.fullmatch(name)
    if found and (parts := _parts(*found.groups())):
        return parts
    return _parts(found[2], found[1], None) if (found := _AXIS_FIRST.fullmatch(name)) else None


def _possible_axis(name: str, flattened: bool) -> tuple[str, int, str] | None:
    """The same for ``hipX``, ``hip_px`` and ``X1``, and in OpenSim's tables for ``hip_1``."""
    if len(name) > _LONGEST_NAME:
        return None
    if flattened and (found := _FLATTENED.fullmatch(name)):
        return found[1], int(found[2]) - 1, ""
    if found := _AXIS_NUMBERED.fullmatch(name):
        return _parts(f"marker_{found[2]}", found[1], found[3])
    return _parts(*found.groups()) if (found := _AXIS_JOINED.fullmatch(name)) else None


def _parts(marker: str, axis: str, suffix: str | None) -> tuple[str, int, str] | None:
    unit = known_unit(suffix or "")
    valid = marker and (not suffix or is_length(unit))
    return (marker, "xyz".index(axis.lower()), unit) if valid else None


def marker_columns(recording: Recording) -> list[Marker]:
    """The markers that the headings spell, in the order of their columns."""
    markers: list[Marker] = []
    latest: dict[tuple[str, bool], Marker] = {}
    longer = set()  # quaternions and the like
    for column, name in enumerate(recording.names or ()):
        certain = axis_of(name)
        if not (found := certain or _possible_axis(name, recording.format == OPENSIM_TABLE)):
            continue
        marker, axis, unit = found
        key = marker.casefold(), bool(certain)
        if axis not in range(3):
            longer.add(marker)
            continue
        if key not in latest or latest[key].columns[axis] is not None:
            latest[key] = Marker(marker, [None, None, None], set(), bool(certain))
            markers.append(latest[key])
        latest[key].columns[axis] = column
        latest[key].units.update({recording.units[column] or unit} - {""})
    return [each for each in markers if each.certain or (each.name not in longer and _fits(each))]


def _fits(marker: Marker) -> bool:
    lengths = all(map(is_length, marker.units))
    return lengths and None not in marker.columns and not _NO_POSITION.search(marker.name)


def with_length_unit(
    recording: Recording, unit: str, source: str, loads: bool = False
) -> Recording:
    """Give the unit that a header states to the positions that have none of their own.

    Among ``loads``, which a force's heading also shows, only what is named as a point is one.
    """
    units, loads = list(recording.units), loads or any(map(_FORCE.search, recording.names or ()))
    for name, columns, own, _ in marker_columns(recording):
        if not own and (_POINT.search(name) if loads else not _NO_POSITION.search(name)):
            for column in (each for each in columns if each is not None):
                units[column] = unit
    changed = tuple(units) != recording.units
    return replace(recording, units=tuple(units), units_from=source) if changed else recording


def as_markers(recording: Recording, expected: Sequence[str] = ()) -> Recording:
    """Gather each marker's three columns; its score and its error are set apart.

    Markers that are only numbered take the ``expected`` names in order, as a bare array's do.
    """
    markers = [each for each in marker_columns(recording) if not any(map(_other_unit, each.units))]
    markers = _with_unit_where_others_have_one(recording, markers)
    if all(not each.units and _LOAD.search(each.name) for each in markers):
        problem = "this holds no markers, which need the columns name_x, name_y and name_z"
        raise recording.error(f"{problem}; its columns are {listed(recording.names or ())}")
    check_marker_count(recording.path, len(markers))
    for name, axes, units, _ in markers:
        if None in axes:
            problem = f"marker '{name}' has no {'xyz'[axes.index(None)]} column"
            rule = "markers need x, y and z (tracks from one camera must be triangulated first)"
            raise recording.error(f"{problem}; {rule}")
        if len(units) > 1:
            raise recording.error(f"the columns of marker '{name}' differ in unit; use one")
    numbered = all(not each.certain and _NUMBERED.fullmatch(each.name) for each in markers)
    if numbered:
        markers.sort(key=lambda each: (len(each.name), each.name))
    names = tuple(each.name for each in markers)
    values = recording.values.take(np.array([each.columns for each in markers], np.intp), axis=1)
    stated = tuple(next(iter(each.units), "") for each in markers)
    source = recording.units_from or "the headings" * any(stated)
    markers_only = replace(recording, names=names, values=values, units=stated, units_from=source)
    scores, errors = from_columns(recording, names)
    markers_only = replace(markers_only, scores=scores, errors=errors)
    unnamed = numbered and set(expected).isdisjoint(names)
    return replace(markers_only, numbered=True).labelled(expected) if unnamed else markers_only


def _other_unit(unit: str) -> bool:
    return bool(known_unit(unit)) and not is_length(unit)


def _with_unit_where_others_have_one(recording: Recording, markers: list[Marker]) -> list[Marker]:
    groups = collections.defaultdict(list)
    for each in markers:
        groups[each.certain or bool(each.units)].append(each)
    if not groups[False] or not any(each.units for each in groups[True]):
        return markers
    left = [each.name for each in groups[False]]
    problem = f"the x, y and z of {listed(left)} have no unit, unlike the markers, and are left out"
    recording.warn("columns-left-out", f"{problem}; state it if they are markers", columns=left)
    return groups[True]
