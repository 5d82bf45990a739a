"""The solver with its memory, for a stream of frames."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from limbwork._core import Floats, as_floats
from limbwork.errors import LimbworkError, unknown_name
from limbwork.model import Model, warn_of_constraints
from limbwork.tracking._frames import fit_frames
from limbwork.tracking._layout import OUTCOME, copy_of
from limbwork.tracking._problem import build_fit
from limbwork.tracking._settings import Search

Flags = NDArray[np.bool_]


class Pose(NamedTuple):
    """The fit of one frame.

    Attributes:
        q: (coordinates,) of the model, the coupled and locked ones included.
        fitted: (markers, 3) metres: where the model has the markers, hidden ones too.
        errors: (markers,) metres from there to the measured positions; NaN for a hidden marker.
        objective: The value that was minimised, in m².
        converged: It is a minimum. False if no marker was visible, and ``q`` is then the last one.
        spike: Some limb fits far worse than it lately did, as when markers are swapped.
        held: (coordinates,) true where no visible marker or task depends on the coordinate, so
            that it has kept its last value.
    """

    q: Floats
    fitted: Floats
    errors: Floats
    objective: float
    converged: bool
    spike: bool
    held: Flags


class Tracker:
    """Fits a model to markers frame by frame, each from the pose before.

    It minimises OpenSim's objective, in metres and radians, with w over the visible markers:

        Σ w |marker - measured|² / (2 Σ w)  +  Σ c (coordinate - target)² / 2

    Args:
        model: Any model with markers. Its couplers, locks and clamps apply; any other
            constraints do not, and get a warning.
        marker_weights: The markers to fit, each with its w. By default all, with a weight of 1.
        coordinate_weights: Coordinates to pull towards a target, each with its c. These weights
            are not normalised, so 1 is nearly a lock. A locked coordinate's is dropped.
        coordinate_targets: Radians or metres; by default a coordinate's default value.
        constraint_weight: If finite, couplers and locks are not exact but add that weight times
            half their squared error.
        steadiness: m²/rad². A pull of every angle towards its value in the frame before. About
            1e-5 calms angles that noisy markers barely determine, at the cost of a lag in those.
        unclamp: Coordinates whose range is not to bind.

    Attributes:
        model: The model, less the clamps that were taken off.
        marker_names: The order of the positions that `step` takes.
    """

    _search = Search()

    def __init__(
        self,
        model: Model,
        *,
        marker_weights: Mapping[str, float] | None = None,
        coordinate_weights: Mapping[str, float] | None = None,
        coordinate_targets: Mapping[str, float] | None = None,
        constraint_weight: float = math.inf,
        steadiness: float = 0.0,
        unclamp: Collection[str] = (),
    ) -> None:
        weights = _marker_weights(model, marker_weights)
        warn_of_constraints(model, "The fit follows the markers alone, and may break them")
        single = [each.name for each in model.coordinates if each.kind != "quaternion"]
        tasks = _weights("coordinate", coordinate_weights or {}, single)
        unclamp = [unclamp] if isinstance(unclamp, str) else list(unclamp)
        _check_names("coordinate to unclamp", unclamp, single)
        freed = (replace(c, clamped=False) if c.name in unclamp else c for c in model.coordinates)
        self.model = replace(model, coordinates=tuple(freed)) if unclamp else model
        self.marker_names, self._tasks = tuple(weights), tuple(tasks)
        self._weights = np.array([*weights.values()])
        self._springs, self._fresh = build_fit(
            self.model,
            tuple(weights.items()),
            tuple(tasks.items()),
            _weight("constraint_weight", constraint_weight, finite=False),
            _weight("steadiness", steadiness),
            self._search,
        )
        self._targets = np.array([[each.target for each in self._springs]], dtype=np.float64)
        self._targets = self._target_rows(coordinate_targets or {}, 1)
        self.reset()

    def reset(self) -> None:
        """Forget the frames so far: the next pose is found from scratch."""
        self._fit = copy_of(self._fresh)

    def step(self, positions: ArrayLike, *, targets: Mapping[str, float] | None = None) -> Pose:
        """Fit the next frame.

        Args:
            positions: (markers, 3) metres in the order of ``marker_names``; NaN where hidden.
            targets: Coordinate targets for this frame alone. NaN switches a task off.
        """
        positions, shape = as_floats("positions", positions), (len(self.marker_names), 3)
        if positions.shape != shape:
            raise LimbworkError(f"positions must have shape {shape}, not {positions.shape}")
        rows = self._target_rows(targets, 1) if targets else self._targets
        q, fitted, errors, held, outcomes = self._solve(positions[None].copy(), rows)
        objective, converged, spike, _ = outcomes.item(0)
        return Pose(q[0], fitted[0], errors[0], objective, converged, spike, held[0])

    def _solve(self, positions: Floats, targets: Floats) -> tuple[np.ndarray, ...]:
        """`fit_frames` of the next frames, in contiguous arrays; returns what it fills in."""
        shape = len(positions), len(self.model.coordinates)
        q, fitted, errors = np.empty(shape), np.empty_like(positions), np.empty(positions.shape[:2])
        out = q, fitted, errors, np.empty(shape, bool), np.zeros(len(positions), OUTCOME)
        fit_frames(self._fit, positions, targets, out)
        return out

    def _target_rows(self, targets: Mapping[str, ArrayLike], count: int) -> Floats:
        """(count, springs), with the standing targets where none is given."""
        _check_names("coordinate with a weight", targets, self._tasks)
        rows = np.repeat(self._targets, count, axis=0)
        for column, task in enumerate(each.task for each in self._springs):
            if task is not None and task in targets:
                values = as_floats(f"the target of '{task}'", targets[task])
                if values.shape not in ((), (count,)) or np.isinf(values).any():
                    raise LimbworkError(
                        f"the target of '{task}' must be one finite number, or one per frame"
                    )
                rows[:, column] = values
        return rows


def _marker_weights(model: Model, given: Mapping[str, float] | None) -> dict[str, float]:
    if not model.markers or not model.reduced().coordinates:
        lacking = "coordinate that is free to move" if model.markers else "markers"
        raise LimbworkError(f"the model '{model.name}' has no {lacking}, so nothing can be fitted")
    weights = dict.fromkeys(model.marker_names, 1.0) if given is None else given
    weights = _weights("marker", weights, model.marker_names)
    if not any(weights.values()):
        raise LimbworkError("no marker has a weight above 0; give some of them one")
    for name in weights:
        if model.marker_names.count(name) > 1:
            raise LimbworkError(f"the model has several markers named '{name}'; rename all but one")
    return weights


def _weights(kind: str, given: Mapping[str, float], known: Collection[str]) -> dict[str, float]:
    _check_names(kind, given, known)
    return {name: _weight(f"the weight of '{name}'", value) for name, value in given.items()}


def _weight(name: str, value: float, *, finite: bool = True) -> float:
    number = as_floats(name, value)
    if number.shape or not number >= 0 or (finite and np.isinf(number)):
        raise LimbworkError(f"{name} must be a {'finite ' * finite}number from 0 up, not {value}")
    return float(number)


def _check_names(kind: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise LimbworkError(unknown_name(kind, name, known))
