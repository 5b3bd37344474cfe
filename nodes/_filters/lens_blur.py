"""Synthetic depth of field, by blurring layers of depth and compositing them from far to near.

Each layer is divided by the blurred coverage of itself and all behind it (Ikoma et al. 2021). So a
blurred background takes no colour from a sharp object, and a blurred foreground spills over it.
"""

import cv2
import numpy as np

from lfgraph.image.color import linear_to_srgb, srgb_to_linear
from lfgraph.image.scaling import resize
from lfgraph.nodes.dims import Array

RADIUS = 0.02  # of the long side, at an aperture of 1 and a difference of 1 in depth
LONGEST = 800  # px; the longest side at which the blur is computed
LAYERS = 12  # the most layers on each side of the focal plane
RIM = 0.004  # fraction of the long side; a nearer surface's colour may bleed this far
_LIGHT = srgb_to_linear(np.arange(256) / 255).astype(np.float32)


def lens_blur(picture: Array, depth: Array, focus: float, aperture: float = 1.0) -> Array:
    """Blur an 8-bit RGB picture by a disc whose radius grows with each pixel's `depth - focus`.

    `depth` is nearness in [0, 1] at the picture's size. It must be linear in inverse distance, as
    the circle of confusion of a thin lens is.
    """
    scale = min(1, LONGEST / max(depth.shape))
    shape = tuple(max(1, round(side * scale)) for side in depth.shape)
    radii = (depth - np.float32(focus)) * np.float32(aperture * RADIUS * max(shape))
    radii = np.clip(np.nan_to_num(radii), -max(shape) / 4, max(shape) / 4)
    small = cv2.resize(radii, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    light, spill = _composited(cv2.LUT(resize(picture, shape), _LIGHT), small)
    blurred = resize(cv2.convertScaleAbs(linear_to_srgb(light), alpha=255), depth.shape)

    # In-focus pixels keep their original values, unless blurred foreground covers them.
    share = np.clip(np.maximum(2 * np.abs(radii) - 1, 4 * resize(spill, depth.shape)), 0, 1)
    share = np.minimum(share, cv2.blur(share, (3, 3)))  # keeps the outline's own anti-aliasing
    return cv2.blendLinear(blurred, picture, share, 1 - share)


def _composited(light: Array, radii: Array) -> tuple[Array, Array]:
    """The blurred image in linear light, and the opacity of the blurred foreground."""
    step = max(1, float(np.abs(radii).max()) / LAYERS)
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
        blurred = _disc_blur(np.dstack([light[box] * own[..., None], own, behind]), radius)
        coverage = blurred[..., 3:4] + blurred[..., 4:] + 1e-6
        opacity = blurred[..., 3:4] / coverage
        result[box] = blurred[..., :3] / coverage + (1 - opacity) * result[box]
        if layer > 0:
            spill[box] += opacity[..., 0] * (1 - spill[box])
    return result, spill


def _disc_blur(planes: Array, radius: float) -> Array:
    if not radius:
        return planes
    offsets = np.arange(-np.ceil(radius), np.ceil(radius) + 1)
    disc = np.clip(radius + 0.5 - np.hypot(offsets, offsets[:, None]), 0, 1)
    return np.maximum(cv2.filter2D(planes, -1, (disc / disc.sum()).astype(np.float32)), 0)
