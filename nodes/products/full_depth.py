"""Depth at the input's own size."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import resize
from lfgraph.nodes._filters.guided import guided_filter
from lfgraph.nodes.dims import INPUT_PLANE, Array, InputRgb, Plane


@node(dims=INPUT_PLANE)
def full_depth(depth: Plane, picture: InputRgb) -> Array:
    """Depth at the input's size, with its steps on the picture's edges.

    No value leaves the range of its neighbours, so the picture's texture does not show in it.

    Parameters
    ----------
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.

    Returns
    -------
    full_depth : ndarray (input_y, input_x), float32
        Nearness in [0, 1].
    """
    shape = picture.shape[:2]
    if shape == depth.shape:
        return depth
    guide = resize(picture, depth.shape).astype(np.float32) / 255
    guided = guided_filter(depth, guide, 1, 1e-3, cv2.split(picture))
    low, high = (resize(bound(depth, None), shape) for bound in (cv2.erode, cv2.dilate))
    return np.clip(guided, low, high)
