"""A motion and its joint forces over time."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from limbwork._core import PathLike
from limbwork.errors import LimbworkError, unknown_name
from limbwork.plots._figures import add_panels, literal, new_figure, save_figure

if TYPE_CHECKING:
    from limbwork.dynamics import Trajectory

_TITLES = {
    "q": "position $q$",
    "qd": r"velocity $\dot q$",
    "qdd": r"acceleration $\ddot q$",
    "tau": r"joint force $\tau$",
    "inertial": r"inertial part $M\ddot q$",
    "nonlinear": "nonlinear part $N$",
}
_LINES_PER_ROW = 10  # one for each colour
_MOST_ROWS = 20
_ROW_INCHES = 2.3


def plot_trajectory(
    path: PathLike,
    trajectory: "Trajectory",
    *,
    names: Iterable[str] | None = None,
    split: bool = False,
    inputs: Iterable[PathLike] = (),
) -> None:
    """Save q, qd, qdd and tau side by side, with a row for each few joints of one unit.

    Args:
        names: The dofs to draw; by default all.
        split: Also draw the two parts of tau, M·qdd and N.
    """
    model = trajectory.model
    parts = {part: trajectory.series(part) for part in list(_TITLES)[: 6 if split else 4]}
    kinds: dict[str, list[int]] = {}
    moving = [i for i, each in enumerate(model.coordinates) if each.dof is not None]
    for name in model.dof_names if names is None else names:
        if name not in model.dof_names:
            raise LimbworkError(unknown_name("dof to plot", name, model.dof_names))
        dof = model.dof_names.index(name)
        kinds.setdefault(model.coordinates[moving[dof]].kind, []).append(dof)
    if not kinds:
        raise LimbworkError("there is no joint to plot; name one")
    size = max(_LINES_PER_ROW, len(moving) // _MOST_ROWS)
    rows = [dofs[i : i + size] for dofs in kinds.values() for i in range(0, len(dofs), size)]

    figure = new_figure(3.4 * len(parts) + 1.6, _ROW_INCHES * len(rows) + 0.6)
    grid = add_panels(figure, len(rows), len(parts))
    for dofs, row in zip(rows, grid, strict=True):
        for axes, (part, series) in zip(row, parts.items(), strict=True):
            columns = [moving[dof] for dof in dofs] if part == "q" else dofs
            lines = axes.plot(series.times, series.values[:, columns], linewidth=1)
            unit = series.units[columns[0]].replace("*", "·").replace("^2", "²")
            axes.set_ylabel(unit or "no unit")
        labels = [literal(model.dof_names[dof]) for dof in dofs]
        row[-1].legend(
            lines, labels, loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8, frameon=False
        )
    for top, bottom, part in zip(grid[0], grid[-1], parts, strict=True):
        top.set_title(_TITLES[part])
        bottom.set_xlabel("time (s)")
    save_figure(path, figure, inputs)
