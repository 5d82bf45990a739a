"""What a pen is to write, from text or a file, and the ink that it leaves. It needs no torch."""

from limbwork.handwriting._strokes import Strokes
from limbwork.handwriting._text import text_strokes

__all__ = ["Strokes", "text_strokes"]
