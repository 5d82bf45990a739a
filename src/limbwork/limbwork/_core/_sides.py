"""Left and right, as names tell them."""

import re
from collections.abc import Collection

_RIGHT = re.compile(r"right|Right|RIGHT|(?<![a-zA-Z])[rR]|(?<=[a-z])R|[rR]$")
_LEFT = {"right": "left", "Right": "Left", "RIGHT": "LEFT", "r": "l", "R": "L"}


def mirrored_names(names: Collection[str]) -> dict[str, tuple[str, str]]:
    """Each left and right name that differ in nothing else, under the name that they share."""
    known, pairs = set(names), {}
    for name in names:
        for found in _RIGHT.finditer(name):
            before, after = name[: found.start()], name[found.end() :]
            if (left := before + _LEFT[found[0]] + after) in known:
                shared = (before + after.lstrip("_.- ")).strip("_.- ")
                pairs[name if not shared or shared in pairs else shared] = left, name
                break
    return pairs
