"""The tools' settings as keys of a study file: where each may stand, and what it takes."""

import contextlib
import functools
import math
from collections.abc import Collection
from typing import Annotated, Any

import click
import pydantic

from limbwork.errors import spelling_options
from limbwork.study import _patterns
from limbwork.tools import (
    INPUT,
    INPUTS,
    OUTPUTS,
    STEPS,
    InStudy,
    Setting,
    Step,
    TrialReading,
    declared,
)

PLACES: dict[Step, InStudy] = {step: step.in_study for step in STEPS if step.in_study}
SECTIONS = {step: place.section or step.name for step, place in PLACES.items()}
# The key that decides each fact of a trial. Its other facts follow from `trials`.
_DECIDED_BY = {"model": "model", "static": "static", "mass": "participants"}
_DECIDED_BY |= {"reactions": "ground_reactions"}


@functools.cache
def keys_of(step: Step) -> dict[str, Setting]:
    """The keys of a step's section: its flags, but for ``--output``."""
    settings = (each for each in declared(step.settings).values() if each.flags)
    return {key: each for each in settings for key in each.keys if key != "output"}


def _top_keys() -> dict[str, list[Step]]:
    """The steps that a key at the top of the file goes to.

    They are the first of a trial that has it, or else of a participant, and those that share that
    very setting. How markers are read concerns only the steps that read them.
    """
    found: dict[str, list[Step]] = {}
    for step in sorted(PLACES, key=lambda x: (bool(PLACES[x].hand_on), PLACES[x].per_participant)):
        for key, each in keys_of(step).items() if not PLACES[step].section else ():
            steps = found.setdefault(key, [])
            concerned = issubclass(step.settings, TrialReading) or key not in declared(TrialReading)
            concerned &= not PLACES[step].hand_on  # which takes them from the next step
            if not steps or (concerned and keys_of(steps[0])[key] is each):
                steps.append(step)
    del found["exclude"]  # the study's own
    return found


TOP_KEYS = _top_keys()


def spelling_keys(step: Step, stated: Collection[str]) -> contextlib.AbstractContextManager[None]:
    """Have messages name a setting of this step by the key that mends it in a study."""

    def spell(key: str, value: str) -> str:
        # What is wrong with a motion of the study's own is mended where its markers are read.
        with_markers = key in declared(TrialReading) and key not in stated
        owner = _owner(step, key)
        at_top = owner in TOP_KEYS.get(key, ()) or with_markers
        place = f"{SECTIONS[owner]}." * (key in keys_of(owner) and not at_top)
        return f"`{_instead(step, key) or place + key}` {value}".rstrip()

    return spelling_options(spell)


def _owner(step: Step, key: str) -> Step:
    """Whose section sets a key: a step that hands on follows the settings of the next one."""
    if not PLACES[step].hand_on:
        return step
    following = [*PLACES][[*PLACES].index(step) + 1]
    return following if keys_of(following).get(key) is keys_of(step).get(key) else step


def _instead(step: Step, name: str) -> str | None:
    """The study's key that stands for a setting, if the study fills that in itself."""
    fact = PLACES[step].takes.get(name)
    return fact and _DECIDED_BY.get(fact, "trials")


def field_for(step: Step, key: str) -> tuple[Any, None]:
    """The type and the default of a key, for `pydantic.create_model`."""
    setting = keys_of(step)[key]

    def validate(value: Any) -> Any:
        if instead := _instead(step, setting.name):
            raise ValueError(f"a study finds this for each trial; see `{instead}`")
        try:
            return None if value is None else _converted(setting, value)
        except click.BadParameter as error:
            raise ValueError(error.message.rstrip(".")) from None

    return Annotated[Any, pydantic.AfterValidator(validate)], None


def _converted(setting: Setting, value: Any) -> Any:
    """A value of the file, by the rules of the flag. Paths stay text."""
    kind, form, collect = setting.kind
    if setting.kind is INPUT:
        return _patterns.checked(_typed(value))
    if setting.kind is INPUTS:  # true stands for all the trials
        several = value if isinstance(value, list) else [value]
        patterns = (_patterns.checked(_typed(each)) for each in several)
        return (value or None) if isinstance(value, bool) else tuple(patterns) or None
    if setting.kind in OUTPUTS:
        if {"/", "\\"} & {*_typed(value)} or _typed(value).lower().endswith(".json"):
            raise ValueError("give a name with no folder, and no .json: it goes beside the records")
        return _typed(value)
    if isinstance(kind, click.Tuple):  # a range
        if not isinstance(value, list) or len(value) != 2:
            raise ValueError("expected a list, [START, END]")
        start, end = kind([_typed(each) for each in value])
        if not start <= end:
            raise ValueError("the start lies after the end; swap them")
        return start, end
    if not collect:
        return kind(_typed(value))
    if isinstance(value, dict) and "=" in str(form):
        listed = {k: v if isinstance(v, list) else [v] for k, v in value.items()}
        value = [f"{name}={','.join(map(_typed, each))}" for name, each in listed.items()]
    return collect(kind(_typed(x)) for x in (value if isinstance(value, list) else [value]))


def _typed(value: Any) -> str:
    """One value as it would stand on the command line."""
    if isinstance(value, dict | list) or value is None:
        raise ValueError("expected a single value here")
    if isinstance(value, float) and math.isnan(value):
        raise ValueError("expected a number, not NaN")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
