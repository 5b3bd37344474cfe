"""The things that a map is unsure of, each of which should be wholly in or wholly out.

All planes are log-odds.
"""

import cv2
import numpy as np

from lfgraph.nodes._filters.pieces import connected_to, distance_inside, distance_to_outline
from lfgraph.nodes.dims import Array

UNDECIDED, SURE = 2.0, 3.0  # both shrink in a map that is nowhere twice as sure
THICK = 0.6  # tokens: the radius of a disc that fits into a thing, and not into an outline or hair
GAIN = 2  # a whole part is surer than each of its pixels
MARGIN = 0.4  # by which a part clears a threshold near the middle


def evened(logits: Array, token: float) -> Array:
    """Give each thick undecided part one level, so that a threshold takes or leaves it whole.

    A piece that was nowhere sure is then dropped, as in hysteresis thresholding. `token` is the
    side of one of the network's tokens, in pixels.
    """
    sureness = min(1, float(logits.max()) / (2 * SURE))
    if sureness <= 0:
        return logits
    seeds, radius = logits >= sureness * SURE, THICK * token
    parts = undecided_parts(logits / sureness, radius)
    labels = cv2.connectedComponents((parts > 0).view(np.uint8))[1]
    total, area = (np.bincount(labels.ravel(), one.ravel()) for one in (parts * logits, parts))
    means = (total / np.maximum(area, 1)).astype(np.float32)
    levels = GAIN * means + np.copysign(sureness * MARGIN, means)
    logits = logits + parts * (levels[labels] - logits)
    kept = connected_to(seeds, logits > 0)
    return logits - 3 * SURE * _around((logits > 0) & ~kept, radius) * ~kept


def undecided_parts(logits: Array, radius: float) -> Array:
    """A weight in [0, 1], which is 1 in each undecided part that holds a disc of this radius."""
    doubt = np.clip(2 - np.abs(logits) / UNDECIDED, 0, 1)
    cores = distance_to_outline(doubt == 1) > radius
    return doubt * _around(cores, 2 * radius)


def _around(region: Array, reach: float) -> Array:
    """1 near a region, and 0 well beyond `reach` pixels from it."""
    return np.clip(2.5 - 2 * np.minimum(distance_inside(~region), 2 * reach) / reach, 0, 1)
