"""What a C3D file holds: markers, the poses of segments, and force plates."""

import collections
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from limbwork._core import Floats, PathLike
from limbwork.errors import FileError
from limbwork.formats.recordings._c3d_layout import POSE_WORDS, Layout, read_layout
from limbwork.formats.recordings._c3d_parameters import MOST_IN_WORD, Parameters, damaged
from limbwork.formats.recordings._c3d_plates import read_plates
from limbwork.formats.recordings._recording import Kind, Recording, check_marker_count
from limbwork.formats.recordings._units import in_si

_NOT_MARKERS = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")
_HIDDEN_IN_CORTEX = 9_999_999
_POSE_COLUMNS = ("X", "Y", "Z", "Ox", "Oy", "Oz")  # as in OpenSim's BodyKinematics


def read_c3d(path: PathLike, stream: BinaryIO, wanted: Kind | None) -> Recording:
    """Read what is ``wanted``, or with None the first kind that there is.

    The markers are its points, or else its segments' origins. The motion is its force plates, or
    else its segments' poses.
    """
    layout = read_layout(path, stream)
    points, poses = _marker_labels(layout), layout.poses
    plates = layout.parameters.number("FORCE_PLATFORM:USED", 0) > 0
    held: dict[Kind, object] = {"markers": points or poses, "motion": plates or poses}
    kinds = tuple(kind for kind, found in held.items() if found)
    if (wanted or next(iter(kinds), "markers")) == "motion":
        recording = _poses(poses, stream) if poses and not plates else read_plates(layout, stream)
    elif points:
        recording = _markers(layout, stream, points)
    elif poses:
        names, matrices = _read_poses(poses, stream)
        origins, units = matrices[..., 3].copy(), [poses.unit] * len(names)
        recording = replace(poses.recording(names, origins, units), content="segments' origins")
    else:
        rest = "computed or unlabelled points" if layout.points else "analog channels"
        raise FileError(path, f"this holds no markers, only {rest}; check the export")
    return replace(recording, kinds=kinds)


def _marker_labels(layout: Layout) -> dict[int, str]:
    """The points that are markers, by index. If no point has a label, all are, with none."""
    parameters = layout.parameters
    labels = parameters.texts("POINT:LABELS")[: layout.points]
    if not any(labels):
        return dict.fromkeys(range(layout.points), "")
    computed = {label for kind in _NOT_MARKERS for label in parameters.texts(f"POINT:{kind}")}
    kept = {i: label for i, label in enumerate(labels) if label and label not in computed}
    return kept | _uncut(kept, parameters)


def _uncut(labels: dict[int, str], parameters: Parameters) -> dict[int, str]:
    """Where labels of four letters repeat, Motion Analysis has the whole names as descriptions."""
    uses = collections.Counter(labels.values())
    whole = dict(enumerate(parameters.texts("POINT:DESCRIPTIONS")))
    cut = {i: whole.get(i, "") for i, label in labels.items() if uses[label] > 1}
    distinct = set(cut.values()) - {"", *uses}
    return cut if len(distinct) == len(cut) and max(map(len, uses), default=0) == 4 else {}


def _markers(layout: Layout, stream: BinaryIO, labels: dict[int, str]) -> Recording:
    """A negative residual means missing, also where a float has it as an unsigned word."""
    parameters, count = layout.parameters, layout.points
    check_marker_count(layout.path, len(labels))
    values = np.empty((layout.frames, len(labels), 3))
    for frames, words in layout.blocks(stream):
        points = words[:, : 4 * count].reshape(-1, count, 4).take(list(labels), axis=1)
        with np.errstate(invalid="ignore"):
            hidden = (points[..., 3] < 0) | (points[..., 3] == MOST_IN_WORD)
            values[frames] = points[..., :3]
            values[frames][hidden | (points[..., 0] == _HIDDEN_IN_CORTEX)] = np.nan
    if layout.scale > 0:
        values *= layout.scale
    if np.isinf(values).any():
        raise damaged(layout.path, "some positions are infinite")
    prefixes = parameters.texts("SUBJECTS:LABEL_PREFIXES")
    prefixes = prefixes if parameters.number("SUBJECTS:USES_PREFIXES", 0) else []
    names = [_with_colon(label, prefixes) or f"marker_{i + 1}" for i, label in labels.items()]
    recording = layout.recording(names, values, [layout.unit] * len(names))
    return replace(recording, numbered=not any(labels.values()))


def _with_colon(label: str, prefixes: list[str]) -> str:
    """Spell a subject's prefix, such as ``P1_``, as the usual ``P1:``."""
    prefix = max((each for each in prefixes if label.startswith(each)), key=len, default="")
    if not prefix or ":" in label:
        return label
    return f"{prefix.rstrip('_.-')}:{label[len(prefix) :]}"


def _read_poses(layout: Layout, stream: BinaryIO) -> tuple[list[str], Floats]:
    """The segments that are not the lab itself, and their (samples, segments, 3, 4) poses."""
    count = layout.channels // POSE_WORDS
    check_marker_count(layout.path, count)
    poses: Floats = np.empty((layout.frames, layout.samples, count, 3, 4))
    for frames, words in layout.blocks(stream):
        stored = words.reshape(-1, layout.samples, count, POSE_WORDS)
        with np.errstate(invalid="ignore"):
            poses[frames] = (
                stored[..., :16].reshape(*stored.shape[:3], 4, 4)[..., :3].swapaxes(3, 4)
            )
            poses[frames][stored[..., 16] < 0] = np.nan
    if np.isinf(poses).any():
        raise damaged(layout.path, "some poses are infinite")
    poses = poses.reshape(-1, count, 3, 4)
    kept = np.flatnonzero((poses != np.eye(3, 4)).any(axis=(0, 2, 3))).tolist() or [*range(count)]
    labels = dict(enumerate(layout.parameters.texts("ROTATION:LABELS")))
    return [labels.get(i) or f"segment_{i + 1}" for i in kept], poses[:, kept]


def _poses(layout: Layout, stream: BinaryIO) -> Recording:
    """Each segment's origin, and its turns about its own x, then y, then z."""
    if in_si(layout.unit)[0] != "m":
        raise FileError(layout.path, "no length unit is stated; set POINT:UNITS in the export")
    names, poses = _read_poses(layout, stream)
    x, y, z, origins = np.moveaxis(poses, -1, 0)
    first = np.arctan2(-z[..., 1], z[..., 2])
    second = np.arctan2(z[..., 0], np.hypot(z[..., 1], z[..., 2]))
    cos, sin = np.cos(first), np.sin(first)  # the third makes up for the first in gimbal lock
    third = np.arctan2(cos * x[..., 1] + sin * x[..., 2], cos * y[..., 1] + sin * y[..., 2])
    values = np.dstack([origins, first, second, third]).reshape(len(poses), -1)
    columns = [f"{name}_{column}" for name in names for column in _POSE_COLUMNS]
    recording = layout.recording(columns, values, ([layout.unit] * 3 + ["rad"] * 3) * len(names))
    return replace(recording, content="segments' poses")
