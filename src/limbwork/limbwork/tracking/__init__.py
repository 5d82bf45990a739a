"""Whole-body marker IK: the pose of a `Model` that best fits measured markers."""

from limbwork._core import moved
from limbwork.tracking._alignment import (
    Trial,
    detect_up_axis,
    read_trial,
    size_doubt,
    up_axis_doubt,
    up_rotation,
)
from limbwork.tracking._derived import parse_virtual
from limbwork.tracking._heading import frames_in_view
from limbwork.tracking._result import Jump, Limits, Tracking, find_doubts, shares_in_words, unseen
from limbwork.tracking._tasks import task_options
from limbwork.tracking._track import check_markers, track
from limbwork.tracking._tracker import Pose, Tracker

__getattr__ = moved(__name__, "limbwork.tools", "run_ik")
__all__ = [
    "Jump",
    "Pose",
    "Tracker",
    "Tracking",
    "Trial",
    "detect_up_axis",
    "read_trial",
    "run_ik",
    "task_options",
    "track",
    "up_rotation",
]
