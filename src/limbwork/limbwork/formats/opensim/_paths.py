"""File names in setup files, which were often written on another machine."""
# ruff: noqa: PTH110 - Path.exists raises on a name that is too long

import contextlib
import os
from pathlib import Path, PureWindowsPath

from limbwork.formats._complaints import warn_in


def resolve_path(text: str, setup: Path, *, output: bool = False) -> Path | None:
    """The file that ``text`` in the file ``setup`` means, or None if it is unassigned.

    A relative path starts at the setup's folder. An absolute one from another machine is looked
    for around the setup. The file need not exist: an earlier step may still write it.
    """
    text = text.strip().strip('"')
    if text.lower() in ("", "unassigned"):
        return None
    folder, written = setup.parent, Path(text.replace("\\", "/"))
    if not _is_foreign(text, written):
        return folder / written if output else _in_any_case(folder / written)
    moved = _relocated(PureWindowsPath(text).parts[1:] or (text,), folder, output)
    if not output:
        if not os.path.exists(moved):
            return written
        problem = f"'{text}' is not on this machine, and is taken to mean {moved}"
        warn_in(setup, "path-moved", problem, written=text, found=str(moved))
    return moved


def _is_foreign(text: str, written: Path) -> bool:
    if PureWindowsPath(text).drive and os.name != "nt":
        return not os.path.exists(written)
    return written.is_absolute() and not os.path.exists(Path(*written.parent.parts[:3]))


def _relocated(parts: tuple[str, ...], folder: Path, output: bool) -> Path:
    """Go on from the nearest folder above the setup that the path names too."""
    here = folder.absolute()
    starts = [
        (above, index + 1)
        for above in (here, *here.parents)
        for index in reversed(range(len(parts) - 1))
        if parts[index].lower() == above.name.lower()
    ]
    for above, index in (*starts, *((folder, index) for index in range(len(parts)))):
        candidate = _in_any_case(above.joinpath(*parts[index:]))
        if os.path.exists(candidate.parent if output else candidate):
            return candidate.with_name(parts[-1]) if output and candidate.name else candidate
    return folder / parts[-1]


def _in_any_case(path: Path) -> Path:
    """Mend letter case, which Windows ignores, where only one file can be meant."""
    if os.path.exists(path):
        return path
    found = Path()
    for part in path.parts:
        if not os.path.exists(found / part):
            alike = []
            with contextlib.suppress(OSError, ValueError):
                alike = [each.name for each in found.iterdir() if each.name.lower() == part.lower()]
            if len(alike) != 1:
                return path
            part = alike[0]
        found /= part
    return found
