"""A trial as its muscles meet it: in independent coordinates, with each load in each frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats
from limbwork.dynamics import Load, inverse_dynamics
from limbwork.filters import differentiate
from limbwork.kinetics._forces import JointForces
from limbwork.kinetics._ground import ownership
from limbwork.kinetics._reactions import JointReactions, joint_reactions
from limbwork.model import Model
from limbwork.musculature import MuscleEffort
from limbwork.series import Series


@dataclass(frozen=True, eq=False)
class LoadedMotion:
    """The arguments of static optimisation and of `joint_reactions`, for a recorded trial.

    Attributes:
        model: With its couplers and locks folded in, and the gravity that was used.
        times, q, qd, qdd, tau: As in a `Trajectory`.
        loads: With one row for each frame. They are NaN where they are not known, and so is
            ``tau`` at the joints that bear them.
    """

    model: Model
    times: Floats
    q: Floats
    qd: Floats
    qdd: Floats
    tau: Floats
    loads: tuple[Load, ...]

    def reactions(self, forces: MuscleEffort | Floats | None, **options: Any) -> JointReactions:
        """`joint_reactions`, with its options, under the forces of a `muscle_effort` or others."""
        if isinstance(forces, MuscleEffort):
            own = forces.actuator_forces[:, : len(self.model.actuators)]  # reserves act in joints
            forces = np.hstack([forces.forces, own])
        state = self.model, self.q, self.qd, self.qdd
        return joint_reactions(*state, self.loads, forces=forces, **options)


def loaded_motion(
    forces: JointForces,
    *,
    speeds: Series | None = None,
    damping: bool = False,
    airborne: NDArray[np.bool_] | None = None,
) -> LoadedMotion:
    """Restate the result of `joint_forces` for the muscles.

    Args:
        speeds: Recorded ones, by dof, in place of those that were derived from the motion.
        damping: Also overcome the joints' viscous friction.
        airborne: (frames, feet) a foot whose load is not measured is known to have none.
    """
    motion, model = forces.trajectory, forces.trajectory.model.reduced()
    q = motion.q[:, np.isin(motion.model.coordinate_names, model.coordinate_names)]
    qd, qdd = (
        x[:, np.isin(motion.model.dof_names, model.dof_names)] for x in (motion.qd, motion.qdd)
    )
    if speeds:
        rates = differentiate(speeds.times, speeds.values)[1]
        for name, speed, rate in zip(speeds.names, speeds.values.T, rates.T, strict=True):
            for own, given in ((qd, speed), (qdd, rate)) if name in model.dof_names else ():
                own[:, model.dof_names.index(name)] = at_times(speeds, given, motion.times)
    loads = _loads_of(forces, airborne)
    tau = inverse_dynamics(model, q, qd, qdd, loads, damping=damping)
    return LoadedMotion(model, motion.times, q, qd, qdd, tau, tuple(loads))


def at_times(table: Series, column: Floats, times: Floats) -> Floats:
    """A table's column by straight lines, and NaN where ``times`` lie over a step outside it."""
    slack = 1 / table.rate if len(table) > 1 else 1e-6
    inside = (times > table.times[0] - slack) & (times < table.times[-1] + slack)
    return np.where(inside, np.interp(times, table.times, column), np.nan)


def _loads_of(forces: JointForces, airborne: NDArray[np.bool_] | None) -> list[Load]:
    measured, sampled, footwork = forces._applied, forces._sampled, forces.footwork
    if measured is None or sampled is None:
        return []
    if not (footwork and forces.reactions):
        return measured.as_loads(sampled)
    # Loads that were trusted as they are have left no NaN in the joint forces.
    unknown = forces.reactions.unmeasured & np.isnan(forces.trajectory.tau).any(1, keepdims=True)
    unknown &= True if airborne is None else ~airborne
    on_feet = ownership(footwork, measured).any(axis=1, keepdims=True)
    loads = measured.as_loads(np.where(on_feet, np.nan_to_num(sampled), sampled))
    for foot, lacking in zip(footwork.feet.each, unknown.T, strict=True):
        gaps = np.where(lacking[:, None], np.nan, np.zeros(3))
        loads += [Load(body, gaps) for body in sorted(foot.bodies) if lacking.any()]
    return loads
