"""A program that was written against a release keeps working."""

from pathlib import Path

import pytest
from released_surface import surface

REQUIRED = " is required"


@pytest.mark.parametrize(
    "stored", sorted(Path(__file__).parent.glob("*/surface.txt")), ids=lambda path: path.parent.name
)
def test_no_name_argument_default_or_flag_is_lost(stored):
    released = stored.read_text(encoding="utf-8").splitlines()
    lines, absent = surface()
    promised = {x for x in released if not x.endswith(REQUIRED) and not x.startswith(absent)}
    assert len(promised) > 1000
    assert sorted(promised - set(lines)) == []

    demands = {line for line in lines if line.endswith(REQUIRED)} - set(released)
    callees = {
        line: line.partition("(")[0].split(" -")[0].split(" argument")[0] for line in demands
    }
    assert sorted(line for line, callee in callees.items() if callee in released) == []
