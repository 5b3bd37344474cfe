"""The depth pop-out cue."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.relief import pop_out
from lfgraph.image.scaling import high_end
from lfgraph.nodes.dims import Array, Plane, Positive


@node()
def prominence(depth: Plane, *, enough: Positive = 0.4) -> Array:
    """Depth pop-out: how far each pixel is in front of the background around it, in [0, 1].

    The value saturates at `enough` times the scene's largest pop-out, so that a farther object
    counts as much as a nearer one.

    Parameters
    ----------
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    enough : float, above 0
        The fraction of the largest pop-out at which the value saturates.

    Returns
    -------
    prominence : ndarray (y, x), float32
        In [0, 1], where 1 is well in front of the surroundings.
    """
    height = pop_out(cv2.medianBlur(depth, 5))
    return np.minimum(height / (enough * high_end(height) + 1e-3), 1)
