"""The nodes in docs/nodes.md. Each is really made, in this process, and asked what it declared.

A class's docstring says what its topics and services are for, under "Topics:" and "Services:".
There a word in capitals stands for any name, as in ``wrenches/BODY``.
"""

import contextlib
import importlib
import re
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from unittest import mock

import rclpy

from limbwork_ros._node import MADE, LimbNode
from manual.markdown import ROOT, blocks, code, entries, literal, prose, summary, table
from node_setups import SETUPS
from private_domain import private_domain

_SETUPS = [
    *(each for each in SETUPS if each[1].get("marker_type") != "mocap4r2"),  # seldom installed
    ("demo_motion", {"text": "a"}),
    ("dynamics", {"armature.JOINT": 0.0}),
]
_PARAMETERS = ("Parameter", "Default", "Meaning", "Takes")
_OF_RCLPY = ("rcl_interfaces", "type_description_interfaces")


@dataclass
class Surface:
    """All that a node declared, over the ways in which it was started."""

    kind: Any
    parameters: dict[str, tuple[str, ...]] = field(default_factory=dict)
    ends: dict[tuple[str, str], set[str]] = field(default_factory=dict)  # types by verb and name

    def meanings(self, heading: str) -> dict[str, str]:
        return {k: v for x in self.kind.__mro__[::-1] for k, v in entries(x, heading).items()}


@contextlib.contextmanager
def _made(kind: Any, given: dict[str, Any]) -> Iterator[tuple[Any, list[Any]]]:
    """The node, and its calls of `parameter`: ROS keeps no default that was overridden."""
    overrides = [word for name, value in given.items() for word in ("-p", f"{name}:={value}")]
    rclpy.init(args=["--ros-args", "--log-level", "error", *overrides])
    heard = mock.patch.object(LimbNode, "parameter", autospec=True, side_effect=LimbNode.parameter)
    try:
        with heard as parameter, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield kind(), parameter.call_args_list
    finally:
        MADE.close()
        rclpy.shutdown()


def _type_name(kind: Any) -> str:
    package, name = kind.__module__.partition(".")[0], kind.__name__
    ours = package == "limbwork_interfaces"
    return f"[`{name}`](#{name.lower()})" if ours else f"`{package}/{name}`"


def _note(surface: Surface, node: Any, calls: list[Any]) -> None:
    for call in calls:
        _, name, default, meaning = call.args
        descriptor = node.describe_parameter(name)
        shown = "required" if call.kwargs.get("required") else code(literal(default))
        meaning = prose(meaning) + " It can be set while the node runs." * (
            not descriptor.read_only
        )
        row = code(name), shown, meaning, descriptor.additional_constraints
        surface.parameters.setdefault(name, row)
    ends = [("in", each.topic_name, each.msg_type) for each in node.subscriptions]
    ends += [("out", each.topic_name, each.msg_type) for each in node.publishers]
    ends += [("service", each.srv_name, each.srv_type) for each in node.services]
    for verb, name, kind in ends:
        if not kind.__module__.startswith(_OF_RCLPY) and (verb, name) != ("out", "/diagnostics"):
            name = name.removeprefix("/")
            for pattern in surface.meanings("Topics"):
                if re.fullmatch(re.sub("[A-Z]{2,}", ".+", pattern.removeprefix("/")), name):
                    name = pattern
            surface.ends.setdefault((verb, name), set()).add(_type_name(kind))


def surfaces() -> dict[str, Surface]:
    found: dict[str, Surface] = {}
    with private_domain():
        for path in sorted((ROOT / "src/limbwork_ros/limbwork_ros").glob("[a-z]*.py")):
            module = importlib.import_module(f"limbwork_ros.{path.stem}")
            surface = found[path.stem] = Surface(
                getattr(module, path.stem.title().replace("_", ""))
            )
            for given in [x for name, x in _SETUPS if name == path.stem] or [{}]:
                with _made(surface.kind, given) as (node, calls):
                    _note(surface, node, calls)
    return found


def _section(name: str, surface: Surface, shared: set[str]) -> str:
    about = surface.meanings("Topics") | surface.meanings("Services")
    ends = [(*key, " or ".join(sorted(kinds))) for key, kinds in surface.ends.items()]
    topics = [
        (code(topic), verb, kinds, about.get(topic, ""))
        for verb, topic, kinds in sorted(ends, key=lambda end: end[0])
        if verb != "service"
    ]
    services = [(code(x), kinds, about.get(x, "")) for verb, x, kinds in ends if verb == "service"]
    return blocks(
        f"## `{name}`",
        summary(sys.modules[surface.kind.__module__]),
        table(("Topic", "Way", "Type", "Meaning"), *topics),
        table(("Service", "Type", "Meaning"), *services),
        table(_PARAMETERS, *(row for key, row in surface.parameters.items() if key not in shared)),
    )


def nodes() -> str:
    found = surfaces()
    first = next(iter(found.values())).parameters
    shared = set(first).intersection(*(each.parameters for each in found.values()))
    return blocks(
        table(_PARAMETERS, *(row for name, row in first.items() if name in shared)),
        *(_section(name, surface, shared) for name, surface in found.items()),
    )
