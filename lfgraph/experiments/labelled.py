"""Data sets in which every scene has a mask."""

from contextlib import suppress

from lfgraph.errors import InputError, some
from lfgraph.io.search import Inputs, open_dataset
from lfgraph.scenes.dataset import DataSet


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
