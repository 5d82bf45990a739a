"""File in, file out: each of the command's tools as a function of its settings.

A module here declares one tool. It takes the rest of the library from `_parts`.
"""

from limbwork.tools import _adjust, _analyze, _convert, _gait, _id, _ik, _scale, _seqik, _smooth
from limbwork.tools._reading import AnyReading, ModelReading, MotionReading, TrialReading
from limbwork.tools._settings import INPUT, INPUTS, OUTPUTS, SWITCH, Setting, by_name, declared
from limbwork.tools._step import InStudy, Step, Values

# In the order in which a study runs those that have a place in it.
STEPS = (
    _scale.STEP,
    _ik.STEP,
    _smooth.STEP,
    _adjust.STEP,
    _id.STEP,
    _analyze.STEP,
    _gait.STEP,
    _seqik.STEP,
    _convert.STEP,
)

run_scale = _scale.STEP.as_function()
run_ik = _ik.STEP.as_function()
run_smooth = _smooth.STEP.as_function()
run_adjust = _adjust.STEP.as_function()
run_id = _id.STEP.as_function()
run_analyze = _analyze.STEP.as_function()
run_gait = _gait.STEP.as_function()
run_seqik = _seqik.STEP.as_function()
run_convert = _convert.STEP.as_function()

__all__ = [
    "run_adjust",
    "run_analyze",
    "run_convert",
    "run_gait",
    "run_id",
    "run_ik",
    "run_scale",
    "run_seqik",
    "run_smooth",
]
