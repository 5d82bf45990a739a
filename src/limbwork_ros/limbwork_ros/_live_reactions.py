"""Predicted ground reactions for a stream of poses."""

import math
import re
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Vector3, Wrench, WrenchStamped
from std_msgs.msg import Header

from limbwork.kinetics import ReactionFrame, ReactionStream, Surroundings, Touch
from limbwork.model import Model
from limbwork_interfaces.msg import GroundReactions, Load
from limbwork_ros._node import LimbNode


class LiveReactions:
    """Publishes `ground_reactions` and `wrenches/BODY`, and reports doubts on its node."""

    def __init__(self, node: LimbNode, stream: ReactionStream) -> None:
        self._node, self.stream = node, stream
        self._together = node.advertise(GroundReactions, "ground_reactions", 100)
        self._topics = topics = [f"wrenches/{_token(body)}" for body in stream.bodies]
        self._each = {x: node.advertise(WrenchStamped, x, 100) for x in dict.fromkeys(topics)}
        self.values: dict[str, Any] = {"loads": "predicted"}

    @classmethod
    def if_wanted(cls, node: LimbNode, model: Model, delay: float) -> "LiveReactions | None":
        """Declare the parameters."""
        loads = node.parameter(
            "loads",
            "none",
            "`predict` gives ground reactions from the motion.",
            choices=("none", "predict"),
        )
        feet = node.parameter(
            "feet", list[str](), "The bodies that are feet; empty finds them.", item=str
        )
        given: dict[str, Any] = {
            "floor_height": node.parameter(
                "floor_height", math.nan, "For predicted loads, in metres; by default it is found."
            ),
            "belt_speed": node.parameter(
                "belt_speed",
                math.nan,
                "A treadmill's speed in m/s, or 0 overground; by default it is found.",
                low=0,
            ),
            "friction": node.parameter(
                "friction", 1.0, "The friction of the contacts that bear predicted loads.", low=0
            ),
        }
        touches = [
            Touch.parse(each, grips=name == "grip")
            for name, gist in (
                ("contact", "What else may bear load, such as a seat's NAME@HEIGHT"),
                ("grip", "What can also pull"),
            )
            for each in node.parameter(
                name, list[str](), f"{gist}, as for `limbwork id`.", item=str
            )
        ]
        if loads == "none":
            return None
        known = {name: value for name, value in given.items() if not math.isnan(value)}
        surroundings = Surroundings(**known, touches=touches)
        return cls(node, ReactionStream(model, delay=delay, feet=feet, surroundings=surroundings))

    def publish(self, header: Any, frame: ReactionFrame, rotation: np.ndarray) -> None:
        """``rotation`` takes the axes of the header's frame to the model's."""
        if self._together.get_subscription_count():
            parts = ((x @ rotation).tolist() for x in (frame.forces, frame.points, frame.torques))
            message = GroundReactions(header=header, valid=not frame.doubts)
            message.loads = [_load(*each) for each in zip(frame.bodies, *parts, strict=True)]
            message.floor_height, message.belt_speed = frame.floor_height, frame.belt_speed
            self._together.publish(message)
        for topic, publisher in self._each.items():
            if publisher.get_subscription_count():
                own = [i for i, each in enumerate(self._topics) if each == topic]
                wrench = frame.local[own].sum(axis=0).tolist()
                publisher.publish(
                    WrenchStamped(
                        header=Header(stamp=header.stamp, frame_id=frame.bodies[own[0]]),
                        wrench=Wrench(force=_vector(*wrench[:3]), torque=_vector(*wrench[3:])),
                    )
                )
        self.values["floor height (m)"] = round(frame.floor_height, 3)
        self.values["belt speed (m/s)"] = round(frame.belt_speed, 2)
        for doubt in frame.doubts:
            self._node.fault(doubt.code.replace("-", " "), str(doubt))


def _token(name: str) -> str:
    """A body's name as a topic may have it."""
    token = re.sub("[^A-Za-z0-9]+", "_", name)
    return token if token[0].isalpha() else f"body_{token.lstrip('_')}"


def _vector(x: float, y: float, z: float) -> Vector3:
    return Vector3(x=x, y=y, z=z)


def _load(body: str, force: list[float], point: list[float], torque: list[float]) -> Load:
    place = Point(x=point[0], y=point[1], z=point[2])
    parts = {"force": _vector(*force), "torque": _vector(*torque), "point": place}
    return Load(body=body, point_frame="world", **parts)
