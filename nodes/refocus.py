"""Refocusing: shift-and-add for views, and depth-dependent blur for a single picture."""

import numpy as np

from lfgraph.core.node import node
from lfgraph.errors import GraphError
from lfgraph.image.scaling import resize
from lfgraph.nodes._filters.lens_blur import lens_blur
from lfgraph.nodes._kernels.shift_and_add import shift_and_add
from lfgraph.nodes.dims import STACK, Array, Plane, RgbViews, Shape
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.scene import Scene


def _count_planes(scene: Scene, *, slices: int) -> dict[str, int]:
    if slices < 2:
        raise GraphError(f"focal_planes.slices must be at least 2, not {slices}.")
    return {"focus": len(scene.frames["focal_stack"]) if "focal_stack" in scene else slices}


@node(dims=("focus",), sizes=_count_planes)
def focal_planes(disparity: Plane, input_stack: Frames | None = None, *, slices: int = 12) -> Array:
    """The disparities at which to refocus, evenly spaced from far to near over the scene.

    If the scene has its own focal stack, there is one plane per slice, since they share a dim.

    Parameters
    ----------
    disparity : ndarray (y, x), float32
        Working-size pixels per view step; near is positive.
    input_stack : Frames (focus, y, x, channel), optional
        The scene's slices, with the sizes and values of their files.
    slices : int
        The number of planes; 2 or more.

    Returns
    -------
    focal_planes : ndarray (focus), float32
        Disparities in working-size pixels per view step, from far to near.
    """
    far, near = np.quantile(disparity, [0.01, 0.99])
    return np.linspace(far, near, len(input_stack) if input_stack else slices)


@node(
    dims=STACK,
    dtype=np.uint8,
    name="focal_stack",
    coords={"focus": "focal_planes"},
    over=("frames", "focus"),
)
def refocused_stack(views: RgbViews, view_positions: Array, focal_planes: Array) -> Array:
    """A focal stack by shift-and-add refocusing of the views at each focal plane.

    Parameters
    ----------
    views : ndarray (view, y, x, channel), uint8
        The central views, in RGB from 0 to 255.
    view_positions : ndarray (view, axis), float32
        Each camera's (y, x), in baselines from the central view.
    focal_planes : ndarray (focus), float32
        Disparities in working-size pixels per view step, from far to near.

    Returns
    -------
    focal_stack : ndarray (focus, y, x, channel), uint8
        The slices, in RGB from 0 to 255.
    """
    stack = np.empty((len(focal_planes), *views.shape[1:]), np.uint8)
    for frame, plane in zip(stack, focal_planes, strict=True):
        frame[:] = mean_of_shifted(views, plane * view_positions)
    return stack


def mean_of_shifted(views: Array, shifts: Array) -> Array:
    """The mean of views (view, y, x, 3) that are each moved by (dy, dx), in their own dtype.

    To focus on a plane, move each view by the plane's disparity times its position.
    """
    frame = np.empty(views.shape[1:], views.dtype)
    rows, bias = views.reshape(*views.shape[:2], -1), 0.0 if views.dtype.kind == "f" else 0.5
    shift_and_add(rows, -shifts.astype(np.float32), frame.reshape(len(frame), -1), bias)
    return frame


def shifted_view(
    s: int, t: int, plane: float, views: Array, positions: Array, view_s: Array, view_t: Array
) -> Array:
    """The view at (s, t), shifted so that `plane` has zero disparity. A missing view is NaN."""
    own = (view_s == s) & (view_t == t)
    if not own.any():
        return np.full(views.shape[1:], np.nan, np.float32)
    return mean_of_shifted(views[own].astype(np.float32), plane * positions[own])


def blurred_view(
    shape: Shape, aperture: float, plane: float, picture: Array, depth: Array, *disparity: Array
) -> Array:
    """The picture refocused on `plane`: a depth, or a disparity if `disparity` is given."""
    if disparity and (unclipped := (depth > 0) & (depth < 1)).any():
        slope, offset = np.polyfit(disparity[0][unclipped], depth[unclipped], 1)
        plane = slope * plane + offset
    blurred = lens_blur(resize(picture, shape), resize(depth, shape), plane, aperture)
    return blurred.astype(np.float32)
