"""An .osim file as text, which is what scaling takes and gives, and the sets that go with it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from limbwork._core import Floats, PathLike, read_text, write_text
from limbwork.errors import FileError
from limbwork.formats.models import Component, Frames, build_model
from limbwork.model import Model
from limbwork.scaling._edit import add_child, child_of, spelled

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
    root = Component.parse(text, path) if text.lstrip().startswith("<") else None
    if root is None or root.tag not in ("OpenSimDocument", "Model"):
        raise FileError(path, "only OpenSim models can be scaled; name an .osim file")
    osim = to_osim(root)  # which brings in the markers that it keeps in other files
    return osim if marker_set is None else to_osim(_with_markers(root, marker_set))


def component_name(name: str) -> str:
    """The name as OpenSim accepts it: with ``_`` for each space, slash, ``+`` and ``*``."""
    return _NOT_IN_NAMES.sub("_", name)


def to_osim(element: Component) -> Osim:
    """Freeze the tree of an element. Sets that it kept in other files are brought into it."""
    root = element.getroottree().getroot()
    model = build_model(root, root.source)
    return Osim(root.as_file(), model, str(root.source))


def open_tree(osim: Osim) -> Component:
    """The Model element of a tree to edit."""
    return next(Component.parse(osim.text, osim.source).components("Model"))


def _with_markers(root: Component, path: PathLike) -> Component:
    model, source = next(root.components("Model")), Component.read(path)
    if not (added := list(source.components("Marker"))):
        raise FileError(path, "this holds no markers; name a MarkerSet file")
    names = {each.name for each in added}
    for marker in [each for each in model.components("Marker") if each.name in names]:
        marker.getparent().remove(marker)
    _copy_markers(added, Frames(model), child_of(child_of(model, "MarkerSet"), "objects"))
    return model


def _copy_markers(markers: Iterable[Component], frames: Frames, objects: Component) -> None:
    """Add markers to ``objects`` in the layout of its file, whichever they have themselves."""
    for marker in markers:
        body, location = frames.locate(marker)
        copy = add_child(objects, "Marker", name=marker.name)
        if objects.version < 30501:
            add_child(copy, "body", body or "ground")
        else:
            socket = "socket_parent_frame" + "_connectee_name" * (objects.version < 30517)
            add_child(copy, socket, f"/bodyset/{body}" if body else "/ground")
        add_child(copy, "location", spelled(location))
        add_child(copy, "fixed", str(marker.flag("fixed")).lower())


def marker_set_text(osim: Osim) -> str:
    """The model's markers as a MarkerSet file."""
    model, (root, objects) = open_tree(osim), _new_set("MarkerSet")
    _copy_markers(model.components("Marker"), Frames(model), objects)
    return root.as_file()


def scale_set_text(factors: Mapping[str, Floats]) -> str:
    """Each body's factors as a ScaleSet file."""
    root, objects = _new_set("ScaleSet")
    for body, values in factors.items():
        scale = add_child(objects, "Scale")
        add_child(scale, "scales", spelled(values))
        add_child(scale, "segment", body)
        add_child(scale, "apply", "true")
    return root.as_file()


def _new_set(tag: str) -> tuple[Component, Component]:
    root = Component.parse('<OpenSimDocument Version="40000"/>', tag)
    return root, add_child(add_child(root, tag), "objects")
