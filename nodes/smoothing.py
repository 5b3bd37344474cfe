"""Smoothing that stops at edges, and filling of unknown values."""

import cv2
import numpy as np

from lfgraph.nodes._kernel import kernel
from lfgraph.nodes.dims import Array


def along_edges(planes: Array, guide: Array, reach: float, tolerance: float) -> Array:
    """Smooth `planes` (..., y, x) over about `reach` px, but not across steps of the guide
    (y, x, channel) that are larger than `tolerance`.

    This is the recursive domain transform (Gastal and Oliveira 2011).
    """
    guide = np.atleast_3d(guide).astype(np.float32)
    summed = np.ones(guide.shape[2], np.float32)
    across, down = (
        1 + reach / tolerance * (np.abs(np.diff(guide, axis=axis)) @ summed) for axis in (1, 0)
    )
    result = np.array(planes, np.float32, order="C")
    for shrink in (4, 2, 1):  # three passes whose variances add up to reach²
        rate = np.float32(-np.sqrt(2) / (reach * shrink / np.sqrt(21)))
        ties = (np.exp(np.maximum(rate * d, -30), dtype=np.float32) for d in (across, down))
        _recurse(result.reshape(-1, *result.shape[-2:]), *ties)
    return result


def weighted_along_edges(
    plane: Array, weight: Array, guide: Array, reach: float, tolerance: float
) -> Array:
    """`along_edges`, in which each pixel counts by its weight."""
    weight = weight + np.float32(1e-4)
    total, mass = along_edges(np.array([plane * weight, weight]), guide, reach, tolerance)
    return total / mass


@kernel
def _recurse(planes: Array, across: Array, down: Array) -> None:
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


def filled(values: Array, known: Array) -> Array:
    """Give each unknown pixel the value of the nearest known one."""
    if known.all() or not known.any():
        return np.where(known, values, 0)
    _, nearest = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return values[known][nearest - 1]  # labels count the known pixels in reading order
