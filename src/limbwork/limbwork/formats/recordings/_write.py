"""Markers and motions into the format that a file's suffix names."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from limbwork._core import PathLike, atomic_output
from limbwork.errors import FileError, option, unknown_name
from limbwork.formats.recordings._c3d import write_c3d
from limbwork.formats.recordings._csv import write_csv
from limbwork.formats.recordings._recording import check_marker_count
from limbwork.formats.recordings._storage import write_storage
from limbwork.formats.recordings._table import tidy_name
from limbwork.formats.recordings._trc import write_trc
from limbwork.formats.recordings._units import in_si, length_unit
from limbwork.series import Series

_UNWRITABLE = re.compile(r'^"|[\0-\x1f\x7f-\x9f\ud800-\udfff]')
MARKER_SUFFIXES = (".trc", ".c3d", ".csv", ".tsv", ".npy", ".npz")
MOTION_SUFFIXES = (".mot", ".sto", ".csv", ".tsv", ".npy", ".npz")


def write_markers(
    path: PathLike, series: Series, *, inputs: Iterable[PathLike] = (), as_frames: bool = False
) -> None:
    """Write markers as TRC, C3D, CSV, TSV, NPY or NPZ, atomically and in their own unit.

    Args:
        path: The file; its suffix chooses the format.
        series: Values of shape (frames, markers, 3), all in one length unit.
        inputs: Files that must not be overwritten.
        as_frames: The times are frame numbers, and go in a ``frame`` column (CSV and TSV only).
    """
    suffix = _checked(path, series, "markers", MARKER_SUFFIXES, as_frames)
    check_marker_count(path, len(series.names))
    if len(set(series.units)) > 1:
        raise FileError(path, "the markers differ in unit; convert them to one")
    unit = series.units[0] and length_unit(series.units[0])
    if not unit and suffix in (".trc", ".c3d"):
        raise FileError(path, f"this format must state its length unit; give {option('units')}")
    _write(path, suffix, Series(series.times, series.names, series.values, unit), inputs, as_frames)


def write_motion(
    path: PathLike,
    series: Series,
    *,
    degrees: bool = False,
    inputs: Iterable[PathLike] = (),
    as_frames: bool = False,
) -> None:
    """Write coordinates or loads as MOT, STO, CSV, TSV, NPY or NPZ, atomically and in SI units.

    Args:
        path: The file; its suffix chooses the format.
        series: Values of shape (frames, columns).
        degrees: Write the channels whose unit is "rad" or "rad/s" in degrees. If any is in
            "deg" already, as after reading with ``keep_units``, that is done anyway.
        inputs: Files that must not be overwritten.
        as_frames: The times are frame numbers, and go in a ``frame`` column (CSV and TSV only).
    """
    suffix = _checked(path, series, "a motion", MOTION_SUFFIXES, as_frames)
    degrees = degrees or "deg" in series.units
    units = [in_si(unit)[0] for unit in series.units]
    if degrees:
        units = [unit.replace("rad", "deg") if unit in ("rad", "rad/s") else unit for unit in units]
    factors = [in_si(new)[1] / in_si(old)[1] for old, new in zip(series.units, units, strict=True)]
    series = Series(series.times, series.names, series.values * factors, units)
    _write(path, suffix, series, inputs, as_frames)


def _write(
    path: PathLike, suffix: str, series: Series, inputs: Iterable[PathLike], as_frames: bool
) -> None:
    with atomic_output(path, inputs) as scratch, scratch.open("wb") as stream:
        if suffix in (".csv", ".tsv"):
            write_csv(stream, path, series, as_frames)
        elif suffix in (".npy", ".npz"):
            from limbwork.formats.recordings._numpy import write_npy, write_npz

            (write_npy if suffix == ".npy" else write_npz)(stream, path, series)
        else:
            {".trc": write_trc, ".c3d": write_c3d}.get(suffix, write_storage)(stream, path, series)


def _checked(
    path: PathLike, series: Series, kind: str, suffixes: tuple[str, ...], as_frames: bool
) -> str:
    """Refuse what would not read back, and return the suffix."""
    suffix = Path(path).suffix.lower()
    if suffix not in suffixes:
        raise FileError(path, unknown_name(f"suffix for {kind}", suffix, suffixes))
    if (series.values.ndim == 3) != (kind == "markers"):
        raise FileError(path, f"values of shape {series.values.shape} are not {kind}")
    if not series.values.size:
        raise FileError(path, "there is nothing to write: no frames, or no channels")
    if as_frames and (suffix not in (".csv", ".tsv") or (series.times % 1).any()):
        problem = f"this needs times, not frame numbers; give {option('rate')}, or write CSV"
        raise FileError(path, problem)
    for name in series.names:
        if not name or name != tidy_name(name) or _UNWRITABLE.search(name):
            raise FileError(path, f"the name {name!r} is empty or has stray characters; rename it")
    if np.isinf(series.values).any():
        frame, channel = np.argwhere(np.isinf(series.values))[0][:2]
        place = f"'{series.names[channel]}' is infinite at {series.times[frame]:g} s"
        raise FileError(path, f"{place}; use NaN for what is missing")
    return suffix
