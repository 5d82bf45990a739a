"""TOML, in which other programs keep their settings."""

from typing import TypeVar

from limbwork._core import PathLike, read_text
from limbwork.errors import FileError
from limbwork.formats.config._schema import check_config

T = TypeVar("T")

MAX_TOML_BYTES = 2**20


def load_toml(path: PathLike, schema: type[T]) -> T:
    """Read a TOML file into ``schema``."""
    import tomli  # which only these files need

    try:
        return check_config(tomli.loads(read_text(path, MAX_TOML_BYTES)), path, schema)
    except tomli.TOMLDecodeError as error:
        remedy = "check quotes and brackets, and write true and false in lower case"
        raise FileError(path, f"this is not valid TOML: {error}; {remedy}") from None
    except (RecursionError, ValueError):
        raise FileError(path, "a value is nested too deep, or has too many digits") from None
