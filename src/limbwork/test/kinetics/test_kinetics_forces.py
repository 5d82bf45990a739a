"""Inverse dynamics and smoothing of a small hopper, whose forces are known."""

import dataclasses
import warnings

import numpy as np
import pytest

from limbwork import LimbworkError, LimbworkWarning, Series
from limbwork.dynamics import inverse_dynamics
from limbwork.filters import Filter
from limbwork.formats import (
    ExternalForce,
    parse_model,
    read_markers,
    read_motion,
    write_markers,
    write_motion,
)
from limbwork.kinematics import body_jacobians, body_poses
from limbwork.kinetics import joint_forces, read_loads, run_id
from limbwork.model import Coupler, Function, PassedOver

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")

HOPPER = """version 4
segment trunk translations xyz rotations xyz mass 40 com 0 0 0.3 inertia_xxyyzz 2 2 1 endsegment
segment thigh parent trunk rotations y mass 6 com 0 0 -0.2 inertia_xxyyzz 0.1 0.1 0.02 endsegment
segment shank parent thigh RT 0 0 0 xyz 0 0 -0.4 rotations y mass 4 com 0 0 -0.2 endsegment
segment arm parent trunk RT 0 0 0 xyz 0 0 0.5 rotations y mass 2 com 0 0 -0.3 endsegment
"""
MODEL = parse_model(HOPPER)
WEIGHT = 52 * 9.81
TIMES = np.arange(101) / 100
PLATE = ExternalForce("shank", "f_", "p_", "t_", name="plate")
COLUMNS = [f"{part}_{axis}" for part in "fpt" for axis in "xyz"]
UNITS = ["m"] * 3 + ["rad"] * 6
Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # takes z to y


def swaying(times=TIMES, roll=0.0):
    q = 0.1 * np.sin(np.outer(times, np.arange(1, 10)))
    q[:, 2] += 0.8
    q[:, 3] += roll
    return Series(times, MODEL.coordinate_names, q, UNITS)


def plate_data():
    times = np.arange(-10, 1011) / 1000
    values = np.outer(1 + 0.1 * times**2, [20, -30, 400, 0.1, 0.05, 0, 1, 2, 3])
    return Series(times, COLUMNS, values)


def solve(motion=None, model=MODEL, data=None, **options):
    options = {"loads": [PLATE], "load_data": data or plate_data(), **options}
    return joint_forces(model, motion or swaying(), **options)


@pytest.mark.parametrize("frame", ["ground", "thigh"])
def test_a_load_acts_through_its_point_in_its_stated_frame(frame):
    result = solve(loads=[dataclasses.replace(PLATE, frame=frame, point_frame=frame)]).trajectory
    force, point, torque = np.hsplit(plate_data().values[10:-10:10], 3)
    axes, origin = np.split(body_poses(MODEL, result.q, frame)[:, :3], [3], axis=2)
    force, point, torque = ((axes @ each[..., None])[..., 0] for each in (force, point, torque))
    lever = point + origin[..., 0] - body_poses(MODEL, result.q, "shank")[:, :3, 3]
    wrench = np.hstack([force, torque + np.cross(lever, force)])
    applied = np.einsum("fij,fi->fj", body_jacobians(MODEL, result.q, "shank"), wrench)
    unloaded = inverse_dynamics(MODEL, result.q, result.qd, result.qdd)
    np.testing.assert_allclose(result.tau, unloaded - applied, atol=1e-8)


@pytest.mark.parametrize("name", ["ground", "world"])
def test_a_force_plate_stands_still_though_a_moving_body_has_its_frame_s_name(name):
    plate = dataclasses.replace(PLATE, frame=name, point_frame=name)
    model = parse_model(HOPPER.replace("segment arm", f"segment {name}"))
    motion = Series(TIMES, model.coordinate_names, swaying().values, UNITS)
    found = solve(motion, model, loads=[plate]).trajectory.tau
    np.testing.assert_allclose(found, solve().trajectory.tau, atol=1e-9)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"body": "shnk"}, "Did you mean 'shank'"),
        ({"point_frame": "lab"}, "unknown body or frame 'lab'"),
        ({"force": "ff_"}, "Did you mean 'f_'"),
        ({"force": "f_x"}, "just three"),
        ({"force": ""}, "needs the columns of a force"),
    ],
)
def test_a_load_that_names_a_stranger_is_refused(change, complaint):
    with pytest.raises(LimbworkError, match=complaint):
        solve(loads=[dataclasses.replace(PLATE, **change)])


def test_an_unloaded_plate_is_a_zero_wrench():
    data = plate_data()
    data.values[300:500] = [0.1, 0, -0.5, *[np.nan] * 6]
    result = solve(data=data).trajectory
    assert np.isfinite(result.tau).all()
    unloaded = inverse_dynamics(MODEL, result.q, result.qd, result.qdd)
    np.testing.assert_allclose(result.tau[31:47], unloaded[31:47], atol=1e-6)
    np.testing.assert_allclose(result.tau[52:], solve().trajectory.tau[52:], atol=1e-6)


def test_any_other_gap_in_a_load_is_named_and_spoils_only_its_stretch():
    data = plate_data()
    data.values[305:326, 3] = np.nan
    with pytest.warns(LimbworkWarning, match="no value for p_x from 0.295 to 0.315 s"):
        forces = solve(data=data).forces
    assert np.flatnonzero(np.isnan(forces["shank_RotY_moment"])).tolist() == [30, 31]
    assert np.isfinite(forces["arm_RotY_moment"]).all()


def test_loads_are_never_extrapolated():
    with pytest.warns(LimbworkWarning, match="the loads cover -0.01 to 1.01 s"):
        forces = solve(swaying(TIMES + 0.5)).forces
    np.testing.assert_array_equal(np.isnan(forces["shank_RotY_moment"]), forces.times > 1.015)
    with pytest.raises(LimbworkError, match="same clock"):
        solve(swaying(TIMES + 5))


def test_a_point_in_millimetres_is_noticed():
    data = plate_data()
    data.values[:, 3:6] *= 1000
    with pytest.warns(LimbworkWarning, match="m away from it"):
        solve(data=data)


def test_loads_in_other_axes_are_noticed_and_turned():
    data = plate_data()
    turned = Series(data.times, COLUMNS, (data.values.reshape(-1, 3, 3) @ Y_UP.T).reshape(-1, 9))
    with pytest.warns(LimbworkWarning, match="--loads-up-axis y"):
        solve(data=turned)
    expected = solve().forces.values
    np.testing.assert_allclose(
        solve(data=turned, loads_up_axis="y").forces.values, expected, atol=1e-9
    )
    with pytest.warns(LimbworkWarning, match="taken for their up axis"):
        found = solve(data=turned, loads_up_axis="auto")
    np.testing.assert_allclose(found.forces.values, expected, atol=1e-9)


def test_without_ground_reactions_the_weight_is_a_residual_and_that_is_said():
    still = Series(TIMES, MODEL.coordinate_names, np.zeros((101, 9)))
    with pytest.warns(LimbworkWarning, match="no ground reactions"):
        result = joint_forces(MODEL, still)
    np.testing.assert_allclose(result.residual_force, WEIGHT)
    np.testing.assert_allclose(result.residual_moment, 0, atol=1e-9)
    fixed = parse_model(HOPPER.replace("translations xyz", ""))
    assert joint_forces(fixed, still).residual_force is None


def test_a_wrong_up_axis_is_noticed_and_mended():
    warnings.filterwarnings("ignore", "no ground reactions")
    upright, lying = swaying(), swaying(roll=-np.pi / 2)
    lying.values[:, :3] = upright.values[:, :3] @ Y_UP.T
    expected = joint_forces(MODEL, upright).forces["arm_RotY_moment"]
    with pytest.warns(LimbworkWarning, match="Give --up-axis y"):
        joint_forces(MODEL, lying)
    mended = joint_forces(MODEL, lying, up_axis="y")
    np.testing.assert_allclose(mended.forces["arm_RotY_moment"], expected, atol=1e-8)
    with pytest.warns(LimbworkWarning, match="taken for up"):
        found = joint_forces(MODEL, lying, up_axis="auto")
    np.testing.assert_array_equal(found.forces.values, mended.forces.values)
    with pytest.warns(LimbworkWarning, match="leave --up-axis out"):
        joint_forces(MODEL, upright, up_axis="y")


def test_a_time_range_picks_rows_of_the_whole_result():
    whole = solve(filter=Filter("butterworth")).forces
    part = solve(filter=Filter("butterworth"), time_range=(0.205, 0.5)).forces
    np.testing.assert_array_equal(part.times, TIMES[20:51])
    np.testing.assert_allclose(part.values, whole.values[20:51], atol=1e-9)
    with pytest.raises(LimbworkError, match="holds none of the motion"):
        solve(time_range=(3, 4))


def test_couplers_are_reported_apart_or_folded():
    coupler = Coupler("shank_RotY", "thigh_RotY", Function.linear(-2))
    model = dataclasses.replace(MODEL, couplers=(coupler,))
    motion = swaying().select(model.reduced().coordinate_names)
    apart, folded = solve(motion, model).forces, solve(motion, model, fold_couplers=True).forces
    assert "shank_RotY_moment" not in folded.names
    expected = apart["thigh_RotY_moment"] - 2 * apart["shank_RotY_moment"]
    np.testing.assert_allclose(folded["thigh_RotY_moment"], expected, atol=1e-8)


def test_forces_that_would_act_are_named_unless_excluded():
    forces = (
        PassedOver("Thelen2003Muscle", "soleus", "muscle"),
        PassedOver("CoordinateActuator", "reserve", "actuator"),
        PassedOver("BushingForce", "disc", "force", ("spine",)),
    )
    model = dataclasses.replace(MODEL, passed_over=forces)
    with pytest.warns(LimbworkWarning, match=r"not modelled: disc \(BushingForce\)\."):
        solve(model=model)
    with pytest.warns(LimbworkWarning, match=r"not modelled: soleus \(Thelen2003Muscle\)\."):
        solve(model=model, exclude=["spine"])
    with pytest.warns(LimbworkWarning, match="Did you mean 'Muscles'"):
        solve(exclude=["Musles"])
    np.testing.assert_array_equal(
        solve(model=model, exclude=["ALL"]).forces.values, solve().forces.values
    )
    with pytest.warns(LimbworkWarning, match="no ground reactions"):
        solve(model=model, exclude=["actuators", "disc", "plate"])


def test_what_is_wrong_with_a_motion_is_said():
    with pytest.warns(LimbworkWarning, match="no column for arm_RotY"):
        solve(swaying().select(MODEL.coordinate_names[:-1]))
    with pytest.raises(LimbworkError, match="none of the model's coordinates"):
        solve(plate_data())
    motion = swaying()
    motion.values[50, -1] = np.nan
    with pytest.warns(LimbworkWarning, match="no value for arm_RotY at 0.5 s"):
        assert np.isnan(solve(motion).forces.values).any(axis=1).sum() == 1
    motion.values[50, -1] = 2.0
    with pytest.warns(LimbworkWarning, match="arm_RotY turn by more than"):
        solve(motion)
    with pytest.warns(LimbworkWarning, match="times are rounded.*--rate 60"):
        solve(swaying(np.round(np.arange(61) / 60, 3)), filter=Filter())


@pytest.fixture
def files(tmp_path):
    (tmp_path / "hopper.bioMod").write_text(HOPPER)
    write_motion(tmp_path / "hop.mot", swaying(), degrees=True)
    write_motion(tmp_path / "plate.mot", plate_data())
    (tmp_path / "plate.xml").write_text(
        """<ExternalLoads><objects><ExternalForce name="plate">
        <applied_to_body>shank</applied_to_body><force_identifier>f_</force_identifier>
        <point_identifier>p_</point_identifier><torque_identifier>t_</torque_identifier>
        </ExternalForce></objects><datafile>plate.mot</datafile></ExternalLoads>"""
    )
    (tmp_path / "id.xml").write_text(
        """<InverseDynamicsTool><model_file>hopper.bioMod</model_file>
        <coordinates_file>hop.mot</coordinates_file><results_directory>.\\out</results_directory>
        <external_loads_file>plate.xml</external_loads_file>
        <lowpass_cutoff_frequency_for_coordinates>5</lowpass_cutoff_frequency_for_coordinates>
        <output_gen_force_file>hop.sto</output_gen_force_file></InverseDynamicsTool>"""
    )
    return tmp_path


def test_degrees_apply_to_the_angles_of_the_motion_alone(files):
    plate = files / "plate.mot"
    plate.write_text(plate.read_text().replace("inDegrees=no", "inDegrees=yes"))
    run_id(files / "id.xml")
    expected = solve(filter=Filter("butterworth", cutoff=5)).forces
    assert "version=1" in (text := (files / "out/hop.sto").read_text())
    assert "inDegrees=no" in text
    np.testing.assert_allclose(read_loads(files / "out/hop.sto").values, expected.values, atol=1e-8)


@pytest.mark.slow
def test_flags_override_the_setup_or_stand_in_for_it(files, run_limbwork):
    run_limbwork("id", files / "id.xml", "--cutoff", "-1", "-o", files / "a.sto")
    flags = "--model hopper.bioMod --motion hop.mot --load shank=f_,p_,t_ --load-data plate.mot"
    more = "--include all -o b.csv --plot b.png"
    done = run_limbwork("id", *flags.split(), *more.split(), cwd=files)
    assert "root residual force: RMS" in done.stdout
    assert not (files / "out").exists()
    first, second = read_loads(files / "a.sto"), read_loads(files / "b.csv")
    np.testing.assert_allclose(first.values, solve().forces.values, atol=1e-7)
    np.testing.assert_array_equal(second.select(first.names).values, first.values)
    parts = second["arm_RotY_inertial_moment"] + second["arm_RotY_nonlinear_moment"]
    np.testing.assert_allclose(parts, second["arm_RotY_moment"])
    assert (files / "b.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["hop.mot", "plate.mot"])
def test_no_input_is_overwritten(files, name):
    with pytest.raises(LimbworkError, match="is an input"):
        run_id(files / "id.xml", output=files / name)


def test_smooth_keeps_the_raw_file_and_says_what_changed(files, run_limbwork):
    raw = read_motion(files / "hop.mot")
    raw.values[::2, -1] += np.radians(2)
    write_motion(files / "raw.mot", raw, degrees=True)
    done = run_limbwork("smooth", files / "raw.mot", files / "smooth.mot")
    assert "6 Hz" in done.stdout
    assert "change in deg" in done.stdout
    assert "most in arm_RotY 1." in done.stdout
    smoothed = read_motion(files / "smooth.mot")
    np.testing.assert_array_equal(smoothed.times, raw.times)
    expected = swaying().values + np.radians(np.eye(9)[-1])
    np.testing.assert_allclose(smoothed.values[20:-20], expected[20:-20], atol=1e-3)
    refused = run_limbwork("smooth", files / "raw.mot", files / "raw.mot", status=2)
    assert "never overwritten" in refused.stderr


def test_smooth_takes_markers_in_their_own_unit(tmp_path, run_limbwork):
    steady = np.outer(1 + TIMES, np.arange(1, 7)).reshape(-1, 2, 3)
    write_markers(tmp_path / "raw.csv", Series(TIMES, ["hip", "knee"], steady, "mm"))
    done = run_limbwork("smooth", tmp_path / "raw.csv", tmp_path / "smooth.trc")
    assert "change in mm" in done.stdout
    np.testing.assert_allclose(read_markers(tmp_path / "smooth.trc").values, steady / 1000)
