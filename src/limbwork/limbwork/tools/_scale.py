"""``limbwork scale``."""

from __future__ import annotations

import functools
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import limbwork
from limbwork.errors import FileError, LimbworkError, option
from limbwork.tools import _settings as kinds
from limbwork.tools._parts import _core, formats, np, scaling, tracking
from limbwork.tools._reading import SetupReading, TrialReading
from limbwork.tools._settings import (
    Either,
    Input,
    Inputs,
    Output,
    Text,
    setting,
)
from limbwork.tools._step import InStudy, Result, Step, Values, motion_file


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


_Measure = Annotated[Any, kinds.parsed("BODY[:AXES][,BODY…]=A,B[+C,D…]", _parse_measurement, tuple)]
_Factors = Annotated[Any, kinds.pairs("BODY=F or BODY=X,Y,Z", _parse_factors)]
_Order = Annotated[Any, kinds.choice("measurements", "manualScale", collect=tuple)]


class ScaleSettings(SetupReading, TrialReading):
    """The result is a `Scaling`. A setup may be data."""

    model: Input = setting("The generic .osim model.", tag="model_file")
    marker_set: Input = setting(
        "Markers to add to it, or in place of its own.", tag="marker_set_file"
    )
    markers: Input = setting(
        "The static trial, for measuring and placing alike.", tag="marker_file"
    )
    from_motion: Inputs = setting(
        "Fit the factors and the markers' places to this motion trial; it needs no static one.", ()
    )
    output: Output = setting("The finished .osim model.", tag="output_model_file")
    mass: Annotated[float | None, kinds.number("KG")] = setting("The person's mass.", tag="mass")
    name: Text = setting("The scaled model's name.")
    time_range: kinds.TimeRange = setting("Seconds of the static trial.", tag="time_range")
    measure: _Measure = setting("Also scale these bodies by these pairs.", (), tag="MeasurementSet")
    factor: _Factors = setting("A manual factor.", tag="ScaleSet")
    order: _Order = setting("The steps of scaling; the later overwrites.", tag="scaling_order")
    preserve_mass_distribution: Either = setting(
        "Keep each body's share of the mass (the default), or let it grow with its volume.",
        flag="--preserve-mass-distribution/--mass-by-volume",
        tag="preserve_mass_distribution",
    )
    apply: Either = setting("Scale, or only place markers.", flag="--scale/--no-scale", tag="apply")
    place: Either = setting("Move the markers onto the measured ones.", tag="apply")
    tasks: Input = setting("An IK task set for the static pose, or the motion.", tag="IKTaskSet")
    coordinates: Input = setting("The targets of its from_file tasks.", tag="coordinate_file")
    max_movement: Annotated[float | None, kinds.number("METRES")] = setting(
        "Report markers that move more.", tag="max_marker_movement"
    )
    factors_output: Output = setting("Write the factors as a ScaleSet.", tag="output_scale_file")
    pose_output: Output = setting("Write the static pose as a motion.", tag="output_motion_file")
    markers_output: Output = setting("Write the placed markers.", tag="output_marker_file")
    _skip_unreadable: bool = False  # in a study, such a trial fails alone

    @functools.cached_property
    def merged(self) -> formats.ScaleSetup:
        """The setup, as the other settings change it. Its last step has the finished model."""
        setup = self.read_setup(formats.ScaleSetup, formats.read_scale_setup)
        placing = self.given("tasks", "coordinates", "max_movement", apply="place")
        placing |= self.given(motion_output="pose_output", marker_output="markers_output")
        if self.from_motion:
            self._refuse_with_motion()
            placing["apply"] = True
            setup = replace(
                setup, apply=True, placement=replace(setup.placement, motion_output=None)
            )
        if placing:  # whichever step is now the last must write the model
            last, places = setup.placement.output or setup.output, self.place is not False
            setup = replace(setup, output=setup.output or (None if places else last))
            setup = replace(setup, placement=replace(setup.placement, apply=places, output=last))
        setup = _beside(setup, self.output, isinstance(self.setup, Path)) if self.output else setup
        changes = self.given(*vars(self).keys() & vars(setup).keys() - {"output"})
        if self.tasks:
            changes["sources"] = (*setup.sources, self.tasks)
            placing["tasks"] = formats.read_task_set(self.tasks)
        if self.measure:
            changes["measurements"] = (*(setup.measurements or ()), *self.measure)
        manual = [(k, (v,) * 3 if np.isscalar(v) else v) for k, v in (self.factor or {}).items()]
        added = ["measurements"] * bool(self.measure) + ["manualScale"] * bool(manual)
        changes.setdefault("order", (*setup.order, *(x for x in added if x not in setup.order)))
        placement = replace(setup.placement, **self.given("markers", "time_range"), **placing)
        return replace(setup, **changes, factors=(*setup.factors, *manual), placement=placement)

    def _refuse_with_motion(self) -> None:
        static = "measure", "factor", "order", "max_movement"
        given = [name for name in (*static, "coordinates", "pose_output") if getattr(self, name)]
        given += ["time_range"] * bool(self.time_range and not self.markers)
        given += [name for name in ("apply", "place") if getattr(self, name) is False]
        if given:
            flag = option("scale" if given[0] == "apply" else given[0])
            problem = f"{flag} is for scaling by a static trial, and not {option('from_motion')}"
            raise LimbworkError(f"{problem}; leave one of them out")


def _beside(setup: formats.ScaleSetup, output: Path, shared: bool) -> formats.ScaleSetup:
    """The setup with this finished model. A ``shared`` one gets side outputs of this person's."""
    own = (setup.placement.output if setup.placement.apply else None) or setup.output
    stays = not shared or (own and own.resolve() == output.resolve())
    read = setup.model, setup.marker_set, setup.placement.coordinates
    prefix = "" if own and own.name == output.name else f"{output.stem}_"

    def moved(part: Any, *names: str) -> Values:
        paths = {name: getattr(part, name) for name in names}
        paths = {k: x for k, x in paths.items() if x and (not stays or x in read)}
        return {k: output.with_name(prefix + path.name) for k, path in paths.items()}

    placing = moved(setup.placement, "motion_output", "marker_output")
    changes = moved(setup, "output", "factors_output")
    changes |= {"output": output} if setup.output in (own, None) else {}
    return replace(setup, **changes, placement=replace(setup.placement, output=output, **placing))


def run(settings: ScaleSettings) -> Result:
    """Scale an OpenSim model to a person, and place its markers.

    SETUP is an OpenSim scale setup. The options override it, or stand in for it. With neither a
    setup nor --measure, each body is measured by the longest marker pairs that span it. With
    --from-motion, all is fitted to the motion, and to --markers if given; nothing is measured.
    """
    setup = settings.merged
    (model_file,) = settings.require(setup, "model")
    generic = settings._keeping(scaling.read_osim)(model_file, marker_set=setup.marker_set)
    result = (_from_motion if settings.from_motion else _from_static)(settings, generic)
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


def _from_static(settings: ScaleSettings, generic: scaling.Osim) -> scaling.Scaling:
    setup, placement = settings.merged, settings.merged.placement

    @functools.cache
    def trial(path: Path | None) -> limbwork.Series | None:
        reading = settings.reading(TrialReading)
        return None if path is None else tracking.read_trial(path, generic.model, **reading).markers

    return scaling.scale_model(
        generic,
        trial(setup.markers) if _measures(setup) else None,
        setup=setup,
        placement_markers=trial(placement.markers or setup.markers) if placement.apply else None,
    )


def _from_motion(settings: ScaleSettings, generic: scaling.Osim) -> scaling.Scaling:
    setup, errors = settings.merged, []

    def scored(path: Path) -> tuple[limbwork.Series, Any]:
        reading = settings.reading(TrialReading)
        return tracking.read_scored_trial(path, generic.model, **reading)[1][:2]

    read = []
    for path in settings.from_motion:
        try:
            # In a study, each trial reports on its own file.
            with _core.accepting(*_core.CODES if settings._skip_unreadable else ()):
                read.append(scored(path))
        except FileError as error:
            errors.append(error)
    if errors and not (read and settings._skip_unreadable):
        raise errors[0]
    for each in errors:
        _core.warn("trial-unused", f"the model is not fitted to {each}")
    if settings.markers:
        static, confidence = scored(settings.markers)
        rows = _core.enclosing_frames(static.times, setup.time_range)
        part = limbwork.Series(static.times[rows], static.names, static.values[rows], "m")
        read.append((part, None if confidence is None else confidence[rows]))
    tasks = setup.placement.tasks
    return scaling.scale_from_motion(
        generic,
        [markers for markers, _ in read],
        # A scale setup's own coordinate tasks hold the static pose.
        tasks=tasks if settings.tasks else replace(tasks, coordinates=()),
        mass=setup.mass,
        name=setup.name,
        preserve_mass_distribution=setup.preserve_mass_distribution,
        confidences=[confidence for _, confidence in read],
    )


def _measures(setup: formats.ScaleSetup) -> bool:
    return setup.apply and "measurements" in setup.order and setup.measurements != ()


def _inputs(settings: ScaleSettings) -> list[Any]:
    placement = settings.merged.placement
    return [placement.markers, placement.coordinates, *settings.from_motion]


def _outputs(settings: ScaleSettings) -> list[tuple[Any, ...]]:
    setup, placement = settings.merged, settings.merged.placement
    outputs: list[tuple[Any, ...]] = []
    if placement.apply:
        outputs += [("model", placement.output), ("marker_set", placement.marker_output)]
        outputs += [("static_pose", placement.motion_output, motion_file)]
    # OpenSim's setups often name one file for both steps' models, and mean the finished one.
    if setup.apply and not (placement.apply and setup.output == placement.output):
        outputs += [("unplaced_model" if placement.apply else "model", setup.output)]
    outputs += [("scale_factors", setup.factors_output)] * setup.apply
    flagged = settings.factors_output, settings.pose_output, settings.markers_output
    inputs = STEP.named_inputs(settings)
    for path in (path for _, path, *_ in outputs if path and path not in flagged):
        if any(_core.same_file(path, each) for each in inputs):
            problem = "this is an input, and is never overwritten; name another output with"
            raise FileError(path, f"{problem} {option('output', 'NEW.osim')}")
    return outputs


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
    if fit := result.pose or result.fit:
        furthest = sorted(result.moved.items(), key=lambda item: -item[1])[:3]
        lines.append(
            f"{'static pose' if result.pose else f'{len(fit.rms)} frames'}: marker RMS "
            f"{1e3 * np.nanmean(fit.rms):.1f} mm; moved {len(result.moved)} markers, most "
            f"{', '.join(f'{name} {1e3 * way:.0f} mm' for name, way in furthest)}"
        )
    return lines


def _prepare(keys: Values, study: Values) -> Values:
    if study["model_file"].suffix.lower() != ".osim":
        remedy = "leave out `participants`, `mass` and the keys of scaling to use it as it is"
        raise LimbworkError(f"only .osim models can be scaled; {remedy}")
    setup = formats.ScaleSetup() if study["static"] else formats.ScaleSetup(order=())
    setup = formats.read_scale_setup(keys["setup"]) if keys.get("setup") else setup
    own: Values = {"markers": None, "output": None, "time_range": formats.ScaleSetup.time_range}
    placement = replace(setup.placement, **own, motion_output=None, marker_output=None)
    template = replace(setup, **own, model=None, mass=None, factors_output=None, name="")
    template = replace(template, placement=placement)
    keys = {**keys, "setup": template}
    if keys.get("from_motion"):
        return _prepare_from_motion(keys, study)
    merged = ScaleSettings(**keys).merged
    if not study["static"] and (_measures(merged) or merged.placement.apply):
        remedy = f"find them with {option('markers')}"
        raise LimbworkError(f"the scale setup needs a static trial; {remedy}")
    study["adds_markers"] = bool(merged.marker_set)
    if not (merged.apply or merged.placement.apply):  # there must still be a model to go on with
        unscaled = replace(template, apply=True, order=(), measurements=(), factors=())
        return {"setup": unscaled, "mass": None, "marker_set": merged.marker_set}
    return keys


def _prepare_from_motion(keys: Values, study: Values) -> Values:
    keys = keys | {"from_motion": ("trial",), "_skip_unreadable": True}
    keys["tasks"] = keys.get("tasks") or study["ik_tasks"]
    study["adds_markers"] = bool(ScaleSettings(**keys).merged.marker_set)
    return keys


def _wire(keys: Values, person: Values) -> Values:
    keys = keys | {"from_motion": person["motions"]} if keys.get("from_motion") else keys
    return {"name": person["participant"]} | keys


_TAKES = {"model": "model", "markers": "static", "mass": "mass"}
_IN_STUDY = InStudy("scaled.osim", _TAKES, _prepare, _wire, per_participant=True)
STEP = Step("scale", ScaleSettings, run, _outputs, _inputs, _IN_STUDY)
