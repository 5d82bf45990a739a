"""The schema of a study file: its own keys, and those of every step."""

import functools
from collections.abc import Callable
from typing import Annotated, Any

import pydantic

from limbwork.formats.config import Section, check_version
from limbwork.study import _patterns
from limbwork.study._keys import PLACES, SECTIONS, TOP_KEYS, field_for, keys_of
from limbwork.tools import Step, Values, by_name, declared

Pattern = Annotated[str, pydantic.AfterValidator(_patterns.checked)]
Listing = Annotated[_patterns.Listing, pydantic.AfterValidator(_patterns.checked_listing)]

_SHORT_FORMS = {"participants": "table", "smoothing": "method", "scale": "scale"}


class Participants(Section):
    """Where the participants' masses and groups are.

    Attributes:
        table: A CSV, TSV or XLSX file.
        sheet: The sheet of an XLSX file to read.
        mass: The column of kilograms; by default `mass` or `weight`.
        key: The names in the patterns that tell one participant from another, where `static` does
            not.
    """

    table: str
    sheet: str | None = None
    mass: str | None = None
    key: list[str] | None = None


class StudyFile(Section):
    """The study's own keys.

    Attributes:
        version: The file's format, which is 1.
        model: The generic model. Only an .osim can be scaled; without `participants`, any model is
            used as it is.
        setups: OpenSim's files as templates, under `scale`, `ik`, `id` and the like, and `loads`
            for ExternalLoads. Their own trial's files, time ranges and mass are not used.
        participants: A table's file, the keys below, or the table's rows as a list.
        mass: In place of the table, the kilograms of a study of one person.
        static: The pattern of each participant's one static trial. Without it or `from_motion`,
            only the mass is scaled.
        static_time_range: `[start, end]` seconds of it; by default all. A static trial is no motion
            trial unless this is set.
        trials: The pattern of the motion trials, such as `data/{participant}/{trial}.trc`; or a
            list, each item with its file as `markers` and its names.
        exclude: Patterns of files to leave out.
        ground_reactions: The pattern of each trial's force file, read as `setups.loads` or `loads:
            auto` says, or of its own ExternalLoads .xml.
        group_by: The columns or names whose combinations the report compares.
        output: The folder of results. It may hold no input.
    """

    version: int
    model: str
    setups: Any = None
    participants: Participants | list[dict[str, str]] | None = None
    mass: pydantic.PositiveFloat | None = None
    static: Pattern | None = None
    static_time_range: tuple[float, float] | None = None
    trials: Pattern | Listing
    exclude: list[Pattern] = []  # noqa: RUF012 (pydantic copies it)
    ground_reactions: Pattern | None = None
    group_by: list[str] = []  # noqa: RUF012
    output: str = "results"

    @pydantic.model_validator(mode="before")
    @classmethod
    def _check_version(cls, data: Any) -> Any:
        check_version(data)
        return data

    @pydantic.field_validator(*_SHORT_FORMS, mode="before", check_fields=False)
    @classmethod
    def _expand_short_form(cls, value: Any, field: pydantic.ValidationInfo) -> Any:
        if field.field_name == "smoothing" and isinstance(value, dict):
            return {key: each for key, each in value.items() if each != 0}  # 0 is "the default"
        return {_SHORT_FORMS[str(field.field_name)]: value} if type(value) in (str, bool) else value

    @pydantic.field_validator("gait", "analyze", "adjust", mode="wrap", check_fields=False)
    @classmethod
    def _on_or_off(cls, value: Any, validate: Callable[[Any], Any]) -> Any:
        return False if value is False else validate({} if value is True else value)

    @pydantic.field_validator("group_by", mode="before")
    @classmethod
    def _one_or_more(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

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

    @property
    def participant_key(self) -> list[str] | None:
        """The names that tell a participant, if the file states them."""
        return self.participants.key if isinstance(self.participants, Participants) else None

    def settings_of(self, step: Step) -> Values:
        """What the file sets for a step, by name. Its section overrules the keys at the top."""
        given = {"setup": getattr(self.setups, step.name, None) or None}
        if "loads" in keys_of(step) and "setup" in declared(step.settings):
            given["loads"] = getattr(self.setups, "loads", None) or None
        given |= {"time_range": self.static_time_range} if PLACES[step].per_participant else {}
        shared = (k for k, steps in TOP_KEYS.items() if step in steps and k not in _OWN_KEYS)
        settings: Values = {}
        for layer in given, {k: getattr(self, k) for k in shared}, getattr(self, SECTIONS[step]):
            stated = {key: value for key, value in dict(layer or {}).items() if value is not None}
            settings |= by_name(step.settings, stated)
        return settings | {"accept": (*(dict(self)["accept"] or ()), *settings.get("accept", ()))}


_OWN_KEYS = {*StudyFile.model_fields, *SECTIONS.values()}


@functools.cache
def schema() -> type[StudyFile]:
    """`StudyFile` with every step's section and keys."""

    def section(name: str, fields: Values) -> tuple[Any, None]:
        return pydantic.create_model(name, __base__=Section, **fields) | None, None

    templates = [step.name for step in PLACES if "setup" in declared(step.settings)]
    fields: Values = {k: field_for(v[0], k) for k, v in TOP_KEYS.items() if k not in _OWN_KEYS}
    fields["setups"] = section("setups", dict.fromkeys([*templates, "loads"], (str | None, None)))
    for step, name in SECTIONS.items():
        fields[name] = section(name, {key: field_for(step, key) for key in keys_of(step)})
    return pydantic.create_model("study", __base__=StudyFile, **fields)
