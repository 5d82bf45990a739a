"""Fixtures for the tests of the running system. Each test has a DDS domain to itself."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

import pytest
import rclpy
import yaml
from filelock import FileLock

import launch_stand_in
from graph import ROOT, Probe, Started
from private_domain import private_domain

MOCAP4R2 = {
    "msg/Marker.msg": "int8 USE_NAME=0\nint8 USE_INDEX=1\nint8 USE_BOTH=2\nint8 id_type\n"
    "int32 marker_index\nstring marker_name\ngeometry_msgs/Point translation\n",
    "msg/Markers.msg": "std_msgs/Header header\nuint32 frame_number\nMarker[] markers\n",
}


@pytest.fixture(autouse=True)
def turn(request, tmp_path_factory):
    """Under pytest-xdist, keep the other workers waiting while a test marked `alone` runs."""
    shared = tmp_path_factory.getbasetemp().parent
    with (shared / "running.lock").open("w") as running:
        with FileLock(shared / "next.lock"):  # or a stream of others could keep it out for good
            is_alone = request.node.get_closest_marker("alone")
            fcntl.flock(running, fcntl.LOCK_EX if is_alone else fcntl.LOCK_SH)
        yield


@pytest.fixture
def probe():
    """A `Probe` in a private domain, which every process that the test starts shares."""
    with private_domain() as domain:
        context = rclpy.Context()
        rclpy.init(context=context, domain_id=domain)
        node = Probe(context)
        yield node
        node.spinner.shutdown()
        node.destroy_node()
        rclpy.shutdown(context=context)


@pytest.fixture
def start(probe, tmp_path):
    """Start a command. If it still runs when the test ends, it must stop cleanly."""

    def start_command(*command):
        probe.started.append(Started(command, tmp_path / f"process_{len(probe.started)}.log"))
        return probe.started[-1]

    yield start_command
    try:
        for started in probe.started:
            if started.process.poll() is None:
                started.stop()
    finally:
        for started in probe.started:
            started.kill()


@pytest.fixture
def launch(start):
    """`launch("ankle.launch.xml", geometry=path)`, through `tools/launch`."""
    return lambda file, /, **arguments: start(
        ROOT / "tools" / "launch", file, *(f"{k}:={v}" for k, v in arguments.items())
    )


@pytest.fixture
def planned(tmp_path, monkeypatch):
    """The commands that a launch file would run, by executable, were every package installed."""
    index = tmp_path / "share" / "ament_index" / "resource_index" / "packages"
    index.mkdir(parents=True)
    for package in ("rviz2", "robot_state_publisher"):
        (index / package).touch()
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=":")

    def commands(path, /, **arguments):
        found, passed = {}, {name: str(value) for name, value in arguments.items()}
        for process in launch_stand_in.include(path, passed, {}, tmp_path):
            found.setdefault(Path(process.command[0]).name, []).append(process.command)
        return found

    return commands


@pytest.fixture
def run_node(start, probe, tmp_path):
    """`run_node("dynamics", model=path)`: one executable with these parameters."""

    def run(executable, *ros_arguments, **parameters):
        prefixes = os.environ["AMENT_PREFIX_PATH"].split(os.pathsep)
        paths = (Path(prefix, "lib", "limbwork_ros", executable) for prefix in prefixes)
        command = [next(path for path in paths if path.exists()), "--ros-args", *ros_arguments]
        if parameters:
            plain = {k: str(v) if isinstance(v, Path) else v for k, v in parameters.items()}
            file = tmp_path / f"parameters_{len(probe.started)}.yaml"
            file.write_text(yaml.safe_dump({"/**": {"ros__parameters": plain}}))
            command += ["--params-file", file]
        return start(*command)

    return run


@pytest.fixture
def mocap4r2(request, monkeypatch):
    """Give the nodes a package with the layout of mocap4r2_msgs. It is built once, and kept."""
    folder = request.config.cache.mkdir(f"mocap4r2_{sys.implementation.cache_tag}")
    with FileLock(folder / "lock"):
        if not (folder / "built").exists():
            _build_mocap4r2(folder)
    prefix = folder / "install"
    modules = next(prefix.rglob("mocap4r2_msgs/__init__.py")).parents[1]
    for variable, path in (("PYTHONPATH", modules), ("LD_LIBRARY_PATH", prefix / "lib")):
        monkeypatch.setenv(variable, str(path), prepend=os.pathsep)


def _build_mocap4r2(folder):
    source, ours = folder / "source", ROOT / "src" / "limbwork_interfaces"
    (source / "msg").mkdir(parents=True, exist_ok=True)
    boilerplate = {name: (ours / name).read_text() for name in ("CMakeLists.txt", "package.xml")}
    for name, text in {**boilerplate, **MOCAP4R2}.items():
        (source / name).write_text(text.replace("limbwork_interfaces", "mocap4r2_msgs"))
    build = [sys.executable, "-m", "colcon", "build", "--merge-install", "--paths", source]
    build += ["--event-handlers", "desktop_notification-"]
    build += ["--cmake-args", f"-DPython3_EXECUTABLE={sys.executable}", "-DBUILD_TESTING=OFF"]
    subprocess.run(build, cwd=folder, check=True, timeout=500)
    (folder / "built").touch()
