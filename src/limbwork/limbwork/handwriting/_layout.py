"""Text as the lines that a hand draws without lifting the pen, in the font's units."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork.errors import LimbworkError
from limbwork.handwriting._font import CAPITAL, Glyph, glyph

MAX_CHARACTERS = 2000

_SPACE, _TAB_SPACES, _LINE_SPACING = 12, 4, 1.8 * CAPITAL
_TOUCHING = 1.1  # units: a line that is so near is taken to be under the pen
_LONGEST_LEAD_IN = 14  # units that the pen runs back along a joined letter, to its start
_LONGEST_WORD_SHOWN = 30


class Line(NamedTuple):
    """One stroke: (points, 2), and what it is part of."""

    points: Floats
    label: str


def lay_out(text: str, font: str, width: float) -> list[Line]:
    """The strokes in the order of writing, from (0, 0), in rows of at most ``width`` units."""
    lines: list[Line] = []
    row = 0
    for paragraph in _checked(text, font).splitlines():
        x = 0.0
        for spaces, word in re.findall(r"(\s*)(\S+)", paragraph):
            x += _SPACE * len(spaces.replace("\t", " " * _TAB_SPACES))
            for letters, glyphs in _fitting(word, font, width):
                size = sum(each.width for each in glyphs)
                if x and x + size > width:
                    x, row = 0.0, row + 1
                corner = np.array([x, -row * _LINE_SPACING])
                for points, first, last in _strokes(glyphs, joined=font == "script"):
                    lines.append(Line(points + corner, _label(letters[first : last + 1], word)))
                x += size
        row += 1
    return lines


def _checked(text: str, font: str) -> str:
    """The text with each accent and its letter as one character."""
    if not isinstance(text, str):
        raise LimbworkError(f"the text must be a string, not {type(text).__name__}")
    if len(text) > MAX_CHARACTERS:
        problem = f"{len(text):,} characters are more than the limit of {MAX_CHARACTERS:,}"
        raise LimbworkError(f"{problem}; split the text")
    text = unicodedata.normalize("NFC", text)
    for position, character in enumerate(text, 1):
        blank = character in "\t\n\r" or unicodedata.category(character) == "Zs"
        if not (blank or character == "…" or glyph(character, font)):
            name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
            raise LimbworkError(
                f"character {position} of the text, {character!r} ({name}), is not in the font; "
                "use Latin letters, digits and punctuation, or give strokes"
            )
    if not text.strip():
        raise LimbworkError("the text is empty; give something to write")
    return text.replace("…", "...")


def _fitting(word: str, font: str, width: float) -> Iterator[tuple[str, list[Glyph]]]:
    """The word, in several parts if it is longer than a row."""
    glyphs = list(filter(None, (glyph(each, font) for each in word)))
    first, size = 0, 0.0
    for index, each in enumerate(glyphs):
        if size and size + each.width > width:
            yield word[first:index], glyphs[first:index]
            first, size = index, 0.0
        size += each.width
    yield word[first:], glyphs[first:]


def _strokes(glyphs: list[Glyph], joined: bool) -> list[tuple[Floats, int, int]]:
    """A word's strokes, each with its first and last letter. Joined writing dots its i's last."""
    strokes: list[tuple[Floats, int, int]] = []
    later: list[tuple[Floats, int, int]] = []
    x, open_end = 0.0, False
    for index, (width, lines, additions) in enumerate(glyphs):
        for number, line in enumerate(np.add(each, (x, 0)) for each in lines):
            onward = _way_on(strokes[-1][0], line, joined) if number or open_end else None
            if onward is None:
                strokes.append((line, index, index))
            else:
                strokes[-1] = np.vstack([strokes[-1][0], onward]), strokes[-1][1], index
        (later if joined else strokes).extend((np.add(a, (x, 0)), index, index) for a in additions)
        x, open_end = x + width, joined
    return strokes + later


def _way_on(drawn: Floats, line: Floats, joined: bool) -> Floats | None:
    """The points that go on from the end of ``drawn`` through ``line``, if they add no new ink."""
    pen = drawn[-1]
    if np.linalg.norm(line[0] - pen) <= _TOUCHING:
        return line[1:]
    if not joined and (line[-1] == pen).all():  # as in V
        return line[-2::-1]
    if _distance(line[0], drawn[-2], pen) <= _TOUCHING:  # back up the stem, as in n
        return line
    if joined:  # over the top and back, as in a
        along = np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1))
        for segment in np.flatnonzero(along <= _LONGEST_LEAD_IN):
            if _distance(pen, line[segment], line[segment + 1]) <= _TOUCHING / 2:
                return np.vstack([line[segment:0:-1], line])
    return None


def _distance(point: Floats, start: Floats, end: Floats) -> float:
    """From a point to a segment."""
    along = end - start
    share = np.clip((point - start) @ along / max(float(along @ along), 1e-12), 0, 1)
    return float(np.linalg.norm(start + share * along - point))


def _label(letters: str, word: str) -> str:
    shown = word if len(word) <= _LONGEST_WORD_SHOWN else f"{word[:_LONGEST_WORD_SHOWN]}..."
    if len(letters) > 1 and letters == word:
        return f'the word "{shown}"'
    kind = "letters" if len(letters) > 1 else "letter" if letters.isalpha() else "character"
    return f"the {kind} '{letters}'" + f' of "{shown}"' * (letters != word)
