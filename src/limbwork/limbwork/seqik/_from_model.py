"""A chain cut out of a URDF, or of any other model."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import as_floats
from limbwork.errors import LimbworkError, unknown_name
from limbwork.kinematics import body_jacobians, body_poses
from limbwork.model import Model, Motion
from limbwork.seqik._chain import Chain, Joint, require_distinct

_STILL = 1e-6  # of the limb's length for each radian; files round their numbers


def chain_from_model(
    model: Model,
    keypoints: Sequence[str],
    stages: Sequence[Sequence[str]],
    *,
    links: Sequence[str] = (),
    offsets: Mapping[str, ArrayLike] | None = None,
    base_link: str | None = None,
) -> Chain:
    """The chain, in metres, whose angles are the model's. Other joints stay at their defaults.

    Args:
        keypoints: Names, base first.
        stages: For each keypoint after the base, the joints that bring it to its marker.
        links: The link that carries each keypoint; by default, the one of the same name.
        offsets: Keypoints that are not at their link's origin: metres in that link's frame.
        base_link: The link whose axes the data have; by default the world.
    """
    links, offsets = list(links or keypoints), offsets or {}
    if not len(keypoints) == len(links) == len(stages) + 1 or not any(stages):
        raise LimbworkError(
            f"{len(keypoints)} keypoints need as many links and {len(keypoints) - 1} stages of "
            f"joints, not {len(links)} and {len(stages)}"
        )
    for name in offsets.keys() - set(keypoints):
        raise LimbworkError("offsets: " + unknown_name("keypoint", name, keypoints))
    model = model.reduced()
    ordered = _in_chain_order(model, stages, links)
    q = model.default_q
    q[[model.coordinate_names.index(name) for name, _ in ordered]] = 0.0
    poses, jacobians = body_poses(model, q, links), body_jacobians(model, q, links)
    local = [as_floats(f"the offset of '{k}'", offsets.get(k, (0, 0, 0)), 3) for k in keypoints]
    levers = np.einsum("kij,kj->ki", poses[:, :3, :3], local)
    points = poses[:, :3, 3] + levers
    segments = np.diff(points, axis=0)
    lengths = np.linalg.norm(segments, axis=1)
    for k in np.flatnonzero(lengths <= _STILL * lengths.sum()).tolist():
        first, second = keypoints[k : k + 2]
        raise LimbworkError(f"'{first}' and '{second}' coincide; join their stages")
    to_base = body_poses(model, q, base_link)[:3, :3].T if base_link else np.eye(3)

    joints = []
    for name, stage in ordered:
        if base_link and name in _turns_before(model, base_link):
            raise LimbworkError(f"'{name}' moves the base link '{base_link}'; name one above it")
        twists = jacobians[:, :, model.dof_names.index(name)]
        velocities, axis = twists[:, :3] + np.cross(twists[:, 3:], levers), twists[stage, 3:]
        speeds = np.linalg.norm(velocities[:stage], axis=1)
        for k in np.flatnonzero(speeds > _STILL * lengths.sum()).tolist():
            raise LimbworkError(
                f"'{name}' is in stage {stage}, but it also moves '{keypoints[k]}'; put it in an "
                "earlier stage, or that keypoint on its axis"
            )
        pivot = segments[stage - 1] + np.cross(axis, velocities[stage])
        pivot = (pivot - axis * (axis @ pivot)) / lengths[stage - 1]
        own = model.coordinates[model.coordinate_names.index(name)]
        limits = (own.lower, own.upper) if own.clamped else (-np.inf, np.inf)
        base_axis, base_pivot = tuple(to_base @ axis), tuple(to_base @ pivot)
        joints.append(Joint(name, base_axis, stage, *limits, own.default, pivot=base_pivot))
    directions = tuple(segments @ to_base.T)
    return Chain(tuple(keypoints), tuple(joints), lengths, directions=directions, length_unit="m")


def _in_chain_order(
    model: Model, stages: Sequence[Sequence[str]], links: Sequence[str]
) -> list[tuple[str, int]]:
    """Each joint with its stage, in the order in which the model turns them."""
    require_distinct("joints", [name for stage in stages for name in stage])
    ordered: list[tuple[str, int]] = []
    for stage, (names, link) in enumerate(zip(stages, links[1:], strict=True), start=1):
        turns = _turns_before(model, link)
        for name in [*(name for name, _ in ordered), *names]:
            if name not in turns:
                kind = f"plain revolute joint above '{link}':"
                raise LimbworkError(unknown_name(kind, name, turns))
        ordered += [(name, stage) for name in sorted(names, key=turns.index)]
        places = [turns.index(name) for name, _ in ordered]
        if places != sorted(places):
            raise LimbworkError(f"stage {stage} is out of order; the joints run {', '.join(turns)}")
    return ordered


def _turns_before(model: Model, link: str) -> list[str]:
    """From the root to the link, the coordinates that are the angle of just one turn."""
    if link not in model.frame_names:
        raise LimbworkError(unknown_name("link", link, model.frame_names))
    bodies = {body.name: body for body in model.bodies}
    name = next((frame.body for frame in model.frames if frame.name == link), link)
    motions: list[Motion] = []
    while name is not None:
        motions += reversed(bodies[name].motions)
        name = bodies[name].parent
    driving = [coordinate for motion in motions for coordinate in motion.coordinates]
    turns = (x for x in reversed(motions) if x.kind == "turn" and x.function.line == (1, 0))
    return [name for turn in turns for name in turn.coordinates if driving.count(name) == 1]
