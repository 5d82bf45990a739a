"""Static optimisation (Crowninshield and Brand 1981): the least activations that make a moment."""

from collections.abc import Iterable
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, as_finite, as_floats, warn
from limbwork.errors import LimbworkError, listed
from limbwork.kinematics import as_rows
from limbwork.model import Actuator, Model, warn_of_constraints
from limbwork.musculature._drives import FreeDofs
from limbwork.musculature._effort import MuscleEffort, find_doubts
from limbwork.musculature._fibers import fibers_of
from limbwork.musculature._geometry import trace_paths
from limbwork.musculature._hill import fill_capacities
from limbwork.musculature._path_records import paths_of
from limbwork.musculature._qp import minimize

_EXPONENTS = 1.25, 6.0  # beyond them the prices of effort span more digits than a float has
_ENTRIES_AT_ONCE = 2**17  # of moment arms, which then stay in the cache
_PROBES = 8  # poses in which to see which dofs the muscles span


class StaticOptimizer:
    """Shares joint forces among muscles and actuators, starting each frame from the one before.

    It minimises the sum of |activation|ᵖ, with each within its ``min_control`` and
    ``max_control``. The start makes no difference to the result, only to the time.

    Args:
        exponent: p, from 1.25 to 6.
        physiology: A muscle's strength follows its length and speed, with a rigid tendon. If
            false, it is its maximal isometric force.
        passive: Stretched fibres pull too, as they don't in OpenSim's StaticOptimization.
        as_opensim: Take the strengths that OpenSim's StaticOptimization takes, with two flaws: it
            all but leaves out pennation, except in a Thelen2003Muscle, and it has the lengths of
            `lengths` with ``as_opensim``. If false, they are those of `muscle_state`.
        actuators: To use beside the model's.
        reserves: The optimal force, in N·m or N, of a reserve to add at each dof that muscles
            span and no actuator drives. The higher it is, the more they take; 0 adds none.
        residuals: Add an actuator at each dof that nothing else drives, such as the root's. It
            makes no difference to the muscles. If false, those forces are a shortfall.

    Attributes:
        actuators: All that are used.
    """

    def __init__(
        self,
        model: Model,
        *,
        exponent: float = 2.0,
        physiology: bool = True,
        passive: bool = False,
        as_opensim: bool = True,
        actuators: Iterable[Actuator] = (),
        reserves: float = 0.0,
        residuals: bool = True,
    ) -> None:
        self._exponent = float(as_finite("exponent", exponent))
        if not _EXPONENTS[0] <= self._exponent <= _EXPONENTS[1]:
            low, high = _EXPONENTS
            raise LimbworkError(f"the exponent is {exponent:g}; take one from {low:g} to {high:g}")
        if as_finite("reserves", reserves) < 0:
            raise LimbworkError(f"reserves is {reserves:g}; give an optimal force, or 0 for none")
        self.model, self._fibers, self._free = model, fibers_of(model), FreeDofs(model)
        self._physiology, self._options = physiology, (bool(as_opensim), bool(passive))
        self.actuators = (*model.actuators, *actuators)
        for each in self.actuators:
            self._free.check(each)
        if not model.muscles and not self.actuators:
            raise LimbworkError(f"the model '{model.name}' has no muscles; use an osim that has")
        _warn_of_other_actuators(model)
        warn_of_constraints(model, "The muscles bear what those would")

        acts = np.abs(self._effects(_probes(model))[1]).max(axis=0) > 1e-9
        self._spanned, driven = (x.any(axis=0) for x in np.split(acts, [len(model.muscles)]))
        added = np.where(self._spanned, reserves, float(residuals)) * ~driven
        self.actuators += tuple(self._free.reserve(i, x) for i, x in enumerate(added.tolist()) if x)
        muscles = self._fibers.muscles
        self._low = np.array([*muscles["low"], *(x.min_control for x in self.actuators)])
        self._high = np.array([*muscles["high"], *(x.max_control for x in self.actuators)])
        self._strengths = np.array([*muscles["force"], *(x.optimal_force for x in self.actuators)])
        self._actuator_names = tuple(x.name for x in self.actuators)
        kinds = {x.dof or x.name: x.kind for x in model.coordinates}
        self._labels = [
            (x, "N" if kinds[x] == "translational" else "N·m") for x in self._free.names
        ]
        self.reset()

    def reset(self) -> None:
        """Forget the frames so far."""
        self._start = np.zeros(len(self._labels))
        self._peaks = np.where(self._spanned, 0.0, np.nan)
        self._doubted: set[tuple[str, str]] = set()

    def solve(
        self, q: ArrayLike, qd: ArrayLike | None, tau: ArrayLike, times: ArrayLike | None = None
    ) -> MuscleEffort:
        """Solve one frame or many. A frame with NaN gives NaN, and spoils no other.

        The result always holds its ``doubts``. They are also raised as warnings, unless the call
        before had them at the same joints.

        Args:
            q, qd: (..., coordinates) and (..., dofs) of the model; None is at rest.
            tau: (..., dofs) from `limbwork.dynamics.inverse_dynamics` of the same model. What
                falls on a coupled dof passes to its leader, and a lock bears what falls on it.
            times: (...) seconds, by which the doubts say when; else they count frames.
        """
        model, dofs, count = self.model, len(self.model.dof_names), len(self.model.muscles)
        shape, (q, qd, tau) = as_rows(
            ("q", q, len(model.coordinates)),
            ("qd", np.zeros(dofs) if qd is None else qd, dofs),
            ("tau", tau, dofs),
        )
        clock = None if times is None else as_floats("times", times).ravel()
        if clock is not None and len(clock) != len(q):
            raise LimbworkError(f"got {len(clock)} times for {len(q)} frames; give one for each")
        x, forces = np.empty((2, len(q), len(self._low)))
        by_muscles, by_actuators, missing = np.empty((3, len(q), len(self._start)))
        step = _ENTRIES_AT_ONCE // (len(self._low) * dofs + 1) + 1
        with np.errstate(all="ignore"):
            tau, qd = self._free.fold(q, tau), qd.take(self._free.columns, axis=1)
            for part in (slice(i, i + step) for i in range(0, len(q), step)):
                effects = self._share(*(each[part] for each in (q, qd, tau, x, forces, missing)))
                by_muscles[part] = (forces[part, None, :count] @ effects[:, :count])[:, 0]
                by_actuators[part] = (forces[part, None, count:] @ effects[:, count:])[:, 0]
        solved = np.abs(tau[np.isfinite(missing).all(axis=1)])
        self._peaks = np.maximum(self._peaks, solved.max(axis=0, initial=0))
        doubts = tuple(find_doubts(self._labels, clock, missing, by_actuators, self._peaks))
        before, self._doubted = self._doubted, set()
        for each in doubts:
            joints = {(each.code, name) for name in cast(list[str], each.values["coordinates"])}
            self._doubted |= joints
            if joints - before:
                warn(each.code, str(each), **each.values)
        arrays = {
            "activations": x[:, :count],
            "forces": forces[:, :count],
            "controls": x[:, count:],
            "actuator_forces": forces[:, count:],
            "tau": tau,
            "muscle_tau": by_muscles,
            "actuator_tau": by_actuators,
            "shortfall": missing,
        }
        shaped = {name: each.reshape(*shape, each.shape[1]) for name, each in arrays.items()}
        return MuscleEffort(
            model.muscle_names, self._actuator_names, self._free.names, **shaped, doubts=doubts
        )

    def _effects(self, q: Floats) -> tuple[Floats, Floats]:
        """The muscles' lengths, and (frames, muscles + actuators, free dofs) for 1 N of each."""
        model, count, columns = self.model, len(self.model.muscles), self._free.columns
        lengths, arms, _ = trace_paths(
            model, paths_of(model), q, count, coupled=True, as_opensim=self._options[0]
        )
        effects = np.zeros((len(q), count + len(self.actuators), len(columns)))
        effects[:, :count] = arms if len(columns) == arms.shape[2] else arms.take(columns, axis=2)
        self._free.put_effects(self.actuators, q, effects[:, count:])
        return lengths, effects

    def _share(
        self, q: Floats, qd: Floats, tau: Floats, x: Floats, forces: Floats, missing: Floats
    ) -> Floats:
        """Fill the last three, and return the effects."""
        lengths, effects = self._effects(q)
        count = lengths.shape[1]
        arms, strengths = effects[:, :count], np.tile(self._strengths, (len(q), 1))
        capacities, offsets = np.empty((2, len(q), count))
        speeds = (arms @ -qd[:, :, None])[:, :, 0]
        fill_capacities(*self._fibers, *self._options, lengths, speeds, capacities, offsets)
        if self._physiology:
            strengths[:, :count] = capacities
        wanted = tau - (offsets[:, None] @ arms)[:, 0]
        bounds = self._low, self._high
        minimize(effects, strengths, wanted, *bounds, self._exponent, self._start, x, missing)
        np.multiply(x, strengths, out=forces)
        forces[:, :count] += offsets
        return effects


def static_optimization(
    model: Model,
    q: ArrayLike,
    qd: ArrayLike | None,
    tau: ArrayLike,
    *,
    times: ArrayLike | None = None,
    exponent: float = 2.0,
    physiology: bool = True,
    passive: bool = False,
    as_opensim: bool = True,
    actuators: Iterable[Actuator] = (),
    reserves: float = 0.0,
    residuals: bool = True,
) -> MuscleEffort:
    """The least activations that make the joint forces tau, in each frame.

    The arguments are those of `StaticOptimizer` and its ``solve``. Where the muscles are too weak,
    they come as near as they can, and the result's ``shortfall`` and a warning say where and when.
    """
    optimizer = StaticOptimizer(
        model,
        exponent=exponent,
        physiology=physiology,
        passive=passive,
        as_opensim=as_opensim,
        actuators=actuators,
        reserves=reserves,
        residuals=residuals,
    )
    return optimizer.solve(q, qd, tau, times)


def _probes(model: Model) -> Floats:
    """Poses about the default, as a moment arm may happen to be 0 in any one."""
    turns = np.arange(_PROBES)[:, None] * np.sqrt(np.arange(2, len(model.coordinates) + 2) + 0.1)
    return model.default_q + 0.3 * np.sin(turns)


def _warn_of_other_actuators(model: Model) -> None:
    used = {each.name for each in model.actuators}
    others = [x for x in model.passed_over if x.role == "actuator" and x.name not in used]
    if others:
        names = listed(f"{x.name} ({x.kind})" for x in others)
        text = f"these actuators are not modelled, so the muscles do their work: {names}"
        warn("forces-not-modelled", text, forces=[x.name for x in others])
