"""What a mechanism presents at its joints, against MuJoCo's model with the loops closed."""

import itertools

import numpy as np
import pytest
from mechanism_logs import r1
from mechanism_samples import EXAMPLE, example, four_bar, names, parallel, poses
from numpy.testing import assert_allclose

from limbwork import LimbworkError, LimbworkWarning
from limbwork.dynamics import mass_matrix as tree_inertia
from limbwork.mechanism import load_mechanism, serial_view

mujoco = pytest.importorskip("mujoco")


def at_pose(model, mechanism, q):
    """MuJoCo's state there, and its dofs for the joints and for the motors."""
    data, whole = mujoco.MjData(model), mechanism.configuration(q)
    for i in range(model.njnt):
        start, ball = model.jnt_qposadr[i], model.jnt_type[i] == mujoco.mjtJoint.mjJNT_BALL
        data.qpos[start : start + 1 + 3 * ball] = np.roll(whole[start : start + 1 + 3 * ball], 1)
    mujoco.mj_forward(model, data)
    named = (mechanism.joints, mechanism.motors)
    return data, *([model.joint(name).dofadr[0] for name in each] for each in named)


def mass_matrix(model, data):
    matrix = np.zeros((model.nv, model.nv))
    for row, unit in zip(matrix, np.eye(model.nv), strict=True):
        mujoco.mj_mulM(model, data, row, unit)
    return matrix


def closed_loop(text, mechanism, q, links):
    """MuJoCo's inertia at the joints less a serial model's, and the motors' ratios.

    The joints of other mechanisms are held.
    """
    model = mujoco.MjModel.from_xml_string(text)
    model.opt.jacobian = mujoco.mjtJacobian.mjJAC_DENSE
    data, joints, motors = at_pose(model, mechanism, q)
    equalities = data.efc_type == mujoco.mjtConstraint.mjCNSTR_EQUALITY
    assert np.abs(data.efc_pos[equalities]).max() < 1e-9
    rows = data.efc_J.reshape(-1, model.nv)[equalities]
    moving = sorted({*joints, *np.flatnonzero(np.isin(model.dof_bodyid, links(model)))})
    held = np.delete(np.eye(model.nv), moving, axis=0)
    _, sizes, motions = np.linalg.svd(np.vstack([rows, held]))
    free = motions[(sizes > 1e-9).sum() :].T
    # How everything accelerates from rest under a unit effort at each joint.
    response = free @ np.linalg.solve(free.T @ mass_matrix(model, data) @ free, free[joints].T)
    inertia = np.linalg.inv(response[joints])
    model.body_mass[links(model)], model.body_inertia[links(model)] = 0, 0
    model.dof_armature[:] = 0
    mujoco.mj_kinematics(model, data), mujoco.mj_comPos(model, data), mujoco.mj_makeM(model, data)
    return inertia - mass_matrix(model, data)[joints][:, joints], response[motors] @ inertia


LINKS = {
    "hip": ("cylinder", "piston"),
    "knee": ("knee_crank", "knee_rod"),
    "ankle": ("ankle_crank", "ankle_rod"),
    "waist": ("waist_crank_l", "waist_rod_l", "waist_crank_r", "waist_rod_r"),
}


@pytest.mark.parametrize("name", LINKS)
def test_the_example_leg_is_as_in_mujoco(name):
    mechanism, text = example()[name], EXAMPLE.with_suffix(".xml").read_text()
    q = poses(mechanism, 4)
    view = serial_view(mechanism, q)
    for i, pose in enumerate(q):
        inertia, ratios = closed_loop(
            text, mechanism, pose, lambda model: [model.body(x).id for x in LINKS[name]]
        )
        assert_allclose(view.inertia[i], inertia, rtol=0, atol=1e-9 * inertia.max())
        # Each limit alone takes some motor just to its own.
        for loads, most in (
            (np.linalg.inv(ratios).T * view.effort[i], mechanism.max_torques),
            (ratios * view.speed[i], mechanism.max_speeds),
        ):
            assert_allclose((np.abs(loads) / most[:, None]).max(axis=0), 1, rtol=1e-9)


@pytest.mark.parametrize(
    ("pivot", "drive"), [("ball", "crank"), ("offset", "slider"), ("universal", "cylinder")]
)
def test_lopsided_rods_are_as_in_mujoco(tmp_path, pivot, drive):
    # With its mass off its axis, a rod on ball joints spins as it is swung.
    text = parallel(3, pivot, drive).replace(
        '<geom size="0.01"', '<geom pos=".02 .01 -.05" size="0.01"'
    )
    text = text.replace('<joint axis="0 1 0"/>', '<joint axis="0 1 0" armature="1e-5"/>')
    (tmp_path / "foot.xml").write_text(text)
    mechanism = load_mechanism(tmp_path / "foot.xml", **names(3))
    for q in poses(mechanism, 3):
        inertia, _ = closed_loop(text, mechanism, q, lambda model: list(range(3, model.nbody)))
        assert_allclose(
            serial_view(mechanism, q).inertia, inertia, rtol=0, atol=1e-9 * inertia.max()
        )


def test_with_bare_rods_the_cranks_of_a_urdf_count_as_rotors(reference):
    ankle, q = r1(reference), [[0.0, 0.0], [-0.3, 0.2]]
    dofs = [ankle.model.dof_names.index(name) for name in ankle.motors]
    cranks = tree_inertia(ankle.model, ankle.configuration(ankle.home))[dofs, dofs]
    expected = ankle.gains_to_joint(q, cranks)
    assert_allclose(serial_view(ankle, q).inertia, expected, rtol=0, atol=1e-9 * expected.max())


@pytest.mark.parametrize("name", ["ankle", "waist"])
def test_all_at_once_just_reaches_a_motors_limit(name):
    mechanism = example()[name]
    q = poses(mechanism)
    view = serial_view(mechanism, q)
    signs = np.array([*itertools.product((-1, 1), repeat=q.shape[1])])[:, None]
    for used in (
        mechanism.effort_to_motor(q, signs * view.effort_together) / mechanism.max_torques,
        mechanism.velocity_to_motor(q, signs * view.speed_together) / mechanism.max_speeds,
    ):
        assert_allclose(np.abs(used).max(axis=(0, 2)), 1, rtol=1e-9)
    if name == "waist":  # its yaw shares no motor
        assert_allclose(view.effort_together[:, 0], 40)


def test_batches_given_motors_and_poses_out_of_reach(tmp_path):
    ankle = example()["ankle"]
    q = poses(ankle, 6).reshape(2, 3, 2)
    view = serial_view(ankle, q, armature=[0.0, 0.02], max_torque=np.inf, max_speed=40)
    assert_allclose(view.rotor_inertia, ankle.gains_to_joint(q, [0.0, 0.02]))
    assert_allclose(view.speed, 2 * serial_view(ankle, q).speed)
    assert np.isinf(view.effort).all() and np.isinf(view.effort_together).all()
    assert serial_view(ankle, np.empty((0, 2))).inertia.shape == (0, 2, 2)
    (tmp_path / "knee.xml").write_text(four_bar(rocker=(0.1, 0), joint='range="-0.1 0.1"'))
    short = load_mechanism(tmp_path / "knee.xml", joints="knee", motors="motor")
    with pytest.warns(LimbworkWarning, match="don't close"):
        view = serial_view(short, [[0.0], [1.5], [np.nan]], max_torque=1, max_speed=1)
    for values in (view.inertia, view.effort, view.effort_together, view.speed_together):
        assert np.isfinite(values[0]).all() and np.isnan(values[1:]).all()


@pytest.mark.parametrize("given", [{"armature": -1}, {"armature": [1, 2, 3]}, {"max_speed": 0}])
def test_bad_motor_figures_are_refused(given):
    with pytest.raises(LimbworkError, match="one for each of ankle_roll, ankle_motor"):
        serial_view(example()["ankle"], [0, 0], **given)
