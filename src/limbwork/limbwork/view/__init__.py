"""Scenes of ankles, models, marker fits and the muscle arm, and a browser view of them.

Each scene is described once, as plain data. `limbwork view` and the `drawing` node are the ways
in; this part has no public Python names.
"""

from limbwork.view._ankle import AnkleFigure
from limbwork.view._arm import ArmFigure
from limbwork.view._browser import Browser, import_viser
from limbwork.view._files import open_page
from limbwork.view._fit import fit_scene, limb_scene
from limbwork.view._model import ModelFigure
from limbwork.view._page import serve
from limbwork.view._scene import (
    INK,
    Dots,
    Labels,
    Layer,
    Scene,
    Solids,
    drawable,
    outline,
    quaternions,
    span,
)
from limbwork.view._urdf import load_shapes

__all__: list[str] = []
