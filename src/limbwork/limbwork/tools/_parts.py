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

    from limbwork import _core, filters, formats, gait, kinetics, plots, scaling, seqik, tracking  # noqa: F401
    from limbwork.formats import models, opensim, recordings  # noqa: F401
else:

    def __getattr__(name: str) -> Any:
        homes = {x: f"limbwork.formats.{x}" for x in ("models", "opensim", "recordings")}
        homes["np"] = "numpy"
        if name.startswith("__"):
            raise AttributeError(name)
        return _OnFirstUse(homes.get(name, f"limbwork.{name}"))
