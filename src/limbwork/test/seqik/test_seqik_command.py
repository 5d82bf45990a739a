"""Whole recordings: `solve_markers`, the `limbwork seqik` command, and its pictures."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation
from seqik_kinematics import place

from limbwork import LimbworkError, LimbworkWarning, Series, plots
from limbwork.formats import read_markers, read_motion, write_markers
from limbwork.seqik import load_chains, solve_markers

TIMES = np.arange(12) / 100
WAVE = np.sin(np.outer(20 * TIMES, np.arange(1, 8)))
LEGS = load_chains("fly", limbs=["RF", "LF"])
LEG_ANGLES = np.hstack(
    [[j.initial for j in leg.joints[:6]] + [-0.8] + 0.3 * WAVE for leg in LEGS.values()]
)


def front_legs(scale=1.0, unit="mm"):
    poses = zip(LEGS.values(), np.hsplit(LEG_ANGLES, 2), strict=True)
    points = np.hstack([place(leg, angles) + leg.template[0] for leg, angles in poses])
    return Series(TIMES, LEGS["RF"].keypoints + LEGS["LF"].keypoints, scale * points, unit)


@pytest.fixture
def seqik(call_limbwork):
    """Run the command in a folder that holds legs.trc, and give what it printed."""
    write_markers("legs.trc", front_legs(0.001, "m"))
    return lambda line, status=0: call_limbwork(f"seqik {line}", status)


def test_the_command_writes_angles_positions_and_quality(seqik):
    legs = front_legs(0.001, "m")
    legs.values[4, 3] = np.nan
    write_markers("gap.trc", legs)
    printed = seqik("fly gap.trc -o out/angles.mot --degrees")
    assert "no keypoints of RM, RH, LM, LH" in printed and "1 with an angle missing" in printed
    expected = LEG_ANGLES.copy()
    expected[4, 4:7] = legs.values[4, 4] = np.nan
    np.testing.assert_allclose(read_motion("out/angles.mot").values, expected, atol=1e-9)
    positions = read_markers("out/angles_positions.csv")
    np.testing.assert_allclose(positions.values, legs.values, atol=1e-12)
    quality = read_motion("out/angles_quality.csv")
    assert np.flatnonzero(quality["RF_FTi_pitch_missing"]).tolist() == [4]
    assert quality["LF_Claw_residual"].max() < 1e-12


def test_a_recording_in_arbitrary_units_is_refused_then_aligned_or_measured(seqik):
    write_markers("raw.csv", front_legs(37.0, ""))
    assert "--align" in seqik("fly raw.csv -o a.csv --limb LF", status=2)
    for remedy in ("--align", "--estimate-lengths"):
        seqik(f"fly raw.csv -o a.csv --limb LF {remedy}")
        np.testing.assert_allclose(read_motion("a.csv").values, LEG_ANGLES[:, 7:], atol=1e-9)


def test_a_person_who_turns_in_a_y_up_lab_needs_no_preprocessing(seqik):
    arm = replace(load_chains("human_arm")["L_arm"], segment_lengths=(300, 250))
    angles = [0.5, 0.4, 0.1, 1.0] + 0.3 * WAVE[:, :4]
    trunk = np.broadcast_to([[0, -400, 0], [0, -200, -500]], (len(TIMES), 2, 3))
    turns = Rotation.from_euler("zx", np.c_[30 * TIMES, np.full(len(TIMES), -np.pi / 2)])
    points = np.einsum("fij,fkj->fki", turns.as_matrix(), np.hstack([place(arm, angles), trunk]))
    names = ["L_shoulder", "l elbow", "LWRI", "R_shoulder", "pelvis"]
    write_markers("lab.trc", Series(TIMES, names, points + 900, "mm"))
    line = "human_arm lab.trc -o a.csv --body-frame L_shoulder R_shoulder pelvis below"
    assert "unknown marker 'L_wrist'" in seqik(line, status=2)
    seqik(line + " --map L_wrist=LWRI")
    np.testing.assert_allclose(read_motion("a.csv").values, angles, atol=1e-9)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("-o legs.trc", "this is an input"),
        ("-o a.csv --quality a.csv", "another output"),
        ("-o a.csv --positions a.png", "unknown suffix"),
        ("-o a.csv --animation a.avi", ".gif or .mp4"),
        ("-o a.csv --map RF_Claw", "KEYPOINT=MARKER"),
        ("-o a.csv --map RF_claw=x", "Did you mean 'RF_Claw'"),
        ("-o a.csv --free-base", "need --align"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(seqik, tmp_path, options, complaint):
    assert complaint in seqik(f"fly legs.trc {options}", status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["legs.trc"]


def test_the_real_mouse_gives_the_peers_angles_with_the_shipped_chain(
    run_limbwork, reference, tmp_path
):
    folder = reference / "seqik" / "mouse_arm"
    run_limbwork("seqik", "mouse_forelimb", folder / "keypoints.csv", "-o", tmp_path / "a.csv")
    ours, theirs = (
        np.genfromtxt(path, delimiter=",", names=True)
        for path in (tmp_path / "a.csv", folder / "expected_angles.csv")
    )
    assert ours.dtype.names == theirs.dtype.names
    np.testing.assert_allclose(ours.tolist(), theirs.tolist(), atol=2e-4, rtol=0)


def test_doubtful_fits_are_warned_of():
    legs = front_legs()
    legs.values[:, 3] = np.nan
    with pytest.warns(LimbworkWarning, match="RF has no angles from RF_Tarsus on"):
        solve_markers(LEGS, legs)
    with pytest.warns(LimbworkWarning, match="RF_Claw is typically"):
        legs = front_legs()
        legs.values[:, 4] = legs.values[:, 0]
        solve_markers(LEGS, legs)
    with pytest.warns(LimbworkWarning, match="taken as mm") as caught:
        fit = solve_markers({"RF": replace(LEGS["RF"], length_unit="")}, front_legs(0.1, "cm"))
    assert caught[0].message.code == "chain-unit"
    assert caught[0].message.values == {"limb": "RF", "unit": "mm"}
    np.testing.assert_allclose(fit.angles.values, LEG_ANGLES[:, :7], atol=1e-9)


def test_limbs_may_share_a_keypoint():
    shared = replace(LEGS["LF"], keypoints=("RF_Coxa", *LEGS["LF"].keypoints[1:]))
    fit = solve_markers({"RF": LEGS["RF"], "LF": shared}, front_legs())
    assert fit.measured.names[::5] == ("RF_RF_Coxa", "LF_RF_Coxa")
    assert fit.parents == (-1, 0, 1, 2, 3, -1, 5, 6, 7, 8)


@pytest.mark.slow
def test_the_plots_show_the_fit_and_the_gif_moves(seqik, tmp_path):
    seqik("fly legs.trc -o a.csv --limb RF --plots plots --animation a.gif")
    for name in ("angles.png", "keypoints_RF.png"):
        pixels = np.asarray(Image.open(tmp_path / "plots" / name).convert("RGB"), int)
        assert (pixels[..., 2] - pixels[..., 0] > 100).sum() > 1000  # the blue of the curves
    with Image.open("a.gif") as film:
        assert film.n_frames == len(TIMES)
        first = np.asarray(film.convert("RGB"))[100:]
        film.seek(5)
        assert (np.asarray(film.convert("RGB"))[100:] != first).any()


def test_a_long_recording_with_gaps_makes_a_short_mp4(tmp_path):
    imageio_ffmpeg = pytest.importorskip("imageio_ffmpeg")
    legs = front_legs()
    legs.values[0], legs.values[3, 2] = np.nan, np.nan
    fit = solve_markers(LEGS, legs)
    plots.animate_limbs(tmp_path / "a.mp4", fit, most_pictures=4)
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "a.mp4")[0] == 4
    with pytest.raises(LimbworkError, match="unknown limb"):
        plots.plot_limb_keypoints(tmp_path / "a.png", fit, "RM")
