"""The limits and the safety logic, once for the ankle and for every other mechanism.

Either is a *limb* here. What differs between them is in `_geometry`.
"""

from limbwork.mechanism._control import _memory as memory
from limbwork.mechanism._control._geometry import limit_fields, record
from limbwork.mechanism._control._inputs import Inputs, spans_of
from limbwork.mechanism._control._interlock import Interlock
from limbwork.mechanism._control._limits import HALVINGS, INSIDE, ROUNDING, limit_pose
from limbwork.mechanism._control._map import DetourError, LimbMap
from limbwork.mechanism._control._pd import GUARDED_FROM, command_pd
from limbwork.mechanism._control._result import Gains, Result
from limbwork.mechanism._control._status import (
    BAD_COMMAND,
    BOX,
    CONE,
    MOTOR_ANGLE,
    MOTOR_SPEED,
    MOTOR_TORQUE,
    NO_POSE,
    NOT_READY,
    REACH,
    UNMEASURED,
    Status,
)
from limbwork.mechanism._control._supervisor import MODES, TICK, Supervisor
from limbwork.mechanism._control._survey import fill_ranges, limited, march, smoothed
from limbwork.mechanism._control._tick import (
    CLOSE_ENOUGH,
    FASTEST_MOTOR,
    command,
    command_effort,
    command_velocity,
    observe,
)
