"""What can be asked of an arm at any posture, without stepping it."""

from typing import Any

import torch
from torch import Tensor

from limbwork._core import warn
from limbwork.errors import LimbworkError
from limbwork.muscle import _arguments, _muscles, _skeleton
from limbwork.muscle._coefficients import Coefficients, Scheme
from limbwork.muscle._tip_ik import TipSolution, solve_tip


class Mechanics:
    """The base of `Arm`. Arguments take any leading axes, and results are differentiable in all."""

    q: Tensor
    _batch: int
    _defaults: Coefficients
    _tensors: dict[str, Tensor]
    _scheme: Scheme
    _dtype: torch.dtype
    _device: torch.device

    def angles(self, q: Any = None) -> Tensor:
        """(..., joints) rad: each link's heading from +x, at ``q`` or else now."""
        return self._posture(q).cumsum(-1)

    def tip(self, q: Any = None) -> Tensor:
        """(..., 2) m: the pen's tip, at ``q`` or else now."""
        return _skeleton.tip_position(self._coefficients(), self._posture(q))

    def tip_jacobian(self, q: Any = None) -> Tensor:
        """(..., 2, joints) m/rad: d tip / d q, at ``q`` or else now."""
        return _skeleton.tip_jacobian(self._coefficients(), self._posture(q))

    def joint_positions(self, q: Any = None) -> Tensor:
        """(..., joints + 1, 2) m: the joints from the shoulder on, then the tip."""
        ends = _skeleton.link_vectors(self._coefficients(), self._posture(q)).cumsum(-2)
        return torch.nn.functional.pad(ends, (0, 0, 1, 0))

    tip_jac, joints = tip_jacobian, joint_positions

    def moment_arms(self, q: Any = None) -> Tensor:
        """(..., muscles, joints) m, at ``q`` or else now."""
        q = self._posture(q)
        return _muscles.fibres(self._coefficients(), self._scheme, q, q * 0).moment_arms

    def mass_matrix(self, q: Any = None) -> Tensor:
        """(..., joints, joints) kg m², at ``q`` or else now."""
        q = self._posture(q)
        return _skeleton.rigid_body_terms(_skeleton.masses(self._coefficients()), q, q * 0)[0]

    def coriolis(self, q: Any, qd: Any) -> Tensor:
        """(..., joints) N m: the Coriolis and centrifugal torque ``C(q, qd) qd``."""
        q, qd = self._rows(q=q, qd=qd)
        return _skeleton.rigid_body_terms(_skeleton.masses(self._coefficients()), q, qd)[1]

    def muscle_torque(self, a: Any, q: Any, qd: Any, fat: Any) -> tuple[Tensor, Tensor]:
        """The joints' torques (..., joints) in N m, and the forces (..., muscles) in N.

        ``a`` and ``fat`` are the activation and the fatigue, (..., muscles).
        """
        arm, (a, q, qd, fat) = self._coefficients(), self._rows(a=a, q=q, qd=qd, fat=fat)
        fibres = _muscles.fibres(arm, self._scheme, q, qd)
        force = _muscles.forces(arm, self._scheme, fibres, a, fat)
        return fibres.torque(force), force

    def solve_tip(self, target: Any, *, wrist: Any = None) -> TipSolution:
        """The angles inside the joint limits that bring the tip nearest to ``target`` (..., 2) m.

        The wrist is held at ``wrist`` (rad; its rest angle if None), within its limits. The arm
        does not move, and the result carries no gradient; that of `ik` does.
        """
        with torch.no_grad():
            return self._solve_tip(target, wrist)

    def _solve_tip(self, target: Any, wrist: Any) -> TipSolution:
        arm = self._coefficients()
        target = _arguments.as_tensor("target", target, self._dtype, self._device)
        if target.shape[-1:] != (2,):
            raise LimbworkError(f"target must have shape (..., 2), not {tuple(target.shape)}")
        if any(each.ndim > 1 for each in (arm.length, arm.rest, arm.lower, arm.upper)):
            target = _arguments.broadcast("target", target, (*target.shape[:-2], self._batch, 2))
        wrist = arm.rest[..., -1] if wrist is None else wrist
        wrist = _arguments.as_tensor("wrist", wrist, self._dtype, self._device)
        wrist = _arguments.broadcast("wrist", wrist, tuple(target.shape[:-1]), 0)
        return solve_tip(arm, target, wrist.clamp(arm.lower[..., -1], arm.upper[..., -1]))

    def _coefficients(self) -> Coefficients:
        if not self._tensors:
            return self._defaults
        own = {name: each.to(self._device, self._dtype) for name, each in self._tensors.items()}
        return self._defaults._replace(**own)

    def _posture(self, q: Any) -> Tensor:
        return self.q if q is None else self._rows(q=q)[0]

    def _rows(self, **given: Any) -> list[Tensor]:
        """Each with a last axis of joints, of muscles or of x and y, as its name says."""
        muscles, joints = self._defaults.moment_arms.shape
        rows, leading = [], []
        for name, value in given.items():
            width = {"q": joints, "qd": joints, "tip_force": 2}.get(name, muscles)
            row = _arguments.as_tensor(name, value, self._dtype, self._device)
            if row.shape[-1:] not in ((), (width,)):
                raise LimbworkError(
                    f"{name} must have shape (..., {width}), not {tuple(row.shape)}"
                )
            rows.append(row if row.ndim else row.expand(width))
            leading.append(tuple(row.shape[:-1]))
        if any(
            each.ndim > getattr(self._defaults, name).ndim for name, each in self._tensors.items()
        ):
            leading.append((self._batch,))
        try:
            shape = torch.broadcast_shapes(*leading)
        except RuntimeError:
            raise LimbworkError(
                f"the leading axes of {', '.join(given)} must broadcast together, and with those "
                f"of the arm's tensors, not {', '.join(map(str, leading))}"
            ) from None
        return [row.expand(*shape, -1) for row in rows]


def ik(arm: Mechanics, target: Any, wrist: Any = 0.25) -> Tensor:
    """(..., joints) rad that bring the tip to ``target`` (..., 2) m, differentiable in it.

    A wrist, if there is one, is held at ``wrist``. A target out of reach inside the joint limits
    raises a `LimbworkWarning`, and gets the posture that comes nearest.
    """
    solution = arm._solve_tip(target, wrist)
    if _arguments.is_readable(solution.q) and not solution.reached.all():
        missed, worst = int((~solution.reached).sum()), solution.error.max().item()
        warn(
            "out-of-reach",
            f"{missed} of {solution.reached.numel()} targets are out of the arm's reach, by up to "
            f"{worst:.3g} m, and get the nearest posture; solve_tip says which",
            targets=missed,
            distance=worst,
        )
    return solution.q


def endpoint_stiffness(
    arm: Any, q: Any = None, activation: Any = None, *, fatigue: Any = None, tip_force: Any = 0.0
) -> Tensor:
    """(..., 2, 2) N/m: K, such that holding the tip ``dx`` further takes ``K dx`` more force.

    It is the static stiffness of muscles, joints and gravity at a constant activation, without any
    controller's feedback. What is None is the arm's own now, but a given activation is of fresh
    muscles. ``tip_force`` (..., 2) N is an outside force that the arm already bears.
    """
    q, activation, fatigue, tip_force = arm._rows(
        q=arm.q if q is None else q,
        activation=arm.activation if activation is None else activation,
        fatigue=(arm.fatigue if activation is None else 0.0) if fatigue is None else fatigue,
        tip_force=tip_force,
    )
    numbers = arm._coefficients()

    def torque(q: Tensor) -> Tensor:
        still = torch.zeros_like(q)
        passive = _skeleton.passive_torque(numbers, _skeleton.masses(numbers), q, still)
        outside = (arm.tip_jacobian(q) * tip_force[..., None]).sum(-2)
        return arm.muscle_torque(activation, q, still, fatigue)[0] + passive + outside

    joints, pull_back = q.shape[-1], torch.func.vjp(torque, q)[1]
    units = torch.eye(joints + 2, dtype=q.dtype, device=q.device)
    springs = -torch.stack([pull_back(row.expand_as(q))[0] for row in units[:joints, :joints]], -2)
    # The joints settle wherever the tip is held: springs dq = Jᵀ dF, and J dq = dx.
    jacobian = arm.tip_jacobian(q)
    system = torch.cat(
        [torch.cat([springs, -jacobian.mT], -1), torch.nn.functional.pad(jacobian, (0, 2))], -2
    )
    solved, singular = torch.linalg.solve_ex(system, units[:, joints:].expand(*q.shape[:-1], -1, 2))
    return torch.where(singular[..., None, None] != 0, torch.nan, solved[..., joints:, :])
