"""The fused step: the equations of `_physics`, compiled, for eight arms at a time.

The skeleton is solved in the links' headings (running sums of q) rather than in joint angles.
There the mass matrix has a constant diagonal, and each pair of links i < j adds one term:
``I_ij cos(heading_j - heading_i)`` to the matrix, and its sine to the centrifugal torque.
"""

from typing import Any

from numpy.typing import NDArray

from limbwork._kernels import (
    Block,
    Lanes,
    Vector,
    blocks,
    borrowing,
    inline,
    kernel,
    la,
    lanes,
    subroutine,
)
from limbwork.muscle._physics import ECCENTRIC_GAIN, LENGTH_BOUNDS, LENGTHENING, SHORTENING

Array = NDArray[Any]
Arrays = tuple[Array, ...]
Record = Any  # one row of a table that `_fused.tabulate` makes

LANES = 8

# A packed state is the fields of `State` side by side. These are the first columns of each;
# fatigue and noise follow the activations.
Q, QD, PRESSURE, ACTIVATION = 0, 3, 6, 7
# The inputs' places in their block; the draws follow the excitations.
TIP_FORCE, P_CMD, U = 0, 2, 3
# What a substep notes beside the state.
HEADING_ACCELERATION, FORCE = 0, 3


@inline
def running_sums(x: Vector) -> Vector:
    """From joints to headings."""
    return x[0], x[0] + x[1], x[0] + x[1] + x[2]


@inline
def directions(state: Block) -> tuple[Vector, Vector]:
    """The sines and the cosines of the links' headings."""
    heading = running_sums(la.vector(state, Q))
    s1, c1 = lanes.sine_and_cosine(heading[0])
    s2, c2 = lanes.sine_and_cosine(heading[1])
    s3, c3 = lanes.sine_and_cosine(heading[2])
    return (s1, s2, s3), (c1, c2, c3)


@inline
def couplings(arm: Record, s: Vector, c: Vector) -> tuple[Vector, Vector]:
    """``I_ij`` times the sine, and times the cosine, of the angle between links 12, 23 and 13."""
    i12, i23, i13 = arm.inertia[3], arm.inertia[4], arm.inertia[5]
    s12, c12 = s[1] * c[0] - c[1] * s[0], c[1] * c[0] + s[1] * s[0]
    s23, c23 = s[2] * c[1] - c[2] * s[1], c[2] * c[1] + s[2] * s[1]
    s13, c13 = s[2] * c[0] - c[2] * s[0], c[2] * c[0] + s[2] * s[0]
    return (i12 * s12, i23 * s23, i13 * s13), (i12 * c12, i23 * c23, i13 * c13)


@inline
def solve_mass(arm: Record, cosines: Vector, right: Vector) -> Vector:
    """Solve with the headings' mass matrix, eliminating from the hand inwards."""
    m12, m23, m13 = cosines
    r2, r1 = m23 * arm.hand_mobility, m13 * arm.hand_mobility
    a, b, d = arm.inertia[0] - r1 * m13, m12 - r1 * m23, arm.inertia[1] - r2 * m23
    y1, y2 = right[0] - r1 * right[2], right[1] - r2 * right[2]
    scale = 1.0 / (a * d - b * b)
    x1, x2 = (d * y1 - b * y2) * scale, (a * y2 - b * y1) * scale
    return x1, x2, right[2] * arm.hand_mobility - r1 * x1 - r2 * x2


@inline
def along(muscle: Record, x: Vector) -> Lanes:
    """How far a turn of the joints by ``x`` shortens a muscle."""
    return muscle.shoulder * x[0] + muscle.elbow * x[1] + muscle.wrist * x[2]


@inline
def deflection(arm: Record, state: Block) -> Vector:
    """The joints' angles from rest."""
    return state[Q] - arm.rest[0], state[Q + 1] - arm.rest[1], state[Q + 2] - arm.rest[2]


@inline
def force_velocity(speed: Lanes) -> tuple[Lanes, Lanes]:
    """Hill's factor and its slope. Both branches are ``(1 + top v) / (1 + bottom v)``."""
    lengthening, v = speed < 0.0, lanes.where(speed > 1.0, 1.0, speed)
    top = lanes.where(lengthening, -(1.0 + ECCENTRIC_GAIN) * LENGTHENING * v, 0.0 - v)
    scale = 1.0 / (1.0 + lanes.where(lengthening, -LENGTHENING * v, SHORTENING * v))
    square = scale * scale
    concentric = lanes.where(speed > 1.0, 0.0, -(1.0 + SHORTENING) * square)
    slope = lanes.where(lengthening, -ECCENTRIC_GAIN * LENGTHENING * square, concentric)
    return (1.0 + top) * scale, slope


@inline
def _passive_torque(arm: Record, state: Block, joint: int) -> Lanes:
    q = state[Q + joint]
    return (
        arm.limit_stiffness * (lanes.clip(q, arm.lower[joint], arm.upper[joint]) - q)
        - arm.damping[joint] * state[QD + joint]
        - arm.stiffness[joint] * (q - arm.rest[joint])
    )


@borrowing
def _pull(
    arm: Record, muscles: Array, inputs: Block, old: Block, new: Block, notes: Block
) -> Vector:
    """Advance every muscle, and return the joints' torques."""
    count = len(muscles)
    fatigue_at, noise_at = ACTIVATION + count, ACTIVATION + 2 * count
    turn, qd = deflection(arm, old), la.vector(old, QD)
    t1, t2 = _passive_torque(arm, old, 0), _passive_torque(arm, old, 1)
    t3 = _passive_torque(arm, old, 2)
    for m in range(count):
        muscle = muscles[m]
        u = lanes.clip(inputs[U + m] * (1.0 + muscle.noise * new[noise_at + m]), 0.0, 1.0)
        gap = u - old[ACTIVATION + m]
        activation = old[ACTIVATION + m] + lanes.where(
            gap > 0.0, muscle.rise * gap, muscle.fall * gap
        )
        fatigue = old[fatigue_at + m]
        fatigue += muscle.tiring * activation * (1.0 - fatigue) - muscle.recovery * fatigue
        line = 1.0 - muscle.length_gain * along(muscle, turn)
        length = lanes.clip(line, *LENGTH_BOUNDS)
        velocity = force_velocity(muscle.speed_gain * along(muscle, qd))[0]
        force = muscle.max_force * activation * (1.0 - fatigue) * length * velocity
        new[ACTIVATION + m], new[fatigue_at + m], notes[FORCE + m] = activation, fatigue, force
        t1 += muscle.shoulder * force
        t2 += muscle.elbow * force
        t3 += muscle.wrist * force
    return t1, t2, t3


@inline
def _move(arm: Record, torque: Vector, inputs: Block, old: Block, new: Block, notes: Block) -> None:
    s, c = directions(old)
    (s12, s23, s13), cosines = couplings(arm, s, c)
    spin = running_sums(la.vector(old, QD))
    w1, w2, w3 = spin[0] * spin[0], spin[1] * spin[1], spin[2] * spin[2]
    x, y = inputs[TIP_FORCE], inputs[TIP_FORCE + 1]
    on_links = (
        torque[0] - torque[1] + s12 * w2 + s13 * w3 + arm.length[0] * (c[0] * y - s[0] * x),
        torque[1] - torque[2] - s12 * w1 + s23 * w3 + arm.length[1] * (c[1] * y - s[1] * x),
        torque[2] - s13 * w1 - s23 * w2 + arm.length[2] * (c[2] * y - s[2] * x),
    )
    acceleration = solve_mass(arm, cosines, on_links)
    qdd = acceleration[0], acceleration[1] - acceleration[0], acceleration[2] - acceleration[1]
    for joint in range(3):
        notes[HEADING_ACCELERATION + joint] = acceleration[joint]
        new[QD + joint] = old[QD + joint] + arm.h * qdd[joint]
        new[Q + joint] = old[Q + joint] + arm.h * new[QD + joint]


@inline
def sizes(arm: Record, count: int) -> tuple[int, int, int]:
    """For ``count`` muscles: the width of a state, of a state with its notes, and of the inputs."""
    width = ACTIVATION + 3 * count + 1
    return width, width + FORCE + count, U + count + arm.substeps * (count + 1)


@borrowing
def read_step(given: Arrays, t: int, first: int, inputs: Block, states: Block) -> None:
    """Gather one step's first state and its inputs, for the arms from ``first`` on."""
    before, u, p_cmd, tip_force, draws = given
    blocks.read(before, t, first, states)
    blocks.read(u, t, first, blocks.skip(inputs, U))
    blocks.read(p_cmd, t, first, blocks.skip(inputs, P_CMD))
    blocks.read(tip_force, t, first, blocks.skip(inputs, TIP_FORCE))
    blocks.read(draws, t, first, blocks.skip(inputs, U + u.shape[2]))


@subroutine
def integrate(arm: Record, muscles: Array, inputs: Block, states: Block) -> None:
    """From the first of ``states``, fill in one more, with its notes, for each substep."""
    count = len(muscles)
    width, stride, _ = sizes(arm, count)
    noise_at = ACTIVATION + 2 * count
    for substep in range(arm.substeps):
        old = blocks.skip(states, substep * stride)
        new = blocks.skip(old, stride)
        draws = blocks.skip(inputs, U + count + substep * (count + 1))
        for i in range(count + 1):
            new[noise_at + i] = arm.noise_memory * old[noise_at + i] + arm.noise_gain * draws[i]
        p_cmd = lanes.clip(inputs[P_CMD] * (1.0 + arm.pressure_noise * new[width - 1]), 0.0, 1.0)
        new[PRESSURE] = old[PRESSURE] + arm.pressure_gain * (p_cmd - old[PRESSURE])
        torque = _pull(arm, muscles, inputs, old, new, blocks.skip(new, width))
        _move(arm, torque, inputs, old, new, blocks.skip(new, width))


@inline
def flush(arm: Record, block: Block, count: int) -> None:
    """Zero what has decayed to nothing, before it turns subnormal and slows the processor."""
    for i in range(count):
        block[i] = lanes.where(lanes.magnitude(block[i]) < arm.negligible, 0.0, block[i])


@kernel
def forward(tables: Arrays, given: Arrays, results: Arrays, scratch: Array) -> None:
    """From ``given`` (before, u, p_cmd, tip_force, draws), fill ``results`` (after, force, tip).

    Arrays are (steps, batch, columns), and ``after[t]`` may be ``before[t + 1]``. An absent input
    has no columns. ``scratch`` is zeroed.
    """
    arm, muscles, (after, force, tip) = tables[0][0], tables[1], results
    width, stride, input_width = sizes(arm, len(muscles))
    inputs = blocks.as_block(scratch, LANES)
    states = blocks.skip(inputs, input_width)
    last = blocks.skip(states, arm.substeps * stride)
    for t in range(len(tip)):
        for first in range(0, tip.shape[1], LANES):
            read_step(given, t, first, inputs, states)
            integrate(arm, muscles, inputs, states)
            flush(arm, last, width)
            blocks.write(after, t, first, last)
            blocks.write(force, t, first, blocks.skip(last, width + FORCE))
            s, c = directions(last)
            states[0] = arm.length[0] * c[0] + arm.length[1] * c[1] + arm.length[2] * c[2]
            states[1] = arm.length[0] * s[0] + arm.length[1] * s[1] + arm.length[2] * s[2]
            blocks.write(tip, t, first, states)
