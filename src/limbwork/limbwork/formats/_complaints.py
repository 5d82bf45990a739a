"""What every reader needs to complain about a file."""

import difflib
import functools

from limbwork._core import PathLike, warn
from limbwork.errors import FileError


def warn_in(
    path: PathLike, code: str, problem: str, place: int | str | None = None, **values: object
) -> None:
    """Warn about a file, as `FileError` words it. Its ``path`` and any line join the values."""
    values |= {"line": place} if isinstance(place, int) else {}
    warn(code, str(FileError(path, problem, place)), path=str(path), **values)


@functools.lru_cache(maxsize=4096)
def resembles(word: str, keys: tuple[str, ...]) -> bool:
    """Whether a slip of the finger could have made ``word`` from one of ``keys``."""
    word, near = word.lower(), [key.lower() for key in keys if abs(len(key) - len(word)) <= 2]
    shuffled = any(sorted(word) == sorted(key) for key in near)
    return shuffled or bool(difflib.get_close_matches(word, near, n=1, cutoff=0.8))
