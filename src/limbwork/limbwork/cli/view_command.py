"""``limbwork view``."""

import signal
from pathlib import Path
from typing import Any

import click

from limbwork.cli._options import XACRO_ARGS, options_of
from limbwork.tools import ModelReading, MotionReading, TrialReading


@click.command("view", short_help="Show an ankle, a model, a chain or markers in a browser.")
@click.argument("file")
@click.option("--motion", metavar="FILE", help="Joint angles to play on the model or chain.")
@click.option(
    "--markers", metavar="FILE", help="Measured markers to show. With no motion they are fitted."
)
@click.option("--joints", metavar="A,B", help="With --motors: move this closed mechanism.")
@click.option("--motors", metavar="A,B", help="Its motors.")
@click.option("--host", default="127.0.0.1", help="The address to listen on. There is no password.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8080, help="If it is busy, the next is taken."
)
@XACRO_ARGS
@options_of(ModelReading, TrialReading, MotionReading, without=("model",))
def command(file: str, host: str, port: int, **options: Any) -> None:
    """Show FILE in a browser, until Ctrl-C. It needs no ROS and no internet.

    FILE is an ankle geometry, a mechanism file, a model (URDF, xacro, MJCF, bioMod, osim), a chain
    file or a marker file. With no recording to play, the joints get sliders.
    """
    from limbwork.view import import_viser, open_page, serve

    def announce(address: str) -> None:
        click.echo(f"Open {address} in a browser. Ctrl-C ends it.")

    import_viser()  # before a recording is fitted for nothing
    page = open_page(file, **options)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        serve(page, Path(file).name, host, port, announce)
    except KeyboardInterrupt:
        return
