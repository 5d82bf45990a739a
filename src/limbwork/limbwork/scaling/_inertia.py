"""Masses and inertias of scaled bodies, by OpenSim's rules."""

from collections.abc import Mapping

import numpy as np

from limbwork._core import Floats
from limbwork.formats.models import Component
from limbwork.model import Model
from limbwork.scaling._edit import multiply, set_numbers

_ENTRIES = {"xx": (0, 0), "yy": (1, 1), "zz": (2, 2), "xy": (0, 1), "xz": (0, 2), "yz": (1, 2)}
_UNIFORM = 1.8e-14  # relative; as in Simbody, so that factors which differ at all count as such


def scale_masses(
    element: Component, model: Model, factors: Mapping[str, Floats], total: float | None, keep: bool
) -> None:
    """Scale each body of a Model element. With ``keep``, their shares of the mass stay."""
    growth = {x.name: 1.0 if keep else float(np.prod(factors[x.name])) for x in model.bodies}
    grown = sum(body.mass * growth[body.name] for body in model.bodies)
    to_total = total / grown if total and grown else 1.0
    elements = {each.name: each for each in element.components("Body")}
    for body in model.bodies:
        target, gain = elements[body.name], growth[body.name] * to_total
        inertia = gain * stretched_inertia(np.asarray(body.inertia), factors[body.name])
        multiply(target, "mass", gain, 0)
        multiply(target, "mass_center", factors[body.name], 0, 0, 0)
        for axes, entry in _ENTRIES.items():
            if target.find(f"inertia_{axes}") is not None:
                set_numbers(target, f"inertia_{axes}", inertia[entry])
        # In an old file too: OpenSim 4 keeps six digits of the separate entries, but all of these.
        set_numbers(target, "inertia", [inertia[entry] for entry in _ENTRIES.values()])


def stretched_inertia(inertia: Floats, factors: Floats) -> Floats:
    """The inertia of the same mass, stretched along the body's axes.

    Unless that is uniform, the body counts as a solid cylinder along its axis of least inertia.
    """
    if np.ptp(factors) <= _UNIFORM * factors.max():
        return inertia * factors[0] ** 2
    axis = int(np.diag(inertia).argmin())
    about_axis, across = max(inertia[axis, axis], 0.0), 1 if axis == 0 else 0
    from_length = max(inertia[across, across] - about_axis / 2, 0.0) * factors[axis] ** 2
    about_axis *= np.prod(factors) / factors[axis]
    stretched = inertia * np.outer(factors, factors)
    np.fill_diagonal(stretched, from_length + about_axis / 2)
    stretched[axis, axis] = about_axis
    return stretched
