"""Measured and fitted markers, with the errors between them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats
from limbwork.errors import listed
from limbwork.view._colors import AMBER, BLUE, GREEN, PINK, RED, SAND
from limbwork.view._scene import Dots, Labels, Layer, Lines, Scene, rods

_FAR = 0.015  # of the figure's size


def fit_scene(
    names: Sequence[str],
    measured: Floats,
    fitted: Floats,
    size: float,
    unit: str = "m",
    filled: NDArray[np.bool_] | None = None,
) -> Scene:
    """Points are (markers, 3), NaN where there is none. ``size`` is that of the whole figure.

    ``filled`` (markers,) says which of ``measured`` were interpolated. They count as not seen.
    """
    made_up = None
    if filled is not None:
        made_up = np.where(filled[:, None], measured, np.nan)
        measured = np.where(filled[:, None], np.nan, measured)
    with np.errstate(all="ignore"):
        errors = np.linalg.norm(measured - fitted, axis=1)
        compared = np.isfinite(errors)
        rms = np.sqrt(np.mean(errors[compared] ** 2)) if compared.any() else None
    seen = np.isfinite(measured).sum(axis=1) == 3
    size *= float(np.clip(np.sqrt(30 / max(len(names), 1)), 1, 3))  # a few markers can be larger
    layers: dict[str, Layer] = {
        "measured": Dots(measured, 0.016 * size, BLUE),
        "fitted": Dots(fitted, 0.0155 * size, PINK),
        "errors": Lines(np.stack([measured, fitted], axis=1), 0.004 * size, RED),
    }
    if made_up is not None:
        layers["filled"] = Dots(made_up, 0.016 * size, GREEN)
        fitted = np.where(np.isnan(fitted), made_up, fitted)  # for its name
    labels = Labels(np.where(seen[:, None], measured, fitted), names, 0.016 * size)
    readings = {"Markers seen": f"{seen.sum()} of {len(names)}"}
    if rms is not None:
        worst = int(np.argmax(np.where(compared, errors, -1)))
        readings["RMS error"] = _length(rms, unit)
        readings["Worst marker"] = f"{names[worst]}, {_length(errors[worst], unit)}"
    return Scene({**layers, "marker names": labels}, readings)


def stranger_scene(names: Sequence[str], points: Floats, size: float) -> Scene:
    """Measured markers, (markers, 3), that the model lacks."""
    if not names:
        return Scene()
    layers: dict[str, Layer] = {
        "not in the model/dots": Dots(points, 0.02 * size, AMBER),
        "names not in the model": Labels(points, names, 0.016 * size),
    }
    return Scene(layers, {"Not in the model": f"{len(names)}: {listed(names, 3)}"})


def fault_scene(
    names: Sequence[str], measured: Floats, fitted: Floats, size: float, blamed: Sequence[str]
) -> Scene:
    """The markers that are ``blamed`` or far from the model, large, red and with their names."""
    errors = np.nan_to_num(np.linalg.norm(measured - fitted, axis=1))
    far = errors > max(_FAR * size, 0.5 * errors.max(initial=0.0))
    rows = np.flatnonzero(far | np.isin(names, blamed))
    points = np.where(np.isnan(measured), fitted, measured)[rows]
    return Scene(
        {
            "at fault/dots": Dots(points, 0.026 * size, RED),
            "at fault/errors": rods(np.stack([points, fitted[rows]], axis=1), 0.007 * size, RED),
            "at fault/names": Labels(points, [names[row] for row in rows.tolist()], 0.016 * size),
        }
    )


def limb_scene(
    names: Sequence[str],
    parents: Sequence[int],
    measured: Floats,
    fitted: Floats,
    size: float,
    unit: str = "m",
    filled: NDArray[np.bool_] | None = None,
) -> Scene:
    """As `fit_scene`, with a bone to each fitted keypoint from its parent, unless that is -1."""
    pairs = np.array([(parent, i) for i, parent in enumerate(parents) if parent >= 0], int)
    bones = Scene({"skeleton": rods(fitted[pairs.reshape(-1, 2)], 0.009 * size, SAND)})
    return bones | fit_scene(names, measured, fitted, size, unit, filled)


def _length(value: float, unit: str) -> str:
    is_small = unit == "m" and value < 0.999
    return f"{1e3 * value:.3g} mm" if is_small else f"{value:.3g} {unit}".strip()
