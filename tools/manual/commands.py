"""docs/commands.md, from the click commands."""

import inspect
from collections.abc import Iterator
from typing import Any

import click

from limbwork.cli import _build_group
from limbwork.tools import STEPS, declared
from manual.markdown import blocks, code, described, listed, literal, prose, table
from manual.settings import SHARED

_TOOLS = {f"limbwork {step.name}" for step in STEPS}


def _leaves(context: click.Context) -> Iterator[click.Context]:
    if not isinstance(context.command, click.Group):
        yield context
        return
    for name, command in sorted(context.command.commands.items()):
        yield from _leaves(click.Context(command, context, name))


def _link(name: str) -> str:
    return f"[`{name}`]({'settings.md' * (name in _TOOLS)}#{name.replace(' ', '-')})"


def _row(option: Any, context: click.Context) -> tuple[str, str, str]:
    flags = " / ".join(filter(None, map(", ".join, (option.opts, option.secondary_opts))))
    value = "" if option.is_flag else option.make_metavar(context).strip("[]")
    default = option.default if isinstance(option.default, str | int | float) else None
    if option.secondary_opts and default is not None:
        default = (option.opts if default else option.secondary_opts)[0]
    shown = code(literal(default)) if default is not False else ""
    if isinstance(option.show_default, str):
        shown = prose(option.show_default)
    value = value.replace(" RANGE", "")
    meaning, _, stated = described(option.help, f"{context.command_path} {flags}").partition(
        "[default:"
    )
    meaning, shown = prose(meaning), prose(stated.removesuffix("]")) or shown
    return (
        code(f"{flags} {value}".strip()),
        meaning,
        "required" * option.required or shown,
    )


def _homes() -> dict[tuple[str, str], str]:
    """Where settings.md has each flag, by its name and its help."""
    homes: dict[tuple[str, str], str] = {}
    for step in STEPS:
        for each in (each for each in declared(step.settings).values() if each.flags):
            home = "the [shared settings](settings.md#shared)"
            home = home if each in SHARED else _link(f"limbwork {step.name}")
            homes.setdefault((each.flags[-1].partition("/")[0], each.help), home)
    return homes


def commands() -> str:
    found = list(_leaves(click.Context(_build_group(), info_name="limbwork")))
    homes, index, parts = _homes(), [], []
    for context in found:
        name, command = context.command_path, context.command
        gist, *more = map(prose, inspect.cleandoc(command.help or "").split("\n\n"))
        index.append((_link(name), gist))
        if name in _TOOLS:
            continue
        rows: list[tuple[str, ...]] = []
        elsewhere: dict[str, list[str]] = {}
        for option in command.params:
            if isinstance(option, click.Option) and not option.hidden:
                key = option.opts[-1], (option.help or "").removesuffix(" Repeatable.")
                if key in homes and key[0] not in ("--output", "--plot", "--joints", "--motors"):
                    elsewhere.setdefault(homes[key], []).append(
                        code(" / ".join([key[0], *option.secondary_opts]))
                    )
                else:
                    homes[key] = _link(name)
                    rows.append(_row(option, context))
        usage = " ".join([name, *command.collect_usage_pieces(context)])
        parts += [f"## `{name}`", f"```text\n{usage}\n```", " ".join([gist, *more])]
        parts.append(table(("Flag", "Meaning", "Default"), *rows))
        parts += [f"From {home} it takes {listed(x)}." for home, x in elsewhere.items()]
    return blocks(table(("Command", "Purpose"), *index), *parts)
