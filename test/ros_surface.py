"""The ROS interface as lines of text, which a later release may only add to.

At a release, store it:
    LIMBWORK_RECORD=test/released/COMMIT.txt python -m pytest test/test_released_ros.py
"""

import importlib
import os
from pathlib import Path
from xml.etree import ElementTree

from ament_index_python import get_package_prefix, get_package_share_path
from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters
from rclpy.parameter import parameter_value_to_python
from visualization_msgs.msg import MarkerArray

from node_setups import DRAWN, SETUPS, SHARE

_PARAMETER_SERVICES = {ListParameters: "list", GetParameters: "get", DescribeParameters: "describe"}


def executables():
    folder = Path(get_package_prefix("limbwork_ros"), "lib", "limbwork_ros")
    return [f"executable {path.name}" for path in folder.iterdir() if os.access(path, os.X_OK)]


def launch_files():
    """A default that only goes to a parameter is left to that parameter's own line."""
    for path in (SHARE / "launch").iterdir():
        root = ElementTree.parse(path).getroot()
        yield f"launch {path.name}"
        yield from (f"launch {path.name} starts {node.get('exec')}" for node in root.iter("node"))
        for include in root.iter("include"):
            yield f"launch {path.name} includes {Path(include.get('file')).name}"
        passed_on = {each.get("value") for each in root.iter("param")}
        for argument in (each for each in root.iter("arg") if "value" not in each.attrib):
            name, default = argument.get("name"), argument.get("default")
            yield f"launch {path.name} {name}"
            if default is None:
                yield f"launch {path.name} {name} is required"
            elif f"$(var {name})" not in passed_on:
                yield f"launch {path.name} {name} = {default!r}"


def interfaces():
    for family, halves in (("msg", [""]), ("srv", ["Request", "Response"])):
        module = importlib.import_module(f"limbwork_interfaces.{family}")
        folder = get_package_share_path("limbwork_interfaces") / family
        for path, half in ((path, half) for path in folder.glob(f"*.{family}") for half in halves):
            name, kind = f"{family} {path.stem} {half}".strip(), getattr(module, path.stem)
            kind = getattr(kind, half, kind)
            for place, (field, form) in enumerate(kind.get_fields_and_field_types().items()):
                yield f"{name} field {place}: {form} {field}"
            for key, value in vars(kind).items():
                if key.isupper() and key != "SLOT_TYPES":
                    yield f"{name} constant {key} = {value!r}"


class Running:
    """One of the `SETUPS`, started in a namespace of its own."""

    def __init__(self, run_node, probe, number):
        self.probe, self.namespace = probe, f"/setup_{number}"
        self.executable, self.given = SETUPS[number]
        self.name = f"{self.namespace}/{self.executable}"
        self.started = run_node(self.executable, "-r", f"__ns:={self.namespace}", **self.given)
        for drawn in DRAWN * ("nodes" in self.given):  # it listens only while it is watched
            probe.listen(MarkerArray, f"{self.namespace}/{drawn}/drawing", connected=False)
        self.clients = {
            kind: probe.create_client(kind, f"{self.name}/{verb}_parameters")
            for kind, verb in _PARAMETER_SERVICES.items()
        }

    def parameters(self):
        listed = self._call(ListParameters).result.names
        names = [name for name in listed if not name.startswith(("qos_", "start_type_"))]
        values = self._call(GetParameters, names=names).values
        described = self._call(DescribeParameters, names=names).descriptors
        for name, value, descriptor in zip(names, values, described, strict=True):
            line = f"node {self.executable} parameter {name}"
            yield line
            yield from [f"{line} = {parameter_value_to_python(value)!r}"] * (name not in self.given)
            yield from [f"{line} can be set"] * (not descriptor.read_only)

    def topics_and_services(self):
        """Those that the probe has discovered so far, but for rclpy's own."""
        probe, node = self.probe, (self.executable, self.namespace)
        settings = (f"{k}={v}" for k, v in self.given.items() if not isinstance(v, Path))
        title = " ".join(["node", self.executable, *settings])
        for topic, _ in probe.get_topic_names_and_types():
            for verb, ends in (
                ("publishes", probe.get_publishers_info_by_topic(topic)),
                ("subscribes", probe.get_subscriptions_info_by_topic(topic)),
            ):
                for end in (end for end in ends if (end.node_name, end.node_namespace) == node):
                    qos = f"{end.qos_profile.reliability.name} {end.qos_profile.durability.name}"
                    if not end.topic_type.startswith("rcl_interfaces/"):
                        yield f"{title} {verb} {self._relative(topic)} {end.topic_type} {qos}"
        for service, (kind,) in probe.get_service_names_and_types_by_node(*node):
            if not kind.startswith(("rcl_interfaces/", "type_description_interfaces/")):
                yield f"{title} serves {self._relative(service)} {kind}"

    def _relative(self, name):
        return name.removeprefix(f"{self.namespace}/")

    def _call(self, kind, **fields):
        return self.probe.call(kind, self.clients[kind].srv_name, kind.Request(**fields))
