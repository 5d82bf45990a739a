"""How far a tracker trusts each keypoint: its scores and reprojection errors, on one scale."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats
from limbwork.formats.recordings._recording import Recording
from limbwork.series import Series

Measure = Literal["score", "error", "cameras"]

# Of several for one keypoint, the first counts.
WORDS: dict[Measure, tuple[str, ...]] = {
    "score": ("score", "scores", "likelihood", "confidence", "conf", "visibility"),
    "error": ("reprojection_error", "reproj_error", "error"),
    "cameras": ("ncams",),
}
_JOINS = re.compile(r"[\s_.:/()\[\]-]+")
_OVERSHOOT = 2.0  # heat maps, as SLEAP's and RTMPose's, peak a little above 1
_PERCENT = 20.0, 100.0  # where the highest of some percentages lies


class Keypoints(NamedTuple):
    """Markers, and how far each sample can be trusted. Columns are in the order of their names.

    Attributes:
        markers: What `read_markers` gives.
        confidence: (frames, markers) from 0 to 1, NaN where there is none; None if the file has
            none at all. It is the file's number even where the position is missing or filled.
        reprojection: (frames, markers) the reprojection error in pixels; NaN and None likewise.
        filled: (frames, markers) whether ``fill_gaps`` made the sample up.
    """

    markers: Series
    confidence: Floats | None
    reprojection: Floats | None
    filled: NDArray[np.bool_]


def spelling(heading: str) -> str:
    """A heading in lower case, with its words joined by underscores."""
    return _JOINS.sub("_", heading.casefold()).strip("_")


def from_columns(table: Recording, markers: Sequence[str]) -> tuple[Floats | None, Floats | None]:
    """(frames, markers) scores and errors from columns such as ``hip_score`` or ``error_hip``."""
    if table.values.shape[1] == 3 * len(markers):  # nothing but positions
        return None, None
    columns = {
        spelling(name): i
        for i, name in enumerate(table.names or ())
        if table.units[i] in ("", "1", "%", "px")  # an error in mm is something else
    }
    stems = [spelling(name) for name in markers]

    def gather(measure: Measure, blank: float = np.nan) -> Floats | None:
        found = {}
        for marker, stem in enumerate(stems):
            keys = (key for x in WORDS[measure] for key in (f"{stem}_{x}", f"{x}_{stem}"))
            if (column := next((columns[key] for key in keys if key in columns), None)) is not None:
                found[marker] = column
        if not found:
            return None
        values = np.full((len(table.values), len(markers)), np.nan)
        values[:, list(found)] = np.nan_to_num(table.values[:, list(found.values())], nan=blank)
        return values

    return _seen_by(gather("score"), gather("cameras", blank=0.0)), gather("error")


def _seen_by(scores: Floats | None, cameras: Floats | None) -> Floats | None:
    """Anipose also writes a position that one camera saw, or none: its optimiser's guess."""
    if cameras is None:
        return scores
    scores = np.where(np.isnan(cameras), np.nan, 1.0) if scores is None else scores
    return np.where(cameras < 1, -1.0, np.where(cameras < 2, scores / 2, scores))


def confidence_of(recording: Recording, chosen: Sequence[int]) -> Floats | None:
    """(frames, chosen) from 0 to 1, or NaN; None if the file has none that can be used."""
    if recording.scores is None:
        return None
    scores = recording.scores[:, chosen]
    # MediaPipe writes 0 throughout for the parts that it doesn't score.
    scores[:, ~np.nan_to_num(scores).any(axis=0)] = np.nan
    if not (known := scores[~np.isnan(scores)]).size:
        return None
    known = known[known != -1]  # the mark for "not found"
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    large = 2 * (known > _OVERSHOOT).sum() > (known > 0).sum()
    span = f"its scores run from {low:.3g} to {high:.3g}"
    if 10 * (known < 0).sum() > known.size or (large and not _PERCENT[0] < high <= _PERCENT[1]):
        problem = f"{span}, which is no known scale, so they are not used; give them from 0 to 1"
        recording.warn("scores-unused", problem, low=low, high=high)
        return None
    if large:
        recording.warn("scores-percent", f"{span}, and are taken for per cent", high=high)
    return np.clip(scores / 100 if large else scores, 0.0, 1.0)


def reprojection_of(recording: Recording, chosen: Sequence[int]) -> Floats | None:
    """(frames, chosen) pixels, or NaN; None if the file has none."""
    if recording.errors is None:
        return None
    errors = recording.errors[:, chosen]
    errors[errors < 0] = np.nan
    return None if np.isnan(errors).all() else errors
