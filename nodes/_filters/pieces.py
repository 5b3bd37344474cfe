"""Connected pieces of a region."""

import cv2
import numpy as np

from lfgraph.nodes.dims import Array


def connected_to(seeds: Array, region: Array) -> Array:
    """The pieces of a region that hold a seed, as in hysteresis thresholding."""
    count, labels = cv2.connectedComponents(region.view(np.uint8))
    is_kept = np.zeros(count, bool)
    is_kept[labels[seeds & region]] = True
    return is_kept[labels]
