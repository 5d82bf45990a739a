"""Path patterns: `*` and `**` as in a shell, and `{name}` for a part that is remembered.

A listing says the same file by file: each row has a path in `markers`, and its value of each name.
"""

import glob
import os
import re
from collections.abc import Mapping
from pathlib import Path

from limbwork.formats.recordings import is_bag

_TOKEN = re.compile(r"(\{[^{}/]*\}|\*\*/|\*+|\?)")
_WILDCARDS = {"**/": "(?:[^/]+/)*", "?": "[^/]"}
_FILE = "markers"

Listing = list[dict[str, str]]


def checked(pattern: str) -> str:
    """The pattern with forward slashes. A malformed one is a ValueError."""
    pattern = re.sub(r"^(\./)+", "", pattern.strip().replace("\\", "/"))
    if not pattern or "\0" in pattern:
        raise ValueError("give a path pattern, such as data/{participant}/{trial}.trc")
    if re.search("[{}]", _TOKEN.sub("", pattern)):
        raise ValueError("a brace is unmatched; write each name as {name}")
    for name in names(pattern):
        if not name.isidentifier():
            raise ValueError(f"{{{name}}} is not a name; use letters, digits and _")
    return pattern


def checked_listing(rows: Listing) -> Listing:
    """The listing with forward slashes. A malformed one is a ValueError."""
    if not rows:
        raise ValueError("the list is empty; add a trial, or give a path pattern")
    listed: dict[Path, dict[str, str]] = {}
    for number, row in enumerate(rows, 1):
        if not row.get(_FILE) or "\0" in row[_FILE]:
            raise ValueError(f"item {number} names no file; give its path as `{_FILE}`")
        if odd := sorted(row.keys() ^ rows[0].keys()):
            raise ValueError(f"only one of items 1 and {number} has `{odd[0]}`; give it to all")
        for name in names(rows):
            if not re.fullmatch(r"[^/\\\0]+", row[name]):
                problem = f"'{row[name]}' can't name a folder of results"
                raise ValueError(f"item {number}: {problem}; give `{name}` a name with no slash")
        if (path := Path(row[_FILE].replace("\\", "/"))) in listed:
            raise ValueError(f"item {number} lists {path} again; keep one")
        listed[path] = row | {_FILE: path.as_posix()}
    return list(listed.values())


def names(pattern: str | Listing) -> list[str]:
    """The names in braces, in order of first appearance."""
    if isinstance(pattern, list):
        return [name for name in pattern[0] if name != _FILE]
    return list(dict.fromkeys(t[1:-1] for t in _TOKEN.findall(pattern) if t.startswith("{")))


def find(
    folder: Path, pattern: str | Listing, known: Mapping[str, str] | None = None
) -> dict[Path, dict[str, str]]:
    """The matching files and bags, sorted, with what the names stand for; ``known`` fixes some."""
    if isinstance(pattern, list):  # a file that is not there fails as its trial
        return {folder / row[_FILE]: {x: row[x] for x in names(pattern)} for row in pattern}
    known = known or {}
    wildcard, expression = "", ""
    for index, token in enumerate(_TOKEN.split(re.sub("/+", "/", pattern))):
        name = token[1:-1] if index % 2 and token.startswith("{") else None
        if index % 2 == 0 or name in known:
            text = known.get(name or "", token)
            wildcard, expression = wildcard + glob.escape(text), expression + re.escape(text)
        elif name:
            wildcard += "" if wildcard.endswith("*") else "*"
            seen = f"(?P<{name}>" in expression
            expression += f"(?P={name})" if seen else f"(?P<{name}>[^/]+?)"
        else:
            wildcard += token if token in _WILDCARDS else "" if wildcard.endswith("*") else "*"
            expression += _WILDCARDS.get(token, "[^/]*")
    found = {}
    for path in sorted(glob.glob(wildcard, root_dir=folder, recursive=True)):  # noqa: PTH207
        match = re.fullmatch(expression, path.replace(os.sep, "/"))
        if match and (not (folder / path).is_dir() or is_bag(folder / path)):
            found[folder / path] = match.groupdict()
    return found


def explain_no_match(
    folder: Path, pattern: str | Listing, known: Mapping[str, str] | None = None
) -> str:
    """Say at which part of the pattern the files run out."""
    if isinstance(pattern, list):
        return "no file is listed"
    for name, value in (known or {}).items():
        pattern = pattern.replace(f"{{{name}}}", value)
    parts = pattern.split("/")
    for depth in range(len(parts) - 1, -1, -1):
        start = re.sub(r"(\{[^}]*\}|\*)*\{[^}]*\}\**", "*", "/".join([*parts[:depth], "*"]))
        if there := glob.glob(start, root_dir=folder):  # noqa: PTH207
            examples = ", ".join(sorted(there)[:3])
            return f"nothing matches {pattern}: '{parts[depth]}' fits none of {examples}, …"
    return f"nothing matches {pattern} in {folder}"
