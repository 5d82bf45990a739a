"""``limbwork id``."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from limbwork.errors import FileError, listed
from limbwork.tools import _forces, _predicting, _study_loads
from limbwork.tools import _settings as kinds
from limbwork.tools._parts import _core, filters, formats, kinetics, opensim, plots
from limbwork.tools._reading import SetupReading
from limbwork.tools._settings import Output, setting
from limbwork.tools._step import InStudy, Result, Step, Values, motion_file

_PARTS = ("q", "qd", "qdd", "inertial", "nonlinear")
_Parts = Annotated[Any, kinds.choice(*_PARTS, "all", collect=tuple)]


class IdSettings(_predicting.PredictingSettings, SetupReading):
    """The result is a `JointForces`. A setup or loads may be data; ``filter`` takes a `Filter`."""

    output: Output = setting("The joint forces: STO, CSV or NPZ.", tag="output_gen_force_file")
    loads_output: Output = setting("Write each foot's load as a MOT, with its ExternalLoads XML.")
    include: _Parts = setting("More columns to write; inertial is M·qdd, and nonlinear is N.", ())
    plot: Output = setting("Draw q, qd, qdd and the forces: PNG, SVG or PDF.")

    def _setup(self) -> formats.IdSetup:
        setup = self.read_setup(formats.IdSetup, formats.read_id_setup)
        return replace(setup, **self.given("output"))


def run(settings: IdSettings) -> Result:
    """Joint moments and forces from a motion, by inverse dynamics.

    SETUP is an OpenSim inverse-dynamics setup. The options override it, or stand in for it.
    """
    setup = settings.merged
    if setup.body_force_joints:
        tag = "joints_to_report_body_forces"
        _core.warn("setting-ignored", f"<{tag}> is not supported, and is ignored", tag=tag)
    result = _forces.solve(settings, *settings.require(setup, "model", "motion"))
    forces, parts = result.forces, _PARTS if "all" in settings.include else settings.include
    if setup.output:
        as_in_opensim = not parts and setup.output.suffix.lower() in (".sto", ".mot")
        table = (
            forces if as_in_opensim else result.trajectory.series(*dict.fromkeys([*parts, "tau"]))
        )
        _predicting.write_marked(setup.output, table, result)
    if path := settings.loads_output:
        loads, columns = result.applied_loads()
        _predicting.write_marked(path, columns, result)
        _core.write_text(path.with_suffix(".xml"), opensim.external_loads_text(loads, path.name))
    if settings.plot:
        plots.plot_trajectory(settings.plot, result.trajectory, split="inertial" in parts)
    return Result(result, _describe(settings, result), lambda: _findings(result))


def _describe(settings: IdSettings, result: kinetics.JointForces) -> list[str]:
    times, model = result.forces.times, result.trajectory.model
    lines = [
        f"{len(result.forces.names)} joint forces in {len(times)} frames from {times[0]:g} to "
        f"{times[-1]:g} s, by {settings.chosen_filter or filters.Filter()}"
    ]
    if settings.chosen_filter and (ends := result.trajectory.ends) is not None and ends.any():
        lines.append(f"less sure at the filter's ends: {_core.describe_runs(ends, times)}")
    measured = not result.prediction or result.prediction.partly
    if (reactions := result.reactions) and result.footwork and measured:
        hertz = settings.force_cutoff or 0
        lines.append(f"loads filtered at {hertz:g} Hz" if hertz > 0 else "loads not filtered")
        for foot, contacts in zip(result.footwork.feet.each, reactions.contacts, strict=True):
            when = listed(
                f"{first:.3f} to {last:.3f} s" for first, last in reactions.times[contacts]
            )
            lines += [f"{foot.body} on a plate: {when or 'never'}"] * (
                settings.loads == _forces.AUTO
            )
    lines += _predicting.describe(result)
    weight = model.total_mass * math.hypot(*model.gravity)
    for name, (rms, peak) in _forces.residuals(result).items():
        share = f" ({rms / weight:.0%} of the weight)" if rms and weight else ""
        unit = "N·m" if name == "moment" else f"N{share}"
        lines.append(f"root residual {name}: RMS {rms:.1f} {unit}, peak {peak:.1f}")
    return lines


def _findings(result: kinetics.JointForces) -> Values:
    model = result.trajectory.model
    columns = dict(zip(model.dof_names, result.trajectory.series("tau").names, strict=True))
    root = kinetics.floating_root(model)
    at_root = [model.dof_names[dof] for dof in (root.slides + root.turns if root else ())]
    figures = {"force": "residual_force_rms_N", "moment": "residual_moment_rms_Nm"}
    return {
        "figures": {figures[name]: rms for name, (rms, _) in _forces.residuals(result).items()}
        | _predicting.figures(result),
        "root_columns": [columns[name] for name in at_root],
        "joint_columns": [columns[x] for x in model.reduced().dof_names if x not in at_root],
    }


def _for_opensim(path: Path) -> None:
    if path.suffix.lower() not in (".mot", ".sto"):
        raise FileError(path, "OpenSim reads loads from a .mot or a .sto; end the name so")


def _outputs(settings: IdSettings) -> list[tuple[Any, ...]]:
    loads = settings.loads_output
    return [
        ("forces", settings.merged.output, motion_file),
        ("loads", loads, _for_opensim),
        ("external_loads", loads and loads.with_suffix(".xml")),
        ("plot", settings.plot, plots.picture_format),
    ]


def _prepare(keys: Values, study: Values) -> Values:
    settings = IdSettings(**keys)
    template = formats.IdSetup(exclude=settings.merged.exclude, sources=settings.merged.sources)
    keys = keys | _study_loads.prepare_loads(settings, study) | {"setup": template}
    study["id_settings"] = keys
    ground = settings.prediction["surroundings"], settings.predicts
    kinetics.check_surroundings(study["model"], _forces.named_feet(settings), *ground)
    on_feet = keys["loads"] in (_forces.AUTO, _forces.PREDICT) or settings.fill_steps
    return {"loads_output": "grf.mot"} | keys if on_feet else keys


_IN_STUDY = InStudy("id.sto", _forces.TAKES, _prepare, _study_loads.wire_loads, _forces.read_loads)
STEP = Step("id", IdSettings, run, _outputs, _forces.load_files, _IN_STUDY, needs="forces")
