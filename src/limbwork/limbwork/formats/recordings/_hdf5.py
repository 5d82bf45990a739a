"""HDF5 files of DeepLabCut (a pandas table) and of SLEAP (its analysis export), through h5py."""

import json
import os
import pickletools
import re
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from limbwork._core import MAX_DATA_BYTES, Floats, PathLike, import_extra
from limbwork.errors import FileError, listed
from limbwork.formats.recordings._isolated import isolated
from limbwork.formats.recordings._recording import Kind, Recording, check_marker_count
from limbwork.formats.recordings._table import MAX_COLUMNS, tidy_name

HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"

_LEAST_SECONDS = 10.0
_SLEAP_AXES = ("frame", "track", "node", "xy")
_LITERAL = re.compile(r"(SHORT_)?(BIN)?(UNICODE|STRING|INT[12]?)")  # of a pickle's opcodes


def read_hdf5(path: PathLike, stream: BinaryIO, wanted: Kind | None) -> Recording:
    """Markers, if it is 3D. One camera's pixels are no markers, and are read only as columns."""
    h5py = import_extra("h5py", "Reading an HDF5 file")

    def read() -> Recording:
        with h5py.File(stream, "r") as opened, np.errstate(all="ignore"):
            return _read(_Group(os.fspath(path), opened))

    try:  # HDF5 itself can crash, or loop for ever, on a damaged text
        recording = isolated(read, _LEAST_SECONDS + 2 * os.fstat(stream.fileno()).st_size / 2**20)
    except ChildProcessError as error:
        problem = f"this HDF5 file is damaged, or laid out or compressed unusually ({error})"
        raise FileError(path, f"{problem}; copy it again, or export it as CSV") from None
    if np.isinf(recording.values).any():
        raise FileError(path, "some positions are infinite; use NaN for what is missing")
    if recording.values.ndim == 2 and wanted == "markers":
        problem = "this holds one camera's pixels, which have no depth and no length unit, so they"
        remedy = "triangulate two or more views first, with DeepLabCut 3D, Anipose or sleap-anipose"
        raise FileError(path, f"{problem} can't be markers for IK, scaling or dynamics; {remedy}")
    return recording


class _Group:
    """An HDF5 group that hands out only what lies in its own file, and within the limit."""

    def __init__(self, path: PathLike, group: Any) -> None:
        self.path, self.attrs, self._group = path, group.attrs, group

    def __contains__(self, name: str) -> bool:
        return type(self._group.get(name, getlink=True)).__name__ == "HardLink"

    def names(self) -> list[str]:
        return [name for name in self._group if name in self]

    def item(self, name: str) -> Any:
        if name not in self:
            raise FileError(self.path, f"'{name}' is missing, or in another file; export it again")
        return self._group[name]

    def array(self, name: str) -> NDArray[Any]:
        data = self.item(name)
        if data.external or data.is_virtual:
            raise FileError(self.path, f"'{name}' is stored in another file; export it again")
        if data.size * max(data.dtype.itemsize, 8) > MAX_DATA_BYTES:
            problem = f"unpacked, '{name}' passes the limit of {MAX_DATA_BYTES >> 30} GiB"
            raise FileError(self.path, f"{problem}; split it")
        return np.asarray(data[()])

    def texts(self, name: str) -> list[str]:
        self.check_width(self.item(name).size)
        return [_text(each) for each in self.array(name).tolist()]

    def check_width(self, count: int) -> None:
        if count > MAX_COLUMNS:
            raise FileError(self.path, f"more than the limit of {MAX_COLUMNS:,} columns; split it")


def _text(value: Any) -> str:
    return tidy_name(value.decode(errors="replace") if isinstance(value, bytes) else str(value))


def _read(file: _Group) -> Recording:
    names = file.names()
    tables = [name for name in names if "pandas_type" in file.item(name).attrs]
    if len(tables) == 1 or "df_with_missing" in tables:
        name = tables[0] if len(tables) == 1 else "df_with_missing"
        return _deeplabcut(_Group(file.path, file.item(name)))
    if "tracks" in names and not tables:
        return _sleap(file)
    if "pred_points" in names:
        raise FileError(file.path, "this is a SLEAP project; export its Analysis HDF5 file")
    problem = (
        f"this HDF5 file holds {listed(names) or 'nothing'}, and not one table of DeepLabCut's"
    )
    raise FileError(file.path, f"{problem} or SLEAP's tracks; export it as CSV")


def _deeplabcut(group: _Group) -> Recording:
    """Columns are (scorer, individual if there are several, body part, coordinate)."""
    labels: list[tuple[str, ...]] = []
    if "table" in group:  # pandas' table format
        rows, attributes = group.array("table"), group.item("table").attrs
        fields = [name for name in rows.dtype.names or () if name.startswith("values_block_")]
        labels = [label for name in fields for label in _labels(attributes[f"{name}_kind"])]
        blocks, index = [rows[name].reshape(len(rows), -1) for name in fields], rows["index"]
    else:  # and its fixed format
        blocks, index = [], group.array("axis1") if "axis1" in group else np.empty(0)
        for block in range(int(group.attrs["nblocks"])):
            items = f"block{block}_items"
            levels = []
            for level in range(int(group.attrs.get(f"{items}_nlevels", 0))):
                words = group.texts(f"{items}_level{level}")
                levels.append([words[int(i)] for i in group.texts(f"{items}_label{level}")])
            labels += zip(*levels, strict=True)
            blocks.append(group.array(f"block{block}_values"))
    group.check_width(len(labels))
    values = np.hstack(blocks, dtype=np.float64)
    parts: dict[str, dict[str, int]] = {}
    for column, label in enumerate(labels):
        *owner, part = label[1:-1] or ("",)
        name = part if owner in ([], ["single"]) else f"{owner[0]}:{part}"
        parts.setdefault(name, {})[label[-1].lower()] = column
    whole = "" not in parts and all({"x", "y"} <= each.keys() for each in parts.values())
    if not whole or sum(map(len, parts.values())) != values.shape[1]:
        problem = "its table's columns are not one scorer's body parts, each with x and y"
        raise FileError(group.path, f"{problem}; export it as CSV")
    axes = "xyz" if all("z" in each for each in parts.values()) else "xy"
    points = values[:, [[each[axis] for axis in axes] for each in parts.values()]]
    scores = None
    if all("likelihood" in each for each in parts.values()):
        scores = values[:, [each["likelihood"] for each in parts.values()]]
        points[scores < 0] = np.nan  # an animal that was not found is -1 throughout
    recording = _recording(group, "DeepLabCut HDF5", list(parts), points, scores)
    return replace(recording, frames=_frames(group, index) if len(index) == len(values) else None)


def _frames(group: _Group, index: NDArray[Any]) -> Floats | None:
    """The rows' numbers, which pandas may have made floats. Other labels must hide no gap."""
    if index.dtype.kind not in "iuf":
        return None
    if (index % 1 == 0).all():
        return index.astype(np.float64)
    steps = np.diff(index)
    if len(steps) and not np.ptp(steps) < np.median(steps) / 2:
        problem = "its rows are labelled by uneven numbers that are no frames"
        raise FileError(group.path, f"{problem}; export it as CSV, with a column 'time' in seconds")
    return None


def _labels(pickled: bytes) -> list[tuple[str, ...]]:
    """The tuples of text in a pickled list. Its opcodes are only scanned, and nothing is run."""
    labels, stack, memo = [], list[str](), dict[object, str]()
    for code, argument, _ in pickletools.genops(bytes(pickled)):
        if _LITERAL.fullmatch(code.name):
            stack.append(_text(argument))
        elif code.name.endswith("PUT") or code.name == "MEMOIZE":
            memo[len(memo) if argument is None else argument] = stack[-1] if stack else ""
        elif code.name.endswith("GET"):
            stack.append(memo[argument])
        elif code.name.startswith("TUPLE"):
            labels.append(tuple(stack))
            stack = []
        elif code.name in ("GLOBAL", "STACK_GLOBAL", "INST"):
            raise ValueError("its column names are pickled objects, which are never opened")
    return labels


def _sleap(file: _Group) -> Recording:
    """SLEAP stores (tracks, 2, nodes, frames), and sleap-anipose (frames, tracks, nodes, 3)."""
    tracks, attributes = file.array("tracks"), file.item("tracks").attrs
    nodes = file.texts("node_names") if "node_names" in file else []
    if "dims" in attributes:
        axes = json.loads(attributes["dims"])
    elif not file.attrs.get("transpose", True):
        axes = ["frame", "node", "xy", "track"]
    elif (
        nodes and tracks.shape[1] in (2, 3) and (tracks.shape[3] != 3 or "track_occupancy" in file)
    ):
        axes = ["track", "xy", "node", "frame"]
    else:
        axes = list(_SLEAP_AXES)
    points = tracks.transpose([axes.index(each) for each in _SLEAP_AXES]).astype(np.float64)
    frames, animals, count, width = points.shape
    if width not in (2, 3) or len(nodes) not in (0, count):
        raise ValueError(f"its tracks have the shape {tracks.shape}")
    file.check_width(animals * count * width)
    owners = file.texts("track_names") if "track_names" in file else []
    if len(set(owners)) != animals:
        owners = [f"track_{i}" for i in range(animals)]
    parts = nodes or [f"marker_{i + 1}" for i in range(count)]
    names = [f"{owner}:" * (animals > 1) + part for owner in owners for part in parts]
    scores, scored = None, tuple(n for n, x in zip(tracks.shape, axes, strict=True) if x != "xy")
    if "point_scores" in file and (width == 2 or file.item("point_scores").shape == scored):
        order = [[each for each in axes if each != "xy"].index(each) for each in _SLEAP_AXES[:3]]
        scores = file.array("point_scores").transpose(order).reshape(frames, len(names))
    points = points.reshape(frames, len(names), width)
    recording = _recording(file, "SLEAP HDF5", names, points, scores)
    first = int(file.array("frames")[0]) if "frames" in file else 0
    numbers = first + np.arange(frames, dtype=np.float64)
    return replace(recording, frames=numbers, numbered=not nodes and width == 3)


def _recording(
    group: _Group, format: str, names: list[str], points: Floats, scores: Floats | None
) -> Recording:
    """``points`` are (frames, names, 2 or 3), and ``scores`` (frames, names)."""
    check_marker_count(group.path, len(names))
    if points.shape[2] == 3:
        scores = None if scores is None else scores.astype(np.float64)
        return Recording(
            group.path, format, tuple(names), points, ("",) * len(names), scores=scores
        )
    units = {"x": "px", "y": "px"} | ({} if scores is None else {"likelihood": "1"})
    values = (points if scores is None else np.dstack([points, scores])).reshape(len(points), -1)
    columns = tuple(f"{name}_{each}" for name in names for each in units)
    recording = Recording(group.path, format, columns, values, (*units.values(),) * len(names))
    content = "one camera's pixels, which are no markers until several views are triangulated"
    return replace(recording, content=content, kinds=("motion",), units_from="the format")
