"""Mistakes that once gave wrong angles and moments in silence."""

import dataclasses

import numpy as np
import pytest

from limbwork import LimbworkError, Series, accepting
from limbwork.dynamics import inverse_dynamics_trajectory
from limbwork.filters import Filter, differentiate
from limbwork.formats import PlacementSetup, ScaleSetup, write_markers, write_motion
from limbwork.kinematics import marker_positions
from limbwork.kinetics import joint_forces
from limbwork.model import Marker
from limbwork.scaling import read_osim, scale_model
from limbwork.study._example_model import file_text
from limbwork.tools import run_id, run_ik
from limbwork.tracking import read_trial, track

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")


@pytest.fixture
def figure(tmp_path):
    (tmp_path / "figure.osim").write_text(file_text("figure.osim"))
    return tmp_path / "figure.osim"


def markers_of(lab, heading=0.0, frames=slice(0, 60)):
    points = marker_positions(lab.model, lab.motion(heading=heading).values[frames])
    points += np.random.default_rng(0).normal(0, 0.002, points.shape)
    return Series(lab.times[frames], lab.model.marker_names, points, "m")


def standing(lab, frames=107):
    points = np.tile(marker_positions(lab.model, lab.model.default_q), (frames, 1, 1)) + 1
    return Series(np.arange(frames) / 100, lab.model.marker_names, points, "m")


@pytest.mark.parametrize(("rate", "decimals"), [(60, 3), (120, 3), (60, 2), (59.94, 4)])
def test_rounded_stamps_are_differentiated_on_their_true_clock(rate, decimals):
    true = 0.4 + np.arange(150) / rate
    change = differentiate(true.round(decimals), np.sin(6 * true))[2]
    np.testing.assert_allclose(change[8:-8], -36 * np.sin(6 * true[8:-8]), atol=0.03)
    dropped = np.delete(true, 70)  # is no rounding
    rates = differentiate(dropped.round(decimals), 2 * dropped.round(decimals))[1]
    np.testing.assert_allclose(rates, 2)


def test_noise_is_reported_and_the_ends_that_it_spoils_are_marked(lab, said):
    motion = lab.motion()
    motion.values[:] += np.random.default_rng(0).normal(0, 0.003, motion.values.shape)
    with said("noise", "ends", "no-loads"):
        hip = joint_forces(lab.model, motion, filter=Filter("central")).forces[
            "hip_flexion_r_moment"
        ]
    assert np.flatnonzero(np.isnan(hip)).tolist() == [0, 1, len(hip) - 2, len(hip) - 1]
    with said("noise", "ends") as messages:
        result = inverse_dynamics_trajectory(
            lab.model, motion.times, motion.values, filter=Filter("central")
        )
    np.testing.assert_array_equal(result.ends, np.isnan(hip))
    clean = inverse_dynamics_trajectory(
        lab.model, motion.times, lab.motion().values, filter=Filter("central")
    )
    turns = [x.kind == "rotational" for x in lab.model.coordinates]
    added = np.sqrt(((result.tau - clean.tau)[2:-2, turns] ** 2).sum(axis=1).mean())
    assert float(messages["noise"].split("about ")[1].split()[0]) == pytest.approx(added, rel=0.3)
    with said("no-loads"):
        assert np.isfinite(
            joint_forces(lab.model, motion, filter=Filter("butterworth")).forces.values
        ).all()


def test_angles_in_the_wrong_unit_are_held_against_the_model(lab, said):
    motion = lab.motion()
    angles = np.array([x.kind == "rotational" for x in lab.model.coordinates])
    with said("angle-unit", "no-loads") as messages:
        joint_forces(
            lab.model,
            Series(motion.times, motion.names, motion.values * np.where(angles, np.pi / 180, 1)),
        )
    assert "--in-radians" in messages["angle-unit"]
    motion["elbow_flexion_r"][:] = np.linspace(0, 90, len(motion))
    with said("out-of-range", "no-loads") as messages:
        joint_forces(lab.model, motion)
    assert (
        "elbow_flexion_r reaches 90 rad at 2.99 s, where its range is -0.1 to 2.6"
        in messages["out-of-range"]
    )


def test_the_command_holds_a_residual_moment_against_the_weight_and_size(
    lab, figure, tmp_path, said
):
    write_motion(tmp_path / "q.sto", lab.motion())
    for torque, codes in ((0, ()), (150, ("large-residual",))):
        loads = [x + torque * np.eye(9)[7] * (x[:, 1:2] > 0) for x in lab.loads.values()]
        write_motion(tmp_path / "grf.mot", lab.series(*loads))
        with said(*codes):
            run_id(
                model=figure,
                motion=tmp_path / "q.sto",
                loads="auto",
                load_data=tmp_path / "grf.mot",
            )


def test_a_mass_in_grams_is_refused(figure):
    with pytest.raises(LimbworkError, match="58000 kg and the model 70; give kilograms"):
        scale_model(read_osim(figure), setup=ScaleSetup(mass=58000, order=()))


def test_uneven_sides_are_reported_and_derived_ones_mended(lab, figure, said):
    static = standing(lab)
    static["toe_l"][:, 0] -= 0.07
    with said("uneven-sides") as messages:
        factors = scale_model(read_osim(figure), static).factors
    assert "and foot_r 1.00 (both get 1.00)" in messages["uneven-sides"]
    np.testing.assert_allclose([factors["foot_l"], factors["foot_r"]], 1)


def test_a_marker_is_not_placed_or_measured_from_one_frame_of_many(lab, figure, said):
    static = standing(lab)
    static["knee_inner_l"][1:], static["knee_inner_l"][0] = np.nan, static["knee_inner_l"][0] + 0.2
    with said("seldom-seen", "markers-not-placed") as messages:
        result = scale_model(
            read_osim(figure), static, setup=ScaleSetup(placement=PlacementSetup(apply=True))
        )
    assert "of 107 frames, the static trial shows knee_inner_l in 1" in messages["seldom-seen"]
    assert max(result.moved.values()) < 1e-6 and "knee_inner_l" not in result.moved


@pytest.mark.parametrize(
    "parts",
    ["ASIS", "acromion", "heel", "heel toe", "thigh knee knee_inner shin ankle heel toe", "all"],
)
def test_swapped_labels_are_put_right(lab, tmp_path, said, parts):
    markers = markers_of(lab, heading=1.0)
    swap = {"_l": "_r", "_r": "_l"}
    names = [
        x[:-2] + swap.get(x[-2:], x[-2:]) if parts == "all" or x[:-2] in parts.split() else x
        for x in markers.names
    ]
    write_markers(tmp_path / "walk.trc", Series(markers.times, names, markers.values, "m"))
    with said("labels-swapped"):
        mended = read_trial(tmp_path / "walk.trc", lab.model).markers
    np.testing.assert_allclose(mended.select(markers.names).values, markers.values, atol=1e-7)
    with said("labels-swapped"):
        kept = read_trial(tmp_path / "walk.trc", lab.model, keep_labels=True, up_axis="y").markers
    np.testing.assert_allclose(kept.select(names).values, markers.values, atol=1e-7)


def test_renamed_and_virtual_markers(lab, tmp_path, said):
    pelvis = {
        "R.ASIS": (0.2, 1, 0.12),
        "LASI": (0.2, 1, -0.12),
        "RPSI": (0.04, 1, 0.05),
        "LPSI": (0.04, 1, -0.05),
    }
    write_markers(
        tmp_path / "a.trc", Series([0.0], list(pelvis), 1e3 * np.array([[*pelvis.values()]]), "mm")
    )
    virtual = {
        "SACR": "RPSI,LPSI",
        "RHJC": "right_hip(RASI, LASI, RPSI, LPSI)",
        "LHJC": "left_hip(RASI,LASI,SACR)",
    }
    with said("marker-not-made") as messages:
        found = read_trial(
            tmp_path / "a.trc",
            lab.model,
            rename={"R.ASIS": "RASI"},
            virtual=virtual | {"X": "A,LASI"},
        ).markers
    assert "X needs A" in messages["marker-not-made"] and "R.ASIS" not in found.names
    # Harrington et al. (2007), in mm, for a width of 240 and a depth of 160.
    hip = np.array([200 - 0.24 * 160 - 9.9, 1000 - 0.3 * 240 - 10.9, 0.33 * 240 + 7.3]) / 1e3
    np.testing.assert_allclose(found.select(["RHJC", "LHJC"]).values[0], [hip, hip * (1, 1, -1)])
    with pytest.raises(LimbworkError, match="makes no marker"):
        read_trial(tmp_path / "a.trc", lab.model, virtual={"RHJC": "hip(RASI,LASI)"})


def test_frames_without_the_subject_are_left_out_but_a_hidden_marker_is_a_gap(
    lab, figure, tmp_path, said
):
    markers = markers_of(lab)
    markers.values[:10], markers.values[10:15, 3:], markers.values[-5:, :2] = np.nan, np.nan, np.nan
    write_markers(tmp_path / "walk.trc", markers)
    with said("cropped") as messages:
        fit = run_ik(model=figure, markers=tmp_path / "walk.trc")
    assert "from -1.3 to -1.16 s, so those 15 frames" in messages["cropped"]
    np.testing.assert_allclose(fit.motion.times, markers.times[15:])
    with accepting("empty-frames", "coordinates-held", "jumps", "on-limit"):
        assert len(run_ik(model=figure, markers=tmp_path / "walk.trc", crop=False).motion) == 60


def test_a_clamp_on_the_heading_does_not_stop_a_walk_the_other_way(lab, said):
    clamp = {"lower": -1.57, "upper": 1.57, "clamped": True}
    coordinates = [
        dataclasses.replace(x, **clamp) if x.name.startswith("pelvis") else x
        for x in lab.model.coordinates
    ]
    model, markers = (
        dataclasses.replace(lab.model, coordinates=tuple(coordinates)),
        markers_of(lab, 3.0),
    )
    assert track(model, markers).rms.mean() > 0.02
    with said("heading-freed"):
        assert track(model, markers, free_heading=True).rms.max() < 0.004


def test_a_marker_on_a_joints_axis_does_not_pass_for_seeing_it(lab):
    centre = Marker("centre", "foot_l", (0.004, 0, 0))
    model = dataclasses.replace(lab.model, markers=(*lab.model.markers, centre))
    points = marker_positions(model, lab.motion().values[:40])
    markers = Series(lab.times[:40], model.marker_names, points, "m")
    markers["heel_l"][10:20] = markers["toe_l"][10:20] = np.nan
    assert (
        "visible marker, in these frames: ankle_flexion_l 25 %" in track(model, markers).doubts()[0]
    )


def test_no_angle_stays_a_whole_turn_off(lab):
    """A stray marker, and nothing else in view, leads the forearm once round the elbow."""
    q = np.tile(lab.model.default_q, (140, 1))
    elbow = lab.model.coordinate_names.index("elbow_flexion_r")
    q[:, elbow] = 0.3 - 2 * np.pi * np.minimum(np.arange(140) / 40, 1)
    markers = Series(
        np.arange(140) / 100, lab.model.marker_names, marker_positions(lab.model, q), "m"
    )
    found = track(lab.model, markers, unclamp=["elbow_flexion_r"]).motion["elbow_flexion_r"]
    np.testing.assert_allclose(found[40:], 0.3, atol=1e-6)


@pytest.mark.parametrize(("hidden", "last"), [(0, 2 * np.pi), (3, 0)])
def test_a_spin_is_counted_from_its_start_if_that_was_seen_whole(lab, hidden, last):
    q = np.tile(lab.model.default_q, (200, 1))
    q[:, lab.model.coordinate_names.index("pelvis_rotation")] = np.minimum(
        np.arange(200) / 5, 2 * np.pi
    )
    points = marker_positions(lab.model, q)
    points[:10, :hidden] = np.nan
    markers = Series(np.arange(200) / 100, lab.model.marker_names, points, "m")
    found = track(lab.model, markers, unclamp=["pelvis_rotation"]).motion["pelvis_rotation"]
    np.testing.assert_allclose(found[40:], last, atol=1e-6)
