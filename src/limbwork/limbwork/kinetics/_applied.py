"""A trial's loads on their way to the dynamics: checked, mended and filtered."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from limbwork._core import Floats
from limbwork.feet import Footwork, Reactions
from limbwork.filters import Filter
from limbwork.kinetics import _ground
from limbwork.kinetics._loads import Measured
from limbwork.kinetics._root import floating_root
from limbwork.model import Model

_SUSPECT_RESIDUAL = 0.25  # of the weight; under it in every frame, no step can be lacking


@dataclass(eq=False)
class Applied:
    """Loads in the motion's axes.

    Attributes:
        raw: Before any filter.
        rows, times: The frames of the motion that are solved, and their true seconds.
        threshold: The newtons over which a plate is touched.
        trusted: Report what is wrong with them, but mend nothing.
        named: The user gave each to its body.
        used: After the filter.
        sampled: (frames, loads, 9) the same at ``times``.
    """

    raw: Measured
    rows: slice
    times: Floats
    threshold: float
    trusted: bool = False
    named: bool = False

    def __post_init__(self) -> None:
        self.use(self.raw)

    def use(self, raw: Measured, filter: Filter | None = None) -> None:
        """Take these in their place."""
        self.raw, self.used = raw, raw.smoothed(filter) if filter else raw
        self.sampled = self.used.at(self.times)

    def check(self, model: Model, q: Floats, footwork: Footwork | None) -> None:
        """Hold each load against the body that the user gave it to."""
        others = [i for i, foot in enumerate(_ground.feet_of(footwork, self.raw)) if foot is None]
        _ground.check_points(model, q, self.raw, self.sampled, others)
        if footwork and (idle := _ground.check_feet(footwork, self.rows, self.raw, self.sampled)):
            self.use(_ground.zeroed(footwork, self.raw, idle, self.threshold, self.trusted))

    def on_feet(
        self, footwork: Footwork, tau: Floats, solve: Callable[[Floats], Floats]
    ) -> Reactions | None:
        """What acts on the feet, if anything does. A leg whose load is lacking gets NaN in tau."""
        if not (mine := _ground.ownership(footwork, self.raw)).any():
            return None
        up, known = footwork.up, np.nan_to_num(self.sampled)
        forces: Floats = mine.T.astype(float) @ known[..., :3]
        unknown = np.isnan(self.sampled).any(axis=2) @ mine
        in_air, beside = solve(known) if unknown.any() else tau.copy(), np.zeros_like(unknown)
        root, suspect = floating_root(footwork.model), _SUSPECT_RESIDUAL * footwork.weight
        if root and (np.linalg.norm(in_air[:, root.slides], axis=1) > suspect).any():
            pushes, total = np.where(unknown, np.nan, forces @ up), known[..., :3].sum(axis=1) @ up
            beside = _ground.find_unmeasured(footwork, self.rows, pushes, total)
            _ground.report_unmeasured(
                footwork, self.times, beside, unknown, self.trusted, self.named
            )
            if not self.trusted:
                tau[beside @ _ground.bearing_dofs(footwork)] = np.nan
        pushes = np.nan_to_num(np.einsum("sli,i->sl", self.raw.values[..., :3], up)) @ mine
        limits = footwork.weight, self.threshold
        return Reactions(forces, beside | unknown, in_air, self.raw.times, pushes, *limits)
