"""A fast, coarse estimate of signed disparity from a grid of views, sufficient for saliency."""

from collections.abc import Iterable

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.depth_values import filled
from lfgraph.image.flow import dis_flows, texture_of
from lfgraph.nodes._filters.smoothing import weighted_domain_transform
from lfgraph.nodes.dims import Array, Count, RgbViews

BLACK = 3  # of 255
MOST_UNLIT = 0.2  # fraction of the picture; a larger black area is a backdrop, not vignetting
RIM = 8  # px beside a black corner in which the flow is disturbed
SPREAD = 0.075  # of the long side; how far a reliable pixel lends its disparity
TOLERANCE = 30.0  # the step in colour that stops it, in levels summed over the channels


@node(name="coarse_disparity")
def disparity_from_views(
    views: RgbViews, view_positions: Array, parallax: Array, *, reach: Count = 2
) -> Array:
    """Coarse disparity, as the median of optical flows from the central view in 4 directions.

    The median rejects the views in which a point is occluded. Plain areas and outlines, where flow
    is unreliable, are then filled in from textured pixels of like colour.

    Parameters
    ----------
    views : ndarray (view, y, x, channel), uint8
        The central views, in RGB from 0 to 255.
    view_positions : ndarray (view, axis), float32
        Each camera's (y, x), in baselines from the central view.
    parallax : ndarray (), float32
        The spread of disparity in pixels per view step; 0 if there is none.
    reach : int, 1 or more
        Each flow goes to the `reach`-th of the chosen views on its side, or to the last.

    Returns
    -------
    coarse_disparity : ndarray (y, x), float32
        Working-size pixels per view step; near is positive.
    """
    centre, partners = partners_of(view_positions, reach)
    if not partners:
        return np.zeros(views.shape[1:3])
    flows = dis_flows(((views[centre], views[index]) for index in partners), fine=True)
    median = median_disparity(flows, view_positions[partners])
    if not parallax:
        return np.full_like(median, np.median(median))
    return from_reliable_pixels(median, views[centre])


def partners_of(positions: Array, reach: int) -> tuple[int, list[int]]:
    """The central view, and on each side of it the `reach`-th view, or else the last."""
    distances, partners = np.abs(positions).sum(axis=1), []
    for direction in ((0, -1), (0, 1), (-1, 0), (1, 0)):
        ray = np.flatnonzero((np.sign(positions) == direction).all(axis=1))
        partners += ray[distances[ray].argsort()][:reach][-1:].tolist()
    return int(distances.argmin()), partners


def median_disparity(flows: Iterable[Array], positions: Array) -> Array:
    """The median of the disparities that flows (y, x, 2) to the views at `positions` imply."""
    estimates = [
        flow @ (-place[::-1] / (place @ place))
        for flow, place in zip(flows, positions, strict=True)
    ]
    ordered = np.sort(estimates, axis=0)
    return np.asarray(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def from_reliable_pixels(disparity: Array, view: Array) -> Array:
    """Interpolate disparity from its reliable pixels, within areas of like colour.

    Optical flow is noise in plain areas, and a ramp across outlines. So a pixel is weighted by its
    texture, and down by its slope against the median slope (normalised convolution).
    """
    disparity = filled(disparity, ~unlit_corners(view))
    slope = cv2.morphologyEx(disparity, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    usual = 2 * np.median(slope[::3, ::3]) + np.float32(1e-6)
    weight = np.square(texture_of(view) / (1 + np.square(slope / usual)))
    guide = cv2.GaussianBlur(view, (0, 0), 0.7)
    spread = weighted_domain_transform(
        disparity, 100 * weight, guide, SPREAD * max(disparity.shape), TOLERANCE
    )
    return cv2.medianBlur(spread, 5)


def unlit_corners(view: Array, rim: int = RIM) -> Array:
    """The black corners of a lenslet camera's view, dilated by `rim` px. Depth is unknown there."""
    _, pieces = cv2.connectedComponents((view.max(axis=2) <= BLACK).view(np.uint8))
    corners = pieces[[0, 0, -1, -1], [0, -1, 0, -1]]
    unlit = np.isin(pieces, corners[corners > 0])
    if unlit.mean() > MOST_UNLIT:  # a black backdrop, which lies behind all else
        return np.zeros_like(unlit)
    return cv2.dilate(unlit.view(np.uint8), np.ones((2 * rim + 1,) * 2, np.uint8)).view(bool)
