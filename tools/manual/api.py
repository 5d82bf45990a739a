"""docs/api.md, from each public module's `__all__` and its names' docstrings."""

import importlib
import inspect
import pkgutil
import re
from collections.abc import Iterator
from types import ModuleType

import limbwork
from manual.markdown import blocks, code, described, entries, prose, summary, table

_GUIDES = {
    "ankle": "ankle.md",
    "cli": "commands.md",
    "dynamics": "dynamics.md",
    "envs": "arm-tasks.md",
    "errors": "warnings.md",
    "feet": "gait.md",
    "filters": "trajectories.md",
    "formats": "files.md",
    "gait": "gait.md",
    "handwriting": "handwriting.md",
    "kinematics": "models.md",
    "kinetics": "scale-and-id.md",
    "mechanism": "mechanisms.md",
    "model": "models.md",
    "muscle": "muscle-arm.md",
    "muscle.tasks": "arm-tasks.md",
    "musculature": "muscles.md",
    "scaling": "scale-and-id.md",
    "seqik": "seqik.md",
    "study": "study.md",
    "tools": "settings.md",
    "tracking": "marker-ik.md",
}


def public_modules() -> Iterator[ModuleType]:
    parts = [each.name for each in pkgutil.iter_modules(limbwork.__path__) if each.name[0] != "_"]
    yield limbwork
    for name in sorted([*parts, "muscle.tasks"]):
        module = importlib.import_module(f"limbwork.{name}")
        if getattr(module, "__all__", None):
            yield module


def _purpose(module: ModuleType, name: str, public: set[str]) -> str:
    thing = getattr(module, name)
    if not callable(thing):  # a constant has only its class's docstring
        return described(entries(module, "Attributes").get(name), f"{module.__name__}.{name}")
    text = "" if summary(thing).startswith(f"{name}(") else summary(thing)  # a dataclass's own
    returned = None if inspect.isclass(thing) else inspect.signature(thing).return_annotation
    kind = str(getattr(returned, "__name__", returned)).rpartition(".")[2]
    text = described(text, f"{module.__name__}.{name}")
    if result := re.search(r"^The result is .*?\.(?=\s)", thing.__doc__ or "", re.MULTILINE):
        return f"{text} {prose(result[0])}"  # a tool
    return text + f" Returns `{kind}`." * (kind in public and f"`{kind}`" not in text)


def names() -> str:
    parts, modules = [], list(public_modules())
    public = {name for module in modules for name in module.__all__}
    for module in modules:
        rows = ((code(name), _purpose(module, name, public)) for name in module.__all__)
        about = summary(module)
        if page := _GUIDES.get(module.__name__.removeprefix("limbwork.")):
            about += f" See [{page}]({page})."
        parts += [f"## `{module.__name__}`", about, table(("Name", "Purpose"), *rows)]
    return blocks(*parts)
