"""Labelled photographs with the colour network's log-odds, kept on disk."""

import hashlib
import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
from skimage.segmentation import felzenszwalb

from lfgraph.files.place import Place
from lfgraph.image.scaling import resize
from lfgraph.network.files import Backbone, WeightsFile
from lfgraph.network.inference import logits_at, square
from lfgraph.network.sizes import PATCH

KEPT_SIDE = 160
SEEN_SIDE = 20 * PATCH  # the backbone's input; a third of the time, and a few more errors


class Photo(NamedTuple):
    """Square planes of one size. `mask` is in [0, 1], and `segments` numbers regions of colour."""

    picture: np.ndarray
    mask: np.ndarray
    logits: np.ndarray
    segments: np.ndarray


def cached_photo(
    picture: np.ndarray, mask: np.ndarray, backbone: Backbone, head: WeightsFile, cache: Path
) -> Photo:
    picture, shape = square(picture), (KEPT_SIDE, KEPT_SIDE)
    key = hashlib.sha256(head.read() + picture.tobytes() + mask.tobytes()).hexdigest()[:32]
    path = cache / f"{key}.npz"
    if not path.exists():
        small, data = resize(picture, shape), io.BytesIO()
        np.savez(
            data,
            picture=small,
            mask=resize(mask.astype(np.float32), shape),
            logits=resize(logits_at(SEEN_SIDE, picture, backbone, head, "cpu"), shape),
            segments=felzenszwalb(small, scale=250, min_size=150).astype(np.uint8),
        )
        Place.at(path).write(data.getvalue())
    return Photo(**np.load(path))
