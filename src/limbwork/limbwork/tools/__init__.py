"""File in, file out: each of the command's tools as a function of its settings.

A module here declares one tool, and loads on first use. It takes the rest of the library from
`_parts`.
"""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from limbwork.tools._reading import AnyReading, ModelReading, MotionReading, TrialReading
from limbwork.tools._settings import INPUT, INPUTS, OUTPUTS, SWITCH, Setting, by_name, declared
from limbwork.tools._step import InStudy, Step, Values

# In the order in which a study runs those that have a place in it.
STEP_NAMES = "scale", "ik", "smooth", "adjust", "id", "analyze", "gait", "seqik", "convert"
STEPS: tuple[Step, ...]

run_scale: Callable[..., Any]
run_ik: Callable[..., Any]
run_smooth: Callable[..., Any]
run_adjust: Callable[..., Any]
run_id: Callable[..., Any]
run_analyze: Callable[..., Any]
run_gait: Callable[..., Any]
run_seqik: Callable[..., Any]
run_convert: Callable[..., Any]

__all__ = [
    "run_adjust",
    "run_analyze",
    "run_convert",
    "run_gait",
    "run_id",
    "run_ik",
    "run_scale",
    "run_seqik",
    "run_smooth",
]


def step_named(name: str) -> Step:
    step: Step = importlib.import_module(f"{__name__}._{name}").STEP
    return step


def _on_first_use(name: str) -> Any:
    if name == "STEPS":
        return tuple(map(step_named, STEP_NAMES))
    if name in __all__:
        return globals().setdefault(name, step_named(name.removeprefix("run_")).as_function())
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, "STEPS"})


if not TYPE_CHECKING:  # or a type checker would take any name
    __getattr__ = _on_first_use
