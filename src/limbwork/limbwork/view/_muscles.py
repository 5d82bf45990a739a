"""A model's muscles along their paths, coloured by activation."""

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, warn
from limbwork.errors import LimbworkError
from limbwork.model import Model
from limbwork.musculature import path_tracer
from limbwork.view._colors import GREY, RED, blend
from limbwork.view._scene import Scene, rods

_ACTIVATION = {0.02: (0.42, 0.56, 0.85), 0.2: (0.8, 0.42, 0.6), 0.45: RED, 1.0: (0.55, 0.0, 0.05)}
_FLESH = (0.8, 0.42, 0.4)  # with no activations
_ALONG = np.linspace(0, 1, 7)[:, None, None]


class MuscleFigure:
    """Draws the muscles whose paths can be followed; ``names`` are theirs."""

    def __init__(self, model: Model, size: float) -> None:
        muscles, faults = [], []
        for muscle in model.muscles:
            try:
                path_tracer(model, [muscle])
                muscles.append(muscle)
            except LimbworkError as error:
                faults.append(str(error))
        if faults:
            message = f"{len(faults)} muscles are not drawn; first, {faults[0]}"
            warn("shapes-missing", message, shapes=len(faults))
        self.names, self._size = [muscle.name for muscle in muscles], size
        self._trace = path_tracer(model, muscles) if muscles else None

    def scene(self, q: Floats, activations: Floats | None = None) -> Scene:
        """``activations`` are (muscles,) from 0 to 1, and NaN where they are not known."""
        if self._trace is None:
            return Scene()
        pairs, owners = _pieces(self._trace(q))
        if activations is None:
            return Scene({"muscles": rods(pairs, 0.004 * self._size, _FLESH)})
        known, level = np.isfinite(activations), np.nan_to_num(activations).clip(0, 1)
        colors = np.where(known[:, None], blend(level, _ACTIVATION), GREY)
        shown = rods(pairs, 0.0035 * self._size, colors[owners])
        shown.sizes[:, :2] *= 1 + 1.5 * level[owners, None]
        busiest = int(level.argmax())
        most = f"{self.names[busiest]}, {level[busiest]:.0%}" if known.any() else "not known"
        return Scene({"muscles": shown}, {"Most active": most})


def _pieces(corners: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """(n, 2, 3) straight pieces of the paths, and (n,) the muscle of each."""
    points, arcs = corners[..., :3], corners[:, :-1, 3]
    joined = np.isfinite(points[:, 1:, 0])
    owners, k = np.nonzero(joined & (arcs <= 0))
    straight = np.stack([points[owners, k], points[owners, k + 1]], axis=1)
    # Over a surface: the cubic that leaves and arrives as the path does, as a circle's arc would.
    bent, k = np.nonzero(joined & (arcs > 0))
    before, start, end, after = (points[bent, k + i] for i in (-1, 0, 1, 2))
    enters, leaves = (
        x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-12)
        for x in (start - before, after - end)
    )
    turn = np.arccos((enters * leaves).sum(axis=1).clip(-1, 1)).clip(1e-6)
    handle = (arcs[bent, k] / turn * 4 / 3 * np.tan(turn / 4))[:, None]
    t, s = _ALONG, 1 - _ALONG
    curve = s**3 * start + t**3 * end
    curve += 3 * s * t * (s * (start + handle * enters) + t * (end - handle * leaves))
    round_ = np.stack([curve[:-1], curve[1:]], axis=2).reshape(-1, 2, 3)
    return np.concatenate([straight, round_]), np.append(owners, np.tile(bent, len(t) - 1))
