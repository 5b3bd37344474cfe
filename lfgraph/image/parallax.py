"""Parallax, by shifting layers of depth and compositing them from far to near."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from lfgraph.image.depth_values import filled
from lfgraph.image.scaling import Array

MOST_LAYERS = 16
RIM = 2  # px beside a nearer surface, whose colour is mixed with that surface's


class Sheet(NamedTuple):
    """A layer that goes on behind nearer ones. Its arrays begin at (`top`, `left`) of the picture.

    `colors` has the opacity as a fourth channel. `disparity` is in pixels per view step.
    """

    colors: Array
    disparity: Array
    top: int = 0
    left: int = 0


def sheets_of(colors: Array, disparity: Array, steps: float) -> list[Sheet]:
    """Cut a float32 picture into layers, far to near, for cameras up to `steps` from its own.

    What a nearer surface hides is filled from the nearest pixel that is at least as far.
    """
    low, reach = float(disparity.min()), float(np.ptp(disparity)) * steps
    count = int(np.clip(np.ceil(reach), 1, MOST_LAYERS))
    thickness = max(float(np.ptp(disparity)), 1e-6) / count
    layers = np.minimum((disparity - low) // thickness, count - 1)
    pixels = np.arange(disparity.size).reshape(disparity.shape)
    margin = int(np.abs(disparity).max() * steps + reach) + RIM + 1

    sheets: list[Sheet] = []
    for layer in np.unique(layers):
        is_seen, is_own = layers <= layer, layers == layer
        alpha = filled(is_own, is_seen).astype(np.uint8)
        box = np.s_[0:, 0:]
        if sheets:
            left, top, width, height = cv2.boundingRect(is_own.view(np.uint8))
            box = np.s_[
                max(top - margin, 0) : top + height + margin,
                max(left - margin, 0) : left + width + margin,
            ]
        is_pure = cv2.erode(is_seen.view(np.uint8), np.ones((2 * RIM + 1,) * 2, np.uint8))
        source = np.where(is_seen, pixels, filled(pixels, is_pure.view(bool)))[box]
        own = np.dstack([colors.reshape(-1, 3)[source], alpha[box]])
        sheets.append(Sheet(own, filled(disparity, is_own)[box], box[0].start, box[1].start))
    return sheets


def view_of(sheets: Sequence[Sheet], down: float, across: float) -> Array:
    """The view from some steps beside the picture's camera. The first sheet must fill it."""
    view = np.zeros((*sheets[0].disparity.shape, 3), np.float32)
    for colors, disparity, top, left in sheets:
        y, x = np.indices(disparity.shape, np.float32)
        how = (cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        # The disparity that counts is that of the source pixel, which one iteration finds.
        there = cv2.remap(disparity, x + across * disparity, y + down * disparity, *how)
        moved = cv2.remap(colors, x + across * there, y + down * there, *how)
        alpha, (height, width) = moved[..., 3].copy(), disparity.shape
        box = np.s_[top : top + height, left : left + width]
        own = cv2.cvtColor(moved, cv2.COLOR_RGBA2RGB)
        view[box] = cv2.blendLinear(own, view[box], alpha, 1 - alpha)
    return view
