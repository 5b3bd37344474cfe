"""Edge-aware interpolation of superpixel values: each pixel follows similar cells nearby."""

import numpy as np

from lfgraph.nodes._kernels.jit import kernel

F = np.float32


@kernel
def paint(
    values: np.ndarray,
    cells: np.ndarray,
    neighbors: np.ndarray,
    means: np.ndarray,
    lab: np.ndarray,
    depth: np.ndarray,
    added: np.ndarray,
    scales: np.ndarray,
) -> np.ndarray:
    """Average the values of each pixel's cell and its neighbours, weighted by similarity.

    `means` holds each cell's L, a, b, depth, added evidence, y and x (in pixels), and `scales`
    weights these seven.
    """
    spread = np.zeros(len(values), F)
    for cell in range(len(values)):
        for other in neighbors[cell]:
            spread[cell] = max(spread[cell], abs(values[other] - values[cell]))
    result = np.empty(cells.shape, F)
    for y in range(cells.shape[0]):
        for x in range(cells.shape[1]):
            cell = cells[y, x]
            if spread[cell] < 0.01:
                result[y, x] = values[cell]
                continue
            color = (lab[y, x, 0], lab[y, x, 1], lab[y, x, 2])
            pixel = (*color, depth[y, x], added[y, x], F(y), F(x))
            total = mass = 0.0
            for at in range(-1, neighbors.shape[1]):
                other = cell if at < 0 else neighbors[cell, at]
                if at >= 0 and other == cell:
                    break
                distance = F(1)
                for axis in range(7):
                    distance += (scales[axis] * (pixel[axis] - means[other, axis])) ** 2
                weight = 1.0 / np.float64(distance) ** 3
                total, mass = total + weight * values[other], mass + weight
            result[y, x] = total / mass
    return result
