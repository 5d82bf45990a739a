"""Scaling from files to files."""

import functools
from dataclasses import replace
from pathlib import Path
from typing import Any

from limbwork._core import PathLike, write_text
from limbwork.formats import ScaleSetup, read_scale_setup, write_motion
from limbwork.formats.opensim import missing_input
from limbwork.scaling._document import marker_set_text, read_osim, scale_set_text
from limbwork.scaling._scale import Scaling, scale_model
from limbwork.series import Series
from limbwork.tracking import read_trial


def run_scale(
    setup: ScaleSetup | PathLike | None = None,
    *,
    model: PathLike | None = None,
    markers: PathLike | None = None,
    output: PathLike | None = None,
    mass: float | None = None,
    time_range: tuple[float, float] | None = None,
    **reading: Any,
) -> Scaling:
    """Read the files, run `scale_model`, and write the files that are named.

    Args:
        setup: An OpenSim setup or its file. The other arguments override it, or stand in for it;
            `dataclasses.replace` changes any other setting.
        markers, time_range: The static trial and its seconds, for scaling and placement alike.
        output: The finished model.
        reading: Options of `limbwork.tracking.read_trial`, such as ``up_axis`` and ``units``.
    """
    if not isinstance(setup, ScaleSetup):
        setup = read_scale_setup(setup) if setup else ScaleSetup()
    setup = overridden(setup, model, markers, output, mass, time_range)
    if setup.model is None:
        raise missing_input(setup, "model", "model")
    generic, placement = read_osim(setup.model, marker_set=setup.marker_set), setup.placement

    @functools.cache
    def trial(path: Path | None) -> Series | None:
        return None if path is None else read_trial(path, generic.model, **reading).markers

    measures = setup.apply and "measurements" in setup.order and setup.measurements != ()
    result = scale_model(
        generic,
        trial(setup.markers) if measures else None,
        setup=setup,
        placement_markers=trial(placement.markers or setup.markers) if placement.apply else None,
    )

    read = setup.model, setup.marker_set, setup.markers, placement.markers, placement.coordinates
    inputs = [
        *setup.sources,
        *(x for x in (*read, reading.get("times")) if isinstance(x, str | Path)),
    ]
    for path, kind in outputs_of(setup).items():
        if kind == "static pose" and result.pose is not None:
            write_motion(path, result.pose.motion, degrees=True, inputs=inputs)
        elif kind == "scale factors":
            write_text(path, scale_set_text(result.factors), inputs)
        elif kind == "marker set":
            write_text(path, marker_set_text(result.osim), inputs)
        else:
            (result.unplaced if kind == "scaled model" else result.osim).save(path, inputs=inputs)
    return result


def overridden(
    setup: ScaleSetup,
    model: PathLike | None = None,
    markers: PathLike | None = None,
    output: PathLike | None = None,
    mass: float | None = None,
    time_range: tuple[float, float] | None = None,
) -> ScaleSetup:
    """The setup with those of the settings that are given."""
    both: dict[str, Any] = {"markers": Path(markers)} if markers else {}
    both |= {"time_range": time_range} if time_range else {}
    placement = replace(setup.placement, **both)
    setup = replace(setup, **both, model=Path(model) if model else setup.model)
    if output:
        # The model from before placement keeps its own file, if the setup gives it one.
        apart = placement.apply and placement.output not in (None, setup.output)
        setup = replace(setup, output=setup.output if apart else Path(output))
        placement = replace(placement, output=Path(output))
    return replace(setup, placement=placement, mass=setup.mass if mass is None else mass)


def outputs_of(setup: ScaleSetup) -> dict[Path, str]:
    """Each file that is written, and what it holds. Of two with one name, the later is."""
    placement = setup.placement
    named = (
        (setup.apply, setup.output, "scaled model"),
        (setup.apply, setup.factors_output, "scale factors"),
        (placement.apply, placement.output, "model with placed markers"),
        (placement.apply, placement.marker_output, "marker set"),
        (placement.apply, placement.motion_output, "static pose"),
    )
    return {path: kind for applies, path, kind in named if applies and path}
