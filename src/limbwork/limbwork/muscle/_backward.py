"""The exact adjoint of `_forward`. ``d_x`` is the gradient of the loss with respect to ``x``.

Only each step's first state is kept from the forward pass. Its substeps are run again here, and
then undone from the last to the first.
"""

from limbwork._kernels import Block, Lanes, Vector, blocks, borrowing, inline, la, lanes
from limbwork.muscle import _forward as fw
from limbwork.muscle import _muscle_kernels as muscle_model
from limbwork.muscle._forward import ACTIVATION, LANES, PRESSURE, QD, Array, Arrays, Q, Record, U

_Blocks = tuple[Block, Block, Block]


@inline
def _add_from_headings(d_state: Block, first: int, d_heading: Vector) -> None:
    """The transpose of `running_sums`."""
    d_state[first] += d_heading[0] + d_heading[1] + d_heading[2]
    d_state[first + 1] += d_heading[1] + d_heading[2]
    d_state[first + 2] += d_heading[2]


@inline
def _undo_sweep(
    arm: Record, s: Vector, c: Vector, spin: Vector, d_x: Lanes, d_y: Lanes, d_state: Block
) -> None:
    """Add the gradient of the tip's velocity to the state's."""
    d_spin = (
        arm.length[0] * (c[0] * d_y - s[0] * d_x),
        arm.length[1] * (c[1] * d_y - s[1] * d_x),
        arm.length[2] * (c[2] * d_y - s[2] * d_x),
    )
    d_heading = (
        0.0 - arm.length[0] * spin[0] * (c[0] * d_x + s[0] * d_y),
        0.0 - arm.length[1] * spin[1] * (c[1] * d_x + s[1] * d_y),
        0.0 - arm.length[2] * spin[2] * (c[2] * d_x + s[2] * d_y),
    )
    _add_from_headings(d_state, QD, d_spin)
    _add_from_headings(d_state, Q, d_heading)


@inline
def _undo_fibre(
    muscle: Record, arms: Vector, qd: Vector, d_length: Lanes, d_speed: Lanes, d_state: Block
) -> None:
    d_shortening, d_rate = 0.0 - muscle.per_length * d_length, muscle.per_speed * d_speed
    slopes = muscle_model.slopes(muscle)
    for joint in range(3):
        d_state[Q + joint] += arms[joint] * d_shortening + slopes[joint] * qd[joint] * d_rate
        d_state[QD + joint] += arms[joint] * d_rate


@borrowing
def _undo_senses(
    arm: Record, muscles: Array, state: Block, d_senses: Block, d_state: Block, all_of_them: bool
) -> None:
    s, c = fw.directions(state)
    d_x, d_y = d_senses[fw.TIP], d_senses[fw.TIP + 1]
    d_heading = (
        arm.length[0] * (c[0] * d_y - s[0] * d_x),
        arm.length[1] * (c[1] * d_y - s[1] * d_x),
        arm.length[2] * (c[2] * d_y - s[2] * d_x),
    )
    _add_from_headings(d_state, Q, d_heading)
    if all_of_them:
        turn, qd = fw.deflection(arm, state), la.vector(state, QD)
        d_x, d_y = d_senses[fw.TIP_VELOCITY], d_senses[fw.TIP_VELOCITY + 1]
        _undo_sweep(arm, s, c, fw.running_sums(qd), d_x, d_y, d_state)
        for m in range(len(muscles)):
            arms = muscle_model.fibre(muscles[m], turn, qd)[0]
            d_speed = 0.0 - d_senses[fw.LENGTHS + len(muscles) + m]
            _undo_fibre(muscles[m], arms, qd, d_senses[fw.LENGTHS + m], d_speed, d_state)


@inline
def _undo_move(
    arm: Record, inputs: Block, old: Block, notes: Block, d_inputs: Block, d_state: Block
) -> Vector:
    """Take ``d_state`` back through the skeleton, and return the gradient of the joints' torques.

    With ``M a = r`` for the headings' acceleration a, and ``M k = d_a``, the loss changes by
    ``k · (dr - dM a)``. So k is the gradient of the torques on the links.
    """
    for joint in range(3):
        d_state[QD + joint] += arm.h * d_state[Q + joint]
    d_qd = d_state[QD], d_state[QD + 1], arm.has_wrist * d_state[QD + 2]
    s, c = la.vector(notes, fw.SINES), la.vector(notes, fw.COSINES)
    (s12, s23, s13), (c12, c23, c13) = fw.couplings(arm, s, c)
    d_a = arm.h * (d_qd[0] - d_qd[1]), arm.h * (d_qd[1] - d_qd[2]), arm.h * d_qd[2]
    k1, k2, k3 = fw.solve_mass(arm, (c12, c23, c13), d_a)

    a1, a2, a3 = la.vector(notes, fw.ACCELERATIONS)
    spin = fw.running_sums(la.vector(old, QD))
    w1, w2, w3 = spin[0] * spin[0], spin[1] * spin[1], spin[2] * spin[2]
    d_12 = s12 * (k1 * a2 + k2 * a1) + c12 * (k1 * w2 - k2 * w1)  # of the angle between 1 and 2
    d_23 = s23 * (k2 * a3 + k3 * a2) + c23 * (k2 * w3 - k3 * w2)
    d_13 = s13 * (k1 * a3 + k3 * a1) + c13 * (k1 * w3 - k3 * w1)
    d_state[Q + 1] += d_12 + d_13
    d_state[Q + 2] += d_23 + d_13
    d_spin = (
        -2.0 * spin[0] * (k2 * s12 + k3 * s13),
        2.0 * spin[1] * (k1 * s12 - k3 * s23),
        2.0 * spin[2] * (k1 * s13 + k2 * s23),
    )
    _add_from_headings(d_state, QD, d_spin)

    vx, vy = fw.sweep(arm, s, c, spin)
    x, y = fw.push(inputs, vx, vy)
    (x1, y1), (x2, y2) = fw.leverage(arm, 0, x, y), fw.leverage(arm, 1, x, y)
    x3, y3 = fw.leverage(arm, 2, x, y)
    d_heading = (
        0.0 - k1 * (c[0] * x1 + s[0] * y1),
        0.0 - k2 * (c[1] * x2 + s[1] * y2),
        0.0 - k3 * (c[2] * x3 + s[2] * y3),
    )
    _add_from_headings(d_state, Q, d_heading)
    d_x, d_y = fw.sweep(arm, s, c, (k1, k2, k3))
    for i, d_input in enumerate((d_x, d_y, d_x * vx, d_x * vy, d_y * vx, d_y * vy)):
        d_inputs[fw.TIP_FORCE + i] += d_input
    d_vx = inputs[fw.FIELD] * d_x + inputs[fw.FIELD + 2] * d_y
    d_vy = inputs[fw.FIELD + 1] * d_x + inputs[fw.FIELD + 3] * d_y
    _undo_sweep(arm, s, c, spin, d_vx, d_vy, d_state)

    d_torque = k1, k2 - k1, k3 - k2
    for joint in range(3):
        d = d_torque[joint]
        d_beyond = d - lanes.inside(d, old[Q + joint], arm.lower[joint], arm.upper[joint])
        d_state[Q + joint] -= arm.stiffness[joint] * d + arm.limit_stiffness * d_beyond
        d_state[QD + joint] -= arm.damping[joint] * d
    return d_torque


@borrowing
def _undo_pull(arm: Record, muscles: Array, values: _Blocks, d_torque: Vector, d: _Blocks) -> None:
    """Take the state's gradient back through every muscle."""
    (old, new, notes), (d_inputs, d_state, d_forces) = values, d
    count = len(muscles)
    fatigue_at = ACTIVATION + count
    turn, qd = fw.deflection(arm, old), la.vector(old, QD)
    for m in range(count):
        muscle, by = muscles[m], blocks.skip(notes, count + fw.PARTIALS + m * fw.PARTIAL_COUNT)
        arms, slopes = muscle_model.fibre(muscle, turn, qd)[0], muscle_model.slopes(muscle)
        force, d_force = notes[m], d_forces[m] + la.dot(arms, d_torque)
        d_length, d_speed = d_force * by[fw.BY_LENGTH], d_force * by[fw.BY_SPEED]
        _undo_fibre(muscle, arms, qd, d_length, d_speed, d_state)
        for joint in range(3):
            d_state[Q + joint] += slopes[joint] * force * d_torque[joint]

        d_fatigue = d_state[fatigue_at + m] + d_force * by[fw.BY_FATIGUE]
        d_activation = d_state[ACTIVATION + m] + d_force * by[fw.BY_ACTIVATION]
        d_activation += d_fatigue * muscle.tiring * (1.0 - old[fatigue_at + m])
        leak = muscle.tiring * new[ACTIVATION + m] + muscle.recovery
        d_state[fatigue_at + m] = d_fatigue - leak * d_fatigue
        d_state[ACTIVATION + m] = d_activation * by[fw.BY_OLD]
        d_inputs[U + m] += d_activation * by[fw.BY_U]


@inline
def _undo_pressure(arm: Record, p_cmd: Lanes, noise: Lanes, d_state: Block) -> Lanes:
    """Returns the gradient of the command."""
    gain, d_gap = 1.0 + arm.pressure_noise * noise, arm.pressure_gain * d_state[PRESSURE]
    d_state[PRESSURE] -= d_gap
    return lanes.inside(d_gap * gain, p_cmd * gain, 0.0, 1.0)


@borrowing
def backward(
    tables: Arrays,
    given: Arrays,
    d_results: Arrays,
    d_given: Arrays,
    scratch: Array,
    begin: int,
    end: int,
) -> None:
    """From the gradients of `forward`'s results, fill in those of what it is given, but the draws.

    ``d_later`` (1, batch, columns) is what later steps add to the last state's gradient. It may be
    ``d_before``, which leaves as that of ``before[0]``. What is absent or unwanted has no columns.
    """
    arm, muscles, steps = tables[0][0], tables[1], len(given[1])
    d_later, d_after, d_force, d_tip = d_results
    d_before, d_u, d_p_cmd, d_tip_force, d_field = d_given
    count = len(muscles)
    width, stride, input_width = fw.sizes(arm, count)
    widest, sensed = width + 3 * count + fw.LENGTHS, d_after.shape[2] > width
    inputs = blocks.as_block(scratch, LANES)
    states = blocks.skip(inputs, input_width)
    last = blocks.skip(states, arm.substeps * stride)
    d_state = blocks.skip(last, stride)
    d_out = blocks.skip(d_state, widest)
    d_forces, d_senses = blocks.skip(d_out, width), blocks.skip(d_out, width + count)
    d_inputs = blocks.skip(d_out, widest)
    for t in range(steps - 1, -1, -1):
        for first in range(begin, end, LANES):
            fw.read_step(given, count, t, first, inputs, states)
            fw.integrate(arm, muscles, inputs, states, True)

            if t < steps - 1:
                blocks.read(d_before, 0, first, d_state)
            elif d_later.size:
                blocks.read(d_later, 0, first, d_state)
            else:
                blocks.clear(d_state, width)
            fw.read(d_after, t, first, d_out)
            fw.read(d_force, t, first, d_forces)
            fw.read(d_tip, t, first, d_senses)
            for i in range(width if d_after.size else 0):
                d_state[i] += d_out[i]
            if sensed or d_tip.size:
                _undo_senses(arm, muscles, last, d_senses, d_state, sensed)
            blocks.clear(d_inputs, U + count + 1)

            for substep in range(arm.substeps - 1, -1, -1):
                old = blocks.skip(states, substep * stride)
                new = blocks.skip(old, stride)
                notes = blocks.skip(new, width + count)
                d_torque = _undo_move(arm, inputs, old, notes, d_inputs, d_state)
                d_blocks = d_inputs, d_state, d_forces
                _undo_pull(arm, muscles, (old, new, blocks.skip(new, width)), d_torque, d_blocks)
                p_cmd = inputs[U + count]
                d_inputs[U + count] += _undo_pressure(arm, p_cmd, new[width - 1], d_state)
                blocks.clear(d_forces, count)  # only the last substep's forces are an output

            fw.flush(arm, d_state, ACTIVATION + 2 * count)
            blocks.write(d_before, 0, first, d_state)
            fw.write(d_u, t, first, blocks.skip(d_inputs, U))
            fw.write(d_p_cmd, t, first, blocks.skip(d_inputs, U + count))
            fw.write(d_tip_force, t, first, blocks.skip(d_inputs, fw.TIP_FORCE))
            fw.write(d_field, t, first, blocks.skip(d_inputs, fw.FIELD))
