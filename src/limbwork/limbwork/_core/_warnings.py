"""Warnings as data: raised with a code, and accepted by it."""

import contextlib
import contextvars
import warnings
from collections.abc import Iterator

from limbwork._core._codes import CODES
from limbwork.errors import LimbworkError, LimbworkWarning, unknown_name

_accepted = contextvars.ContextVar[frozenset[str]]("accepted", default=frozenset())


def doubt(code: str, message: str, /, **values: object) -> LimbworkWarning:
    """A warning, not yet raised. ``values`` are plain numbers, text and lists of them."""
    return LimbworkWarning(message, code=code, values=values, setting=CODES[code].setting)


def warn(code: str, message: str, /, **values: object) -> None:
    """Raise a `doubt` unless it is accepted, attributed to the caller's caller."""
    if code not in _accepted.get():
        warnings.warn(doubt(code, message, **values), stacklevel=3)


def known_code(code: str) -> str:
    """The code, if there is such a one."""
    if code not in CODES:
        raise LimbworkError(unknown_name("warning code", code, sorted(CODES)))
    return code


@contextlib.contextmanager
def accepting(*codes: str) -> Iterator[None]:
    """Within this block, raise no `LimbworkWarning` that has one of these codes."""
    token = _accepted.set(_accepted.get().union(map(known_code, codes)))
    try:
        yield
    finally:
        _accepted.reset(token)
