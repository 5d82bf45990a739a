"""What the solver does from frame to frame: gaps, singular poses, units and a moving trunk."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from seqik_kinematics import place

from limbwork import LimbworkError, LimbworkWarning
from limbwork.seqik import (
    BodyFrame,
    Chain,
    Joint,
    Solver,
    align,
    load_chains,
    place_keypoints,
    solve,
)

pytestmark = pytest.mark.filterwarnings("error")

ARM = replace(load_chains("mouse_forelimb")["L_arm"], segment_lengths=(16.0, 11.0))
LEG = load_chains("fly")["RF"]
WAVE = np.sin(np.outer(np.linspace(0, 4, 60), np.arange(1, 8)))
ARM_ANGLES = [0.3, 0.2, 0.1, -1.0] + 0.5 * WAVE[:, :4]
LEG_ANGLES = [joint.initial for joint in LEG.joints[:6]] + [-0.8] + 0.3 * WAVE


def test_a_missing_keypoint_costs_its_stage_and_those_after_it_in_that_frame():
    keypoints, expected = place(LEG, LEG_ANGLES), LEG_ANGLES.copy()
    for frame, (keypoint, first_lost) in enumerate([(0, 0), (1, 0), (2, 2), (3, 4), (4, 6)], 10):
        keypoints[frame, keypoint, frame % 3] = np.inf if frame == 12 else np.nan
        expected[frame, first_lost:] = np.nan
    solution = solve(LEG, keypoints)
    np.testing.assert_allclose(solution.angles, expected, atol=1e-12)
    assert (solution.missing == np.isnan(expected)).all()
    assert np.isnan(solution.residuals[12]).tolist() == [False, True, True, True]
    assert np.isnan(solution.positions[12, :, 0]).tolist() == [False, False, True, True, True]
    assert not (solution.at_limit | solution.undetermined).any()


@pytest.mark.parametrize(
    ("singular", "held"),
    [((0.4, 0.3, 0.7, 0.0), 2), ((0.4, 0.3, 0.7, -math.pi), 2), ((0.4, math.pi / 2, 0.7, -1), 0)],
    ids=["straight", "folded", "gimbal lock"],
)
def test_an_undetermined_angle_is_held(singular, held):
    angles = [(0.4, 0.3, 0.7, -1.0), singular, singular]
    solution = solve(ARM, place(ARM, angles) + np.array([100, -200, 300]))
    np.testing.assert_allclose(solution.angles, angles, atol=1e-9)
    assert np.argwhere(solution.undetermined).tolist() == [[1, held], [2, held]]


@pytest.mark.parametrize("lengths", [ARM.segment_lengths, None])
def test_one_frame_alone_is_a_recording_of_one(lengths):
    chain, frames = replace(ARM, segment_lengths=lengths), 1.1 * place(ARM, ARM_ANGLES[:2])
    frames[1, 2] = np.nan
    frames.flags.writeable = False
    for frame in frames:
        alone, recording = solve(chain, frame), solve(chain, frame[None])
        np.testing.assert_array_equal(alone.angles, recording.angles[0])
        np.testing.assert_array_equal(alone.positions, recording.positions[0])


def test_placing_keypoints_leaves_the_chain_at_its_initial_angles():
    chain, straight = replace(ARM), place(ARM, [(0.4, 0.3, 0.7, 0.0)])
    before = solve(chain, straight).angles
    place_keypoints(chain, dict.fromkeys(chain.joint_names, -0.5), straight)
    np.testing.assert_array_equal(solve(chain, straight).angles, before)


def test_a_target_on_the_joint_moves_nothing():
    solution = solve(ARM, [[1, 2, 3], [1, 2, 3], [1, 2, -24]])
    assert solution.undetermined[:2].all() and solution.angles[:2].tolist() == [0, 0]


def test_hold_within_keeps_noise_from_spinning_a_straight_arm():
    angles = np.array([(0.4, 0.3, 0.7, -1.0)] + [(0.4, 0.3, 0.7, 0.0)] * 50)
    noisy = place(ARM, angles) + np.random.default_rng(0).normal(0, 0.03, (51, 3, 3))
    assert np.ptp(solve(ARM, noisy).angles[:, 2]) > 2
    steady = solve(replace(ARM, hold_within=math.radians(3)), noisy)
    assert np.ptp(steady.angles[:, 2]) == 0 and steady.undetermined[1:, 2].all()


@pytest.mark.parametrize("limit", [math.inf, 30.0])
def test_an_angle_with_room_does_not_wrap_even_across_a_gap(limit):
    chain = replace(ARM, joints=(Joint("yaw", (1, 0, 0), 1, -limit, limit), *ARM.joints[1:]))
    angles = ARM_ANGLES.copy()
    angles[:, 0] = np.linspace(0, -20, len(angles))
    angles[28:31] = np.nan
    keypoints = place(chain, np.nan_to_num(angles))
    keypoints[28:31] = np.nan
    np.testing.assert_allclose(solve(chain, keypoints).angles, angles, atol=1e-12)


def test_on_a_limit_the_other_angle_is_solved_again():
    keypoints = place(ARM, [0, 0, 2.2, -1.0])[0]
    solution = solve(ARM, keypoints)
    clamped = np.linalg.norm(place(ARM, [0, 0, math.pi / 2, -1.0])[0, 2] - keypoints[2])
    assert solution.at_limit.tolist() == [False, False, True, False]
    assert solution.residuals[1] < clamped - 0.01


@pytest.mark.parametrize("side", [-1, 1])
def test_of_two_limits_that_fit_equally_the_nearer_is_taken(side):
    chain = Chain(("a", "b"), [Joint("j", (0, 1, 0), 1, -1, 1, 0.2 * side)], [1.0])
    assert solve(chain, [[0, 0, 0], [0, 0, 1]]).angles.tolist() == [side]


def test_leading_axes_hold_separate_recordings_in_any_memory_layout():
    trials = np.stack([place(LEG, LEG_ANGLES), place(LEG, LEG_ANGLES[::-1])])
    trials = np.asfortranarray(trials[None])
    trials.flags.writeable = False
    solution = solve(LEG, trials)
    np.testing.assert_allclose(solution.angles, [[LEG_ANGLES, LEG_ANGLES[::-1]]], atol=1e-12)
    assert solution.at_limit.shape == (1, 2, 60, 7)
    assert solve(LEG, np.empty((0, 5, 3))).angles.shape == (0, 7)
    assert solve(LEG, np.empty((0, 4, 5, 3))).positions.shape == (0, 4, 5, 3)


def test_lengths_are_medians_and_a_stream_holds_them_after_its_first_frames():
    keypoints = place(ARM, ARM_ANGLES)
    keypoints[:5, 2] = np.nan
    keypoints[7] *= 3
    chain = replace(ARM, segment_lengths=None)
    np.testing.assert_allclose(solve(chain, keypoints).angles[8:], ARM_ANGLES[8:], atol=1e-12)
    solver = Solver(chain, calibration_frames=9)
    np.testing.assert_allclose(solver.solve(keypoints[0]).angles[:2], ARM_ANGLES[0, :2])
    assert np.isnan(solver.segment_lengths[1])
    for frame in [*keypoints[1:14], *1.5 * keypoints[14:]]:
        solver.solve(frame)
    np.testing.assert_allclose(solver.segment_lengths, [16, 11])
    solver.reset()
    solver.solve(2 * keypoints[20])
    np.testing.assert_allclose(solver.segment_lengths, [32, 22])


def test_a_unit_is_converted_or_inferred_and_never_wrong_in_silence():
    metres = place(ARM, ARM_ANGLES) / 1000
    for chain, inferred in ((ARM, "mm"), (ARM.in_unit("mm").in_unit("cm"), "")):
        solver = Solver(chain, unit="m")
        streamed = [solver.solve(frame).angles for frame in metres]
        np.testing.assert_allclose(streamed, ARM_ANGLES, atol=1e-12)
        assert solver.inferred_unit == inferred
    assert Solver(ARM, unit="m").solve(3 * metres).wrong_scale
    with pytest.warns(LimbworkWarning, match="one unit"):
        solve(ARM, metres)


def turning(points, third):
    """The limb and three trunk markers on an animal that tumbles along."""
    trunk = np.broadcast_to([[0, 4, 0], [0, -4, 0], third], (len(points), 3, 3))
    turns = Rotation.from_rotvec(np.outer(np.linspace(0, 9, len(points)), [0.2, 0.3, 1]))
    moved = np.einsum("fij,fkj->fki", turns.as_matrix(), np.hstack([points, trunk]))
    return moved + np.linspace(0, 50, len(points))[:, None, None]


@pytest.mark.parametrize(
    ("side", "third"),
    [("front", (9, 1, 0)), ("back", (-9, 1, 0)), ("above", (0, 2, 9)), ("below", (0, 0, -9))],
)
def test_a_body_frame_follows_a_turning_animal(side, third):
    chain = replace(ARM, body_frame=BodyFrame("left", "right", "third", side))
    markers, expected = (
        turning(place(ARM, ARM_ANGLES) + np.array([1, 5, -2]), third),
        ARM_ANGLES.copy(),
    )
    markers[3, 4] = np.nan
    markers[4, 5] = 2 * markers[4, 3] - markers[4, 4]  # in line
    expected[3:5] = np.nan
    solution = solve(chain, markers)
    np.testing.assert_allclose(solution.angles, expected, atol=1e-12)
    np.testing.assert_allclose(solution.positions[5:], markers[5:, :3], atol=1e-12)


def test_alignment_undoes_a_scale_and_an_offset_whatever_the_tip_and_the_gaps():
    on_template = place(LEG, LEG_ANGLES) + LEG.template[0]
    on_template[:, 4] += 0.3 * (on_template[:, 4] - on_template[:, 3])
    measured = 37 * on_template + [5, 6, 7]
    measured[3, 0] = measured[5, 2] = on_template[5, 2] = np.nan
    measured[8, 0] += 1
    aligned = align(LEG, measured)
    np.testing.assert_allclose(aligned.keypoints, on_template, atol=1e-12)
    np.testing.assert_allclose([aligned.scale, *aligned.offset], np.array([1, -5, -6, -7]) / 37)
    assert align(LEG, measured, include_tip=True).scale < 0.95 / 37
    assert np.isnan(align(LEG, measured, pin_base=False).keypoints[3, 0]).all()


def test_a_walking_animal_is_aligned_in_its_body_frame_or_warned_of():
    markers = turning(3 * place(LEG, LEG_ANGLES) + [1, -2, 0], (-9, 0, 0))
    chain = replace(LEG, body_frame=BodyFrame("left", "right", "tail", "back"))
    solution = solve(chain, align(chain, markers).keypoints)
    np.testing.assert_allclose(solution.angles, LEG_ANGLES, atol=1e-11)
    with pytest.warns(LimbworkWarning, match="body frame"):
        align(LEG, markers[:, :5])


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: solve(ARM, np.zeros((9, 4, 3))), r"shape \(\.\.\., 3, 3\), not \(9, 4, 3\)"),
        (lambda: solve({"L_arm": ARM}, np.zeros((3, 3))), "one Chain"),
        (lambda: Solver(ARM, unit="yards"), "unknown length unit"),
        (lambda: Solver(ARM).solve(np.zeros((2, 2, 3, 3))), "one axis of frames"),
        (lambda: align(ARM, np.zeros((2, 3, 3))), "no template"),
        (lambda: align(LEG, np.full((2, 5, 3), np.nan)), "no frame shows both RF_Coxa and"),
    ],
)
def test_bad_arguments_are_refused(call, complaint):
    with pytest.raises(LimbworkError, match=complaint):
        call()
