"""The fused step: the equations of `_physics`, compiled, for eight arms at a time.

The skeleton is solved in the links' headings, where the mass matrix has a constant diagonal. An arm
of two links has a third with no length, which never moves.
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
    la,
    lanes,
)
from limbwork.muscle import _muscle_kernels as muscle_model

Array = NDArray[Any]
Arrays = tuple[Array, ...]
Record = Any  # one row of a table that `_tables.tabulate` makes

LANES = 8

# A packed state is the fields of `State` side by side. These are the first columns of each;
# fatigue and noise follow the activations.
Q, QD, PRESSURE, ACTIVATION = 0, 3, 6, 7
# After a substep's state come its muscle forces, then these notes on the headings.
ACCELERATIONS, SINES, COSINES, PARTIALS = 0, 3, 6, 9
# The backward pass also has these noted for each muscle: those of its force, then its activation's.
BY_ACTIVATION, BY_FATIGUE, BY_LENGTH, BY_SPEED, BY_U, BY_OLD, PARTIAL_COUNT = range(7)
# A step can be asked for its senses in their place, the muscles' speeds following their lengths.
TIP, TIP_VELOCITY, LENGTHS = 0, 2, 4
# The inputs' places in their block; the pressure's command and the draws follow the excitations.
TIP_FORCE, FIELD, U = 0, 2, 6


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
def deflection(arm: Record, state: Block) -> Vector:
    """The joints' angles from rest."""
    return state[Q] - arm.rest[0], state[Q + 1] - arm.rest[1], state[Q + 2] - arm.rest[2]


@inline
def sweep(arm: Record, s: Vector, c: Vector, spin: Vector) -> tuple[Lanes, Lanes]:
    """The tip's velocity."""
    v1, v2, v3 = arm.length[0] * spin[0], arm.length[1] * spin[1], arm.length[2] * spin[2]
    return 0.0 - la.dot(s, (v1, v2, v3)), la.dot(c, (v1, v2, v3))


@inline
def push(inputs: Block, vx: Lanes, vy: Lanes) -> tuple[Lanes, Lanes]:
    """The force on a tip that has this velocity."""
    return (
        inputs[TIP_FORCE] + inputs[FIELD] * vx + inputs[FIELD + 1] * vy,
        inputs[TIP_FORCE + 1] + inputs[FIELD + 2] * vx + inputs[FIELD + 3] * vy,
    )


@inline
def leverage(arm: Record, link: int, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    """The tip's force and the weights, each times its lever along a link."""
    return (
        arm.length[link] * x + arm.weight_x[link],
        arm.length[link] * y + arm.weight_y[link],
    )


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
    arm: Record, muscles: Array, inputs: Block, old: Block, new: Block, notes: Block, partials: bool
) -> Vector:
    """Advance every muscle, and return the joints' torques."""
    count = len(muscles)
    fatigue_at, noise_at = ACTIVATION + count, ACTIVATION + 2 * count
    turn, qd = deflection(arm, old), la.vector(old, QD)
    t1, t2 = _passive_torque(arm, old, 0), _passive_torque(arm, old, 1)
    t3 = _passive_torque(arm, old, 2)
    for m in range(count):
        muscle = muscles[m]
        gain = 1.0 + muscle.noise * new[noise_at + m]
        u = inputs[U + m] * gain
        activation, by_u, by_old = muscle_model.activate(arm, muscle, u, old[ACTIVATION + m])
        fatigue = old[fatigue_at + m]
        fatigue += muscle.tiring * activation * (1.0 - fatigue) - muscle.recovery * fatigue
        arms, length, speed = muscle_model.fibre(muscle, turn, qd)
        pull = muscle_model.pull(arm, muscle, activation, fatigue, length, speed)
        force = pull[0]
        if partials:
            by = blocks.skip(notes, count + PARTIALS + m * PARTIAL_COUNT)
            by[BY_ACTIVATION], by[BY_FATIGUE], by[BY_LENGTH], by[BY_SPEED] = pull[1:]
            by[BY_U], by[BY_OLD] = by_u * gain, by_old
        new[ACTIVATION + m], new[fatigue_at + m], notes[m] = activation, fatigue, force
        t1 += arms[0] * force
        t2 += arms[1] * force
        t3 += arms[2] * force
    return t1, t2, t3


@inline
def _move(arm: Record, torque: Vector, inputs: Block, old: Block, new: Block, notes: Block) -> None:
    s, c = directions(old)
    (s12, s23, s13), cosines = couplings(arm, s, c)
    spin = running_sums(la.vector(old, QD))
    w1, w2, w3 = spin[0] * spin[0], spin[1] * spin[1], spin[2] * spin[2]
    x, y = push(inputs, *sweep(arm, s, c, spin))
    (x1, y1), (x2, y2) = leverage(arm, 0, x, y), leverage(arm, 1, x, y)
    x3, y3 = leverage(arm, 2, x, y)
    on_links = (
        torque[0] - torque[1] + s12 * w2 + s13 * w3 + c[0] * y1 - s[0] * x1,
        torque[1] - torque[2] - s12 * w1 + s23 * w3 + c[1] * y2 - s[1] * x2,
        torque[2] - s13 * w1 - s23 * w2 + c[2] * y3 - s[2] * x3,
    )
    a1, a2, a3 = accelerations = solve_mass(arm, cosines, on_links)
    for link in range(3):
        notes[ACCELERATIONS + link] = accelerations[link]
        notes[SINES + link], notes[COSINES + link] = s[link], c[link]
    qdd = a1, a2 - a1, arm.has_wrist * (a3 - a2)
    for joint in range(3):
        new[QD + joint] = old[QD + joint] + arm.h * qdd[joint]
        new[Q + joint] = old[Q + joint] + arm.h * new[QD + joint]


@inline
def sizes(arm: Record, count: int) -> tuple[int, int, int]:
    """For ``count`` muscles: the width of a state, of a state with its notes, and of the inputs."""
    width = ACTIVATION + 3 * count + 1
    return (
        width,
        width + count + PARTIALS + count * PARTIAL_COUNT,
        U + (arm.substeps + 1) * (count + 1),
    )


@borrowing
def read(array: Array, t: int, first: int, block: Block) -> None:
    """For an array that may be absent: finding its rows takes as long as copying them."""
    if array.size:
        blocks.read(array, t, first, block)


@borrowing
def write(array: Array, t: int, first: int, block: Block) -> None:
    if array.size:
        blocks.write(array, t, first, block)


@borrowing
def read_step(given: Arrays, count: int, t: int, first: int, inputs: Block, states: Block) -> None:
    """Gather one step's first state and its inputs, for the arms from ``first`` on."""
    before, u, p_cmd, tip_force, field, draws = given
    blocks.read(before, t, first, states)
    blocks.read(u, t, first, blocks.skip(inputs, U))
    read(p_cmd, t, first, blocks.skip(inputs, U + count))
    read(tip_force, t, first, blocks.skip(inputs, TIP_FORCE))
    read(field, t, first, blocks.skip(inputs, FIELD))
    read(draws, t, first, blocks.skip(inputs, U + count + 1))


@borrowing
def integrate(arm: Record, muscles: Array, inputs: Block, states: Block, partials: bool) -> None:
    """From the first of ``states``, fill in one more, with its notes, for each substep.

    Only with ``partials`` do the notes hold the muscles' partial derivatives.
    """
    count = len(muscles)
    width, stride, _ = sizes(arm, count)
    noise_at = ACTIVATION + 2 * count
    for substep in range(arm.substeps):
        old = blocks.skip(states, substep * stride)
        new = blocks.skip(old, stride)
        draws = blocks.skip(inputs, U + (substep + 1) * (count + 1))
        for i in range(count + 1):
            new[noise_at + i] = arm.noise_memory * old[noise_at + i] + arm.noise_gain * draws[i]
        p_cmd = inputs[U + count] * (1.0 + arm.pressure_noise * new[width - 1])
        gap = lanes.clip(p_cmd, 0.0, 1.0) - old[PRESSURE]
        new[PRESSURE] = old[PRESSURE] + arm.pressure_gain * gap
        torque = _pull(arm, muscles, inputs, old, new, blocks.skip(new, width), partials)
        _move(arm, torque, inputs, old, new, blocks.skip(new, width + count))


@inline
def flush(arm: Record, block: Block, count: int) -> None:
    """Zero what has decayed to nothing, before it turns subnormal and slows the processor."""
    for i in range(count):
        # Assigning the zero would compile to a masked store, which is slow on AMD's processors.
        block[i] -= lanes.where(lanes.magnitude(block[i]) < arm.negligible, block[i], 0.0)


@borrowing
def _sense(arm: Record, muscles: Array, state: Block, senses: Block, all_of_them: bool) -> None:
    s, c = directions(state)
    senses[TIP] = arm.length[0] * c[0] + arm.length[1] * c[1] + arm.length[2] * c[2]
    senses[TIP + 1] = arm.length[0] * s[0] + arm.length[1] * s[1] + arm.length[2] * s[2]
    if all_of_them:
        turn, qd = deflection(arm, state), la.vector(state, QD)
        senses[TIP_VELOCITY], senses[TIP_VELOCITY + 1] = sweep(arm, s, c, running_sums(qd))
        for m in range(len(muscles)):
            _, length, speed = muscle_model.fibre(muscles[m], turn, qd)
            senses[LENGTHS + m], senses[LENGTHS + len(muscles) + m] = length, 0.0 - speed


@borrowing
def forward(
    tables: Arrays, given: Arrays, results: Arrays, scratch: Array, begin: int, end: int
) -> None:
    """Fill ``results`` (after, force, tip) from ``given`` (before, then the `Inputs`).

    Arrays are (steps, batch, columns), and ``after[t]`` may be ``before[t + 1]``. What is absent
    has no columns. A state may have more columns, for its forces and senses, and ``u`` one more,
    for the pressure's command. ``scratch`` is zeroed. Only the arms from ``begin``, a multiple of
    `LANES`, up to ``end`` are touched.
    """
    arm, muscles, (after, force, tip) = tables[0][0], tables[1], results
    count = len(muscles)
    width, stride, input_width = sizes(arm, count)
    inputs = blocks.as_block(scratch, LANES)
    states = blocks.skip(inputs, input_width)
    last = blocks.skip(states, arm.substeps * stride)
    senses = blocks.skip(last, width + count)
    for t in range(len(after)):
        for first in range(begin, end, LANES):
            read_step(given, count, t, first, inputs, states)
            integrate(arm, muscles, inputs, states, False)
            flush(arm, last, width)
            _sense(arm, muscles, last, senses, after.shape[2] > width)
            blocks.write(after, t, first, last)
            write(force, t, first, blocks.skip(last, width))
            write(tip, t, first, senses)
