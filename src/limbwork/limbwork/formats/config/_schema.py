"""YAML and JSON configuration, checked against a schema."""

import re
from typing import Any, TypeVar

import pydantic
from pydantic_core import PydanticCustomError

from limbwork._core import PathLike, read_text
from limbwork.errors import FileError, unknown_name
from limbwork.formats.config._yaml import Node, parse_yaml

T = TypeVar("T")

_EXPECTED = {
    "float": "a number",
    "finite": "a finite number",
    "int": "a whole number",
    "bool": "true or false",
    "string": "text",
    "path": "a path",
    "list": "a list, such as [a, b]",
    "tuple": "a list, such as [a, b]",
    "dict": "'key: value' lines",
    "model": "'key: value' lines",
}


class Section(pydantic.BaseModel):
    """Base of every schema: frozen, with finite numbers and no unknown keys."""

    model_config = pydantic.ConfigDict(
        frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        valid = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in valid:
                context = {"error": unknown_name("key", key, valid), "unknown_key": key}
                raise PydanticCustomError("value_error", "{error}", context)
        return data

    @pydantic.field_validator("*", mode="wrap")
    @classmethod
    def _refuse_booleans_as_numbers(cls, given: Any, validate: Any) -> Any:
        if _took_boolean_for_number(given, value := validate(given)):
            raise ValueError("expected a number, not true or false")
        return value


def _took_boolean_for_number(given: Any, value: Any) -> bool:
    if isinstance(given, dict) and isinstance(value, dict):
        given, value = list(given.values()), list(value.values())
    if isinstance(given, list) and isinstance(value, list | tuple):
        return any(map(_took_boolean_for_number, given, value))
    return isinstance(given, bool) and type(value) in (int, float)


def check_version(data: Any, known: int = 1) -> None:
    """Refuse another format version. Call it first in a "before" validator of the top section."""
    if isinstance(data, dict) and data.get("version", known) not in (known, str(known)):
        problem = f"this is format version {data['version']}, and only {known} is known"
        raise ValueError(f"{problem}; upgrade Limbwork")


def load_config(path: PathLike, schema: type[T]) -> T:
    """Read a YAML or JSON file into ``schema``: a `Section`, or a container of them."""
    return _validated(parse_yaml(read_text(path), path), path, schema)


def check_config(values: Any, path: PathLike, schema: type[T]) -> T:
    """The same of plain values that came from ``path``. Errors name keys, but no lines."""
    return _validated(_unplaced(values), path, schema)


def _unplaced(value: Any) -> Node:
    held = dict(enumerate(value)) if isinstance(value, list) else value
    children = {k: _unplaced(each) for k, each in held.items()} if isinstance(held, dict) else {}
    return Node(value, 0, children)


def _validated(document: Node, path: PathLike, schema: type[T]) -> T:
    try:
        return pydantic.TypeAdapter(schema).validate_python(document.value)
    except pydantic.ValidationError as error:
        raise _complaint(path, document, error.errors()) from None


def _complaint(path: PathLike, document: Node, errors: list[Any]) -> FileError:
    """The first fault. Of a union's branches, the one that got furthest speaks."""
    located = [(*_locate(document, error["loc"]), error) for error in errors[:100]]
    first = located[0][0]
    keys, node, error = max(
        (each for each in located if each[0][: len(first)] == first),
        key=lambda each: (len(each[0]), each[2]["type"] in ("value_error", "missing")),
    )
    wanted = [_expectation(other) for place, _, other in located if place == keys]
    kind, context = error["type"], error.get("ctx", {})
    line = node.children.get(context.get("unknown_key"), node).line
    if kind == "missing" and isinstance(node.value, list):
        problem = f"this list is too short with {len(node.value)} items; separate them with commas"
    elif kind == "missing":
        problem = f"the key '{error['loc'][-1]}' is missing; add it"
    elif kind == "too_long":
        problem = f"expected at most {context['max_length']} items, not {len(error['input'])}"
    elif kind == "too_short":
        problem = f"expected at least {context['min_length']} items, not {len(error['input'])}"
    elif "error" not in context and any(wanted):
        expected = " or ".join(dict.fromkeys(filter(None, wanted)))
        problem = f"expected {expected}, not {_shown(error['input'])}{_hint(error)}"
    else:
        problem = error["msg"].removeprefix("Value error, ")
    place = ".".join(map(str, keys))
    return FileError(path, problem, f"line {line}, {place}" if place and line else place or line)


def _locate(node: Node, location: tuple[Any, ...]) -> tuple[list[Any], Node]:
    """Follow an error's location, less the parts that name a branch of the schema."""
    keys = []
    for key in location:
        if key in node.children:
            keys.append(key)
            node = node.children[key]
    return keys, node


def _expectation(error: Any) -> str | None:
    if error["type"] in ("literal_error", "enum"):
        return str(error["ctx"]["expected"])
    if error["type"].startswith(("greater", "less")):
        return str(error["msg"]).replace("Input should be", "a number")
    if error["type"].endswith(("_type", "_parsing", "_number", "_from_float")):
        return _EXPECTED.get(error["type"].partition("_")[0])
    return None


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple | dict):
        return "'key: value' lines" if isinstance(value, dict) else "a list"
    if value is None or isinstance(value, bool):
        return {None: "an empty value", True: "true", False: "false"}[value]
    return f"'{value[:60]}'" if isinstance(value, str) else str(value)


def _hint(error: Any) -> str:
    value = error["input"]
    if not isinstance(value, str):
        return ""
    if error["type"] == "literal_error":
        choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
        nearest = re.search(r" Did you mean '.*'\?", unknown_name("value", value[:60], choices))
        return f".{nearest[0]}" if nearest else ""
    if re.fullmatch(r"[-+]?\d+,\d+", value):
        return "; write decimals with a point"
    return "; put a space after the colon" if re.match(r"\w+:\S", value) else ""
