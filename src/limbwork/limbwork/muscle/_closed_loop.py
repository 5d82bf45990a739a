"""A `Recurrent` network, the senses and the arm through many steps, as one autograd node.

Stepped through torch, a small network spends most of its time on the graph's bookkeeping. Here the
loop is undone by hand, and each weight's gradient is one product over all steps.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from limbwork.muscle import _backward, _forward, _fused, _gate_kernels
from limbwork.muscle._controller import Controller
from limbwork.muscle._network import Network, Recurrent
from limbwork.muscle._tables import Tables


class Start(NamedTuple):
    """Where a run begins."""

    past: Tensor  # (depth + 1, batch, columns): the rows that the senses still see, up to now
    row: Tensor  # (batch, columns): the arm now
    hidden: Tensor | None


class _Plan(NamedTuple):
    tables: Tables
    start: Start
    features: Tensor  # (steps, batch, features): what is known of them beforehand
    taps: list[tuple[int, Tensor]]  # how far back, and (columns, features)
    squashed: int
    outside: _forward.Arrays  # tip_force, field, draws


def can_run(network: Any, like: Tensor) -> bool:
    """Whether it is one of ours, unchanged: a subclass, a hook or another layer would be missed."""
    if type(network) not in (Network, Controller):
        return False
    layers = (type(network.cell), type(network.readout)) == (torch.nn.GRUCell, torch.nn.Linear)
    hooked = any(
        each._forward_hooks or each._forward_pre_hooks or each._backward_hooks
        for each in network.modules()
    )
    if hooked or not layers or any(each is None for each in _weights(network)):
        return False
    return all(each.is_cpu and each.dtype == like.dtype for each in _weights(network))


def _weights(network: Recurrent) -> tuple[Any, ...]:
    cell, readout = network.cell, network.readout
    return cell.weight_ih, cell.weight_hh, cell.bias_ih, cell.bias_hh, readout.weight, readout.bias


def run(
    network: Recurrent,
    tables: Tables,
    start: Start,
    known: Tensor,
    taps: dict[int, Tensor],
    outside: tuple[Tensor | None, ...],
) -> tuple[Tensor, Tensor, Tensor]:
    """The arm's rows, the actions and the hidden states, each (steps, batch, ...)."""
    plan = _Plan(
        tables,
        start,
        known @ network._mix + network._offset,
        [(lag, tap @ network._mix) for lag, tap in taps.items()],
        network._squashed,
        _fused.as_arrays(tables, outside, *known.shape[:2]),
    )
    return _Loop.apply(plan, *_weights(network))


class _Loop(torch.autograd.Function):
    """(plan, *weights) -> rows, actions, hidden states."""

    @staticmethod
    def forward(ctx: Any, plan: _Plan, *weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        w_input, w_hidden, w_out = (weights[i].T.contiguous() for i in (0, 1, 4))
        b_input, b_hidden, b_out = weights[2].numpy(), weights[3].numpy(), weights[5]
        tables, x, depth = plan.tables, plan.features, len(plan.start.past) - 1
        (steps, batch, _), units, new = x.shape, len(w_hidden), x.new_empty
        tape = torch.cat([plan.start.past, new(steps, *plan.start.row.shape)])
        hidden, actions = new(steps + 1, batch, units), new(steps, batch, len(b_out))
        hidden[0] = 0 if plan.start.hidden is None else plan.start.hidden
        # For each step: the reset gate, the update gate, the candidate, and the state's part in it.
        gates = new(steps if any(ctx.needs_input_grad) else 1, 4, batch, units).numpy()
        from_input, from_hidden = new(batch, 3 * units), new(batch, 3 * units)
        sums = from_input.numpy(), from_hidden.numpy(), b_input, b_hidden

        rows, states, absent = tape.unbind(), hidden.unbind(), tables.absent
        tape_, hidden_, actions_ = tape.numpy(), hidden.numpy(), actions.numpy()
        near = x.numpy()[..., x.shape[-1] - plan.squashed :]
        before, scratch = plan.start.row.numpy()[None], np.zeros(tables.scratch_size, absent.dtype)
        for t, (features, action) in enumerate(zip(x.unbind(), actions.unbind(), strict=True)):
            for lag, tap in plan.taps:
                features.addmm_(rows[depth + t - lag], tap)
            np.tanh(near[t], out=near[t])
            torch.mm(features, w_input, out=from_input)
            torch.mm(states[t], w_hidden, out=from_hidden)
            _gate_kernels.update(sums, gates[t % len(gates)], hidden_[t], hidden_[t + 1])
            torch.addmm(b_out, states[t + 1], w_out, out=action).sigmoid_()

            now, after = slice(t, t + 1), tape_[depth + t + 1 : depth + t + 2]
            given = before, actions_[now], absent, *[each[now] for each in plan.outside]
            _forward.forward(tables.records, given, (after, absent, absent), scratch)
            before = after

        ctx.plan, ctx.gates = plan, gates
        ctx.save_for_backward(tape, hidden, actions, *weights)
        ctx.set_materialize_grads(False)
        return tape[depth + 1 :], actions, hidden[1:]

    @staticmethod
    def backward(ctx: Any, d_rows: Any, d_actions: Any, d_states: Any) -> tuple[Any, ...]:
        _fused.refuse_second_derivatives()
        plan, (tape, hidden, actions, w_input, w_hidden, _, _, w_out, _) = (
            ctx.plan,
            ctx.saved_tensors,
        )
        tables, x, depth = plan.tables, plan.features, len(plan.start.past) - 1
        (steps, batch, _), units, absent = x.shape, hidden.shape[-1], plan.tables.absent
        d_tape = torch.zeros_like(tape)
        if d_rows is not None:
            d_tape[depth + 1 :] = d_rows
        slopes = actions * (1 - actions)
        d_logits = torch.zeros_like(actions) if d_actions is None else d_actions * slopes
        # The gradients of the sums into the candidate from the input, into the reset and the update
        # gate, and into the candidate from the state. The input has the first three, the state the
        # last three.
        d_sums = x.new_empty(steps, batch, 4 * units)
        d_from_input, d_from_hidden = d_sums[..., : 3 * units], d_sums[..., units:]
        w_input, taps = (
            w_input.roll(units, 0),
            [(lag, tap.T.contiguous()) for lag, tap in plan.taps],
        )
        d_hidden, d_x = torch.zeros_like(hidden[0]), torch.empty_like(x[0])
        first_near = x.shape[-1] - plan.squashed
        d_near, near_slopes = d_x.numpy()[:, first_near:], 1 - x.numpy()[..., first_near:] ** 2

        tape_, d_tape_, hidden_, actions_ = (
            each.numpy() for each in (tape, d_tape, hidden, actions)
        )
        d_logits_, slopes_, d_sums_, d_hidden_ = (
            each.numpy() for each in (d_logits, slopes, d_sums, d_hidden)
        )
        d_carried, d_action = np.zeros_like(tape_[:1]), np.empty_like(actions_[:1])
        wanted, d_past = (d_carried, d_action, absent, absent, absent), d_tape.unbind()
        scratch = np.zeros(tables.scratch_size, absent.dtype)
        each_step = zip(*(x.unbind() for x in (d_logits, d_from_input, d_from_hidden)), strict=True)
        for t, (d_logit, d_input, d_recurrent) in reversed(list(enumerate(each_step))):
            now, at = slice(t, t + 1), depth + t
            before = tape_[at : at + 1] if t else plan.start.row.numpy()[None]
            given = before, actions_[now], absent, *[each[now] for each in plan.outside]
            d_results = d_tape_[at + 1 : at + 2], absent, absent
            _backward.backward(tables.records, given, d_results, wanted, scratch)

            d_logits_[t] += d_action[0] * slopes_[t]
            d_hidden.addmm_(d_logit, w_out)
            if d_states is not None:
                d_hidden += d_states[t]
            _gate_kernels.undo_update(ctx.gates[t], hidden_[t], d_hidden_, d_sums_[t])
            d_hidden.addmm_(d_recurrent, w_hidden)
            torch.mm(d_input, w_input, out=d_x)
            d_near *= near_slopes[t]
            for lag, tap in taps:
                d_past[at - lag].addmm_(d_x, tap)

        def summed(d_out: Tensor, inputs: Tensor) -> Tensor:
            return d_out.flatten(0, 1).T @ inputs.flatten(0, 1)

        d_biases = d_sums.sum((0, 1))
        return (
            None,
            summed(d_from_input, x).roll(-units, 0),
            summed(d_from_hidden, hidden[:-1]),
            d_biases[: 3 * units].roll(-units),
            d_biases[units:],
            summed(d_logits, hidden[1:]),
            d_logits.sum((0, 1)),
        )
