"""Tables that are read soon after they were written, as between the steps of a study."""

import contextlib
import contextvars
from collections.abc import Iterator

import numpy as np

from limbwork._core import Floats

_MOST_BLOCKS = 64  # the latest, which take some 15 MB

_written = contextvars.ContextVar[list[tuple[bytes, Floats]] | None]("written", default=None)


@contextlib.contextmanager
def remembering_tables() -> Iterator[None]:
    """Within this block, the very rows that were written in it are read without parsing."""
    token = _written.set([])
    try:
        yield
    finally:
        _written.reset(token)


def remember(rows: bytes, values: Floats) -> None:
    """Note the lines that (rows, columns) were written as, if that is asked for."""
    if (written := _written.get()) is not None:
        written.append((rows, values))
        del written[:-_MOST_BLOCKS]


def recall(text: str, start: int) -> Floats | None:
    """The values, if ``text`` from ``start`` to its end is noted lines, in their order."""
    if not (written := _written.get()) or not text.isascii():
        return None
    data = text.encode()
    found: list[Floats] = []
    for rows, values in written:
        if data.startswith(rows, start) and (not found or len(values.T) == len(found[0].T)):
            found.append(values)
            start += len(rows)
    return np.concatenate(found) if found and start == len(data) else None
