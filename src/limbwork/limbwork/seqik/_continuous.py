"""One stage's angles over a whole recording: of the paths with no jump, the one that fits best.

It is Viterbi's search, over a few paths at a time. In each frame a path steps toward the optimum,
to the best pose within a step that is no jump, or to the best within what the segments turned. All
have closed forms, so where the optimum never jumps, the result is the optimum.
"""

import math

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats
from limbwork._kernels import Vector, borrowing, kernel, la
from limbwork.seqik import _walk
from limbwork.seqik._closed_form import ROUNDING, Span, solve_one, solve_two
from limbwork.seqik._jumps import longest_steps, segment_turns
from limbwork.seqik._walk import AXIS, CENTRE, DIRECTION, HOLD, LAST, LOWER, UPPER

# A path's cost is the sum of its squared misses, in lengths of the segment.
_HOPELESS = 100.0  # more than it costs to swing a whole turn through the worst poses
_MOVE_PRICE = 1e-9  # for each rad²; it only settles ties
_PATHS = 8
_ALIKE = 0.1  # radians; of two paths that end this close, the dearer is dropped
_ROUGHLY = 1e-6  # radians
# The ways to go on. At the start and after a gap there are eight more: with a joint on each limit,
# and from starts so far off that they find the other solution and the other whole turns.
_TOWARD, _STEP, _CREEP, _ON_LIMIT, _AFAR, _WAYS = 0, 1, 2, 3, 7, 11
# Columns of a table of paths.
_FIRST, _SECOND, _FLAGS, _PARENT, _COST, _BEHIND, _COLUMNS = range(7)


def stage_steps(keypoints: Floats, seen: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """Into each frame that is ``seen``: how far the segments turn, and the longest step.

    ``keypoints`` end with the stage's. After a gap, and at the start, no step is a jump.
    """
    turns = np.append(0.0, segment_turns(keypoints)[:, -1])[: len(seen)]
    follows = np.append(False, seen[:-1])[: len(seen)]
    return turns[seen], np.where(follows, longest_steps(turns) - 10 * ROUNDING, math.inf)[seen]


@kernel
def solve_continuous(
    joints: Floats,
    stage: Floats,
    targets: Floats,
    angles: Floats,
    flags: _walk.Flags,
    turns: Floats,
    longest: Floats,
) -> None:
    """Fill ``angles`` and ``flags`` (frames, 1 or 2) for targets in the stage's axes."""
    frames = len(targets)
    history = np.empty((frames, _PATHS, _COST))
    paths, count = np.zeros((_PATHS, _COLUMNS)), 1
    paths[0, _FIRST], paths[0, _SECOND] = joints[0, LAST], joints[-1, LAST] * (len(joints) - 1)
    options = np.empty((_ON_LIMIT * _PATHS + _WAYS, _COLUMNS))
    for frame in range(frames):
        target = la.subtract(la.vector(targets[frame]), la.vector(stage, CENTRE))
        if la.dot(target, target) <= ROUNDING**2:
            target = 0.0, 0.0, 0.0
        found = _extend(joints, stage, target, paths[:count], turns[frame], longest[frame], options)
        count = _choose(options[:found], paths)
        for path in range(count):
            for column in range(_COST):
                history[frame, path, column] = paths[path, column]
    path = 0
    for frame in range(frames - 1, -1, -1):
        row = history[frame, path]
        for j in range(len(joints)):
            angles[frame, j] = row[_FIRST + j]
            flags[frame, j] = int(row[_FLAGS]) >> 8 * j & 255
        path = int(row[_PARENT])


@borrowing
def _extend(
    joints: Floats,
    stage: Floats,
    target: Vector,
    paths: Floats,
    turn: float,
    longest: float,
    options: Floats,
) -> int:
    """Fill ``options`` with the ways for the paths to go on, and count them."""
    found, tip = 0, la.subtract(la.vector(stage, DIRECTION), la.vector(stage, CENTRE))
    u, v, is_pair = la.vector(joints[0], AXIS), la.vector(joints[-1], AXIS), len(joints) == 2
    for parent in range(len(paths)):
        a, b = paths[parent, _FIRST], paths[parent, _SECOND]
        goal_a, goal_b = a, b
        for way in range(_WAYS if parent == 0 and longest == math.inf else _ON_LIMIT):
            reach = longest if way == _STEP else min(turn, longest) if way == _CREEP else math.inf
            far = max(abs(goal_a - a), abs(goal_b - b))
            if way in (_STEP, _CREEP) and (far <= reach or longest == math.inf):
                continue
            first, second = _span(joints[0], 0, a, reach, way), _span(joints[-1], 1, b, reach, way)
            if not math.isfinite(first[2] + second[2]):  # it has no such limit
                continue
            if is_pair:
                x, y, held_x, held_y = solve_two(u, v, first, second, tip, target, stage[HOLD])
            else:
                x, held_x = solve_one(u, first, tip, target, stage[HOLD])
                y, held_y = 0.0, False
            if way >= _AFAR and (held_x or held_y):  # it would be held at a start that is made up
                continue
            if way == _TOWARD or way >= _AFAR:
                goal_a, goal_b = x, y
                x, y = min(max(x, a - longest), a + longest), min(max(y, b - longest), b + longest)
            end = la.turn_about(u, x, la.turn_about(v, y, tip))
            miss = la.dot(end, end) - 2 * la.dot(end, target)  # squared, less what all have
            row = options[found]
            row[_FIRST], row[_SECOND], row[_PARENT] = x, y, parent
            row[_COST] = paths[parent, _COST] + miss + _MOVE_PRICE * ((x - a) ** 2 + (y - b) ** 2)
            row[_BEHIND] = max(abs(goal_a - x), abs(goal_b - y))
            row[_FLAGS] = _flags(held_x, goal_a - x) + 256 * _flags(held_y, goal_b - y)
            found += 1
    return found


@borrowing
def _flags(held: bool, behind: float) -> int:
    return _walk.UNDETERMINED * held + _walk.RESTRAINED * (abs(behind) > _ROUGHLY)


@borrowing
def _span(joint: Floats, place: int, last: float, reach: float, way: int) -> Span:
    """The angles that the first joint (0) or the second (1) may take, and where it starts."""
    lower, upper = max(joint[LOWER], last - reach), min(joint[UPPER], last + reach)
    if way >= _AFAR:
        last += math.pi if (way - _AFAR) >> place & 1 else -math.pi
    elif way >= _ON_LIMIT and (way - _ON_LIMIT) // 2 == place:
        lower = upper = upper if (way - _ON_LIMIT) % 2 else lower
    return lower, upper, min(max(last, lower), upper)


@borrowing
def _choose(options: Floats, paths: Floats) -> int:
    """Fill ``paths`` with options that differ, the cheapest first and at no cost; count them.

    The second is the nearest to its optimum, whatever it costs, so that no path stays stuck.
    """
    least, nearest = 0.0, math.inf
    for count in range(len(paths)):
        key = _BEHIND if count == 1 and nearest < paths[0, _BEHIND] else _COST
        best = -1
        for i in range(len(options)):
            nearest = min(nearest, options[i, _BEHIND])
            if options[i, _COST] < math.inf and (best < 0 or _precedes(options, i, best, key)):
                best = i
        least = least if count else options[best, _COST]
        if best < 0 or (key == _COST and options[best, _COST] - least > _HOPELESS):
            return count
        for column in range(_COLUMNS):
            paths[count, column] = options[best, column]
        paths[count, _COST] -= least
        a, b = paths[count, _FIRST], paths[count, _SECOND]
        for i in range(len(options)):
            if max(abs(options[i, _FIRST] - a), abs(options[i, _SECOND] - b)) < _ALIKE:
                options[i, _COST] = math.inf
    return len(paths)


@borrowing
def _precedes(options: Floats, i: int, j: int, key: int) -> bool:
    return bool((options[i, key], options[i, _COST]) < (options[j, key], options[j, _COST]))
