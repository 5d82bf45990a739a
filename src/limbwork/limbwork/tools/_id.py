"""``limbwork id``."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import limbwork
from limbwork.errors import FileError, LimbworkError, PathLike, option
from limbwork.tools import _settings as kinds
from limbwork.tools._parts import _core, filters, formats, kinetics, np, opensim, plots
from limbwork.tools._reading import ModelReading, MotionReading
from limbwork.tools._settings import INPUT, SWITCH, setting
from limbwork.tools._step import InStudy, Result, Step, Values, given, motion_file

LARGE_RESIDUAL = 0.1  # RMS, of body weight
_PARTS = ("q", "qd", "qdd", "inertial", "nonlinear")


def _parse_load(text: str) -> formats.ExternalForce:
    body, _, columns = text.partition("=")
    prefixes = [each.strip() for each in columns.split(",")]
    if not body or not columns or len(prefixes) > 3:
        raise ValueError(text)
    return formats.ExternalForce(body.strip(), *prefixes)


@dataclass(frozen=True, kw_only=True)
class IdSettings(ModelReading, MotionReading):
    """The result is a `JointForces`. A setup or loads may be data; ``filter`` takes a `Filter`."""

    setup: formats.IdSetup | PathLike | None = setting(INPUT, "An OpenSim ID setup.", flag="SETUP")
    motion: PathLike | None = setting(
        INPUT, "The coordinates: MOT, STO, CSV, NPY or NPZ.", tag="coordinates_file"
    )
    output: PathLike | None = setting(
        kinds.OUTPUT,
        "The joint forces: STO, CSV or NPZ.",
        tag="output_gen_force_file",
    )
    time_range: tuple[float, float] | None = setting(
        kinds.TIME_RANGE, "Seconds to report; the whole motion is filtered.", tag="time_range"
    )
    method: str | None = setting(
        kinds.choice("spline", "central", "savgol", "butterworth"),
        "How to differentiate. By default butterworth if there is a cutoff, and else spline.",
    )
    cutoff: float | None = setting(
        kinds.number("HZ"),
        "Of the low-pass on the coordinates; -1 for none.",
        tag="lowpass_cutoff_frequency_for_coordinates",
    )
    window: int = setting(kinds.COUNT, "Of central (2) or savgol (35).", 0)
    order: int = setting(kinds.COUNT, "Of savgol or butterworth (3).", 0)
    filter: filters.Filter | None = None
    loads: PathLike | formats.ExternalLoads | Sequence[formats.ExternalForce] | None = setting(
        INPUT, "An OpenSim external-loads XML file.", tag="external_loads_file"
    )
    load: Sequence[formats.ExternalForce] = setting(
        kinds.parsed("BODY=FORCE[,POINT[,TORQUE]]", _parse_load, tuple),
        "In place of that file: a body, and its columns' prefixes, in the world's axes.",
        (),
    )
    load_data: PathLike | None = setting(INPUT, "The loads' columns: MOT, STO, CSV or C3D.")
    no_loads: bool = setting(SWITCH, "Leave out the setup's loads.", False)
    exclude: Sequence[str] | None = setting(
        kinds.names("NAME"),
        "A force or group to leave out, or All, Actuators or Muscles (the default).",
        tag="forces_to_exclude",
    )
    fold_couplers: bool = setting(
        SWITCH, "Report only independent coordinates, with the forces of their followers.", False
    )
    up_axis: str | None = setting(kinds.AXIS, "Which way is up in the motion; gravity is turned.")
    loads_up_axis: str | None = setting(kinds.AXIS, "The same for loads in other axes.")
    damping: bool = setting(SWITCH, "Also overcome the joints' viscous friction.", False)
    include: Sequence[str] = setting(
        kinds.choice(*_PARTS, "all", collect=tuple),
        "More columns to write; inertial is M·qdd, and nonlinear is N.",
        (),
    )
    plot: PathLike | None = setting(
        kinds.OUTPUT, "Draw q, qd, qdd and the forces: PNG, SVG or PDF."
    )

    @functools.cached_property
    def merged(self) -> formats.IdSetup:
        """The setup, as the other settings change it."""
        setup = self.setup or formats.IdSetup()
        setup = setup if isinstance(setup, formats.IdSetup) else formats.read_id_setup(setup)
        return replace(setup, **given(self, "model", "motion", "output", "time_range", "exclude"))

    @functools.cached_property
    def chosen_filter(self) -> filters.Filter:
        """How the motion is differentiated."""
        from_setup = self.cutoff is None and self.method in (None, "butterworth")
        hertz = max((self.merged.cutoff if from_setup else self.cutoff) or 0.0, 0.0)
        method = self.method or ("butterworth" if hertz else "spline")
        return self.filter or filters.Filter(
            method, window=self.window, order=self.order, cutoff=hertz
        )

    @functools.cached_property
    def external(self) -> formats.ExternalLoads:
        """The loads, wherever they were given."""
        if bool(self.loads) + bool(self.load) + self.no_loads > 1:
            keys = option("loads"), option("load"), option("no_loads")
            raise LimbworkError("give only one of {}, {} and {}".format(*keys))
        loads = self.merged.loads if self.loads is None else self.loads
        loads = self.load if self.load or self.no_loads else loads or ()
        if isinstance(loads, Sequence) and not isinstance(loads, str):
            loads = formats.ExternalLoads(tuple(loads))
        loads = (
            loads
            if isinstance(loads, formats.ExternalLoads)
            else formats.read_external_loads(loads)
        )
        if self.load_data and not loads.forces:
            remedy = f"give {option('loads')} or {option('load')}"
            raise FileError(self.load_data, f"nothing says what its columns act on; {remedy}")
        return replace(loads, **given(self, data="load_data"))


def run(settings: IdSettings) -> Result:
    """Joint moments and forces from a motion, by inverse dynamics.

    SETUP is an OpenSim inverse-dynamics setup. The options override it, or stand in for it.
    """
    setup, loads = settings.merged, settings.external
    _core.note_inputs(*setup.sources, *loads.sources)
    if setup.model is None or setup.motion is None:
        what, key = ("model", "model") if setup.model is None else ("coordinates file", "motion")
        raise opensim.missing_input(setup, what, key)
    if setup.body_force_joints:
        tag = "joints_to_report_body_forces"
        _core.warn(
            "setting-ignored", f"{tag} is not supported, so no body forces are written", tag=tag
        )
    model = settings._read_model(
        formats.load_model, setup.model, floating_base=settings.floating_base
    )
    result = kinetics.joint_forces(
        model,
        kinetics.read_coordinates(setup.motion, model, **settings._reading(MotionReading)),
        filter=settings.chosen_filter,
        loads=loads.forces,
        load_data=_read_loads(settings),
        time_range=setup.time_range,
        exclude=setup.exclude,
        fold_couplers=settings.fold_couplers,
        up_axis=settings.up_axis,
        loads_up_axis=settings.loads_up_axis,
        damping=settings.damping,
    )
    forces, parts = result.forces, _PARTS if "all" in settings.include else settings.include
    if setup.output:
        as_in_opensim = not parts and setup.output.suffix.lower() in (".sto", ".mot")
        columns = dict.fromkeys([*parts, "tau"])
        formats.write_motion(
            setup.output, forces if as_in_opensim else result.trajectory.series(*columns)
        )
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
    setup, loads = settings.merged, settings.external
    return [*setup.sources, setup.model, setup.motion, *loads.sources, loads.data]


def _outputs(settings: IdSettings) -> list[tuple[Any, ...]]:
    return [
        ("forces", settings.merged.output, motion_file),
        ("plot", settings.plot, plots.picture_format),
    ]


def _prepare(keys: Values, study: Mapping[str, Any]) -> Values:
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


def _wire(keys: Values, trial: Mapping[str, Any]) -> Values:
    keys = keys | {"model": trial["model"], "motion": trial.get("smoothed")}
    reactions: Path | None = trial["reactions"]
    if reactions is None or keys.get("no_loads"):
        return keys | {"loads": (), "loads_up_axis": None}
    if reactions.suffix.lower() != ".xml":
        loads = replace(keys["loads"], data=reactions)
    elif (loads := formats.read_external_loads(reactions)).data is None:
        raise FileError(reactions, "no file of forces is named; fill in <datafile>")
    return {"loads_up_axis": trial.get("up_axis")} | keys | {"loads": loads}


_SUPPLIED = {"model": "model", "motion": "trials", "load_data": "ground_reactions"}
STEP = Step(
    "id",
    IdSettings,
    run,
    _outputs,
    _inputs,
    InStudy("id", "id.sto", _prepare, _wire, _SUPPLIED, _read_loads),
    needs="forces",
)
