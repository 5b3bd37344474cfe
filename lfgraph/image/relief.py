"""Depth pop-out, and cues to the polarity of a depth or disparity map of unknown sign."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lfgraph.image.scaling import Array, norm, resize

SIDE = 50
FINE_SIDE = 96
STEP = 0.08  # fraction of the depth range; a larger difference is an edge, a smaller one a slope
RIM = 2  # px at FINE_SIDE; the σ over which each side of an outline is averaged
MOST_BEND = 0.15  # of its rise; a run of pixels that bends more lies on no plane


def pop_out(depth: Array) -> Array:
    """Depth pop-out: how much nearer each pixel is than the background that encloses it.

    `depth` is larger where nearer. Each pixel is compared with the farthest pixel to its left, to
    its right and above it, and the smallest difference is kept. Floors and walls score 0, while an
    object scores high even if it stands on the floor.
    """
    farthest = np.minimum.accumulate
    left, right = farthest(depth, axis=1), farthest(depth[:, ::-1], axis=1)[:, ::-1]
    return depth - np.maximum(np.maximum(left, right), farthest(depth, axis=0))


def high_is_near(plane: Array) -> float:
    """The evidence that high values are near; negative if they are far.

    It sums four priors: objects are in front of their surroundings, the centre is nearer than the
    border, surfaces recede towards the top, and the lower side of an edge is usually in front. A
    typical scene gives about 0.5, and one in eight has the wrong sign.
    """
    plane = plane.astype(np.float32)
    fine = cv2.resize(plane, (FINE_SIDE, FINE_SIDE), interpolation=cv2.INTER_NEAREST_EXACT)
    small, fine = (
        norm(np.clip(p, *np.quantile(p, [0.005, 0.995])))
        for p in (resize(plane, (SIDE, SIDE)), fine)
    )
    enclosed = pop_out(small).mean() - pop_out(-small).mean()
    border = np.mean([small[:4].mean(), small[:, :4].mean(), small[:, -4:].mean()])
    middle = small[10:-10, 10:-10].mean() - border
    ground = small[-10:].mean() - small[:10].mean()
    down = fine[2:] - fine[:-2]
    slope, edges = np.clip(down * FINE_SIDE / 2, -1, 1).mean(), np.sign(down[np.abs(down) > STEP])
    below = edges.sum() / (len(edges) + FINE_SIDE / 2)
    return float(4 * enclosed + slope + (middle + ground + below) / 4)


def planes_are_linear(values: Array) -> float:
    """The evidence in [-1, 1] that positive values are inverse distances; negative for distances.

    Across a plane, the inverse distance is linear in the pixels, and the distance is not. Each run
    of five evenly spaced pixels votes if it is straight in one form, and far less so in the other.
    """
    values, votes = cv2.blur(values.astype(np.float64), (3, 3)), np.zeros(2)
    for plane in (values, values.T):
        for step in {len(plane) // parts for parts in (24, 12, 6)} - {0}:
            runs = sliding_window_view(plane, 4 * step + 1, axis=0)[::2, ::2, ::step]
            bends = np.array([_bend(runs), _bend(1 / runs)])
            votes += np.sum(bends < np.minimum(bends[::-1] / 2, MOST_BEND), axis=(1, 2))
    return float((votes[0] - votes[1]) / (votes.sum() + values.size / 200))  # a few count little


def _bend(runs: Array) -> Array:
    return np.abs(np.diff(runs, 2)).sum(axis=-1) / (np.abs(runs[..., -1] - runs[..., 0]) + 1e-12)


def object_is_high(plane: Array, object_map: Array) -> float | None:
    """The fraction of an object's outline where values are higher inside, minus the opposite.

    The result is in [-1, 1], or None if the probability map `object_map` has no outline. A step
    much smaller than `STEP`, such as a window's recess, counts little.
    """
    shape = (FINE_SIDE, FINE_SIDE)
    inside = (resize(object_map.astype(np.float32), shape) > 0.5).astype(np.float32)
    if inside.min() == inside.max():
        return None
    values = cv2.medianBlur(resize(plane.astype(np.float32), shape), 5)  # edges ring in focus
    values = norm(np.clip(values, *np.quantile(values, [0.005, 0.995])))
    sides = np.dstack([inside, 1 - inside])
    weights, sums = (cv2.GaussianBlur(a, (0, 0), RIM) for a in (sides, sides * values[..., None]))
    means, on_outline = sums / (weights + 1e-6), weights.prod(axis=2)
    votes = np.tanh((means[..., 0] - means[..., 1]) / STEP)
    return float(np.average(votes, weights=on_outline))
