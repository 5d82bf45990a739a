"""The exact adjoint of `_forward`. ``d_x`` is the gradient of the loss with respect to ``x``.

Only each step's first state is kept from the forward pass. Its substeps are run again here, and
then undone from the last to the first.
"""

from limbwork._kernels import Block, Vector, blocks, borrowing, inline, kernel, la, lanes
from limbwork.muscle import _forward as fw
from limbwork.muscle._forward import ACTIVATION, LANES, PRESSURE, QD, Array, Arrays, Q, Record, U
from limbwork.muscle._physics import LENGTH_BOUNDS

_Blocks = tuple[Block, Block, Block]


@inline
def _add_from_headings(d_state: Block, first: int, d_heading: Vector) -> None:
    """The transpose of `running_sums`."""
    d_state[first] += d_heading[0] + d_heading[1] + d_heading[2]
    d_state[first + 1] += d_heading[1] + d_heading[2]
    d_state[first + 2] += d_heading[2]


@inline
def _undo_tip(arm: Record, state: Block, d_tip: Block, d_state: Block) -> None:
    s, c = fw.directions(state)
    d_heading = (
        arm.length[0] * (c[0] * d_tip[1] - s[0] * d_tip[0]),
        arm.length[1] * (c[1] * d_tip[1] - s[1] * d_tip[0]),
        arm.length[2] * (c[2] * d_tip[1] - s[2] * d_tip[0]),
    )
    _add_from_headings(d_state, Q, d_heading)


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
    d_qd = la.vector(d_state, QD)
    s, c = fw.directions(old)
    (s12, s23, s13), (c12, c23, c13) = fw.couplings(arm, s, c)
    d_a = arm.h * (d_qd[0] - d_qd[1]), arm.h * (d_qd[1] - d_qd[2]), arm.h * d_qd[2]
    k1, k2, k3 = fw.solve_mass(arm, (c12, c23, c13), d_a)

    a1, a2, a3 = la.vector(notes, fw.HEADING_ACCELERATION)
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

    x, y = inputs[fw.TIP_FORCE], inputs[fw.TIP_FORCE + 1]
    l1, l2, l3 = arm.length[0] * k1, arm.length[1] * k2, arm.length[2] * k3
    d_inputs[fw.TIP_FORCE] -= l1 * s[0] + l2 * s[1] + l3 * s[2]
    d_inputs[fw.TIP_FORCE + 1] += l1 * c[0] + l2 * c[1] + l3 * c[2]
    d_heading = (
        0.0 - l1 * (c[0] * x + s[0] * y),
        0.0 - l2 * (c[1] * x + s[1] * y),
        0.0 - l3 * (c[2] * x + s[2] * y),
    )
    _add_from_headings(d_state, Q, d_heading)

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
    (inputs, old, new), (d_inputs, d_state, d_forces) = values, d
    count = len(muscles)
    fatigue_at, noise_at = ACTIVATION + count, ACTIVATION + 2 * count
    turn, qd = fw.deflection(arm, old), la.vector(old, QD)
    for m in range(count):
        muscle = muscles[m]
        activation, vigour = new[ACTIVATION + m], 1.0 - new[fatigue_at + m]
        line = 1.0 - muscle.length_gain * fw.along(muscle, turn)
        length = lanes.clip(line, *LENGTH_BOUNDS)
        velocity, slope = fw.force_velocity(muscle.speed_gain * fw.along(muscle, qd))

        d_product = muscle.max_force * (d_forces[m] + fw.along(muscle, d_torque))
        d_curves, d_drive = d_product * activation * vigour, d_product * length * velocity
        d_line = lanes.inside(d_curves * velocity, line, *LENGTH_BOUNDS)
        d_shortening = muscle.length_gain * d_line
        d_speed = muscle.speed_gain * d_curves * length * slope
        moment_arms = muscle.shoulder, muscle.elbow, muscle.wrist
        for joint in range(3):
            d_state[Q + joint] -= moment_arms[joint] * d_shortening
            d_state[QD + joint] += moment_arms[joint] * d_speed

        d_fatigue = d_state[fatigue_at + m] - d_drive * activation
        d_activation = d_state[ACTIVATION + m] + d_drive * vigour
        d_activation += d_fatigue * muscle.tiring * (1.0 - old[fatigue_at + m])
        leak = muscle.tiring * activation + muscle.recovery
        d_state[fatigue_at + m] = d_fatigue - leak * d_fatigue

        gain = 1.0 + muscle.noise * new[noise_at + m]
        u = inputs[U + m] * gain
        rising = lanes.clip(u, 0.0, 1.0) > old[ACTIVATION + m]
        d_gap = lanes.where(rising, muscle.rise * d_activation, muscle.fall * d_activation)
        d_state[ACTIVATION + m] = d_activation - d_gap
        d_inputs[U + m] += lanes.inside(d_gap * gain, u, 0.0, 1.0)


@inline
def _undo_pressure(arm: Record, inputs: Block, noise: Block, d_inputs: Block, d: Block) -> None:
    gain, d_gap = 1.0 + arm.pressure_noise * noise[0], arm.pressure_gain * d[PRESSURE]
    d_inputs[fw.P_CMD] += lanes.inside(d_gap * gain, inputs[fw.P_CMD] * gain, 0.0, 1.0)
    d[PRESSURE] -= d_gap


@kernel
def backward(
    tables: Arrays, given: Arrays, d_results: Arrays, d_given: Arrays, scratch: Array
) -> None:
    """From the gradients of `forward`'s results, fill in those of what it is given, but the draws.

    ``d_carried`` (1, batch, width) comes in as what later steps add to the last state's gradient,
    and leaves as the gradient of ``before[0]``. Whatever is absent or unwanted has no columns.
    """
    arm, muscles, (steps, batch, count) = tables[0][0], tables[1], given[1].shape
    (d_after, d_force, d_tip), (d_carried, d_u, d_p_cmd, d_tip_force) = d_results, d_given
    width, stride, input_width = fw.sizes(arm, count)
    inputs = blocks.as_block(scratch, LANES)
    states = blocks.skip(inputs, input_width)
    d_state = blocks.skip(states, (arm.substeps + 1) * stride)
    d_inputs = blocks.skip(d_state, width)
    d_out = blocks.skip(d_inputs, U + count)
    for t in range(steps - 1, -1, -1):
        for first in range(0, batch, LANES):
            fw.read_step(given, t, first, inputs, states)
            fw.integrate(arm, muscles, inputs, states)

            blocks.read(d_carried, 0, first, d_state)
            blocks.read(d_after, t, first, d_out)
            for i in range(d_after.shape[2]):
                d_state[i] += d_out[i]
            if d_tip.size:
                blocks.read(d_tip, t, first, d_out)
                _undo_tip(arm, blocks.skip(states, arm.substeps * stride), d_out, d_state)
            blocks.clear(d_inputs, U + count)
            blocks.clear(d_out, count)
            blocks.read(d_force, t, first, d_out)

            for substep in range(arm.substeps - 1, -1, -1):
                old = blocks.skip(states, substep * stride)
                new = blocks.skip(old, stride)
                d_torque = _undo_move(arm, inputs, old, blocks.skip(new, width), d_inputs, d_state)
                _undo_pull(arm, muscles, (inputs, old, new), d_torque, (d_inputs, d_state, d_out))
                _undo_pressure(arm, inputs, blocks.skip(new, width - 1), d_inputs, d_state)
                blocks.clear(d_out, count)  # only the last substep's forces are an output

            fw.flush(arm, d_state, ACTIVATION + 2 * count)
            blocks.write(d_carried, 0, first, d_state)
            blocks.write(d_u, t, first, blocks.skip(d_inputs, U))
            blocks.write(d_p_cmd, t, first, blocks.skip(d_inputs, fw.P_CMD))
            blocks.write(d_tip_force, t, first, blocks.skip(d_inputs, fw.TIP_FORCE))
