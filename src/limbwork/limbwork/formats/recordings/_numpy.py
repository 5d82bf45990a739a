"""NumPy's NPY and NPZ files, without pickles."""

import contextlib
import math
import os
import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from limbwork._core import MAX_DATA_BYTES, Floats, PathLike
from limbwork.errors import FileError, listed
from limbwork.formats.recordings._columns import is_counter, time_unit
from limbwork.formats.recordings._recording import NPZ_VERSION, Recording
from limbwork.formats.recordings._scores import WORDS, spelling
from limbwork.formats.recordings._table import MAX_COLUMNS, tidy_name
from limbwork.formats.recordings._units import known_unit

_KEYS = {
    "values": ("values", "markers", "points", "keypoints", "positions", "q", "angles", "data"),
    "names": ("names", "marker_names", "coordinate_names", "labels", "columns"),
    "times": ("times", "time", "t", "timestamps"),
    "rate": ("rate", "fps", "frame_rate"),
    "units": ("units", "unit"),
    "version": ("version",),
}
# NumPy reads a header with Python's own parser, and lets these through if it is damaged.
_DAMAGE = (
    ValueError, TypeError, LookupError, EOFError, OverflowError, SyntaxError, RuntimeError,
    tokenize.TokenError, zipfile.BadZipFile, zlib.error,
)  # fmt: skip


def read_numpy(path: PathLike, stream: IO[bytes], zipped: bool) -> Recording:
    """A bare array; one with its names, times and units; or an array or field for each channel."""
    try:
        if zipped:
            return _from_arrays(path, "NPZ", dict(_members(path, stream)))
        array = _read_array(path, stream, os.fstat(stream.fileno()).st_size)
    except _DAMAGE:
        problem = "this NumPy file is cut short or damaged; copy or save it again"
        raise FileError(path, problem) from None
    if array.dtype.names:
        return _from_arrays(path, "NPY", {name: array[name] for name in array.dtype.names})
    return Recording(path, "NPY", None, _numbers(path, "the array", array), arranged=False)


def _members(path: PathLike, stream: IO[bytes]) -> Iterator[tuple[str, NDArray[Any]]]:
    with zipfile.ZipFile(stream) as archive:
        members = archive.infolist()
        if not members or not all(each.filename.endswith(".npy") for each in members):
            raise FileError(path, "this is a workbook or an archive; save it as CSV or NPZ")
        if len(members) > MAX_COLUMNS or sum(m.file_size for m in members) > MAX_DATA_BYTES:
            limits = f"{MAX_DATA_BYTES >> 30} GiB in {MAX_COLUMNS:,} arrays"
            raise FileError(path, f"unpacked, it passes the limit of {limits}; split it")
        if {m.compress_type for m in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise zipfile.BadZipFile
        for member in members:
            with archive.open(member) as inner:
                yield member.filename[:-4], _read_array(path, inner, member.file_size)


def _read_array(path: PathLike, stream: IO[bytes], size: int) -> NDArray[Any]:
    """Check the header against the ``size`` of the data before anything is allocated."""
    npy = np.lib.format
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about headers from Python 2
        old = npy.read_magic(stream) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)
        if dtype.hasobject:
            problem = "this holds pickled objects, which are never opened because they can run code"
            remedy = "save plain numbers, and names as np.array(names, dtype=str)"
            raise FileError(path, f"{problem}; {remedy}")
        if not dtype.itemsize or math.prod(shape) * dtype.itemsize != size - stream.tell():
            raise EOFError("the header does not fit the data")
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)


def _numbers(path: PathLike, what: str, array: NDArray[Any]) -> Floats:
    if array.dtype.kind not in "fiu":
        raise FileError(path, f"{what} holds {array.dtype}; save it as real numbers")
    if array.size * 8 > 2 * MAX_DATA_BYTES:
        raise FileError(path, f"{what} has more numbers than a data file may hold; split it")
    with np.errstate(all="ignore"):
        values = array.astype(np.float64, copy=False)
    if np.isinf(values).any():
        index = tuple(np.argwhere(np.isinf(values))[0].tolist())
        raise FileError(path, f"{what} is infinite at {index}; use NaN for what is missing")
    return values


def _texts(path: PathLike, what: str, array: NDArray[Any]) -> tuple[str, ...]:
    encoding = {"<U": "utf-32-le", ">U": "utf-32-be"}.get(array.dtype.str[:2], "utf-8")
    if array.dtype.kind in "US" and array.size <= MAX_COLUMNS:
        with contextlib.suppress(UnicodeError):
            texts = (each.tobytes().decode(encoding) for each in array.reshape(-1, 1))
            return tuple(tidy_name(text.rstrip("\0")) for text in texts)
    raise FileError(path, f"'{what}' must be a list of texts, one for each channel")


def _from_arrays(path: PathLike, format: str, arrays: dict[str, NDArray[Any]]) -> Recording:
    by_key = {name.strip().lower(): name for name in arrays}
    found = {}
    if "pred" in by_key and arrays[by_key["pred"]].shape[1:-1] in ((3,), (1, 3)):  # DANNCE's
        predicted = arrays.pop(by_key["pred"])
        found["values"] = predicted.reshape(len(predicted), *predicted.shape[-2:]).swapaxes(1, 2)
    for role, keys in _KEYS.items():
        if role not in found and (key := next((by_key[k] for k in keys if k in by_key), None)):
            found[role] = arrays.pop(key)
    version = _numbers(path, "'version'", found.get("version", np.array(NPZ_VERSION)))
    if (version != NPZ_VERSION).any():
        raise FileError(path, f"its format version is not {NPZ_VERSION}; upgrade Limbwork")
    names = _texts(path, "names", found["names"]) if "names" in found else None
    frames = next((arrays.pop(name) for name in list(arrays) if is_counter(name)), None)
    if found.keys() == {"times"} and not arrays:
        values = np.empty((found["times"].size, 0))
    elif "values" in found:
        values = _numbers(path, "its main array", found["values"])
    else:
        values, names = _only_values(path, arrays, names)
    rate = _numbers(path, "'rate'", found["rate"]).ravel() if "rate" in found else None
    if rate is not None and not (len(rate) == 1 and 1e-9 < rate[0] < 1e12):
        raise FileError(path, "'rate' must be one positive number of frames per second")
    units = _texts(path, "units", found["units"]) if "units" in found else ()
    return Recording(
        path,
        format,
        names,
        values,
        tuple(known_unit(unit) or unit for unit in units),
        times=_numbers(path, "'times'", found["times"]).ravel() if "times" in found else None,
        frames=None if frames is None else _numbers(path, "'frame'", frames).ravel(),
        rate=None if rate is None else float(rate[0]),
        arranged=False,
        units_from="its 'units'" * any(units),
        rate_from="its 'times'" if "times" in found else "its 'rate'" * ("rate" in found),
        layout="frames,markers,xyz" if "pred" in by_key and by_key["pred"] not in arrays else None,
        scores=_measure(arrays, WORDS["score"]) if "values" in found else None,
        errors=_measure(arrays, WORDS["error"]) if "values" in found else None,
    )


def _measure(arrays: dict[str, NDArray[Any]], words: tuple[str, ...]) -> Floats | None:
    """A table of numbers under one of these names; whether it fits the markers shows later."""
    tables = {spelling(k): x for k, x in arrays.items() if x.ndim == 2 and x.dtype.kind in "fiub"}
    found = next((tables[word] for word in words if word in tables), None)
    with np.errstate(all="ignore"):
        return None if found is None else np.where(np.isinf(x := found.astype(float)), np.nan, x)


def _only_values(
    path: PathLike, arrays: dict[str, NDArray[Any]], names: tuple[str, ...] | None
) -> tuple[Floats, tuple[str, ...] | None]:
    """The values, where no key says which they are: a lone array, or one for each channel."""
    arrays = {key: each for key, each in arrays.items() if each.ndim and time_unit(key) is None}
    shapes = {each.shape for each in arrays.values()}
    per_channel = len(shapes) == 1 and next(iter(shapes))[1:] in ((), (3,))
    if len(arrays) == 1 and (names or not per_channel or "arr_0" in arrays):
        return _numbers(path, "the array", *arrays.values()), names
    if per_channel and names is None and "arr_0" not in arrays:
        columns = [_numbers(path, f"'{key}'", each) for key, each in arrays.items()]
        return np.stack(columns, axis=1), tuple(map(tidy_name, arrays))
    keys = listed(arrays) or "none"
    raise FileError(path, f"it is unclear which array holds the data ({keys}); name it 'values'")
