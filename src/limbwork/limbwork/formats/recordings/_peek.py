"""What a data file holds: markers, a motion, or both."""

import warnings
from pathlib import Path
from typing import Any, Literal

from limbwork._core import MAX_DATA_BYTES, PathLike, open_bytes
from limbwork.formats.recordings._c3d_layout import read_layout
from limbwork.formats.recordings._columns import marker_columns
from limbwork.formats.recordings._load import load_recording
from limbwork.formats.recordings._read import read_markers, read_motion
from limbwork.formats.recordings._recording import Recording
from limbwork.series import Series

Kind = Literal["markers", "motion"]

_ONLY_FOR = {"markers": ("units", "subject", "keep_zeros"), "motion": ("degrees", "angular")}
_TRACKER_EXTRAS = ("_error", "_ncams", "_score", "_likelihood", "_confidence", "_visibility")


def peek(path: PathLike) -> tuple[Recording, tuple[Kind, ...]]:
    """The start of a file, and the kinds of data in it: a C3D file may hold both."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # whoever reads all of it hears them then
        if Path(path).suffix.lower() != ".c3d":
            start = load_recording(path, start_only=True)
            return start, ("markers" if _holds_markers(start) else "motion",)
        with open_bytes(path, MAX_DATA_BYTES) as stream:
            layout = read_layout(path, stream)
        plates = layout.parameters.number("FORCE_PLATFORM:USED", 0) > 0
        if plates and not layout.points:
            return load_recording(path, plates=True), ("motion",)
        return load_recording(path), ("markers", "motion") if plates else ("markers",)


def _holds_markers(recording: Recording) -> bool:
    if recording.values.ndim == 3:
        return True
    if recording.names is None or recording.format == "OpenSim table":
        return False
    whole = {i for _, axes in marker_columns(recording.names) if None not in axes for i in axes}
    others = [
        name
        for i, name in enumerate(recording.names)
        if i not in whole
        and not name.lower().endswith(_TRACKER_EXTRAS)
        and not name.startswith(("M_", "center_"))  # Anipose's axes
    ]
    slides = any(recording.names[i].lower().endswith("_tx") for i in whole if i is not None)
    return len(whole) > 2 * len(others) and not (slides and others)


def read_kind(path: PathLike, kind: Kind, **reading: Any) -> Series:
    """Call the reader for ``kind``, with those of ``reading`` that it takes."""
    foreign = _ONLY_FOR["motion" if kind == "markers" else "markers"]
    options = {key: value for key, value in reading.items() if key not in foreign}
    return (read_markers if kind == "markers" else read_motion)(path, **options)
