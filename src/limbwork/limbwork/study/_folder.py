"""The folder of results: one run at a time, and a place for what no longer holds."""

import contextlib
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import filelock

from limbwork._core import SCRATCH_PREFIX
from limbwork.errors import FileError, WriteError
from limbwork.study._records import FORMAT_VERSION, read_record

OUTDATED = ".outdated"


@contextlib.contextmanager
def sole_use(folder: Path) -> Iterator[None]:
    """Hold the results folder, waiting for any other run. A dead run's hold ends with it."""
    lock = filelock.FileLock(folder / ".lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=1)
        except filelock.Timeout:
            logging.getLogger("limbwork").info("waiting for another run on %s to end", folder)
            lock.acquire()
    except OSError as error:
        raise FileError(folder, f"can't be written ({error.strerror}); set `output`") from None
    with contextlib.ExitStack() as afterwards:
        afterwards.callback(lock.release)
        for record in folder.rglob("*.json"):
            if read_record(record).get("version", 0) > FORMAT_VERSION:
                raise FileError(record, "a newer Limbwork wrote this; upgrade, or set `output`")
        _sweep(folder)
        afterwards.callback(_sweep, folder)
        yield


def set_aside(folder: Path, paths: Iterable[Path]) -> list[Path]:
    """Move results where they can't be taken for current ones, and return those that were there."""
    there = [
        path for path in paths if path.is_file() and ".." not in path.relative_to(folder).parts
    ]
    for path in there:
        try:
            (aside := _aside(folder, path)).parent.mkdir(parents=True, exist_ok=True)
            path.replace(aside)
        except OSError as error:
            raise WriteError(
                path, f"is out of date, but can't be moved ({error.strerror})"
            ) from None
    return there


def forget_outdated(folder: Path, paths: Iterable[Path]) -> None:
    """Remove what was set aside, now that its replacement is whole."""
    for path in paths:
        with contextlib.suppress(OSError):
            _aside(folder, path).unlink()


def _aside(folder: Path, path: Path) -> Path:
    return folder / OUTDATED / path.relative_to(folder)


def _sweep(folder: Path) -> None:
    """Remove what killed processes were writing, and empty folders of outdated results."""
    for parent, _, files in os.walk(folder, topdown=False):
        with contextlib.suppress(OSError):
            for name in files:
                if name.startswith(SCRATCH_PREFIX):
                    Path(parent, name).unlink()
            if Path(parent).is_relative_to(folder / OUTDATED):
                Path(parent).rmdir()
