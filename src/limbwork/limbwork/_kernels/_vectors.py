"""Small inlined helpers on 3-vectors and 3×3 matrices (by rows), held as tuples.

All but `norm` and `unit` use the four operations alone, so they serve for floats and for lanes.
"""

import math
from typing import Any

import numpy as np

from limbwork._kernels._compile import borrowing, inline

Vector = tuple[Any, Any, Any]
Matrix = tuple[Vector, Vector, Vector]

_ROUNDER = 1.5 * 2.0**52  # adding and subtracting it rounds to a whole number
_PI_HEAD, _PI_TAIL = 3.1415926218032837, 3.178650954705639e-08  # multiples of the head are exact
_OVERFLOWS_PAST_1E15 = 1e293
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(10, -1, -1))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(10, -1, -1))


@borrowing
def vector(array: Any, at: int = 0) -> Vector:
    return array[at], array[at + 1], array[at + 2]


@borrowing
def matrix(array: Any) -> Matrix:
    return (
        (array[0, 0], array[0, 1], array[0, 2]),
        (array[1, 0], array[1, 1], array[1, 2]),
        (array[2, 0], array[2, 1], array[2, 2]),
    )


@borrowing
def put_vector(array: Any, a: Vector, at: int = 0) -> None:
    array[at], array[at + 1], array[at + 2] = a


@borrowing
def put_matrix(array: Any, m: Matrix) -> None:
    array[0, 0], array[0, 1], array[0, 2] = m[0]
    array[1, 0], array[1, 1], array[1, 2] = m[1]
    array[2, 0], array[2, 1], array[2, 2] = m[2]


@inline
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scale(factor: Any, a: Vector) -> Vector:
    return factor * a[0], factor * a[1], factor * a[2]


@inline
def dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def norm(a: Vector) -> float:
    return np.sqrt(dot(a, a))


@inline
def unit(a: Vector) -> Vector:
    return scale(1.0 / norm(a), a)


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def apply(m: Matrix, a: Vector) -> Vector:
    """``m @ a``."""
    return dot(m[0], a), dot(m[1], a), dot(m[2], a)


@inline
def transpose(m: Matrix) -> Matrix:
    return (m[0][0], m[1][0], m[2][0]), (m[0][1], m[1][1], m[2][1]), (m[0][2], m[1][2], m[2][2])


@inline
def compose(a: Matrix, b: Matrix) -> Matrix:
    """``a @ b``."""
    columns = transpose(b)
    return apply(columns, a[0]), apply(columns, a[1]), apply(columns, a[2])


@inline
def turn(sine: Any, cosine: Any, a: Vector) -> Vector:
    """``a`` turned about z."""
    return cosine * a[0] - sine * a[1], sine * a[0] + cosine * a[1], a[2]


@inline
def unturn(sine: Any, cosine: Any, a: Vector) -> Vector:
    """``a`` as a frame sees it that has turned about z."""
    return cosine * a[0] + sine * a[1], cosine * a[1] - sine * a[0], a[2]


@inline
def axis_matrix(axis: Vector, angle: Any) -> Matrix:
    """Rodrigues' rotation about a unit axis."""
    sin, cos = sine_cosine(angle)
    (x, y, z), (a, b, c), (p, q, r) = axis, scale(1.0 - cos, axis), scale(sin, axis)
    return (
        (a * x + cos, a * y - r, a * z + q),
        (a * y + r, b * y + cos, b * z - p),
        (a * z - q, b * z + p, c * z + cos),
    )


@inline
def turn_about(axis: Vector, angle: Any, a: Vector) -> Vector:
    """``a`` turned about a unit axis."""
    return apply(axis_matrix(axis, angle), a)


@inline
def quaternion_matrix(xyz: Vector, w: Any) -> Matrix:
    """The rotation of a quaternion of any length but 0."""
    x, y, z = xyz
    s = 2.0 / (dot(xyz, xyz) + w * w)
    return (
        (1.0 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)),
        (s * (x * y + z * w), 1.0 - s * (x * x + z * z), s * (y * z - x * w)),
        (s * (x * z - y * w), s * (y * z + x * w), 1.0 - s * (x * x + y * y)),
    )


@inline
def taylor_series(square: Any) -> tuple[Any, Any]:
    """sin(x) / x and cos(x) from x², exact to rounding within a quarter turn."""
    sine, cosine = square * _SINE[0] + _SINE[1], square * _COSINE[0] + _COSINE[1]
    for n in range(2, len(_SINE)):
        sine, cosine = sine * square + _SINE[n], cosine * square + _COSINE[n]
    return sine, cosine


@inline
def sine_cosine(angle: Any) -> tuple[Any, Any]:
    """Sine and cosine to 1e-15 with no branch, from Taylor series of half the angle.

    They are NaN past 1e15 rad, where a float no longer tells one part of a turn from another.
    """
    turns = (angle * (0.5 / math.pi) + _ROUNDER) - _ROUNDER
    half = (0.5 * angle - turns * _PI_HEAD) - turns * _PI_TAIL
    sine, cosine = taylor_series(half * half + angle * _OVERFLOWS_PAST_1E15 * 0.0)
    sine = sine * half
    return 2.0 * sine * cosine, 1.0 - 2.0 * sine * sine
