"""One way in for every model format."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from limbwork._core import PathLike, read_text
from limbwork.errors import FileError, LimbworkError
from limbwork.formats.models._osim import read_osim, reread_markers
from limbwork.formats.models._osim_component import Component
from limbwork.formats.models._xacro import Arguments, expand_xacro, named_arguments
from limbwork.model import Body, Model, free_joint, with_points

MODEL_SUFFIXES = (".urdf", ".xacro", ".mjcf", ".biomod", ".osim")


def load_model(
    path: PathLike,
    *,
    floating_base: bool = False,
    xacro_arguments: Arguments = None,
    exact_coriolis: bool = False,
) -> Model:
    """Read a URDF, xacro, MJCF, bioMod or osim file. Its meshes need not exist.

    Args:
        floating_base: Set the model free of the world. q then starts with ``root_x``, ``_y``,
            ``_z`` and the quaternion ``root_qx``, ``_qy``, ``_qz``, ``_qw``; qd with the root's
            linear and angular velocity in its own axes, ``root_vx`` to ``root_wz``. This takes
            the place of an MJCF robot's own free joint.
        xacro_arguments: Values for a xacro file's ``<xacro:arg>``: a mapping, or text as typed
            on xacro's command line, such as ``"legs:=2 name:='my robot'"``.
        exact_coriolis: OpenSim leaves out one Coriolis term where a single coordinate drives
            several turns of a joint, as in Rajagopal's knee. By default its answers are matched;
            this keeps the term, so that energy is conserved.
    """
    model = build_model(*read_description(path, xacro_arguments), floating_base, Path(path).parent)
    return _keep_coriolis(model) if exact_coriolis else model


def parse_model(text: str, *, source: PathLike = "model", floating_base: bool = False) -> Model:
    """As `load_model`, from a model's text, opening no other file. Errors name ``source``."""
    return build_model(parse_description(text, source), source, floating_base)


def read_description(
    path: PathLike, xacro_arguments: Arguments = None
) -> tuple[Component | str, PathLike]:
    """A file as `parse_description` gives it once xacro is expanded, and what errors call it."""
    root = parse_description(read_text(path), path)
    if not isinstance(root, str) and (Path(path).suffix.lower() == ".xacro" or _uses_xacro(root)):
        source = f"{path} (as xacro expands it)"
        return parse_description(expand_xacro(path, xacro_arguments), source), source
    if named_arguments(xacro_arguments):
        raise FileError(path, "this is not a xacro file, and takes no xacro arguments")
    return root, path


def parse_description(text: str, source: PathLike) -> Component | str:
    """The root of XML, or else the text of a bioMod. The XML parser refuses an empty file."""
    return Component.parse(text, source) if re.match(r"[\s\ufeff]*(<|\Z)", text) else text


def build_model(
    root: Component | str, source: PathLike, floating_base: bool = False, folder: Path | None = None
) -> Model:
    """The model in a parsed file. Errors name ``source``; MJCF's other files are in ``folder``."""
    # The other formats' readers are imported on use: they take longer than loading an osim file.
    with _building(source):
        if isinstance(root, str):
            from limbwork.formats.models._biomod import read_biomod

            model = read_biomod(root, source)
        elif root.tag == "mujoco":
            from limbwork.formats.models._mjcf import read_mjcf

            model = read_mjcf(root, folder, floating_base)
        else:
            model = _read_xml(root)
        return _set_free(model) if floating_base else model


def with_markers_of(root: Component, model: Model) -> Model:
    """As `build_model`, of an osim tree that differs from that of ``model`` in markers alone."""
    with _building(root.source):
        return reread_markers(root, model)


@contextlib.contextmanager
def _building(source: PathLike) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):  # the model refuses whatever has overflowed
            yield
    except FileError:
        raise
    except LimbworkError as error:
        raise FileError(source, str(error)) from None


def _read_xml(root: Component) -> Model:
    if root.tag in ("OpenSimDocument", "Model"):
        return read_osim(root)
    if root.tag == "mujocoinclude":
        raise root.error("this is a part of an MJCF model; name the file that includes it")
    if root.tag != "robot":
        problem = "starts neither a URDF (<robot>), MJCF (<mujoco>) nor an osim file; convert it"
        raise root.error(f"<{root.tag}> {problem}")
    if _uses_xacro(root):
        raise root.error("this still holds xacro tags; expand it, or load it as a file")
    from limbwork.formats.models._urdf import read_urdf

    return read_urdf(root)


def _uses_xacro(root: Component) -> bool:
    return bool(root.tag == "robot" and root.xpath("//*[contains(namespace-uri(), 'xacro')][1]"))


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
    # What was fixed in the world goes along, or muscles would tie the model down.
    return replace(
        model,
        bodies=tuple(bodies),
        coordinates=coordinates + model.coordinates,
        muscles=tuple(
            with_points(each, lambda point: replace(point, body=point.body or base.name))
            for each in model.muscles
        ),
        wrap_objects=tuple(replace(x, body=x.body or base.name) for x in model.wrap_objects),
        closures=tuple(
            replace(x, first=x.first or base.name, second=x.second or base.name)
            for x in model.closures
        ),
    )
