"""The manual is true: its examples run, and its page of nodes is what the nodes declare.

What needs no ROS is checked in src/limbwork/test/test_manual.py.
"""

import shutil
import subprocess
import sys

import pytest

from graph import ROOT
from tutorials import TUTORIALS, follow, script_of

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
WITH_EXAMPLES = [page for page in PAGES if script_of(page) and page not in TUTORIALS]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    for folder in ("config", "urdf"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    follow(page, tmp_path)  # which raises, with all that was printed, if one fails


def test_the_page_of_nodes_is_what_they_declare():
    command = [sys.executable, ROOT / "tools" / "update_manual.py", "--check", "nodes.md"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=800)
    assert done.returncode == 0, done.stderr
