"""Markers and motions into the format that a file's suffix names."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np

from limbwork._core import PathLike, atomic_output
from limbwork.errors import FileError, option, unknown_name
from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._c3d_write import write_c3d
from limbwork.formats.recordings._cells import guarded_heading
from limbwork.formats.recordings._columns import is_counter, time_unit
from limbwork.formats.recordings._numbers import format_block
from limbwork.formats.recordings._recording import NPZ_VERSION, check_marker_count
from limbwork.formats.recordings._table import tidy_name
from limbwork.formats.recordings._units import (
    in_si,
    known_unit,
    length_unit,
    split_suffix,
    split_unit,
)
from limbwork.formats.recordings._written import remember
from limbwork.series import Series

_BLOCK_CELLS = 2**13  # few enough to stay in the cache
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
    _write(path, Series(series.times, series.names, series.values, unit), inputs, as_frames)


def write_motion(
    path: PathLike,
    series: Series,
    *,
    degrees: bool = False,
    inputs: Iterable[PathLike] = (),
    as_frames: bool = False,
    remark: str = "",
) -> None:
    """Write coordinates or loads as MOT, STO, CSV, TSV, NPY or NPZ, atomically and in SI units.

    Args:
        path: The file; its suffix chooses the format.
        series: Values of shape (frames, columns).
        degrees: Write the channels whose unit is "rad" or "rad/s" in degrees. If any is in
            "deg" already, as after reading with ``keep_units``, that is done anyway.
        inputs: Files that must not be overwritten.
        as_frames: The times are frame numbers, and go in a ``frame`` column (CSV and TSV only).
        remark: A line for the header of a MOT or STO; the other formats have no place for it.
    """
    suffix = _checked(path, series, "a motion", MOTION_SUFFIXES, as_frames)
    for name in () if suffix in (".npy", ".npz") else series.names:
        quoted = '"' in name and suffix in (".mot", ".sto")
        if quoted or is_counter(name) or time_unit(name) is not None or split_unit(name)[1]:
            raise FileError(path, f"the column name '{name}' would not read back; rename it")
    degrees = degrees or "deg" in series.units
    units = [in_si(unit)[0] for unit in series.units]
    if degrees:
        units = [unit.replace("rad", "deg") if unit in ("rad", "rad/s") else unit for unit in units]
    factors = [in_si(new)[1] / in_si(old)[1] for old, new in zip(series.units, units, strict=True)]
    scaled = Series(series.times, series.names, series.values * factors, units)
    _write(path, scaled, inputs, as_frames, " ".join(remark.split()))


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


def _write(
    path: PathLike, series: Series, inputs: Iterable[PathLike], as_frames: bool, remark: str = ""
) -> None:
    suffix = Path(path).suffix.lower()
    with atomic_output(path, inputs) as scratch, scratch.open("wb") as stream:
        if suffix == ".c3d":
            write_c3d(stream, path, series)
        elif suffix == ".npz":
            np.savez(stream, **vars(series), version=NPZ_VERSION)
        elif suffix == ".npy":
            np.save(stream, series.values)
            warn_in(path, "not-stored", "NPY keeps no times, names or units; NPZ keeps them all")
        else:
            _write_text(stream, Path(path), series, as_frames, remark)


def _write_text(stream: BinaryIO, path: Path, series: Series, as_frames: bool, remark: str) -> None:
    suffix, columns = path.suffix.lower(), [series.times, series.values.reshape(len(series), -1)]
    delimiter = "," if suffix == ".csv" else "\t"
    if suffix == ".trc":
        header = _trc_header(series, path.name)
        columns.insert(0, np.arange(1, len(series) + 1, dtype=np.float64))
    elif suffix in (".mot", ".sto"):
        header = _storage_header(series, "Coordinates" if suffix == ".mot" else "Results", remark)
    else:
        header = _csv_header(series, "frame" if as_frames else "time", delimiter)
    stream.write(header.encode())
    step = max(1, _BLOCK_CELLS // series.values[0].size)
    for start in range(0, len(series), step):
        block = np.column_stack([each[start : start + step] for each in columns])
        stream.write(rows := format_block(block, delimiter, counted=as_frames or suffix == ".trc"))
        remember(rows, block)


def _trc_header(series: Series, file: str) -> str:
    """In the strict layout that OpenSim reads."""
    frames, count, rate = len(series), len(series.names), series.rate if len(series) > 1 else 1
    title = " ".join(file.encode(errors="replace").decode().split()).lstrip("=+-@")
    names = "".join(f"\t{name}\t\t" for name in series.names)
    axes = "".join(f"\tX{i}\tY{i}\tZ{i}" for i in range(1, count + 1))
    return (
        f"PathFileType\t4\t(X/Y/Z)\t{title}\n"
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\t"
        "OrigDataRate\tOrigDataStartFrame\tOrigNumFrames\n"
        f"{rate:.10g}\t{rate:.10g}\t{frames}\t{count}\t{series.units[0]}\t{rate:.10g}\t1\t{frames}\n"
        f"Frame#\tTime{names}\n\t{axes}\n\n"
    )


def _storage_header(series: Series, title: str, remark: str) -> str:
    """For columns in SI units, but for angles, which may all be in degrees."""
    degrees = "yes" if any(unit.startswith("deg") for unit in series.units) else "no"
    counts = f"nRows={len(series)}\nnColumns={len(series.names) + 1}"
    names = "\t".join(series.names)
    lines = title, "version=1", counts, f"inDegrees={degrees}", remark, "endheader"
    return "\n".join(filter(None, lines)) + f"\ntime\t{names}\n"


def _csv_header(series: Series, clock: str, delimiter: str) -> str:
    """One row. Markers and angles in degrees carry their unit, as in ``hip_x (m)``."""
    headings, row = [clock], io.StringIO()
    for name, unit in zip(series.names, series.units, strict=True):
        if series.values.ndim == 3:
            headings += [f"{name}_{axis} ({unit})".removesuffix(" ()") for axis in "xyz"]
        else:
            stated = unit.startswith("deg") or (known_unit(unit) and split_suffix(name)[1])
            headings.append(f"{name} ({unit})" if stated else name)
    csv.writer(row, delimiter=delimiter, lineterminator="\n").writerow(
        map(guarded_heading, headings)
    )
    # Without a BOM, Excel takes UTF-8 for the local code page.
    return row.getvalue() if row.getvalue().isascii() else f"\ufeff{row.getvalue()}"
