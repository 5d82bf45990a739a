"""Opening inputs, within limits, and telling who asks which ones were opened."""

import contextlib
import contextvars
import functools
import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, cast

from limbwork.errors import FileError, PathLike

Reader = TypeVar("Reader", bound=Callable[..., Any])

MAX_DESCRIPTION_BYTES = 64 * 2**20
MAX_DATA_BYTES = 2 * 2**30
MAX_NESTING = 200

_NO_MEMORY = "there is not enough memory to read it; split or trim it"

_watchers = contextvars.ContextVar[tuple[Callable[[Path], object], ...]]("watchers", default=())


@contextlib.contextmanager
def watching_inputs(watcher: Callable[[Path], object]) -> Iterator[None]:
    """Call ``watcher`` with each file that is about to be read, included files too."""
    token = _watchers.set((*_watchers.get(), watcher))
    try:
        yield
    finally:
        _watchers.reset(token)


def note_inputs(*paths: PathLike) -> None:
    """Tell the watchers of files that are read other than through `open_bytes`."""
    for watcher in _watchers.get():
        for path in paths:
            watcher(Path(path))


@contextlib.contextmanager
def open_bytes(path: PathLike, limit: int = MAX_DESCRIPTION_BYTES) -> Iterator[BinaryIO]:
    """Open a regular file of at most ``limit`` bytes. Failures to read it become `FileError`."""
    if "\0" in os.fspath(path):
        raise FileError(repr(path), "a file's name can't hold a NUL character; check the path")
    try:
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise FileError(path, "this is not a regular file; name a file")
        if status.st_size > limit:
            size = f"{limit >> 30} GiB" if limit >> 30 else f"{limit >> 20} MiB"
            raise FileError(path, f"larger than the limit of {size}; split or trim it")
        note_inputs(path)
        with Path(path).open("rb") as stream:
            yield stream
    except OSError as error:
        raise FileError(
            path, f"can't be read ({error.strerror or error}); check the path"
        ) from None
    except MemoryError:
        raise FileError(path, _NO_MEMORY) from None


def within_memory(read: Reader) -> Reader:
    """Make a reader of ``path`` answer a lack of memory with a message."""

    @functools.wraps(read)
    def guarded(path: PathLike, *arguments: Any, **options: Any) -> Any:
        try:
            return read(path, *arguments, **options)
        except MemoryError:
            raise FileError(path, _NO_MEMORY) from None

    return cast(Reader, guarded)


def file_hash(path: Path) -> str | None:
    """SHA-256 of a file's content; None if it can't be read."""
    digest = hashlib.sha256()
    try:
        if not path.is_file():  # opening a pipe would wait
            return None
        with path.open("rb") as stream:
            while chunk := stream.read(2**20):
                digest.update(chunk)
    except OSError:
        return None
    return digest.hexdigest()


def read_bytes(path: PathLike, limit: int = MAX_DESCRIPTION_BYTES) -> bytes:
    """The content of a regular file of at most ``limit`` bytes."""
    with open_bytes(path, limit) as stream:
        return stream.read()
