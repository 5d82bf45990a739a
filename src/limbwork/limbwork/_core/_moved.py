"""Released names that now live in a part further up, which their old part may not import."""

import importlib
from collections.abc import Callable
from typing import Any


def moved(old_home: str, new_home: str, *names: str) -> Callable[[str], Any]:
    """The ``__getattr__`` for the module ``old_home``."""

    def find(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {old_home!r} has no attribute {name!r}")
        return getattr(importlib.import_module(new_home), name)

    return find
