"""Numbers written as arithmetic: ``+ - * /``, parentheses, ``pi`` and ``$variables``."""

import math
import re
from collections.abc import Mapping

from limbwork._core import MAX_NESTING
from limbwork.errors import LimbworkError, unknown_name

_LONGEST = 10_000
_TOKEN = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\$[^-+*/()]*|[a-zA-Z]+|.")


def evaluate(word: str, variables: Mapping[str, float]) -> float:
    """The finite value of ``word``, by the ordinary rules of precedence."""
    if len(word) > _LONGEST:
        raise LimbworkError(f"a number is longer than the limit of {_LONGEST:,} characters")
    tokens = ["", *reversed(_TOKEN.findall(word))]
    try:
        value = _sum(tokens, variables, 0)
    except (ValueError, ZeroDivisionError):
        value = math.nan
    if tokens != [""] or not math.isfinite(value):
        hint = "use a decimal point" if "," in word else "use only + - * / ( ) pi and $variables"
        raise LimbworkError(f"'{word[:60]}' is not a finite number; {hint}, with no spaces")
    return value


def _sum(tokens: list[str], variables: Mapping[str, float], depth: int) -> float:
    if depth > MAX_NESTING:
        raise LimbworkError(f"parentheses nest deeper than the limit of {MAX_NESTING}")
    total = 0.0
    while True:
        term = _factor(tokens, variables, depth)  # which takes the sign between terms for its own
        while tokens[-1] in ("*", "/"):
            divide, operand = tokens.pop() == "/", _factor(tokens, variables, depth)
            term = term / operand if divide else term * operand
        total += term
        if tokens[-1] not in ("+", "-"):
            return total


def _factor(tokens: list[str], variables: Mapping[str, float], depth: int) -> float:
    sign = 1.0
    while tokens[-1] in ("+", "-"):
        sign = -sign if tokens.pop() == "-" else sign
    token = tokens.pop()
    if token == "(":
        value = _sum(tokens, variables, depth + 1)
        if tokens.pop() != ")":
            raise ValueError(token)
        return sign * value
    if token.startswith("$"):
        if token not in variables:
            raise LimbworkError(unknown_name("variable", token, variables))
        return sign * variables[token]
    return sign * (math.pi if token.lower() == "pi" else float(token))
