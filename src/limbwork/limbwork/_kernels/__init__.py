"""What every compiled kernel shares: how it is compiled, and its small mathematics.

Kernels call ``la.cross(a, b)``, ``lanes.where(...)`` and ``blocks.read(...)``.
"""

from limbwork._kernels import _blocks as blocks
from limbwork._kernels import _lanes as lanes
from limbwork._kernels import _tuples as tuples
from limbwork._kernels import _vectors as la
from limbwork._kernels._apart import apart
from limbwork._kernels._blocks import Block
from limbwork._kernels._compile import (
    allocating,
    borrowing,
    borrowing_kernel,
    formula,
    inline,
    kernel,
    routine,
    subroutine,
)
from limbwork._kernels._lanes import Lanes
from limbwork._kernels._methods import implement, method
from limbwork._kernels._reference import by_reference
from limbwork._kernels._vectors import Vector, add, cross, dot, put_vector, scale, subtract, vector
