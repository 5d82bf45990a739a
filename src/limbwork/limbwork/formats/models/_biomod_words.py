"""A bioMod file as a stream of words, and of numbers that may be written as arithmetic."""

import math
import re
from collections.abc import Iterator, Mapping

import numpy as np

from limbwork._core import MAX_NESTING, Floats, PathLike
from limbwork.errors import FileError, LimbworkError, unknown_name
from limbwork.formats._complaints import resembles, warn_in

_COMMENT_OR_WORD = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)|(\S+?)(?=//|\s|\Z)", re.DOTALL)
_MOST_STRAYS_NAMED = 5
_LONGEST = 10_000
_TOKEN = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\$[^-+*/()]*|[a-zA-Z]+|.")


class Words:
    """Hands out a file's words, and knows the line of the last one."""

    def __init__(self, text: str, source: PathLike) -> None:
        self.variables: dict[str, float] = {}
        self._text, self._source, self._offset = text, source, 0
        self._words = self._split()
        self._strays: list[tuple[str, int]] = []

    def __iter__(self) -> Iterator[str]:
        return self._words

    def error(self, problem: str) -> FileError:
        """An error at the last word."""
        return FileError(self._source, problem, self._line())

    def warn(self, code: str, problem: str, **values: object) -> None:
        """Warn at the last word."""
        warn_in(self._source, code, problem, self._line(), **values)

    def word(self, what: str) -> str:
        """The next word, which the file must have."""
        if (word := next(self._words, None)) is None:
            raise self.error(f"the file ends where {what} should follow; is it cut short?")
        return word

    def numbers(self, key: str, count: int) -> Floats:
        """The next ``count`` numbers, which belong to ``key``."""
        values = np.empty(count)
        for i in range(count):
            word = self.word(f"a number for {key}")
            try:
                values[i] = _evaluate(word, self.variables)
            except LimbworkError as error:
                wanted = f"{count} number{'s' * (count > 1)}"
                raise self.error(f"{key} takes {wanted}: {error}") from None
        return values

    def block(self, *closers: str) -> Iterator[str]:
        """The words before the next of ``closers``."""
        while (word := self.word(closers[0])).lower() not in closers:
            yield word

    def stray(self, word: str, keys: tuple[str, ...]) -> None:
        """Note a word that means nothing here, or refuse it if it looks like one of ``keys``."""
        if resembles(word[:100], keys):
            raise self.error(unknown_name("key", word, keys))
        if len(self._strays) <= _MOST_STRAYS_NAMED:
            self._strays.append((word[:40], self._line()))

    def warn_of_strays(self) -> None:
        """Name the words that were skipped."""
        if self._strays:
            named, more = self._strays[:_MOST_STRAYS_NAMED], self._strays[_MOST_STRAYS_NAMED:]
            listed = ", ".join(f"'{word}' (line {line})" for word, line in named)
            problem = f"skipped the unknown words {listed}{' and more' * len(more)}"
            warn_in(self._source, "unknown-words", problem, words=[word for word, _ in named])

    def _line(self) -> int:
        return self._text.count("\n", 0, self._offset) + 1

    def _split(self) -> Iterator[str]:
        warned = False
        for match in _COMMENT_OR_WORD.finditer(self._text):
            self._offset = match.start()
            if match[1]:
                yield match[1]
            elif match[0].startswith("/*"):
                if not match[0][2:].endswith("*/"):
                    raise self.error("this comment is never closed; end it with */")
                if not warned and not re.search(r"\s", match[0]):
                    warned = True
                    problem = "biorbd does not close a comment that has no space in it, and would"
                    self.warn("open-comment", f"{problem} skip what follows; here it is read")


def _evaluate(word: str, variables: Mapping[str, float]) -> float:
    """The finite value of numbers, ``+ - * /``, parentheses, ``pi`` and ``$variables``."""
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
