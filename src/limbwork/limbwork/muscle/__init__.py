"""A planar three-link arm driven by Hill-type muscles, to train controllers through."""

from limbwork._core import import_extra

import_extra("torch", "The muscle arm")

from limbwork.muscle._arm import Arm  # noqa: E402
from limbwork.muscle._controller import Controller  # noqa: E402
from limbwork.muscle._controller_file import load_controller, save_controller  # noqa: E402
from limbwork.muscle._parameters import (  # noqa: E402
    DESK_ARM_FILE,
    ArmParameters,
    load_arm,
)
from limbwork.muscle._physics import Rollout  # noqa: E402
from limbwork.muscle._tip_ik import TipSolution  # noqa: E402
from limbwork.muscle._training import Training, train_controller  # noqa: E402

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
