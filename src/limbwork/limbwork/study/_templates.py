"""The Jinja templates in data/: the report, and the example's files."""

import functools
from typing import Any


@functools.cache
def template(name: str) -> Any:
    """The template, which escapes every value."""
    import jinja2  # a study with no report needs none

    return jinja2.Environment(
        loader=jinja2.PackageLoader("limbwork.study", "data"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    ).get_template(name)
