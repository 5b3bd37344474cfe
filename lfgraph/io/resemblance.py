"""A look at two pictures, for folders whose names do not say what they hold."""

import numpy as np
from PIL import Image

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.pictures import Page, picture_frames

SIDE, BLOCKS = 600, 12
LEAST_CORRELATION = 0.85


def show_one_scene(first: Place, second: Place) -> bool:
    try:
        coarse = [_blocks(_grey(file)) for file in (first, second)]
    except InputError:  # the file fails its own scene later
        return False
    if np.array_equal(coarse[0], coarse[1]):
        return True
    return min(map(np.ptp, coarse)) > 0 and np.corrcoef(coarse)[0, 1] >= LEAST_CORRELATION


def blur_ratio(first: Place, second: Place) -> float:
    """How much more fine detail one picture has than the other, where they differ most."""
    detail = [_blocks(np.abs(np.diff(_grey(file), 2))) + 1e-3 for file in (first, second)]
    return float(np.exp(np.quantile(np.abs(np.log(detail[0] / detail[1])), 0.95)))


def _grey(file: Place) -> np.ndarray:
    (frame,) = picture_frames([Page(file)], "all_focus")
    image = Image.fromarray(np.nan_to_num(frame[..., 1].astype(np.float32)))
    small = np.asarray(image.reduce(max(1, min(image.size) // SIDE)))
    return small / (small.max() or 1)


def _blocks(picture: np.ndarray) -> np.ndarray:
    return np.asarray(
        Image.fromarray(picture).resize((BLOCKS, BLOCKS), Image.Resampling.BOX)
    ).ravel()
