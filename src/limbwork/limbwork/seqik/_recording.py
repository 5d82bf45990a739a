"""Several limbs of one recording, with markers matched by name."""

import collections
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from limbwork._core import Floats, warn
from limbwork.errors import LimbworkError, listed, option, unknown_name
from limbwork.formats import Keypoints
from limbwork.seqik._align import align as align_limb
from limbwork.seqik._chain import Chain, require_distinct
from limbwork.seqik._clean import Cleaning, clean
from limbwork.seqik._fit import Fit
from limbwork.seqik._head import HEAD_KEYPOINTS, head_angles, head_keypoints, head_sources
from limbwork.seqik._solver import Solution, Solver, WholeSolver
from limbwork.seqik._upright import with_up_axis
from limbwork.series import Series

_POOR_FIT = 0.5  # of a segment's length


def solve_markers(
    chains: Mapping[str, Chain],
    markers: Series | Keypoints,
    *,
    rename: Mapping[str, str] | None = None,
    align: bool = False,
    include_tip: bool = False,
    pin_base: bool = True,
    up_axis: str | None = None,
    cleaning: Cleaning | None = None,
    continuous: bool = False,
    head: bool = False,
) -> Fit:
    """Solve every limb that the recording has, and warn of whatever looks doubtful.

    Args:
        chains: As from `load_chains`. Their lengths are converted to the markers' unit.
        markers: As from `limbwork.formats.read_markers`, or from `read_keypoints` with scores.
        rename: What the recording calls a chain's marker, where that differs.
        align: First `align` each limb to its template, with ``include_tip`` and ``pin_base``.
        up_axis: In place of the chains' own; "auto" takes the one that the limbs point away from.
        cleaning: First take out the samples that fail these tests.
        continuous: As in `solve`.
        head: Add a fly's `head_angles`, in the axes of the first limb.
    """
    keypoints, rename = _as_keypoints(markers), rename or {}
    sources = _find_sources(chains, keypoints.markers, rename, HEAD_KEYPOINTS * head)
    chains = {limb: chains[limb] for limb in sources}
    require_distinct("joints", [name for chain in chains.values() for name in chain.joint_names])
    limbs = [sources[limb][: len(chain.keypoints)] for limb, chain in chains.items()]
    of_head = head_sources(keypoints.markers, [*head_keypoints(align)], rename) if head else []
    rigid = [*limbs, *([of_head[:2], of_head[2:4]] if head else [])]
    others = [[name] for names in (*sources.values(), of_head) for name in names]
    keypoints, removed = clean(keypoints, rigid + others, cleaning)
    markers, column = keypoints.markers, keypoints.markers.names.index
    points = {limb: markers.select(names).values for limb, names in sources.items()}
    chains = with_up_axis(chains, points, up_axis)
    aligning = {"include_tip": include_tip, "pin_base": pin_base} if align else None
    fit = _solve_limbs(chains, markers, points, aligning, WholeSolver if continuous else Solver)

    rows = [column(name) for names in limbs for name in names]
    needs = [  # the markers that each angle rests on
        [*sources[limb][: joint.stage + 1], *_trunk(chain, rename)]
        for limb, chain in chains.items()
        for joint in chain.joints
    ]
    angles, first = None, next(iter(chains.values()))
    if head:
        angles = head_angles(
            markers, rename=rename, align=align, up_axis=first.up_axis, body_frame=first.body_frame
        )
        skull = [*of_head[0:4:2], *_trunk(first, rename), *of_head[4:] * (not align)]
        needs += [skull] * 3 + [[*skull, edge] for edge in of_head[1:4:2] for _ in range(2)]
    filled = keypoints.filled
    guessed = np.column_stack([filled[:, [*map(column, names)]].any(axis=1) for names in needs])
    fit = replace(
        fit, head=angles, removed=removed[:, rows], filled=filled[:, rows], _guessed=guessed
    )
    _warn_of_jumps(fit, continuous)
    return fit


def _as_keypoints(given: Series | Keypoints) -> Keypoints:
    if isinstance(given, Series):
        given = Keypoints(given, None, None, np.zeros(given.values.shape[:2], bool))
    markers = given.markers
    if markers.values.ndim != 3 or not markers.values.size or len(set(markers.units)) > 1:
        raise LimbworkError("markers must have shape (frames, markers, 3), and one length unit")
    for name, each in zip(given._fields[1:], given[1:], strict=True):
        if each is not None and np.shape(each) != markers.values.shape[:2]:
            shape = markers.values.shape[:2]
            raise LimbworkError(f"{name} must have shape {shape}, not {np.shape(each)}")
    return given


def _trunk(chain: Chain, rename: Mapping[str, str]) -> list[str]:
    return [rename.get(x, x) for x in chain.body_frame.markers] if chain.body_frame else []


def _solve_limbs(
    chains: Mapping[str, Chain],
    markers: Series,
    points: Mapping[str, Floats],
    aligning: Mapping[str, bool] | None,
    kind: type[Solver],
) -> Fit:
    used, solutions, measured, units = {}, {}, [], set()
    for limb, chain in chains.items():
        own, unit = points[limb], markers.units[0]
        try:
            if aligning:
                own, unit = align_limb(chain, own, **aligning).keypoints, chain.length_unit
            used[limb], solutions[limb] = _solve_limb(limb, chain, own, unit, kind)
        except LimbworkError as error:
            raise LimbworkError(f"{limb}: {error}") from None
        measured.append(own[:, : len(chain.keypoints)])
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
    chains: Mapping[str, Chain], markers: Series, rename: Mapping[str, str], others: Sequence[str]
) -> dict[str, Sequence[str]]:
    """The recording's names for the markers of each limb that it has at all."""
    wanted = dict.fromkeys(name for chain in chains.values() for name in chain.marker_names)
    if not wanted:
        raise LimbworkError("there are no chains to solve")
    for name in rename.keys() - wanted.keys() - set(others):
        raise LimbworkError("can't rename an " + unknown_name("keypoint", name, [*wanted, *others]))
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


def _solve_limb(
    limb: str, chain: Chain, points: Floats, unit: str, kind: type[Solver]
) -> tuple[Chain, Solution]:
    solver = kind(chain, unit=unit, calibration_frames=len(points))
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


def _warn_of_jumps(fit: Fit, continuous: bool) -> None:
    names, totals = fit.angles.names, fit.jumps.sum(axis=0)
    if counts := {names[j]: int(totals[j]) for j in np.argsort(-totals) if totals[j]}:
        each = listed([f"{name} ({count})" for name, count in counts.items()], 6)
        remedy = f"{option('continuous')} chooses angles that don't"
        if continuous:
            remedy = "only a stage of one joint, or of two whose axes meet, can be made continuous"
        message = f"angles jump between frames by more than the keypoints account for: {each}"
        warn("limb-jumps", f"{message}; {remedy}", counts=counts)
