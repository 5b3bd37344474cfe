"""Disparity from a stereo pair, at the input's size."""

import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import eight_bit, stretching
from lfgraph.nodes.dims import INPUT_PLANE, Array, Count, InputRgb, Shape
from lfgraph.nodes.measurement.resizing import enlarged_disparity
from lfgraph.nodes.stereo_matching import disparity_from_pair
from lfgraph.scenes.frames import Frames


@node(dims=INPUT_PLANE, name="full_disparity")
def matched_disparity(
    input_pair: Frames,
    stereo_search: Array,
    view_axes: Array,
    picture: InputRgb,
    shape: Shape,
    *,
    longest: Count = 1024,
) -> Array:
    """The disparity of a pair's first picture at the input's size, by semi-global matching.

    Parameters
    ----------
    input_pair : Frames (2, y, x, channel)
        The left and right pictures, with the sizes and values of their files.
    stereo_search : ndarray (search), float32
        The range of disparity and the plane of vertical offset, in working-size pixels.
    view_axes : ndarray (index, axis), int8
        It says whether the eyes are swapped.
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.
    shape : (int, int)
        The working height and width, in pixels.
    longest : int, 1 or more
        A pair with a longer side is matched at this size, and its disparity is enlarged along the
        picture's edges. The time grows with the cube of it.

    Returns
    -------
    full_disparity : ndarray (input_y, input_x), float32
        Pixels of the input a step; near is positive.
    """
    scale = min(1, max(longest, *shape) / max(picture.shape[:2]))
    height, width = (max(1, round(side * scale)) for side in picture.shape[:2])
    offset = height / shape[0] * stereo_search[2:] @ stretching((height, width), shape)
    search = np.array([*(stereo_search[:2] * width / shape[1]), *offset])
    found = disparity_from_pair(eight_bit(input_pair, (height, width)), search, view_axes)
    return enlarged_disparity(found.astype(np.float32), picture)
