"""What the supervisor's tests share."""

import math

import numpy as np
from ankle_legs import with_motors

from limbwork.ankle import LEFT_LEG, RIGHT_LEG, AnkleMap, Supervisor, jacobian

NAN, BOTH = math.nan, [(0, (0, 1)), (1, (2, 3))]
COMMAND_TIMEOUT, STATE_TIMEOUT, FALLBACK, MAX_SPEED, MAX_TORQUE = 0.1, 0.05, 0.5, 4.0, 30.0
ANGLES, SPEEDS = [0.2, -0.1, 0.3, 0.25], [1.0, -2.0, 0.5, 0.25]
GOAL, PUSH = [0.1, 0.2, -0.3, 0.05], [0.3, -0.2, 0.1, 0.4]
POSES = AnkleMap([LEFT_LEG, RIGHT_LEG]).observe(np.reshape(ANGLES, (2, 2))).poses.ravel()
J = np.zeros((4, 4))
J[:2, :2], J[2:, 2:] = jacobian(LEFT_LEG, *POSES[:2]), jacobian(RIGHT_LEG, *POSES[2:])
DAMPED, ZERO = -FALLBACK * np.array(SPEEDS), np.zeros(4)
PD_LAW = [20, 5] * 2 * (GOAL - POSES) + [1, 0.5] * 2 * (PUSH - np.linalg.solve(J, SPEEDS)) + PUSH

# For each mode: a field that drives, its value for the command, and its value for none.
EXPECTED = {
    "position": (2, np.linalg.solve(J.T, PUSH), ZERO),
    "velocity": (1, J @ PUSH, ZERO),
    "effort": (2, np.linalg.solve(J.T, PUSH), DAMPED),
    "pd": (2, np.linalg.solve(J.T, PD_LAW), DAMPED),
    "impedance": (2, np.linalg.solve(J.T, PD_LAW), DAMPED),
}


def supervise(mode, interlock=None, limit_targets=True, **limits):
    """A supervisor of both example legs, and the list of its faults."""
    faults = []
    supervisor = Supervisor(
        AnkleMap(with_motors(leg, **limits) for leg in (LEFT_LEG, RIGHT_LEG)),
        mode,
        command_timeout=COMMAND_TIMEOUT,
        state_timeout=STATE_TIMEOUT,
        fallback_damping=FALLBACK,
        gains=[[20, 5], [1, 0.5]],
        report=lambda *fault: faults.append(fault),
        interlock=interlock,
        limit_targets=limit_targets,
    )
    return supervisor, faults


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9)


def by_drives(sent, angles=ANGLES, speeds=SPEEDS):
    """(3, 4) the positions, velocities and torques that act, with the motors in this state."""
    held = np.array([each[:4] or [0.0] * 4 for each in sent[0]])
    if len(held) == 5:
        held[2] += held[3] * (held[0] - angles) + held[4] * (held[1] - speeds)
    return held[:3]
