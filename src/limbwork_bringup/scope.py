"""What XML can't say. Every launch file includes this first, inside a group of its own.

It runs on the Python of `ros2 launch`, so it imports nothing of Limbwork's. It sets:
    last_params: The user's `params`, which a node reads after an including file's parameters.
    first_params: Set to an empty file when there is one; else the default is read, before those.
    has_params: Whether a parameter may come from anywhere but an argument.
    read_urdf: A command that prints the URDF.
    urdf_xacro_args, model_xacro_args: `xacro_args`, for whichever of the two it is meant.
    example_model: The example URDF, or nothing if a parameter holds a `robot_description`.
    end_with_launch: A prefix that ends another package's node when the launch is killed.
"""

import inspect
import shlex
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

SHARE = Path(__file__).parent
NO_PARAMS = str(SHARE / "config" / "none.yaml")
EXAMPLE = str(SHARE / "urdf" / "limbwork.urdf")
VIEW = SHARE / "launch" / "view.launch.xml"
# These and `draw` can mean only one thing, so an including file's value needs no passing.
INHERITED = {"respawn", "right_geometry"}
INHERITED |= {"joint_commands", "joint_states", "motor_commands", "motor_states"}
INHERITED |= {"pd_commands", "motor_pd_commands"}

Scope = dict[str, Any]  # launch's configurations; launch_ros keeps `global_params` among them


def enter(file: Path, passed: Collection[str], scope: Scope) -> list[str]:
    """Change ``scope`` for a file whose include names the arguments ``passed``; return warnings."""
    warnings = []
    if "inside_limbwork" not in scope:  # our files do inherit from each other
        scope["inside_limbwork"] = "true"
        _spread_sim_time(passed, scope)
        warnings = _drop_outer_arguments(file, passed, scope)
    _order_params(scope)
    _share_xacro_args(scope)
    scope["example_model"] = "" if _given("robot_description", scope) else EXAMPLE
    if file.name == "dynamics.launch.xml":
        warnings += _check_example(scope)
    scope["end_with_launch"] = "setpriv --pdeathsig TERM" if shutil.which("setpriv") else ""
    return warnings


def _declared(file: Path) -> dict[str | None, str | None]:
    arguments = ElementTree.parse(file).iter("arg")
    return {x.get("name"): x.get("default") for x in arguments if "value" not in x.attrib}


def _spread_sim_time(passed: Collection[str], scope: Scope) -> None:
    """Give it to every node. One that is only inherited may be a default, so it ranks lowest."""
    outer = list(scope.get("global_params", []))
    if value := scope.get("use_sim_time"):
        outer.insert(len(outer) if "use_sim_time" in passed else 0, ("use_sim_time", value))
    if "use_sim_time" not in passed:
        scope.pop("use_sim_time", None)
    scope["global_params"] = outer


def _drop_outer_arguments(file: Path, passed: Collection[str], scope: Scope) -> list[str]:
    ours = {name for each in (SHARE / "launch").glob("*.xml") for name in _declared(each)}
    kept = {*passed, "draw", *(INHERITED & _declared(file).keys())}
    defaults = _declared(VIEW) | _declared(file)
    if scope.get("robot_state_publisher", "").lower() == "false":
        kept.add("robot_state_publisher")
    dropped = {name: scope.pop(name) for name in sorted(scope.keys() & ours - kept)}
    return [
        f"{file.name} does not take {name}:={value} from the file that includes it. If it is "
        f"meant for Limbwork, pass `{name}` in the include."
        for name, value in dropped.items()
        if name in defaults and value.lower() != defaults[name]
    ]


def _order_params(scope: Scope) -> None:
    if not (params := scope.get("params")):
        scope.pop("params", None)
    elif Path(params).is_file():
        scope["first_params"] = NO_PARAMS
    else:  # ros2 launch would start the nodes without it, and so without their limits
        raise FileNotFoundError(f"params:={params} is no file; check its path")
    scope["last_params"] = params or NO_PARAMS
    others = [each for each in scope["global_params"] if each[0] != "use_sim_time"]
    scope["has_params"] = str(bool(params or others))


def _given(name: str, scope: Scope) -> list[str]:
    """The values that the user gave a parameter, for any node, other than by an argument."""

    def values(section: Any) -> Iterator[str]:
        for key, value in section.items() if isinstance(section, dict) else ():
            yield from [value] if key == name and isinstance(value, str) else values(value)

    sources = [*scope["global_params"], scope["last_params"]]
    sections = (dict([each]) if isinstance(each, tuple) else _read(each) for each in sources)
    return [value for section in sections for value in values(section) if value]


def _read(params: str) -> Any:
    with Path(params).open("rb") as file:
        return yaml.load(file, yaml.CBaseLoader)  # libyaml, as in ROS: the other refuses tabs


def _check_example(scope: Scope) -> list[str]:
    is_used = scope["example_model"] and not (scope.get("model") or _given("model", scope))
    if is_used and (urdf := scope.get("urdf") or EXAMPLE) != EXAMPLE:
        return [f"urdf:= is only drawn; the dynamics are the example's. Give model:={urdf} too."]
    return []


def _share_xacro_args(scope: Scope) -> None:
    arguments, model = scope.get("xacro_args", ""), scope.get("model")
    urdf = scope.get("urdf") or EXAMPLE
    scope["read_urdf"] = shlex.join(["cat", urdf])
    scope["urdf_xacro_args"], scope["model_xacro_args"] = "", arguments
    if _is_xacro(urdf):
        words = shlex.split(arguments)
        if strays := [word for word in words if ":=" not in word]:
            raise ValueError(f"`{strays[0]}` in xacro_args is no argument; write name:=value")
        scope["read_urdf"] = shlex.join(["xacro", urdf, *words])
        scope["urdf_xacro_args"] = arguments
        if not any(map(_is_xacro, [model] if model else _given("model", scope))):
            scope["model_xacro_args"] = ""


def _is_xacro(name: str) -> bool:
    path = Path(name)
    return path.suffix.lower() == ".xacro" or (path.is_file() and b"<xacro:" in path.read_bytes())


def generate_launch_description() -> Any:
    from launch.actions import IncludeLaunchDescription, OpaqueFunction
    from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions

    from launch import LaunchDescription, logging

    def run(context: Any) -> None:
        # launch pours an include's arguments into the including file's, and keeps no record. Only
        # the include itself tells them apart, and it is on the stack, since launch recurses.
        visited = (each.frame.f_locals.get("entity") for each in inspect.stack(0))
        includes = [each for each in visited if isinstance(each, IncludeLaunchDescription)]
        file, passed = VIEW, set(context.launch_configurations)
        for include in includes[1:2]:  # the first is this file's; with no other, all is inherited
            if (location := include.launch_description_source.location).endswith(".xml"):
                names = (normalize_to_list_of_substitutions(x) for x, _ in include.launch_arguments)
                file, passed = Path(location), {perform_substitutions(context, x) for x in names}
        for warning in enter(file, passed, context.launch_configurations):
            logging.get_logger("limbwork").warning(warning)

    return LaunchDescription([OpaqueFunction(function=run)])
