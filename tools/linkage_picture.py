"""Draw docs/linkage.svg: the example ankle, with each key of its geometry file in its place.

python tools/linkage_picture.py [PICTURE]
"""

import math
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from limbwork.ankle import Leg, linkage, load_ankle, workspace

ROOT = Path(__file__).resolve().parent.parent
INK, FAINT, JOINTS, MOTORS = "#1c2430", "#8a93a0", "#0b7a55", {"a": "#1f5fb0", "b": "#b8560f"}
# From behind the heel, to its right and above. The rows are the picture's right and up.
CAMERA = Rotation.from_euler("zy", [-27, -22], degrees=True).as_matrix()[1:] * [[-1], [1]]


def drawn_leg() -> Leg:
    """The example, with a `roll_offset` and a box, so that those keys have something to show."""
    leg, offset = load_ankle(ROOT / "config/geometry/reference.yaml"), np.array([0, 0, -0.035])
    a, b = (
        replace(motor, rod_length=math.dist(motor.crank_tip, offset + motor.foot_anchor))
        for motor in (leg.a, leg.b)
    )
    box = {"pitch_limits": np.radians([-26, 20]), "roll_limits": np.radians([-22, 22])}
    return replace(leg, a=a, b=b, roll_offset=offset, **box)


def flat(points: ArrayLike) -> Any:
    return np.asarray(points) @ CAMERA.T


def turned(centre: ArrayLike, axis: ArrayLike, arm: ArrayLike, angles: ArrayLike) -> Any:
    """Where `arm` ends as it turns about `axis` by the right-hand rule."""
    return np.add(centre, Rotation.from_rotvec(np.outer(angles, axis)).apply(np.array(arm)))


def line(axes: Any, points: ArrayLike, colour: str, width: float, **style: Any) -> None:
    axes.plot(*flat(points).T, color=colour, lw=width, solid_capstyle="round", **style)


def arrow(axes: Any, points: ArrayLike, colour: str) -> None:
    line(axes, np.asarray(points)[:-1], colour, 1.4)
    head = {"arrowstyle": "-|>", "color": colour, "lw": 1.4, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", flat(points)[-1], flat(points)[-2], arrowprops=head)


def label(axes: Any, key: str, meaning: str, at: Any, shift: Any, colour: str) -> None:
    """A key above its meaning, `shift` points away from the place `at`, with a line to it."""
    side = {"ha": "left" if shift[0] > 0 else "right", "textcoords": "offset points"}
    gap = shift[0] + math.copysign(3, shift[0])
    leader = {"arrowstyle": "-", "color": FAINT, "lw": 0.7, "shrinkA": 0, "shrinkB": 2}
    axes.annotate("", at, shift, textcoords="offset points", arrowprops=leader)
    font = {"family": "monospace", "weight": "bold", "size": 11}
    axes.annotate(key, at, (gap, shift[1]), color=colour, **font, **side)
    axes.annotate(meaning, at, (gap, shift[1] - 4), color=INK, size=9, va="top", **side)


def draw_linkage(axes: Any, leg: Leg) -> None:
    neutral, offset, origin = linkage(leg, 0.0, 0.0), np.array(leg.roll_offset), np.zeros(3)
    outline = [(-0.065, 0.06), (0.12, 0.06), (0.16, 0.03)]
    sole = [(x, y, neutral.anchors[0, 2]) for x, y in outline + [(x, -y) for x, y in outline[::-1]]]
    axes.fill(*flat(sole).T, facecolor="#eef0f3", edgecolor=FAINT)
    axes.text(*flat(np.add(sole[2], (-0.02, -0.035, 0))), "toe", color=INK, size=9, ha="center")
    line(axes, [origin, (0, 0, 0.275)], "#d5d9df", 13)
    axes.text(*flat((0, 0, 0.287)), "shin", color=INK, size=9, ha="center")

    for index, (name, colour) in enumerate(MOTORS.items()):
        motor, tip, anchor = getattr(leg, name), neutral.crank_tips[index], neutral.anchors[index]
        shaft, axis = np.array(motor.shaft_point), np.array(motor.shaft_axis)
        line(axes, [shaft - 0.04 * axis, shaft], colour, 13, alpha=0.3)
        line(axes, [shaft, tip], colour, 5)
        line(axes, [tip, anchor], colour, 2.5)
        line(axes, [shaft, tip, anchor], colour, 0, marker="o", ms=8, mfc="white", mew=1.8)
        arrow(axes, [shaft, shaft + 0.05 * axis], colour)
        font = {"color": colour, "family": "monospace", "weight": "bold", "size": 11}
        axes.text(*np.add(flat(shaft - 0.04 * axis), (0.012, 0)), f"motors.{name}", **font)

    shaft, axis = np.array(leg.a.shaft_point), np.array(leg.a.shaft_axis)
    tip, anchor, blue = neutral.crank_tips[0], neutral.anchors[0], MOTORS["a"]
    travel = turned(shaft, axis, tip - shaft, np.linspace(*leg.a.limits or (0, 0), 30))
    line(axes, travel, blue, 1, ls=":")
    line(axes, [travel[0], shaft, travel[-1]], blue, 0.6, ls=":")
    arrow(axes, travel[15:21], blue)
    arrow(axes, [offset, offset + 0.93 * (anchor - offset)], blue)

    pitch, roll = np.array(leg.pitch_axis), np.array(leg.roll_axis)
    arrow(axes, [-0.03 * pitch, 0.14 * pitch], JOINTS)
    arrow(axes, [offset - 0.03 * roll, offset + 0.2 * roll], JOINTS)
    arrow(axes, [origin, offset], INK)
    line(axes, [origin], INK, 0, marker="o", ms=6)
    positive = np.linspace(-2.2, 2.2, 16)
    arrow(axes, turned(0.115 * pitch, pitch, (0, 0, 0.013), positive), JOINTS)
    arrow(axes, turned(offset + 0.165 * roll, roll, (0, 0, 0.011), positive), JOINTS)

    corner = np.array([0, -0.17, 0.15])
    for name, direction in zip(("x forward", "y left", "z up"), np.eye(3), strict=True):
        arrow(axes, [corner, corner + 0.035 * direction], FAINT)
        side = {"x": "left", "y": "right", "z": "center"}[name[0]]
        axes.text(*flat(corner + 0.04 * direction), name, color=INK, size=9, ha=side)

    for key, meaning, at, shift, colour in [
        ("shaft_point", "any point on the shaft", shaft, (62, 62), blue),
        ("shaft_axis", "the crank turns about it by\nthe right-hand rule", shaft + 0.045 * axis,
         (-70, -32), blue),
        ("crank_tip", "the upper ball joint's centre", tip, (-28, 6), blue),
        ("limits_deg", "the least and greatest turn;\nthe arrow is positive", travel[3],
         (-52, 14), blue),
        ("rod_length", "from centre to centre", 0.45 * tip + 0.55 * anchor, (-28, 22), blue),
        ("foot_anchor", "the lower ball joint's centre,\nfrom the end of roll_offset", anchor,
         (-28, -6), blue),
        ("pitch_axis", "fixed in the shin;\n+pitch lowers the toe", 0.14 * pitch, (-8, 16),
         JOINTS),
        ("roll_axis", "turns with the pitch;\n+roll lifts the left edge", offset + 0.195 * roll,
         (16, 44), JOINTS),
        ("roll_offset", "from the origin (the black dot)\nto the roll axis", 0.6 * offset,
         (92, -52), INK),
    ]:  # fmt: skip
        label(axes, key, meaning, flat(at), shift, colour)
    axes.set(xlim=(-0.255, 0.235), ylim=(-0.1, 0.3), aspect="equal")
    axes.set_axis_off()


def draw_limits(axes: Any, leg: Leg) -> None:
    """The edge of the poses that each limit leaves, and the poses that all of them leave."""
    box = {"pitch_limits": None, "roll_limits": None}
    edges = workspace(leg), workspace(replace(leg, **box)), workspace(leg, limited=False)
    legal, cone, reach = (np.degrees(np.array(edge)[::-1, -1]).T for edge in edges)
    (low, high), (left, right) = np.degrees([leg.pitch_limits, leg.roll_limits])
    axes.fill(*legal.T, color=JOINTS, alpha=0.15, lw=0)
    axes.fill(*cone.T, fill=False, color=INK)
    axes.fill(*reach.T, fill=False, color=FAINT, ls="--")
    axes.fill([left, right, right, left], [low, low, high, high], fill=False, color=JOINTS)
    axes.text(0, -3, "legal\nposes", color=INK, size=9, ha="center", va="center")
    label(axes, "max_reach", "near dead centre", reach[reach[:, 1].argmax()], (-6, 26), INK)
    label(axes, "max_tilt_deg", "the cone", cone[cone[:, 1].argmax()], (14, 74), INK)
    label(axes, "pitch_limits_deg", "", (-10, low), (2, -50), JOINTS)
    label(axes, "roll_limits_deg", "", (left, -15), (1, -86), JOINTS)
    axes.set(xlabel="roll (°)", ylabel="pitch (°)", aspect="equal")
    axes.set(xlim=(-90, 90), ylim=(-110, 110))
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)


def main(path: str | Path = ROOT / "docs/linkage.svg") -> None:
    figure, leg = Figure((10.8, 6)), drawn_leg()  # on white, so that a dark page can show it
    draw_linkage(figure.add_axes((0, 0, 0.68, 1)), leg)
    draw_limits(figure.add_axes((0.725, 0.1, 0.265, 0.8)), leg)
    with matplotlib.rc_context({"svg.hashsalt": "linkage"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
