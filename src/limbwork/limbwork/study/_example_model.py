"""The example study's model: a plain figure of twelve segments, as OpenSim files."""

import functools
from pathlib import Path
from typing import Any

from limbwork.formats.config import load_config
from limbwork.study._templates import template

MASS, ANKLE_HEIGHT = 70.0, 0.07


@functools.cache
def segments() -> dict[str, Any]:
    """Those of data/figure.yaml by name, with both sides."""
    described = load_config(Path(__file__).parent / "data" / "figure.yaml", dict[str, Any])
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


def file_text(name: str, size: float = 1.0, mass: float = MASS) -> str:
    """One of the files, for the figure at ``size`` times its lengths, weighing ``mass`` kg."""
    return str(template(name).render(segments=segments(), size=size, heaviness=mass / MASS))
