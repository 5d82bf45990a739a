import csv
import shutil

import pytest
import yaml

from limbwork.study import run_study, write_example


class Folder:
    """A study's folder, with short ways to change it and to look at its results."""

    def __init__(self, path):
        self.path, self.file, self.results = path, path / "study.yaml", path / "results"

    def set(self, **settings):
        merged = yaml.safe_load(self.file.read_text()) | settings
        self.file.write_text(yaml.safe_dump({k: v for k, v in merged.items() if v is not None}))

    def summary(self):
        with (self.results / "summary.csv").open(encoding="utf-8-sig") as stream:
            return {f"{row['participant']}/{row['trial']}": row for row in csv.DictReader(stream)}

    def files(self, measure=lambda path: path.read_bytes()):
        found = (path for path in self.results.rglob("*") if path.is_file())
        return {str(p.relative_to(self.results)): measure(p) for p in found if p.name != ".lock"}

    def copy(self, to):
        return Folder(shutil.copytree(self.path, to))


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    """The example, with static scaling and a fit frame by frame: the steps' defaults."""
    file = write_example(tmp_path_factory.mktemp("example") / "study")
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join(x for x in lines if not x.startswith(("from_motion", "whole_trial"))))
    return Folder(file.parent)


@pytest.fixture(scope="session")
def finished(pristine, tmp_path_factory):
    """The example after a run. Don't change it."""
    folder = pristine.copy(tmp_path_factory.mktemp("finished") / "study")
    run_study(folder.file)
    return folder


@pytest.fixture
def example(pristine, tmp_path):
    return pristine.copy(tmp_path / "my study" / "study")
