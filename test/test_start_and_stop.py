"""A short run of tools/start_and_stop.py, and a launch that is killed."""

import signal
import subprocess

import psutil
import pytest

import start_and_stop
from graph import ROOT
from start_and_stop import FINE, NODES


@pytest.mark.parametrize(("case", "rounds"), [("simulated_motors", 9), ("refusal", 4)])
def test_a_signal_at_any_moment_ends_a_node_cleanly(case, rounds):
    for *_, outcome, text in start_and_stop.attempts(rounds, [case]):
        assert outcome in FINE, text


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_node_outlives_its_launch(launch, probe, number):
    started = launch("marker_player.launch.xml", file=ROOT / "config/demo/figure.trc", loop=True)
    probe.wait_for_nodes("/marker_player", "/marker_player_drawing")
    psutil.Process(started.node_process("marker_player").ppid()).send_signal(number)
    started.wait(30)
    probe.wait_until(lambda: not start_and_stop.living(started.process.pid))


def test_a_node_outlives_a_reader_of_its_log(probe):
    command = ["timeout", "120", NODES / "simulated_motors"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as node:
        try:
            node.stdout.close()
            probe.wait_until(lambda: probe.diagnostics, 100)
            probe.diagnostics.clear()
            probe.wait_until(lambda: probe.diagnostics)
        finally:
            node.terminate()
