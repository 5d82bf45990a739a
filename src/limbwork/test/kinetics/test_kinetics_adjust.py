"""Residual reduction on any floating root, and of real walks as OpenSim sees the result."""

from dataclasses import replace

import numpy as np
import pytest

from limbwork import LimbworkWarning, Series, load_model
from limbwork.dynamics import inverse_dynamics_trajectory
from limbwork.formats import ExternalForce, read_motion, write_motion
from limbwork.kinematics import body_jacobians, body_poses
from limbwork.kinetics import floating_root, joint_forces, reduce_residuals
from limbwork.model import Body, Coordinate, Model, Motion, free_joint
from limbwork.tools import run_adjust, run_id

PUSH = ExternalForce("limb", "f", "p", "t")
URDF = """<robot name="two">
  <link name="trunk"><inertial><mass value="30"/>
    <inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <link name="limb"><inertial><origin xyz="0 0 -0.8"/><mass value="8"/>
    <inertia ixx="0.1" iyy="0.1" izz="0.1" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <joint name="hip" type="continuous"><parent link="trunk"/><child link="limb"/>
    <origin xyz="0 0 -0.6"/><axis xyz="0 1 0"/></joint>
</robot>"""


def figure(root, up):
    """A trunk and a limb. Of the root's letters, small ones slide and capitals turn."""
    axes, up = dict(zip("xyz", np.eye(3), strict=True)), np.eye(3)["xyz".index(up)]
    motions = [Motion("turn" if x.isupper() else "slide", (x,), axes[x.lower()]) for x in root]
    named = [Coordinate(x, "rotational" if x.isupper() else "translational") for x in root]
    if not root:
        motions, named = [free_joint("root")[0]], free_joint("root")[1]
    trunk = Body("trunk", None, motions=tuple(motions), mass=30, center_of_mass=0.5 * up)
    hip = (Motion("turn", ("hip",), np.roll(up, 1)),)
    limb = Body("limb", "trunk", motions=hip, mass=8, center_of_mass=-0.9 * up)
    bodies = tuple(replace(x, inertia=x.mass * np.eye(3) / 30) for x in (trunk, limb))
    return Model(bodies, (*named, Coordinate("hip")), gravity=-9.81 * up)


def swaying(model, times):
    """A motion with an error in its root's path, and the load that carries the true one."""
    count = np.arange(len(model.coordinates))
    q = model.default_q + 0.1 * np.sin(np.outer(times, 3 + 0.4 * count) + count)
    true, root = inverse_dynamics_trajectory(model, times, q), floating_root(model)
    rows = root.slides + root.turns
    through = np.linalg.pinv(body_jacobians(model, true.q, "limb")[..., rows].swapaxes(1, 2))
    force, torque = np.hsplit(np.einsum("fij,fj->fi", through, true.tau[:, rows]), 2)
    point = body_poses(model, true.q, "limb")[:, :3, 3]
    loads = Series(times, [a + b for a in "fpt" for b in "xyz"], np.hstack([force, point, torque]))
    q = true.q + 2e-3 * np.sin(np.outer(times, 20 + count)) * (count < count[-1])
    return Series(times, model.coordinate_names, q), loads


@pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")
@pytest.mark.parametrize(
    ("root", "up", "times"),
    [
        ("xyzZXY", "y", np.arange(300) / 100),
        ("ZYXzxy", "z", np.round(np.arange(180) / 60, 4)),
        ("xyzYZX", "x", np.arange(2000) / 1000),
        ("Yxz", "z", np.arange(300) / 100 + 2e-3 * np.sin(np.arange(300))),
        ("zyX", "y", np.arange(90) / 30),
        ("", "z", np.arange(300) / 100),
    ],
)
def test_any_root_is_brought_within_the_bounds(root, up, times):
    model = figure(root, up)
    motion, loads = swaying(model, times)
    heavy = replace(model, bodies=tuple(replace(x, mass=1.03 * x.mass) for x in model.bodies))
    result = reduce_residuals(joint_forces(heavy, motion, loads=[PUSH], load_data=loads))
    again = joint_forces(result.model, result.motion, loads=[PUSH], load_data=loads)
    assert result.force.before.max() > result.force.bound > again.residual_force.max()
    assert result.moment.before.max() > result.moment.bound > again.residual_moment.max()
    assert result.model.total_mass == pytest.approx(38, rel=0.005)
    assert result.root_moved.max() < 0.01


def test_a_urdf_keeps_its_masses_and_says_so(tmp_path):
    (tmp_path / "two.urdf").write_text(URDF)
    motion, loads = swaying(
        load_model(tmp_path / "two.urdf", floating_base=True), np.arange(300) / 100
    )
    write_motion(tmp_path / "sway.npz", motion)
    write_motion(tmp_path / "push.sto", loads)
    files = {"model": tmp_path / "two.urdf", "load_data": tmp_path / "push.sto"}
    given = files | {"load": [PUSH], "floating_base": True, "force_cutoff": 6}
    with pytest.warns(LimbworkWarning) as caught:
        result = run_adjust(**given, motion=tmp_path / "sway.npz", output=tmp_path / "a.csv")
    assert [each.message.code for each in caught] == ["masses-kept"]
    assert result.mass_change == 0 and not (tmp_path / "a.osim").exists()
    again = run_id(**given, motion=tmp_path / "a.csv")
    assert result.force.before.max() > result.force.bound > again.residual_force.max()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")
@pytest.mark.parametrize(
    ("case", "model", "loads"),
    [
        ("gait2354", "expected/scaled.osim", "subject01_walk1_grf.mot"),
        ("rajagopal_walk", "inputs/subject_walk_scaled.osim", "grf_walk.mot"),
    ],
)
def test_opensim_finds_the_reported_residuals(reference, opensim, tmp_path, case, model, loads):
    folder = reference / "opensim" / case
    given = {"load_data": folder / "inputs" / loads, "loads": "auto", "force_cutoff": 6}
    written = {"model": tmp_path / "a.osim", "motion": tmp_path / "a.mot"}
    motion = folder / "expected/walk_ik.mot"
    result = run_adjust(model=folder / model, motion=motion, output=written["motion"], **given)
    assert result.force.within and result.moment.within
    run_id(**written, **given, loads_output=tmp_path / "grf.mot")
    tool = opensim.InverseDynamicsTool()
    tool.setModelFileName(str(written["model"]))
    tool.setCoordinatesFileName(str(written["motion"]))
    tool.setExternalLoadsFileName(str(tmp_path / "grf.xml"))
    tool.setExcludedForces(opensim.ArrayStr("Muscles", 1))
    tool.setResultsDir(str(tmp_path))
    tool.setOutputGenForceFileName("theirs.sto")
    tool.run()
    theirs = read_motion(tmp_path / "theirs.sto", angular=())
    force = theirs.select([f"pelvis_t{axis}_force" for axis in "xyz"])
    moment = theirs.select([f"pelvis_{x}_moment" for x in ("tilt", "list", "rotation")])
    for ours, each in (result.force, force), (result.moment, moment):
        known = np.isfinite(ours.after)
        sizes = np.linalg.norm(each.values, axis=1)[known]
        assert sizes == pytest.approx(ours.after[known], abs=0.02 * ours.bound)
