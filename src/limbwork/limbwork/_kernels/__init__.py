"""What every compiled kernel shares: how it is compiled, and its small mathematics."""

from limbwork._kernels._blocks import Block, as_block, clear, gather, numbers, read, skip, write
from limbwork._kernels._compile import (
    COMPILED,
    borrowing,
    formula,
    inline,
    kernel,
    routine,
    subroutine,
)
from limbwork._kernels._lanes import Lanes, clip, inside, magnitude, sine_and_cosine, where
from limbwork._kernels._vectors import (
    Matrix,
    Vector,
    add,
    apply,
    axis_matrix,
    compose,
    cross,
    dot,
    matrix,
    norm,
    put_matrix,
    put_vector,
    quaternion_matrix,
    scale,
    sine_cosine,
    subtract,
    transpose,
    turn,
    turn_about,
    unturn,
    vector,
)
