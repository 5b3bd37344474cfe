"""Depth cues for matting: which side of the outline a pixel is on, and where holes are."""

import cv2
import numpy as np

from lfgraph.image.scaling import resize
from lfgraph.nodes._filters.local_means import local_mean
from lfgraph.nodes.dims import Array

RIM = 0.01  # of the long side: how far the map's outline and the step in depth may lie apart
SURE = 1.0  # the log-odds beyond which a pixel's depth is a sample of its side
DEPTH_NOISE = 0.015  # of the range of depth
MOST_DEPTH_ODDS = 3.0
WIDEST_HOLE = 0.08  # of the long side
WIDEST_BAR = 0.012  # of the long side: holes with less between them are judged together
THROUGH = 0.6  # a pit is a hole if it spans this much of the depth to the background
# Least fractions of a background-coloured patch in pits and on walls.
PIT_SHARE, WALL_SHARE = 0.2, 0.05


def depth_evidence(
    depth: Array, log_odds: Array, color_odds: Array, long_side: float
) -> tuple[Array, Array]:
    """The log-odds that depth adds to the map's, and a mask of holes in the object.

    A pixel's vote runs from -1 at the depth of the local background to 1 at that of the object. It
    fades where the two surfaces meet, as where an object stands on the floor. Depth is weighted by
    how well its votes agree with the map along the outline: 0 below a correlation of 1/2, and fully
    above 3/4. Holes are opened only at full weight.
    """
    nothing = np.zeros_like(depth), np.zeros(depth.shape, bool)
    step = max(1, round(RIM * long_side))
    inside, outside = (
        cv2.erode(side.view(np.uint8), _square(2 * step + 1)).view(bool)
        for side in (log_odds > SURE, log_odds < -SURE)
    )
    if not (inside.any() and outside.any()):
        return nothing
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
    holes = _holes(depth, back, inside, color_odds, long_side) if trust == 1 else nothing[1]
    return trust * MOST_DEPTH_ODDS * vote, holes


def _holes(depth: Array, back: Array, inside: Array, color_odds: Array, long_side: float) -> Array:
    """Find holes: pits in the object's depth (its black top-hat) that show the background.

    A recess or a depth error is also a pit, so a second cue is required. Either the pit has steep
    walls and reaches the background's depth, or it has the background's colours. The second case is
    for stereo pairs, whose two cameras seldom see the same background through a small hole.
    """
    around = cv2.morphologyEx(depth, cv2.MORPH_CLOSE, _square(round(WIDEST_HOLE * long_side) | 1))
    drop, room = around - depth, around - back
    is_pit = drop > 3 * DEPTH_NOISE

    is_through = (is_pit & (room > 0) & (drop > THROUGH * room)).view(np.uint8)
    _, pits = cv2.connectedComponents(is_through * inside, connectivity=4)
    is_wall = cv2.erode(is_through, _square(3)) == 0
    slope = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, _square(3))
    is_steep = _means(pits, slope * is_wall) > THROUGH * _means(pits, drop) * _means(pits, is_wall)
    deep = (pits > 0) & is_steep & (_means(pits, color_odds) < 1)

    alike = (inside & (color_odds < -1)).view(np.uint8)
    alike = cv2.morphologyEx(alike, cv2.MORPH_OPEN, _square(3))
    bridged = cv2.dilate(alike, _square(round(WIDEST_BAR * long_side) | 1))
    patches = cv2.connectedComponents(bridged, connectivity=4)[1] * alike
    has_walls = _means(patches, is_pit & (slope > THROUGH * drop)) > WALL_SHARE
    return deep | ((patches > 0) & has_walls & (_means(patches, is_pit) > PIT_SHARE))


def _means(labels: Array, values: Array) -> Array:
    """At each pixel, the mean over its label."""
    flat = labels.ravel()
    return (np.bincount(flat, values.ravel()) / np.maximum(np.bincount(flat), 1))[labels]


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
