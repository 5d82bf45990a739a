"""``limbwork analyze`` on the example figure's simulated walk, and beside OpenSim."""

import shutil
import warnings

import numpy as np
import pytest
from analyze_setups import actuators, analysis, differences, largest, run_in_opensim, write_setup
from numpy.testing import assert_allclose

from limbwork import LimbworkWarning, Series, load_model
from limbwork.errors import FileError
from limbwork.formats import parse_model, write_motion
from limbwork.formats.opensim import external_loads_text, read_analyze_setup
from limbwork.kinetics import MUSCLE_TABLES, read_loads
from limbwork.kinetics._loads import load_on
from limbwork.musculature import moment_arms
from limbwork.study._example_model import file_text
from limbwork.study._example_walk import simulate_walk
from limbwork.tools import run_analyze

pytestmark = pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")

TIMES = np.arange(-64, 257) / 128  # exact, so that OpenSim does not resample
TRIAL = {"model_file": "figure.osim", "coordinates_file": "walk.mot"}
TRIAL |= {"external_loads_file": "grf.xml", "initial_time": 0.25, "final_time": 0.3}
FLAGS = "analyze --model figure.osim --motion walk.mot -o out"


@pytest.fixture(scope="module")
def walk():
    return simulate_walk(parse_model(file_text("figure.osim")), 1.0, 1.1, 1.2)


@pytest.fixture(scope="module")
def recorded(walk, tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("walk"), walk.model
    (folder / "figure.osim").write_text(file_text("figure.osim", muscles=True))
    units = ["rad" if x.kind == "rotational" else "m" for x in model.coordinates]
    motion = Series(TIMES, model.coordinate_names, walk.state(TIMES)[0], units)
    write_motion(folder / "walk.mot", motion, degrees=True)
    loads, samples = [load_on("foot_l"), load_on("foot_r")], np.arange(-512, 2049) / 1024
    names = [x + a for each in loads for x in (each.force, each.point, each.torque) for a in "xyz"]
    values = np.hstack([walk.loads(samples)[side] for side in ("left", "right")])
    write_motion(folder / "grf.mot", Series(samples, names, values))
    write_motion(folder / "right.mot", Series(samples, names[9:], values[:, 9:]))
    (folder / "grf.xml").write_text(external_loads_text(loads, "grf.mot"))
    joints = [name for name in model.coordinate_names if not name.startswith("pelvis")]
    (folder / "reserves.xml").write_text(actuators(*joints, root="pelvis"))
    return folder


@pytest.fixture
def folder(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path, dirs_exist_ok=True)


def in_both(folder, *analyses, **values):
    setup = write_setup(folder / "setup.xml", *analyses, **TRIAL | values)
    run_in_opensim(setup)
    run_analyze(setup, output=folder / "ours")
    ours, theirs = ({x.name for x in (folder / side).iterdir()} for side in ("ours", "theirs"))
    assert ours == theirs


def codes_of(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", LimbworkWarning)
        result = call()
    return result, {getattr(x.message, "code", ""): str(x.message) for x in caught}


@pytest.mark.slow
def test_activations_and_joint_loads_are_opensims(folder):
    in_both(folder, analysis("StaticOptimization", "SO"), force_set_files="reserves.xml")
    off = differences(folder, "SO_activation")
    assert max(off[name] for name in load_model(folder / "figure.osim").muscle_names) < 0.01
    assert max(v for k, v in differences(folder, "SO_force").items() if k[:5] == "foot_") < 1e-6
    controls = pytest.importorskip("opensim").ControlSet(str(folder / "ours/trial_SO_controls.xml"))
    soleus = read_loads(folder / "ours/trial_SO_activation.sto")["soleus_r"]
    assert controls.get("soleus_r").getControlValue(0.25) == pytest.approx(soleus[0])

    forces = {"forces_file": "ours/trial_SO_force.sto"}
    some = {"joint_names": "to_thigh_r to_shank_r to_foot_l to_torso"}
    some |= {"apply_on_bodies": "parent child Parent child"}
    some |= {"express_in_frame": "child parent /bodyset/pelvis /jointset/to_foot_r/in_parent"}
    both = (
        analysis("JointReaction", "all", **forces),
        analysis("JointReaction", "some", **forces, **some),
    )
    in_both(folder, *both, force_set_files="reserves.xml")
    assert largest(folder, "all_ReactionLoads") < 0.05  # N, of thousands
    assert largest(folder, "some_ReactionLoads") < 0.05


@pytest.mark.slow
def test_kinematics_and_muscles_are_opensims(folder):
    point = {"body_name": "foot_r", "point": "0.1 0 0.02", "point_name": "toe"}
    in_both(
        folder,
        analysis("MuscleAnalysis", "", moment_arm_coordinate_list="knee_flexion_r hip_adduction_l"),
        analysis("BodyKinematics", "all", step_interval=3),
        analysis("BodyKinematics", "own", bodies="shank_l center_of_mass", in_degrees="false",
                 express_results_in_body_local_frame="true"),
        analysis("PointKinematics", "at", **point, relative_to_body_name="pelvis"),
        analysis("Kinematics", "of"),
        lowpass_cutoff_frequency_for_coordinates=6,
    )  # fmt: skip
    exact = "all_pos_global all_vel_global own_pos_global own_vel_bodyLocal at_toe_pos at_toe_vel"
    for name in (*exact.split(), "of_q", "of_u", "_MomentArm_knee_flexion_r", "_Length"):
        assert largest(folder, name) < 1e-6, name
    for name in (*MUSCLE_TABLES, "Moment_hip_adduction_l"):
        peak = np.abs(read_loads(folder / f"theirs/trial__{name}.sto").values).max()
        assert largest(folder, f"_{name}") <= 1e-3 * peak + 1e-9, name
    assert "inDegrees=yes" in (folder / "ours/trial_all_vel_global.sto").read_text()


@pytest.mark.slow
def test_a_file_of_states_gives_its_speeds_and_activations(folder, walk):
    q, qd, _ = walk.state(TIMES)
    joints = {x: b.joint for b in walk.model.bodies for m in b.motions for x in m.coordinates}
    paths = [f"/jointset/{joints[name]}/{name}" for name in walk.model.coordinate_names]
    names = [f"{path}/{state}" for state in ("value", "speed") for path in paths]
    values = np.column_stack([q, 0.5 * qd, 0.4 + 0.1 * TIMES])
    write_motion(
        folder / "states.sto", Series(TIMES, [*names, "/forceset/vasti_r/activation"], values)
    )
    muscles = analysis("MuscleAnalysis", "m", muscle_list="vasti_r", compute_moments="false")
    states = {"states_file": "states.sto", "lowpass_cutoff_frequency_for_coordinates": 2}
    in_both(folder, muscles, analysis("BodyKinematics", "b"), **states)
    assert largest(folder, "b_vel_global") < 1e-9
    assert largest(folder, "m_TendonForce") < 0.1  # N, of some 2,000


def test_flags_give_activations_that_make_the_true_moments(folder, walk, call_limbwork):
    said = call_limbwork(f"{FLAGS} --load-data grf.mot --cutoff -1 --time-range 0 1.1")
    assert "peak joint forces" in said and "no-muscle-forces" not in said
    forces, model = read_loads("out/walk_StaticOptimization_force.sto"), load_model("figure.osim")
    arms = moment_arms(model, walk.state(forces.times)[0])
    made = np.einsum("fm,fmd->fd", forces.select(model.muscle_names).values, arms)
    for name in ("hip_flexion_r", "knee_flexion_l", "ankle_flexion_r"):
        dof = model.dof_names.index(name)
        truth = walk.moments(forces.times)[:, dof]
        assert np.abs(made[:, dof] + forces[f"{name}_reserve"] - truth).mean() < 0.2
    loads = read_loads("out/walk_JointReaction_ReactionLoads.sto")
    assert -loads["to_shank_r_on_shank_r_in_shank_r_fy"].min() > 1.5 * 70 * 9.81


def test_a_step_beside_the_plates_leaves_the_other_leg_known(folder):
    files = {"model": folder / "figure.osim", "motion": folder / "walk.mot", "cutoff": -1}
    whole = run_analyze(**files, load_data=folder / "grf.mot")
    part = run_analyze(**files, load_data=folder / "right.mot")
    standing = (TIMES > 0.65) & (TIMES < 1.1)
    for name, left, right in (
        ("StaticOptimization_activation", "soleus_l", "soleus_r"),
        (
            "JointReaction_ReactionLoads",
            *(f"to_thigh_{x}_on_thigh_{x}_in_thigh_{x}_fy" for x in "lr"),
        ),
    ):
        assert np.isnan(part[f"walk_{name}.sto"][left][standing]).all()
        assert_allclose(
            part[f"walk_{name}.sto"][right], whole[f"walk_{name}.sto"][right], rtol=1e-6
        )


def test_accelerations_are_those_of_the_motion(folder, walk):
    files = {"model": folder / "figure.osim", "motion": folder / "walk.mot", "cutoff": -1}
    found = run_analyze(**files, analysis="BodyKinematics", point="top=torso,0,0.29,0")
    bodies, inner = found["walk_BodyKinematics_acc_global.sto"], slice(10, -10)
    support = sum(walk.loads(TIMES).values())[:, 1] / 70 - 9.80665
    assert_allclose(bodies["center_of_mass_Y"][inner], support[inner], atol=0.02)
    assert_allclose(found["walk_PointKinematics_top_acc.sto"]["top_Y"], bodies["torso_Y"])


def test_what_is_lacking_is_named_and_the_rest_is_run(folder):
    controller = (
        '<ControllerSet><objects><PrescribedController name="c"/></objects></ControllerSet>'
    )
    asked = analysis("InducedAccelerations"), analysis("ProbeReporter", on="false")
    setup = write_setup(folder / "setup.xml", *asked, analysis("JointReaction"), **TRIAL)
    setup.write_text(setup.read_text().replace("</AnalyzeTool>", f"{controller}</AnalyzeTool>"))
    spring = '<ForceSet><objects><BushingForce name="strap"/></objects></ForceSet>'
    (folder / "strap.xml").write_text(spring)
    tables, said = codes_of(lambda: run_analyze(setup, force_set=folder / "strap.xml"))
    assert list(tables) == ["trial_JointReaction_ReactionLoads.sto"]
    assert "InducedAccelerations" in said["analysis-lacking"]
    assert "Probe" not in said["analysis-lacking"]
    assert "strap" in said["forces-not-modelled"] and "'c'" in said["setting-ignored"]
    assert "--muscle-forces" in said["no-muscle-forces"]


@pytest.mark.slow
def test_a_force_that_is_given_twice_acts_once_as_in_opensim(folder):
    stronger = (folder / "reserves.xml").read_text().replace("force>1<", "force>500<")
    assert "500" in stronger
    (folder / "again.xml").write_text(stronger)
    files = {"force_set_files": "reserves.xml again.xml"}
    said = codes_of(lambda: in_both(folder, analysis("StaticOptimization", "SO"), **files))[1]
    assert "again.xml" in said["setting-ignored"] and "_reserve" in said["setting-ignored"]
    off = differences(folder, "SO_activation")
    assert max(off[name] for name in load_model(folder / "figure.osim").muscle_names) < 0.01


def test_excluding_a_force_never_says_that_the_muscles_are_left_out(folder):
    spring = '<ForceSet><objects><BushingForce name="strap"/></objects></ForceSet>'
    (folder / "strap.xml").write_text(spring)
    setup = write_setup(folder / "s.xml", analysis("StaticOptimization", "SO"), **TRIAL)
    given = {"force_set": folder / "strap.xml", "reserves": 1}
    said = codes_of(lambda: run_analyze(setup, **given, exclude="strap"))[1]
    assert not said.keys() & {"forces-not-modelled", "setting-ignored"}
    said = codes_of(lambda: run_analyze(setup, **given, exclude="soleus_r"))[1]
    assert "still act: soleus_r." in said["setting-ignored"]
    assert "not modelled: strap (BushingForce)." in said["forces-not-modelled"]


def test_reactions_take_the_forces_that_the_same_setup_writes(folder):
    reactions = analysis("JointReaction", "JR", forces_file="theirs/trial_SO_force.sto")
    setup = write_setup(folder / "s.xml", reactions, analysis("StaticOptimization", "SO"), **TRIAL)
    together = run_analyze(setup, reserves=1)["trial_JR_ReactionLoads.sto"]
    later, said = codes_of(
        lambda: run_analyze(setup, analysis="JointReaction", time_range=(0.25, 0.4))
    )
    values = later["trial_JR_ReactionLoads.sto"]["to_foot_r_on_foot_r_in_ground_fy"]
    assert_allclose(values[: len(together)], together["to_foot_r_on_foot_r_in_ground_fy"])
    assert np.isnan(values[len(together) :]).all() and "loads-missing" in said


def test_without_the_models_forces_actuators_make_the_moments(folder, walk):
    ideal = analysis("StaticOptimization", "SO", use_model_force_set="false")
    found = run_analyze(write_setup(folder / "s.xml", ideal, **TRIAL))["trial_SO_force.sto"]
    truth = walk.moments(found.times)[:, walk.model.dof_names.index("knee_flexion_r")]
    assert_allclose(found["knee_flexion_r_actuator"], truth, atol=0.05)


@pytest.mark.parametrize(
    ("analyses", "values", "words"),
    [
        ([analysis("Actuation")], {}, "has no Actuation"),
        ([analysis("Kinematics", step_interval=0)], {}, "line 1: <step_interval> is 0"),
        ([analysis("Kinematics", "a/b")], {}, "take its slashes out"),
        ([analysis("Kinematics")], {"initial_time": 2}, "swap them"),
        ([analysis("MuscleAnalysis", muscle_lst="a")], {}, "Did you mean 'muscle_list'"),
        ([analysis("MuscleAnalysis", muscle_list="soleus")], {}, "Did you mean 'soleus_"),
        ([analysis("JointReaction", apply_on_bodies="both")], {}, "Valid: child, parent"),
        ([analysis("JointReaction", joint_names="a b c", express_in_frame="a b")], {}, "2 entries"),
        ([analysis("JointReaction", forces_file="grf.mot")], {}, "no column for the muscles"),
        ([analysis("StaticOptimization")], {"replace_force_set": "true"}, "with no forces"),
        ([analysis("Kinematics")], {"speeds_file": "grf.mot"}, "no column is named after"),
        ([analysis("Kinematics"), analysis("BodyKinematics", bodies="leg")], {}, "unknown body"),
    ],
)
def test_a_bad_setup_is_refused_and_writes_nothing(folder, call_limbwork, analyses, values, words):
    write_setup(folder / "setup.xml", *analyses, **TRIAL | values)
    assert words in call_limbwork("analyze setup.xml", 2)
    assert not list(folder.glob("theirs/*"))


def test_a_setup_names_several_force_sets_and_its_own_command(folder, call_limbwork):
    files = {"force_set_files": r" reserves.xml  more forces\of mine.XML"}
    setup = write_setup(folder / "setup.xml", analysis("StaticOptimization"), **TRIAL | files)
    assert read_analyze_setup(setup).force_sets == (
        folder / "reserves.xml",
        folder / "more forces/of mine.XML",
    )
    assert "StaticOptimization" in call_limbwork("info setup.xml")
    assert "limbwork analyze" in call_limbwork("id setup.xml", 2)
    with pytest.raises(FileError, match=r"of mine\.XML"):
        run_analyze(setup)
