"""External loads, and the generalized forces that they exert."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from limbwork._core import Floats
from limbwork._kernels import add, apply, compose, cross, dot, kernel, matrix, subtract, vector
from limbwork.errors import LimbworkError
from limbwork.kinematics import PLACE, dof_axis, frame_index, locate, place_joints, run
from limbwork.model import Model, Records


@dataclass(frozen=True, eq=False)
class Load:
    """What the surroundings exert on a body: a force through a point, and a free torque.

    Attributes:
        body: The body or frame that it acts on.
        force: (..., 3) N, in the axes of ``frame``.
        torque: (..., 3) N·m, in the axes of ``frame``.
        point: (..., 3) m, in ``point_frame``; by default the origin of ``body``. It may be NaN
            where the force is zero, as an unloaded force plate's centre of pressure is.
        frame, point_frame: "world", or any body or frame of the model.
    """

    body: str
    force: ArrayLike = (0.0, 0.0, 0.0)
    _: KW_ONLY
    point: ArrayLike | None = None
    torque: ArrayLike = (0.0, 0.0, 0.0)
    frame: str = "world"
    point_frame: str = "world"


Loads = Load | Sequence[Load] | None


def as_list(loads: Loads) -> list[Load]:
    """None, one load or several as a list."""
    listed = [] if loads is None else list(loads) if isinstance(loads, Sequence) else [loads]
    if not all(isinstance(load, Load) for load in listed):
        raise LimbworkError("loads must be a limbwork.dynamics.Load, or a list of them")
    return listed


def load_arguments(loads: list[Load]) -> list[tuple[str, ArrayLike, int]]:
    """The force, point and torque of each load, for `as_rows`."""
    return [
        (f"the {part} on '{load.body}'", value, 3)
        for load in loads
        for part, value in (
            ("force", load.force),
            ("point", (0.0, 0.0, 0.0) if load.point is None else load.point),
            ("torque", load.torque),
        )
    ]


def subtract_loads(
    model: Model, loads: list[Load], q: Floats, parts: list[Floats], tau: Floats
) -> None:
    """``tau -= Jᵀf``, with ``parts`` the rows of `load_arguments`."""
    names = [(x.body, x.frame, x.body if x.point is None else x.point_frame) for x in loads]
    indices = np.array([[frame_index(model, name) for name in three] for three in names])
    values = np.stack(parts, axis=1).reshape(len(q), len(loads), 3, 3)
    run(_subtract_wrenches, model, (model.tree.frames, indices), q, values, tau)


@kernel
def _subtract_wrenches(
    joints: Records,
    curves: Floats,
    frames: Records,
    indices: NDArray[np.int64],
    q: Floats,
    values: Floats,
    tau: Floats,
) -> None:
    places = np.empty(len(joints), PLACE)
    for n in range(len(q)):
        place_joints(joints, curves, q[n], places)
        for i in range(len(indices)):
            body, frame, at = frames[indices[i, 0]], frames[indices[i, 1]], frames[indices[i, 2]]
            axes = compose(matrix(places[frame["joint"]]["rotation"]), matrix(frame["rotation"]))
            force, point, torque = matrix(values[n, i])
            force, torque = apply(axes, force), apply(axes, torque)
            point = locate(places[at["joint"]], locate(at, point))
            if dot(force, force) == 0.0:
                point = 0.0, 0.0, 0.0
            j = body["joint"]
            while j > 0:
                felt = add(torque, cross(subtract(point, vector(places[j]["position"])), force))
                for k in range(joints[j]["dofs"]):
                    slides, axis = dof_axis(joints[j], places[j], k)
                    tau[n, joints[j]["dof"] + k] -= dot(axis, force if slides else felt)
                j = joints[j]["parent"]
