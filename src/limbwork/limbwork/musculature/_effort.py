"""The result of static optimisation, and what is doubtful in it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, describe_runs, doubt, runs
from limbwork.errors import LimbworkWarning, listed

_NOTABLE = 0.05  # of a joint's peak moment, after Hicks et al. (2015)
_SLIGHT = 0.01  # of the peak at any muscled joint: a joint that bears next to nothing is no doubt


@dataclass(frozen=True, eq=False)
class MuscleEffort:
    """Who makes the joint forces: ``tau = muscle_tau + actuator_tau + shortfall``.

    Attributes:
        actuator_names: The model's, then those that were added.
        dof_names: The independent dofs, as in `Model.reduced`.
        activations, forces: (..., muscles), from 0 to 1, and in N along the path.
        controls, actuator_forces: (..., actuators), with no unit, and in N·m or N.
        tau: (..., independent dofs) N·m or N: what was asked for.
        muscle_tau, actuator_tau: The parts of it that the muscles and the actuators make.
        shortfall: The part that nothing makes. It is exactly 0 wherever tau is met.
        doubts: A warning for a shortfall, and one for reserves that do the muscles' work.
    """

    muscle_names: tuple[str, ...]
    actuator_names: tuple[str, ...]
    dof_names: tuple[str, ...]
    activations: Floats
    forces: Floats
    controls: Floats
    actuator_forces: Floats
    tau: Floats
    muscle_tau: Floats
    actuator_tau: Floats
    shortfall: Floats
    doubts: tuple[LimbworkWarning, ...] = ()


def find_doubts(
    labels: list[tuple[str, str]],
    times: Floats | None,
    shortfall: Floats,
    reserves: Floats,
    peaks: Floats,
) -> Iterator[LimbworkWarning]:
    """``labels``: each dof's name and unit. ``peaks``: its largest tau, or NaN with no muscle."""
    if (short := np.abs(shortfall) > 0).any():
        text, values = _where(labels, times, shortfall, short)
        yield doubt(
            "muscles-too-weak",
            f"the muscles can't make the moment, and the activations miss it at {text}. Check the "
            "loads and the filter, strengthen the muscles, or add reserves",
            **values,
        )
    limits = np.maximum(_NOTABLE * peaks, _SLIGHT * np.fmax.reduce(peaks, initial=1e-6))
    if (helped := np.abs(reserves) > limits).any():
        text, values = _where(labels, times, reserves, helped)
        yield doubt(
            "reserves-used",
            f"actuators make over {_NOTABLE:.0%} of the peak moment where muscles should, at "
            f"{text}. The muscles' forces are too low there",
            **values,
        )


def _where(
    labels: list[tuple[str, str]], times: Floats | None, amounts: Floats, flags: NDArray[np.bool_]
) -> tuple[str, dict[str, object]]:
    sizes = np.where(flags, np.abs(amounts), 0).max(axis=0)
    columns = np.argsort(-sizes)[: np.count_nonzero(sizes)]
    clock = np.arange(len(flags)) if times is None else times
    spans = [clock[runs(flags[:, i]) - (0, 1)].tolist() for i in columns]
    parts = []
    for i, span in zip(columns, spans, strict=True):
        if times is not None:
            when = ", " + describe_runs(flags[:, i], times)
        else:
            frames = listed(str(a) if a == b else f"{a} to {b}" for a, b in span)
            when = f", in frames {frames}" * (len(flags) > 1)
        parts.append(f"{labels[i][0]} (by up to {sizes[i]:.3g} {labels[i][1]}{when})")
    return listed(parts), {
        "coordinates": [labels[i][0] for i in columns],
        "largest": sizes[columns].tolist(),
        "frames" if times is None else "times": spans,
    }
