"""The example leg's mechanisms, beside Newton's method on MuJoCo's own loops."""

import harness  # isort: skip

from pathlib import Path

import mujoco
import numpy as np

from limbwork.mechanism import Mechanism, load_mechanisms

EXAMPLE = Path(__file__).resolve().parents[1] / "config" / "mechanisms" / "leg.yaml"
POSES = 1000


def by_mujoco(world: mujoco.MjModel, mechanism: Mechanism, path: np.ndarray) -> np.ndarray:
    """The motors along a path of the joints, each pose solved from the last."""
    data = mujoco.MjData(world)
    joints, motors = ([world.joint(x) for x in y] for y in (mechanism.joints, mechanism.motors))
    free = np.setdiff1d(np.arange(world.nv), [each.dofadr[0] for each in joints])
    given, wanted = ([each.qposadr[0] for each in x] for x in (joints, motors))
    step, found = np.zeros(world.nv), []
    for pose in path:
        data.qpos[given] = pose
        for _ in range(30):
            mujoco.mj_kinematics(world, data)
            mujoco.mj_comPos(world, data)
            mujoco.mj_makeConstraint(world, data)
            if np.abs(gaps := data.efc_pos[: data.ne]).max() < 1e-10:
                break
            slopes = data.efc_J.reshape(-1, world.nv)[: data.ne, free]
            step[free] = np.linalg.lstsq(slopes, -gaps, rcond=1e-9)[0]
            mujoco.mj_integratePos(world, data.qpos, step, 1.0)
        found.append(data.qpos[wanted])
    return np.array(found)


def compare(world: mujoco.MjModel, mechanism: Mechanism) -> None:
    lower, upper = mechanism.joint_ranges.T
    swing = np.sin(np.linspace(0, 6, POSES))[:, None] * (upper - lower) / 4
    path = mechanism.home + swing
    theta = mechanism.joint_to_motor(path)
    np.testing.assert_allclose(by_mujoco(world, mechanism, path), theta, atol=1e-7)
    ours, theirs, back, single = (
        harness.seconds_per_call(call) / count
        for call, count in (
            (lambda: mechanism.joint_to_motor(path), POSES),
            (lambda: by_mujoco(world, mechanism, path), POSES),
            (lambda: mechanism.motor_to_joint(theta), POSES),
            (lambda: mechanism.joint_to_motor(path[0]), 1),
        )
    )
    harness.compare(f"{mechanism.name}, a pose of a batch", ours, "MuJoCo", theirs, None)
    print(f"  back from cold {harness.duration(back)}; one pose alone {harness.duration(single)}")


def main() -> None:
    world = mujoco.MjModel.from_xml_path(str(EXAMPLE.with_suffix(".xml")))
    world.opt.jacobian = mujoco.mjtJacobian.mjJAC_DENSE
    for mechanism in load_mechanisms(EXAMPLE):
        compare(world, mechanism)


if __name__ == "__main__":
    main()
