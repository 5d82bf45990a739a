"""Fixtures shared by every package's tests."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

REFERENCE = Path(__file__).resolve().parent.parent / "shared" / "reference"

# Seeded, and with no deadline: a first example may have to compile its kernel.
settings.register_profile("limbwork", derandomize=True, deadline=None, database=None)
settings.load_profile("limbwork")


@pytest.fixture(scope="session")
def reference():
    """The folder of real models and recordings, with what the peers compute for them."""
    if not REFERENCE.is_dir():
        required = os.environ.get("LIMBWORK_REQUIRE_REFERENCE") == "1"
        (pytest.fail if required else pytest.skip)(f"no reference data in {REFERENCE}")
    return REFERENCE


@pytest.fixture(scope="session")
def opensim():
    """The oracle, silenced."""
    module = pytest.importorskip("opensim")
    module.Logger.removeFileSink()
    module.Logger.setLevelString("off")
    return module


@pytest.fixture(scope="session")
def run_limbwork():
    """Run the `limbwork` command in a process of its own, and check its exit status."""

    def run(*arguments, status=0, cwd=None):
        command = [sys.executable, "-m", "limbwork", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=500, cwd=cwd)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def call_limbwork(tmp_path, monkeypatch, capsys):
    """Run a command line in this process, in `tmp_path`; check its status and give its output."""
    from limbwork.cli import main

    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        with pytest.raises(SystemExit) as ending:
            main(line.split() if isinstance(line, str) else [*map(str, line)])
        printed = "".join(capsys.readouterr())
        assert ending.value.code == status, printed
        return printed

    return call


@pytest.fixture(scope="session")
def open_page():
    """`with open_page(address) as page`: a browser view in headless Chromium."""
    import headless

    if not headless.CHROMIUM:
        required = os.environ.get("LIMBWORK_REQUIRE_REFERENCE") == "1"
        (pytest.fail if required else pytest.skip)(headless.INSTALL)
    return headless.open_page
