"""What ``limbwork info`` prints for a model."""

import collections
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from limbwork._core import PathLike
from limbwork.errors import listed
from limbwork.formats.models._load import build_model, read_description
from limbwork.formats.models._xacro import Arguments
from limbwork.model import UNIT_OF_KIND, Body, Coordinate, Model, depth_first

_FORMATS = {"robot": "URDF", "mujoco": "MJCF"}
_MOST_NAMES = 6
_DEEPEST_INDENT = 30


def describe_model_file(path: PathLike, xacro_arguments: Arguments = None) -> str:
    """As `describe_model`, and the format that the file's content was taken for."""
    root, source = read_description(path, xacro_arguments)
    title, *lines = describe_model(build_model(root, source, folder=Path(path).parent))
    format = "bioMod" if isinstance(root, str) else _FORMATS.get(root.tag, "osim")
    return "\n".join([title, f"format       {format}{', from xacro' * (source != path)}", *lines])


def describe_model(model: Model) -> Iterator[str]:
    """Lines on a model's tree, coordinates, masses and markers, and on what was passed over."""
    free = len(model.reduced().dof_names)
    yield f"model        {model.name}"
    yield f"mass         {model.total_mass:.6g} kg in {len(model.bodies)} bodies"
    yield f"gravity      {' '.join(f'{x:g}' for x in model.gravity)} m/s²"
    dofs = f"{len(model.dof_names)} degrees of freedom, {free} of them independent"
    yield f"coordinates  {len(model.coordinates)} ({dofs})"
    names = f": {', '.join(model.marker_names)}" if model.markers else ""
    yield f"markers      {len(model.markers)}{names}"
    if model.unenforced:
        yield f"not enforced {listed(model.unenforced, _MOST_NAMES)}"

    depths: dict[str | None, int] = {None: -1}
    rows = []
    for body in depth_first(model.bodies):
        depths[body.name] = depths[body.parent] + 1
        indent = " " * min(depths[body.name], _DEEPEST_INDENT)
        rows.append((indent + body.name, f"{body.mass:.6g}", _moved_by(body)))
    yield from _table(("body", "mass (kg)", "moved by"), rows)

    leaders = {each.dependent: each.independent for each in model.couplers}
    settings = [_settings(each, leaders.get(each.name)) for each in model.coordinates]
    yield from _table(("coordinate", "unit", "default", "range", "notes"), settings)

    kinds = collections.defaultdict(list)
    for each in model.passed_over:
        kinds[each.kind].append(each.name)
    some = {kind: listed(filter(None, dict.fromkeys(x)), _MOST_NAMES) for kind, x in kinds.items()}
    skipped = [(kind, str(len(named)), some[kind]) for kind, named in kinds.items()]
    yield from _table(("passed over", "count", "names"), skipped)


def _moved_by(body: Body) -> str:
    names = dict.fromkeys(name for motion in body.motions for name in motion.coordinates)
    return ", ".join(names) or f"welded to {body.parent or 'the world'}"


def _settings(coordinate: Coordinate, leader: str | None) -> tuple[str, ...]:
    notes = {
        "clamped": coordinate.clamped,
        "locked": coordinate.locked,
        f"follows {leader}": leader is not None,
        f"damping {coordinate.damping:g}": coordinate.damping != 0,
        f"armature {coordinate.armature:g}": coordinate.armature != 0,
    }
    bounded = math.isfinite(coordinate.lower) or math.isfinite(coordinate.upper)
    return (
        coordinate.name,
        UNIT_OF_KIND.get(coordinate.kind, coordinate.kind),
        f"{coordinate.default:.4g}",
        f"{coordinate.lower:.4g} to {coordinate.upper:.4g}" if bounded else "any",
        ", ".join(note for note, holds in notes.items() if holds),
    )


def _table(titles: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> Iterator[str]:
    if rows:
        widths = [max(map(len, column)) for column in zip(titles, *rows, strict=True)]
        yield ""
        for row in (titles, *rows):
            yield "  ".join(x.ljust(n) for x, n in zip(row, widths, strict=True)).rstrip()
