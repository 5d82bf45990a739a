"""What a pen is to write, from text or a file, and the ink that it leaves. It needs no torch."""

from limbwork.handwriting._file import read_strokes
from limbwork.handwriting._font import FONTS
from limbwork.handwriting._ink import Ink, write_ink
from limbwork.handwriting._moves import minimum_jerk
from limbwork.handwriting._strokes import Strokes
from limbwork.handwriting._text import text_strokes

__all__ = ["Ink", "Strokes", "read_strokes", "text_strokes", "write_ink"]
