"""Depth in [0, 1] with near = 1, from whatever the scene has. Flat depth is all zeros."""

from typing import Literal

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.image.relief import low_is_near
from lfgraph.image.scaling import norm, resize
from lfgraph.nodes._filters.smoothing import filled
from lfgraph.nodes.dims import Array, Plane, Shape
from lfgraph.scenes.frames import Frames

OUTLIERS = 0.001  # the share at each end that does not set the range
LEAST_LEVELS = 3  # of an integer depth map
LEAST_STRUCTURE = 0.45  # smooth variation, against that from pixel to pixel


@node(name="depth")
def supplied_depth(
    input_depth: Frames, shape: Shape, *, near: Literal["auto", "bright", "dark"] = "auto"
) -> Array:
    """The scene's depth map, with its holes filled.

    NaN, infinity and 0 in more than 8 bits of integers are holes. With `near="auto"`,
    the picture's border is taken to be the farther side.

    Parameters
    ----------
    input_depth : Frames (1, y, x, 1)
        The scene's depth map, with the size and values of its file.
    shape : (int, int)
        The working height and width, in pixels.
    near : {"auto", "bright", "dark"}
        Which end of the map is near. By default, that of the scene's folder.

    Returns
    -------
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    """
    (frame,) = input_depth
    values = np.atleast_3d(frame)[..., 0]
    is_integer = values.dtype.kind != "f"
    known = values != 0 if is_integer and values.itemsize > 1 else np.isfinite(values)
    offset = values[known].min() if known.any() else 0  # keeps the precision of distant scenes
    depth = resize(np.where(known, values - offset, 0).astype(np.float32), shape)
    if not known.all():
        share = resize(known.astype(np.float32), shape)
        depth = filled(depth / np.maximum(share, 1e-6), share > 0.25)
        note(f"{1 - known.mean():.1%} of the depth map was unknown, and was filled")

    smooth = cv2.GaussianBlur(depth, (0, 0), 3)
    least = LEAST_LEVELS if is_integer else 1e-5 * abs(float(offset))
    if np.ptp(smooth) <= least or smooth.std() < LEAST_STRUCTURE * (depth - smooth).std():
        note("the depth map is flat, or only noise, and is not used", warning=True)
        return np.zeros(shape)
    if near == "auto":
        near = "dark" if low_is_near(depth) else "bright"
        note(f"near is taken to be {near} in the depth map (--set depth.near fixes it)")
    return _spread(depth if near == "bright" else -depth)


@node(name="depth")
def depth_from_disparity(disparity: Plane) -> Array:
    """Disparity, spread over [0, 1].

    Parameters
    ----------
    disparity : ndarray (y, x), float32
        Working-size pixels a step; near is positive.

    Returns
    -------
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    """
    return _spread(disparity, 5 * OUTLIERS)


@node(name="depth")
def depth_from_focus(focus_index: Plane, far_first: Array) -> Array:
    """The sharpest slice. Where the stack's direction is unknown, the border is taken as far.

    Parameters
    ----------
    focus_index : ndarray (y, x), float32
        In [0, 1], from the first slice to the last.
    far_first : ndarray (), bool
        Whether the slices are known to run from far to near.

    Returns
    -------
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    """
    return _spread(-focus_index if not far_first and low_is_near(focus_index) else focus_index)


def _spread(values: Array, outliers: float = OUTLIERS) -> Array:
    low, high = np.quantile(values, [outliers, 1 - outliers])
    return norm(np.clip(values, low, high) if high > low else values)
