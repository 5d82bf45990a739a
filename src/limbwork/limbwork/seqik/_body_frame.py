"""The axes of a moving trunk, from three of its markers."""

import math

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import add, cross, kernel, norm, put_vector, scale, subtract, vector
from limbwork.seqik._chain import Chain

_IN_LINE = 1e-6  # the sine below which three markers span no plane


def body_poses(chain: Chain, points: Floats) -> Floats:
    """(frames, 4, 3): the x, y and z axes and the origin; NaN where the markers don't give them.

    ``points`` is contiguous, (frames, markers, 3). With no body frame the result has no frames.
    """
    body = chain.body_frame
    poses = np.empty((len(points) if body else 0, 4, 3))
    if body:
        left, right, third = map(chain.marker_names.index, body.markers)
        sign = 1.0 if body.side in ("front", "above") else -1.0
        _fill_poses(points, left, right, third, sign, body.side in ("above", "below"), poses)
    return poses


@kernel
def _fill_poses(
    points: Floats, left: int, right: int, third: int, sign: float, is_upright: bool, poses: Floats
) -> None:
    for frame in range(len(points)):
        a, b = vector(points[frame, left]), vector(points[frame, right])
        origin, y = scale(0.5, add(a, b)), scale(1.0 / norm(subtract(a, b)), subtract(a, b))
        toward = scale(sign, subtract(vector(points[frame, third]), origin))
        normal = cross(toward, y)
        size = norm(normal)
        normal = scale(1.0 / size if size > _IN_LINE * norm(toward) else math.nan, normal)
        x = scale(-1.0, normal) if is_upright else cross(y, normal)
        put_vector(poses[frame, 0], x)
        put_vector(poses[frame, 1], y)
        put_vector(poses[frame, 2], cross(x, y))
        put_vector(poses[frame, 3], origin)
