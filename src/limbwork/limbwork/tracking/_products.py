"""The part of the Hessian that pairs each axis with those before it, `LANES` entries at a time.

On the way down the tree, a slot of `Fit.twists` holds the twists of the axes so far, in the column
of each one's variable. A row of the Hessian is then one product of that with a wrench.
"""

from typing import Any

from limbwork._kernels import blocks, borrowing
from limbwork.tracking._layout import LANES, Fit, add_curvature

SIX = 6  # rows in a slot: the velocity, then the angular velocity
_ENTRIES = 0  # the row of `Fit.factor` that is borrowed


@borrowing
def enter_axis(fit: Fit, limb: Any, axis: Any) -> None:
    """At the limb's root or past a fork, start the axis's slot from its parent's."""
    twists, is_root = fit.twists, axis.parent < limb.axes[0]
    if is_root or axis.slot != axis.parent_slot:
        slot, source = axis.slot, 0 if is_root else axis.parent_slot  # slot 0 stays empty
        for column in range(0, twists.shape[1], LANES):
            blocks.store(twists, slot, column, blocks.load(twists, source, column, LANES))


@borrowing
def add_products(fit: Fit, limb: Any, axis: Any, twist: Any, wrench: Any, diagonal: float) -> None:
    """Add an axis's entries: ``wrench`` · each twist before it, and ``diagonal`` for itself."""
    twists, variables, k, row = fit.twists, fit.variables, axis.variable, axis.slot
    first = limb.depth
    own = variables[k].depth - first
    for column in range(0, variables[axis.deepest].depth - first + 1, LANES):
        is_own = blocks.load(fit.identity, own, column, LANES)
        entries = 0.0 * is_own
        for i in range(SIX):
            before = blocks.load(twists, row, SIX * column + LANES * i, LANES)
            blocks.store(twists, row, SIX * column + LANES * i, before + is_own * twist[i])
            entries += before * wrench[i]
        blocks.store(fit.factor, _ENTRIES, column, entries)
        entries += is_own * (entries + diagonal)  # two axes of one variable meet twice
        entries += blocks.load(fit.hessian, k, first + column, LANES)
        blocks.store(fit.hessian, k, first + column, entries)
    i = axis.deepest
    while i > k:  # a coupled axis may follow those of later variables, whose rows these are in
        if i < limb.variables[1]:
            add_curvature(fit, i, k, fit.factor[_ENTRIES, variables[i].depth - first])
        i = variables[i].parent
