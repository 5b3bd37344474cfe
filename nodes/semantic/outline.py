"""The map at the input's own size, with its edges on those of the picture."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import resize
from lfgraph.nodes.dims import INPUT_PLANE, Array, InputRgb, Plane

NETWORK_SIDE = 224  # the network's result has this many pixels a side


@node(dims=INPUT_PLANE, name="saliency")
def crisp(
    depth_refined: Plane,
    picture: InputRgb,
    depth: Plane | None = None,
    depth_trust: Array | None = None,
    *,
    depth_weight: float = 0.3,
    radius: float = 2.0,
    smoothing: float = 1e-3,
    steepness: float = 1.6,
) -> Array:
    """Enlarge the map by a guided filter (He et al. 2013), and steepen its edges.

    Within `radius` of the network's pixels, the map is fitted as a linear function of colour
    and of trusted depth, which counts `depth_weight` times as much as a channel. That function
    is applied to the full picture, so the outline has the picture's own detail.
    """
    shape = picture.shape[:2]
    guide = resize(picture, depth_refined.shape).astype(np.float32) / 255
    channels = [picture[..., channel] for channel in range(3)]
    if depth is not None and depth_trust and depth_weight:
        guide = np.dstack([guide, depth * np.float32(depth_weight * depth_trust)])
        channels.append(resize(255 * guide[..., 3], shape))
    side = 2 * max(1, round(radius * max(depth_refined.shape) / NETWORK_SIDE)) + 1

    def mean(values: Array) -> Array:
        return cv2.blur(values.reshape(*guide.shape[:2], -1), (side, side)).reshape(values.shape)

    color, level = mean(guide), mean(depth_refined)
    # Only near an outline is there anything to fit.
    edge = mean(depth_refined**2) - level**2 > 1e-5
    spread = (
        mean(guide[..., None] * guide[..., None, :])[edge]
        - color[edge, None] * color[edge][..., None]
    )
    shared = mean(guide * depth_refined[..., None])[edge] - color[edge] * level[edge, None]
    slopes = np.zeros_like(guide)
    slopes[edge] = np.linalg.solve(spread + smoothing * np.eye(len(channels)), shared[..., None])[
        ..., 0
    ]

    result = resize(mean(level - np.einsum("yxc,yxc->yx", slopes, color)), shape)
    for channel, slope in zip(channels, cv2.split(mean(slopes) / 255), strict=True):
        result += resize(slope, shape) * channel
    # An outline is about a pixel wide however much it was enlarged.
    gain = steepness * max(1, max(shape) / (2 * NETWORK_SIDE)) ** 0.5
    return np.clip(0.5 + gain * (result - 0.5), 0, 1)
