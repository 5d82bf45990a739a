"""A `Recurrent` network, the senses and the arm through many steps, as one autograd node.

Stepped through torch, a small network spends most of its time on the graph's bookkeeping. Here the
loop is undone by hand, and a weight's gradient is one product over many steps.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from limbwork.muscle import _fused, _gate_kernels, _launch
from limbwork.muscle._controller import Controller
from limbwork.muscle._launch import ABSENT, Spans, launch_spans, row_spans
from limbwork.muscle._network import Network, Recurrent
from limbwork.muscle._tables import Tables

_CACHED_NUMBERS = 2**18  # the gates' gradients are gathered in pieces of this size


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
    near: slice  # the features that pass through tanh
    learning: bool
    outside: list[Tensor | None]  # tip_force, field, draws; contiguous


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
        start._replace(row=start.row.contiguous()),
        known @ network._mix + network._offset,
        [(lag, tap @ network._mix) for lag, tap in taps.items()],
        slice(len(network._offset) - network._squashed, None),
        torch.is_grad_enabled() and any(each.requires_grad for each in _weights(network)),
        [each if each is None else each.contiguous() for each in outside],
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
        gates = np.empty((steps if plan.learning else 1, 4, batch, units), tables.real)
        from_input, from_hidden = new(batch, 3 * units), new(batch, 3 * units)
        sums = from_input.numpy(), from_hidden.numpy(), b_input, b_hidden

        rows, states, hidden_ = tape.unbind(), hidden.unbind(), hidden.numpy()
        near, held = x.numpy()[..., plan.near], (plan, tape, actions)
        given, after = _given(plan, tape, actions), row_spans(tape[depth + 1 :])
        for t, (features, action) in enumerate(zip(x.unbind(), actions.unbind(), strict=True)):
            for lag, tap in plan.taps:
                features.addmm_(rows[depth + t - lag], tap)
            np.tanh(near[t], out=near[t])
            torch.mm(features, w_input, out=from_input)
            torch.mm(states[t], w_hidden, out=from_hidden)
            _gate_kernels.update(sums, gates[t % len(gates)], hidden_[t], hidden_[t + 1])
            torch.addmm(b_out, states[t + 1], w_out, out=action).sigmoid_()

            launch_spans(
                _launch.forward, tables, 1, batch, (*given[t], after[t], ABSENT, ABSENT), held
            )

        ctx.plan, ctx.gates = plan, gates
        ctx.save_for_backward(tape, hidden, actions, *weights)
        ctx.set_materialize_grads(False)
        return tape[depth + 1 :], actions, hidden[1:]

    @staticmethod
    def backward(ctx: Any, d_rows: Any, d_actions: Any, d_states: Any) -> tuple[Any, ...]:
        tape, hidden, actions, *weights = _fused.saved_tensors(ctx, ctx.plan.tables)
        plan, (steps, batch, _), units = ctx.plan, actions.shape, hidden.shape[-1]
        tables, x, depth = plan.tables, plan.features, len(plan.start.past) - 1
        d_tape, slopes = torch.zeros_like(tape), actions * (1 - actions)
        if d_rows is not None:
            d_tape[depth + 1 :] = d_rows
        d_logits = torch.zeros_like(actions) if d_actions is None else d_actions * slopes
        # The gradients of the sums into the candidate from the input, into the reset and the update
        # gate, and into the candidate from the state. The input has the first three, the state the
        # last three.
        piece = max(1, _CACHED_NUMBERS // (batch * 4 * units))
        d_sums = x.new_empty(piece, batch, 4 * units)
        d_from_input, d_from_hidden = d_sums[..., : 3 * units], d_sums[..., units:]
        w_input, w_hidden, w_out = weights[0].roll(units, 0), weights[1], weights[4]
        d_w_input, d_w_hidden = torch.zeros_like(w_input), torch.zeros_like(w_hidden)
        d_biases, d_hidden, d_x = map(torch.zeros_like, (d_sums[0, 0], hidden[0], x[0]))
        taps, near = [(lag, tap.T.contiguous()) for lag, tap in plan.taps], plan.near
        d_near, near_slopes = d_x.numpy()[:, near], 1 - x.numpy()[..., near] ** 2

        # Arrays, which end in _, and rows cut out beforehand cost less in the loop.
        d_action, d_row = torch.empty_like(actions[0]), torch.zeros_like(tape[0])
        hidden_, d_action_, d_logits_, slopes_, d_sums_, d_hidden_ = map(
            Tensor.numpy, (hidden, d_action, d_logits, slopes, d_sums, d_hidden)
        )
        d_past, d_logit, d_input, d_recurrent = map(
            Tensor.unbind, (d_tape, d_logits, d_from_input, d_from_hidden)
        )
        given, d_after = _given(plan, tape, actions), row_spans(d_tape[depth + 1 :])
        d_given = *row_spans(d_row[None]), *row_spans(d_action[None]), ABSENT, ABSENT, ABSENT
        held = plan, tape, actions, d_tape, d_row, d_action
        for t in reversed(range(steps)):
            at, slot = depth + t, t % piece
            spans = *given[t], d_given[0], d_after[t], ABSENT, ABSENT, *d_given
            launch_spans(_launch.backward, tables, 1, batch, spans, held)

            d_logits_[t] += d_action_ * slopes_[t]
            d_hidden.addmm_(d_logit[t], w_out)
            if d_states is not None:
                d_hidden += d_states[t]
            _gate_kernels.undo_update(ctx.gates[t], hidden_[t], d_hidden_, d_sums_[slot])
            d_hidden.addmm_(d_recurrent[slot], w_hidden)
            torch.mm(d_input[slot], w_input, out=d_x)
            d_near *= near_slopes[t]
            for lag, tap in taps:
                d_past[at - lag].addmm_(d_x, tap)
            if not slot:
                count = min(piece, steps - t)
                d_w_input.addmm_(*_over_steps(d_from_input[:count], x[t : t + count]))
                d_w_hidden.addmm_(*_over_steps(d_from_hidden[:count], hidden[t : t + count]))
                d_biases += d_sums[:count].sum((0, 1))

        d_cell = d_w_input.roll(-units, 0), d_w_hidden, d_biases[: 3 * units].roll(-units)
        d_readout = torch.mm(*_over_steps(d_logits, hidden[1:])), d_logits.sum((0, 1))
        return None, *d_cell, d_biases[units:], *d_readout


def _given(plan: _Plan, tape: Tensor, actions: Tensor) -> list[Spans]:
    """What the arm's kernels are given at each step."""
    before = row_spans(plan.start.row[None]) + row_spans(tape)[len(plan.start.past) : -1]
    absent = [ABSENT] * len(actions)
    outside = (absent if each is None else row_spans(each) for each in plan.outside)
    return list(zip(before, row_spans(actions), absent, *outside, strict=True))


def _over_steps(d_outputs: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """The two factors of a weight's gradient."""
    return d_outputs.flatten(0, 1).T, inputs.flatten(0, 1)
