"""A model's muscles as records for the kernels: what the file states, over OpenSim's defaults."""

import functools
import math
import weakref
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork.errors import LimbworkError
from limbwork.model import Model, Muscle, Records
from limbwork.musculature import _bezier
from limbwork.musculature._hill import DE_GROOTE, MILLARD, MUSCLE, THELEN

_LAWS = {
    "Thelen2003Muscle": THELEN,
    "Millard2012EquilibriumMuscle": MILLARD,
    "DeGrooteFregly2016Muscle": DE_GROOTE,
}
_LEAST_DAMPING = 1e-3  # below it, Millard's is the classic Hill model


class Fibers(NamedTuple):
    """A `MUSCLE` for each muscle, and the rows of their Bézier curves."""

    muscles: Records
    corners: Floats


_KNOWN: "weakref.WeakKeyDictionary[Model, Fibers]" = weakref.WeakKeyDictionary()


def fibers_of(model: Model) -> Fibers:
    """The records, made once. A muscle of another kind, or with a bad parameter, is refused."""
    if (known := _KNOWN.get(model)) is not None:
        return known
    muscles = np.zeros(len(model.muscles), MUSCLE)
    corners, rows_of = [np.empty((0, _bezier.COLUMNS))], dict[int, tuple[int, int]]()
    for i, muscle in enumerate(model.muscles):
        try:
            fields, curves = _describe(muscle)
        except LimbworkError as error:
            raise LimbworkError(f"muscle '{muscle.name}': {error}") from None
        for key, value in fields.items():
            muscles[key][i] = value
        for which, curve in enumerate(curves):
            if id(curve) not in rows_of:
                first = sum(map(len, corners))
                rows_of[id(curve)] = first, first + len(curve)
                corners.append(curve)
            muscles["corners"][i, which] = rows_of[id(curve)]
    known = _KNOWN[model] = Fibers(muscles, np.vstack(corners))
    return known


class _Stated:
    """Looks parameters up, and checks them."""

    def __init__(self, values: Mapping[str, float], prefix: str = "") -> None:
        self._values, self._prefix = values, prefix

    def __call__(
        self, key: str, default: float, low: float = -math.inf, high: float = math.inf
    ) -> float:
        value = float(self._values.get(self._prefix + key, default))
        if not (low <= value <= high and math.isfinite(value)):
            wanted = f"a finite number from {low:g} to {high:g}"
            raise LimbworkError(f"its {self._prefix}{key} is {value:g}; make it {wanted}")
        return value

    def positive(self, key: str, default: float) -> float:
        return self(key, default, 1e-9)


def _describe(muscle: Muscle) -> tuple[dict[str, float], list[Floats]]:
    if muscle.kind not in _LAWS:
        raise LimbworkError(
            f"the force of a {muscle.kind} is not modelled; make it one of {', '.join(_LAWS)}, or "
            "switch it off. Lengths and moment arms don't need that"
        )
    law, stated = _LAWS[muscle.kind], _Stated(muscle.parameters)
    optimal = stated.positive("optimal_fiber_length", 0.1)
    width = optimal * math.sin(stated("pennation_angle_at_optimal", 0, 0, 1.57))
    steepest = stated("maximum_pennation_angle", math.acos(0.1), 0, math.pi / 2 + 1e-4)
    shortest = width / math.sin(steepest) if steepest else max(0.01 * optimal, width)
    smooth = law == DE_GROOTE
    low = stated("min_control", 0 if smooth else 0.01)
    rigid = law != THELEN and bool(stated("ignore_tendon_compliance", 0))
    fields = {
        "law": law,
        "force": stated("max_isometric_force", 1000, 0),
        "optimal": optimal,
        "slack": stated("tendon_slack_length", 0.2, 0 if rigid else 1e-9),
        "width": width,
        "shortest": max(width * (1 + 1e-9) if smooth else shortest, 1e-9 * optimal),
        "fastest": optimal * stated.positive("max_contraction_velocity", 10),
        "least_activation": 0 if smooth else stated("minimum_activation", 0.01, 0, 1),
        "default_activation": stated("default_activation", 0.5 if smooth else 0.05),
        "low": low,
        "high": stated("max_control", 1, low),
        "rigid": rigid,
    }
    if law != MILLARD:
        return fields | (_de_groote(stated) if smooth else _thelen(stated)), []
    damping = stated("fiber_damping", 0.1)
    fields["damping"] = damping if damping >= _LEAST_DAMPING else 0.0
    curves = _millard(muscle.parameters, classic=not (fields["damping"] or fields["rigid"]))
    fields["shortest"] = max(fields["shortest"], optimal * curves[0][0, 0])
    return fields, curves


def _thelen(stated: _Stated) -> dict[str, float]:
    most = stated("Flen", 1.4, 1 + 1e-6)
    return {
        "active_width": stated.positive("KshapeActive", 0.45),
        "passive_strain": stated.positive("FmaxMuscleStrain", 0.6),
        "passive_shape": stated.positive("KshapePassive", 5),
        "passive_share": 1,
        "tendon_strain": stated.positive("FmaxTendonStrain", 0.04),
        "hill_shape": stated.positive("Af", 0.25),
        "most_force": most,
        "straight_from": stated("fv_linear_extrap_threshold", 0.95, 1 / most, 1 - 1e-9),
    }


def _de_groote(stated: _Stated) -> dict[str, float]:
    return {
        "active_width": stated.positive("active_force_width_scale", 1),
        "passive_strain": stated.positive("passive_fiber_strain_at_one_norm_force", 0.6),
        "passive_shape": 4,
        "passive_share": not stated("ignore_passive_fiber_force", 0),
        "tendon_strain": stated.positive("tendon_strain_at_one_norm_force", 0.049),
        "damping": stated("fiber_damping", 0, 0),
    }


def _millard(values: Mapping[str, float], *, classic: bool) -> list[Floats]:
    """The classic model needs a floor and end slopes; OpenSim takes them out of the others."""
    stated = _Stated(values, "ActiveForceLengthCurve.")
    active = (
        stated("min_norm_active_fiber_length", 0.4441, 0),
        stated("transition_norm_fiber_length", 0.73),
        stated("max_norm_active_fiber_length", 1.8123),
        stated("shallow_ascending_slope", 0.8616, 0),
        max(stated("minimum_value", 0.1), 0.1) if classic else 0.0,
    )
    stated, sides = _Stated(values, "ForceVelocityCurve."), []
    for side, slope, curviness in (("concentric", 0.25, 0.6), ("eccentric", 0.15, 0.9)):
        near = stated.positive(f"{side}_slope_near_vmax", slope)
        end = max(stated(f"{side}_slope_at_vmax", 0), near / 2) if classic else 0.0
        sides.append((end, near, stated(f"{side}_curviness", curviness, 0, 1)))
    most = stated("max_eccentric_velocity_force_multiplier", 1.4, 1)
    velocity = sides[0], stated("isometric_slope", 5, 1), sides[1], most
    stated = _Stated(values, "FiberForceLengthCurve.")
    slack = stated("strain_at_zero_force", 0)
    strain = stated("strain_at_one_norm_force", 0.7, slack + 1e-9)
    passive = (
        slack,
        strain,
        stated.positive("stiffness_at_low_force", 0.2),
        stated.positive("stiffness_at_one_norm_force", 2 / (strain - slack)),
        stated("curviness", 0.75, 0, 1),
    )
    stated = _Stated(values, "TendonForceLengthCurve.")
    strain = stated.positive("strain_at_one_norm_force", 0.049)
    tendon = (
        strain,
        stated.positive("stiffness_at_one_norm_force", 1.375 / strain),
        stated("norm_force_at_toe_end", 2 / 3, 1e-9, 1),
        stated("curviness", 0.5, 0, 1),
    )
    return [
        _curve("ActiveForceLengthCurve", _bezier.active_curve, *active),
        _curve("ForceVelocityCurve", _bezier.velocity_curve, *velocity),
        _curve("FiberForceLengthCurve", _bezier.passive_curve, *passive),
        _curve("TendonForceLengthCurve", _bezier.tendon_curve, *tendon),
    ]


@functools.lru_cache(maxsize=1024)
def _curve(name: str, build: Callable[..., Floats], *parameters: Any) -> Floats:
    """Shared, as most of a model's muscles have the same."""
    try:
        return build(*parameters)
    except (LimbworkError, ZeroDivisionError):
        problem = f"the lengths and slopes of its {name} make no smooth curve"
        raise LimbworkError(f"{problem}; bring them nearer to OpenSim's defaults") from None
