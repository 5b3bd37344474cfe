"""A fast, coarse estimate of signed disparity from a grid of views, sufficient for saliency."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.depth_values import filled
from lfgraph.image.flow import dis_flows
from lfgraph.nodes.dims import Array, Count, RgbViews

BLACK = 3  # of 255
MOST_UNLIT = 0.2  # fraction of the picture; a larger black area is a backdrop, not vignetting
RIM = 8  # px beside a black corner in which the flow is disturbed
COMPASS = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x])


@node(name="coarse_disparity")
def disparity_from_views(
    views: RgbViews, view_positions: Array, parallax: Array, *, reach: Count = 2
) -> Array:
    """Coarse disparity, as the median of optical flows from the central view in 8 directions.

    Each flow goes to the farthest view within `reach` steps. The median rejects the views in which
    a point is occluded.

    Parameters
    ----------
    views : ndarray (view, y, x, channel), uint8
        The central views, in RGB from 0 to 255.
    view_positions : ndarray (view, axis), float32
        Each camera's (y, x), in baselines from the central view.
    parallax : ndarray (), float32
        The spread of disparity in pixels per view step; 0 if there is none.
    reach : int, 1 or more
        The largest distance from the central view, in view steps.

    Returns
    -------
    coarse_disparity : ndarray (y, x), float32
        Working-size pixels per view step; near is positive.
    """
    index_of = {tuple(place): index for index, place in enumerate(view_positions.tolist())}
    partners = []
    for direction in COMPASS:
        for steps in range(reach, 0, -1):
            if (place := tuple(steps * direction)) in index_of:
                partners.append(index_of[place])
                break
    centre = views[index_of[0, 0]]
    flows = dis_flows(((centre, views[index]) for index in partners), fine=True)
    estimates = [
        flow @ (-place[::-1] / (place @ place))
        for flow, place in zip(flows, view_positions[partners], strict=True)
    ]
    ordered = np.sort(estimates, axis=0)
    median = (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2
    if not parallax:
        return np.full_like(median, np.median(median))
    return cv2.medianBlur(filled(median, ~unlit_corners(centre)), 5)


def unlit_corners(view: Array, rim: int = RIM) -> Array:
    """The black corners of a lenslet camera's view, dilated by `rim` px. Depth is unknown there."""
    _, pieces = cv2.connectedComponents((view.max(axis=2) <= BLACK).view(np.uint8))
    corners = pieces[[0, 0, -1, -1], [0, -1, 0, -1]]
    unlit = np.isin(pieces, corners[corners > 0])
    if unlit.mean() > MOST_UNLIT:  # a black backdrop, which lies behind all else
        return np.zeros_like(unlit)
    return cv2.dilate(unlit.view(np.uint8), np.ones((2 * rim + 1,) * 2, np.uint8)).view(bool)
