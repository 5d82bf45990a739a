"""A step's outputs are checked before any is written, and appear together."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from limbwork import LimbworkError, load_model
from limbwork._core import write_text, writing_together
from limbwork.errors import FileError
from limbwork.formats import IdSetup, read_scale_setup
from limbwork.study import write_example
from limbwork.tools import run_id, run_scale

SCALE = "--model figure.osim --markers data/P1/static.trc"
IK = "ik --model figure.osim --markers data/P1/squat.trc --time-range 0 0.1"
ID = "id --model figure.osim --motion truth/P1/squat.mot"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return write_example(tmp_path_factory.mktemp("tools") / "example").parent


@pytest.fixture
def limbwork(example, call_limbwork):
    shutil.copytree(example, ".", dirs_exist_ok=True)
    return call_limbwork


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "link", "complaint"),
    [
        (f"scale {SCALE} -o s.osim --factors-output s.osim", "", "another output"),
        (f"scale {SCALE} -o s.osim --markers-output data/../s.osim", "", "another output"),
        (f"scale {SCALE} -o s.osim --factors-output s.osim/f.xml", "", "another output"),
        (f"scale {SCALE} -o s.osim --factors-output link.xml", "s.osim", "another output"),
        (f"scale {SCALE} -o s.osim --pose-output pose.png", "", "suffix"),
        (f"scale {SCALE} -o s.osim --factors-output scale.xml/f.xml", "", "can't be written"),
        (f"{IK} -o a_ik_marker_errors.sto --name a", "", "another output"),
        (f"{ID} -o o.sto --plot link.png", "truth/P1/squat.mot", "never overwritten"),
        (f"{ID} -o o.sto --plot o.bmp", "", ".png"),
        (f"{ID} -o link.sto", "markers.xml", "never overwritten"),
        ("convert truth/P1/squat.mot link.csv --model figure.osim", "markers.xml", "never"),
    ],
)
def test_a_clash_is_refused_and_nothing_is_written(limbwork, line, link, complaint):
    model = Path("figure.osim").read_text()
    markers = re.search("<MarkerSet.*</MarkerSet>", model, re.DOTALL)[0]
    Path("markers.xml").write_text(markers)
    Path("figure.osim").write_text(model.replace(markers, '<MarkerSet file="markers.xml"/>'))
    if link:
        Path(re.search(r"link\.\w+", line)[0]).symlink_to(link)
    before = everything()
    assert complaint in limbwork(line, status=2)
    assert everything() == before


@pytest.mark.parametrize(
    ("scaler", "placer"), [("figure", "figure"), ("Unassigned", "figure"), ("figure", "placed")]
)
def test_a_setup_that_would_replace_its_model_names_the_flag(limbwork, scaler, placer):
    def step(tag, name):
        output = name if name == "Unassigned" else f"{name}.osim"
        inside = f"<marker_file>data/P1/static.trc</marker_file><output_model_file>{output}"
        return f"<{tag}><apply>true</apply>{inside}</output_model_file></{tag}>"

    model = "<GenericModelMaker><model_file>figure.osim</model_file></GenericModelMaker>"
    steps = step("ModelScaler", scaler) + step("MarkerPlacer", placer)
    Path("own.xml").write_text(f"<ScaleTool><mass>50</mass>{model}{steps}</ScaleTool>")
    before = everything()
    remedy = re.search(
        r"never overwritten.* (--output \S+osim)", limbwork("scale own.xml", status=2)
    )
    assert everything() == before
    limbwork(f"scale own.xml {remedy[1]}")
    run_scale(read_scale_setup("own.xml"), output="python.osim")
    for path in ("NEW.osim", "python.osim"):
        assert load_model(path).total_mass == pytest.approx(50)
    assert before.items() <= everything().items()


def test_outputs_appear_together_or_not_at_all(tmp_path):
    first, second = tmp_path / "a.txt", tmp_path / "b.txt"
    first.write_text("old")
    with pytest.raises(KeyboardInterrupt), writing_together([first, second]):
        write_text(first, "new")
        raise KeyboardInterrupt
    with pytest.raises(FileError, match="another output"), writing_together():
        write_text(second, "one")
        write_text(second, "two")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.txt": "old"}


def test_no_side_output_replaces_another_persons(limbwork):
    output = "<output_model_file>{}.osim</output_model_file>".format
    setup = (
        Path("scale.xml").read_text().replace("</ModelScaler>", output("only") + "</ModelScaler>")
    )
    setup = setup.replace("<apply>false</apply>", "<apply>true</apply>" + output("scaled"))
    Path("scale.xml").write_text(setup)
    people = {"scaled": "only", "anna/scaled": "anna/only", "bo": "bo_only", "cy": "cy_only"}
    for mass, name in enumerate(people, 50):
        limbwork(f"scale scale.xml {SCALE} --mass {mass} -o {name}.osim")
    for mass, names in enumerate(people.items(), 50):
        assert [load_model(f"{x}.osim").total_mass for x in names] == pytest.approx([mass, mass])
    limbwork(f"scale scale.xml {SCALE} --mass 60 --no-place -o di.osim")
    assert load_model("di.osim").total_mass == pytest.approx(60)


def test_python_takes_a_flag_as_text_or_as_data(limbwork):
    for factor in ("torso=1.1", ["torso=1.1,1.1,1.1"], {"torso": 1.1}):
        result = run_scale(model="figure.osim", factor=factor, order="manualScale")
        assert result.factors["torso"].tolist() == [1.1] * 3
    with pytest.raises(LimbworkError, match="'torso' is not BODY=F"):
        run_scale(model="figure.osim", factor="torso")


def test_a_setup_that_python_changed_keeps_its_paths_and_may_have_them_as_text(limbwork):
    setup = replace(read_scale_setup("scale.xml"), model="figure.osim", factors_output="mine/f.xml")
    run_scale(setup, markers="data/P1/static.trc", output="out/anna.osim", time_range=())
    assert Path("mine/f.xml").exists() and [x.name for x in Path("out").iterdir()] == ["anna.osim"]

    setup = IdSetup(model="out/anna.osim", motion="truth/P1/squat.mot", loads="loads.xml")
    loaded = run_id(
        replace(setup, output="o.sto"), load_data="data/P1/squat_grf.mot", include=["tau"]
    )
    free = run_id(setup, loads="", output="", accept="no-loads")
    assert (
        Path("o.sto").exists() and loaded.residual_force.mean() < 0.5 * free.residual_force.mean()
    )
