"""OpenSim's Analyze setup, as frozen data: the trial, and each analysis that it asks for."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from limbwork._core import PathLike
from limbwork.formats.opensim._settings import WHOLE_TRIAL, Settings, with_sources
from limbwork.formats.opensim._setups import IdSetup, positive, results_directory

ALL = ("all",)

_COMMON = "on start_time end_time step_interval in_degrees"
_INTEGRATOR = (
    "output_precision maximum_number_of_integrator_steps maximum_integrator_step_size "
    "minimum_integrator_step_size integrator_error_tolerance integrator_fine_tolerance "
    "use_specified_dt external_loads_model_kinematics_file "
    "lowpass_cutoff_frequency_for_load_kinematics"
)


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """What all analyses have. ``name`` is part of their files' names.

    Attributes:
        step_interval: Report every so many frames, with the first and the last.
        in_degrees: Of the kinematics that are written.
    """

    name: str
    step_interval: int = 1
    in_degrees: bool = True


@dataclass(frozen=True, kw_only=True)
class MuscleAnalysis(Analysis):
    """Lengths, speeds, forces and powers of ``muscles``, and moments about ``coordinates``."""

    name: str = "MuscleAnalysis"
    muscles: tuple[str, ...] = ALL
    coordinates: tuple[str, ...] = ALL


@dataclass(frozen=True, kw_only=True)
class StaticOptimization(Analysis):
    """Activations. Without ``muscles``, an actuator on each coordinate takes their place."""

    name: str = "StaticOptimization"
    muscles: bool = True
    exponent: float = 2.0
    physiology: bool = True


@dataclass(frozen=True, kw_only=True)
class JointReaction(Analysis):
    """Joints' loads. ``on`` and ``frames`` have one entry, or one for each joint."""

    name: str = "JointReaction"
    forces: Path | None = None
    joints: tuple[str, ...] = ALL
    on: tuple[str, ...] = ("child",)
    frames: tuple[str, ...] = ("ground",)


@dataclass(frozen=True, kw_only=True)
class BodyKinematics(Analysis):
    """Bodies' centres of mass and orientations; ``local`` gives rates in their own axes."""

    name: str = "BodyKinematics"
    bodies: tuple[str, ...] = ALL
    local: bool = False


@dataclass(frozen=True, kw_only=True)
class PointKinematics(Analysis):
    """A point, in metres in ``body``, as seen from ``frame``, and its three columns' names."""

    name: str = "PointKinematics"
    point_name: str = "NONAME"
    body: str = "ground"
    point: tuple[float, ...] = (0.0, 0.0, 0.0)
    frame: str = "ground"
    columns: tuple[str, ...] = ("state_0", "state_1", "state_2")  # as OpenSim heads them


@dataclass(frozen=True, kw_only=True)
class Kinematics(Analysis):
    """The coordinates as filtered, with their speeds and accelerations."""

    name: str = "Kinematics"
    coordinates: tuple[str, ...] = ALL


@dataclass(frozen=True, kw_only=True)
class AnalyzeSetup(IdSetup):
    """The settings of OpenSim's Analyze tool. ``output`` is the folder of its results.

    Attributes:
        motion: The file of states if there is one, and else that of coordinates.
        from_states: It is one of states, whose speeds and activations count.
        speeds: A file of the coordinates' speeds.
        force_sets: Files of further forces, or with ``replace_forces`` of all of them.
        equilibrium: Balance each muscle's fibres with its tendon, whatever the states say.
        analyses: Those that are switched on.
        lacking: Those that Limbwork does not have, each by its name and kind.
        controllers: Those that are switched on, likewise.
    """

    from_states: bool = False
    speeds: Path | None = None
    force_sets: tuple[Path, ...] = ()
    replace_forces: bool = False
    equilibrium: bool = False
    analyses: tuple[Analysis, ...] = ()
    lacking: tuple[str, ...] = ()
    controllers: tuple[str, ...] = ()


@with_sources
def read_analyze_setup(path: PathLike) -> AnalyzeSetup:
    """Read an AnalyzeTool file."""
    tool = Settings.held_in(path, "AnalyzeTool").expect(
        "model_file replace_force_set force_set_files results_directory initial_time final_time "
        "solve_for_equilibrium_for_auxiliary_states AnalysisSet ControllerSet external_loads_file "
        "states_file coordinates_file speeds_file lowpass_cutoff_frequency_for_coordinates",
        unused=_INTEGRATOR,
    )
    start = tool.number("initial_time", WHOLE_TRIAL[0], finite=False)
    end = tool.number("final_time", WHOLE_TRIAL[1], finite=False)
    if start > end:
        problem = f"<initial_time> is {start:g} s, after <final_time> at {end:g} s; swap them"
        raise tool.error(problem, "initial_time")
    asked = [each for each in tool.child("AnalysisSet").members() if each.flag("on", True)]
    states, force_sets = tool.file("states_file"), tool.files("force_set_files")
    return AnalyzeSetup(
        name=_for_a_file(tool, tool.name),
        model=tool.file("model_file"),
        motion=states or tool.file("coordinates_file"),
        from_states=bool(states),
        speeds=None if states else tool.file("speeds_file"),
        loads=tool.file("external_loads_file"),
        output=results_directory(tool),
        time_range=(start, end),
        cutoff=None if states else positive(tool, "lowpass_cutoff_frequency_for_coordinates"),
        force_sets=force_sets,
        replace_forces=tool.flag("replace_force_set", bool(force_sets)),
        equilibrium=tool.flag("solve_for_equilibrium_for_auxiliary_states", False),
        analyses=tuple(_READERS[x.tag](x, _common(x)) for x in asked if x.tag in _READERS),
        lacking=tuple(x.label for x in asked if x.tag not in _READERS),
        controllers=tuple(x.label for x in tool.child("ControllerSet").members() if _controls(x)),
    )


def _controls(controller: Settings) -> bool:
    named = controller.tag != "ControlSetController" or controller.text_of("controls_file")
    return bool(named) and controller.flag("enabled", not controller.flag("isDisabled"))


def _for_a_file(holder: Settings, name: str) -> str:
    if re.search(r"[/\\]", name):
        raise holder.error(f"'{name}' becomes part of a file's name; take its slashes out")
    return name


def _common(analysis: Settings) -> dict[str, Any]:
    """OpenSim's Analyze tool does not heed an analysis's own start and end."""
    interval = analysis.number("step_interval", 1)
    if interval < 1 or interval != math.floor(interval):
        problem = f"<step_interval> is {interval:g}; it must be a whole number from 1 up"
        raise analysis.error(problem, "step_interval")
    return {
        "name": _for_a_file(analysis, analysis.name),
        "step_interval": int(interval),
        "in_degrees": analysis.flag("in_degrees", True),
    }


def _names(analysis: Settings, tag: str, default: tuple[str, ...] = ALL) -> tuple[str, ...]:
    names = tuple(analysis.text_of(tag).split())
    return ALL if default is ALL and "all" in map(str.lower, names) else names or default


def _muscles(analysis: Settings, common: dict[str, Any]) -> Analysis:
    analysis.expect(f"{_COMMON} muscle_list moment_arm_coordinate_list compute_moments")
    about = _names(analysis, "moment_arm_coordinate_list") * analysis.flag("compute_moments", True)
    return MuscleAnalysis(**common, muscles=_names(analysis, "muscle_list"), coordinates=about)


def _optimization(analysis: Settings, common: dict[str, Any]) -> Analysis:
    analysis.expect(
        f"{_COMMON} use_model_force_set activation_exponent use_muscle_physiology",
        unused="optimizer_convergence_criterion optimizer_max_iterations",
    )
    return StaticOptimization(
        **common,
        muscles=analysis.flag("use_model_force_set", True),
        exponent=analysis.weight("activation_exponent", 2.0),
        physiology=analysis.flag("use_muscle_physiology", True),
    )


def _reactions(analysis: Settings, common: dict[str, Any]) -> Analysis:
    analysis.expect(f"{_COMMON} forces_file joint_names apply_on_bodies express_in_frame")
    joints, sides = _names(analysis, "joint_names"), _names(analysis, "apply_on_bodies", ("child",))
    on = tuple(analysis.choice("apply_on_bodies", x, ("child", "parent")) for x in sides)
    frames = _names(analysis, "express_in_frame", ("ground",))
    for tag, given in (("apply_on_bodies", on), ("express_in_frame", frames)):
        if joints != ALL and len(given) not in (1, len(joints)):
            problem = f"<{tag}> has {len(given)} entries; give one, or one for each of the joints"
            raise analysis.error(problem, tag)
    forces = analysis.file("forces_file")
    return JointReaction(**common, forces=forces, joints=joints, on=on, frames=frames)


def _bodies(analysis: Settings, common: dict[str, Any]) -> Analysis:
    local = "express_results_in_body_local_frame"
    analysis.expect(f"{_COMMON} bodies {local}")
    return BodyKinematics(**common, bodies=_names(analysis, "bodies"), local=analysis.flag(local))


def _point(analysis: Settings, common: dict[str, Any]) -> Analysis:
    analysis.expect(f"{_COMMON} body_name relative_to_body_name point_name point")
    frame = analysis.text_of("relative_to_body_name")
    return PointKinematics(
        **common,
        point_name=_for_a_file(analysis, analysis.text_of("point_name") or "NONAME"),
        body=analysis.text_of("body_name") or "ground",
        point=tuple(analysis.numbers("point", 0, 0, 0).tolist()),
        frame="ground" if frame.lower() in ("", "none") else frame,
    )


def _coordinates(analysis: Settings, common: dict[str, Any]) -> Analysis:
    analysis.expect(f"{_COMMON} coordinates")
    return Kinematics(**common, coordinates=_names(analysis, "coordinates"))


_READERS: dict[str, Callable[[Settings, dict[str, Any]], Analysis]] = {
    "MuscleAnalysis": _muscles,
    "StaticOptimization": _optimization,
    "JointReaction": _reactions,
    "BodyKinematics": _bodies,
    "PointKinematics": _point,
    "Kinematics": _coordinates,
}
