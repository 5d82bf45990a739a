"""Taking the passive joints out of a loop: a link that swings freely only keeps a distance.

That leaves one equation for each rod, often with a closed form, and no spin to solve for.
"""

import collections
from collections.abc import Sequence

import numpy as np
from transforms3d.axangles import axangle2mat

from limbwork._core import Floats
from limbwork.mechanism._from_model import Joined
from limbwork.mechanism._linkage import End, Linkage, Loop, Step, as_point

_SAME_PLACE, _SAME_WAY = 1e-10, 1e-3  # m; a sine


def as_rods(linkage: Linkage, closures: Sequence[Joined]) -> list[Loop]:
    """The loops of the closures, each a rod if it can be."""
    steps = (step for each in closures for side in each.steps for step in side)
    uses = collections.Counter(step.variable for step in steps)
    own = {x for x, count in uses.items() if count == 1} - {*linkage.joints, *linkage.motors}
    drawn, loops = np.array([each.drawn for each in linkage.variables]), []
    for each in closures:
        found = (each.closure.kind == "weld" and _about_a_ball(each, own)) or each.loops()
        loops += found if found[1:] or found[0].rod else [_as_rod(found[0], own, drawn)]
    return loops


def place(end: End, x: Floats) -> Floats:
    """(3,) where an end is, for (variables,) values."""
    point = np.array(end.point)
    for step in reversed(end.steps):
        value = step.gain * x[step.variable] + step.offset
        if step.slides:
            point += value * np.array(step.axis)
        else:
            point = axangle2mat(step.axis, value) @ (point - step.point) + step.point
    return point


def outline(loop: Loop, x: Floats) -> Floats:
    """(4, 3) in its base: the first end's pivot, both ends, and the second's pivot."""
    starts = []
    for end in (loop.first, loop.second):
        start = end
        if end.steps:
            last, axis = end.steps[-1], np.array(end.steps[-1].axis)
            along = 0 if last.slides else axis @ np.subtract(end.point, last.point)
            start = End(as_point(last.point + along * axis), end.steps[:-1])
        starts.append(start)
    return np.array([place(each, x) for each in (starts[0], loop.first, loop.second, starts[1])])


def _centre(steps: Sequence[Step], own: set[int]) -> Floats | None:
    """The point on all the axes of these free turns, if there is one."""
    if any(step.slides or step.variable not in own for step in steps):
        return None
    across = [np.eye(3) - np.outer(step.axis, step.axis) for step in steps]
    origin = np.array(steps[0].point)
    aims = [each @ (step.point - origin) for each, step in zip(across, steps, strict=True)]
    shift = np.linalg.lstsq(np.vstack(across), np.concatenate(aims), rcond=1e-6)[0]
    misses = np.vstack(across) @ shift - np.concatenate(aims)
    return origin + shift if np.abs(misses).max() < _SAME_PLACE else None


def _about_a_ball(weld: Joined, own: set[int]) -> list[Loop] | None:
    """A weld beside a ball joint holds no more than the ball's centre."""
    for near, far in ((0, 1), (1, 0)):
        steps = weld.steps[near]
        centre = _centre(steps[-3:], own) if len(steps) >= 3 else None
        if centre is not None and abs(np.linalg.det([x.axis for x in steps[-3:]])) > _SAME_WAY:
            there = weld.poses[far] @ np.linalg.solve(weld.poses[near], np.append(centre, 1))
            ends = {near: End(as_point(centre), steps[:-3])}
            ends[far] = End(as_point(there[:3]), weld.steps[far])
            return [Loop(weld.closure.name, weld.base, ends[0], ends[1])]
    return None


def _as_rod(loop: Loop, own: set[int], drawn: Floats) -> Loop:
    ends = [_without_idle_turns(end, own) for end in (loop.first, loop.second)]
    for size, near in ((size, near) for size in (3, 2, 1) for near in (0, 1)):
        end, other = ends[near], ends[1 - near]
        # Past its pivot, a rod may only grow.
        last = max((i for i, step in enumerate(end.steps) if not step.slides), default=-1) + 1
        inner, turns = end.steps[: last - size], end.steps[last - size : last]
        slides = end.steps[last:]
        if last < size or (pivot := _centre(turns, own)) is None:
            continue
        axis, arm = np.array(turns[0].axis), place(End(end.point, slides), drawn) - pivot
        if size == 1:
            pivot = pivot + axis * (axis @ arm)
            if not _is_planar(axis, (*inner, *slides, *other.steps), other.point - pivot):
                continue
        elif not _swings_both_ways(turns, arm):
            continue
        held = (End(as_point(pivot), inner), other)[:: 1 - 2 * near]
        return Loop(
            loop.name, loop.base, held[0], held[1], End(as_point(end.point - pivot), slides)
        )
    return loop._replace(first=ends[0], second=ends[1])


def _without_idle_turns(end: End, own: set[int]) -> End:
    """A last turn about the end itself moves nothing."""
    while end.steps and not (last := end.steps[-1]).slides and last.variable in own:
        if np.linalg.norm(np.cross(last.axis, np.subtract(end.point, last.point))) > _SAME_PLACE:
            break
        end = end._replace(steps=end.steps[:-1])
    return end


def _swings_both_ways(turns: Sequence[Step], arm: Floats) -> bool:
    speeds = np.linalg.svd(np.cross([x.axis for x in turns], arm), compute_uv=False)
    return bool(speeds[1] >= _SAME_WAY * np.linalg.norm(arm))


def _is_planar(normal: Floats, steps: Sequence[Step], apart: Floats) -> bool:
    """Whether ends that are so far ``apart`` stay in one plane, whatever the steps do."""
    tilts = [
        normal @ x.axis if x.slides else np.hypot.reduce(np.cross(normal, x.axis)) for x in steps
    ]
    return bool(np.abs([*tilts, normal @ apart]).max() < _SAME_PLACE)
