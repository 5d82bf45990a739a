"""Run a page of the manual as its reader would, for the tests and the manual's pictures."""

import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TUTORIALS = sorted((ROOT / "docs" / "tutorials").glob("*.md"))
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def script_of(page: Path) -> str:
    """A page's `python` and `sh` blocks, in order, as one program."""
    shell = "import subprocess; subprocess.run(['bash', '-euc', {!r}], check=True)\n"
    blocks = BLOCK.findall(page.read_text())
    return "".join(
        code if kind == "python" else shell.format(code)
        for kind, code in blocks
        if kind in ("python", "sh")
    )


def follow(
    page: Path, folder: Path, python: str | Path = sys.executable, env: Mapping | None = None
) -> str:
    """Run a page in `folder`, and return all that it printed."""
    command = [python, "-u", "-c", script_of(page)]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, cwd=folder, env=env, text=True, timeout=800, **output)
    if done.returncode:
        raise RuntimeError(f"{page} failed:\n{done.stdout}")
    return done.stdout


def figure_of(page: Path, folder: Path) -> tuple[Path, Path]:
    """The picture that a page shows, and the file in `folder` that it says the reader gets."""
    (name,) = re.findall(r"!\[.*?\]\((.*?)\)", page.read_text())
    (path,) = set(re.findall(rf"`((?:\S+/)?{re.escape(name)})`", page.read_text()))
    return page.with_name(name), folder / path
