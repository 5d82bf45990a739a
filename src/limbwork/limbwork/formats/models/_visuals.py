"""The shapes of a URDF's links or MJCF's bodies, which the model itself passes over."""

import contextlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats, PathLike
from limbwork.errors import FileError
from limbwork.formats._xml import Element
from limbwork.formats.models._load import parse_description, read_description
from limbwork.formats.models._xacro import find_package


class Visual(NamedTuple):
    """A "box", "cylinder" or "sphere" with its (3,) extent, or a mesh's file with its scale."""

    link: str
    shape: str | Path
    size: Floats
    pose: Floats  # in the link's frame
    color: Floats | None  # red, green and blue, from 0 to 1


def read_visuals(
    source: PathLike, text: str | None = None, xacro_arguments: str = ""
) -> tuple[list[Visual], list[str]]:
    """A model's visuals, and why any others are left out. Given its ``text``, no file is opened."""
    from limbwork.formats.models._mjcf_visuals import read_geoms
    from limbwork.formats.models._urdf import urdf_numbers, urdf_origin

    if text is None:
        robot = read_description(source, xacro_arguments)[0]
    else:
        robot = parse_description(text, source)
    if isinstance(robot, str):
        return [], []
    if robot.tag == "mujoco":
        geoms, left_out = read_geoms(robot, Path(source).parent if text is None else None)
        return [Visual(*each) for each in geoms], left_out
    palette = {each.get("name"): each.find("color") for each in robot.iterchildren("material")}
    visuals, faults = [], []
    for visual in robot.iterfind("link/visual"):
        link, color = visual.getparent().name, visual.find("material/color")
        if color is None and (material := visual.find("material")) is not None:
            color = palette.get(material.get("name"))
        try:
            stated = color is not None and "rgba" in color.attrib
            rgb = urdf_numbers(color, "rgba", 0, 0, 0, 1)[:3].clip(0, 1) if stated else None
            shape, size = _geometry(visual, Path(source) if text is None else None)
            visuals.append(Visual(link, shape, size, urdf_origin(visual), rgb))
        except FileError as error:
            faults.append(f"link '{link}': {error.problem}")
    return visuals, faults


def _geometry(visual: Element, path: Path | None) -> tuple[str | Path, Floats]:
    from limbwork.formats.models._urdf import urdf_numbers

    element = visual.find("geometry/*")
    kind = "" if element is None else element.tag
    if kind == "box":
        return kind, urdf_numbers(element, "size", 0, 0, 0)
    if kind in ("cylinder", "sphere"):
        across = 2 * urdf_numbers(element, "radius")[0]
        length = across if kind == "sphere" else urdf_numbers(element, "length")[0]
        return kind, np.array([across, across, length])
    if kind != "mesh":
        raise visual.error("its shape is no box, cylinder, sphere or mesh")
    name = element.get("filename", "")
    file = path and path.parent / name.removeprefix("file://")
    if path and name.startswith("package://"):
        package, _, rest = name.removeprefix("package://").partition("/")
        with contextlib.suppress(LookupError):
            file = Path(find_package(package, path), rest)
    if file is None or not file.is_file():
        raise element.error(f"the mesh {name} was not found")
    return file, urdf_numbers(element, "scale", 1, 1, 1)
