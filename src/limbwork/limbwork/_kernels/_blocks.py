"""Memory for `Lanes`: a `Block` is indexed like a list of them, and filled from rows of arrays.

Lanes past the end of a batch stand for its last row. They compute what it computes and write it to
the same place, so the tail needs no mask.
"""

import ctypes
import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from limbwork._kernels._compile import borrowing
from limbwork._kernels._lanes import INDEX, LanesType, intrinsic_or, shuffle

Block = Any

_ALIGNMENT = 64  # bytes in the widest `Lanes`


class _PlainBlock(np.ndarray):
    """(slots, lanes), for use without the compiler. A slot is read as a copy."""

    def __getitem__(self, at: Any) -> Any:
        return super().__getitem__(at) if isinstance(at, slice) else np.asarray(self)[at].copy()

    def __setitem__(self, at: Any, value: Any) -> None:
        np.asarray(self)[at] = value  # NumPy would write into the copy


@intrinsic_or(lambda scratch, lanes: scratch.reshape(-1, lanes).view(_PlainBlock))
def as_block(_: Any, scratch: Any, lanes: Any) -> Any:
    """An array as slots of a constant number of ``lanes``. Aligning it costs up to 64 bytes.

    The array must outlive the block, as an argument of the calling function does.
    """
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    block = types.CPointer(LanesType(scratch.dtype, lanes.literal_value))

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = context.make_array(scratch)(context, builder, values[0]).data
        address = builder.ptrtoint(data, cgutils.intp_t)
        padding = builder.and_(builder.neg(address), address.type(_ALIGNMENT - 1))
        return cgutils.pointer_add(builder, data, padding, context.get_value_type(block))

    return block(scratch, lanes), emit


@intrinsic_or(lambda array: array.reshape(-1))
def flat(_: Any, array: Any) -> Any:
    """A contiguous array as a block of plain numbers. It too must outlive the block."""
    if array.layout != "C":
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), emit


@intrinsic_or(lambda block, count: block[count:])
def skip(_: Any, block: Any, count: Any) -> Any:
    """``block[count:]``."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.gep(values[0], [values[1]])

    return block(block, types.intp), emit


@intrinsic_or(lambda block: np.asarray(block).reshape(-1))
def numbers(_: Any, block: Any) -> Any:
    """The same memory, indexed number by number: for what can't be done to all lanes at once."""
    plain = types.CPointer(block.dtype.dtype)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(plain))

    return plain(block), emit


@intrinsic_or(lambda block, count: block[:count].fill(0))
def clear(_: Any, block: Any, count: Any) -> Any:
    """``block[:count] = 0``."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        with cgutils.for_range(builder, values[1]) as loop:
            builder.store(values[0].type.pointee(None), builder.gep(values[0], [loop.index]))

    return types.void(block, types.intp), emit


def _address(context: Any, builder: Any, array: Any, values: Any, lanes: LanesType) -> Any:
    table = context.make_array(array)(context, builder, values[0])
    offset = builder.add(builder.mul(values[1], builder.extract_value(table.shape, 1)), values[2])
    kind = context.get_value_type(lanes).as_pointer()
    return builder.bitcast(builder.gep(table.data, [offset]), kind)


def _plain_run(array: Any, row: int, column: int, count: int) -> Any:
    return array[row, column : column + count].reshape(count)  # which fails past the row's end


@intrinsic_or(lambda *place: _plain_run(*place).copy())
def load(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    """``array[row, column : column + lanes]`` of a contiguous table, for constant ``lanes``."""
    if array.ndim != 2 or array.layout != "C" or not isinstance(lanes, types.IntegerLiteral):
        return None
    result = LanesType(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values, result), align=1)

    return result(array, types.intp, types.intp, lanes), emit


@intrinsic_or(
    lambda array, row, at, value: np.copyto(_plain_run(array, row, at, len(value)), value)
)
def store(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    """The reverse of `load`."""
    if array.ndim != 2 or array.layout != "C" or array.dtype != value.dtype:
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, array, values, value), align=1)

    return types.void(array, types.intp, types.intp, value), emit


@borrowing
def clear_rows(array: Any, start: int, stop: int) -> None:
    """``array[start:stop] = 0`` of a contiguous table, at once: numba would go row by row."""
    width = array.shape[1]
    clear(skip(flat(array), start * width), (stop - start) * width)


def aligned_copy(array: Any) -> Any:
    """A copy whose `load` straddles no cache lines. For Python, not for kernels."""
    memory = np.empty(array.nbytes + _ALIGNMENT, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, memory, -memory.ctypes.data % _ALIGNMENT)
    copy[...] = array
    return copy


def _plain_array_at(address: int, shape: tuple[int, ...], like: Any) -> Any:
    memory = (ctypes.c_byte * (math.prod(shape) * like.itemsize)).from_address(address)
    return np.frombuffer(memory, like.dtype).reshape(shape)


@intrinsic_or(_plain_array_at)
def array_at(_: Any, address: Any, shape: Any, like: Any) -> Any:
    """The memory at an address, which must outlive it, as a contiguous array of ``like``'s type."""
    result = types.Array(like.dtype, len(shape), "C")

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        array, sizes = context.make_array(result)(context, builder), values[1]
        itemsize = like.dtype.bitwidth // 8
        strides = [cgutils.intp_t(itemsize)]
        for size in cgutils.unpack_tuple(builder, sizes)[:0:-1]:
            strides.insert(0, builder.mul(strides[0], size))
        data = builder.inttoptr(values[0], array.data.type)
        context.populate_array(
            array, data=data, shape=sizes, strides=strides, itemsize=itemsize, meminfo=None
        )
        return array._getvalue()

    return result(types.intp, shape, like), emit


def _plain_rows(array: Any, first: int, count: int) -> Any:
    return np.minimum(first + np.arange(count), array.shape[-2] - 1)


def _row_starts(builder: Any, array: Any, step: Any, first: Any, count: int) -> list[Any]:
    """Where each lane's row begins in a contiguous (steps, batch, columns) array."""
    *_, batch, width = cgutils.unpack_tuple(builder, array.shape)
    last, starts = builder.sub(batch, batch.type(1)), []
    for lane in range(count):
        row = builder.add(first, batch.type(lane))
        row = builder.select(builder.icmp_signed("<", row, last), row, last)
        row = builder.add(builder.mul(step, batch), row)
        starts.append(builder.gep(array.data, [builder.mul(row, width)]))
    return starts


def _column(builder: Any, starts: list[Any], column: Any, vector: Any) -> Any:
    lanes = vector(ir.Undefined)
    for lane, start in enumerate(starts):
        cell = builder.load(builder.gep(start, [column]))
        lanes = builder.insert_element(lanes, cell, INDEX(lane))
    return lanes


@intrinsic_or(lambda array, first, column, lanes: array[_plain_rows(array, first, lanes), column])
def gather(_: Any, array: Any, first: Any, column: Any, lanes: Any) -> Any:
    """``array[first : first + lanes, column]``, for a constant number of ``lanes``."""
    if array.ndim != 2 or array.layout != "C" or not isinstance(lanes, types.IntegerLiteral):
        return None
    result = LanesType(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        starts = _row_starts(builder, source, cgutils.intp_t(0), values[1], result.count)
        return _column(builder, starts, values[2], context.get_value_type(result))

    return result(array, types.intp, types.intp, lanes), emit


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Swap the off-diagonal quarters of ever larger squares."""
    rows, count = list(rows), len(rows)
    for size in (1, 2, 4)[: count.bit_length() - 1]:
        low = [count + i - size if i & size else i for i in range(count)]
        high = [count + i if i & size else i + size for i in range(count)]
        for i in (i for i in range(count) if not i & size):
            pair = rows[i], rows[i + size]
            rows[i], rows[i + size] = shuffle(builder, *pair, low), shuffle(builder, *pair, high)
    return rows


def _transfer(*, writes: bool) -> Any:
    """Make the copy between ``array[step, first : first + lanes]`` and a block, column by column.

    The array is contiguous: (steps, batch, columns), or (batch, columns) with a step of 0.
    """

    def plain(array: Any, step: int, first: int, block: Block) -> None:
        if array.size:
            table = array[step] if array.ndim == 3 else array
            rows, columns = _plain_rows(array, first, block.shape[1]), block[: array.shape[-1]]
            if writes:
                table[rows] = columns.T
            else:
                columns[:] = table[rows].T

    @intrinsic_or(plain)
    def transfer(_: Any, array: Any, step: Any, first: Any, block: Any) -> Any:
        if array.ndim not in (2, 3) or array.layout != "C":
            return None
        count, align, number = block.dtype.count, array.dtype.bitwidth // 8, cgutils.intp_t

        def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
            source = context.make_array(array)(context, builder, values[0])
            starts = _row_starts(builder, source, values[1], values[2], count)
            width = builder.extract_value(source.shape, array.ndim - 1)

            tiled = builder.and_(width, number(-count))
            with cgutils.for_range_slice(builder, number(0), tiled, number(count)) as (column, _):
                rows = [builder.bitcast(builder.gep(a, [column]), values[3].type) for a in starts]
                tile = builder.gep(values[3], [column])
                slots = [builder.gep(tile, [number(i)]) for i in range(count)]
                origins, targets = (slots, rows) if writes else (rows, slots)
                loaded = [builder.load(origin, align=align) for origin in origins]
                for value, target in zip(_transposed(builder, loaded), targets, strict=True):
                    builder.store(value, target, align=align)

            with cgutils.for_range_slice(builder, tiled, width, number(1)) as (column, _):
                slot = builder.gep(values[3], [column])
                if writes:
                    for lane, start in enumerate(starts):
                        cell = builder.extract_element(builder.load(slot), INDEX(lane))
                        builder.store(cell, builder.gep(start, [column]))
                else:
                    builder.store(_column(builder, starts, column, slot.type.pointee), slot)

        return types.void(array, types.intp, types.intp, block), emit

    return transfer


read, write = _transfer(writes=False), _transfer(writes=True)
