"""Seeded random trees, written as URDF, against Pinocchio and against the laws of motion."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from limbwork import LimbworkError, dynamics, kinematics
from limbwork.formats import parse_model

pin = pytest.importorskip("pinocchio")

KINDS = ["revolute", "revolute", "prismatic", "fixed", "floating"]


def random_urdf(rng, links=12):
    def numbers():
        return " ".join(map(str, rng.uniform(-1, 1, 3)))

    def origin():
        return f'<origin xyz="{numbers()}" rpy="{numbers()}"/>'

    parts = []
    for i in range(links):
        root = rng.normal(size=(3, 3))
        tensor = root @ root.T + np.eye(3)
        pairs = zip(*np.triu_indices(3), strict=True)
        inertia = " ".join(f'i{"xyz"[a]}{"xyz"[b]}="{tensor[a, b]}"' for a, b in pairs)
        parts.append(
            f'<link name="link{i}"><inertial>{origin()}<mass value="{rng.uniform(0.1, 5)}"/>'
            f"<inertia {inertia}/></inertial></link>"
        )
        if i:
            parts.append(
                f'<joint name="joint{i}" type="{rng.choice(KINDS)}">{origin()}'
                f'<parent link="link{rng.integers(i)}"/><child link="link{i}"/>'
                f'<axis xyz="{numbers()}"/><limit lower="-9" upper="9" effort="1" velocity="1"/>'
                "</joint>"
            )
    return f'<robot name="random">{"".join(rng.permutation(parts))}</robot>'


@pytest.fixture(params=range(20))
def tree(request):
    """Our model, Pinocchio's, and seven states: more than fill one pack of frames."""
    rng = np.random.default_rng(request.param)
    text, floating = random_urdf(rng), request.param % 2 == 1
    peer = pin.buildModelFromXML(text, *[pin.JointModelFreeFlyer()] * floating)
    q = np.array([pin.normalize(peer, row) for row in rng.uniform(-7, 7, (7, peer.nq))])
    return parse_model(text, floating_base=floating), peer, q, *rng.normal(size=(2, 7, peer.nv))


def test_dynamics_agree_with_pinocchio(tree):
    model, peer, q, qd, qdd = tree
    data = peer.createData()
    tau = [pin.rnea(peer, data, *state).copy() for state in zip(q, qd, qdd, strict=True)]
    assert_allclose(dynamics.inverse_dynamics(model, q, qd, qdd), tau, atol=1e-9)
    assert_allclose(dynamics.inverse_dynamics(model, q[0], qd[0], qdd[0]), tau[0], atol=1e-9)
    assert_allclose(dynamics.mass_matrix(model, q[0]), pin.crba(peer, data, q[0]), atol=1e-9)
    weight = pin.computeGeneralizedGravity(peer, data, q[0])
    assert_allclose(dynamics.gravity_forces(model, q[0]), weight, atol=1e-9)


def test_derivatives_of_the_dynamics_agree_with_pinocchio(tree):
    model, peer, *state = tree
    data = peer.createData()
    each = [np.array(pin.computeRNEADerivatives(peer, data, *x)) for x in zip(*state, strict=True)]
    ours = dynamics.inverse_dynamics_derivatives(model, *state)
    assert_allclose(np.stack(ours, axis=1), each, atol=1e-8)


def test_kinematics_agree_with_pinocchio(tree):
    model, peer, (q, *_), _, _ = tree
    data = peer.createData()
    pin.computeJointJacobians(peer, data, q)
    pin.updateFramePlacements(peer, data)
    poses, jacobians = kinematics.body_poses(model, q), kinematics.body_jacobians(model, q)
    for name, pose, jacobian in zip(model.body_names, poses, jacobians, strict=True):
        frame = peer.getFrameId(name)
        assert_allclose(pose, data.oMf[frame].homogeneous, atol=1e-12)
        expected = pin.getFrameJacobian(peer, data, frame, pin.LOCAL_WORLD_ALIGNED)
        assert_allclose(jacobian, expected, atol=1e-12)
    assert_allclose(kinematics.marker_jacobians(model, q), jacobians[:, :3], atol=1e-12)
    centers = [
        pose @ [*body.center_of_mass, 1] for body, pose in zip(model.bodies, poses, strict=True)
    ]
    center = np.average(centers, axis=0, weights=[body.mass for body in model.bodies])
    assert_allclose(kinematics.center_of_mass(model, q), center[:3], atol=1e-12)


def test_armatures_agree_with_pinocchio(tree):
    model, peer, q, qd, qdd = tree
    peer.armature = armature = np.random.default_rng(0).uniform(0, 2, peer.nv)
    model = model.with_armature(dict(zip(model.dof_names, armature, strict=True)))
    data = peer.createData()
    tau = [pin.rnea(peer, data, *state).copy() for state in zip(q, qd, qdd, strict=True)]
    assert_allclose(dynamics.inverse_dynamics(model, q, qd, qdd), tau, atol=1e-9)
    assert_allclose(dynamics.inverse_dynamics(model, q[0], qd[0], qdd[0]), tau[0], atol=1e-9)
    assert_allclose(dynamics.mass_matrix(model, q[0]), pin.crba(peer, data, q[0]), atol=1e-9)
    assert_allclose(dynamics.forward_dynamics(model, q, qd, tau), qdd, atol=1e-8)


def test_jacobians_of_a_point_and_of_the_centre_of_mass_agree_with_pinocchio(tree):
    model, peer, q, _, _ = tree
    link, point = peer.frames[peer.getFrameId("link11")], np.array([0.1, -0.2, 0.3])
    place = link.placement * pin.SE3(np.eye(3), point)
    tip = peer.addFrame(pin.Frame("tip", link.parentJoint, place, pin.FrameType.OP_FRAME))
    data = peer.createData()
    for frame, axes in ("world", pin.LOCAL_WORLD_ALIGNED), ("link11", pin.LOCAL):
        expected = [pin.computeFrameJacobian(peer, data, pose, tip, axes) for pose in q]
        for which in {"body": "link11"}, {"marker": "link11"}:
            ours = kinematics.point_jacobian(model, q, **which, point=point, frame=frame)
            assert_allclose(ours, expected, atol=1e-12)
    pin.framesForwardKinematics(peer, data, q[0])
    pose = kinematics.point_pose(model, q[0], "link11", point=point)
    assert_allclose(pose, data.oMf[tip].homogeneous, atol=1e-12)
    # Pinocchio leaves out the mass that is welded to the world.
    share = pin.computeTotalMass(peer) / model.total_mass
    expected = [share * pin.jacobianCenterOfMass(peer, data, pose) for pose in q]
    assert_allclose(kinematics.center_of_mass_jacobian(model, q), expected, atol=1e-12)


def test_torque_is_mass_times_acceleration_plus_nonlinear_effects(tree):
    model, _, q, qd, qdd = tree
    tau = dynamics.inverse_dynamics(model, q, qd, qdd)
    inertial = np.einsum("fij,fj->fi", dynamics.mass_matrix(model, q), qdd)
    assert_allclose(inertial + dynamics.nonlinear_effects(model, q, qd), tau, atol=1e-9)
    assert_allclose(dynamics.forward_dynamics(model, q, qd, tau), qdd, atol=1e-8)


def test_a_load_takes_off_jacobian_transpose_times_wrench(tree):
    model, _, q, qd, qdd = tree
    force, torque, point = np.random.default_rng(0).normal(size=(3, len(q), 3))
    body, axes, at = kinematics.body_poses(model, q, ["link11", "link5", "link8"]).swapaxes(0, 1)

    def turned(pose, vectors):
        return np.einsum("fij,fj->fi", pose[:, :3, :3], vectors)

    push, where = turned(axes, force), turned(at, point) + at[:, :3, 3]
    wrench = np.hstack([push, turned(axes, torque) + np.cross(where - body[:, :3, 3], push)])
    exerted = np.einsum("fij,fi->fj", kinematics.body_jacobians(model, q, "link11"), wrench)
    expected = dynamics.inverse_dynamics(model, q, qd, qdd) - exerted
    for loads in (
        dynamics.Load(
            "link11", force, point=point, torque=torque, frame="link5", point_frame="link8"
        ),
        dynamics.Load("link11", push, point=where, torque=turned(axes, torque)),
        [dynamics.Load("link11", push), dynamics.Load("link11", torque=wrench[:, 3:])],
    ):
        assert_allclose(dynamics.inverse_dynamics(model, q, qd, qdd, loads), expected, atol=1e-9)
        assert_allclose(dynamics.forward_dynamics(model, q, qd, expected, loads), qdd, atol=1e-8)


@pytest.fixture(scope="module")
def model():
    return parse_model(random_urdf(np.random.default_rng(1)), floating_base=True)


def states(model, *shape):
    rng = np.random.default_rng(2)
    return rng.normal(size=(*shape, len(model.coordinates))), *rng.normal(
        size=(2, *shape, len(model.dof_names))
    )


def test_any_leading_axes_layout_and_dtype_give_the_same(model):
    q, qd, qdd = states(model, 2, 3)
    tau = dynamics.inverse_dynamics(model, q, qd[0], qdd[0, 0])
    assert tau.shape == qd.shape
    for a, b in np.ndindex(2, 3):
        one = dynamics.inverse_dynamics(model, q[a, b].tolist(), qd[0, b], qdd[0, 0])
        assert_allclose(tau[a, b], one, atol=1e-12)
    q.flags.writeable = False
    assert_allclose(dynamics.inverse_dynamics(model, q, np.asfortranarray(qd[0]), qdd[0, 0]), tau)
    assert dynamics.inverse_dynamics(model, q[:0], qd[:0], qdd[:0]).shape == qd[:0].shape
    assert kinematics.marker_positions(model, q).shape == (2, 3, len(model.markers), 3)


def test_threads_share_a_large_batch_without_changing_it(model, monkeypatch):
    q, qd, qdd = states(model, 40_001)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    alone = dynamics.inverse_dynamics(model, q, qd, qdd)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    assert (dynamics.inverse_dynamics(model, q, qd, qdd) == alone).all()


def test_nan_spoils_only_its_own_frame(model):
    q, qd, qdd = states(model, 6)
    clean = dynamics.inverse_dynamics(model, q, qd, qdd)
    q[2] = np.nan
    tau = dynamics.inverse_dynamics(model, q, qd, qdd)
    assert np.isnan(tau[2]).all()
    assert (np.delete(tau, 2, axis=0) == np.delete(clean, 2, axis=0)).all()


def test_an_unloaded_plate_needs_no_centre_of_pressure(model):
    state = states(model)
    plate = dynamics.Load("link3", np.zeros(3), point=np.full(3, np.nan))
    assert_allclose(
        dynamics.inverse_dynamics(model, *state, plate), dynamics.inverse_dynamics(model, *state)
    )


def test_wrong_arguments_are_errors(model):
    q, qd, qdd = states(model, 3)
    for arguments, reason in [
        ((q[0], qd[0], qdd[0, :1]), "qdd must have shape"),
        ((qd[0], qd[0], qdd[0]), "q must have shape"),
        ((q, qd[:2], qdd), "leading axes must agree"),
        ((q, None, qdd), "qd must be an array"),
        ((q, qd, qdd, dynamics.Load("lnik3")), "Did you mean 'link3'"),
        ((q, qd, qdd, dynamics.Load("link3", (1, 2))), "the force on 'link3' must have shape"),
        ((q, qd, qdd, {"link3": (1, 2, 3)}), "loads must be"),
    ]:
        with pytest.raises(LimbworkError, match=reason):
            dynamics.inverse_dynamics(model, *arguments)


def test_a_pickled_model_is_the_same_and_as_frozen(model):
    twin, state = pickle.loads(pickle.dumps(model)), states(model)
    assert (
        dynamics.inverse_dynamics(twin, *state) == dynamics.inverse_dynamics(model, *state)
    ).all()
    assert not twin.gravity.flags.writeable and not twin.tree.joints.flags.writeable
