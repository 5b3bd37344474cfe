"""Cost-volume matching: each pixel's best disparity plane, in strips to bound the memory."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from lfgraph.nodes._kernels.plane_sweep import sweep
from lfgraph.nodes._kernels.semi_global import best_planes
from lfgraph.nodes.dims import Array

SUBLEVELS = 16  # fixed-point steps per grey level, so that features fit in int16
MOST_COSTS, OVERLAP = 20_000_000, 12  # costs in memory at once; rows of overlap between strips
# A square root, so that edges count in shadows too.
_ROOTS = np.uint8(np.sqrt(np.arange(256) * 255))


class Penalties(NamedTuple):
    """Matching parameters. An error of `scale` grey levels costs 0.5; see also `best_planes`."""

    scale: float
    slope: float
    jump: float
    edge: float


def grey_of(picture: Array, blur: float = 0) -> Array:
    grey = cv2.cvtColor(picture.astype(np.float32), cv2.COLOR_RGB2GRAY)
    return cv2.GaussianBlur(grey, (0, 0), blur) if blur else grey


def difference(grey: Array, down: int, across: int) -> Array:
    """A finite-difference feature: the neighbour at (down, across) minus each pixel."""
    reach = max(abs(down), abs(across))
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    kernel[reach, reach], kernel[reach + down, reach + across] = -SUBLEVELS, SUBLEVELS
    return np.rint(cv2.filter2D(grey, -1, kernel)).astype(np.int16)


def best_plane_indices(
    picture: Array,
    own: Array,
    others: Array,
    positions: Array,
    planes: Array,
    hidden_below: Array,
    penalties: Penalties,
) -> Array:
    """Each pixel's best plane, as a sub-pixel index into `planes`, by semi-global matching.

    Each feature in `own` (feature, y, x) is compared with the same feature in `others`, whose
    camera is at the corresponding entry of `positions`. See `sweep` for `hidden_below`.
    """
    guide, found = cv2.LUT(picture, _ROOTS), np.empty(picture.shape[:2], np.float32)
    height, strips = len(found), -(-found.size * len(planes) // MOST_COSTS)
    scale, *smoothing = map(float, penalties)
    for start, stop in pairwise(height * index // strips for index in range(strips + 1)):
        top, bottom = max(start - OVERLAP, 0), min(stop + OVERLAP, height)
        costs = sweep(own, others, positions, planes, hidden_below, SUBLEVELS * scale, top, bottom)
        best = best_planes(costs, guide[top:bottom], *smoothing)
        found[start:stop] = best[start - top : stop - top]
    return cv2.medianBlur(found, 3)
