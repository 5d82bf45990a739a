"""A recorded motion as a model's q, and what is doubtful about it."""

import numpy as np

from limbwork._core import Floats, describe_runs, warn
from limbwork.errors import LimbworkError, listed, option
from limbwork.filters import Filter, true_times
from limbwork.model import Model
from limbwork.series import Series

_JUMP = 1.0  # rad in one frame
_HARMFUL_ROUNDING = 1e-3  # of a step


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
            coordinates=absent,
        )
    return np.where(given, q, model.expand(q[:, np.isin(model.coordinate_names, free)]))


def check_motion(model: Model, times: Floats, q: Floats) -> None:
    """Report gaps and jumps, around which the forces are missing or wrong."""
    names = np.array(model.coordinate_names)
    if (missing := ~np.isfinite(q)).any():
        which, when = names[missing.any(axis=0)].tolist(), describe_runs(missing.any(axis=1), times)
        message = (
            f"the motion has no value for {listed(which)} {when}; there, the forces are NaN. "
            f"{option('fill_gaps')} bridges short gaps"
        )
        warn("motion-gaps", message, coordinates=which)
    steps = np.abs(np.diff(q, axis=0))
    if (steps > _JUMP).any():
        angles = np.array([each.kind == "rotational" for each in model.coordinates])
        jumps = angles & (np.abs((steps + np.pi) % (2 * np.pi) - np.pi) > _JUMP)
        if which := names[jumps.any(axis=0)].tolist():
            message = (
                f"{listed(which)} turn by more than {np.degrees(_JUMP):.0f}° in one frame "
                f"{describe_runs(jumps.any(axis=1), times[1:])}, so the forces there mean "
                "little; check the fit, and that angles in degrees are marked as such"
            )
            warn("motion-jumps", message, coordinates=which)


def clock_of(times: Floats, filter: Filter | None) -> Floats:
    """The times on which a filter works. Rounding that it would take for motion is reported."""
    even = true_times(times)
    if not (filter and filter.method == "spline"):
        return even
    if even is not times and np.ptp(times - even) > _HARMFUL_ROUNDING * (even[1] - even[0]):
        rate = float(f"{1 / (even[1] - even[0]):.4g}")
        message = (
            "the motion's times are rounded, which this spline takes as they are and turns into "
            f"noise; give {option('rate', f'{rate:g}')}, or leave {option('method')} out"
        )
        warn("rounded-times", message, rate=rate)
    return times
