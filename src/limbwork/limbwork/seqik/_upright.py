"""Which way is up in a recording of limbs: a coxa or an upper arm mostly hangs down.

The whole limb does not tell: a fly's middle leg reaches further sideways than down.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from limbwork._core import AXES, Floats, nearest_axis, warn
from limbwork.errors import LimbworkError, option
from limbwork.seqik._chain import Chain

# Of the first segments' mean direction, along the axis.
_ENOUGH, _CLEARLY = 0.3, 0.6


def with_up_axis(
    chains: Mapping[str, Chain], points: Mapping[str, Floats], up_axis: str | None
) -> dict[str, Chain]:
    """The chains with that axis, or the one that "auto" finds. With none, doubt their own.

    Args:
        points: By limb, (frames, markers, 3).
    """
    free = {limb: chain for limb, chain in chains.items() if not chain.body_frame}
    reaches = [points[limb][:, 1] - points[limb][:, 0] for limb in free]
    if up_axis is None:
        hang = all(set(x.directions) == {(0, 0, -1)} and x.up_axis == "z" for x in free.values())
        if hang and (axis := _against(reaches, _CLEARLY)) not in (None, "z"):
            message = (
                f"z is taken for up, but the limbs point away from {axis}; if that is up, give "
                f"{option('up_axis', str(axis))}"
            )
            warn("up-axis", message, found=axis)
        return dict(chains)
    if up_axis == "auto" and free:
        if not (up_axis := _against(reaches, _ENOUGH)):
            problem = "the limbs point along neither y nor z, so the up axis can't be detected"
            raise LimbworkError(f"{problem}; give it with {option('up_axis')}")
        message = f"the limbs point away from {up_axis}, so that is taken for up"
        warn("up-axis-detected", message, found=up_axis)
    return {**chains, **{limb: replace(chain, up_axis=up_axis) for limb, chain in free.items()}}


def _against(reaches: list[Floats], least: float) -> str | None:
    """The axis that they point away from. It is never x, as a limb may well reach forward."""
    with np.errstate(all="ignore"):
        directions = np.concatenate([np.empty((0, 3)), *reaches])
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    if not len(known := directions[np.isfinite(directions).all(axis=1)]):
        return None
    return nearest_axis(-known.mean(axis=0) * (1 - AXES["x"]), least)
