"""Training the arm to write, and what the demo's trained writer puts on paper."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from limbwork import LimbworkError, LimbworkWarning
from limbwork.handwriting import Strokes, read_strokes, text_strokes
from limbwork.muscle import (
    Arm,
    Controller,
    Scribe,
    load_arm,
    load_controller,
    record,
    save_controller,
    train_writer,
    write,
)
from limbwork.muscle.tasks import Task, Trace

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[4]
WRITER = ROOT / "config" / "demo" / "writer.npz"


@pytest.fixture(scope="module")
def writer():
    return load_controller(WRITER)


def loops(centre, seconds=3.0, rate=200):
    """A row of loops 10 mm high, three a second, which starts at full speed."""
    t = np.arange(0, seconds, 1 / rate)
    x, y = 0.012 * t + 0.003 * np.sin(6 * np.pi * t), 0.005 * np.cos(6 * np.pi * t)
    return Strokes(t + 7, np.column_stack([x, y]) + centre, 0.5 + 0.2 * np.sin(3 * t))


def test_a_short_training_writes_an_unseen_text_to_half_a_millimetre():
    training = train_writer(iterations=1500)
    assert training.ink.mean_error < 0.0005
    assert training.history[-100:].mean() < training.history[:10].mean() / 10


@pytest.mark.parametrize("centre", [(0.05, 0.44), (-0.1, 0.35), (-0.2, 0.45)])
def test_strokes_are_followed_across_the_desk(writer, centre):
    strokes = loops(centre)
    ink = write(writer, strokes)
    assert np.array_equal(ink.times, strokes.times) and ink.mean_error < 0.0005
    assert np.abs(ink.pressure - strokes.pressure).mean() < 0.04


def test_a_clock_that_counts_from_1970_changes_nothing(writer):
    early = loops((0.05, 0.44))
    late = Strokes(early.times + 1.8e9, early.points, early.pressure)
    assert write(writer, late).points == pytest.approx(write(writer, early).points, abs=1e-6)


def test_a_long_text_ends_as_well_as_it_begins(writer):
    ink = write(writer, "Pack my box with five dozen liquor jugs. " * 4)
    down = ink.goal_pressure > 0
    assert ink.times[-1] > 80 and ink.errors[down][-1000:].mean() < 0.0005
    lifted = np.convolve(down, np.ones(7))[: len(down)] == 0  # for four of the pressure's lags
    assert ink.pressure[lifted].mean() < 0.025


def test_noise_follows_the_seed(writer):
    first, again, other = (write(writer, "hi", seed=seed).points for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert np.array_equal(*(write(writer, "hi", seed=seed, noise=False).points for seed in (1, 2)))


def test_a_task_can_trace_strokes_in_a_batch(writer):
    strokes = text_strokes("ox", origin=(0, 0.42))
    trials = record(Task(Trace(strokes), duration=2.4), writer, 16)
    torch.testing.assert_close(
        trials.goal[39, 0].double(), torch.tensor(strokes.at(0.2)[:2]), atol=1e-7, rtol=0
    )
    assert trials.errors[30:].mean() < 0.0005 and trials.tip[-1].std(0).min() > 0


@pytest.mark.parametrize("start", [(-0.3, 0.1), (-0.45, 0.3)])
def test_a_move_goes_round_what_is_out_of_reach(writer, start):
    arm = Arm(1, dtype=torch.float64)
    arm.reset(arm.solve_tip(start).q)
    scribe, end = Scribe(writer, arm), arm.solve_tip([[0.5, 0.15]]).tip
    scribe.follow(Strokes([0.0], end.numpy(), [0.0]))
    assert arm.solve_tip(scribe.strokes.points).error.max() < 1e-4
    while not scribe.done:
        arm.step(*scribe.command())
    assert (arm.tip() - end).norm() < 0.005
    with pytest.raises(LimbworkError, match="the strokes' end"):
        record(Task(Trace(text_strokes("long", origin=(0, 0.4)))), writer)


def test_ink_that_strays_is_reported_with_its_stroke(writer):
    with pytest.warns(LimbworkWarning, match=r"strays .* in stroke \d+ \(the letter") as caught:
        write(writer, text_strokes("Now", origin=(0, 0.42), height=0.05, speed=5))
    assert caught[0].message.code == "ink-strays"


def test_a_pen_that_does_not_lift_is_reported():
    heavy = load_controller(WRITER)
    heavy.readout.weight[-1], heavy.readout.bias[-1] = 0, -2
    with pytest.warns(LimbworkWarning, match="stays on the paper") as caught:
        write(heavy, "a b")
    assert caught[0].filename == __file__


def test_a_controller_does_only_what_it_was_trained_for(writer):
    with pytest.raises(LimbworkError, match="through a Scribe"):
        writer(Arm(1), [0, 0.4])
    with pytest.raises(LimbworkError, match="one arm"):
        Scribe(writer, Arm(2))


def test_the_command_writes_text_and_then_its_own_ink(call_limbwork):
    call_limbwork(["arm", "write", WRITER, "Hi you", "--font", "script", "--origin", "-0.1", "0.4"])
    header, *rows = Path("ink.csv").read_text().splitlines()
    ink = np.loadtxt(rows, delimiter=",")
    goal = text_strokes("Hi you", origin=(-0.1, 0.4), font="script")
    assert header.startswith("time,x,y,pressure,") and ink[:, 4:6] == pytest.approx(goal.points)
    assert 0 < np.linalg.norm(ink[:, 1:3] - goal.points, axis=1).mean() < 0.0005
    assert Path("ink.png").read_bytes().startswith(b"\x89PNG")
    call_limbwork(["arm", "write", WRITER, "--strokes", "ink.csv", "-o", "again.csv"])
    assert np.abs(read_strokes("again.csv").points - ink[:, 1:3]).mean() < 0.0005


def test_the_command_trains_a_writer(call_limbwork):
    call_limbwork("arm train --task write --arm arm26 --iterations 3 --hidden 8")
    assert load_controller("controller.npz").task == "write" and Path("controller.png").exists()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("writer.npz", "either a TEXT or --strokes"),
        ("writer.npz a --strokes far.csv", "either a TEXT or --strokes"),
        ("writer.npz --strokes far.csv --height 0.02", "--height lays out a TEXT"),
        ("writer.npz --strokes far.csv", "stroke 2 (lines 5 to 6 of far.csv) is out of the arm"),
        ("writer.npz --strokes far.csv -o far.csv", "never overwritten"),
        ("writer.npz Moon --origin 0.2 0.295 --height 0.03", "(the letter 'o' of \"Moon\") is"),
        ("writer.npz 日本", "character 1 of the text"),
        ("writer.npz Hi --origin 0 0.7", "stroke 1 (the letter 'H'"),
        ("writer.npz a --width nan", "width must be"),
        ("writer.npz a --height 12", "height must be"),
        ("writer.npz a --plot ink.doc", ".png, .svg or .pdf"),
        ("reacher.npz a", "trained for the task 'reach', and can't write"),
    ],
)
def test_the_command_refuses_and_writes_nothing(
    writer, call_limbwork, tmp_path, arguments, complaint
):
    save_controller("writer.npz", writer)
    save_controller("reacher.npz", Controller(load_arm(), hidden=2, period=0.02, delay=0))
    rows = "0,0,0.4,1", "0.2,0.01,0.4,1", "0.4,0.01,0.4,0", "0.6,0,0.79,1", "0.8,0,0.8,1"
    Path("far.csv").write_text("\n".join(["time,x,y,pressure", *rows]))
    assert complaint in call_limbwork(f"arm write {arguments}", 2)
    assert len(list(tmp_path.iterdir())) == 3


def test_the_example_adapts_to_a_curl_field_and_shows_its_after_effects(tmp_path):
    command = [sys.executable, ROOT / "examples" / "curl_field.py", tmp_path / "figure.png"]
    lines = subprocess.run(command, capture_output=True, text=True, timeout=800, check=True).stdout
    baseline, first, adapted, after = (float(line.split()[-2]) for line in lines.splitlines())
    assert first > 15 and after < -15 and max(abs(baseline), abs(adapted)) < 5
    assert (tmp_path / "figure.png").stat().st_size > 20_000
