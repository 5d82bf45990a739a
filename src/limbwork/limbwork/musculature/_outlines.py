"""Where muscles run, for drawing them."""

from collections.abc import Callable, Sequence

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import kernel, la
from limbwork.kinematics import PLACE, run
from limbwork.model import Model, Muscle, Records
from limbwork.musculature._path_kernels import _chain_points, _place
from limbwork.musculature._path_records import flatten
from limbwork.musculature._path_wrapping import NODE, TOUCH, lay


def path_tracer(model: Model, muscles: Sequence[Muscle]) -> Callable[[Floats], Floats]:
    """A function from one q to the corners of these paths, (muscles, corners, 4), NaN at the end.

    A corner is its place in the world, and the length of the surface that the path follows from
    there to the next one, or -1 where it runs straight.
    """
    paths = flatten(model, muscles)
    each = paths.paths
    most = (each["point_end"] - each["point"] + 2 * (each["wrap_end"] - each["wrap"])).max()
    records = each, paths.points, paths.rules, paths.wraps, paths.curves

    def trace(q: Floats) -> Floats:
        corners = np.full((1, len(each), most, 4), np.nan)
        run(_fill_corners, model, records, np.array([q], float), corners)
        return corners[0]

    return trace


@kernel
def _fill_corners(
    joints: Records,
    joint_curves: Floats,
    paths: Records,
    points: Records,
    rules: Records,
    wraps: Records | None,
    curves: Floats,
    q: Floats,
    corners: Floats,
) -> None:
    places, screws = np.empty(len(joints), PLACE), np.empty((len(joints), 6, 6))
    nodes, touches = np.zeros(corners.shape[2], NODE), np.zeros(corners.shape[2], TOUCH)
    for n in range(len(q)):
        _place(joints, joint_curves, q[n], places, screws)
        for m in range(len(paths)):
            path = paths[m]
            head = 2 * (path["wrap_end"] - path["wrap"])
            _chain_points(path, points, rules, curves, q[n], places, nodes, head)
            if wraps is not None:  # on its own, so that numba compiles no wrapping for None
                own = wraps[path["wrap"] : path["wrap_end"]]
                if head:
                    lay(own, places, nodes, touches, False)
            i, k = head, 0
            while i >= 0:
                la.put_vector(corners[n, m, k], la.vector(nodes[i]["position"]))
                corners[n, m, k, 3] = nodes[i]["arc"]
                i, k = nodes[i]["next"], k + 1
