"""YAML and JSON as plain values, with the line of each.

ruamel.yaml composes the nodes. Its constructors are not used: they write out aliases without a
limit, and make numbers or dates of names such as ``010``, ``0_1_26`` and ``2024-01-01``.
"""

import functools
import math
import re
import unicodedata
from typing import Any, NamedTuple

from limbwork._core import MAX_NESTING, PathLike
from limbwork.errors import FileError

MAX_VALUES = 200_000

_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,30})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+\.[0-9]*|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")
_CONSTANTS = {"": None, "~": None, "null": None, "true": True, "false": False, ".nan": math.nan}
_CONSTANTS |= {".inf": math.inf, "+.inf": math.inf, "-.inf": -math.inf}
_TAB_INDENT = re.compile(r"^ *\t[ \t]*", re.MULTILINE)
_JSON_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.){0,1000}")|(?<![^\s,{\[])(//.*|/\*(?s:.*?)(\*/|\Z))')
_KEY_MARK = re.compile(r'[:?]\s|":')
_ITEM_MARK = re.compile(r"""-\s|[\[,](?!\s*([\]}]|[\w"'][^,:\[{\n]{0,99}(:\s|":)))""")
_ANCHORED = re.compile(r"^( *)[\w-]+: +&([\w-]+)(.*(?:\n\1[ -].*){0,200000})", re.MULTILINE)
_ESCAPED = re.compile(r"\S[\0\a\b\t\n\v\f\r\x1b\x85\u2028\u2029]\S")  # as in "data\new.trc"
_TAG = re.compile(r"(&\S+\s+)?(!\S*)")
_TOO_MANY = f"more than the limit of {MAX_VALUES:,} values, with aliases written out"
_TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING}"
_BACKSLASH = "a backslash in double quotes starts an escape; use single quotes or forward slashes"


class Node(NamedTuple):
    """A value, where it is, and the same for what it holds, by key or index."""

    value: Any
    line: int
    children: dict[Any, "Node"]
    size: int = 1  # in values, with aliases written out
    depth: int = 0


class _Written(float):
    """A number that remembers its digits, in case the schema wants a name such as ``1.10``."""

    text: str

    def __str__(self) -> str:
        return self.text


def parse_yaml(text: str, path: PathLike, *, typed_by_hand: bool = True) -> Node:
    """The one document in ``text``. Errors name ``path``. Only a program means its escapes."""
    text = re.sub("[\x85\u2028\u2029]", "\n", text.replace("\xa0", " "))
    if re.match(r"\s*(\{|//|/\*)", text):
        text = _JSON_COMMENT.sub(lambda x: x[1] or "\n" * x[2].count("\n"), text, 2 * MAX_VALUES)
        text = text.replace("\t", " ")
    if _rough_size(text) >= MAX_VALUES:  # parsing is slow, so too much is refused before it
        raise FileError(path, _TOO_MANY)
    readings, failures = [], {}
    for spaced in dict.fromkeys(_untabbed(text, width) for width in (2, 4, 8)):
        try:
            readings.append(_document(spaced, path, typed_by_hand))
        except FileError as error:
            failures[str(error)] = error
    if len({repr(each.value) for each in readings}) == 1:
        return readings[0]
    if not readings and len(failures) == 1:
        raise failures.popitem()[1]
    line = text.count("\n", 0, next(_TAB_INDENT.finditer(text)).start()) + 1
    raise FileError(path, "what this means depends on the width of a tab; indent with spaces", line)


def _rough_size(text: str) -> int:
    """The values that the punctuation stands for, with aliases of a key's value written out."""

    def marks(part: str) -> int:
        keys, items = (each.subn("", part, MAX_VALUES)[1] for each in (_KEY_MARK, _ITEM_MARK))
        return 2 * keys + items

    if (size := marks(text)) >= MAX_VALUES or "&" not in text:
        return size
    anchors = {found[2]: marks(found[3]) for found in _ANCHORED.finditer(text)}
    return size + sum(anchors.get(alias[1], 0) for alias in re.finditer(r"\*([\w-]+)", text))


def _untabbed(text: str, width: int) -> str:
    return _TAB_INDENT.sub(lambda x: x[0].expandtabs(width), text, MAX_VALUES).replace("\t", " ")


def _document(text: str, path: PathLike, typed_by_hand: bool) -> Node:
    # Imported late, since a part that declares a schema may never read a file.
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError
    from ruamel.yaml.reader import ReaderError

    yaml = YAML(typ="base", pure=True)
    yaml.max_depth, yaml.composer.warn_double_anchors = MAX_NESTING + 1, False

    @functools.cache  # an alias is the very node of its anchor
    def build(node: Any) -> Node:
        line = node.start_mark.line + 1
        if tag := _TAG.match(text, node.start_mark.index):
            raise FileError(path, f"YAML tags ({tag[2][:60]}) are not supported; remove it", line)
        if node.id == "scalar":
            value = _text(node)
            if typed_by_hand and node.style == '"' and _ESCAPED.search(value):
                raise FileError(path, _BACKSLASH, line)
            return Node(value if node.style else _typed(value), line, {})
        if is_list := node.id == "sequence":
            children = dict(enumerate(map(build, node.value)))
        else:
            children = _entries([(key, build(key), build(x)) for key, x in node.value], path)
        size = 1 + sum(each.size + (not is_list) for each in children.values())
        depth = 1 + max((each.depth for each in children.values()), default=-1)
        if size > MAX_VALUES or depth > MAX_NESTING:
            raise FileError(path, _TOO_MANY if size > MAX_VALUES else _TOO_DEEP, line)
        children = _merged(children, path)
        values = {key: each.value for key, each in children.items()}
        return Node(list(values.values()) if is_list else values, line, children, size, depth)

    try:
        found = [each for each in map(build, yaml.compose_all(text)) if each.value is not None]
    except MarkedYAMLError as error:
        raise FileError(path, _explained(error), error.problem_mark.line + 1) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise FileError(path, "there is a control character here; delete it", line) from None
    except RecursionError:
        raise FileError(path, f"an alias is inside its anchor, or values are {_TOO_DEEP}") from None
    except (AssertionError, KeyError, ValueError, OverflowError) as error:
        raise FileError(path, f"a %YAML line or a \\U escape is not valid ({error})") from None
    if not found:
        raise FileError(path, "the file is empty; check that it is the right one")
    if len(found) > 1:
        raise FileError(path, "a second document starts; keep one", found[1].line)
    return found[0]


def _explained(error: Any) -> str:
    cause, start = str(error.problem), error.context_mark
    if "escape" in cause or "maximum depth" in cause:
        return _BACKSLASH if "escape" in cause else _TOO_DEEP
    cause += f", {error.context} from line {start.line + 1}" if error.context and start else ""
    remedy = "check indentation, brackets and quotes, and that a space follows each colon"
    remedy = "put text that starts with * in quotes" if "alias" in cause else remedy
    return f"this is not valid YAML ({cause}); {remedy}"


def _entries(pairs: list[tuple[Any, Node, Node]], path: PathLike) -> dict[Any, Node]:
    entries: dict[Any, Node] = {}
    for node, key, value in pairs:
        if node.id != "scalar":
            problem = "a key must be a name; put text that starts with { or [ in quotes"
            raise FileError(path, problem, key.line)
        if (name := _text(node)) in entries:
            problem = f"the key '{name}' is on line {entries[name].line} already; keep one"
            raise FileError(path, problem, key.line)
        entries[name] = value._replace(line=key.line)
    return entries


def _merged(entries: dict[Any, Node], path: PathLike) -> dict[Any, Node]:
    if merge := entries.pop("<<", None):
        for other in merge.children.values() if isinstance(merge.value, list) else [merge]:
            if not isinstance(other.value, dict):
                raise FileError(path, "'<<' merges mappings, as in '<<: *name'", merge.line)
            entries = other.children | entries
    return entries


def _text(node: Any) -> str:
    # JSON escapes a rare character as two halves.
    text = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = unicodedata.normalize("NFC", text).strip(" \0")
    curly = not node.style and len(text) > 1 and text[0] + text[-1] in ("“”", "‘’")
    return text[1:-1] if curly else text


def _typed(text: str) -> Any:
    digits = text.replace("−", "-")
    if _INTEGER.fullmatch(digits):
        return int(digits)
    if not _FLOAT.fullmatch(digits):
        return _CONSTANTS.get(text.lower(), text)
    number = _Written(digits)
    number.text = text
    return number
