"""The library's public surface as lines of text, which a later release may only add to.

At a release, store it: python released_surface.py > COMMIT/surface.txt
"""

import dataclasses
import enum
import importlib
import inspect
import pkgutil
import re

import click

import limbwork
from limbwork.cli import _build_group
from limbwork.errors import MissingExtraError

PARTS = [f"limbwork.{m.name}" for m in pkgutil.iter_modules(limbwork.__path__) if m.name[0] != "_"]
PARTS.append("limbwork.muscle.tasks")
SPECIAL = ("__call__", "__getitem__", "__iter__", "__len__")


def arguments(name, function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # an exception that takes anything
        return
    for position, each in enumerate(p for p in parameters if p.name != "self"):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{name}({'*' * (1 + (each.kind == each.VAR_KEYWORD))})"
        elif each.name[0] != "_":
            yield f"{name}({each.name})"
            if each.kind != each.KEYWORD_ONLY:
                yield f"{name}({each.name}) is argument {position}"
            if each.default is each.empty:
                yield f"{name}({each.name}) is required"
            elif isinstance(each.default, int | float | str | tuple | None):
                yield f"{name}({each.name}) = {each.default!r}"


def members(name, kind):
    for base in kind.__mro__[1:]:
        if issubclass(base, BaseException | tuple):
            yield f"{name} is a {base.__name__}"
    if issubclass(kind, enum.Enum):
        yield from (f"{name}.{key} = {each.value}" for key, each in kind.__members__.items())
        return
    getattr(kind, "model_rebuild", tuple)()  # pydantic knows a signature only then
    yield from arguments(name, kind)
    ours = [base for base in kind.__mro__ if base.__module__.startswith("limbwork")]
    found = {key for base in ours for key in (*vars(base), *inspect.get_annotations(base))}
    for base in ours:
        found.update(re.findall(r"self\.(\w+)(?=[\w., ]*(?::.*)? = )", inspect.getsource(base)))
    if dataclasses.is_dataclass(kind):
        found.update(field.name for field in dataclasses.fields(kind))
    for key in sorted(found - {"model_config"}):
        if key[0] != "_" or key in SPECIAL:
            yield f"{name}.{key}"
            if callable(getattr(kind, key, None)):
                yield from arguments(f"{name}.{key}", getattr(kind, key))


def names(part):
    module = importlib.import_module(part)
    for key in getattr(module, "__all__", ["Series"] * (part == "limbwork.series")):
        name, value = f"{part}.{key}", getattr(module, key)
        yield name
        if inspect.isclass(value):
            yield from members(name, value)
        elif callable(value):
            yield from arguments(name, value)


def flags(line, command):
    yield line
    context = click.Context(command)
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from flags(f"{line} {name}", command.get_command(context, name))
    for position, each in enumerate(p for p in command.params if isinstance(p, click.Argument)):
        yield f"{line} argument {position}"
        yield from [f"{line} argument {position} is required"] * each.required
    for each in (p for p in command.params if isinstance(p, click.Option)):
        for flag in (*each.opts, *each.secondary_opts):
            yield f"{line} {flag} takes {0 if each.is_flag else each.nargs}"
            yield from [f"{line} {flag} is required"] * each.required
            yield from [f"{line} {flag} repeats"] * each.multiple
            yield from (f"{line} {flag} {word}" for word in getattr(each.type, "choices", ()))


def surface():
    """Its lines, and the parts that lack an extra here."""
    lines, absent = list(flags("$ limbwork", _build_group())), []
    for part in ("limbwork", *PARTS):
        try:
            lines += names(part)
        except MissingExtraError:
            absent.append(part)
    return list(dict.fromkeys(lines)), tuple(absent)


if __name__ == "__main__":
    print("\n".join(surface()[0]))
