"""What the kernels here need of 3-vectors beyond the arithmetic that kinematics has."""

import math

from limbwork._core import Floats
from limbwork._kernels import Matrix, Vector, apply, borrowing, dot, inline, scale, sine_cosine


@borrowing
def read(row: Floats, at: int) -> Vector:
    return row[at], row[at + 1], row[at + 2]


@borrowing
def write(row: Floats, a: Vector) -> None:
    row[0], row[1], row[2] = a


@inline
def norm(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@inline
def rotation(axis: Vector, angle: float) -> Matrix:
    """Rodrigues' matrix, about a unit axis."""
    sin, cos = sine_cosine(angle)
    (x, y, z), (a, b, c), (p, q, r) = axis, scale(1.0 - cos, axis), scale(sin, axis)
    return (
        (a * x + cos, a * y - r, a * z + q),
        (a * y + r, b * y + cos, b * z - p),
        (a * z - q, b * z + p, c * z + cos),
    )


@inline
def turn(axis: Vector, angle: float, a: Vector) -> Vector:
    return apply(rotation(axis, angle), a)
