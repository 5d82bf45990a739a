"""``limbwork scale``."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from limbwork.cli._options import FILE, marker_options, up_axis_option

if TYPE_CHECKING:
    from limbwork.formats import Measurement
    from limbwork.scaling import Scaling

_MEASURE = "BODY[:AXES][,BODY…]=A,B[+C,D…]"
_FACTOR = "BODY=F or BODY=X,Y,Z"


@click.command("scale")
@click.argument("setup", type=FILE, required=False)
@click.option("--model", type=FILE, help="The generic .osim model.")
@click.option("--marker-set", type=FILE, help="Markers to add to it, or to replace its own.")
@click.option("--markers", type=FILE, help="The static trial: TRC, C3D, CSV, NPY or NPZ.")
@click.option("-o", "--output", type=FILE, help="The finished .osim model.")
@click.option("--mass", type=float, metavar="KG", help="The person's mass.")
@click.option("--name", help="The scaled model's name.")
@click.option("--time-range", type=(float, float), metavar="START END", help="Seconds to average.")
@click.option(
    "--measure",
    multiple=True,
    metavar=_MEASURE,
    help="Scale bodies by the distances of marker pairs, after the setup's. Repeatable.",
)
@click.option("--factor", multiple=True, metavar=_FACTOR, help="A manual factor. Repeatable.")
@click.option(
    "--order",
    type=click.Choice(["measurements", "manualScale"]),
    multiple=True,
    help="The steps of scaling, of which the later overwrites. Repeatable.",
)
@click.option(
    "--preserve-mass-distribution/--mass-by-volume",
    default=None,
    help="Keep each body's share of the mass (the default), or let it grow with its volume.",
)
@click.option("--scale/--no-scale", "apply", default=None, help="Scale, or only place markers.")
@click.option("--place/--no-place", default=None, help="Move the markers onto the measured ones.")
@click.option("--tasks", type=FILE, help="An IK task set for the static pose.")
@click.option("--coordinates", type=FILE, help="The targets of its from_file tasks.")
@click.option("--max-movement", type=float, metavar="METRES", help="Report markers that move more.")
@click.option("--factors-output", type=FILE, help="Write the factors as a ScaleSet.")
@click.option("--pose-output", type=FILE, help="Write the static pose as a motion.")
@click.option("--markers-output", type=FILE, help="Write the placed markers as a MarkerSet.")
@up_axis_option
@marker_options
def command(
    setup: Path | None, measure: tuple[str, ...], factor: tuple[str, ...], **options: Any
) -> None:
    """Scale an OpenSim model to a person, and place its markers.

    SETUP is an OpenSim scale setup. The options override it, or stand in for it. With neither a
    setup nor --measure, each body is measured by the longest marker pairs that span it.
    """
    from limbwork.formats import ScaleSetup, read_scale_setup, read_task_set
    from limbwork.scaling import outputs_of, overridden, run_scale

    def given(*names: str, **renamed: str) -> dict[str, Any]:
        flags = {**{name: name for name in names}, **renamed}
        values = {name: options.pop(flag) for name, flag in flags.items()}
        return {name: value for name, value in values.items() if value not in (None, ())}

    settings = read_scale_setup(setup) if setup else ScaleSetup()
    placing = given(
        *("tasks", "coordinates", "max_movement"),
        apply="place",
        motion_output="pose_output",
        marker_output="markers_output",
    )
    if "tasks" in placing:
        settings = replace(settings, sources=(*settings.sources, placing["tasks"]))
        placing["tasks"] = read_task_set(placing["tasks"])
    if placing:
        # Whichever step is now the last must write the model.
        last = settings.placement.output or settings.output
        placing["output"] = last
        if placing.get("apply") is False:
            settings = replace(settings, output=settings.output or last)
        settings = replace(
            settings, placement=replace(settings.placement, **{"apply": True, **placing})
        )
    if measure:
        measurements = (*(settings.measurements or ()), *map(_parse_measurement, measure))
        order = dict.fromkeys((*settings.order, "measurements"))
        settings = replace(settings, measurements=measurements, order=tuple(order))
    if factor:
        factors = (*settings.factors, *map(_parse_factor, factor))
        order = dict.fromkeys((*settings.order, "manualScale"))
        settings = replace(settings, factors=factors, order=tuple(order))
    scaling = "name", "marker_set", "apply", "order", "preserve_mass_distribution", "factors_output"
    settings = replace(settings, **given(*scaling))
    settings = overridden(settings, **given("model", "markers", "output", "mass", "time_range"))
    if not (written := outputs_of(settings)):
        raise click.UsageError("nothing would be written; give a SETUP, or --model and --output")

    _report(run_scale(settings, **options))
    for path, kind in written.items():
        click.echo(f"wrote {path}: {kind}")


def _parse_measurement(text: str) -> "Measurement":
    from limbwork.formats import Measurement

    left, _, right = text.partition("=")
    bodies = [[part.strip() for part in each.partition(":")[::2]] for each in left.split(",")]
    pairs = [[name.strip() for name in pair.split(",")] for pair in right.split("+")]
    if any(len(pair) != 2 for pair in pairs) or any(x.lower().strip("xyz") for _, x in bodies):
        raise click.BadParameter(f"'{text}' is not {_MEASURE}", param_hint="--measure")
    scaled = tuple((body, axes or "xyz") for body, axes in bodies)
    return Measurement(left, tuple((a, b) for a, b in pairs), scaled)


def _parse_factor(text: str) -> tuple[str, tuple[float, float, float]]:
    body, _, numbers = text.partition("=")
    try:
        x, y, z = [float(each) for each in numbers.split(",")] * (1 if "," in numbers else 3)
    except ValueError:
        raise click.BadParameter(f"'{text}' is not {_FACTOR}", param_hint="--factor") from None
    return body.strip(), (x, y, z)


def _report(result: "Scaling") -> None:
    if result.measurements:
        taken = (f"{name} {value:.3f}" for name, value in result.measurements.items())
        click.echo(f"measured: {', '.join(taken)}")
    if result.factors:
        kept = [x for x in result.model.body_names if (result.factors[x] == 1).all()]
        click.echo(
            f"scaled {len(result.model.bodies) - len(kept)} bodies, to "
            f"{result.model.total_mass:.4g} kg in all"
            + f"; size kept: {', '.join(kept)}"
            * bool(kept)
        )
    if result.pose is not None:
        furthest = sorted(result.moved.items(), key=lambda item: -item[1])[:3]
        click.echo(
            f"static pose: marker RMS {1e3 * result.pose.rms[0]:.1f} mm; moved {len(result.moved)} "
            f"markers, most {', '.join(f'{name} {1e3 * way:.0f} mm' for name, way in furthest)}"
        )
