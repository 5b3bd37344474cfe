"""What depth adds to the network's map: which object is meant."""

import cv2
import numpy as np
from scipy.ndimage import find_objects
from scipy.special import expit, logit

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.nodes.dims import Array, NonNegative, Plane
from lfgraph.scenes.frames import Frames

SURE = 1e-6  # probabilities nearer than this to 0 or 1 count alike
THICKNESS = 0.3  # of the way to where the loss is full: an object's own depth costs nothing
OUTLINE = 0.012  # of the long side: how near the outline a step in depth must be to be on it
CHANCE, PLAIN = 1.3, 2.5  # steps on the outline, against those around it


@node(dims=(), dtype=bool)
def is_focus_only(
    input_stack: Frames,
    input_depth: Frames | None = None,
    input_views: Frames | None = None,
    input_pair: Frames | None = None,
) -> bool:
    """Whether a focal stack is the scene's only source of depth.

    Parameters
    ----------
    input_stack : Frames (focus, y, x, channel)
        The scene's slices, with the sizes and values of their files.
    input_depth : Frames (1, y, x, 1), optional
        The scene's depth map, with the size and values of its file.
    input_views : Frames (view, y, x, channel), optional
        The scene's views, with the sizes and values of their files.
    input_pair : Frames (2, y, x, channel), optional
        The left and right pictures, with the sizes and values of their files.

    Returns
    -------
    is_focus_only : ndarray (), bool
        True or false.
    """
    return input_depth is None and input_views is None and input_pair is None


@node(dims=())
def depth_trust(semantic_map: Plane, depth: Plane, is_focus_only: Array | None = None) -> float:
    """How far depth can be believed, in [0, 1]: whether it steps where the network sees an outline.

    Flat depth, noise and the depth of another scene have no such steps. Depth from focus alone is
    too coarse for an outline, and is never trusted with one.

    Parameters
    ----------
    semantic_map : ndarray (y, x), float32
        The network's probability, in [0, 1].
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    is_focus_only : ndarray (), bool, optional
        Whether depth comes from a focal stack.

    Returns
    -------
    depth_trust : ndarray (), float32
        In [0, 1], where 0 means that depth is ignored.
    """
    inside = (semantic_map > 0.5).astype(np.uint8)
    if is_focus_only or not (depth.any() and 0 < inside.mean() < 1):
        return 0.0
    width = OUTLINE * max(depth.shape)
    distance = sum(cv2.distanceTransform(side, cv2.DIST_L2, 3) for side in (inside, 1 - inside))
    steps = np.hypot(*np.gradient(cv2.GaussianBlur(depth, (0, 0), width / 3)))
    on, around = distance <= width + 1, (distance > 2 * width) & (distance <= 8 * width)
    ratio = steps[on].mean() / (steps[around if around.any() else on].mean() + 1e-4)
    if ratio <= CHANCE:
        note("depth does not follow the object's outline, so it does not shape it")
    return float(np.clip((ratio - CHANCE) / (PLAIN - CHANCE), 0, 1))


@node()
def depth_refined(
    semantic_map: Plane,
    depth: Plane | None = None,
    depth_trust: Array | None = None,
    *,
    behind: NonNegative = 4.0,
) -> Array:
    """The network's probability, lowered for what lies behind the front of the object.

    The loss is at most `behind` in log-odds, about half of what the network gives an object
    that it is sure of. Half of it is judged against the nearest of all objects, and half against
    the pixel's own, so that a second object farther away keeps most of its weight.

    Parameters
    ----------
    semantic_map : ndarray (y, x), float32
        The network's probability, in [0, 1].
    depth : ndarray (y, x), float32, optional
        Nearness in [0, 1]; all 0 if it is flat.
    depth_trust : ndarray (), float32, optional
        In [0, 1], where 0 means that depth is ignored.
    behind : float, 0 or more
        The most that lying behind costs, in log-odds.

    Returns
    -------
    depth_refined : ndarray (y, x), float32
        A probability in [0, 1].
    """
    if depth is None or not depth_trust:
        return semantic_map
    inside = semantic_map > 0.5
    _, pieces = cv2.connectedComponents(inside.view(np.uint8))
    nearest, far = np.quantile(depth[inside], 0.9), np.quantile(depth, 0.1)
    fronts = [
        np.quantile(depth[box][pieces[box] == label], 0.9)
        for label, box in enumerate(find_objects(pieces), 1)
    ]
    own = np.array([nearest, *fronts], np.float32)[pieces]
    loss = sum(
        np.clip(2 * (front - depth) / (max(nearest - far, 0) + 0.01) - THICKNESS, 0, 1) / 2
        for front in (nearest, own)
    )
    odds = logit(np.clip(semantic_map, SURE, 1 - SURE))
    return expit(odds - depth_trust * behind * loss)
