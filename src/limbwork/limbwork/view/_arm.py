"""The muscle arm: its muscles, coloured by activation, the pen's trace, and its ink."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from limbwork._core import Floats
from limbwork.view._colors import DARK, GREEN, INK, RED, STEEL, blend
from limbwork.view._scene import Dots, Layer, Lines, Scene, rods, strip

# Most movements take under a fifth of full activation, so that is where the colour changes most.
_ACTIVATION = {0.02: (0.35, 0.55, 0.9), 0.06: (0.9, 0.55, 0.55), 0.15: RED, 1.0: (0.4, 0.0, 0.1)}
_PRESSURE = {0.0: (0.85, 0.87, 0.9), 1.0: INK}
_TRACE_POINTS = 240
_TRACE_STEP = 0.005  # m
_INK_STEP, _INK_WIDTH, _LEAST_PRESSURE = 0.0005, 0.003, 0.05  # m, m
# Ink is drawn in pieces, so that the renderers send only the newest again.
_PIECE, _MOST_PIECES = 100, 80

Point = tuple[float, float]


class ArmFigure:
    """Draws the arm in its shoulder's frame, and remembers where the pen has been."""

    def __init__(self) -> None:
        self.trace: deque[tuple[float, float, float]] = deque(maxlen=_TRACE_POINTS)
        self._pieces: deque[list[tuple[Point, Point]]] = deque(maxlen=_MOST_PIECES)
        self._dried: dict[int, Lines] = {}
        self._started, self._writing = 0, False
        self._nib: Point | None = None

    def ink(self, x: float, y: float, pressure: float, *, writing: bool = False) -> None:
        """Note a place of the pen. While ``writing`` it leaves ink on a fresh page, no trace."""
        if writing and not self._writing:
            self.trace.clear()
            self._pieces.clear()
        self._writing = writing
        if not (writing and pressure > _LEAST_PRESSURE):
            self._nib = None
        elif self._nib is None:
            self._nib = x, y
        elif math.dist((x, y), self._nib) > _INK_STEP:
            if not self._pieces or len(self._pieces[-1]) == _PIECE:
                self._pieces.append([])
                self._started += 1
            self._pieces[-1].append((self._nib, (x, y)))
            self._nib = x, y
        if not writing and not (self.trace and math.dist((x, y), self.trace[-1][:2]) < _TRACE_STEP):
            self.trace.append((x, y, pressure))

    def _ink_layers(self, desk: float) -> dict[str, Layer]:
        layers = {}
        for number, piece in enumerate(self._pieces, self._started - len(self._pieces)):
            layers[number] = self._dried.get(number) or Lines(
                np.pad(piece, ((0, 0), (0, 0), (0, 1)), constant_values=desk), _INK_WIDTH, INK
            )
        self._dried = {key: each for key, each in layers.items() if len(each.points) == _PIECE}
        return {f"ink/{number % _MOST_PIECES}": each for number, each in layers.items()}

    def scene(
        self,
        lengths: Floats,
        angles: Floats,
        muscles: Sequence[str],
        moment_arms: Floats,
        activations: Floats,
        pressure: float,
        *,
        target: Sequence[float] | None = None,
        with_body: bool = True,
    ) -> Scene:
        """Lengths and angles are (joints,), moment arms (muscles, joints), and the target x and y.

        ``with_body`` adds the links, for when no URDF shows them.
        """
        size = float(lengths.sum())
        # Points in the plane are complex numbers. Link 0 is the trunk, up to the shoulder.
        directions = np.exp(1j * np.cumsum([0.0, *angles]))
        joints = np.cumsum([0.0, *(lengths * directions[1:])])
        tip = complex(joints[-1])
        trace = np.array([*self.trace, (tip.real, tip.imag, pressure)])
        reaches = np.array([0.7 * lengths[0], *lengths])
        paths = [strip(_path(arms, joints, directions, reaches)) for arms in moment_arms]
        colors = blend(activations, _ACTIVATION).repeat([len(path) for path in paths], axis=0)
        points, desk = _points(joints), -0.06 * size
        inked = np.column_stack([trace[:, :2], np.full(len(trace), desk)])
        trunk = _points(np.array([-0.6 * reaches[0], 0.0]))
        layers: dict[str, Layer] = {
            "muscles": Lines(np.concatenate(paths), 0.017 * size, colors),
            "trunk": rods(trunk, 0.05 * size, DARK),
            "pen": rods([points[-1], points[-1] + (0, 0, desk)], 0.012 * size, INK),
            "trace": Lines(strip(inked), 0.005 * size, blend(trace[1:, 2], _PRESSURE)),
            **self._ink_layers(desk),
        }
        if target is not None:
            layers["target"] = Dots(np.array([[*target, desk]]), 0.03 * size, GREEN)
        if with_body:
            layers["body/links"] = rods(strip(points), 0.04 * size, STEEL)
            layers["body/joints"] = Dots(points[:-1], 0.055 * size, DARK)
        busiest = int(np.argmax(activations))
        readings = {
            "Pen": f"{tip.real:+.3f}, {tip.imag:+.3f} m",
            "Pressure": f"{pressure:.2f}",
            "Most active": f"{muscles[busiest]}, {activations[busiest]:.0%}",
        }
        if self._writing or self._pieces:
            readings["Ink"] = "writing" if self._writing else "finished"
        return Scene(layers, readings)


def _path(moment_arms: Floats, joints: Floats, directions: Floats, reaches: Floats) -> Floats:
    """(n, 3) a muscle's way past the joints that it turns, on the side that it pulls them to.

    The model has moment arms but no paths, so this is a diagram.
    """
    crossed = np.flatnonzero(moment_arms)
    if not len(crossed):
        return np.empty((0, 3))
    first, last, size = crossed[0], crossed[-1], reaches[1:].sum()
    spread = last - first  # muscles over several joints lie further out and higher up
    sides = 1j * np.sign(moment_arms)
    skin = 0.03 * size
    back = 0.45 * reaches[first]
    path = [joints[first] + directions[first] * (sides[first] * skin - back)]
    for j in crossed:
        clear = abs(moment_arms[j]) + skin * (0.7 + spread)
        bend = np.angle(directions[j + 1] / directions[j]) * sides[j].imag
        corner = min(clear * math.tan(max(bend, 0.0) / 2), 0.3 * reaches[j : j + 2].min())
        path.append(joints[j] + directions[j] * (sides[j] * clear - corner))
        path.append(joints[j] + directions[j + 1] * (sides[j] * clear + corner))
    path.append(
        joints[last] + directions[last + 1] * (sides[last] * skin + 0.45 * reaches[last + 1])
    )
    return _points(np.array(path), 0.025 * size * spread)


def _points(plane: Floats, height: float = 0.0) -> Floats:
    return np.column_stack([plane.real, plane.imag, np.full(len(plane), height)])
