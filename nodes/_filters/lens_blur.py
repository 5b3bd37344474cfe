"""Synthetic depth of field for one picture and its depth."""

import cv2
import numpy as np

from lfgraph.image.defocus import defocused, light_of, picture_of
from lfgraph.image.scaling import resize
from lfgraph.nodes.dims import Array

RADIUS = 0.02  # of the long side, at an aperture of 1 and a difference of 1 in depth
LONGEST = 800  # px; the longest side at which the blur is computed
LAYERS = 12  # the most layers on each side of the focal plane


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
    step = max(1, float(np.abs(small).max()) / LAYERS)
    light, spill = defocused(light_of(resize(picture, shape)), small, step)
    blurred = resize(picture_of(light), depth.shape)

    # In-focus pixels keep their original values, unless blurred foreground covers them.
    share = np.clip(np.maximum(2 * np.abs(radii) - 1, 4 * resize(spill, depth.shape)), 0, 1)
    share = np.minimum(share, cv2.blur(share, (3, 3)))  # keeps the outline's own anti-aliasing
    return cv2.blendLinear(blurred, picture, share, 1 - share)
