"""An .osim file as text, which is what scaling takes and gives, and how its XML is changed."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, PathLike, read_text, warn, write_text
from limbwork.errors import FileError, listed
from limbwork.formats.models import Component, Frames, build_model, settle, with_markers_of
from limbwork.model import Model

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
    # What was read from the text, which spares a changed tree most reading. It is None if the
    # caller put text and model together, and they may then differ.
    _known: Mapping[Any, Any] | None = field(default=None, init=False, compare=False)

    def save(self, path: PathLike, *, inputs: Iterable[PathLike] = ()) -> None:
        """Write it atomically, and never over one of ``inputs``."""
        write_text(path, self.text, inputs)


def read_osim(path: PathLike, *, marker_set: PathLike | None = None) -> Osim:
    """Read an .osim file. A ``marker_set`` file adds markers, and replaces those of their name."""
    text = read_text(path)
    root = Component.parse(text, path) if text.lstrip().startswith("<") else None
    if root is None or root.tag not in ("OpenSimDocument", "Model"):
        raise FileError(path, "only OpenSim models can be scaled; name an .osim file")
    if marker_set is None:
        return to_osim(root)
    unmarked = build_model(root, path)  # which brings in the markers that it keeps in other files
    document = Component.read(marker_set)
    for holder in document.xpath("self::MarkerSet | MarkerSet | Model"):
        settle(holder)
    if not (added := list(document.components("Marker"))):
        raise FileError(marker_set, "this holds no markers; name a MarkerSet file")
    model, names = next(root.components("Model")), {each.name: each for each in added}
    if repeated := [each.name for each in added if names[each.name] is not each]:
        problem = f"the last marker of each name counts, as in OpenSim: {listed(repeated)}"
        warn("repeated-names", f"{marker_set}: {problem}; keep one of each", names=repeated)
    for marker in [each for each in model.components("Marker") if each.name in names]:
        marker.getparent().remove(marker)
    objects = _child_of(_child_of(model, "MarkerSet"), "objects")
    _copy_markers(names.values(), Frames(model), objects)
    return to_osim(model, but_for_markers=unmarked)


def component_name(name: str) -> str:
    """The name as OpenSim accepts it: with ``_`` for each space, slash, ``+`` and ``*``."""
    return _NOT_IN_NAMES.sub("_", name)


def to_osim(element: Component, *, but_for_markers: Model | None = None) -> Osim:
    """Freeze the tree of an element. Sets that it kept in other files are brought into it.

    Args:
        but_for_markers: Its model from before a change to nothing but the markers.
    """
    root = element.getroottree().getroot()
    if but_for_markers:
        return pair_with(root, with_markers_of(root, but_for_markers))
    return pair_with(root, build_model(root, root.source))


def pair_with(root: Component, model: Model) -> Osim:
    """The tree, with the model that was read from it."""
    osim = Osim(root.as_file(), model, str(root.source))
    vars(osim)["_known"] = root.known
    return osim


def open_tree(osim: Osim) -> Component:
    """The Model element of a tree to edit."""
    root = Component.parse(osim.text, osim.source)
    root.known.update(osim._known or {})
    return next(root.components("Model"))


def _copy_markers(markers: Iterable[Component], frames: Frames, objects: Component) -> None:
    """Add markers to ``objects`` in the layout of its file, whichever they have themselves."""
    for marker in markers:
        body, location = frames.locate(marker)
        copy = _add_child(objects, "Marker", name=marker.name)
        if objects.version < 30501:
            _add_child(copy, "body", body or "ground")
        else:
            socket = "socket_parent_frame" + "_connectee_name" * (objects.version < 30517)
            _add_child(copy, socket, f"/bodyset/{body}" if body else "/ground")
        _add_child(copy, "location", _spelled(location))
        _add_child(copy, "fixed", str(marker.flag("fixed")).lower())


def marker_set_text(osim: Osim) -> str:
    """The model's markers as a MarkerSet file."""
    model, (root, objects) = open_tree(osim), _new_set("MarkerSet")
    _copy_markers(model.components("Marker"), Frames(model), objects)
    return root.as_file()


def scale_set_text(factors: Mapping[str, Floats]) -> str:
    """Each body's factors as a ScaleSet file."""
    root, objects = _new_set("ScaleSet")
    for body, values in factors.items():
        scale = _add_child(objects, "Scale")
        _add_child(scale, "scales", _spelled(values))
        _add_child(scale, "segment", body)
        _add_child(scale, "apply", "true")
    return root.as_file()


def _new_set(tag: str) -> tuple[Component, Component]:
    root = Component.parse('<OpenSimDocument Version="40000"/>', tag)
    return root, _add_child(_add_child(root, tag), "objects")


def _add_child(
    parent: Component, tag: str, text: str | None = None, **attributes: str
) -> Component:
    """Append an element on a line of its own."""
    child = parent.makeelement(tag, attributes)
    depth = sum(1 for _ in parent.iterancestors())
    child.text, child.tail = text, "\n" + "\t" * depth
    if len(parent):
        parent[-1].tail = child.tail + "\t"
    else:
        parent.text = child.tail + "\t"
    parent.append(child)
    return child


def _child_of(parent: Component, tag: str) -> Component:
    """The child of that tag, which is added if there is none."""
    child = next(parent.iterchildren(tag), None)
    return _add_child(parent, tag) if child is None else child


def _spelled(values: ArrayLike) -> str:
    """Numbers with every digit that they need to read back."""
    floats = values if isinstance(values, list) else np.ravel(values).tolist()
    return " ".join([repr(float(each) + 0.0).removesuffix(".0") for each in floats])


def set_numbers(element: Component, tag: str, values: ArrayLike) -> None:
    """Set a property. Comments inside it stay."""
    child = _child_of(element, tag)
    child.text = _spelled(values)
    for comment in child:
        comment.tail = None


def multiply(element: Component, tag: str, factors: Floats | float, *default: float) -> None:
    """Multiply a property, which has the ``default`` value if it is absent."""
    values = element.floats(tag, *default)
    each = factors.tolist() if isinstance(factors, np.ndarray) else [float(factors)] * len(values)
    scaled = [value * factor for value, factor in zip(values, each, strict=True)]
    if not all(map(math.isfinite, scaled)):
        raise element.error(f"{tag} of {element.label} overflows; check its lengths")
    if scaled != values:
        set_numbers(element, tag, scaled)


def multiply_function(owner: Component, tag: str, factor: float) -> None:
    """Multiply the function in a property, by way of a MultiplierFunction as OpenSim does."""
    function = owner.function_element(tag)
    if function is None or factor == 1:
        return
    if function.tag != "MultiplierFunction":
        inner, function = function, function.makeelement("MultiplierFunction")
        if inner.get("name") == tag:
            function.set("name", inner.attrib.pop("name"))
        function.tail = inner.tail
        inner.getparent().replace(inner, function)
        _add_child(function, "function").append(inner)
    multiply(function, "scale", factor, 1)
