"""External loads, and the generalized forces that they exert."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats
from limbwork._kernels import Vector, borrowing, kernel, la, routine
from limbwork.errors import LimbworkError
from limbwork.kinematics import (
    PLACE,
    dof_axis,
    drive,
    frame_index,
    locate,
    orient,
    place_joints,
    run,
)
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
        frame, point_frame: Any body or frame of the model, or "world": the inertial frame, even
            if a body has that name. An empty ``point_frame`` is ``body`` itself.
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
    arguments = []
    for load in loads:
        point = (0.0, 0.0, 0.0) if load.point is None else load.point
        parts = {"force": load.force, "point": point, "torque": load.torque}
        arguments += [(f"the {part} on '{load.body}'", value, 3) for part, value in parts.items()]
    return arguments


def subtract_loads(
    model: Model, loads: list[Load], q: Floats, parts: list[Floats], tau: Floats
) -> None:
    """``tau -= Jᵀf``, with ``parts`` the rows of `load_arguments`."""
    _run_on_loads(_subtract_wrenches, model, loads, q, parts, tau)


def subtract_load_derivatives(
    model: Model, loads: list[Load], q: Floats, parts: list[Floats], by_q: Floats
) -> None:
    """Take the derivative of Jᵀf by q off ``by_q``, (frames, dofs, dofs)."""
    _run_on_loads(_subtract_wrench_derivatives, model, loads, q, parts, by_q)


def _run_on_loads(
    subtract: Any, model: Model, loads: list[Load], q: Floats, parts: list[Floats], out: Floats
) -> None:
    rows = [_frame_rows(model, load) for load in loads]
    values = np.concatenate(parts, axis=1).reshape(len(q), len(loads), 3, 3)
    run(subtract, model, (model.tree.frames.take(rows),), q, values, out)


def _frame_rows(model: Model, load: Load) -> tuple[int, int, int]:
    """The rows of its body, of the frame of its axes and of that of its point."""

    def reference(name: str) -> int:
        # Many a URDF has a link named "world", which a floating base carries off.
        return frame_index(model, None if name == "world" else name)

    body = frame_index(model, load.body)
    on_body = load.point is None or load.point_frame == ""
    return body, reference(load.frame), body if on_body else reference(load.point_frame)


@kernel
def _subtract_wrenches(
    joints: Records, curves: Floats, frames: Records, q: Floats, values: Floats, tau: Floats
) -> None:
    """``frames``: (loads, 3), each load's body, the frame of its axes and that of its point."""
    places = np.empty(len(joints), PLACE)
    for n in range(len(q)):
        place_joints(joints, curves, q[n], places)
        for i in range(len(frames)):
            force, point, torque = _in_world(places, frames[i, 1], frames[i, 2], values[n, i])
            _add_felt(joints, places, frames[i, 0]["joint"], -1.0, torque, force, point, tau[n])


@borrowing
def _in_world(places: Records, frame: Any, at: Any, values: Floats) -> la.Matrix:
    """A load's force, point and torque."""
    axes = orient(places[frame["joint"]], frame)
    force, point, torque = la.matrix(values)
    force, torque = la.apply(axes, force), la.apply(axes, torque)
    point = locate(places[at["joint"]], locate(at, point))
    if la.dot(force, force) == 0.0:
        point = 0.0, 0.0, 0.0
    return force, point, torque


@kernel
def _subtract_wrench_derivatives(
    joints: Records, curves: Floats, frames: Records, q: Floats, values: Floats, by_q: Floats
) -> None:
    """A dof feels a load change as the load's axes turn, its point moves, or the dof itself does.

    All three together would change nothing, so the last is the opposite of the other two.
    """
    places, none = np.empty(len(joints), PLACE), (0.0, 0.0, 0.0)
    for n in range(len(q)):
        place_joints(joints, curves, q[n], places)
        for i in range(len(frames)):
            frame, at = frames[i, 1], frames[i, 2]
            force, point, torque = _in_world(places, frame, at, values[n, i])
            j = frames[i, 0]["joint"]
            while j > 0:
                joint, lever = joints[j], la.subtract(point, la.vector(places[j]["position"]))
                for k in range(joint["dofs"]):
                    slides, axis = dof_axis(joint, places[j], k)
                    by_turn, by_shift = la.cross(force, axis), none
                    if not slides:
                        swung = la.cross(force, la.cross(axis, lever))
                        by_turn, by_shift = la.add(la.cross(torque, axis), swung), by_turn
                    row = by_q[n, joint["dof"] + k]
                    _add_felt(joints, places, frame["joint"], -1.0, by_turn, none, point, row)
                    _add_felt(joints, places, at["joint"], -1.0, none, by_shift, point, row)
                    _add_felt(joints, places, j, 1.0, by_turn, by_shift, point, row)
                    if joint["curve"] >= 0:  # the slope changes too
                        curvature = drive(joint, curves, q[n, joint["coordinate"]])[2]
                        felt = force if slides else la.add(torque, la.cross(lever, force))
                        unit = la.transpose(la.matrix(places[j]["rotation"]))[2]
                        row[joint["dof"]] -= curvature * la.dot(unit, felt)
                j = joint["parent"]


@routine
def _add_felt(
    joints: Records,
    places: Records,
    j: int,
    sign: float,
    torque: Vector,
    force: Vector,
    point: Vector,
    row: Floats,
) -> None:
    """``row += sign · Jᵀf``, for a wrench at ``point`` on joint ``j``."""
    while j > 0:
        felt = la.add(torque, la.cross(la.subtract(point, la.vector(places[j]["position"])), force))
        for k in range(joints[j]["dofs"]):
            slides, axis = dof_axis(joints[j], places[j], k)
            row[joints[j]["dof"] + k] += sign * la.dot(axis, force if slides else felt)
        j = joints[j]["parent"]
