"""Poses, positions and Jacobians of a `Model`. Array arguments take any leading axes."""

from limbwork.kinematics._batches import as_rows, run
from limbwork.kinematics._forward import (
    body_jacobians,
    body_poses,
    center_of_mass,
    center_of_mass_jacobian,
    frame_index,
    marker_jacobians,
    marker_positions,
)
from limbwork.kinematics._kernels import (
    PLACE,
    dof_axis,
    drive,
    drive_further,
    follow_curve,
    locate,
    orient,
    place_joints,
)
from limbwork.kinematics._points import point_jacobian, point_pose
from limbwork.kinematics._speeds import convert_gimbal_columns, speeds_from_rates, to_gimbal_rates

__all__ = [
    "body_jacobians",
    "body_poses",
    "center_of_mass",
    "center_of_mass_jacobian",
    "marker_jacobians",
    "marker_positions",
    "point_jacobian",
    "point_pose",
    "speeds_from_rates",
]
