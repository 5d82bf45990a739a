"""Any closed mechanisms' joint commands to motor commands, with the ankle's limits and watchdog."""

import math
from typing import Any

import numpy as np

from limbwork_ros._command_node import CommandNode
from limbwork_ros._control_node import Motor
from limbwork_ros._mechanisms import declare_mechanisms
from limbwork_ros._node import Status
from limbwork_ros._run import run


class MechanismCommand(CommandNode):
    """For several mechanisms of any sizes, with hinges and slides."""

    def __init__(self) -> None:
        super().__init__("mechanism_command", declare_mechanisms)

    def declare_gains(self, name: str, per_radian: str, per_metre: str) -> list[float]:
        description = (
            f"The {name} of {', '.join(self.joint_names)}, for commands that carry none: "
            f"in {per_radian}, or at a slide in {per_metre}."
        )
        count = len(self.joint_names)
        return self.parameter(name, [0.0] * count, description, low=0.0, length=count)

    def declare_fallback(self) -> Any:
        turning = super().declare_fallback()
        sliding = self.parameter(
            "fallback_slide_damping",
            20.0,
            "N·s/m at each motor that slides, in place of `fallback_damping`. Keep it well "
            "under the mass there divided by the loop's delay.",
            low=0.0,
            high=1e5,
        )
        return np.array([sliding if each.slides else turning for each in self.motors])

    def status(self) -> Status:
        status = super().status()
        limits = {f"{each.name} limits": _limits(each) for each in self.motors}
        return status._replace(values={**status.values, **limits})


def _limits(motor: Motor) -> str:
    limits = {f"{motor.unit}/s": motor.max_speed, "N" if motor.slides else "N·m": motor.max_torque}
    return ", ".join(f"{x:g} {unit}" for unit, x in limits.items() if math.isfinite(x)) or "none"


def main() -> None:
    run(MechanismCommand)
