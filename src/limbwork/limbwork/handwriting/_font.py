"""The shapes of characters: Allen Hershey's single-stroke fonts (1967), and marks of our own.

A line is (points, 2) in the font's units, from the left end of the baseline, with y up.
"""

import functools
import unicodedata
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats, import_extra

CAPITAL = 21  # units in a capital's height
FONTS = {"print": "futural", "script": "cursive"}  # Hershey's simplex roman and simplex script

_BASELINE = 9  # his y, which points down
_DOT_SIZE = 2

# The font draws these with doubled lines or tiny loops, as no hand would, or lacks them.
# Each has its width, and its lines as "x,y x,y; x,y x,y".
_MARKS = {
    ".": (8, "4,1 4,0"),
    ",": (8, "4,1 4,-1 2,-4"),
    ":": (8, "4,10 4,9; 4,1 4,0"),
    ";": (8, "4,10 4,9; 4,1 4,-1 2,-4"),
    "'": (8, "4,21 4,15"),
    "`": (8, "2,21 6,16"),
    "‘": (8, "5,21 3,18 3,15"),
    "’": (8, "5,21 5,18 3,15"),
    "“": (13, "5,21 3,18 3,15; 10,21 8,18 8,15"),
    "”": (13, "5,21 5,18 3,15; 10,21 10,18 8,15"),
    "-": (14, "3,7 11,7"),
    "–": (18, "2,7 16,7"),
    "—": (28, "2,7 26,7"),
    "[": (13, "10,25 4,25 4,-7 10,-7"),
    "]": (13, "3,25 9,25 9,-7 3,-7"),
    "{": (14, "11,25 8,24 7,21 7,13 6,10 3,9 6,8 7,5 7,-3 8,-6 11,-7"),
    "}": (14, "3,25 6,24 7,21 7,13 8,10 11,9 8,8 7,5 7,-3 6,-6 3,-7"),
    "~": (20, "3,7 5,10 8,10 12,7 15,7 17,10"),
    "ß": (18, "4,0 4,16 6,20 9,21 12,20 13,17 12,14 8,12 13,10 15,6 14,2 11,0 8,0"),
}
_ACCENTS = {  # from a point over the letter's middle
    "\u0300": "-2,4 2,0",
    "\u0301": "2,4 -2,0",
    "\u0302": "-3,0 0,4 3,0",
    "\u0303": "-5,0 -3,3 -1,3 1,1 3,1 5,4",
    "\u0304": "-4,1 4,1",
    "\u0306": "-4,4 -2,1 2,1 4,4",
    "\u0307": "0,2 0,1",
    "\u0308": "-3,2 -3,1; 3,2 3,1",
    "\u030a": "0,5 -2,4 -2.5,2.5 -2,1 0,0 2,1 2.5,2.5 2,4 0,5",
    "\u030b": "0,4 -3,0; 4,4 1,0",
    "\u030c": "-3,4 0,0 3,4",
}
_TAILS = {"\u0327": "0,0 2,-3 1,-5 -2,-6", "\u0328": "4,0 2,-3 3,-5 6,-5"}  # from the baseline
_ALIKE = {"‐": "-", "‑": "-", "−": "-"}


class Glyph(NamedTuple):
    """A character's width, its lines, and the dots, bars and accents that are added to those."""

    width: float
    lines: tuple[Floats, ...]
    additions: tuple[Floats, ...] = ()


def glyph(character: str, font: str) -> Glyph | None:
    """The shape of one character, or None if it has none."""
    if found := _glyphs(font).get(_ALIKE.get(character, character)):
        return found
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if not (letter.isascii() and letter.isalpha() and len(accents) == 1):
        return None
    width, lines, additions = _glyphs(font)[letter]
    points = np.vstack(lines)
    if accents[0] in _TAILS:
        return Glyph(width, lines, (*additions, *_parse(_TAILS[accents[0]], (width / 2, 0))))
    if accents[0] not in _ACCENTS:
        return None
    top = points[:, 1].max()
    middle = points[points[:, 1] >= top - 2, 0]
    accent = _parse(_ACCENTS[accents[0]], ((middle.min() + middle.max()) / 2, top + 3))
    return Glyph(width, lines, accent if letter in "ij" else (*additions, *accent))


@functools.cache
def _glyphs(font: str) -> dict[str, Glyph]:
    package = import_extra("HersheyFonts", "Writing text", "Hershey-Fonts")
    glyphs = {}
    for character, shape in package.HersheyFonts(load_default_font=FONTS[font]).all_glyphs.items():
        if character.isprintable():
            corner = shape.left_offset, _BASELINE
            lines = [np.subtract(each, corner) * (1.0, -1.0) for each in shape.strokes]
            additions = [_dot(each) for each in lines if _is_dot(each)]
            lines = [each for each in lines if not _is_dot(each)]
            if character in "tx" and font == "script":
                additions.append(lines.pop())
            glyphs[character] = Glyph(shape.char_width, tuple(lines), tuple(additions))
    return glyphs | {mark: Glyph(width, _parse(text)) for mark, (width, text) in _MARKS.items()}


def _is_dot(line: Floats) -> bool:
    return bool(np.ptp(line, axis=0).max() <= _DOT_SIZE and (line[0] == line[-1]).all())


def _dot(loop: Floats) -> Floats:
    return loop[:-1].mean(axis=0) + np.array([[0, 0.5], [0, -0.5]])


def _parse(text: str, offset: tuple[float, float] = (0, 0)) -> tuple[Floats, ...]:
    lines = ([point.split(",") for point in line.split()] for line in text.split(";"))
    return tuple(np.array(line, dtype=np.float64) + offset for line in lines)
