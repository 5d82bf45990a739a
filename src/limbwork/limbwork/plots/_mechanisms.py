"""Pictures of mechanisms' workspaces."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from limbwork._core import Floats, PathLike, accepting
from limbwork.plots._figures import literal, new_figure, save_figure

if TYPE_CHECKING:
    from limbwork.mechanism import Mechanism

_PANEL = 3.6, 2.9  # inches


def plot_mechanisms(
    path: PathLike, mechanisms: Sequence["Mechanism"], inputs: Iterable[PathLike] = ()
) -> None:
    """Save a row for each: its margin and motors over its last two joints, any other at home."""
    counts = [1 + len({*each.motors} - {*each.joints}) for each in mechanisms]
    columns = max(counts)
    figure = new_figure(_PANEL[0] * columns, _PANEL[1] * len(mechanisms), layout="constrained")
    grid = figure.subplots(len(mechanisms), columns, squeeze=False)
    for mechanism, panels, count in zip(mechanisms, grid, counts, strict=True):
        for axes in panels[count:]:
            axes.set_visible(False)
        with accepting("out-of-reach"):
            _draw(figure, panels, mechanism)
    save_figure(path, figure, inputs)


def _shown(names: Sequence[str], slides: Any, values: Floats) -> dict[str, Floats]:
    each = zip(names, slides, np.moveaxis(values, -1, 0), strict=True)
    return {
        literal(f"{x} ({'mm' if y else '°'})"): 1e3 * z if y else np.degrees(z) for x, y, z in each
    }


def _draw(figure: Any, panels: Any, mechanism: "Mechanism") -> None:
    from limbwork.mechanism import clamp, joint_grid  # late, as it brings numba

    q = joint_grid(mechanism)
    if q.shape[-1] == 3:
        q = q[0]
        q[..., 0] = mechanism.home[0]
    joints = list(_shown(mechanism.joints, mechanism.joint_slides, q).items())[-2:]
    maps = {literal(f"{mechanism.name}: margin (0 = singular)"): mechanism.margin(q)}
    motors = _shown(mechanism.motors, mechanism.motor_slides, mechanism.joint_to_motor(q)).items()
    maps |= (
        x for x, name in zip(motors, mechanism.motors, strict=True) if name not in mechanism.joints
    )
    illegal = clamp(mechanism, q)[1] != 0
    for number, (axes, (title, values)) in enumerate(zip(panels, maps.items(), strict=False)):
        axes.set_title(title, fontsize=10)
        axes.set_xlabel(joints[-1][0])
        if len(joints) == 1:
            axes.plot(joints[0][1], values, color="0.6", linestyle="--")
            axes.plot(joints[0][1], np.where(illegal, np.nan, values), color="black")
            axes.set_ylim(*() if number else (0, 1.05))
            continue
        (label, y), (_, x) = joints
        levels, colours = (12, "viridis") if number else (np.linspace(0, 1, 11), "YlOrRd_r")
        figure.colorbar(axes.contourf(x, y, values, levels, cmap=colours))
        if illegal.any():
            axes.contourf(x, y, illegal, (0.5, 1.5), colors="none", hatches=["///"])
        axes.set_ylabel(label)
