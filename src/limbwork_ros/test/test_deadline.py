"""A node ends though DDS hangs in its teardown, holding the GIL."""

import subprocess
import sys

import pytest

CODE = """
import ctypes, sys
from limbwork_ros._deadline import ending_within
with ending_within(1, {status}):
    ctypes.PyDLL(None).sleep({within})
ctypes.PyDLL(None).sleep(2)
sys.exit(7)
"""


@pytest.mark.parametrize(("status", "within", "expected"), [(0, 50, 0), (2, 50, 2), (0, 0, 7)])
def test_only_a_block_that_outlasts_its_time_ends_the_process(status, within, expected):
    command = [sys.executable, "-c", CODE.format(status=status, within=within)]
    assert subprocess.run(command, timeout=40).returncode == expected
