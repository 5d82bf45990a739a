"""Chain files: YAML or JSON, one entry for each limb."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic

from limbwork._core import AXES, PathLike, warn
from limbwork.errors import FileError, LimbworkError, unknown_name
from limbwork.formats import load_model
from limbwork.formats.config import Section, check_version, load_config
from limbwork.seqik._chain import SIDES, BodyFrame, Chain, Joint, Vector, require_distinct
from limbwork.seqik._from_model import chain_from_model

_SHIPPED = Path(__file__).parent / "data"


def _spell_out(axis: Any) -> Any:
    if not isinstance(axis, str):
        return axis
    name = axis.strip().lower().removeprefix("+")
    if name not in AXES:
        raise ValueError(unknown_name("axis", axis, AXES))
    return AXES[name].tolist()


def _without_version(data: Any) -> Any:
    if not isinstance(data, dict) or not data.keys() - {"version"}:
        raise ValueError("there is no limb; give each a name, with its keypoints and joints")
    check_version(data)
    return {name: limb for name, limb in data.items() if name != "version"}


_Direction = Annotated[Vector, pydantic.BeforeValidator(_spell_out)]
_Limit = Annotated[float, pydantic.Field(allow_inf_nan=True)]


class _Joint(Section):
    """A hinge. Turns are right-handed, about moving axes, in the order listed.

    Attributes:
        name: A name that no other joint in the file has.
        axis: `x`, `-y` and the like, or three numbers, in the base's axes with every angle at zero.
        stage: The segment that it helps to place, from 1. A roll belongs to the stage after the
            segment that it spins, because only the next keypoint shows it.
        lower, upper: One of its limits. Without them the angle goes on past a full turn.
        initial: The angle from which the first frame starts.
        pivot: A point on its axis, from the start of its segment and in lengths of that segment.
    """

    name: str
    axis: _Direction
    stage: int
    lower: _Limit | None = None
    upper: _Limit | None = None
    initial: float = 0.0
    pivot: Vector = (0.0, 0.0, 0.0)


class _BodyFrame(Section):
    """Three markers on the trunk.

    Attributes:
        left, right: The marker on that side. The y axis runs from right to left.
        front, back, above, below: The third marker, if it lies on this side of that line. Give just
            one of the four.
    """

    left: str
    right: str
    front: str | None = None
    back: str | None = None
    above: str | None = None
    below: str | None = None


class _Limb(Section):
    """One entry of a chain file.

    Attributes:
        keypoints: Their names, the base first.
        joints: A list of joints, in the order in which they turn.
        segment_lengths: One for each stage, or `estimate` for the medians of the data. By default
            they are the URDF's, the template's, or else estimated.
        directions: Where each segment points with every angle at zero; by default along `-z`.
        length_unit: Such as `m` or `mm`; by default that of the data.
        angle_unit: `rad` or `deg`, for the limits, `initial` and `hold_within`.
        hold_within: An angle is held while its segment or the target is this close to its axis,
            where noise would spin it.
        template: `{keypoint: [x, y, z]}` on a standard body, to align the limb to.
        body_frame: Three markers on the trunk that give the base's axes; by default those are the
            data's.
        urdf: A model, from this file's folder, in place of `joints`, `directions` and
            `length_unit`.
        stages: With `urdf`, for each keypoint after the base, the joints that bring it to its
            marker.
        links: With `urdf`, the link that carries each keypoint; by default the one of the same
            name.
        offsets: With `urdf`, `{keypoint: [x, y, z]}` in its link's frame, for those that are not at
            its origin.
        base_link: With `urdf`, the link whose axes the data have; by default the root.
    """

    keypoints: tuple[str, ...]
    joints: tuple[_Joint, ...] = ()
    segment_lengths: tuple[float, ...] | Literal["estimate"] | None = None
    directions: tuple[_Direction, ...] = ()
    length_unit: str = ""
    angle_unit: Literal["rad", "deg"] = "rad"
    hold_within: float = 0.0
    template: dict[str, Vector] | None = None
    body_frame: _BodyFrame | None = None
    urdf: str | None = None
    stages: tuple[tuple[str, ...], ...] = ()
    links: tuple[str, ...] = ()
    offsets: dict[str, Vector] | None = None
    base_link: str | None = None


_FILE: Any = Annotated[dict[str, _Limb], pydantic.BeforeValidator(_without_version)]


def load_chains(path: PathLike, *, limbs: Sequence[str] = ()) -> dict[str, Chain]:
    """Read the limbs of a YAML or JSON file, by name: all of them, or those in ``limbs``.

    "mouse_forelimb", "human_arm" and "fly" name the files that come with the library.
    """
    file = _locate(path)
    chains: dict[str, Chain] = {}
    for name, limb in load_config(file, _FILE).items():
        try:
            chains[name] = _build_chain(limb, file.parent)
            require_distinct("joints", [j for chain in chains.values() for j in chain.joint_names])
        except LimbworkError as error:
            raise FileError(file, str(error), name) from None
        for joint in limb.joints if limb.angle_unit == "rad" else ():
            if any(4 * math.pi < abs(limit or 0) <= 360 for limit in (joint.lower, joint.upper)):
                warn(
                    "angle-unit",
                    f"{file}: the limits of '{joint.name}' look like degrees, but are read as "
                    "radians; for degrees, give the limb 'angle_unit: deg'",
                    path=str(file),
                    joint=joint.name,
                )
    for name in limbs:
        if name not in chains:
            raise FileError(file, unknown_name("limb", name, chains))
    return {name: chains[name] for name in limbs or chains}


def _locate(path: PathLike) -> Path:
    file = Path(path)
    if file.suffix or file.name != str(path) or file.is_file():
        return file
    shipped = {each.stem: each for each in sorted(_SHIPPED.glob("*.yaml"))}
    if file.name not in shipped:
        raise FileError(path, "no such file, and an " + unknown_name("chain", path, shipped))
    return shipped[file.name]


def _build_chain(limb: _Limb, folder: Path) -> Chain:
    radians = math.radians if limb.angle_unit == "deg" else float
    own = {"joints", "directions", "length_unit"}
    of_urdf = {"stages", "links", "offsets", "base_link"}
    if stray := sorted(limb.model_fields_set & (own if limb.urdf else of_urdf)):
        raise LimbworkError(
            f"'{stray[0]}' is for a limb {'without' if limb.urdf else 'with'} a 'urdf'; give "
            "either 'joints', or 'urdf' and 'stages'"
        )
    if limb.urdf:
        model, places = load_model(folder / limb.urdf), limb.model_dump(include=of_urdf)
        chain = chain_from_model(model, limb.keypoints, **places)
    else:
        joints = tuple(_build_joint(joint, radians) for joint in limb.joints)
        chain = Chain(
            limb.keypoints, joints, directions=limb.directions, length_unit=limb.length_unit
        )
    template = _template_points(limb)
    lengths = chain.segment_lengths if limb.segment_lengths is None else limb.segment_lengths
    if lengths is None and template:
        lengths = tuple(math.dist(*ends) for ends in itertools.pairwise(template))
    return replace(
        chain,
        segment_lengths=None if lengths == "estimate" else lengths,
        hold_within=radians(limb.hold_within),
        template=template,
        body_frame=_build_body_frame(limb.body_frame) if limb.body_frame else None,
    )


def _build_joint(joint: _Joint, radians: Callable[[float], float]) -> Joint:
    lower = -math.inf if joint.lower is None else radians(joint.lower)
    upper = math.inf if joint.upper is None else radians(joint.upper)
    initial = radians(joint.initial)
    return Joint(joint.name, joint.axis, joint.stage, lower, upper, initial, pivot=joint.pivot)


def _template_points(limb: _Limb) -> tuple[Vector, ...] | None:
    if limb.template is None:
        return None
    for name in limb.keypoints:
        if name not in limb.template:
            raise LimbworkError("template: " + unknown_name("keypoint", name, limb.template))
    return tuple(limb.template[name] for name in limb.keypoints)


def _build_body_frame(body: _BodyFrame) -> BodyFrame:
    sides = [side for side in SIDES if getattr(body, side)]
    if len(sides) != 1:
        raise LimbworkError(f"body_frame needs left, right and just one of {', '.join(SIDES)}")
    return BodyFrame(body.left, body.right, getattr(body, sides[0]), sides[0])
