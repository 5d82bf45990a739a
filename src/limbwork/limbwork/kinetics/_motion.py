"""A recorded motion as a model's q, and what is doubtful about it."""

import numpy as np

from limbwork._core import Floats, check_overlap, warn
from limbwork.errors import LimbworkError, listed
from limbwork.filters import even_times
from limbwork.kinetics._loads import describe_frames
from limbwork.model import Model
from limbwork.series import Series

_JUMP = 1.0  # rad in one frame
_HARMFUL_ROUNDING = 5e-4  # of a step


def coordinates_of(model: Model, motion: Series) -> Floats:
    """(frames, coordinates). One that has no column follows its coupler or keeps its default."""
    if motion.values.ndim != 2:
        raise LimbworkError("inverse dynamics needs coordinates, not markers; fit those first")
    columns = {name: i for i, name in enumerate(motion.names)}
    present = [name for name in model.coordinate_names if name in columns]
    if not present or not len(motion):
        raise LimbworkError(
            f"the motion has none of the model's coordinates. It has {listed(motion.names)}; "
            f"the model has {listed(model.coordinate_names)}"
        )
    if len(columns) < len(motion.names):
        motion.select(present)  # refuses a name that is in use and given twice
    if "deg" in motion.units:
        raise LimbworkError("the motion is in degrees; read it without keep_units")
    values = motion.values.take([columns[name] for name in present], axis=1)
    if len(present) == len(model.coordinates):
        return values

    given = np.array([name in columns for name in model.coordinate_names])
    q = np.tile(model.default_q, (len(motion), 1))
    q[:, given] = values
    free = model.reduced().coordinate_names
    if absent := [name for name in free if name not in columns]:
        unused = [name for name in motion.names if name not in model.coordinate_names]
        warn(
            "coordinates-missing",
            f"the motion has no column for {listed(absent)}, held at the model's default"
            + (f". Its columns {listed(unused)} are not used" if unused else ""),
        )
    return np.where(given, q, model.expand(q[:, np.isin(model.coordinate_names, free)]))


def rows_in(times: Floats, time_range: tuple[float, float]) -> slice:
    """From the last frame at or before the start to the last at or before the end."""
    check_overlap(time_range, times, "motion", 1e-6)
    start, end = time_range
    first, stop = np.searchsorted(times, [start + 1e-9, end + 1e-6], side="right")
    return slice(max(int(first) - 1, 0), max(int(stop), 1))


def check_motion(model: Model, times: Floats, q: Floats) -> None:
    """Report gaps and jumps, around which the forces are missing or wrong."""
    names = np.array(model.coordinate_names)
    if not (known := np.isfinite(q)).all():
        warn(
            "motion-gaps",
            f"the motion has no value for {listed(names[~known.all(axis=0)].tolist())} "
            f"{describe_frames(~known.all(axis=1), times)}; there, the forces are NaN. "
            "--fill-gaps bridges short gaps",
        )
    steps = np.abs(np.diff(q, axis=0))
    if (steps > _JUMP).any():
        angles = np.array([each.kind == "rotational" for each in model.coordinates])
        jumps = angles & (np.abs((steps + np.pi) % (2 * np.pi) - np.pi) > _JUMP)
        if jumps.any():
            warn(
                "jumps",
                f"{listed(names[jumps.any(axis=0)].tolist())} turn by more than "
                f"{np.degrees(_JUMP):.0f}° in one frame "
                f"{describe_frames(jumps.any(axis=1), times[1:])}, so the forces there mean "
                "little; check the fit, and that angles in degrees are marked as such",
            )


def check_stamps(times: Floats) -> None:
    """Report rounding in the times, which an interpolating spline takes for acceleration."""
    even = even_times(times) if len(times) > 2 else None
    if even is not None and np.ptp(times - times[0] - even) > 2 * _HARMFUL_ROUNDING * even[1]:
        warn(
            "rounded-times",
            "the motion's times are rounded, which a spline with no filter turns into noise in "
            f"the forces; give --rate {1 / even[1]:.4g} or a --cutoff",
        )
