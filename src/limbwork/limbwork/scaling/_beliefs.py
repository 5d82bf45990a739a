"""What keeps a calibrated model symmetric and human: a prior on its shape and its offsets."""

import numpy as np

from limbwork._core import Floats, mirrored_names
from limbwork.kinematics import body_poses, marker_positions
from limbwork.model import Model
from limbwork.scaling._derive import rest_pose
from limbwork.scaling._shape import lineage_of

# Standard deviations of a logarithm.
_STATURE = 0.3
_BUILD = 0.07  # of a part of the body, beside the whole
_SLIMNESS = 0.05  # of one of its axes, beside the others
_SIDEDNESS = 0.004  # of left or right, beside both
_NEIGHBOURLY = 0.5  # of the model's size: how far along the skeleton parts are alike

# Standard deviations of an offset, in model sizes.
_FIRST, _LEAST = 0.02, 0.001
_MOST = {True: (0.02, 0.03), False: (0.04, 0.08)}  # on a landmark or not: as a kind, and of one
_WEIGHTED = 0.1, 1.5  # times those, at the least and the most, for a heavy or a light marker
_ROOTED = 0.3  # the most of that on the root
_MIRRORED = 0.7  # the correlation of a left and a right marker's offsets
_LIKENESS = 15.0  # as so many observations, that a marker is off by as much as its kind
_REESTIMATES = 4


class Beliefs:
    """The prior of a shape and then (markers, 3) offsets, all flattened.

    How far markers are off is learnt from the data (after MacKay 1992). Where the model's markers
    are right, the offsets shrink to nothing, and the markers then tell the lengths.
    """

    def __init__(
        self,
        model: Model,
        weights: dict[str, float],
        landmarks: np.ndarray,
        rooted: np.ndarray,
        size: float,
        stature: float,
    ) -> None:
        self._landmarks, self._size, self._shapes = landmarks, size, 3 * len(model.bodies)
        self._spreads = np.full(len(weights), _FIRST * size)
        # Who weighs a marker heavily trusts its place, and lets it define its body's axes.
        given = np.array([*weights.values()])
        relative = np.median(given[given > 0]) / np.maximum(given, 1e-9 * given.max())
        leeway = np.clip(relative, _WEIGHTED[0], np.where(rooted, _ROOTED, _WEIGHTED[1])).repeat(3)
        self._covariance = np.zeros((self._shapes + len(leeway),) * 2)
        shape, offsets = slice(self._shapes), slice(self._shapes, None)
        self._covariance[shape, shape] = _shape_covariance(model, size / stature)
        correlation = _offset_correlation(model, list(weights))
        self._covariance[offsets, offsets] = correlation * np.outer(leeway, leeway)

    def step(self, matrix: Floats, right: Floats, now: Floats) -> Floats:
        """From ``now`` to the posterior's mean, given the normal equations of the data there."""
        for _ in range(_REESTIMATES):
            scales = np.append(np.ones(self._shapes), self._spreads.repeat(3))
            prior = self._covariance * np.outer(scales, scales)
            # In this form the prior may be singular.
            posterior = np.linalg.solve(np.eye(len(now)) + prior @ matrix, prior)
            mean = posterior @ (right + matrix @ now)
            parts = mean**2 / np.diag(self._covariance), 1 - np.diag(posterior) / np.diag(prior)
            self._learn(*(each[self._shapes :].reshape(-1, 3).sum(axis=1) for each in parts))
        return np.asarray(mean - now)

    def _learn(self, squares: Floats, measured: Floats) -> None:
        """From each offset's square, and how many of its three numbers the data determine."""
        for kind, (most_usual, most) in _MOST.items():
            own = self._landmarks == kind
            odds = 1 / self._spreads[own] ** 2
            usual = (odds @ squares[own]) / max(odds @ measured[own], 1e-300)
            usual = min(usual, (most_usual * self._size) ** 2)
            variances = (_LIKENESS * usual + squares[own]) / (_LIKENESS + measured[own])
            self._spreads[own] = np.clip(np.sqrt(variances), _LEAST * self._size, most * self._size)


def _shape_covariance(model: Model, size: float) -> Floats:
    """(shape, shape). Parts that no marker measures follow their neighbours and their twins."""
    names = model.body_names
    twin = dict(mirrored_names(names).values())
    same = [names.index(twin.get(name, name)) for name in names]
    alike = np.exp(-_distances(model)[np.ix_(same, same)] / (_NEIGHBOURLY * size))
    own = np.eye(len(names))
    # OpenSim can't stretch a body unevenly in which a coupler drives a slide.
    slides = {x.name for x in model.coordinates if x.kind == "translational"}
    slides &= {each.dependent for each in model.couplers}
    even = {b.parent for b in model.bodies for x in b.motions if slides & {*x.coordinates}}
    free = np.array([name not in even for name in names], float)
    uniform = _STATURE**2 + _BUILD**2 * alike + _SIDEDNESS**2 * own
    uneven = _SLIMNESS**2 * alike * np.outer(free, free)
    return np.kron(uniform, np.ones((3, 3))) + np.kron(uneven, np.eye(3))


def _offset_correlation(model: Model, names: list[str]) -> Floats:
    """(3 markers, 3 markers): a left marker tends to be off as the right one's mirror image."""
    correlation, q = np.eye(3 * len(names)), rest_pose(model)
    pairs = [[*map(model.marker_names.index, x)] for x in mirrored_names(names).values()]
    points = marker_positions(model, q)
    across = sum((points[left] - points[right] for left, right in pairs), np.zeros(3))
    mirror = np.eye(3) - 2 * np.outer(across, across) / max(across @ across, 1e-300)
    # A marker can be in two pairs only if its name has two sides in it; the first counts.
    for pair in (x for n, x in enumerate(pairs) if not {*x} & {i for y in pairs[:n] for i in y}):
        left, right = (body_poses(model, q, str(model.markers[i].frame))[:3, :3] for i in pair)
        a, b = (3 * names.index(model.marker_names[i]) for i in pair)
        correlation[a : a + 3, b : b + 3] = tie = _MIRRORED * left.T @ mirror @ right
        correlation[b : b + 3, a : a + 3] = tie.T
    return correlation


def _distances(model: Model) -> Floats:
    """(bodies, bodies): metres from one centre of mass to another, by way of those in between."""
    poses = body_poses(model, rest_pose(model))
    centres = {
        body.name: pose[:3] @ np.append(body.center_of_mass, 1)
        for body, pose in zip(model.bodies, poses, strict=True)
    }
    steps = [np.linalg.norm(centres[b.name] - centres.get(b.parent or "", 0)) for b in model.bodies]
    lineage = lineage_of(model)
    shared = lineage * steps @ lineage.T
    return np.asarray(np.diag(shared)[:, None] + np.diag(shared) - 2 * shared)
