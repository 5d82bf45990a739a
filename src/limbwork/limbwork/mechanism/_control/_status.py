"""What happened to a command or a measurement."""

import enum
import operator
from typing import Any


class Status(enum.IntFlag):
    """Flags, one set for each leg or mechanism. Zero is nothing limited, and nothing wrong.

    Attributes:
        CONE, BOX, REACH, MOTOR_ANGLE: The pose was scaled towards neutral, or home, and this limit
            is the one that it now touches.
        MOTOR_SPEED: The step or the velocity was shortened.
        MOTOR_TORQUE: The torque was scaled down.
        BAD_COMMAND: The command was not finite, or had a negative gain, and was not followed.
        NO_POSE: The motor angles fit no pose of the linkage as it was assembled.
        UNMEASURED: The command needs a good measurement, and the last one was not.
        NOT_READY: There are no motor angles to give yet. They are NaN: send nothing.
    """

    OK = 0
    CONE = 1
    BOX = 2
    REACH = 4
    MOTOR_ANGLE = 8
    MOTOR_SPEED = 16
    MOTOR_TORQUE = 32
    BAD_COMMAND = 64
    NO_POSE = 128
    UNMEASURED = 256
    NOT_READY = 512

    @classmethod
    def _missing_(cls, value: Any) -> "Status":
        return super()._missing_(operator.index(value))  # status arrays hold NumPy integers


# Kernels take plain integers.
CONE = int(Status.CONE)
BOX = int(Status.BOX)
REACH = int(Status.REACH)
MOTOR_ANGLE = int(Status.MOTOR_ANGLE)
MOTOR_SPEED = int(Status.MOTOR_SPEED)
MOTOR_TORQUE = int(Status.MOTOR_TORQUE)
BAD_COMMAND = int(Status.BAD_COMMAND)
NO_POSE = int(Status.NO_POSE)
UNMEASURED = int(Status.UNMEASURED)
NOT_READY = int(Status.NOT_READY)
