"""Small jobs that reach every kernel. As a program, it saves their results in a folder."""

import importlib.util
import logging
import pickle
import sys
from pathlib import Path

import numpy as np

from limbwork import Series, ankle, dynamics, filters, kinematics, seqik, tracking
from limbwork.model import Body, Coordinate, Function, Marker, Model, Motion, free_joint

LEG = ankle.LEFT_LEG


def limb():
    """A free joint, a ball, a turn along a spline, and a slide."""
    free, root = free_joint("root")
    ball = free_joint("hip")[1][3:]
    curve = Function.spline([-1, -0.3, 0.2, 1], [0.4, -0.1, 0.1, 0.7])
    motions = {
        "pelvis": [free],
        "thigh": [Motion("ball", tuple(each.name for each in ball))],
        "shank": [Motion("turn", ("knee",), (1, 2, 0), curve), Motion("slide", ("reach",))],
    }
    mass = {"mass": 2, "center_of_mass": (0.1, 0.2, -0.3), "inertia": np.diag([0.2, 0.3, 0.4])}
    mount = np.eye(4) + 0.4 * np.eye(4, k=3)
    bodies = [
        Body(name, parent, mount, tuple(motions[name]), **mass)
        for parent, name in zip([None, *motions], motions, strict=False)
    ]
    coordinates = *root, *ball, Coordinate("knee"), Coordinate("reach", "translational")
    points = 0.2 * np.eye(3)
    markers = [Marker(f"{name}{i}", name, at) for name in motions for i, at in enumerate(points)]
    return Model(tuple(bodies), coordinates, tuple(markers))


def dynamics_job(rng):
    model = limb()
    q, (qd, qdd) = rng.normal(size=(7, 13)), rng.normal(size=(2, 7, 11))
    q[3, -2] = np.nan
    one = model.with_armature(0.1), q[0], qd[0], qdd[0]
    yield dynamics.inverse_dynamics(*one)
    yield dynamics.forward_dynamics(*one)
    yield dynamics.inverse_dynamics_derivatives(*one)
    yield dynamics.inverse_dynamics(model, q, qd, qdd, dynamics.Load("shank", (1, 2, 3)))
    yield dynamics.forward_dynamics(model, q, qd, qdd)
    yield kinematics.body_poses(model, q)
    yield kinematics.body_jacobians(model, q)
    yield kinematics.marker_positions(model, q)
    yield dynamics.forward_dynamics(model.with_armature(0.1), q, qd, qdd)
    load = dynamics.Load("shank", (1, 2, 3))
    yield dynamics.inverse_dynamics_derivatives(model.with_armature(0.1), q, qd, qdd, load)
    legs = dynamics.Contact("shank", 9 * np.eye(3) - 3), dynamics.Contact("thigh", fixed=True)
    yield dynamics.gravity_compensation(model, q, legs).tau


def filters_job(rng):
    times, values = np.arange(30) / 60, rng.normal(size=(30, 2))
    yield from filters.differentiate(times, values, filter=filters.Filter("butterworth"))
    yield filters.interpolate(times, values, times + 0.004)


def seqik_job(rng):
    joints = [
        seqik.Joint("a", (1, 0, 0), 1, -1, 1),
        seqik.Joint("b", (0, 1, 0), 1, -1, 1),
        seqik.Joint("c", (1, 0, 0), 2),
        seqik.Joint("d", (0, 1, 0), 2, -2, 2, pivot=(0, 0, -0.5)),
    ]
    trunk = seqik.BodyFrame("base", "right", "nose", "front")
    points = rng.normal(size=(6, 5, 3))
    points[2, 2], points[4, 3] = np.nan, points[4, 0]  # a gap, and a trunk with no width
    chain = seqik.Chain(("base", "knee", "toe"), joints, (1, 1), body_frame=trunk)
    yield seqik.solve(chain, points).angles
    yield seqik.solve(chain, points, continuous=True).angles
    yield seqik.solve(seqik.Chain(chain.keypoints, joints), points[:, :3]).positions


def muscle_job(rng):
    import torch

    from limbwork.muscle import Arm

    arm = Arm(9, dtype=torch.float64, fused=True, generator=torch.Generator().manual_seed(0))
    u = torch.tensor(rng.uniform(size=(3, 9, 8)), requires_grad=True)
    tips, force = arm.rollout(u, 0.5, tip_force=(1.0, 2.0)).tip, arm.step(u[0])
    (tips.sum() + force.sum()).backward()
    yield from (each.detach().numpy() for each in (tips, force, u.grad))


def ankle_job(rng):
    pitch, roll = rng.uniform(-0.25, 0.25, (2, 3))
    leg, poses = LEG, np.c_[pitch, roll][:, None]
    for at in ((pitch, roll), (pitch[0], roll[0])):
        yield ankle.motor_to_joint(leg, *ankle.joint_to_motor(leg, *at))[:2]
        yield ankle.jacobian(leg, *at)
        yield ankle.clamp_pose(leg, 9 * at[0], at[1])[:2]
    ankles = ankle.AnkleMap(leg)
    yield ankles.observe(ankles.command(poses).angles).angles
    yield ankles.command_velocity(poses).velocities
    yield ankles.command_effort(poses).efforts
    yield ankles.command_pd(poses, stiffness=10.0, damping=1.0).efforts


def tracking_job(rng):
    model = limb()
    q = model.default_q + np.outer([1, 1.1, 1.15], rng.uniform(-0.2, 0.2, 13))
    points = kinematics.marker_positions(model, q)
    markers = Series([0, 0.01, 0.02], model.marker_names, points, "m")
    yield tracking.track(model, markers).fitted.values
    yield tracking.track(model, markers, whole_trial=True).fitted.values


JOBS = [dynamics_job, filters_job, seqik_job, ankle_job, tracking_job]
JOBS += [muscle_job] if importlib.util.find_spec("torch") else []


def results(job):
    return np.concatenate([np.ravel(each) for each in job(np.random.default_rng(0))])


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    # A leg brings the survey of its reach along, which takes minutes without the compiler.
    LEG = pickle.loads(Path(sys.argv[1], "leg").read_bytes())
    np.savez(Path(sys.argv[1], "results.npz"), **{job.__name__: results(job) for job in JOBS})
