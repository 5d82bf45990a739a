"""Armatures: each adds ½·inertia·(its own speed)² to the kinetic energy, and nothing else."""

from limbwork._core import Floats
from limbwork._kernels import borrowing, kernel
from limbwork.kinematics import drive, drive_further
from limbwork.model import Records


@kernel
def add_rotor_torques(
    rotors: Records, curves: Floats, q: Floats, qd: Floats, qdd: Floats, tau: Floats
) -> None:
    """``q``: (frames, coordinates); the others (frames, dofs)."""
    for n in range(len(q)):
        add_state_rotor_torques(rotors, curves, q[n], qd[n], qdd[n], tau[n])


@borrowing
def add_state_rotor_torques(
    rotors: Records, curves: Floats, q: Floats, qd: Floats, qdd: Floats, tau: Floats
) -> None:
    for r in range(len(rotors)):
        rotor, dof = rotors[r], rotors[r]["dof"]
        _, slope, curvature = drive(rotor, curves, q[rotor["coordinate"]])
        acceleration = slope * qdd[dof] + curvature * qd[dof] * qd[dof]
        tau[dof] += rotor["inertia"] * slope * acceleration


@kernel
def add_rotor_inertias(rotors: Records, curves: Floats, q: Floats, matrices: Floats) -> None:
    """``matrices``: (frames, dofs, dofs)."""
    for n in range(len(q)):
        for r in range(len(rotors)):
            rotor, dof = rotors[r], rotors[r]["dof"]
            _, slope, _ = drive(rotor, curves, q[n, rotor["coordinate"]])
            matrices[n, dof, dof] += rotor["inertia"] * slope * slope


@kernel
def add_rotor_derivatives(
    rotors: Records, curves: Floats, q: Floats, qd: Floats, qdd: Floats, matrices: Floats
) -> None:
    """``matrices``: (3, frames, dofs, dofs), the derivatives by q, qd and qdd."""
    for n in range(len(q)):
        for r in range(len(rotors)):
            rotor, dof = rotors[r], rotors[r]["dof"]
            _, slope, curvature, twist = drive_further(rotor, curves, q[n, rotor["coordinate"]])
            inertia, speed = rotor["inertia"], qd[n, dof]
            swing = (curvature * curvature + slope * twist) * speed * speed
            matrices[0, n, dof, dof] += inertia * (2.0 * slope * curvature * qdd[n, dof] + swing)
            matrices[1, n, dof, dof] += inertia * 2.0 * slope * curvature * speed
            matrices[2, n, dof, dof] += inertia * slope * slope
