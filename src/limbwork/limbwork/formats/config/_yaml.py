"""YAML and JSON as plain values, with the line of each.

Values are built from PyYAML's events, so no tag can construct anything and aliases are counted
before they can multiply. Scalars follow YAML 1.2: ``1e-3`` is a number, while ``no``, ``010``,
``0_1_26`` and ``2024-01-01`` are text until a schema asks for something else.
"""

import json
import math
import re
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from limbwork._core import MAX_NESTING, PathLike
from limbwork.errors import FileError

MAX_VALUES = 200_000

_MOST_REPAIRS = 2 * MAX_VALUES  # a file that needs more is refused before it gets there
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,30})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+\.[0-9]*|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")
_CONSTANTS = {"": None, "~": None, "null": None, "true": True, "false": False, ".nan": math.nan}
_CONSTANTS |= {".inf": math.inf, "+.inf": math.inf, "-.inf": -math.inf}
_TAB_INDENT = re.compile(r"^ *\t[ \t]*", re.MULTILINE)
_JSON_TOKEN = re.compile(
    r'"(?:[^"\\\n]|\\.){0,1000}"|(?<![^\s,{\[])(?://[^\n]*|/\*[\s\S]*?(?:\*/|\Z))'
)
_SURROGATES = re.compile(r"(?<!\\)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.IGNORECASE)
_TOO_MANY = f"more than the limit of {MAX_VALUES:,} values, with aliases written out"
_TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING}"
_BACKSLASH = "a backslash in double quotes starts an escape; use single quotes or forward slashes"


class Node(NamedTuple):
    """A value, where it is, and the same for what it holds, by key or index."""

    value: Any
    line: int
    children: dict[Any, "Node"]
    size: int = 1
    depth: int = 0


class _Written(float):
    """A number that remembers its digits, in case the schema wants a name such as ``1.10``."""

    text: str

    def __str__(self) -> str:
        return self.text


def parse_yaml(text: str, path: PathLike) -> Node:
    """The one document in ``text``. Errors name ``path``."""
    text = text.replace("\xa0", " ")
    if re.match(r"\s*(\{|//|/\*)", text):
        text = _JSON_TOKEN.sub(_as_yaml, text, _MOST_REPAIRS).replace("\t", " ")
    tab = _TAB_INDENT.search(text)
    if not tab:
        return _parse(text, path)
    readings, failures = [], []
    for width in (2, 4, 8):
        try:
            readings.append(_parse(_untabbed(text, width), path))
        except FileError as error:
            if error.problem == _TOO_MANY:
                raise
            failures.append(error)
    if len({repr(each.value) for each in readings}) == 1:
        return readings[0]
    if not readings and len(set(map(str, failures))) == 1:
        raise failures[0]
    line = text.count("\n", 0, tab.start()) + 1
    raise FileError(path, "what this means depends on the width of a tab; indent with spaces", line)


def _as_yaml(token: re.Match[str]) -> str:
    """Drop the comments that editors allow in JSON, and join its surrogate pairs."""
    if token[0].startswith("/"):
        return "\n" * token[0].count("\n")
    return _SURROGATES.sub(lambda pair: json.loads(f'"{pair[0]}"'), token[0])


def _untabbed(text: str, width: int) -> str:
    return _TAB_INDENT.sub(lambda indent: indent[0].expandtabs(width), text, _MOST_REPAIRS)


def _parse(text: str, path: PathLike) -> Node:
    try:
        return _Builder(yaml.parse(text, _LOADER), path).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise FileError(path, _explained(error), mark.line + 1 if mark else None) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(text.find(chr(error.character)), 0)) + 1
        raise FileError(path, "there is a control character here; delete it", line) from None


def _explained(error: yaml.MarkedYAMLError) -> str:
    if re.search("escape|hex", str(error.problem)):
        return _BACKSLASH
    if "depth" in str(error.problem):
        return _TOO_DEEP
    start = error.context_mark
    context = f", {error.context} from line {start.line + 1}" if error.context and start else ""
    return (
        f"this is not valid YAML ({error.problem}{context}); "
        "check indentation, brackets and quotes, and that a space follows each colon"
    )


class _Builder:
    """Turns events into nodes, keeping the anchors and the count of values."""

    def __init__(self, events: Iterator[Any], path: PathLike) -> None:
        self._events, self._path = events, path
        self._anchors: dict[str, Node] = {}
        self._count = 0

    def document(self) -> Node:
        found = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                node = self._node(event, 0)
                if found and node.value is not None:
                    raise FileError(self._path, "a second document starts; keep one", node.line)
                found = node if node.value is not None else found
        if found is None:
            raise FileError(self._path, "the file is empty; check that it is the right one")
        return found

    def _node(self, event: Any, depth: int) -> Node:
        line, before = event.start_mark.line + 1, self._count
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                problem = f"*{event.anchor} has no finished &{event.anchor} above it"
                raise FileError(
                    self._path, f"{problem}; put text that starts with * in quotes", line
                )
            node = self._anchors[event.anchor]
            self._spend(node.size, depth + node.depth, line)
            return node
        if event.tag:
            raise FileError(
                self._path, f"YAML tags ({event.tag}) are not supported; remove it", line
            )
        self._spend(1, depth, line)
        if isinstance(event, yaml.ScalarEvent):
            text = self._text(event)
            node = Node(text if event.style else _typed(text), line, {})
        else:
            is_list = isinstance(event, yaml.SequenceStartEvent)
            children = self._items(depth + 1) if is_list else self._entries(depth + 1)
            values = {key: child.value for key, child in children.items()}
            below = max((child.depth for child in children.values()), default=0)
            value = list(values.values()) if is_list else values
            node = Node(value, line, children, self._count - before, below + 1)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _spend(self, values: int, depth: int, line: int) -> None:
        self._count += values
        if self._count > MAX_VALUES:
            raise FileError(self._path, _TOO_MANY, line)
        if depth > MAX_NESTING:
            raise FileError(self._path, _TOO_DEEP, line)

    def _items(self, depth: int) -> dict[Any, Node]:
        items: dict[Any, Node] = {}
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items[len(items)] = self._node(event, depth)
        return items

    def _entries(self, depth: int) -> dict[Any, Node]:
        entries: dict[Any, Node] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            line = self._node(event, depth).line
            if not isinstance(event, yaml.ScalarEvent):
                problem = "a key must be a name; put text that starts with { or [ in quotes"
                raise FileError(self._path, problem, line)
            key = self._text(event)
            if key in entries:
                problem = f"the key '{key}' is on line {entries[key].line} already; keep one"
                raise FileError(self._path, problem, line)
            entries[key] = self._node(next(self._events), depth)._replace(line=line)
        if merge := entries.pop("<<", None):
            for other in merge.children.values() if isinstance(merge.value, list) else [merge]:
                if not isinstance(other.value, dict):
                    raise FileError(
                        self._path, "'<<' merges mappings, as in '<<: *name'", merge.line
                    )
                entries = other.children | entries
        return entries

    def _text(self, event: Any) -> str:
        text = unicodedata.normalize("NFC", event.value).strip(" \0")
        if event.style == '"' and re.search(r"\S[\0\a\b\t\n\v\f\r\x1b\x85\u2028\u2029]\S", text):
            raise FileError(self._path, _BACKSLASH, event.start_mark.line + 1)  # "data\new.trc"
        curly = not event.style and len(text) > 1 and text[0] + text[-1] in ("“”", "‘’")
        return text[1:-1] if curly else text


def _typed(text: str) -> Any:
    if text.lower() in _CONSTANTS:
        return _CONSTANTS[text.lower()]
    digits = text.replace("−", "-")
    if _INTEGER.fullmatch(digits):
        return int(digits)
    if not _FLOAT.fullmatch(digits):
        return text
    number = _Written(digits)
    number.text = text
    return number
