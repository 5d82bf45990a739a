"""The analyses of ``limbwork analyze``: the files that each writes, and what it has to say."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import limbwork
from limbwork.errors import listed, option
from limbwork.tools import _muscles, _predicting
from limbwork.tools._parts import _core, filters, formats, kinetics, np, opensim

if TYPE_CHECKING:
    from limbwork.musculature import MuscleEffort

_PARTS = ("positions", "velocities", "accelerations")
_MOST_NAMED = 6


def _files(analysis: opensim.Analysis) -> dict[str, str]:
    """The ending of each file's name, with its kind. Moment arms depend on the model."""
    if isinstance(analysis, opensim.StaticOptimization):
        return {"activation": "activations", "force": "muscle_forces", "controls": "controls"}
    if isinstance(analysis, opensim.JointReaction):
        return {"ReactionLoads": "joint_loads"}
    if isinstance(analysis, opensim.MuscleAnalysis):
        return {ending: name for ending, (name, _) in kinetics.MUSCLE_TABLES.items()}
    if isinstance(analysis, opensim.BodyKinematics):
        axes = "bodyLocal" if analysis.local else "global"
        of, endings = "body", ["pos_global", f"vel_{axes}", f"acc_{axes}"]
    elif isinstance(analysis, opensim.PointKinematics):
        of, endings = "point", [f"{analysis.point_name}_{x}" for x in ("pos", "vel", "acc")]
    else:
        of, endings = "coordinate", ["q", "u", "dudt"]
    return {ending: f"{of}_{part}" for ending, part in zip(endings, _PARTS, strict=True)}


def _path(setup: opensim.AnalyzeSetup, analysis: opensim.Analysis, ending: str) -> Path:
    suffix = ".xml" if ending == "controls" else ".sto"
    return (setup.output or Path()) / f"{setup.name}_{analysis.name}_{ending}{suffix}"


def outputs(setup: opensim.AnalyzeSetup) -> list[tuple[Any, ...]]:
    """Each file's kind and path. A kind that recurs is numbered."""
    found: dict[str, Path] = {}
    for number, analysis in enumerate(setup.analyses if setup.output else (), start=1):
        for ending, kind in _files(analysis).items():
            found[f"{kind}_{number}" if kind in found else kind] = _path(setup, analysis, ending)
    return list(found.items())


@dataclass(eq=False)
class Trial:
    """Runs a setup's analyses on one motion, whose file's columns are ``states``."""

    settings: _muscles.MuscleSettings
    setup: opensim.AnalyzeSetup
    forces: kinetics.JointForces
    motion: kinetics.LoadedMotion
    states: limbwork.Series
    _efforts: dict[Path, MuscleEffort] = field(default_factory=dict)  # by their file of forces
    _loads: dict[str, float] = field(default_factory=dict)  # each joint's peak force in N
    _lines: list[str] = field(default_factory=list)

    def write(self) -> dict[str, limbwork.Series]:
        """Every table, by its file's name. They are written too, if there is a folder."""
        tables, analyses = {}, self.setup.analyses
        for each in sorted(analyses, key=lambda x: not isinstance(x, opensim.StaticOptimization)):
            rows = self._rows(each.step_interval)
            degrees = each.in_degrees and not isinstance(each, opensim.MuscleAnalysis)
            for ending, whole in self._tables(each).items():
                path, times = _path(self.setup, each, ending), whole.times[rows]
                table = limbwork.Series(times, whole.names, whole.values[rows], whole.units)
                tables[path.name] = table
                if self.setup.output:
                    _write(path, table, degrees, _predicting.remark(self.forces))
        return tables

    def _rows(self, interval: int) -> Any:
        """OpenSim counts frames from the start of the padding that it filters with."""
        times = self.motion.times
        padding = len(self.states) // 2 * bool(self.setup.sources and self.setup.cutoff)
        numbers = padding + np.searchsorted(self.states.times, times[0]) + np.arange(len(times))
        return (numbers % interval == 0) | np.isin(numbers, numbers[[0, -1]])

    def _tables(self, analysis: opensim.Analysis) -> dict[str, limbwork.Series]:
        if isinstance(analysis, opensim.MuscleAnalysis):
            return self._muscles(analysis)
        if isinstance(analysis, opensim.StaticOptimization):
            tables = self._optimization(analysis)
        elif isinstance(analysis, opensim.JointReaction):
            tables = [self._reactions(analysis)]
        elif isinstance(analysis, opensim.BodyKinematics):
            tables = kinetics.body_tables(self.motion, analysis)
        elif isinstance(analysis, opensim.PointKinematics):
            tables = kinetics.point_tables(self.motion, analysis)
        else:
            assert isinstance(analysis, opensim.Kinematics)
            tables = kinetics.coordinate_tables(self.forces.trajectory, self.motion, analysis)
        return dict(zip(_files(analysis), tables, strict=True))

    def _muscles(self, analysis: opensim.MuscleAnalysis) -> dict[str, limbwork.Series]:
        model = self.forces.trajectory.model
        tables = kinetics.muscle_tables(model, self.motion, self.states, analysis)
        self._note_equilibrium()
        if arms := sum(name.startswith("MomentArm_") for name in tables):
            files = _path(self.setup, analysis, "Moment*")
            self._lines.append(f"moment arms and moments about {arms} coordinates: {files}")
        return tables

    def _note_equilibrium(self) -> None:
        if not self.setup.equilibrium:
            message = (
                "each muscle's fibres were balanced with its tendon, though the setup does not ask "
                "for it. OpenSim would take their lengths from the states, or keep their defaults"
            )
            _core.warn("fibers-balanced", message)

    def _optimization(self, analysis: opensim.StaticOptimization) -> list[limbwork.Series]:
        effort = _muscles.optimize(self.settings, self.motion, analysis)
        if analysis.muscles:
            self._efforts[_path(self.setup, analysis, "force").resolve()] = effort
        loads = kinetics.load_table(self.forces, self.motion)
        activations, forces = kinetics.effort_tables(self.motion, effort, loads)
        return [activations, forces, activations]

    def _reactions(self, analysis: opensim.JointReaction) -> limbwork.Series:
        motion, every = self.motion, kinetics.joints_in_order(self.forces.trajectory.model)
        joints = every if analysis.joints == opensim.ALL else analysis.joints
        found = motion.reactions(
            self._tensions(analysis), joints=joints, on=analysis.on, frame=analysis.frames
        )
        peaks = np.fmax.reduce(np.linalg.norm(found.force, axis=2), axis=0).tolist()
        self._loads |= {x: y for x, y in zip(found.joints, peaks, strict=True) if not math.isnan(y)}
        return found.series(motion.times)

    def _tensions(self, analysis: opensim.JointReaction) -> Any:
        """Those of its file, or else of this run's optimisation, or else of the states."""
        motion, file = self.motion, analysis.forces
        tensions: Any
        if file and file.resolve() not in self._efforts:
            tensions = kinetics.read_forces(file, motion.model, motion.times)
        elif self._efforts:
            tensions = self._efforts[file.resolve() if file else next(iter(self._efforts))]
        elif (tensions := kinetics.recorded_tensions(self.states, motion)) is not None:
            self._note_equilibrium()
        if tensions is None or not motion.model.muscles:
            remedy = f"add {option('analysis', 'StaticOptimization')}, or give "
            remedy += option("muscle_forces") + " (forces_file)"
            message = (
                "these joint reactions count no muscle forces, so they are the net loads of "
                "inverse dynamics, and far less than living joints bear; "
            )
            _core.warn(
                "no-muscle-forces",
                message + (remedy if motion.model.muscles else "the model has no muscles"),
            )
        return tensions

    def figures(self) -> dict[str, float]:
        """For a study's summary."""
        figures = {}
        for effort in list(self._efforts.values())[:1]:
            if (known := np.isfinite(effort.activations)).any():
                left = np.abs(effort.actuator_tau + effort.shortfall)[:, _spanned(effort)]
                figures["activations_known_percent"] = 100 * float(known.mean())
                figures["peak_activation"] = float(effort.activations[known].max())
                figures["peak_reserve_Nm"] = float(np.nan_to_num(left).max(initial=0))
        if footwork := self.forces.footwork:
            legs = {body for foot in footwork.feet.each for body in foot.leg}
            for joint in (x.joint or x.name for x in footwork.model.bodies if x.name in legs):
                if joint in self._loads:
                    figures[f"peak_{joint}_load_BW"] = self._loads[joint] / footwork.weight
        return figures

    def describe(self) -> list[str]:
        """For the terminal."""
        times, figures = self.motion.times, self.figures()
        kinds = ", ".join(dict.fromkeys(type(each).__name__ for each in self.setup.analyses))
        lines = [
            f"{kinds} in {len(times)} frames from {times[0]:g} to {times[-1]:g} s, by "
            f"{self.settings.chosen_filter or filters.Filter()}",
            *_predicting.describe(self.forces),
        ]
        if "peak_activation" in figures:
            effort = next(iter(self._efforts.values()))
            peaks = np.nan_to_num(effort.activations).max(axis=0).tolist()
            most = _largest(dict(zip(effort.muscle_names, peaks, strict=True)), "{:.2f}")
            lines.append(f"peak activations: {most}")
            lines.append(f"peak moment left by the muscles: {figures['peak_reserve_Nm']:.3g} N·m")
        if self._loads:
            lines.append(f"peak joint forces: {_largest(self._loads, '{:.0f} N')}")
        if (self._efforts or self._loads) and (gaps := np.isnan(self.motion.tau).any(axis=1)).any():
            lines.append(f"NaN where a load is not known: {_core.describe_runs(gaps, times)}")
        return lines + self._lines


def _spanned(effort: MuscleEffort) -> Any:
    """The dofs at which muscles make more than rounding does."""
    return np.nan_to_num(np.abs(effort.muscle_tau)).max(axis=0) > 1e-6


def _largest(values: dict[str, float], form: str) -> str:
    names = sorted(values, key=lambda name: -values[name])[:_MOST_NAMED]
    return listed(f"{name} {form.format(values[name])}" for name in names)


def _write(path: Path, table: limbwork.Series, degrees: bool, remark: str) -> None:
    if path.suffix == ".xml":
        return _core.write_text(path, opensim.controls_text(table))
    # A file's header has one word for angles and all their rates.
    units = ["rad" if unit.startswith("rad") else "" for unit in table.units]
    table = limbwork.Series(table.times, table.names, table.values, units)
    return formats.write_motion(path, table, degrees=degrees, remark=remark)
