"""An ankle's linkage, coloured as it nears its limits, and its page of sliders."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from limbwork._core import Floats, PathLike
from limbwork.ankle import Leg, clamp_pose, edge, linkage, load_ankle, mirror_leg, unit
from limbwork.model import rigid_pose
from limbwork.view._colors import BLUE, DARK, GREY, NEARNESS, STEEL, blend
from limbwork.view._page import Page, Slider, Switch
from limbwork.view._scene import Dots, Labels, Layer, Lines, Scene, Solids, rods, strip

_FOOT = (0.3, 0.47, 0.7)
_ROUND = np.linspace(0, math.tau, 49)
_PAST_THE_LIMITS = 15  # degrees more on each slider, to show the clamp at work


class AnkleFigure:
    """Draws a leg in its shin's frame.

    Attributes:
        axes: (3, 3) columns forward, left and up, with the foot at neutral.
        height: From the pitch axis to the farther motor, m.
        outline: (n, 2) pitch and roll round the edge of all that the limits allow.
    """

    def __init__(self, leg: Leg) -> None:
        self.leg, self._motors = leg, (leg.a, leg.b)
        self._neutral = linkage(leg, 0.0, 0.0)
        shafts = self._neutral.shafts
        self._pitch_axis = unit("pitch_axis", leg.pitch_axis)
        self._roll_axis = unit("roll_axis", leg.roll_axis)
        forward = self._roll_axis * math.copysign(1, self._roll_axis.sum())
        up = unit("up", np.cross(forward, self._pitch_axis))
        up *= math.copysign(1, up @ shafts.sum(axis=0))
        self.axes = np.column_stack([forward, np.cross(up, forward), up])
        self.height = float(np.linalg.norm(shafts, axis=1).max())
        self._pointer = 0.5 * self.height * up
        self.outline = edge(leg, _ROUND).T
        self._fixed = self._fixed_layers()
        self._shin: dict[str, Layer] = {
            "body/shin": rods([0 * up, 1.2 * self.height * up], 0.08 * self.height, STEEL),
            "body/joint": Dots(np.zeros((1, 3)), 0.13 * self.height, DARK),
        }

    def scene(self, pitch: float, roll: float, *, with_body: bool = True) -> Scene:
        """The linkage at a pose in radians, which may lie beyond the limits.

        ``with_body`` adds a plain shin and foot, for when no URDF shows them.
        """
        leg, size = self.leg, self.height
        parts = linkage(leg, pitch, roll)
        motors = zip(self._motors, parts.angles, strict=True)
        travel = np.array([_share(m.sign * (a - m.zero_offset), m.limits) for m, a in motors])
        reach = parts.reach_ratios / leg.max_reach
        tilt = math.acos(math.cos(pitch) * math.cos(roll))
        shares = {
            "cone": tilt / (leg.max_tilt or math.inf),
            "pitch limit": _share(pitch, leg.pitch_limits),
            "roll limit": _share(roll, leg.roll_limits),
            **{f"motor {name}'s limit": share for name, share in zip("ab", travel, strict=True)},
            **{f"rod {name}'s reach": share for name, share in zip("ab", reach, strict=True)},
        }
        nearest = max(shares, key=shares.__getitem__)
        colors = blend(np.maximum(travel, reach), NEARNESS)
        foot_color = blend(shares[nearest], NEARNESS)
        pointer = self._turn(pitch, roll).apply(self._pointer)
        degrees = np.degrees(parts.angles).round(2) + 0.0  # never "-0.00"
        reached, labels = parts.reach_ratios <= 1, []
        readings = {"Pitch, roll": f"{math.degrees(pitch):+.1f}°, {math.degrees(roll):+.1f}°"}
        for name, angle, reaches in zip("ab", degrees, reached, strict=True):
            labels.append(f"{name} {angle:+.1f} deg" if reaches else f"{name} out of reach")
            readings[f"Motor {name}"] = f"{angle:+.2f}°" if reaches else "out of reach"
        readings |= {
            "Reach ratios": "{:.2f}, {:.2f}".format(*parts.reach_ratios),
            "Condition number": f"{parts.condition:.2f}" if all(reached) else "none",
            "Nearest limit": f"{nearest}, {shares[nearest]:.0%}",
        }
        above_tips = parts.crank_tips + 0.05 * size * self.axes[:, 2]
        layers: dict[str, Layer] = {
            "cranks": rods(np.stack([parts.shafts, parts.crank_tips], 1), 0.045 * size, colors),
            "rods": rods(np.stack([parts.crank_tips, parts.anchors], 1), 0.028 * size, colors),
            "ball joints": Dots(
                np.concatenate([parts.crank_tips, parts.anchors]), 0.062 * size, DARK
            ),
            "limits/pointer": rods([np.zeros(3), pointer], 0.012 * size, foot_color),
            "limits/tip": Dots(pointer[None], 0.045 * size, foot_color),
            "motor angles": Labels(above_tips, labels, 0.06 * size),
        }
        if with_body:
            foot = self._foot(pitch, roll)
            normal, centre = foot.poses[0, :3, 2], foot.poses[0, :3, 3]
            bases = parts.anchors - np.outer((parts.anchors - centre) @ normal, normal)
            posts = rods(np.stack([bases, parts.anchors], 1), 0.035 * size, _FOOT)
            layers |= {**self._shin, "body/foot": foot, "body/posts": posts}
        return Scene({**self._fixed, **layers}, readings)

    def _turn(self, pitch: float | Floats, roll: float | Floats) -> Rotation:
        pitched = Rotation.from_rotvec(np.multiply.outer(pitch, self._pitch_axis))
        return pitched * Rotation.from_rotvec(np.multiply.outer(roll, self._roll_axis))

    def _foot(self, pitch: float, roll: float) -> Solids:
        """A plate just under the ankle and both anchors."""
        size = self.height
        anchors = np.array([motor.foot_anchor for motor in self._motors]) @ self.axes
        low = np.minimum(anchors.min(axis=0) - 0.04 * size, np.array([-0.25, -0.16, -0.06]) * size)
        high = np.maximum(anchors.max(axis=0) + 0.04 * size, np.array([0.55, 0.16, 0.0]) * size)
        high[2] = low[2] + 0.01 * size
        low[2] -= 0.05 * size
        turn = self._turn(pitch, roll).as_matrix() @ self.axes
        centre = self._turn(pitch, 0.0).apply(self.leg.roll_offset) + turn @ (low + high) / 2
        return Solids("box", rigid_pose(turn, centre)[None], (high - low)[None], _FOOT)

    def _fixed_layers(self) -> dict[str, Layer]:
        size, up = self.height, self.axes[:, 2]
        limit = self._turn(*self.outline.T).apply(self._pointer)
        layers: dict[str, Layer] = {"limits/outline": Lines(strip(limit), 0.01 * size, BLUE)}
        if self.leg.max_tilt:
            across = np.column_stack([np.cos(_ROUND), np.sin(_ROUND)]) @ self.axes.T[:2]
            rim = math.cos(self.leg.max_tilt) * up + math.sin(self.leg.max_tilt) * across
            rim *= np.linalg.norm(self._pointer)
            spokes = np.stack([0 * rim[:-1:4], rim[:-1:4]], axis=1)
            layers["limits/cone"] = Lines(np.concatenate([strip(rim), spokes]), 0.003 * size, GREY)
        housings, arcs = [], []
        for motor, shaft in zip(self._motors, self._neutral.shafts, strict=True):
            axis = unit("shaft_axis", motor.shaft_axis)
            inward = -axis * math.copysign(size, axis @ shaft)
            housings.append([shaft + 0.025 * inward, shaft + 0.16 * inward])
            if motor.limits:
                turns = Rotation.from_rotvec(np.outer(np.linspace(*motor.limits, 25), axis))
                arcs.append(strip(shaft + turns.apply(motor.crank_tip - shaft)))
        layers["motors"] = rods(housings, 0.17 * size, DARK)
        if arcs:
            layers["limits/cranks"] = Lines(np.concatenate(arcs), 0.005 * size, GREY)
        return layers


def ankle_page(path: PathLike) -> Page:
    leg = load_ankle(path)
    figures = AnkleFigure(leg), AnkleFigure(mirror_leg(leg))

    def scene(pitch: float, roll: float, clamp: bool, mirror: bool) -> Scene:
        figure = figures[bool(mirror)]
        asked = math.radians(pitch), math.radians(roll)
        *legal, is_beyond = clamp_pose(figure.leg, *asked)
        verdict = "clamped to the limits" if clamp else "beyond the limits"
        note = Scene(readings={"Command": verdict if is_beyond else "within the limits"})
        return note | figure.scene(*(legal if clamp else asked))

    figure = figures[0]
    ranges = 5 * np.ceil(np.degrees(abs(figure.outline).max(axis=0)) / 5) + _PAST_THE_LIMITS
    pitch, roll = np.minimum(ranges, 90.0).tolist()
    controls: list[Slider | Switch] = [
        Slider("Pitch (°)", -pitch, pitch, 0.1),
        Slider("Roll (°)", -roll, roll, 0.1),
        Switch("Clamp", True),
        Switch("Mirror", False),
    ]
    corners = figure.height * np.array([[0.0, 0.0, -0.3], [0.55, 0.2, -0.3], [0.0, 0.0, 1.2]])
    side = math.copysign(1.0, linkage(leg, 0.0, 0.0).anchors.sum(axis=0) @ figure.axes[:, 0])
    return Page(controls, scene, corners @ figure.axes.T, figure.axes.T, toward=(side, 0.75, 0.4))


def _share(value: float, limits: tuple[float, float] | None) -> float:
    """How much of the way from neutral to its limit a value has come."""
    return 0.0 if limits is None else abs(value / limits[int(value > 0)])
