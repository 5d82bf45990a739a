"""What OpenSim's files of states hold besides coordinates."""

from typing import Any

import numpy as np

from limbwork._core import CODES, Floats, PathLike, accepting
from limbwork.formats.recordings import in_si
from limbwork.kinetics._files import read_coordinates
from limbwork.kinetics._loaded import LoadedMotion, at_times
from limbwork.model import Model
from limbwork.musculature import muscle_state
from limbwork.series import Series


def _column(states: Series, owner: str, state: str, *older: str) -> int | None:
    """Since OpenSim 4 a state has a path, such as /forceset/soleus/activation."""
    names = (f"{owner}/{state}", *older)
    found = (i for i, x in enumerate(states.names) if x in names or x.endswith(f"/{names[0]}"))
    return next(found, None)


def read_speeds(path: PathLike, model: Model, *, bare: bool, **reading: Any) -> Series | None:
    """The speeds in a file of states, by dof. A ``bare`` file names them like coordinates."""
    with accepting(*() if bare else CODES):  # all was said when its coordinates were read
        table, names, values = read_coordinates(path, model, **reading, keep_units=True), [], []
    for each in (x for x in model.coordinates if x.dof is not None):
        column = _column(table, each.name, "speed", f"{each.name}_u", *[each.name] * bare)
        if column is not None:
            own = dict(zip(table.names, table.units, strict=True)).get(each.name, "")
            names.append(each.dof or each.name)
            values.append(table.values[:, column] / in_si(table.units[column] or own)[1])
    return Series(table.times, names, np.transpose(values)) if names else None


def recorded_activations(model: Model, states: Series, trial: LoadedMotion) -> Floats | None:
    """(frames, muscles), if ``states`` has any. A muscle that it lacks has its default."""
    columns = [_column(states, x, "activation", f"{x}.activation") for x in model.muscle_names]
    if {*columns} <= {None}:
        return None
    values = np.tile(muscle_state(model, model.default_q).activation, (len(trial.times), 1))
    for own, column in zip(values.T, columns, strict=True):
        if column is not None:
            own[:] = at_times(states, states.values[:, column], trial.times)
    return values


def recorded_tensions(states: Series, trial: LoadedMotion) -> Floats | None:
    """(frames, muscles) N at the activations in ``states``, if it has any."""
    if (activations := recorded_activations(trial.model, states, trial)) is None:
        return None
    return muscle_state(trial.model, trial.q, trial.qd, activations).tendon_force
