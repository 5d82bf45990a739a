"""The schema of a study file."""

from typing import Annotated, Any

import pydantic

from limbwork.errors import LimbworkError
from limbwork.filters import Filter
from limbwork.formats.config import Section, check_version
from limbwork.study import _patterns

Pattern = Annotated[str, pydantic.AfterValidator(_patterns.checked)]


class Setups(Section):
    scale: str | None = None
    ik: str | None = None
    id: str | None = None
    loads: str | None = None


class Participants(Section):
    table: str
    mass: str | None = None
    key: list[str] | None = None


class Smoothing(Section):
    method: str = "butterworth"
    cutoff: float = 0.0
    window: int = 0
    order: int = 0

    @pydantic.model_validator(mode="after")
    def _check(self) -> "Smoothing":
        if self.method not in ("butterworth", "savgol", "none"):
            raise ValueError(f"the method is butterworth, savgol or none, not '{self.method}'")
        try:
            self.as_filter()
        except LimbworkError as error:
            raise ValueError(str(error)) from None
        return self

    def as_filter(self) -> Filter | None:
        return None if self.method == "none" else Filter(**self.model_dump())


class StudyFile(Section):
    version: int
    model: str
    setups: Setups = pydantic.Field(default_factory=Setups)
    participants: Participants | None = None
    static: Pattern | None = None
    static_time_range: tuple[float, float] | None = None
    trials: Pattern
    exclude: list[Pattern] = []  # noqa: RUF012 (pydantic copies it)
    ground_reactions: Pattern | None = None
    up_axis: str | None = None
    loads_up_axis: str | None = None
    units: str | None = None
    rate: pydantic.PositiveFloat | None = None
    fill_gaps: pydantic.NonNegativeFloat = 0.0
    keep_zeros: bool = False
    steadiness: pydantic.NonNegativeFloat = 0.0
    unclamp: list[str] = []  # noqa: RUF012
    smoothing: Smoothing = pydantic.Field(default_factory=Smoothing)
    output: str = "results"

    @pydantic.model_validator(mode="before")
    @classmethod
    def _check_version(cls, data: Any) -> Any:
        check_version(data)
        return data

    @pydantic.field_validator("participants", "smoothing", mode="before")
    @classmethod
    def _expand_short_form(cls, value: Any, field: pydantic.ValidationInfo) -> Any:
        key = "table" if field.field_name == "participants" else "method"
        return {key: value} if isinstance(value, str) else value

    @pydantic.model_validator(mode="after")
    def _check_together(self) -> "StudyFile":
        if (self.static or self.setups.scale) and not self.participants:
            raise ValueError("scaling needs each person's mass; name a table under `participants`")
        if self.static_time_range and not self.static_time_range[0] <= self.static_time_range[1]:
            raise ValueError("static_time_range must be [start, end], in that order")
        return self
