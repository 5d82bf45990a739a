"""How noisy the markers are and how lively each joint, and from those the weights of a `Path`.

The objective is minus the logarithm of a probability, times the noise's density. So each joint is
smoothed above the frequency at which its markers show more noise than motion, there and then.
"""

from typing import NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork.tracking import _band
from limbwork.tracking._markers import FARTHEST
from limbwork.tracking._misfit import Misfit, Observed, misfit
from limbwork.tracking._path import Weights
from limbwork.tracking._space import Space
from limbwork.tracking._statistics import (
    around,
    divided_differences,
    median,
    moving_mean,
    squares,
    tame,
)
from limbwork.tracking._tracker import Flags

_MEDIAN_SQUARE = 2.366 / 3  # of `squares` of unit normal vectors

# The noise. A length is in model sizes, and a slide of one size counts as one radian.
_FAST, _SLOW = 0.05, 0.25  # s: blocks whose means show what smoothing removes, and what it leaves
_NOISE_REACH = 0.25  # s either way
_JITTER_ORDER = 6  # of the differences in which hardly any motion is left
_WIDEST_STENCIL = 20  # frames
_OWN_SHARE = 0.25  # of a marker's bending residual that is noise; the rest is skin and model
_QUIETEST = 0.5  # times the usual density
_LEAST_NOISE = 1e-6
_BURST = 0.1  # the share of a marker's frames that are glitches
_CUTOFF, _LEAST_CUTOFF = 3.5, 0.02  # times a marker's median error; and a length

# The motion.
_MOTION_REACH = 1.0  # s either way
_LASTING, _BRISK = 0.05, 30.0  # s for which an acceleration of so many rad/s² lasts
_SLOWNESS = 1.5  # rad: a slow acceleration lasts this over the frequency of its smoothing
_CALMEST = 1.0  # sizes/s²: what a joint may give its markers at any time
_CREDIBLE = 0.25  # rad: the motion of an angle that one frame leaves less sure than this is noise
_CREDIT_STEP = 0.1  # s
_COASTING = 0.3  # s for which a speed lasts where nothing is seen
_SPREAD = 0.7  # rad·√s about the default
_WALL = 30.0  # times a variable's curvature


class Levels(NamedTuple):
    """Of some frames. A density is in m²·s on each axis, times a marker's mean weight."""

    fast: Floats  # (frames, variables): the density of the noise in each one's markers
    slow: float  # that of the error that smoothing leaves
    cutoffs: Floats  # (markers,) metres
    information: Floats  # (frames, variables): the misfit's curvature, if the others give way
    leeway: Floats  # (frames, variables): how unsure a fit frame by frame is, up to one unit
    observed: Flags  # (frames, variables): some marker or task depends on it
    calmest: Floats  # (variables,) the least acceleration that is expected
    curvature: Floats  # (variables,) of the misfit, on average


def measure(space: Space, seen: Observed, poses: Floats) -> Levels:
    """From the misfit of poses that were fitted one by one, and from the markers' own roughness."""
    tamed = tame(seen.positions, space.fit.size)
    glitches = squares(tamed - seen.positions) > 0
    # One glitch says nothing of the frames around it, but a burst of them does.
    bursts = around(glitches.astype(float), len(tamed), _NOISE_REACH / seen.step) > _BURST
    tamed = np.where((glitches & ~bursts)[..., None], np.nan, tamed)
    seen = seen._replace(positions=np.where(glitches[..., None], np.nan, tamed))
    rough = misfit(space.fit, poses, seen, np.full(seen.weights.shape[1], FARTHEST))
    fit, step, count = space.fit, seen.step, len(seen.times)
    weights = seen.weights.max(axis=0)
    share, sureness = (
        1 / np.count_nonzero(fit.markers["given_weight"]),
        _ratio(seen.weights, weights),
    )
    residuals = np.where(sureness[..., None] > 0, rough.residuals, np.nan)
    # The share of the noise that the poses can't absorb.
    equations = 3 * np.isfinite(residuals[..., 0]).sum()
    left = max(1 - np.count_nonzero(rough.sensitivity) / max(equations, 1), 0.2)
    short, long = (max(min(round(x / step), count // 3), 1) for x in (_FAST, _SLOW))
    means = moving_mean(residuals, short)
    bends = squares(means[2 * short :] - 2 * means[short:-short] + means[: -2 * short])
    bends *= short / 6 / left
    jitter = _jitter(seen.times, tamed, sureness)
    floor = max(_usual(jitter), (_LEAST_NOISE * fit.size) ** 2)
    usual = max(_usual(bends), floor)
    near = [around(x, count, _NOISE_REACH / step) for x in (jitter, _OWN_SHARE * bends)]
    carried = space.carried * weights[:, None]
    fast = np.maximum(np.maximum(*near) @ _ratio(carried, carried.sum(axis=0)), _QUIETEST * usual)
    slow = share * step * max(long * _usual(squares(moving_mean(residuals, long))) / left, usual)

    errors = squares(residuals)
    typical = np.fmax(median(errors), _MEDIAN_SQUARE * max(_usual(errors), floor))
    levers = np.sqrt(_ratio(rough.sensitivity.max(axis=0), carried.sum(axis=0)))
    levers = np.where(levers > 0, levers, fit.size / space.units)
    curvature = rough.hessian[:, np.arange(len(levers)), fit.variables["depth"]].mean(axis=0)
    lasting = slow / _SLOW
    information = _information(space, seen, rough, lasting)
    # Noise that averages out still makes levers of its own, as on a straight limb.
    variance = max(lasting, share * max(_usual(errors) / left, floor))
    return Levels(
        share * step * fast,
        slow,
        np.maximum(_CUTOFF * np.sqrt(3 * typical / left), _LEAST_CUTOFF * fit.size),
        information,
        np.sqrt(variance / information).clip(max=space.units),
        rough.sensitivity > 0,
        _CALMEST * fit.size / levers,
        np.maximum(curvature, 1e-4 * (fit.size / space.units) ** 2),
    )


def credible(space: Space, accelerations: Floats, leeway: Floats) -> Floats:
    """The sizes of accelerations, without those that the markers' errors could have made."""
    return np.abs(accelerations) / (1 + (leeway / (_CREDIBLE * space.units)) ** 4)


def liveliness(space: Space, seen: Observed, accelerations: Floats, levels: Levels) -> Floats:
    """(frames, variables): the mean size around each frame of (frames - 2, …) accelerations."""
    sizes = credible(space, accelerations, levels.leeway[1:-1])
    sizes[~levels.observed[1:-1]] = np.nan  # a gap is no sign of calm
    return around(sizes, len(seen.times), _MOTION_REACH / seen.step)


def without_jitter(seen: Observed, accelerations: Floats) -> Floats:
    """Those of poses that are not smoothed, as far as they can be motion."""
    return around(accelerations, len(accelerations), _FAST / seen.step - 1)


def weigh(space: Space, levels: Levels, lively: Floats) -> Weights:
    """The weights for joints whose accelerations have these mean sizes."""
    # A brisk motion has power at high frequencies. A slow one has it all below the frequency of
    # its smoothing, and so the more of it there, the lower that is (after MacKay 1992).
    frequency = (_SLOWNESS * levels.information * lively**2 / levels.fast) ** 0.2
    lasting = np.maximum(
        _LASTING * np.sqrt(lively / (_BRISK * space.units)),
        _SLOWNESS / np.maximum(frequency, _SLOWNESS / _MOTION_REACH),
    )
    power = lively**2 * lasting + levels.calmest**2 * _LASTING
    stiffness, own = levels.fast / power, ~space.carries_body
    prior = own * levels.slow / (_SPREAD * space.units) ** 2
    drag = own * stiffness / _COASTING**2
    return Weights(levels.cutoffs, stiffness, drag, prior, _WALL * levels.curvature)


def _information(space: Space, seen: Observed, rough: Misfit, variance: float) -> Floats:
    """From the best seen frame of each short block. It is that of a unit's leeway at least."""
    size = max(round(_CREDIT_STEP / seen.step), 1)
    shown = (seen.weights * np.isfinite(seen.positions[..., 0])).sum(axis=1)
    blocks = np.pad(shown, (0, -len(shown) % size), constant_values=-1).reshape(-1, size)
    rows = blocks.argmax(axis=1) + size * np.arange(len(blocks))
    least = (variance + 1e-12 * space.fit.size**2) / space.units**2
    inverses = np.linalg.inv(
        _band.unpack(space.fit.variables, rough.hessian[rows]) + np.diag(least)
    )
    spreads = np.sqrt(np.abs(np.einsum("fii->if", inverses)))
    return np.transpose([np.interp(seen.times, seen.times[rows], each) for each in spreads]) ** -2.0


def _jitter(times: Floats, positions: Floats, sureness: Floats) -> Floats:
    """(frames, markers): squared divided differences over the frames that show each marker.

    They have the variance of white noise. One across a long gap would be motion, and is NaN.
    """
    jitter, shown = np.full(sureness.shape, np.nan), np.isfinite(positions[..., 0]) & (sureness > 0)
    whole, longest = shown.all(axis=0), _WIDEST_STENCIL * np.median(np.diff(times))
    for columns in (np.flatnonzero(whole), *np.flatnonzero(~whole)[:, None]):
        rows = np.flatnonzero(shown[:, columns].all(axis=1))
        if (count := len(rows) - _JITTER_ORDER) < 1 or not len(columns):
            continue
        factors = divided_differences(times[rows], _JITTER_ORDER)
        factors /= np.linalg.norm(factors, axis=0)
        factors[:, times[rows[_JITTER_ORDER:]] - times[rows[:count]] > longest] = np.nan
        points, sure = positions[np.ix_(rows, columns)], sureness[np.ix_(rows, columns)]
        sums = sum(x[:, None, None] * points[n : n + count] for n, x in enumerate(factors))
        least = np.min([sure[n : n + count] for n in range(len(factors))], axis=0)
        jitter[np.ix_(rows[_JITTER_ORDER // 2 :][:count], columns)] = least * squares(
            np.asarray(sums)
        )
    return jitter


def _usual(variances: Floats) -> float:
    """By their median; 0 if all are NaN."""
    return float(np.nan_to_num(median(variances.reshape(-1)))) / _MEDIAN_SQUARE


def _ratio(parts: Floats, wholes: Floats) -> Floats:
    return np.asarray(parts / np.where(wholes > 0, wholes, np.inf))
