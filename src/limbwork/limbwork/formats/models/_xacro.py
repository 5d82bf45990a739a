"""Expanding xacro, in a process of its own: its macros and expressions can run without end.

Run as a script, this module is that process.
"""

import contextlib
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

_SECONDS = 20
_MEMORY_BYTES = 2**30
_LACKS_ARGUMENT = 3  # the process's exit status; it then prints the argument's name

Arguments = Mapping[str, object] | str | None


def named_arguments(arguments: Arguments) -> Mapping[str, object]:
    """xacro's arguments by name. Text is split as a shell and then xacro would split it."""
    from limbwork.errors import LimbworkError

    if not isinstance(arguments, str):
        return arguments or {}
    remedy = "write name:=value for each, with spaces between them and quotes around a space"
    try:
        words = shlex.split(arguments)
    except ValueError as error:
        raise LimbworkError(f"the xacro arguments `{arguments}`: {error}; {remedy}") from None
    named = {}
    for word in words:
        name, sign, value = map(str.strip, word.partition(":="))
        if not (name and sign):
            raise LimbworkError(f"`{word}` is not a xacro argument; {remedy}")
        named[name] = value
    return named


def expand_xacro(path: str | os.PathLike[str], given: Arguments) -> str:
    """The URDF that a xacro file stands for. The files that it drew on are noted as inputs."""
    from limbwork._core import import_extra, note_inputs
    from limbwork.errors import FileError, unknown_name
    from limbwork.formats._complaints import warn_in

    arguments = named_arguments(given)
    import_extra("xacro", "Reading a xacro file")
    job = [os.fspath(path), {name: str(value) for name, value in arguments.items()}, sys.path]
    try:
        done = subprocess.run(
            [sys.executable, "-I", "-X", "utf8", __file__],
            input=json.dumps(job),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        problem = f"xacro did not finish in the limit of {_SECONDS} s; look for an endless macro"
        raise FileError(path, problem) from None
    if done.returncode == _LACKS_ARGUMENT:
        raise FileError(path, _lacking(done.stdout.strip(), path, given))
    if done.returncode:
        raise FileError(path, f"xacro can't expand it: {done.stderr.strip()[-600:]}")
    urdf, included, asked = json.loads(done.stdout)
    for name in (each for each in arguments if each not in asked):
        problem = f"ignored: {unknown_name('xacro argument', name, asked)}"
        warn_in(path, "xacro-argument-unused", problem, argument=name)
    note_inputs(*included)
    return str(urdf)


def _lacking(name: str, path: str | os.PathLike[str], given: Arguments) -> str:
    """Word the want of an argument. A caller with an `xacro_args` setting passes it, even empty."""
    from limbwork.errors import option

    if given:
        remedy = f"Add {name}:=VALUE to the xacro arguments"
    elif given == "":
        remedy = f"Give {name}:=VALUE in {option('xacro_args')}"
    else:
        command = f"xacro {shlex.quote(os.fspath(path))} {name}:=VALUE > robot.urdf"
        remedy = f"Use the URDF that `{command}` writes"
    return (
        f"the argument '{name}' has no value. {remedy}, or declare a default ahead of its use: "
        f'<xacro:arg name="{name}" default="VALUE"/>'
    )


def find_package(name: str, start: Path) -> str:
    """A package's folder: the installed one, or else a folder so named above or beside the file."""
    with contextlib.suppress(ImportError, LookupError, OSError, ValueError):
        from ament_index_python.packages import get_package_share_directory

        return get_package_share_directory(name)
    for folder in start.resolve().parents:
        if (folder / name).is_dir():
            return str(folder / name)
    raise LookupError(f"package '{name}' was not found; source its workspace")


class _Watched(dict[str, str]):
    """Arguments that note which names are looked up, as xacro passes over a misspelt one."""

    def __init__(self, given: Mapping[str, str]) -> None:
        super().__init__(given)
        self.asked: list[object] = []

    def __contains__(self, name: object) -> bool:
        self.asked.append(name)
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked.append(name)
        return super().__getitem__(name)


def _exit_status(error: Exception, arguments: _Watched) -> str | int:
    if isinstance(error, RecursionError) or "recursion depth" in str(error):
        return "its includes or macros form a loop"
    name = arguments.asked[-1] if arguments.asked else None
    if name and name not in arguments and str(name) in str(error):
        print(name)
        return _LACKS_ARGUMENT
    return str(error) or repr(error)


def _main() -> None:
    path, given, sys.path[:] = json.load(sys.stdin)
    arguments = _Watched(given)
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    import xacro
    from xacro import substitution_args

    substitution_args._eval_find = lambda name: find_package(name, Path(path))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            document = xacro.process_file(path, mappings=arguments)
        json.dump(
            [document.toxml(), xacro.all_includes, sorted(map(str, {*arguments.asked}))], sys.stdout
        )
    except Exception as error:  # noqa: BLE001 (an expression may raise anything)
        sys.exit(_exit_status(error, arguments))


if __name__ == "__main__":
    _main()
