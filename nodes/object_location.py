"""Where the object is, from colour and then depth (Tang 2015, section 2.2)."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.image.scaling import norm, resize
from lfgraph.nodes.dims import INPUT_PLANE, Array, Plane, Shape


@node(dtype=bool)
def salient_patch(color_saliency: Plane, *, share: float = 0.01) -> Array:
    """The most salient `share` of the pixels, with all that tie with them."""
    return (color_saliency >= np.quantile(color_saliency, 1 - share)) & (color_saliency > 0)


@node(dims=())
def salient_depth(salient_patch: Plane, depth: Plane, *, sigma: float = 1.0) -> float:
    """The patch's depth, in which the pixels nearest the centre count most (Eq. 3 to 5)."""
    if not salient_patch.any():
        return float(depth.max())
    places = np.argwhere(salient_patch)
    distance = np.linalg.norm(places - (np.array(depth.shape) - 1) / 2, axis=1)
    return float(
        np.average(depth[salient_patch], weights=np.exp(-sigma * (distance - distance.min())))
    )


@node()
def depth_saliency(depth: Plane, salient_depth: Array, *, spread: float = 0.3) -> Array:
    """How near each pixel is to the salient depth (Eq. 6)."""
    return np.exp(-np.abs(depth - salient_depth) / spread**2)


@node()
def fused_saliency(color_saliency: Plane, depth_saliency: Plane) -> Array:
    """The product of colour and depth saliency (Eq. 7)."""
    return color_saliency * depth_saliency


@node(dtype=bool)
def seeds(fused_saliency: Plane, *, share: float = 0.01, count: int = 5) -> Array:
    """Up to `count` pixels that lie apart, deep inside the most salient `share`."""
    patch = salient_patch(fused_saliency, share=share).astype(np.uint8)
    inside = cv2.distanceTransform(np.pad(patch, 1), cv2.DIST_L2, 5)[1:-1, 1:-1].copy()
    chosen, least = np.zeros(patch.shape, bool), inside.max() / 2
    for _ in range(count):
        row, column = map(int, np.unravel_index(inside.argmax(), inside.shape))
        if inside[row, column] <= least:
            break
        chosen[row, column] = True
        cv2.circle(inside, (column, row), int(inside[row, column]) + 1, 0, cv2.FILLED)
    return chosen


@node(dtype=bool, name="ground")
def corners(shape: Shape) -> Array:
    """The four corner pixels, which the paper holds at 0."""
    ground = np.zeros(shape, bool)
    ground[:: shape[0] - 1, :: shape[1] - 1] = True
    return ground


@node(name="depth")
def no_depth(shape: Shape) -> Array:
    """Flat depth, for a scene that has none."""
    note("the scene has no depth", warning=True)
    return np.zeros(shape)


@node(dims=INPUT_PLANE, name="saliency")
def walk_or_color(walk: Plane, color_saliency: Plane, depth: Plane, input_shape: Shape) -> Array:
    """The walk at the input's size. Without depth nothing stops the heat, so colour stands in."""
    if not depth.any():
        note("depth is flat, so the map is the colour model's", warning=True)
    return enlarged(walk if depth.any() else color_saliency, input_shape)


@node(dims=INPUT_PLANE, name="saliency")
def enlarged(values: Plane, input_shape: Shape) -> Array:
    """A map at the input's size, in [0, 1]."""
    return resize(norm(values).astype(np.float32), input_shape)
