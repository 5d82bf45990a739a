"""Telling even time steps from uneven ones."""

import numpy as np

from limbwork._core import Floats

# Stamps rounded more coarsely than this share of a step could hide a dropped frame.
_COARSEST_ROUNDING = 0.35


def even_times(times: Floats) -> Floats | None:
    """Evenly spaced times from 0, if ``times`` are those but for rounding when printed."""
    elapsed, count = times - times[0], np.arange(len(times), dtype=np.float64)
    step, largest = elapsed[-1] / count[-1], max(abs(times[0]), abs(times[-1]))
    deviation = np.abs(elapsed - step * count).max()
    exact = 1e-9 * step + 4 * np.spacing(largest)
    if deviation <= exact:
        return step * count
    # Printed to so many significant digits, the largest stamps are the coarsest.
    stamps = times[-12:] if abs(times[-1]) == largest else times[:12]
    decimals = next((i for i in range(13) if (np.round(stamps, i) == stamps).all()), None)
    rounding = 0.0 if decimals is None else 10.0**-decimals
    if deviation > rounding + exact or rounding > _COARSEST_ROUNDING * step:
        return None
    centred = count - count[-1] / 2
    return centred @ elapsed / (centred @ centred) * count
