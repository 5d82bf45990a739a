"""SIMD for kernels: one `Lanes` value holds the same quantity of eight arms.

Code written for one arm runs on eight, with no help from the auto-vectoriser, and a plain number
that meets a `Lanes` takes its precision, so one source serves float32 and float64. A `Block` is
scratch memory, indexed like a list of `Lanes`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from limbwork._kernels import inline

LANES = 8
ALIGNMENT = 64  # bytes in the widest `Lanes`

# They exist only in compiled code, so there is nothing for a type checker to know.
Lanes = Any
Block = Any

_INDEX = ir.IntType(32)
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(10, -1, -1))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(10, -1, -1))


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, LANES)(picks))


def _spread(context: Any, builder: Any, value: Any, given: Any, lanes: _LanesType) -> Any:
    """``value`` as lanes: a plain number goes into every one."""
    if given == lanes:
        return value
    empty = context.get_value_type(lanes)(ir.Undefined)
    number = context.cast(builder, value, given, lanes.dtype)
    return _shuffle(builder, builder.insert_element(empty, number, _INDEX(0)), empty, [0] * LANES)


def _define(function: Any, emit: Callable[..., Any], *, compares: bool = False) -> None:
    """Teach numba a binary operator, between lanes or between lanes and a number."""

    @infer_global(function)
    class Template(AbstractTemplate):
        def generic(self, operands: Any, _: Any) -> Any:
            lanes = [each for each in operands if isinstance(each, _LanesType)]
            if not lanes:
                return None
            return (_LanesType(types.boolean) if compares else lanes[0])(*operands)

    @lower_builtin(function, _LanesType, _LanesType)
    @lower_builtin(function, _LanesType, types.Number)
    @lower_builtin(function, types.Number, _LanesType)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = next(each for each in signature.args if isinstance(each, _LanesType))
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *pair, lanes) for pair in pairs))


for _functions, _emit in (
    ((operator.add, operator.iadd), ir.IRBuilder.fadd),
    ((operator.sub, operator.isub), ir.IRBuilder.fsub),
    ((operator.mul, operator.imul), ir.IRBuilder.fmul),
    ((operator.truediv,), ir.IRBuilder.fdiv),
):
    for _function in _functions:
        _define(_function, _emit)
_define(operator.lt, lambda builder, a, b: builder.fcmp_ordered("<", a, b), compares=True)
_define(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), compares=True)


@intrinsic
def where(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    """Choose lane by lane. One of ``yes`` and ``no`` may be a plain number."""
    lanes = yes if isinstance(yes, _LanesType) else no

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = _spread(context, builder, values[1], yes, lanes)
        return builder.select(values[0], first, _spread(context, builder, values[2], no, lanes))

    return lanes(condition, yes, no), emit


def _llvm_function(name: str) -> Any:
    @intrinsic
    def function(_: Any, x: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            vector = values[0].type
            symbol = f"llvm.{name}.v{LANES}f{x.dtype.bitwidth}"
            kind = ir.FunctionType(vector, [vector])
            return builder.call(
                cgutils.get_or_insert_function(builder.module, kind, symbol), values
            )

        return x(x), emit

    return function


magnitude, rounded = _llvm_function("fabs"), _llvm_function("rint")


@intrinsic
def as_block(_: Any, scratch: Any) -> Any:
    """The aligned part of an array, which must outlive the block: an argument of the kernel."""
    block = types.CPointer(_LanesType(scratch.dtype))

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = context.make_array(scratch)(context, builder, values[0]).data
        address = builder.ptrtoint(data, cgutils.intp_t)
        padding = builder.and_(builder.neg(address), address.type(ALIGNMENT - 1))
        return cgutils.pointer_add(builder, data, padding, context.get_value_type(block))

    return block(scratch), emit


@intrinsic
def skip(_: Any, block: Any, count: Any) -> Any:
    """``block[count:]``."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.gep(values[0], [values[1]])

    return block(block, types.intp), emit


@intrinsic
def clear(_: Any, block: Any, count: Any) -> Any:
    """``block[:count] = 0``."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        with cgutils.for_range(builder, values[1]) as loop:
            builder.store(values[0].type.pointee(None), builder.gep(values[0], [loop.index]))

    return types.void(block, types.intp), emit


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Swap the off-diagonal quarters of ever larger squares."""
    rows = list(rows)
    for size in (1, 2, 4):
        low = [LANES + i - size if i & size else i for i in range(LANES)]
        high = [LANES + i if i & size else i + size for i in range(LANES)]
        for i in (i for i in range(LANES) if not i & size):
            pair = rows[i], rows[i + size]
            rows[i], rows[i + size] = _shuffle(builder, *pair, low), _shuffle(builder, *pair, high)
    return rows


def _transfer(*, writes: bool) -> Any:
    """Make the copy between ``array[step, first : first + LANES]`` and a block, column by column.

    Lanes past the end of the batch stand for its last arm. They compute what it computes and
    write it to the same place, so the tail needs no mask.
    """

    @intrinsic
    def transfer(_: Any, array: Any, step: Any, first: Any, block: Any) -> Any:
        if array.ndim != 3 or array.layout != "C":
            return None

        def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
            source = context.make_array(array)(context, builder, values[0])
            _, batch, width = cgutils.unpack_tuple(builder, source.shape)
            number, vector, align = width.type, values[3].type.pointee, array.dtype.bitwidth // 8
            arms = []
            for lane in range(LANES):
                arm, last = builder.add(values[2], number(lane)), builder.sub(batch, number(1))
                arm = builder.select(builder.icmp_signed("<", arm, last), arm, last)
                row = builder.add(builder.mul(values[1], batch), arm)
                arms.append(builder.gep(source.data, [builder.mul(row, width)]))

            tiled = builder.and_(width, number(-LANES))
            with cgutils.for_range_slice(builder, number(0), tiled, number(LANES)) as (column, _):
                rows = [builder.bitcast(builder.gep(a, [column]), values[3].type) for a in arms]
                tile = builder.gep(values[3], [column])
                slots = [builder.gep(tile, [number(i)]) for i in range(LANES)]
                origins, targets = (slots, rows) if writes else (rows, slots)
                loaded = [builder.load(origin, align=align) for origin in origins]
                for value, target in zip(_transposed(builder, loaded), targets, strict=True):
                    builder.store(value, target, align=align)

            with cgutils.for_range_slice(builder, tiled, width, number(1)) as (column, _):
                slot = builder.gep(values[3], [column])
                lanes = builder.load(slot) if writes else vector(ir.Undefined)
                for lane, arm in enumerate(arms):
                    cell = builder.gep(arm, [column])
                    if writes:
                        builder.store(builder.extract_element(lanes, _INDEX(lane)), cell)
                    else:
                        lanes = builder.insert_element(lanes, builder.load(cell), _INDEX(lane))
                if not writes:
                    builder.store(lanes, slot)

        return types.void(array, types.intp, types.intp, block), emit

    return transfer


read, write = _transfer(writes=False), _transfer(writes=True)


@inline
def clip(x: Lanes, low: float, high: float) -> Lanes:
    """``x`` held between two numbers. NaN stays NaN."""
    return where(x < low, low, where(x > high, high, x))


@inline
def inside(x: Lanes, low: float, high: float, value: Lanes) -> Lanes:
    """``value`` where `clip` leaves ``x`` as it is, else 0: the chain rule through a clip."""
    return where(x < low, 0.0, where(x > high, 0.0, value))


@inline
def sine_and_cosine(angle: Lanes) -> tuple[Lanes, Lanes]:
    """Taylor series within a quarter turn of the nearest multiple of π, exact to rounding."""
    half_turns = rounded(angle * (1 / math.pi))
    x = (angle - half_turns * 3.140625) - half_turns * 9.676535897932385e-4  # π in two parts
    square = x * x
    sine, cosine = square * _SINE[0] + _SINE[1], square * _COSINE[0] + _COSINE[1]
    for term in range(2, len(_SINE)):
        sine, cosine = sine * square + _SINE[term], cosine * square + _COSINE[term]
    sign = 1.0 - 2.0 * magnitude(half_turns - 2.0 * rounded(0.5 * half_turns))
    return sign * x * sine, sign * cosine
