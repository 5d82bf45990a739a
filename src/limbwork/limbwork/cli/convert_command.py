"""``limbwork convert``."""

from typing import Any

import click

from limbwork.cli._options import options_of
from limbwork.tools import AnyReading


@click.command("convert")
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT")
@click.option(
    "--to",
    metavar="m|cm|mm|degrees|radians",
    help="The unit to write. By default SI, but mm in C3D; MOT and STO keep the input's degrees.",
)
@click.option(
    "--model",
    metavar="FILE",
    help="A model, to name a bare array's channels and to tell which coordinates are angles.",
)
@options_of(AnyReading)
def command(source: str, target: str, model: str | None, **options: Any) -> None:
    """Write a data file in another format.

    Markers go between TRC, C3D, CSV, TSV, NPY and NPZ; motions and loads between MOT, STO, CSV,
    TSV, NPY and NPZ. A C3D file's force plates are written when OUT is MOT or STO. The suffix of
    OUT chooses the format.
    """
    from limbwork._core import writing_together
    from limbwork.formats.recordings import convert

    with writing_together([target]):
        series = convert(source, target, model=model, **options)
    channels = "markers" if series.values.ndim == 3 else "columns"
    click.echo(f"wrote {target}: {len(series)} frames of {len(series.names)} {channels}")
