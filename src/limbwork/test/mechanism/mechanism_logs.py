"""Logs of a mechanism whose true dimensions are known."""

import numpy as np

from limbwork import Series
from limbwork.mechanism import load_mechanism

NOISE = 2e-3  # rad, of the joints' sensor


def r1(reference):
    """The Unitree R1's left ankle."""
    ends = {"from": "left_ankle_{}_rod_link", "to": "left_ankle_constraint_{}_link"}
    return load_mechanism(
        reference / "mechanisms" / "R1.urdf",
        joints="left_ankle_pitch_joint,left_ankle_roll_joint",
        motors="left_ankle_A_joint,left_ankle_B_joint",
        rods=[{key: link.format(x) for key, link in ends.items()} for x in "AB"],
    )


def sweep(ranges, times):
    """(times, n): each joint through most of its range, at rates that share no period."""
    middle, half = np.mean(ranges, axis=1), np.ptp(ranges, axis=1) / 2
    rates = np.array([0.23, 0.37, 0.61][: len(middle)])
    waves = [np.sin(2 * np.pi * x * rates * times[:, None] + x) for x in (1.0, 2.3)]
    return middle + half * (0.6 * waves[0] + 0.25 * waves[1])


def record(true, ranges=None, noise=NOISE, lag=0.0, seed=0, seconds=15, rates=(100, 100)):
    """The motors, with a tenth of the noise, and the joints, stamped ``lag`` late."""
    random = np.random.default_rng(seed)
    ranges = true.joint_ranges if ranges is None else np.array(ranges)
    ticks, stamps = (np.arange(seconds * rate) / rate for rate in rates)
    motors, joints = true.joint_to_motor(sweep(ranges, ticks)), sweep(ranges, stamps - lag)
    motors += random.normal(0, noise / 10, motors.shape) * np.where(true.motor_slides, 0.05, 1)
    joints += random.normal(0, noise, joints.shape) * np.where(true.joint_slides, 0.05, 1)
    return Series(ticks, true.motors, motors), Series(stamps, true.joints, joints)


def changed(series, values=None, times=None):
    times = series.times if times is None else times
    return Series(times, series.names, series.values if values is None else values)


def error(true, fitted, ranges=None):
    """The RMS error of the joints that ``fitted`` finds from the true motors, at other poses."""
    q = sweep(true.joint_ranges if ranges is None else np.array(ranges), 100 + np.arange(500) / 7)
    return np.sqrt(np.mean((fitted.motor_to_joint(true.joint_to_motor(q)) - q) ** 2))


def as_csv(path, names, *columns, separator=","):
    np.savetxt(
        path, np.column_stack(columns), "%.7f", separator, header=separator.join(names), comments=""
    )
    return path
