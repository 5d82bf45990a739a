"""The objects in an osim file, and their functions."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from limbwork._core import Floats
from limbwork.errors import FileError, LimbworkError, unknown_name
from limbwork.formats._defaults import is_function
from limbwork.formats._xml import Element
from limbwork.formats.models._gcv_spline import gcv_spline
from limbwork.model import Function, freeze

IDENTITY: Floats = freeze(np.eye(4))

# Where files from before OpenSim 4 name a socket's body.
_OLD_SOCKETS = ("body", "parent_body")
# OpenSim reads the two older names of its spline as a SimmSpline, though that is not natural.
_SPLINES = ("SimmSpline", "NaturalCubicSpline", "natCubicSpline")
_FUNCTION_KEYS = {
    "LinearFunction": ("coefficients",),
    "PolynomialFunction": ("coefficients",),
    "Constant": ("value",),
    "MultiplierFunction": ("function", "scale"),
    **dict.fromkeys(("PiecewiseLinearFunction", *_SPLINES), ("x", "y")),
    "GCVSpline": ("x", "y", "half_order", "error_variance"),
}


class Component(Element):
    """An element of an osim file, in any of OpenSim's layouts."""

    @property
    def version(self) -> int:
        """The layout of its file, such as 40000 for OpenSim 4.0; 0 if that is not stated."""
        stated = self.getroottree().getroot().get("Version", "").strip()[:20]
        return int(stated) if stated.isdecimal() else 0

    def components(self, *tags: str) -> Iterator["Component"]:
        """Its objects of these classes, wherever they sit, but for those in ``<defaults>``."""
        if next(self.iter("defaults"), None) is None:
            return self.iter(*tags)
        return (x for x in self.iter(*tags) if next(x.iterancestors("defaults"), None) is None)

    def is_on(self, tag: str) -> bool:
        """Whether a force or constraint acts, by ``tag`` or by the older ``isDisabled``."""
        return self.flag(tag, True) and not self.flag("isDisabled")

    def socket(self, name: str) -> str:
        """What a socket names, in any of the four ways that OpenSim has written one."""
        for tag in (f"socket_{name}", f"socket_{name}_connectee_name", *_OLD_SOCKETS):
            if path := self.text_of(tag):
                return path
        for connector in self.iterfind("connectors/*"):
            if connector.name in (name, name.replace("_frame", "_body")):
                return connector.text_of("connectee_name")
        return ""

    def offset(self, position: str, orientation: str, *, old: bool = False) -> Floats:
        """The pose given by two properties; the angles turn about x, the new y and the new z.

        ``old`` offsets are those that joints held themselves, before there were frames.
        """
        given = self.floats(position, 0, 0, 0) + self.floats(orientation, 0, 0, 0)
        if not any(given):
            return IDENTITY
        x, y, z, *angles = as_upgraded(given) if old else given
        (sa, sb, sc), (ca, cb, cc) = map(math.sin, angles), map(math.cos, angles)
        return np.array(
            [
                [cb * cc, -cb * sc, sb, x],
                [sb * (cc * sa) + sc * ca, cc * ca - sb * (sc * sa), -cb * sa, y],
                [sc * sa - sb * (cc * ca), sb * (sc * ca) + cc * sa, cb * ca, z],
                [0.0, 0.0, 0.0, 1.0],
            ]
        )

    def function_element(self, tag: str) -> "Component | None":
        """The function in a property: wrapped in ``<tag>``, or alone under that name or none."""
        for wrapper in self.iterchildren(tag):
            return next(wrapper.iterchildren("*"), None)
        unnamed = None
        for child in self.iterchildren("*"):
            if (name := child.name) == tag:
                return child
            if unnamed is None and not name and "function" in tag and is_function(child):
                unnamed = child
        return unnamed

    def function(self, tag: str) -> Function | None:
        """The function in a property, or None if it has none."""
        element = self.function_element(tag)
        return None if element is None else element.read_once(_read_function)


def as_upgraded(values: Iterable[float]) -> list[float]:
    """Numbers of a file from before OpenSim 4, with the six digits that its upgrade keeps."""
    return [float(f"{value:g}") for value in values]


def _read_function(element: Component) -> Function:
    if element.tag not in _FUNCTION_KEYS:
        raise element.error(unknown_name("function", element.tag, _FUNCTION_KEYS))
    element.check_spelling(*_FUNCTION_KEYS[element.tag])
    try:
        return _build_function(element)
    except FileError:
        raise
    except LimbworkError as error:
        raise element.error(f"{element.tag}: {error}") from None


def _build_function(element: Component) -> Function:
    if element.tag == "LinearFunction":
        return Function.linear(*element.floats("coefficients", 1, 0))
    if element.tag == "Constant":
        return Function.linear(0.0, element.number("value", 0))
    if element.tag == "PolynomialFunction":
        return Function.polynomial(element.numbers("coefficients"))
    if element.tag == "MultiplierFunction":
        if (inner := element.function("function")) is None:
            raise LimbworkError("it has no function to multiply; give it one")
        return inner.then(Function.linear(element.number("scale", 1)))
    if element.tag == "GCVSpline":
        settings = element.number("half_order", 0), element.number("error_variance", 0)
        return gcv_spline(element.numbers("x"), element.numbers("y"), *settings)
    cubic = element.tag in _SPLINES
    return Function.spline(element.numbers("x"), element.numbers("y"), cubic=cubic)
