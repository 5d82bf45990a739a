"""The example's figure in a steady walk along its x, with ground reactions that explain it exactly.

The feet follow set paths. The pelvis sways until the centre of pressure runs from heel to toe under
them, and each foot takes its share of what the motion then needs.
"""

from dataclasses import dataclass

import numpy as np

from limbwork._core import Floats
from limbwork.dynamics import Load, inverse_dynamics
from limbwork.filters import at_pressure_centre
from limbwork.model import Model
from limbwork.series import Series
from limbwork.study._example_model import ANKLE_HEIGHT, segments
from limbwork.tracking import track

STANCE = 0.62  # of a cycle
SIDES = {"right": 0.0, "left": 0.5}  # and the phase at which each strikes

_SAMPLES, _HARMONICS, _ROUNDS = 100, 14, 8
_HEEL, _TOE, _HALF_WIDTH = -0.05, 0.16, 0.06  # m from the ankle, at the figure's own size
_STRAIGHT, _BOB = 0.99, 0.018  # of the leg's length, and m
_FLAT, _HEEL_OFF = 0.12, 0.34  # phases
_AT_STRIKE, _AT_OFF = 0.3, -0.85  # rad of the foot, toes up


@dataclass(frozen=True, eq=False)
class Walk:
    """A walk whose right foot strikes at 0 s, with its ankle to come down at x = 0."""

    model: Model
    size: float
    period: float
    stride: float
    harmonics: np.ndarray  # of each coordinate, less the steady advance

    def state(self, times: Floats) -> tuple[Floats, Floats, Floats]:
        """q, qd and qdd, each (frames, coordinates)."""
        rates = 2j * np.pi * np.arange(len(self.harmonics)) / self.period
        waves = np.exp(np.outer(times, rates))
        q, qd, qdd = ((waves * rates**order @ self.harmonics).real for order in range(3))
        column, speed = self.model.coordinate_names.index("pelvis_tx"), self.stride / self.period
        q[:, column] += speed * times
        qd[:, column] += speed
        return q, qd, qdd

    def loads(self, times: Floats) -> dict[str, Floats]:
        """Each foot's (frames, 9) force, centre of pressure and free torque."""
        needed, (shares, points) = self._needed(times), self._support(times)
        force, centre, torque = np.hsplit(needed, 3)
        points = points + centre - (shares[..., None] * points).sum(axis=0)
        # Each leg pushes along itself, so in double support they also push against each other.
        outward = (centre - points) * force[:, 1:2] / (0.9 * self.size)
        loads = [
            np.hstack([share[:, None] * (force + out), point, share[:, None] * torque])
            for share, point, out in zip(shares, points, outward, strict=True)
        ]
        return dict(zip(SIDES, loads, strict=True))

    def moments(self, times: Floats) -> Floats:
        """(frames, dofs)."""
        loads = [
            Load(f"foot_{side[0]}", x[:, :3], point=x[:, 3:6], torque=x[:, 6:])
            for side, x in self.loads(times).items()
        ]
        return inverse_dynamics(self.model, *self.state(times), loads)

    def _needed(self, times: Floats) -> Floats:
        """(frames, 9) the one load on the floor that carries the motion."""
        state, names = self.state(times), self.model.dof_names
        root = Series(times, names, inverse_dynamics(self.model, *state))
        slides = [names.index(f"pelvis_t{axis}") for axis in "xyz"]
        # The pelvis does not turn, so its axes are the lab's.
        moment = root.select(["pelvis_list", "pelvis_rotation", "pelvis_tilt"]).values
        force = root.values[:, slides]
        wrench = np.hstack([force, moment + np.cross(state[0][:, slides], force)])
        return at_pressure_centre(wrench, np.zeros((len(times), 9)))

    def _support(self, times: Floats) -> tuple[Floats, Floats]:
        """Each foot's share of the load, (2, frames), and where it should act, (2, frames, 3)."""
        shares, points = [], []
        for sign, offset in zip((1, -1), SIDES.values(), strict=True):
            count, phase = np.divmod(times / self.period - offset, 1)
            rise, fall = np.clip(np.array([phase, phase - 0.5]) / (STANCE - 0.5), 0, 1)
            shares.append(np.sin(np.pi / 2 * rise) ** 2 - np.sin(np.pi / 2 * fall) ** 2)
            along = _HEEL + (_TOE - _HEEL) * np.sin(np.pi / 2 * np.minimum(phase / STANCE, 1)) ** 2
            x = (count + offset) * self.stride + self.size * along
            points.append(np.column_stack([x, 0 * x, 0 * x + sign * self.size * _HALF_WIDTH]))
        return np.array(shares), np.array(points)


def simulate_walk(model: Model, size: float, period: float, stride: float) -> Walk:
    """A walk of the figure at ``size``, with so many seconds and metres to a stride."""
    phase = np.arange(_SAMPLES) / _SAMPLES
    times, names = period * phase, [f"{x}_{side[0]}" for side in SIDES for x in ("heel", "toe")]
    feet = [
        _foot(phase - offset, stride / size) * size
        + (offset * stride, 0, sign * size * _HALF_WIDTH)
        for sign, offset in zip((1, -1), SIDES.values(), strict=True)
    ]
    markers, swing = (
        Series(times, names, np.hstack([foot[:, :2] for foot in feet]), "m"),
        np.cos(2 * np.pi * phase),
    )
    legs = ("hip", "knee", "ankle")
    targets = {x: 0 * phase for x in model.coordinate_names if not x.startswith(legs)}
    for side, sign in (("r", 1), ("l", -1)):
        targets[f"shoulder_flexion_{side}"] = -0.25 * sign * swing
        targets[f"elbow_flexion_{side}"] = 0.35 - 0.15 * sign * swing
    targets["pelvis_tx"] = stride * (phase - 0.22)
    advance = np.outer(stride * phase, np.array(model.coordinate_names) == "pelvis_tx")
    # The inverted pendulum's answer to an error in the centre of pressure, harmonic by harmonic.
    answer = 1 / (1 + size / 9.81 * (2 * np.pi * np.fft.rfftfreq(_SAMPLES, period / _SAMPLES)) ** 2)
    for _ in range(_ROUNDS):
        targets["pelvis_ty"] = _height(np.array(feet)[:, :, 2], targets["pelvis_tx"], size)
        weights = dict.fromkeys(targets, 1e4)
        q = track(
            model, markers, coordinate_weights=weights, coordinate_targets=targets
        ).motion.values
        for name, target in targets.items():
            q[:, model.coordinate_names.index(name)] = target
        harmonics = np.fft.rfft(q - advance, axis=0)[:_HARMONICS] * 2 / _SAMPLES
        harmonics[0] /= 2
        harmonics *= np.cos(np.pi / 2 * np.arange(_HARMONICS) / _HARMONICS)[:, None] ** 2
        walk = Walk(model, size, period, stride, harmonics)
        shares, points = walk._support(times)
        error = (shares[..., None] * points).sum(axis=0) - walk._needed(times)[:, 3:6]
        shift = np.fft.irfft(np.fft.rfft(error, axis=0) * answer[:, None], axis=0)
        targets["pelvis_tx"], targets["pelvis_tz"] = (
            targets[f"pelvis_t{x}"] + shift[:, i] for x, i in (("x", 0), ("z", 2))
        )
    return walk


def _height(ankles: Floats, ahead: Floats, size: float) -> Floats:
    """(frames,) the pelvis's, which bobs twice a cycle as high as nearly straight legs let it."""
    hip, knee, ankle = (-size * segments()[f"{x}_r"]["at"][1] for x in ("thigh", "shank", "foot"))
    reach = np.sqrt((_STRAIGHT * (knee + ankle)) ** 2 - (ankles[..., 0] - ahead) ** 2)
    highest = (ankles[..., 1] + reach + hip).min(axis=0)
    bob = np.cos(4 * np.pi * (np.arange(len(ahead)) / len(ahead) - 0.3))
    bob *= min(np.ptp(highest) / 2, _BOB * size)
    return np.asarray(bob + (highest - bob).min())


def _foot(phase: Floats, stride: float) -> Floats:
    """(frames, 3, 3) the heel's and the toe's markers, and the ankle."""
    from scipy.interpolate import CubicSpline  # 40 MiB that no study's worker needs

    def standing(at: Floats) -> Floats:
        landing = np.clip(1 - at / _FLAT, 0, None) ** 2
        leaving = np.clip((at - _HEEL_OFF) / (STANCE - _HEEL_OFF), 0, None) ** 3
        angle, pivot = _AT_STRIKE * landing + _AT_OFF * leaving, np.where(at < _FLAT, _HEEL, _TOE)
        ankle = pivot + (-pivot + 1j * ANKLE_HEIGHT) * np.exp(1j * angle)
        return np.column_stack([ankle.real, ankle.imag, angle])

    ends = standing(np.array([STANCE, 1e-9])) + np.array([(0, 0, 0), (stride, 0, 0)])
    slopes = (standing(np.array([STANCE, 1e-6])) - standing(np.array([STANCE - 1e-6, 0]))) / 1e-6
    early = ends[0] + (0.125 * stride, 0.035, -0.2)
    late = ends[1] + (-0.25 * stride, 0.025, -0.32)
    knots = [STANCE, STANCE + 0.065, 0.88, 1], [ends[0], early, late, ends[1]]
    swing = CubicSpline(*knots, bc_type=((1, slopes[0]), (1, slopes[1] + (0.2 * stride, 0, 0))))
    count, phase = np.divmod(phase, 1)
    x, y, angle = np.where((phase < STANCE)[:, None], standing(phase), swing(phase)).T
    points = (x + count * stride + 1j * y)[:, None] + np.outer(
        np.exp(1j * angle), [-0.07 - 0.04j, 0.17 - 0.04j, 0]
    )
    return np.stack([points.real, points.imag, np.zeros(points.shape)], axis=2)
