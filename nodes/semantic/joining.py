"""Joining the network's map with what depth shows: flat things go, and unseen ones come in."""

import cv2
import numpy as np
from scipy import ndimage
from scipy.special import expit, logit

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.image.depth_values import filled
from lfgraph.nodes.dims import Array, NonNegative, Plane, Positive, Share
from lfgraph.nodes.growth import LEAST_STRUCTURE
from lfgraph.nodes.products.confidence import softness
from lfgraph.nodes.products.objects import parted, window
from lfgraph.scenes.frames import Frames

SMALLEST = 0.005  # of the picture, for a piece to count as standing out
BLIND = 0.9  # the softness from which the network has seen no object
LEAST_CLARITY = 0.3
MOST_PIECES = 16  # the largest are looked at


@node()
def solid(
    depth_refined: Plane,
    second_opinion: Plane,
    depth: Plane | None = None,
    input_depth: Frames | None = None,
    *,
    clear: Positive = 0.1,
    flush: Share = 0.2,
) -> Array:
    """The map without the pieces that lie flush with their surroundings, such as a poster.

    They go only where something else stands out clearly, so a picture on a bare wall stays. A
    supplied depth map may be wrong, so there the network must see that other thing too.

    Parameters
    ----------
    depth_refined : ndarray (y, x), float32
        A probability in [0, 1].
    second_opinion : ndarray (y, x), float32
        In [0, 1].
    depth : ndarray (y, x), float32, optional
        Nearness in [0, 1]; all 0 if it is flat.
    input_depth : Frames (1, y, x, 1), optional
        The scene's depth map, with the size and values of its file.
    clear : float, above 0
        The step in depth from which a piece stands out.
    flush : float, in [0, 1]
        The share of that piece's step under which another is flat.

    Returns
    -------
    solid : ndarray (y, x), float32
        A probability.
    """
    if depth is None or not depth.any():
        return depth_refined
    pieces = parted(depth_refined > 0.5, depth)
    steps = _steps(pieces, depth)
    others = {} if input_depth else _steps(ndimage.label(second_opinion > 0.5)[0], depth)
    best = max((least for least, _ in (*steps.values(), *others.values())), default=0)
    flat = [label for label, (_, most) in steps.items() if most < flush * best]
    if best < clear or not flat:
        return depth_refined
    note("a part of the map is flat, while something else stands out, and is left out")
    return depth_refined * ~np.isin(filled(pieces, pieces > 0), flat)


@node()
def joined(
    solid: Plane,
    second_opinion: Plane,
    structure: Array,
    depth_clarity: Array,
    is_focus_only: Array | None = None,
    *,
    support: NonNegative = 1.0,
    sure: Share = 0.05,
    lost: Share = 0.3,
) -> Array:
    """The network's map, which gives way to the second opinion where that is the more decided.

    The doubt is the network's softness, less half of the second opinion's. In an even texture the
    network can only guess, and the second opinion stands alone. Elsewhere it still tips the pixels
    that the network is unsure of. Where the network sees nothing, only clear depth makes an object.

    Parameters
    ----------
    solid : ndarray (y, x), float32
        A probability.
    second_opinion : ndarray (y, x), float32
        In [0, 1].
    structure : ndarray (), float32
        A ratio of distances in Lab.
    depth_clarity : ndarray (), float32
        In [0, 1].
    is_focus_only : ndarray (), bool, optional
        Whether depth comes from a focal stack, and so is too coarse to lend support.
    support : float, 0 or more
        The log-odds that the second opinion always adds or takes away.
    sure : float, in [0, 1]
        The doubt up to which the network stands alone.
    lost : float, in [0, 1]
        The doubt from which the second opinion does.

    Returns
    -------
    joined : ndarray (y, x), float32
        A probability.
    """
    own = softness(solid)
    is_blind = solid.max() < 0.5 or own > BLIND
    if is_blind and depth_clarity < LEAST_CLARITY:
        return np.zeros_like(solid)
    doubt = own - softness(second_opinion) / 2
    share = (
        1.0 if is_blind or structure < LEAST_STRUCTURE else np.interp(doubt, [sure, lost], [0, 1])
    )
    if share > 0.5 and second_opinion.any():
        note("the network is unsure, so the map comes mostly from depth and plain colour")
    supported = expit(logit(solid) + (0 if is_focus_only else support) * (2 * second_opinion - 1))
    return supported + np.float32(share) * (second_opinion - supported)


def _steps(pieces: Array, depth: Array) -> dict[int, tuple[float, float]]:
    """For each piece, the step in depth that most of its outline has; and the most that any has."""
    sizes, depth, steps = np.bincount(pieces.ravel()), cv2.medianBlur(depth, 5), {}
    inner, outer = window(0.02, depth), window(0.03, depth)
    for label in 1 + np.argsort(-sizes[1:])[: min(MOST_PIECES, np.count_nonzero(sizes[1:]))]:
        piece = (pieces == label).view(np.uint8)
        core, ring = cv2.erode(piece, outer), cv2.dilate(piece, outer) > cv2.dilate(piece, inner)
        if ring.any():
            along = (filled(depth, (core if core.any() else piece) > 0) - depth)[ring]
            least = np.quantile(along, 0.25) * (sizes[label] >= SMALLEST * pieces.size)
            steps[int(label)] = (float(least), float(np.quantile(np.abs(along), 0.8)))
    return steps
