"""What a data file says, before options, units and names are applied."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, PathLike
from limbwork.errors import FileError
from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._table import Rows

MAX_MARKERS = 2000


@dataclass(frozen=True)
class Recording:
    """The content of one file, in its own units and spellings.

    Attributes:
        path: The file.
        format: The format's name, for people.
        names: One for each channel; None for a bare array.
        values: (frames, channels) or (frames, markers, 3).
        units: One for each channel, "" where the file doesn't say.
        times: (frames,) seconds, if the file has them.
        frames: (frames,) frame numbers, if the file has them.
        rate: Frames per second, if the file states it.
        lines: (frames,) the line that each frame is on, in a text file.
        in_degrees: Whether the header says that angles are in degrees, if it says.
        arranged: False for an array whose axes may be in any order, and its units not one each.
    """

    path: PathLike
    format: str
    names: tuple[str, ...] | None
    values: Floats
    units: tuple[str, ...] = ()
    times: Floats | None = None
    frames: Floats | None = None
    rate: float | None = None
    lines: NDArray[np.int64] | None = None
    in_degrees: bool | None = None
    arranged: bool = True

    def warn(self, code: str, problem: str, frame: int | None = None, **values: object) -> None:
        """Warn about the file, or about the frame of that index."""
        warn_in(self.path, code, problem, None if frame is None else self._place(frame), **values)

    def error(self, problem: str, frame: int) -> FileError:
        """An error about one frame, given by its index."""
        return FileError(self.path, problem, self._place(frame))

    def _place(self, frame: int) -> int | str:
        return f"frame {frame}" if self.lines is None else int(self.lines[frame])


def check_marker_count(path: PathLike, count: int) -> None:
    """Refuse too many markers, before their data are read."""
    if count > MAX_MARKERS:
        problem = f"{count:,} markers are more than the limit of {MAX_MARKERS:,}"
        raise FileError(path, f"{problem}; export only those that you need")


def without_blank_rows(rows: Rows) -> Rows:
    """Drop the rows that hold nothing at all, not even a time."""
    if not np.isnan(rows.values[:, 0]).any():
        return rows
    filled = ~np.isnan(rows.values).all(axis=1)
    return rows._replace(values=rows.values[filled], lines=rows.lines[filled])


def check_stated_count(path: PathLike, key: str, stated: float | None, found: int) -> None:
    """Warn about a count in a header that the data contradict."""
    if stated is not None and stated != found:
        problem = f"the header says {key} {stated:g}, but there are {found}; those are used"
        warn_in(path, "header-count", problem, key=key, stated=stated, found=found)


def check_row_count(path: PathLike, key: str, stated: float | None, rows: Rows) -> None:
    """Trust the rows over the header, unless the file stops in the middle of one."""
    found = len(rows.values)
    if stated is not None and 0 < found < stated and not rows.ends_cleanly:
        raise FileError(
            path,
            f"the file stops inside row {found} of {stated:g}, so it seems cut short; "
            f"copy it again, or correct {key} if this row is whole",
            int(rows.lines[-1]),
        )
    check_stated_count(path, key, stated, found)
