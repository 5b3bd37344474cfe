"""Pull-push interpolation: local weighted means that widen where samples are sparse."""

import cv2
import numpy as np

from lfgraph.nodes.dims import Array

FALLOFF = 0.1


def local_mean(values: Array, weights: Array, sigma: float = 0) -> Array:
    """Interpolate `values` (y, x, channel) from where `weights` is high, by pull-push.

    The weighted values are summed over the levels of a Gaussian pyramid (Gortler et al. 1996), and
    each level counts `FALLOFF` times as much as the one below it. The first is blurred by `sigma`.
    """
    levels = [np.dstack([values * weights[..., None], weights]).astype(np.float32, copy=False)]
    if sigma:
        levels[0] = cv2.GaussianBlur(levels[0], (0, 0), sigma)
    while max(levels[-1].shape[:2]) > 2:
        levels.append(cv2.pyrDown(levels[-1]))
    total = levels.pop()
    for level in reversed(levels):
        total = cv2.scaleAdd(cv2.pyrUp(total, dstsize=level.shape[1::-1]), FALLOFF, level)
    return total[..., :-1] / np.maximum(total[..., -1:], np.float32(1e-30))
