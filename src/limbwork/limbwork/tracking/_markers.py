"""The markers' term of the objective, Σ w |p - y|² / 2, with its gradient and its exact Hessian.

An axis moves a fitted marker p by u = v + ω × p. For an axis j and one before it, i, the second
derivative is v_i · Σ w u_j + ω_i · Σ w y × u_j, over the markers beyond j, measured at y. Both sums
follow from a few moments of those markers, which add up along the tree as inertias do in the
composite rigid-body algorithm (Walker and Orin 1982). So no Jacobian is formed.
"""

import math
from typing import Any

from limbwork._core import Floats
from limbwork._kernels import (
    add,
    blocks,
    cross,
    dot,
    formula,
    put_vector,
    routine,
    scale,
    subtract,
    vector,
)
from limbwork.kinematics import drive
from limbwork.tracking._layout import LANES, MOMENTS, Fit, add_curvature, ends, signed, span
from limbwork.tracking._placing import ORIGIN, SLOPE, Z, in_world, place_limb
from limbwork.tracking._products import add_products, enter_axis

# Columns of `Fit.moments`: Σ w, Σ w p, Σ w (p - y), Σ w p × (p - y), Σ w p·p and Σ w p yᵀ.
WEIGHT, FIRST, FORCE, TORQUE, SECOND, MIXED = 0, 1, 4, 7, 10, 11
FARTHEST = 1e8  # metres; a marker beyond it is garbage, and counts as hidden
ON_AXIS = 1e-8  # model sizes²: the squared distance under which a marker lies on an axis


@routine
def observe(fit: Fit, positions: Floats) -> int:
    """Take in one frame's markers, and count those that are visible and have weight."""
    total, center, visible = 0.0, (0.0, 0.0, 0.0), 0
    for marker in fit.markers:
        position = vector(positions[marker.column])
        marker.visible = dot(position, position) < FARTHEST * FARTHEST
        marker.weight = marker.given_weight if marker.visible else 0.0
        if marker.weight > 0.0:
            total, visible = total + marker.weight, visible + 1
            center = add(center, scale(marker.weight, position))
    share = 1.0 / total if visible else 0.0
    center = scale(share, center)
    put_vector(fit.memory.center, center)
    for marker in fit.markers:
        marker.weight *= share
        position = vector(positions[marker.column]) if marker.visible else center
        put_vector(marker.measured, subtract(position, center))
    return visible


@formula
def marker_cost(fit: Fit, limb: Any, q: Floats) -> float:
    """This also places the limb's joints and markers. Its parent must be in place already."""
    place_limb(fit, limb, q)
    center, total = vector(fit.memory.center), 0.0
    for m in span(limb.markers):
        marker = fit.markers[m]
        fitted = subtract(in_world(fit.places[marker.joint], vector(marker.position)), center)
        error = subtract(fitted, vector(marker.measured))
        put_vector(marker.fitted, fitted)
        marker.square = dot(error, error)
        total += marker.weight * marker.square
    return 0.5 * total


@formula
def marker_derivatives(fit: Fit, limb: Any, q: Floats) -> None:
    axes, variables, (start, stop) = fit.axes, fit.variables, ends(limb.variables)
    center, min_lever = vector(fit.memory.center), fit.search.min_lever * fit.size
    sum_moments(fit, limb)
    _choose_rotations(fit, limb)
    for a in span(limb.axes):
        axis = axes[a]
        j, k = signed(axis.joint), signed(axis.variable)
        enter_axis(fit, limb, axis)
        if not start <= k < stop:
            continue
        # The axis is a column of a joint's frame, and turns or slides by a function of variable k.
        column, slope, curvature = 2, fit.drives[SLOPE, j], 0.0
        if variables[k].rotates:
            spherical = fit.sphericals[variables[k].spherical]
            j, column, slope = spherical.joint, k - spherical.variable, 1.0
        elif fit.joints[j]["curve"] >= 0:
            curvature = drive(fit.joints[j], fit.curves, q[variables[k].coordinate])[2]
        place, sums = fit.places[j], fit.moments[j]
        weight, first, force = sums[WEIGHT], vector(sums, FIRST), vector(sums, FORCE)
        omega, velocity = (0.0, 0.0, 0.0), vector(place, 4 * column)
        inertia = weight
        if not axis.slides:
            origin = subtract(vector(place, ORIGIN), center)
            omega, velocity = velocity, cross(origin, velocity)
            inertia = weight * (dot(origin, origin) + min_lever**2)
            inertia += sums[SECOND] - 2.0 * dot(origin, first)
        gradient = dot(velocity, force) + dot(omega, vector(sums, TORQUE))
        variables[k].gradient += slope * gradient
        variables[k].sensitivity += slope * slope * inertia

        omega, velocity = scale(slope, omega), scale(slope, velocity)
        put_vector(axis.velocity, velocity)
        put_vector(axis.omega, omega)
        linear = add(scale(weight, velocity), cross(omega, first))  # Σ w u
        x, y, z = vector(sums, MIXED), vector(sums, MIXED + 3), vector(sums, MIXED + 6)
        mixed = dot(x, omega), dot(y, omega), dot(z, omega)
        angular = subtract(scale(x[0] + y[1] + z[2], omega), mixed)
        angular = add(angular, cross(subtract(first, force), velocity))  # Σ w y × u
        entry = dot(velocity, linear) + dot(omega, angular) + curvature * gradient
        add_products(fit, limb, axis, velocity + omega, linear + angular, entry)
        if variables[k].rotates:
            # Those are the entries of three turns in a row, but a rotation vector has no order:
            # take out half the commutator of the other two axes, which is a turn about this one.
            after, before = k - column + (column + 1) % 3, k - column + (column + 2) % 3
            sign = 1.0 if after > before else -1.0
            add_curvature(fit, after, before, 0.5 * sign * gradient)


@routine
def sum_moments(fit: Fit, limb: Any) -> None:
    """For each joint of the limb, the moments of all the markers beyond it."""
    moments, (start, stop) = fit.moments, ends(limb.joints)
    blocks.clear_rows(moments, start, stop)
    for m in span(limb.markers):
        marker, sums = fit.markers[m], moments[fit.markers[m].joint]
        weight, fitted, measured = marker.weight, vector(marker.fitted), vector(marker.measured)
        force = scale(weight, subtract(fitted, measured))
        sums[WEIGHT] += weight
        sums[SECOND] += weight * dot(fitted, fitted)
        for i in range(3):
            sums[FIRST + i] += weight * fitted[i]
            sums[FORCE + i] += force[i]
            sums[TORQUE + i] += cross(fitted, force)[i]
            for k in range(3):
                sums[MIXED + 3 * i + k] += weight * fitted[i] * measured[k]
    for j in range(stop - 1, start, -1):
        parent = fit.joints[j]["parent"]
        for column in range(0, MOMENTS, LANES):
            total = blocks.load(moments, parent, column, LANES)
            blocks.store(moments, parent, column, total + blocks.load(moments, j, column, LANES))


@routine
def _choose_rotations(fit: Fit, limb: Any) -> None:
    """Step each spherical joint by a rotation vector, which has no gimbal lock.

    Not so while every marker lies on the last axis: in its own angles, that one then stays put.
    """
    for spherical in fit.sphericals:
        if spherical.variable in span(limb.variables):
            place, rotates = fit.places[spherical.joint], spherical.quaternion
            m, last_axis = spherical.markers[0], vector(place, Z)
            origin = subtract(vector(place, ORIGIN), vector(fit.memory.center))
            while not rotates and m < spherical.markers[1]:
                marker, m = fit.markers[m], m + 1
                across = cross(subtract(vector(marker.fitted), origin), last_axis)
                rotates = marker.weight > 0.0 and dot(across, across) > ON_AXIS * fit.size**2
            for k in range(spherical.variable, spherical.variable + 3):
                fit.variables[k].rotates = rotates


@routine
def cost_of(fit: Fit, error: float) -> float:
    """The cost if every marker were off by so many model sizes."""
    return 0.5 * (error * fit.size) ** 2


@routine
def marker_levels(fit: Fit, limb: Any) -> tuple[float, float, float]:
    """The weight of the limb's visible markers, their present cost, and their usual cost."""
    weight = present = usual = 0.0
    at_first = cost_of(fit, fit.search.notable_error)
    for m in span(limb.markers):
        marker = fit.markers[m]
        weight += marker.weight
        present += 0.5 * marker.weight * marker.square
        usual += marker.weight * (at_first if math.isnan(marker.usual) else 0.5 * marker.usual)
    return weight, present, usual


@routine
def is_spike(fit: Fit, limb: Any) -> bool:
    search, (weight, present, usual) = fit.search, marker_levels(fit, limb)
    return present > search.spike_factor * usual + weight * cost_of(fit, search.notable_error)
