"""What goes with a recording's time line: its curves, its doubts and its gait events."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats, runs
from limbwork.errors import listed
from limbwork.formats import Event
from limbwork.series import Series

_TIMES_THE_USUAL, _LEAST_EXCESS = 2.5, 0.005  # of the error; and of the figure's size
_FEW_SEEN = 2 / 3  # of the usual number
_BRIEF = 3  # frames, which smoothing takes out
_CAUSES = {
    "swapped": "markers swapped",
    "frozen": "markers frozen",
    "lost": "markers lost",
    "stray": "markers astray",
    "leap": "the body leaps",
    "jump": "an angle jumps",
    "unobserved": "hardly observed",
}


class Chart(NamedTuple):
    """Curves with a value for each frame, in the units to show.

    Attributes:
        chooser: The label of the list that picks its curves, which charts may share; "" for all.
    """

    title: str
    values: Series
    chooser: str = ""


class Doubt(NamedTuple):
    """Seconds to distrust. A mild one is shown on the time line, but not on the figure."""

    start: float
    end: float
    text: str
    markers: Sequence[str] = ()
    is_mild: bool = False

    @classmethod
    def of_stretch(
        cls,
        start: float,
        end: float,
        cause: str,
        coordinates: Sequence[str],
        markers: Sequence[str],
    ) -> "Doubt":
        """From the fields of a `limbwork.tracking.Stretch`."""
        text = f"{_CAUSES.get(cause, cause)}: {listed(markers or coordinates, 3)}"
        return cls(start, end, text, markers, cause == "unobserved")


@dataclass(frozen=True)
class Story:
    """Curves, doubts and events, all in the recording's own seconds."""

    charts: Sequence[Chart] = field(default_factory=list)
    doubts: Sequence[Doubt] = field(default_factory=list)
    events: Sequence[Event] = field(default_factory=list)

    def doubts_at(self, time: float) -> list[Doubt]:
        """The grave ones first. Times that went through a file are rounded."""
        found = [each for each in self.doubts if each.start - 1e-5 <= time <= each.end + 1e-5]
        return sorted(found, key=lambda each: each.is_mild)


def fit_story(times: Floats, measured: Floats, fitted: Floats, size: float, unit: str) -> Story:
    """The error of markers (frames, markers, 3), and where it is unusual or few are seen."""
    errors = np.linalg.norm(measured - fitted, axis=2)
    count = np.isfinite(errors).sum(axis=1)
    if not count.any():
        return Story()
    rms = np.sqrt(np.nansum(errors**2, axis=1) / np.where(count, count, np.nan))
    scale, shown = (1e3, "mm") if unit == "m" else (1.0, unit)
    values = scale * np.column_stack([rms, np.fmax.reduce(errors, axis=1)])
    # The lower quartile, so that a fault over half of the trial is not taken for the usual.
    usual = np.nanpercentile(rms, 25)
    poor = rms > max(_TIMES_THE_USUAL * usual, usual + _LEAST_EXCESS * size)
    few = count < _FEW_SEEN * np.percentile(count, 75)
    spells = [
        (a, b, f"RMS error up to {scale * rms[a:b].max():.3g} {shown}") for a, b in runs(poor)
    ]
    spells += [(a, b, f"only {count[a:b].min()} markers seen") for a, b in runs(few | (count == 0))]
    doubts = [Doubt(times[a], times[b - 1], text, (), b - a <= _BRIEF) for a, b, text in spells]
    chart = Chart("Marker error", Series(times, ["RMS", "worst"], values, shown))
    return Story([chart], doubts)


def angle_chart(motion: Series, angular: Sequence[str]) -> Chart:
    """A motion in radians and metres, to show in degrees and metres."""
    turns = np.isin(motion.names, angular)
    units = ["°" if turn else unit for turn, unit in zip(turns, motion.units, strict=True)]
    values = np.where(turns, np.degrees(motion.values), motion.values)
    return Chart("Angle", Series(motion.times, motion.names, values, units), "Joint")
