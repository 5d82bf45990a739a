"""The gates of torch's GRU cell, between its matrix products, and their adjoint.

``gates`` is (4, batch, units): reset, update, candidate, and the old state's part in the candidate.
NumPy's tanh is many times as fast as a compiled loop's, so it runs between the kernels.
"""

import numpy as np

from limbwork._kernels import kernel
from limbwork.muscle._forward import Array, Arrays


def update(sums: Arrays, gates: Array, old: Array, new: Array) -> None:
    """``sums``: the products of the input and of the state, (batch, 3 units), and their biases."""
    _add_up(sums, gates)
    np.tanh(gates[:2], out=gates[:2])
    _open(gates)
    np.tanh(gates[2], out=gates[2])
    _blend(gates, old, new)


@kernel
def _add_up(sums: Arrays, gates: Array) -> None:
    from_input, from_state, b_input, b_state = sums
    half, (_, batch, units) = gates.dtype.type(0.5), gates.shape
    for row in range(batch):
        for gate in range(3):
            part = slice(gate * units, (gate + 1) * units)
            x, h, b_x, b_h = (
                from_input[row, part],
                from_state[row, part],
                b_input[part],
                b_state[part],
            )
            if gate < 2:
                for i in range(units):  # the sigmoid of s is (1 + tanh(s / 2)) / 2
                    gates[gate, row, i] = half * (x[i] + b_x[i] + h[i] + b_h[i])
            else:
                for i in range(units):
                    gates[2, row, i], gates[3, row, i] = x[i] + b_x[i], h[i] + b_h[i]


@kernel
def _open(gates: Array) -> None:
    half, flat = gates.dtype.type(0.5), gates.reshape(4, -1)
    for i in range(flat.shape[1]):
        flat[0, i], flat[1, i] = half + half * flat[0, i], half + half * flat[1, i]
        flat[2, i] += flat[0, i] * flat[3, i]


@kernel
def _blend(gates: Array, old: Array, new: Array) -> None:
    for row in range(len(old)):
        for i in range(old.shape[1]):
            candidate = gates[2, row, i]
            new[row, i] = candidate + gates[1, row, i] * (old[row, i] - candidate)


@kernel
def undo_update(gates: Array, old: Array, d_state: Array, d_sums: Array) -> None:
    """Take ``d_state`` back past the update gate, and fill ``d_sums`` (batch, 4 units).

    Its parts are those of the input's candidate, of reset, of update, and of the state's candidate.
    """
    one, units = gates.dtype.type(1), old.shape[1]
    for row in range(len(old)):
        d, reset, keep, candidate = d_state[row], gates[0, row], gates[1, row], gates[2, row]
        parts = d_sums[row].reshape(4, units)
        for i in range(units):
            parts[0, i] = d[i] * (one - keep[i]) * (one - candidate[i] * candidate[i])
        for i in range(units):
            parts[3, i] = parts[0, i] * reset[i]
        for i in range(units):
            parts[1, i] = parts[3, i] * gates[3, row, i] * (one - reset[i])
        for i in range(units):
            d[i] *= keep[i]
            parts[2, i] = d[i] * (old[row, i] - candidate[i]) * (one - keep[i])
