"""Saying, in every result, which of its loads were measured and which predicted."""

from __future__ import annotations

from pathlib import Path

import limbwork
from limbwork.tools._parts import formats, kinetics, np


def write_marked(path: Path, table: limbwork.Series, forces: kinetics.JointForces) -> None:
    """Write a table that rests on these loads. Columns mark what a header can't tell."""
    prediction = forces.prediction
    if prediction and (prediction.partly or path.suffix.lower() not in (".mot", ".sto")):
        marks = prediction.marks(table.times)
        values = np.hstack([table.values, marks.values])
        table = limbwork.Series(
            table.times, table.names + marks.names, values, table.units + marks.units
        )
    formats.write_motion(path, table, remark=remark(forces))


def remark(forces: kinetics.JointForces) -> str:
    """For a file's header; empty if no load was to be predicted."""
    return str(forces.prediction or "")


def describe(forces: kinetics.JointForces) -> list[str]:
    """Lines for the terminal."""
    if not (prediction := forces.prediction):
        return []
    belt = f"a belt at {prediction.belt_speed:.2f} m/s" if prediction.belt_speed else "no belt"
    rests = "".join(f"; {name} rests at {x:.3f} m" for name, x in prediction.heights.items())
    return [str(prediction), f"the floor at {prediction.floor_height:.3f} m, with {belt}{rests}"]


def figures(forces: kinetics.JointForces) -> dict[str, float]:
    """For a study's summary: the share of the feet's impulse that is predicted."""
    if not (forces.prediction and (reactions := forces.reactions)):
        return {}
    sizes = np.linalg.norm(reactions.forces, axis=2)
    share = float((sizes * reactions.predicted).sum() / (sizes.sum() or 1))
    return {"loads_predicted_percent": 100 * share}
