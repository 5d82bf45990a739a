"""A planar three-link arm driven by Hill-type muscles, to train controllers through."""

from limbwork._core import import_extra

# ruff: noqa: E402
import_extra("torch", "The muscle arm")

from limbwork.muscle._arm import Arm
from limbwork.muscle._controller import Controller
from limbwork.muscle._controller_file import load_controller, save_controller
from limbwork.muscle._parameters import DESK_ARM_FILE, ArmParameters, load_arm
from limbwork.muscle._physics import Rollout
from limbwork.muscle._tip_ik import TipSolution
from limbwork.muscle._training import Training, train_controller

__all__ = [
    "Arm",
    "ArmParameters",
    "Controller",
    "Rollout",
    "TipSolution",
    "Training",
    "load_arm",
    "load_controller",
    "save_controller",
    "train_controller",
]
