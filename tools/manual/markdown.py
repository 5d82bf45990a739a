"""Tables, values and docstrings as Markdown."""

import inspect
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
_CODE = re.compile(r"(`[^`]*`)")


def prose(text: str) -> str:
    """Text from the source on one line, with nothing in it taken for a tag, a link or emphasis."""
    parts = _CODE.split(" ".join(text.replace("``", "`").split()))
    parts[::2] = [
        re.sub(r"(?<![\w-])(--[a-z][a-z-]*)", r"`\1`", part)
        .replace("<", "&lt;")
        .replace("*", r"\*")
        for part in parts[::2]
    ]
    return "".join(parts)


def described(text: str | None, what: str) -> str:
    """``text``, which no row may lack."""
    if not text:
        raise LookupError(f"{what} has no description; give it one where it is declared")
    return text


def sentence(text: str) -> str:
    return text + "." * (bool(text) and text[-1] not in ".?")


def listed(names: Iterable[str]) -> str:
    *most, last = [*names] or [""]
    return f"{', '.join(most)} and {last}" if most else last


def code(text: object) -> str:
    return f"`{text}`" if text != "" else ""


def literal(value: Any) -> str:
    """A value as one would write it in YAML; nothing for one that stands for "not given"."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]" if value else ""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:g}"
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None or value == {} else str(value)


def table(*rows: tuple[str, ...]) -> str:
    """The first row is the heading. An empty column is left out, as is a table with no rows."""
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    if not columns:
        return ""
    heading, *body = (
        [cell.replace("|", r"\|") for cell in row] for row in zip(*columns, strict=True)
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in (heading, ["---"] * len(heading), *body))


def blocks(*parts: str) -> str:
    """Headings, paragraphs and tables, with a blank line between them."""
    return "\n\n".join(part.strip("\n") for part in parts if part) + "\n"


def summary(thing: object) -> str:
    """The first paragraph of a docstring."""
    return prose((inspect.getdoc(thing) or "").partition("\n\n")[0])


def entries(thing: object, heading: str) -> dict[str, str]:
    """The `name: meaning` lines under a heading of a docstring. `a, b: meaning` serves both."""
    section = re.search(rf"^{heading}:\n((?: .*\n?)+)", inspect.cleandoc(thing.__doc__ or ""), re.M)
    found = re.findall(r"^    (\S.*?): (.*(?:\n     .*)*)", section[1] if section else "", re.M)
    return {name: prose(meaning) for names, meaning in found for name in names.split(", ")}
