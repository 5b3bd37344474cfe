"""One pass of the domain transform's recursive filter."""

import numpy as np

from lfgraph.nodes._kernels.jit import kernel

ROWS, U = 8, np.uint64


@kernel
def recurse(planes: np.ndarray, across: np.ndarray, down: np.ndarray) -> None:
    _, height, width = planes.shape
    for plane in planes:
        # The recursion is serial along a row, so several rows are interleaved.
        for top in range(0, height, ROWS):
            rows = range(U(top), U(min(top + ROWS, height)))
            for x in range(U(1), U(width)):
                for y in rows:
                    plane[y, x] += across[y, x - U(1)] * (plane[y, x - U(1)] - plane[y, x])
            for back in range(2, width + 1):
                at = U(width - back)
                for y in rows:
                    plane[y, at] += across[y, at] * (plane[y, at + U(1)] - plane[y, at])
        for y in range(1, height):
            for x in range(width):
                plane[y, x] += down[y - 1, x] * (plane[y - 1, x] - plane[y, x])
        for y in range(height - 2, -1, -1):
            for x in range(width):
                plane[y, x] += down[y, x] * (plane[y + 1, x] - plane[y, x])
