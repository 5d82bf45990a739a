"""Joint angles of limbs from their markers, one segment at a time."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState

from limbwork import seqik
from limbwork.errors import LimbworkError
from limbwork_ros._marker_fit import FitPublisher
from limbwork_ros._marker_source import MarkerSource
from limbwork_ros._node import ERROR, LimbNode, Status
from limbwork_ros._run import run

_UP_AXES = ("x", "y", "z", "-x", "-y", "-z")


@dataclass
class _Limb:
    name: str
    chain: seqik.Chain
    solver: seqik.Solver
    rows: Any  # of its markers in a frame
    joint_names: list[str]
    solution: seqik.Solution
    points: Any = None  # that it was solved for
    jumps: int = 0


class SequentialIk(LimbNode):
    """Solves each frame of markers, and publishes `joint_states` and `marker_fit`.

    Topics:
        markers: One frame of markers, in the type that `marker_type` names.
        markers/NAME: With `marker_type: points`, one topic for each marker.
        joint_states: The angles, with the frame's header. Missing joints are left out.
        marker_fit: The measured and fitted keypoints, their errors, the flagged joints and the
            latency.
    """

    def __init__(self) -> None:
        super().__init__("sequential_ik")
        chains = self._load_chains()
        markers = list(dict.fromkeys(n for chain in chains.values() for n in chain.marker_names))
        joint_names = iter(self._name_joints(chains))
        calibration_frames = self.parameter(
            "calibration_frames",
            100,
            "Lengths or a unit that the chain lacks are the medians so far, and are held "
            "after this many frames.",
            low=1,
            high=100_000,
        )
        self._poor_fit = self.parameter(
            "poor_fit", 0.5, "Warn of a residual above this share of its segment's length.", low=0
        )
        self._limbs = []
        for name, chain in chains.items():
            solver = seqik.Solver(chain, unit="m", calibration_frames=calibration_frames)
            rows = np.array([markers.index(marker) for marker in chain.marker_names])
            names = list(itertools.islice(joint_names, len(chain.joints)))
            warm_up = solver.solve(np.full((len(rows), 3), math.nan))
            self._limbs.append(_Limb(name, chain, solver, rows, names, warm_up))
        keypoints = [name for chain in chains.values() for name in chain.keypoints]
        self._keypoint_rows = [markers.index(name) for name in keypoints]
        self._states = self.advertise(JointState, "joint_states", 100)
        is_base = [k == 0 for chain in chains.values() for k in range(len(chain.keypoints))]
        parents = [-1 if base else row - 1 for row, base in enumerate(is_base)]
        self._fit = FitPublisher(self, keypoints, parents)
        self._source = MarkerSource(self, markers, self._solve, on_reset=self._reset)

    def _load_chains(self) -> dict[str, seqik.Chain]:
        path = self.parameter(
            "chains", "", "A chain file, or mouse_forelimb, human_arm or fly.", required=True
        )
        limbs = self.parameter("limbs", list[str](), "The limbs to solve; empty is all.", item=str)
        changes: dict[str, Any] = {}
        if self.parameter("estimate_lengths", False, "Measure segments, whatever the file says."):
            changes["segment_lengths"] = None
        body = self.parameter(
            "body_frame",
            list[str](),
            "Trunk markers whose axes the limbs follow: left, right, a third, and the side that "
            "the third is on (front, back, above or below). Empty takes the file's.",
            item=str,
        )
        if len(body) not in (0, 4):
            raise LimbworkError("parameter 'body_frame' needs three markers and a side")
        if body:
            changes["body_frame"] = seqik.BodyFrame(*body)
        changes["up_axis"] = self.parameter(
            "up_axis",
            "z",
            "Which of the stream's axes points up. In YAML, put y in quotes.",
            choices=_UP_AXES,
        )
        chains = seqik.load_chains(path, limbs=limbs)
        return {name: replace(chain, **changes) for name, chain in chains.items()}

    def _name_joints(self, chains: dict[str, seqik.Chain]) -> list[str]:
        own = [name for chain in chains.values() for name in chain.joint_names]
        names = self.parameter(
            "joint_names",
            list[str](),
            "Names to publish instead of the chains' own, in their order.",
            item=str,
        )
        if names and not len(own) == len(names) == len(set(names)):
            raise LimbworkError(
                f"parameter 'joint_names' needs a name of its own for each of {', '.join(own)}"
            )
        return names or own

    def _reset(self) -> None:
        for limb in self._limbs:
            limb.solver.reset()
            limb.points = None

    def _solve(self, header: Any, points: np.ndarray) -> None:
        header, names, angles = self.stamped(header), [], []
        for limb in self._limbs:
            own = points[limb.rows]
            solution = self._checked(limb, limb.solver.solve(own))
            if limb.points is not None:
                both = (
                    np.array([limb.points, own]),
                    np.array([limb.solution.angles, solution.angles]),
                )
                limb.jumps += int(np.count_nonzero(seqik.find_jumps(limb.chain, *both)))
            limb.points, limb.solution = own, solution
            for name, angle in zip(limb.joint_names, solution.angles.tolist(), strict=True):
                if not math.isnan(angle):  # robot_state_publisher would pass NaN on to TF
                    names.append(name)
                    angles.append(angle)
        if names:
            self._states.publish(JointState(header=header, name=names, position=angles))
        if self._fit.is_wanted:
            fitted = np.concatenate([limb.solution.positions for limb in self._limbs])
            self._fit.publish(
                header,
                points[self._keypoint_rows],
                fitted,
                missing=self._flagged("missing"),
                at_limit=self._flagged("at_limit"),
                undetermined=self._flagged("undetermined"),
            )

    def _checked(self, limb: _Limb, solution: seqik.Solution) -> seqik.Solution:
        """Report a doubtful fit. One of the wrong scale becomes that of a frame with no markers."""
        if solution.wrong_scale:
            self.fault(
                "wrong scale",
                f"no angles for {limb.name}: its markers are far from its chain's size. Check the "
                "parameter 'marker_units' and the chain's 'length_unit', or set 'estimate_lengths'",
                ERROR,
            )
            return limb.solver.solve(np.full((len(limb.rows), 3), math.nan))
        is_poor = solution.residuals > self._poor_fit * limb.solver.segment_lengths
        if is_poor.any():
            stage = int(is_poor.argmax())
            self.fault(
                "poor fit",
                f"{limb.chain.keypoints[stage + 1]} is {solution.residuals[stage]:.3g} m from "
                "where the angles put it; check the labels, the axes and the joint limits",
            )
        return solution

    def _flagged(self, flag: str) -> list[str]:
        return [
            name
            for limb in self._limbs
            for name in itertools.compress(limb.joint_names, getattr(limb.solution, flag))
        ]

    def status(self) -> Status:
        source = self._source.status()
        values = dict(source.values)
        for limb in self._limbs:
            lengths = " ".join(f"{length:.4g}" for length in limb.solver.segment_lengths)
            values[f"{limb.name} segment lengths (m)"] = lengths
            if not math.isnan(residual := limb.solution.residuals[-1]):
                values[f"{limb.name} residual (m)"] = f"{residual:.3g}"
            values[f"{limb.name} jumps"] = str(limb.jumps)
            if limb.solver.inferred_unit:
                values[f"{limb.name} inferred chain unit"] = limb.solver.inferred_unit
        return source._replace(values=values)


def main() -> None:
    run(SequentialIk)
