"""Strikes and offs, cycles, and the curves and measures of each: ``limbwork gait``."""

from limbwork.gait._analysis import Gait, analyse_gait
from limbwork.gait._curves import PERCENT, Curve, in_words, mean_and_spread
from limbwork.gait._cycles import MEASURES, Cycle
from limbwork.gait._muscles import in_whole_cycles, with_muscles

__all__ = ["Curve", "Cycle", "Gait", "analyse_gait"]
