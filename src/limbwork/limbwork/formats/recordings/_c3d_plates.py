"""The force plates of a C3D file, as what the ground does to the subject."""

import contextlib
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from limbwork._core import Floats
from limbwork.errors import FileError
from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._c3d_layout import Layout
from limbwork.formats.recordings._c3d_parameters import MOST_ITEMS, damaged
from limbwork.formats.recordings._recording import Recording
from limbwork.formats.recordings._units import in_si, known_unit

_SPAN = 2**16  # of a 16-bit converter
_CHANNELS = {1: 6, 2: 6, 3: 8, 4: 6}  # by plate type
_LEAST_LOAD = 10.0  # N; below it, the centre of pressure is mostly noise
_CLEAR_LOAD = 100.0
_COLUMNS = (("force", "_v", "N"), ("force", "_p", "m"), ("torque", "_", "N*m"))


def read_plates(layout: Layout, stream: BinaryIO) -> Recording:
    """Each plate's force, centre of pressure and free torque, in the lab's axes and SI units."""
    count = int(layout.parameters.number("FORCE_PLATFORM:USED", 0))
    if count <= 0:
        raise FileError(layout.path, "this holds no force plates, the only loads read from C3D")
    loads, faults = {}, {}
    for plate in range(min(count, MOST_ITEMS)):
        try:
            with np.errstate(all="ignore"):
                loads[plate] = _plate_load(layout, stream, plate)
        except FileError as error:  # real files keep idle plates that were never set up
            faults[plate] = error
    if not loads:
        raise faults[0]
    for plate, fault in faults.items():
        problem = f"force plate {plate + 1} is left out: {fault.problem}"
        warn_in(layout.path, "plate-left-out", problem, plate=plate + 1)
    values = np.concatenate(list(loads.values()), axis=1)
    if np.isinf(values).any():
        raise damaged(layout.path, "some forces are infinite")
    columns = {
        f"ground_{quantity}_{plate + 1}{infix}{axis}": unit
        for plate in loads
        for quantity, infix, unit in _COLUMNS
        for axis in "xyz"
    }
    recording = layout.recording(columns, values, columns.values())
    return replace(recording, content="force plates", units_from="the plates' parameters")


def plate_corners(layout: Layout) -> dict[str, Floats]:
    """(4, 3) metres for each plate that has them, by its number."""
    found = {}
    for plate in range(min(int(layout.parameters.number("FORCE_PLATFORM:USED", 0)), MOST_ITEMS)):
        with contextlib.suppress(FileError):  # reading its load names the fault
            corners = _of_plate(layout, "CORNERS", plate, 12)[:12].reshape(4, 3)
            found[str(plate + 1)] = corners / _units_per_metre(layout, corners)
    return found


def _of_plate(layout: Layout, name: str, plate: int, least: int) -> Floats:
    """One plate's share of a parameter: ``least`` numbers or more."""
    value = layout.parameters.get(f"FORCE_PLATFORM:{name}", [])
    if not isinstance(value, list) and value.size:
        width = max(value[0].size, least) if value.ndim > 1 else least
        share = value.ravel()[plate * width : (plate + 1) * width]
        if len(share) == width and (np.abs(share) < 1e9).all():
            return share
    raise FileError(layout.path, f"FORCE_PLATFORM:{name} is missing or garbled; set the plate up")


def _read_analogs(layout: Layout, stream: BinaryIO, channels: list[int]) -> Floats:
    """(samples, channels), scaled to their units."""
    parameters, used = layout.parameters, layout.channels
    if not used:
        raise damaged(layout.path, "its header and parameters disagree on the analog channels")
    scales, offsets = parameters.numbers("ANALOG:SCALE"), parameters.numbers("ANALOG:OFFSET")
    offsets = offsets if len(offsets) else np.zeros(used)
    known = min(used, len(scales), len(offsets))
    if min(channels) < 0 or max(channels) >= known or len(set(channels)) < len(channels):
        raise damaged(layout.path, "its force plates name analog channels that it does not have")
    raw = np.empty((layout.frames, layout.samples, len(channels)))
    for frames, words in layout.blocks(stream):
        analogs = words[:, 4 * layout.points :].reshape(-1, layout.samples, used)
        raw[frames] = analogs[..., channels]
    gains = scales[channels] * (parameters.number("ANALOG:GEN_SCALE", 1) or 1)
    return np.asarray(_steps(layout, raw.reshape(-1, len(channels)), offsets[channels]) * gains)


def _steps(layout: Layout, raw: Floats, offsets: Floats) -> Floats:
    """Samples less their offsets. Both may be unsigned, and many writers don't say so."""
    stated = "".join(layout.parameters.texts("ANALOG:FORMAT")).upper()
    if layout.scale < 0:  # a float keeps its sign, so only an offset can have lost it
        high = offsets < -_SPAN / 8
        if stated == "UNSIGNED":
            high = offsets < 0
        elif high.any():
            high &= ~(raw < 0).any(axis=0) & (np.nanmean(raw, axis=0) > offsets + _SPAN / 2)
        return np.asarray(raw - offsets - _SPAN * high)
    signed, unsigned = raw - offsets, raw % _SPAN - offsets % _SPAN
    if stated in ("SIGNED", "UNSIGNED"):
        return signed if stated == "SIGNED" else unsigned
    # Read the wrong way, a channel leaps across the whole range, or lies far from its offset.
    leaps = [(np.abs(np.diff(x, axis=0)) > 0.75 * _SPAN).sum(axis=0) for x in (signed, unsigned)]
    nearer = np.abs(unsigned).sum(axis=0) < np.abs(signed).sum(axis=0)
    return np.where(np.where(leaps[0] == leaps[1], nearer, leaps[1] < leaps[0]), unsigned, signed)


def _plate_load(layout: Layout, stream: BinaryIO, plate: int) -> Floats:
    """(samples, 9). An unloaded plate's load acts at its centre, so the wrench is always exact."""
    kind = int(_of_plate(layout, "TYPE", plate, 1)[0])
    if kind not in _CHANNELS:
        raise FileError(layout.path, f"plates of type {kind} are not supported; export as type 2")
    numbers = _of_plate(layout, "CHANNEL", plate, _CHANNELS[kind])[: _CHANNELS[kind]]
    channels = [int(number) - 1 for number in numbers]
    data = _read_analogs(layout, stream, channels)
    corners = _of_plate(layout, "CORNERS", plate, 12)[:12].reshape(4, 3)
    axes = _plate_axes(layout, corners)
    per_metre = _units_per_metre(layout, corners)
    origin = _of_plate(layout, "ORIGIN", plate, 3)[:3] / per_metre
    half_sizes = np.linalg.norm(corners[0] - corners[[1, 3]], axis=1) / 2 / per_metre
    if kind == 3:
        force, moment = _piezoelectric(data, origin)
    else:
        if kind == 4:
            data = data @ _calibration(layout, plate)
        divisors = _divisors(layout, kind, channels, per_metre)
        force, rest = data[:, :3] / divisors[:3], data[:, 3:] / divisors[3:]
        if kind == 1:  # the centre of pressure, and the torque about the normal
            point = np.where(force[:, 2:] == 0, 0, rest * [1, 1, 0])
            moment = np.cross(point, force) + rest * [0, 0, 1]
        else:  # makers disagree on the origin's sign, but the sensors are below the surface
            moment = rest + np.cross(force, -origin if origin[2] > 0 else origin)
    point = np.column_stack([-moment[:, 1], moment[:, 0], np.zeros(len(data))]) / force[:, 2:]
    point[np.abs(force[:, 2]) < _LEAST_LOAD] = 0
    torque = moment - np.cross(point, force)
    if kind == 3 and len(layout.parameters.numbers("FORCE_PLATFORM:FPCOPPOLY")):
        terms = _of_plate(layout, "FPCOPPOLY", plate, 12)[:12]
        correction = _pressure_correction(terms, point * per_metre) / per_metre
        correction[(np.abs(point[:, :2]) > half_sizes).any(axis=1)] = 0
        point -= correction
        torque[:, 2] += np.cross(correction, force)[:, 2]
    _check_on_plate(layout, plate, point[np.abs(force[:, 2]) > _CLEAR_LOAD], half_sizes)
    centre = corners.mean(axis=0) / per_metre
    return np.concatenate([force @ axes, point @ axes + centre, torque @ axes], axis=1)


def _units_per_metre(layout: Layout, corners: Floats) -> float:
    """Of the points; in a file with none, the plate's size tells millimetres from metres."""
    si, divisor = in_si(layout.unit)
    diagonal = np.linalg.norm(corners[0] - corners[2])
    if si != "m" and 5 < diagonal < 200:
        raise FileError(layout.path, "no length unit is stated; set POINT:UNITS in the export")
    return divisor if si == "m" else 1000 if diagonal >= 200 else 1


def _divisors(layout: Layout, kind: int, channels: list[int], per_metre: float) -> Floats:
    """To SI. A channel's own unit counts where it is one; often it is just "V"."""
    wanted = ["N"] * 3 + (["m", "m", "N*m"] if kind == 1 else ["N*m"] * 3)
    units = [] if kind == 4 else layout.parameters.texts("ANALOG:UNITS")
    stated = [in_si(known_unit(units[i] if i < len(units) else "")) for i in channels]
    usual = zip(wanted, [1] * 3 + [per_metre] * 3, strict=True)
    return np.array([d if si == w else u for (si, d), (w, u) in zip(stated, usual, strict=True)])


def _calibration(layout: Layout, plate: int) -> Floats:
    """(channels, loads). Some writers leave it empty, with the channels calibrated already."""
    name = "FORCE_PLATFORM:CAL_MATRIX"
    if name in layout.parameters and not len(layout.parameters.numbers(name)):
        return np.eye(6)
    matrix = _of_plate(layout, "CAL_MATRIX", plate, 36)
    if len(matrix) != 36:
        raise FileError(layout.path, "a calibration matrix is not 6 × 6; export plates as type 2")
    return matrix.reshape(6, 6)


def _piezoelectric(data: Floats, origin: Floats) -> tuple[Floats, Floats]:
    """The force, and its moment about the surface's centre, from sensors at (±a, ±b)."""
    x12, x34, y14, y23, z1, z2, z3, z4 = data.T
    a, b, depth = np.abs(origin)
    force = np.column_stack([x12 + x34, y14 + y23, z1 + z2 + z3 + z4])
    moments = [b * (z1 + z2 - z3 - z4), a * (z2 + z3 - z1 - z4), b * (x34 - x12) + a * (y14 - y23)]
    return force, np.column_stack(moments) + np.cross(force, [0, 0, -depth])


def _pressure_correction(terms: Floats, point: Floats) -> Floats:
    """Kistler's polynomial for the plate's bending, which holds only on it; in the file's unit."""
    x, y, _ = point.T
    along = [
        np.polyval(own[:3], other**2) * this**3 + np.polyval(own[3:], other**2) * this
        for own, this, other in ((terms[:6], x, y), (terms[6:], y, x))
    ]
    return np.column_stack([*along, np.zeros(len(x))])


def _check_on_plate(layout: Layout, plate: int, loaded: Floats, half_sizes: Floats) -> None:
    outside = 2 * (np.abs(loaded[:, :2]) > 1.2 * half_sizes).any(axis=1).sum() > len(loaded)
    if outside or (len(loaded) > 10 and np.abs(loaded).max() < 1e-3):
        fault = "is mostly outside the plate" if outside else "never leaves the plate's centre"
        problem = f"the centre of pressure of plate {plate + 1} {fault}"
        remedy = "check its corners, its origin and the units of its moments"
        warn_in(layout.path, "plate-pressure", f"{problem}; {remedy}", plate=plate + 1)


def _plate_axes(layout: Layout, corners: Floats) -> Floats:
    """Rows x, y and z. The corners go round from the one at +x, +y, by way of -x, +y."""
    x = corners[0] - corners[1]
    z = np.cross(x, corners[0] - corners[3])
    axes = np.array([x, np.cross(z, x), z])
    skew = np.linalg.norm(corners[0] - corners[1] + corners[2] - corners[3])
    if not (np.linalg.norm(z) > 1e-6 and skew < 0.2 * np.linalg.norm(corners[0] - corners[2])):
        raise FileError(layout.path, "FORCE_PLATFORM:CORNERS make no rectangle; set the plate up")
    return np.asarray(axes / np.linalg.norm(axes, axis=1, keepdims=True))
