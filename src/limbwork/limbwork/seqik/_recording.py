"""Several limbs of one recording, with markers matched by name."""

import collections
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from limbwork._core import Floats, warn
from limbwork.errors import LimbworkError, option, unknown_name
from limbwork.seqik._align import align as align_limb
from limbwork.seqik._chain import Chain, require_distinct
from limbwork.seqik._solver import Solution, Solver
from limbwork.series import Series

_POOR_FIT = 0.5  # of a segment's length


@dataclass(frozen=True, eq=False)
class Fit:
    """The limbs of one recording, side by side.

    Attributes:
        angles: Radians, one channel for each joint.
        measured: The keypoints that were fitted; after alignment, those on the template. One that
            several limbs share is there for each, as ``LIMB_NAME``.
        reconstructed: The same keypoints, as the angles place them.
        chains: By limb, with the segment lengths that were used.
        solutions: By limb, with the residuals and the flags.
    """

    angles: Series
    measured: Series
    reconstructed: Series
    chains: Mapping[str, Chain]
    solutions: Mapping[str, Solution]

    @property
    def parents(self) -> tuple[int, ...]:
        """For each keypoint, the index of the one before it in its limb; -1 for a base."""
        places = (k for chain in self.chains.values() for k in range(len(chain.keypoints)))
        return tuple(index - 1 if place else -1 for index, place in enumerate(places))

    @property
    def quality(self) -> Series:
        """``KEYPOINT_residual``, then ``JOINT_missing``, ``_at_limit``, ``_undetermined``."""
        tips = [name for name, up in zip(self.measured.names, self.parents, strict=True) if up >= 0]
        flags = ("missing", "at_limit", "undetermined")
        names = [f"{name}_residual" for name in tips]
        names += [f"{joint}_{flag}" for flag in flags for joint in self.angles.names]
        solutions = self.solutions.values()
        columns = [getattr(each, kind) for kind in ("residuals", *flags) for each in solutions]
        return Series(self.angles.times, names, np.hstack(columns))


def solve_markers(
    chains: Mapping[str, Chain],
    markers: Series,
    *,
    rename: Mapping[str, str] | None = None,
    align: bool = False,
    include_tip: bool = False,
    pin_base: bool = True,
) -> Fit:
    """Solve every limb that the recording has, and warn of whatever looks doubtful.

    Args:
        chains: As from `load_chains`. Their lengths are converted to the markers' unit.
        markers: As from `limbwork.formats.read_markers`.
        rename: What the recording calls a chain's marker, where that differs.
        align: First `align` each limb to its template, with ``include_tip`` and ``pin_base``.
    """
    if markers.values.ndim != 3 or not markers.values.size or len(set(markers.units)) > 1:
        raise LimbworkError("markers must have shape (frames, markers, 3), and one length unit")
    sources = _find_sources(chains, markers, rename or {})
    require_distinct("joints", [name for limb in sources for name in chains[limb].joint_names])
    used, solutions, measured, units = {}, {}, [], set()
    for limb, names in sources.items():
        chain, points, unit = chains[limb], markers.select(names).values, markers.units[0]
        try:
            if align:
                aligned = align_limb(chain, points, include_tip=include_tip, pin_base=pin_base)
                points, unit = aligned.keypoints, chain.length_unit
            used[limb], solutions[limb] = _solve_limb(limb, chain, points, unit)
        except LimbworkError as error:
            raise LimbworkError(f"{limb}: {error}") from None
        measured.append(points[:, : len(chain.keypoints)])
        units.add(unit)
    if len(units) > 1:
        raise LimbworkError("the limbs' templates differ in 'length_unit'; give them all in one")
    pairs = [(limb, name) for limb, chain in used.items() for name in chain.keypoints]
    uses = collections.Counter(name for _, name in pairs)
    keypoints = [name if uses[name] == 1 else f"{limb}_{name}" for limb, name in pairs]
    joints = [name for chain in used.values() for name in chain.joint_names]
    times, fitted = markers.times, solutions.values()
    return Fit(
        Series(times, joints, np.hstack([each.angles for each in fitted]), "rad"),
        Series(times, keypoints, np.hstack(measured), unit),
        Series(times, keypoints, np.hstack([each.positions for each in fitted]), unit),
        used,
        solutions,
    )


def _find_sources(
    chains: Mapping[str, Chain], markers: Series, rename: Mapping[str, str]
) -> dict[str, Sequence[str]]:
    """The recording's names for the markers of each limb that it has at all."""
    wanted = dict.fromkeys(name for chain in chains.values() for name in chain.marker_names)
    if not wanted:
        raise LimbworkError("there are no chains to solve")
    for name in rename.keys() - wanted.keys():
        raise LimbworkError("can't rename an " + unknown_name("keypoint", name, wanted))
    sources, present = {}, []
    for limb, chain in chains.items():
        names = sources[limb] = [rename.get(name, name) for name in chain.marker_names]
        if set(names[1 : len(chain.keypoints)]) & set(markers.names):
            present.append(limb)
    for limb in present or sources:
        for name in sources[limb]:
            if name not in markers.names:
                complaint = unknown_name("marker", name, markers.names)
                remedy = f"Say which is meant with {option('map')}"
                raise LimbworkError(f"{limb} needs an {complaint}. {remedy}")
    if absent := [limb for limb in sources if limb not in present]:
        message = f"the recording has no keypoints of {', '.join(absent)}; solving the other limbs"
        warn("markers-missing", message, limbs=absent)
    return {limb: sources[limb] for limb in present}


def _solve_limb(limb: str, chain: Chain, points: Floats, unit: str) -> tuple[Chain, Solution]:
    solver = Solver(chain, unit=unit, calibration_frames=len(points))
    solution, lengths = solver.solve(points), solver.segment_lengths
    if solution.wrong_scale:
        raise LimbworkError(
            f"its markers are far from its chain's size. State their {option('units')} and the "
            f"chain's 'length_unit', or use {option('estimate_lengths')} or {option('align')}"
        )
    if (inferred := solver.inferred_unit) not in ("", unit):
        message = f"{limb} states no 'length_unit'; by its size, it is taken as {inferred}"
        warn("chain-unit", message, limb=limb, unit=inferred)
    tips = chain.keypoints[1:]
    for name, length, residuals in zip(tips, lengths, solution.residuals.T, strict=True):
        if np.isnan(residuals).all():
            message = f"{limb} has no angles from {name} on: no frame has all the markers for them"
            warn("markers-missing", message, limbs=[limb], markers=[name])
            break
        if (miss := np.nanmedian(residuals)) > _POOR_FIT * length:
            message = (
                f"{name} is typically {miss / length:.0%} of its segment's length from where the "
                "angles put it; check the labels, the lengths, the limits and the data's axes"
            )
            warn("poor-fit", message, markers=[name], share=float(miss / length))
    chain = chain.in_unit(unit) if unit else chain
    known = None if np.isnan(lengths).any() else tuple(lengths)
    return replace(chain, segment_lengths=known), solution
