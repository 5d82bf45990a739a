"""The marker_ik node over DDS: Body135 at 240 Hz, with its fit, torques and reactions listened to.

Run it in a shell that has sourced tools/env.sh. An argument sets the seconds.
"""

import harness  # isort: skip

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import rclpy
from geometry_msgs.msg import Point
from rclpy.node import Node
from sensor_msgs.msg import JointState

from limbwork.formats import read_markers
from limbwork_interfaces.msg import GroundReactions, MarkerFit, Markers
from limbwork_ros._run import make_executor

sys.path.append(str(Path(__file__).resolve().parents[1] / "tools"))

from private_domain import private_domain

CASE = harness.REFERENCE / "opensim" / "flesh_p0_yup"
RATE = 240


def measure(seconds: float, process: psutil.Process) -> None:
    markers = read_markers(CASE / "inputs" / "0_1_26_p0.trc")
    # The 60 Hz frames as they are, forth and back: four times the subject's speed.
    frames = [
        Markers(names=markers.names, positions=[Point(x=x, y=y, z=z) for x, y, z in frame])
        for frame in np.concatenate([markers.values, markers.values[-2:0:-1]]).tolist()
    ]
    node, executor = Node("benchmark"), make_executor()
    delays: list[float] = []
    loads: list[bytes] = []

    def receive(state: JointState) -> None:
        delays.append(time.time() - state.header.stamp.sec - state.header.stamp.nanosec / 1e9)

    publisher = node.create_publisher(Markers, "markers", 10)
    node.create_subscription(JointState, "joint_states", receive, 1000)
    node.create_subscription(JointState, "joint_efforts", lambda _: None, 1000, raw=True)
    node.create_subscription(MarkerFit, "marker_fit", lambda _: None, 1000, raw=True)
    node.create_subscription(GroundReactions, "ground_reactions", loads.append, 1000, raw=True)
    executor.add_node(node)

    def stream(count: int) -> None:
        delays.clear()
        loads.clear()
        start = time.perf_counter()
        for n in range(count + RATE // 10):
            while (left := start + n / RATE - time.perf_counter()) > 0:
                executor.spin_once(timeout_sec=left)
            if n < count:
                frames[n % len(frames)].header.stamp = node.get_clock().now().to_msg()
                publisher.publish(frames[n % len(frames)])

    if not any(stream(len(frames)) or delays for _ in range(100)):
        sys.exit("marker_ik does not answer")
    count, busy = round(seconds * RATE), sum(process.children()[0].cpu_times()[:2])
    stream(count)
    busy, share = sum(process.children()[0].cpu_times()[:2]) - busy, len(delays) / count
    print(
        f"marker_ik on Body135 at {RATE} Hz for {seconds:g} s: {share:.2%} answered (99 % "
        f"{'met' if share >= 0.99 else 'MISSED'}), round trip median "
        f"{harness.duration(np.median(delays))}, 99th percentile "
        f"{harness.duration(np.percentile(delays, 99))}, "
        f"CPU {harness.duration(busy / len(delays))} a frame"
        + f"; {len(loads) / count:.2%} with predicted loads"
        * bool(loads)
    )
    executor.shutdown()


def main() -> None:
    prefixes = os.environ["AMENT_PREFIX_PATH"].split(os.pathsep)
    paths = (Path(prefix, "lib", "limbwork_ros", "marker_ik") for prefix in prefixes)
    command = [
        *("timeout", "--kill-after=20", "1200", str(next(filter(Path.exists, paths)))),
        *("--ros-args", "-p", f"model:={CASE / 'expected' / 'scaled.osim'}"),
        *("-p", f"tasks:={CASE / 'inputs' / 'ik_0_1_26_p0.xml'}", "-p", "torques:=true"),
    ]
    for loads in ("none", "predict"):
        with (
            private_domain(),
            subprocess.Popen(
                [*command, "-p", f"loads:={loads}"], stderr=subprocess.DEVNULL
            ) as node,
        ):
            try:
                rclpy.init()
                measure(float(sys.argv[1]) if sys.argv[1:] else 20.0, psutil.Process(node.pid))
                rclpy.shutdown()
            finally:
                node.terminate()


if __name__ == "__main__":
    main()
