"""OpenSim's scale, IK and ID setup files, as frozen data.

Every field has a default, so a setup can be made without a file, and `dataclasses.replace`
overrides any setting. Paths are resolved; None stands for an unassigned one.
"""

import math
from dataclasses import dataclass, field
from pathlib import Path

from limbwork._core import PathLike
from limbwork.formats._complaints import warn_in
from limbwork.formats.opensim._sets import (
    ManualFactors,
    Measurement,
    TaskSet,
    parse_factors,
    parse_measurements,
    parse_tasks,
)
from limbwork.formats.opensim._settings import WHOLE_TRIAL, Settings, with_sources

SCALING_STEPS = ("measurements", "manualScale")

_IK_TRIAL = "marker_file coordinate_file time_range output_motion_file"


@dataclass(frozen=True, kw_only=True)
class IkSetup:
    """The settings of inverse kinematics.

    Attributes:
        coordinates: The motion that gives the targets of "from_file" tasks.
        results_directory: Where reports go; ``output`` does not depend on it.
        time_range: Seconds.
        sources: The XML files that this was read from.
    """

    name: str = ""
    model: Path | None = None
    markers: Path | None = None
    coordinates: Path | None = None
    output: Path | None = None
    results_directory: Path | None = None
    time_range: tuple[float, float] = WHOLE_TRIAL
    tasks: TaskSet = field(default_factory=TaskSet)
    constraint_weight: float = math.inf
    accuracy: float = 1e-5
    report_errors: bool = True
    report_marker_locations: bool = False
    sources: tuple[Path, ...] = ()


@dataclass(frozen=True, kw_only=True)
class IdSetup:
    """The settings of inverse dynamics.

    Attributes:
        loads: An external-loads XML file.
        output: The file of joint forces, in the setup's results directory.
        time_range: Seconds.
        cutoff: Hz of the low-pass filter for the coordinates, or None for no filter.
        exclude: Forces and groups of forces to leave out, or "All", "Actuators" or "Muscles".
        body_force_joints: The joints at which OpenSim would report equivalent body forces.
        sources: The XML files that this was read from.
    """

    name: str = ""
    model: Path | None = None
    motion: Path | None = None
    loads: Path | None = None
    output: Path | None = None
    time_range: tuple[float, float] = WHOLE_TRIAL
    cutoff: float | None = None
    exclude: tuple[str, ...] = ("Muscles",)
    body_force_joints: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()


@dataclass(frozen=True, kw_only=True)
class PlacementSetup:
    """The settings for moving a scaled model's markers onto those of a static trial.

    Attributes:
        coordinates: The motion that gives the targets of "from_file" tasks.
        time_range: The seconds over which the markers are averaged.
        max_movement: Metres; a marker that moves further is reported. None for no limit.
        output, motion_output, marker_output: For the model, its static pose and its marker set.
    """

    apply: bool = False
    markers: Path | None = None
    coordinates: Path | None = None
    time_range: tuple[float, float] = WHOLE_TRIAL
    tasks: TaskSet = field(default_factory=TaskSet)
    max_movement: float | None = None
    output: Path | None = None
    motion_output: Path | None = None
    marker_output: Path | None = None


@dataclass(frozen=True, kw_only=True)
class ScaleSetup:
    """The settings for scaling a model to a person.

    Attributes:
        name: The scaled model's name.
        mass: The person's kg, or None to leave the total as scaling makes it.
        marker_set: A file of markers, which join the model's and replace those of the same name.
        apply: Whether to scale at all, or only to place markers.
        order: "measurements" and "manualScale"; the later overwrites the earlier's factors.
        measurements: None has them derived from the model's markers.
        factors: Manual ones: each body with its factors along x, y and z.
        markers, time_range: The static trial, and the seconds of it that are measured.
        preserve_mass_distribution: If false, each body's mass grows with its volume.
        output, factors_output: For the model before markers are placed, and for its factors.
        sources: The XML files that this was read from.
    """

    name: str = ""
    mass: float | None = None
    model: Path | None = None
    marker_set: Path | None = None
    apply: bool = True
    order: tuple[str, ...] = SCALING_STEPS
    measurements: tuple[Measurement, ...] | None = None
    factors: ManualFactors = ()
    markers: Path | None = None
    time_range: tuple[float, float] = WHOLE_TRIAL
    preserve_mass_distribution: bool = True
    output: Path | None = None
    factors_output: Path | None = None
    placement: PlacementSetup = field(default_factory=PlacementSetup)
    sources: tuple[Path, ...] = ()


@with_sources
def read_ik_setup(path: PathLike) -> IkSetup:
    """Read an InverseKinematicsTool file, or an IKTool file of OpenSim 1 and 2."""
    tool = Settings.held_in(path, "InverseKinematicsTool", "IKTool").expect(
        f"{_IK_TRIAL} model_file results_directory IKTaskSet IKTrialSet constraint_weight accuracy "
        "report_errors report_marker_locations",
        unused="input_directory optimizer_algorithm",
    )
    trials = tool.child("IKTrialSet").members("IKTrial")
    if len(trials) > 1:
        problem = f"this lists {len(trials)} trials, of which only the first is run, as in OpenSim"
        warn_in(path, "setting-ignored", problem, tag="IKTrial", trials=len(trials))
    trial = trials[0].expect(_IK_TRIAL, "include_markers notes") if trials else tool
    return IkSetup(
        name=tool.name,
        model=tool.file("model_file"),
        markers=trial.file("marker_file"),
        coordinates=trial.file("coordinate_file"),
        output=trial.file("output_motion_file", output=True),
        results_directory=results_directory(tool),
        time_range=trial.time_range(),
        tasks=parse_tasks(tool.child("IKTaskSet")),
        constraint_weight=tool.weight("constraint_weight", math.inf, finite=False),
        accuracy=tool.weight("accuracy", 1e-5),
        report_errors=tool.flag("report_errors", True),
        report_marker_locations=tool.flag("report_marker_locations", False),
    )


@with_sources
def read_id_setup(path: PathLike) -> IdSetup:
    """Read an InverseDynamicsTool file."""
    tool = Settings.held_in(path, "InverseDynamicsTool").expect(
        "results_directory model_file time_range forces_to_exclude external_loads_file "
        "coordinates_file lowpass_cutoff_frequency_for_coordinates output_gen_force_file "
        "joints_to_report_body_forces",
        unused="input_directory coordinates_in_degrees output_body_forces_file",
    )
    # OpenSim drops any folder from this name, and adds the suffix.
    name = tool.text_of("output_gen_force_file").replace("\\", "/").rpartition("/")[2]
    name = name or "inverse_dynamics"
    return IdSetup(
        name=tool.name,
        model=tool.file("model_file"),
        motion=tool.file("coordinates_file"),
        loads=tool.file("external_loads_file"),
        output=results_directory(tool) / (name if name.endswith(".sto") else f"{name}.sto"),
        time_range=tool.time_range(),
        cutoff=positive(tool, "lowpass_cutoff_frequency_for_coordinates"),
        exclude=tuple(tool.text_of("forces_to_exclude").split()),
        body_force_joints=tuple(tool.text_of("joints_to_report_body_forces").split()),
    )


@with_sources
def read_scale_setup(path: PathLike) -> ScaleSetup:
    """Read a ScaleTool file."""
    tool = Settings.held_in(path, "ScaleTool")
    unused = "height age notes results_directory input_directory"
    tool.expect("mass GenericModelMaker ModelScaler MarkerPlacer", unused=unused)
    maker = tool.child("GenericModelMaker").expect("model_file marker_set_file")
    scaler = tool.child("ModelScaler").expect(
        "apply scaling_order MeasurementSet ScaleSet marker_file time_range "
        "preserve_mass_distribution output_model_file output_scale_file",
        unused="output_joint_file output_muscle_file",
    )
    steps = scaler.text_of("scaling_order").split()
    return ScaleSetup(
        name=tool.name,
        mass=positive(tool, "mass"),
        model=maker.file("model_file"),
        marker_set=maker.file("marker_set_file"),
        apply=scaler.flag("apply", len(scaler) > 0),
        order=tuple(scaler.choice("scaling_order", step, SCALING_STEPS) for step in steps),
        measurements=parse_measurements(scaler.child("MeasurementSet")),
        factors=parse_factors(scaler.child("ScaleSet")),
        markers=scaler.file("marker_file"),
        time_range=scaler.time_range(),
        preserve_mass_distribution=scaler.flag("preserve_mass_distribution", False),
        output=scaler.file("output_model_file", output=True),
        factors_output=scaler.file("output_scale_file", output=True),
        placement=_placement(tool.child("MarkerPlacer")),
    )


def _placement(placer: Settings) -> PlacementSetup:
    placer.expect(
        "apply IKTaskSet marker_file coordinate_file time_range output_motion_file "
        "output_model_file output_marker_file max_marker_movement",
        unused="output_joint_file output_muscle_file optimizer_algorithm",
    )
    # This is in the marker file's unit, and nobody who stands still moves by a metre.
    movement = positive(placer, "max_marker_movement")
    return PlacementSetup(
        apply=placer.flag("apply", len(placer) > 0),
        markers=placer.file("marker_file"),
        coordinates=placer.file("coordinate_file"),
        time_range=placer.time_range(),
        tasks=parse_tasks(placer.child("IKTaskSet")),
        max_movement=movement / 1000 if movement and movement >= 1 else movement,
        output=placer.file("output_model_file", output=True),
        motion_output=placer.file("output_motion_file", output=True),
        marker_output=placer.file("output_marker_file", output=True),
    )


def results_directory(tool: Settings) -> Path:
    return tool.file("results_directory", output=True) or Path(tool.source).parent


def positive(settings: Settings, tag: str) -> float | None:
    """A number, where OpenSim writes -1 for none."""
    number = settings.number(tag, -1.0)
    return number if number > 0 else None
