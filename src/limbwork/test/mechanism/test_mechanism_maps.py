"""A mechanism's maps, held against MuJoCo's loops, finite differences and round trips."""

import mujoco
import numpy as np
import pytest
import torch
from mechanism_samples import EXAMPLE, example, four_bar, names, parallel, poses
from numpy.testing import assert_allclose

from limbwork import LimbworkError, LimbworkWarning
from limbwork.mechanism import check_mechanism, load_mechanism
from limbwork.mechanism._rods import place

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")

KINDS = [
    (1, "ball", "crank"),
    (2, "ball", "crank"),
    (2, "universal", "cylinder"),
    (2, "offset", "crank"),
    (2, "offset", "cylinder"),
    (3, "ball", "slider"),
    (3, "universal", "crank"),
]


@pytest.fixture
def made(tmp_path):
    def load(text, **named):
        (path := tmp_path / "robot.xml").write_text(text)
        return load_mechanism(path, **named or {"joints": "knee", "motors": "motor"})

    return load


def widest_gap(xml, mechanism, q):
    """Metres, in MuJoCo's own equalities."""
    world, model = mujoco.MjModel.from_xml_string(xml), mechanism.model
    data, gaps = mujoco.MjData(world), []
    for pose in mechanism.configuration(q):
        data.qpos[:] = pose
        for body in model.bodies:  # MuJoCo's quaternions start with w
            for motion in (x for x in body.motions if x.kind == "ball"):
                start = model.coordinate_names.index(motion.coordinates[0])
                data.qpos[start : start + 4] = np.roll(pose[start : start + 4], 1)
        mujoco.mj_forward(world, data)
        gaps.append(np.abs(data.efc_pos[: data.ne]).max())
    return max(gaps)


def slopes(function, x, step=1e-6):
    nudges = step * np.eye(x.shape[-1])
    return np.stack([function(x + each) - function(x - each) for each in nudges], axis=-1) / (
        2 * step
    )


def holds(xml, mechanism):
    q = poses(mechanism)
    assert len(q) > 40
    theta = mechanism.joint_to_motor(q)
    assert widest_gap(xml, mechanism, q) < 1e-9
    for guess in (None, q + 0.003, q[::-1], q + 2 * np.pi, 9 * q[::-1], np.nan * q):
        assert_allclose(mechanism.motor_to_joint(theta, guess), q, atol=1e-10)
    assert_allclose(
        mechanism.jacobian(q), slopes(mechanism.joint_to_motor, q), rtol=1e-6, atol=1e-7
    )


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("seed", range(2))
def test_loops_close_in_mujoco_and_the_maps_undo_each_other(made, kind, seed):
    xml = parallel(*kind, seed)
    mechanism = made(xml, **names(kind[0]))
    holds(xml, mechanism)
    assert_allclose(mechanism.joint_to_motor(np.zeros(kind[0])), 0, atol=1e-12)
    solved = check_mechanism(mechanism).findings["solved by"]
    assert solved.startswith("to the motors: closed form") == (kind[1] != "offset")


@pytest.mark.parametrize("name", ["hip", "knee", "ankle", "waist"])
def test_the_example_holds_and_passes_its_check(name):
    holds(EXAMPLE.with_suffix(".xml").read_text(), example()[name])
    check = check_mechanism(example()[name])
    assert not check.problems
    assert check.findings["solved by"].count("closed form") == 1 + (name != "waist")


@pytest.mark.parametrize(
    "joint", ['range="-0.2 2.4"', 'range="0.5 2.4"', 'range="3 4.5"', 'range="-2 -1"']
)
def test_a_parallelogram_stays_one_wherever_its_range_lies(made, joint):
    mechanism = made(four_bar(joint=joint))
    q = np.linspace(*mechanism.joint_ranges[0], 30)[:, None]
    assert_allclose(mechanism.joint_to_motor(q), q, atol=1e-12)
    assert_allclose(mechanism.motor_to_joint(q), q, atol=1e-12)


def test_the_drawn_branch_is_kept_when_it_is_the_crossed_one(made):
    mechanism = made(four_bar((0.04, 0.0), (-0.04, 0.0), 'range="-0.5 0.5"'))
    assert mechanism.jacobian([0.0]) == pytest.approx(-1)
    assert mechanism.joint_to_motor([0.3])[0] < 0 < mechanism.motor_to_joint([-0.3])[0]


def test_a_motors_range_tells_the_branch_of_a_dead_centre(made):
    stretched = {"crank": (0.0125, -0.05), "rocker": (0.05, 0.0), "joint": 'range="-0.7 -0.3"'}
    with pytest.raises(LimbworkError, match="singular"):
        made(four_bar(**stretched))
    for sign, limits in ((1, "0 1.5"), (-1, "-1.5 0")):
        mechanism = made(four_bar(**stretched, motor=f'range="{limits}"'))
        assert np.sign(mechanism.joint_to_motor([-0.5])) == sign


def test_what_does_not_close_is_nan_and_is_named(made):
    mechanism = made(four_bar((0.02, 0.0), (0.06, 0.0), 'range="-1 1"'))
    with pytest.warns(LimbworkWarning, match="don't close at knee = 0.9, nor at 1 more"):
        theta = mechanism.joint_to_motor([[0.1], [0.9], [np.inf], [np.nan]])
    assert np.isnan(theta[:, 0]).tolist() == [False, True, True, True]
    assert "cuts" in check_mechanism(mechanism).findings["reachable envelope"]
    waist = example()["waist"]
    wild = np.random.default_rng(0).uniform(-4, 4, (400, 3))
    with pytest.warns(LimbworkWarning) as caught:
        q = waist.motor_to_joint(wild)
    assert caught[0].message.code == "no-pose"
    found = ~np.isnan(q[:, 0])
    x = waist._solved(1, wild[found])
    for loop in waist._linkage.loops:
        apart = [np.linalg.norm(place(loop.first, each) - place(loop.second, each)) for each in x]
        assert_allclose(apart, np.linalg.norm(loop.rod.point), atol=1e-9)


def test_velocities_torques_and_gains_keep_power_and_energy():
    waist, random = example()["waist"], np.random.default_rng(1)
    q = poses(waist, 12)[:12].reshape(2, -1, 3)
    speeds, torques, gains = random.uniform(0.5, 1, (3, *q.shape))
    turning, driving = waist.velocity_to_motor(q, speeds), waist.effort_to_motor(q, torques)
    assert_allclose((turning * driving).sum(-1), (speeds * torques).sum(-1))
    assert_allclose(waist.velocity_to_joint(q, turning), speeds)
    assert_allclose(waist.effort_to_joint(q, driving), torques)
    for there, here, matrix in (
        (turning, speeds, waist.gains_to_motor(q, gains)),
        (speeds, turning, waist.gains_to_joint(q, gains)),
    ):
        energy = np.einsum("...i,...ij,...j", there, matrix, there)
        assert_allclose(energy, (gains * here**2).sum(-1))
    assert waist.joint_to_motor(np.empty((0, 3))).shape == (0, 3)
    with pytest.raises(LimbworkError, match="3"):
        waist.joint_to_motor([0.0, 0.0])


@pytest.mark.parametrize("kind", [KINDS[2], KINDS[3], KINDS[6]], ids=str)
def test_tensors_have_the_same_values_and_exact_derivatives(made, kind):
    mechanism = made(parallel(*kind), **names(kind[0]))
    q = torch.tensor(poses(mechanism)[:2], requires_grad=True)
    theta = mechanism.joint_to_motor(q).detach().requires_grad_()
    plain = q.detach().numpy()
    assert_allclose(theta.detach(), mechanism.joint_to_motor(plain), atol=1e-14)
    assert_allclose(mechanism.jacobian(q).detach(), mechanism.jacobian(plain), atol=1e-9)
    assert torch.autograd.gradcheck(mechanism.motor_to_joint, theta, eps=1e-7, atol=1e-5)
    assert torch.autograd.gradgradcheck(mechanism.joint_to_motor, q, eps=1e-7, atol=1e-4)
    assert torch.autograd.gradcheck(
        lambda x: mechanism.effort_to_motor(x, np.ones(kind[0])), q, eps=1e-7, atol=1e-4
    )
    assert mechanism.joint_to_motor(q.float()).dtype == torch.float32


def test_a_tensor_out_of_reach_spoils_no_other_gradient(made):
    mechanism = made(four_bar((0.02, 0.0), (0.06, 0.0), 'range="-1 1"'))
    q = torch.tensor([[0.1], [0.9]], dtype=torch.float64, requires_grad=True)
    with pytest.warns(LimbworkWarning):
        mechanism.joint_to_motor(q).nansum().backward()
    assert q.grad[:, 0].tolist() == [pytest.approx(mechanism.jacobian([0.1]).item()), 0]
