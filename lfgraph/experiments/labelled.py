"""Data sets in which every scene has a mask."""

from contextlib import suppress

from lfgraph.errors import InputError, some
from lfgraph.io.search import Inputs, open_dataset
from lfgraph.scenes.dataset import DataSet


def labelled(inputs: Inputs) -> DataSet:
    """Open a data set, and raise if a scene has no mask, so that none is silently skipped."""
    scenes, bare = open_dataset(inputs), []
    for capture in scenes.captures:
        with suppress(Exception):  # an unreadable scene is reported when it is processed
            if "mask" not in capture.open():
                bare.append(capture.name)
    if bare:
        raise InputError(
            f"no mask for {some(bare)}; name the masks with --folder mask=PATH, "
            "or choose the labelled scenes with --scenes FILE."
        )
    return scenes
