"""The drawing node's work while someone is watching. Until then it is not even imported."""

import math
import posixpath
import time
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from std_msgs.msg import String

from limbwork.errors import LimbworkError
from limbwork.formats import load_model, parse_model
from limbwork.view import Browser, ModelFigure, Scene
from limbwork_ros._artists import BY_NODE, Artist, Robot
from limbwork_ros._marker_array import LIFETIME, MarkerWriter, Placed
from limbwork_ros._node import LimbNode

_ASK_AGAIN = 2.0  # s
_STALE = 2.0  # s


class Sitter:
    """One node that is drawn, from the request for its parameters to its MarkerArray."""

    def __init__(self, node: LimbNode, kind: str, name: str, publisher: Any) -> None:
        self.name, self.publisher, self.artist_type = name, publisher, BY_NODE[kind]
        self.topic = posixpath.join(posixpath.dirname(name), self.artist_type.topic)
        self.scenes: dict[str, Placed] = {}
        self._client = node.create_client(GetParameters, f"{name}/get_parameters")
        self._artist: Artist | None = None
        self._answer: Any = None
        self._writer = MarkerWriter()
        self._asked_at = self._heard_at = self._drawn_at = self._sent_at = -math.inf

    def take(self, message: Any) -> None:
        if self._artist and self._artist.take(message):
            self._heard_at = time.monotonic()

    def draw(self, robot: ModelFigure | None) -> None:
        """Bring the scenes up to date, and publish them if anyone subscribes."""
        self._artist = self._artist or self._make_artist()
        now = time.monotonic()
        if self._artist and self._heard_at > self._drawn_at:
            self._drawn_at = now
            self.scenes = self._artist.draw(robot)
        is_due = self._drawn_at > self._sent_at or now - self._sent_at > LIFETIME / 3
        if self.scenes and is_due and self.publisher.get_subscription_count():
            self._sent_at = now
            self.publisher.publish(self._writer.write(self.scenes))

    def silence(self) -> str:
        """What is being waited for, if nothing new has come of late."""
        if self._artist is None:
            return f"waiting for the parameters of {self.name}"
        return f"waiting for {self.topic}" if time.monotonic() - self._heard_at > _STALE else ""

    def _make_artist(self) -> Artist | None:
        names = list(self.artist_type.parameters)
        if not names:
            return self.artist_type()
        if self._answer is not None and self._answer.done():
            values, self._answer = self._answer.result().values, None
            if len(values) != len(names):
                raise LimbworkError(f"{self.name} lacks {', '.join(names)}; is it the right node?")
            return self.artist_type(*map(parameter_value_to_python, values))
        if time.monotonic() - self._asked_at > _ASK_AGAIN and self._client.service_is_ready():
            if self._answer is not None:
                self._client.remove_pending_request(self._answer)
            self._asked_at = time.monotonic()
            self._answer = self._client.call_async(GetParameters.Request(names=names))
        return None


class Studio:
    """Draws the nodes that are watched, and listens to no other topic.

    Args:
        subjects: For each kind of node, its name and the publisher of its drawing.
        urdf: The robot's file, or "" to take it from `robot_description`.
    """

    def __init__(
        self,
        node: LimbNode,
        subjects: Mapping[str, tuple[str, Any]],
        urdf: str,
        xacro_args: str,
        browser: Browser | None,
    ) -> None:
        self._node, self._browser = node, browser
        self._sitters = {kind: Sitter(node, kind, *rest) for kind, rest in subjects.items()}
        self._watched: list[Sitter] = []
        self._subscriptions: dict[tuple[type, str, int], Any] = {}
        self._robot: Robot | None = None
        self._is_browsed = False
        self._aimed_at: set[str] = set()
        if not urdf:
            node.subscribe(String, "robot_description", self._take_description, 1, latched=True)
            return
        try:
            model = load_model(urdf, xacro_arguments=xacro_args)
            self._robot = Robot(ModelFigure(model, urdf, xacro_arguments=xacro_args))
        except LimbworkError as error:
            node.fault("URDF", f"drawing without the URDF: {error}")

    def watch(self, kinds: Collection[str], is_browsed: bool) -> None:
        """Subscribe to what these nodes' drawings and the browser need, and to nothing else."""
        self._watched = [sitter for kind, sitter in self._sitters.items() if kind in kinds]
        self._is_browsed = is_browsed
        wanted = {(s.artist_type.kind, s.topic, s.artist_type.depth) for s in self._watched}
        wanted |= {(Robot.kind, Robot.topic, Robot.depth)} if is_browsed else set()
        for key in self._subscriptions.keys() - wanted:
            self._node.destroy_subscription(self._subscriptions.pop(key))
        for key in wanted - self._subscriptions.keys():
            self._subscriptions[key] = self._subscribe(*key)

    def draw(self) -> None:
        """Make one frame."""
        for sitter in self._watched:
            try:
                sitter.draw(self._robot.figure if self._robot else None)
            except LimbworkError as error:
                self._node.fault(f"can't draw {sitter.name}", f"{sitter.topic}: {error}")
        if self._browser and self._is_browsed:
            self._show(self._browser)

    def silences(self) -> dict[str, str]:
        """For each watched node that has nothing new to draw, what is being waited for."""
        return {each.name: each.silence() for each in self._watched if each.silence()}

    def _subscribe(self, kind: type, topic: str, depth: int) -> Any:
        sitters = [each for each in self._sitters.values() if each.topic == topic]

        def take(message: Any) -> None:
            for sitter in sitters:
                sitter.take(message)
            if self._robot and topic == Robot.topic:
                self._robot.take(message)

        return self._node.subscribe(kind, topic, take, depth)

    def _take_description(self, message: Any) -> None:
        model = parse_model(message.data, source="robot_description")
        self._robot = Robot(ModelFigure(model, "robot_description", message.data))

    def _show(self, browser: Browser) -> None:
        placed = {title: each for sitter in self._watched for title, each in sitter.scenes.items()}
        if self._robot:
            scenes = self._robot.place(placed)
        else:
            scenes = {title: (scene, pose) for title, (scene, _, pose) in placed.items()}
        browser.show({"": (Scene(readings=self.silences()), np.eye(4)), **scenes})
        if scenes.keys() - self._aimed_at:  # the parts come up one by one
            self._aimed_at |= scenes.keys()
            points = np.concatenate([scene.points(pose) for scene, pose in scenes.values()])
            browser.aim(points, (-1.0, -0.8, 0.7))
