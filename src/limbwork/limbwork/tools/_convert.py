"""``limbwork convert``."""

from __future__ import annotations

from typing import Any

import limbwork
from limbwork.errors import FileError, LimbworkError, option
from limbwork.tools._parts import _core, formats, recordings
from limbwork.tools._reading import AnyReading
from limbwork.tools._settings import (
    REQUIRED,
    Input,
    Output,
    Text,
    setting,
)
from limbwork.tools._step import Result, Step


class ConvertSettings(AnyReading):
    """The result is the `Series` that was read."""

    source: Input = setting("Any data file.", REQUIRED, flag="IN")
    output: Output = setting("Its suffix chooses the format.", REQUIRED, flag="OUT")
    to: Text = setting(
        "m, cm, mm, degrees or radians. By default SI, but mm in C3D; MOT and STO keep degrees."
    )
    model: Input = setting("A model, to name a bare array's channels and to tell which are angles.")


def run(settings: ConvertSettings) -> Result:
    """Write a data file in another format.

    Markers go between TRC, C3D, CSV, TSV, NPY and NPZ; motions and loads between MOT, STO, CSV,
    TSV, NPY and NPZ. A C3D file's force plates are written when OUT is MOT or STO. The suffix of
    OUT chooses the format.
    """
    reading = settings.reading(AnyReading)
    start, kinds = recordings.peek(settings.source, settings.topic, settings.section)
    kind = reading.pop("kind") or _kind_for(start, kinds, settings.output.suffix.lower())
    if kind == "motion" and kinds[0] == "markers":
        start = recordings.peek(settings.source, settings.topic, settings.section, plates=True)[0]
    if settings.model is not None:
        model = formats.load_model(settings.model)
        known = model.marker_names if kind == "markers" else model.coordinate_names
        reading["names"] = reading["names"] or known
        reading["angular"] = [c.name for c in model.coordinates if c.kind == "rotational"]
    series = _markers(settings, reading) if kind == "markers" else _motion(settings, reading, start)
    channels = "markers" if kind == "markers" else "columns"
    return Result(series, [f"{len(series)} frames of {len(series.names)} {channels}"])


def _markers(settings: ConvertSettings, reading: dict[str, Any]) -> limbwork.Series:
    unit = recordings.length_unit(
        settings.to or ("mm" if settings.output.suffix.lower() == ".c3d" else "m")
    )
    series = recordings.read_kind(settings.source, "markers", keep_units=True, **reading)
    if not series.units[0]:
        problem = f"no length unit is stated; give {option('units', 'm')}, cm or mm"
        raise FileError(settings.source, problem)
    if series.units[0] != unit:
        values = series.values / recordings.in_si(series.units[0])[1] * recordings.in_si(unit)[1]
        series = limbwork.Series(series.times, series.names, values, unit)
    formats.write_markers(settings.output, series)
    return series


def _motion(settings: ConvertSettings, reading: dict[str, Any], start: Any) -> limbwork.Series:
    source, to, suffix = settings.source, settings.to, settings.output.suffix.lower()
    if to not in (None, "degrees", "radians"):
        raise LimbworkError(f"a motion is written in degrees or radians, not in '{to}'")
    if settings.units:
        remedy = f"{option('units')} is for markers; see {option('kind')}"
        raise LimbworkError(f"{source} is taken for a motion, and {remedy}")
    labelled = "deg" in start.units or "rad" in start.units
    # One inDegrees flag can't say that only the labelled columns are in degrees.
    keep = to == "degrees" or (to is None and suffix in (".mot", ".sto") and not labelled)
    if to and settings.degrees is None and start.in_degrees is None and not labelled:
        reading["degrees"] = False
    series = recordings.read_kind(source, "motion", keep_units=True, **reading)
    changing = "rad" if to == "degrees" else None if keep else "deg"
    if changing in series.units and reading.get("angular") is None and not labelled:
        others = [name for name, unit in zip(series.names, series.units, strict=True) if not unit]
        message = (
            f"{source}: going by their names, all columns are converted as angles"
            f"{' but ' * bool(others)}{', '.join(others)}; {option('model')} would make that "
            "certain"
        )
        _core.warn("angles-by-name", message, path=str(source), others=others)
    if not keep:
        units, divisors = zip(*map(recordings.in_si, series.units), strict=True)
        series = limbwork.Series(series.times, series.names, series.values / divisors, units)
    formats.write_motion(settings.output, series, degrees=to == "degrees")
    return series


def _kind_for(start: Any, kinds: tuple[str, ...], suffix: str) -> str:
    only = "markers" if suffix in recordings.MARKER_SUFFIXES else "motion"
    if (suffix in recordings.MARKER_SUFFIXES) == (suffix in recordings.MOTION_SUFFIXES):
        return kinds[0]
    if only in kinds or (start.values.ndim < 3 and only == "markers" and start.format == "CSV"):
        return only
    held = "markers" if kinds[0] == "markers" else "a motion"
    fitting = ", ".join(
        recordings.MARKER_SUFFIXES if kinds[0] == "markers" else recordings.MOTION_SUFFIXES
    )
    remedy = "" if start.values.ndim == 3 else f", or give {option('kind', only)}"
    problem = f"this holds {held}, unlike a {suffix} file; write {fitting}{remedy}"
    raise FileError(start.path, problem)


STEP = Step("convert", ConvertSettings, run, lambda settings: [("converted", settings.output)])
