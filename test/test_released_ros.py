"""A robot that was wired to a release keeps working."""

import contextlib
import os
from pathlib import Path

import pytest

from ros_surface import SETUPS, Running, executables, interfaces, launch_files

pytestmark = pytest.mark.alone

STORED = sorted((Path(__file__).parent / "released").glob("*.txt"))
REQUIRED = " is required"
DISCOVERY_SECONDS = 10


def test_no_executable_argument_topic_service_parameter_or_field_is_lost(mocap4r2, run_node, probe):
    released = {line for path in STORED for line in path.read_text(encoding="utf-8").splitlines()}
    promised = {line for line in released if not line.endswith(REQUIRED)}
    nodes = [Running(run_node, probe, number) for number in range(len(SETUPS))]
    probe.wait_for_nodes(*(node.name for node in nodes))
    probe.wait_until(lambda: all(client.service_is_ready() for client in probe.clients))
    probe.spin_for(0.5)  # the other side matches a little later
    lines = {*executables(), *launch_files(), *interfaces()}
    lines.update(*(node.parameters() for node in nodes))

    def all_found():
        lines.update(*(node.topics_and_services() for node in nodes))
        return promised <= lines

    if record := os.environ.get("LIMBWORK_RECORD"):
        probe.spin_for(DISCOVERY_SECONDS)
        all_found()
        Path(record).write_text("".join(f"{line}\n" for line in sorted(lines)), encoding="utf-8")
    with contextlib.suppress(AssertionError):  # the lines below say more than a time-out does
        probe.wait_until(all_found, DISCOVERY_SECONDS)
    assert len(promised) > 500
    assert sorted(promised - lines) == []

    demands = {line for line in lines - released if line.endswith(REQUIRED)}
    assert sorted(line for line in demands if " ".join(line.split()[:2]) in released) == []
