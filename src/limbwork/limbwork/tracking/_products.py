"""The part of the Hessian that pairs each axis with those before it, `LANES` entries at a time.

On the way down the tree, a slot of `Fit.twists` holds the twists of the axes so far, each in the
column of its variable. A row of the Hessian is then one product of that with a wrench.
"""

from typing import Any

from limbwork._kernels import blocks, borrowing
from limbwork.tracking._layout import INDEX, LANES, Fit, add_curvature

TILE = 6 * LANES  # a slot is a row of these: for so many columns, each number of their twists
_ENTRIES = 0  # the row of `Fit.factor` that is borrowed


@borrowing
def enter_axis(fit: Fit, limb: Any, axis: Any) -> None:
    """At the limb's root or past a fork, start the axis's slot from its parent's."""
    twists, is_root = fit.twists, axis.parent < limb.axes[0]
    if is_root or axis.slot != axis.parent_slot:
        slot, source = axis.slot, 0 if is_root else axis.parent_slot  # slot 0 stays empty
        for at in range(0, twists.shape[1], LANES):
            blocks.store(twists, slot, at, blocks.load(twists, source, at, LANES))


@borrowing
def add_products(fit: Fit, limb: Any, axis: Any, twist: Any, wrench: Any, diagonal: float) -> None:
    """Add an axis's entries: ``wrench`` · each twist before it, and ``diagonal`` for itself."""
    twists, variables, k, slot = fit.twists, fit.variables, axis.variable, axis.slot
    first, deepest, depth = limb.depth, axis.deepest, variables[k].depth
    for tile in range((variables[deepest].depth - first) // LANES + 1):
        entries = wrench[0] * blocks.load(twists, slot, TILE * tile, LANES)
        for i in range(1, 6):
            entries += wrench[i] * blocks.load(twists, slot, TILE * tile + LANES * i, LANES)
        blocks.store(fit.factor, _ENTRIES, LANES * tile, entries)
        entries += blocks.load(fit.hessian, k, first + LANES * tile, LANES)
        blocks.store(fit.hessian, k, first + LANES * tile, entries)
    own = INDEX(depth - first)
    fit.hessian[k, INDEX(depth)] += diagonal + fit.factor[_ENTRIES, own]  # its axes meet twice
    for i in range(6):
        twists[slot, INDEX(own // LANES * TILE + own % LANES + LANES * i)] += twist[i]
    later = deepest
    while later > k:  # a coupled axis may follow those of later variables, whose rows these are in
        if later < limb.variables[1]:
            add_curvature(fit, later, k, fit.factor[_ENTRIES, variables[later].depth - first])
        later = variables[later].parent
