"""What stands out in depth, and which end of an unsigned scale is the near one."""

import numpy as np

from lfgraph.image.scaling import Array, resize

SIDE = 50


def pop_out(depth: Array) -> Array:
    """How much nearer each pixel is than the farthest to its left, to its right and above it.

    The least of the three counts. A floor or a wall has no such enclosure; an object does,
    even where it stands on the floor.
    """
    farthest = np.minimum.accumulate
    left, right = farthest(depth, axis=1), farthest(depth[:, ::-1], axis=1)[:, ::-1]
    return depth - np.maximum(np.maximum(left, right), farthest(depth, axis=0))


def low_is_near(plane: Array) -> bool:
    """Whether a plane must be negated for near to be high.

    The border is the farther side: its top and flanks lie behind the middle, things stand
    out of it more than holes sink into it, and the ground rises towards it.
    """
    small = resize(plane.astype(np.float32), (SIDE, SIDE))
    small = np.clip(small, *np.quantile(small, [0.005, 0.995]))
    border = np.mean([small[:4].mean(), small[:, :4].mean(), small[:, -4:].mean()])
    middle = small[10:-10, 10:-10].mean() - border
    enclosed = pop_out(small).mean() - pop_out(-small).mean()
    ground = small[-10:].mean() - small[:10].mean()
    return bool(middle + 4 * enclosed + ground / 5 < -1e-6)
