"""The ankle's control tick beside the same mathematics in plain NumPy on 3-vectors."""

import harness  # isort: skip

import dataclasses
import itertools
from collections.abc import Callable, Iterable

import numpy as np
import torch

from limbwork.ankle import LEFT_LEG, RIGHT_LEG, AnkleMap, Leg, Motor

LEGS = (LEFT_LEG, RIGHT_LEG)
BATCH = 4096


def rotation(axis: tuple[float, ...], angle: float) -> np.ndarray:
    x, y, z = axis
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


class PlainAnkle:
    """Closed form one way, and warm-started Newton with an analytic Jacobian the other."""

    def __init__(self, leg: Leg) -> None:
        self.leg, self.pose = leg, np.zeros(2)
        self.motors = [self.prepare(motor) for motor in (leg.a, leg.b)]

    @staticmethod
    def prepare(motor: Motor) -> tuple:
        arm = np.subtract(motor.crank_tip, motor.shaft_point)
        shaft, anchor = np.array(motor.shaft_point), np.array(motor.foot_anchor)
        return shaft, arm, np.cross(motor.shaft_axis, arm), anchor, motor.rod_length

    def clamp(self, pose: np.ndarray) -> np.ndarray:
        least = np.cos(self.leg.max_tilt or 0.0)
        if np.cos(pose[0]) * np.cos(pose[1]) >= least:
            return pose
        scale = 0.0
        for halving in range(1, 41):
            trial = scale + 0.5**halving
            if np.cos(trial * pose[0]) * np.cos(trial * pose[1]) >= least:
                scale = trial
        return scale * pose

    def command(self, pose: np.ndarray) -> list[float]:
        pitch, roll = self.clamp(pose)
        foot = rotation(self.leg.pitch_axis, pitch) @ rotation(self.leg.roll_axis, roll)
        angles = []
        for shaft, arm, ahead, anchor, rod in self.motors:
            gap = shaft - foot @ anchor
            a, b, k = 2 * gap @ arm, 2 * gap @ ahead, rod**2 - gap @ gap - arm @ arm
            roots = np.arctan2(b, a) + np.array([1, -1]) * np.arccos(k / np.hypot(a, b))
            angles.append(roots[np.argmax(np.cos(roots))])
        return angles

    def observe(self, angles: list[float]) -> np.ndarray:
        residual, slope = np.empty(2), np.empty((2, 2))
        for _ in range(20):
            pitching = rotation(self.leg.pitch_axis, self.pose[0])
            rolling = rotation(self.leg.roll_axis, self.pose[1])
            for i, (shaft, arm, ahead, anchor, rod) in enumerate(self.motors):
                rolled = rolling @ anchor
                placed = pitching @ rolled
                gap = shaft + np.cos(angles[i]) * arm + np.sin(angles[i]) * ahead - placed
                residual[i] = gap @ gap - rod**2
                slope[i, 0] = -2 * gap @ np.cross(self.leg.pitch_axis, placed)
                slope[i, 1] = -2 * gap @ pitching @ np.cross(self.leg.roll_axis, rolled)
            step = np.linalg.solve(slope, -residual)
            self.pose = self.pose + step
            if abs(step).max() < 1e-8:
                break
        return self.pose


def training_step(device: str, mode: str, on_host: bool = False) -> Callable[[], object]:
    """A measurement and a command of BATCH robots in float32, with speed and torque limits."""

    def limited(motor: Motor) -> Motor:
        return dataclasses.replace(motor, max_speed=10.0, max_torque=30.0)

    ankles = AnkleMap(dataclasses.replace(x, a=limited(x.a), b=limited(x.b)) for x in LEGS)
    values = torch.rand(3, BATCH, 2, 2, generator=torch.Generator().manual_seed(0)) - 0.5
    values = values.to(device)
    law = {} if mode == "command" else {"stiffness": 40.0, "damping": 2.0}

    def step() -> object:
        angles, speeds, actions = values.cpu().numpy() if on_host else values
        ankles.restart()  # or the targets would settle, and no limit would act
        ankles.observe(angles, velocities=speeds)
        sent = getattr(ankles, mode)(actions, 0.005, **law)
        result = sent.efforts if law else sent.angles
        return torch.as_tensor(result, dtype=values.dtype, device=device)

    return step


def seconds_on_gpu(step: Callable[[], object], captured: bool = False) -> float:
    step()
    if captured:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step()
    run = graph.replay if captured else step
    return harness.seconds_per_call(lambda: (run(), torch.cuda.synchronize()))


def compare_tensors() -> None:
    case = f"{BATCH} robots in tensors"
    ours, peer = (harness.seconds_per_call(training_step("cpu", "command_pd", x)) for x in (0, 1))
    harness.compare(f"{case}, command_pd", ours, "the same in arrays", peer, None)
    for mode in ("command_pd", "command_impedance", "command") * torch.cuda.is_available():
        peer = seconds_on_gpu(training_step("cuda", mode, on_host=True))
        for way, captured in (("GPU", False), ("CUDA graph", True)):
            ours = seconds_on_gpu(training_step("cuda", mode), captured)
            harness.compare(f"{case}, {mode}, {way}", ours, "through the host", peer, None)


def main() -> None:
    rng = np.random.default_rng(0)
    # A 1 Hz sway sampled at 500 Hz, which leaves the cone for part of each cycle.
    phase = np.linspace(0, 2 * np.pi, 500, endpoint=False)[:, None, None]
    sway = np.array([0.55, 0.25]) * np.sin(phase + rng.uniform(0, 6, (2, 2)))
    scattered = rng.uniform(-0.5, 0.5, (8, BATCH, 2, 2))
    starts = rng.integers(0, len(sway), BATCH)
    swaying = [sway[(starts + step) % len(sway)] for step in (*range(8), *range(8, 0, -1))]

    plain, ankles = [PlainAnkle(leg) for leg in LEGS], AnkleMap(LEGS)

    def plain_tick(poses: np.ndarray) -> list[np.ndarray]:
        return [each.observe(each.command(pose)) for each, pose in zip(plain, poses, strict=True)]

    def tick(poses: np.ndarray) -> np.ndarray:
        return ankles.observe(ankles.command(poses).angles).poses

    for poses in sway[::5]:
        np.testing.assert_allclose(tick(poses), plain_tick(poses), atol=1e-9)

    def timed(call: Callable[[np.ndarray], object], inputs: Iterable[np.ndarray]) -> float:
        cycle = itertools.cycle(list(inputs))
        return harness.seconds_per_call(lambda: call(next(cycle)), 3.0)

    peer = timed(plain_tick, sway)
    harness.compare("two-leg tick", timed(tick, sway), "plain NumPy", peer, 100)
    ours = timed(tick, swaying) / BATCH
    harness.compare(f"per tick, batch of {BATCH}", ours, "plain NumPy", peer, 500)
    ours, peer = timed(tick, scattered) / BATCH, timed(plain_tick, scattered[0])
    harness.compare("the same, unrelated poses at each tick", ours, "plain NumPy", peer, 500)
    compare_tensors()


if __name__ == "__main__":
    main()
