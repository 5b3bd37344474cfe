"""The guided filter (He et al. 2013)."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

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
        return cv2.blur(values, (2 * radius + 1,) * 2)

    planes = (*cv2.split(guide), plane)
    *colors, level = means = [mean(one) for one in planes]
    # Elsewhere there is nothing to fit.
    edge = np.flatnonzero(mean(plane**2) - level**2 > 1e-5)
    spread = np.empty((len(edge), len(planes), len(planes)), np.float32)
    for i, j in combinations_with_replacement(range(len(planes)), 2):
        product = mean(planes[i] * planes[j]).take(edge)
        spread[:, i, j] = spread[:, j, i] = product - means[i].take(edge) * means[j].take(edge)
    regularized = spread[:, :-1, :-1] + np.eye(len(colors), dtype=np.float32) * epsilon
    slopes = np.zeros((len(colors), *plane.shape), np.float32)
    fitted = np.linalg.solve(regularized, spread[:, :-1, -1:])[..., 0]
    slopes.reshape(len(colors), -1)[:, edge] = fitted.T

    channels = cv2.split(255 * guide) if large is None else large
    offset = level - sum(slope * color for slope, color in zip(slopes, colors, strict=True))
    result = resize(mean(offset), channels[0].shape)
    for channel, slope in zip(channels, slopes, strict=True):
        term = resize(mean(slope) / 255, channel.shape)
        term *= channel
        result += term
    return result
