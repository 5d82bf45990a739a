"""The parameters that give the two mechanism nodes their mechanisms."""

from collections.abc import Sequence

from limbwork.ankle import is_ankle_file
from limbwork.errors import FileError, LimbworkError, unknown_name
from limbwork.mechanism import (
    Mechanism,
    MechanismMap,
    check_mechanism,
    load_mechanism,
    load_mechanisms,
)
from limbwork_ros._control_node import Limbs, Motor
from limbwork_ros._node import LimbNode


def declare_mechanisms(node: LimbNode) -> Limbs:
    """Any number of them. One that fails the check is refused."""

    def names(name: str, description: str) -> list[str]:
        return node.parameter(name, list[str](), description, item=str)

    path = node.parameter(
        "mechanisms", "", "A mechanism file; or an MJCF, with joints and motors.", required=True
    )
    mechanisms = chosen_mechanisms(
        path,
        names("names", "Which of the file's mechanisms to run, in this order; empty for all."),
        names("joints", "The outputs of one mechanism, for a file that does not name them."),
        names("motors", "The motors of that mechanism, as many as its joints."),
    )
    problems = [f"{x.name}: {each}" for x in mechanisms for each in check_mechanism(x).problems]
    if problems:
        raise FileError(path, ". Also, ".join(problems))
    motors = [
        Motor(name, bool(slides), float(speed), float(torque))
        for each in mechanisms
        for name, slides, speed, torque in zip(
            each.motors, each.motor_slides, each.max_speeds, each.max_torques, strict=True
        )
    ]
    mapping = MechanismMap(mechanisms)
    return Limbs(mapping, [each.name for each in mechanisms], [*mapping.joints], motors)


def chosen_mechanisms(
    mechanisms: str, names: Sequence[str], joints: Sequence[str], motors: Sequence[str]
) -> list[Mechanism]:
    """What the parameters of these names ask for."""
    if is_ankle_file(mechanisms):
        raise FileError(mechanisms, "this is an ankle geometry; run it with ankle.launch.xml")
    if joints or motors:
        if names:
            raise LimbworkError("give the parameter `names`, or `joints` and `motors`; not both")
        return [load_mechanism(mechanisms, joints=joints, motors=motors)]
    found = {each.name: each for each in load_mechanisms(mechanisms)}
    for name in names:
        if name not in found:
            raise FileError(mechanisms, unknown_name("mechanism", name, found))
        if names.count(name) > 1:
            raise LimbworkError(f"the parameter `names` has {name} twice; leave one out")
    return [found[name] for name in names or found]
