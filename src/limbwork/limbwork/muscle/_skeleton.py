"""Two or three rigid links in a plane, in plain torch.

The equations are in the links' headings, the running sums of q. There links i and j add
``I_ij cos(heading_i - heading_j)`` to the mass matrix, and its sine to the centrifugal torque.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from limbwork.muscle._coefficients import Coefficients, clip


class Masses(NamedTuple):
    """What each link moves when it turns alone, with the later links carried along."""

    inertia: Tensor  # (..., joints, joints) kg m²: I_ij
    lever: Tensor  # (..., joints) kg m


def masses(arm: Coefficients) -> Masses:
    """A link that gives no centre or inertia is a uniform thin rod."""
    centre = torch.where(arm.centre.isnan(), arm.length / 2, arm.centre)
    own = torch.where(arm.inertia.isnan(), arm.mass * arm.length**2 / 12, arm.inertia)
    carried = to_joints(arm.mass) - arm.mass
    lever = arm.mass * centre + carried * arm.length
    couplings = (arm.length[..., None] * lever[..., None, :]).triu(1)
    diagonal = own + arm.mass * centre**2 + carried * arm.length**2
    return Masses(couplings + couplings.mT + diagonal.diag_embed(), lever)


def to_joints(on_links: Tensor, axis: int = -1) -> Tensor:
    """Each joint bears the sum over its own link and the later ones."""
    return on_links.flip(axis).cumsum(axis).flip(axis)


def link_vectors(arm: Coefficients, q: Tensor) -> Tensor:
    """(..., joints, 2) m: each link, from its joint to the next."""
    heading = q.cumsum(-1)
    return arm.length[..., None] * torch.stack([heading.cos(), heading.sin()], -1)


def tip_position(arm: Coefficients, q: Tensor) -> Tensor:
    """(..., 2) m."""
    return link_vectors(arm, q).sum(-2)


def tip_jacobian(arm: Coefficients, q: Tensor) -> Tensor:
    """(..., 2, joints) m/rad: d tip / d q."""
    x, y = to_joints(link_vectors(arm, q), -2).unbind(-1)
    return torch.stack([-y, x], -2)


def tip_velocity(arm: Coefficients, q: Tensor, qd: Tensor) -> Tensor:
    """(..., 2) m/s."""
    return (tip_jacobian(arm, q) * qd[..., None, :]).sum(-1)


def rigid_body_terms(body: Masses, q: Tensor, qd: Tensor) -> tuple[Tensor, Tensor]:
    """The mass matrix (..., joints, joints), and the Coriolis and centrifugal torque."""
    heading = q.cumsum(-1)
    between = heading[..., None] - heading[..., None, :]
    centrifugal = (body.inertia * between.sin() * qd.cumsum(-1).square()[..., None, :]).sum(-1)
    return to_joints(to_joints(body.inertia * between.cos()), -2), to_joints(centrifugal)


def passive_torque(arm: Coefficients, body: Masses, q: Tensor, qd: Tensor) -> Tensor:
    """(..., joints) N m, of the joints' springs, dampers and limits, and of gravity."""
    heading, (x, y) = q.cumsum(-1), arm.gravity[..., None].unbind(-2)
    return (
        to_joints(body.lever * (heading.cos() * y - heading.sin() * x))
        - arm.limit_stiffness[..., None] * (q - clip(q, arm.lower, arm.upper))
        - arm.damping * qd
        - arm.stiffness * (q - arm.rest)
    )


def solve_symmetric(matrix: Tensor, right: Tensor) -> Tensor:
    """Cramer's rule: unlike a library's solver, it never waits for the device."""
    if right.shape[-1] == 3:
        cofactors = torch.linalg.cross(matrix.roll(-1, -2), matrix.roll(-2, -2))
    else:
        a, b, _, d = matrix.flatten(-2).unbind(-1)
        cofactors = torch.stack([d, -b, -b, a], -1).unflatten(-1, (2, 2))
    determinant = (matrix[..., 0, :] * cofactors[..., 0, :]).sum(-1, keepdim=True)
    return (cofactors * right[..., None, :]).sum(-1) / determinant
