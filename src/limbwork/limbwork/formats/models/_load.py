"""One way in for every model format."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from limbwork._core import PathLike, read_text
from limbwork.errors import FileError
from limbwork.formats._model_text import blaming
from limbwork.formats._xml import Element, parse_xml
from limbwork.formats.models._biomod import read_biomod
from limbwork.formats.models._osim import osim_model
from limbwork.formats.models._urdf import read_urdf
from limbwork.formats.models._xacro import expand_xacro
from limbwork.model import Body, Model, free_joint

MODEL_SUFFIXES = (".urdf", ".xacro", ".biomod", ".osim")


def load_model(
    path: PathLike,
    *,
    floating_base: bool = False,
    xacro_arguments: Mapping[str, object] | None = None,
    exact_coriolis: bool = False,
) -> Model:
    """Read a URDF, xacro, bioMod or osim file. Its meshes need not exist.

    Args:
        floating_base: Set the model free of the world. q then starts with ``root_x``, ``_y``,
            ``_z`` and the quaternion ``root_qx``, ``_qy``, ``_qz``, ``_qw``; qd with the root's
            linear and angular velocity in its own axes, ``root_vx`` to ``root_wz``.
        xacro_arguments: Values for a xacro file's ``<xacro:arg>``.
        exact_coriolis: OpenSim leaves out one Coriolis term where a single coordinate drives
            several turns of a joint, as in Rajagopal's knee. By default its answers are matched;
            this keeps the term, so that energy is conserved.
    """
    text = read_text(path)
    root = parse_if_xml(text, path)
    if root is not None and (Path(path).suffix.lower() == ".xacro" or uses_xacro(root)):
        text, path = expand_xacro(path, xacro_arguments or {}), f"{path} (as xacro expands it)"
        root = parse_if_xml(text, path)
    elif xacro_arguments:
        raise FileError(path, "this is not a xacro file, and takes no xacro arguments")
    model = _read(text, root, path, floating_base)
    return _keep_coriolis(model) if exact_coriolis else model


def parse_model(text: str, *, source: PathLike = "model", floating_base: bool = False) -> Model:
    """As `load_model`, from the text of a URDF, bioMod or osim file. Errors name ``source``."""
    return _read(text, parse_if_xml(text, source), source, floating_base)


def parse_if_xml(text: str, source: PathLike) -> Element | None:
    """The root of XML text, or the XML parser's complaint about an empty file."""
    return parse_xml(text, source) if re.match(r"[\s\ufeff]*(<|\Z)", text) else None


def uses_xacro(root: Element) -> bool:
    return bool(root.tag == "robot" and root.xpath("//*[contains(namespace-uri(), 'xacro')][1]"))


def _read(text: str, root: Element | None, source: PathLike, floating_base: bool) -> Model:
    with blaming(source):
        if root is None:
            model = read_biomod(text, source)
        elif root.tag in ("OpenSimDocument", "Model"):
            model = osim_model(root, source)
        elif root.tag != "robot":
            problem = f"<{root.tag}> starts neither a URDF (<robot>) nor an osim file; convert it"
            raise FileError(source, problem, root.sourceline)
        elif uses_xacro(root):
            raise FileError(source, "this still holds xacro tags; expand it, or load it as a file")
        else:
            model = read_urdf(root)
        return _set_free(model) if floating_base else model


def _keep_coriolis(model: Model) -> Model:
    bodies = (
        replace(body, motions=tuple(replace(each, drops_coriolis=False) for each in body.motions))
        for body in model.bodies
    )
    return replace(model, bodies=tuple(bodies))


def _set_free(model: Model) -> Model:
    motion, coordinates = free_joint("root")
    roots = [body for body in model.bodies if body.parent is None]
    if len(roots) == 1 and not roots[0].motions and np.array_equal(roots[0].mount, np.eye(4)):
        base = replace(roots[0], motions=(motion,), joint="root")
        bodies = [base if body.parent is None else body for body in model.bodies]
    else:
        base = Body("floating_base", motions=(motion,), joint="root")
        bodies = [base, *(replace(body, parent=body.parent or base.name) for body in model.bodies)]
    return replace(model, bodies=tuple(bodies), coordinates=coordinates + model.coordinates)
