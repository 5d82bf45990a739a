"""Planar arms driven by Hill-type muscles, and the tasks to train controllers through them."""

from limbwork._core import import_extra

# ruff: noqa: E402
import_extra("torch", "The muscle arm")

from limbwork.muscle import tasks
from limbwork.muscle._arm import Arm
from limbwork.muscle._controller import Controller, Memory
from limbwork.muscle._controller_file import load_controller, save_controller
from limbwork.muscle._learning import record, train
from limbwork.muscle._mechanics import endpoint_stiffness, ik
from limbwork.muscle._network import Network
from limbwork.muscle._parameters import DESK_ARM_FILE, SHIPPED_ARMS, ArmParameters, load_arm
from limbwork.muscle._physics import Rollout
from limbwork.muscle._recording import Loss, Recording
from limbwork.muscle._simulation import Simulation
from limbwork.muscle._tip_ik import TipSolution
from limbwork.muscle._training import Training, WriterTraining, train_controller, train_writer
from limbwork.muscle._writing import Scribe, arm_for, page_origin, write

__all__ = [
    "Arm",
    "ArmParameters",
    "Controller",
    "Loss",
    "Memory",
    "Network",
    "Recording",
    "Rollout",
    "Scribe",
    "Simulation",
    "TipSolution",
    "Training",
    "WriterTraining",
    "endpoint_stiffness",
    "ik",
    "load_arm",
    "load_controller",
    "record",
    "save_controller",
    "train",
    "train_controller",
    "train_writer",
    "write",
]
