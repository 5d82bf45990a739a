"""Checking a geometry before it moves a motor."""

import math
from dataclasses import replace

import numpy as np

from limbwork._core import Floats
from limbwork.ankle._functions import clamp_pose, jacobian
from limbwork.ankle._leg import Leg, Point, as_leg, is_roll_first, is_sideways
from limbwork.ankle._linkage import linkage
from limbwork.ankle._map import AnkleMap
from limbwork.mechanism import (
    LONGEST_ROD,
    MOST_ROD_RESIDUAL,
    MOST_ROUND_TRIP_ERROR,
    WORST_CONDITION,
    Check,
    Status,
)

# A rod's error that passes turns a short crank by more than this angle, but its tip by little.
_MOST_NEUTRAL_OFFSET, _MOST_TIP_TRAVEL = math.radians(1.0), 1.5 * MOST_ROD_RESIDUAL

_DIRECTIONS = np.linspace(0.0, math.tau, 360, endpoint=False)
_RINGS = np.linspace(0.0, 1.0, 21)


class AnkleCheck(Check):
    """What `check_ankle` found: its ``findings`` and ``problems``. Print it for a table."""


def check_ankle(leg: Leg) -> AnkleCheck:
    """Check that the dimensions agree, and that the linkage works everywhere within its limits."""
    findings: dict[str, str] = {}
    problems: list[str] = []
    for check in (_check_neutral, _check_envelope, _check_workspace):
        check(as_leg(leg), findings, problems)
    return AnkleCheck(findings, tuple(problems))


def edge(leg: Leg, directions: Floats = _DIRECTIONS) -> Floats:
    """(2, directions) pitch and roll of the outermost legal poses, from +pitch round to +roll."""
    far = math.pi * np.cos(directions), math.pi * np.sin(directions)
    return np.array(clamp_pose(leg, *far)[:2])


def workspace(leg: Leg, *, limited: bool = True) -> Floats:
    """(2, rings, directions) pitch and roll of a grid over the legal poses, or all in reach."""
    return edge(leg if limited else _without_limits(leg))[:, None] * _RINGS[:, None]


def legal_grid(leg: Leg) -> Floats:
    """(poses, 2) the legal poses of an even grid; `workspace` crowds them round neutral."""
    lines = (np.linspace(each.min(), each.max(), 61) for each in edge(leg))
    grid = np.reshape(np.meshgrid(*lines), (2, -1))
    return np.asarray(grid.T[~clamp_pose(leg, *grid)[2]])


def _without_limits(leg: Leg) -> Leg:
    """The leg with no limit but its reach."""
    a, b = (replace(each, limits=None, max_speed=None) for each in (leg.a, leg.b))
    return replace(leg, a=a, b=b, max_tilt=None, pitch_limits=None, roll_limits=None)


def _check_neutral(leg: Leg, findings: dict[str, str], problems: list[str]) -> None:
    neutral, motors = linkage(leg, 0.0, 0.0), (leg.a, leg.b)
    drawn = np.linalg.norm(neutral.anchors - [motor.crank_tip for motor in motors], axis=1)
    residuals = drawn - [motor.rod_length for motor in motors]
    offsets = neutral.angles - [motor.zero_offset for motor in motors]
    findings["rod-length residual"] = _both(1e3 * residuals, " mm")
    findings["neutral offset"] = _both(np.degrees(offsets), "°")
    travels = np.linalg.norm(neutral.crank_tips - [motor.crank_tip for motor in motors], axis=1)
    turned = (abs(offsets) > _MOST_NEUTRAL_OFFSET) & (travels > _MOST_TIP_TRAVEL)
    for name, motor, residual, offset, far in zip(
        "ab", motors, residuals, offsets, turned, strict=True
    ):
        if motor.rod_length > LONGEST_ROD:
            problems.append(f"motor {name}'s rod is {motor.rod_length:g} m long; give metres")
        elif abs(residual) > MOST_ROD_RESIDUAL or far:
            problems.append(
                f"motor {name}'s rod_length is {1e3 * abs(residual):.3g} mm off the distance from "
                f"crank_tip to foot_anchor, which turns the motor {math.degrees(abs(offset)):.3g}° "
                "at neutral; measure all three with the foot at neutral, and put what the drive "
                "reads there in zero_offset; or have 'limbwork ankle calibrate' fit the lengths "
                "to a log"
            )
    ratios = jacobian(leg, 0.0, 0.0)
    findings["transmission ratio"] = f"pitch: {_both(ratios[:, 0])}; roll: {_both(ratios[:, 1])}"
    findings["signs"] = f"+pitch {_effect(leg.pitch_axis)}; +roll {_effect(leg.roll_axis)}"
    if is_roll_first(leg):
        findings["joint order"] = (
            "roll first: what is called pitch here, and in the file's keys, is your roll joint, "
            "so it comes first in every pose and in joint_names"
        )
    if neutral.condition > WORST_CONDITION:
        problems.append(
            f"the condition number at neutral is {neutral.condition:.3g}, so the motors can hardly "
            "move or hold the foot in one direction; check foot_anchor and shaft_axis"
        )


def _effect(axis: Point) -> str:
    """What a positive turn about an axis does to the foot."""
    x, y, z = axis
    if is_sideways(axis):
        return f"{'lowers' if y > 0 else 'lifts'} the toe"
    if abs(x) >= abs(z):
        return f"lifts the foot's {'left' if x > 0 else 'right'} edge"
    return f"turns the toe to the {'left' if z > 0 else 'right'}"


def _check_envelope(leg: Leg, findings: dict[str, str], problems: list[str]) -> None:
    free = _without_limits(leg)
    reach = edge(free)
    widest = math.degrees(math.acos(np.cos(reach).prod(axis=0).max()))
    findings["reachable envelope"] = f"{_ranges(reach)}; widest cone {widest:.1f}°"
    findings["within all limits"] = _ranges(edge(leg))
    if leg.max_tilt is None and leg.pitch_limits is None and leg.roll_limits is None:
        return
    declared = replace(leg, a=free.a, b=free.b)
    short = AnkleMap(declared).command(2 * reach.T[:, None]).status == Status.REACH
    if short.any():
        findings["within all limits"] += (
            f"; reach, not the cone or box, is the limit in {short.mean():.0%} of directions"
        )
    if short.any() and leg.max_tilt is not None:
        problems.append(
            f"the cone of {math.degrees(leg.max_tilt):g}° goes beyond the linkage's reach; set "
            f"max_tilt_deg to {math.floor(10 * widest) / 10:g} or less, or leave it out"
        )


def _check_workspace(leg: Leg, findings: dict[str, str], problems: list[str]) -> None:
    poses = workspace(leg).reshape(2, -1).T
    there = linkage(leg, *poses.T)
    errors = abs(AnkleMap(leg).observe(there.angles[:, None]).poses[:, 0] - poses).max(axis=1)
    errors[np.isnan(errors)] = math.inf

    def worst(values: Floats, style: str) -> str:
        pitch, roll = np.degrees(poses[values.argmax()]).round(1) + 0.0
        return f"{values.max():{style}} at pitch {pitch:.1f}°, roll {roll:.1f}°"

    lowest, highest = np.degrees([there.angles.min(axis=0), there.angles.max(axis=0)])
    findings["motor angles"] = ", ".join(
        f"{name} {lowest[i]:.1f}° to {highest[i]:.1f}°" for i, name in enumerate("ab")
    )
    findings["worst reach ratio"] = worst(there.reach_ratios.max(axis=1), ".3f")
    findings["worst condition number"] = worst(there.condition, ".2f")
    findings["round trip"] = f"{errors.max():.1e} rad at worst, over {len(poses)} poses"
    if errors.max() > MOST_ROUND_TRIP_ERROR:
        problems.append(
            f"the motor angles don't lead back to their pose: the error in rad is "
            f"{worst(errors, '.2g')}; narrow the cone or the box to leave that pose out"
        )


def _both(values: Floats, unit: str = "") -> str:
    a, b = values.round(4) + 0.0  # no minus sign on a zero
    return f"a {a:+.4f}{unit}, b {b:+.4f}{unit}"


def _ranges(rim: Floats) -> str:
    """How far each joint goes while the other is at zero."""
    pitch, roll = np.degrees(rim[:, :: rim.shape[1] // 4])
    return f"pitch {pitch[2]:.1f}° to {pitch[0]:.1f}°, roll {roll[3]:.1f}° to {roll[1]:.1f}°"


def compare_sides(left: Leg, right: Leg) -> str:
    """Say how each right motor's turn relates to the left's at the mirrored pose."""
    pitch, roll = workspace(left).reshape(2, -1)
    # Mirroring keeps a turn about y and reverses one about x, whichever way the axes point.
    pitch_sign, roll_sign = (
        1 if np.multiply(ours, (-1, 1, -1)) @ theirs >= 0 else -1
        for ours, theirs in ((left.pitch_axis, right.pitch_axis), (left.roll_axis, right.roll_axis))
    )
    ours = linkage(left, pitch, roll).angles - linkage(left, 0.0, 0.0).angles
    theirs = linkage(right, pitch_sign * pitch, roll_sign * roll).angles
    theirs -= linkage(right, 0.0, 0.0).angles
    signs = np.where((ours * theirs).sum(axis=0) < 0, -1, 1)
    pose = f"{'-' * (pitch_sign < 0)}pitch, {'-' * (roll_sign < 0)}roll"
    rules = [
        f"right {name}({pose}) = {'-' if sign < 0 else '+'}left {name}(pitch, roll)"
        for name, sign in zip("ab", signs, strict=True)
    ]
    return f"{'; '.join(rules)}; to {abs(theirs - signs * ours).max():.1e} rad"
