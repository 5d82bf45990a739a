"""The model's own forces, none of which inverse dynamics applies."""

from collections.abc import Sequence

from limbwork._core import warn
from limbwork.errors import listed, option, unknown_name
from limbwork.formats import ExternalForce
from limbwork.model import Model

_GROUPS = {
    "all": ("muscle", "actuator", "force"),
    "actuators": ("muscle", "actuator"),
    "muscles": ("muscle",),
}


def check_exclusions(model: Model, loads: Sequence[ExternalForce], excluded: list[str]) -> None:
    """Name the model's forces that OpenSim or biorbd would apply, as we never do."""
    forces = [each for each in model.passed_over if each.role in _GROUPS["all"]]
    roles = {role for name in excluded for role in _GROUPS.get(name.lower(), ())}
    if named := [name for name in excluded if name.lower() not in _GROUPS]:
        valid = dict.fromkeys(["All", "Actuators", "Muscles", *(each.name for each in loads)])
        valid |= dict.fromkeys(name for each in forces for name in (*each.groups, each.name))
        for name in named:
            if name not in valid and all(each.name != name for each in model.passed_over):
                message = unknown_name("force or group to exclude", name, filter(None, valid))
                warn("unknown-exclusion", message, name=name)
    forces = [each for each in forces if each.role not in roles]
    if forces and not any(each.kind.endswith("Controller") for each in model.passed_over):
        roles.add("actuator")  # with nothing to control it, it stays at rest
    acting = [
        f"{each.name} ({each.kind})"
        for each in forces
        if each.role not in roles and {each.name, *each.groups}.isdisjoint(named)
    ]
    if acting:
        warn(
            "forces-not-modelled",
            f"these forces of the model would act, but are not modelled: {listed(acting, 30)}. The "
            f"result is that without them; {option('exclude')} (forces_to_exclude) says that you "
            "mean it",
            forces=acting,
        )
