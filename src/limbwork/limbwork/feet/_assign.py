"""Giving each contact on each force plate to the foot that stands there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, warn
from limbwork.errors import LimbworkError, listed, option
from limbwork.feet._contacts import without_baseline
from limbwork.feet._footwork import Flags, Footwork
from limbwork.filters import about_origin, at_pressure_centre

_FIRM = 0.2  # of the weight; over it, the centre of pressure is sound
_BRIEFEST = 0.04  # s that a sign must last
_MARGIN = 0.03  # s by which strikes and offs from the motion may be off
_LONGEST_LAG = 0.5  # s
_BETWEEN = 0.3  # of the way from one foot to the other
_ON_THE_FLOOR = 0.12  # of the foot's length, above the lowest that a point of its sole gets


class Plate(NamedTuple):
    """A force plate, in the motion's axes.

    Attributes:
        load: (samples, 9) the force on the subject, its point and the free torque.
        corners: (4, 3) m, in order round it, if they are known.
    """

    label: str
    load: Floats
    corners: Floats | None


@dataclass(eq=False)
class _Contact:
    plate: Plate
    samples: slice
    frames: NDArray[np.intp]  # of the motion
    where: str
    feet: list[int]
    distances: Floats  # (firm frames, feet) from the centre of pressure
    firm: NDArray[np.intp]


def assign_plates(
    footwork: Footwork, times: Floats, plates: Sequence[Plate], threshold: float, trusted: bool
) -> Floats:
    """(samples, feet, 9): each foot's load, zero where it is on no plate.

    It is NaN where a plate bears two feet, and unless ``trusted`` where a foot straddles an edge.
    """
    contacts = [x for plate in plates for x in _contacts(footwork, times, plate, threshold)]
    _report_strays(footwork, contacts)
    contacts = [each for each in contacts if each.feet]
    _check_clock(footwork, times, contacts)
    borne = np.zeros((len(footwork.times), len(footwork.feet.each)), bool)
    for each in contacts:
        borne[each.frames[:, None], each.feet] = True
    wrenches, surfaces = (np.zeros((len(times), borne.shape[1], size)) for size in (6, 9))
    for each in contacts:
        each.feet += _also_on_it(footwork, each, borne)
        load, taking = each.plate.load[each.samples], _shares(footwork, times, each)
        wrenches[each.samples] += taking[..., None] * about_origin(load)[:, None]
        np.copyto(surfaces[each.samples], load[:, None], where=taking[..., None] == 1)
    for each in contacts:
        for i in each.feet:
            if not trusted and _straddles(footwork, each, i, contacts):
                wrenches[each.samples, i] = np.nan
    for plate in plates:  # a gap that lies in no contact may still have hidden one
        gaps = np.isnan(plate.load.sum(axis=1))
        wrenches[footwork.standing(times, _MARGIN) & gaps[:, None] & ~wrenches.any(axis=2)] = np.nan
    each_foot = zip(wrenches.swapaxes(0, 1), surfaces.swapaxes(0, 1), strict=True)
    return np.stack([at_pressure_centre(*each) for each in each_foot], axis=1)


def _contacts(footwork: Footwork, times: Floats, plate: Plate, threshold: float) -> list[_Contact]:
    """Those that the motion sees, each with the feet that its centre of pressure lies under."""
    nearest = np.clip(np.searchsorted(footwork.times, times), 0, len(footwork.times) - 1)
    under = footwork.distances(plate.load[:, 3:6], nearest) < footwork.reach
    vacant = (under & footwork.standing(times)).sum(axis=1) == 0
    load, spans = without_baseline(
        times, plate.load, footwork.up, footwork.weight, threshold, vacant
    )
    plate, contacts = plate._replace(load=load), []
    for start, stop in spans:
        first, last = times[start], times[stop - 1]
        frames = np.arange(*np.searchsorted(footwork.times, [first, last + 1e-9]))
        frames = frames[np.isfinite(footwork.soles[frames]).all(axis=(1, 2, 3))]
        seen = load[np.clip(np.searchsorted(times, footwork.times[frames]), start, stop - 1)]
        peak = np.nanmax(load[start:stop, :3] @ footwork.up)
        firm = seen[:, :3] @ footwork.up >= min(_FIRM * footwork.weight, peak / 2)
        if not firm.any():
            continue
        distances = footwork.distances(seen[firm, 3:6], frames[firm])
        ranks = distances + footwork.reach * ~footwork.standing(footwork.times[frames[firm]], 0.1)
        mine = (ranks == ranks.min(axis=1, keepdims=True)) & (distances < footwork.reach)
        feet = [int(i) for i in np.argsort(-mine.sum(axis=0)) if _lasts(footwork, mine[:, i])]
        where = f"plate {plate.label} from {first:.3f} to {last:.3f} s"
        contact = _Contact(plate, slice(start, stop), frames, where, feet, distances, frames[firm])
        contacts.append(contact)
        if not feet and _lies_between(footwork, contact):
            contact.feet = np.argsort(distances.mean(axis=0))[:2].tolist()
    return contacts


def _lasts(footwork: Footwork, flags: Flags) -> bool:
    step = np.ptp(footwork.times) / max(len(footwork.times) - 1, 1)
    return bool(flags.sum() * step >= _BRIEFEST or 2 * flags.sum() > len(flags))


def _lies_between(footwork: Footwork, contact: _Contact) -> bool:
    """Whether the centre of pressure is where two standing feet would have it together."""
    if contact.distances.shape[1] < 2:
        return False
    a, b = np.argsort(contact.distances.mean(axis=0))[:2]
    middles = footwork.soles[contact.firm, :, :2].mean(axis=2)
    apart = np.linalg.norm(middles[:, a] - middles[:, b], axis=1)
    both = footwork.standing(footwork.times[contact.firm])[:, [a, b]].all(axis=1)
    return bool(np.mean(both & (contact.distances[:, [a, b]].sum(axis=1) < 1.1 * apart)) > 0.8)


def _report_strays(footwork: Footwork, contacts: list[_Contact]) -> None:
    strays = [
        f"{each.where} ({np.median(each.distances.min(axis=1)):.2f} m from the nearest foot)"
        for each in contacts
        if not each.feet
    ]
    span = f"from {footwork.times[0]:g} to {footwork.times[-1]:g} s"
    if not contacts:
        message = f"no plate is stepped on {span}; check that the loads are this trial's"
        warn("no-contacts", f"{message}, and on its clock")
    elif 2 * len(strays) > len(contacts):
        raise LimbworkError(
            f"no foot stands on {listed(strays, 3)}. Check that the loads are this trial's, on its "
            f"clock, with points in metres and in the markers' axes (see {option('up_axis')} and "
            f"{option('loads_up_axis')})"
        )
    elif strays:
        message = (
            f"no foot stands on {listed(strays, 4)}, so that load is left out. If it is the "
            "subject's, check the foot's markers, or name every load's body in place of auto"
        )
        warn("plate-stray", message, contacts=strays)


def _check_clock(footwork: Footwork, times: Floats, contacts: list[_Contact]) -> None:
    """Report contacts that both begin and end later, or earlier, than their feet's stances."""
    lags = []
    for each in (each for each in contacts if len(each.feet) == 1):
        apart = times[each.samples][[0, -1]] - footwork.stances[each.feet[0]]
        if len(apart := apart[np.abs(apart).max(axis=1) < _LONGEST_LAG]):
            strike, off = apart[np.abs(apart).sum(axis=1).argmin()]
            lags.append(min(strike, off, key=abs) if strike * off > 0 else 0.0)
    if lags and abs(lag := float(np.median(lags))) > 2 * _MARGIN:
        message = (
            f"the plates' contacts come about {abs(lag):.2f} s {'after' if lag > 0 else 'before'} "
            "the feet's stances, so the moments are wrong; put both files on one clock"
        )
        warn("loads-out-of-step", message, lag=lag)


def _outside(footwork: Footwork, points: Floats, corners: Floats) -> Floats:
    """(...,) m by which (..., 3) points lie past a plate's edge; negative on the plate."""
    inward = np.cross(footwork.up, np.roll(corners, -1, axis=0) - corners)
    inward *= (
        np.sign((corners[2] - corners[0]) @ inward[0]) / np.linalg.norm(inward, axis=1)[:, None]
    )
    past = ((corners - points[..., None, :]) * inward).sum(axis=-1)
    # A planar model's feet are not where the subject's were, across its plane.
    known = np.linalg.norm(inward @ footwork.feet.travel, axis=1) > 0.9
    return np.asarray(past[..., known].max(axis=-1, initial=-np.inf))


def _on_the_floor(footwork: Footwork, frames: NDArray[np.intp], foot: int) -> Flags:
    """(frames, 4): which points of a sole may bear weight."""
    heights = footwork.soles[frames, foot] @ footwork.up
    low = heights < heights.min() + 2 * _ON_THE_FLOOR * footwork.feet.each[foot].length
    low &= heights < heights.min(axis=0) + _ON_THE_FLOOR * footwork.feet.each[foot].length
    return low & footwork.standing(footwork.times[frames], -_MARGIN)[:, foot, None]


def _also_on_it(footwork: Footwork, contact: _Contact, borne: Flags) -> list[int]:
    """The other feet that stand on this plate meanwhile."""
    others, corners = [], contact.plate.corners
    for i in (i for i in range(borne.shape[1]) if i not in contact.feet):
        if corners is not None and np.linalg.matrix_rank(footwork.feet.travel) == 3:
            inside = _outside(footwork, footwork.soles[contact.frames, i], corners) < 0
            signs = (inside & _on_the_floor(footwork, contact.frames, i)).sum(axis=1) > 0
        else:
            own, theirs = contact.distances[:, contact.feet[0]], contact.distances[:, i]
            signs = (own > _BETWEEN * (own + theirs)) & (own > footwork.reach[i] / 4)
            signs &= footwork.standing(footwork.times[contact.firm])[:, i] & ~borne[contact.firm, i]
        others += [i] * _lasts(footwork, signs)
    return others


def _shares(footwork: Footwork, times: Floats, contact: _Contact) -> Floats:
    """(samples, feet): 1 for the foot that takes the load, NaN for those that share it, else 0."""
    stamps, feet = times[contact.samples], contact.feet
    shares = np.zeros((len(stamps), len(footwork.feet.each)))
    if len(feet) == 1:
        shares[:, feet] = 1.0
        return shares
    standing = footwork.standing(stamps, _MARGIN)[:, feet]
    alone = standing.sum(axis=1, keepdims=True) == 1
    shares[:, feet] = np.where(alone, standing, np.nan)
    names = [footwork.feet.each[i].body for i in sorted(feet)]
    message = (
        f"{' and '.join(names)} are both on {contact.where}. While both stand, the plate can't "
        "tell their loads apart, so those legs' moments are NaN; use a step that has its own plate"
    )
    warn("plate-shared", message, plate=contact.plate.label, feet=names, start=float(stamps[0]))
    return shares


def _straddles(footwork: Footwork, contact: _Contact, foot: int, contacts: list[_Contact]) -> bool:
    """Whether part of the sole stands on none of the plates that bear this foot."""
    own = contact.frames[footwork.standing(footwork.times[contact.frames])[:, foot]]
    if contact.plate.corners is None or not len(own):
        return False
    soles = footwork.soles[own, foot]
    past = np.min(
        [
            _outside(footwork, soles, each.plate.corners)
            for each in contacts
            if foot in each.feet and each.plate.corners is not None
            if each.frames[0] <= own[-1] and own[0] <= each.frames[-1]
        ],
        axis=0,
    )
    touching = _on_the_floor(footwork, own, foot)
    points = [past[touching[:, k], k] for k in range(4) if touching[:, k].any()]
    if (overhang := max(map(np.median, points), default=0.0)) <= 0:
        return False
    body = footwork.feet.each[foot].body
    message = (
        f"{body} stands {math.ceil(100 * overhang)} cm over the edge of {contact.where}, so part "
        f"of its load is not measured. Use another step, or {option('trust_loads')} if it was clean"
    )
    warn("foot-off-plate", message, plate=contact.plate.label, foot=body, overhang=float(overhang))
    return True
