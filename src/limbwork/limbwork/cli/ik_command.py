"""``limbwork ik``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from limbwork.cli._options import (
    FILE,
    floating_base_option,
    marker_options,
    model_option,
    up_axis_option,
)

if TYPE_CHECKING:
    from limbwork.tracking import Tracking

_SETTINGS = (
    *("model", "markers", "output", "time_range", "tasks", "coordinates"),
    *("name", "results_directory", "report_errors", "report_marker_locations"),
)


def _named_numbers(_: Any, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, float]:
    numbers = {}
    for text in texts:
        name, _, number = text.rpartition("=")
        try:
            numbers[name.strip()] = float(number if name else "")
        except ValueError:
            raise click.BadParameter(f"'{text}' is not {option.metavar}") from None
    return numbers


def _numbers_option(flag: str, name: str, metavar: str, text: str) -> Any:
    text = f"{text} Repeatable."
    return click.option(
        flag, name, multiple=True, metavar=metavar, callback=_named_numbers, help=text
    )


@click.command("ik")
@click.argument("setup", type=FILE, required=False)
@model_option
@click.option("--markers", type=FILE, help="The recording: TRC, C3D, CSV, NPY or NPZ.")
@click.option("-o", "--output", type=FILE, help="The motion: MOT, STO, CSV or NPZ.")
@click.option("--time-range", type=(float, float), metavar="START END", help="Seconds to solve.")
@click.option("--tasks", type=FILE, help="An IK task set. With none, all markers count equally.")
@_numbers_option("--weight", "marker_weights", "MARKER=W", "A marker's weight.")
@click.option("--ignore", multiple=True, metavar="MARKER", help="Leave it out. Repeatable.")
@_numbers_option("--pull", "coordinate_weights", "COORDINATE=W", "A coordinate task's weight.")
@_numbers_option("--target", "coordinate_targets", "COORDINATE=X", "Its target, in rad or m.")
@click.option("--coordinates", type=FILE, help="The targets of from_file tasks.")
@click.option(
    "--constraint-weight",
    default=float("inf"),
    help="Of couplers and locks; inf is exact. A setup's is passed over, as in OpenSim 4.6.",
)
@click.option(
    "--accuracy",
    type=float,
    expose_value=False,
    help="Has no effect: every frame is solved to convergence.",
)
@click.option(
    "--steadiness",
    default=0.0,
    help="A pull of each angle towards the frame before; 1e-5 calms noisy, straight limbs.",
)
@click.option("--unclamp", multiple=True, metavar="COORDINATE", help="Lift its range. Repeatable.")
@floating_base_option
@click.option("--name", help="The start of the reports' names.")
@click.option(
    "--results-directory",
    type=click.Path(file_okay=False, path_type=Path),
    help="The reports' folder.",
)
@click.option("--report-errors/--no-report-errors", default=None, help="Write the marker errors.")
@click.option(
    "--report-marker-locations/--no-report-marker-locations",
    default=None,
    help="Write where the model has its markers.",
)
@up_axis_option
@marker_options
def command(setup: Path | None, ignore: tuple[str, ...], **options: Any) -> None:
    """Joint angles of a whole model from markers, by inverse kinematics.

    SETUP is an OpenSim inverse-kinematics setup. The options override it, or stand in for it.
    """
    from limbwork.tracking import outputs_of, overridden, run_ik

    settings = overridden(setup, **{name: options.pop(name) for name in _SETTINGS})
    if settings.output is None:
        raise click.UsageError(
            f"{setup} names no output_motion_file; give --output"
            if setup
            else "give a SETUP, or --model, --markers and --output"
        )
    options["marker_weights"].update(dict.fromkeys(ignore))
    _report(run_ik(settings, progress=True, **options))
    for kind, path in outputs_of(settings).items():
        click.echo(f"wrote {path}: {kind}")


def _report(result: "Tracking") -> None:
    import numpy as np

    from limbwork.errors import listed
    from limbwork.tracking import shares_in_words

    times, errors = result.errors.times, result.errors.values
    click.echo(
        f"fitted {len(result.used)} markers in {len(times)} frames from {times[0]:g} to "
        f"{times[-1]:g} s; {result.converged.sum()} converged"
    )
    if result.ignored:
        click.echo(f"ignored: {listed(result.ignored)}")
    frame, marker = np.unravel_index(np.nanargmax(errors), errors.shape)
    click.echo(
        f"marker error: mean RMS {1e3 * np.nanmean(result.rms):.1f} mm, largest "
        f"{1e3 * errors[frame, marker]:.1f} mm ({result.used[marker]} at {times[frame]:g} s)"
    )
    if shares := result.limit_shares:
        click.echo(f"frames on a limit: {shares_in_words(shares)}")
