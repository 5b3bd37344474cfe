"""The two light-field flows of Zhang 2017, section 3.1."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Literal

import numpy as np

from lfgraph.core.node import node
from lfgraph.image.flow import dis_flows
from lfgraph.image.scaling import resize
from lfgraph.nodes._filters.variational_flow import RATIO, rescaled, variational_flows
from lfgraph.nodes.dims import Array, Count, Positive, RgbStack, RgbViews
from lfgraph.nodes.disparity import from_reliable_pixels, median_disparity, partners_of

LEAST_SIDE = 180  # px; at smaller sizes, the flow no longer agrees with Liu's implementation


@node(over=("pairs", "focus"))
def focusing_flow(
    focal_stack: RgbStack,
    *,
    smoothness: Positive = 0.012,
    finest_level: int | None = None,
    warps: Count = 5,
    side: Count | None = None,
) -> Array:
    """The mean magnitude of the variational optical flow between consecutive slices.

    Nothing moves in a focal stack, so this is the flow model's response to changing blur at strong
    edges. Each increment of `finest_level` skips one more pyramid level, and saves 40% of the time.

    Parameters
    ----------
    focal_stack : ndarray (focus, y, x, channel), uint8
        The slices, in RGB from 0 to 255.
    smoothness : float, above 0
        The weight of the variational flow's smoothness term.
    finest_level : int, optional
        The levels of the pyramid that are left out; 0 is full size. By default three, or
        fewer where that would leave under 180 pixels on the long side.
    warps : int, 1 or more
        The warping iterations on each level. Liu's own schedule has 7.
    side : int, optional
        Shrink the slices to this long side first, which is quicker than leaving levels out.

    Returns
    -------
    focusing_flow : ndarray (y, x), float32
        Working-size pixels per slice; 0 or more.
    """
    flows = _focusing_flows(focal_stack, smoothness, finest_level, warps, side)
    return _mean_magnitude(flows, np.ones(len(focal_stack) - 1))


@node(over=("pairs", "view"))
def viewing_flow(
    views: RgbViews,
    view_positions: Array | None = None,
    *,
    method: Literal["dis", "variational"] = "dis",
    smoothness: Positive = 0.012,
) -> Array:
    """The mean magnitude of the optical flow between consecutive views, per baseline.

    "variational" is the paper's method, and uses `smoothness`. "dis" (Dense Inverse Search) is ten
    times as fast.

    Parameters
    ----------
    views : ndarray (view, y, x, channel), uint8
        The central views, in RGB from 0 to 255.
    view_positions : ndarray (view, axis), float32, optional
        Each camera's (y, x), in baselines from the central view.
    method : {"dis", "variational"}
        The kind of flow.
    smoothness : float, above 0
        The weight of the variational flow's smoothness term.

    Returns
    -------
    viewing_flow : ndarray (y, x), float32
        Working-size pixels per baseline; 0 or more.
    """
    baselines = np.ones(len(views) - 1)
    if view_positions is not None:  # in a cross, some consecutive views are several baselines apart
        baselines = np.linalg.norm(np.diff(view_positions, axis=0), axis=1)
    return _mean_magnitude(_viewing_flows(views, method, smoothness), baselines)


@node(name="viewing_flow")
def central_viewing_flow(
    views: RgbViews,
    view_positions: Array,
    *,
    pairs: Count = 4,
    method: Literal["dis", "variational"] = "dis",
    smoothness: Positive = 0.012,
) -> Array:
    """A faster `viewing_flow` from a few pairs near the central view, since all move alike.

    Parameters
    ----------
    views : ndarray (view, y, x, channel), uint8
        The central views, in RGB from 0 to 255.
    view_positions : ndarray (view, axis), float32
        Each camera's (y, x), in baselines from the central view.
    pairs : int, 1 or more
        The number of pairs.
    method : {"dis", "variational"}
        The kind of flow.
    smoothness : float, above 0
        The weight of the variational flow's smoothness term.

    Returns
    -------
    viewing_flow : ndarray (y, x), float32
        Working-size pixels per baseline; 0 or more.
    """
    centre = int(np.abs(view_positions).sum(axis=1).argmin())
    start = max(0, min(centre - pairs // 2, len(views) - 1 - pairs))
    near = slice(start, start + pairs + 1)
    return viewing_flow(views[near], view_positions[near], method=method, smoothness=smoothness)


@node(name="viewing_flow")
def relative_viewing_flow(
    views: RgbViews,
    view_positions: Array,
    *,
    pairs: Count = 4,
    method: Literal["dis", "variational"] = "dis",
    smoothness: Positive = 0.012,
) -> Array:
    """The flow from the central view to others, per baseline, less that of the farthest surface.

    A camera's plane of zero parallax is arbitrary. If it lies within the scene, the plain magnitude
    makes what is before it look like what is behind it. Plain areas, where flow is noise, are
    filled in from textured pixels of like colour.

    Parameters
    ----------
    views : ndarray (view, y, x, channel), uint8
        The central views, in RGB from 0 to 255.
    view_positions : ndarray (view, axis), float32
        Each camera's (y, x), in baselines from the central view.
    pairs : int, 1 or more
        The most views to which the flow is found. They lie on the central row and column.
    method : {"dis", "variational"}
        The kind of flow.
    smoothness : float, above 0
        The weight of the variational flow's smoothness term.

    Returns
    -------
    viewing_flow : ndarray (y, x), float32
        Working-size pixels per baseline; 0 or more.
    """
    centre, partners = partners_of(view_positions, 2)
    for reach in range(1, pairs):
        partners += partners_of(view_positions, reach)[1]
    partners = list(dict.fromkeys(partners))[:pairs]
    if not partners:
        return np.zeros(views.shape[1:3])
    flows = (
        flow
        for index in partners
        for flow in _viewing_flows(views[[centre, index]], method, smoothness)
    )
    parallax = median_disparity(flows, view_positions[partners])
    parallax = from_reliable_pixels(parallax, views[centre])
    return np.maximum(parallax - np.quantile(parallax[::2, ::2], 0.01), 0)


@node(dims=("focus", "y", "x", "axis"), sizes={"axis": 2})
def focusing_flow_vectors(
    focal_stack: RgbStack,
    *,
    smoothness: Positive = 0.012,
    finest_level: int | None = None,
    warps: Count = 5,
    side: Count | None = None,
) -> Array:
    """The flow from each slice to the next, whose mean magnitude is `focusing_flow`.

    Parameters
    ----------
    focal_stack : ndarray (focus, y, x, channel), uint8
        The slices, in RGB from 0 to 255.
    smoothness, finest_level, warps, side
        As for `focusing_flow`.

    Returns
    -------
    focusing_flow_vectors : ndarray (focus, y, x, axis), float32
        (dy, dx) in working-size pixels. The last slice has no next one, and is NaN.
    """
    return _vectors(
        _focusing_flows(focal_stack, smoothness, finest_level, warps, side), focal_stack
    )


@node(dims=("view", "y", "x", "axis"), sizes={"axis": 2})
def viewing_flow_vectors(
    views: RgbViews,
    *,
    method: Literal["dis", "variational"] = "dis",
    smoothness: Positive = 0.012,
) -> Array:
    """The optical flow from each view to the next, in the order of `view_walk`.

    Parameters
    ----------
    views : ndarray (view, y, x, channel), uint8
        The central views, in RGB from 0 to 255.
    method, smoothness
        As for `viewing_flow`.

    Returns
    -------
    viewing_flow_vectors : ndarray (view, y, x, axis), float32
        (dy, dx) in working-size pixels. The last view has no next one, and is NaN.
    """
    return _vectors(_viewing_flows(views, method, smoothness), views)


def _focusing_flows(
    stack: Array, smoothness: float, finest_level: int | None, warps: int, side: int | None
) -> Iterable[Array]:
    shape = stack.shape[1:3]
    scale = min(1, side / max(shape)) if side else 1
    small = tuple(max(round(length * scale), min(length, 4)) for length in shape)
    if finest_level is None:
        finest_level = sum(max(small) * RATIO**n >= LEAST_SIDE for n in (1, 2, 3))
    slices = (resize(frame, small) for frame in stack)
    flows = variational_flows(slices, smoothness=smoothness, finest_level=finest_level, warps=warps)
    return flows if small == shape else (rescaled(flow, shape) for flow in flows)


def _viewing_flows(views: Array, method: str, smoothness: float) -> Iterable[Array]:
    if method == "dis":
        return dis_flows(pairwise(views))
    return variational_flows(views, smoothness=smoothness)


def _vectors(flows: Iterable[Array], frames: Array) -> Array:
    vectors = np.full((*frames.shape[:3], 2), np.nan, np.float32)
    for index, flow in enumerate(flows):
        vectors[index] = flow[..., ::-1]
    return vectors


def _mean_magnitude(flows: Iterable[Array], baselines: Array) -> Array:
    # `cv2.magnitude` is not reproducible: its last bit depends on memory alignment.
    total = sum(
        np.sqrt(flow[..., 0] ** 2 + flow[..., 1] ** 2) * np.float32(1 / baseline)
        for flow, baseline in zip(flows, baselines, strict=True)
    )
    return np.asarray(total) / len(baselines)
