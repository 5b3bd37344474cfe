"""What is known of a picture before it is decoded."""

from typing import Any, NamedTuple

import numpy as np


class Header(NamedTuple):
    height: int
    width: int
    dtype: Any
    has_alpha: bool = False


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an EXIF orientation."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels
