"""Writing files: each whole or not at all, a step's all together, and never over an input."""

import contextlib
import contextvars
import errno
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from limbwork._core._files import PathLike, watching_inputs
from limbwork.errors import FileError, WriteError

SCRATCH_PREFIX = ".partial-"

_waits_for_disk = contextvars.ContextVar("waits_for_disk", default=True)


class _Outputs:
    """Files that appear together. Each is held against the others and against every input."""

    def __init__(self) -> None:
        self.inputs: set[object] = set()
        self.targets: dict[Path, PathLike] = {}  # each real path, with its name as it was given
        self.scratches: dict[Path, Path] = {}

    def add_input(self, path: PathLike) -> None:
        self.inputs.add(identity := _identity(path))
        for target, name in self.targets.items():
            if identity == _identity(target):
                raise _is_input(name)

    def add_output(self, path: PathLike) -> None:
        target = _real(path)
        for other, name in self.targets.items():
            if other.is_relative_to(target) or target.is_relative_to(other):
                problem = f"another output goes to {name}; give each a file of its own"
                raise FileError(path, problem)
        if _identity(target) in self.inputs:
            raise _is_input(path)
        with _writing(path):
            if target.exists() and not target.is_file():
                raise FileError(path, "this is not a regular file; name a file to write")
            folder = next(each for each in target.parents if each.exists())
            if not (folder.is_dir() and os.access(folder, os.W_OK)):
                raise OSError(0, os.strerror(errno.EACCES if folder.is_dir() else errno.ENOTDIR))
        self.targets[target] = path

    def scratch_for(self, path: PathLike) -> Path:
        target = _real(path)
        if target not in self.targets or target in self.scratches:
            self.add_output(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        name = f"{SCRATCH_PREFIX}{os.urandom(6).hex()}{Path(path).suffix}"
        return self.scratches.setdefault(target, target.parent / name)

    def publish(self) -> None:
        for target, scratch in self.scratches.items():
            with _writing(self.targets[target]):
                if target.exists():
                    scratch.chmod(stat.S_IMODE(target.stat().st_mode))
                scratch.replace(target)


_pending = contextvars.ContextVar[_Outputs | None]("pending", default=None)


@contextlib.contextmanager
def writing_together(
    outputs: Iterable[PathLike] = (), inputs: Iterable[PathLike] = ()
) -> Iterator[None]:
    """Check ``outputs`` now, and let what the block writes appear only if all of it succeeds.

    An output may not be another one, one of ``inputs``, or a file that the block reads.
    """
    pending = _Outputs()
    for path in inputs:
        pending.add_input(path)
    for path in outputs:
        pending.add_output(path)
    token = _pending.set(pending)
    try:
        with watching_inputs(pending.add_input):
            yield
        pending.publish()
    finally:
        _pending.reset(token)
        for scratch in pending.scratches.values():
            with contextlib.suppress(OSError):
                scratch.unlink()


@contextlib.contextmanager
def atomic_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes ``path`` if the block succeeds.

    Missing folders are made, a link is followed, and a file that is replaced keeps its
    permissions. ``path`` may not be one of ``inputs``.
    """
    with contextlib.nullcontext() if _pending.get() else writing_together(), _writing(path):
        pending = _pending.get()
        assert pending
        for each in inputs:
            pending.add_input(each)
        yield (scratch := pending.scratch_for(path))
        if _waits_for_disk.get():
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())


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


@contextlib.contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"can't be written ({error.strerror}); check the folder and its free space"
        raise WriteError(path, problem) from None


def _real(path: PathLike) -> Path:
    if "\0" in os.fspath(path):
        raise FileError(repr(path), "a file's name can't hold a NUL character; check the path")
    return Path(os.path.realpath(path))


def _identity(path: PathLike) -> object:
    """What all names of one file share. No file that is missing equals another."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return object()
    return status.st_dev, status.st_ino


def same_file(first: PathLike, second: PathLike) -> bool:
    """Whether both name one file that exists."""
    return _identity(first) == _identity(second)


def _is_input(path: PathLike) -> FileError:
    return FileError(path, "this is an input, and is never overwritten; name another output")
