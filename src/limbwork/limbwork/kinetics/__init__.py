"""Joint forces of a recorded motion, with measured loads: the step that ``limbwork id`` runs."""

from limbwork.kinetics._forces import JointForces, joint_forces
from limbwork.kinetics._root import floating_root
from limbwork.kinetics._tool import read_coordinates, read_loads, run_id

__all__ = ["JointForces", "joint_forces", "read_coordinates", "read_loads", "run_id"]
