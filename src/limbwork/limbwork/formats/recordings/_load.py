"""Any data file as a `Recording`. Its content, not its name, decides the format."""

import os
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import MAX_DATA_BYTES, Floats, PathLike, as_floats, open_bytes, open_text
from limbwork.errors import FileError, LimbworkError
from limbwork.formats.recordings._axes import marker_columns
from limbwork.formats.recordings._bag import is_bag, read_bag
from limbwork.formats.recordings._c3d import read_c3d
from limbwork.formats.recordings._c3d_layout import read_layout
from limbwork.formats.recordings._c3d_parameters import KEY
from limbwork.formats.recordings._c3d_plates import plate_corners
from limbwork.formats.recordings._columns import with_suffix_units
from limbwork.formats.recordings._hdf5 import HDF5_SIGNATURE, read_hdf5
from limbwork.formats.recordings._recording import OPENSIM_TABLE, REACTIONS, Recording, Wanted
from limbwork.formats.recordings._recording import Kind as Kind
from limbwork.formats.recordings._table import Table
from limbwork.formats.recordings._text import read_table

_TRACKER_EXTRAS = ("_error", "_ncams", "_score", "_likelihood", "_confidence", "_visibility")


def load_recording(
    path: PathLike,
    *,
    plates: bool = False,
    start_only: bool = False,
    topic: str | None = None,
    section: str | None = None,
    angles: bool = False,
) -> Recording:
    """Read a data file.

    Args:
        plates: Of a file that holds both, read the loads or the motion instead of the markers.
        start_only: Of a text file, read no more than tells what it holds.
        topic: Of a ROS 2 bag, the one to read.
        section: Of a file that has several parts, the one to read.
        angles: Failing that, prefer coordinates to loads.
    """
    plates = plates or section == REACTIONS
    wanted: Kind | None = "motion" if plates else None if start_only else "markers"
    if is_bag(path):
        return read_bag(path, wanted, topic)
    with open_bytes(path, MAX_DATA_BYTES) as stream:
        start = stream.read(512)
        stream.seek(0)
        if start.startswith((b"\x93NUMPY", b"PK\x03\x04")):
            from limbwork.formats.recordings._numpy import read_numpy

            recording = read_numpy(path, stream, zipped=start.startswith(b"PK"))
        elif start.startswith(HDF5_SIGNATURE):
            recording = read_hdf5(path, stream, wanted)
        elif _looks_c3d(path, start):
            recording = read_c3d(path, stream, wanted)
        else:
            with open_text(path, MAX_DATA_BYTES) as text:
                table = Table(path, text, start_only=start_only)
                recording = read_table(table, Wanted(wanted, section, angles))
    if not recording.values.size and (recording.times is None or not len(recording.times)):
        raise FileError(path, "there are no frames of data; check the export")
    return recording


def _looks_c3d(path: PathLike, start: bytes) -> bool:
    header = len(start) > 1 and start[1] == KEY and 1 < start[0] < 9 and b"\0" in start
    return header or Path(path).suffix.lower() == ".c3d"


def is_c3d(path: PathLike) -> bool:
    """Whether a data file is one."""
    if is_bag(path):
        return False
    with open_bytes(path, MAX_DATA_BYTES) as stream:
        return _looks_c3d(path, stream.read(512))


def read_plate_corners(path: PathLike) -> dict[str, Floats]:
    """(4, 3) metres round each force plate of a C3D file, by its number. Other files have none."""
    if not is_c3d(path):
        return {}
    with open_bytes(path, MAX_DATA_BYTES) as stream:
        return plate_corners(read_layout(path, stream))


def load_times(times: ArrayLike | PathLike | None, topic: str | None = None) -> Floats | None:
    """Times that a user gives: numbers, a file of them, or any data file that has its own."""
    if times is None:
        return None
    if not isinstance(times, str | os.PathLike):
        stamps = as_floats("times", times)
        if stamps.ndim != 1:
            raise LimbworkError(f"times must be one row of numbers, not of shape {stamps.shape}")
        return stamps
    recording = load_recording(
        times, plates=is_bag(times) and "markers" not in peek(times, topic)[1], topic=topic
    )
    stamps = recording.values.squeeze() if recording.times is None else recording.times
    if stamps.ndim > 1 or not np.isfinite(stamps).all() or (np.diff(stamps.ravel()) <= 0).any():
        raise FileError(times, "times must be one column or row of increasing seconds")
    return stamps.ravel()


def peek(
    path: PathLike, topic: str | None = None, section: str | None = None, *, plates: bool = False
) -> tuple[Recording, tuple[Kind, ...]]:
    """The start of a file, and the kinds of data in it: a C3D file may hold both."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # whoever reads all of it hears them then
        start = load_recording(path, plates=plates, start_only=True, topic=topic, section=section)
    kinds = start.kinds or ("markers" if _holds_markers(start) else "motion",)
    return with_suffix_units(start), kinds


def _holds_markers(recording: Recording) -> bool:
    if recording.values.ndim == 3:
        return True
    if recording.names is None or recording.format == OPENSIM_TABLE:
        return False
    markers = [each.columns for each in marker_columns(recording) if each.certain or each.units]
    whole = {i for axes in markers if None not in axes for i in axes}
    others = [
        name
        for i, name in enumerate(recording.names)
        if i not in whole
        and not name.lower().endswith(_TRACKER_EXTRAS)
        and not name.startswith(("M_", "center_"))  # Anipose's axes
    ]
    slides = any(recording.names[i].lower().endswith("_tx") for i in whole if i is not None)
    return len(whole) > 2 * len(others) and not (slides and others)
