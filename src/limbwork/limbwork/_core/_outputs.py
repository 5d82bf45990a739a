"""Writing files atomically."""

import contextlib
import contextvars
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from limbwork._core._files import PathLike
from limbwork.errors import FileError

_waits_for_disk = contextvars.ContextVar("waits_for_disk", default=True)


@contextlib.contextmanager
def atomic_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes ``path`` if the block succeeds.

    Missing folders are made, a link is followed, and a file that is replaced keeps its
    permissions. ``path`` may not be one of ``inputs``.
    """
    if "\0" in os.fspath(path):
        raise FileError(repr(path), "a file's name can't hold a NUL character; check the path")
    target = Path(os.path.realpath(path))
    scratch = target.parent / f".partial-{os.urandom(6).hex()}{Path(path).suffix}"
    try:
        replaces = target.exists()
        if replaces and not target.is_file():
            raise FileError(path, "this is not a regular file; name a file to write")
        if replaces and any(Path(i).exists() and target.samefile(i) for i in inputs):
            raise FileError(path, "this is an input, and is never overwritten; name another output")
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        if _waits_for_disk.get():
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
        if replaces:
            scratch.chmod(stat.S_IMODE(target.stat().st_mode))
        scratch.replace(target)
    except OSError as error:
        raise FileError(
            path, f"can't be written ({error.strerror}); check the folder and its free space"
        ) from None
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


@contextlib.contextmanager
def unsynced() -> Iterator[None]:
    """Let outputs not wait for the disk: for a caller that would notice what a power cut tore."""
    token = _waits_for_disk.set(False)
    try:
        yield
    finally:
        _waits_for_disk.reset(token)


def write_text(path: PathLike, text: str, inputs: Iterable[PathLike] = ()) -> None:
    """Write UTF-8 through `atomic_output`."""
    with atomic_output(path, inputs) as scratch:
        scratch.write_bytes(text.encode())
