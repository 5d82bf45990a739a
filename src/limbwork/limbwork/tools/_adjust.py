"""``limbwork adjust``."""

from __future__ import annotations

import math
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import limbwork
from limbwork.errors import FileError, LimbworkError, listed, option
from limbwork.tools import _forces, _study_loads
from limbwork.tools._parts import _core, filters, formats, kinetics, np, scaling, tracking
from limbwork.tools._settings import REQUIRED, Axis, Input, Output, Switch, Text, declared, setting
from limbwork.tools._step import InStudy, Result, Step, Values, motion_file

_ON_A_TICK = 0.01  # of a frame
_UNFILTERED: Values = dict.fromkeys(("method", "filter", "loads_like"))
_UNFILTERED |= {"cutoff": -1.0, "window": 0, "order": 0}


class AdjustSettings(_forces.ForceSettings):
    """The result is an `Adjustment`."""

    output: Output = setting("The adjusted motion. Don't filter it again.", REQUIRED)
    model_output: Output = setting("The adjusted osim; by default beside the motion, of its name.")
    keep_model: Switch = setting("Change only the motion, and write no model.", False)
    trunk: Text = setting("The body whose centre of mass may shift; by default the heaviest.")
    markers: Input = setting("Those that the motion was fitted to, to report how their fit moves.")
    markers_up_axis: Axis = setting("The up axis that they were fitted with.")

    marker_reading: Any = None  # more keywords for `read_trial`
    optional: bool = False  # a trial without loads is then passed on as it is

    def __post_init__(self) -> None:
        super().__post_init__()
        self._assume_a_lab()

    def _setup(self) -> formats.IdSetup:
        return formats.IdSetup(cutoff=_forces.WALK_CUTOFF)

    @property
    def writes_model(self) -> bool:
        """Whether the masses change."""
        return bool(self.model) and self.model.suffix.lower() == ".osim" and not self.keep_model


def run(settings: AdjustSettings) -> Result:
    """Adjust masses and motion to measured loads, in place of OpenSim's RRA.

    The total mass, the trunk's centre of mass and the root's path change as little as brings the
    residuals within the bounds of Hicks et al. (2015). The legs follow, so that the feet stay.
    Angles and loads are filtered at 6 Hz, unless you choose otherwise.
    """
    if not (settings.model and settings.motion):
        raise LimbworkError(f"give both {option('model')} and {option('motion')}")
    _refuse_predicted(settings.loads)
    _report_format(settings)
    model, recorded = _forces.read_motion(settings, settings.model, settings.motion)
    left_to_id = (*kinetics.UNMEASURED_STEPS, "loads-missing") * settings.optional  # in a study
    with _core.accepting("no-loads", "large-residual", *left_to_id):  # the first two: see below
        filtered = _forces.solve_motion(settings, model, recorded).trajectory
    q = model.expand(filtered.q) if settings.fold_couplers else filtered.q
    units = [{"rotational": "rad", "translational": "m"}.get(x.kind, "") for x in model.coordinates]
    motion = limbwork.Series(_unrounded(filtered.times), model.coordinate_names, q, units)

    # From here on, everything is solved as `id` will solve the files.
    hertz = _forces.force_cutoff(settings, recorded.rate)
    shared = {x.name: getattr(settings, x.name) for x in fields(_forces.ForceSettings)}
    later: Values = _UNFILTERED | {"force_cutoff": hertz, "time_range": None}
    plain = _forces.ForceSettings(**{**shared, **later})
    with _core.accepting(*_core.CODES):
        forces = _forces.solve_motion(plain, model, motion)
    if problem := kinetics.why_not_adjustable(forces):
        return _pass_on(settings, problem, motion, hertz)

    def in_full(adjusted: limbwork.Series) -> limbwork.Series:
        q = model.expand(adjusted.values) if settings.fold_couplers else adjusted.values
        return limbwork.Series(motion.times, motion.names, q, units)

    def repeat(adjusted: limbwork.Model, path: limbwork.Series) -> kinetics.JointForces:
        return _forces.solve_motion(plain, _weighted_as(adjusted, model), in_full(path))

    markers, kept = _read_markers(settings, model), not settings.writes_model
    try:
        result = kinetics.reduce_residuals(
            forces, trunk=settings.trunk, keep_model=kept, markers=markers, repeat=repeat
        )
    except LimbworkError as error:
        raise FileError(settings.motion, str(error)) from None
    _forces.write_adjusted(settings.output, in_full(result.motion))
    if path := _model_output(settings):
        changes = result.model.total_mass, result.trunk, result.trunk_shift
        scaling.with_masses(_read_osim(settings), *changes).save(path)
    lines = _describe(result, settings, hertz)
    return Result(result, lines, lambda: {"figures": _figures(result), "force_cutoff": hertz})


def _refuse_predicted(loads: Any) -> None:
    if loads == _forces.PREDICT:
        problem = "predicted loads come from the motion, so there is nothing to adjust it to"
        raise LimbworkError(f"{problem}; give measured ones, as with {option('loads', 'auto')}")


def _unrounded(times: Any) -> Any:
    """Stamps as their clock had them, since OpenSim would take their rounding for motion."""
    even = filters.true_times(times)
    if even is times:
        return times
    rate = max(round(1 / (even[1] - even[0])), 1)
    ticks = np.round(even * rate)
    return ticks / rate if np.abs(ticks - even * rate).max() < _ON_A_TICK else even


def _weighted_as(adjusted: limbwork.Model, model: limbwork.Model) -> limbwork.Model:
    """The file's model, with its own gravity and couplers, and the masses of another."""
    parts = "mass", "center_of_mass", "inertia"
    pairs = zip(model.bodies, adjusted.bodies, strict=True)
    bodies = (replace(own, **{x: getattr(other, x) for x in parts}) for own, other in pairs)
    return replace(model, bodies=tuple(bodies))


def _report_format(settings: AdjustSettings) -> None:
    if settings.writes_model:
        return
    if settings.model_output:
        cause = f"with {option('keep_model')}" if settings.keep_model else "as it is no osim"
        problem = f"this can't be adjusted, {cause}; leave {option('model_output')} out"
        raise FileError(settings.model, problem)
    if not settings.keep_model:
        message = (
            f"{settings.model}: only an osim can be written, so the masses stay as they are, and "
            f"the motion alone is adjusted; give {option('keep_model')} if that is meant"
        )
        _core.warn("masses-kept", message, path=str(settings.model))


def _pass_on(settings: AdjustSettings, problem: str, motion: limbwork.Series, hz: float) -> Result:
    if not settings.optional:
        raise FileError(settings.motion, f"this can't be adjusted: {problem}")
    _core.warn("not-adjusted", f"the trial is not adjusted: {problem}")
    formats.write_motion(settings.output, motion, degrees=True)
    if path := _model_output(settings):
        _read_osim(settings).save(path)
    return Result(None, [], lambda: {"force_cutoff": hz})


def _read_osim(settings: AdjustSettings) -> scaling.Osim:
    with _core.accepting(*_core.CODES):  # the model was read before
        return scaling.read_osim(settings.model)


def _read_markers(settings: AdjustSettings, model: limbwork.Model) -> limbwork.Series | None:
    if not settings.markers:
        return None
    reading = {**(settings.marker_reading or {}), "up_axis": settings.markers_up_axis}
    with _core.accepting(*_core.CODES):  # the fit has said all that, and their distance shows it
        return tracking.read_trial(settings.markers, model, **reading).markers


def _describe(result: kinetics.Adjustment, settings: AdjustSettings, hertz: float) -> list[str]:
    def sizes(values: Any, unit: str, factor: float = 1e3) -> str:
        rms, peak = kinetics.rms_and_peak(factor * values)
        return f"RMS {rms:.1f}{unit}, peak {peak:.1f}"

    times, known = result.motion.times, np.isfinite(result.force.after)
    lines = [f"{len(times)} frames from {times[0]:g} to {times[-1]:g} s"]
    if not known.all():
        lines[0] += f"; every load is measured only {_core.describe_runs(known, times)}"
    for name, each, unit in (("force", result.force, " N"), ("moment", result.moment, " N·m")):
        lines.append(
            f"root residual {name}: {sizes(each.before, unit, 1)} → {sizes(each.after, unit, 1)}; "
            f"{'within' if each.within else 'OVER'} the bound of {each.bound:.1f}"
        )
    if settings.writes_model:
        mass, shift = result.model.total_mass, (1e3 * result.trunk_shift).round(1) + 0.0
        lines.append(f"mass: {mass - result.mass_change:.2f} → {mass:.2f} kg")
        lines.append(f"centre of mass of {result.trunk}: moved by {tuple(shift.tolist())} mm")
    degrees, joints = math.degrees(1), result.joints_turned
    lines.append(f"root moved: {sizes(result.root_moved[known], ' mm')}")
    lines.append(f"root turned: {sizes(result.root_turned[known], '°', degrees)}")
    if joints.names:
        most = joints.names[np.nanmax(np.abs(joints.values), axis=0).argmax()]
        lines.append(f"joints turned: {sizes(joints.values[known], '°', degrees)} ({most})")
    if np.isfinite(result.feet_moved).any():
        lines.append(f"standing feet moved: {sizes(result.feet_moved[known], ' mm')}")
    if result.markers_moved.names:
        lines.append(f"model's markers moved: {sizes(result.markers_moved.values[known], ' mm')}")
    if result.marker_errors:
        errors = (sizes(each.values[known], " mm") for each in result.marker_errors)
        lines.append(f"marker error: {' → '.join(errors)}")
    loads = option("force_cutoff", f"{hertz:g}" if hertz else "-1")
    lines.append(f"the motion is filtered already: go on with {option('cutoff', '-1')} {loads}")
    return lines


def _figures(result: kinetics.Adjustment) -> dict[str, float]:
    known = np.isfinite(result.force.after)

    def rms(values: Any) -> float:
        return kinetics.rms_and_peak(values[known])[0]

    figures = {
        "unadjusted_force_rms_N": rms(result.force.before),
        "unadjusted_moment_rms_Nm": rms(result.moment.before),
        "mass_change_kg": result.mass_change,
        "trunk_shift_mm": 1e3 * float(np.linalg.norm(result.trunk_shift)),
        "root_moved_rms_mm": 1e3 * rms(result.root_moved),
        "root_turned_rms_deg": math.degrees(rms(result.root_turned)),
    }
    if result.marker_errors:
        before, after = (rms(each.values) for each in result.marker_errors)
        figures["marker_rms_rise_mm"] = 1e3 * (after - before)
    return {name: value for name, value in figures.items() if math.isfinite(value)}


def _model_output(settings: AdjustSettings) -> Path | None:
    path = settings.model_output or settings.output.with_suffix(".osim")
    return path if settings.writes_model else None


def _an_osim(path: Path) -> None:
    if path.suffix.lower() != ".osim":
        raise FileError(path, "the adjusted model is an OpenSim one; end its name in .osim")


def _outputs(settings: AdjustSettings) -> list[tuple[Any, ...]]:
    return [
        ("adjusted", settings.output, motion_file),
        ("adjusted_model", _model_output(settings), _an_osim),
    ]


def _prepare(keys: Values, study: Values) -> Values | None:
    """The filter and the loads are those of the study's ``id``, and of each step after it."""
    if study["adjust"] is False or not (study["adjust"] or keys):
        return None
    _refuse_predicted(study["id_settings"]["loads"])
    if own := keys.keys() & declared(_forces.ForceSettings):
        raise LimbworkError(f"adjust takes {listed(sorted(own))} from `id`; set it there")
    for section in ("analyze", "gait"):
        stated = {key for key, value in dict(study[section] or {}).items() if value is not None}
        if own := stated & {*_UNFILTERED, "force_cutoff"}:
            problem = f"a filter of its own would undo the adjustment in `{section}`"
            raise LimbworkError(f"{problem}; move {listed(sorted(own))} to the top of the file")
    own_reading = {"marker_reading": study["marker_reading"], "optional": True}
    return _study_loads.as_in_id("adjust", keys, study, _forces.ForceSettings) | own_reading


def _wire(keys: Values, trial: Values) -> Values:
    return {"markers_up_axis": trial.get("up_axis")} | _study_loads.wire_loads(keys, trial)


def _hand_on(keys: Values, trial: Values) -> Values:
    """A later step takes the adjusted files, and filters only the loads."""
    if "motion" not in keys or "adjusted" not in trial:
        return keys
    files = {"model": trial.get("adjusted_model", keys["model"]), "motion": trial["adjusted"]}
    return keys | files | _UNFILTERED | {"force_cutoff": trial["force_cutoff"] or -1.0}


_TAKES = _forces.TAKES | {"markers": "markers"}
_IN_STUDY = InStudy("adjusted.mot", _TAKES, _prepare, _wire, hand_on=_hand_on)
STEP = Step("adjust", AdjustSettings, run, _outputs, _forces.load_files, _IN_STUDY)
