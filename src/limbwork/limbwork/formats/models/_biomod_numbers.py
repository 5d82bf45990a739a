"""A bioMod's numbers, which may be written as arithmetic."""

import math
import re
from collections.abc import Iterator, Mapping

from limbwork._core import MAX_NESTING
from limbwork.errors import LimbworkError, unknown_name

_LONGEST = 10_000
_LONGEST_NAME = 200
_DIGITS = r"(?:\d+\.?\d*|\.\d+)"
_PLAIN = re.compile(rf"[-+]?{_DIGITS}(?:e[-+]?\d+)?")
# biorbd drops what follows a number up to the next operator, and "e" is one of its operators.
_TOKEN = re.compile(
    rf"(?!0[xX])({_DIGITS}(?:[eE][-+]?\d+)?)([^-+*/()e$]*)|\$[^-+*/()]*|[a-zA-Z]+|."
)
_NAME_END = re.compile(r"[-+*/()]|\Z")
_CONSTANTS = {"pi": math.pi, "inf": math.inf, "infinity": math.inf}


def evaluate(word: str, variables: Mapping[str, float], finite: bool) -> tuple[float, str]:
    """The value of numbers, ``+ - * / ( )``, ``pi`` and ``$variables``, and any doubt about it."""
    if len(word) > _LONGEST:
        raise LimbworkError(f"a number is longer than the limit of {_LONGEST:,} characters")
    if _PLAIN.fullmatch(word) and math.isfinite(value := float(word)):
        return value, ""
    tokens, tails = zip(*_split(word, variables), strict=True)
    value = _Expression(tokens, variables).value()
    hint = "use a decimal point" if "," in word else "use only + - * / ( ) pi and $variables"
    if math.isnan(value) or (finite and math.isinf(value)):
        raise LimbworkError(f"'{word[:60]}' is not a finite number; {hint}, with no spaces")
    read = f"'{word[:60]}' is read as {value:g}"
    if tail := next(filter(None, tails), ""):
        hint = "write a product with *" if tail.lower() == "pi" else hint
        return value, f"{read}, as in biorbd, which drops the '{tail[:20]}'; {hint}"
    split = (x for token in tokens for x in re.split(r"(?<=[\d.])E([-+])(?=\d+$)", token))
    theirs = _Expression(tuple(split), variables, adds_first=True).value()
    if not math.isclose(value, theirs, rel_tol=1e-9, abs_tol=1e-15):
        cause = "it adds before it subtracts, and takes no sign after a capital E"
        return value, f"{read}, but biorbd makes it {theirs:g}: {cause}; write the value out"
    return value, ""


def _split(word: str, variables: Mapping[str, float]) -> Iterator[tuple[str, str]]:
    """Each token, with any letters that trail a number."""
    at = 0
    while match := _TOKEN.match(word, at):
        token, tail = match[1] or match[0], match[2] or ""
        if token.startswith("$"):  # a name may hold operators, as in $rod-mass
            names = (word[at : x.start()] for x in _NAME_END.finditer(word, at, at + _LONGEST_NAME))
            token = max((x for x in names if x in variables), key=len, default=token)
        yield token, tail
        at += len(token) + len(tail)


class _Expression:
    """Works through tokens. With ``adds_first``, as in biorbd, a-b+c is a-(b+c)."""

    def __init__(
        self, tokens: tuple[str, ...], variables: Mapping[str, float], adds_first: bool = False
    ) -> None:
        self._tokens, self._variables = ["", *reversed(tokens)], variables
        self._adds_first = adds_first

    def value(self) -> float:
        """NaN if the tokens make no sense."""
        try:
            value = self._sum(0)
        except (ValueError, ZeroDivisionError):
            return math.nan
        return value if self._tokens == [""] else math.nan

    def _sum(self, depth: int) -> float:
        if depth > MAX_NESTING:
            raise LimbworkError(f"parentheses nest deeper than the limit of {MAX_NESTING}")
        total, sign, tokens = 0.0, 1.0, self._tokens
        while True:
            term = self._factor(depth)
            while tokens[-1] in ("*", "/"):
                divide, operand = tokens.pop() == "/", self._factor(depth)
                term = term / operand if divide else term * operand
            total += sign * term
            if tokens[-1] not in ("+", "-"):
                return total
            sign = -1.0 if tokens.pop() == "-" else sign if self._adds_first else 1.0

    def _factor(self, depth: int) -> float:
        sign, tokens = 1.0, self._tokens
        while tokens[-1] in ("+", "-"):
            sign = -sign if tokens.pop() == "-" else sign
        token = tokens.pop()
        if token == "(":
            value = self._sum(depth + 1)
            if tokens.pop() != ")":
                raise ValueError(token)
            return sign * value
        if token.startswith("$"):
            if token not in self._variables:
                raise LimbworkError(unknown_name("variable", token, self._variables))
            return sign * self._variables[token]
        return sign * (_CONSTANTS.get(token.lower()) or float(token))
