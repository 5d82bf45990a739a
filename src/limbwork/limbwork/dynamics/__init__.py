"""Rigid-body dynamics of a `Model`, in SI units. Array arguments take any leading axes."""

from limbwork.dynamics._contacts import Contact
from limbwork.dynamics._derivatives import TorqueDerivatives, inverse_dynamics_derivatives
from limbwork.dynamics._equations import (
    forward_dynamics,
    gravity_forces,
    inverse_dynamics,
    mass_matrix,
    nonlinear_effects,
)
from limbwork.dynamics._loads import Load
from limbwork.dynamics._noise import check_noise
from limbwork.dynamics._sharing import share_wrench, wrench_effects
from limbwork.dynamics._stance import Stance, gravity_compensation
from limbwork.dynamics._trajectory import (
    TorqueStream,
    Trajectory,
    differentiate_motion,
    inverse_dynamics_trajectory,
)

__all__ = [
    "Contact",
    "Load",
    "Stance",
    "TorqueDerivatives",
    "TorqueStream",
    "Trajectory",
    "forward_dynamics",
    "gravity_compensation",
    "gravity_forces",
    "inverse_dynamics",
    "inverse_dynamics_derivatives",
    "inverse_dynamics_trajectory",
    "mass_matrix",
    "nonlinear_effects",
]
