"""The six-muscle arm against MotorNet's RigidTendonArm26, which computes in float32."""

import pytest

pytest.importorskip("torch")
pytest.importorskip("motornet")

import motornet
import torch

from limbwork.muscle import Arm, Simulation, load_arm
from limbwork.muscle.tasks import Hold, Sense, Task

pytestmark = pytest.mark.slow

LOWER, UPPER = torch.tensor([[link.lower, link.upper] for link in load_arm("arm26").links]).T


def peer(q, qd, **options):
    muscle = motornet.muscle.RigidTendonHillMuscle()
    effector = motornet.effector.RigidTendonArm26(muscle, **options)
    effector.reset(options={"joint_state": torch.cat([q, qd], -1)})
    return effector


def assert_close(ours, theirs, share):
    torch.testing.assert_close(ours.float(), theirs, rtol=0, atol=share * theirs.abs().max().item())


@pytest.mark.parametrize("slack", [1.4, 1.0])  # at 1.4, no fibre is ever taut
def test_geometry_forces_and_accelerations_are_the_same_in_any_state(slack):
    q, qd = torch.lerp(LOWER, UPPER, torch.rand(4000, 2)), 12 * torch.randn(4000, 2)
    activation, load = torch.rand(4000, 6) ** 3, 10 * torch.randn(4000, 2)
    effector = peer(q, qd, muscle_kwargs={"normalized_slack_muscle_length": slack})
    tensors = {} if slack == 1.4 else {"slack_length": torch.full((6,), slack)}
    arm = Arm(4000, parameters="arm26", dtype=torch.float64, tensors=tensors)
    geometry = effector.states["geometry"]
    muscle = effector.muscle.integrate(0, 0, activation[:, None], geometry)
    torque, force = arm.muscle_torque(activation, q, qd, 0)
    assert muscle[:, 3].any() == (slack == 1)
    assert_close(arm.tip(q), effector.states["fingertip"], 1e-6)
    assert_close(arm.moment_arms(q), -geometry[:, 2:].mT, 1e-6)
    assert_close(force, muscle[:, -1], 1e-5)

    outside = (arm.tip_jacobian(q) * load[..., None]).sum(-2)
    qdd = torch.linalg.solve(arm.mass_matrix(q), torque + outside - arm.coriolis(q, qd))
    states = effector.states | {"muscle": muscle}
    assert_close(qdd, effector.ode(activation, states, load, 0)["joint"], 1e-5)


def test_muscles_are_felt_in_the_same_units():
    parts = Hold(), Sense("muscle_length"), Sense("muscle_speed")
    simulation = Simulation(Task(*parts, arm="arm26"), 50)
    for _ in range(5):
        observation = simulation.step(torch.rand(50, 6) / 4)
    effector = peer(simulation.arm.q, simulation.arm.qd)
    environment = motornet.environment.Environment(effector)
    environment.reset(options={"joint_state": torch.cat([simulation.arm.q, simulation.arm.qd], -1)})
    inside = (simulation.arm.q.clamp(LOWER, UPPER) == simulation.arm.q).all(-1)
    assert inside.sum() > 30
    assert_close(observation[inside, 2:], environment.get_proprioception()[inside], 1e-6)


def test_motions_and_their_gradients_meet_as_the_step_shrinks():
    """The two integrate in different orders, so they differ by a term in the step's length."""
    start, load = torch.tensor([[0.9, 1.5]]).repeat(8, 1), torch.randn(8, 2)
    u = (0.06 * torch.rand(3, 8, 6)).repeat_interleave(10, 0).requires_grad_()
    gaps = []
    for substeps in (10, 40):
        effector, theirs = peer(start, 0 * start, n_ministeps=substeps), []
        for action in u:
            effector.step(action, endpoint_load=load)
            theirs.append(effector.states["fingertip"])
        arm = Arm(8, dt=0.01, substeps=substeps, noise=False, parameters="arm26")
        arm.reset(start)
        tips = arm.rollout(u, tip_force=load).tip, torch.stack(theirs)
        ours, peers = (torch.autograd.grad(each[-1].square().sum(), u)[0] for each in tips)
        gap = (tips[0] - tips[1]).abs().max(), (ours - peers).norm() / peers.norm()
        gaps.append(torch.stack(gap))
    coarse, fine = torch.stack(gaps).detach()
    assert (tips[1][-1] - arm.tip(start)).norm(dim=-1).max() > 0.1
    assert fine[0] < 5e-4 and fine[1] < 0.01
    assert (coarse / fine).tolist() == pytest.approx([4, 4], rel=0.25)
