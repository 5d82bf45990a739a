"""Featherstone's spatial vectors, on lanes: an angular part, then a linear one at the origin."""

from typing import Any

from limbwork._kernels import Block, Vector, borrowing, inline, la

Spatial = tuple[Vector, Vector]


@borrowing
def get(block: Block, at: int) -> Spatial:
    return la.vector(block, at), la.vector(block, at + 3)


@borrowing
def put(block: Block, at: int, a: Spatial) -> None:
    la.put_vector(block, a[0], at)
    la.put_vector(block, a[1], at + 3)


@borrowing
def get_matrix(block: Block, at: int) -> la.Matrix:
    return la.vector(block, at), la.vector(block, at + 3), la.vector(block, at + 6)


@borrowing
def put_matrix(block: Block, at: int, m: la.Matrix) -> None:
    put(block, at, (m[0], m[1]))
    la.put_vector(block, m[2], at + 6)


@inline
def add(a: Spatial, b: Spatial) -> Spatial:
    return la.add(a[0], b[0]), la.add(a[1], b[1])


@inline
def scale(factor: Any, a: Spatial) -> Spatial:
    return la.scale(factor, a[0]), la.scale(factor, a[1])


@inline
def dot(motion: Spatial, wrench: Spatial) -> Any:
    return la.dot(motion[0], wrench[0]) + la.dot(motion[1], wrench[1])


@inline
def cross(motion: Spatial, other: Spatial) -> Spatial:
    """How fast another motion changes as ``motion`` carries it along."""
    linear = la.add(la.cross(motion[0], other[1]), la.cross(motion[1], other[0]))
    return la.cross(motion[0], other[0]), linear


@inline
def cross_wrench(motion: Spatial, wrench: Spatial) -> Spatial:
    """How fast a wrench or a momentum changes as ``motion`` carries it along."""
    torque = la.add(la.cross(motion[0], wrench[0]), la.cross(motion[1], wrench[1]))
    return torque, la.cross(motion[0], wrench[1])
