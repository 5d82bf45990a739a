"""The dimensions that a calibration may change, and the joints that they predict."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from limbwork._core import Floats
from limbwork.mechanism import _solve
from limbwork.mechanism._file import Correction, DriveKeys
from limbwork.mechanism._linkage import Loop, as_point
from limbwork.mechanism._mechanism import Mechanism
from limbwork.mechanism._source import corrected
from limbwork.mechanism._table import TO_JOINTS

KINDS = "offsets", "lengths", "anchors", "cranks"  # of two that act alike, the first is fitted


@dataclass(frozen=True)
class Parameter:
    """One dimension of a calibration, in metres; or in radians, for a hinge's zero offset.

    Attributes:
        kind: "offsets", "lengths", "anchors" or "cranks".
        of: The name of its motor, or of its loop.
        end, axis: Of a point: 0 for the loop's "from" and 1 for its "to"; 0 to 2 for x to z.
        change: What the fit adds to it.
        uncertainty: The change's standard deviation, given that those left as drawn are right.
            NaN for one that the log can't determine, which is left as drawn.
        like: For such a one, the names of those that have the same effect in this log.
    """

    name: str
    kind: str
    of: str
    is_angle: bool = False
    end: int = 0
    axis: int = 0
    change: float = 0.0
    uncertainty: float = float("nan")
    like: tuple[str, ...] = ()

    @property
    def determined(self) -> bool:
        """Whether it was fitted."""
        return not np.isnan(self.uncertainty)


class Geometry:
    """A mechanism whose dimensions can change without a new survey.

    Attributes:
        direct: For each joint that only its own motor measures, that motor; by their places.
    """

    def __init__(
        self, mechanism: Mechanism, kinds: Collection[str], direct: dict[int, int]
    ) -> None:
        linkage, own = mechanism._linkage, mechanism._table[0]
        self.mechanism, self.lever = mechanism, float(own["lever"])
        self.direct = direct
        self.joint_units = own["units"][list(linkage.joints)]
        self.motor_units = own["units"][list(linkage.motors)]
        found = (each for each in _parameters(mechanism) if each.kind in kinds)
        self.parameters = sorted(found, key=lambda each: KINDS.index(each.kind))
        self.units = np.array([1.0 if x.is_angle else self.lever for x in self.parameters])
        self._table = mechanism._table.copy()
        self._drawn = np.array([each.drawn for each in linkage.variables])

    def completed(self, motors: Floats, joints: Floats) -> Floats:
        """(frames, n) the joints, with those that have no sensor taken from their motors."""
        joints = joints.copy()
        for joint, motor in self.direct.items():
            drive = self.mechanism._drives[motor]
            joints[:, joint] = drive.sign * (motors[:, motor] - drive.zero_offset)
        return joints

    def needed(self, motors: Floats, joints: Floats) -> Floats:
        """(frames, n) the motors that the joints need, as drawn."""
        return np.asarray(self.mechanism.joint_to_motor(self.completed(motors, joints)))

    def joints(self, changes: Floats, motors: Floats, guesses: Floats) -> Floats:
        """(frames, n), or NaN, for (parameters,) changes and (frames, n) motors."""
        own, linkage = self._table[0], self.mechanism._linkage
        offsets, corrections = self._sorted(changes)
        own["zero_offsets"][: len(offsets)] = offsets
        for row, loop in zip(own["loops"], self._loops(corrections), strict=False):
            row["first"]["point"], row["second"]["point"] = loop.first.point, loop.second.point
            row["rod"]["point"] = loop.rod.point if loop.rod else 0.0
        x = np.empty((len(motors), len(linkage.variables)))
        given = np.ascontiguousarray(motors), self.completed(motors, guesses)
        _solve.fill_poses(self._table, TO_JOINTS, *given, x)
        return x[:, linkage.joints]

    def built(self, changes: Floats) -> Mechanism:
        """The mechanism with these changes, and with them in the keys of its file."""
        mechanism, source = self.mechanism, self.mechanism._source
        offsets, corrections = self._sorted(changes)
        if source is None:
            linkage = replace(mechanism._linkage, loops=self._loops(corrections))
            drives = zip(mechanism._drives, offsets, strict=True)
            moved = tuple(drive._replace(zero_offset=offset) for drive, offset in drives)
            return replace(mechanism, _linkage=linkage, _drives=moved)
        keys = source.keys
        new = {
            name: keys.drives.get(name, DriveKeys()).model_copy(update={"zero_offset": offset})
            for name, offset in zip(mechanism.motors, offsets, strict=True)
        }
        sums = {
            name: _correction(_numbers(each) + _numbers(keys.corrections.get(name)))
            for name, each in corrections.items()
        }
        update = {"drives": keys.drives | new, "corrections": keys.corrections | sums}
        built: Mechanism = replace(source, keys=keys.model_copy(update=update)).mechanism(
            mechanism.name
        )
        return built

    def _sorted(self, changes: Floats) -> tuple[list[float], dict[str, Correction]]:
        """The motors' new zero offsets, and what to add to each loop that changes."""
        offsets, loops = [x.zero_offset for x in self.mechanism._drives], dict[str, Floats]()
        for each, change in zip(self.parameters, changes.tolist(), strict=True):
            if each.kind == "offsets":
                offsets[self.mechanism.motors.index(each.of)] += change
            elif change:
                place = 0 if each.kind == "lengths" else 1 + 3 * each.end + each.axis
                loops.setdefault(each.of, np.zeros(7))[place] = change
        return offsets, {name: _correction(numbers) for name, numbers in loops.items()}

    def _loops(self, corrections: dict[str, Correction]) -> tuple[Loop, ...]:
        return tuple(
            corrected(x, corrections[x.name], self._drawn) if x.name in corrections else x
            for x in self.mechanism._linkage.loops
        )


def own_motors(mechanism: Mechanism) -> dict[int, int]:
    """For each joint that is a motor too, that motor; by their places."""
    motors = mechanism.motors
    return {i: motors.index(name) for i, name in enumerate(mechanism.joints) if name in motors}


def _numbers(correction: Correction | None) -> Floats:
    if correction is None:
        return np.zeros(7)
    return np.array([correction.length, *correction.first, *correction.second])


def _correction(numbers: Floats) -> Correction:
    length, first, second = float(numbers[0]), as_point(numbers[1:4]), as_point(numbers[4:])
    return Correction.model_validate({"length": length, "from": first, "to": second})


def _parameters(mechanism: Mechanism) -> list[Parameter]:
    linkage = mechanism._linkage
    found = [
        Parameter(f"zero offset of {name}", "offsets", name, not slides)
        for name, slides in zip(mechanism.motors, mechanism.motor_slides.tolist(), strict=True)
    ]
    cranks = {*linkage.motors} - {*linkage.joints}
    for name, loop in {each.name: each for each in linkage.loops}.items():  # a weld is three
        found += [Parameter(f"length of {name}", "lengths", name)] * bool(loop.rod)
        driven = [any(x.variable in cranks for x in end.steps) for end in (loop.first, loop.second)]
        for end, on_crank in enumerate(driven):
            kind, word = ("cranks", "crank tip") if on_crank else ("anchors", "anchor")
            word = f"{('from', 'to')[end]} {word}" if driven[0] == driven[1] else word
            found += [
                Parameter(f"{word} {letter} of {name}", kind, name, end=end, axis=axis)
                for axis, letter in enumerate("xyz")
            ]
    return found
