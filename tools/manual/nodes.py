"""The nodes in docs/nodes.md. Each is really made, in this process, and asked what it declared.

A class's docstring says what its topics and services are for, under "Topics:" and "Services:".
There a word in capitals stands for any name, as in ``wrenches/BODY``.
"""

import contextlib
import importlib
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

import rclpy

from limbwork.study._example_model import file_text
from limbwork_ros._node import MADE, LimbNode
from manual.interfaces import purpose
from manual.markdown import (
    ROOT,
    blocks,
    code,
    described,
    entries,
    listed,
    literal,
    prose,
    summary,
    table,
)
from node_setups import ANKLE, BODY, LEG, SETUPS
from private_domain import private_domain

Row = tuple[str, ...]

_SETUPS = [
    *(each for each in SETUPS if each[1].get("marker_type") != "mocap4r2"),  # seldom installed
    ("ankle_command", {**ANKLE, "mode": "impedance"}),
    ("mechanism_command", {**LEG, "forward_commands": True}),
    ("marker_ik", {**BODY, "marker_type": "points"}),
    ("demo_motion", {"text": "a"}),
    ("dynamics", {"armature.JOINT": 0.0}),
]
_PARAMETERS = ("Parameter", "Default", "Meaning", "Takes")
_OF_RCLPY = ("rcl_interfaces", "type_description_interfaces")


@dataclass
class Surface:
    """All that a node declared, over the ways in which it was started."""

    kind: Any
    parameters: dict[str, Row] = field(default_factory=dict)
    ends: dict[tuple[str, str], set[Any]] = field(default_factory=dict)  # types by verb and name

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


def _row(node: Any, name: str, default: Any, meaning: str, required: bool) -> Row:
    descriptor = node.describe_parameter(name)
    shown, takes = code(literal(default)), descriptor.additional_constraints
    if (joints := ", ".join(getattr(node, "joint_names", ()))) and joints in meaning:
        # These follow from the example that the node was given.
        meaning, shown = meaning.replace(joints, "each joint in turn"), "zeros"
        takes = takes.replace(f" of {len(default)}", "")
    meaning = prose(described(meaning, f"The parameter {name}"))
    meaning += " It can be set while the node runs." * (not descriptor.read_only)
    return code(name), "required" if required else shown, meaning, takes


def _note(surface: Surface, node: Any, calls: list[Any]) -> None:
    for call in calls:
        row = _row(*call.args, required=call.kwargs.get("required", False))
        surface.parameters.setdefault(call.args[1], row)
    ends = [("in", each.topic_name, each.msg_type) for each in node.subscriptions]
    ends += [("out", each.topic_name, each.msg_type) for each in node.publishers]
    ends += [("service", each.srv_name, each.srv_type) for each in node.services]
    for verb, name, kind in ends:
        if not kind.__module__.startswith(_OF_RCLPY) and (verb, name) != ("out", "/diagnostics"):
            name = name.removeprefix("/")
            for pattern in surface.meanings("Topics"):
                if re.fullmatch(re.sub("[A-Z]{2,}", ".+", pattern.removeprefix("/")), name):
                    name = pattern
            surface.ends.setdefault((verb, name), set()).add(kind)


def surfaces() -> dict[str, Surface]:
    found: dict[str, Surface] = {}
    with private_domain(), tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "muscles.osim")
        model.write_text(file_text("figure.osim", muscles=True), encoding="utf-8")
        setups = [
            *_SETUPS,
            ("marker_ik", {"model": model, "loads": "predict", "activations": True}),
        ]
        for path in sorted((ROOT / "src/limbwork_ros/limbwork_ros").glob("[a-z]*.py")):
            module = importlib.import_module(f"limbwork_ros.{path.stem}")
            surface = found[path.stem] = Surface(
                getattr(module, path.stem.title().replace("_", ""))
            )
            for given in [x for name, x in setups if name == path.stem] or [{}]:
                with _made(surface.kind, given) as (node, calls):
                    _note(surface, node, calls)
    return found


def _ends(name: str, surface: Surface) -> str:
    about = surface.meanings("Topics") | surface.meanings("Services")
    if unseen := about.keys() - {end for _, end in surface.ends}:
        raise LookupError(f"{name} never had {listed(unseen)}; add a set-up that does to _SETUPS")
    topics, services = [], []
    for (verb, end), kinds in sorted(surface.ends.items(), key=lambda each: each[0][0]):
        types = " or ".join(sorted(map(_type_name, kinds)))
        meaning = about.get(end) or (verb == "service" and purpose(next(iter(kinds)).__name__))
        meaning = described(meaning or "", f"In the docstring of {surface.kind.__name__}, {end}")
        if verb == "service":
            services.append((code(end), types, meaning))
        else:
            topics.append((code(end), verb, types, meaning))
    return blocks(
        table(("Topic", "Way", "Type", "Meaning"), *topics),
        table(("Service", "Type", "Meaning"), *services),
    )


def _parameters(name: str, rows: list[Row], homes: dict[Row, str]) -> str:
    """Several that an earlier node has too are only named."""
    by_home: dict[str, list[Row]] = {}
    for row in rows:
        by_home.setdefault(homes.setdefault(row, name), []).append(row)
    named = {home: each for home, each in by_home.items() if home != name and len(each) > 2}
    own = [row for row in rows if homes[row] not in named]
    return blocks(
        table(_PARAMETERS, *own),
        *(
            f"It has the parameters {listed(row[0] for row in each)} of [`{home}`](#{home})."
            for home, each in named.items()
        ),
    )


def nodes() -> str:
    found = surfaces()
    shared = set.intersection(*({*each.parameters.values()} for each in found.values()))
    parts = [table(_PARAMETERS, *sorted(shared))]
    homes: dict[Row, str] = {}
    for name, surface in found.items():
        rows = [row for row in surface.parameters.values() if row not in shared]
        parts += [f"## `{name}`", summary(sys.modules[surface.kind.__module__])]
        parts += [_ends(name, surface), _parameters(name, rows, homes)]
    return blocks(*parts)
