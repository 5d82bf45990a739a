"""``limbwork scale``."""

from __future__ import annotations

import functools
from dataclasses import replace
from pathlib import Path
from typing import Any

import limbwork
from limbwork.errors import FileError, LimbworkError, option
from limbwork.tools._parts import _core, formats, np, scaling, tracking
from limbwork.tools._reading import TrialReading
from limbwork.tools._scale_settings import ScaleSettings
from limbwork.tools._step import InStudy, Result, Step, Values, motion_file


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
