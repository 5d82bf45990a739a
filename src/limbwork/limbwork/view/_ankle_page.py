"""An ankle geometry, with sliders for its pose."""

import math

import numpy as np

from limbwork._core import PathLike
from limbwork.ankle import clamp_pose, linkage, load_ankle, mirror_leg
from limbwork.view._ankle import AnkleFigure
from limbwork.view._page import Page, Slider, Switch
from limbwork.view._scene import Scene

_PAST_THE_LIMITS = 15  # degrees more on each slider, to show the clamp at work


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
    corners = (
        figure.height
        * np.array([[0.0, 0.0, -0.3], [0.55, 0.2, -0.3], [0.0, 0.0, 1.2]])
        @ figure.axes.T
    )
    side = math.copysign(1.0, linkage(leg, 0.0, 0.0).anchors.sum(axis=0) @ figure.axes[:, 0])
    return Page(controls, scene, corners, figure.axes.T, toward=(side, 0.75, 0.4))
