"""Writing YAML that `load_config` reads back, and that a person can go on editing."""

import io
from collections.abc import Iterable, Mapping
from typing import Any

from limbwork._core import PathLike, write_text

_DIGITS = 12  # so that 30° does not come back from radians as 29.999999999999996


def write_yaml(
    path: PathLike, keys: Mapping[str, Any], note: str = "", inputs: Iterable[PathLike] = ()
) -> None:
    """Write plain values in their order, under ``note`` as a comment, and never over ``inputs``."""
    from ruamel.yaml import YAML

    yaml, text = YAML(pure=True), io.StringIO()
    yaml.width = 10**6
    yaml.dump(_styled(keys), text)
    printable = ("".join(x for x in line if x.isprintable()) for line in note.splitlines())
    write_text(path, "".join(f"# {line}\n" for line in printable) + text.getvalue(), inputs)


def _styled(value: Any) -> Any:
    """With each list of numbers or names on one line."""
    from ruamel.yaml.comments import CommentedSeq

    if isinstance(value, Mapping):
        return {key: _styled(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        items = CommentedSeq(map(_styled, value))
        if not any(isinstance(each, Mapping) for each in value):
            items.fa.set_flow_style()
        return items
    return float(f"{value:.{_DIGITS}g}") if isinstance(value, float) else value
