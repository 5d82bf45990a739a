"""Mechanisms whose limits are of each kind."""

import functools
import re
import tempfile
from pathlib import Path

import numpy as np
from mechanism_samples import example, four_bar, names, parallel

from limbwork.mechanism import load_mechanism


def _widened(text):
    """With ranges that go past its reach."""
    wide = {"-0.4 0.3": "-1.3 1.2", "-0.25 0.25": "-1.2 1.2", "-0.01 0.01": "-0.05 0.05"}
    return functools.reduce(lambda text, pair: text.replace(*pair), wide.items(), text)


def _with_motor_ranges(text):
    return re.sub(r'name="m\d"', r'\g<0> range="-0.3 0.6"', text)


_KNEE = {"joints": "knee", "motors": "motor"}
_MADE = {
    "reach 1": (four_bar(joint=""), _KNEE),
    "reach 2": (_widened(parallel(2)), names(2)),
    "reach 3": (_widened(parallel(3)), names(3)),
    "cylinders 3": (_widened(parallel(3, drive="cylinder")), names(3)),
    "iterated 2": (_widened(parallel(2, "offset")), names(2)),
    "motors 1": (four_bar(motor='range="-0.1 0.9"'), _KNEE),
    "motors 2": (_with_motor_ranges(_widened(parallel(2))), names(2)),
    "motors 3": (_with_motor_ranges(_widened(parallel(3))), names(3)),
}
KINDS = ["hip", "knee", "ankle", "waist", *_MADE]


def loaded(text, **named):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.xml").write_text(text)
        return load_mechanism(Path(folder, "model.xml"), **named)


@functools.cache
def limited(kind):
    return loaded(_MADE[kind][0], **_MADE[kind][1]) if kind in _MADE else example()[kind]


def widths(mechanism):
    return np.ptp(mechanism.joint_ranges, axis=1).clip(max=6.0)


def anywhere(mechanism, count, seed=0):
    """Poses inside the ranges and out."""
    shares = np.random.default_rng(seed).uniform(-1, 1, (count, len(mechanism.joints)))
    return mechanism.home + shares * widths(mechanism) * np.linspace(0, 1, count)[:, None]


def within(values, ranges):
    return ((ranges[:, 0] <= values) & (values <= ranges[:, 1])).all(-1)


def every_call(mapping, goal):
    return [
        mapping.command(goal, 0.004).angles,
        mapping.command_velocity(goal).velocities,
        mapping.command_effort(goal).efforts,
        mapping.observe(mapping.command(goal, 1.0).angles).poses,
        mapping.command_impedance(goal, 0.004, stiffness=9.0, damping=0.0).efforts,
    ]
