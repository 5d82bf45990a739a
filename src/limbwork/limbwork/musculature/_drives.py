"""A model's independent dofs, and what ideal actuators do at them."""

from collections.abc import Sequence

import numpy as np

from limbwork._core import Floats
from limbwork.errors import LimbworkError, unknown_name
from limbwork.kinematics import point_jacobian, point_pose
from limbwork.model import Actuator, Function, Model


class FreeDofs:
    """The dofs that neither follow another nor are locked.

    Attributes:
        names, columns: Those dofs, and where the model has them.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        moving = [each for each in model.coordinates if each.dof is not None]
        sources = [model.source_of(each.name) for each in moving]
        self.columns = np.flatnonzero(
            [x.name == y[0] for x, y in zip(moving, sources, strict=True)]
        )
        self.names = tuple(model.dof_names[i] for i in self.columns)
        self._row = {moving[column].name: row for row, column in enumerate(self.columns)}
        self._followers = [
            (column, leader, function)
            for column, (leader, function) in enumerate(sources)
            if leader not in (None, moving[column].name)
        ]

    def fold(self, q: Floats, forces: Floats) -> Floats:
        """(frames, ..., free dofs) that do the same work as (frames, ..., dofs)."""
        folded = forces.take(self.columns, axis=-1)
        for column, leader, function in self._followers:
            row, slope = self._along(q, str(leader), function)
            folded[..., row] += (forces[..., column].T * slope).T
        return folded

    def put_effects(self, actuators: Sequence[Actuator], q: Floats, out: Floats) -> None:
        """Add to (frames, actuators, free dofs) the generalised force of 1 N or N·m of each."""
        bodies: dict[str, tuple[Floats, Floats]] = {}

        def motion_of(body: str) -> tuple[Floats, Floats]:
            if body not in bodies:
                jacobian = self.fold(q, point_jacobian(self._model, q, body))
                bodies[body] = point_pose(self._model, q, body), jacobian
            return bodies[body]

        for i, each in enumerate(actuators):
            if each.coordinate is not None:
                leader, function = self._model.source_of(each.coordinate)
                if leader is not None:
                    own = leader == each.coordinate
                    function = each.function if own else function.then(each.function)
                    row, slope = self._along(q, leader, function)
                    out[:, i, row] += slope
                continue
            direction = np.broadcast_to(np.asarray(each.direction, float), (len(q), 3))
            if each.body is not None:
                pose, jacobian = motion_of(each.body)
                if not each.direction_is_global:
                    direction = pose[:, :3, :3] @ direction[0] if len(q) else direction
                torque = direction
                if each.kind == "PointActuator":
                    point = np.asarray(each.point, float)
                    fixed = each.point_is_global
                    lever = point - pose[:, :3, 3] if fixed else pose[:, :3, :3] @ point
                    torque = np.cross(lever, direction)
                    out[:, i] += np.einsum("nk,nkd->nd", direction, jacobian[:, :3])
                out[:, i] += np.einsum("nk,nkd->nd", torque, jacobian[:, 3:])
            if each.other_body is not None:
                out[:, i] -= np.einsum(
                    "nk,nkd->nd", direction, motion_of(each.other_body)[1][:, 3:]
                )

    def reserve(self, row: int, optimal_force: float) -> Actuator:
        """An actuator with no bounds at one of the free dofs."""
        name = f"{self.names[row]}_reserve"
        return Actuator(name, optimal_force=optimal_force, coordinate=list(self._row)[row])

    def check(self, actuator: Actuator) -> None:
        """Refuse one that can't be used."""
        problem, known = actuator.problem, self._model.coordinate_names
        if actuator.coordinate not in (None, *known):
            problem = unknown_name("coordinate", actuator.coordinate, known)
        for body in {actuator.body, actuator.other_body} - {None, *self._model.frame_names}:
            problem = unknown_name("body", body, self._model.frame_names)
        if not (
            actuator.min_control <= actuator.max_control and np.isfinite(actuator.optimal_force)
        ):
            problem = "give it a finite optimal force, and controls from low to high"
        if problem:
            raise LimbworkError(f"actuator '{actuator.name}' can't be used: {problem}")

    def _along(self, q: Floats, leader: str, function: Function) -> tuple[int, Floats | float]:
        """The leader's row, and the function's slope in each frame."""
        if line := function.line:
            return self._row[leader], line[0]
        x, slope = q[:, self._model.coordinate_names.index(leader)], np.ones(len(q))
        for stage in function.stages:
            rates = np.c_[
                stage[:, 0], stage[:, 2:] * np.arange(1, stage.shape[1] - 1), 0 * stage[:, 0]
            ]
            x, slope = Function((stage,))(x), slope * Function((rates,))(x)
        return self._row[leader], slope
