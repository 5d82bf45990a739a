"""``limbwork info``."""

from typing import Any

import click

from limbwork.cli._options import options_of
from limbwork.tools import AnyReading


@click.command("info")
@click.argument("file")
@options_of(AnyReading)
def command(file: str, **options: Any) -> None:
    """Say what a file holds.

    For markers, motions and loads: frames, rate, units, names and gaps. For a model (URDF, xacro,
    bioMod or osim): its tree, coordinates and masses, and what was passed over.
    """
    from limbwork.formats.models import MODEL_SUFFIXES, describe_model, load_model
    from limbwork.formats.recordings import describe_data

    if file.lower().endswith(MODEL_SUFFIXES):
        click.echo("\n".join(describe_model(load_model(file))))
    else:
        click.echo(describe_data(file, **options))
