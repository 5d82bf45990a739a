"""The dynamics node's services: each converts a request, calls the library and fills a response."""

import array
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Quaternion, Vector3, Wrench
from transforms3d.quaternions import mat2quat

from limbwork import accepting, dynamics, kinematics
from limbwork.errors import LimbworkError, LimbworkWarning
from limbwork.filters import Filter
from limbwork.model import Model
from limbwork_interfaces import srv
from limbwork_ros._joint_order import JointOrder

_MAX_FRAMES = 100_000
_NOT_FINITE = (
    "the result is not finite; look for a quaternion of zeros, NaN in a load or an orientation, or "
    "a value of absurd size"
)


@dataclass(frozen=True)
class Question:
    """A request, with the model, its joints' order, and the pose of those that it doesn't name."""

    request: Any
    model: Model
    order: JointOrder
    rest: np.ndarray
    damping: bool

    def q(self) -> np.ndarray:
        """(coordinates,) the whole pose."""
        return self.order.positions(self.request.position, self.rest)[0]

    def speeds(self, field: str) -> np.ndarray:
        """(dofs,) from this field of the request."""
        return self.order.speeds(field, getattr(self.request, field))

    def named(self, values: np.ndarray) -> "array.array[float]":
        """The named joints' columns of (..., dofs), row by row."""
        return array.array("d", finite(values[..., self.order.dofs]).tobytes())


def _inverse_dynamics(asked: Question, response: Any) -> None:
    state = asked.q(), asked.speeds("velocity"), asked.speeds("acceleration")
    loads = [load_from([each]) for each in asked.request.loads] or None
    tau = dynamics.inverse_dynamics(asked.model, *state, loads, damping=asked.damping)
    response.effort = asked.named(tau)


def _mass_matrix(asked: Question, response: Any) -> None:
    response.matrix = asked.named(dynamics.mass_matrix(asked.model, asked.q())[asked.order.dofs])


def _nonlinear_effects(asked: Question, response: Any) -> None:
    effects = dynamics.nonlinear_effects(asked.model, asked.q(), asked.speeds("velocity"))
    response.effort = asked.named(effects)


def _trajectory(asked: Question, response: Any) -> None:
    request = asked.request
    frames, varying = len(request.times), request.varying_loads
    if not 0 < frames <= _MAX_FRAMES:
        raise LimbworkError(f"got {frames:,} times; send from 1 to the limit of {_MAX_FRAMES:,}")
    count, surplus = divmod(len(varying), frames)
    if surplus:
        raise LimbworkError(f"{len(varying)} varying_loads can't be shared among {frames} frames")
    loads = [load_from([each]) for each in request.loads]
    loads += [load_from(varying[i::count]) for i in range(count)]
    settings = {key: getattr(request, key) for key in ("window", "order", "cutoff")}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", LimbworkWarning)
        result = dynamics.inverse_dynamics_trajectory(
            asked.model,
            request.times,
            asked.order.positions(request.position, asked.rest, frames),
            filter=Filter(request.method or "spline", **settings),
            loads=loads,
            damping=asked.damping,
        )
    response.message = "; ".join(str(each.message) for each in caught)
    response.velocity, response.acceleration = asked.named(result.qd), asked.named(result.qdd)
    response.effort = asked.named(result.tau)
    if request.split:
        response.inertial = asked.named(result.inertial)
        response.nonlinear = asked.named(result.nonlinear)


def _jacobian(asked: Question, response: Any) -> None:
    request, where = asked.request, (asked.model, asked.q(), asked.request.body or None)
    point: dict[str, Any] = {"marker": request.marker or None, "point": _xyz(request.point)}
    jacobian = kinematics.point_jacobian(*where, **point, frame=request.frame or "world")
    pose = finite(kinematics.point_pose(*where, **point))
    response.matrix = asked.named(jacobian)
    response.pose.position = _message(Point, pose[:3, 3])
    response.pose.orientation = _message(Quaternion, mat2quat(pose[:3, :3]), "wxyz")


def _center_of_mass(asked: Question, response: Any) -> None:
    model, q = asked.model, asked.q()
    response.mass = model.total_mass
    response.center = _message(Point, finite(kinematics.center_of_mass(model, q)))
    response.jacobian = asked.named(kinematics.center_of_mass_jacobian(model, q))


def _gravity_compensation(asked: Question, response: Any) -> None:
    turn, contacts = asked.request.base_orientation, list(map(_contact, asked.request.contacts))
    with accepting("cannot-stand"), np.errstate(all="ignore"):
        stance = dynamics.gravity_compensation(
            asked.model, asked.q(), contacts, base_orientation=(*_xyz(turn), turn.w)
        )
    response.balance, response.overhang = str(stance.balance), float(stance.overhang)
    if stance.problem:
        response.success, response.message = False, stance.problem
        return
    response.effort = asked.named(finite(stance.tau))
    response.wrenches = [
        Wrench(force=_message(Vector3, force), torque=_message(Vector3, torque))
        for force, torque in zip(finite(stance.forces), stance.torques, strict=True)
    ]
    response.centers_of_pressure = [_message(Point, each) for each in stance.centers_of_pressure]


SERVICES = {
    "inverse_dynamics": (srv.InverseDynamics, _inverse_dynamics),
    "mass_matrix": (srv.MassMatrix, _mass_matrix),
    "nonlinear_effects": (srv.NonlinearEffects, _nonlinear_effects),
    "inverse_dynamics_trajectory": (srv.InverseDynamicsTrajectory, _trajectory),
    "jacobian": (srv.Jacobian, _jacobian),
    "center_of_mass": (srv.CenterOfMass, _center_of_mass),
    "gravity_compensation": (srv.GravityCompensation, _gravity_compensation),
}


def load_from(messages: Sequence[Any]) -> dynamics.Load:
    """One load, from a message for each frame."""
    places = {(each.body, each.frame, each.point_frame) for each in messages}
    if len(places) > 1:
        raise LimbworkError("varying_loads must name the same bodies and frames in every frame")
    body, frame, point_frame = places.pop()
    vectors = [[_xyz(each.force), _xyz(each.torque), _xyz(each.point)] for each in messages]
    force, torque, point = np.swapaxes(vectors, 0, 1)
    return dynamics.Load(
        body,
        force,
        point=point,
        torque=torque,
        frame=frame or "world",
        point_frame=point_frame,
    )


def _contact(message: Any) -> dynamics.Contact:
    normal = _xyz(message.normal)
    return dynamics.Contact(
        message.body,
        list(map(_xyz, message.points)),
        friction=message.friction,
        normal=normal if any(normal) else None,
        fixed=message.fixed,
    )


def _xyz(vector: Any) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def _message(kind: Any, values: np.ndarray, fields: str = "xyz") -> Any:
    return kind(**dict(zip(fields, values.tolist(), strict=True)))


def finite(values: np.ndarray) -> np.ndarray:
    """The values, which are refused if they hold NaN or infinity."""
    if not np.isfinite(values).all():
        raise LimbworkError(_NOT_FINITE)
    return values
