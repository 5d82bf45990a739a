"""Sequential IK on real recordings, beside SeqIKPy and beside ikpy on chains built beforehand."""

import itertools
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import harness

# isort: split
import ikpy.chain
import ikpy.link
import numpy as np
from seqikpy.alignment import AlignPose
from seqikpy.head_inverse_kinematics import HeadInverseKinematics
from seqikpy.kinematic_chain import KinematicChainSeq
from seqikpy.leg_inverse_kinematics import LegInvKinSeq

from limbwork import Series, seqik
from limbwork.formats import read_markers

PEER_FRAMES = 15


def load(case: str, limb: str) -> tuple[seqik.Chain, np.ndarray]:
    folder = harness.REFERENCE / "seqik" / case
    chain = seqik.load_chains(folder / "chain.json")[limb]
    markers = read_markers(folder / "keypoints.csv", keep_units=True, require_times=False)
    return chain, markers.select(chain.keypoints).values


def seqikpy_seconds(leg: str, chain: seqik.Chain, points: np.ndarray) -> float:
    """For each frame, on the first few, whose answers must be ours."""
    bounds = {joint.name: (joint.lower, joint.upper) for joint in chain.joints}
    sizes = {**dict(zip(chain.keypoints, chain.segment_lengths, strict=False)), leg: 0.0}
    start = [0.0, *(joint.initial for joint in chain.joints), 0.0]
    stages = [start[:3] + start[4:5], start[:5] + start[6:7], start[:8], start]
    peer = LegInvKinSeq(
        {f"{leg}_leg": points[:PEER_FRAMES]},
        KinematicChainSeq(bounds, [leg], sizes),
        {leg: {f"stage_{k}": np.array(angles) for k, angles in enumerate(stages, start=1)}},
    )
    began = time.process_time()
    angles, _ = peer.run_ik_and_fk(hide_progress_bar=True)
    seconds = time.process_time() - began
    theirs = np.column_stack([angles[f"Angle_{name}"] for name in chain.joint_names])
    np.testing.assert_allclose(seqik.solve(chain, points[:PEER_FRAMES]).angles, theirs, atol=5e-3)
    return seconds / PEER_FRAMES


def alignment_seconds(leg: str, chain: seqik.Chain, points: np.ndarray) -> tuple[float, float]:
    """Ours and SeqIKPy's for the whole recording."""
    raw = 2.5 * points + np.random.default_rng(0).normal(3, 0.02, points.shape)
    template = dict(zip(chain.keypoints, np.array(chain.template), strict=True))
    sizes = dict(zip(chain.keypoints, chain.segment_lengths, strict=False))
    for include_tip in (False, True):
        peer = AlignPose({}, [leg], include_tip, template, {**sizes, leg: sum(sizes.values())})
        ours = seqik.align(chain, raw, include_tip=include_tip).keypoints
        np.testing.assert_allclose(ours, peer.align_leg(raw, leg), atol=1e-12, rtol=0)
    calls = partial(seqik.align, chain, raw, include_tip=True), partial(peer.align_leg, raw, leg)
    return harness.seconds_per_call(calls[0]), harness.seconds_per_call(calls[1])


class Head(HeadInverseKinematics):
    def derotate_vector(self, roll: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        # SciPy 1.17 needs a column of angles, and vectors that it may write to.
        return super().derotate_vector(roll[:, None], vectors.copy())


def head_seconds(frames: int = 1000) -> tuple[float, float]:
    """Ours and SeqIKPy's for each frame, on a head that shakes about NeuroMechFly's at rest."""
    rest = {"Neck": np.array([0.53, 0.0, 1.3])}
    for side, y in (("L", 0.1), ("R", -0.1)):
        rest[f"{side}_Antenna_base"] = np.array([1.01, y, 1.41])
        rest[f"{side}_Antenna_edge"] = np.array([1.06, y, 1.14])
    points = np.array([*rest.values()]) + np.random.default_rng(0).normal(0, 0.03, (frames, 5, 3))
    markers = Series(np.arange(frames), list(rest), points)
    poses = {"Neck": points[:, :1], "L_head": points[:, 1:3], "R_head": points[:, 3:]}
    began = time.process_time()
    theirs = Head(poses, rest).compute_head_angles()
    seconds = time.process_time() - began
    ours = seqik.head_angles(markers)
    for name in ours.names:
        np.testing.assert_allclose(ours[name], theirs[f"Angle_{name}"], atol=1e-8, rtol=0)
    return harness.seconds_per_call(lambda: seqik.head_angles(markers)) / frames, seconds / frames


def ikpy_chains(chain: seqik.Chain) -> list[ikpy.chain.Chain]:
    """One for each stage, with the earlier joints and the tip masked out."""
    built, links, step = [], [], np.zeros(3)
    for stage, length in enumerate(chain.segment_lengths, start=1):
        joints = [joint for joint in chain.joints if joint.stage == stage]
        mask = [False] * len(links) + [True] * len(joints) + [False]
        for joint in joints:
            bounds, axis = (joint.lower, joint.upper), np.array(joint.axis)
            links.append(ikpy.link.URDFLink(joint.name, step, np.zeros(3), axis, bounds=bounds))
            step = np.zeros(3)
        step = np.array([0, 0, -length])
        tip = ikpy.link.URDFLink("tip", step, np.zeros(3), joint_type="fixed")
        built.append(ikpy.chain.Chain([*links, tip], active_links_mask=mask))
    return built


def ikpy_seconds(chain: seqik.Chain, points: np.ndarray) -> float:
    """For each frame, warm-started, on the first hundred."""
    stages, frames = ikpy_chains(chain), points[:100]
    angles = np.array([joint.initial for joint in chain.joints])
    began = time.process_time()
    for frame in frames:
        for stage, target in zip(stages, frame[1:] - frame[0], strict=True):
            count = len(stage.links) - 1
            start = [*angles[:count], 0.0]
            angles[:count] = stage.inverse_kinematics(target, initial_position=start)[:count]
    seconds = time.process_time() - began
    np.testing.assert_allclose(seqik.solve(chain, frames).angles[-1], angles, atol=5e-3)
    return seconds / len(frames)


def recording_seconds(chain: seqik.Chain, points: np.ndarray, **options: bool) -> float:
    return harness.seconds_per_call(lambda: seqik.solve(chain, points, **options)) / len(points)


def frame_seconds(solve: Callable[[np.ndarray], object], points: np.ndarray) -> float:
    frames = itertools.cycle(list(points))
    return harness.seconds_per_call(lambda: solve(next(frames)))


def main() -> None:
    for behaviour in ("grooming", "walking"):
        chain, points = load(f"fly_leg/{behaviour}", "RF")
        case = f"fly leg {behaviour}, per frame of a recording of {len(points)}"
        ours, peer = alignment_seconds("RF", chain, points)
        harness.compare(f"fly leg {behaviour}, aligning it", ours, "SeqIKPy", peer, 1)
        peer = seqikpy_seconds("RF", chain, points)
        harness.compare(case, recording_seconds(chain, points), "SeqIKPy", peer, 100_000)
        ours = recording_seconds(chain, points, continuous=True)
        harness.compare(f"{case}, continuous", ours, "SeqIKPy", peer, 10_000)
    ours, peer = head_seconds()
    harness.compare("fly head and antennae, per frame", ours, "SeqIKPy", peer, 10)
    for name, folder, limb in (
        ("fly leg", "fly_leg/grooming", "RF"),
        ("mouse forelimb", "mouse_arm", "L_arm"),
    ):
        chain, points = load(folder, limb)
        peer = ikpy_seconds(chain, points)
        ways = {
            "a Solver": seqik.Solver(chain).solve,
            "seqik.solve": partial(seqik.solve, chain),
            "seqik.solve, with no lengths": partial(
                seqik.solve, replace(chain, segment_lengths=None)
            ),
        }
        for way, solve in ways.items():
            ours = frame_seconds(solve, points)
            harness.compare(f"{name}, one frame by {way}", ours, "ikpy, prebuilt", peer, 500)


if __name__ == "__main__":
    main()
