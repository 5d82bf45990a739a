"""Making and saving figures, with no pyplot state and no display."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from limbwork._core import PathLike, atomic_output
from limbwork.errors import FileError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = ("png", "svg", "pdf")
_DOTS_PER_INCH = 110


def new_figure(width: float, height: float) -> "Figure":
    """An empty figure of this size in inches, which lays itself out."""
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def literal(name: str) -> str:
    """A user's name as a label: a dollar sign would start mathematics."""
    return name.replace("$", r"\$")


def picture_format(path: PathLike) -> str:
    """The format that a file's name asks for."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in _FORMATS:
        raise FileError(path, "a plot's name must end in .png, .svg or .pdf")
    return suffix


def save_figure(path: PathLike, figure: "Figure", inputs: Iterable[PathLike] = ()) -> None:
    """Write a figure atomically. ``path`` may not be one of ``inputs``."""
    kind = picture_format(path)
    with atomic_output(path, inputs) as scratch:
        figure.savefig(scratch, format=kind, dpi=_DOTS_PER_INCH)
