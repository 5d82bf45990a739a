"""The time of each frame, from a file's stamps, frame numbers or rate, or from the user."""

import numpy as np

from limbwork._core import Floats, as_floats
from limbwork.errors import FileError, LimbworkError, option
from limbwork.formats.recordings._recording import OPENSIM_TABLE, Recording

_SHORTEST_STEP, _LATEST = 1e-13, 1e20  # seconds; beyond them, rates overflow


def frame_times(
    recording: Recording, rate: float | None, times: Floats | None, require_times: bool
) -> Floats:
    """Increasing times in seconds. ``times`` or ``rate``, if given, overrule the file."""
    with np.errstate(all="ignore"):
        seconds = _seconds(recording, rate, times, require_times)
        absurd = ~(np.abs(seconds) < _LATEST) | (np.diff(seconds, prepend=-np.inf) < _SHORTEST_STEP)
    if absurd.any():
        frame = int(absurd.argmax())
        problem = f"the time {seconds[frame]:.10g} s is not a usable step after the one before"
        raise recording.error(f"{problem}; correct it, or delete the row", frame)
    return seconds


def _seconds(
    recording: Recording, rate: float | None, times: Floats | None, require_times: bool
) -> Floats:
    count = len(recording.values)
    if times is not None:
        if rate is not None:
            raise LimbworkError("both times and a rate are given; give only one")
        if len(times) != count:
            raise FileError(recording.path, f"{len(times)} times are given for its {count} frames")
        return times
    if rate is not None:
        given = as_floats("rate", rate)
        if given.ndim or not 1e-9 <= given <= 1e12:
            raise LimbworkError(f"rate must be a positive number of frames per second, not {rate}")
        return _at_rate(recording, float(given))
    if recording.times is not None:
        return _stamps(recording, recording.times)
    if recording.rate:
        return (_frames_before(recording) + _elapsed_frames(recording)) / recording.rate
    if not require_times:
        return _elapsed_frames(recording) + (0 if recording.frames is None else recording.frames[0])
    remedy = f"give {option('rate')} (frames per second) or {option('times')}"
    raise FileError(recording.path, f"this has no time column and states no rate; {remedy}")


def doubt_time_unit(recording: Recording, stated: str) -> None:
    """Warn if times with no ``stated`` unit are too far apart to be seconds."""
    if stated or recording.times is None or len(recording.times) < 2:
        return
    with np.errstate(all="ignore"):
        step = float(np.median(np.diff(recording.times)))
    if step > 1:
        unit = "ms" if step < 1e3 else "us" if step < 1e6 else "ns"
        remedy = f"if the times are not in seconds, head their column as in 'time ({unit})' or give"
        problem = f"frames are taken to be {step:g} s apart; {remedy} {option('rate')}"
        recording.warn("time-unit", problem, step=step)


def without_repeats(recording: Recording) -> Recording:
    """Keep one of the rows that an integrator wrote at one time."""
    times, values, frames = recording.times, recording.values, recording.frames
    if times is None or recording.lines is None:
        return recording
    with np.errstate(all="ignore"):
        stalled = np.abs(np.diff(times)) < _SHORTEST_STEP
    stalled &= True if frames is None else frames[1:] == frames[:-1]
    if not len(at := np.flatnonzero(stalled) + 1):
        return recording
    few = 10 * len(at) <= len(times) + 10  # more are likelier a still pose with rounded times
    if few and np.array_equal(values[at], values[at - 1], equal_nan=True):
        problem, kept = f"repeated rows are left out ({len(at)})", np.append(True, ~stalled)
    elif recording.format == OPENSIM_TABLE and 2 * len(at) < len(times) and not _rounded(times):
        problem = f"times repeat ({len(at)}); as in OpenSim, the last row of each is kept"
        kept = np.append(~stalled, True)
    else:
        return recording
    recording.warn("repeated-rows", problem, at[0], rows=len(at))
    return recording.only(kept)


def _rounded(stamps: Floats) -> bool:
    """Whether the stamps repeat only because even steps were printed with too few digits."""
    with np.errstate(all="ignore"):
        steps, even = np.diff(stamps), np.linspace(stamps[0], stamps[-1], len(stamps))
        repeating = (steps >= 0).all() and (steps == 0).sum() > 1
        return bool(repeating and np.abs(even - stamps).max() <= _resolution(stamps))


def _frames_before(recording: Recording) -> float:
    """Frames from 0 s to the first row, where the format numbers them from the capture's start."""
    if recording.zero_frame is None or recording.frames is None:
        return 0.0
    return float(recording.frames[0] - recording.zero_frame)


def _increasing(values: Floats) -> bool:
    return bool(np.isfinite(values).all() and (values[1:] > values[:-1]).all())


def _fault(values: Floats) -> int:
    return int(np.argmin(np.isfinite(values) & np.append(True, values[1:] > values[:-1])))


def _elapsed_frames(recording: Recording) -> Floats:
    """Frames since the first. Frames that the file skips keep their place."""
    frames = recording.frames
    if frames is not None and _increasing(frames):
        return frames - frames[0]
    if frames is None or recording.times is not None:
        return np.arange(len(recording.values), dtype=np.float64)
    problem = "the frame number is blank or not above the one before"
    raise recording.error(f"{problem}; sort the rows and keep one for each frame", _fault(frames))


def _at_rate(recording: Recording, rate: float) -> Floats:
    stamps, stated = recording.times, recording.rate
    start = _frames_before(recording) / rate if stamps is None else float(np.nan_to_num(stamps[0]))
    if stamps is not None and _increasing(stamps):
        steps = np.round((stamps - start) * rate)
        single = len(steps) < 2 or np.median(np.diff(steps)) == 1
        if single and _increasing(steps) and np.abs((stamps - start) * rate - steps).max() < 0.4:
            return start + steps / rate
        stated = _elapsed_frames(recording)[-1] / (stamps[-1] - start)
        start *= stated / rate
    even = start + _elapsed_frames(recording) / rate
    if stated and abs(stated / rate - 1) > 1e-3:
        problem = f"the given rate of {rate:g} Hz replaces the file's {stated:g} Hz"
        recording.warn("rate-given", problem, given=rate, stated=float(stated))
    elif stamps is not None and np.nan_to_num(stamps).any():
        moves = np.nan_to_num(np.abs(even - even[0] - stamps + stamps[0]))
        rounding = _resolution(stamps) if _rounded(stamps) else 0.0
        if moves.max() > max(0.5 / rate, 1.001 * rounding):
            problem = f"the given rate of {rate:g} Hz moves the file's times by {moves.max():.3g} s"
            recording.warn("rate-given", problem, int(moves.argmax()), given=rate)
    return even


def _stamps(recording: Recording, stamps: Floats) -> Floats:
    """The file's own stamps, unless they were rounded until they repeat, or never filled in."""
    rate, elapsed = recording.rate, _elapsed_frames(recording)
    span = stamps[-1] - stamps[0]
    if _increasing(stamps):
        if rate and abs(span * rate - elapsed[-1]) > max(1.0, 0.01 * elapsed[-1]):
            found = float(elapsed[-1] / span)
            said = f"the header says {rate:g} Hz, but the times, which are used, give {found:g} Hz"
            remedy = f"give {option('rate')} if they are wrong"
            recording.warn("header-rate", f"{said}; {remedy}", stated=rate, found=found)
        return stamps
    if rate and not np.nan_to_num(stamps).any():
        problem = f"the time column is empty, so the header's {rate:g} Hz is used"
        recording.warn("header-rate", problem, stated=rate)
        return elapsed / rate
    if rate and (recording.frames is None or _increasing(recording.frames)):
        even = stamps[0] + elapsed / rate
        if np.abs(even - stamps).max() <= _resolution(stamps):
            return even
    fault = _fault(stamps)
    if not np.isfinite(stamps[fault]):
        raise recording.error("the time is missing; fill it in, or delete the row", fault)
    problem = f"the time {stamps[fault]:.10g} is not after {stamps[fault - 1]:.10g}, the one before"
    remedy = "sort the rows and delete repeats"
    if _rounded(stamps):
        remedy = f"the times seem only rounded, so give {option('rate')}"
    raise recording.error(f"{problem}; {remedy}", fault)


def _resolution(stamps: Floats) -> float:
    """The last decimal place that the stamps were printed with."""
    return next((10.0**-i for i in range(1, 9) if (np.round(stamps, i) == stamps).all()), 0.0)
