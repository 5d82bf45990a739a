"""The forces in a recorded motion: at its joints, in its muscles, and between its bones."""

from limbwork._core import moved
from limbwork.kinetics._adjust import reduce_residuals, why_not_adjustable
from limbwork.kinetics._adjustment import Adjustment, Residual, rms_and_peak
from limbwork.kinetics._bodies import BodyMotion, body_motion, point_motion
from limbwork.kinetics._effort import muscle_effort
from limbwork.kinetics._files import read_coordinates, read_loads
from limbwork.kinetics._forces import UNMEASURED_STEPS, JointForces, joint_forces
from limbwork.kinetics._loaded import LoadedMotion, loaded_motion
from limbwork.kinetics._loads import WORLD, gather_loads
from limbwork.kinetics._muscle_tables import (
    MUSCLE_TABLES,
    effort_tables,
    muscle_tables,
    read_forces,
)
from limbwork.kinetics._plausible import LARGE_RESIDUAL, check_residuals
from limbwork.kinetics._predicted import Prediction
from limbwork.kinetics._reaction_stream import ReactionFrame, ReactionStream
from limbwork.kinetics._reactions import JointReactions, joint_reactions
from limbwork.kinetics._root import floating_root, tree_order
from limbwork.kinetics._states import read_speeds, recorded_tensions
from limbwork.kinetics._surroundings import Surroundings, Touch, check_surroundings
from limbwork.kinetics._tables import (
    body_tables,
    coordinate_tables,
    joints_in_order,
    load_table,
    point_tables,
)

__getattr__ = moved(__name__, "limbwork.tools", "run_id")
__all__ = [
    "Adjustment",
    "BodyMotion",
    "JointForces",
    "JointReactions",
    "LoadedMotion",
    "Prediction",
    "ReactionFrame",
    "ReactionStream",
    "Residual",
    "Surroundings",
    "Touch",
    "body_motion",
    "joint_forces",
    "joint_reactions",
    "loaded_motion",
    "muscle_effort",
    "point_motion",
    "read_coordinates",
    "read_loads",
    "reduce_residuals",
    "run_id",
]
