"""A look at two pictures, for folders whose names do not say what they hold."""

from typing import Literal

import numpy as np
from PIL import Image

from lfgraph.core.errors import InputError
from lfgraph.io.pictures import Page, picture_frames
from lfgraph.io.place import Place

SIDE, BLOCKS = 600, 12
LEAST_CORRELATION = 0.85
LEAST_BLUR_RATIO = 1.25


def relation(first: Place, second: Place) -> Literal["unrelated", "refocused", "alike"]:
    """Whether two files show one scene, and if so, whether the focus differs."""
    try:
        pictures = [_grey(first), _grey(second)]
    except InputError:  # the file fails its own scene later
        return "unrelated"
    coarse = [_blocks(picture) for picture in pictures]
    if min(map(np.ptp, coarse)) == 0 or np.corrcoef(coarse)[0, 1] < LEAST_CORRELATION:
        return "unrelated"
    detail = [_blocks(np.abs(np.diff(picture, 2))) + 1e-3 for picture in pictures]
    change = np.quantile(np.abs(np.log(detail[0] / detail[1])), 0.8)
    return "refocused" if change > np.log(LEAST_BLUR_RATIO) else "alike"


def _grey(file: Place) -> np.ndarray:
    (frame,) = picture_frames([Page(file)], "all_focus")
    image = Image.fromarray(np.nan_to_num(frame[..., 1].astype(np.float32)))
    small = np.asarray(image.reduce(max(1, min(image.size) // SIDE)))
    return small / (small.max() or 1)


def _blocks(picture: np.ndarray) -> np.ndarray:
    return np.asarray(
        Image.fromarray(picture).resize((BLOCKS, BLOCKS), Image.Resampling.BOX)
    ).ravel()
