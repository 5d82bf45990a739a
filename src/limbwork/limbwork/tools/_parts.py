"""The parts that tools call, each imported on first use: ``--help`` needs none of them."""

import importlib
from typing import TYPE_CHECKING, Any


class _OnFirstUse:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module(self._module), name)


if TYPE_CHECKING:
    import numpy as np  # noqa: F401

    from limbwork import _core, filters, formats, kinetics, plots, scaling, seqik, tracking  # noqa: F401
    from limbwork.formats import recordings  # noqa: F401
else:

    def __getattr__(name: str) -> Any:
        homes = {"np": "numpy", "recordings": "limbwork.formats.recordings"}
        if name.startswith("__"):
            raise AttributeError(name)
        return _OnFirstUse(homes.get(name, f"limbwork.{name}"))
