"""Tasks for the muscle arm, made of small parts. A part is any function that edits `Trials`."""

from limbwork.muscle.tasks._goals import (
    CentreOut,
    GoCue,
    Hold,
    MinimumJerk,
    MovingTarget,
    RandomReach,
)
from limbwork.muscle.tasks._named import NAMES, named
from limbwork.muscle.tasks._pen import LEADS, SETTLING, Scribble, Trace, check_reach
from limbwork.muscle.tasks._perturbations import Bump, CurlField, Fatigue, ForceField, Load
from limbwork.muscle.tasks._task import PERIOD, Task
from limbwork.muscle.tasks._trials import BODY_SENSES, Sense, Trials

__all__ = [
    "Bump",
    "CentreOut",
    "CurlField",
    "Fatigue",
    "ForceField",
    "GoCue",
    "Hold",
    "Load",
    "MinimumJerk",
    "MovingTarget",
    "RandomReach",
    "Scribble",
    "Sense",
    "Task",
    "Trace",
    "Trials",
    "named",
]
