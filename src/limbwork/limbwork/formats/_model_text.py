"""What the model readers share: errors that know their line, spelling and numbers."""

import contextlib
import difflib
import functools
import math
from collections.abc import Iterator

import numpy as np

from limbwork._core import Floats, PathLike
from limbwork.errors import FileError, LimbworkError, unknown_name
from limbwork.formats._xml import Element


class ElementError(LimbworkError):
    """A complaint about one element, which whoever knows the file turns into a `FileError`."""

    def __init__(self, element: Element, problem: str) -> None:
        super().__init__(problem)
        self.line = element.sourceline


@contextlib.contextmanager
def blaming(source: PathLike) -> Iterator[None]:
    """Turn complaints about a model into ones that name its file."""
    try:
        with np.errstate(all="ignore"):  # the model refuses whatever has overflowed
            yield
    except FileError:
        raise
    except LimbworkError as error:
        line = error.line if isinstance(error, ElementError) else None
        raise FileError(source, str(error), line) from None


def check_spelling(
    element: Element, keys: tuple[str, ...], others: tuple[str, ...] = (), *, tags: bool = True
) -> None:
    """Refuse a child tag, or an attribute, that looks like a misspelling of one of ``keys``.

    Both formats let other tools add their own, so a mere stranger is no error. ``others`` are
    those that resemble a key but are known to be something else.
    """
    found = {x.tag: x for x in element.iterchildren("*")} if tags else element.attrib
    for name in found:
        if name not in keys and name not in others and resembles(name, keys):
            problem = unknown_name("tag" if tags else "attribute", name, keys)
            raise ElementError(found[name] if tags else element, f"in <{element.tag}>: {problem}")


@functools.lru_cache(maxsize=4096)
def resembles(word: str, keys: tuple[str, ...]) -> bool:
    """Whether a slip of the finger could have made ``word`` from one of ``keys``."""
    word, near = word.lower(), [key.lower() for key in keys if abs(len(key) - len(word)) <= 2]
    shuffled = any(sorted(word) == sorted(key) for key in near)
    return shuffled or bool(difflib.get_close_matches(word, near, n=1, cutoff=0.8))


def parse_numbers(
    element: Element, what: str, text: str, count: int | None, *, finite: bool = True
) -> Floats:
    """The ``count`` numbers in ``text``, which is ``what`` of ``element``."""
    try:
        values = [float(word) for word in text.replace("(", " ").replace(")", " ").split()]
    except ValueError:
        values = [math.nan]
    usable = all(math.isfinite(x) if finite else not math.isnan(x) for x in values)
    if not usable or count not in (None, len(values)):
        wanted = {None: "numbers", 1: "one number"}.get(count, f"{count} numbers")
        hint = "; use decimal points, and spaces between numbers" if "," in text else ""
        raise ElementError(element, f"{what} must be {wanted}, not '{text.strip()[:60]}'{hint}")
    return np.array(values)
