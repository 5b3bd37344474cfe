"""A look at two pictures, for folders whose names do not say what they hold."""

from typing import Literal

import numpy as np

from lfgraph.core.errors import InputError
from lfgraph.io.pictures import Page, picture_frames
from lfgraph.io.place import Place

SIDE, BLOCK = 256, 16
LEAST_CORRELATION = 0.85
LEAST_BLUR_RATIO = 1.25


def relation(first: Place, second: Place) -> Literal["unrelated", "refocused", "alike"]:
    """Whether two files show one scene, and if so, whether the focus differs."""
    try:
        pictures = [_grey(first), _grey(second)]
    except InputError:  # the file fails its own scene later
        return "unrelated"
    coarse = [_blocks(picture).ravel() for picture in pictures]
    if min(map(np.ptp, coarse)) == 0 or np.corrcoef(coarse)[0, 1] < LEAST_CORRELATION:
        return "unrelated"
    detail = [_blocks(np.abs(np.diff(p, 2, prepend=p[:, :2][:, ::-1]))) + 1e-3 for p in pictures]
    change = np.quantile(np.abs(np.log(detail[0] / detail[1])), 0.8)
    return "refocused" if change > np.log(LEAST_BLUR_RATIO) else "alike"


def _grey(file: Place) -> np.ndarray:
    from PIL import Image

    (frame,) = picture_frames([Page(file)], "all_focus")
    small = np.asarray(Image.fromarray(frame[..., 1].astype(np.float32)).resize((SIDE, SIDE)))
    return np.nan_to_num(small / (small.max() or 1))


def _blocks(picture: np.ndarray) -> np.ndarray:
    return picture.reshape(SIDE // BLOCK, BLOCK, -1, BLOCK).mean(axis=(1, 3))
