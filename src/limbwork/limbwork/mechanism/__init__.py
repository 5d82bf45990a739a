"""Closed mechanisms from a robot's model file: between their joints and their motors."""

from limbwork.mechanism import _control as control
from limbwork.mechanism._control import MODES, TICK, Inputs, Interlock, Status, Supervisor
from limbwork.mechanism._check import Check, check_mechanism, condition, is_legal, joint_grid
from limbwork.mechanism._load import load_mechanism, load_mechanisms
from limbwork.mechanism._mechanism import Mechanism

__all__ = ["Check", "Mechanism", "check_mechanism", "load_mechanism", "load_mechanisms"]
