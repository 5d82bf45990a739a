"""What each part of a task plans, and what it refuses."""

import math

import pytest

pytest.importorskip("torch")

import torch

from limbwork import LimbworkError
from limbwork.muscle import Simulation, tasks
from limbwork.muscle.tasks import (
    Bump,
    CentreOut,
    CurlField,
    Fatigue,
    ForceField,
    GoCue,
    Hold,
    Load,
    MinimumJerk,
    MovingTarget,
    RandomReach,
    Scribble,
    Sense,
    Task,
)


def plan(*parts, batch=400, **settings):
    return Task(*parts, **settings).plan(batch, torch.Generator().manual_seed(0))


def test_centre_out_targets_lie_evenly_on_their_circle():
    trials = plan(CentreOut(0.08, 4, (-0.1, 0.4)), batch=8)
    torch.testing.assert_close(trials.arm.tip(trials.q)[0].tolist(), [-0.1, 0.4])
    targets = [[-0.02, 0.4], [-0.1, 0.48], [-0.18, 0.4], [-0.1, 0.32]] * 2
    torch.testing.assert_close(trials.cues["target"][0].tolist(), targets)
    assert trials.labels["direction"][:4].tolist() == [i * math.pi / 2 for i in range(4)]


def test_trials_that_come_one_by_one_take_every_direction():
    task, generator = Task(CentreOut()), torch.Generator().manual_seed(0)
    assert len({task.plan(1, generator).labels["direction"].item() for _ in range(60)}) == 8


def test_the_goal_waits_for_the_go_cue_and_in_a_catch_trial_for_ever():
    trials, free = plan(CentreOut(), MinimumJerk(0.4), GoCue(0.1, 0.3, 0.25)), plan(CentreOut())
    go, caught, start = trials.labels["go_time"], trials.labels["catch"], trials.arm.tip(trials.q)
    assert caught.float().mean() == pytest.approx(0.25, abs=0.06) and go[caught].isinf().all()
    assert (go[~caught].min(), go[~caught].max()) == pytest.approx((0.1, 0.3))
    assert torch.equal(trials.cues["target"], free.cues["target"])
    since = trials.times[:, None] - go
    assert torch.equal(trials.cues["go"][..., 0] == 1, since > -1e-9)
    share = (since / 0.4).clamp(0, 1)[..., None]
    expected = start + (10 * share**3 - 15 * share**4 + 6 * share**5) * (free.goal - start)
    torch.testing.assert_close(trials.goal, expected)


def test_reaches_in_a_row_get_new_targets_and_some_stay():
    trials = plan(RandomReach(every=0.5, stay=0.3), duration=1.5)
    moved = trials.cues["target"].diff(dim=0).any(-1).float().mean(1)
    assert moved.nonzero().flatten().tolist() == [24, 49]
    assert moved[[24, 49]].tolist() == pytest.approx([0.7, 0.7], abs=0.07)
    assert torch.equal(trials.goal[1:], trials.cues["target"][:-1])
    assert trials.weight[25, 0] > 0.5 and trials.weight[26, 0] < 0.01


@pytest.mark.parametrize("arm", ["desk", "arm26"])
@pytest.mark.parametrize("part", [RandomReach(), Hold(), MovingTarget(extent=1.0)])
def test_goals_are_in_reach(arm, part):
    trials = plan(part, arm=arm, batch=50, duration=3)
    assert trials.arm.solve_tip(trials.goal).reached.all()
    assert trials.goal[-1].std(0).min() > 0.05


def test_a_moving_target_starts_at_the_tip_and_moves_smoothly():
    trials = plan(MovingTarget())
    torch.testing.assert_close(trials.goal[0], trials.arm.tip(trials.q))
    speeds = trials.goal.diff(dim=0).norm(dim=-1) / trials.period
    assert 0.05 < speeds.mean() < speeds.max() < 2


def test_scribbles_have_a_hands_size_and_speed_and_show_what_is_to_come():
    trials = plan(Scribble(), duration=4)
    speeds = trials.goal.diff(dim=0).norm(dim=-1) / trials.period
    assert 0.02 < speeds.mean() < 0.08 and 0.2 < speeds.quantile(0.999) < 0.7
    assert 0.1 < (trials.goal_pressure[30:] < 0.01).float().mean() < 0.4
    path = trials.cues["path"].unflatten(-1, (tasks.LEADS, 3))
    assert torch.equal(path[10, :, 7, :2], trials.goal[17])
    assert torch.equal(path[10, :, 7, 2], trials.goal_pressure[17])


def test_forces_add_up_and_are_labelled():
    parts = Load([1.0, 2.0]), Bump(10.0, 0.05, share=0.5), CurlField(15, catch=0.1)
    trials = plan(Hold(), *parts, ForceField([[-1, 0], [0, -1]]), Fatigue(0.2))
    bumps = trials.tip_force - torch.tensor([1.0, 2.0])
    torch.testing.assert_close(bumps.sum(0) * trials.period, 0.05 * trials.labels["bump"])
    bumped = trials.labels["bump"].any(-1)
    assert bumped.float().mean() == pytest.approx(0.5, abs=0.08)
    onsets = trials.times[(bumps.norm(dim=-1) > 1).byte().argmax(0)]
    torch.testing.assert_close(onsets[bumped], trials.labels["bump_time"][bumped])
    assert trials.labels["bump_time"][~bumped].isinf().all()
    fields = {tuple(each.flatten().tolist()) for each in trials.field[0]}
    assert fields == {(-1, 15, -15, -1), (-1, 0, 0, -1)}
    assert 0.15 < trials.fatigue.max() < 0.2


def test_a_random_load_is_no_larger_than_asked_and_changes_in_time():
    sizes = plan(Load(8.0, share=0.7, every=0.5)).tip_force.norm(dim=-1)
    assert 7.8 < sizes.max() <= 8 and (sizes[0] == 0).float().mean() == pytest.approx(0.3, abs=0.07)
    assert sizes.diff(dim=0).any(1).nonzero().flatten().tolist() == [24]


def wrong_shape(trials):
    trials.goal = torch.zeros(3)


def spoilt(trials):
    trials.goal[3, 0] = math.nan


@pytest.mark.parametrize(
    ("misuse", "complaint"),
    [
        (lambda: Task(CentreOut), "such as CentreOut"),
        (lambda: Task(duration=1.01), "multiple of period"),
        (lambda: Task(period=0), "period must be"),
        (lambda: tasks.named("center-out"), "Did you mean 'centre-out'"),
        (lambda: plan(CentreOut(10)), "a target is .* out of the arm's reach"),
        (lambda: plan(CentreOut(centre=(0, 45))), "the centre is"),
        (lambda: plan(GoCue(), CentreOut()), "put it after"),
        (lambda: plan(CentreOut(), GoCue(100, 300)), "not within a trial of 1 s"),
        (lambda: plan(Bump(latest=2)), "the latest bump"),
        (lambda: plan(Hold(), duration=1000), "fewer at a time"),
        (lambda: plan(wrong_shape), "part wrong_shape: goal must have shape"),
        (lambda: plan(spoilt), "part spoilt: goal must be finite"),
        (lambda: plan(lambda trials: trials.cues.update(tip=0)), "a sense's name"),
        (lambda: plan(lambda x: x.cues.update(own=x.uniform(0, 1))), "'own' must have the axes"),
        (lambda: plan(lambda x: setattr(x, "field", [5.0, 0.0])), "field must have shape"),
        (lambda: setattr(Task(), "arm", "arm26"), r"task.replace\(arm="),
        (lambda: Simulation(Task(lambda x: setattr(x, "fatigue", 30)), 1), "give 0 to 1"),
        (lambda: GoCue(catch=20), "catch must be a finite number from 0 to 1"),
        (lambda: Load([1, 2, 3]), "force must be"),
        (lambda: ForceField([1, 2]), "matrix must be"),
        (lambda: Sense("tip", delay=50), "delay must be"),
        (lambda: Simulation(Task(Sense("tips")), 1), "Did you mean 'tip'"),
        (lambda: Simulation(Task(Sense("tip", 0.05)), 1), "no multiple of the task's period"),
        (lambda: Simulation(Task(Sense("own", read=lambda arm: 3)), 1), "must read a tensor"),
        (lambda: Simulation(Task(Hold([30, 90, 0])), 1), "not degrees"),
        (lambda: Simulation("reach", 1), "tasks.named"),
    ],
)
def test_misuse_is_refused(misuse, complaint):
    with pytest.raises(LimbworkError, match=complaint):
        misuse()


def test_a_misspelt_field_of_the_plan_is_refused():
    with pytest.raises(AttributeError, match="tipforce"):
        plan(lambda trials: setattr(trials, "tipforce", 1.0))
