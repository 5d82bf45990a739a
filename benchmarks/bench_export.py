"""A two-leg control tick through exported C headers, compiled with plain -O2.

For each leg, a tick is motor_to_joint from the last pose, the Jacobian, joint torques to the
motors, the clamp and joint_to_motor. The path is sampled at 1 kHz, and commands lead it.
"""

import harness  # isort: skip

import ctypes
import functools
import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from limbwork import ankle, mechanism

EXAMPLE = Path(__file__).resolve().parents[1] / "config" / "mechanisms" / "leg.yaml"
TICKS, TARGET = 2000, 1e-6

LEG = """
        if (cold) NAME_q[0] = NAN;
        errors += NAME_motor_to_joint(in, NAME_q) != 0;
        errors += NAME_jacobian(NAME_q, out + 3 * N) != 0;
        errors += NAME_effort_to_motor(NAME_q, in + 2 * N, out + N) != 0;
        errors += NAME_clamp(in + N, legal, &limit) != 0;
        errors += NAME_joint_to_motor(legal, out + 2 * N) != 0;
        for (int j = 0; j < N; j++) out[j] = NAME_q[j];
        *limited += limit != 0;
        in += 3 * N;
        out += 3 * N + N * N;
"""
PROGRAM = f"""
#include "left.h"
#include "right.h"
#define N left_DOFS
int run(int ticks, int cold, const double *in, double *out, int *limited) {{
    double left_q[N] = {{0}}, right_q[N] = {{0}}, legal[N] = {{0}};
    int errors = 0, limit = 0;
    *limited = 0;
    for (int i = 0; i < ticks; i++) {{{LEG.replace("NAME", "left")}{LEG.replace("NAME", "right")}}}
    return errors;
}}
"""


def compiled(folder: Path, left: str, right: str) -> Callable[..., int]:
    folder.mkdir()
    for name, text in (("left.h", left), ("right.h", right), ("tick.c", PROGRAM)):
        (folder / name).write_text(text)
    flags = ["-std=c99", "-O2", "-shared", "-fPIC", "tick.c", "-o", "tick.so", "-lm"]
    subprocess.run([*shlex.split(os.environ.get("CC", "cc")), *flags], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "tick.so")).run


def path(home: np.ndarray, swing: np.ndarray, lead: float = 0.0) -> np.ndarray:
    """(ticks, 2, n) for two legs out of step, at 1 to 2 Hz."""
    times = np.arange(TICKS)[:, None, None] / 1000 + [[0.0], [0.4]] + lead
    return home + swing * np.sin(2 * np.pi * times * [1.0, 1.5, 2.0][: len(home)])


def report(
    case: str,
    run: Callable[..., int],
    q: np.ndarray,
    theta: np.ndarray,
    commands: np.ndarray,
    *,
    cold: bool = False,
    target: bool = False,
) -> None:
    size, limited = q.shape[-1], ctypes.c_int()
    given = np.concatenate([theta, commands, np.random.default_rng(0).normal(0, 10, q.shape)], -1)
    out = np.empty((TICKS, 2, 3 * size + size * size))
    call = functools.partial(run, TICKS, cold, given.ctypes, out.ctypes, ctypes.byref(limited))
    assert call() == 0 and np.abs(out[..., :size] - q).max() < 1e-10
    seconds = harness.seconds_per_call(call) / TICKS
    case += f", {limited.value / (2 * TICKS):.0%} of commands limited"
    wanted = f"{harness.duration(TARGET)} {'met' if seconds < TARGET else 'MISSED'}" * target
    print(f"| {case} | {harness.duration(seconds)} | | | | {wanted} |", flush=True)


def ankles(folder: Path) -> None:
    legs = {"left": ankle.LEFT_LEG, "right": ankle.RIGHT_LEG}
    run = compiled(folder / "ankles", *(ankle.c_header(leg, name) for name, leg in legs.items()))
    home, swing = np.zeros(2), np.array([0.4, 0.25])
    q, commands = path(home, swing), path(home, swing, 0.02)
    angles = [ankle.joint_to_motor(leg, *q[:, i].T) for i, leg in enumerate(legs.values())]
    theta = np.transpose(angles, (2, 0, 1))
    report("Two ankles", run, q, theta, commands, target=True)
    report("Two ankles", run, q, theta, 100 * commands)
    report("Two ankles, with no last pose", run, q, theta, commands, cold=True)


def unitree_r1() -> mechanism.Mechanism:
    rods = [
        {"from": f"left_ankle_{x}_rod_link", "to": f"left_ankle_constraint_{x}_link", "length": y}
        for x, y in (("A", 0.218), ("B", 0.1515))
    ]
    return mechanism.load_mechanism(
        harness.REFERENCE / "mechanisms" / "R1.urdf",
        joints="left_ankle_pitch_joint,left_ankle_roll_joint",
        motors="left_ankle_A_joint,left_ankle_B_joint",
        rods=rods,
    )


def others(folder: Path) -> None:
    cases = {f"the example's {x.name}": x for x in mechanism.load_mechanisms(EXAMPLE)}
    for case, each in {"the Unitree R1's ankle": unitree_r1(), **cases}.items():
        run = compiled(
            folder / each.name, *(mechanism.c_header(each, x) for x in ("left", "right"))
        )
        home, swing = each.joint_ranges.mean(1), 0.35 * np.ptp(each.joint_ranges, axis=1)
        q, commands = path(home, swing), path(home, swing, 0.02)
        report(f"Two of {case}", run, q, each.joint_to_motor(q), commands)


def at_motor_limits(folder: Path) -> None:
    """The clamp's slowest case: it finds a motor's limit by halving."""
    narrow = {x: replace(getattr(ankle.LEFT_LEG, x), limits=(-0.2, 0.2)) for x in "ab"}
    leg = replace(ankle.LEFT_LEG, **narrow)
    run = compiled(folder / "narrow", *(ankle.c_header(leg, x) for x in ("left", "right")))
    q = path(np.zeros(2), np.array([0.1, 0.05]))
    theta = np.stack(ankle.joint_to_motor(leg, q[..., 0], q[..., 1]), -1)
    report("Two ankles against their motors' limits", run, q, theta, 100 * q)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (ankles, at_motor_limits, others):
            part(Path(scratch))
