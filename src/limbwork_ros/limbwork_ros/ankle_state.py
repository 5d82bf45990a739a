"""The ankles' motor states to joint states."""

from limbwork_ros._ankles import declare_ankles
from limbwork_ros._run import run
from limbwork_ros._state_node import StateNode


class AnkleState(StateNode):
    """For one or two ankles."""

    def __init__(self) -> None:
        super().__init__("ankle_state", declare_ankles)


def main() -> None:
    run(AnkleState)
