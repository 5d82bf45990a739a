"""The schema of a study file: its own keys, and those of every step."""

import functools
from typing import Annotated, Any

import pydantic

from limbwork.formats.config import Section, check_version
from limbwork.study import _patterns
from limbwork.study._keys import PLACES, TOP_KEYS, field_for, keys_of
from limbwork.tools import Step, Values, by_name, declared

Pattern = Annotated[str, pydantic.AfterValidator(_patterns.checked)]


class Participants(Section):
    table: str
    mass: str | None = None
    key: list[str] | None = None


class StudyFile(Section):
    version: int
    model: str
    setups: Any = None
    participants: Participants | None = None
    mass: pydantic.PositiveFloat | None = None
    static: Pattern | None = None
    static_time_range: tuple[float, float] | None = None
    trials: Pattern
    exclude: list[Pattern] = []  # noqa: RUF012 (pydantic copies it)
    ground_reactions: Pattern | None = None
    output: str = "results"

    @pydantic.model_validator(mode="before")
    @classmethod
    def _check_version(cls, data: Any) -> Any:
        check_version(data)
        return data

    @pydantic.field_validator(
        "participants", "smoothing", "scale", mode="before", check_fields=False
    )
    @classmethod
    def _expand_short_form(cls, value: Any, field: pydantic.ValidationInfo) -> Any:
        key = {"participants": "table", "smoothing": "method", "scale": "scale"}[
            str(field.field_name)
        ]
        if key == "method" and isinstance(value, dict):  # 0 asks for the method's default
            return {name: each for name, each in value.items() if each != 0}
        return {key: value} if isinstance(value, str | bool) else value

    @pydantic.model_validator(mode="after")
    def _check_together(self) -> "StudyFile":
        if self.participants and self.mass:
            raise ValueError("`participants` and `mass` both give the mass; keep one")
        scales = self.static or getattr(self.setups, "scale", None)
        if scales and not (self.participants or self.mass):
            raise ValueError("scaling needs each person's mass; name a table under `participants`")
        if self.static_time_range and not self.static_time_range[0] <= self.static_time_range[1]:
            raise ValueError("static_time_range must be [start, end], in that order")
        return self

    def settings_of(self, step: Step) -> Values:
        """What the file sets for a step, by name. Its section overrules the keys at the top."""
        place, own = PLACES[step], StudyFile.model_fields.keys() | _sections().keys()
        top = {k: v for k, v in self if k not in own and step in TOP_KEYS[k]}
        files = {"setup": step.name, "loads": "loads"}
        given = {
            name: getattr(self.setups, key, None)
            for name, key in files.items()
            if name in declared(step.settings)
        }
        if place.per_participant:
            given["time_range"] = self.static_time_range
        section = dict(getattr(self, place.section) or {})
        accept = {"accept": (*(top.get("accept") or ()), *(section.get("accept") or ())) or None}
        layers = (
            {k: v for k, v in x.items() if v is not None} for x in (given, top, section, accept)
        )
        return {k: v for layer in layers for k, v in by_name(step.settings, layer).items()}


@functools.cache
def _sections() -> dict[str, Any]:
    def section(name: str, fields: dict[str, Any]) -> tuple[Any, None]:
        return pydantic.create_model(name, __base__=Section, **fields) | None, None

    templates = [step.name for step in PLACES if "setup" in declared(step.settings)]
    return {
        "setups": section("setups", dict.fromkeys([*templates, "loads"], (str | None, None)))
    } | {
        place.section: section(step.name, {key: field_for(step, key) for key in keys_of(step)})
        for step, place in PLACES.items()
    }


@functools.cache
def schema() -> type[StudyFile]:
    """`StudyFile` with every step's section and keys."""
    top = {k: field_for(v[0], k) for k, v in TOP_KEYS.items() if k not in StudyFile.model_fields}
    fields: dict[str, Any] = top | _sections()
    return pydantic.create_model("study", __base__=StudyFile, **fields)
