"""For each kind of node, what turns its messages into scenes."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from sensor_msgs.msg import JointState
from transforms3d.quaternions import quat2mat

from limbwork import load_model
from limbwork.ankle import load_ankle, mirror_leg
from limbwork.errors import LimbworkError
from limbwork.kinematics import body_poses
from limbwork.model import rigid_pose
from limbwork.view import (
    AnkleFigure,
    ArmFigure,
    ModelFigure,
    Scene,
    fit_scene,
    limb_scene,
    mechanism_scenes,
    span,
)
from limbwork_interfaces.msg import ArmState, MarkerFit, Markers
from limbwork_ros._marker_array import Placed
from limbwork_ros._mechanisms import chosen_mechanisms

WORLD = "world"

_MOST_ITEMS = 2000  # markers or muscles in one message
_WILD = 1e9  # rad or m; like NaN, no joint's position


class Artist:
    """Keeps the newest of what a node publishes on ``topic``, and draws it when asked.

    It is made from the values of the node's ``parameters``, so the two can't disagree.
    """

    kind: ClassVar[type]
    topic: ClassVar[str]
    parameters: ClassVar[tuple[str, ...]] = ()
    depth: ClassVar[int] = 1  # of the queue: more where not only the newest message matters

    message: Any = None

    def take(self, message: Any) -> bool:
        """Note a message, and say whether it holds anything to draw. This has to be quick."""
        self.message = message
        return True

    def draw(self, robot: ModelFigure | None) -> dict[str, Placed]:
        """Scenes by title. They leave out what the robot's URDF already shows."""
        raise NotImplementedError


class Joints(Artist):
    """The base of those that follow named joints, which several nodes may publish in turn."""

    kind, topic, depth = JointState, "joint_states", 20

    def __init__(self, names: list[str]) -> None:
        self._names = set(names)
        self.positions: dict[str, float] = {}

    def take(self, message: Any) -> bool:
        if len(message.name) != len(message.position):
            return False
        pairs = zip(message.name, message.position, strict=True)
        ours = {name: x for name, x in pairs if name in self._names and abs(x) < _WILD}
        self.positions.update(ours)
        return bool(ours)


class Robot(Joints):
    """The URDF, for the browser, which has no robot_state_publisher to lean on."""

    def __init__(self, figure: ModelFigure) -> None:
        super().__init__(list(figure.model.coordinate_names))
        self.figure = figure

    def place(self, scenes: Mapping[str, Placed]) -> dict[str, tuple[Scene, np.ndarray]]:
        """The robot and these scenes in its root's frame. Frames that it lacks lie there too."""
        model, q = self.figure.model, self.figure.pose(self.positions)
        frames = dict(zip(model.body_names, body_poses(model, q), strict=True))
        placed = {
            title: (scene, frames[frame] @ pose if frame in frames else pose)
            for title, (scene, frame, pose) in scenes.items()
        }
        return {"robot": (self.figure.scene(q), np.eye(4)), **placed}


class Ankles(Joints):
    """The linkages at the measured poses, each on the link that carries its pitch joint."""

    parameters = ("geometry", "right_geometry", "joint_names")

    def __init__(self, geometry: str, right_geometry: str, joint_names: list[str]) -> None:
        super().__init__(joint_names)
        self._joints = list(zip(joint_names[::2], joint_names[1::2], strict=True))
        left = load_ankle(geometry)
        self._figures = {"ankle": AnkleFigure(left)}
        if len(self._joints) == 2:
            right = AnkleFigure(load_ankle(right_geometry) if right_geometry else mirror_leg(left))
            self._figures = {"left ankle": self._figures["ankle"], "right ankle": right}

    def draw(self, robot: ModelFigure | None) -> dict[str, Placed]:
        bodies = {body.joint: body for body in robot.model.bodies} if robot else {}
        scenes = {}
        for leg, (title, figure) in enumerate(self._figures.items()):
            if not all(name in self.positions for name in self._joints[leg]):
                continue
            body = bodies.get(self._joints[leg][0])
            pitch, roll = (self.positions[name] for name in self._joints[leg])
            scene = figure.scene(pitch, roll, with_body=body is None)
            if body is None:
                beside = figure.height * np.array([0.0, 0.5 - leg, 0.5])
                scenes[title] = Placed(scene, WORLD, rigid_pose(figure.axes.T, beside))
            else:
                scenes[title] = Placed(scene, body.parent or WORLD, np.asarray(body.mount))
        return scenes


class Mechanisms(Joints):
    """The loops at the measured poses, each on the body where its two ends part."""

    parameters = ("mechanisms", "names", "joints", "motors")

    def __init__(self, path: str, *lists: list[str] | None) -> None:
        self._mechanisms = chosen_mechanisms(path, *(each or [] for each in lists))
        model = self._mechanisms[0].model
        assert model is not None
        self._figure = ModelFigure(model)
        super().__init__(list(model.coordinate_names))

    def draw(self, robot: ModelFigure | None) -> dict[str, Placed]:
        figure, scenes = self._figure, {}
        q, links = figure.pose(self.positions), robot.model.body_names if robot else ()
        for each in (x for x in self._mechanisms if {*x.joints} <= self.positions.keys()):
            pose = np.array([self.positions[name] for name in each.joints])
            for number, (base, scene) in enumerate(mechanism_scenes(each, pose)):
                place = (
                    np.eye(4) if not base or base in links else body_poses(figure.model, q, base)
                )
                frame = base if base and base in links else WORLD
                scenes[f"{each.name} {number + 1}"] = Placed(scene, frame, place)
        return scenes


class Limbs(Artist):
    """Sequential IK's keypoints, and the segments between the fitted ones."""

    kind, topic = MarkerFit, "marker_fit"

    def __init__(self) -> None:
        self._size = 0.0

    def draw(self, robot: ModelFigure | None) -> dict[str, Placed]:
        fit = self.message
        measured, fitted = _points(fit.names, fit.measured, fit.fitted)
        if len(fit.parents) != len(fit.names) or max(fit.parents, default=-1) >= len(fit.names):
            raise LimbworkError("each name needs one parent: another's index, or -1")
        if np.isfinite(fitted).all(axis=1).sum() > 1:
            # Eased, so that the dots don't swell and shrink as a limb bends.
            size = 2 * span(fitted)
            self._size = 0.98 * self._size + 0.02 * size if 0.5 < self._size / size < 2 else size
        size = self._size or span(measured)
        scene = limb_scene(fit.names, fit.parents, measured, fitted, size)
        return {"limbs": Placed(scene, fit.header.frame_id or WORLD, np.eye(4))}


class Body(Artist):
    """Marker IK's markers, and the skeleton of its model."""

    kind, topic, parameters = MarkerFit, "marker_fit", ("model", "floating_base", "xacro_args")

    def __init__(self, model: str, floating_base: bool, xacro_args: str) -> None:
        loaded = load_model(model, floating_base=floating_base, xacro_arguments=xacro_args)
        self._figure = ModelFigure(loaded)

    def draw(self, robot: ModelFigure | None) -> dict[str, Placed]:
        fit, figure = self.message, self._figure
        frame, axes = fit.header.frame_id or WORLD, fit.model_axes
        measured, fitted = _points(fit.names, fit.measured, fit.fitted)
        scene = fit_scene(fit.names, measured, fitted, figure.size)
        with np.errstate(all="ignore"):
            turn = quat2mat([axes.w, axes.x, axes.y, axes.z])
        if not np.isfinite(turn).all():
            raise LimbworkError("model_axes is no rotation")
        return {
            "body": Placed(scene, frame, np.eye(4)),
            "model": Placed(figure.scene(np.array(fit.q)), frame, rigid_pose(turn)),
        }


class Recording(Artist):
    """The markers that the player sends."""

    kind, topic = Markers, "markers"

    def draw(self, robot: ModelFigure | None) -> dict[str, Placed]:
        frame = self.message
        (measured,) = _points(frame.names, frame.positions)
        scene = fit_scene(frame.names, measured, np.nan * measured, span(measured))
        return {"recording": Placed(scene, frame.header.frame_id or WORLD, np.eye(4))}


class Arm(Artist):
    """The muscle arm."""

    kind, topic, depth = ArmState, "arm_state", 300  # a lost state would cut a corner of the ink

    def __init__(self) -> None:
        self._figure = ArmFigure()

    def take(self, message: Any) -> bool:
        if self.message is not None and message.steps < self.message.steps:
            self._figure = ArmFigure()  # the arm was reset
        if message.mode != ArmState.PAUSED:
            writing = message.mode == ArmState.WRITING
            self._figure.ink(message.tip.x, message.tip.y, message.pressure, writing=writing)
        return super().take(message)

    def draw(self, robot: ModelFigure | None) -> dict[str, Placed]:
        state = self.message
        count, frame = len(state.muscle_names), state.header.frame_id or WORLD
        arrays = state.link_lengths, state.angles, state.moment_arms, state.activations
        lengths, angles, moment_arms, activations = map(np.array, arrays)
        if not 0 < count <= _MOST_ITEMS or (len(activations), len(moment_arms)) != (
            count,
            3 * count,
        ):
            raise LimbworkError("each muscle needs one activation and three moment arms")
        if not (abs(np.concatenate([*arrays, [state.pressure]])) < 1e6).all() or not (
            min(lengths[:2]) > 0 <= lengths[2]
        ):
            raise LimbworkError("the arm's state must be finite, and its links have a length")
        links = 3 if lengths[2] else 2
        scene = self._figure.scene(
            lengths[:links],
            angles[:links],
            state.muscle_names,
            moment_arms.reshape(count, 3)[:, :links],
            activations,
            state.pressure,
            target=(state.target.x, state.target.y) if state.mode == ArmState.REACHING else None,
            with_body=robot is None or frame not in robot.model.body_names,
        )
        return {"arm": Placed(scene, frame, np.eye(4))}


BY_NODE: dict[str, type[Artist]] = {
    "ankle_state": Ankles,
    "mechanism_state": Mechanisms,
    "sequential_ik": Limbs,
    "marker_ik": Body,
    "muscle_arm": Arm,
    "marker_player": Recording,
}


def _points(names: list[str], *lists: list[Any]) -> list[np.ndarray]:
    if len(names) > _MOST_ITEMS or any(len(points) != len(names) for points in lists):
        raise LimbworkError(f"each name needs one point, for up to {_MOST_ITEMS} markers")
    return [np.array([(p.x, p.y, p.z) for p in points]).reshape(-1, 3) for points in lists]
