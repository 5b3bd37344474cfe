"""Locate the object from colour and then depth (Tang 2015, section 2.2)."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.image.scaling import norm, resize
from lfgraph.nodes._filters.pieces import distance_to_outline
from lfgraph.nodes.dims import INPUT_PLANE, Array, Count, NonNegative, Plane, Positive, Shape, Share


@node(dtype=bool)
def salient_patch(color_saliency: Plane, *, share: Share = 0.01) -> Array:
    """The most salient fraction `share` of the pixels, including ties.

    Parameters
    ----------
    color_saliency : ndarray (y, x), float32
        Saliency from colour, in [0, 1].
    share : float, in [0, 1]
        The fraction of the pixels that are taken.

    Returns
    -------
    salient_patch : ndarray (y, x), bool
        True in the most salient pixels.
    """
    return (color_saliency >= np.quantile(color_saliency, 1 - share)) & (color_saliency > 0)


@node(dims=())
def salient_depth(salient_patch: Plane, depth: Plane, *, sigma: NonNegative = 1.0) -> float:
    """The patch's mean depth, weighted towards the picture's centre (Eq. 3 to 5).

    Parameters
    ----------
    salient_patch : ndarray (y, x), bool
        True in the most salient pixels.
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    sigma : float, 0 or more
        How fast a pixel's weight falls, for each pixel from the centre.

    Returns
    -------
    salient_depth : ndarray (), float32
        Nearness in [0, 1].
    """
    if not salient_patch.any():
        return float(depth.max())
    places = np.argwhere(salient_patch)
    distance = np.linalg.norm(places - (np.array(depth.shape) - 1) / 2, axis=1)
    return float(
        np.average(depth[salient_patch], weights=np.exp(-sigma * (distance - distance.min())))
    )


@node()
def depth_saliency(depth: Plane, salient_depth: Array, *, spread: Positive = 0.3) -> Array:
    """Depth saliency: how close each pixel's depth is to the salient depth (Eq. 6).

    Parameters
    ----------
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    salient_depth : ndarray (), float32
        Nearness in [0, 1].
    spread : float, above 0
        The root of the difference in depth at which saliency falls to 1/e.

    Returns
    -------
    depth_saliency : ndarray (y, x), float32
        Saliency from depth, in [0, 1].
    """
    return np.exp(-np.abs(depth - salient_depth) / spread**2)


@node()
def fused_saliency(color_saliency: Plane, depth_saliency: Plane) -> Array:
    """The product of colour and depth saliency (Eq. 7).

    Parameters
    ----------
    color_saliency : ndarray (y, x), float32
        Saliency from colour, in [0, 1].
    depth_saliency : ndarray (y, x), float32
        Saliency from depth, in [0, 1].

    Returns
    -------
    fused_saliency : ndarray (y, x), float32
        Saliency from colour and depth, in [0, 1].
    """
    return color_saliency * depth_saliency


@node(dtype=bool)
def seeds(fused_saliency: Plane, *, share: Share = 0.01, count: Count = 5) -> Array:
    """Up to `count` foreground seeds, spaced apart and deep inside the most salient pixels.

    Parameters
    ----------
    fused_saliency : ndarray (y, x), float32
        Saliency from colour and depth, in [0, 1].
    share : float, in [0, 1]
        The fraction of the pixels that are taken.
    count : int, 1 or more
        The largest number of seeds.

    Returns
    -------
    seeds : ndarray (y, x), bool
        The foreground seeds, whose probability is fixed at 1.
    """
    patch = salient_patch(fused_saliency, share=share).astype(bool)
    inside = distance_to_outline(patch).copy()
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
    """Background seeds: the four corner pixels, as in the paper.

    Parameters
    ----------
    shape : (int, int)
        The working height and width, in pixels.

    Returns
    -------
    ground : ndarray (y, x), bool
        The background seeds, whose probability is fixed at 0.
    """
    ground = np.zeros(shape, bool)
    ground[:: shape[0] - 1, :: shape[1] - 1] = True
    return ground


@node(name="depth")
def no_depth(shape: Shape) -> Array:
    """Flat depth, for a scene that has none.

    Parameters
    ----------
    shape : (int, int)
        The working height and width, in pixels.

    Returns
    -------
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    """
    note("the scene has no depth", warning=True)
    return np.zeros(shape)


@node(dims=INPUT_PLANE, name="saliency")
def walk_or_color(walk: Plane, color_saliency: Plane, depth: Plane, input_shape: Shape) -> Array:
    """The random walk's result at the input's size, or the colour model's map if depth is flat.

    Parameters
    ----------
    walk : ndarray (y, x), float32
        In [0, 1].
    color_saliency : ndarray (y, x), float32
        Saliency from colour, in [0, 1].
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    input_shape : (int, int)
        The input's height and width, in pixels.

    Returns
    -------
    saliency : ndarray (input_y, input_x), float32
        The map, in [0, 1].
    """
    if not depth.any():
        note("depth is flat, so the map is the colour model's", warning=True)
    return enlarged(walk if depth.any() else color_saliency, input_shape)


@node(dims=INPUT_PLANE, name="saliency")
def enlarged(values: Plane, input_shape: Shape) -> Array:
    """A map at the input's size, in [0, 1].

    Parameters
    ----------
    values : ndarray (y, x)
        Values in any unit.
    input_shape : (int, int)
        The input's height and width, in pixels.

    Returns
    -------
    saliency : ndarray (input_y, input_x), float32
        The map, in [0, 1].
    """
    return resize(norm(values).astype(np.float32), input_shape)
