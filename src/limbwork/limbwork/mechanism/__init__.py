"""Closed mechanisms from a robot's model file: between their joints and their motors."""

from limbwork.mechanism import _control as control
from limbwork.mechanism._calibration import (
    Calibration,
    NotLoggedError,
    Parameter,
    calibrate,
    read_log,
)
from limbwork.mechanism._check import (
    LONGEST_ROD,
    MOST_ROD_RESIDUAL,
    MOST_ROUND_TRIP_ERROR,
    WORST_CONDITION,
    Check,
    check_mechanism,
    condition,
    in_words,
    is_legal,
    joint_grid,
)
from limbwork.mechanism._clamp import clamp, limits_of
from limbwork.mechanism._control import MODES, TICK, Inputs, Interlock, Status, Supervisor
from limbwork.mechanism._export import Limits, c_header, write_c
from limbwork.mechanism._linkage import End, Linkage, Loop, Step, Variable, as_point
from limbwork.mechanism._load import chosen, load_mechanism, load_mechanisms
from limbwork.mechanism._map import DriveResult, MechanismMap, MechanismResult
from limbwork.mechanism._mechanism import Drive, Mechanism
from limbwork.mechanism._save import save_mechanism
from limbwork.mechanism._serial import SerialView, serial_view
from limbwork.mechanism._serial_report import SerialReport, write_serial_table

__all__ = [
    "Calibration",
    "Check",
    "DriveResult",
    "Mechanism",
    "MechanismMap",
    "MechanismResult",
    "Parameter",
    "SerialView",
    "Status",
    "c_header",
    "calibrate",
    "check_mechanism",
    "clamp",
    "load_mechanism",
    "load_mechanisms",
    "read_log",
    "save_mechanism",
    "serial_view",
]
