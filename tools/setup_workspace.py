"""Install what is missing into a virtual environment, and build what has changed.

Usage: setup_workspace.py check|docs|demo|run|test|bench. Needs only the standard library.
`check` and `docs` take nothing of ROS, and build nothing. `demo` is `run` without the wait for
bytecode: Python writes that of the few modules that the demo imports.
"""

import hashlib
import importlib.util
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
BYTECODE_STAMP = VENV / "limbwork-bytecode"
REQUIREMENTS = ROOT / "requirements"
TIERS = {  # the files in requirements/ that each needs
    "check": ["run", "test"],
    "docs": ["docs"],
    "demo": ["ros-wheels", "build", "run"],
    "run": ["ros-wheels", "build", "run"],
    "test": ["ros-wheels", "build", "run", "test", "docs"],
    "bench": ["ros-wheels", "build", "run", "test", "bench"],
}
BUILT_FROM = ("src", "config", "launch", "urdf", "colcon.meta", "tools/setup_workspace.py")


def ros_installation() -> str:
    """The prefix of the sourced ROS 2 installation, or "" without one."""
    for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep):
        index = Path(prefix, "share/ament_index/resource_index/packages/rclpy")
        if prefix and index.exists() and not Path(prefix, "limbwork-wheels").exists():
            return prefix
    return ""


def check_prerequisites(ros: str, builds: bool) -> None:
    """Exit with the line that installs whatever is missing."""
    if sys.version_info < (3, 10):  # noqa: UP036 (this is the check)
        sys.exit("Limbwork needs Python 3.10 or newer. Name one: make PYTHON=python3.12 ...")
    if builds and not ros and (sys.platform, platform.machine()) != ("linux", "x86_64"):
        sys.exit(
            "The ROS 2 wheels are for x86-64 Linux only. Install ROS 2, then run:\n"
            "  source /opt/ros/<distribution>/setup.bash"
        )
    python = f"python3.{sys.version_info.minor}"
    present: dict[str, object] = {f"{python}-venv": importlib.util.find_spec("ensurepip")}
    if builds:
        present[f"{python}-dev"] = Path(sysconfig.get_path("include"), "Python.h").exists()
        present["gcc"] = shutil.which(os.environ.get("CC", "cc").split()[0])
        present["g++"] = shutil.which(os.environ.get("CXX", "c++").split()[0])
    missing = " ".join(package for package, found in present.items() if not found)
    if missing:
        sys.exit(f"Missing: {missing}. On Debian or Ubuntu, run:\n  sudo apt install {missing}")


def is_current(stamp: Path, state: str) -> bool:
    return stamp.exists() and stamp.read_text() == state


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def ask_venv(code: str) -> str:
    return subprocess.check_output([PYTHON, "-c", code], text=True).strip()


def is_usable() -> bool:
    """Whether there is an environment, and it was made in this folder."""
    made = PYTHON.exists() and (VENV / "limbwork-venv").exists()
    return made and str(VENV) in (VENV / "bin" / "activate").read_text()


def create_venv(ros: str) -> None:
    """Make the environment, afresh if it was made for another ROS or folder."""
    stamp, state = VENV / "limbwork-venv", digest(ros, VENV.resolve())
    if PYTHON.exists() and is_current(stamp, state):
        return
    print("Creating .venv" + f", with ROS 2 from {ros}" * bool(ros), flush=True)
    if stamp.exists():
        for folder in (VENV, ROOT / "build", ROOT / "install"):
            shutil.rmtree(folder, ignore_errors=True)
    shared = ["--system-site-packages"] if ros else []
    subprocess.run([sys.executable, "-m", "venv", *shared, VENV], check=True)
    if not ros:
        (VENV / "limbwork-wheels").touch()
        (VENV / "local_setup.sh").touch()  # colcon expects one in every ament prefix
    stamp.write_text(state)


def install(names: list[str], ros: str) -> None:
    """Install the named requirement files, unless that is done."""
    files = [REQUIREMENTS / f"{name}.txt" for name in names]
    pins = REQUIREMENTS / "pins.txt"
    states = {file.stem: digest(file.read_text(), pins.read_text()) for file in files}
    due = [name for name in names if not is_current(VENV / f"limbwork-{name}", states[name])]
    if not due:
        return
    print(f"Installing requirements ({', '.join(due)}); a minute or more, once", flush=True)
    BYTECODE_STAMP.unlink(missing_ok=True)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"]
    pip += [f"--requirement={file}" for file in files] + held_numpy(ros)
    pinned = subprocess.run([*pip, f"--constraint={pins}"], stderr=subprocess.PIPE, text=True)
    if re.search("ResolutionImpossible|No matching distribution", pinned.stderr):
        print("The pinned versions don't fit this Python or NumPy; taking the nearest that do")
        subprocess.run(pip, check=True)
    elif pinned.returncode:
        sys.exit(pinned.stderr)
    if "test" in due:
        install_opensim(pip, pins)
    if "ros-wheels" in names:
        mend_wheel_include_paths()
    mend_script_headers((VENV / "bin").iterdir())
    for name in due:
        (VENV / f"limbwork-{name}").write_text(states[name])


def write_bytecode() -> None:
    """On every core, where pip would use one. Files that don't compile are packages' test data."""
    if not BYTECODE_STAMP.exists():
        print("Writing their bytecode, so that programs start quickly", flush=True)
        compileall = [PYTHON, "-W", "ignore", "-m", "compileall", "-qq", "-j0", VENV / "lib"]
        subprocess.run(compileall, check=False)
        BYTECODE_STAMP.touch()


def install_opensim(pip: list[str | Path], pins: Path) -> None:
    """Add this oracle if it fits: it needs NumPy 2.1, and has wheels for few Pythons."""
    pinned = re.findall(r"^opensim==.*", pins.read_text(), re.MULTILINE)
    if subprocess.run([*pip, *pinned], capture_output=True).returncode:
        print("OpenSim could not be installed beside this Python and NumPy; its tests will skip")


def held_numpy(ros: str) -> list[str]:
    """Keep the NumPy that an installed ROS 2 was built with, where the library supports it."""
    if not ros or not importlib.util.find_spec("numpy"):
        return []
    version = importlib.import_module("numpy").__version__
    supported = tuple(map(int, version.split(".")[:2])) >= (1, 26)
    return [f"numpy=={version}" if supported else "numpy<2"]


def mend_wheel_include_paths() -> None:
    """The ROS wheels' CMake files name two include folders of the machine that built them."""
    python_include = ask_venv("import sysconfig; print(sysconfig.get_path('include'))")
    numpy_include = ask_venv("import numpy; print(numpy.get_include())")
    for file in (VENV / "share").glob("*/cmake/*.cmake"):
        text = file.read_text()
        mended = re.sub(r'/opt/python/[^;"]*/numpy/[^;"]*', lambda _: numpy_include, text)
        mended = re.sub(
            r'/opt/python/[^;"]*/include/python[^;"]*', lambda _: python_include, mended
        )
        if mended != text:
            file.unlink()  # it may be a hard link into an installer's cache
            file.write_text(mended)


def mend_script_headers(files: Iterable[Path]) -> None:
    """Linux can't start an interpreter whose path has a space, be it quoted or bare."""
    for script in (file for file in files if file.is_file() and not file.is_symlink()):
        header, _, body = script.read_bytes().partition(b"\n")
        python = os.fsdecode(header[2:].strip(b'"')) if header.startswith(b"#!") else ""
        if " " in python and Path(python).is_file():
            # Its second line is a command to the shell, and a string to Python.
            start = f'#!/bin/sh\n"exec" {shlex.quote(python)} "$0" "$@"\n'
            script.write_bytes(os.fsencode(start) + body)


def source_state() -> str:
    files = [
        file
        for name in BUILT_FROM
        for file in sorted([ROOT / name, *(ROOT / name).rglob("*")])
        if file.is_file()
        and not any(
            part.startswith(".") or part.endswith(".egg-info") or part in ("test", "__pycache__")
            for part in file.relative_to(ROOT).parts
        )
    ]
    return digest([(file, file.stat().st_mtime_ns) for file in files])


def build(ros: str) -> None:
    """Run colcon if a source changed, and write the script that tools/env.sh sources."""
    installed = ROOT / "install"
    stamp, state = installed / ".built-from", source_state()
    if is_current(stamp, state):
        return
    print("Building the workspace; its messages take most of a minute, once", flush=True)
    # colcon leaves behind the copies of files that were deleted or renamed.
    for stale in (
        "build/limbwork",
        "build/limbwork_ros",
        "install/limbwork",
        "install/limbwork_ros",
    ):
        shutil.rmtree(ROOT / stale, ignore_errors=True)
    shutil.rmtree(installed / "limbwork_bringup", ignore_errors=True)
    tools = {"PATH": [VENV / "bin"]}
    if not ros:
        tools |= {"AMENT_PREFIX_PATH": [VENV], "CMAKE_PREFIX_PATH": [VENV]}
    environment = f"export VIRTUAL_ENV={shlex.quote(str(VENV))}\n" + prepend(tools)
    colcon = "PYTHONDONTWRITEBYTECODE= python -m colcon build --base-paths src"
    colcon = colcon if ros else f"LIMBWORK_UNITY_BUILD=1 {colcon}"
    colcon += " --event-handlers desktop_notification-"
    subprocess.run(environment + colcon, shell=True, check=True, cwd=ROOT)
    for scripts in ("limbwork/bin/*", "*/lib/limbwork_ros/*"):
        mend_script_headers(installed.glob(scripts))
    # colcon's own setup.sh can't be sourced from a path with a space.
    packages = sorted(installed.glob("limbwork*"))
    workspace = {
        "PATH": [installed / "limbwork" / "bin"],
        "PYTHONPATH": sorted(installed.glob("limbwork*/**/*-packages")),
        "LD_LIBRARY_PATH": [installed / "limbwork_interfaces" / "lib"],
        "AMENT_PREFIX_PATH": packages,
        "CMAKE_PREFIX_PATH": packages,
    }
    (installed / "env.sh").write_text(environment + prepend(workspace))
    stamp.write_text(state)


def prepend(folders: dict[str, list[Path]]) -> str:
    """Shell lines that put folders at the front of search paths."""
    return "".join(
        f'export {name}={shlex.quote(os.pathsep.join(map(str, paths)))}"${{{name}:+:${name}}}"\n'
        for name, paths in folders.items()
    )


def main(tier: str) -> None:
    ros = ros_installation()
    builds = "build" in TIERS[tier]
    check_prerequisites(ros, builds)
    # A tier that needs no ROS leaves alone a workspace that was set up for another.
    if builds or not is_usable():
        create_venv(ros)
    install([name for name in TIERS[tier] if not (ros and name == "ros-wheels")], ros)
    if tier != "demo":
        write_bytecode()
    if builds:
        build(ros)


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except subprocess.CalledProcessError:
        sys.exit("Set-up stopped at the error above. Mend it and run make again to go on.")
