"""The banded system of a path: each frame's Hessian, and a tie of each variable to itself in the
next two frames.

A band is (frames, variables, 2 variables + 1). [t, k, d] is the entry of variable k of frame t and
the unknown d places after it, which is how LAPACK stores a lower band.
"""

import functools

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import kernel, routine
from limbwork.model import Records


def assemble(variables: Records, hessian: Floats, ties: Floats) -> Floats:
    """The band of packed Hessians and of ``ties`` (3, frames, variables): 0, 1 and 2 frames on."""
    band = np.empty((len(hessian), len(variables), 2 * len(variables) + 1))
    _fill_band(variables, hessian, ties, band)
    return band


@kernel
def _fill_band(variables: Records, hessian: Floats, ties: Floats, band: Floats) -> None:
    count = len(variables)
    for n in range(len(band)):
        band[n] = 0.0
        for k in range(count):
            i = k
            while i >= 0:
                band[n, i, k - i] = hessian[n, k, variables[i].depth]
                i = variables[i].parent
            for later in range(3):
                band[n, k, later * count] += ties[later, n, k]


def unpack(variables: Records, hessian: Floats) -> Floats:
    """(frames, variables, variables), from packed Hessians."""
    full, depths = np.zeros((len(hessian), len(variables), len(variables))), variables["depth"]
    own = others = np.arange(len(variables))
    while len(own):
        full[:, own, others] = full[:, others, own] = hessian[:, own, depths[others]]
        parents = variables["parent"][others]
        own, others = own[parents >= 0], parents[parents >= 0]
    return full


def as_matrix(band: Floats) -> Floats:
    """The whole symmetric matrix of a short band."""
    entries = _columns(band)
    rows, columns = _lower_triangle(*entries.shape)
    matrix = np.zeros((len(entries), len(entries)))
    matrix[rows, columns] = matrix[columns, rows] = entries[columns, rows - columns]
    return matrix


def add_to_start(band: Floats, matrix: Floats) -> None:
    """Add a symmetric matrix of the first two frames."""
    rows, columns = _lower_triangle(len(matrix), band.shape[2])
    _columns(band)[columns, rows - columns] += matrix[rows, columns]


@functools.lru_cache(maxsize=4)
def _lower_triangle(size: int, width: int) -> tuple[np.ndarray, ...]:
    return np.nonzero(np.tri(size) - np.tri(size, k=-width))


def factorize(band: Floats) -> bool:
    """Turn a band into its Cholesky factor, and say whether it was positive definite."""
    from scipy.linalg.lapack import dpbtrf  # a fifth of a second that other commands don't need

    return bool(dpbtrf(_columns(band).T, lower=True, overwrite_ab=True)[1] == 0)


def solve(factor: Floats, right: Floats) -> Floats:
    """(frames, variables), for a right-hand side of that shape."""
    from scipy.linalg.lapack import dpbtrs

    return np.reshape(dpbtrs(_columns(factor).T, right.ravel(), lower=True)[0], right.shape)


def inverse_diagonal(factor: Floats) -> Floats:
    """(frames, variables): the diagonal of the inverse (Takahashi, Fagan and Chen 1973)."""
    diagonal = np.empty(factor.shape[:2])
    _fill_inverse_diagonal(_columns(factor), diagonal.reshape(-1))
    return diagonal


def _columns(band: Floats) -> Floats:
    return band.reshape(-1, band.shape[2])


@kernel
def _fill_inverse_diagonal(factor: Floats, diagonal: Floats) -> None:
    """From the last unknown to the first, keeping the inverse's square of those within reach."""
    count, width = factor.shape
    square = np.zeros((width + 3, width))  # unknown i is at i % width; three rows stay 0
    row, ratios = np.empty(width), np.zeros(width + 3)
    for i in range(count - 1, -1, -1):
        own, pivot = i % width, factor[i, 0]
        for d in range(width):
            inside = 0 < d < count - i
            ratios[own + d - width * (own + d >= width)] = factor[i, d] / pivot if inside else 0.0
        row[:] = 0.0
        _subtract_rows(row, ratios, square)
        variance = 1.0 / (pivot * pivot)
        for j in range(width):
            variance -= ratios[j] * row[j]
        row[own] = diagonal[i] = variance
        for j in range(width):
            square[own, j] = square[j, own] = row[j]


@routine
def _subtract_rows(row: Floats, ratios: Floats, square: Floats) -> None:
    """Four at a time, or storing the row takes most of the time."""
    for k in range(0, len(row), 4):
        (a, b, c, d), rows = (ratios[k], ratios[k + 1], ratios[k + 2], ratios[k + 3]), square[k:]
        first, second, third, fourth = rows[0], rows[1], rows[2], rows[3]
        for j in range(len(row)):
            row[j] -= (a * first[j] + b * second[j]) + (c * third[j] + d * fourth[j])
