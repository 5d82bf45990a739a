"""``limbwork scale``."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import limbwork
from limbwork.errors import LimbworkError, PathLike, option
from limbwork.tools import _settings as kinds
from limbwork.tools._parts import _core, formats, opensim, scaling, tracking
from limbwork.tools._reading import TrialReading
from limbwork.tools._settings import INPUT, OUTPUT, SWITCH, setting
from limbwork.tools._step import InStudy, Result, Step, Values, given, motion_file


def _parse_measurement(text: str) -> formats.Measurement:
    left, _, right = text.partition("=")
    bodies = [[part.strip() for part in each.partition(":")[::2]] for each in left.split(",")]
    pairs = [[name.strip() for name in pair.split(",")] for pair in right.split("+")]
    if any(axes.lower().strip("xyz") for _, axes in bodies):
        raise ValueError(text)
    scaled = tuple((body, axes or "xyz") for body, axes in bodies)
    return formats.Measurement(left, tuple((a, b) for a, b in pairs), scaled)


def _parse_factors(text: str) -> tuple[float, float, float]:
    x, y, z = [float(each) for each in text.split(",")] * (1 if "," in text else 3)
    return x, y, z


@dataclass(frozen=True, kw_only=True)
class ScaleSettings(TrialReading):
    """The result is a `Scaling`. A setup may be data."""

    setup: formats.ScaleSetup | PathLike | None = setting(
        INPUT, "An OpenSim scale setup.", flag="SETUP"
    )
    model: PathLike | None = setting(
        INPUT, "The generic .osim model.", tag="GenericModelMaker/model_file"
    )
    marker_set: PathLike | None = setting(
        INPUT,
        "Markers to add to it, or to replace its own.",
        tag="GenericModelMaker/marker_set_file",
    )
    markers: PathLike | None = setting(
        INPUT, "The static trial, for measuring and placing alike.", tag="ModelScaler/marker_file"
    )
    output: PathLike | None = setting(
        OUTPUT,
        "The finished .osim model. The setup's other outputs go beside it.",
        tag="MarkerPlacer/output_model_file",
    )
    mass: float | None = setting(kinds.number("KG"), "The person's mass.", tag="mass")
    name: str | None = setting(kinds.TEXT, "The scaled model's name.")
    time_range: tuple[float, float] | None = setting(
        kinds.TIME_RANGE, "Seconds of the static trial to average.", tag="ModelScaler/time_range"
    )
    measure: Sequence[formats.Measurement] = setting(
        kinds.parsed("BODY[:AXES][,BODY…]=A,B[+C,D…]", _parse_measurement, tuple),
        "Scale bodies by the distances of marker pairs, after the setup's.",
        (),
        tag="ModelScaler/MeasurementSet",
    )
    factor: Mapping[str, float | tuple[float, float, float]] | None = setting(
        kinds.pairs("BODY=F or BODY=X,Y,Z", _parse_factors),
        "A manual factor.",
        tag="ModelScaler/ScaleSet",
    )
    order: Sequence[str] | None = setting(
        kinds.choice("measurements", "manualScale", collect=tuple),
        "The steps of scaling, of which the later overwrites.",
        tag="ModelScaler/scaling_order",
    )
    preserve_mass_distribution: bool | None = setting(
        SWITCH,
        "Keep each body's share of the mass (the default), or let it grow with its volume.",
        flag="--preserve-mass-distribution/--mass-by-volume",
        tag="ModelScaler/preserve_mass_distribution",
    )
    apply: bool | None = setting(
        SWITCH, "Scale, or only place markers.", flag="--scale/--no-scale", tag="ModelScaler/apply"
    )
    place: bool | None = setting(
        SWITCH,
        "Move the markers onto the measured ones.",
        tag="MarkerPlacer/apply",
    )
    tasks: PathLike | None = setting(
        INPUT, "An IK task set for the static pose.", tag="MarkerPlacer/IKTaskSet"
    )
    coordinates: PathLike | None = setting(
        INPUT, "The targets of its from_file tasks.", tag="MarkerPlacer/coordinate_file"
    )
    max_movement: float | None = setting(
        kinds.number("METRES"),
        "Report markers that move more.",
        tag="MarkerPlacer/max_marker_movement",
    )
    factors_output: PathLike | None = setting(
        OUTPUT, "Write the factors as a ScaleSet.", tag="ModelScaler/output_scale_file"
    )
    pose_output: PathLike | None = setting(
        OUTPUT, "Write the static pose as a motion.", tag="MarkerPlacer/output_motion_file"
    )
    markers_output: PathLike | None = setting(
        OUTPUT, "Write the placed markers as a MarkerSet.", tag="MarkerPlacer/output_marker_file"
    )

    @functools.cached_property
    def merged(self) -> formats.ScaleSetup:
        """The setup, as the other settings change it. Its last step has the finished model."""
        setup = self.setup or formats.ScaleSetup()
        setup = setup if isinstance(setup, formats.ScaleSetup) else formats.read_scale_setup(setup)
        files = given(self, motion_output="pose_output", marker_output="markers_output")
        placing = given(self, "tasks", "coordinates", "max_movement", apply="place") | files
        if placing:  # whichever step is now the last must write the model
            last, places = setup.placement.output or setup.output, self.place is not False
            placement = replace(setup.placement, apply=places, output=last)
            setup = replace(
                setup, placement=placement, output=setup.output or (None if places else last)
            )
        setup = _beside(setup, Path(self.output)) if self.output else setup
        both = given(self, "markers", "time_range")
        scaling = given(self, "model", "marker_set", "mass", "name", "apply", "order")
        scaling |= given(self, "preserve_mass_distribution", "factors_output")
        if self.tasks:
            scaling["sources"] = (*setup.sources, Path(self.tasks))
            placing["tasks"] = formats.read_task_set(self.tasks)
        if self.measure:
            scaling["measurements"] = (*(setup.measurements or ()), *self.measure)
        if self.factor:
            manual = (
                (k, (v, v, v) if isinstance(v, int | float) else v) for k, v in self.factor.items()
            )
            scaling["factors"] = (*setup.factors, *manual)
        added = ["measurements"] * bool(self.measure) + ["manualScale"] * bool(self.factor)
        scaling.setdefault("order", (*setup.order, *(x for x in added if x not in setup.order)))
        return replace(
            setup, **both, **scaling, placement=replace(setup.placement, **both, **placing)
        )


def _beside(setup: formats.ScaleSetup, output: Path) -> formats.ScaleSetup:
    """The setup with this finished model, and with side outputs that no other person's share."""
    placement = setup.placement
    own = (placement.output if placement.apply else None) or setup.output

    def moved(path: Path | None) -> Path | None:
        if path is None or (own and own.resolve() == output.resolve()):
            return path
        return output.with_name(
            f"{output.stem}_" * (not own or own.name != output.name) + path.name
        )

    placement = replace(
        placement,
        output=output,
        motion_output=moved(placement.motion_output),
        marker_output=moved(placement.marker_output),
    )
    unplaced = output if setup.output in (own, None) else moved(setup.output)
    return replace(
        setup, output=unplaced, factors_output=moved(setup.factors_output), placement=placement
    )


def run(settings: ScaleSettings) -> Result:
    """Scale an OpenSim model to a person, and place its markers.

    SETUP is an OpenSim scale setup. The options override it, or stand in for it. With neither a
    setup nor --measure, each body is measured by the longest marker pairs that span it.
    """
    setup, placement = settings.merged, settings.merged.placement
    _core.note_inputs(*setup.sources)
    if setup.model is None:
        raise opensim.missing_input(setup, "model", "model")
    generic = settings._read_model(scaling.read_osim, setup.model, marker_set=setup.marker_set)

    @functools.cache
    def trial(path: Path | None) -> limbwork.Series | None:
        reading = settings._reading(TrialReading)
        return None if path is None else tracking.read_trial(path, generic.model, **reading).markers

    result = scaling.scale_model(
        generic,
        trial(setup.markers) if _measures(setup) else None,
        setup=setup,
        placement_markers=trial(placement.markers or setup.markers) if placement.apply else None,
    )
    for kind, path, _ in STEP.named_outputs(settings):
        if kind == "static_pose" and result.pose is not None:
            formats.write_motion(path, result.pose.motion, degrees=True)
        elif kind == "scale_factors":
            _core.write_text(path, scaling.scale_set_text(result.factors))
        elif kind == "marker_set":
            _core.write_text(path, scaling.marker_set_text(result.osim))
        else:
            (result.osim if kind == "model" else result.unplaced).save(path)
    factors = {body: each.tolist() for body, each in result.factors.items()}
    return Result(result, _describe(result), lambda: {"factors": factors})


def _measures(setup: formats.ScaleSetup) -> bool:
    return setup.apply and "measurements" in setup.order and setup.measurements != ()


def _inputs(settings: ScaleSettings) -> list[Any]:
    setup, placement = settings.merged, settings.merged.placement
    named = setup.model, setup.marker_set, setup.markers, placement.markers, placement.coordinates
    return [*setup.sources, *named]


def _outputs(settings: ScaleSettings) -> list[tuple[Any, ...]]:
    setup, placement = settings.merged, settings.merged.placement
    outputs: list[tuple[Any, ...]] = []
    if placement.apply:
        outputs += [("model", placement.output), ("marker_set", placement.marker_output)]
        outputs += [("static_pose", placement.motion_output, motion_file)]
    # OpenSim's setups often name one file for both steps' models, and mean the finished one.
    if setup.apply and not (placement.apply and setup.output == placement.output):
        outputs += [("unplaced_model" if placement.apply else "model", setup.output)]
    return outputs + [("scale_factors", setup.factors_output)] * setup.apply


def _describe(result: scaling.Scaling) -> list[str]:
    lines = []
    if result.measurements:
        taken = (f"{name} {value:.3f}" for name, value in result.measurements.items())
        lines.append(f"measured: {', '.join(taken)}")
    if result.factors:
        kept = [x for x in result.model.body_names if (result.factors[x] == 1).all()]
        lines.append(
            f"scaled {len(result.model.bodies) - len(kept)} bodies, to "
            f"{result.model.total_mass:.4g} kg in all"
            + (f"; size kept: {', '.join(kept)}" if kept else "")
        )
    if result.pose is not None:
        furthest = sorted(result.moved.items(), key=lambda item: -item[1])[:3]
        lines.append(
            f"static pose: marker RMS {1e3 * result.pose.rms[0]:.1f} mm; moved {len(result.moved)} "
            f"markers, most {', '.join(f'{name} {1e3 * way:.0f} mm' for name, way in furthest)}"
        )
    return lines


def _prepare(keys: Values, study: Mapping[str, Any]) -> Values:
    if study["model_file"].suffix.lower() != ".osim":
        remedy = f"leave out {option('mass')} to use this one as it is"
        raise LimbworkError(f"only .osim models can be scaled; {remedy}")
    setup = formats.ScaleSetup() if study["static"] else formats.ScaleSetup(order=())
    setup = formats.read_scale_setup(keys["setup"]) if keys.get("setup") else setup
    placing = "apply", "coordinates", "tasks", "max_movement"
    scaling = "marker_set", "apply", "order", "measurements", "factors", "sources"
    template = formats.ScaleSetup(
        **{name: getattr(setup, name) for name in (*scaling, "preserve_mass_distribution")},
        placement=formats.PlacementSetup(
            **{name: getattr(setup.placement, name) for name in placing}
        ),
    )
    keys = {**keys, "setup": template}
    merged = ScaleSettings(**keys).merged
    if not study["static"] and (_measures(merged) or merged.placement.apply):
        remedy = f"find them with {option('markers')}"
        raise LimbworkError(f"the scale setup needs a static trial; {remedy}")
    if not (merged.apply or merged.placement.apply):  # there must still be a model to go on with
        return {
            "setup": formats.ScaleSetup(
                order=(), marker_set=merged.marker_set, sources=merged.sources
            )
        }
    return keys


def _wire(keys: Values, person: Mapping[str, Any]) -> Values:
    own = {"model": person["model"], "markers": person["static"], "mass": person["mass"]}
    return {"name": person["participant"]} | keys | own


_SUPPLIED = {"model": "model", "markers": "static", "mass": "participants"}
STEP = Step(
    "scale",
    ScaleSettings,
    run,
    _outputs,
    _inputs,
    InStudy("scale", "scaled.osim", _prepare, _wire, _SUPPLIED, per_participant=True),
)
