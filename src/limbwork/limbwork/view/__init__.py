"""Scenes of ankles, models, marker fits and the muscle arm, and a browser view of them.

Each scene is described once, as plain data. `limbwork view` and the `drawing` node are the ways
in; this part has no public Python names.
"""

import importlib
from typing import Any

from limbwork.view._arm import ArmFigure
from limbwork.view._browser import Browser, import_viser
from limbwork.view._colors import INK
from limbwork.view._fit import fit_scene, limb_scene
from limbwork.view._scene import Dots, Labels, Layer, Scene, Solids, drawable, quaternions, span

__all__: list[str] = []

# These load on first use: they bring numba or the readers, which an idle page does without.
_HOMES = {
    "AnkleFigure": "_ankle",
    "ModelFigure": "_model",
    "mechanism_scenes": "_mechanism",
    "open_page": "_files",
    "save_video": "_serving",
    "serve": "_serving",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'limbwork.view' has no attribute {name!r}")
    return getattr(importlib.import_module(f"limbwork.view.{_HOMES[name]}"), name)
