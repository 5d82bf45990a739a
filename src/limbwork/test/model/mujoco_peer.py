"""Holding a model against MuJoCo's of the same file."""

import mujoco
import numpy as np

from limbwork import dynamics, kinematics

FREE, BALL = int(mujoco.mjtJoint.mjJNT_FREE), int(mujoco.mjtJoint.mjJNT_BALL)


def our_q(peer, qpos):
    """MuJoCo's qpos with each quaternion's w last."""
    q = np.array(qpos)
    for kind, start in zip(peer.jnt_type, peer.jnt_qposadr, strict=True):
        if kind in (FREE, BALL):
            at = slice(start + 3 * (kind == FREE), start + 4 + 3 * (kind == FREE))
            q[at] = np.roll(q[at], -1)
    return q


def our_speeds(peer, data):
    """qd and qdd, and the matrix that turns MuJoCo's forces into ours."""
    turn, bias = np.eye(peer.nv), np.zeros(peer.nv)
    for joint in np.flatnonzero(peer.jnt_type == FREE):
        i, axes = peer.jnt_dofadr[joint], data.xmat[peer.jnt_bodyid[joint]].reshape(3, 3)
        turn[i : i + 3, i : i + 3] = axes.T
        bias[i : i + 3] = np.cross(data.qvel[i + 3 : i + 6], axes.T @ data.qvel[i : i + 3])
    return turn @ data.qvel, turn @ data.qacc - bias, turn


def errors(model, peer, seed=0):
    """How far each result is from MuJoCo's in a random state, over the larger of 1 and its size."""
    rng, data, found = np.random.default_rng(seed), mujoco.MjData(peer), {}

    def compare(name, ours, theirs):
        assert np.shape(ours) == np.shape(theirs), name
        error = np.abs(ours - theirs).max(initial=0) / np.abs(theirs).max(initial=1)
        found[name] = np.maximum(error, found.get(name, 0))

    mujoco.mj_kinematics(peer, data)
    drawn = kinematics.body_poses(model, model.default_q)
    compare("default pose", drawn[:, :3, 3], data.xpos[1:])
    compare("default pose", drawn[:, :3, :3], data.xmat[1:].reshape(-1, 3, 3))
    mujoco.mj_integratePos(peer, data.qpos, rng.normal(size=peer.nv), 1.0)
    data.qvel = rng.normal(size=peer.nv)
    for stage in ("kinematics", "comPos", "tendon", "makeM", "comVel"):
        getattr(mujoco, f"mj_{stage}")(peer, data)
    data.qacc = rng.normal(size=peer.nv)
    q, (qd, qdd, turn) = our_q(peer, data.qpos), our_speeds(peer, data)
    poses = kinematics.body_poses(model, q)
    compare("poses", poses[:, :3, 3], data.xpos[1:])
    compare("poses", poses[:, :3, :3], data.xmat[1:].reshape(-1, 3, 3))
    compare("masses", np.array([body.mass for body in model.bodies]), peer.body_mass[1:])
    named = [i for i in range(peer.nsite) if peer.site(i).name]
    assert model.marker_names == tuple(peer.site(i).name for i in named)
    compare("sites", kinematics.marker_positions(model, q), data.site_xpos[named])
    for frame in model.frames:
        axes = kinematics.body_poses(model, q, frame.name)[:3, :3]
        compare("sites", axes, data.site(frame.name).xmat.reshape(3, 3))
    if peer.nv:
        mass, bias = np.empty((peer.nv, peer.nv)), np.empty(peer.nv)
        for unit, row in zip(np.eye(peer.nv), mass, strict=True):
            mujoco.mj_mulM(peer, data, row, unit)
        mujoco.mj_rne(peer, data, 0, bias)
        compare("mass matrix", dynamics.mass_matrix(model, q), turn @ mass @ turn.T)
        tau = turn @ (mass @ data.qacc + bias)
        compare("torques", dynamics.inverse_dynamics(model, q, qd, qdd), tau)
    return found
