"""A parallel ankle: between the foot's pitch and roll, and the two motors that drive it by rods.

Attributes:
    LEFT_LEG, RIGHT_LEG: An example geometry, which is no real robot's.
"""

from limbwork.ankle._calibrate import with_calibration
from limbwork.ankle._check import (
    AnkleCheck,
    check_ankle,
    compare_sides,
    edge,
    legal_grid,
    workspace,
)
from limbwork.ankle._export import as_mechanism, c_header
from limbwork.ankle._file import is_ankle_file, load_ankle, save_ankle
from limbwork.ankle._functions import (
    clamp_pose,
    effort_to_joint,
    effort_to_motor,
    gains_to_motor,
    jacobian,
    joint_to_motor,
    motor_to_joint,
    velocity_to_joint,
    velocity_to_motor,
)
from limbwork.ankle._leg import LEFT_LEG, RIGHT_LEG, Leg, Motor, is_roll_first, mirror_leg, unit
from limbwork.ankle._linkage import Linkage, linkage
from limbwork.ankle._map import AnkleMap, AnkleResult, ImpedanceResult
from limbwork.mechanism import MODES, TICK, Interlock, Status, Supervisor

__all__ = [
    "LEFT_LEG",
    "RIGHT_LEG",
    "AnkleCheck",
    "AnkleMap",
    "AnkleResult",
    "ImpedanceResult",
    "Leg",
    "Linkage",
    "Motor",
    "Status",
    "as_mechanism",
    "c_header",
    "check_ankle",
    "clamp_pose",
    "effort_to_joint",
    "effort_to_motor",
    "gains_to_motor",
    "jacobian",
    "joint_to_motor",
    "linkage",
    "load_ankle",
    "mirror_leg",
    "motor_to_joint",
    "save_ankle",
    "velocity_to_joint",
    "velocity_to_motor",
    "with_calibration",
]
