"""The map at the input's own size, with its edges on those of the picture."""

import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import resize
from lfgraph.nodes._filters.guided import guided_filter
from lfgraph.nodes.dims import INPUT_PLANE, Array, InputRgb, NonNegative, Plane, Positive

NETWORK_SIDE = 224  # the network's result has this many pixels a side


@node(dims=INPUT_PLANE, name="saliency")
def crisp(
    depth_refined: Plane,
    picture: InputRgb,
    depth: Plane | None = None,
    depth_trust: Array | None = None,
    *,
    depth_weight: NonNegative = 0.3,
    radius: Positive = 2.0,
    smoothing: Positive = 1e-3,
    steepness: Positive = 1.6,
) -> Array:
    """Enlarge the map by a guided filter (He et al. 2013), and steepen its edges.

    Within `radius` of the network's pixels, the map is fitted as a linear function of colour
    and of trusted depth, which counts `depth_weight` times as much as a channel. That function
    is applied to the full picture, so the outline has the picture's own detail.

    Parameters
    ----------
    depth_refined : ndarray (y, x), float32
        A probability in [0, 1].
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.
    depth : ndarray (y, x), float32, optional
        Nearness in [0, 1]; all 0 if it is flat.
    depth_trust : ndarray (), float32, optional
        In [0, 1], where 0 means that depth is ignored.
    depth_weight : float, 0 or more
        The weight of depth against one channel of colour.
    radius : float, above 0
        The filter's radius, in the network's pixels.
    smoothing : float, above 0
        The filter's ε, for colours in [0, 1].
    steepness : float, above 0
        The gain around a probability of 0.5.

    Returns
    -------
    saliency : ndarray (input_y, input_x), float32
        The map, in [0, 1].
    """
    shape = picture.shape[:2]
    guide = resize(picture, depth_refined.shape).astype(np.float32) / 255
    channels = [picture[..., channel] for channel in range(3)]
    if depth is not None and depth_trust and depth_weight:
        guide = np.dstack([guide, depth * np.float32(depth_weight * depth_trust)])
        channels.append(resize(255 * guide[..., 3], shape))
    reach = max(1, round(radius * max(depth_refined.shape) / NETWORK_SIDE))
    result = guided_filter(depth_refined, guide, reach, smoothing, channels)
    # An outline is about a pixel wide however much it was enlarged.
    gain = steepness * max(1, max(shape) / (2 * NETWORK_SIDE)) ** 0.5
    return np.clip(0.5 + gain * (result - 0.5), 0, 1)
