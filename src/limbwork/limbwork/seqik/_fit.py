"""The result for a whole recording."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np

from limbwork.seqik._chain import Chain
from limbwork.seqik._clean import Mask
from limbwork.seqik._jumps import find_jumps
from limbwork.seqik._solver import Solution
from limbwork.series import Series


@dataclass(frozen=True, eq=False)
class Fit:
    """The limbs of one recording, side by side.

    Attributes:
        angles: Radians, one channel for each joint.
        measured: The keypoints that were fitted; after alignment, those on the template. One that
            several limbs share is there for each, as ``LIMB_NAME``.
        reconstructed: The same keypoints, as the angles place them.
        chains: By limb, with the segment lengths that were used.
        solutions: By limb, with the residuals and the flags.
        head: Radians, as from `head_angles`, if they were asked for.
        removed: (frames, keypoints) the samples of ``measured`` that cleaning took out.
        filled: (frames, keypoints) those that were interpolated, and never measured.
    """

    angles: Series
    measured: Series
    reconstructed: Series
    chains: Mapping[str, Chain]
    solutions: Mapping[str, Solution]
    _: KW_ONLY
    head: Series | None = None
    removed: Mask | None = None
    filled: Mask | None = None
    # (frames, joints), then the head's: whether an angle rests on a sample that was filled.
    _guessed: Mask | None = None

    @cached_property
    def jumps(self) -> Mask:
        """(frames, joints) whether an angle changed by more than the keypoints account for.

        That is over 0.5 rad and three times what the measured segments turned, or over 90°.
        """
        found, first = [], 0
        for limb, chain in self.chains.items():
            points = self.measured.values[:, first : (first := first + len(chain.keypoints))]
            found.append(find_jumps(chain, points, self.solutions[limb].angles))
        return np.hstack(found)

    @property
    def parents(self) -> tuple[int, ...]:
        """For each keypoint, the index of the one before it in its limb; -1 for a base."""
        places = (k for chain in self.chains.values() for k in range(len(chain.keypoints)))
        return tuple(index - 1 if place else -1 for index, place in enumerate(places))

    @property
    def quality(self) -> Series:
        """The residuals and the flags, as columns.

        They are ``KEYPOINT_residual``; ``JOINT_missing``, ``_at_limit``, ``_undetermined``,
        ``_restrained`` and ``_jump``; ``KEYPOINT_removed`` and ``_filled``.
        """
        tips = [name for name, up in zip(self.measured.names, self.parents, strict=True) if up >= 0]
        flags = ("missing", "at_limit", "undetermined", "restrained")
        names = [f"{name}_residual" for name in tips]
        names += [f"{joint}_{flag}" for flag in (*flags, "jump") for joint in self.angles.names]
        solutions = self.solutions.values()
        columns = [getattr(each, kind) for kind in ("residuals", *flags) for each in solutions]
        columns.append(self.jumps)
        for flag, mask in {"removed": self.removed, "filled": self.filled}.items():
            if mask is not None:
                names += [f"{name}_{flag}" for name in self.measured.names]
                columns.append(mask)
        return Series(self.angles.times, names, np.hstack(columns))


def guessed_angles(fit: Fit) -> Mask:
    """(frames, joints, then the head's angles) those that rest on a sample that was filled."""
    count = len(fit.angles.names) + (0 if fit.head is None else len(fit.head.names))
    return np.zeros((len(fit.angles), count), bool) if fit._guessed is None else fit._guessed
