"""What a file's positions mean: their unit, and which of them stand for a hidden marker."""

import numpy as np

from limbwork._core import Floats, PathLike
from limbwork.errors import FileError, listed, option
from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._recording import Recording
from limbwork.formats.recordings._units import in_si, length_unit


def length_units(path: PathLike, stated: list[str], given: str | None, keep: bool) -> list[str]:
    """Each marker's unit. One that is ``given`` overrules those ``stated``."""
    if given:
        unit = length_unit(given)
        if others := sorted(set(stated) - {"", unit}):
            problem = f"the given unit {unit} replaces the file's {', '.join(others)}"
            warn_in(path, "units-given", problem, given=unit, stated=others)
        return [unit] * len(stated)
    if keep and not any(stated):
        return stated
    for unit in stated:
        if in_si(unit)[0] != "m":
            fault = f"'{unit}' is not a known length unit" if unit else "no length unit is stated"
            raise FileError(path, f"{fault}; give {option('units', 'm, cm or mm')}")
    return stated


def mark_missing(recording: Recording, names: list[str], values: Floats, keep_zeros: bool) -> None:
    """Make all of a marker NaN where part of it is, or where it is hidden as (0, 0, 0)."""
    x, y, z = values[..., 0], values[..., 1], values[..., 2]
    missing = np.isnan(x) | np.isnan(y) | np.isnan(z)
    if missing.any() and (partial := missing & ~(np.isnan(x) & np.isnan(y) & np.isnan(z))).any():
        frame, marker = np.argwhere(partial)[0]
        name, count = names[marker], int(partial.sum())
        problem = f"'{name}' has only some of x, y and z, and counts as missing ({count} in all)"
        recording.warn("partial-markers", problem, frame, marker=name, count=count)
    if not keep_zeros and recording.zero_is_hidden:
        missing |= (x == 0) & (y == 0) & (z == 0)
    elif not keep_zeros and (zero := (x == 0) & (y == 0) & (z == 0)).any():
        always = (zero | missing).all(axis=0) & zero.any(axis=0)
        if always.sum() == 1 and recording.format not in ("TRC", "C3D", "ROS 2 bag"):
            zero[:, always] = False  # the origin of a body's own frame
        if hidden := [names[i] for i in np.flatnonzero(zero.any(axis=0))]:
            problem = f"(0, 0, 0) is taken for a hidden marker, {zero.sum()} times in "
            problem += f"{listed(hidden, 12)}; {option('keep_zeros')} keeps it"
            recording.warn("zero-markers", problem, markers=hidden, count=int(zero.sum()))
        missing |= zero
    values[missing] = np.nan
