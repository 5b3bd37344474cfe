"""What stands out in depth."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.relief import pop_out
from lfgraph.image.scaling import high_end
from lfgraph.nodes.dims import Array, Plane, Positive


@node()
def prominence(depth: Plane, *, enough: Positive = 0.4) -> Array:
    """How far each pixel stands out in front of what encloses it, in [0, 1].

    `enough` of the scene's greatest height counts in full, so that a farther object counts
    as much as a nearer one.

    Parameters
    ----------
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    enough : float, above 0
        The share of the greatest height that counts in full.

    Returns
    -------
    prominence : ndarray (y, x), float32
        In [0, 1], where 1 stands out in full.
    """
    height = pop_out(cv2.medianBlur(depth, 5))
    return np.minimum(height / (enough * high_end(height) + 1e-3), 1)
