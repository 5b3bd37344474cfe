"""What stands out in depth."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.relief import pop_out
from lfgraph.image.scaling import high_end
from lfgraph.nodes.dims import Array, Plane


@node()
def prominence(depth: Plane, *, enough: float = 0.4) -> Array:
    """How far each pixel stands out in front of what encloses it, in [0, 1].

    `enough` of the scene's greatest height counts in full, so that a farther object counts
    as much as a nearer one.
    """
    height = pop_out(cv2.medianBlur(depth, 5))
    return np.minimum(height / (enough * high_end(height) + 1e-3), 1)
