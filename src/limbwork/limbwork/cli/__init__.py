"""The ``limbwork`` command.

Each tool is a command, and so is the ``command`` of each other module here. Those import the
library inside the function, so that ``--help`` loads neither NumPy nor numba.
"""

import atexit
import gc
import importlib
import logging
import pkgutil
import sys
import warnings
from typing import Any

import click

import limbwork
from limbwork.cli._options import command_of
from limbwork.tools import STEP_NAMES, step_named

__all__ = ["main"]

_BAD_INPUT = 2


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    code = getattr(message, "code", "")
    click.echo(f"warning: {message}" + f" [{code}]" * bool(code), err=True)


def _build_group(first_word: str = "") -> click.Group:
    """With every command; or with one tool alone, if the first word names it."""
    alone = first_word in STEP_NAMES
    group = click.Group(
        "limbwork",
        [command_of(step_named(name)) for name in ([first_word] if alone else STEP_NAMES)],
        help="Limb mechanics from files: ankles, joint angles and joint torques.",
        context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
    )
    for module in pkgutil.iter_modules(__path__):
        if module.name.endswith("_command") and not alone:
            group.add_command(importlib.import_module(f"{__name__}.{module.name}").command)
    return click.version_option(limbwork.__version__, prog_name="limbwork")(group)


def main(arguments: list[str] | None = None) -> None:
    """Run the command and exit: 0 on success, 2 for bad input, 1 when some trials failed."""
    if arguments is None:  # the process is ours
        # Importing numba makes some 200,000 objects that never die: don't keep searching them.
        # A study is long, and its memory counts for more than its start.
        gc.set_threshold(100_000 if sys.argv[1:2] == ["run"] else 300_000)
        atexit.register(gc.freeze)
        sys.modules.setdefault("coverage", None)  # type: ignore[arg-type]  # or numba imports it
    logging.basicConfig(format="%(message)s")
    logging.getLogger("limbwork").setLevel(logging.INFO)
    with warnings.catch_warnings():
        warnings.simplefilter("always", limbwork.LimbworkWarning)
        warnings.showwarning = _show_warning
        try:
            words = sys.argv[1:] if arguments is None else arguments
            _build_group(*words[:1]).main(arguments, prog_name="limbwork")
        except limbwork.LimbworkError as error:
            click.echo(f"error: {error}", err=True)
            sys.exit(_BAD_INPUT)
