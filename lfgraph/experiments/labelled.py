"""Data sets in which every scene has a mask."""

from contextlib import suppress

import numpy as np

from lfgraph.errors import InputError, some
from lfgraph.image.scaling import binary_mask
from lfgraph.io.search import Inputs, open_dataset
from lfgraph.scenes.dataset import DataSet
from lfgraph.scenes.frames import Frames


def labelled(inputs: Inputs) -> DataSet:
    """Refuse at once, so that no scene drops out of an experiment unseen."""
    scenes, bare = open_dataset(inputs), []
    for capture in scenes.captures:
        with suppress(Exception):  # an unreadable scene fails by itself, when its turn comes
            if "mask" not in capture.open():
                bare.append(capture.name)
    if bare:
        raise InputError(
            f"no mask for {some(bare)}; name the masks with --folder mask=PATH, "
            "or choose the labelled scenes with --scenes FILE."
        )
    return scenes


def read_mask(mask: Frames) -> np.ndarray:
    (frame,) = mask
    return binary_mask(frame)
