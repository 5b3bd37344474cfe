"""Decide the things that a map is unsure of, so that each is wholly in or wholly out."""

import cv2
import numpy as np

from lfgraph.nodes._filters.pieces import connected_to, distance_inside
from lfgraph.nodes.dims import Array

UNDECIDED, SURE = 2.0, 3.0  # log-odds; both shrink in a map that is nowhere twice as sure
PUSH = 4.0  # the log-odds that a decision adds or takes
THICK = 0.6  # tokens: the radius of a disc that fits into a thing, and not into an outline or hair


def decided(logits: Array, token: float) -> Array:
    """The log-odds, with each thick undecided part put on its likelier side as a whole.

    A part's surroundings vote too, so one that lies within an object stays. A piece that was
    nowhere sure is then dropped, as in hysteresis thresholding. `token` is the side of one of the
    network's tokens, in pixels.
    """
    sureness = min(1, float(logits.max()) / (2 * SURE))
    if sureness <= 0:
        return logits
    seeds = logits >= sureness * SURE
    doubt = np.clip(2 - np.abs(logits) / (sureness * UNDECIDED), 0, 1)
    cores = distance_inside(np.pad(doubt == 1, 1))[1:-1, 1:-1] > THICK * token
    parts = _around(cores, THICK * token, token)
    labels = cv2.connectedComponents((parts > 0).view(np.uint8))[1]
    votes = np.bincount(labels.ravel(), (parts * np.clip(logits, -SURE, SURE)).ravel())
    logits = logits + PUSH * doubt * parts * np.float32(np.sign(votes))[labels]

    kept = connected_to(seeds, logits > 0)
    return logits - 2 * PUSH * _around((logits > 0) & ~kept, 0, token) * ~kept


def _around(region: Array, radius: float, token: float) -> Array:
    """1 within `radius` of a region, and falling to 0 within a further token."""
    beyond = np.minimum(distance_inside(~region) - radius, token)
    return np.clip(1.5 - 2 * beyond / token, 0, 1)
