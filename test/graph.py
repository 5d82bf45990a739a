"""Start real nodes in processes of their own, and talk to them over DDS."""

import contextlib
import functools
import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

ROOT = Path(__file__).resolve().parent.parent
START_SECONDS = 400  # a first start compiles its kernels
LIFE_SECONDS = 1200


class Started:
    """A launch file or a node, running in a process group of its own with a hard time limit."""

    def __init__(self, command, log_path):
        self.log_path = log_path
        limited = ["timeout", "--foreground", "--kill-after=20", str(LIFE_SECONDS), *command]
        with log_path.open("w") as log:
            self.process = subprocess.Popen(
                list(map(str, limited)), stdout=log, stderr=log, start_new_session=True
            )

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def node_process(self, executable):
        """The `psutil.Process` of one of the nodes that this started."""
        return next(
            child
            for child in psutil.Process(self.process.pid).children(recursive=True)
            if any(word.endswith(f"/limbwork_ros/{executable}") for word in child.cmdline())
        )

    def wait(self, timeout=START_SECONDS):
        """The exit status, once it has ended by itself."""
        return self.process.wait(timeout)

    def stop(self, number=signal.SIGINT):
        """Signal every process, as Ctrl-C does, and check that everything ends cleanly."""
        before = len(self.log)
        # All but `timeout`, which would pass it on: a second Ctrl-C crashes ros2 launch.
        for process in psutil.Process(self.process.pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        assert self.wait(30) == 0, self.log
        assert "Traceback" not in self.log and "has died" not in self.log[before:], self.log
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, 0)
            raise AssertionError("a process was left behind")

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Probe(Node):
    """The test's own node. It spins only while it waits."""

    def __init__(self, context):
        super().__init__("probe", context=context)
        self.spinner = SingleThreadedExecutor(context=context)
        self.spinner.add_node(self)
        self.diagnostics = {}  # the newest status, by full node name
        self.started = []
        self.create_subscription(DiagnosticArray, "/diagnostics", self._note_diagnostics, 100)

    def _note_diagnostics(self, array):
        self.diagnostics.update({status.name: status for status in array.status})

    def wait_until(self, condition, timeout=30.0):
        """Spin until `condition()` is truthy, and return its value."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            logs = (started.log for started in self.started)
            assert time.monotonic() < deadline, "timed out\n" + "\n".join(logs)
            self.spinner.spin_once(timeout_sec=0.02)
        return value

    def spin_for(self, seconds):
        deadline = time.monotonic() + seconds
        self.wait_until(lambda: time.monotonic() > deadline, seconds + 30)

    def wait_for_nodes(self, *names):
        """Wait until these nodes, such as "/ankle_state", have reported."""

        def all_reported():
            ended = [s.log for s in self.started if s.process.poll()]
            reported = all(name in self.diagnostics for name in names)
            assert reported or len(ended) < len(self.started), "\n".join(ended)
            return reported

        self.wait_until(all_reported, START_SECONDS)

    def values(self, name):
        """The key-value pairs of a node's newest diagnostic status."""
        return {pair.key: pair.value for pair in self.diagnostics[name].values}

    def listen(self, kind, topic, *, connected=True, latched=False):
        """Return a list that collects the topic's messages."""
        messages = []
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        qos = QoSProfile(depth=5000, durability=durability)
        subscription = self.create_subscription(kind, topic, lambda m: messages.append(m), qos)
        if connected:
            on_humble = functools.partial(self.count_publishers, topic)
            self._connect(getattr(subscription, "get_publisher_count", on_humble))
        return messages

    def talk(self, kind, topic, *, connected=True):
        """Return a publisher."""
        publisher = self.create_publisher(kind, topic, 1000)
        if connected:
            self._connect(publisher.get_subscription_count)
        return publisher

    def _connect(self, count):
        self.wait_until(count)
        self.spin_for(0.3)  # the other side matches a little later

    def call(self, kind, service, request, timeout=60.0):
        """Call a service and return its response."""
        client = next((c for c in self.clients if c.srv_name == service), None)
        if client is None:
            client = self.create_client(kind, service)
            self._connect(client.service_is_ready)
        future = client.call_async(request)
        self.wait_until(future.done, timeout)
        return future.result()
