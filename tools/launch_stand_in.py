"""Start the nodes of an XML launch file on a machine that has no `ros2 launch`.

It knows only the tags and substitutions that this project's files use, with `set_parameter` and
`set_parameters_from_file` for a file that includes them, and refuses any other.
"""

import contextlib
import os
import re
import runpy
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

import yaml

ATTRIBUTES = {
    "arg": {"name", "default", "value", "description"},
    "let": {"name", "value"},
    "log": {"message"},
    "group": set(),
    "push-ros-namespace": {"namespace"},
    "include": {"file"},
    "set_parameter": {"name", "value"},
    "set_parameters_from_file": {"filename"},
    "node": {"pkg", "exec", "name", "args", "ros_args", "launch-prefix"}
    | {"exec_name", "output", "respawn", "respawn_delay"},
    "param": {"from", "name", "value", "type"},
    "remap": {"from", "to"},
}
NOT_IN_WHEELS = ("rviz2",)
SECONDS_TO_STOP = 10.0

Scope = dict[str, Any]


class LaunchError(Exception):
    """A launch file or argument that can't be used."""


@dataclass
class Process:
    name: str
    command: list[str]
    respawn_delay: float | None
    prefix: list[str]
    running: subprocess.Popen[bytes] | None = None
    start_at: float | None = 0.0


def package_prefix(package: str) -> Path | None:
    for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep):
        if Path(prefix, "share/ament_index/resource_index/packages", package).exists():
            return Path(prefix)
    return None


def expand(text: str, scope: Scope, split: Callable[[str], list[str]]) -> list[str]:
    """Expand `$(name arguments)`, innermost first. What they yield is not split or expanded."""
    results: list[str] = []

    def restore(word: str) -> str:
        return re.sub("\0(\\d+)\0", lambda match: results[int(match[1])], word)

    def evaluate(match: re.Match[str]) -> str:
        match [restore(word) for word in shlex.split(match[1])]:
            case ["var", name, *default] if name in scope or default:
                result = scope.get(name, *default)
            case ["find-pkg-share", package] if prefix := package_prefix(package):
                result = str(prefix / "share" / package)
            case ["command", command, "warn"]:
                done = subprocess.run(shlex.split(command), stdout=subprocess.PIPE, text=True)
                if done.returncode:
                    raise LaunchError(f"executed command failed: {command}")
                result = done.stdout
            case ["eval", expression]:
                result = str(eval(expression, {}))
            case _:
                raise LaunchError(f"can't evaluate $({restore(match[1])})")
        results.append(result)
        return f"\0{len(results) - 1}\0"

    count = 1
    while count:
        text, count = re.subn(r'\$\(((?:"(?:(?!\$\()[^"])*"|[^()"])*)\)', evaluate, text)
    return [restore(word) for word in split(text)]


def substitute(text: str, scope: Scope) -> str:
    return expand(text, scope, lambda whole: [whole])[0]


def truth(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise LaunchError(f"expected true or false, not '{text}'")
    return text.lower() in ("true", "1")


def children(
    parent: ElementTree.Element, scope: Scope, *tags: str
) -> Iterator[tuple[ElementTree.Element, dict[str, str]]]:
    """The children whose conditions hold, each with its attributes expanded."""
    for child in parent:
        if child.tag not in tags or child.attrib.keys() - ATTRIBUTES[child.tag] - {"if", "unless"}:
            raise LaunchError(
                f"<{child.tag}> with {sorted(child.attrib)} needs the real ros2 launch"
            )
        if truth(substitute(child.get("if", "true"), scope)) and not truth(
            substitute(child.get("unless", "false"), scope)
        ):
            yield child, {key: substitute(value, scope) for key, value in child.attrib.items()}


def include(file: Path, passed: dict[str, str], scope: Scope, scratch: Path) -> Iterator[Process]:
    """The processes of a file. As in ros2 launch, its arguments join the including file's."""
    root, first = ElementTree.parse(file).getroot(), {}
    for argument in (each for each in root.iter("arg") if "value" not in each.attrib):
        first.setdefault(argument.get("name"), argument.attrib)
    for name, declared in first.items():
        if name not in passed and not declared.keys() & {"default", "if", "unless"}:
            raise LaunchError(f"the include of {file.name} must pass {name}")
    scope.update(passed)
    yield from plan(root, scope, scratch, (file, set(passed)))


def plan(
    parent: ElementTree.Element,
    scope: Scope,
    scratch: Path,
    origin: tuple[Path, set[str]] | None = None,
) -> Iterator[Process]:
    """The processes under a tag. ``origin`` is its file, and the arguments passed to that."""
    for element, given in children(parent, scope, *ATTRIBUTES.keys() - {"param", "remap"}):
        match element.tag:
            case "arg" if given["name"] not in scope:
                if "default" not in given:
                    raise LaunchError(f"give {given['name']}:=... ({given.get('description', '')})")
                scope[given["name"]] = given["default"]
            case "let":
                scope[given["name"]] = given["value"]
            case "log":
                print(f"[launch] {given['message']}")
            case "group":
                yield from plan(element, dict(scope), scratch, origin)
            case "push-ros-namespace":
                pushed = Path("/", scope.get("ros_namespace", ""), given["namespace"])
                scope["ros_namespace"] = str(pushed)
            case "set_parameter":
                scope.setdefault("global_params", []).append((given["name"], given["value"]))
            case "set_parameters_from_file":
                scope.setdefault("global_params", []).append(given["filename"])
            case "include" if given["file"].endswith("/limbwork_bringup/scope.py"):
                view = Path(given["file"]).with_name("launch") / "view.launch.xml"
                enter = runpy.run_path(given["file"])["enter"]
                for warning in enter(*origin or (view, set(scope)), scope):
                    print(f"[launch] {warning}")
            case "include":
                passed = {x["name"]: x["value"] for _, x in children(element, scope, "arg")}
                yield from include(Path(given["file"]), passed, scope, scratch)
            case "node" if prefix := package_prefix(given["pkg"]):
                yield node_process(element, given, prefix, scope, scratch)
            case "node" if given["pkg"] in NOT_IN_WHEELS:
                print(f"[launch] not started: {given['pkg']} needs a ROS 2 installation")
            case "node":
                raise LaunchError(f"package '{given['pkg']}' not found; run: make setup")


def node_process(
    node: ElementTree.Element, given: dict[str, str], prefix: Path, scope: Scope, scratch: Path
) -> Process:
    """The words come in launch_ros's order, which decides between two values of a parameter."""
    command = [str(prefix / "lib" / given["pkg"] / given["exec"])]
    command += expand(node.get("args", ""), scope, shlex.split)
    if "ros_args" in given:
        command += ["--ros-args", *expand(node.get("ros_args", ""), scope, shlex.split)]
    command += ["--ros-args"]
    if "name" in given:
        command += ["-r", f"__node:={given['name']}"]
    owner = "/**"
    if "ros_namespace" in scope:
        command += ["-r", f"__ns:={scope['ros_namespace']}"]
        owner = str(Path(scope["ros_namespace"], given["name"])) if "name" in given else owner
    for each in scope.get("global_params", []):
        command += ["-p", ":=".join(each)] if isinstance(each, tuple) else ["--params-file", each]
    for element, values in children(node, scope, "param", "remap"):
        if element.tag == "remap":
            command += ["-r", f"{values['from']}:={values['to']}"]
        elif "from" not in values:
            text = values["value"]
            value = text if values.get("type") == "str" or not text else yaml.safe_load(text)
            with tempfile.NamedTemporaryFile("w", dir=scratch, delete=False) as file:
                yaml.safe_dump({owner: {"ros__parameters": {values["name"]: value}}}, file)
            command += ["--params-file", file.name]
        elif Path(values["from"]).is_file():
            command += ["--params-file", values["from"]]
        else:
            print(f"[launch] Parameter file path is not a file: {values['from']}")
    respawn = truth(given.get("respawn", "false"))
    delay = float(given.get("respawn_delay", 0)) if respawn else None
    ahead = shlex.split(given.get("launch-prefix", ""))
    return Process(given.get("name", given["exec"]), command, delay, ahead)


def spawn(command: list[str]) -> subprocess.Popen[bytes]:
    """Start a node as ros2 launch does: with a pipe for each output, and no other tie to it."""

    def relay(pipe: BinaryIO, output: int) -> None:
        for line in pipe:
            with contextlib.suppress(OSError):  # the terminal may be gone
                os.write(output, line)

    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    for pipe, output in ((process.stdout, 1), (process.stderr, 2)):
        threading.Thread(target=relay, args=(pipe, output)).start()
    return process


def supervise(processes: list[Process]) -> int:
    """Run until all have ended or a signal comes. Returns 1 if a process failed for good."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.append(received))
    failed, kill_at = False, None
    while any(p.running or p.start_at is not None for p in processes):
        stopping = bool(signals) and kill_at is None
        kill_at = time.monotonic() + SECONDS_TO_STOP if stopping else kill_at
        for p in processes:
            if stopping:
                p.start_at = None
            if p.running and (status := p.running.poll()) is not None:
                again = p.respawn_delay is not None and kill_at is None
                p.start_at = time.monotonic() + (p.respawn_delay or 0) if again else None
                p.running, failed = None, failed or (status != 0 and not again)
                outcome = f"has died, exit code {status}" if status else "has finished cleanly"
                with contextlib.suppress(OSError):  # the terminal may be gone
                    print(f"[{p.name}]: process {outcome}")
            elif p.running and kill_at and (stopping or time.monotonic() > kill_at):
                p.running.send_signal(signal.SIGINT if stopping else signal.SIGKILL)
            elif p.start_at is not None and time.monotonic() >= p.start_at:
                p.running, p.start_at = spawn(p.prefix + p.command), None
                print(f"[{p.name}]: process started with pid [{p.running.pid}]")
        time.sleep(0.05)
    return int(failed)


def main(arguments: list[str]) -> int:
    if not arguments or not all(re.fullmatch("(?s).+:=.+", argument) for argument in arguments[1:]):
        raise LaunchError("usage: tools/launch FILE [name:=value ...]")
    passed = dict(argument.split(":=", 1) for argument in arguments[1:])
    folder = Path(substitute("$(find-pkg-share limbwork_bringup)/launch", {}))
    file = Path(arguments[0]) if "/" in arguments[0] else folder / arguments[0]
    if not file.is_file():
        names = ", ".join(sorted(path.name for path in folder.glob("*.xml")))
        raise LaunchError(f"no launch file {arguments[0]}; there are: {names}")
    with tempfile.TemporaryDirectory() as scratch:
        return supervise(list(include(file, passed, {}, Path(scratch))))


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    try:
        sys.exit(main(sys.argv[1:]))
    except (LaunchError, OSError, ValueError, ElementTree.ParseError, yaml.YAMLError) as error:
        print(f"[launch] {error}", file=sys.stderr)
        sys.exit(2)
