"""A log's motors and joints, each on its own clock."""

import functools
import math
from collections.abc import Callable, Collection, Sequence
from typing import Literal

import numpy as np

from limbwork._core import PathLike
from limbwork.errors import FileError, LimbworkError, listed, option, unknown_name
from limbwork.formats import read_motion
from limbwork.formats.recordings import bag_topics, in_si, is_bag, split_suffix, split_unit
from limbwork.mechanism._calibration._geometry import own_motors
from limbwork.mechanism._mechanism import Mechanism
from limbwork.series import Series

_Read = Callable[[PathLike, str | None], Series]


class NotLoggedError(FileError):
    """The log has no column for a motor or a joint."""


def read_log(
    mechanism: Mechanism,
    path: PathLike,
    *,
    joint_log: PathLike | None = None,
    motor_columns: str | Sequence[str] | None = None,
    joint_columns: str | Sequence[str] | None = None,
    motor_topic: str | None = None,
    joint_topic: str | None = None,
    degrees: bool | Literal["motors", "joints"] = False,
) -> tuple[Series, Series]:
    """The motors and the measured joints, in SI units and in the mechanism's order.

    A joint that is its own motor is all NaN, unless a second column measures it.

    Args:
        path: Whatever `read_motion` reads. A table of held poses needs no times.
        joint_log: The joints' file, if they have their own.
        motor_columns, joint_columns: The log's names for them, as a list or with commas. By
            default they are the mechanism's, or the only ones that end in those.
        motor_topic, joint_topic: Of a bag. By default, the only topic that has those columns.
        degrees: The angles are in degrees, whatever the file says; or only these are.
    """
    if degrees not in (True, False, "motors", "joints"):
        raise LimbworkError(f"degrees must be True, False, 'motors' or 'joints', not {degrees!r}")
    motors = _named("motor", mechanism.motors, motor_columns)
    joints = _named("joint", mechanism.joints, joint_columns)

    def load(file: PathLike, topic: str | None) -> Series:
        names = motors + joints if joint_log is None else motors if file is path else joints
        expected = [*dict.fromkeys(map(_stem, names))]  # in this order in a file with no header
        return read_motion(file, names=expected, topic=topic, require_times=False, keep_units=True)

    read: _Read = functools.cache(load)  # type: ignore[assignment]
    own, joint_file = own_motors(mechanism), joint_log or path
    optional = [joints[i] for i, k in own.items() if not joint_columns or joints[i] == motors[k]]
    driven = _columns(read, path, motor_topic, "motor", motors)
    sensed = _columns(read, joint_file, joint_topic, "joint", joints, optional)
    for i, k in own.items():
        if np.array_equal(sensed.values[:, i], driven.values[:, k], equal_nan=True):
            sensed.values[:, i] = np.nan
    return (
        _in_si(path, driven, mechanism.motor_slides.tolist(), degrees in (True, "motors")),
        _in_si(joint_file, sensed, mechanism.joint_slides.tolist(), degrees in (True, "joints")),
    )


def _named(role: str, own: tuple[str, ...], given: str | Sequence[str] | None) -> list[str]:
    names = [x.strip() for x in (given.split(",") if isinstance(given, str) else given or own)]
    if not len(names) == len({*names}) == len(own):
        raise LimbworkError(
            f"{option(f'{role}_columns')} must name one column for each of {listed(own)}, "
            f"not {listed(names)}"
        )
    return names


def _stem(heading: str) -> str:
    """Without its unit, as the readers give it."""
    return split_suffix(split_unit(heading)[0])[0]


def _columns(
    read: _Read,
    path: PathLike,
    topic: str | None,
    role: str,
    names: list[str],
    optional: Collection[str] = (),
) -> Series:
    topics = [topic]
    if topic is None and is_bag(path):
        topics = [name for name, kind in bag_topics(path).items() if kind == "motion"] or topics
    found, seen = {}, list[str]()
    for each in topics:
        series = read(path, each)
        seen += series.names
        columns = {name: _candidates(name, series.names) for name in names}
        if all(len(x) == 1 if x else name in optional for name, x in columns.items()):
            found[each] = _selected(series, columns)
    if len(found) == 1:
        return next(iter(found.values()))
    if found:
        problem = f"several topics have the {role}s ({listed(map(str, found))})"
        raise FileError(path, f"{problem}; choose the measured one with {option(f'{role}_topic')}")
    remedy = f"name the log's columns with {option(f'{role}_columns', ','.join(names))}"
    for name in names:
        if not (candidates := _candidates(name, seen)) and name not in optional:
            problem = unknown_name(f"column for the {role}", name, dict.fromkeys(seen))
            raise NotLoggedError(path, f"{problem}; {remedy}")
        if candidates[1:]:
            raise FileError(path, f"the {role} '{name}' could be {listed(candidates)}; {remedy}")
    problem = f"no one topic has all the {role}s ({listed(names)})"
    raise FileError(path, f"{problem}; record them together, or merge them in a CSV")


def _selected(series: Series, columns: dict[str, list[str]]) -> Series:
    """The one column of each name; NaN for a name that has none."""
    none = np.full((len(series.times), 1), np.nan)
    parts = [series.select(x) if x else Series(series.times, [k], none) for k, x in columns.items()]
    names, units = [x.names[0] for x in parts], [x.units[0] for x in parts]
    return Series(series.times, names, np.hstack([x.values for x in parts]), units)


def _candidates(name: str, columns: Sequence[str]) -> list[str]:
    endings = tuple(mark + name.lower() for mark in "_/. ")
    exact = [x for x in columns if x in (name, _stem(name))]
    return exact or [x for x in columns if x.lower().endswith(endings)]


def _in_si(path: PathLike, series: Series, slides: list[bool], degrees: bool) -> Series:
    divisors, units = [], ["m" if each else "rad" for each in slides]
    for name, stated, unit in zip(series.names, series.units, units, strict=True):
        # A file's header says "degrees" of every column, but means only its angles.
        stated = "" if unit == "m" and stated in ("deg", "rad") else stated
        kind, divisor = in_si(stated)
        if kind not in ("", unit):
            problem = f"'{name}' is in {stated}, but a position in {unit} is needed"
            raise FileError(path, f"{problem}; name another column, or correct its heading")
        divisors.append(180 / math.pi if degrees and unit == "rad" else divisor)
    return Series(series.times, series.names, series.values / np.array(divisors), units)
