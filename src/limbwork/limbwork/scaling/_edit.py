"""Changing properties in OpenSim's XML, and leaving all else as it is."""

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats
from limbwork.formats.models import Component


def add_child(parent: Component, tag: str, text: str | None = None, **attributes: str) -> Component:
    """Append an element on a line of its own."""
    child = parent.makeelement(tag, attributes)
    depth = sum(1 for _ in parent.iterancestors())
    child.text, child.tail = text, "\n" + "\t" * depth
    if len(parent):
        parent[-1].tail = child.tail + "\t"
    else:
        parent.text = child.tail + "\t"
    parent.append(child)
    return child


def child_of(parent: Component, tag: str) -> Component:
    """The child of that tag, which is added if there is none."""
    child = parent.find(tag)
    return add_child(parent, tag) if child is None else child


def spelled(values: ArrayLike) -> str:
    """Numbers with every digit that they need to read back."""
    return " ".join(repr(each + 0.0).removesuffix(".0") for each in np.ravel(values).tolist())


def set_numbers(element: Component, tag: str, values: ArrayLike) -> None:
    """Set a property. Comments inside it stay."""
    child = child_of(element, tag)
    child.text = spelled(values)
    for comment in child:
        comment.tail = None


def multiply(element: Component, tag: str, factors: Floats | float, *default: float) -> None:
    """Multiply a property, which has the ``default`` value if it is absent."""
    values = element.numbers(tag, *default)
    scaled = values * factors
    if not np.isfinite(scaled).all():
        raise element.error(f"{tag} of {element.label} overflows; check its lengths")
    if (scaled != values).any():
        set_numbers(element, tag, scaled)


def multiply_function(owner: Component, tag: str, factor: float) -> None:
    """Multiply the function in a property, by way of a MultiplierFunction as OpenSim does."""
    function = owner.function_element(tag)
    if function is None or factor == 1:
        return
    if function.tag != "MultiplierFunction":
        inner, function = function, function.makeelement("MultiplierFunction")
        if inner.get("name") == tag:
            function.set("name", inner.attrib.pop("name"))
        function.tail = inner.tail
        inner.getparent().replace(inner, function)
        add_child(function, "function").append(inner)
    multiply(function, "scale", factor, 1)
