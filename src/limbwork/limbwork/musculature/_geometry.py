"""How long muscles are, how fast they lengthen, and what their tensions do to the skeleton."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats
from limbwork.kinematics import as_rows, convert_gimbal_columns, run
from limbwork.model import Model, Muscle, warn_of_constraints
from limbwork.musculature._path_kernels import fill_paths
from limbwork.musculature._path_records import Paths, flatten, paths_of


def lengths(model: Model, q: ArrayLike, *, as_opensim: bool = True) -> Floats:
    """(..., muscles) metres from origin to insertion, in the order of ``model.muscle_names``.

    Every coordinate is taken as q gives it, those that follow another too. `Model.expand` makes a q
    that obeys the couplers.

    Args:
        as_opensim: Where a path runs from one wrap object straight to another, OpenSim 4.6 adds
            up parts of different trial paths, and is off by millimetres. Models' fibre lengths are
            tuned to that number, so it is the default. If false, it is the taut path's length, of
            which `moment_arms` is then the exact derivative. Elsewhere it changes nothing.

    Raises:
        LimbworkError: A path can't be followed, such as one over a torus.
    """
    shape, (rows,) = as_rows(("q", q, len(model.coordinates)))
    spans = trace_paths(model, paths_of(model), rows, as_opensim=as_opensim)[0]
    return spans.reshape(*shape, len(model.muscles))


def moment_arms(
    model: Model, q: ArrayLike, *, coupled: bool = True, as_opensim: bool = True
) -> Floats:
    """(..., muscles, dofs) -dL/dq: metres about an angle, and no unit along a slide.

    Args:
        coupled: Count couplers as OpenSim does: each column is for the whole mechanism moving. A
            leader's then holds the effect of those that follow it. A follower's is its leader's
            over the coupler's slope, or 0 where that is 0, so it must not be added in again.
            If false, each coordinate moves alone. Locks make no difference in either case.
        as_opensim: As for `lengths`. It moves an arm by some tenths of a millimetre at most.
    """
    return lengths_and_moment_arms(model, q, coupled=coupled, as_opensim=as_opensim)[1]


def lengths_and_moment_arms(
    model: Model, q: ArrayLike, *, coupled: bool = True, as_opensim: bool = True
) -> tuple[Floats, Floats]:
    """`lengths` and `moment_arms`, for the cost of the second."""
    shape, (rows,) = as_rows(("q", q, len(model.coordinates)))
    if coupled:
        warn_of_constraints(model, "OpenSim's moment arms count the motion that those impose")
    spans, arms, _ = trace_paths(
        model, paths_of(model), rows, len(model.muscles), coupled=coupled, as_opensim=as_opensim
    )
    return spans.reshape(shape + spans.shape[1:]), arms.reshape(shape + arms.shape[1:])


def speeds(model: Model, q: ArrayLike, qd: ArrayLike) -> Floats:
    """(..., muscles) m/s at which the paths lengthen, with each dof at its speed in qd."""
    sizes = len(model.coordinates), len(model.dof_names)
    shape, (rows, rates) = as_rows(("q", q, sizes[0]), ("qd", qd, sizes[1]))
    arms = trace_paths(model, paths_of(model), rows, len(model.muscles))[1]
    return (arms @ -rates[:, :, None]).reshape(*shape, len(model.muscles))


def path_loads(model: Model, q: ArrayLike, tensions: ArrayLike) -> tuple[Floats, Floats]:
    """What the muscles apply to the skeleton, at tensions of (..., muscles) newtons.

    Returns:
        (..., bodies, 6): the force on each body, then the torque about the world's origin, in the
        world's axes. And (..., dofs): the generalised forces that moving points add to those,
        each at its own coordinate.
    """
    sizes = len(model.coordinates), len(model.muscles)
    shape, (rows, pulls) = as_rows(("q", q, sizes[0]), ("tensions", tensions, sizes[1]))
    _, extra, wrenches = trace_paths(model, paths_of(model), rows, 1, pulls)
    on_bodies = wrenches[:, :-1].reshape(*shape, len(model.bodies), 6)
    return on_bodies, extra.reshape(*shape, len(model.dof_names))


def opensim_lengths(model: Model, forces: Sequence[Muscle], q: Floats) -> Floats:
    """(forces,) `lengths` as OpenSim has them, of any paths on the model, in one pose."""
    return trace_paths(model, flatten(model, forces), np.array([q]))[0][0]


def trace_paths(
    model: Model,
    paths: Paths,
    q: Floats,
    arm_rows: int = 0,
    tensions: Floats | None = None,
    *,
    coupled: bool = False,
    as_opensim: bool = True,
) -> tuple[Floats, Floats, Floats]:
    """The three outputs of `fill_paths`, for (frames, coordinates)."""
    frames = len(q)
    spans = np.empty((frames, len(paths.paths)))
    arms = np.zeros((frames, arm_rows, len(model.dof_names)))
    wrenches = np.zeros((frames, 0 if tensions is None else len(model.bodies) + 1, 6))
    if len(paths.paths):
        records = paths if coupled else paths._replace(followers=paths.followers[:0])
        tensions = np.empty((frames, 0)) if tensions is None else tensions
        run(fill_paths, model, (*records, bool(as_opensim)), q, tensions, spans, arms, wrenches)
        convert_gimbal_columns(model, q, arms)
    return spans, arms, wrenches
