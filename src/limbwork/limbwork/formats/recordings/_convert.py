"""What a data file holds, and the same data in another format."""

import warnings
from pathlib import Path
from typing import Any, Literal

from limbwork._core import MAX_DATA_BYTES, PathLike, open_bytes, warn
from limbwork.errors import FileError, LimbworkError
from limbwork.formats.models import load_model
from limbwork.formats.recordings._c3d_layout import read_layout
from limbwork.formats.recordings._columns import marker_columns
from limbwork.formats.recordings._load import load_recording
from limbwork.formats.recordings._read import read_markers, read_motion
from limbwork.formats.recordings._recording import Recording
from limbwork.formats.recordings._units import in_si, length_unit
from limbwork.formats.recordings._write import (
    MARKER_SUFFIXES,
    MOTION_SUFFIXES,
    write_markers,
    write_motion,
)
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


def convert(
    source: PathLike,
    target: PathLike,
    *,
    kind: Kind | None = None,
    to: str | None = None,
    model: PathLike | None = None,
    **reading: Any,
) -> Series:
    """Write the data of ``source`` in the format of ``target``, and return them.

    Args:
        kind: What to take ``source`` for; by default, what it looks like.
        to: The unit to write: a length, "degrees" or "radians". The default is SI, except that
            C3D gets the customary millimetres, and MOT and STO keep the degrees of their source.
        model: A model's file, which gives the names and tells which coordinates are angles.
        reading: Options of `read_markers` or `read_motion`.
    """
    suffix = Path(target).suffix.lower()
    inputs = [
        each for each in (source, model, reading.get("times")) if isinstance(each, str | Path)
    ]
    start, kinds = peek(source)
    kind = kind or _kind_for(start, kinds, suffix)
    if model is not None:
        loaded = load_model(model)
        known = loaded.marker_names if kind == "markers" else loaded.coordinate_names
        reading["names"] = reading.get("names") or known
        reading["angular"] = [c.name for c in loaded.coordinates if c.kind == "rotational"]
    if kind == "markers":
        unit = length_unit(to or ("mm" if suffix == ".c3d" else "m"))
        series = read_kind(source, kind, keep_units=True, **reading)
        series = _in_unit(source, series, unit)
        write_markers(target, series, inputs=inputs)
        return series
    if to not in (None, "degrees", "radians"):
        raise LimbworkError(f"a motion is written in degrees or radians, not in '{to}'")
    if reading.get("units"):
        raise LimbworkError(
            f"{source} is taken for a motion, and --units is for markers; see --kind"
        )
    labelled = "deg" in start.units or "rad" in start.units
    # One inDegrees flag can't say that only the labelled columns are in degrees.
    keep = to == "degrees" or (to is None and suffix in (".mot", ".sto") and not labelled)
    if to and reading.get("degrees") is None and start.in_degrees is None and not labelled:
        reading["degrees"] = False
    series = read_kind(source, kind, keep_units=True, **reading)
    changing = "rad" if to == "degrees" else None if keep else "deg"
    if changing in series.units and reading.get("angular") is None and not labelled:
        others = [name for name, unit in zip(series.names, series.units, strict=True) if not unit]
        warn(
            "angles-by-name",
            f"{source}: going by their names, all columns are converted as angles"
            f"{' but ' * bool(others)}{', '.join(others)}; --model would make that certain",
        )
    if not keep:
        units, divisors = zip(*map(in_si, series.units), strict=True)
        series = Series(series.times, series.names, series.values / divisors, units)
    write_motion(target, series, degrees=to == "degrees", inputs=inputs)
    return series


def _kind_for(start: Recording, kinds: tuple[Kind, ...], suffix: str) -> Kind:
    only: Kind = "markers" if suffix in MARKER_SUFFIXES else "motion"
    if (suffix in MARKER_SUFFIXES) == (suffix in MOTION_SUFFIXES):
        return kinds[0]
    if only in kinds or (start.values.ndim < 3 and only == "markers" and start.format == "CSV"):
        return only
    held = "markers" if kinds[0] == "markers" else "a motion"
    fitting = ", ".join(MARKER_SUFFIXES if kinds[0] == "markers" else MOTION_SUFFIXES)
    remedy = "" if start.values.ndim == 3 else f", or give --kind {only}"
    raise FileError(
        start.path, f"this holds {held}, unlike a {suffix} file; write {fitting}{remedy}"
    )


def _in_unit(source: PathLike, series: Series, unit: str) -> Series:
    if not series.units[0]:
        raise FileError(source, "no length unit is stated; give --units m, cm or mm")
    if series.units[0] == unit:
        return series
    values = series.values / in_si(series.units[0])[1] * in_si(unit)[1]
    return Series(series.times, series.names, values, unit)
