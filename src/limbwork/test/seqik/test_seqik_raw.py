"""Recordings as trackers write them: with another axis up, with scores, and with mistakes."""

import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from seqik_kinematics import place

from limbwork import LimbworkError, LimbworkWarning, Series, plots
from limbwork._core import AXES, rotation_between
from limbwork.formats import Keypoints, read_markers, read_motion, write_markers
from limbwork.seqik import Cleaning, load_chains, solve_markers

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")

LEGS = load_chains("fly", limbs=["RM"])
LEG, TIMES = LEGS["RM"], np.arange(80) / 100
ANGLES = [-0.1, -0.1, -1.5, -0.6, -0.2, 0.9, -0.7] + 0.2 * np.sin(np.outer(TIMES, range(8, 15)))


def leg(up="z"):
    points = place(LEG, ANGLES) + LEG.template[0]
    return Series(TIMES, LEG.keypoints, points @ rotation_between(AXES[up], AXES["z"]), "mm")


def removed(markers, **tests):
    with pytest.warns(LimbworkWarning, match="removed") as caught:
        fit = solve_markers(LEGS, markers, cleaning=Cleaning(**tests))
    assert sum(caught[0].message.values["counts"].values()) == fit.removed.sum()
    return np.argwhere(fit.removed).tolist()


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("up", AXES)
def test_any_axis_may_be_up_and_positions_keep_the_recording_s(up, align):
    fit = solve_markers(LEGS, leg(up), up_axis=up, align=align)
    assert_allclose(fit.angles.values, ANGLES, atol=1e-9)
    assert_allclose(fit.reconstructed.values, leg(up).values, atol=1e-9)


def test_y_up_keeps_x_forward_and_is_noticed_or_detected():
    x, y, z = np.moveaxis(leg().values, 2, 0)
    markers = Series(TIMES, LEG.keypoints, np.stack([x, z, -y], axis=2), "mm")
    with pytest.warns(LimbworkWarning) as caught:
        solve_markers(LEGS, markers)
    assert "--up-axis y" in str(caught[0].message)
    with pytest.warns(LimbworkWarning, match="y, so that is taken for up"):
        assert_allclose(solve_markers(LEGS, markers, up_axis="auto").angles.values, ANGLES)
    with pytest.raises(LimbworkError, match="can't be detected"):
        replace(LEG, up_axis="auto")


def test_a_leg_that_stands_out_sideways_tells_the_up_axis_by_its_coxa():
    standing = np.radians([-5, -10, -90, -100, 0, 60, -30]) + 0 * ANGLES
    x, y, z = np.moveaxis(points := place(LEG, standing), 2, 0)
    assert abs(y[0, -1] - y[0, 0]) > 2 * abs(z[0, -1] - z[0, 0])
    solve_markers(LEGS, Series(TIMES, LEG.keypoints, points, "mm"))  # with no warning
    y_up = Series(TIMES, LEG.keypoints, np.stack([x, z, -y], axis=2), "mm")
    with pytest.warns(LimbworkWarning) as caught:
        solve_markers(LEGS, y_up)
    assert caught[0].message.values["found"] == "y"
    with pytest.warns(LimbworkWarning, match="y, so that is taken for up"):
        fit = solve_markers(LEGS, y_up, up_axis="auto")
    assert_allclose(fit.angles.values, standing, atol=1e-9)


def test_a_good_recording_loses_nothing():
    assert not solve_markers(LEGS, leg(), cleaning=Cleaning()).removed.any()


def test_a_leap_there_and_back_goes_and_the_frames_between_two_stay():
    markers = leg()
    markers.values[[20, 22, 50, 51, 52], 4] += [0, 0.9, 0]
    leaps = [[frame, 4] for frame in (20, 22, 50, 51, 52)]
    assert removed(markers, length_tolerance=math.inf) == leaps
    assert removed(markers, length_tolerance=math.inf, max_speed=50) == leaps
    slow = Cleaning(length_tolerance=math.inf, max_speed=200)
    with pytest.warns(LimbworkWarning, match="jump"):
        markers.values[60, 4] = 2 * markers.values[60, 3] - markers.values[60, 4]
        assert not solve_markers(LEGS, markers, cleaning=slow).removed.any()


@pytest.mark.parametrize("keypoint", range(5))
def test_a_wrong_length_is_laid_to_the_keypoint_that_moved(keypoint):
    markers = leg()
    markers.values[30, keypoint] += [3, 0, 0]
    assert removed(markers, max_speed=math.inf) == [[30, keypoint]]


def test_scores_are_only_warned_of_until_cleaning_is_asked_for():
    confidence, errors = np.full((80, 5), np.nan), np.ones((80, 5))
    confidence[5, 2], confidence[6, 2], errors[[5, 9], 2] = 0.3, 0.9, 40
    keypoints = Keypoints(leg(), confidence, errors, np.zeros((80, 5), bool))
    with pytest.warns(LimbworkWarning, match="2 of 400 samples look wrong: 1 for a low conf"):
        assert_allclose(solve_markers(LEGS, keypoints).angles.values, ANGLES)
    assert removed(keypoints) == [[5, 2], [9, 2]]
    assert removed(keypoints, min_confidence=0.95, max_reprojection=50) == [[5, 2], [6, 2]]
    with pytest.raises(LimbworkError, match="confidence must have shape"):
        solve_markers(LEGS, keypoints._replace(confidence=confidence.T))


@pytest.mark.parametrize("tests", [{"min_confidence": 60}, {"max_speed": 0}])
def test_thresholds_that_make_no_sense_are_refused(tests):
    with pytest.raises(LimbworkError, match="must be"):
        Cleaning(**tests)


def test_the_command_cleans_an_anipose_file_and_then_fills_it(call_limbwork, tmp_path):
    extras = np.tile([2.0, 3, 0.9], (80, 5, 1))
    table = np.dstack([leg("y").values, extras])
    table[40:42, 3] += [0.1, 0, 0, 0, 0, -0.7]
    kinds = "x", "y", "z", "error", "ncams", "score"
    header = ",".join(f"{name}_{kind}" for name in LEG.keypoints for kind in kinds)
    np.savetxt(tmp_path / "raw.csv", table.reshape(80, -1), "%.9f", ",", header=header, comments="")
    line = "seqik fly raw.csv -o a.csv --limb RM --rate 100 --up-axis Y"
    assert "--clean removes them" in call_limbwork(line)
    assert "2 with an angle missing" in call_limbwork(f"{line} --min-confidence 0.5")
    assert "removed 2 of 400" in call_limbwork(f"{line} --clean --fill-gaps 0.05 --continuous")
    assert_allclose(read_motion("a.csv").values, ANGLES, atol=1e-3)
    quality = read_motion("a_quality.csv")
    for flag in ("removed", "filled"):
        assert np.flatnonzero(quality[f"RM_Tarsus_{flag}"]).tolist() == [40, 41]
    untimed = "seqik fly raw.csv -o a.csv --limb RM --up-axis y --clean --fill-gaps"
    assert "--fill-gaps counts frames; give --rate" in call_limbwork(f"{untimed} 0.05")
    assert "; 0 with an angle missing" in call_limbwork(f"{untimed} 2")
    write_markers("plain.trc", read_markers("raw.csv", rate=100, units="mm"))
    assert "no confidence" in call_limbwork("seqik fly plain.trc -o b.csv --min-confidence .5", 2)


@pytest.mark.slow
def test_filled_samples_are_drawn_apart(tmp_path):
    def green(filled):
        fit = solve_markers(LEGS, Keypoints(leg(), None, None, filled))
        plots.plot_limb_angles(tmp_path / "a.png", fit)
        plots.plot_limb_keypoints(tmp_path / "k.png", fit, "RM")
        plots.animate_limbs(tmp_path / "f.gif", fit, most_pictures=1)
        for name in ("a.png", "k.png", "f.gif"):
            r, g, b = np.asarray(Image.open(tmp_path / name).convert("RGB"), int).T
            yield ((g - r > 40) & (g - b > 40)).sum()

    filled = np.zeros((80, 5), bool)
    assert not any(green(filled))
    filled[:10, 3] = True
    assert all(count > 20 for count in green(filled))
