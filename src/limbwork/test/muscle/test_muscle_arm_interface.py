"""How an `Arm` is made, reset, seeded, compiled and misused."""

import copy
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from limbwork import LimbworkError, LimbworkWarning
from limbwork.muscle import Arm, ik, load_arm
from limbwork.muscle._parameters import DESK_ARM_FILE


def seeded_arm(batch=3, seed=1, **options):
    return Arm(batch, generator=torch.Generator().manual_seed(seed), **options)


def test_a_seed_decides_the_noise(fused):
    u = torch.full((5, 3, 8), 0.5)
    first, again, other = (seeded_arm(seed=s, fused=fused).rollout(u).q for s in (1, 1, 2))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert not torch.equal(first[:, 0], first[:, 1])
    torch.manual_seed(1)
    assert torch.equal(Arm(3, fused=fused).rollout(u).q, first)


@pytest.mark.parametrize("arms", [[2, 0], [-1, 0], np.array([True, False, True])])
def test_single_arms_are_reset_and_the_others_go_on(fused, arms):
    arm, undisturbed = seeded_arm(fused=fused), seeded_arm(fused=fused)
    u, start = torch.rand(5, 3, 8), 0.3 + 0.7 * torch.rand(3, 3)
    for each in (arm, undisturbed):
        each.rollout(u, 0.5)
    arm.reset(start[arms] if isinstance(arms, list) else start, arms=arms)
    assert torch.equal(arm.q[::2], start[::2])
    assert not any(x[::2].any() for x in (arm.qd, arm.activation, arm.fatigue, arm.pressure))
    assert torch.equal(arm.rollout(u).q[:, 1], undisturbed.rollout(u).q[:, 1])


def test_a_reset_copies_its_argument_and_may_choose_no_arm():
    arm, q = Arm(2), torch.ones(2, 3)
    arm.reset(q)
    q.zero_()
    arm.reset(arms=[])
    assert arm.q.eq(1).all()


def test_a_reset_beyond_a_soft_limit_warns_and_an_assignment_there_does_not(recwarn):
    arm = Arm(2)
    arm.q = [0.5, 0.0, 0.0]
    arm.reset([1.0, 0.25, 1.1], arms=[1])
    assert not recwarn
    with pytest.warns(LimbworkWarning, match="elbow of arm 0 at 0 rad") as caught:
        arm.reset(0)
    assert caught[0].message.code == "outside-limits"


@pytest.mark.parametrize(
    "name", ["mass", "max_force", "Fmax", "noise", "fatigue", "dt", "substeps", "parameters"]
)
def test_an_assignment_that_could_have_no_effect_is_refused(name):
    class Tagged(Arm):
        pass

    with pytest.raises(LimbworkError, match=r"[Mm]ake a") as caught:
        setattr(Arm(1), name, False)
    assert isinstance(caught.value, AttributeError)
    own, plain = Tagged(1), Arm(1)
    own.tag, plain.side = 3, "left"
    assert (own.tag, plain.side) == (3, "left")
    with pytest.raises(LimbworkError, match=r"tensors=\{'mass'"):
        own.mass = 3


def test_the_original_programs_names_share_the_state_and_pass_gradients(fused):
    arm = Arm(2, dtype=torch.float64, fused=fused, gen=torch.Generator().manual_seed(1))
    arm.reset([0.5, 1.0, 0.25], torch.tensor([0.2, 0.4], dtype=torch.float64))
    arm.a, arm.fat = 0.3, 0.1
    assert (arm.pressure.tolist(), arm.activation.mean(), arm.fatigue[0, 0]) == (
        [0.2, 0.4],
        0.3,
        0.1,
    )
    assert arm.angles(arm.q)[0].tolist() == [0.5, 1.5, 1.75]

    def calls(target, qd, a):
        q = ik(arm, target)
        torque, force = arm.muscle_torque(a, q, qd, arm.fat)
        return arm.joints(q), arm.tip_jac(q), arm.mass_matrix(q), arm.coriolis(q, qd), torque, force

    target = torch.tensor([[0.1, 0.4], [-0.2, 0.3]], dtype=torch.float64)
    torch.testing.assert_close(arm.tip(ik(arm, target)), target)
    given = target, torch.randn_like(arm.qd), torch.rand_like(arm.a)
    assert torch.autograd.gradcheck(calls, [each.requires_grad_() for each in given])


def test_ik_out_of_reach_warns_and_keeps_a_true_gradient():
    arm = Arm(1, dtype=torch.float64)
    targets = torch.tensor([[0.0, 0.7], [0.02, 0.01], [0.4, 0.1]], dtype=torch.float64)
    with pytest.warns(LimbworkWarning, match="3 of 3 targets"):
        assert torch.autograd.gradcheck(lambda x: ik(arm, x), targets.requires_grad_())


@pytest.mark.parametrize("own_generator", [False, True])
def test_a_saved_state_replays_the_noise(fused, own_generator, tmp_path):
    make, u = (seeded_arm if own_generator else Arm), torch.rand(9, 3, 8)
    arm = make(3, fused=fused)
    arm.rollout(u, 0.5)
    assert arm.noise_state.shape == (3, 9) and arm.noise_state.std() > 0.5
    torch.save(arm.state_dict(), tmp_path / "state.pt")
    then, later = arm.rollout(u, 0.5), make(3, fused=fused)
    later.load_state_dict(torch.load(tmp_path / "state.pt"))
    assert all(map(torch.equal, later.rollout(u, 0.5), then))
    later.load_state_dict(torch.load(tmp_path / "state.pt"))
    later.noise_state = 0
    assert not torch.equal(later.rollout(u, 0.5).q, then.q)


def test_edits_in_place_never_leave_a_stale_tip(fused):
    arm = Arm(2, fused=fused)
    arm.step(0.3)
    arm.q[:] = 0
    torch.testing.assert_close(arm.tip(), torch.tensor([[0.66, 0.0]] * 2))
    arm.step(0.3)
    arm.tip().zero_()
    torch.testing.assert_close(arm.tip(), arm.joint_positions()[:, -1])


def test_inputs_may_be_lists_arrays_or_strided_tensors_of_any_real_type(fused):
    u = torch.rand(8, 3).T
    expected = seeded_arm(fused=fused).step(u.contiguous(), torch.ones(3))
    for given in (u, u.double(), u.tolist(), u.numpy()[::-1].copy()[::-1]):
        assert torch.equal(seeded_arm(fused=fused).step(given, 1), expected)


def test_inference_mode_and_copies(fused):
    arm = seeded_arm(fused=fused)
    arm.step(0.4)
    twin = copy.deepcopy(arm)
    with torch.inference_mode():
        assert torch.equal(arm.step(0.2), twin.step(0.2))
        torch.testing.assert_close(arm.tip(), twin.joint_positions()[:, -1])


def test_the_path_is_chosen_by_what_is_needed():
    learnt = {"mass": torch.ones(3, requires_grad=True)}
    assert Arm(1).fused and not Arm(1, fused=False).fused
    for options in ({"tensors": learnt}, {"device": "meta"}):
        assert not Arm(1, **options).fused
        with pytest.raises(LimbworkError, match="fused=None"):
            Arm(1, fused=True, **options)


def test_parameters_can_differ_from_arm_to_arm_and_are_read_at_every_step(arm_file):
    mass, u = torch.tensor([2.0, 1.2, 0.5]).repeat(2, 1), torch.rand(20, 1, 8)
    both = Arm(2, noise=False, tensors={"mass": mass})
    mass[1, 0] = 5.0
    heavy = arm_file(lambda content: content["links"][0].update(mass=5.0))
    alone = [Arm(1, noise=False, parameters=each).rollout(u).q for each in (None, heavy)]
    torch.testing.assert_close(both.rollout(u.expand(20, 2, 8)).q, torch.cat(alone, 1))


@pytest.mark.parametrize("generator", [None, torch.Generator()])
def test_the_plain_path_runs_on_a_device_whose_values_cannot_be_read(generator):
    arm = Arm(4, device="meta", generator=generator)
    u = torch.rand(2, 4, 8, device="meta", requires_grad=True)
    arm.reset([0.5, 1.0, 0.0])
    arm.step(u[0], 0.5, tip_force=[1, 0])
    arm.reset(arms=[1])
    arm.reset(arms=arm.q[:, 0] > 1)
    out = arm.rollout(u)
    out.tip.sum().backward()
    results = (*out, u.grad, arm.tip_jacobian(), arm.joint_positions(), *arm.solve_tip([0, 0.5]))
    assert all(each.is_meta for each in results)


@pytest.mark.parametrize("own_generator", [False, True])
@pytest.mark.slow
def test_torch_compile_takes_steps_and_rollouts_as_one_graph(own_generator):
    def results(wrap):
        torch.manual_seed(1)
        arm = (seeded_arm if own_generator else Arm)(3, dt=0.002, substeps=1)

        def simulate(u):
            arm.step(u, 0.5, tip_force=u[:, :2])
            return arm.rollout(u[None]).force.sum() + arm.tip().sum()

        u = torch.full((3, 8), 0.4, requires_grad=True)
        loss = wrap(simulate)(u)
        return loss, arm.qd, *torch.autograd.grad(loss, u)

    compiled = results(torch.compile(fullgraph=True, backend="aot_eager"))
    torch.testing.assert_close(compiled, results(lambda function: function))


def test_function_transforms_see_through_the_arm():
    arm, u = Arm(1, noise=False), torch.rand(3, 1, 8)

    def tip(u):
        arm.reset()
        return arm.rollout(u).tip[-1]

    torch.testing.assert_close(
        torch.func.jacfwd(tip)(u), torch.autograd.functional.jacobian(tip, u)
    )


def test_a_step_takes_a_tensor_that_has_outlived_a_function_transform():
    u, kept = torch.rand(2, 8), []
    torch.func.grad(lambda x: kept.append(x) or x.sum())(u)
    assert torch.equal(Arm(2, noise=False).step(kept[0]), Arm(2, noise=False).step(u))


def test_a_step_takes_a_view_that_is_only_said_to_be_negated():
    command, arms = torch.tensor([-0.8j]).conj().imag, [Arm(1, noise=False) for _ in range(2)]
    for arm, pressure in zip(arms, (command, torch.tensor([0.8])), strict=True):
        arm.step(torch.zeros(1, 8), pressure)
    assert arms[0].pressure == arms[1].pressure > 0


def test_a_saved_tensor_of_another_precision_is_refused():
    arm, u = Arm(2), torch.rand(2, 8, requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(torch.Tensor.half, lambda x: x):
        force = arm.step(u)
    with pytest.raises(LimbworkError, match="dtype"):
        force.sum().backward()


@pytest.mark.slow
def test_a_large_batch_steps_on_after_the_main_thread_has_ended():
    program = """
import threading, torch
from limbwork.muscle import Arm
torch.set_num_threads(2)
arm, u = Arm(8192), torch.zeros(8192, 8)
arm.step(u)
threading.Thread(target=lambda: threading.main_thread().join() or print(len(arm.step(u)))).start()
"""
    assert subprocess.check_output([sys.executable, "-c", program], timeout=300) == b"8192\n"


def test_a_tensor_without_memory_is_refused():
    u = torch.rand(2, 8)
    u.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match="fused=False"):
        Arm(2).step(u)


@pytest.mark.parametrize(
    ("misuse", "complaint"),
    [
        (lambda: Arm(0), "batch must be a whole number"),
        (lambda: Arm(1, dt=float("nan")), "dt must be a positive"),
        (lambda: Arm(1, substeps=1.5), "substeps must be a whole number"),
        (lambda: Arm(1, force_velocity="hil"), "Did you mean 'hill'"),
        (lambda: Arm(1, dtype=torch.float16), "float32 or torch.float64"),
        (lambda: Arm(1, device="abacus"), "device 'abacus' can't be used"),
        (lambda: Arm(1, generator=7), "manual_seed"),
        (lambda: Arm(1, parameters={"mass": 1}), "load_arm"),
        (lambda: Arm(1, tensors={"masses": torch.ones(3)}), "Did you mean 'mass'"),
        (lambda: Arm(1, tensors={"mass": torch.ones(2)}), r"shape \(3,\)"),
        (lambda: Arm(2).step(torch.ones(2, 7)), r"u must have shape \(2, 8\)"),
        (lambda: Arm(2).step(torch.ones(2, 1)), "u must have shape"),
        (lambda: Arm(2).step("strong"), "real numbers"),
        (lambda: Arm(2).step(torch.ones(2, 8) * 1j), "real numbers"),
        (lambda: Arm(2).step(0, torch.ones(3)), "p_cmd must have shape"),
        (lambda: Arm(2).step(0, tip_force=[1, 2, 3]), "tip_force must have shape"),
        (lambda: Arm(2).step(0, draws=torch.ones(2, 1, 9)), "draws must have shape"),
        (lambda: Arm(2, noise=False).step(0, draws=0), "noise=True"),
        (lambda: Arm(2).rollout(torch.ones(2, 8)), r"\(steps, 2, 8\)"),
        (lambda: Arm(2).rollout(torch.ones(0, 2, 8)), "at least one step"),
        (lambda: Arm(2).rollout(torch.ones(2, 2, 8), torch.ones(3, 2)), "p_cmd must have shape"),
        (lambda: Arm(2).reset([0.0, 1.0]), "q must have shape"),
        (lambda: Arm(2).reset([30, 90, 15]), "elbow of arm 0 at 90 rad.*not degrees"),
        (lambda: Arm(2).reset([[0, 1, 9]], arms=[1]), "wrist of arm 1 at 9 rad"),
        (lambda: Arm(2).reset([0.5, np.nan, 0]), "elbow.*finite radians"),
        (lambda: setattr(Arm(2), "q", [30, 90, 15]), "not degrees"),
        (lambda: Arm(2).step(0, field=[1, 2]), r"field must have shape \(2, 2, 2\)"),
        (lambda: Arm(2).mass_matrix([1, 2]), r"q must have shape \(..., 3\)"),
        (lambda: Arm(2).coriolis(torch.ones(4, 3), torch.ones(5, 3)), "broadcast together"),
        (lambda: Arm(2).load_state_dict({"q": 0}), "what state_dict"),
        (lambda: Arm(2, gen=torch.Generator(), generator=torch.Generator()), "one of them"),
        (lambda: Arm(1, tensors={"rest_length": torch.ones(8)}), "no use for rest_length"),
        (lambda: Arm(2).reset(arms=[2]), "indices below 2"),
        (lambda: Arm(2).reset(arms=[1, 1]), "distinct"),
        (lambda: Arm(2).reset(arms=[True]), "mask of 2"),
        (lambda: Arm(2).reset(arms="all"), "mask of 2"),
    ],
)
def test_misuse_is_refused(misuse, complaint):
    with pytest.raises(LimbworkError, match=complaint):
        misuse()


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        (lambda arm: arm.update(version=2, tendons=[]), "version"),
        (lambda arm: arm["links"].pop(), "has 3 moment_arms for 2 links"),
        (lambda arm: arm.update(links=arm["links"][:1]), "links.*at least 2"),
        (lambda arm: arm["links"][1].update(centre=13), "centre lies beyond"),
        (lambda arm: arm["muscles"][0].update(moment_arm_slopes=[0]), "1 moment_arm_slopes for 3"),
        (lambda arm: arm["every_muscle"].pop("length_slope"), "lacks length_slope"),
        (lambda arm: arm.update(muscle_model="kistemaker"), "has length_slope.*remove it"),
        (lambda arm: arm.update(gravity=9.81), "gravity"),
        (lambda arm: arm["links"][1].update(mass=0), r"links.*mass.*greater than 0"),
        (lambda arm: arm["links"][1].update(upper=0.1), "lower must be below upper"),
        (lambda arm: arm["links"][1].update(lower=15, rest=90, upper=155), "degrees"),
        (lambda arm: arm["links"][1].update(mass=1e300), "mass"),
        (lambda arm: arm["every_muscle"].update(rise_tme=1), "Did you mean 'rise_time'"),
        (lambda arm: arm.update(every_muscle=3), "every_muscle must"),
        (lambda arm: arm.update(muscles=[]), "muscles"),
        (lambda arm: arm["muscles"][0].update(moment_arms=[1, 2]), "moment_arms"),
        (lambda arm: arm["muscles"][0].update(name="wrist_flexor"), "several muscles are named"),
    ],
)
def test_a_bad_arm_file_is_refused(arm_file, edit, complaint):
    with pytest.raises(LimbworkError, match=f"arm.yaml.*{complaint}"):
        Arm(1, parameters=arm_file(edit))


def test_a_muscle_overrides_what_all_share(arm_file):
    arm = load_arm(arm_file(lambda content: content["muscles"][1].update(rise_time=0.01)))
    assert [muscle.rise_time for muscle in arm.muscles[:3]] == [0.03, 0.01, 0.03]
    assert load_arm(DESK_ARM_FILE) == load_arm() != arm
