"""Random sequences of calls to an `AnkleMap`, and the check that tensors follow the kernels."""

from dataclasses import replace

import numpy as np
from ankle_legs import LEGS, with_motors
from numpy.testing import assert_allclose, assert_array_equal

from limbwork.ankle import AnkleMap

LIMITED = [with_motors(leg, max_speed=6.0, max_torque=25.0) for leg in LEGS.values()]
ONE_SLOW = replace(LEGS["cone"], a=replace(LEGS["cone"].a, max_speed=3.0), max_tilt=1.0)
MIXED = [*LEGS.values(), *LIMITED, ONE_SLOW]
PAIR = [LIMITED[0], LIMITED[-1]]
COMMANDS = ["command", "command_velocity", "command_effort", "command_pd", "command_impedance"]
BAD = [np.nan, np.inf, -np.inf, 1e200, -1e30, 0.0, -3.0]


def arguments(method, legs, shape, rng, spoiled=0.03):
    def values(size, low=-1):
        drawn = rng.uniform(low * size, size, shape) * rng.choice([1, 1, 0.1], (*shape[:-1], 1))
        drawn[rng.random(shape[:-1]) < 2 * spoiled] = 0.0
        return np.where(rng.random(shape) < spoiled, rng.choice(BAD, shape), drawn)

    rates = {"velocities": values(6), "efforts": values(30)}
    if method in ("observe", "command") and spoiled:
        rates = {name: each for name, each in rates.items() if rng.random() < 0.8}
    dt = float(rng.choice([0.0, 0.002, 0.02, 0.02, 0.2])) if spoiled else 0.02
    fallback = {"fallback_damping": 5.0}
    if method == "observe":
        free = AnkleMap(with_motors(leg, max_speed=None) for leg in legs) if spoiled else None
        zeros = [[leg.a.zero_offset, leg.b.zero_offset] for leg in legs]
        angles = zeros + values(0.4)
        if free:  # on the limits, and a little to either side of them
            edge = free.command(rng.uniform(-1, 1, shape)).angles + values(0.02)
            angles = np.where(rng.random((*shape[:-1], 1)) < 0.5, edge, angles)
        return {"angles": angles, **rates}
    if method == "command":
        return {"poses": values(1), "dt": dt, **rates}
    if method == "command_velocity":
        return {"velocities": values(8), "horizon": 5 * dt}
    if method == "command_effort":
        return {"efforts": values(50), **fallback}
    # A huge gain on a foot that is at its target would give nothing but magnified rounding.
    stiffness, damping = (np.where(x == 1e200, 1e3, x) for x in (values(80, 0), values(3, 0)))
    law = {"poses": values(1), "stiffness": stiffness, "damping": damping, **rates}
    return {**law, "dt": dt, "limit_targets": rng.random() < 0.7, **fallback}


def calls(method, legs, robots, convert, seed=0):
    """Good arguments for a measurement and for a command."""
    rng, shape = np.random.default_rng(seed), (robots, len(legs), 2)
    return [converted(arguments(x, legs, shape, rng, 0), convert) for x in ("observe", method)]


def step(ankles, method, reading, order):
    seen, sent = ankles.observe(**reading), getattr(ankles, method)(**order)
    return *fields(seen).values(), *fields(sent).values(), sent.status


def sequence(legs, robots, seed, length):
    rng, shape, mode = np.random.default_rng(seed), (robots, len(legs), 2), 0
    for _ in range(length):
        mode += rng.random() < 0.4
        command = COMMANDS[(seed + mode) % len(COMMANDS)]
        method = rng.choice([command, "observe", "reset", "restart"], p=[0.6, 0.3, 0.05, 0.05])
        if method in ("reset", "restart"):
            masks = rng.random(shape[:2]) < 0.3, rng.random(robots) < 0.3
            yield method, {"where": [*masks, rng.integers(0, robots, 2)][rng.integers(3)]}
        else:
            yield method, arguments(method, legs, shape, rng)


def fields(result):
    names = "poses", "angles", "velocities", "efforts", "stiffness", "damping"
    return {name: getattr(result, name) for name in names if hasattr(result, name)}


def converted(given, convert):
    return {name: convert(x) if isinstance(x, np.ndarray) else x for name, x in given.items()}


def assert_follows_the_kernels(legs, convert, robots, seed, length=40):
    """Returns every flag that came up. Gradients, where there are any, must be finite."""
    ours, kernels, flags = AnkleMap(legs), AnkleMap(legs), 0
    nothing = np.full((robots, len(legs), 2), np.nan)
    ours.command_effort(convert(nothing))
    kernels.command_effort(nothing)
    for count, (method, given) in enumerate(sequence(legs, robots, seed, length)):
        tensors, place = converted(given, convert), f"{method}, call {count} of seed {seed}"
        result, expected = getattr(ours, method)(**tensors), getattr(kernels, method)(**given)
        if result is None:
            continue
        assert_array_equal(result.status.cpu(), expected.status, place)
        flags |= np.bitwise_or.reduce(expected.status, None)
        for name, values in fields(result).items():
            wanted = getattr(expected, name)
            assert_allclose(values.detach().cpu(), wanted, 1e-8, 1e-8, err_msg=f"{name}, {place}")
        if result.poses.requires_grad:
            sum(each.sum() for each in fields(result).values()).backward(retain_graph=True)
            gradients = [x.grad for x in tensors.values() if getattr(x, "grad", None) is not None]
            assert gradients and all(each.isfinite().all() for each in gradients), place
    return flags
