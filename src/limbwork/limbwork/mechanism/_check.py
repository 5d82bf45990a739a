"""Checking a mechanism before it moves a motor."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, accepting
from limbwork.errors import LimbworkError
from limbwork.mechanism._clamp import clamp
from limbwork.mechanism._mechanism import Mechanism
from limbwork.mechanism._rods import place
from limbwork.mechanism._solve import LEAST_MARGIN
from limbwork.mechanism._table import make_plan

Flags = NDArray[np.bool_]

MOST_ROD_RESIDUAL = 0.5e-3  # m
LONGEST_ROD = 2.0  # m
WIDEST_RANGE = 2 * math.tau
WORST_CONDITION = 20.0
MOST_ROUND_TRIP_ERROR = 1e-9

_GRID = {1: 721, 2: 61, 3: 17}  # poses along each joint


@dataclass(frozen=True)
class Check:
    """What a check found. Print it for a table.

    Attributes:
        findings: What was measured, by name, in words.
        problems: Why the geometry must not be used, with remedies. Empty if it may.
    """

    findings: dict[str, str]
    problems: tuple[str, ...]

    def __str__(self) -> str:
        width = max(map(len, self.findings))
        return "\n".join(f"{name:{width}}  {text}" for name, text in self.findings.items())


def check_mechanism(mechanism: Mechanism) -> Check:
    """Check that the dimensions agree, and that the linkage works everywhere within its limits."""
    findings: dict[str, str] = {}
    problems: list[str] = []
    with accepting("out-of-reach", "no-pose"):
        _check_loops(mechanism, findings, problems)
        _check_units(mechanism, problems)
        _check_home(mechanism, findings, problems)
        _check_workspace(mechanism, findings, problems)
    return Check(findings, tuple(problems))


def joint_grid(mechanism: Mechanism) -> Floats:
    """(poses, ..., n) an even grid over the ranges; with none, as far as the clamp allows."""
    count = len(mechanism.joints)
    ranges = mechanism._table[0]["extents"][:count]
    lines = (np.linspace(low, high, _GRID[count]) for low, high in ranges)
    return np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1)


def is_legal(mechanism: Mechanism, q: Floats) -> Flags:
    """(...) whether poses are in reach, and keep the motors in their ranges."""
    with accepting("out-of-reach"):
        theta, (lower, upper) = mechanism.joint_to_motor(q), mechanism.motor_ranges.T
    return (mechanism.margin(q) > LEAST_MARGIN) & ((lower <= theta) & (theta <= upper)).all(axis=-1)


def condition(mechanism: Mechanism, q: Floats) -> Floats:
    """(...) the Jacobian's condition number at poses that close. A slide counts in levers."""
    units, linkage = mechanism._table[0]["units"], mechanism._linkage
    scales = units[list(linkage.joints)] / units[list(linkage.motors)][:, None]
    return np.asarray(np.linalg.cond(mechanism.jacobian(q) * scales))


def in_words(value: float, slides: bool, digits: int = 1) -> str:
    """In mm or degrees."""
    shown = round(1e3 * value if slides else math.degrees(value), digits) + 0.0
    return f"{shown:.{digits}f}{' mm' if slides else '°'}"


def _at(mechanism: Mechanism, q: Floats) -> str:
    each = zip(mechanism.joints, q.tolist(), mechanism.joint_slides.tolist(), strict=True)
    return ", ".join(f"{name} {in_words(value, slides)}" for name, value, slides in each)


def _spans(names: tuple[str, ...], slides: Flags, values: Floats) -> str:
    each = zip(names, slides.tolist(), values.min(axis=0), values.max(axis=0), strict=True)
    return ", ".join(f"{x} {in_words(low, y)} to {in_words(high, y)}" for x, y, low, high in each)


def _check_loops(mechanism: Mechanism, findings: dict[str, str], problems: list[str]) -> None:
    linkage, source = mechanism._linkage, mechanism._source
    drawn, lengths, residuals = np.array([x.drawn for x in linkage.variables]), [], []
    typed = set()
    if source:  # only a length that was typed in can be a slip: some files draw their loops open
        typed = {x.name for x in source.model.closures if x.kind == "rod"}
        typed -= source.keys.corrections.keys()
    for loop in linkage.loops:
        if not loop.rod:
            lengths.append(f"{loop.name} (no plain rod)")
            continue
        length = float(np.linalg.norm(place(loop.rod, drawn)))
        residual = math.dist(place(loop.first, drawn), place(loop.second, drawn)) - length
        lengths.append(f"{loop.name} {1e3 * length:.1f} mm")
        residuals.append(f"{loop.name} {round(1e3 * residual, 4) + 0.0:+.4f} mm")
        if length > LONGEST_ROD:
            problems.append(f"the rod '{loop.name}' is {length:g} m long; give metres")
        elif loop.name in typed and abs(residual) > MOST_ROD_RESIDUAL:
            problems.append(
                f"the length of the rod '{loop.name}' is {1e3 * abs(residual):.3g} mm off the "
                "distance between its ends as drawn; check all three, or leave the length out and "
                "put a measured difference under `corrections`"
            )
    findings["loops"] = ", ".join(dict.fromkeys(lengths)) or "none"
    findings["rod-length residual"] = ", ".join(residuals) or "no rods"
    ways = (make_plan(linkage, given)[1] for given in (linkage.joints, linkage.motors))
    to_motors, to_joints = ("Newton's method" if rest else "closed form" for rest in ways)
    findings["solved by"] = f"to the motors: {to_motors}; to the joints: {to_joints}"


def _check_units(mechanism: Mechanism, problems: list[str]) -> None:
    """A range in degrees or mm would be no limit at all."""
    linkage, source = mechanism._linkage, mechanism._source
    for i, each in enumerate(linkage.variables):
        typed = source and each.name in source.keys.ranges
        most, unit = (LONGEST_ROD, "metres") if each.slides else (WIDEST_RANGE, "radians")
        if typed and not linkage.is_geared(i) and each.upper - each.lower > most:
            span = f"{each.lower:g} to {each.upper:g}"
            problems.append(f"the range of {each.name} is {span}; give it in {unit}")


def _check_home(mechanism: Mechanism, findings: dict[str, str], problems: list[str]) -> None:
    home, slides = mechanism.home, mechanism.motor_slides.tolist()
    theta, ratios = mechanism.joint_to_motor(home), mechanism.jacobian(home)
    motors = list(zip(mechanism.motors, theta.tolist(), slides, strict=True))
    findings["home"] = _at(mechanism, home)
    findings["motors at home"] = ", ".join(f"{x} {in_words(y, z, 4)}" for x, y, z in motors)
    findings["transmission ratio"] = "; ".join(
        f"{joint}: "
        + ", ".join(
            f"{x} {round(y, 4) + 0.0:+.4f}" for x, y in zip(mechanism.motors, column, strict=True)
        )
        for joint, column in zip(mechanism.joints, ratios.T.tolist(), strict=True)
    )
    findings["signs"] = "; ".join(
        f"+{joint} takes "
        + ", ".join(
            f"{'+' if y > 0 else '-'}{x}"
            for x, y in zip(mechanism.motors, column, strict=True)
            if abs(y) > 0.01 * np.abs(column).max()
        )
        for joint, column in zip(mechanism.joints, ratios.T, strict=True)
    )
    for (name, value, sliding), (lower, upper) in zip(motors, mechanism.motor_ranges, strict=True):
        if not lower < value < upper:
            problems.append(
                f"at home {name} is at {in_words(value, sliding)}, outside its range; check that "
                "range, and the rods' lengths"
            )
    if not mechanism.margin(home) > LEAST_MARGIN:
        problems.append(
            f"home ({findings['home']}) is all but singular; draw the linkage away from its dead "
            "centre, or give ranges that leave this pose out"
        )
    elif (worst := float(condition(mechanism, home))) > WORST_CONDITION:
        problems.append(
            f"the condition number at home is {worst:.3g}, so the motors can hardly move or hold "
            "the joints in one direction; check the rods' ends and the motors' axes"
        )


def _check_workspace(mechanism: Mechanism, findings: dict[str, str], problems: list[str]) -> None:
    from scipy import ndimage

    grid = joint_grid(mechanism)
    cell = np.unravel_index(np.abs(grid - mechanism.home).sum(axis=-1).argmin(), grid.shape[:-1])

    def around_home(flags: Flags) -> Floats:
        parts = ndimage.label(flags)[0]
        return np.vstack([mechanism.home, grid[(parts == parts[cell]) & flags]])

    reach = around_home(mechanism.margin(grid) > LEAST_MARGIN)
    poses = around_home(is_legal(mechanism, grid))
    for title, found, cause in (
        ("reachable envelope", reach, "reach"),
        ("within all limits", poses, "a motor's range or reach"),
    ):
        share = (len(found) - 1) / grid[..., 0].size
        findings[title] = _spans(mechanism.joints, mechanism.joint_slides, found)
        findings[title] += f"; {cause} cuts {1 - share:.1%} off the joints' ranges" * (share < 1)
    theta = mechanism.joint_to_motor(poses)
    margins, conditions = mechanism.margin(poses), condition(mechanism, poses)
    findings["motor positions"] = _spans(mechanism.motors, mechanism.motor_slides, theta)
    findings["least margin"] = f"{margins.min():.3f} at {_at(mechanism, poses[margins.argmin()])}"
    findings["worst condition number"] = (
        f"{conditions.max():.2f} at {_at(mechanism, poses[conditions.argmax()])}"
    )
    try:
        edge, limits = clamp(mechanism, grid)  # a grid can step over the worst poses
        poses = np.vstack([poses, edge[limits != 0]])
    except LimbworkError as error:  # the nodes could not limit it
        problems += [] if problems else [str(error).removeprefix(f"{mechanism.name}: ")]
    _check_round_trip(mechanism, poses, findings, problems)


def _check_round_trip(
    mechanism: Mechanism, poses: Floats, findings: dict[str, str], problems: list[str]
) -> None:
    back = mechanism.motor_to_joint(mechanism.joint_to_motor(poses))
    errors = np.nan_to_num(np.abs(back - poses).max(axis=1), nan=math.inf)
    findings["round trip"] = f"{errors.max():.1e} at worst, over {len(poses)} poses"
    if errors.max() > MOST_ROUND_TRIP_ERROR:
        problems.append(
            f"the motors don't lead back to their pose: the error is {errors.max():.2g} at "
            f"{_at(mechanism, poses[errors.argmax()])}; narrow `ranges` to leave that pose out"
        )
