"""``limbwork mechanism``."""

from typing import Any

import click

from limbwork.cli._calibrate import calibrate_ankle_file, calibrate_mechanisms, calibrating
from limbwork.cli._export import export
from limbwork.cli._options import choosing, is_ankle
from limbwork.cli._serial import report_serial, serial_options
from limbwork.cli.ankle_command import check as check_ankle
from limbwork.errors import FileError


@click.group("mechanism")
def command() -> None:
    """Work with a robot's closed mechanisms: ankles, four-bar knees, waists, linear actuators.

    FILE is an MJCF with its --joints and --motors, or a mechanism file.
    """


command.add_command(export)


@command.command()
@choosing
@click.option("--plot", metavar="FILE", help="Save maps of the workspaces as PNG, PDF or SVG.")
def check(file: str, joints: str | None, motors: str | None, plot: str | None) -> None:
    """Check each mechanism of FILE, as the nodes do at their start.

    FILE may also be an ankle's geometry file. The exit status is 2 if one must not be used.
    """
    if is_ankle(file, joints, motors):
        click.get_current_context().invoke(check_ankle, geometry=file, plot=plot)
        return
    from limbwork._core import watching_inputs
    from limbwork.mechanism import check_mechanism, chosen

    inputs: list[Any] = []
    with watching_inputs(inputs.append):
        mechanisms, problems = chosen(file, joints, motors), []
    for each in mechanisms:
        found = check_mechanism(each)
        click.echo(f"{each.name}\n{found}\n")
        problems += [f"{each.name}: {problem}" for problem in found.problems]
    if plot:
        from limbwork.plots import plot_mechanisms

        plot_mechanisms(plot, mechanisms, inputs=inputs)
    if problems:
        raise FileError(file, ". Also, ".join(problems))
    click.echo("OK")


@command.command()
@choosing
@calibrating
def calibrate(file: str, joints: str | None, motors: str | None, **options: Any) -> None:
    """Fit the geometry of FILE to a LOG of its motors and its measured joints.

    FILE may also be an ankle's geometry file. LOG is a CSV, a ROS 2 bag, or any other motion.
    """
    if is_ankle(file, joints, motors):
        calibrate_ankle_file(file, **options)
    else:
        calibrate_mechanisms(file, joints, motors, **options)


@command.command()
@choosing
@serial_options
def serial(**options: Any) -> None:
    """Print the inertia and the limits that FILE's mechanisms present at their joints.

    They are for a simulation that leaves the loops out. FILE may also be an ankle's geometry file.
    """
    report_serial(**options)
