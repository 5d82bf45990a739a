"""The two kinds of file that inverse dynamics reads."""

from typing import Any

from limbwork._core import PathLike
from limbwork.formats import read_motion
from limbwork.formats.recordings import read_reactions
from limbwork.model import Model
from limbwork.series import Series


def read_coordinates(path: PathLike, model: Model, **reading: Any) -> Series:
    """`limbwork.formats.read_motion`, told by the model which columns are angles."""
    angles = [each.name for each in model.coordinates if each.kind == "rotational"]
    return read_motion(path, names=model.coordinate_names, angular=angles, **reading)


def read_loads(path: PathLike) -> Series:
    """The columns of a force file, none of which is an angle whatever its header says."""
    return read_reactions(path)
