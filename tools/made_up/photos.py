"""Labelled photographs with the colour network's log-odds."""

from typing import NamedTuple

import numpy as np
from skimage.segmentation import felzenszwalb

from lfgraph.image.scaling import resize
from made_up.fields import LARGE

KEPT_SIDE = 160


class Photo(NamedTuple):
    """Square arrays: the picture has the side `LARGE`, and the others `KEPT_SIDE`.

    `mask` is in [0, 1], and `segments` numbers regions of colour.
    """

    picture: np.ndarray
    mask: np.ndarray
    logits: np.ndarray
    segments: np.ndarray


def photo_of(picture: np.ndarray, mask: np.ndarray, logits: np.ndarray) -> Photo:
    """A photograph from arrays of any size."""
    shape = (KEPT_SIDE, KEPT_SIDE)
    segments = felzenszwalb(resize(picture, shape), scale=250, min_size=150).astype(np.uint8)
    small = (resize(plane.astype(np.float32), shape) for plane in (mask, logits))
    return Photo(resize(picture, (LARGE, LARGE)), *small, segments)
