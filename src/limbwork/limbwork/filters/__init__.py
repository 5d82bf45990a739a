"""Smoothing, differentiation and interpolation of samples in time, even or not.

Time is the first axis. Results fall on the input's times, and have no NaN but in its gaps.
"""

from limbwork.filters._causal import CausalDifferentiator
from limbwork.filters._differentiate import differentiate, half_amplitude, interpolate
from limbwork.filters._methods import true_times
from limbwork.filters._settings import Filter
from limbwork.filters._smooth import Smoothed, quaternion_signs, smooth, whole_turns
from limbwork.filters._splines import knots_near
from limbwork.filters._wrenches import about_origin, at_pressure_centre, smooth_load, wrench_columns

__all__ = ["CausalDifferentiator", "Filter", "Smoothed", "differentiate", "interpolate", "smooth"]
