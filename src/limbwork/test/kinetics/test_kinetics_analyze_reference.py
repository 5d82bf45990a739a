"""Analyze setups on real models, beside OpenSim's own run of them."""

import re
import shutil

import numpy as np
import pytest
from analyze_setups import actuators, analysis, differences, largest, run_in_opensim, write_setup

from limbwork import Series, load_model
from limbwork.filters import interpolate
from limbwork.formats import write_motion
from limbwork.kinetics import read_coordinates, read_loads
from limbwork.tools import run_analyze

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")]

# The model, motion and loads, a time, and coordinates that are free, locked or coupled.
CASES = {
    "arm26": ("arm26.osim", "elbow_flex_ik.mot", "", 0.5, "r_elbow_flex"),
    "gait2354": (
        "scaled.osim",
        "walk_ik.mot",
        "subject01_walk1_grf.xml",
        0.875,
        "knee_angle_r mtp_angle_r",
    ),
    "rajagopal_walk": (
        "subject_walk_scaled.osim",
        "walk_ik.mot",
        "grf_walk.xml",
        1.0,
        "knee_angle_r",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_setup_gives_opensims_files(reference, tmp_path, case):
    name, motion, loads, start, about = CASES[case]
    for path in (reference / "opensim" / case).glob("*/*.[mox]*"):
        shutil.copyfile(path, tmp_path / path.name)
    model = load_model(tmp_path / name)
    raw = read_coordinates(tmp_path / motion, model)
    times = np.arange(np.ceil(64 * raw.times[0]), 64 * raw.times[-1]) / 64  # no resampling then
    even = Series(times, raw.names, interpolate(raw.times, raw.values, times), raw.units)
    write_motion(tmp_path / "even.mot", even, degrees=True)
    driven = {each.coordinate for each in model.actuators}
    joints = [x for x in model.reduced().coordinate_names if x not in driven and "pelvis" not in x]
    (tmp_path / "reserves.xml").write_text(actuators(*joints, root=loads and "pelvis"))
    trial = {"model_file": name, "coordinates_file": "even.mot", "external_loads_file": loads}
    trial |= {
        "initial_time": start,
        "final_time": start + 1 / 64,
        "force_set_files": "reserves.xml",
    }

    def run(*analyses):
        setup = write_setup(
            tmp_path / "s.xml", *analyses, **trial, lowpass_cutoff_frequency_for_coordinates=6
        )
        run_in_opensim(setup)
        run_analyze(setup, output=tmp_path / "ours")

    muscles = analysis("MuscleAnalysis", "MA", moment_arm_coordinate_list=about)
    run(analysis("StaticOptimization", "SO"), analysis("BodyKinematics", "BK"), muscles)
    off = differences(tmp_path, "SO_activation")
    assert max(off[name] for name in model.muscle_names) < 0.01
    assert largest(tmp_path, "BK_pos_global") < 1e-4  # degrees
    for table in ("Length", *(f"MomentArm_{name}" for name in about.split())):
        off = differences(tmp_path, f"MA_{table}")
        assert max(off[each.name] for each in model.muscles if not each.path.wraps) < 1e-7

    def compare_joint_loads(forces, in_force, in_moment):
        """The tolerances are shares of the peak force, and of the peak moment."""
        run(analysis("JointReaction", "JR", forces_file=forces))
        ours, theirs = (
            read_loads(tmp_path / f"{x}/trial_JR_ReactionLoads.sto") for x in ("ours", "theirs")
        )
        assert sorted(ours.names) == sorted(theirs.names)  # welds may stand elsewhere
        off = np.abs(ours.select(theirs.names).values - theirs.values)
        for kind, share in {"f": in_force, "m": in_moment, "p": 1e-5}.items():
            own = [name[-2] == kind for name in theirs.names]
            assert off[:, own].max() < share * np.abs(theirs.values[:, own]).max(), kind

    if any(each.path.wraps for each in model.muscles):
        # OpenSim's wrapped paths are not quite the shortest, and so pull a little aside.
        compare_joint_loads("theirs/trial_SO_force.sto", 0.016 if case == "arm26" else 0.0012, 5e-3)
        text = (tmp_path / name).read_text()
        (tmp_path / name).write_text(re.sub("(?s)<PathWrap .*?</PathWrap>", "", text))
        run_analyze(tmp_path / "s.xml", analysis="StaticOptimization", prefix="straight")
        compare_joint_loads("theirs/straight_StaticOptimization_force.sto", 1e-5, 1e-4)
    else:
        compare_joint_loads("theirs/trial_SO_force.sto", 1e-5, 1e-4)
