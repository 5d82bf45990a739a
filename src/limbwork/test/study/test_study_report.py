"""The report, as a browser with no network shows it."""

import csv
import datetime
import re
import shutil

import numpy as np
import pytest

from limbwork.formats import read_motion
from limbwork.study import run_study, write_example
from limbwork.study._charts import Bars, Line, Panel, Shade, _decimals, packed
from limbwork.study._trial_charts import _read

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=fail()>\"'&amp;"
TICKS = "(c, axis) => Chart.getChart(c).scales[axis].ticks.map((x) => x.label)"


@pytest.fixture(scope="module")
def result(finished, tmp_path_factory):
    """The example, with a trial that fails and a doubtful one whose name looks like markup."""
    study = finished.copy(tmp_path_factory.mktemp("report") / "study")
    data = study.path / "data" / "P2"
    shutil.copy(data / "squat.trc", data / f"{MARKUP}.trc")
    (data / "zz.trc").write_text("not markers")
    return run_study(study.file, jobs=1)


@pytest.mark.parametrize("width", [1280, 500])
def test_it_opens_with_its_date_and_what_needs_attention_and_fits(result, open_report, width):
    page = open_report(result.report, width)
    written = datetime.date.fromisoformat(page.locator("header time").inner_text())
    assert datetime.date.today() - written <= datetime.timedelta(days=1)
    assert page.locator("h2").all_inner_texts() == ["What needs attention", "Trials"]
    assert page.locator(".worst a").all_inner_texts() == ["P2 / zz", f"P2 / {MARKUP}"]
    assert not page.locator("img").count()
    cells = page.locator(".trials td:visible").evaluate_all(
        "all => all.map((x) => [x.getBoundingClientRect().right, x.scrollWidth - x.clientWidth])"
    )
    assert len(cells) > 50 and all(right <= width and not spilt for right, spilt in cells)
    assert page.locator(".trials td:last-child").first.bounding_box()["width"] > 300
    for row in (3, 5, 0, 0):  # the same link again has no new address to go by
        link = page.locator(".trials td a").nth(row)
        link.click()
        page.locator("details[open]:target :is(.bars, li)").first.wait_for()
        heading = page.locator("details:target summary")
        page.wait_for_function(
            "x => (y => 40 < y && y < 60)(x.getBoundingClientRect().top)",
            arg=heading.element_handle(),
        )
        assert heading.inner_text().startswith(link.inner_text())
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_chart_has_ticks_and_the_true_values_and_is_drawn_only_in_view(result, open_report):
    page = open_report(result.report)
    page.locator(".trials a", has_text="P1 / squat").click()
    trial = page.locator("details:target")
    knee = trial.locator("figure", has_text="knee_flexion_r").first
    files = next(x.files for x in result.trials if (x.participant, x.trial) == ("P1", "squat"))
    raw, smoothed = (
        np.degrees(read_motion(files[kind])["knee_flexion_r"]) for kind in ("motion", "smoothed")
    )
    said = " ".join(page.point_at(knee, 0.5).split())
    frame = round(100 * float(said.split()[0]))
    assert abs(frame - 50) <= 1
    assert said == f"{frame / 100:.2f} s smoothed {smoothed[frame]:.1f} ° raw {raw[frame]:.1f} °"
    assert f"{smoothed.min():.1f} to {smoothed.max():.1f} °" in knee.inner_text()
    ticks = np.array(knee.locator("canvas").evaluate(TICKS, "y"), float)
    assert len(ticks) > 3 and not (ticks % 10).any() and not np.diff(ticks, 2).any()
    assert ticks[0] <= raw.min() and raw.max() <= ticks[-1]
    headings = "Angles|Moments|Root residuals|Marker errors|RMS error of each marker|Time on limits"
    assert [re.match(headings, x)[0] for x in trial.locator("h3").all_inner_texts()] == [
        *headings.split("|")
    ]
    assert trial.locator("figure").count() > 50 > page.locator("canvas").count()


def test_the_groups_curves_come_before_the_trials_and_are_the_tables(open_report, tmp_path):
    result = run_study(write_example(tmp_path / "walks", gait=True), jobs=1)
    with result.summary.with_name("gait_curves.csv").open() as stream:
        rows = [
            x for x in csv.DictReader(stream) if (x["condition"], x["percent"]) == ("fast", "75")
        ]
    people = [
        np.mean([float(x["knee_flexion_deg"]) for x in rows if x["participant"] == name])
        for name in {x["participant"] for x in rows}
    ]
    for width in (1280, 400):
        page = open_report(result.report, width)
        sections = page.locator("h2").all_inner_texts()
        assert sections[1:] == [
            "Gait: left and right",
            "Gait by condition",
            "Gait by group",
            "Trials",
        ]
        said = page.point_at(page.locator("#gait2 figure", has_text="knee flexion").first, 75)
        assert f"fast {np.mean(people):.1f} ± {np.std(people, ddof=1):.1f} °" in said
        assert page.locator(".wide").evaluate_all(
            "all => all.every((x) => x.scrollWidth <= x.clientWidth)"
        )


def test_a_cause_filters_the_trials_and_a_heading_sorts_them(result, open_report):
    page = open_report(result.report)
    shown = page.locator(".trials td:first-child:visible")
    page.locator(".causes a").nth(1).click()
    assert shown.all_inner_texts() == [f"P2 / {MARKUP}"]
    page.get_by_role("searchbox").fill("p1 ok")
    page.get_by_role("button", name="Trial").click()
    assert shown.all_inner_texts() == ["P1 / reach", "P1 / squat"]
    page.locator(".worst a").first.click()  # to a trial that the filter hides
    page.locator("details[open]:target").wait_for()


@pytest.mark.parametrize(("size", "decimals"), [(100.0, [0, 2]), (0.02, [4, 6])])
def test_a_mouses_moments_keep_as_many_digits_as_a_persons(size, decimals):
    moments = size * np.array([[-1.0, 1.0], [0.0, 1e-13]])
    lines = [Line("", "force", moments)]
    assert _decimals(Panel("", "", "ab", ["N·m"] * 2, [0, 1], "s", lines)).tolist() == decimals


def test_missing_ground_reactions_are_counted_at_the_top(finished, tmp_path):
    study = finished.copy(tmp_path / "study")
    assert "id=unloaded" not in run_study(study.file, jobs=1).report.read_text()
    lines = study.file.read_text().splitlines()
    study.file.write_text("\n".join(x for x in lines if not re.match(r"ground_r|\s+loads:", x)))
    result = run_study(study.file, jobs=1)
    assert f"In {len(result.trials)} trials no ground reactions" in result.report.read_text()


def test_thinning_hides_no_peak_gap_or_distrusted_frame(result, open_report, tmp_path):
    times = 1000 + np.arange(60_000) / 200
    values = np.sin(times)[None]
    values[0, [12_345, 12_346, 12_350, 40_001]] = 86.1, -5.7, np.nan, np.nan
    name = f"</script>{MARKUP}"
    shade = Shade(times[30_000], times[30_000], name, [0])
    panel = Panel(name, "", [name], ["°"], times, "s", [Line(name, "angle", values)], [shade])
    data = packed([panel], [Bars("Bars", {name: 1.0}, "mm", 40)], buckets=80)
    assert len(data) < 3000
    text = re.sub('data-charts="[^"]*"', f'data-charts="{data}"', result.report.read_text())
    (tmp_path / "long.html").write_text(text)
    page = open_report(tmp_path / "long.html")
    figure = page.locator("figure").first
    assert f"from 1150.000 s to 1150.000 s: {name}" in page.point_at(figure, 1150)
    assert figure.inner_text().split("\n") == [name, "-5.7 to 86.1 °"]
    canvas = figure.locator("canvas")
    points = canvas.evaluate("c => Chart.getChart(c).data.datasets[0].data.map((p) => [p.x, p.y])")
    assert [1061.725, 86.1] in points and [1061.73, -5.7] in points
    assert [x for x, y in points if np.isnan(y)] == [1061.75, 1200.005]
    assert "1,200 s" in canvas.evaluate(TICKS, "x")
    red, _, blue, _ = canvas.evaluate(
        """c => [...c.getContext("2d").getImageData(
            Chart.getChart(c).scales.x.getPixelForValue(1150), 30, 1, 1).data]"""
    )
    assert red > blue + 50 and not page.locator("img").count()


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_results_are_read_as_the_library_reads_them(result, tmp_path, line_end):
    path = tmp_path / "angles.mot"
    path.write_bytes(result.trials[0].files["motion"].read_bytes().replace(b"\n", line_end))
    times, (knee, height) = _read(path, ["knee_flexion_r", "pelvis_ty"], ["knee_flexion_r"])
    motion = read_motion(path)
    assert (times == motion.times).all() and (height == motion["pelvis_ty"]).all()
    assert knee == pytest.approx(np.degrees(motion["knee_flexion_r"]), rel=1e-12)
