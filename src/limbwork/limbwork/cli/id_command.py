"""``limbwork id``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from limbwork.cli._options import FILE, floating_base_option, model_option, motion_options

if TYPE_CHECKING:
    from limbwork.filters import Filter
    from limbwork.formats import ExternalForce
    from limbwork.kinetics import JointForces

_PARTS = ("q", "qd", "qdd", "inertial", "nonlinear")


@click.command("id")
@click.argument("setup", type=FILE, required=False)
@model_option
@click.option("--motion", type=FILE, help="Its coordinates: MOT, STO, CSV, NPY or NPZ.")
@click.option("-o", "--output", type=FILE, help="The joint forces: STO, CSV or NPZ.")
@click.option("--time-range", type=(float, float), metavar="START END", help="Seconds to report.")
@click.option(
    "--method",
    type=click.Choice(["spline", "central", "savgol", "butterworth"]),
    help="How to differentiate. By default butterworth if there is a cutoff, and else spline.",
)
@click.option("--cutoff", type=float, metavar="HZ", help="Of the low-pass; -1 for none.")
@click.option("--window", default=0, show_default=False, help="Of central (2) or savgol (35).")
@click.option("--order", default=0, show_default=False, help="Of savgol or butterworth (3).")
@click.option("--loads", type=FILE, help="An OpenSim external-loads XML file.")
@click.option(
    "--load",
    multiple=True,
    metavar="BODY=FORCE[,POINT[,TORQUE]]",
    help="Instead of --loads: a body, and its columns' prefixes, in the world's axes. Repeatable.",
)
@click.option("--load-data", type=FILE, help="The loads' columns: MOT, STO, CSV or C3D.")
@click.option("--no-loads", is_flag=True, help="Leave out the setup's loads.")
@click.option(
    "--exclude",
    multiple=True,
    metavar="NAME",
    help="A force or group to leave out, or All, Actuators or Muscles (the default). Repeatable.",
)
@click.option("--fold-couplers", is_flag=True, help="Pass coupled joints' forces to their leaders.")
@click.option("--up-axis", metavar="AXIS", help="Up in the motion: x, y, z, -y and so on, or auto.")
@click.option("--loads-up-axis", metavar="AXIS", help="The same for loads in other axes.")
@floating_base_option
@click.option("--damping", is_flag=True, help="Also overcome the joints' viscous friction.")
@click.option(
    "--include",
    type=click.Choice([*_PARTS, "all"]),
    multiple=True,
    help="More columns to write; inertial is M·qdd, and nonlinear is N. Repeatable.",
)
@click.option("--plot", type=FILE, help="Draw q, qd, qdd and the forces: PNG, SVG or PDF.")
@motion_options
def command(
    setup: Path | None,
    output: Path | None,
    method: str | None,
    cutoff: float | None,
    window: int,
    order: int,
    loads: Path | None,
    load: tuple[str, ...],
    no_loads: bool,
    exclude: tuple[str, ...],
    include: tuple[str, ...],
    plot: Path | None,
    **options: Any,
) -> None:
    """Joint moments and forces from a motion, by inverse dynamics.

    SETUP is an OpenSim inverse-dynamics setup. The options override it, or stand in for it.
    """
    from limbwork.formats import IdSetup, read_id_setup
    from limbwork.kinetics import run_id
    from limbwork.plots import picture_format, plot_trajectory

    settings = read_id_setup(setup) if setup else IdSetup()
    if not (target := output or settings.output):
        raise click.UsageError("give a SETUP, or --model, --motion and --output")
    if bool(loads) + bool(load) + no_loads > 1:
        raise click.UsageError("give only one of --loads, --load and --no-loads")
    if plot:
        picture_format(plot)
    chosen = _choose_filter(method, cutoff, window, order, settings.cutoff)
    result = run_id(
        settings,
        output=target,
        filter=chosen,
        loads=[_parse_load(each) for each in load] if load or no_loads else loads,
        exclude=exclude or None,
        include=_PARTS if "all" in include else include,
        **options,
    )
    forces = result.forces
    click.echo(
        f"wrote {target}: {len(forces.names)} joint forces in {len(forces)} frames from "
        f"{forces.times[0]:g} to {forces.times[-1]:g} s, by {chosen}"
    )
    _report_residuals(result)
    if plot:
        plot_trajectory(plot, result.trajectory, split=bool({"inertial", "all"} & {*include}))
        click.echo(f"wrote {plot}")


def _choose_filter(
    method: str | None, cutoff: float | None, window: int, order: int, setup_cutoff: float | None
) -> "Filter":
    from limbwork.filters import Filter

    if cutoff is None and method in (None, "butterworth"):
        cutoff = setup_cutoff
    hertz = 0.0 if cutoff is None or cutoff <= 0 else cutoff
    method = method or ("butterworth" if hertz else "spline")
    return Filter(method, window=window, order=order, cutoff=hertz)


def _parse_load(text: str) -> "ExternalForce":
    from limbwork.formats import ExternalForce

    body, _, columns = text.partition("=")
    prefixes = [each.strip() for each in columns.split(",")]
    if not body or not columns or len(prefixes) > 3:
        raise click.BadParameter(
            f"'{text}' is not BODY=FORCE[,POINT[,TORQUE]]", param_hint="--load"
        )
    return ExternalForce(body.strip(), *prefixes)


def _report_residuals(result: "JointForces") -> None:
    import numpy as np

    model = result.trajectory.model
    weight = model.total_mass * np.linalg.norm(model.gravity)
    for name, sizes, unit in (
        ("force", result.residual_force, "N"),
        ("moment", result.residual_moment, "N·m"),
    ):
        if sizes is not None and len(known := sizes[np.isfinite(sizes)]):
            rms = np.sqrt(np.mean(known**2))
            share = f" ({rms / weight:.0%} of the weight)" if weight and name == "force" else ""
            click.echo(f"root residual {name}: RMS {rms:.1f} {unit}{share}, peak {known.max():.1f}")
