"""Pose2Sim projects and OpenCap sessions, in small folders of their layouts."""

import re
import shutil

import numpy as np
import pytest
import yaml

from limbwork import LimbworkError, LimbworkWarning
from limbwork.formats import read_motion
from limbwork.scaling import marker_set_text, read_osim
from limbwork.study import _project, load_study, run_study, write_study

TASKS = """<OpenSimDocument Version="40000"><InverseKinematicsTool name="x">
<model_file>C:\\Users\\someone\\model.osim</model_file><IKTaskSet><objects>{}</objects></IKTaskSet>
</InverseKinematicsTool></OpenSimDocument>"""
TASK = '<IKMarkerTask name="{}"><apply>true</apply><weight>{}</weight></IKMarkerTask>'
SKELETONS = "Halpe26", "Coco133", "Coco17", "Halpe68_136", "Body25b", "BlazePose"


def put(folder, files):
    for name, text in (
        files.items() if isinstance(files, dict) else dict.fromkeys(files, "").items()
    ):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def contents(folder):
    found = (x for x in folder.rglob("*") if x.is_file() and "limbwork_results" not in x.parts)
    return {path: path.read_bytes() for path in found}


def keys_of(folder, **options):
    """The study that the folder stands for, as it is written."""
    path = write_study(folder, folder / "written.yaml", **options)
    keys = yaml.safe_load(path.read_text())
    path.unlink()
    return keys


def files_of(folder):
    return {(x["participant"], x["trial"]): x["markers"] for x in keys_of(folder)["trials"]}


def knee_error(result, pristine, person, trial):
    fitted = read_motion(result.files["motion"])
    truth = read_motion(pristine.path / "truth" / person / f"{trial}.mot")
    return np.degrees(np.abs(fitted["knee_flexion_r"] - truth["knee_flexion_r"]).max())


@pytest.fixture(scope="session")
def package(pristine, tmp_path_factory):
    """A stand-in for Pose2Sim's package, with our figure as its model."""
    osim = read_osim(pristine.path / "figure.osim")
    bare = re.sub(r"<Marker .*?</Marker>", "", osim.text, flags=re.DOTALL)
    tasks = TASKS.format("".join(TASK.format(name, 1) for name in osim.model.marker_names))
    files = {f"Model_Pose2Sim_{name}.osim": bare for name in ("simple", "muscles_flex")}
    files |= {f"Markers_{name}.xml": marker_set_text(osim) for name in (*SKELETONS, "LSTM")}
    files |= {f"IK_Setup_Pose2Sim_{x.capitalize()}.xml": tasks for x in SKELETONS}
    files |= {f"IK_Setup_Pose2Sim_{x}Hands_LSTM.xml": tasks for x in ("with", "without")}
    folder = tmp_path_factory.mktemp("site") / "Pose2Sim"
    put(folder / "OpenSim_Setup", files)
    return put(folder, {"__init__.py": "raise RuntimeError('it was imported')"})


@pytest.fixture
def project(package, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(package.parent)
    return put(tmp_path / "lab" / "Demo", {"Config.toml": "[project]\nparticipant_mass = 58\n"})


@pytest.fixture
def session(finished, tmp_path):
    """As it is downloaded. Two markers of the figure have names of OpenCap's."""
    sources = {
        "OpenSimData/Model/Figure_scaled.osim": finished.results / "P1" / "P1_scaled.osim",
        "MarkerData/neutral.trc": finished.path / "data/P1/static.trc",
        "MarkerData/squat.trc": finished.path / "data/P1/squat.trc",
    }
    first, second = read_osim(finished.path / "figure.osim").model.marker_names[:2]
    files = {"sessionMetadata.yaml": "mass_kg: 58\nopenSimModel: Figure\nsubjectID: Ann B/2\n"}
    for name, path in sources.items():
        text = re.sub(rf"\b{first}\b", "r.ASIS_study", path.read_text())
        files[name] = re.sub(rf"\b{second}\b", "L_calc_study", text)
    return put(tmp_path / "OpenCapData_0a1b", files)


@pytest.mark.slow
def test_a_batch_gives_true_angles_and_its_written_study_is_the_same(
    project, pristine, package, run_limbwork
):
    data = pristine.path / "data"
    files = {
        "Solo/Config.toml": "# [project]\n",
        "Solo/pose-3d/Solo_0-99.trc": "not this one",
        "Solo/pose-3d/Solo_0-99_filt_butterworth.trc": (data / "P1/squat.trc").read_text(),
        "Pair/Config.toml": "[project]\nmulti_person = true\nparticipant_mass = [80.5, 60]\n",
        "Pair/pose-3d/Pair_P0_0-99.trc": (data / "P2/squat.trc").read_text(),
        "Pair/pose-3d/Pair_P1_0-99.trc": (data / "P1/reach.trc").read_text(),
        "results/summary.csv": "the user's own",
    }
    before = contents(put(project, files))
    result = {each.participant: each for each in run_study(project, jobs=1).trials}
    masses = {name: each.figures["mass_kg"] for name, each in result.items()}
    assert masses == pytest.approx({"Solo": 58, "Pair_P0": 80.5, "Pair_P1": 60})
    truths = {"Solo": ("P1", "squat"), "Pair_P0": ("P2", "squat"), "Pair_P1": ("P1", "reach")}
    for name, truth in truths.items():  # on the generic model, P1's knee is 18° off
        assert knee_error(result[name], pristine, *truth) < 3
        assert "uncertainty" in result[name].files
    assert contents(project) == before
    named = "--opensim-setup", package
    run_limbwork("run", project, *named, "--write-study", project / "study.yaml")
    done = run_limbwork("run", project, "-j1")
    assert "study.yaml" in done.stderr and "3 were up to date" in done.stdout


@pytest.mark.parametrize(
    ("config", "ending", "markers"),
    [
        ("", "_filt_butterworth_LSTM", "LSTM"),
        ("kinematics.use_augmentation = false", "_filt_butterworth", "Halpe26"),
        (
            "kinematics.use_augmentation = false\nfiltering.type = 'Kalman'",
            "_filt_kalman",
            "Halpe26",
        ),
    ],
)
def test_the_file_is_the_one_that_the_settings_ask_for(project, config, ending, markers):
    endings = "", "_filt_butterworth", "_filt_butterworth_on_speed", "_filt_kalman"
    put(project, [f"pose-3d/Demo_0-9{x}.trc" for x in (*endings, "_filt_butterworth_LSTM")])
    put(project, {"Config.toml": f"project.participant_mass = 58\n{config}", "pose-3d/._x.trc": ""})
    assert files_of(project) == {("Demo", "Demo"): f"pose-3d/Demo_0-9{ending}.trc"}
    assert keys_of(project)["scale"]["marker_set"].endswith(f"Markers_{markers}.xml")


@pytest.mark.parametrize(
    ("pose_model", "skeleton"),
    [
        ("Body_with_feet", "Halpe26"),
        ("Lower_body", "Halpe26"),
        ("Whole_body_wrist", "Coco133"),
        ("Body", "Coco17"),
        ("HALPE_136", "Halpe68_136"),
        ("BODY_25B", "Body25b"),
        ("BLAZEPOSE", "BlazePose"),
    ],
)
def test_a_trial_overrules_its_session(project, pose_model, skeleton):
    config = f"pose.pose_model = '{pose_model}'\nkinematics.use_simple_model = true\n"
    config += "filtering.butterworth.cut_off_frequency = 12"
    keys = keys_of(put(project / "Run", {"Config.toml": config, "pose-3d/Run_0-9.trc": ""}))
    assert keys["model"].endswith("_simple.osim") and keys["smoothing"]["cutoff"] == 12
    assert keys["scale"]["marker_set"].endswith(f"Markers_{skeleton}.xml")
    assert keys["ik"]["tasks"].endswith(f"_{skeleton.capitalize()}.xml")
    assert ("weight" in keys["ik"]) == (pose_model == "Lower_body")
    assert keys["participants"] == [{"participant": "Run", "mass": 58}]


@pytest.mark.parametrize(("pose_model", "hands"), [("Whole_body", "with"), ("HALPE_26", "without")])
def test_augmented_markers_are_fitted_with_hands_if_there_are_any(project, pose_model, hands):
    put(project, {"A/Config.toml": f"pose.pose_model = '{pose_model}'", "A/pose-3d/A_LSTM.trc": ""})
    assert keys_of(project)["ik"]["tasks"].endswith(f"_{hands}Hands_LSTM.xml")


def test_people_and_runs_are_told_apart(project):
    files = ["A/Jump_P1/pose-3d/Jump_P1_0-9.trc", "B/Jump_P1/pose-3d/Jump_P1_0-9.trc"]
    files += ["B/Jump_P1/pose-3d/Jump_P1_5-9.trc", "B/Bad/pose-3d/Bad_0-9.trc"]
    files += [f"C/pose-3d/Old name_P{n}_0-9.trc" for n in (10, 2)] + ["C/pose-3d/C_0-9.trc"]
    put(put(project, files), {"B/Config.toml": "project.exclude_from_batch = ['B\\Bad']"})
    put(project, {"C/Config.toml": "project.participant_mass = [50, 90]"})
    assert list(files_of(project)) == [
        ("A_Jump_P1", "Jump_P1"),
        ("B_Jump_P1", "Jump_P1_0-9"),
        ("B_Jump_P1", "Jump_P1_5-9"),
        ("C", "C"),
        ("C_P2", "C_P2"),
        ("C_P10", "C_P10"),
    ]
    assert "C_P2: 50 kg" in str(load_study(project / "Config.toml"))


def test_what_is_assumed_or_left_out_is_said(project):
    put(project, ["A/pose-3d/A_0-9_LSTM.trc", "A/pose-3d/A_0-9.trc", "New/Config.toml"])
    put(project, ["B/pose-3d/B_P0_0-9.trc", "B/pose-3d/B_P1_0-9.trc"])
    put(project, {"B/Config.toml": "filtering.type = 'buterworth'"})
    with pytest.warns(LimbworkWarning) as caught:
        keys = keys_of(project)
    assert {each.message.code: each.message.values for each in caught} == {
        "setting-ignored": {"path": str(project / "B/Config.toml")},
        "trials-left-out": {"trials": ["New"]},
        "not-augmented": {"participants": ["B_P0", "B_P1"]},
        "mass-assumed": {"participants": ["B_P1"]},
    }
    assert [each["mass"] for each in keys["participants"]] == [58, 58, 70]
    assert keys["trials"][0]["markers"] == "A/pose-3d/A_0-9.trc"


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ("[project]\nmulti_person = True", r"B.Config.toml: this is not valid TOML.*line 2"),
        ("project.participant_mass = '70 kg'", "toml, project.participant_mass: expected a number"),
        ("project.participant_mass = [70, -1]", "participant_mass.1: expected a number greater"),
        ("project.participant_mass = nan", "project.participant_mass: expected a finite"),
        ("pose.pose_model = 'BODY_25B'", "pose.pose_model: this differs from A's"),
        ("kinematics.use_simple_model = true", "use_simple_model: this differs"),
        pytest.param("a = " + "[" * 5000, "nested", id="deep"),
        pytest.param("#" * 2**20 + "\n", "limit of 1 MiB", id="long"),
    ],
)
def test_bad_settings_are_refused_by_file_and_key(project, config, complaint):
    put(project, {"A/pose-3d/A_0-9.trc": "", "B/pose-3d/B_0-9.trc": "", "B/Config.toml": config})
    with pytest.raises(LimbworkError, match=complaint):
        load_study(project)


def test_a_folder_that_is_not_ready_is_refused(project, monkeypatch):
    with pytest.raises(LimbworkError, match=r"has no study\.yaml.*one of its folders.*Demo"):
        load_study(project.parent)
    with pytest.raises(LimbworkError, match="triangulation"):
        load_study(project)
    put(project, ["pose-3d/Demo_0-9.trc", "pose-3d/Demo_1-9.trc"])
    with pytest.raises(LimbworkError, match="never overwritten"):
        write_study(project, project / "Config.toml")
    monkeypatch.setattr(_project, "MAX_TRIALS", 1)
    with pytest.raises(LimbworkError, match="limit of 1 trials"):
        load_study(project)
    put(project, {"Config.toml": "pose.pose_model = 'CUSTOM'"})
    with pytest.raises(LimbworkError, match=r"lacks Markers_custom\.xml"):
        load_study(project)


def test_the_models_are_named_or_in_the_project_or_installed(project, package, monkeypatch):
    put(project, ["pose-3d/Demo_0-9.trc"])
    assert keys_of(project)["model"].startswith(package.as_posix())
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(LimbworkError, match=r"--opensim-setup FOLDER.*pip install"):
        load_study(project)
    shutil.copytree(package / "OpenSim_Setup", project / "OpenSim_Setup")
    assert keys_of(project)["model"] == "OpenSim_Setup/Model_Pose2Sim_muscles_flex.osim"
    assert keys_of(project, opensim_setup=package)["model"].startswith(package.as_posix())


@pytest.mark.slow
def test_a_downloaded_session_is_fitted_with_its_own_model(session, pristine):
    before = contents(session)
    (result,) = run_study(session, jobs=1).trials
    assert (result.participant, result.trial) == ("Ann_B_2", "squat")
    assert result.figures["mass_kg"] == pytest.approx(58)
    assert knee_error(result, pristine, "P1", "squat") < 3
    assert contents(session) == before
    assert "uncertainty" in result.files  # of a fit over the whole trial
    assert keys_of(session)["ik"]["weight"]["L_calc_study"] == 60
    assert run_study(write_study(session, session / "mine.yaml"), jobs=1).trials[0].reused


@pytest.mark.slow
def test_a_session_that_was_processed_locally(session, tmp_path):
    local = "MarkerData/mmpose_0.8/PostAugmentation_v0.3"
    put(session, [f"{local}/{x}_LSTM.trc" for x in ("f00d", "beef", "walk")])
    put(session, ["Videos/Cam0/InputMedia/neutral/f00d.mov", "Videos/Cam0/InputMedia/hop/beef.mov"])
    put(session, ["MarkerData/mmpose_0.8/PreAugmentation/walk.trc"])
    own = session / "OpenSimData/mmpose_0.8"
    shutil.copytree(session / "OpenSimData/Model", own / "Model")
    setups = {f"Setup_IK_{n}.xml": TASKS.format(TASK.format("L_calc_study", n)) for n in (1, 2)}
    put(own / "Kinematics", setups)
    with pytest.raises(LimbworkError, match=r"several ways .*PostAugmentation_v0\.3"):
        load_study(session)
    assert "squat: MarkerData/squat.trc" in str(load_study(session / "MarkerData"))
    with pytest.warns(LimbworkWarning, match=r"Setup_IK_2\.xml differ"):
        keys = keys_of(session / "MarkerData/mmpose_0.8")
    assert [each["trial"] for each in keys["trials"]] == ["hop", "walk"]
    assert keys["model"] == (own / "Model/Figure_scaled.osim").as_posix()
    assert keys["ik"]["tasks"].endswith("Setup_IK_1.xml")
    named = put(tmp_path / "opensimPipeline", ["IK/Setup_IK.xml"])
    tasks = keys_of(session / local, opensim_setup=named)["ik"]["tasks"]
    assert tasks == (named / "IK/Setup_IK.xml").as_posix()


@pytest.mark.slow
def test_a_session_that_lacks_something_is_refused(session):
    for name, complaint in {
        "MarkerData/squat.trc": "only the neutral pose",
        "OpenSimData/Model/Figure_scaled.osim": r"no NAME_scaled\.osim",
        "MarkerData/neutral.trc": r"no \.trc file",
    }.items():
        (session / name).unlink()
        with pytest.raises(LimbworkError, match=complaint):
            load_study(session)


ROW = {"participant": "Ann", "trial": "squat", "markers": "data/P1/squat.trc"}
OTHER = ROW | {"trial": "reach", "markers": "data\\P1\\reach.trc"}
LISTED = {"static": None, "setups": None, "ground_reactions": None, "trials": [ROW, OTHER]}
LISTED |= {"participants": [{"participant": "Ann", "mass": 58, "group": "a"}]}


def test_a_study_file_may_list_its_trials_and_participants(example):
    example.set(**LISTED, group_by="group")
    shown = str(load_study(example.path))
    assert "Ann: 58 kg\n  squat: data/P1/squat.trc\n  reach: data/P1/reach.trc" in shown


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"trials": []}, "trials: the list is empty"),
        ({"trials": [ROW, ROW]}, "item 2 lists data.P1.squat.trc again"),
        ({"trials": [{"trial": "a"}]}, "item 1 names no file"),
        ({"trials": [ROW, OTHER | {"day": 2}]}, "only one of items 1 and 2 has `day`"),
        ({"trials": [ROW | {"trial": "../up"}]}, "can't name a folder"),
        ({"trials": [ROW | {"participant": ".."}], "participants": None}, "can't name a folder"),
        ({"trials": [ROW | {"participant": "Bo"}]}, "no row has participant Bo"),
        ({"participants": [{"participant": "Ann"}]}, "participants: give each a name and kilo"),
        ({"participants": [{"participant": "Ann", "mass": "x"}]}, "item 1: 'x' is not a mass"),
        ({"participants": LISTED["participants"] * 2}, "participants 1 and 2 both have"),
    ],
)
def test_a_bad_list_is_refused(example, settings, complaint):
    example.set(**LISTED | settings)
    with pytest.raises(LimbworkError, match=complaint):
        load_study(example.file)
