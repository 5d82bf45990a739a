import contextlib
import csv
import re
import shutil

import pytest
import yaml

from limbwork.study import run_study, write_example


def undated(path):
    """A file's bytes, less the report's date, since a test may run over midnight."""
    return re.sub(rb"<time .*?</time>", b"", path.read_bytes())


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

    def files(self, measure=undated):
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
def open_report(open_page):
    """`open_report(path, width)`: the file in Chromium, offline. It may not fetch or throw."""
    from playwright.sync_api import sync_playwright

    import headless

    def point_at(figure, time):
        """What the page says with the pointer on this time of a chart."""
        figure.evaluate("x => x.scrollIntoView({block: 'center'})")
        canvas = figure.locator("canvas")
        x = canvas.evaluate("(c, x) => Chart.getChart(c).scales.x.getPixelForValue(x)", time)
        canvas.hover(position={"x": x, "y": 50})
        return figure.page.locator("#readout:visible").inner_text()

    def opened(path, width=1280):
        page = browser.new_page(viewport={"width": width, "height": 700}, offline=True)
        page.set_default_timeout(120_000)
        page.on("pageerror", faults.append)
        page.on("request", lambda x: x.is_navigation_request() or faults.append(x.url))
        page.goto(path.as_uri())
        page.point_at = point_at
        return page

    faults = []
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=headless.CHROMIUM, args=flags)
        with contextlib.closing(browser):
            yield opened
    assert not faults


@pytest.fixture
def example(pristine, tmp_path):
    return pristine.copy(tmp_path / "my study" / "study")
