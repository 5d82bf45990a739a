"""What a trial's muscles do, as tables with the names and columns that OpenSim gives them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from limbwork._core import Floats, PathLike, warn
from limbwork.errors import FileError, LimbworkError, listed
from limbwork.formats.opensim import ALL, MuscleAnalysis
from limbwork.kinetics._files import read_loads
from limbwork.kinetics._loaded import LoadedMotion, at_times
from limbwork.kinetics._states import recorded_activations
from limbwork.kinetics._tables import chosen
from limbwork.model import Model
from limbwork.musculature import MuscleEffort, lengths, moment_arms, muscle_state
from limbwork.series import Series

# Each of OpenSim's files, with its attribute of `MuscleState` and its unit.
MUSCLE_TABLES = {
    "Length": ("length", "m"),
    "TendonLength": ("tendon_length", "m"),
    "FiberLength": ("fiber_length", "m"),
    "NormalizedFiberLength": ("normalized_fiber_length", ""),
    "PennationAngle": ("pennation_angle", "rad"),
    "FiberVelocity": ("fiber_velocity", "m/s"),
    "NormFiberVelocity": ("normalized_fiber_velocity", ""),
    "PennationAngularVelocity": ("pennation_angular_velocity", "rad/s"),
    "TendonForce": ("tendon_force", "N"),
    "FiberForce": ("fiber_force", "N"),
    "ActiveFiberForce": ("active_fiber_force", "N"),
    "PassiveFiberForce": ("passive_fiber_force", "N"),
    "ActiveFiberForceAlongTendon": ("active_fiber_force_along_tendon", "N"),
    "PassiveFiberForceAlongTendon": ("passive_fiber_force_along_tendon", "N"),
    "FiberActivePower": ("fiber_active_power", "W"),
    "FiberPassivePower": ("fiber_passive_power", "W"),
    "TendonPower": ("tendon_power", "W"),
    "MuscleActuatorPower": ("muscle_power", "W"),
}


def muscle_tables(
    model: Model, trial: LoadedMotion, states: Series, analysis: MuscleAnalysis
) -> dict[str, Series]:
    """`MUSCLE_TABLES`, then ``MomentArm_NAME`` and ``Moment_NAME`` for each coordinate.

    Args:
        model: The one whose reduction the trial's is, so that any coordinate can be named.
        states: The motion's file, which may hold activations.
    """
    if not model.muscles:
        raise LimbworkError(f"the model '{model.name}' has no muscles; use an osim that has")
    names = chosen("muscle", analysis.muscles, model.muscle_names)
    if analysis.muscles != ALL:
        model = replace(
            model, muscles=tuple(model.muscles[model.muscle_names.index(x)] for x in names)
        )
    values = _muscle_values(model.reduced(), trial, states)
    tables = {
        key: Series(trial.times, names, values[attribute], unit)
        for key, (attribute, unit) in MUSCLE_TABLES.items()
    }
    if about := chosen("coordinate", analysis.coordinates, model.dof_names):
        arms = moment_arms(model, model.expand(trial.q))
        turning = {x.dof or x.name for x in model.coordinates if x.kind != "translational"}
        for name in about:
            own = arms[..., model.dof_names.index(name)]
            units = ("m", "N*m") if name in turning else ("", "N")
            tables[f"MomentArm_{name}"] = Series(trial.times, names, own, units[0])
            tables[f"Moment_{name}"] = Series(
                trial.times, names, own * values["tendon_force"], units[1]
            )
    return tables


def _muscle_values(model: Model, trial: LoadedMotion, states: Series) -> dict[str, Floats]:
    """The attributes of `MuscleState`. Paths are of use even where forces are not modelled."""
    try:
        activations = recorded_activations(model, states, trial)
        return vars(muscle_state(model, trial.q, trial.qd, activations))
    except LimbworkError as error:
        length = lengths(model, trial.q)
        message = f"{error}. Only lengths and moment arms are given, and all else is NaN"
        warn("forces-not-modelled", message, forces=[*model.muscle_names])
        return {name: length * np.nan for name, _ in MUSCLE_TABLES.values()} | {"length": length}


def effort_tables(trial: LoadedMotion, effort: MuscleEffort, loads: Series) -> list[Series]:
    """Activations and controls in the order of the model's file; then forces, and the loads."""
    model, names = trial.model, [*effort.muscle_names, *effort.actuator_names]
    places = {each.name: i for i, each in enumerate(model.passed_over) if each.role != "other"}
    order = sorted(range(len(names)), key=lambda i: places.get(names[i], len(model.passed_over)))
    names = [names[i] for i in order]
    controls = np.hstack([effort.activations, effort.controls])[:, order]
    forces = np.hstack([effort.forces, effort.actuator_forces])[:, order]
    units = ["N" if name in effort.muscle_names else "" for name in names] + [*loads.units]
    return [
        Series(trial.times, names, controls),
        Series(trial.times, [*names, *loads.names], np.hstack([forces, loads.values]), units),
    ]


def read_forces(path: PathLike, model: Model, times: Floats) -> Floats:
    """(len(times), muscles + actuators) from a file. An actuator that it lacks is at rest."""
    table = read_loads(path)
    columns = {name.rpartition("/")[2]: i for i, name in enumerate(table.names)}
    names: Sequence[str] = [*model.muscle_names, *(each.name for each in model.actuators)]
    if absent := [name for name in model.muscle_names if name not in columns]:
        remedy = "name the forces of this model, as static optimisation writes them"
        raise FileError(path, f"there is no column for the muscles {listed(absent)}; {remedy}")
    first, last = table.times[[0, -1]].tolist()
    outside = np.isnan(at_times(table, table.times, times))
    spans = f"cover {first:g} to {last:g} s, but the motion {times[0]:g} to {times[-1]:g} s"
    if outside.all():
        raise FileError(path, f"these forces {spans}; name those of this trial")
    if outside.any():
        message = f"the forces in {path} {spans}; outside, the joints' loads are NaN"
        warn("loads-missing", message, covered=[first, last])
    forces = np.zeros((len(times), len(names)))
    for i, name in enumerate(names):
        if name in columns:
            forces[:, i] = at_times(table, table.values[:, columns[name]], times)
    return forces
