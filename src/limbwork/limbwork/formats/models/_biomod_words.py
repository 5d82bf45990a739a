"""A bioMod file as a stream of words."""

import collections
import re
from collections.abc import Iterator

import numpy as np

from limbwork._core import Floats, PathLike
from limbwork.errors import FileError, LimbworkError, unknown_name
from limbwork.formats._complaints import resembles, warn_in
from limbwork.formats.models._biomod_numbers import evaluate

_COMMENT_OR_WORD = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)|(\S+?)(?=//|\s|\Z)", re.DOTALL)
_MOST_STRAYS_NAMED = 5
_MOST_WARNINGS = 10  # of one code
# Keys that biorbd once read, each with one value.
_RETIRED_KEYS = ("forceplate", "externalforceindex", "root_actuated", "external_forces")


class Words:
    """Hands out a file's words, and knows the line of the last one."""

    def __init__(self, text: str, source: PathLike) -> None:
        self.variables: dict[str, float] = {}
        self._text, self._source, self._offset = text, source, 0
        self._words, self._last, self._before = self._split(), "", ""
        self._strays: list[tuple[str, int]] = []
        self._warned: dict[str, set[str]] = collections.defaultdict(set)

    def __iter__(self) -> Iterator[str]:
        return self._words

    def error(self, problem: str) -> FileError:
        """An error at the last word."""
        return FileError(self._source, problem, self._line())

    def may_warn(self, code: str) -> bool:
        """Whether too little of this kind has been said to leave it at that."""
        return len(self._warned[code]) < _MOST_WARNINGS

    def warn(self, code: str, problem: str, **values: object) -> None:
        """Warn at the last word, unless the same has been said, or enough of its kind."""
        if problem not in (said := self._warned[code]) and self.may_warn(code):
            said.add(problem)
            problem += ". Any more such are not reported" * (len(said) == _MOST_WARNINGS)
            warn_in(self._source, code, problem, self._line(), **values)

    def word(self, what: str) -> str:
        """The next word, which the file must have."""
        if (word := next(self._words, None)) is None:
            raise self.error(f"the file ends where {what} should follow; is it cut short?")
        return word

    def numbers(self, key: str, count: int, *, finite: bool = True) -> Floats:
        """The next ``count`` numbers, which belong to ``key``."""
        values = np.empty(count)
        for i in range(count):
            word = self.word(f"a number for {key}")
            try:
                values[i], doubt = evaluate(word, self.variables, finite)
            except LimbworkError as error:
                wanted = f"{count} number{'s' * (count > 1)}"
                raise self.error(f"{key} takes {wanted}: {error}") from None
            if doubt:
                self.warn("odd-number", doubt, word=word[:60])
        return values

    def block(self, title: str, *closers: str) -> Iterator[str]:
        """The words before the next of ``closers``. As in biorbd, that may be another block's."""
        problem, values = f"{title[:80]} is not closed", {"block": title[:80]}
        for word in self._words:
            if (key := word.lower()) in closers:
                return
            if key in ("endsegment", "endmarker") or title.startswith(f"{key} '"):
                merged = "so what follows is read as part of it, as in biorbd"
                self.warn("open-block", f"{problem}, {merged}; add {closers[0]}", **values)
            yield word
        remedy = f"add {closers[0]}, and check that the file is not cut short"
        self.warn("open-block", f"{problem} where the file ends; {remedy}", **values)

    def stray(self, word: str, keys: tuple[str, ...]) -> None:
        """Note a word that means nothing here. One that looks like one of ``keys`` is named now."""
        if word.lower() in _RETIRED_KEYS or self._before.lower() in _RETIRED_KEYS:
            return
        if self.may_warn("misspelt-key") and word[0] != "#" and resembles(word[:100], keys):
            problem = f"skipped, as in biorbd: {unknown_name('key', word, keys)}"
            self.warn("misspelt-key", problem, word=word)
        elif len(self._strays) <= _MOST_STRAYS_NAMED:
            self._strays.append((word[:40], self._line()))

    def warn_of_strays(self) -> None:
        """Name the words that were skipped."""
        if self._strays:
            named, more = self._strays[:_MOST_STRAYS_NAMED], self._strays[_MOST_STRAYS_NAMED:]
            listed = ", ".join(f"'{word}' (line {line})" for word, line in named)
            problem = f"skipped the unknown words {listed}{' and more' * len(more)}"
            if any(word.startswith("#") for word, _ in named):
                problem += "; # starts no comment, and a key after it counts, so write //"
            warn_in(self._source, "unknown-words", problem, words=[word for word, _ in named])

    def _line(self) -> int:
        return self._text.count("\n", 0, self._offset) + 1

    def _split(self) -> Iterator[str]:
        for match in _COMMENT_OR_WORD.finditer(self._text):
            self._offset = match.start()
            if match[1]:
                self._before, self._last = self._last, match[1]
                yield match[1]
            elif match[0].startswith("/*"):
                self._check_comment(match[0], self._text[match.end() : match.end() + 1])

    def _check_comment(self, comment: str, following: str) -> None:
        if not comment[2:].endswith("*/"):
            problem = "this comment is never closed, and hides the rest of the file, as in biorbd"
            self.warn("open-comment", f"{problem}; end it with */")
        elif following.strip() or not re.search(r"\s", comment):
            problem = "biorbd does not close a comment that has no space in it and after it, and"
            self.warn("open-comment", f"{problem} would skip what follows; here it is read")
