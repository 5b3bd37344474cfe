"""Boolean map saliency (Zhang and Sclaroff 2013)."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import norm
from lfgraph.nodes.dims import Array, Count, Rgb
from lfgraph.nodes.pictures import lab

#: The feature channels: L, a and b, and the sum and difference of each two.
CHANNELS = np.array(
    [
        [1, 0, 0],
        [0, 1, 0],
        [0, 0, 1],
        [0, 1, 1],
        [0, 1, -1],
        [1, 1, 0],
        [1, -1, 0],
        [1, 0, 1],
        [1, 0, -1],
    ],
    np.float32,
)


@node(name="color_saliency")
def bms(
    all_focus: Rgb, *, step: Count = 8, speck: Count = 15, smallest: Count = 41, frame: int = 4
) -> Array:
    """Boolean map saliency: how often a pixel is surrounded in thresholded colour channels.

    This follows Zhang and Sclaroff 2013, with a threshold every `step` levels. A median filter of
    `speck` px first denoises all Boolean maps at once, and the outer `frame` px are ignored.
    Opening and closing by reconstruction then remove peaks and pits narrower than `smallest` px,
    which favours whole objects.

    Parameters
    ----------
    all_focus : ndarray (y, x, channel), uint8
        The picture at working size, in RGB from 0 to 255.
    step : int, 1 or more
        The step between thresholds, in levels of 255.
    speck : int, 1 or more
        The width of the median filter, in pixels.
    smallest : int, 1 or more
        The narrowest peak that is kept, in pixels.
    frame : int
        The margin that is left out, in pixels.

    Returns
    -------
    color_saliency : ndarray (y, x), float32
        Saliency from colour, in [0, 1].
    """
    from skimage.morphology import reconstruction

    height, width = all_focus.shape[:2]
    colors = lab(cv2.medianBlur(all_focus, speck | 1))[
        frame : height - frame, frame : width - frame
    ]
    colors = colors / (colors.std(axis=(0, 1)) + 1)
    attention = np.zeros(colors.shape[:2], np.float32)
    for direction in CHANNELS:
        channel = (255 * norm(colors @ direction)).astype(np.uint8)
        for threshold in range(step // 2, 255, step):
            attention += _surrounded(channel > threshold) + _surrounded(channel <= threshold)
    attention, window = np.pad(attention, frame), np.ones((smallest, smallest), np.uint8)
    attention = reconstruction(cv2.erode(attention, window), attention)
    return norm(reconstruction(cv2.dilate(attention, window), attention, "erosion"))


def _surrounded(boolean: Array) -> Array:
    """The connected components of a Boolean map that do not touch the border."""
    framed = cv2.copyMakeBorder(boolean.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=1)
    cv2.floodFill(framed, None, (0, 0), 0, flags=8)
    return framed[1:-1, 1:-1]
