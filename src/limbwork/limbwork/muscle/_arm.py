"""A batch of arms and their state, stepped on the plain or the fused path."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from limbwork._core import PathLike, warn
from limbwork.errors import LimbworkError
from limbwork.muscle import _arguments, _fused, _muscles, _physics, _skeleton, _tables
from limbwork.muscle._attributes import check_assignment, read_only, state_field
from limbwork.muscle._coefficients import coefficients
from limbwork.muscle._mechanics import Mechanics
from limbwork.muscle._noise import NoiseSource
from limbwork.muscle._parameters import ArmParameters, as_parameters
from limbwork.muscle._physics import Inputs, Rollout, State
from limbwork.muscle._stability import instability


class Arm(Mechanics):
    """A batch of planar arms of two or three links, differentiable from excitations to motion.

    Args:
        batch: How many arms.
        dt: Seconds for which each input is held.
        substeps: Integration steps in each ``dt``. Too few to be stable raise a `LimbworkWarning`.
        noise: Whether inputs carry noise that grows with their size.
        fatigue: Whether muscles tire.
        force_velocity: "hill", or "published" for the original program's reversed sign.
        dtype: float32 or float64; torch's default if None.
        device: torch's default if None.
        generator: The source of the noise; torch's global one if None. ``gen`` is the same.
        fused: True for the compiled CPU path, False for plain torch, None for the faster one that
            can do the job.
        parameters: An arm from `load_arm`, its file or its name; the desk arm if None.
        tensors: Replacements for parameters, by name, to learn them or to vary them from arm to
            arm. They are read anew at every step, on the plain path.
    """

    _state: State | Tensor
    _tip: Tensor | None

    q = state_field("q", "(batch, joints) rad, from the shoulder on.")
    qd = state_field("qd", "(batch, joints) rad/s.")
    pressure = state_field("pressure", "(batch,) the pen's pressure, 0 to 1.")
    activation = state_field("activation", "(batch, muscles), 0 to 1.")
    fatigue = state_field("fatigue", "(batch, muscles) the share of strength that is lost.")
    noise_state = state_field("noise", "(batch, muscles + 1) of unit variance; the pen's is last.")
    a, fat, p = activation, fatigue, pressure
    batch: int = read_only("_batch", "How many arms there are.")
    dt: float = read_only("_dt", "Seconds from one input to the next.")
    parameters: ArmParameters = read_only("_parameters", "The links and muscles.")
    fused: bool = read_only("_fused", "Whether steps take the compiled path.")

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
        gen: torch.Generator | None = None,
    ) -> None:
        if gen is not None and generator is not None:
            raise LimbworkError("gen is another name for generator; give one of them")
        generator, parameters = generator or gen, as_parameters(parameters)
        model = parameters.muscle_model
        self._batch = _arguments.as_count("batch", batch)
        self._scheme = _arguments.as_scheme(dt, substeps, noise, fatigue, force_velocity, model)
        self._dtype, self._device = _arguments.as_placement(dtype, device, generator)
        self._noise, self._dt = NoiseSource(generator, self._device), float(dt)
        self._parameters, self._muscles = parameters, len(parameters.muscles)
        self._defaults = coefficients(parameters, self._dtype, self._device)
        self._tensors = dict(tensors or {})
        _arguments.check_tensors(self._tensors, self._defaults, self._batch, model)
        if problem := instability(parameters, self._scheme):
            code, message, values = problem
            warn(code, message, **values)

        self._on_cpu = self._device.type == "cpu"
        can_fuse = self._on_cpu and not self._tensors
        if fused and not can_fuse:
            raise LimbworkError("the fused path runs on the CPU, without tensors; use fused=None")
        self._fused = can_fuse if fused is None else bool(fused)
        self._tables = _tables.tabulate(coefficients(parameters), self._scheme, self._dtype)
        self.reset()

    def __setattr__(self, name: str, value: Any) -> None:
        if name[0] != "_":
            check_assignment(name, value, is_known=type(self) is not Arm or hasattr(Arm, name))
        object.__setattr__(self, name, value)

    def reset(self, q: Any = None, p: Any = None, *, qd: Any = None, arms: Any = None) -> None:
        """Set the angles (rest if None), the pen's pressure and the speeds, and zero the rest.

        ``arms`` leaves all others as they are. With a (batch,) mask, the values have a row
        for each arm of the batch; with indices, a row for each index. One row serves for all.
        """
        chosen = None if arms is None else _arguments.as_selection(arms, self._batch, self._device)
        by_index = chosen is not None and chosen.dtype != torch.bool
        rows = len(chosen) if chosen is not None and by_index else self._batch
        arm, placed = self._coefficients(), q is not None
        if q is None:
            q = arm.rest.expand(self._batch, -1)
            q = q[chosen] if by_index else q
        q = self._fitted("q", q, (rows, arm.rest.shape[-1])).clone()
        qd = torch.zeros_like(q) if qd is None else self._fitted("qd", qd, q.shape).clone()
        p = q.new_zeros(rows) if p is None else self._fitted("p", p, (rows,), 0).clone()
        widths = self._muscles, self._muscles, self._muscles + 1
        state = State(q, qd, p, *(q.new_zeros(rows, width) for width in widths))
        if chosen is not None:
            q = _arguments.merged(arm.rest.expand(self._batch, -1), q, chosen)
            pairs = zip(self._unpacked(), state, strict=True)
            state = State(*(_arguments.merged(old, new, chosen) for old, new in pairs))
        if placed:
            _arguments.check_angles(q, arm, self._parameters, start=True)
        self._hold(state)

    def step(
        self,
        u: Any,
        p_cmd: Any = None,
        *,
        tip_force: Any = None,
        field: Any = None,
        draws: Any = None,
    ) -> Tensor:
        """Advance by ``dt``, and return the muscle forces (batch, muscles) in N.

        Args:
            u: (batch, muscles) excitations, clipped to 0 to 1.
            p_cmd: (batch,) the pen's pressure command, clipped to 0 to 1; 0 if None.
            tip_force: (batch, 2) N, on the tip, in the plane's axes.
            field: (batch, 2, 2) N s/m. It adds ``field @ velocity`` to that, at every substep.
            draws: (batch, substeps, muscles + 1) standard normal numbers to use in place of the
                generator's; the last of each row is the pressure's.
        """
        inputs = self._inputs((self._batch,), u, p_cmd, tip_force, field, draws)
        if self._fuses_now():
            packed, force, tip = _fused.step(self._tables, self._packed(), *inputs)
            self._hold(packed, tip)
            return force
        state, force = _physics.step(self._coefficients(), self._scheme, self._unpacked(), inputs)
        self._hold(state)
        return force

    def rollout(
        self,
        u: Any,
        p_cmd: Any = None,
        *,
        tip_force: Any = None,
        field: Any = None,
        draws: Any = None,
    ) -> Rollout:
        """`step` through inputs that have a leading time axis, in one call."""
        u = _arguments.as_tensor("u", u, self._dtype, self._device)
        if u.ndim != 3 or len(u) == 0:
            raise LimbworkError(
                f"u must have shape (steps, {self._batch}, {self._muscles}) with at least one "
                f"step, not {tuple(u.shape)}"
            )
        inputs = self._inputs((len(u), self._batch), u, p_cmd, tip_force, field, draws)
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

    def state_dict(self) -> dict[str, Tensor]:
        """A copy of all that later steps depend on, with the generator's state, to `torch.save`."""
        fields = {name: each.detach().clone() for name, each in self._unpacked()._asdict().items()}
        return fields | {"generator": self._noise.stream.get_state()}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        """Go back to a `state_dict`. It rewinds the generator: torch's, if the arm has none."""
        if set(state) != {*State._fields, "generator"}:
            raise LimbworkError(f"expected what state_dict() gives, not the keys {sorted(state)}")
        shapes = {name: each.shape for name, each in self._unpacked()._asdict().items()}
        fields = [self._fitted(name, state[name], shape).clone() for name, shape in shapes.items()]
        self._noise.stream.set_state(state["generator"])
        self._hold(State(*fields))

    def tip(self, q: Any = None) -> Tensor:
        """(..., 2) m: the pen's tip, at ``q`` or else now."""
        tip, state = self._tip, self._state
        # The fused step has worked it out already, which holds until either is edited in place.
        if q is None and tip is not None and self._fuses_now() and _unedited(tip, state):
            return tip
        return super().tip(q)

    def _sensed(self, force: Tensor | None = None) -> Tensor:
        """(batch, columns): the packed state, its forces and its senses, as in `Tables`."""
        arm, state = self._coefficients(), self._unpacked()
        fibres = _muscles.fibres(arm, self._scheme, state.q, state.qd)
        if force is None:
            force = _muscles.forces(arm, self._scheme, fibres, state.activation, state.fatigue)
        velocity = _skeleton.tip_velocity(arm, state.q, state.qd)
        return _tables.pack(state, force, super().tip(), velocity, fibres.length, -fibres.speed)

    def _fuses_now(self) -> bool:
        """torch's compiler and function transforms can see through the plain path only."""
        return (
            self._fused
            and not torch.compiler.is_compiling()
            and not torch._C._are_functorch_transforms_active()
        )

    def _hold(self, state: State | Tensor, tip: Tensor | None = None) -> None:
        held = vars(self)  # past `__setattr__`, which is slow
        held["_state"], held["_tip"] = state, tip

    def _packed(self) -> Tensor:
        state, width = self._state, self._tables.width
        if isinstance(state, State):
            return _tables.pack(state)
        return state if state.shape[1] == width else state[:, :width]

    def _unpacked(self) -> State:
        state = self._state
        return state if isinstance(state, State) else _tables.unpack(self._tables.columns, state)

    def _fitted(self, name: str, value: Any, shape: tuple[int, ...], whole_axes: int = 1) -> Tensor:
        ready = isinstance(value, Tensor) and value.shape == shape and value.dtype is self._dtype
        if ready and self._on_cpu and value.is_cpu:
            return value
        tensor = _arguments.as_tensor(name, value, self._dtype, self._device)
        return _arguments.broadcast(name, tensor, tuple(shape), whole_axes)

    def _inputs(
        self, leading: tuple[int, ...], u: Any, p_cmd: Any, tip_force: Any, field: Any, draws: Any
    ) -> Inputs:
        """All inputs in full shape. The kernels rely on that: they check no bounds."""
        u = self._fitted("u", u, (*leading, self._muscles))
        if p_cmd is not None:
            p_cmd = self._fitted("p_cmd", p_cmd, leading, 0)
        if tip_force is not None:
            tip_force = self._fitted("tip_force", tip_force, (*leading, 2))
        if field is not None:
            field = self._fitted("field", field, (*leading, 2, 2), 2)
        shape = (*leading, self._scheme.substeps, self._muscles + 1)
        if draws is not None:
            if not self._scheme.noise:
                raise LimbworkError("draws were given to an arm without noise; use noise=True")
            draws = self._fitted("draws", draws, shape, 2).detach()
        elif self._scheme.noise:
            draws = self._noise.draw(shape)
            if draws.dtype is not self._dtype or not (self._on_cpu and draws.is_cpu):
                draws = draws.to(self._device, self._dtype)
        return u, p_cmd, tip_force, field, draws


def _unedited(tip: Any, state: Any) -> bool:
    return not tip.is_inference() and tip._version == 0 and state._version == 0
