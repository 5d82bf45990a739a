"""``limbwork info``."""

from pathlib import Path
from typing import Any

import click

from limbwork.cli._options import XACRO_ARGS, options_of
from limbwork.errors import FileError, listed
from limbwork.tools import AnyReading


@click.command("info")
@click.argument("file")
@XACRO_ARGS
@options_of(AnyReading)
def command(file: str, xacro_args: str, **options: Any) -> None:
    """Say what Limbwork understands of a file.

    For markers, motions and loads: format, frames, rate, units, axes, names and gaps. For a model
    (URDF, xacro, MJCF, bioMod or osim): its tree, coordinates and masses, and what was passed
    over. For an OpenSim setup, its settings; for a study, its trials; for its participants, the
    columns.
    """
    click.echo(_described(file, xacro_args, options))


def _described(file: str, xacro_args: str, options: dict[str, Any]) -> str:
    from limbwork.formats.models import MODEL_SUFFIXES, describe_model_file
    from limbwork.formats.opensim import describe_setup
    from limbwork.formats.recordings import describe_data, is_bag

    suffix = "" if is_bag(file) else Path(file).suffix.lower()
    setup = suffix == ".xml" and describe_setup(file)
    if suffix in (*MODEL_SUFFIXES, ".xml") and not setup:
        return describe_model_file(file, xacro_args)
    if xacro_args:
        raise FileError(file, "--xacro-args is for a model, and this is none; leave it out")
    if setup:
        return setup
    if suffix in (".yaml", ".yml", ".json"):
        return _configuration(file)
    if suffix in (".xlsx", ".xlsm"):
        from limbwork.study import describe_workbook

        return describe_workbook(Path(file))
    if suffix in (".csv", ".tsv") and not options["kind"]:
        from limbwork.study import describe_participants

        if people := describe_participants(Path(file)):
            return people
    return describe_data(file, **options)


def _configuration(file: str) -> str:
    from limbwork.formats import row
    from limbwork.formats.config import load_config

    content = load_config(file, object)
    keys = list(map(str, content)) if isinstance(content, dict) else []
    if {"model", "trials"} <= set(keys):
        from limbwork.study import load_study

        return f"{file}: a study\n{load_study(file)}"
    title = f"{file}: YAML or JSON, which is never read as a recording"
    return f"{title}\n{row('keys', listed(keys, 40) or 'none')}"
