"""biorbd's bioMod format, versions 1 to 4."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from transforms3d.axangles import axangle2mat

from limbwork._core import Floats, PathLike
from limbwork.errors import listed, unknown_name
from limbwork.formats._complaints import warn_in
from limbwork.formats.models._biomod_words import Words
from limbwork.model import (
    Body,
    Coordinate,
    Marker,
    Model,
    Motion,
    PassedOver,
    Role,
    check_coordinate_count,
    rigid_pose,
)

_AXES = dict(zip("xyz", np.eye(3), strict=True))
_DEFAULT_MASS = 1e-8
_FRAME_BLOCKS = ("imu", "mimu", "customrt")
_OTHER_BLOCKS = (
    *("contact", "loopconstraint", "actuator", "musclegroup", "muscle", "viapoint"),
    *("wrapping", "ligament", "passivetorque", "softcontact"),
)
_ROLES: dict[str, Role] = {"softcontact": "force", "loopconstraint": "constraint"}
# A segment's keys for drawing, with the number of words that follow each.
_MESH_KEYS = {"meshrt": 7, "meshfile": 1}
_MESH_KEYS |= dict.fromkeys(("mesh", "patch", "meshcolor", "meshscale"), 3)
_TOP_KEYS = ("segment", "marker", "gravity", "variables", *_FRAME_BLOCKS, *_OTHER_BLOCKS)
_SEGMENT_KEYS = (
    *("parent", "RT", "RTinMatrix", "translations", "rotations", "mass", "com", "CenterOfMass"),
    *("inertia", "InertiaMatrix", "inertia_xxyyzz", "jointdampings", "endsegment"),
)
_MARKER_KEYS = ("parent", "position", "axesToRemove", "endmarker")


def read_biomod(text: str, source: PathLike) -> Model:
    """The model in the text of a bioMod file."""
    words = Words(text, source)
    if not any(word.lower() == "version" for word in words):
        raise words.error("found no 'version' line, as a bioMod has, and no XML, as URDF and osim")
    stated = words.word("the version")
    if not (version := re.match(r"\+?0*([1-4])(?!\d)", stated)):
        raise words.error(f"bioMod version '{stated[:20]}' is not supported, only 1 to 4")

    bodies: dict[str, Body] = {}
    coordinates: list[Coordinate] = []
    markers, passed_over, gravity = [], [], np.array([0.0, 0.0, -9.81])
    for word in words:
        key = word.lower()
        if key == "segment":
            body, own, drawn = _read_segment(words, bodies, rt_in_matrix=version[1] in "12")
            bodies[body.name] = body
            coordinates += own
            check_coordinate_count(len(coordinates))
            passed_over += [PassedOver("mesh", body.name)] * drawn
        elif key == "marker":
            markers.append(_read_marker(words, bodies))
        elif key == "gravity":
            gravity = words.numbers(word, 3)
        elif key == "variables":
            _read_variables(words)
        elif key == "mesh_folder_prefix":
            words.word("a folder")
        elif key in _FRAME_BLOCKS or key in _OTHER_BLOCKS:
            passed_over.append(_pass_over(words, key))
        else:
            words.stray(word, _TOP_KEYS)
    if not bodies:
        raise words.error("there is no segment; a model needs at least one")
    words.warn_of_strays()
    if soft := [f"{x.name} ({x.kind})" for x in passed_over if x.role == "force"]:
        problem = f"biorbd's dynamics have the forces of {listed(soft)}, but those are not modelled"
        remedy = "where they touch the ground, pass their forces as loads"
        warn_in(source, "forces-not-modelled", f"{problem}; {remedy}", forces=soft)
    coordinates.sort(key=lambda each: each.dof is None)  # every quaternion's w goes to the end
    return Model(
        bodies=tuple(bodies.values()),
        coordinates=tuple(coordinates),
        markers=tuple(markers),
        gravity=gravity,
        name=Path(source).stem,
        passed_over=tuple(passed_over),
    )


def _read_segment(
    words: Words, earlier: dict[str, Body], *, rt_in_matrix: bool
) -> tuple[Body, list[Coordinate], bool]:
    """A segment's body, its coordinates, and whether it has a mesh."""
    if (name := words.word("the segment's name")) in earlier:
        raise words.error(f"two segments are named '{name}'; rename one")
    body: dict[str, Any] = {"mass": _DEFAULT_MASS}
    slides, turns, drawn, ranges, dampings = "", "", False, np.empty((0, 2)), np.empty(0)
    for word in words.block(f"segment '{name}'", "endsegment"):
        key, dofs = word.lower(), len(slides) + (3 if turns == "q" else len(turns))
        if key == "parent":
            body["parent"] = _read_segment_parent(words, name, earlier)
        elif key == "translations":
            slides = _read_letters(words, word, "[xyz]{1,3}")
        elif key == "rotations":
            turns = _read_letters(words, word, "[xyz]{1,3}|q")
        elif key == "rtinmatrix":
            rt_in_matrix = bool(int(words.numbers(word, 1)[0]))
        elif key == "rt":
            body["mount"] = _read_matrix(words, name) if rt_in_matrix else _read_euler(words)
        elif key == "mass":
            body["mass"] = words.numbers(word, 1).item()
        elif key in ("com", "centerofmass"):
            body["center_of_mass"] = words.numbers(word, 3)
        elif key in ("inertia", "inertiamatrix", "inertia_xxyyzz"):
            if "inertia" in body:
                raise words.error(f"segment '{name}' has two inertias; remove one")
            given = words.numbers(word, 3 if key == "inertia_xxyyzz" else 9)
            lower = np.diag(given) if len(given) == 3 else np.tril(given.reshape(3, 3))
            body["inertia"] = lower + np.tril(lower, -1).T  # biorbd reads only the lower half
        elif key in ("ranges", "rangesq"):
            ranges = words.numbers(word, 2 * (dofs + (turns == "q")), finite=False).reshape(-1, 2)
        elif key in ("rangesqdot", "rangesqddot"):
            words.numbers(word, 2 * dofs, finite=False)
        elif key == "jointdampings":
            dampings = words.numbers(word, dofs)
        elif key in _MESH_KEYS:
            drawn |= key in ("mesh", "meshfile")
            _skip(words, word, _MESH_KEYS[key], _SEGMENT_KEYS)
        else:
            words.stray(word, _SEGMENT_KEYS)

    motions, made = _joints(name, slides, turns)
    if len(ranges) not in (0, len(made)) or len(dampings) not in (0, len(made) - (turns == "q")):
        problem = "ranges and jointdampings must come after translations and rotations"
        raise words.error(f"in segment '{name}', {problem}")
    for i, damping in enumerate(dampings.tolist()):
        made[i] = replace(made[i], damping=damping)
    for i, (low, high) in enumerate(np.sort(ranges).tolist()):
        if made[i].kind != "quaternion":
            default, clamped = min(max(0.0, low), high), bool(np.isfinite([low, high]).any())
            made[i] = replace(made[i], default=default, lower=low, upper=high, clamped=clamped)
    return Body(name, motions=tuple(motions), **body), made, drawn


def _joints(segment: str, slides: str, turns: str) -> tuple[list[Motion], list[Coordinate]]:
    motions, made, stems = [], [], []
    for i, letter in enumerate(slides + turns.removeprefix("q")):
        slide = i < len(slides)
        stems.append(stem := f"{segment}_{'Trans' if slide else 'Rot'}{letter.upper()}")
        name = f"{stem}_{stems.count(stem)}" if stems.count(stem) > 1 else stem
        made.append(Coordinate(name, "translational" if slide else "rotational"))
        motions.append(Motion("slide" if slide else "turn", (name,), _AXES[letter]))
    if turns == "q":
        made += [Coordinate(f"{segment}_Quat{letter}", "quaternion") for letter in "XYZ"]
        made.append(Coordinate(f"{segment}_QuatW", "quaternion", default=1.0, dof=None))
        motions.append(Motion("ball", tuple(each.name for each in made[-4:])))
    return motions, made


def _pass_over(words: Words, key: str) -> PassedOver:
    name = "" if key == "loopconstraint" else words.word(f"the name of the {key}")
    closers = [f"end{x}" for x in (key, *(_FRAME_BLOCKS if key in _FRAME_BLOCKS else ()))]
    for _ in words.block(f"{key} '{name}'" if name else key, *closers):
        pass
    return PassedOver(key, name, _ROLES.get(key, "other"))


def _skip(words: Words, word: str, count: int, keys: tuple[str, ...]) -> None:
    for _ in range(count):
        if words.word(f"a value of {word}").lower() in map(str.lower, keys):
            raise words.error(f"{word} takes {count} values; some are missing")


def _read_segment_parent(words: Words, segment: str, earlier: dict[str, Body]) -> str | None:
    if (name := words.word("a parent")) in earlier:
        return name
    if name.lower() != "root" and words.may_warn("unknown-parent"):
        problem = f"'{segment}' hangs from the ground, as in biorbd, for its parent is no earlier"
        problem += f" segment: {unknown_name('parent', name, [*earlier, 'root'])}"
        words.warn("unknown-parent", problem, segment=segment, parent=name)
    return None


def _read_marker_parent(words: Words, earlier: dict[str, Body]) -> str | None:
    name = words.word("a parent")
    if name not in earlier and name.lower() != "root":
        problem = unknown_name("parent", name, [*earlier, "root"])
        raise words.error(f"a parent must be an earlier segment, or root for the world: {problem}")
    return name if name in earlier else None


def _read_letters(words: Words, key: str, pattern: str) -> str:
    letters = words.word(f"the axes of {key}")
    if not re.fullmatch(pattern, letters.lower()):
        raise words.error(f"{key} takes up to three axes such as xyz, not '{letters[:20]}'")
    return letters.lower()


def _read_euler(words: Words) -> Floats:
    key = "RT as three angles, three axes and a position (for a matrix, put RTinMatrix 1 first)"
    angles, rotation = words.numbers(key, 3), np.eye(3)
    for angle, letter in zip(angles, _read_letters(words, key, "[xyz]{3}"), strict=True):
        rotation = rotation @ axangle2mat(_AXES[letter], angle)
    return rigid_pose(rotation, words.numbers("the position of RT", 3))


def _read_matrix(words: Words, segment: str) -> Floats:
    key = "RT as a matrix (for angles, put RTinMatrix 0 first)"
    pose = words.numbers(key, 16).reshape(4, 4)
    rotation = pose[:3, :3]
    if (pose[3] != (0, 0, 0, 1)).any() or not abs((rotation**2).sum() - 3) <= 1e-4:
        raise words.error("RT must be a rotation and a position, row by row, and end in 0 0 0 1")
    if np.abs(rotation @ rotation.T - np.eye(3)).max() > 1e-3 or np.linalg.det(rotation) < 0:
        problem = f"the RT of '{segment}' skews or mirrors; it is used as written"
        words.warn("skewed-frame", problem, segment=segment)
    return pose


def _read_marker(words: Words, bodies: dict[str, Body]) -> Marker:
    name, parents, position, removed = words.word("the marker's name"), [], np.zeros(3), ""
    for word in words.block(f"marker '{name}'", "endmarker"):
        if word.lower() == "parent":
            parents.append(_read_marker_parent(words, bodies))
        elif word.lower() == "position":
            position = words.numbers(word, 3)
        elif word.lower() == "axestoremove":
            removed = _read_letters(words, word, "[xyz]{1,3}")
        elif word.lower() in ("technical", "anatomical"):
            _skip(words, word, 1, _MARKER_KEYS)
        else:
            words.stray(word, _MARKER_KEYS)
    if not parents:
        raise words.error(f"marker '{name}' needs a parent")
    return Marker(name, parents[-1], position * [letter not in removed for letter in "xyz"])


def _read_variables(words: Words) -> None:
    for name in words.block("variables", "endvariables"):
        if not name.startswith("$"):
            words.stray(name, ("endvariables", "segment"))
        elif name in words.variables:
            raise words.error(f"variable {name} is defined twice; remove one")
        else:
            words.variables[name] = float(words.numbers(name, 1)[0])
