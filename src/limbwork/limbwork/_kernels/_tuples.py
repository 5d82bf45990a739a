"""Arithmetic on short tuples of floats, of any one length, and on square matrices of them by rows.

Each is compiled for the length that it meets, and its loop is then unrolled.
"""

import math
from typing import Any

from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import overload

from limbwork._kernels import _vectors as la
from limbwork._kernels._compile import INLINED, borrowing, inline

Values = tuple[Any, ...]
Square = tuple[Values, ...]


def replaced(values: Any, at: int, value: Any) -> Any:
    return (*values[:at], value, *values[at + 1 :])


@overload(replaced, jit_options=INLINED, strict=False)
def _replaced(*_: Any) -> Any:
    return lambda values, at, value: tuple_setitem(values, at, value)


@inline
def filled(like: Values, value: float) -> Values:
    for i in range(len(like)):
        like = replaced(like, i, value)
    return like


@borrowing
def read(array: Any, like: Values) -> Values:
    for i in range(len(like)):
        like = replaced(like, i, array[i])
    return like


@borrowing
def row(rows: Any, at: int, like: Values) -> Values:
    for i in range(len(like)):
        like = replaced(like, i, rows[at, i])
    return like


@borrowing
def put(array: Any, values: Values) -> None:
    for i in range(len(values)):
        array[i] = values[i]


@inline
def is_finite(values: Values) -> bool:
    finite = True
    for value in values:
        finite &= math.isfinite(value)
    return finite


@inline
def is_zero(values: Values) -> bool:
    zero = True
    for value in values:
        zero &= value == 0.0
    return zero


@inline
def largest(values: Values) -> float:
    """In size."""
    size = abs(values[0])
    for value in values:
        size = max(size, abs(value))
    return size


@inline
def length(values: Values) -> float:
    """Euclidean, with no overflow on the way."""
    size = abs(values[0])
    for i in range(1, len(values)):
        size = math.hypot(size, values[i])
    return size


@inline
def moved(start: Values, scale: float, step: Values) -> Values:
    for i in range(len(start)):
        start = replaced(start, i, start[i] + scale * step[i])
    return start


@inline
def scaled(values: Values, factor: float) -> Values:
    for i in range(len(values)):
        values = replaced(values, i, values[i] * factor)
    return values


@inline
def divided(values: Values, divisor: float) -> Values:
    for i in range(len(values)):
        values = replaced(values, i, values[i] / divisor)
    return values


@inline
def times(matrix: Square, vector: Values) -> Values:
    product = vector
    for i in range(len(vector)):
        total = matrix[i][0] * vector[0]
        for j in range(1, len(vector)):
            total += matrix[i][j] * vector[j]
        product = replaced(product, i, total)
    return product


def _transposed_2(matrix: Any) -> Any:
    (a, b), (c, d) = matrix
    return (a, c), (b, d)


def _transposed_3(matrix: Any) -> Any:
    return la.transpose(matrix)


def _inverse_2(matrix: Any) -> Any:
    (a, b), (c, d) = matrix
    scale = 1.0 / (a * d - b * c)
    return (d * scale, -b * scale), (-c * scale, a * scale)


def _inverse_3(matrix: Any) -> Any:
    a, b, c = la.transpose(matrix)
    first, second, third = la.cross(b, c), la.cross(c, a), la.cross(a, b)
    scale = 1.0 / la.dot(a, first)
    return la.scale(scale, first), la.scale(scale, second), la.scale(scale, third)


def transposed(matrix: Square) -> Square:
    """Of two or three rows, as is `inverse`."""
    return _transposed_2(matrix) if len(matrix) == 2 else _transposed_3(matrix)


def inverse(matrix: Square) -> Square:
    return _inverse_2(matrix) if len(matrix) == 2 else _inverse_3(matrix)


@overload(transposed, jit_options=INLINED, strict=False)
def _transposed(matrix: Any) -> Any:
    return _transposed_2 if len(matrix) == 2 else _transposed_3


@overload(inverse, jit_options=INLINED, strict=False)
def _inverse(matrix: Any) -> Any:
    return _inverse_2 if len(matrix) == 2 else _inverse_3
