"""Soft seeds for the random walk at every pixel, in place of Tang 2015's five hard seeds."""

import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import border_band, high_end, norm
from lfgraph.nodes._filters.smoothing import domain_transform
from lfgraph.nodes.dims import Array, InnerShare, NonNegative, Picture, Plane, Positive, Share
from lfgraph.nodes.random_walk import pixel_walk, soft_seeds

DEPTH_IN_LAB = 300  # the full range of depth in Lab units, for edge-aware smoothing


@node(name="fused_saliency")
def objectness(
    color_saliency: Plane,
    depth_saliency: Plane,
    lab: Picture,
    depth: Plane,
    *,
    color_floor: NonNegative = 0.5,
    reach: Positive = 0.05,
) -> Array:
    """The product of depth and colour saliency, with edge-aware smoothing.

    `color_floor` is added to the colour model's map, so that low colour saliency alone cannot
    suppress an object.

    Parameters
    ----------
    color_saliency : ndarray (y, x), float32
        Saliency from colour, in [0, 1].
    depth_saliency : ndarray (y, x), float32
        Saliency from depth, in [0, 1].
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    color_floor : float, 0 or more
        A constant added to the colour model's map.
    reach : float, above 0
        How far evidence spreads, as a fraction of the long side.

    Returns
    -------
    fused_saliency : ndarray (y, x), float32
        Saliency from colour and depth, in [0, 1].
    """
    guide = np.dstack([lab, DEPTH_IN_LAB * depth])
    evidence = depth_saliency * (color_floor + color_saliency)
    evidence = domain_transform(evidence, guide, reach * max(depth.shape), 50)
    return np.minimum(evidence / (high_end(evidence) + 1e-6), 1)


@node(dtype=bool, name="ground")
def quiet_border(fused_saliency: Plane, *, most: Share = 0.25) -> Array:
    """Background seeds: the border pixels, except where a salient object crosses the border.

    Parameters
    ----------
    fused_saliency : ndarray (y, x), float32
        Saliency from colour and depth, in [0, 1].
    most : float, in [0, 1]
        A border pixel with at least this evidence is not a background seed.

    Returns
    -------
    ground : ndarray (y, x), bool
        The background seeds, whose probability is fixed at 0.
    """
    return border_band(fused_saliency.shape, 0) & (fused_saliency < most)


@node(name="walk")
def tied_walk(
    conductance: Array,
    fused_saliency: Plane,
    ground: Plane,
    *,
    threshold: InnerShare = 0.35,
    tie: Positive = 300.0,
    steepness: Positive = 5.0,
) -> Array:
    """A random walk in which every pixel is a soft seed.

    Pixels whose evidence is above `threshold` are soft foreground seeds, and the rest soft
    background seeds.

    Parameters
    ----------
    conductance : ndarray (axis, y, x), float32
        In (0, 1]: to the pixel below, and to the one on the right.
    fused_saliency : ndarray (y, x), float32
        Saliency from colour and depth, in [0, 1].
    ground : ndarray (y, x), bool
        The background seeds, whose probability is fixed at 0.
    threshold : float, in [0, 1]
        The evidence that separates foreground from background seeds; strictly between 0 and 1.
    tie : float, above 0
        The total seed weight if every pixel were a full seed, whatever the working size.
    steepness : float, above 0
        The slope of the final contrast curve.

    Returns
    -------
    walk : ndarray (y, x), float32
        The probability of the foreground, with its contrast raised; in [0, 1].
    """
    foreground, background = soft_seeds(fused_saliency, threshold)
    share = tie / ground.size
    # Absence of evidence is a weaker cue, so background seeds get a third of the weight.
    ties = (share * foreground, share * background / 3)
    probability = pixel_walk(conductance, np.zeros_like(ground), ground, *ties)
    return norm(np.tanh(steepness / 2 * (norm(probability) - 0.5)))
