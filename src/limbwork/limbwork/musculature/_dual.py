"""Numbers that carry their own derivative, for the shapes that paths wrap over.

Given ``x + STEP * 1j``, code built of sums, products and these functions returns its value with
STEP times its exact derivative as the imaginary part (the complex step of Squire and Trapp).
Nothing is subtracted, so nothing is lost to rounding. The same code runs on plain floats.
"""

from typing import Any

import numpy as np

from limbwork._kernels import Vector, inline, la

Dual = Any  # a float or a complex number

STEP = 1e-30


@inline
def chain(x: Dual, value: float, slope: float) -> Dual:
    """A function's ``value`` at x, carrying x's derivative times the function's ``slope``."""
    if isinstance(x, complex):
        return value + 1j * (slope * x.imag)
    return value


@inline
def inverse(x: Dual) -> Dual:
    value = 1.0 / np.float64(x.real)
    return chain(x, value, -value * value)


@inline
def root(x: Dual) -> Dual:
    """The square root; 0 below 0, where rounding can lead."""
    value = np.sqrt(max(x.real, 0.0))
    return chain(x, value, 0.5 / value if value > 0.0 else 0.0)


@inline
def sine_cosine(x: Dual) -> tuple[Dual, Dual]:
    sine, cosine = la.sine_cosine(x.real)
    return chain(x, sine, cosine), chain(x, cosine, -sine)


@inline
def angle(sine: Dual, cosine: Dual) -> Dual:
    """From 0 to a whole turn. An angle that is below 0 by rounding alone stays there."""
    value = np.arctan2(sine.real, cosine.real)
    value += 2 * np.pi if value < -1e-7 else 0.0
    return chain(sine, value, cosine.real) + chain(cosine, 0.0, -sine.real)


@inline
def norm(a: Vector) -> Dual:
    return root(la.dot(a, a))


@inline
def unit(a: Vector) -> Vector:
    return la.scale(inverse(norm(a)), a)


@inline
def times(a: Vector, b: Vector) -> Vector:
    """Axis by axis."""
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inline
def lifted(a: Vector) -> Vector:
    """As complex numbers."""
    return a[0] + 0j, a[1] + 0j, a[2] + 0j


@inline
def values(a: Vector) -> Vector:
    """As floats."""
    return a[0].real, a[1].real, a[2].real


@inline
def changes(a: Vector) -> Vector:
    """STEP times the derivatives."""
    return a[0].imag, a[1].imag, a[2].imag
