"""``limbwork ankle``."""

from typing import Any

import click

from limbwork.cli._calibrate import calibrate_ankle_file, calibrating
from limbwork.errors import FileError


@click.group("ankle")
def command() -> None:
    """Work with the geometry of a parallel ankle."""


@command.command()
@click.argument("geometry")
@click.option("--right", metavar="FILE", help="The right leg's geometry, if not the mirror image.")
@click.option("--plot", metavar="FILE", help="Save maps of the workspace as PNG, PDF or SVG.")
def check(geometry: str, right: str | None, plot: str | None) -> None:
    """Check a left leg's GEOMETRY file, as the nodes do at their start.

    The exit status is 2 if it must not be used.
    """
    from limbwork.ankle import check_ankle, compare_sides, load_ankle, mirror_leg

    legs = {path: load_ankle(path) for path in (geometry, right) if path is not None}
    checks = {path: check_ankle(leg) for path, leg in legs.items()}
    for path, each in checks.items():
        click.echo(f"{path}\n{each}\n")
    other = legs[right] if right else mirror_leg(legs[geometry])
    click.echo(f"left/right signs: {compare_sides(legs[geometry], other)}")
    if plot:
        from limbwork.plots import plot_workspace

        plot_workspace(legs[geometry], plot, inputs=legs)
    for path, each in checks.items():
        if each.problems:
            raise FileError(path, ". Also, ".join(each.problems))
    click.echo("OK")


@command.command()
@click.argument("geometry")
@calibrating
def calibrate(geometry: str, **options: Any) -> None:
    """Fit a GEOMETRY file to a LOG of the motors a and b, with the measured pitch and roll.

    LOG is a CSV, a ROS 2 bag, or any other motion.
    """
    calibrate_ankle_file(geometry, **options)
