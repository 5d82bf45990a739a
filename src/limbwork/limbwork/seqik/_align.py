"""A recording scaled and moved onto a body template, as SeqIKPy's AlignPose does it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, as_floats, warn
from limbwork.errors import LimbworkError
from limbwork.seqik._chain import Chain
from limbwork.seqik._walk import body_poses, measure_segments, upright

_WANDERING = 0.2  # of the limb's length


@dataclass(frozen=True, eq=False)
class Alignment:
    """A limb with the size and the place of its template.

    ``keypoints = scale * measured + offset``, where measured is in the chain's body frame.

    Attributes:
        keypoints: (frames, markers, 3) on the template, in its unit, with the chain's up axis up.
        scale: Template lengths for each measured length.
        offset: (3,) in the template's unit.
    """

    keypoints: Floats
    scale: float
    offset: Floats


def align(
    chain: Chain, keypoints: ArrayLike, *, include_tip: bool = False, pin_base: bool = True
) -> Alignment:
    """Give one limb of a recording the size and the place that its template has.

    Args:
        chain: A limb with a template.
        keypoints: (frames, markers, 3) in any unit, in the order of ``chain.marker_names``.
        include_tip: Count the last segment towards the size. It bends, in a fly, so it is left out.
        pin_base: Put the base on the template's in every frame, which removes its tracking noise.
    """
    if chain.template is None:
        raise LimbworkError("there is no template to align to; give the limb a 'template'")
    points = as_floats("keypoints", keypoints, len(chain.marker_names), 3)
    if points.ndim != 3:
        raise LimbworkError(f"keypoints must have shape (frames, markers, 3), not {points.shape}")
    points = np.where(np.isfinite(points).all(axis=2, keepdims=True), points, np.nan).copy()
    if chain.body_frame:
        poses = body_poses(chain, points)
        points = np.einsum("fij,fkj->fki", poses[:, :3], points - poses[:, 3:])
    template = np.array(chain.template)
    if not chain.body_frame:
        template = template @ upright(chain.up_axis)
    counted = slice(None if include_tip or len(template) == 2 else -1)
    lengths = measure_segments(chain, points)[:, counted]
    for k in np.flatnonzero(np.isnan(lengths).all(axis=0)):
        ends = " and ".join(chain.keypoints[k : k + 2])
        raise LimbworkError(f"no frame shows both {ends}, so the limb's size is unknown")
    size, base = middle(lengths).sum(), middle(points[:, 0])
    scale = float(measure_segments(chain, template[None])[0, counted].sum() / size)
    offset = template[0] - scale * base
    aligned = scale * points + offset
    if pin_base:
        if _quantile(np.linalg.norm(points[:, 0] - base, axis=1), 0.9) > _WANDERING * size:
            warn(
                "base-moves",
                f"{chain.keypoints[0]} moves about, so pinning it to the template bends the limb; "
                "give the limb a body frame, or leave its base free",
                keypoint=chain.keypoints[0],
            )
        aligned[:, 0] = template[0]
    return Alignment(aligned, scale, offset)


def middle(values: Floats) -> Floats:
    """All but the median of each column: the mean of its 45th and 55th percentiles."""
    return (_quantile(values, 0.45) + _quantile(values, 0.55)) / 2


def _quantile(values: Floats, share: float) -> Floats:
    """`np.nanquantile` of each column, which loops over them in Python."""
    ordered = np.sort(values.reshape(len(values), -1), axis=0)  # NaN comes last
    place = share * np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
    ends = np.array([np.floor(place), np.ceil(place)], int)
    low, high = ordered[ends, np.arange(len(place))]
    return (low + (high - low) * (place - ends[0])).reshape(values.shape[1:])
