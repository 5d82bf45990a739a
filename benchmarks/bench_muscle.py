"""Backpropagation through the muscle arm: the fused path beside plain torch and MotorNet.

Each case is 250 steps forward and backward, on one thread unless stated, with noise and fatigue on
and a loss on the tip at every step. MotorNet's nearest model is smaller: two joints, six muscles.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import harness  # isort: skip
import motornet
import torch
from torch import Tensor

from limbwork.muscle import Arm

STEPS = 250
LEAST_RATIOS = {1: 40, 64: 40, 1024: 25}


def excitations(steps: int, batch: int, muscles: int, dtype: torch.dtype = torch.float32) -> Tensor:
    return (0.2 * torch.rand(steps, batch, muscles, dtype=dtype)).requires_grad_()


def by_steps(arm: Arm, u: Tensor, p_cmd: Tensor) -> Tensor:
    arm.reset()
    tips = []
    for inputs in zip(u.unbind(), p_cmd.unbind(), strict=True):
        arm.step(*inputs)
        tips.append(arm.tip())
    return torch.stack(tips)


def by_rollout(arm: Arm, u: Tensor, p_cmd: Tensor) -> Tensor:
    arm.reset()
    return arm.rollout(u, p_cmd).tip


def by_motornet(effector: Any, u: Tensor, _: Tensor) -> Tensor:
    effector.reset(options={"batch_size": u.shape[1]})
    tips = []
    for action in u.unbind():
        effector.step(action)
        tips.append(effector.states["fingertip"])
    return torch.stack(tips)


def seconds(simulate: Callable[..., Tensor], arm: Any, u: Tensor, budget: float) -> float:
    p_cmd = torch.full(u.shape[:2], 0.5, dtype=u.dtype)
    return harness.seconds_per_call(
        lambda: torch.autograd.grad(simulate(arm, u, p_cmd).square().mean(), u), budget
    )


def compare_threads(simulate: Callable[..., Tensor], name: str, batch: int) -> None:
    arm, u, times = Arm(batch), excitations(STEPS, batch, 8), []
    for threads in (2, 1):
        torch.set_num_threads(threads)
        times.append(seconds(simulate, arm, u, 3.0))
    harness.compare(f"{name}, batch {batch}, on two threads", times[0], "one thread", times[1], 1)


def kept_bytes(fused: bool, steps: int, batch: int) -> int:
    """The size of what autograd keeps for the backward pass."""
    sizes = {}

    def note(tensor: Tensor) -> Tensor:
        sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        by_steps(Arm(batch, fused=fused), excitations(steps, batch, 8), torch.zeros(steps, batch))
    return sum(sizes.values())


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    muscle = motornet.muscle.RigidTendonHillMuscle()
    effector = motornet.effector.RigidTendonArm26(muscle, timestep=0.004, n_ministeps=2)
    for dtype in (torch.float32, torch.float64):
        for batch, least in LEAST_RATIOS.items():
            make, u = partial(Arm, batch, dtype=dtype), excitations(STEPS, batch, 8, dtype)
            case = f"batch {batch}, {str(dtype).removeprefix('torch.')}"
            plain = seconds(by_steps, make(fused=False), u, 2.0)
            stepped = seconds(by_steps, make(fused=True), u, 1.5)
            rolled = seconds(by_rollout, make(fused=True), u, 1.5)
            harness.compare(f"{STEPS} steps, {case}", stepped, "plain torch", plain, least)
            harness.compare(f"rollout, {case}", rolled, "fused steps", stepped, 1)
            if dtype == torch.float32:
                peer = seconds(by_motornet, effector, excitations(STEPS, batch, 6), 2.0)
                harness.compare(f"{STEPS} steps, {case}", stepped, "MotorNet", peer, None)
    compare_threads(by_steps, f"{STEPS} steps", 8192)
    compare_threads(by_rollout, "rollout", 1024)

    print("\n| Kept for backward, float32 | Fused | Plain torch |\n|---|---|---|")
    for steps, batch in ((50, 64), (250, 64), (250, 1024)):
        fused, plain = (kept_bytes(each, steps, batch) / (steps * batch) for each in (True, False))
        print(f"| {steps} steps × {batch} arms | {fused:.0f} B an arm-step | {plain:.0f} B |")


if __name__ == "__main__":
    main()
