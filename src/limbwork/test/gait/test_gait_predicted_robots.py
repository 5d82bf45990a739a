"""Predicted loads beside MuJoCo's contact forces, for robots that sway on its floor."""

import mujoco
import numpy as np
import pytest

from limbwork import Series, load_model
from limbwork.filters import Filter, differentiate
from limbwork.kinetics import Surroundings, Touch, joint_forces

STEP, SMOOTH = 0.001, Filter("butterworth", cutoff=10)  # MuJoCo's contacts chatter


def link(name, mass, centre="0 0 0", shape=""):
    inertia = " ".join(
        f'i{x}="{mass * 0.004 * (x[0] == x[1])}"' for x in ["xx", "xy", "xz", "yy", "yz", "zz"]
    )
    origin = f'<origin xyz="{centre}"/>'
    solid = shape and f"<collision>{origin}<geometry>{shape}</geometry></collision>"
    inertial = f'<inertial>{origin}<mass value="{mass}"/><inertia {inertia}/></inertial>'
    return f'<link name="{name}">{inertial}{solid}</link>'


def joint(parent, child, at, axis=""):
    kind = "continuous" if axis else "fixed"
    return (
        f'<joint name="{child}_joint" type="{kind}"><parent link="{parent}"/>'
        f'<child link="{child}"/><origin xyz="{at}"/><axis xyz="{axis or "0 1 0"}"/></joint>'
    )


def robot(hips, soles):
    parts = ['<mujoco><compiler fusestatic="false"/></mujoco>', link("base", 10)]
    for leg, (x, y) in hips.items():
        foot = ("0.02 0 -0.03", '<box size="0.2 0.06 0.02"/>') if soles else ()
        parts += [
            link(f"{leg}_thigh", 1, "0 0 -0.1"),
            link(f"{leg}_shank", 0.5, "0 0 -0.1"),
            link(f"{leg}_foot", 0.2, *foot or ("0 0 0", '<sphere radius="0.01"/>')),
            joint("base", f"{leg}_thigh", f"{x} {y} 0", "0 1 0"),
            joint(f"{leg}_thigh", f"{leg}_shank", "0 0 -0.25", "0 1 0"),
            joint(f"{leg}_shank", f"{leg}_foot", "0 0 -0.25", "0 1 0" * soles),
        ]
    return f'<robot name="robot">{"".join(parts)}</robot>'


def simulate(path, model, feet):
    """It bends its knees and leans. Returns the motion, and (frames, feet, 3) newtons."""
    spec = mujoco.MjSpec.from_file(str(path))
    spec.body("base").add_freejoint(name="root")
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(5, 5, 1))
    world = spec.compile()
    world.opt.timestep, world.opt.integrator = STEP, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    world.dof_damping[6:], world.opt.gravity = 20, model.gravity
    data, names = mujoco.MjData(world), [world.joint(i).name for i in range(1, world.njnt)]
    bends = np.array([{"thigh": -1, "shank": 2, "foot": -1}[x.split("_")[1]] for x in names])
    leans = np.array([x.split("_")[1] == "thigh" for x in names])
    data.qpos[2], data.qpos[7:], poses, forces = 0.5, 0.4 * bends, [], []
    for step in range(3500):
        time = step * STEP
        target = (0.4 + 0.15 * np.sin(6 * time)) * bends + 0.06 * np.sin(4 * time) * leans
        data.qfrc_applied[6:] = 600 * (target - data.qpos[7:])
        pose = dict(zip(names, data.qpos[7:], strict=True))
        root = data.qpos[[0, 1, 2, 4, 5, 6, 3]]
        mujoco.mj_step(world, data)
        if time >= 1.5:
            mujoco.mj_rnePostConstraint(world, data)
            poses.append([*root, *(pose[x] for x in model.coordinate_names[7:])])
            forces.append([data.body(foot).cfrc_ext[3:].copy() for foot in feet])
    times = np.arange(len(poses)) * STEP
    return Series(times, model.coordinate_names, poses), differentiate(
        times, forces, filter=SMOOTH
    )[0]


CORNERS = [(x, y, -0.04) for x in (-0.08, 0.12) for y in (-0.03, 0.03)]
BIPED = {"left": (0, 0.08), "right": (0, -0.08)}
QUADRUPED = {"fl": (0.25, 0.1), "fr": (0.25, -0.1), "hl": (-0.2, 0.1), "hr": (-0.2, -0.1)}


@pytest.mark.parametrize(
    ("hips", "own_soles"), [(BIPED, False), (BIPED, True), (QUADRUPED, False)], ids=str
)
def test_each_foot_bears_what_it_does_in_mujoco(tmp_path, hips, own_soles):
    (path := tmp_path / "robot.urdf").write_text(robot(hips, soles=hips is BIPED))
    model, feet = load_model(path, floating_base=True), [f"{leg}_foot" for leg in hips]
    motion, true = simulate(path, model, feet)
    touches = [Touch(foot, CORNERS) for foot in feet if own_soles]
    ground = Surroundings(touches=touches)
    result = joint_forces(model, motion, filter=SMOOTH, loads="predict", surroundings=ground)
    order = [feet.index(foot.body) for foot in result.footwork.feet.each]
    assert sorted(order) == list(range(len(feet)))
    apart = (result.reactions.forces - true[:, order])[150:-150] / result.footwork.weight
    assert np.ptp(true[..., 2].sum(axis=1)) > 0.15 * result.footwork.weight
    assert np.abs(apart[..., 2]).max() < 0.01
    if own_soles or hips is QUADRUPED:  # a guessed sole is too short for this biped's lean
        # Only the sum is known, as stiff legs also push against each other.
        assert np.sqrt(np.mean(apart.sum(axis=1) ** 2, axis=0)).max() < 0.01
    assert abs(result.prediction.floor_height) < 0.015  # a ball's radius, and its sinking
