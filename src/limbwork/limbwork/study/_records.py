"""Resuming: a step's record says what its results were made from, and is written last."""

import contextlib
import hashlib
import json
import logging
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock

import limbwork
from limbwork._core import open_bytes, unsynced, write_text
from limbwork.errors import FileError, LimbworkWarning

FORMAT_VERSION = 1
Findings = dict[str, Any]  # what a step has to say, as JSON

_ANY_SIZE = 2**62


def file_hash(path: Path) -> str:
    """SHA-256 of a file's content."""
    digest = hashlib.sha256()
    with open_bytes(path, _ANY_SIZE) as stream:
        while chunk := stream.read(2**20):
            digest.update(chunk)
    return digest.hexdigest()


def resume(
    record: Path,
    inputs: Mapping[str, list[str]],
    settings: Mapping[str, Any],
    outputs: Sequence[Path],
    work: Callable[[], Findings],
) -> tuple[Findings, bool]:
    """Call ``work`` unless ``outputs`` are whole and came from these input hashes and settings.

    Returns its findings, with its warnings under "notes", and whether it was called.
    """
    made_from = {"limbwork": limbwork.__version__, "inputs": inputs, "settings": settings}
    made_from = json.loads(json.dumps(made_from))
    stored = _read(record)
    with contextlib.suppress(FileError):  # an output is gone
        same = stored.get("made_from") == made_from and "findings" in stored
        if same and stored.get("outputs") == _hashes(outputs):
            return stored["findings"], False
    discard(record, *outputs)
    # A file that a power cut tore fails its hash, and is made again.
    with warnings.catch_warnings(record=True) as caught, unsynced():
        warnings.simplefilter("always", LimbworkWarning)
        findings = work()
    notes = (str(each.message) for each in caught if issubclass(each.category, LimbworkWarning))
    findings = {**findings, "notes": list(dict.fromkeys(notes))}
    content = {"version": FORMAT_VERSION, "made_from": made_from, "findings": findings}
    with unsynced():
        write_text(record, json.dumps({**content, "outputs": _hashes(outputs)}, indent=1))
    return findings, True


def discard(*paths: Path) -> None:
    """Remove results that no longer stand for their inputs."""
    for path in paths:
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise FileError(path, f"can't be replaced ({error.strerror}); move it away") from None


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
    try:
        for record in folder.rglob("*.json"):
            if _read(record).get("version", 0) > FORMAT_VERSION:
                raise FileError(record, "a newer Limbwork wrote this; upgrade, or set `output`")
        _sweep(folder)
        yield
        _sweep(folder)
    finally:
        lock.release()


def _sweep(folder: Path) -> None:
    """Remove what killed processes were writing."""
    for parent, _, files in os.walk(folder):
        discard(*(Path(parent, name) for name in files if name.startswith(".partial-")))


def _hashes(outputs: Sequence[Path]) -> dict[str, str]:
    return {path.name: file_hash(path) for path in outputs}


def _read(record: Path) -> dict[str, Any]:
    """A record, or nothing if it is absent or damaged."""
    try:
        stored = json.loads(record.read_bytes())
        whole = isinstance(stored["version"], int) and "made_from" in stored
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    return stored if whole else {}
