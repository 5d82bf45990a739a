"""Expanding xacro, in a process of its own: its macros and expressions can run without end.

Run as a script, this module is that process.
"""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

_SECONDS = 20
_MEMORY_BYTES = 2**30


def expand_xacro(path: str | os.PathLike[str], arguments: Mapping[str, object]) -> str:
    """The URDF that a xacro file stands for. The files that it drew on are noted as inputs."""
    from limbwork._core import import_extra, note_inputs
    from limbwork.errors import FileError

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
    if done.returncode:
        raise FileError(path, f"xacro can't expand it: {done.stderr.strip()[-600:]}")
    urdf, included = json.loads(done.stdout)
    note_inputs(*included)
    return str(urdf)


def find_package(name: str, start: Path) -> str:
    """A package's folder: the installed one, or else a folder so named above or beside the file."""
    with contextlib.suppress(ImportError, LookupError, OSError, ValueError):
        from ament_index_python.packages import get_package_share_directory

        return get_package_share_directory(name)
    for folder in start.resolve().parents:
        if (folder / name).is_dir():
            return str(folder / name)
    raise LookupError(f"package '{name}' was not found; source its workspace")


def _main() -> None:
    path, arguments, sys.path[:] = json.load(sys.stdin)
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    import xacro
    from xacro import substitution_args

    substitution_args._eval_find = lambda name: find_package(name, Path(path))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            document = xacro.process_file(path, mappings=arguments)
        json.dump([document.toxml(), xacro.all_includes], sys.stdout)
    except Exception as error:  # noqa: BLE001 (an expression may raise anything)
        endless = isinstance(error, RecursionError) or "recursion depth" in str(error)
        sys.exit("its includes or macros form a loop" if endless else str(error) or repr(error))


if __name__ == "__main__":
    _main()
