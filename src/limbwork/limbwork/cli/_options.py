"""Flags and commands, from the tools' declarations."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from limbwork.errors import FileError
from limbwork.tools import SWITCH, Setting, Step, declared

FILE = click.Path(dir_okay=False, path_type=Path)
XACRO_ARGS = click.option(
    "--xacro-args", default="", metavar="TEXT", help='For a xacro model: "name:=value ...".'
)


def _accept(context: click.Context, _: Any, codes: tuple[str, ...]) -> None:
    from limbwork._core import accepting

    context.with_resource(accepting(*codes))


def _parameter(setting: Setting) -> Callable[[Any], Any]:
    (kind, metavar, collect), default = setting.kind, setting.default
    if not setting.flags:
        shown = setting.shown_as if setting.required else f"[{setting.shown_as}]"
        return click.argument(setting.name, type=kind, metavar=shown, required=setting.required)
    options: dict[str, Any] = {"help": setting.help, "type": kind, "metavar": metavar}
    if setting.kind is SWITCH:
        options = {"help": setting.help, "is_flag": True}
    if collect:
        options["help"] += " Repeatable."
    if setting.name == "accept":
        options |= {"multiple": True, "expose_value": False, "callback": _accept}
    elif collect:
        options |= {"multiple": True, "callback": lambda *call: collect(call[2]) or default}
    elif setting.required:
        options["required"] = True
    else:
        options |= {"default": default, "show_default": bool(default)}
    return click.option(*setting.flags, setting.name, **options)


def options_of(*classes: type, without: tuple[str, ...] = ()) -> Callable[[Any], Any]:
    """Give a command the flags of these settings. Each arrives under its setting's name."""
    settings = {name: each for kind in classes for name, each in declared(kind).items()}

    def decorate(command: Any) -> Any:
        for name in reversed(settings):
            command = command if name in without else _parameter(settings[name])(command)
        return command

    return decorate


def command_of(step: Step) -> click.Command:
    """The command that runs a step, and says what came of it."""

    @click.command(step.name, help=step.run.__doc__)
    @options_of(step.settings)
    def command(**given: Any) -> None:
        settings = step.settings(**given, progress=True)
        outputs = step.named_outputs(settings)
        if not any(step.needs in ("", each.kind) for each in outputs):
            raise click.UsageError("no output is named; give a SETUP that has one, or --output")
        lines = step(settings).lines
        lines += [f"wrote {path}: {kind.replace('_', ' ')}" for kind, path, _ in outputs]
        click.echo("\n".join(lines))

    return command


def choosing(function: Callable[..., None]) -> Any:
    """The arguments that choose mechanisms."""
    for name, gist in (("motors", "Their motors"), ("joints", "The output joints")):
        function = click.option(f"--{name}", metavar="A,B", help=f"{gist}, in order.")(function)
    return click.argument("file")(function)


def is_ankle(file: str, joints: str | None, motors: str | None) -> bool:
    """Whether a ``mechanism`` command's FILE is an ankle's geometry file."""
    from limbwork.ankle import is_ankle_file

    named = joints or "pitch,roll", motors or "a,b"
    if (found := is_ankle_file(file)) and named != ("pitch,roll", "a,b"):
        problem = "an ankle geometry's joints are pitch,roll and its motors a,b"
        raise FileError(file, f"{problem}; leave out --joints and --motors")
    return found
