"""Long tables, such as FreeMoCap's: a row for each frame and keypoint."""

import collections
import re
from dataclasses import replace

import numpy as np

from limbwork.errors import listed, option
from limbwork.formats.recordings._clock import doubt_time_unit
from limbwork.formats.recordings._columns import is_frame, time_unit
from limbwork.formats.recordings._recording import Recording, Wanted, check_marker_count
from limbwork.formats.recordings._scores import WORDS, spelling
from limbwork.formats.recordings._stated import with_stated
from limbwork.formats.recordings._table import Table, tidy_name
from limbwork.formats.recordings._units import in_si, split_unit

_KEYPOINT = ("keypoint", "marker", "landmark", "bodypart", "joint")
_CANDIDATE = re.compile(rf".{{0,300}}?\b({'|'.join(_KEYPOINT)})\b", re.IGNORECASE)
_MEASURED = "3d_xyz"
_MOST_TITLE_ROWS = 20
_SPARSEST = 100  # cells of the result for each row, so that memory stays linear


def is_long(table: Table) -> bool:
    """Whether a row heads the columns x, y, z, a keypoint's name, and its frame or time."""
    return _find_headings(table) is not None


def _find_headings(table: Table) -> int | None:
    for at, line in enumerate(table.head[:_MOST_TITLE_ROWS]):
        if _CANDIDATE.match(line):
            names = [split_unit(cell)[0].lower() for cell in table.cells(at)]
            clocked = any(is_frame(name) or time_unit(name) is not None for name in names)
            if clocked and set(_KEYPOINT) & set(names) and all(names.count(x) == 1 for x in "xyz"):
                return at
    return None


def read_long(table: Table, wanted: Wanted) -> Recording:
    """Read the trajectories of one type; a keypoint with no row in a frame is missing there."""
    at = _find_headings(table) or 0
    headings, units = zip(*map(split_unit, table.cells(at)), strict=True)
    column = {name.lower(): i for i, name in enumerate(headings)}
    frame = next((i for i, name in enumerate(headings) if is_frame(name)), None)
    time = next((i for i, name in enumerate(headings) if time_unit(name) is not None), None)
    roles = (_KEYPOINT, ("model",), ("type", "trajectory"))
    texts = [next((column[name] for name in role if name in column), None) for role in roles]
    codes: dict[int, dict[str, str]] = {i: {} for i in texts if i is not None}
    clocks = [i for i in (frame, time) if i is not None]
    axes = [column[axis] for axis in "xyz"]
    if len({units[i] for i in axes}) > 1:
        raise table.error("x, y and z differ in unit; use one", at)
    format = "FreeMoCap CSV" if "model" in column else "long CSV"
    spelt = {spelling(name): i for i, name in enumerate(headings)}
    extras = {i: x for each in WORDS.values() for x in each if (i := spelt.get(x)) is not None}
    columns = [*axes, *clocks, *codes, *extras]
    rows = table.read_rows(format, at + 1, headings, columns, codes=codes, optional=extras)
    rows = rows.only(~np.isnan(rows.values[:, : 3 + len(clocks)]).all(axis=1))
    words = {i: [tidy_name(word) for word in each] for i, each in codes.items()}
    place = {i: 3 + len(clocks) + n for n, i in enumerate(codes)}
    for i, spellings in words.items():  # those that differ only in looks are one name
        first = {word.casefold(): code for code, word in reversed(list(enumerate(spellings)))}
        merged = np.array([first[word.casefold()] for word in spellings])
        rows.values[:, place[i]] = merged[rows.values[:, place[i]].astype(np.intp)]
    keypoint, model, kind = texts
    if kind is not None and len(rows.values):
        types = [words[kind][int(code)] for code in np.unique(rows.values[:, place[kind]])]
        chosen = wanted.named(table.path, types) or _usual_type(table, types, at)
        rows = rows.only(rows.values[:, place[kind]] == words[kind].index(chosen))
    if (blank := np.isnan(rows.values[:, 3])).any():
        raise rows.error("the frame is missing; fill it in, or delete the row", int(blank.argmax()))
    owners = [i for i in (keypoint, model) if i is not None]
    keys = rows.values[:, [place[i] for i in owners]].astype(np.int64)
    _, firsts, markers = np.unique(keys @ [1, 2**31][: len(owners)], True, True)
    check_marker_count(table.path, len(firsts))
    labels = [[words[i][code] for i, code in zip(owners, keys[n], strict=True)] for n in firsts]
    # A column that was never filled in, as FreeMoCap's errors, is no channel.
    filled = {
        i: x for i, x in extras.items() if np.isfinite(rows.values[:, columns.index(i)]).any()
    }
    kept = dict(zip(axes, "xyz", strict=True)) | filled
    wide, starts = _widened(rows, markers, len(labels), [*map(columns.index, kept)])
    names = tuple(f"{name}_{each}" for name in _names(labels) for each in kept.values())
    stated = tuple(units[i] for i in kept) * len(labels)
    wide = replace(wide, names=names, units=stated, kinds=("markers",))
    wide = replace(wide, frames=None if frame is None else rows.values[starts, 3])
    if time is not None and not np.isnan(stamps := rows.values[starts, 2 + len(clocks)]).all():
        unit = units[time] or time_unit(headings[time]) or ""
        wide = replace(wide, times=stamps / in_si(unit)[1], rate_from="the time column")
        doubt_time_unit(wide, unit)
    return with_stated(table, range(at), wide)


def _usual_type(table: Table, types: list[str], at: int) -> str:
    if usual := [each for each in types if each.lower() == _MEASURED or len(types) == 1]:
        return usual[0]
    problem = f"this holds several types of trajectory ({listed(types)})"
    raise table.error(f"{problem}; choose one with {option('section')}", at)


def _widened(
    rows: Recording, markers: np.ndarray, count: int, columns: list[int]
) -> tuple[Recording, np.ndarray]:
    """A row for each frame, with each marker's ``columns``, and the row where each starts."""
    _, starts, frames = np.unique(rows.values[:, 3], True, True)
    if len(starts) * count > _SPARSEST * len(frames) + 2**20:
        raise rows.error("most keypoints are in next to no frame; give each one lasting name")
    cells = frames * count + markers
    order = np.argsort(cells, kind="stable")
    if len(again := order[1:][np.diff(cells[order]) == 0]):
        problem = "this keypoint has a row in this frame already"
        raise rows.error(f"{problem}; keep one subject and one trial in a file", int(again.min()))
    values = np.full((len(starts), count, len(columns)), np.nan)
    values[frames, markers] = rows.values[:, columns]
    wide = values.reshape(len(starts), count * len(columns))
    return replace(rows.only(starts), values=wide), starts


def _names(labels: list[list[str]]) -> list[str]:
    """A keypoint that several models have, as both hands do, takes the model's name in front."""
    uses = collections.Counter(label[0] for label in labels)
    names = []
    for keypoint, *model in labels:
        part = re.split(r"[._]", model[0], maxsplit=1)[-1] if model else "body"
        names.append(keypoint if uses[keypoint] == 1 or part == "body" else f"{part}_{keypoint}")
    return [name or "*0" for name in names]
