"""Local linear regression on a grid of pixels, which fills in and extends a surface."""

import cv2
import numpy as np

from lfgraph.image.scaling import Array

RIDGE = 1e-4  # holds a slope at zero where the known pixels lie on a line


def local_planes(values: Array, known: Array, wanted: Array, sigma: float) -> Array:
    """For each `wanted` pixel, the value there of the plane that fits the `known` pixels nearby.

    This is normalised convolution of the first order (Knutsson and Westin 1993), in a Gaussian
    window. Unlike a blur, it continues a slope past the last known pixel. Each wanted pixel must
    have a known one within 3 `sigma`.
    """
    offsets = np.arange(-np.ceil(3 * sigma), np.ceil(3 * sigma) + 1) / sigma
    window, powers = np.exp(-(offsets**2) / 2), ((0, 0), (1, 0), (0, 1))

    def moment(plane: Array, across: int, down: int) -> Array:
        kernels = window * offsets**across, window * offsets**down
        return cv2.sepFilter2D(plane, -1, *kernels, borderType=cv2.BORDER_CONSTANT)[wanted]

    weights, weighted = known.astype(float), np.where(known, values, 0).astype(float)
    normal = np.array([[moment(weights, a + c, b + d) for a, b in powers] for c, d in powers]).T
    normal += normal[:, :1, :1] * np.diag([0, RIDGE, RIDGE])
    sums = np.array([moment(weighted, *power) for power in powers]).T
    return np.linalg.solve(normal, sums[..., None])[:, 0, 0]
