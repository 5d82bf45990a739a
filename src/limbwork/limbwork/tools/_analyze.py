"""``limbwork analyze``."""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import click

from limbwork.errors import FileError, LimbworkError, listed, option, unknown_name
from limbwork.tools import _analyses, _forces, _muscles, _predicting, _study_loads
from limbwork.tools import _settings as kinds
from limbwork.tools._parts import _core, kinetics, opensim
from limbwork.tools._reading import MotionReading, SetupReading
from limbwork.tools._settings import Either, Input, Names, Text, declared, setting
from limbwork.tools._step import InStudy, Result, Step, Values

_BY_DEFAULT = ("StaticOptimization", "JointReaction")
_KINDS = (*_BY_DEFAULT, "MuscleAnalysis", "BodyKinematics", "PointKinematics", "Kinematics")


def _parse_point(text: str) -> tuple[str, tuple[float, ...]]:
    body, *place = (each.strip() for each in text.split(","))
    if len(point := tuple(map(float, place))) != 3 or not all(map(math.isfinite, point)):
        raise ValueError(text)
    return body, point


_Analyses = Annotated[Any, kinds.choice(*_KINDS, collect=tuple)]
_Points = Annotated[Any, kinds.pairs("NAME=BODY,X,Y,Z", _parse_point)]
_Side = Annotated[Any, kinds.choice("child", "parent")]
_Interval = Annotated[int | None, kinds.Kind(click.IntRange(min=1), "N")]


class AnalyzeSettings(_muscles.MuscleSettings, SetupReading):
    """The result is each table as a `Series` in SI units, by the name of its file."""

    output: kinds.OutputFolder = setting("The folder for the results.", tag="results_directory")
    prefix: Text = setting("Starts each file's name; by default the setup's name or the motion's.")
    analysis: _Analyses = setting("One to run; by default the setup's, or the first two.", ())
    step_interval: _Interval = setting("Report every Nth frame.", tag="step_interval")
    speeds: Input = setting("The coordinates' speeds, if not derived.", tag="speeds_file")
    muscle: Names = setting("One for MuscleAnalysis; by default all.", (), tag="muscle_list")
    moment_arm: Names = setting(
        "A coordinate for its moment arms; by default all.", (), tag="moment_arm_coordinate_list"
    )
    joint: Names = setting("One for JointReaction; by default all.", (), tag="joint_names")
    reaction_on: _Side = setting("The body that takes it; child by default.", tag="apply_on_bodies")
    express_in: Text = setting(
        "The frame of reactions (child by default) and of points (ground): those, parent, or any.",
        tag="express_in_frame",
    )
    muscle_forces: Input = setting(
        "For JointReaction, in place of this run's static optimisation.", tag="forces_file"
    )
    body: Names = setting("One for BodyKinematics, or center_of_mass.", (), tag="bodies")
    body_axes: Either = setting(
        "Give its rates in its own axes.", tag="express_results_in_body_local_frame"
    )
    point: _Points = setting("For PointKinematics, in metres in that body.", tag="point")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._count_muscles_in()
        if not self.setup:
            self._assume_a_lab()

    def _setup(self) -> opensim.AnalyzeSetup:
        if not self.setup:
            return opensim.AnalyzeSetup(cutoff=_forces.WALK_CUTOFF, equilibrium=True)
        setup: opensim.AnalyzeSetup = self.read_setup(
            opensim.AnalyzeSetup, opensim.read_analyze_setup
        )
        return setup

    @functools.cached_property
    def whole(self) -> opensim.AnalyzeSetup:
        """`merged`, with the analyses and their folder as the settings change them."""
        setup = self.merged
        assert isinstance(setup, opensim.AnalyzeSetup)
        name = self.prefix or (setup.name if self.setup or not setup.motion else setup.motion.stem)
        if {"/", "\\"} & {*name, *"".join(self.point or ())}:
            raise LimbworkError(f"{option('prefix')} and the names of points can't hold a slash")
        chosen = self.analysis or (() if self.setup else _BY_DEFAULT)
        analyses = [x for x in setup.analyses if not chosen or type(x).__name__ in chosen]
        for kind in dict.fromkeys(chosen):
            if kind not in _KINDS:
                raise LimbworkError(unknown_name("analysis", kind, _KINDS))
            if kind != "PointKinematics" and all(type(x).__name__ != kind for x in analyses):
                own = {"frames": ("child",)} if kind == "JointReaction" else {}
                analyses.append(getattr(opensim, kind)(**own))
        analyses += [
            opensim.PointKinematics(
                point_name=key,
                body=body,
                point=tuple(point),
                columns=tuple(f"{key}_{x}" for x in "XYZ"),
            )
            for key, (body, point) in (self.point or {}).items()
        ]
        if "PointKinematics" in chosen and opensim.PointKinematics not in map(type, analyses):
            raise LimbworkError(f"PointKinematics needs a point; give {option('point')}")
        if not analyses:
            problem = _lacking(setup) if setup.lacking else "no analysis is switched on"
            problem += f"; name one with {option('analysis')}"
            raise FileError(setup.sources[0], problem) if setup.sources else LimbworkError(problem)
        changes: Values = self.given("output", "speeds")
        changes |= {"lacking": ()} if self.analysis else {}
        return replace(setup, name=name, analyses=tuple(map(self._changed, analyses)), **changes)

    def _changed(self, analysis: opensim.Analysis) -> opensim.Analysis:
        frames, sides = ((x,) if x else () for x in (self.express_in, self.reaction_on))
        frame = None if self.express_in in ("child", "parent") else self.express_in
        given: Values = {
            "MuscleAnalysis": {"muscles": self.muscle, "coordinates": self.moment_arm},
            "StaticOptimization": self.given("exponent", "physiology"),
            "JointReaction": {"joints": self.joint, "on": sides, "frames": frames}
            | self.given(forces="muscle_forces"),
            "BodyKinematics": {"bodies": self.body, "local": self.body_axes},
            "PointKinematics": {"frame": frame},
        }.get(type(analysis).__name__, {}) | self.given("step_interval")
        return replace(analysis, **{k: v for k, v in given.items() if v not in (None, ())})


def run(settings: AnalyzeSettings) -> Result:
    """Muscles' activations and forces, and the loads that joints bear, from a motion.

    SETUP is an OpenSim Analyze setup. The options override it, or stand in for it: angles and loads
    are then filtered at 6 Hz, and force plates go to the feet that stand on them.
    """
    setup = settings.whole
    _report_lacking(setup)
    model, states = _forces.read_motion(settings, *settings.require(setup, "model", "motion"))
    _muscles.report_exclusions(settings, model)
    kinetic = any(type(each).__name__ in _BY_DEFAULT for each in setup.analyses)
    with _core.accepting(*() if kinetic else ("no-loads", "forces-not-modelled")):
        forces = _forces.solve_motion(settings, model, states)
    speeds, reading = None, settings.reading(MotionReading)
    if file := setup.speeds or (setup.from_states and not settings.chosen_filter and setup.motion):
        speeds = kinetics.read_speeds(file, model, bare=bool(setup.speeds), **reading)
    if setup.speeds and not speeds:
        raise FileError(setup.speeds, "no column is named after a coordinate of the model")
    if setup.sources and not setup.from_states:
        states = states.select([])  # OpenSim takes nothing but coordinates from such a file
    motion = kinetics.loaded_motion(forces, speeds=speeds, damping=settings.damping)
    trial = _analyses.Trial(settings, setup, forces, motion, states)
    tables = trial.write()
    return Result(tables, trial.describe(), lambda: {"figures": trial.figures()})


def _lacking(setup: opensim.AnalyzeSetup) -> str:
    return f"Limbwork has no {listed(setup.lacking, 30)}, only {', '.join(_KINDS)}"


def _report_lacking(setup: opensim.AnalyzeSetup) -> None:
    if setup.lacking:
        message = f"{_lacking(setup)}. The setup's others are run"
        _core.warn("analysis-lacking", message, analyses=[*setup.lacking])
    if setup.controllers:
        message = (
            f"the setup's {listed(setup.controllers)} is not applied: accelerations are those of "
            "the motion, and activations those of its states"
        )
        _core.warn("setting-ignored", message, tag="ControllerSet")


def _outputs(settings: AnalyzeSettings) -> list[tuple[Any, ...]]:
    return _analyses.outputs(settings.whole)


def _prepare(keys: Values, study: Values) -> Values | None:
    """A setup lends its analyses and its forces; the motion and the loads are each trial's."""
    asked_for = study["analyze"] or keys.keys() - declared(_predicting.PredictingSettings)
    if study["analyze"] is False or not asked_for:
        return None
    if named := keys.keys() & {"speeds", "muscle_forces"}:
        raise LimbworkError(f"a study finds {listed(sorted(named))} for each trial; leave it out")
    keys = _study_loads.as_in_id("analyze", keys, study)
    settings = AnalyzeSettings(**keys)
    if settings.setup:
        keys["setup"] = _template(settings._setup())
    setup = AnalyzeSettings(**keys).whole
    own = next((x for x in setup.analyses if isinstance(x, opensim.StaticOptimization)), None)
    if own and not (study["model"].muscles or settings.force_files):
        raise LimbworkError("the model has no muscles to analyse; use an osim that has")
    if own and own.muscles and study["model"].muscles:
        shared = {"force_set": settings.force_files, "reserves": settings.reserve_strength}
        shared |= {"replace_forces": settings.replaces_forces, "passive": settings.passive}
        shared |= {"exponent": own.exponent, "physiology": own.physiology, "muscles": True}
        study["muscle_settings"] = shared
    return keys


def _template(setup: opensim.AnalyzeSetup) -> opensim.AnalyzeSetup:
    """Without what belongs to one trial. Its file of forces gives way to an optimisation."""
    analyses = [replace(x, forces=None) if hasattr(x, "forces") else x for x in setup.analyses]  # type: ignore[call-arg]
    if tuple(analyses) != setup.analyses and opensim.StaticOptimization not in map(type, analyses):
        analyses.insert(0, opensim.StaticOptimization())
    kept = ("force_sets", "replace_forces", "lacking", "controllers", "sources")
    return opensim.AnalyzeSetup(
        analyses=tuple(analyses), equilibrium=True, **{key: getattr(setup, key) for key in kept}
    )


def _wire(keys: Values, trial: Values) -> Values:
    return {"prefix": Path(trial["markers"]).stem} | _study_loads.wire_loads(keys, trial)


_IN_STUDY = InStudy("analyze", _forces.TAKES, _prepare, _wire)
STEP = Step("analyze", AnalyzeSettings, run, _outputs, _muscles.named_files, _IN_STUDY)
