"""The reaching controller: its timing, its training, its file and its command."""

import json

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from limbwork import LimbworkError
from limbwork.cli import arm_command, main
from limbwork.handwriting import FONTS
from limbwork.muscle import (
    SHIPPED_ARMS,
    Arm,
    Controller,
    load_arm,
    load_controller,
    record,
    save_controller,
    tasks,
    train_controller,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def controller():
    return Controller(load_arm(), hidden=8, period=0.02, delay=0.04)


def excitations(controller, arm, steps, push_at=None):
    memory, rows = None, []
    for t in range(steps):
        u, memory = controller(arm, [0.1, 0.4], memory)
        arm.step(u, tip_force=[50.0 if t == push_at else 0.0, 0.0])
        rows.append(u)
    return torch.stack(rows)


def test_a_short_training_learns_to_reach_unseen_targets():
    training = train_controller(iterations=80, batch=32, hidden=32)
    start = np.linalg.norm(training.tips[0] - training.targets, axis=-1)
    assert training.errors.mean() < 0.04 and start.mean() > 0.3


def test_training_repeats_itself_and_leaves_the_global_generator_alone():
    before = torch.get_rng_state()
    first, again = (train_controller(iterations=2, batch=2, hidden=2) for _ in range(2))
    assert np.array_equal(first.tips, again.tips) and torch.equal(torch.get_rng_state(), before)


def test_a_push_is_answered_only_after_the_delay(controller):
    calm, pushed = (excitations(controller, Arm(1, noise=False), 30, at) for at in (None, 4))
    assert (calm != pushed).any(-1).flatten().tolist() == [False] * 15 + [True] * 15


def test_decisions_do_not_depend_on_the_arms_step(controller):
    fine = excitations(controller, Arm(1, noise=False), 30)
    coarse = excitations(controller, Arm(1, noise=False, dt=0.02, substeps=10), 6)
    torch.testing.assert_close(fine, coarse.repeat_interleave(5, 0))


@pytest.mark.parametrize("arms", [[1], [False, True, False]])
@pytest.mark.parametrize("when", [10, 13])
def test_one_arms_memory_starts_afresh_and_the_others_go_on(controller, arms, when):
    start = [0.9, 1.2, 0.1]
    arm, memory, rows = Arm(3, noise=False), None, []
    for t in range(when + 30):
        if t == when:
            arm.reset(start, arms=arms)
            memory = memory.reset(arms)
        u, memory = controller(arm, [0.1, 0.4], memory)
        arm.step(u)
        rows.append(u)
    fresh = Arm(1, noise=False)
    fresh.reset(start)
    torch.testing.assert_close(torch.stack(rows)[when:, 1:2], excitations(controller, fresh, 30))
    undisturbed = excitations(controller, Arm(2, noise=False), when + 30)
    torch.testing.assert_close(torch.stack(rows)[:, ::2], undisturbed)


def test_the_default_training_holds_a_target_under_a_load():
    training = train_controller()
    arm, memory = Arm(200), None
    target = arm.tip(torch.tensor([0.2, 0.8, 0.25]) + torch.rand(200, 3) * torch.tensor([1, 1, 0]))
    load = 5 * torch.nn.functional.normalize(torch.randn(200, 2))
    for _ in range(2500):
        u, memory = training.controller(arm, target, memory)
        arm.step(u, tip_force=load)
    assert (arm.tip() - target).norm(dim=-1).mean() < 0.003
    assert training.errors.mean() < training.loaded_errors.mean() < 0.004


@pytest.mark.parametrize("task", ["centre-out", "hold", "track", "curl-field"])
def test_the_command_trains_each_task(call_limbwork, task):
    call_limbwork(f"arm train --task {task} --arm arm26 --iterations 150 --batch 16 --hidden 24")
    trained = load_controller("controller.npz")
    assert (trained.task, trained.arm_parameters) == (task, load_arm("arm26"))
    untrained = Controller(load_arm("arm26"), hidden=24, period=0.02, delay=0.04, task=task)
    after, before = (record(tasks.named(task, arm="arm26"), x, 64) for x in (trained, untrained))
    assert after.errors[-1].mean() < before.errors[-1].mean() / 2


def test_the_command_offers_every_task_and_arm():
    choices = {
        each.name: tuple(each.type.choices)
        for command in (arm_command.train, arm_command.template, arm_command.write)
        for each in command.params
        if hasattr(each.type, "choices")
    }
    assert choices == {"task": tasks.NAMES, "arm": tuple(SHIPPED_ARMS), "font": tuple(FONTS)}


def test_an_arm_that_does_not_fit_is_refused(controller, arm_file):
    with pytest.raises(LimbworkError, match="choose a dt that divides it"):
        controller(Arm(1, dt=0.003), [0, 0.4])
    with pytest.raises(LimbworkError, match="other parameters"):
        controller(Arm(1, parameters=arm_file(lambda arm: arm["muscles"].pop())), [0, 0.4])


def test_a_saved_controller_acts_the_same(controller, tmp_path):
    save_controller(tmp_path / "weights", controller)
    loaded = load_controller(tmp_path / "weights")
    acts = (excitations(each, Arm(1, noise=False), 30) for each in (controller, loaded))
    assert torch.equal(*acts)


def described(**changes):
    def edit(arrays):
        arrays["description"] = json.dumps(json.loads(str(arrays["description"])) | changes)

    return edit


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        (described(version=2, layers=3), "version"),
        (described(hidden=10**9), "hidden must be"),
        (described(delay=0.03), "delay must be"),
        (described(task="juggle"), "unknown task"),
        (described(period="soon"), "period"),
        (lambda arrays: arrays.pop("description"), "describes no controller"),
        (lambda arrays: arrays.pop("readout.bias"), "readout.bias"),
        (lambda arrays: arrays["readout.bias"].fill(np.nan), "finite numbers"),
        (lambda arrays: arrays.update(pickled=np.array([{}])), "no controller file"),
        (lambda arrays: arrays.update(bulk=np.zeros(2**23 + 1)), "more than 64 MiB"),
    ],
)
def test_a_spoilt_file_is_refused(controller, tmp_path, edit, complaint):
    path = tmp_path / "spoilt.npz"
    save_controller(path, controller)
    with np.load(path) as archive:
        arrays = dict(archive)
    edit(arrays)
    np.savez_compressed(path, **arrays)
    with pytest.raises(LimbworkError, match=f"spoilt.npz.*{complaint}"):
        load_controller(path)


def test_foreign_and_damaged_files_are_refused(controller, tmp_path):
    path = tmp_path / "weights.npz"
    torch.save(controller.state_dict(), path)
    foreign = path.read_bytes()
    save_controller(path, controller)
    whole = path.read_bytes()
    for content in (foreign, b"", whole[:-100], whole[:2000] + b"spoilt" + whole[2006:]):
        path.write_bytes(content)
        with pytest.raises(LimbworkError, match="limbwork arm train"):
            load_controller(path)


def test_the_command_trains_an_arm_of_ones_own(run_limbwork, arm_file, tmp_path):
    def edit(content):
        del content["muscles"][4:6]
        content["muscles"][0]["name"] = "$\\odd{$"

    arm = arm_file(edit)
    options = ("--arm", arm, "--iterations", 2, "--batch", 4, "--delay", 0)
    done = run_limbwork("arm", "train", *options, cwd=tmp_path)
    assert "unseen targets" in done.stdout and "2/2" in done.stderr
    assert load_controller(tmp_path / "controller.npz").arm_parameters == load_arm(arm)
    assert (tmp_path / "controller.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("template arm.yaml", "name a new file"),
        ("train --arm arm.yaml -o arm.yaml", "never overwritten"),
        ("train -o arm.yaml/weights.npz", "can't be written"),
        ("train -o weights.png", "a file of its own"),
        ("train --plot picture.doc", ".png, .svg or .pdf"),
        ("train --delay 0.03", "delay must be"),
        ("train --iterations 0", "iterations must be"),
        ("train --seed -1", "seed must be"),
    ],
)
def test_the_command_refuses_before_it_trains(tmp_path, monkeypatch, capsys, arguments, complaint):
    monkeypatch.chdir(tmp_path)
    for words, status in (("template arm.yaml", 0), (arguments, 2)):
        with pytest.raises(SystemExit) as ending:
            main(["arm", *words.split()])
        assert ending.value.code == status
    assert complaint in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["arm.yaml"]
    assert load_arm("arm.yaml") == load_arm()
