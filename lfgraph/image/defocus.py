"""Defocus, by blurring layers of depth and compositing them from far to near.

Each layer is divided by the blurred coverage of itself and all behind it (Ikoma et al. 2021). So a
blurred background takes no colour from a sharp object, and a blurred foreground spills over it.
"""

from collections.abc import Callable

import cv2
import numpy as np

from lfgraph.image.color import linear_to_srgb, srgb_to_linear
from lfgraph.image.scaling import Array

#: A point spread function: from a radius in pixels to a kernel's weights.
Spread = Callable[[float], Array]

RIM = 0.004  # fraction of the long side; a nearer surface's colour may bleed this far
_LIGHT = srgb_to_linear(np.arange(256) / 255).astype(np.float32)


def light_of(picture: Array) -> Array:
    """An 8-bit sRGB picture in linear light."""
    return cv2.LUT(picture, _LIGHT)


def picture_of(light: Array) -> Array:
    """The inverse of `light_of`."""
    return cv2.convertScaleAbs(linear_to_srgb(light), alpha=255)


def disc(radius: float) -> Array:
    """The point spread function of a round aperture, with an anti-aliased rim."""
    offsets = np.arange(-np.ceil(radius), np.ceil(radius) + 1)
    return np.clip(radius + 0.5 - np.hypot(offsets, offsets[:, None]), 0, 1)


def defocused(
    light: Array, radii: Array, step: float, spread: Spread = disc
) -> tuple[Array, Array]:
    """The blurred image in linear light, and the opacity of the blurred foreground.

    `radii` is each pixel's circle of confusion, positive in front of the focal plane. The radii of
    neighbouring layers differ by `step` pixels.
    """
    layers = np.rint(radii / step)
    reach = np.ones((2 * max(1, round(RIM * max(radii.shape))) + 1,) * 2, np.uint8)
    is_rim = (cv2.dilate(radii, reach) - radii > 2) & (layers < 0)
    trust = np.where(is_rim, np.float32(0.01), np.float32(1))

    result, spill = light.copy(), np.zeros(radii.shape, np.float32)
    for layer in np.unique(layers):
        radius, is_own = abs(layer) * step, layers == layer
        left, top, width, height = cv2.boundingRect(is_own.view(np.uint8))
        margin = 2 * int(radius + 1)
        box = np.s_[
            max(top - margin, 0) : top + height + margin,
            max(left - margin, 0) : left + width + margin,
        ]
        own, behind = trust[box] * is_own[box], trust[box] * (layers[box] < layer)
        planes = [*(channel * own for channel in cv2.split(light[box])), own, behind]
        if radius:
            kernel = spread(radius)
            kernel = (kernel / kernel.sum()).astype(np.float32)
            planes = [np.maximum(cv2.filter2D(plane, -1, kernel), 0) for plane in planes]
        *colors, own, behind = planes
        coverage = own + behind + 1e-6
        opacity = own / coverage
        rest = cv2.merge([1 - opacity] * 3)  # NumPy broadcasts slowly along channels
        result[box] = cv2.merge([color / coverage for color in colors]) + rest * result[box]
        if layer > 0:
            spill[box] += opacity * (1 - spill[box])
    return result, spill
