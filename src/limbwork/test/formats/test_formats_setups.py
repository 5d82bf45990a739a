"""OpenSim's setup files, in each layout and as other machines wrote them."""

import contextlib
import dataclasses
import math
import random
import re
import warnings

import pytest

from limbwork import LimbworkError, LimbworkWarning, formats
from limbwork.formats import CoordinateTask, ExternalForce, MarkerTask, Measurement, TaskSet

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")

TASKS = """<IKTaskSet><objects>
<IKMarkerTask name="knee"><apply> true </apply><!-- why --><weight> 2.5 </weight></IKMarkerTask>
<IKMarkerTask name="toe"><apply>False</apply><weight>1</weight></IKMarkerTask>
<IKCoordinateTask name="mtp"><weight>10</weight><value_type>manual_value</value_type>
<value>0.1</value></IKCoordinateTask></objects><groups/></IKTaskSet>"""
TASK_SET = TaskSet(
    (MarkerTask("knee", 2.5), MarkerTask("toe", 1, False)),
    (CoordinateTask("mtp", 10, True, "manual_value", 0.1),),
)
TRIAL = """<marker_file> ..\\data\\walk 1.trc </marker_file><time_range> 0.5 Inf </time_range>
<coordinate_file>Unassigned</coordinate_file><output_motion_file>out\\w.mot</output_motion_file>"""
IK = f"""<OpenSimDocument Version="40000"><InverseKinematicsTool name="walk">
<model_file>model.osim</model_file><constraint_weight>Inf</constraint_weight>
{TASKS}{TRIAL}</InverseKinematicsTool></OpenSimDocument>"""
ID = """<OpenSimDocument Version="20302"><InverseDynamicsTool name="walk">
<results_directory>results</results_directory><model_file>model.osim</model_file>
<forces_to_exclude> Muscles limits </forces_to_exclude><coordinates_file>w.mot</coordinates_file>
<lowpass_cutoff_frequency_for_coordinates>-1</lowpass_cutoff_frequency_for_coordinates>
<output_gen_force_file>else\\where</output_gen_force_file></InverseDynamicsTool></OpenSimDocument>"""
SCALE = f"""<OpenSimDocument Version="40000"><ScaleTool name="anna"><mass>61.5</mass><age>-1</age>
<GenericModelMaker><model_file>model.osim</model_file></GenericModelMaker>
<ModelScaler><scaling_order>manualScale measurements</scaling_order><MeasurementSet><objects>
<Measurement name="thigh"><MarkerPairSet><objects><MarkerPair><markers> hip knee </markers>
</MarkerPair></objects></MarkerPairSet><BodyScaleSet><objects><BodyScale name="femur">
<axes> X Z </axes></BodyScale></objects></BodyScaleSet></Measurement>
<Measurement name="off"><apply>false</apply></Measurement></objects></MeasurementSet>
<ScaleSet><objects><Scale><scales>1 1.1 1.2</scales><segment>tibia</segment></Scale></objects>
</ScaleSet><time_range>1 2</time_range></ModelScaler>
<MarkerPlacer>{TASKS}<max_marker_movement>20</max_marker_movement></MarkerPlacer>
</ScaleTool></OpenSimDocument>"""
LOADS = """<OpenSimDocument Version="30000"><ExternalLoads><objects>
<ExternalForce name="right"><applied_to_body>/bodyset/foot</applied_to_body>
<force_identifier>f_</force_identifier><point_identifier>p_</point_identifier>
<point_expressed_in_body>foot</point_expressed_in_body></ExternalForce>
<ExternalForce name="old"><isDisabled>true</isDisabled></ExternalForce>
<ExternalForce name="new"><appliesForce>false</appliesForce></ExternalForce>
</objects><datafile>grf.mot</datafile></ExternalLoads></OpenSimDocument>"""
READERS = {
    "ik": (formats.read_ik_setup, IK),
    "id": (formats.read_id_setup, ID),
    "scale": (formats.read_scale_setup, SCALE),
    "loads": (formats.read_external_loads, LOADS),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "anna/setups").mkdir(parents=True)
    (tmp_path / "anna/data").mkdir()
    return tmp_path / "anna/setups"


def saved(folder, text, name="setup.xml", encoding="utf-8"):
    (folder / name).write_text(text, encoding)
    return folder / name


def test_an_ik_setup_has_its_paths_from_its_own_folder(folder):
    assert formats.read_ik_setup(saved(folder, IK)) == formats.IkSetup(
        name="walk",
        model=folder / "model.osim",
        markers=folder / "../data/walk 1.trc",
        output=folder / "out/w.mot",
        results_directory=folder,
        time_range=(0.5, math.inf),
        tasks=TASK_SET,
        sources=(folder / "setup.xml",),
    )


def test_the_old_ik_layout_gives_the_same(folder):
    new = formats.read_ik_setup(saved(folder, IK))
    trials = f"<IKTrialSet><objects><IKTrial>{TRIAL}</IKTrial></objects></IKTrialSet>"
    task = "<value_type>manual_value</value_type>", "<from_file>false</from_file>"
    old = f'<IKTool name="walk"><model_file>model.osim</model_file>{TASKS}{trials}</IKTool>'
    assert formats.read_ik_setup(saved(folder, old.replace(*task), encoding="utf-16")) == new


def test_a_set_may_come_from_another_file_but_not_from_itself(folder):
    tasks = saved(folder.parent, f"<OpenSimDocument>{TASKS}</OpenSimDocument>", "tasks.xml")
    path = saved(folder, IK.replace(TASKS, '<IKTaskSet file="..\\tasks.xml"/>'))
    setup = formats.read_ik_setup(path)
    assert setup.tasks == formats.read_task_set(tasks) == formats.read_task_set(path) == TASK_SET
    assert setup.sources[1].samefile(tasks)
    tasks.write_text('<IKTaskSet file="tasks.xml"/>')
    with pytest.raises(LimbworkError, match="in a loop"):
        formats.read_ik_setup(path)


@pytest.mark.parametrize("root", ["C:\\lab\\Anna\\", "\\\\server\\lab\\anna\\", "/no/such/anna/"])
def test_paths_from_another_machine_are_found_around_the_setup(folder, root):
    trial = saved(folder.parent / "data", "", "Walk 1.TRC")
    text = IK.replace("..\\", root).replace("out\\", f"{root}data\\")
    with pytest.warns(LimbworkWarning, match="is taken to mean"):
        setup = formats.read_ik_setup(saved(folder, text))
    assert (setup.markers, setup.output) == (trial, trial.with_name("w.mot"))


def test_an_id_setup_writes_into_its_results_directory(folder):
    setup = formats.read_id_setup(saved(folder, ID))
    assert setup.output == folder / "results/where.sto"
    assert (setup.cutoff, setup.loads, setup.exclude) == (None, None, ("Muscles", "limits"))


def test_a_scale_setup_keeps_what_applies(folder):
    setup = formats.read_scale_setup(saved(folder, SCALE))
    assert (setup.name, setup.mass, setup.order) == ("anna", 61.5, ("manualScale", "measurements"))
    assert setup.measurements == (Measurement("thigh", (("hip", "knee"),), (("femur", "xz"),)),)
    assert setup.factors == (("tibia", (1, 1.1, 1.2)),)
    assert not setup.preserve_mass_distribution
    assert setup.placement == formats.PlacementSetup(apply=True, tasks=TASK_SET, max_movement=0.02)
    assert hash(setup) != hash(dataclasses.replace(setup, mass=70))


def test_loads_that_are_switched_off_are_left_out(folder):
    loads = formats.read_external_loads(saved(folder, LOADS))
    assert loads.forces == (ExternalForce("foot", "f_", "p_", name="right", point_frame="foot"),)
    assert loads.data == folder / "grf.mot"


@pytest.mark.parametrize(
    ("kind", "old", "new", "complaint"),
    [
        ("ik", "time_range", "time_rnage", "line 7: .*Did you mean 'time_range'"),
        ("ik", " 2.5 ", "2,5", "line 4: .*decimal points"),
        ("ik", " 2.5 ", "-1", "0 or more"),
        ("ik", "0.5 Inf", "2 1", "swap them"),
        ("ik", "False", "maybe", "true or false"),
        ("ik", "manual_value", "manual", "Did you mean 'manual_value'"),
        ("ik", "IKMarkerTask", "IKMarkrTask", "Did you mean 'IKMarkerTask'"),
        ("ik", 'toe"><apply>False', 'knee"><apply>true', "two tasks"),
        ("ik", "InverseKinematicsTool", "InverseDynamicsTool", "run it with 'limbwork id'"),
        ("id", "<model_file>", "<model_file/><model_file>", "given 2 times"),
        ("scale", " hip knee ", "hip", "two names"),
        ("scale", "1 1.1 1.2", "1 0 1", "above 0"),
        ("scale", "manualScale", "manual", "Did you mean 'manualScale'"),
        ("loads", "/bodyset/foot", "", "acts on no body"),
    ],
)
def test_a_fault_is_named_with_its_remedy(folder, kind, old, new, complaint):
    read, text = READERS[kind]
    with pytest.raises(LimbworkError, match=complaint):
        read(saved(folder, text.replace(old, new)))


def test_a_setting_that_is_ignored_is_named(folder):
    with pytest.warns(LimbworkWarning, match="<speed> is no setting"):
        formats.read_id_setup(saved(folder, ID.replace("<model_file>", "<speed/><model_file>")))


@pytest.mark.parametrize("kind", READERS)
@pytest.mark.slow
def test_a_mutated_setup_is_read_or_refused(folder, kind):
    warnings.simplefilter("ignore", LimbworkWarning)
    read, text = READERS[kind]
    odd = [
        "",
        "nan",
        "1e999",
        "-1",
        "x" * 5000,
        "C:",
        "\\\\",
        "/",
        "..",
        "<a/>",
        "<!---->",
        "é 1 2",
    ]
    odd += ["setup.xml", '"', "//a/b", "C:\\..\\..", "<?pi?>", "/" + "y" * 300 + "/z"]
    generator, accepted = random.Random(kind), 0
    for _ in range(300):
        pieces = re.split(r"(<[^>]*>)", text)
        for _ in range(generator.randint(1, 3)):
            at = generator.randrange(len(pieces))
            if pieces[at].startswith("<") and generator.random() < 0.5:
                pieces[at] = pieces[at].replace(">", f' file="{generator.choice(odd)}">')
            else:
                pieces[at - at % 2] = generator.choice([*odd, generator.choice(pieces)])
        with contextlib.suppress(LimbworkError):
            accepted += read(saved(folder, "".join(pieces))) is not None
    assert 30 < accepted < 300


def test_a_task_takes_what_it_leaves_out_from_the_defaults(tmp_path):
    default = '<defaults><IKMarkerTask name="default"><weight>7</weight></IKMarkerTask></defaults>'
    tasks = '<IKMarkerTask name="a"/><IKMarkerTask name="b"><weight>2</weight></IKMarkerTask>'
    (tmp_path / "a.xml").write_text(f"<IKTaskSet>{default}<objects>{tasks}</objects></IKTaskSet>")
    assert [each.weight for each in formats.read_task_set(tmp_path / "a.xml").markers] == [7, 2]
