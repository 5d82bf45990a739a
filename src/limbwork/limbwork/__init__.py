"""Limb mechanics: parallel ankles, marker IK, inverse dynamics and a muscle arm.

Public names are those in the ``__all__`` of this package and of its parts. Parts load on first
use, so importing ``limbwork`` costs neither numba nor torch.
"""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

from limbwork.errors import LimbworkError, LimbworkWarning

if TYPE_CHECKING:
    from limbwork.model import Model
    from limbwork.series import Series

__version__ = "0.1.0"
__all__ = ["LimbworkError", "LimbworkWarning", "Model", "Series", "accepting", "load_model"]

_HOMES = {"Model": "model", "Series": "series", "accepting": "_core", "load_model": "formats"}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"limbwork.{_HOMES[name]}"), name)
    if name.isidentifier() and name[0] != "_" and importlib.util.find_spec(f"limbwork.{name}"):
        return importlib.import_module(f"limbwork.{name}")
    raise AttributeError(f"module 'limbwork' has no attribute {name!r}")
