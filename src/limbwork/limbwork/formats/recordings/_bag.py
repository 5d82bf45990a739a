"""ROS 2 bags, through rosbags: their files, and which topic to read."""

import collections
import contextlib
import itertools
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from limbwork._core import PathLike, import_extra, open_bytes, read_text
from limbwork.errors import FileError, LimbworkError, listed, option
from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._bag_messages import (
    KINDS,
    POINT,
    Message,
    as_recording,
    decoder,
)
from limbwork.formats.recordings._recording import Kind, Recording

MAX_BAG_BYTES = 64 * 2**30
MAX_MESSAGES = 5_000_000

_INDEX = "metadata.yaml"
_STORAGE = {b"SQLite format 3\0": ".db3", b"\x89MCAP0\r\n": ".mcap"}
_ZSTD = b"\x28\xb5\x2f\xfd"
_PEEKED = 200  # messages
_HELD = {"markers": "markers", "motion": "joint states", None: "markers or joint states"}

_Topics = dict[str, tuple[str, int]]  # each with its type and its number of messages


def is_bag(path: PathLike) -> bool:
    """Whether this names a bag's folder, its metadata.yaml, or one of its files."""
    path = Path(path)
    with contextlib.suppress(OSError, ValueError):
        if path.is_dir():
            return (path / _INDEX).exists() or bool(_stored_in(path))
    return path.name == _INDEX or _is_storage(path)


def _is_storage(path: Path) -> bool:
    return path.name.lower().removesuffix(".zstd").endswith(tuple(_STORAGE.values()))


def _stored_in(folder: Path) -> list[Path]:
    return [each for each in folder.iterdir() if _is_storage(each) and each.name[0] != "."]


def read_bag(path: PathLike, wanted: Kind | None, topic: str | None) -> Recording:
    """Read ``topic``, or the only one of the kind that is ``wanted``; with None, only a start."""
    with _opened(path) as readers:
        topics = _topics(readers)
        sources = _sources(topics, topic and "/" + topic.strip().lstrip("/"))
        kinds = {source: KINDS[topics[names[0]][0]] for source, names in sources.items()}
        fitting = [source for source in sources if wanted in (None, kinds[source])]
        if not fitting or (wanted and len(fitting) > 1):
            raise FileError(path, _which(topics, fitting, wanted, topic))
        source = min(fitting, key=kinds.__getitem__)
        if sum(topics[name][1] for name in sources[source]) > MAX_MESSAGES:
            problem = f"{source} has more than the limit of {MAX_MESSAGES:,} messages"
            raise FileError(path, f"{problem}; split the bag with ros2 bag convert")
        messages = itertools.islice(
            _messages(readers, sources[source]), None if wanted else _PEEKED
        )
        recording = as_recording(path, source, messages, _starts(readers, topics))
    whole = f"{source} ({topics[sources[source][0]][0]})"
    others = {name: each for name, each in topics.items() if name not in sources[source]}
    content = whole + f"; not read: {_described(others)}" * bool(others)
    return replace(recording, content=content, kinds=tuple(sorted(set(kinds.values()))))


def bag_topics(path: PathLike) -> dict[str, Kind]:
    """Each ``topic`` that `read_bag` can read, and what it holds."""
    with _opened(path) as readers:
        topics = _topics(readers)
    return {source: KINDS[topics[names[0]][0]] for source, names in _sources(topics, None).items()}


def _topics(readers: list[Any]) -> _Topics:
    topics: _Topics = {}
    for each in (each for reader in readers for each in reader.connections if each.msgcount):
        topics[each.topic] = each.msgtype, topics.get(each.topic, ("", 0))[1] + each.msgcount
    return topics


def _sources(topics: _Topics, chosen: str | None) -> dict[str, list[str]]:
    """The topics of each thing that can be read. Single points go together by namespace."""
    sources = collections.defaultdict(list)
    for name, (kind, _) in sorted(topics.items()):
        if kind == POINT and not chosen:
            sources[f"/{name.split('/')[1]}/" if name.count("/") > 1 else "/"].append(name)
        elif kind == POINT and chosen and f"{name}/".startswith(f"{chosen.rstrip('/')}/"):
            sources[f"{chosen.rstrip('/')}/"].append(name)
        elif kind in KINDS and kind != POINT and chosen in (None, "", name):
            sources[name].append(name)
    if chosen == "/" and "/" in sources:  # as it is offered: those in no namespace
        sources["/"] = [name for name in sources["/"] if name.count("/") == 1] or sources["/"]
    return {chosen: sources[chosen]} if chosen and chosen in sources else dict(sources)


def _which(topics: _Topics, fitting: list[str], wanted: Kind | None, topic: str | None) -> str:
    if fitting:
        problem = f"several topics hold {_HELD[wanted]} ({listed(fitting, 40)})"
        return f"{problem}; choose one with {option('topic')}"
    problem = f"{topic} is no topic with" if topic else "no topic holds"
    types = ", ".join(name for name, kind in KINDS.items() if wanted in (None, kind))
    found = _described(topics) or "no messages"
    return f"{problem} {_HELD[wanted]}; the bag has {found}. The types that are read: {types}"


def _described(topics: _Topics) -> str:
    return listed((f"{name} ({n} × {kind})" for name, (kind, n) in sorted(topics.items())), 40)


def _messages(readers: list[Any], names: list[str]) -> Iterator[Message]:
    for reader in readers:
        chosen = [each for each in reader.connections if each.topic in names]
        for each, received, data in reader.messages(chosen) if chosen else ():
            data = _zstd().decompress(data) if data[:4] == _ZSTD else data
            yield Message(each.topic, each.msgtype, received, decoder()(data, each.msgtype))


def _starts(readers: list[Any], topics: _Topics) -> list[Message]:
    """The first message of each topic that can be read, from which they get one clock."""
    known = [name for name, (kind, _) in topics.items() if kind in KINDS]
    starts = []
    for name in known[:_PEEKED]:
        with contextlib.suppress(Exception):  # whoever reads that topic hears of its damage
            starts.append(next(_messages(readers, [name])))
    return starts


@contextlib.contextmanager
def _opened(path: PathLike) -> Iterator[list[Any]]:
    """A reader for each file of the bag."""
    files = _files(Path(path))
    rosbag2 = import_extra("rosbags.rosbag2", "Reading a ROS 2 bag", "rosbags>=0.11.9")
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        try:
            staged = [_staged(file, Path(scratch, str(i))) for i, file in enumerate(files)]
            yield [stack.enter_context(rosbag2.Reader(each)) for each in staged]
        except LimbworkError:
            raise
        except MemoryError:  # a garbled length gives this too
            problem = "this bag is damaged, or too large for the memory"
            raise FileError(path, f"{problem}; copy it again, or split it") from None
        except Exception as error:  # noqa: BLE001 (its storage and decoders have no common base)
            cause = (str(error) or type(error).__name__).replace(f"{scratch}/", "")[:200]
            problem = f"this bag is cut short or damaged ({cause})"
            remedy = "copy it again, once its recording has ended"
            if any(".mcap" in file.name.lower() for file in files):
                remedy += ", or save what is left with 'mcap recover FILE -o NEW.mcap'"
            raise FileError(path, f"{problem}; {remedy}") from None


def _files(path: Path) -> list[Path]:
    """The file that is named, or all those of a folder in their order."""
    if not path.is_dir() and path.name != _INDEX:
        stem = path.name.rpartition("_")[0]
        beside = _stored_in(path.parent) if path.is_file() and stem else []
        parts = {each.name.removesuffix(".zstd") for each in beside if each.name.startswith(stem)}
        if len(parts) > 1 and (path.parent / _INDEX).exists():
            problem = (
                f"this is one of {len(parts)} parts of a bag; name its folder to read them all"
            )
            warn_in(path, "bag-part", problem, parts=len(parts))
        return [path]
    index = path / _INDEX if path.is_dir() else path
    if path.is_dir() and not index.exists():
        if len(files := _stored_in(path)) == 1:
            return files
        raise FileError(path, f"it has no {_INDEX}; name one file, or run ros2 bag reindex on it")
    from limbwork.formats.config import parse_yaml

    match parse_yaml(read_text(index), index, typed_by_hand=False).value:
        case {"rosbag2_bagfile_information": {"relative_file_paths": [*names]}}:
            return [index.parent / Path(str(name)).name for name in names]
    raise FileError(index, "it lists no files; run ros2 bag reindex on its folder")


def _staged(file: Path, link: Path) -> Path:
    """The file, unpacked, under a plain name: rosbags goes by the suffix, and makes a URI of it."""
    with open_bytes(file, MAX_BAG_BYTES) as stream:
        if stream.read(4) != _ZSTD:
            link.symlink_to(file.absolute())
        else:
            stream.seek(0)
            _unpack(file, stream, link)
    if (journal := Path(f"{file}-wal")).exists() and journal.stat().st_size:
        problem = f"its recording has not ended cleanly, so the messages in {journal.name} are lost"
        warn_in(file, "bag-part", f"{problem}; to keep them, run VACUUM on it in sqlite3")
    with link.open("rb") as stream:
        start = stream.read(16)
    for magic, suffix in _STORAGE.items():
        if start.startswith(magic):
            return link.rename(link.with_suffix(suffix))
    raise FileError(file, "this is neither an sqlite3 nor an MCAP file; copy the bag again")


def _unpack(file: Path, stream: BinaryIO, target: Path) -> None:
    try:
        with _zstd().open(stream) as packed, target.open("wb") as unpacked:
            while chunk := packed.read(2**20):
                unpacked.write(chunk)
                if unpacked.tell() > MAX_BAG_BYTES:
                    limit = f"{MAX_BAG_BYTES >> 30} GiB"
                    raise FileError(file, f"unpacked, it passes the limit of {limit}; split it")
    except OSError as error:
        problem = f"it can't be unpacked in {tempfile.gettempdir()} ({error.strerror})"
        raise FileError(file, f"{problem}; make room there, or set TMPDIR") from None


def _zstd() -> Any:
    module = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    return import_extra(module, "Reading a compressed bag")
