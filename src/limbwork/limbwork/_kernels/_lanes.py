"""SIMD for kernels: one `Lanes` value holds the same quantity of several frames, or arms.

Code written for one runs on all, with no help from the auto-vectoriser, and a plain number that
meets a `Lanes` takes its precision, so one source serves float32 and float64. Without the
compiler, a `Lanes` is a row of NumPy's.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from limbwork._kernels._compile import COMPILED, inline
from limbwork._kernels._vectors import taylor_series

Lanes = Any

INDEX = ir.IntType(32)


def intrinsic_or(plain: Callable[..., Any]) -> Callable[[Any], Any]:
    """numba's `intrinsic`, with the function that stands in for it without the compiler."""
    return intrinsic if COMPILED else lambda _: plain


class LanesType(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INDEX, len(picks))(picks))


def _spread(context: Any, builder: Any, value: Any, given: Any, lanes: LanesType) -> Any:
    """``value`` as lanes: a plain number goes into every one."""
    if given == lanes:
        return value
    empty = context.get_value_type(lanes)(ir.Undefined)
    number = context.cast(builder, value, given, lanes.dtype)
    first = builder.insert_element(empty, number, INDEX(0))
    return shuffle(builder, first, empty, [0] * lanes.count)


def _define(function: Any, emit: Callable[..., Any], *, compares: bool = False) -> None:
    """Teach numba a binary operator, between lanes or between lanes and a number."""

    @infer_global(function)
    class Template(AbstractTemplate):
        def generic(self, operands: Any, _: Any) -> Any:
            lanes = [each for each in operands if isinstance(each, LanesType)]
            if not lanes:
                return None
            return (LanesType(types.boolean, lanes[0].count) if compares else lanes[0])(*operands)

    @lower_builtin(function, LanesType, LanesType)
    @lower_builtin(function, LanesType, types.Number)
    @lower_builtin(function, types.Number, LanesType)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = next(each for each in signature.args if isinstance(each, LanesType))
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *pair, lanes) for pair in pairs))


for _name in ("add", "sub", "mul"):
    _define(getattr(operator, _name), getattr(ir.IRBuilder, f"f{_name}"))
    _define(getattr(operator, f"i{_name}"), getattr(ir.IRBuilder, f"f{_name}"))
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.lt, lambda builder, a, b: builder.fcmp_ordered("<", a, b), compares=True)
_define(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), compares=True)


@intrinsic_or(np.where)
def where(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    """Choose lane by lane. One of ``yes`` and ``no`` may be a plain number."""
    lanes = yes if isinstance(yes, LanesType) else no

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = _spread(context, builder, values[1], yes, lanes)
        return builder.select(values[0], first, _spread(context, builder, values[2], no, lanes))

    return lanes(condition, yes, no), emit


def _llvm_function(name: str) -> Any:
    @intrinsic_or(getattr(np, name))
    def function(_: Any, x: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            symbol = f"llvm.{name}.v{x.count}f{x.dtype.bitwidth}"
            kind = ir.FunctionType(values[0].type, [values[0].type])
            return builder.call(builder.module.declare_intrinsic(symbol, fnty=kind), values)

        return x(x), emit

    return function


magnitude, rounded = _llvm_function("fabs"), _llvm_function("rint")


@inline
def clip(x: Lanes, low: float, high: float) -> Lanes:
    """``x`` held between two numbers. NaN stays NaN."""
    return where(x < low, low, where(x > high, high, x))


@inline
def inside(value: Lanes, x: Lanes, low: float, high: float) -> Lanes:
    """``value`` where `clip` leaves ``x`` as it is, else 0: the chain rule through a clip."""
    return where(x < low, 0.0, where(x > high, 0.0, value))


@inline
def sine_and_cosine(angle: Lanes) -> tuple[Lanes, Lanes]:
    """As `sine_cosine`, in float32 too: the series within a quarter turn of a multiple of π."""
    half_turns = rounded(angle * (1 / math.pi))
    x = (angle - half_turns * 3.140625) - half_turns * 9.676535897932385e-4  # π in two parts
    sine, cosine = taylor_series(x * x)
    sign = 1.0 - 2.0 * magnitude(half_turns - 2.0 * rounded(0.5 * half_turns))
    return sign * x * sine, sign * cosine
