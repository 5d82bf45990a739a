"""Hill-type muscles: a pennate fibre of constant width, in series with a tendon.

The laws are those of Thelen (2003), Millard et al. (2013) and De Groote et al. (2016), with
OpenSim's constants. Within this module forces are in units of the maximal isometric force.
"""

import math
from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import borrowing, kernel, routine
from limbwork.model import Records
from limbwork.musculature._bezier import follow

THELEN, MILLARD, DE_GROOTE = range(3)
ACTIVE, VELOCITY, PASSIVE, TENDON = range(4)  # the rows of a muscle's ``corners``

_NUMBERS = (
    "force optimal slack width shortest fastest damping "  # N, m, m, m, m, m/s and no unit
    "least_activation default_activation low high "
    "active_width passive_strain passive_shape passive_share tendon_strain "
    "hill_shape most_force straight_from"
)
MUSCLE = np.dtype(
    [
        *((name, np.float64) for name in _NUMBERS.split()),
        ("law", np.int64),
        ("rigid", np.int64),
        ("corners", np.int64, (4, 2)),
    ]
)
STATE_ROWS = 8

# Thelen's tendon is exponential up to a third of the force, and then straight with no kink.
_TOE_FORCE, _TOE_SHAPE = 0.33, 3.0
_TOE_SLOPE = _TOE_FORCE * _TOE_SHAPE / -math.expm1(-_TOE_SHAPE)
_TOE_SHARE = _TOE_SLOPE / (_TOE_SLOPE + 1 - _TOE_FORCE)
# De Groote's active force is three bells: height, centre, width and the width's growth.
_BELLS = (
    (0.8150671134243542, 1.055033428970575, 0.162384573599574, 0.063303448465465),
    (0.433004984392647, 0.716775413397760, -0.029947116970696, 0.200356847296188),
    (0.1, 1.0, 0.353553390593274, 0.0),
)


@borrowing
def _curve(m: Any, corners: Floats, which: int, x: float) -> tuple[float, float]:
    return follow(corners, m["corners"][which, 0], m["corners"][which, 1], x)


@routine
def _active(m: Any, corners: Floats, x: float) -> tuple[float, float]:
    """The force at this normalised length, and its slope (0 where no one needs it)."""
    if m["law"] == MILLARD:
        return _curve(m, corners, ACTIVE, x)
    if m["law"] == THELEN:
        force = np.exp(-((x - 1) ** 2) / m["active_width"])
        return force, -2 * (x - 1) / m["active_width"] * force
    force, x = 0.0, 1 + (x - 1) / m["active_width"]
    for height, center, width, growth in _BELLS:
        force += height * np.exp(-0.5 * ((x - center) / (width + growth * x)) ** 2)
    return force, 0.0


@routine
def _passive(m: Any, corners: Floats, x: float) -> tuple[float, float]:
    if m["law"] == MILLARD:
        return _curve(m, corners, PASSIVE, x)
    if m["law"] == THELEN and x <= 1:
        return 0.0, 0.0
    rate = m["passive_shape"] / m["passive_strain"]
    rest = 1.0 if m["law"] == THELEN else np.exp(-0.8 * rate)
    grown, scale = np.exp(rate * (x - 1)), m["passive_share"] / (np.exp(m["passive_shape"]) - rest)
    return scale * (grown - rest), scale * rate * grown


@routine
def _tendon(m: Any, corners: Floats, x: float) -> tuple[float, float]:
    if m["law"] == MILLARD:
        return _curve(m, corners, TENDON, x)
    if m["law"] == DE_GROOTE:
        rate = math.log(6.0) / m["tendon_strain"]
        grown = 0.2 * np.exp(rate * (x - 1))
        return grown - 0.2, rate * grown
    toe = _TOE_SHARE * m["tendon_strain"]
    into = (x - 1) / toe
    if into <= 0:
        return 0.0, 0.0
    if into > 1:
        return _TOE_FORCE + _TOE_SLOPE * (into - 1), _TOE_SLOPE / toe
    grown, scale = np.exp(_TOE_SHAPE * into), _TOE_FORCE / math.expm1(_TOE_SHAPE)
    return scale * (grown - 1), scale * grown * _TOE_SHAPE / toe


@routine
def _velocity_factor(m: Any, corners: Floats, activation: float, velocity: float) -> float:
    """What the active force is multiplied by at a fibre velocity in m/s."""
    v = velocity / m["fastest"]
    if m["law"] == MILLARD:
        return _curve(m, corners, VELOCITY, v)[0]
    if m["law"] == DE_GROOTE:
        return 0.8825327733249912 + 0.3211346127989808 * math.asinh(8.149 * v + 0.374)
    # Thelen gives velocity as a function of force; this is its inverse.
    v, most = v / (0.25 + 0.75 * activation), m["most_force"]
    if v <= 0:
        return max(1 + v, 0.0) / (1 - v / m["hill_shape"])
    w, bend = v * (2 + 2 / m["hill_shape"]) / (most - 1), m["straight_from"] * most
    beyond = w - (bend - 1) / (most - bend)
    if beyond > 0:
        return bend + beyond * (most - bend) ** 2 / (most - 1)
    return (1 + w * most) / (1 + w)


@borrowing
def _fiber_of(m: Any, along: float) -> float:
    """The length of a fibre that spans so much of the path, or else its shortest."""
    return max(math.sqrt(max(along, 0.0) ** 2 + m["width"] ** 2), m["shortest"])


@borrowing
def _cosine(m: Any, fiber: float) -> float:
    return math.sqrt(max(1 - (m["width"] / fiber) ** 2, 0.0))


@routine
def _imbalance(
    m: Any, corners: Floats, activation: float, length: float, speed: float, fiber: float
) -> tuple[float, float, float]:
    """The fibre's pull less the tendon's, roughly its slope, and the fibre's velocity.

    Velocity is shared as `equilibrateMuscles` shares it: Millard's fibre is still, De Groote's
    takes it all, and Thelen's takes a part that falls as its stiffness nears the tendon's.
    """
    cos = _cosine(m, fiber)
    active, active_slope = _active(m, corners, fiber / m["optimal"])
    passive, passive_slope = _passive(m, corners, fiber / m["optimal"])
    tendon, tendon_slope = _tendon(m, corners, (length - fiber * cos) / m["slack"])
    tendon_slope /= m["slack"]
    velocity, factor = 0.0, 1.0
    if m["law"] == DE_GROOTE:
        velocity = speed * cos
    elif m["law"] == THELEN and tendon > 0:
        pull = tendon / cos
        own = max(pull - passive, 0.0) * active_slope / active + passive_slope
        stiffness = own * cos * cos / m["optimal"] + pull * (1 - cos * cos) / fiber
        velocity = speed * cos * tendon_slope / (tendon_slope + stiffness)
    if m["law"] != MILLARD:
        factor = _velocity_factor(m, corners, activation, velocity)
    pull = activation * active * factor + passive + m["damping"] * velocity / m["fastest"]
    slope = (activation * active_slope * factor + passive_slope) * cos / m["optimal"]
    return pull * cos - tendon, slope + tendon_slope / cos, velocity


@routine
def _equilibrium(
    m: Any, corners: Floats, activation: float, length: float, speed: float
) -> tuple[float, float]:
    """The fibre's length and velocity at which it pulls as hard as its tendon."""
    low, high = m["shortest"], _fiber_of(m, length - m["slack"])
    fiber = _fiber_of(m, length - 1.01 * m["slack"])
    before, missed, velocity, floor_tried = fiber, 0.0, 0.0, False
    for count in range(100):
        miss, slope, velocity = _imbalance(m, corners, activation, length, speed, fiber)
        floor_tried |= fiber <= m["shortest"]
        low, high = (low, fiber) if miss > 0 else (fiber, high)
        if (abs(miss) < 1e-11 and (miss != 0 or slope > 0)) or high - low < 1e-14 * high:
            break
        if count and miss == missed == 0:
            break
        if count and m["law"] != MILLARD:  # the slope leaves out the velocity's part
            slope = (miss - missed) / (fiber - before)
        before, missed = fiber, miss
        fiber -= miss / slope
        if fiber <= m["shortest"] and low <= m["shortest"] and not floor_tried:
            fiber = m["shortest"]
        elif not low < fiber < high or count > 30:
            fiber = (low + high) / 2
    return fiber, velocity


@kernel
def fill_states(
    muscles: Records,
    corners: Floats,
    rigid: Any,
    lengths: Floats,
    speeds: Floats,
    activations: Floats,
    out: Floats,
) -> None:
    """``out`` is (STATE_ROWS, frames, muscles), in the order of the assignment at the end."""
    for n in range(lengths.shape[0]):
        for i in range(len(muscles)):
            m, length, speed, a = muscles[i], lengths[n, i], speeds[n, i], activations[n, i]
            if not math.isfinite(length + speed + a):
                out[:, n, i] = np.nan
                continue
            if rigid[i]:
                fiber = _fiber_of(m, length - m["slack"])
                velocity = speed * _cosine(m, fiber)
            else:
                fiber, velocity = _equilibrium(m, corners, a, length, speed)
            cos, taut = _cosine(m, fiber), fiber > m["shortest"]
            velocity = velocity if taut else 0.0
            active = taut * a * _active(m, corners, fiber / m["optimal"])[0]
            active *= _velocity_factor(m, corners, a, velocity)
            elastic = taut * _passive(m, corners, fiber / m["optimal"])[0]
            passive = elastic + m["damping"] * velocity / m["fastest"]
            if m["law"] == MILLARD:
                passive = max(passive, -active)  # its damping never pushes
            tendon = (active + passive) * cos
            if not rigid[i]:
                tendon = _tendon(m, corners, (length - fiber * cos) / m["slack"])[0]
                if m["law"] == THELEN and taut:
                    # Its share of the velocity leaps where a curve has a kink; the forces don't.
                    active = max(tendon / cos - passive, 0.0)
                    velocity = max(velocity, -(0.25 + 0.75 * a) * m["fastest"])
            out[0, n, i], out[1, n, i], out[2, n, i] = fiber, velocity, cos
            out[3, n, i] = math.asin(min(m["width"] / fiber, 1.0))
            out[4, n, i], out[5, n, i] = active * m["force"], passive * m["force"]
            out[6, n, i], out[7, n, i] = elastic * m["force"], tendon * m["force"]


@kernel
def fill_capacities(
    muscles: Records,
    corners: Floats,
    as_opensim: bool,
    passive: bool,
    lengths: Floats,
    speeds: Floats,
    capacities: Floats,
    offsets: Floats,
) -> None:
    """With a rigid tendon: the N that full activation adds, and those of the passive fibre."""
    for n in range(lengths.shape[0]):
        for i in range(len(muscles)):
            m = muscles[i]
            capacities[n, i] = offsets[n, i] = 0 * (lengths[n, i] + speeds[n, i])  # keeps NaN
            fiber = _fiber_of(m, lengths[n, i] - m["slack"])
            if fiber <= m["shortest"] or math.isnan(offsets[n, i]):
                continue
            cos, x = _cosine(m, fiber), fiber / m["optimal"]
            force = _active(m, corners, x)[0]
            force *= _velocity_factor(m, corners, 1.0, speeds[n, i] * cos)
            if passive:
                offsets[n, i] = m["force"] * _passive(m, corners, x)[0] * cos
            if as_opensim and m["law"] == MILLARD:
                cos = _cosine(m, x)  # it takes the normalised length for one in metres
            elif as_opensim and m["law"] == DE_GROOTE:
                cos = 1.0
            capacities[n, i] = m["force"] * max(force, 0.0) * cos
