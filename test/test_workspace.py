"""The workspace's own checks and set-up."""

import re
import shutil
import subprocess
import sys

import pytest

import setup_workspace
from graph import ROOT
from setup_workspace import mend_script_headers


def test_a_tier_that_needs_no_ros_keeps_a_workspace_of_another_ros(tmp_path):
    shutil.copytree(ROOT / "requirements", tmp_path / "requirements")
    (tmp_path / "requirements" / "docs.txt").write_text("")
    (tmp_path / "tools").mkdir()
    script = shutil.copy(setup_workspace.__file__, tmp_path / "tools")
    subprocess.run([sys.executable, script, "docs"], check=True, timeout=300)
    (tmp_path / ".venv" / "limbwork-venv").write_text("made for another ROS")
    (tmp_path / "install").mkdir()
    subprocess.run([sys.executable, script, "docs"], check=True, timeout=300)
    assert (tmp_path / "install").exists()


@pytest.mark.parametrize("quote", ["", '"'], ids=["pip", "setuptools"])
def test_a_script_runs_though_its_interpreters_path_has_a_space(tmp_path, quote):
    python = tmp_path / "Anna's $clone" / "python"
    python.parent.mkdir()
    python.symlink_to(sys.executable)
    script, binary = python.with_name("script"), python.with_name("binary")
    script.write_text(f"#!{quote}{python}{quote}\nimport sys; print(sys.argv[1:])\n")
    script.chmod(0o755)
    binary.write_bytes(b"\x7fELF\xff\n")
    for _ in range(2):
        mend_script_headers(python.parent.iterdir())
    assert subprocess.check_output([script, "a b"], text=True, timeout=60) == "['a b']\n"
    assert binary.read_bytes() == b"\x7fELF\xff\n"


def test_on_a_robot_each_dependency_comes_from_rosdep_or_from_the_manual_s_pip_line():
    needed = re.search(r"\ndependencies = \[(.*?)\]", (ROOT / "pyproject.toml").read_text(), re.S)
    package = (ROOT / "src/limbwork/package.xml").read_text()
    manual = (ROOT / "docs/install.md").read_text()
    supplied = re.findall("<exec_depend>python3-(.*)<", package) + re.findall(r"'(\S+)>=", manual)
    assert {*re.findall('"(.*)>=', needed[1])} - {*supplied} == set()


def test_the_import_linter_catches_private_imports_and_cycles(tmp_path):
    pytest.importorskip("importlinter")
    for package in ("limbwork", "limbwork_ros"):
        shutil.copytree(ROOT / "src" / package / package, tmp_path / package)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    private = {
        "limbwork_ros.dynamics": "limbwork._core",
        "limbwork_ros.drawing": "limbwork.view._scene",
        "limbwork.ankle._map": "limbwork._core._checks",
    }
    for importer, imported in {**private, "limbwork.ankle._table": "limbwork.ankle._leg"}.items():
        with (tmp_path / f"{importer.replace('.', '/')}.py").open("a") as file:
            file.write(f"import {imported}\n")
    lint = "from importlinter.cli import lint_imports; exit(lint_imports(no_cache=True))"
    done = subprocess.run(
        [sys.executable, "-c", lint], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    words = " ".join(done.stdout.split())
    assert done.returncode == 1 and "No import cycles BROKEN" in words, done.stdout + done.stderr
    assert all(f"{importer} -> {imported} " in words for importer, imported in private.items())
