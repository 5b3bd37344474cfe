"""Cholesky's method within a matrix's envelope (Jennings 1966), for graphs of superpixels."""

import numpy as np

from lfgraph.nodes._kernels.jit import kernel

U = np.uint64


@kernel
def solve(
    diagonal: np.ndarray, rows: np.ndarray, columns: np.ndarray, entries: np.ndarray, x: np.ndarray
) -> None:
    """Overwrite `x` with A⁻¹x, for a positive definite A whose `entries` lie below the diagonal.

    Each row of the factor is stored from its first nonzero column, since no fill-in lies before it.
    Superpixels are numbered in raster order, so most rows are short.
    """
    count = len(x)
    first, origin, size = np.arange(count), np.empty(count, np.int64), 0
    for at in range(len(rows)):
        first[rows[at]] = min(first[rows[at]], columns[at])
    for row in range(count):  # entry (row, column) is at origin[row] + column
        origin[row] = size - first[row]
        size += row - first[row] + 1
    factor = np.zeros(size)
    for at in range(len(rows)):
        factor[origin[rows[at]] + columns[at]] += entries[at]

    for row in range(count):
        own, start = origin[row], first[row]
        for column in range(start, row):
            other = origin[column]
            known = _dot(factor, own, factor, other, max(start, first[column]), column)
            factor[own + column] = (factor[own + column] - known) / factor[other + column]
        factor[own + row] = np.sqrt(diagonal[row] - _dot(factor, own, factor, own, start, row))
        x[row] = (x[row] - _dot(factor, own, x, np.int64(0), start, row)) / factor[own + row]
    for row in range(count - 1, -1, -1):
        x[row] /= factor[origin[row] + row]
        for column in range(first[row], row):
            x[column] -= factor[origin[row] + column] * x[row]


@kernel
def _dot(a: np.ndarray, at_a: int, b: np.ndarray, at_b: int, start: int, stop: int) -> float:
    total = 0.0
    for step in range(U(stop - start)):
        total += a[U(at_a + start) + step] * b[U(at_b + start) + step]
    return total
