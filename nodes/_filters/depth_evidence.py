"""What depth tells of an outline: which side of it a pixel is on, and where the edge is."""

import cv2
import numpy as np

from lfgraph.image.scaling import resize
from lfgraph.nodes._filters.local_means import local_mean
from lfgraph.nodes.dims import Array

RIM = 0.01  # of the long side: how far the map's outline and the step in depth may lie apart
SURE = 1.0  # the log-odds beyond which a pixel's depth is a sample of its side
DEPTH_NOISE = 0.015  # of the range of depth
MOST_DEPTH_ODDS = 3.0


def depth_evidence(depth: Array, log_odds: Array, long_side: float) -> tuple[Array, Array]:
    """The log-odds that depth adds to the map's, and how near a sharp step is, in [0, 1].

    A pixel's vote runs from -1 at the depth of the local background to 1 at that of the object. It
    fades where the two surfaces meet, as where an object stands on the floor. Depth is weighted by
    how well its votes agree with the map along the outline: 0 below a correlation of 1/2, and fully
    above 3/4.
    """
    step = max(1, round(RIM * long_side))
    inside, outside = (
        cv2.erode(side.view(np.uint8), _square(2 * step + 1)).view(bool)
        for side in (log_odds > SURE, log_odds < -SURE)
    )
    if not (inside.any() and outside.any()):
        return np.zeros_like(depth), np.zeros_like(depth)
    (front, front_variance), (back, back_variance) = (
        _surface(depth, side, step) for side in (inside, outside)
    )
    gap, spread = front - back, np.sqrt(front_variance + back_variance + DEPTH_NOISE**2)
    clarity = np.clip(np.abs(gap) / (2 * spread) - 0.5, 0, 1)
    vote = clarity * np.clip(2 * (depth - back) * gap / (gap**2 + 1e-6) - 1, -1, 1)

    rim = ~inside & ~outside
    map_vote = np.tanh(log_odds[rim] / 2)
    agreement = np.sum(vote[rim] * map_vote) / max(np.sum(clarity[rim] * np.abs(map_vote)), 1)
    trust = float(np.clip(4 * agreement - 2, 0, 1))
    # A step is sharp if the vote goes most of its way, from -1 to 1, within three pixels.
    sharpness = np.clip(cv2.morphologyEx(vote, cv2.MORPH_GRADIENT, _square(3)) * 2 - 2, 0, 1)
    nearby = cv2.dilate(sharpness, _square(4 * step + 1))
    return trust * MOST_DEPTH_ODDS * vote, trust * cv2.blur(nearby, (2 * step + 1,) * 2)


def _square(side: int) -> Array:
    return np.ones((side, side), np.uint8)


def _surface(depth: Array, samples: Array, step: int) -> tuple[Array, Array]:
    """A local plane fit to the sampled pixels' depth: its value and residual variance."""
    shape = tuple(-(-side // step) for side in depth.shape)
    share = resize(samples.astype(np.float32), shape)
    d = resize(depth * samples, shape) / np.maximum(share, 1e-6)
    y, x = (np.indices(shape, np.float32) - np.array(shape, np.float32)[:, None, None] / 2) / max(
        shape
    )
    moments = np.dstack([x, y, d, x * x, x * y, y * y, x * d, y * d, d * d])
    mx, my, md, xx, xy, yy, xd, yd, dd = cv2.split(local_mean(moments, share, sigma=2))
    ridge = (1 / max(shape)) ** 2
    xx, xy, yy = xx - mx * mx + ridge, xy - mx * my, yy - my * my + ridge
    xd, yd = xd - mx * md, yd - my * md
    determinant = xx * yy - xy * xy
    across, down = (yy * xd - xy * yd) / determinant, (xx * yd - xy * xd) / determinant
    level = md + across * (x - mx) + down * (y - my)
    variance = np.maximum(dd - md * md - across * xd - down * yd, 0)
    return resize(level, depth.shape), resize(variance, depth.shape)
