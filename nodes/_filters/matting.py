"""Closed-form matting (Levin et al. 2008), and the foreground's colours."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from lfgraph.image.scaling import resize, resize_mask, shape_within
from lfgraph.nodes._filters.local_means import local_mean
from lfgraph.nodes._kernels import matting_laplacian as laplacian
from lfgraph.nodes._kernels.matting_laplacian import CENTER, RUN
from lfgraph.nodes.dims import Array

COARSEST_SIDE = 128  # the pyramid ends before its long side falls below this
STEPS = 25  # of conjugate gradients, at each level
COLOR_PIXELS = 250_000  # the two layers' colours vary slowly, and are estimated at this size
CHUNK = 32_000  # pixels; OpenCV's remap takes rows of fewer than 2**15


class Prior(NamedTuple):
    """What is known of alpha before matting. The planes may be smaller than the picture."""

    log_odds: Array  # that a pixel belongs to the object
    unknown: Array  # bool; elsewhere alpha is fixed at `log_odds > 0`
    weight: Array  # the data term's weight, pulling alpha to `log_odds > 0`


def matte(picture: Array, prior: Prior, epsilon: float) -> Array:
    """Alpha at the size of an 8-bit picture, solved from coarse to fine."""
    pictures = [picture]
    while max(pictures[-1].shape[:2]) >= 2 * COARSEST_SIDE:
        height, width = pictures[-1].shape[:2]
        pictures.append(resize(pictures[-1], ((height + 1) // 2, (width + 1) // 2)))
    alpha = (prior.log_odds > 0).astype(np.float32)
    for colors in reversed(pictures):
        shape = colors.shape[:2]
        target = (resize(prior.log_odds, shape) > 0).astype(np.float32)
        unknown = resize_mask(prior.unknown, shape)
        start = np.where(unknown, resize(alpha, shape), target)
        # The smoothness term is scale-invariant, so scale the data term by the pixel area.
        weight = resize(prior.weight, shape) * np.float32(prior.weight.size / target.size)
        alpha = np.clip(closed_form(colors, start, unknown, target, weight, epsilon, STEPS), 0, 1)
    return alpha


def closed_form(
    picture: Array,
    start: Array,
    unknown: Array,
    target: Array,
    weight: Array,
    epsilon: float,
    steps: int,
) -> Array:
    """Minimise a'La + sum(weight * (a - target)^2) over the unknown pixels of a, from `start`.

    L is the matting Laplacian of the 8-bit picture, with 3x3 windows and colours in [0, 1].
    """
    if not unknown.any():
        return start
    width = start.shape[1]
    stride = -(-(width + 4) // RUN) * RUN

    def padded(plane: Array) -> Array:
        return cv2.copyMakeBorder(plane, 3, 3, 2, stride - width - 2, cv2.BORDER_CONSTANT)

    is_unknown = padded(unknown.view(np.uint8)).ravel()
    runs = np.flatnonzero(is_unknown.reshape(-1, RUN).any(axis=1))

    def in_runs(plane: Array) -> Array:
        return plane.reshape(-1, RUN)[runs]

    has_window = cv2.dilate(unknown.view(np.uint8), None)
    has_window[[0, -1]] = has_window[:, [0, -1]] = 0  # a window lies wholly in the picture
    centers = np.flatnonzero(padded(has_window).view(bool))
    model_at = np.full(is_unknown.size, -1, np.int32)
    model_at[centers] = np.arange(len(centers))
    colors = padded(picture).reshape(-1, 3).astype(np.float32)
    models = laplacian.window_models(colors, centers, stride, epsilon * 255**2)
    rows = laplacian.stencils(colors, is_unknown, runs * RUN, models, model_at, stride)

    weight = in_runs(padded(weight)) * in_runs(is_unknown)
    diagonal = rows[:, CENTER * RUN : (CENTER + 1) * RUN]
    diagonal += weight
    right = weight * in_runs(padded(target))
    inverse = in_runs(is_unknown) / np.maximum(diagonal, np.float32(1e-6))
    alpha = padded(start)
    change = laplacian.conjugate_gradients(
        rows, runs * RUN, stride, right.ravel(), inverse.ravel(), alpha.ravel(), steps
    )
    alpha.reshape(-1, RUN)[runs] += change.reshape(-1, RUN)
    return alpha[3:-3, 2 : 2 + width]


def foreground(picture: Array, alpha: Array) -> Iterator[tuple[tuple[Array, Array], Array]]:
    """Estimate foreground colours of semi-transparent pixels, as chunks of (places, colours).

    They are the colours closest to the local means of the foreground F and background B that
    satisfy the compositing equation I = alpha F + (1 - alpha) B (compare Forte and Pitie 2021).
    """
    shape = shape_within(alpha.shape, COLOR_PIXELS)
    colors, cover = resize(picture, shape).astype(np.float32), resize(alpha, shape)
    # The high power leaves out the mixed pixels, wherever there are pure ones nearby.
    layers = [local_mean(colors, cv2.pow(side, 16)) for side in (cover, 1 - cover)]
    soft = np.flatnonzero((alpha > 0) & (alpha < 1))
    for first in range(0, len(soft), CHUNK):
        places = np.divmod(soft[first : first + CHUNK], alpha.shape[1])
        y, x = (
            np.float32((along[None] + 0.5) * (small / large) - 0.5)
            for along, small, large in zip(places, shape, alpha.shape, strict=True)
        )
        fore, back = (
            cv2.remap(layer, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
            for layer in layers
        )
        share = alpha[places][:, None]
        residual = picture[places] - share * fore - (1 - share) * back
        yield places, fore + share / (share**2 + (1 - share) ** 2) * residual
