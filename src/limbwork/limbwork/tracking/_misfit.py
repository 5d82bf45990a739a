"""What the markers and the springs say of each pose of a path, with a loss that forgives outliers.

A marker that is r from its place costs w c² asinh(r² / c²) / 2. Well inside its cutoff c that is
w r² / 2, and beyond it the pull fades as 1 / r.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import (
    add,
    by_reference,
    cross,
    dot,
    kernel,
    la,
    put_vector,
    routine,
    subtract,
    vector,
)
from limbwork.kinematics import drive
from limbwork.tracking._layout import Fit, copy
from limbwork.tracking._markers import FORCE, MIXED, TORQUE, marker_cost, observe, sum_moments
from limbwork.tracking._objective import differentiate, spring_cost
from limbwork.tracking._placing import axes_of


class Observed(NamedTuple):
    """Frames of a recording."""

    times: Floats
    positions: Floats  # (frames, markers, 3), NaN where hidden
    weights: Floats  # (frames, markers), which add up to 1 where all are seen and sure
    targets: Floats  # (frames, springs)

    @property
    def step(self) -> float:
        """The usual seconds from frame to frame."""
        return float(np.median(np.diff(self.times)))

    def during(self, rows: Any) -> "Observed":
        return Observed._make(each[rows] for each in self)


class Misfit(NamedTuple):
    """Frame by frame: the cost in m², and its derivatives in the fit's variables."""

    cost: Floats
    gradient: Floats  # (frames, variables)
    hessian: Floats  # Gauss and Newton's, each packed as `Fit.hessian`
    stiffening: Floats  # (frames, variables): how much more curved the exact one is, if at all
    sensitivity: Floats  # (frames, variables): 0 where nothing observes one
    fitted: Floats  # (frames, markers, 3)
    residuals: Floats  # the same shape: measured less fitted, in the axes of each marker's joint


def misfit(fit: Fit, q: Floats, seen: Observed, cutoffs: Floats) -> Misfit:
    """Of the poses ``q`` (frames, the fit's coordinates), with each marker's cutoff in metres."""
    by_variable, by_marker = (len(q), len(fit.variables)), seen.positions.shape
    shapes = len(q), by_variable, (len(q), *fit.ancestors.shape), by_variable, by_variable
    out = Misfit._make(map(np.empty, (*shapes, by_marker, by_marker)))
    _fill_misfit(fit, q, tuple(seen), cutoffs, tuple(out))
    return out


@kernel
def _fill_misfit(fit: Fit, q: Floats, seen: Any, cutoffs: Floats, out: Any) -> None:
    _measure_frames(by_reference(fit), q, seen, cutoffs, out, np.empty_like(fit.moments))


@routine
def _measure_frames(
    fit: Fit, q: Floats, seen: Any, cutoffs: Floats, out: Any, errors: Floats
) -> None:
    _, positions, weights, targets = seen
    (costs, gradient, hessian, stiffening, sensitivity, fitted, residuals) = out
    body = fit.limbs[0]
    for n in range(len(q)):
        for s, spring in enumerate(fit.springs):
            spring.target = targets[n, s]
        observe(fit, positions[n])
        marker_cost(fit, body, q[n])
        cost, center = spring_cost(fit, body, q[n]), vector(fit.memory.center)
        for marker in fit.markers:
            m, error = marker.column, subtract(vector(marker.measured), vector(marker.fitted))
            put_vector(fitted[n, m], add(vector(marker.fitted), center))
            marker.weight, local = 0.0, (math.nan, math.nan, math.nan)
            if marker.visible:
                excess = marker.square / cutoffs[m] ** 2
                root = math.sqrt(1.0 + excess * excess)
                loss = math.log1p(excess + excess * excess / (1.0 + root))  # asinh, but quicker
                cost += 0.5 * weights[n, m] * cutoffs[m] ** 2 * loss
                marker.weight = weights[n, m] / root
                local = la.apply(axes_of(fit.places[marker.joint]), error)
            put_vector(residuals[n, m], local)
        costs[n] = cost
        _derive(fit, q[n], errors, gradient[n], stiffening[n])
        for k, variable in enumerate(fit.variables):
            sensitivity[n, k] = variable.sensitivity
            for column in range(variable.depth + 1):
                hessian[n, k, column] = fit.hessian[k, column]


@routine
def _derive(fit: Fit, q: Floats, errors: Floats, gradient: Floats, stiffening: Floats) -> None:
    """With no error the exact Hessian is Gauss and Newton's, so the errors are summed apart."""
    sum_moments(fit, fit.limbs[0])
    for j in range(len(errors)):
        copy(fit.moments[j], errors[j])
    for marker in fit.markers:
        put_vector(marker.measured, vector(marker.fitted))
    differentiate(fit, fit.limbs[0], q)
    for k, variable in enumerate(fit.variables):
        gradient[k], stiffening[k] = variable.gradient, 0.0
    for axis in fit.axes:
        sums, exact = errors[axis.joint], fit.moments[axis.joint]
        velocity, omega, force = vector(axis.velocity), vector(axis.omega), vector(sums, FORCE)
        gradient[axis.variable] += dot(velocity, force) + dot(omega, vector(sums, TORQUE))
        more = dot(omega, cross(velocity, force))
        for i in range(3):  # over the rows of Σ w p (y - p)ᵀ
            row = subtract(vector(sums, MIXED + 3 * i), vector(exact, MIXED + 3 * i))
            more += dot(omega, omega) * row[i] - omega[i] * dot(omega, row)
        stiffening[axis.variable] += max(more, 0.0)


def expand(fit: Fit, q: Floats) -> tuple[Floats, Floats]:
    """(frames, the model's coordinates): their values, and their slopes in their leaders."""
    values, slopes = np.empty((2, len(q), len(fit.outputs)))
    _fill_outputs(fit.outputs, fit.functions, q, values, slopes)
    return values, slopes


@kernel
def _fill_outputs(
    outputs: Any, functions: Floats, q: Floats, values: Floats, slopes: Floats
) -> None:
    for n in range(len(q)):
        for i, output in enumerate(outputs):
            values[n, i], slopes[n, i], _ = drive(output, functions, q[n, output.coordinate])
