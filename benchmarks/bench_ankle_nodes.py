"""The ankle's nodes over DDS: the round trip beside a bare relay, and both paths at 1 kHz.

Run it in a shell that has sourced tools/env.sh. An argument sets the seconds at 1 kHz.
"""

import harness  # isort: skip

import contextlib
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import psutil
import rclpy
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from limbwork_ros._run import make_executor

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tools"))

from private_domain import private_domain  # noqa: E402

JOINTS = [f"{side}_ankle_{joint}" for side in ("left", "right") for joint in ("pitch", "roll")]
MOTORS = [f"{side}_ankle_motor_{motor}" for side in ("left", "right") for motor in "ab"]
RATE = 1000


def relay() -> None:
    """The least that a node can do, with the ankle's QoS and executor."""
    rclpy.init()
    node, executor = Node("relay"), make_executor()
    qos = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
    publisher = node.create_publisher(JointState, "relay_out", 100)
    node.create_subscription(JointState, "relay_in", lambda m: publisher.publish(m), qos)
    executor.add_node(node)
    while True:
        executor.spin_once(timeout_sec=0.1)


@contextlib.contextmanager
def running(*command: object) -> Iterator[psutil.Process]:
    limited = ["timeout", "--kill-after=20", "1200", *map(str, command)]
    with subprocess.Popen(limited, stderr=subprocess.DEVNULL) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def ankle_node(name: str) -> contextlib.AbstractContextManager[psutil.Process]:
    prefixes = os.environ["AMENT_PREFIX_PATH"].split(os.pathsep)
    paths = (Path(prefix, "lib", "limbwork_ros", name) for prefix in prefixes)
    geometry = ROOT / "config" / "geometry" / "reference.yaml"
    return running(next(filter(Path.exists, paths)), "--ros-args", "-p", f"geometry:={geometry}")


class Route:
    """Sends numbered messages, and notes how long each takes to come back."""

    def __init__(self, node: Node, names: list[str], topic_in: str, topic_out: str) -> None:
        self.message = JointState(name=names)
        self.sent = [0.0]  # the numbers are stamps, and a zero stamp is replaced
        self.delays: dict[int, float] = {}
        self.publisher = node.create_publisher(JointState, topic_in, 100)
        node.create_subscription(JointState, topic_out, self.receive, 1000)

    def send(self) -> None:
        number = self.message.header.stamp.sec = len(self.sent)
        self.message.position = [0.45 * math.sin(0.006 * number + i) for i in range(4)]
        self.sent.append(time.perf_counter())
        self.publisher.publish(self.message)

    def receive(self, answer: JointState) -> None:
        number = answer.header.stamp.sec
        self.delays[number] = time.perf_counter() - self.sent[number]

    def is_answered(self) -> bool:
        return len(self.sent) - 1 in self.delays

    def since(self, first: int) -> np.ndarray:
        return np.array([delay for number, delay in self.delays.items() if number >= first])


def measure(seconds: float, processes: list[psutil.Process]) -> None:
    node, executor = Node("benchmark"), make_executor()
    commands = Route(node, JOINTS, "joint_commands", "motor_commands")
    states = Route(node, MOTORS, "motor_states", "joint_states")
    bare = Route(node, JOINTS, "relay_in", "relay_out")
    executor.add_node(node)

    def spin(until: float, done: Callable[[], bool] = bool) -> None:
        while not done() and (left := until - time.perf_counter()) > 0:
            executor.spin_once(timeout_sec=left)

    def ask(path: Route) -> bool:
        path.send()
        spin(time.perf_counter() + 0.5, path.is_answered)
        return path.is_answered()

    for path in (commands, states, bare):
        if not any(ask(path) for _ in range(400)):
            sys.exit(f"no answer to {path.publisher.topic_name}")

    firsts = [len(path.sent) + 200 for path in (commands, bare)]
    for _ in range(5000):
        ask(commands)
        ask(bare)
    for name, share, target in (("median", 50, 1 / 1.1), ("99th percentile", 99, None)):
        ours, peer = (
            np.percentile(commands.since(firsts[0]), share),
            np.percentile(bare.since(firsts[1]), share),
        )
        case = f"round trip, {name} ({ours / peer:.2f} of the relay's)"
        harness.compare(case, ours, "bare relay", peer, target)

    def stream(count: int) -> list[int]:
        """Feed both paths at the full rate. Returns the nodes' resident bytes."""
        start = time.perf_counter()
        for i in range(count):
            spin(start + i / RATE)
            commands.send()
            states.send()
        spin(time.perf_counter() + 0.5)
        return [each.children()[0].memory_info().rss for each in processes]

    before = stream(3 * RATE)
    firsts, count = [len(path.sent) for path in (commands, states)], round(seconds * RATE)
    after = stream(count)
    for i, (name, path) in enumerate((("ankle_command", commands), ("ankle_state", states))):
        delays = path.since(firsts[i])
        share = len(delays) / count
        print(
            f"{name} at {RATE} Hz for {seconds:g} s: {share:.3%} answered "
            f"(99.9 % {'met' if share >= 0.999 else 'MISSED'}), median "
            f"{harness.duration(np.median(delays))}, 99th percentile "
            f"{harness.duration(np.percentile(delays, 99))}, memory {before[i] / 2**20:.0f} MiB "
            f"{(after[i] - before[i]) / 2**20:+.2f} MiB"
        )
    executor.shutdown()


def main() -> None:
    with (
        private_domain(),
        ankle_node("ankle_command") as command,
        ankle_node("ankle_state") as state,
        running(sys.executable, __file__, "relay"),
    ):
        rclpy.init()
        measure(float(sys.argv[1]) if sys.argv[1:] else 60.0, [command, state])
        rclpy.shutdown()


if __name__ == "__main__":
    relay() if sys.argv[1:] == ["relay"] else main()
