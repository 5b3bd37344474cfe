"""Depth in [0, 1] with near = 1, from a depth map, disparity or focus. Flat depth is all 0."""

from typing import Literal

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.image.depth_values import KINDS, LIKELY, kind_of, look_at, nearness, weighed
from lfgraph.image.relief import high_is_near, object_is_high
from lfgraph.image.scaling import norm
from lfgraph.nodes.dims import Array, Plane, Shape
from lfgraph.scenes.frames import Frames

OUTLIERS = 0.001  # the fraction clipped at each end before normalising
LEAST_LEVELS = 3  # an integer depth map that spans no more levels than this is flat
PLAINLY_REVERSED = 0.5  # contrary evidence as strong as a typical scene's
LEAST_STRUCTURE = 0.45  # the least ratio of low-frequency to high-frequency variation


@node(name="depth")
def supplied_depth(
    input_depth: Frames,
    shape: Shape,
    input_near: str | None = None,
    object_map: Plane | None = None,
    *,
    near: Literal["auto", "bright", "dark", "distance"] = "auto",
) -> Array:
    """The scene's depth map, with its holes filled, and inverted if it holds distances.

    Parameters
    ----------
    input_depth : Frames (1, y, x, 1)
        The scene's depth map, with the size and values of its file.
    shape : (int, int)
        The working height and width, in pixels.
    input_near : str, optional
        The polarity known from the files or their folder: "bright", "dark" or "distance".
    object_map : ndarray (y, x), float32, optional
        The probability of a salient object. It helps to estimate an unknown polarity.
    near : {"auto", "bright", "dark", "distance"}
        Whether bright or dark values are near. "distance" means values in proportion to the
        distance from the camera. "auto" takes `input_near`, or else estimates it.

    Returns
    -------
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    """
    (frame,) = input_depth
    values = np.atleast_3d(frame)[..., 0]
    kind = input_near if near == "auto" else near
    look = None
    if kind is None:
        look = look_at(values, object_map)
        kind = kind_of([look])
        note(f"{KINDS[kind]}, as guessed from this scene alone (if not, set depth.near)")
    elif near == "dark" and look_at(values).belief:
        kind = "distance"
    depth, known = nearness(values, kind, shape)
    if not known.all():
        note(f"{1 - known.mean():.1%} of the depth map was unknown, and was filled")

    smooth = cv2.GaussianBlur(depth, (0, 0), 3)
    least = LEAST_LEVELS if values.dtype.kind != "f" and kind != "distance" else 1e-5 * depth.max()
    if np.ptp(smooth) <= least or smooth.std() < LEAST_STRUCTURE * (depth - smooth).std():
        note("the depth map is flat, or only noise, and is not used", warning=True)
        return np.zeros(shape)
    advice = "if it is wrong, set depth.near to bright or dark"
    if look and look.is_weak:
        note(f"the evidence that {KINDS[kind]} is weak; {advice}", warning=True)
    elif not look and near == "auto" and _contradicts(input_depth, values, depth, object_map):
        note(f"the scene contradicts what was settled, that {KINDS[kind]}; {advice}", warning=True)
    return _spread(depth)


def _contradicts(frames: Frames, values: Array, depth: Array, object_map: Array | None) -> bool:
    """Whether the polarity looks clearly reversed. Metric depth is always trusted."""
    if getattr(frames, "scale", None) or high_is_near(depth) > -PLAINLY_REVERSED:
        return False
    has_near_object = object_map is not None and (object_is_high(depth, object_map) or 0) > 0
    return not has_near_object and look_at(values).belief < LIKELY


@node(name="depth")
def depth_from_disparity(disparity: Plane) -> Array:
    """Depth from disparity, normalised to [0, 1].

    Parameters
    ----------
    disparity : ndarray (y, x), float32
        Working-size pixels per view step; near is positive.

    Returns
    -------
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    """
    return _spread(disparity, 5 * OUTLIERS)


@node(name="depth")
def depth_from_focus(
    focus_index: Plane,
    far_first: Array,
    input_slice_order: str | None = None,
    object_map: Plane | None = None,
    *,
    order: Literal["auto", "far-first", "near-first"] = "auto",
) -> Array:
    """Depth from focus: the index of the sharpest slice. An unknown slice order is estimated.

    Parameters
    ----------
    focus_index : ndarray (y, x), float32
        In [0, 1], from the first slice to the last.
    far_first : ndarray (), bool
        Whether the slices are known to run from far to near.
    input_slice_order : str, optional
        The order estimated for the folder: "far first" or "near first".
    object_map : ndarray (y, x), float32, optional
        The probability of a salient object. It helps to estimate an unknown order.
    order : {"auto", "far-first", "near-first"}
        The order of the slices. "auto" takes what is known or settled, or else estimates it.

    Returns
    -------
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    """
    known = "far first" if far_first else input_slice_order
    chosen = known if order == "auto" else order.replace("-", " ")
    if chosen is None and np.ptp(focus_index):
        look = weighed(high_is_near(focus_index), focus_index, object_map)
        chosen = "near first" if look.brightness < 0 else "far first"
        note(f"the slices run {chosen}, as guessed from this scene alone (if not, set depth.order)")
        if look.is_weak:
            advice = "if it is wrong, set depth.order"
            note(f"the evidence that the slices run {chosen} is weak; {advice}", warning=True)
    return _spread(-focus_index if chosen == "near first" else focus_index)


def _spread(values: Array, outliers: float = OUTLIERS) -> Array:
    low, high = np.quantile(values, [outliers, 1 - outliers])
    return norm(np.clip(values, low, high) if high > low else values)
