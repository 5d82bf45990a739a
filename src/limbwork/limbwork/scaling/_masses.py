"""Other masses for an OpenSim model whose geometry stays."""

import numpy as np

from limbwork._core import Floats
from limbwork.scaling._document import Osim, open_tree, set_numbers, to_osim
from limbwork.scaling._geometry import scale_masses


def with_masses(osim: Osim, total: float, body: str, shift: Floats) -> Osim:
    """With a ``total`` of kg, and one body's centre of mass moved by (3,) m in its frame."""
    element, unchanged = open_tree(osim), dict.fromkeys(osim.model.body_names, np.ones(3))
    scale_masses(element, osim.model, unchanged, total, keep=True)
    target = next(each for each in element.components("Body") if each.name == body)
    set_numbers(target, "mass_center", target.numbers("mass_center", 0, 0, 0) + shift)
    return to_osim(element)
