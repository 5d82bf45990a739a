"""The settings that several tools share: how a recording and a model are read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from limbwork.errors import PathLike
from limbwork.tools._settings import (
    AXIS,
    INPUT,
    SWITCH,
    TEXT,
    Kind,
    Settings,
    choice,
    declared,
    number,
    parsed,
    setting,
)


@dataclass(frozen=True, kw_only=True)
class Reading(Settings):
    """For any recording."""

    rate: float | None = setting(
        number("HZ", min=0, min_open=True),
        "Frames per second. It overrules the file, with a warning if they differ.",
    )
    times: Any = setting(INPUT, "A row or column of seconds, or any data file whose times to take.")
    fill_gaps: float = setting(
        number("SECONDS", min=0),
        "Bridge gaps up to this long with a cubic spline, and report them. Those at an end stay.",
        0.0,
    )

    def _reading(self, reader: type[Reading]) -> dict[str, Any]:
        """The keywords for `read_markers` or `read_motion`, as ``reader`` declares them."""
        names = declared(reader).keys() - {"accept"}
        return {name: getattr(self, name) for name in names} | dict(self._reader_keywords)


@dataclass(frozen=True, kw_only=True)
class MarkerReading(Reading):
    """For markers."""

    units: str | None = setting(
        Kind(TEXT.type, "m|cm|mm"),
        "The markers' length unit. It overrules the file; with a model, auto finds it.",
    )
    subject: str | None = setting(
        Kind(TEXT.type, "NAME"),
        "Whose markers, where names read NAME:marker and several subjects wear the model's.",
    )
    keep_zeros: bool = setting(SWITCH, "Take (0, 0, 0) for a position, not for hidden.", False)


@dataclass(frozen=True, kw_only=True)
class TrialReading(MarkerReading):
    """For markers that go with a model."""

    up_axis: str | None = setting(
        AXIS, "Which of the markers' axes points up, if not the model's; auto detects it."
    )


@dataclass(frozen=True, kw_only=True)
class MotionReading(Reading):
    """For coordinates."""

    degrees: bool | None = setting(
        SWITCH,
        "The unit of the input's angles. It overrules the file.",
        flag="--in-degrees/--in-radians",
    )


@dataclass(frozen=True, kw_only=True)
class AnyReading(MarkerReading, MotionReading):
    """For a file of either kind."""

    names: list[str] | None = setting(
        parsed(
            "A,B,...", lambda text: [name.strip() for name in text.split(",")] if text else None
        ),
        "The names of a bare array's markers or columns, in order.",
    )
    kind: Any = setting(
        choice("markers", "motion"), "What to take the file for, where it could be either."
    )


@dataclass(frozen=True, kw_only=True)
class ModelReading(Settings):
    """For a model of any format."""

    model: PathLike | None = setting(INPUT, "A URDF, xacro, bioMod or osim file.", tag="model_file")
    floating_base: bool = setting(SWITCH, "Set the model free of the world.", False)
