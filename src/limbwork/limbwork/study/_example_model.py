"""The example study's model: a plain figure of twelve segments, as OpenSim files."""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np

from limbwork.formats.config import load_config
from limbwork.study._templates import template

MASS, ANKLE_HEIGHT = 70.0, 0.07


@functools.cache
def _described() -> dict[str, Any]:
    return load_config(Path(__file__).parent / "data" / "figure.yaml", dict[str, Any])


@functools.cache
def segments() -> dict[str, Any]:
    """Those of data/figure.yaml by name, with both sides."""
    described = _described()
    found = dict(described["trunk"])
    for side, s in (("_r", 1), ("_l", -1)):
        for name, each in described["right"].items():
            found[name + side] = each | {
                "parent": each["parent"] + side * (each["parent"] in described["right"]),
                "at": [*each["at"][:2], s * each["at"][2]],
                "turns": {k + side: (s * x, s * y, z) for k, (x, y, z) in each["turns"].items()},
                "markers": {k + side: (x, y, s * z) for k, (x, y, z) in each["markers"].items()},
                "above": [marker + side for marker in each.get("above", ())],
            }
    return found


def _muscles() -> dict[str, Any]:
    """Those of both legs, each with the tendon that leaves its fibres optimal in standing."""
    origins: dict[str, Any] = {"ground": np.zeros(3)}
    for name, each in segments().items():
        origins[name] = origins[each["parent"]] + each["at"]
    found = {}
    for side, s in (("_r", 1), ("_l", -1)):
        for name, (force, fibre, *path) in _described()["muscles"].items():
            points = [(b if b in origins else b + side, (x, y, s * z)) for b, x, y, z in path]
            placed = [origins[body] + at for body, at in points]
            tendon = sum(map(math.dist, placed, placed[1:])) - fibre
            found[name + side] = force, fibre, tendon, points
    return found


def file_text(name: str, size: float = 1.0, mass: float = MASS, *, muscles: bool = False) -> str:
    """One of the files, for the figure at ``size`` times its lengths, weighing ``mass`` kg."""
    parts = {"segments": segments(), "muscles": _muscles() if muscles else {}}
    return str(template(name).render(**parts, size=size, heaviness=mass / MASS))
