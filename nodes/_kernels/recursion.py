"""One pass of the domain transform's recursive filter."""

import numpy as np

from lfgraph.nodes._kernels.jit import kernel


@kernel
def recurse(planes: np.ndarray, across: np.ndarray, down: np.ndarray) -> None:
    _, height, width = planes.shape
    for plane in planes:
        for y in range(height):
            for x in range(1, width):
                plane[y, x] += across[y, x - 1] * (plane[y, x - 1] - plane[y, x])
            for x in range(width - 2, -1, -1):
                plane[y, x] += across[y, x] * (plane[y, x + 1] - plane[y, x])
        for y in range(1, height):
            for x in range(width):
                plane[y, x] += down[y - 1, x] * (plane[y - 1, x] - plane[y, x])
        for y in range(height - 2, -1, -1):
            for x in range(width):
                plane[y, x] += down[y, x] * (plane[y + 1, x] - plane[y, x])
