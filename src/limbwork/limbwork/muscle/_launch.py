"""Running `_forward` and `_backward` on tensors, on as many threads as torch uses.

The kernels take each tensor by its address: making arrays of them would cost more than a step of a
hundred arms.
"""

import contextlib
import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from limbwork._kernels import blocks, kernel, subroutine
from limbwork.muscle import _backward, _forward
from limbwork.muscle._forward import LANES, Array, Arrays
from limbwork.muscle._tables import Tables

Span = tuple[int, int]  # a tensor's address and its bytes
Spans = tuple[Span, ...]

ABSENT = 0, 0
_SUBSTEPS_PER_THREAD = 4096  # of one arm: 0.15 ms or more, against 0.05 ms to wake a thread


def launch(
    work: Callable[..., None], tables: Tables, steps: int, batch: int, *tensors: Tensor | None
) -> None:
    """Call `forward` or `backward` for all arms. Tensors that it fills must be contiguous."""
    # A view may only say that it is negated, and then a copy holds the numbers themselves.
    held = [x if x is None else (x.clone() if x.is_neg() else x).contiguous() for x in tensors]
    spans = tuple([ABSENT if x is None else (x.data_ptr(), x.nbytes) for x in held])
    launch_spans(work, tables, steps, batch, spans, held)


def row_spans(tensor: Tensor) -> list[Span]:
    """One for each index of a contiguous tensor's first axis."""
    assert tensor.is_contiguous()
    address, size = tensor.data_ptr(), tensor.nbytes // len(tensor)
    return [(address + row * size, size) for row in range(len(tensor))]


def launch_spans(
    work: Callable[..., None], tables: Tables, steps: int, batch: int, spans: Spans, held: object
) -> None:
    """`launch`, on the memory of the tensors in ``held``.

    No arm depends on another, so the results are the same for any number of threads.
    """
    threads = steps * batch * tables.substeps // _SUBSTEPS_PER_THREAD
    if threads < 2 or (threads := min(threads, torch.get_num_threads())) < 2:
        work(tables.records, spans, tables.scratch_size, steps, batch, 0, batch)
    else:
        arguments = tables.records, spans, tables.scratch_size, steps, batch
        _share_out(functools.partial(work, *arguments), batch, threads, held)


def _share_out(work: Callable[[int, int], None], batch: int, threads: int, held: object) -> None:
    size = LANES * -(-batch // (LANES * threads))

    def share(begin: int, _: object = held) -> None:  # the caller may be interrupted, and let go
        work(begin, min(begin + size, batch))

    begins, others = range(size, batch, size), {}
    with contextlib.suppress(RuntimeError):  # a pool takes no work once the main thread has ended
        for begin in begins:
            others[begin] = _pool(os.getpid()).submit(share, begin)
    share(0)
    for begin in begins:
        if (other := others.get(begin)) is None or other.cancel():  # no core has been free for it
            share(begin)
        else:
            other.result()


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process: a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(os.cpu_count(), "limbwork-arm")


@subroutine
def _array(span: Span, steps: int, batch: int, like: Array) -> Array:
    address, size = span
    if size and not address:
        raise RuntimeError("the fused arm can't read this kind of tensor; use fused=False")
    return blocks.array_at(address, (steps, batch, size // (steps * batch * like.itemsize)), like)


@subroutine
def _arrays(spans: Spans, first: int, steps: int, batch: int, like: Array) -> Arrays:
    """Three in a row."""
    return (
        _array(spans[first], steps, batch, like),
        _array(spans[first + 1], steps, batch, like),
        _array(spans[first + 2], steps, batch, like),
    )


@kernel
def forward(
    records: Arrays, spans: Spans, room: int, steps: int, batch: int, begin: int, end: int
) -> None:
    """`_forward.forward`, of the six tensors that are given and then the three results."""
    scratch = np.zeros(room, records[0][0].length.dtype)
    given = _arrays(spans, 0, steps, batch, scratch) + _arrays(spans, 3, steps, batch, scratch)
    _forward.forward(records, given, _arrays(spans, 6, steps, batch, scratch), scratch, begin, end)


@kernel
def backward(
    records: Arrays, spans: Spans, room: int, steps: int, batch: int, begin: int, end: int
) -> None:
    """`_backward.backward`, of the six that were given, then ``d_results``, then ``d_given``."""
    scratch = np.zeros(room, records[0][0].length.dtype)
    given = _arrays(spans, 0, steps, batch, scratch) + _arrays(spans, 3, steps, batch, scratch)
    d_results = _array(spans[6], 1, batch, scratch), *_arrays(spans, 7, steps, batch, scratch)
    d_before, d_u = _array(spans[10], 1, batch, scratch), _array(spans[11], steps, batch, scratch)
    d_given = d_before, d_u, *_arrays(spans, 12, steps, batch, scratch)
    _backward.backward(records, given, d_results, d_given, scratch, begin, end)
