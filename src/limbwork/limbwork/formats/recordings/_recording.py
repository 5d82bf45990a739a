"""What a data file says, before options, units and names are applied."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from limbwork._core import Floats, PathLike
from limbwork.errors import FileError, as_flag, unknown_name
from limbwork.formats._complaints import warn_in

Kind = Literal["markers", "motion"]

MAX_MARKERS = 2000
NPZ_VERSION = 1
OPENSIM_TABLE = "OpenSim table"
REACTIONS = "reactions"  # a section: force plates, as what the ground does to the subject


@dataclass(frozen=True)
class Wanted:
    """What to take from a file that has several parts.

    Attributes:
        kind: Markers or a motion; None for whichever it has, markers first.
        section: The part that the user names.
        angles: Whether the motion is to be coordinates, not loads.
    """

    kind: Kind | None
    section: str | None = None
    angles: bool = False

    def named(self, path: PathLike, sections: Iterable[str]) -> str | None:
        """Which of a file's sections the user names, if any."""
        if not self.section or self.section == REACTIONS:
            return None
        by_looks = {each.casefold().replace("_", " "): each for each in sections}
        if (found := by_looks.get(self.section.strip().casefold().replace("_", " "))) is None:
            raise FileError(path, unknown_name("section", self.section, by_looks.values()))
        return found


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
        units_from: Where the units come from, for people, such as "line 1"; "" if nowhere.
        rate_from: The same for the times or the rate, such as "the time column".
        kinds: What the whole file holds, where its format tells; else its columns do.
        zero_frame: The number of the frame at 0 s, where the format fixes it; else the first's.
        zero_is_hidden: Whether the format itself writes a hidden marker as (0, 0, 0).
        layout: The order of the axes of an array that is not arranged, where the format fixes it.
        content: Which part of the file this is, for people, such as "force plates".
        numbered: The file gives no names, so they are ``marker_1`` and so on, after any subject.
        scores: (frames, markers) a tracker's confidence, on its own scale; -1 for "not found".
        errors: (frames, markers) its reprojection errors, in pixels.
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
    units_from: str = ""
    rate_from: str = ""
    kinds: tuple[Kind, ...] = ()
    zero_frame: float | None = None
    zero_is_hidden: bool = False
    layout: str | None = None
    content: str = ""
    numbered: bool = False
    scores: Floats | None = None
    errors: Floats | None = None

    def only(self, frames: ArrayLike | slice) -> "Recording":
        """The same, with just the frames of a mask or a slice."""
        arrays: dict[str, Any] = {k: x for k, x in vars(self).items() if isinstance(x, np.ndarray)}
        return replace(self, **{key: each[frames] for key, each in arrays.items()})

    def labelled(self, names: Sequence[str]) -> "Recording":
        """The same, with ``names`` for each subject's markers if they are only numbered."""
        if not (self.numbered and self.names and names):
            return self
        subjects = [name[: name.rfind(":") + 1] for name in self.names]
        if (count := subjects.count(subjects[0])) != len(names):
            problem = f"its {count} markers have no names, and {len(names)} are expected"
            remedy = f"name all {count}, in order, with limbwork convert {as_flag('names', '')}"
            raise self.error(f"{problem}; {remedy}")
        labels = tuple(who + names[i % count] for i, who in enumerate(subjects))
        return replace(self, names=labels, numbered=False)

    def warn(self, code: str, problem: str, frame: int | None = None, **values: object) -> None:
        """Warn about the file, or about the frame of that index."""
        warn_in(self.path, code, problem, self._place(frame), **values)

    def error(self, problem: str, frame: int | None = None) -> FileError:
        """An error about the file, or about the frame of that index."""
        return FileError(self.path, problem, self._place(frame))

    def _place(self, frame: int | None) -> int | str | None:
        if frame is None:
            return None
        return f"frame {frame}" if self.lines is None else int(self.lines[frame])


def check_marker_count(path: PathLike, count: int) -> None:
    """Refuse too many markers, before their data are read."""
    if count > MAX_MARKERS:
        problem = f"{count:,} markers are more than the limit of {MAX_MARKERS:,}"
        raise FileError(path, f"{problem}; export only those that you need")
