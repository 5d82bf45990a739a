"""``limbwork id``."""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import limbwork
from limbwork.errors import FileError, LimbworkError, option
from limbwork.tools import _settings as kinds
from limbwork.tools._parts import _core, filters, formats, kinetics, np, plots
from limbwork.tools._reading import ModelReading, MotionReading, SetupReading
from limbwork.tools._settings import (
    Axis,
    Count,
    Input,
    Names,
    Output,
    Switch,
    setting,
)
from limbwork.tools._step import InStudy, Result, Step, Values, motion_file

LARGE_RESIDUAL = 0.1  # RMS, of body weight
_PARTS = ("q", "qd", "qdd", "inertial", "nonlinear")


def _parse_load(text: str) -> formats.ExternalForce:
    body, _, columns = text.partition("=")
    prefixes = [each.strip() for each in columns.split(",")]
    if not body or not columns or len(prefixes) > 3:
        raise ValueError(text)
    return formats.ExternalForce(body.strip(), *prefixes)


_Loads = Annotated[Any, kinds.parsed("BODY=FORCE[,POINT[,TORQUE]]", _parse_load, tuple)]
_Method = Annotated[Any, kinds.choice("spline", "central", "savgol", "butterworth")]
_Parts = Annotated[Any, kinds.choice(*_PARTS, "all", collect=tuple)]


class IdSettings(SetupReading, ModelReading, MotionReading):
    """The result is a `JointForces`. A setup or loads may be data; ``filter`` takes a `Filter`."""

    motion: Input = setting("The coordinates: MOT, STO, CSV, NPY or NPZ.", tag="coordinates_file")
    output: Output = setting("The joint forces: STO, CSV or NPZ.", tag="output_gen_force_file")
    time_range: kinds.TimeRange = setting("Seconds to report, after filtering.", tag="time_range")
    method: _Method = setting("How to differentiate; with a cutoff butterworth, and else spline.")
    cutoff: Annotated[float | None, kinds.number("HZ")] = setting(
        "Of the low-pass; -1 for none.", tag="lowpass_cutoff_frequency_for_coordinates"
    )
    window: Count = setting("Of central (2) or savgol (35).", 0)
    order: Count = setting("Of savgol or butterworth (3).", 0)
    filter: Any = None
    loads: Input = setting("An OpenSim external-loads XML file.", tag="external_loads_file")
    load: _Loads = setting("Or a body, and its columns' prefixes, in the world's axes.", ())
    load_data: Input = setting("The loads' columns: MOT, STO, CSV or C3D.")
    no_loads: Switch = setting("Leave out the setup's loads.", False)
    exclude: Names = setting(
        "A force or group to leave out, or All, Actuators or Muscles (the default).",
        tag="forces_to_exclude",
    )
    fold_couplers: Switch = setting("Pass coupled joints' forces to their leaders.", False)
    up_axis: Axis = setting("Which way is up in the motion; gravity is turned to fit.")
    loads_up_axis: Axis = setting("The same for loads in other axes.")
    damping: Switch = setting("Also overcome the joints' viscous friction.", False)
    include: _Parts = setting("More columns to write; inertial is M·qdd, and nonlinear is N.", ())
    plot: Output = setting("Draw q, qd, qdd and the forces: PNG, SVG or PDF.")

    def __post_init__(self) -> None:
        vars(self)["loads"] = () if self.loads == "" else self.loads  # none, and not the setup's
        super().__post_init__()

    @functools.cached_property
    def merged(self) -> formats.IdSetup:
        """The setup, as the other settings change it."""
        setup = self.read_setup(formats.IdSetup, formats.read_id_setup)
        return replace(setup, **self.given("model", "motion", "output", "time_range", "exclude"))

    @functools.cached_property
    def chosen_filter(self) -> filters.Filter:
        """How the motion is differentiated."""
        from_setup = self.cutoff is None and self.method in (None, "butterworth")
        hertz = max((self.merged.cutoff if from_setup else self.cutoff) or 0.0, 0.0)
        method = self.method or ("butterworth" if hertz else "spline")
        return self.filter or filters.Filter(method, **self.given("window", "order"), cutoff=hertz)

    @functools.cached_property
    def external(self) -> formats.ExternalLoads:
        """The loads, wherever they were given."""
        if bool(self.loads) + bool(self.load) + self.no_loads > 1:
            keys = option("loads"), option("load"), option("no_loads")
            raise LimbworkError("give only one of {}, {} and {}".format(*keys))
        loads = self.merged.loads if self.loads is None else self.loads
        loads = self.load if self.load or self.no_loads else loads or ()
        if isinstance(loads, Path):
            loads = formats.read_external_loads(loads)
        elif not isinstance(loads, formats.ExternalLoads):
            loads = formats.ExternalLoads(tuple(loads))
        if self.load_data and not loads.forces:
            remedy = f"give {option('loads')} or {option('load')}"
            raise FileError(self.load_data, f"nothing says what its columns act on; {remedy}")
        return replace(loads, **self.given(data="load_data"))


def run(settings: IdSettings) -> Result:
    """Joint moments and forces from a motion, by inverse dynamics.

    SETUP is an OpenSim inverse-dynamics setup. The options override it, or stand in for it.
    """
    setup, loads = settings.merged, settings.external
    _core.note_inputs(*loads.sources)
    model_file, motion = settings.require(setup, "model", "motion")
    if setup.body_force_joints:
        tag = "joints_to_report_body_forces"
        _core.warn("setting-ignored", f"<{tag}> is not supported, and is ignored", tag=tag)
    model = settings.load_model(model_file)
    result = kinetics.joint_forces(
        model,
        kinetics.read_coordinates(motion, model, **settings.reading(MotionReading)),
        filter=settings.chosen_filter,
        loads=loads.forces,
        load_data=_read_loads(settings),
        time_range=setup.time_range,
        exclude=setup.exclude,
        **settings.given("fold_couplers", "up_axis", "loads_up_axis", "damping"),
    )
    forces, parts = result.forces, _PARTS if "all" in settings.include else settings.include
    if setup.output:
        as_in_opensim = not parts and setup.output.suffix.lower() in (".sto", ".mot")
        table = (
            forces if as_in_opensim else result.trajectory.series(*dict.fromkeys([*parts, "tau"]))
        )
        formats.write_motion(setup.output, table)
    if settings.plot:
        plots.plot_trajectory(settings.plot, result.trajectory, split="inertial" in parts)
    lines = [
        f"{len(forces.names)} joint forces in {len(forces)} frames from {forces.times[0]:g} to "
        f"{forces.times[-1]:g} s, by {settings.chosen_filter}"
    ]
    for name, (rms, peak) in _residuals(result).items():
        share = f" ({_weight_share(result):.0%} of the weight)" * bool(_weight_share(result))
        unit = "N·m" if name == "moment" else f"N{share}"
        lines.append(f"root residual {name}: RMS {rms:.1f} {unit}, peak {peak:.1f}")
    return Result(result, lines, lambda: _findings(result, bool(loads.forces)))


def _read_loads(settings: IdSettings) -> limbwork.Series | None:
    loads = settings.external
    return kinetics.read_loads(loads.data) if loads.forces and loads.data else None


def _residuals(result: kinetics.JointForces) -> dict[str, tuple[float, float]]:
    """The RMS and the peak of the root's "force" and "moment", where they are known."""
    return {
        name: (math.sqrt(np.mean(known**2)), float(known.max()))
        for name, sizes in (("force", result.residual_force), ("moment", result.residual_moment))
        if sizes is not None and len(known := sizes[np.isfinite(sizes)])
    }


def _weight_share(result: kinetics.JointForces) -> float:
    weight = result.trajectory.model.total_mass * math.hypot(*result.trajectory.model.gravity)
    return _residuals(result).get("force", (0.0,))[0] / weight if weight else 0.0


def _findings(result: kinetics.JointForces, loaded: bool) -> Values:
    if loaded and (share := _weight_share(result)) > LARGE_RESIDUAL:
        message = (
            f"the root residual is {100 * share:.0f} % of body weight; check the mass, and that "
            "the ground reactions hold every contact of this trial"
        )
        _core.warn("large-residual", message, share=share)
    model = result.trajectory.model
    columns = dict(zip(model.dof_names, result.trajectory.series("tau").names, strict=True))
    root = kinetics.floating_root(model)
    at_root = [model.dof_names[dof] for dof in (root.slides + root.turns if root else ())]
    figures = {"force": "residual_force_rms_N", "moment": "residual_moment_rms_Nm"}
    return {
        "figures": {figures[name]: rms for name, (rms, _) in _residuals(result).items()},
        "root_columns": [columns[name] for name in at_root],
        "joint_columns": [columns[x] for x in model.reduced().dof_names if x not in at_root],
    }


def _inputs(settings: IdSettings) -> list[Any]:
    return [*settings.external.sources, settings.external.data]


def _outputs(settings: IdSettings) -> list[tuple[Any, ...]]:
    plot = "plot", settings.plot, plots.picture_format
    return [("forces", settings.merged.output, motion_file), plot]


def _prepare(keys: Values, study: Values) -> Values:
    settings, pattern = IdSettings(**keys), study["ground_reactions"]
    setup, loads = settings.merged, formats.ExternalLoads()
    named = not settings.no_loads and bool(settings.loads or settings.load or setup.loads)
    if named and not pattern:
        remedy = f"find each trial's with {option('load_data')}"
        raise LimbworkError(f"the setups have external loads; {remedy}")
    if pattern and not settings.no_loads and not pattern.lower().endswith(".xml"):
        if not named:
            raise LimbworkError(
                f"nothing says which bodies the {option('load_data')} act on; name an "
                "ExternalLoads file under `setups.loads`, or match each trial's own .xml"
            )
        loads = replace(settings.external, data=None)
    template = formats.IdSetup(exclude=setup.exclude, sources=setup.sources)
    return keys | {"setup": template, "filter": settings.chosen_filter, "loads": loads, "load": ()}


def _wire(keys: Values, trial: Values) -> Values:
    reactions: Path | None = keys.pop("load_data")
    if reactions is None or keys.get("no_loads"):
        return keys | {"loads": (), "loads_up_axis": None}
    if reactions.suffix.lower() != ".xml":
        loads = replace(keys["loads"], data=reactions)
    elif (loads := formats.read_external_loads(reactions)).data is None:
        raise FileError(reactions, "no file of forces is named; fill in <datafile>")
    return {"loads_up_axis": trial.get("up_axis")} | keys | {"loads": loads}


_TAKES = {"model": "model", "motion": "smoothed", "load_data": "reactions"}
_IN_STUDY = InStudy("id.sto", _TAKES, _prepare, _wire, _read_loads)
STEP = Step("id", IdSettings, run, _outputs, _inputs, _IN_STUDY, needs="forces")
