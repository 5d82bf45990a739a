"""The viewer shows what a study's last run used, and says what has changed since."""

import numpy as np
import pytest

from limbwork import Series
from limbwork.formats import write_motion
from limbwork.kinetics import read_loads
from limbwork.study import run_study
from limbwork.view._files import open_page
from limbwork.view._serving import _opened

pytestmark = pytest.mark.slow


def shown(study, trial):
    page = _opened(open_page(study.file), trial)
    assert "Fault" not in page.notes
    return page, {chart.title: chart.values for chart in page.controls[0].story.charts}


def assert_forces_are_those_of(study, trial, table):
    page, charts = shown(study, trial)
    assert not page.notes
    forces = charts["Measured force"]
    rows = abs(table.times - forces.times[:, None]).argmin(axis=1)
    for side in forces.names:
        own = table.select([f"{side}_force_v{axis}" for axis in "xyz"]).values[rows]
        assert forces[side] == pytest.approx(np.linalg.norm(own, axis=1))
    return page, forces


@pytest.fixture
def one(finished, tmp_path):
    study = finished.copy(tmp_path / "study")
    study.set(exclude=["data/P2/*", "data/P3/*", "data/*/reach*"])
    return study


def test_each_trial_of_the_example_has_its_own_forces(finished):
    means = set()
    for trial in finished.summary():
        table = read_loads(finished.path / f"data/{trial}_grf.mot")
        means.add(assert_forces_are_those_of(finished, trial, table)[1].values.mean())
    assert len(means) == len(finished.summary()) > 1


@pytest.mark.parametrize("has_own_xml", [False, True])
def test_loads_are_read_with_the_settings_of_inverse_dynamics(one, finished, has_own_xml):
    table = read_loads(path := one.path / "data/P1/squat_grf.mot")
    z_up = (table.values.reshape(-1, 3)[:, [0, 2, 1]] * (1, -1, 1)).reshape(table.values.shape)
    write_motion(path, Series(table.times, table.names, z_up))
    data = path.name if has_own_xml else "data/P2/squat_grf.mot"  # a template's is not used
    text = (one.path / "loads.xml").read_text()
    text = text.replace("</objects>", f"</objects><datafile>{data}</datafile>")
    (path.with_suffix(".xml") if has_own_xml else one.path / "loads.xml").write_text(text)
    if has_own_xml:
        one.set(ground_reactions="data/{participant}/{trial}_grf.xml")
    one.set(loads_up_axis="z")
    run_study(one.file, jobs=1, report=False)
    page, _ = assert_forces_are_those_of(one, "P1/squat", table)
    ours, usual = (
        x.scene(9).layers["forces/shafts"] for x in (page, shown(finished, "P1/squat")[0])
    )
    assert ours.poses[:, :3, 2:] == pytest.approx(usual.poses[:, :3, 2:], abs=1e-5)


@pytest.mark.parametrize(
    ("name", "left"),
    [
        ("data/P1/squat_grf.mot", []),
        ("loads.xml", []),
        ("results/P1/P1_scaled.osim", []),
        ("figure.osim", ["Moment", "Measured force"]),
        ("results/P1/squat/squat_id.sto", ["Measured force"]),
    ],
)
def test_a_changed_file_is_a_warning_and_the_rest_is_shown(one, name, left):
    with (one.path / name).open("a") as stream:
        stream.write("\n")
    page, charts = shown(one, "P1/squat")
    assert name.rpartition("/")[2] in page.notes["Warning"]
    assert list(charts) == ["Angle", *left, "Marker error"]


def test_a_missing_file_of_forces_is_a_warning(one):
    (one.path / "data/P1/squat_grf.mot").unlink()
    page, charts = shown(one, "P1/squat")
    assert "squat_grf.mot is not found" in page.notes["Warning"]
    assert list(charts) == ["Angle", "Moment", "Marker error"]
