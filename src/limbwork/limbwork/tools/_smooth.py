"""``limbwork smooth``."""

from __future__ import annotations

import math
from typing import Annotated, Any

from limbwork.tools import _settings as kinds
from limbwork.tools._parts import filters, formats, kinetics, recordings
from limbwork.tools._reading import MotionReading
from limbwork.tools._settings import (
    REQUIRED,
    Count,
    Input,
    Output,
    setting,
)
from limbwork.tools._step import InStudy, Result, Step, Values

_CHANNELS_REPORTED = 5
_Method = Annotated[Any, kinds.choice("butterworth", "savgol", "none")]
_Cutoff = Annotated[float | None, kinds.number("HZ", min=0, min_open=True)]


class SmoothSettings(MotionReading):
    """The result is the `Series` that was written."""

    source: Input = setting("A motion, or markers.", REQUIRED, flag="IN")
    output: Output = setting("The same, smoothed.", REQUIRED, flag="OUT")
    method: _Method = setting("By default zero-lag Butterworth, or with a window Savitzky-Golay.")
    cutoff: _Cutoff = setting("Of butterworth; by default 6.")
    window: Count = setting("Savgol's odd number of frames (35).", 0)
    order: Count = setting("Of the filter or polynomial (3).", 0)
    filter: Any = None
    model: Input = setting("A model, to tell which coordinates are angles.")

    @property
    def chosen_filter(self) -> filters.Filter | None:
        """What smooths, if anything does."""
        method = self.method or ("savgol" if self.window else "butterworth")
        if method == "none":
            return None
        return self.filter or filters.Filter(
            method, window=self.window, order=self.order, cutoff=self.cutoff or 0.0
        )


def run(settings: SmoothSettings) -> Result:
    """Smooth a motion or markers, and say how much that changed.

    IN stays as it is. OUT has the same times and columns, and angles in degrees if IN has.
    """
    source, chosen = settings.source, settings.chosen_filter
    reading = {"keep_units": True, **settings.reading(MotionReading)}
    if settings.model:
        model = settings._keeping(formats.load_model)(settings.model, floating_base=False)
        series = kinetics.read_coordinates(source, model, **reading)
    else:
        held = recordings.peek(source, settings.topic, settings.section)[1]
        motion = "motion" in held and settings.output.suffix.lower() in (".mot", ".sto")
        series = recordings.read_kind(source, "motion" if motion else held[0], **reading)
    lines = [f"{len(series)} frames, smoothed by {chosen or 'nothing'}"]
    if chosen:
        smoothed = filters.smooth(series, filter=chosen)
        series, lines = smoothed.series, lines + _describe(smoothed)
    write = formats.write_markers if series.values.ndim == 3 else formats.write_motion
    write(settings.output, series)
    return Result(series, lines)


def _describe(smoothed: filters.Smoothed) -> list[str]:
    series, largest, lines = smoothed.series, smoothed.largest_change, []
    for unit in dict.fromkeys(series.units):
        channels = [i for i, each in enumerate(series.units) if each == unit]
        rms = math.sqrt(sum(smoothed.rms_change[channels] ** 2) / len(channels))
        channels.sort(key=lambda i: -largest[i])
        most = ", ".join(
            f"{series.names[i]} {largest[i]:.3g}" for i in channels[:_CHANNELS_REPORTED]
        )
        lines.append(
            f"change in {unit or 'the columns of no stated unit'}: RMS {rms:.3g}; most in {most}"
        )
    return lines


def _prepare(keys: Values, study: Values) -> Values:
    study["smoothing_filter"] = SmoothSettings(**{"source": "", "output": "", **keys}).chosen_filter
    return keys | {"filter": study["smoothing_filter"]}


_TAKES = {"source": "motion", "model": "model"}
_IN_STUDY = InStudy("ik_smooth.mot", _TAKES, _prepare, section="smoothing")
STEP = Step("smooth", SmoothSettings, run, lambda x: [("smoothed", x.output)], in_study=_IN_STUDY)
