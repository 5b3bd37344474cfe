"""The map at the input's own size, with its edges on those of the picture."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import resize, shape_within
from lfgraph.network.sizes import DETAIL
from lfgraph.nodes._filters.guided import guided_filter
from lfgraph.nodes.dims import INPUT_PLANE, Array, InputRgb, Plane, Positive, Share

MOST_PIXELS = 4e6  # that the filter is applied to; a larger map is interpolated from those


@node(dims=INPUT_PLANE, name="saliency")
def guided_map(
    fused_map: Plane,
    picture: InputRgb,
    *,
    radius: Positive = 2.0,
    smoothing: Positive = 1e-3,
    steepness: Positive = 1.6,
    unfiltered: Share = 0.25,
) -> Array:
    """The probability, enlarged by a guided filter (He et al. 2013).

    Within `radius`, the map is fitted as a linear function of colour. That function is applied to
    the full picture, so the outline has the picture's own detail.

    Parameters
    ----------
    fused_map : ndarray (y, x), float32
        A probability in [0, 1].
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.
    radius : float, above 0
        The filter's radius, in pixels of the head's result, which is 224 wide.
    smoothing : float, above 0
        The filter's ε, for colours in [0, 1].
    steepness : float, above 0
        The gain around a probability of 0.5, which undoes the filter's blur.
    unfiltered : float, in [0, 1]
        The share of the plainly enlarged probability. It keeps the faint values around hair and
        fur, which the gain clips and matting needs.

    Returns
    -------
    saliency : ndarray (input_y, input_x), float32
        The map, in [0, 1].
    """
    reach = radius * max(fused_map.shape) / DETAIL
    return enlarged(fused_map, picture, reach, smoothing, steepness, unfiltered)


def enlarged(
    probability: Array,
    picture: Array,
    reach: float,
    smoothing: float,
    steepness: float,
    unfiltered: float,
) -> Array:
    """`guided_map`, with the radius `reach` in pixels of the probability."""
    large = resize(picture, shape_within(picture.shape, MOST_PIXELS))
    guide = resize(large, probability.shape) / np.float32(255)
    result = guided_filter(probability, guide, max(1, round(reach)), smoothing, cv2.split(large))
    result = np.clip(0.5 + steepness * (result - 0.5), 0, 1)
    result += np.float32(unfiltered) * (resize(probability, result.shape) - result)
    return resize(result, picture.shape[:2])
