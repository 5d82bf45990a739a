"""The errors and warnings that a user can cause, and the words that they share."""

import contextlib
import contextvars
import difflib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping

__all__ = ["FileError", "LimbworkError", "LimbworkWarning", "MissingExtraError"]

PathLike = str | os.PathLike[str]

_MOST_NAMES_LISTED = 60


class LimbworkError(Exception):
    """Bad input. The message names the place, the cause and the remedy."""


class LimbworkWarning(UserWarning):
    """There is a result, but something about it needs a look.

    Attributes:
        code: What kind it is, such as "up-axis". Codes are stable; the message's words are not.
        values: The names and numbers that the message states.
        setting: The setting to look at, in the tool or function that warned, if there is one.
    """

    def __init__(
        self,
        *message: object,
        code: str = "",
        values: Mapping[str, object] | None = None,
        setting: str | None = None,
    ) -> None:
        super().__init__(*message)
        self.code, self.values, self.setting = code, dict(values or {}), setting


class FileError(LimbworkError):
    """A file that can't be read or written.

    Attributes:
        path: The file.
        problem: The cause and the remedy.
        place: A line number, or a key or element, where one is known.
    """

    def __init__(self, path: PathLike, problem: str, place: int | str | None = None) -> None:
        super().__init__(path, problem, place)
        self.path, self.problem, self.place = os.fspath(path), problem, place

    def __str__(self) -> str:
        place = f"line {self.place}" if isinstance(self.place, int) else self.place
        return f"{self.path}, {place}: {self.problem}" if place else f"{self.path}: {self.problem}"


class WriteError(FileError):
    """The disk would not take an output. Nothing is wrong with the inputs."""


class MissingExtraError(LimbworkError, ImportError):
    """An optional dependency is not installed."""


def unknown_name(kind: str, name: object, valid: Iterable[str]) -> str:
    """Word the complaint about an unknown name, with the nearest valid one and the others."""
    names = list(valid)
    by_lower_case = {each.lower(): each for each in names}
    nearest = difflib.get_close_matches(str(name).strip().lower()[:200], by_lower_case, n=1)
    hint = f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""
    return f"unknown {kind} '{name}'.{hint} Valid: {listed(names, _MOST_NAMES_LISTED) or 'none'}"


def listed(items: Iterable[str], most: int = 8) -> str:
    """The first few, and a count of the rest."""
    items = list(items)
    return ", ".join(items[:most]) + f" and {len(items) - most} more" * (len(items) > most)


def as_flag(key: str, value: str) -> str:
    """A setting as it is typed on the command line."""
    return f"--{key.replace('_', '-')} {value}".rstrip()


_spelling = contextvars.ContextVar[Callable[[str, str], str]]("spelling", default=as_flag)


def option(key: str, value: object = "") -> str:
    """A setting in a message, as its reader gives it: a flag, a study's key or a parameter."""
    return _spelling.get()(key, str(value))


@contextlib.contextmanager
def spelling_options(spell: Callable[[str, str], str]) -> Iterator[None]:
    """Have `option` call ``spell`` with the key and the value, which may be empty."""
    token = _spelling.set(spell)
    try:
        yield
    finally:
        _spelling.reset(token)
