"""The limbs of a chain file: posed by sliders, or playing angles beside their keypoints."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from limbwork import seqik
from limbwork._core import Floats, PathLike
from limbwork.errors import FileError, option
from limbwork.seqik import Chain, Joint, place_keypoints
from limbwork.series import Series
from limbwork.view._clips import Reading, at_times, clip_page, sample, shared_names, typical_span
from limbwork.view._fit import fault_scene, limb_scene
from limbwork.view._page import Page, Slider, slider_range
from limbwork.view._scene import Scene, span
from limbwork.view._story import angle_chart, fit_story


def chain_page(
    path: PathLike, motion: PathLike | None, markers: PathLike | None, reading: Reading
) -> Page:
    """Keypoints with no motion are solved first."""
    chains = list(seqik.load_chains(path).values())
    keypoints = filled = None
    if markers:
        wanted = list(dict.fromkeys(name for chain in chains for name in chain.marker_names))
        keypoints, _, _, filled = reading.keypoints(markers, wanted)
        found = set(shared_names(markers, "keypoints", keypoints, wanted))
        chains = [chain for chain in chains if found & set(chain.keypoints[1:])] or chains
    joints = [joint for chain in chains for joint in chain.joints]
    joint_names = [joint.name for joint in joints]
    angles = reading.angles(motion, joint_names, joint_names, joint_names) if motion else None
    clock = keypoints if angles is None else angles
    if clock is None:
        return _posing_page(chains, joints)

    unit = chains[0].length_unit if keypoints is None else keypoints.units[0]
    given = {} if angles is None else {name: angles[name] for name in angles.names}
    if keypoints is None:
        fitted = _place_side_by_side(chains, given, len(clock))
        measured = np.nan * fitted
    else:
        trial = keypoints, clock.times, given
        fits = [_upright_fit(markers, chain, reading.up_axis, *trial) for chain in chains]
        measured, fitted = (np.concatenate(each, axis=1) for each in zip(*fits, strict=True))
    names, parents = _keypoints(chains)
    made_up = None
    if keypoints is not None and filled is not None and filled.any():
        marks = Series(keypoints.times, keypoints.names, filled[..., None].repeat(3, axis=2))
        made_up = at_times(marks, names, clock.times)[..., 0] == 1
    points = np.concatenate([measured, fitted], axis=1)
    size = typical_span(points)
    story = fit_story(clock.times, measured, fitted, size, unit)
    if angles is not None:
        story = replace(story, charts=[angle_chart(angles, joint_names), *story.charts])

    def scene(frame: int) -> Scene:
        marked = None if made_up is None else made_up[frame]
        shown = limb_scene(names, parents, measured[frame], fitted[frame], size, unit, marked)
        if any(not each.is_mild for each in story.doubts_at(clock.times[frame])):
            shown = fault_scene(names, measured[frame], fitted[frame], size, ()) | shown
        return Scene(shown.layers) if keypoints is None else shown

    return clip_page(clock, scene, sample(points), reading.upright("z"), story)


def _upright_fit(
    path: Any,
    chain: Chain,
    up_axis: str | None,
    keypoints: Series,
    times: Floats,
    angles: Mapping[str, Floats],
) -> tuple[Floats, Floats]:
    """As `_fit`, with the up axis if that fits better: the chain or the angles may not need it."""
    turned = [replace(chain, up_axis=up_axis)] if up_axis and up_axis != "auto" else []
    fits = [_fit(path, each, keypoints, times, angles) for each in (*turned, chain)]
    return min(fits, key=lambda fit: float(np.nansum(np.abs(fit[0] - fit[1]))))


def _fit(
    path: Any, chain: Chain, keypoints: Series, times: Floats, angles: Mapping[str, Floats]
) -> tuple[Floats, Floats]:
    """One limb's measured and fitted keypoints."""
    points = at_times(keypoints, chain.marker_names, times)
    solver = seqik.Solver(chain, unit=keypoints.units[0], calibration_frames=len(points))
    solution = solver.solve(points)
    if solution.wrong_scale:
        problem = f"its keypoints are far from the chain's size; check {option('units')}"
        raise FileError(path, problem)
    fitted = solution.positions
    if angles and np.isfinite(solver.segment_lengths).all():
        sized = replace(chain, segment_lengths=tuple(solver.segment_lengths))
        fitted = place_keypoints(sized, angles, points)
    return points[:, : len(chain.keypoints)], fitted


def _place_side_by_side(chains: Sequence[Chain], angles: Mapping[str, Any], frames: int) -> Floats:
    """Limbs with no keypoints: where their templates have them, or else in a row."""
    limbs, across = [], 0.0
    for chain in chains:
        lengths = chain.segment_lengths or (1.0,) * len(chain.directions)
        base = chain.template[0] if chain.template else (0.0, across, 0.0)
        across -= sum(lengths)
        free = replace(chain, segment_lengths=lengths, body_frame=None)
        limbs.append(place_keypoints(free, angles, np.tile(np.array(base, float), (frames, 1, 1))))
    return np.concatenate(limbs, axis=1)


def _posing_page(chains: Sequence[Chain], joints: Sequence[Joint]) -> Page:
    names, parents = _keypoints(chains)
    rest = _place_side_by_side(chains, {}, 1)[0]
    size = span(rest)

    def scene(*degrees: float) -> Scene:
        angles = {joint.name: math.radians(d) for joint, d in zip(joints, degrees, strict=True)}
        fitted = _place_side_by_side(chains, angles, 1)[0]
        return Scene(limb_scene(names, parents, np.nan * fitted, fitted, size).layers)

    sliders = []
    for joint in joints:
        ends = *slider_range(joint.lower, joint.upper, joint.initial, math.tau), joint.initial
        low, high, start = np.degrees(ends).round(1).tolist()
        sliders.append(Slider(f"{joint.name} (°)", low, high, 0.1, start))
    room = rest + 0.25 * size * np.array([-1.0, 1.0])[:, None, None]
    return Page(sliders, scene, room)


def _keypoints(chains: Sequence[Chain]) -> tuple[list[str], list[int]]:
    """Every limb's keypoints in one list, and the index of the one before each, or -1."""
    rows = [(name, k > 0) for chain in chains for k, name in enumerate(chain.keypoints)]
    return [name for name, _ in rows], [i - 1 if row[1] else -1 for i, row in enumerate(rows)]
