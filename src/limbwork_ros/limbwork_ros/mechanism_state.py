"""Any closed mechanisms' motor states to joint states."""

from limbwork_ros._mechanisms import declare_mechanisms
from limbwork_ros._run import run
from limbwork_ros._state_node import StateNode


class MechanismState(StateNode):
    """For several mechanisms of any sizes."""

    def __init__(self) -> None:
        super().__init__("mechanism_state", declare_mechanisms)


def main() -> None:
    run(MechanismState)
