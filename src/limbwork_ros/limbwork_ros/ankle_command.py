"""The ankles' joint commands to motor commands, with a watchdog on every velocity and torque."""

from limbwork_ros._ankles import declare_ankles
from limbwork_ros._command_node import CommandNode
from limbwork_ros._run import run


class AnkleCommand(CommandNode):
    """For one or two ankles, which share their gains."""

    def __init__(self) -> None:
        super().__init__("ankle_command", declare_ankles)

    def declare_gains(self, name: str, per_radian: str, per_metre: str) -> list[float]:
        description = f"Pitch and roll {name} in {per_radian}, for commands that carry none."
        return self.parameter(name, [0.0, 0.0], description, low=0.0, length=2)


def main() -> None:
    run(AnkleCommand)
