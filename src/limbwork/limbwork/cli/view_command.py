"""``limbwork view``."""

import signal
from pathlib import Path
from typing import Any

import click

from limbwork.cli._options import XACRO_ARGS, options_of
from limbwork.tools import ModelReading, MotionReading, TrialReading


@click.command("view", short_help="Show a model, a recording or a study in a browser.")
@click.argument("file")
@click.option("--motion", metavar="FILE", help="Joint angles to play on the model or chain.")
@click.option(
    "--markers", metavar="FILE", help="Measured markers to show. With no motion they are fitted."
)
@click.option(
    "--loads",
    metavar="FILE",
    help="Forces to draw as arrows: a force file (MOT, STO, CSV, C3D) or an ExternalLoads XML. "
    "By default, the plates of a C3D file of markers.",
)
@click.option(
    "--moments", metavar="FILE", help="Inverse dynamics' result, to plot with the angles."
)
@click.option(
    "--activations",
    metavar="FILE",
    help="Colour the muscles by these, from 0 to 1: static optimisation's, or a file of states.",
)
@click.option(
    "--events", metavar="FILE", help="Gait events to mark on the time line: events.csv, or a C3D."
)
@click.option(
    "--geometry",
    metavar="DIR",
    help="A folder of an osim's meshes (VTP, STL, OBJ), looked in before the Geometry beside it.",
)
@click.option("--trial", metavar="NAME", help="Of a study, the trial to start with: P1/walk_1.")
@click.option(
    "--video",
    metavar="OUT.mp4",
    help="Write the recording as a video, and end. An installed Chromium or Chrome draws it.",
)
@click.option("--joints", metavar="A,B", help="With --motors: move this closed mechanism.")
@click.option("--motors", metavar="A,B", help="Its motors.")
@click.option("--host", default="127.0.0.1", help="The address to listen on. There is no password.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8080, help="If it is busy, the next is taken."
)
@XACRO_ARGS
@options_of(ModelReading, TrialReading, MotionReading, without=("model",))
def command(file: str, host: str, port: int, video: str | None, **options: Any) -> None:
    """Show FILE in a browser, until Ctrl-C. It needs no ROS and no internet.

    FILE is an ankle geometry, a mechanism file, a model (URDF, xacro, MJCF, bioMod, osim), a chain
    file, a marker file, a force file, or a study or its folder of results. With no recording to
    play, the joints get sliders.
    """
    from limbwork.view import import_viser, open_page, save_video, serve

    def announce(address: str) -> None:
        click.echo(f"Open {address} in a browser. Ctrl-C ends it.")

    import_viser()  # before a recording is fitted for nothing
    page = open_page(file, **options)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if video:
        save_video(page, video, host, port, announce)
        click.echo(f"wrote {video}")
        return
    try:
        serve(page, Path(file).name, host, port, announce)
    except KeyboardInterrupt:
        return
