"""Making and saving figures, with no pyplot state and no display."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from limbwork._core import PathLike, atomic_output
from limbwork.errors import FileError

_FORMATS = ("png", "svg", "pdf")
_DOTS_PER_INCH = 110


def new_figure(width: float, height: float, layout: Any = "constrained") -> Any:
    """An empty figure of this size in inches."""
    from matplotlib.figure import Figure

    return Figure((width, height), layout=layout)


def add_panels(figure: Any, rows: int, columns: int, *, sharex: bool = True) -> Any:
    """(rows, columns) axes for curves: with a light grid, and open at the top and the right."""
    grid = figure.subplots(rows, columns, sharex=sharex, squeeze=False)
    for axes in grid.flat:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    return grid


def literal(name: str) -> str:
    """A user's name as a label: a dollar sign would start mathematics."""
    return name.replace("$", r"\$")


def picture_format(path: PathLike) -> str:
    """The format that a file's name asks for."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in _FORMATS:
        raise FileError(path, "a plot's name must end in .png, .svg or .pdf")
    return suffix


def save_figure(path: PathLike, figure: Any, inputs: Iterable[PathLike] = ()) -> None:
    """Write a figure atomically. ``path`` may not be one of ``inputs``."""
    kind = picture_format(path)
    with atomic_output(path, inputs) as scratch:
        figure.savefig(scratch, format=kind, dpi=_DOTS_PER_INCH)
