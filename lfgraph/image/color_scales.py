"""Choose a colour scale for an array, and render the array with it."""

from functools import cache
from typing import NamedTuple

import numpy as np

GREY_OUTPUTS = ("saliency", "mask", "truth", "alpha", "view_saliency")
LABELS = "labels"
MOST_SAMPLES = 2**20


class Scale(NamedTuple):
    """`colors` is a colour map of Matplotlib, or `LABELS`. Some values may lie beyond the ends."""

    colors: str
    low: float
    high: float
    is_clipped: bool = False


def scale_of(values: np.ndarray, name: str = "") -> Scale:
    """Grey for maps and masks, distinct colours for labels, and white at 0 for signed values.

    A long tail, such as that of sharpness, is cut at the 99.5th percentile.
    """
    if values.dtype == bool:
        return Scale("gray", 0, 1)
    flat = values.ravel()[:: values.size // MOST_SAMPLES | 1]
    if not (flat := flat[np.isfinite(flat)]).size:
        return Scale("viridis", 0, 1)
    low, high = float(flat.min()), float(flat.max())
    if values.dtype.kind == "i" and values.dtype.itemsize >= 4 and low >= 0:
        return Scale(LABELS, low, high)
    if name in GREY_OUTPUTS:
        return Scale("gray", min(low, 0), max(high, 1))
    first, last = np.quantile(flat.astype(np.float64), [0.005, 0.995]).tolist()
    is_clipped = 0 < 2 * (last - first) < high - low and not 0 <= low <= high <= 1
    low, high = (first, last) if is_clipped else (low, high)
    if min(-low, high) > (high - low) / 10:
        return Scale("RdBu_r", -max(-low, high), max(-low, high), is_clipped)
    if low >= 0 and 0.5 < high <= 1:
        return Scale("viridis", 0, 1, is_clipped)
    return Scale("viridis", low, high, is_clipped)


@cache
def palette(colors: str) -> np.ndarray:
    """A table of 256 8-bit RGBA colours. Label 0 is black, since it is often the background."""
    from matplotlib import colormaps

    if colors != LABELS:
        return colormaps[colors](np.arange(256), bytes=True)
    order = np.roll(np.r_[0:20:2, 1:20:2], 1)  # the strong colours first
    table = colormaps["tab20"](order[np.arange(256) % 20], bytes=True)
    table[0, :3] = 0
    return table


def colored(values: np.ndarray, scale: Scale) -> np.ndarray:
    """Render values as 8-bit RGBA. NaN and infinite values are transparent."""
    if scale.colors == LABELS:
        return palette(LABELS)[np.where(values > 0, (values - 1) % 255 + 1, 0)]
    levels = (values.astype(np.float32) - scale.low) * (255 / ((scale.high - scale.low) or 1))
    pixels = palette(scale.colors)[np.clip(np.nan_to_num(levels) + 0.5, 0, 255).astype(np.uint8)]
    pixels[~np.isfinite(values)] = 0
    return pixels
