"""The connected pieces of a region, and its thick and thin parts."""

import cv2
import numpy as np

from lfgraph.nodes.dims import Array


def connected_to(seeds: Array, region: Array) -> Array:
    """The pieces of a region that hold a seed, as in hysteresis thresholding."""
    count, labels = cv2.connectedComponents(region.view(np.uint8))
    is_kept = np.zeros(count, bool)
    is_kept[labels[seeds & region]] = True
    return is_kept[labels]


def disc(radius: float) -> Array:
    """A structuring element, with a radius of one pixel at least."""
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * max(1, round(radius)) + 1,) * 2)


def dilated(region: Array, radius: float) -> Array:
    return cv2.dilate(region.view(np.uint8), disc(radius)).view(bool)


def opened(region: Array, radius: float) -> Array:
    """The parts of a region that are thick enough to hold a disc."""
    return cv2.morphologyEx(region.view(np.uint8), cv2.MORPH_OPEN, disc(radius)).view(bool)


def distance_inside(region: Array) -> Array:
    """Each pixel's distance to the nearest one outside the region."""
    return cv2.distanceTransform(region.view(np.uint8), cv2.DIST_L2, 5)


def distance_to_outline(region: Array) -> Array:
    """`distance_inside`, where the picture's border counts as an outline too."""
    return distance_inside(np.pad(region, 1))[1:-1, 1:-1]
