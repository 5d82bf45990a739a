"""Any data file as a `Recording`. Its content, not its name, decides the format."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import MAX_DATA_BYTES, Floats, PathLike, as_floats, open_bytes, open_text
from limbwork.errors import FileError, LimbworkError
from limbwork.formats.recordings._c3d import read_c3d_markers
from limbwork.formats.recordings._c3d_layout import KEY, read_layout
from limbwork.formats.recordings._c3d_plates import read_c3d_plates
from limbwork.formats.recordings._csv import read_csv
from limbwork.formats.recordings._recording import Recording
from limbwork.formats.recordings._storage import is_storage, read_storage
from limbwork.formats.recordings._table import Table
from limbwork.formats.recordings._trc import is_trc, read_trc


def load_recording(path: PathLike, *, plates: bool = False, start_only: bool = False) -> Recording:
    """Read a data file.

    Args:
        plates: Of a C3D file, read the force plates instead of the markers.
        start_only: Of a text file, read no more than tells what it holds.
    """
    recording = _load_binary(path, plates)
    if recording is None:
        with open_text(path, MAX_DATA_BYTES) as stream:
            table = Table(path, stream, start_only=start_only)
            read = read_trc if is_trc(table) else read_storage if is_storage(table) else read_csv
            recording = read(table)
    if not recording.values.size and (recording.times is None or not len(recording.times)):
        raise FileError(path, "there are no frames of data; check the export")
    return recording


def _load_binary(path: PathLike, plates: bool) -> Recording | None:
    with open_bytes(path, MAX_DATA_BYTES) as stream:
        start = stream.read(512)
        stream.seek(0)
        if start.startswith((b"\x93NUMPY", b"PK\x03\x04")):
            from limbwork.formats.recordings._numpy import read_npy, read_npz

            return read_npz(path, stream) if start.startswith(b"PK") else read_npy(path, stream)
        looks_c3d = len(start) > 1 and start[1] == KEY and 1 < start[0] < 9 and b"\0" in start
        if looks_c3d or Path(path).suffix.lower() == ".c3d":
            layout = read_layout(path, stream)
            return (read_c3d_plates if plates else read_c3d_markers)(layout, stream)
    return None


def load_times(times: ArrayLike | PathLike | None) -> Floats | None:
    """Times that a user gives: numbers, a file of them, or any data file that has its own."""
    if times is None:
        return None
    if not isinstance(times, str | os.PathLike):
        stamps = as_floats("times", times)
        if stamps.ndim != 1:
            raise LimbworkError(f"times must be one row of numbers, not of shape {stamps.shape}")
        return stamps
    recording = load_recording(times)
    stamps = recording.values.squeeze() if recording.times is None else recording.times
    if stamps.ndim > 1 or not np.isfinite(stamps).all() or (np.diff(stamps.ravel()) <= 0).any():
        raise FileError(times, "times must be one column or row of increasing seconds")
    return stamps.ravel()
