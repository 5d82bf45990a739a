"""A batch of arms and their state, stepped on the plain or the fused path."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from limbwork._core import PathLike, warn
from limbwork.errors import LimbworkError
from limbwork.muscle import _arguments, _fused, _physics
from limbwork.muscle._noise import NoiseSource
from limbwork.muscle._parameters import ArmParameters, as_parameters
from limbwork.muscle._physics import Coefficients, Inputs, Rollout, State
from limbwork.muscle._stability import instability
from limbwork.muscle._tip_ik import TipSolution, solve_tip


def _state_field(name: str, meaning: str) -> Any:
    def get(arm: "Arm") -> Tensor:
        state, column = arm._state, arm._tables.columns[name]
        return getattr(state, name) if isinstance(state, State) else state[:, column]

    def set_(arm: "Arm", value: Any) -> None:
        state = arm._unpacked()
        value = arm._fitted(name, value, getattr(state, name).shape, name != "pressure").clone()
        arm._hold(state._replace(**{name: value}))

    return property(get, set_, doc=meaning)


def _read_only(name: str, meaning: str) -> Any:
    return property(lambda arm: getattr(arm, name), doc=meaning)


class Arm:
    """A batch of planar three-link arms, differentiable from excitations to motion.

    Args:
        batch: How many arms.
        dt: Seconds for which each input is held.
        substeps: Integration steps in each ``dt``. Too few to be stable raise a `LimbworkWarning`.
        noise: Whether inputs carry noise that grows with their size.
        fatigue: Whether muscles tire.
        force_velocity: "hill", or "published" for the original program's reversed sign.
        dtype: float32 or float64; torch's default if None.
        device: torch's default if None.
        generator: The source of the noise; torch's global one if None.
        fused: True for the compiled CPU path, False for plain torch, None for the faster one that
            can do the job.
        parameters: An arm from `load_arm`, or its file; the desk arm if None.
        tensors: Replacements for parameters, by name, to learn them or to vary them from arm to
            arm. They are read anew at every step, on the plain path.
    """

    q = _state_field("q", "(batch, 3) rad: shoulder, elbow and wrist.")
    qd = _state_field("qd", "(batch, 3) rad/s.")
    pressure = _state_field("pressure", "(batch,) the pen's pressure, 0 to 1.")
    activation = _state_field("activation", "(batch, muscles), 0 to 1.")
    fatigue = _state_field("fatigue", "(batch, muscles) the share of strength that is lost.")
    batch: int = _read_only("_batch", "How many arms there are.")
    dt: float = _read_only("_dt", "Seconds from one input to the next.")
    parameters: ArmParameters = _read_only("_parameters", "The links and muscles.")
    fused: bool = _read_only("_fused", "Whether steps take the compiled path.")

    def __init__(
        self,
        batch: int,
        *,
        dt: float = 0.004,
        substeps: int = 2,
        noise: bool = True,
        fatigue: bool = True,
        force_velocity: str = "hill",
        dtype: torch.dtype | None = None,
        device: torch.device | str | None = None,
        generator: torch.Generator | None = None,
        fused: bool | None = None,
        parameters: ArmParameters | PathLike | None = None,
        tensors: Mapping[str, Tensor] | None = None,
    ) -> None:
        self._batch = _arguments.as_count("batch", batch)
        self._scheme = _arguments.as_scheme(dt, substeps, noise, fatigue, force_velocity)
        self._dtype, self._device = _arguments.as_placement(dtype, device, generator)
        self._noise, self._dt = NoiseSource(generator, self._device), float(dt)
        parameters = as_parameters(parameters)
        self._parameters, self._muscles = parameters, len(parameters.muscles)
        self._defaults = _physics.coefficients(parameters, self._dtype, self._device)
        self._tensors = dict(tensors or {})
        _arguments.check_tensors(self._tensors, self._defaults, self._batch)
        if problem := instability(parameters, self._scheme):
            code, message, values = problem
            warn(code, message, **values)

        self._on_cpu = self._device.type == "cpu"
        can_fuse = self._on_cpu and not self._tensors
        if fused and not can_fuse:
            raise LimbworkError("the fused path runs on the CPU, without tensors; use fused=None")
        self._fused = can_fuse if fused is None else bool(fused)
        self._tables = _fused.tabulate(_physics.coefficients(parameters), self._scheme, self._dtype)
        self.reset()

    def reset(self, q: Any = None, *, qd: Any = None, arms: Any = None) -> None:
        """Set the angles (rest if None) and speeds (0 if None), and zero the rest of the state.

        ``arms`` leaves all others as they are. With a (batch,) mask, ``q`` and ``qd`` have a row
        for each arm of the batch; with indices, a row for each index. One row serves for all.
        """
        chosen = None if arms is None else _arguments.as_selection(arms, self._batch, self._device)
        by_index = chosen is not None and chosen.dtype != torch.bool
        rows = len(chosen) if chosen is not None and by_index else self._batch
        if q is None:
            q = self._coefficients().rest.expand(self._batch, 3)
            q = q[chosen] if by_index else q
        q = self._fitted("q", q, (rows, 3)).clone()
        qd = torch.zeros_like(q) if qd is None else self._fitted("qd", qd, (rows, 3)).clone()
        widths = ((), (self._muscles,), (self._muscles,), (self._muscles + 1,))
        state = State(q, qd, *(q.new_zeros(rows, *width) for width in widths))
        if chosen is not None:
            pairs = zip(self._unpacked(), state, strict=True)
            state = State(*(_merged(old, new, chosen) for old, new in pairs))
        self._hold(state)

    def step(
        self, u: Any, p_cmd: Any = None, *, tip_force: Any = None, draws: Any = None
    ) -> Tensor:
        """Advance by ``dt``, and return the muscle forces (batch, muscles) in N.

        Args:
            u: (batch, muscles) excitations, clipped to 0 to 1.
            p_cmd: (batch,) the pen's pressure command, clipped to 0 to 1; 0 if None.
            tip_force: (batch, 2) N, on the tip, in the plane's axes.
            draws: (batch, substeps, muscles + 1) standard normal numbers to use in place of the
                generator's; the last of each row is the pressure's.
        """
        inputs = self._inputs((self._batch,), u, p_cmd, tip_force, draws)
        if self._fuses_now():
            self._state, force, self._tip = _fused.Step.apply(self._tables, self._packed(), *inputs)
            return force
        state, force = _physics.step(self._coefficients(), self._scheme, self._unpacked(), inputs)
        self._hold(state)
        return force

    def rollout(
        self, u: Any, p_cmd: Any = None, *, tip_force: Any = None, draws: Any = None
    ) -> Rollout:
        """`step` through inputs that have a leading time axis, in one call."""
        u = _arguments.as_tensor("u", u, self._dtype, self._device)
        if u.ndim != 3 or len(u) == 0:
            raise LimbworkError(
                f"u must have shape (steps, {self._batch}, {self._muscles}) with at least one "
                f"step, not {tuple(u.shape)}"
            )
        inputs = self._inputs((len(u), self._batch), u, p_cmd, tip_force, draws)
        if self._fuses_now():
            state, *fields = _fused.Steps.apply(self._tables, self._packed(), *inputs)
            result = Rollout(*fields)
        else:
            arm = self._coefficients()
            state, result = _physics.rollout(arm, self._scheme, self._unpacked(), inputs)
        self._hold(state)
        return result

    def detach(self) -> None:
        """Cut the state from its history, so that later gradients stop here."""
        state = self._state
        if isinstance(state, State):
            self._hold(State(*(field.detach() for field in state)))
        else:
            self._hold(state.detach())

    def tip(self) -> Tensor:
        """(batch, 2) m: the pen's tip."""
        tip, state = self._tip, self._state
        # The fused step has worked it out already, which holds until either is edited in place.
        if tip is not None and self._fuses_now() and _unedited(tip) and _unedited(state):
            return tip
        return _physics.tip_position(self._coefficients(), self.q)

    def tip_jacobian(self) -> Tensor:
        """(batch, 2, 3) m/rad: d tip / d q."""
        return _physics.tip_jacobian(self._coefficients(), self.q)

    def joint_positions(self) -> Tensor:
        """(batch, 4, 2) m: shoulder, elbow, wrist and tip."""
        ends = _physics.link_vectors(self._coefficients(), self.q).cumsum(-2)
        return torch.nn.functional.pad(ends, (0, 0, 1, 0))

    def solve_tip(self, target: Any, *, wrist: Any = None) -> TipSolution:
        """The angles inside the joint limits that bring the tip nearest to ``target`` (..., 2) m.

        The wrist is held at ``wrist`` (rad; its rest angle if None), within its limits. The arm
        does not move, and the result carries no gradient.
        """
        arm = self._coefficients()
        target = _arguments.as_tensor("target", target, self._dtype, self._device)
        if target.shape[-1:] != (2,):
            raise LimbworkError(f"target must have shape (..., 2), not {tuple(target.shape)}")
        if any(each.ndim > 1 for each in (arm.length, arm.rest, arm.lower, arm.upper)):
            target = _arguments.broadcast("target", target, (*target.shape[:-2], self._batch, 2))
        wrist = arm.rest[..., 2] if wrist is None else wrist
        wrist = self._fitted("wrist", wrist, target.shape[:-1], 0)
        return solve_tip(arm, target, wrist.clamp(arm.lower[..., 2], arm.upper[..., 2]))

    def _fuses_now(self) -> bool:
        """torch's compiler and function transforms can see through the plain path only."""
        return (
            self._fused
            and not torch.compiler.is_compiling()
            and not torch._C._are_functorch_transforms_active()
        )

    def _hold(self, state: State | Tensor) -> None:
        self._state, self._tip = state, None

    def _packed(self) -> Tensor:
        return torch.column_stack(self._state) if isinstance(self._state, State) else self._state

    def _unpacked(self) -> State:
        state = self._state
        return state if isinstance(state, State) else _fused.unpack(self._tables.columns, state)

    def _coefficients(self) -> Coefficients:
        if not self._tensors:
            return self._defaults
        own = {name: each.to(self._device, self._dtype) for name, each in self._tensors.items()}
        return self._defaults._replace(**own)

    def _fitted(self, name: str, value: Any, shape: tuple[int, ...], whole_axes: int = 1) -> Tensor:
        ready = isinstance(value, Tensor) and value.shape == shape and value.dtype == self._dtype
        if ready and self._on_cpu and value.is_cpu:
            return value
        tensor = _arguments.as_tensor(name, value, self._dtype, self._device)
        return _arguments.broadcast(name, tensor, tuple(shape), whole_axes)

    def _inputs(
        self, leading: tuple[int, ...], u: Any, p_cmd: Any, tip_force: Any, draws: Any
    ) -> Inputs:
        """All inputs in full shape. The kernels rely on that: they check no bounds."""
        u = self._fitted("u", u, (*leading, self._muscles))
        if p_cmd is not None:
            p_cmd = self._fitted("p_cmd", p_cmd, leading, 0)
        if tip_force is not None:
            tip_force = self._fitted("tip_force", tip_force, (*leading, 2))
        shape = (*leading, self._scheme.substeps, self._muscles + 1)
        if draws is not None:
            if not self._scheme.noise:
                raise LimbworkError("draws were given to an arm without noise; use noise=True")
            draws = self._fitted("draws", draws, shape, 2).detach()
        elif self._scheme.noise:
            draws = self._noise.draw(shape).to(self._device, self._dtype)
        return u, p_cmd, tip_force, draws


def _unedited(tensor: Any) -> bool:
    return not tensor.is_inference() and tensor._version == 0


def _merged(old: Tensor, new: Tensor, chosen: Tensor) -> Tensor:
    """``old`` with the chosen arms' rows taken from ``new``."""
    if chosen.dtype == torch.bool:
        return torch.where(chosen if old.ndim == 1 else chosen[:, None], new, old)
    return old.index_copy(0, chosen, new)
