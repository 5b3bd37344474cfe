"""What stands out in depth, and which end of an unsigned scale is the near one."""

import cv2
import numpy as np

from lfgraph.image.scaling import Array, norm, resize

SIDE = 50
FINE_SIDE = 96
STEP = 0.08  # of the range of depth: a larger difference is an edge, and a smaller one a slope
RIM = 3  # px of FINE_SIDE: the σ over which the two sides of an outline are averaged
RIM_STEP = 0.03  # of the range of depth: a step across an outline that counts nearly in full


def pop_out(depth: Array) -> Array:
    """How much nearer each pixel is than the farthest to its left, to its right and above it.

    The least of the three counts. A floor or a wall has no such enclosure; an object does,
    even where it stands on the floor.
    """
    farthest = np.minimum.accumulate
    left, right = farthest(depth, axis=1), farthest(depth[:, ::-1], axis=1)[:, ::-1]
    return depth - np.maximum(np.maximum(left, right), farthest(depth, axis=0))


def high_is_near(plane: Array) -> float:
    """The evidence that high values are the near ones. It is negative for the opposite.

    Objects stand in front of their surroundings, the middle of a picture is nearer than its border,
    surfaces recede towards the top, and what lies below an edge is usually in front of it.
    An ordinary scene gives about 0.5, and one in eight has the wrong sign.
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


def object_is_high(plane: Array, object_map: Array) -> float | None:
    """Along an object's outline, the share where the values inside are higher, less the opposite.

    It lies in [-1, 1], and is None where the map of probabilities has no outline.
    """
    shape = (FINE_SIDE, FINE_SIDE)
    inside = (resize(object_map.astype(np.float32), shape) > 0.5).astype(np.float32)
    if inside.min() == inside.max():
        return None
    values = resize(plane.astype(np.float32), shape)
    values = norm(np.clip(values, *np.quantile(values, [0.005, 0.995])))
    sides = np.dstack([inside, 1 - inside])
    weights, sums = (cv2.GaussianBlur(a, (0, 0), RIM) for a in (sides, sides * values[..., None]))
    means, on_outline = sums / (weights + 1e-6), weights.prod(axis=2)
    votes = np.tanh((means[..., 0] - means[..., 1]) / RIM_STEP)
    return float(np.average(votes, weights=on_outline))
