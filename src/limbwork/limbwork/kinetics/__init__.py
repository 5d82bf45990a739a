"""Joint forces of a recorded motion, with measured loads: the step that ``limbwork id`` runs."""

from limbwork._core import moved
from limbwork.kinetics._files import read_coordinates, read_loads
from limbwork.kinetics._forces import JointForces, joint_forces
from limbwork.kinetics._plausible import LARGE_RESIDUAL, check_residuals
from limbwork.kinetics._root import floating_root

__getattr__ = moved(__name__, "limbwork.tools", "run_id")
__all__ = ["JointForces", "joint_forces", "read_coordinates", "read_loads", "run_id"]
