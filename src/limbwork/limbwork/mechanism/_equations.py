"""How far a linkage's loops are from closing, and how that changes with each variable."""

import math
from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import Vector, inline, kernel, la, routine

_RIDGE = 1e-12  # bears a rod's free spin, and equations that repeat each other


@routine
def _place(linkage: Any, end: Any, x: Floats) -> Vector:
    point = la.vector(end.point)
    for i in range(end.stop - 1, end.start - 1, -1):
        step = linkage.steps[i]
        value, axis = step.gain * x[step.variable] + step.offset, la.vector(step.axis)
        if step.slides:
            point = la.add(point, la.scale(value, axis))
        else:
            arm = la.subtract(point, la.vector(step.point))
            point = la.add(la.vector(step.point), la.turn_about(axis, value, arm))
    return point


@routine
def _rod_gap(linkage: Any, loop: Any, x: Floats) -> float:
    """Nearly the metres by which a rod's ends are too far apart."""
    apart = la.subtract(_place(linkage, loop.first, x), _place(linkage, loop.second, x))
    rod = _place(linkage, loop.rod, x)
    return float((la.dot(apart, apart) - la.dot(rod, rod)) / (2.0 * loop.length))


@routine
def root(linkage: Any, loop: Any, v: int, branch: float, x: Floats) -> float:
    """Set x[v] to the root that is nearest to it. Returns the transmission angle's sine, or NaN."""
    centre, here = x[v], _rod_gap(linkage, loop, x)
    reach = linkage.lever if linkage.slides[v] else math.pi / 2
    x[v] = centre + reach
    ahead = _rod_gap(linkage, loop, x)
    x[v] = centre - reach
    behind = _rod_gap(linkage, loop, x)
    odd, even = (ahead - behind) / 2.0, (ahead + behind) / 2.0
    if linkage.slides[v]:  # the gap is a parabola
        square = odd * odd - 4.0 * (even - here) * here
        slope = branch * math.sqrt(square) if square >= 0.0 else math.nan
        stable = odd * branch > 0.0
        x[v] = centre + reach * (
            -2.0 * here / (odd + slope) if stable else (slope - odd) / (2.0 * (even - here))
        )
        return float(abs(slope) / reach)
    a, b, k = here - even, odd, -even  # a cos + b sin = k
    square = a * a + b * b - k * k
    side = -branch * math.sqrt(square) if square >= 0.0 else math.nan
    x[v] = centre + math.atan2(b * k + a * side, a * k - b * side)
    return float(abs(side) / math.sqrt(a * a + b * b))


@routine
def _add_slopes(linkage: Any, end: Any, x: Floats, point: Vector, way: Vector, row: Floats) -> None:
    """Add how fast an end at ``point`` moves along ``way``. Both go into each step's own frame."""
    for i in range(end.start, end.stop):
        step = linkage.steps[i]
        value, axis = step.gain * x[step.variable] + step.offset, la.vector(step.axis)
        if step.slides:
            row[step.variable] += step.gain * la.dot(way, axis)
            point = la.subtract(point, la.scale(value, axis))
        else:
            arm = la.subtract(point, la.vector(step.point))
            row[step.variable] += step.gain * la.dot(way, la.cross(axis, arm))
            if i + 1 < end.stop:
                back = la.axis_matrix(axis, -value)
                point, way = la.add(la.vector(step.point), la.apply(back, arm)), la.apply(back, way)


@routine
def linearise(linkage: Any, x: Floats, slopes: Floats) -> float:
    """Fill (rows, size + 1) with the slopes and then the gaps, in levers. Returns the worst gap."""
    size, worst = linkage.variables, 0.0
    for i in range(linkage.loop_count):
        loop = linkage.loops[i]
        first, second = _place(linkage, loop.first, x), _place(linkage, loop.second, x)
        apart, rod = la.subtract(first, second), _place(linkage, loop.rod, x)
        for k in range(1 if loop.length else 3):
            row = slopes[loop.row + k]
            for j in range(size):
                row[j] = 0.0
            way, gap = (1.0 * (k == 0), 1.0 * (k == 1), 1.0 * (k == 2)), apart[k]
            if loop.length:
                way = la.scale(1.0 / loop.length, apart)
                gap = (la.dot(apart, apart) - la.dot(rod, rod)) / (2.0 * loop.length)
                _add_slopes(linkage, loop.rod, x, rod, la.scale(-1.0 / loop.length, rod), row)
            _add_slopes(linkage, loop.first, x, first, way, row)
            _add_slopes(linkage, loop.second, x, second, la.scale(-1.0, way), row)
            for j in range(size):
                row[j] *= linkage.units[j] / linkage.lever
            row[size] = gap / linkage.lever
            worst = worst if abs(row[size]) <= worst or math.isnan(worst) else abs(row[size])
    return worst


@kernel
def fill_slopes(table: Any, x: Floats, slopes: Floats) -> None:
    """`linearise`, for Python."""
    linearise(table[0], x, slopes)


@routine
def factorise(slopes: Floats, unknowns: Any, factor: Floats) -> float:
    """Cholesky's factor of the normal equations in these columns. Returns their volume."""
    volume = 1.0
    for i in range(len(unknowns)):
        for j in range(i + 1):
            total = _RIDGE if i == j else 0.0
            for row in range(len(slopes)):
                total += slopes[row, unknowns[i]] * slopes[row, unknowns[j]]
            for k in range(j):
                total -= factor[i, k] * factor[j, k]
            factor[i, j] = math.sqrt(max(total, _RIDGE)) if i == j else total / factor[j, j]
        volume *= factor[i, i]
    return volume


@routine
def cancel(slopes: Floats, unknowns: Any, factor: Floats, column: int, change: Floats) -> None:
    """The least ``change`` of the unknowns that cancels a column. It spoils factor[-1]."""
    count, more = len(unknowns), factor[len(factor) - 1]
    for i in range(count):
        change[i] = 0.0
    for _ in range(2):  # the second round takes out what the ridge and the squaring cost
        for i in range(count):
            more[i] = 0.0
        for row in range(len(slopes)):
            left = slopes[row, column]
            for i in range(count):
                left += slopes[row, unknowns[i]] * change[i]
            for i in range(count):
                more[i] -= slopes[row, unknowns[i]] * left
        _substitute(factor, more, count)
        for i in range(count):
            change[i] += more[i]


@inline
def _substitute(factor: Floats, values: Floats, count: int) -> None:
    for i in range(count):
        for k in range(i):
            values[i] -= factor[i, k] * values[k]
        values[i] /= factor[i, i]
    for i in range(count - 1, -1, -1):
        for k in range(i + 1, count):
            values[i] -= factor[k, i] * values[k]
        values[i] /= factor[i, i]


@kernel
def factorise_columns(slopes: Floats, unknowns: Any) -> float:
    """`factorise`, for Python."""
    return factorise(slopes, unknowns, np.empty((len(unknowns), len(unknowns))))
