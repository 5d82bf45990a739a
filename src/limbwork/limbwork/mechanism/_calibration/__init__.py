"""Fitting a mechanism's geometry to a log of its motors and its measured joints."""

from limbwork.mechanism._calibration._calibrate import Calibration, calibrate
from limbwork.mechanism._calibration._geometry import Parameter
from limbwork.mechanism._calibration._log import NotLoggedError, read_log
