"""Predicted loads in the tools: their settings, and saying in every result which they are."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import click

import limbwork
from limbwork.tools import _forces
from limbwork.tools import _settings as kinds
from limbwork.tools._parts import formats, kinetics, np
from limbwork.tools._settings import Switch, setting
from limbwork.tools._step import Values

_Height = Annotated[float | None, kinds.number("M")]
_Speed = Annotated[float | None, kinds.number("M/S", min=0)]
_Ratio = Annotated[float | None, kinds.number("RATIO", min=0, min_open=True)]
_Touches = Annotated[Any, kinds.Kind(click.STRING, "NAME[:X,Y,Z...][@HEIGHT]", tuple)]


class PredictingSettings(_forces.ForceSettings):
    """For loads that come from the motion."""

    fill_steps: Switch = setting("Predict the loads of steps that missed the plates.", False)
    floor_height: _Height = setting("For predicted loads; by default it is found.")
    belt_speed: _Speed = setting("Of a treadmill, or 0 overground; by default it is found.")
    friction: _Ratio = setting("Of the contacts that bear predicted loads; by default 1.")
    contact: _Touches = setting(
        "A body, frame or marker that may bear load too, as on a seat; or a foot's own sole.", ()
    )
    grip: _Touches = setting("The same, if it can also pull.", ())

    @property
    def predicts(self) -> bool:
        return super().predicts or self.fill_steps

    @property
    def prediction(self) -> Values:
        touches = [
            kinetics.Touch.parse(each, grips=grips) if isinstance(each, str) else each
            for named, grips in ((self.contact, False), (self.grip, True))
            for each in named
        ]
        given = self.given("floor_height", "belt_speed", "friction")
        surroundings = kinetics.Surroundings(**given, touches=touches)
        return {"fill_steps": self.fill_steps, "surroundings": surroundings}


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
