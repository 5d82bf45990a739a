"""Properties and functions in OpenSim's XML."""

from collections.abc import Iterable

import numpy as np

from limbwork._core import Floats
from limbwork.errors import LimbworkError, unknown_name
from limbwork.formats._model_text import ElementError, check_spelling, parse_numbers
from limbwork.formats._xml import Element
from limbwork.model import Function

# OpenSim reads the two older names of its spline as a SimmSpline, though that is not natural.
_SPLINES = ("SimmSpline", "NaturalCubicSpline", "natCubicSpline")
_FUNCTION_KEYS = {
    "LinearFunction": ("coefficients",),
    "PolynomialFunction": ("coefficients",),
    "Constant": ("value",),
    "MultiplierFunction": ("function", "scale"),
    **dict.fromkeys(("PiecewiseLinearFunction", *_SPLINES), ("x", "y")),
}


def name_of(element: Element) -> str:
    """An object's name, without padding."""
    return element.get("name", "").strip()


def label(element: Element) -> str:
    """An object as messages call it."""
    return f"{element.tag} '{name_of(element)}'" if name_of(element) else element.tag


def text_of(element: Element, tag: str) -> str:
    """The text of a property, without padding or comments; "" if it is absent."""
    child = next(element.iterchildren(tag), None)
    if child is None:
        return ""
    return " ".join([child.text or "", *(each.tail or "" for each in child)]).strip()


def numbers_of(element: Element, tag: str, *default: float, finite: bool = True) -> Floats:
    """A property's numbers: as many as the default has, or any number if there is none."""
    if not (text := text_of(element, tag)):
        return np.array(default, dtype=np.float64)
    child, what = next(element.iterchildren(tag)), f"{tag} of {label(element)}"
    return parse_numbers(child, what, text, len(default) or None, finite=finite)


def as_upgraded(values: Iterable[float]) -> list[float]:
    """Numbers of a file from before OpenSim 4, with the six digits that its upgrade keeps."""
    return [float(f"{value:g}") for value in values]


def flag_of(element: Element, tag: str, default: bool = False) -> bool:
    """A true-or-false property."""
    text = text_of(element, tag).lower()
    if text not in ("", "true", "false", "1", "0"):
        problem = f"{tag} of {label(element)} must be true or false, not '{text[:60]}'"
        raise ElementError(element.find(tag), problem)
    return text in ("true", "1") if text else default


def is_on(element: Element, tag: str) -> bool:
    """Whether a force or constraint acts, by ``tag`` or by the older ``isDisabled``."""
    return flag_of(element, tag, True) and not flag_of(element, "isDisabled")


def function_element(owner: Element, tag: str) -> Element | None:
    """The function in a property: wrapped in ``<tag>``, or standing alone under that name."""
    for child in owner.iterchildren("*"):
        if child.tag == tag:
            return next(child.iterchildren("*"), None)
        if name_of(child) == tag:
            return child
    return None


def read_function(owner: Element, tag: str) -> Function | None:
    """The function in a property, or None if it has none."""
    if (element := function_element(owner, tag)) is None:
        return None
    if element.tag not in _FUNCTION_KEYS:
        raise ElementError(element, unknown_name("function", element.tag, _FUNCTION_KEYS))
    check_spelling(element, _FUNCTION_KEYS[element.tag])
    try:
        return _build_function(element)
    except ElementError:
        raise
    except LimbworkError as error:
        raise ElementError(element, f"{element.tag}: {error}") from None


def _build_function(element: Element) -> Function:
    if element.tag == "LinearFunction":
        return Function.linear(*numbers_of(element, "coefficients", 1, 0))
    if element.tag == "Constant":
        return Function.linear(0.0, *numbers_of(element, "value", 0))
    if element.tag == "PolynomialFunction":
        return Function.polynomial(numbers_of(element, "coefficients"))
    if element.tag == "MultiplierFunction":
        if (inner := read_function(element, "function")) is None:
            raise LimbworkError("it has no function to multiply; give it one")
        return inner.then(Function.linear(*numbers_of(element, "scale", 1)))
    x, y = numbers_of(element, "x"), numbers_of(element, "y")
    return Function.spline(x, y, cubic=element.tag in _SPLINES)
