"""One declaration serves the command and Python; a warning is data."""

import ast
import contextlib
import json
import pickle
import re
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import limbwork
from limbwork import LimbworkError, LimbworkWarning, Series, accepting, tools
from limbwork._core import CODES
from limbwork.cli import info_command, mechanism_command, run_command, view_command
from limbwork.formats import read_markers, write_markers

SOURCES = {x: ast.parse(x.read_bytes()) for x in Path(limbwork.__file__).parent.rglob("*.py")}
SETTINGS = [(step, each) for step in tools.STEPS for each in tools.declared(step.settings).values()]
KEYS = {key for _, each in SETTINGS for key in each.keys}
MECHANISM_FLAGS = {
    x.name for each in mechanism_command.command.commands.values() for x in each.params
}
TOOLS = {"scale": "ScaleTool", "ik": "InverseKinematicsTool", "id": "InverseDynamicsTool"}


def first_arguments(*functions):
    calls = (x for tree in SOURCES.values() for x in ast.walk(tree) if isinstance(x, ast.Call))
    named = (x.args[0] for x in calls if getattr(x.func, "id", "") in functions)
    return {each.value for each in named if isinstance(each, ast.Constant)}


def test_every_code_is_in_the_table_and_in_use():
    assert first_arguments("warn", "doubt") <= CODES.keys()
    trees = (tree for path, tree in SOURCES.items() if path.name != "_codes.py")
    texts = {x.value for tree in trees for x in ast.walk(tree) if isinstance(x, ast.Constant)}
    assert CODES.keys() <= texts
    elsewhere = {None, "ground_reactions", "substeps", "force_velocity"}  # a study's, an Arm's
    assert {kind.setting for kind in CODES.values()} - KEYS - MECHANISM_FLAGS == elsewhere


def test_no_message_below_the_tools_spells_a_flag_itself():
    commands = info_command, run_command, view_command
    own = {each.name for x in commands for each in x.command.params}
    assert first_arguments("option") <= KEYS | MECHANISM_FLAGS | own
    found = []
    for path, tree in SOURCES.items():
        docs = {id(x.value) for x in ast.walk(tree) if isinstance(x, ast.Expr)}
        texts = (x for x in ast.walk(tree) if isinstance(x, ast.Constant) and id(x) not in docs)
        if path.parent.name not in ("cli", "tools") and path.name != "_video.py":  # Chromium's
            # Another program's command has that program's flags.
            ours = (
                re.sub("'rosbags-convert [^']*'|pip install .*", "", str(x.value)) for x in texts
            )
            found += [f"{path.name}: {text}" for text in ours if re.search("--[a-z]{2}", text)]
    assert found == []


@pytest.mark.parametrize(
    ("step", "setting"),
    [
        pytest.param(*x, id=f"{x[0].name} {x[1].name}")
        for x in SETTINGS
        if x[1].tag and x[0].name in TOOLS
    ],
)
def test_a_tag_is_one_that_the_setup_reader_takes(step, setting, tmp_path):
    def is_taken(*tags):
        text = "".join(f"<{tag}>" for tag in tags) + "".join(f"</{tag}>" for tag in reversed(tags))
        (tmp_path / "setup.xml").write_text(text)
        with warnings.catch_warnings(), contextlib.suppress(LimbworkError, LimbworkWarning):
            warnings.simplefilter("error")  # a stranger is refused, or ignored with a warning
            return step.settings(setup=tmp_path / "setup.xml").merged

    parts = [(), ("GenericModelMaker",), ("ModelScaler",), ("MarkerPlacer",)]
    assert any(is_taken(TOOLS[step.name], *part, setting.tag) for part in parts)
    assert not is_taken(TOOLS[step.name], f"{setting.tag}s")


def test_help_loads_neither_numpy_nor_numba():
    command = [sys.executable, "-X", "importtime", "-m", "limbwork", "ik", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    assert "--steadiness" in done.stdout and not re.search("numpy|numba|pydantic", done.stderr)


def test_reading_files_loads_no_compiler():
    command = [sys.executable, "-X", "importtime", "-c", "import limbwork.formats"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    assert "limbwork.model" in done.stderr and "numba" not in done.stderr


def test_a_released_function_is_the_tools_own_and_goes_to_a_worker():
    assert pickle.loads(pickle.dumps(limbwork.tracking.run_ik)) is tools.run_ik


@pytest.fixture
def zeros(tmp_path):
    positions = np.ones((5, 2, 3))
    positions[2, 1] = 0
    write_markers(tmp_path / "zeros.trc", Series(np.arange(5) / 10, ["hip", "toe"], positions, "m"))
    return tmp_path / "zeros.trc"


def test_a_warning_has_its_code_values_and_setting(zeros):
    with pytest.warns(LimbworkWarning, match="--keep-zeros") as caught:
        read_markers(zeros)
    warning = pickle.loads(pickle.dumps(caught[0].message))
    assert (warning.code, warning.setting) == ("zero-markers", "keep_zeros")
    assert "toe" in json.dumps(warning.values)


def test_a_caller_accepts_a_warning_by_its_code(zeros, call_limbwork):
    assert "[zero-markers]" in call_limbwork("convert zeros.trc a.csv")
    assert "warning" not in call_limbwork("convert zeros.trc a.csv --accept zero-markers")
    assert "Did you mean 'zero-markers'" in call_limbwork("info zeros.trc --accept zero-marker", 2)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        tools.run_convert(zeros, "a.csv", accept=["zero-markers"])
        with accepting("zero-markers"):
            read_markers(zeros)
        with accepting("size"), pytest.raises(LimbworkWarning):
            read_markers(zeros)
    with pytest.raises(LimbworkError, match="unknown warning code"), accepting("zeros"):
        pass
