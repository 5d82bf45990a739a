"""An .osim file as text, which is what scaling takes and gives, and the sets that go with it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from lxml import etree

from limbwork._core import Floats, PathLike, read_text, write_text
from limbwork.errors import FileError
from limbwork.formats import Element, blaming, parse_xml, read_xml, xml_text
from limbwork.formats.models import Frames, components, flag_of, name_of, numbers_of, osim_model
from limbwork.model import Model
from limbwork.scaling._edit import add_child, child_of, spelled

_LAYOUT_4 = 40000
# What OpenSim's ComponentPath forbids, and what XML can't hold.
_NOT_IN_NAMES = re.compile(r"[ +*/\\\0-\f\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, eq=False, repr=False)
class Osim:
    """An OpenSim model with all that its file holds, muscles and meshes included.

    Attributes:
        text: The XML.
        model: The rigid-body model that `limbwork.load_model` reads from it.
        source: The file that it came from, for messages.
    """

    text: str
    model: Model
    source: str

    def save(self, path: PathLike, *, inputs: Iterable[PathLike] = ()) -> None:
        """Write it atomically, and never over one of ``inputs``."""
        write_text(path, self.text, inputs)


def read_osim(path: PathLike, *, marker_set: PathLike | None = None) -> Osim:
    """Read an .osim file. A ``marker_set`` file adds markers, and replaces those of their name."""
    text = read_text(path)
    root = parse_xml(text, path) if text.lstrip().startswith("<") else None
    if root is None or root.tag not in ("OpenSimDocument", "Model"):
        raise FileError(path, "only OpenSim models can be scaled; name an .osim file")
    osim = to_osim(root, str(path))
    if marker_set is None:
        return osim
    _merge_markers(root, marker_set)
    return to_osim(root, str(path))


def component_name(name: str) -> str:
    """The name as OpenSim accepts it: with ``_`` for each space, slash, ``+`` and ``*``."""
    return _NOT_IN_NAMES.sub("_", name)


def to_osim(root: Element, source: str) -> Osim:
    """Freeze a tree. Sets that it kept in other files are brought into it."""
    model = osim_model(root, source)
    return Osim(xml_text(root), model, source)


def open_tree(osim: Osim) -> tuple[Element, Element]:
    """A tree to edit: its root, and its Model element."""
    root = parse_xml(osim.text, osim.source)
    return root, _model_element(root)


def _model_element(root: Element) -> Element:
    return root if root.tag == "Model" else root.find("Model")


def _merge_markers(root: Element, path: PathLike) -> None:
    model, source = _model_element(root), read_xml(path)
    if not (added := list(components(source, "Marker"))):
        raise FileError(path, "this holds no markers; name a MarkerSet file")
    names = {name_of(each) for each in added}
    for marker in [each for each in components(model, "Marker") if name_of(each) in names]:
        marker.getparent().remove(marker)
    frames, objects = Frames(model), child_of(child_of(model, "MarkerSet"), "objects")
    version = root.get("Version", "").strip()[:20]
    with blaming(path):
        for marker in added:
            _add_marker(objects, marker, frames, int(version) if version.isdecimal() else 0)


def _add_marker(objects: Element, marker: Element, frames: Frames, version: int) -> None:
    """Copy a marker in the layout of ``version``, whichever it has itself."""
    body, pose = frames.place(frames.target(marker, "parent_frame"))
    location = pose[:3, :3] @ numbers_of(marker, "location", 0, 0, 0) + pose[:3, 3]
    copy, path = add_child(objects, "Marker", name=name_of(marker)), f"/bodyset/{body}"
    if version < 30501:
        add_child(copy, "body", body or "ground")
    else:
        socket = "socket_parent_frame" + "_connectee_name" * (version < 30517)
        add_child(copy, socket, path if body else "/ground")
    add_child(copy, "location", spelled(location))
    add_child(copy, "fixed", str(flag_of(marker, "fixed")).lower())


def marker_set_text(osim: Osim) -> str:
    """The model's markers as a MarkerSet file."""
    model, (root, objects) = open_tree(osim)[1], _new_set("MarkerSet")
    frames = Frames(model)
    for marker in components(model, "Marker"):
        _add_marker(objects, marker, frames, _LAYOUT_4)
    return xml_text(root)


def scale_set_text(factors: Mapping[str, Floats]) -> str:
    """Each body's factors as a ScaleSet file."""
    root, objects = _new_set("ScaleSet")
    for body, values in factors.items():
        scale = add_child(objects, "Scale")
        add_child(scale, "scales", spelled(values))
        add_child(scale, "segment", body)
        add_child(scale, "apply", "true")
    return xml_text(root)


def _new_set(tag: str) -> tuple[Element, Element]:
    root = etree.Element("OpenSimDocument", Version=str(_LAYOUT_4))
    return root, add_child(add_child(root, tag), "objects")
