"""The demo, as `make demo` and as a launch file."""

import re
import shutil
import signal
import socket
import sys

import numpy as np
import pytest
from playwright.sync_api import expect
from sensor_msgs.msg import JointState

from graph import ROOT, START_SECONDS
from limbwork import load_model
from limbwork_interfaces.msg import ArmState

pytestmark = pytest.mark.alone


def test_the_read_out_shows_every_part_and_ends_on_time(start):
    demo = start(sys.executable, ROOT / "tools" / "demo.py", 2)
    assert demo.wait() == 0, demo.log
    last = demo.log.rpartition("Limbwork demo, live")[2]
    for words in (
        "commanded",
        "measured",
        "marker fit",
        "marker RMS",
        "N·m",
        "pen at",
        "http://127.0.0.1:",
    ):
        assert words in last, demo.log
    assert "Traceback" not in demo.log and "has died" not in demo.log


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_every_joint_of_the_urdf_moves_inside_the_demo_s_namespace(launch, probe, number):
    if number == signal.SIGTERM and shutil.which("ros2"):
        pytest.skip("ros2 launch itself ends with an error on SIGTERM")
    demo = launch("demo.launch.xml")
    probe.wait_until(lambda: "Limbwork demo, live" in demo.log, START_SECONDS)
    states = probe.listen(JointState, "/limbwork_demo/joint_states")

    def moved(joint):
        angles = [s.position[s.name.index(joint)] for s in states if joint in s.name]
        return len(angles) > 1 and np.ptp(angles) > 0.01

    for joint in load_model(ROOT / "urdf" / "limbwork.urdf").coordinate_names:
        probe.wait_until(lambda joint=joint: moved(joint))
    arms = probe.listen(ArmState, "/limbwork_demo/arm_state")
    pen = probe.wait_until(lambda: arms and arms[-1].pressure > 0.4 and arms[-1])
    assert pen.mode == ArmState.WRITING
    assert np.hypot(pen.tip.x - pen.target.x, pen.tip.y - pen.target.y) < 0.01
    topics = {name for name, _ in probe.get_topic_names_and_types()}
    outside = {name for name in topics if not name.startswith("/limbwork_demo/")}
    assert outside <= {"/diagnostics", "/parameter_events", "/rosout"}
    demo.stop(number)


def test_the_browser_sees_the_demo_move_though_its_port_is_busy(launch, probe, open_page):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        demo = launch("demo.launch.xml", browser_port=busy.getsockname()[1])
        address = probe.wait_until(lambda: re.search(r"see it at +(\S+)", demo.log), START_SECONDS)
        with open_page(address[1], 700, 400) as page:
            for name in ("Motor a", "RMS error", "Pen"):
                cell = page.locator("tr", has=page.get_by_text(name, exact=True)).first
                expect(cell).not_to_have_text(cell.text_content(), timeout=120_000)
            scene = {"x": 0, "y": 0, "width": 350, "height": 400}
            first = page.screenshot(clip=scene)
            probe.wait_until(lambda: page.screenshot(clip=scene) != first, 120)
    drawing = "/limbwork_demo/drawing"
    probe.wait_for_nodes(drawing)
    probe.wait_until(lambda: probe.diagnostics[drawing].message.startswith("idle"), 60)
    assert not [key for key in probe.values(drawing) if key.startswith("faults")], demo.log


def test_a_killed_node_comes_back(launch, probe):
    demo = launch("demo.launch.xml", readout="false")
    probe.wait_for_nodes("/limbwork_demo/ankle_command")
    demo.node_process("ankle_command").kill()
    probe.wait_until(lambda: "has died" in demo.log)
    commands = probe.listen(JointState, "/limbwork_demo/motor_commands", connected=False)
    assert np.isfinite(probe.wait_until(lambda: commands, START_SECONDS)[0].position).all()
