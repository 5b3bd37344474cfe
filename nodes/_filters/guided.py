"""The guided filter (He et al. 2013)."""

from collections.abc import Sequence

import cv2
import numpy as np

from lfgraph.image.scaling import resize
from lfgraph.nodes.dims import Array


def guided_filter(
    plane: Array, guide: Array, radius: int, epsilon: float, large: Sequence[Array] | None = None
) -> Array:
    """Fit `plane` in each window as a linear function of the channels of `guide`.

    The fits are averaged and applied to the guide. If `large` has the same channels at a greater
    size and from 0 to 255, they are applied to that, and the result has its detail.
    """

    def mean(values: Array) -> Array:
        window = (2 * radius + 1,) * 2
        return cv2.blur(values.reshape(*plane.shape, -1), window).reshape(values.shape)

    color, level = mean(guide), mean(plane)
    edge = mean(plane**2) - level**2 > 1e-5  # elsewhere there is nothing to fit
    spread = mean(guide[..., None] * guide[..., None, :])[edge]
    spread -= color[edge, None] * color[edge][..., None]
    shared = mean(guide * plane[..., None])[edge] - color[edge] * level[edge, None]
    slopes = np.zeros_like(guide)
    spread += np.eye(guide.shape[2], dtype=np.float32) * epsilon
    slopes[edge] = np.linalg.solve(spread, shared[..., None])[..., 0]

    channels = cv2.split(255 * guide) if large is None else large
    result = resize(mean(level - np.einsum("yxc,yxc->yx", slopes, color)), channels[0].shape)
    for channel, slope in zip(channels, cv2.split(mean(slopes) / 255), strict=True):
        term = resize(slope, channel.shape)
        term *= channel
        result += term
    return result
