"""Sequential inverse kinematics: a limb's joint angles from its keypoints, a segment at a time.

The method is that of Özdil, Wang-Chen, Ning, Ijspeert and Ramdya's SeqIKPy (JOSS 11(117), 8557).
It is scale-free: lengths come out in the unit that they went in.
"""

from limbwork.seqik._align import Alignment, align
from limbwork.seqik._chain import BodyFrame, Chain, Joint
from limbwork.seqik._clean import Cleaning
from limbwork.seqik._fit import Fit, guessed_angles
from limbwork.seqik._from_model import chain_from_model
from limbwork.seqik._head import head_angles, head_keypoints
from limbwork.seqik._jumps import find_jumps
from limbwork.seqik._load import load_chains
from limbwork.seqik._recording import solve_markers
from limbwork.seqik._solver import Solution, Solver, place_keypoints, solve

__all__ = [
    "Alignment",
    "BodyFrame",
    "Chain",
    "Cleaning",
    "Fit",
    "Joint",
    "Solution",
    "Solver",
    "align",
    "chain_from_model",
    "head_angles",
    "load_chains",
    "solve",
    "solve_markers",
]
