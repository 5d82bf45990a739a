"""Each tutorial runs in an empty folder, from a wheel and from a git URL, and leaves its figure.

The installs borrow their dependencies and the kernel cache from the Python that runs the tests,
so nothing is downloaded. Limbwork itself can come only from the install.
"""

import os
import re
import shutil
import site
import subprocess
import sysconfig
import venv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tutorials import ROOT, TUTORIALS, figure_of, follow

# Without PYTHONPATH and the like, which lead to the checkout and to ROS.
KEPT = "HOME", "LANG", "TMPDIR", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "OMP_NUM_THREADS"


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    """The Python of a new environment that has Limbwork, and the variables that activate it."""
    folder = tmp_path_factory.mktemp(request.param)
    source, prefix = folder / "source", folder / "venv"
    python = prefix / "bin" / "python"
    env = {name: os.environ[name] for name in KEPT if name in os.environ}
    env |= {"PATH": os.pathsep.join([str(python.parent), os.defpath]), "OPENBLAS_NUM_THREADS": "1"}

    def run(*command):
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    venv.create(prefix, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "posix_prefix", {"base": prefix}))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))

    # A copy, so that edits count before they are committed, and pip builds nothing in the checkout.
    shutil.copytree(ROOT / "src", source / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for file in filter(Path.is_file, ROOT.iterdir()):
        if file.name != ".git":  # a file in a worktree
            shutil.copy(file, source)
    pip, offline = (python, "-m", "pip"), ("--no-index", "--no-deps", "--no-build-isolation")
    if request.param == "wheel":
        run(*pip, "wheel", *offline, source)
        (target,) = folder.glob("limbwork-*.whl")
    else:
        git = "git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"
        run(*git, "init")
        run(*git, "add", ".")
        run(*git, "-c", "commit.gpgsign=false", "commit", "--no-verify", "-m", "Everything")
        target = f"git+{source.as_uri()}"
    run(*pip, "install", *offline, "--ignore-installed", target)
    shutil.rmtree(source)

    found = run(python, "-c", "import limbwork; print(limbwork.__file__)").strip()
    assert Path(found).is_relative_to(prefix)
    assert shutil.which("limbwork", path=env["PATH"]) == str(python.with_name("limbwork"))
    return python, env


def blurred(path):
    """A picture's colours on a coarse grid, where another font or other noise hardly shows."""
    with Image.open(path) as picture:
        return np.asarray(picture.convert("RGB").resize((32, 32), Image.Resampling.BOX), float)


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorial_gives_what_its_page_shows(installed, page, tmp_path):
    printed = follow(page, tmp_path, *installed)
    for quoted in re.findall(r"ends\s+(?:in|with)\s+`(.*?)`", page.read_text()):
        assert quoted in printed
    shown, made = map(blurred, figure_of(page, tmp_path))
    likeness = np.corrcoef(shown.ravel(), made.ravel())[0, 1]
    assert likeness > 0.8, "if the figure is meant to change, run tools/tutorial_pictures.py"
