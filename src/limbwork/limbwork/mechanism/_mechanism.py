"""A closed mechanism: between its joints and its motors, for arrays and tensors."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from limbwork._core import Floats, as_floats, is_tensor, warn
from limbwork.errors import LimbworkError
from limbwork.mechanism import _solve
from limbwork.mechanism._assemble import assemble
from limbwork.mechanism._linkage import Linkage
from limbwork.mechanism._rods import outline
from limbwork.mechanism._table import TO_JOINTS, TO_MOTORS
from limbwork.model import Model

_SINGULAR = 1e-7  # of the margin


class Drive(NamedTuple):
    """A motor reads ``sign`` × the model's coordinate + ``zero_offset``."""

    sign: int = 1
    zero_offset: float = 0.0
    max_speed: float = math.inf
    max_torque: float = math.inf


@dataclass(frozen=True, eq=False, repr=False)
class Mechanism:
    """The loops between some joints and as many motors, on the branch that the model draws.

    Arrays are (..., n), in the order of ``joints`` or of ``motors``: rad and N·m at a hinge, m and
    N at a slide. Given a torch tensor, a method returns one that can be differentiated. No limit
    is applied. Where the loops don't close, the answer is NaN, with a warning.

    Attributes:
        model: The one that it was taken from, if any.
    """

    name: str
    _linkage: Linkage
    _drives: tuple[Drive, ...]
    model: Model | None = None
    _source: Any = None  # what it was loaded from: see `_load.Source`
    _table: Any = field(init=False)

    def __post_init__(self) -> None:
        table, count = assemble(self._linkage), len(self._drives)
        table["signs"][0, :count] = [each.sign for each in self._drives]
        table["zero_offsets"][0, :count] = [each.zero_offset for each in self._drives]
        table["handedness"] *= table["signs"].prod()
        vars(self)["_table"] = table

    def __repr__(self) -> str:
        return f"<Mechanism '{self.name}': {', '.join(self.joints)} by {', '.join(self.motors)}>"

    @property
    def joints(self) -> tuple[str, ...]:
        """The outputs' names."""
        return tuple(self._linkage.names(self._linkage.joints))

    @property
    def motors(self) -> tuple[str, ...]:
        """The motors' names. One may be among the joints too."""
        return tuple(self._linkage.names(self._linkage.motors))

    @property
    def home(self) -> Floats:
        """(n,) the joints as the file draws them, or if a range forbids that, well inside."""
        return np.array(self._table["samples"][0, 0, list(self._linkage.joints)])

    @property
    def joint_ranges(self) -> Floats:
        """(n, 2), infinite where there is no limit."""
        return np.array([self._linkage.variables[i][3:] for i in self._linkage.joints])

    @property
    def motor_ranges(self) -> Floats:
        """(n, 2), as the drives count."""
        own = np.array([self._linkage.variables[i][3:] for i in self._linkage.motors])
        return np.sort(self._as_read(own.T).T, axis=1)

    @property
    def max_speeds(self) -> Floats:
        """(n,) of the motors, or inf."""
        return np.array([each.max_speed for each in self._drives])

    @property
    def max_torques(self) -> Floats:
        """(n,) of the motors, or inf."""
        return np.array([each.max_torque for each in self._drives])

    @property
    def joint_slides(self) -> NDArray[np.bool_]:
        """(n,) True for a slide, and False for a hinge."""
        return np.array([self._linkage.variables[i].slides for i in self._linkage.joints])

    @property
    def motor_slides(self) -> NDArray[np.bool_]:
        """(n,) the same of the motors."""
        return np.array([self._linkage.variables[i].slides for i in self._linkage.motors])

    def joint_to_motor(self, q: Any) -> Any:
        """(..., n) the motors at these joints."""
        x = self._solved(TO_MOTORS, q)
        if is_tensor(q):
            return self._tensors.motors(q, x)
        return self._as_read(x[..., self._linkage.motors])

    def motor_to_joint(self, theta: Any, guess: Any = None) -> Any:
        """(..., n) the joints at these motors. A ``guess``, such as the last pose, saves time."""
        x = self._solved(TO_JOINTS, theta, guess)
        return self._tensors.joints(theta, x) if is_tensor(theta) else x[..., self._linkage.joints]

    def jacobian(self, q: Any) -> Any:
        """(..., n, n) J = d motors / d joints. It is NaN at a dead centre, where it is infinite."""
        if is_tensor(q):
            return self._tensors.jacobian(q, self._solved(TO_MOTORS, q))
        q = as_floats("q", q, len(self._drives))
        jacobians = self._slopes(q)[0]
        self._report(TO_MOTORS, q, jacobians[..., 0])
        return jacobians

    def margin(self, q: ArrayLike) -> Floats:
        """(...) about 1 far from any singularity, 0 at or past one, and NaN out of reach."""
        return self._slopes(as_floats("q", _plain(q), len(self._drives)))[1]

    def velocity_to_motor(self, q: Any, velocities: Any) -> Any:
        """(..., n) J q̇."""
        return self._times(q, "velocities", velocities)

    def velocity_to_joint(self, q: Any, velocities: Any) -> Any:
        """(..., n) J⁻¹ θ̇."""
        return self._times(q, "velocities", velocities, inverse=True)

    def effort_to_motor(self, q: Any, efforts: Any) -> Any:
        """(..., n) J⁻ᵀ τ."""
        return self._times(q, "efforts", efforts, inverse=True, transposed=True)

    def effort_to_joint(self, q: Any, efforts: Any) -> Any:
        """(..., n) Jᵀ τ."""
        return self._times(q, "efforts", efforts, transposed=True)

    def gains_to_motor(self, q: Any, gains: Any) -> Any:
        """(..., n, n) J⁻ᵀ diag(gains) J⁻¹, for the joints' (..., n) stiffness or damping."""
        matrix, gains = self._with_matrix(q, "gains", gains, inverse=True)
        return matrix.swapaxes(-1, -2) @ (gains[..., None] * matrix)

    def gains_to_joint(self, q: Any, gains: Any) -> Any:
        """(..., n, n) Jᵀ diag(gains) J, for the motors' (..., n) stiffness, damping or inertia."""
        matrix, gains = self._with_matrix(q, "gains", gains, inverse=False)
        return matrix.swapaxes(-1, -2) @ (gains[..., None] * matrix)

    def configuration(self, q: ArrayLike) -> Floats:
        """(..., coordinates) of the whole model, with motors and passive joints in place."""
        if self._source is None:
            raise LimbworkError("this mechanism was not taken from a model")
        x = self._solved(TO_MOTORS, q)
        return np.asarray(self._source.configuration(self, x))

    def outlines(self, q: ArrayLike) -> list[tuple[str | None, Floats]]:
        """For one pose, each loop's base body, and (4, 3) m in it: pivot, end, end and pivot."""
        x = self._solved(TO_MOTORS, np.reshape(q, -1))
        return [(loop.base, outline(loop, x)) for loop in self._linkage.loops]

    def _times(
        self, q: Any, name: str, values: Any, inverse: bool = False, transposed: bool = False
    ) -> Any:
        matrix, values = self._with_matrix(q, name, values, inverse)
        return ((matrix.swapaxes(-1, -2) if transposed else matrix) @ values[..., None])[..., 0]

    def _with_matrix(self, q: Any, name: str, values: Any, inverse: bool) -> tuple[Any, Any]:
        """The Jacobian or its inverse, and (..., n) values of the same kind."""
        if is_tensor(q) or is_tensor(values):
            q, values = self._tensors.alike(q, name, values)
        else:
            q = as_floats("q", q, len(self._drives))
            values = as_floats(name, values, len(self._drives))
        try:
            np.broadcast_shapes(tuple(q.shape), tuple(values.shape))
        except ValueError:
            problem = f"q of shape {tuple(q.shape)} and {name} of shape {tuple(values.shape)}"
            raise LimbworkError(f"{problem} don't broadcast") from None
        matrix = self.jacobian(q)
        if not inverse:
            return matrix, values
        plain = _plain(q)
        margins = self.margin(plain)
        if (stuck := margins < _SINGULAR).any():
            message = (
                f"{self.name}: the pose {plain[stuck][0].tolist()} is singular, or past that, so "
                "the motors can't hold the joints; the answer is NaN"
            )
            warn("singular-pose", message, poses=int(stuck.sum()))
        if is_tensor(matrix):
            return self._tensors.inverse(matrix, margins >= _SINGULAR), values
        sound, inverted = margins >= _SINGULAR, np.full(matrix.shape, np.nan)
        inverted[sound] = np.linalg.inv(matrix[sound])
        return inverted, values

    def _as_read(self, motors: Floats) -> Floats:
        own, count = self._table[0], len(self._drives)
        return np.asarray(motors * own["signs"][:count] + own["zero_offsets"][:count])

    def _solved(self, way: int, given: Any, guess: Any = None) -> Floats:
        """(..., variables)."""
        count = len(self._drives)
        given = as_floats(("q", "theta")[way], _plain(given), count)
        guesses = np.full(given.shape, np.nan)
        if guess is not None:
            try:
                guesses[...] = as_floats("guess", _plain(guess), count)
            except ValueError:
                raise LimbworkError(f"the guess must broadcast to shape {given.shape}") from None
        x = np.empty((*given.shape[:-1], len(self._linkage.variables)))
        rows = np.array(given, order="C").reshape(-1, count), guesses.reshape(-1, count)
        _solve.fill_poses(self._table, way, *rows, x.reshape(len(rows[0]), x.shape[-1]))
        self._report(way, given, x)
        return x

    def _slopes(self, q: Floats) -> tuple[Floats, Floats]:
        count = len(self._drives)
        jacobians, margins = np.empty((*q.shape, count)), np.empty(q.shape[:-1])
        rows = np.array(q, order="C").reshape(-1, count)
        _solve.fill_jacobians(
            self._table, rows, jacobians.reshape(-1, count, count), margins.reshape(-1)
        )
        return jacobians, margins

    def _report(self, way: int, given: Floats, found: Floats) -> None:
        if not math.isnan(found.sum()):
            return
        if (failed := np.isnan(found).any(axis=-1) & ~np.isnan(given).any(axis=-1)).any():
            names, code = ((self.joints, "out-of-reach"), (self.motors, "no-pose"))[way]
            first = ", ".join(
                f"{x} = {y:.4g}" for x, y in zip(names, given[failed][0], strict=True)
            )
            more = f", nor at {failed.sum() - 1} more" * int(failed.sum() > 1)
            message = f"{self.name}: the loops don't close at {first}{more}; the answer is NaN"
            warn(code, message, poses=int(failed.sum()))

    @functools.cached_property
    def _tensors(self) -> Any:
        from limbwork.mechanism._tensors import Tensors

        return Tensors(self._linkage, self._table[0])


def _plain(values: Any) -> Any:
    if not is_tensor(values):
        return values
    try:
        return values.detach().cpu().double().numpy()
    except RuntimeError:
        problem = "this tensor has no values to solve for, as under torch.func or vmap"
        raise LimbworkError(f"{problem}; pass a batch, and use torch.autograd") from None
