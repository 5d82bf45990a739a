"""Closed mechanisms from a robot's model file: between their joints and their motors."""

from limbwork.mechanism import _control as control
from limbwork.mechanism._check import Check, check_mechanism, condition, is_legal, joint_grid
from limbwork.mechanism._clamp import clamp, limits_of
from limbwork.mechanism._control import MODES, TICK, Inputs, Interlock, Status, Supervisor
from limbwork.mechanism._load import load_mechanism, load_mechanisms
from limbwork.mechanism._map import DriveResult, MechanismMap, MechanismResult
from limbwork.mechanism._mechanism import Mechanism

__all__ = [
    "Check",
    "DriveResult",
    "Mechanism",
    "MechanismMap",
    "MechanismResult",
    "Status",
    "check_mechanism",
    "clamp",
    "load_mechanism",
    "load_mechanisms",
]
