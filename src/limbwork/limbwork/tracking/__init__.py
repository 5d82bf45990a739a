"""Whole-body marker IK: the pose of a `Model` that best fits measured markers."""

from limbwork._core import moved
from limbwork.tracking._alignment import (
    Trial,
    detect_up_axis,
    read_scored_trial,
    read_trial,
    size_doubt,
    size_ratio,
    up_axis_doubt,
    up_rotation,
)
from limbwork.tracking._derived import parse_virtual
from limbwork.tracking._doubts import clamps_are_mild, find_doubts, poor_fit, shares_in_words
from limbwork.tracking._heading import frames_in_view
from limbwork.tracking._labels import spread
from limbwork.tracking._lagged import LaggedTracker
from limbwork.tracking._result import Jump, Limits, Tracking
from limbwork.tracking._statistics import median, radius
from limbwork.tracking._swaps import swapped_frames
from limbwork.tracking._tasks import task_options
from limbwork.tracking._track import check_markers, track
from limbwork.tracking._tracker import Pose, Tracker
from limbwork.tracking._trust import Stretch, distrusted_share, unseen

__getattr__ = moved(__name__, "limbwork.tools", "run_ik")
__all__ = [
    "Jump",
    "LaggedTracker",
    "Pose",
    "Stretch",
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
