"""Path patterns: `*` and `**` as in a shell, and `{name}` for a part that is remembered."""

import glob
import os
import re
from collections.abc import Mapping
from pathlib import Path

from limbwork.formats.recordings import is_bag

_TOKEN = re.compile(r"(\{[^{}/]*\}|\*\*/|\*+|\?)")
_WILDCARDS = {"**/": "(?:[^/]+/)*", "?": "[^/]"}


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


def names(pattern: str) -> list[str]:
    """The names in braces, in order of first appearance."""
    return list(dict.fromkeys(t[1:-1] for t in _TOKEN.findall(pattern) if t.startswith("{")))


def find(
    folder: Path, pattern: str, known: Mapping[str, str] | None = None
) -> dict[Path, dict[str, str]]:
    """The matching files and bags, sorted, with what the names stand for; ``known`` fixes some."""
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


def explain_no_match(folder: Path, pattern: str, known: Mapping[str, str] | None = None) -> str:
    """Say at which part of the pattern the files run out."""
    for name, value in (known or {}).items():
        pattern = pattern.replace(f"{{{name}}}", value)
    parts = pattern.split("/")
    for depth in range(len(parts) - 1, -1, -1):
        start = re.sub(r"(\{[^}]*\}|\*)*\{[^}]*\}\**", "*", "/".join([*parts[:depth], "*"]))
        if there := glob.glob(start, root_dir=folder):  # noqa: PTH207
            examples = ", ".join(sorted(there)[:3])
            return f"nothing matches {pattern}: '{parts[depth]}' fits none of {examples}, …"
    return f"nothing matches {pattern} in {folder}"
