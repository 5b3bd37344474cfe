"""Seeding the random walk from all the evidence, where Tang 2015 takes five pixels."""

import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import border_band, high_end, norm
from lfgraph.nodes._filters.smoothing import domain_transform
from lfgraph.nodes.dims import Array, Picture, Plane
from lfgraph.nodes.random_walk import steady_heat

DEPTH_IN_LAB = 300  # how much all of depth counts when smoothing follows edges


@node(name="fused_saliency")
def objectness(
    color_saliency: Plane,
    depth_saliency: Plane,
    lab: Picture,
    depth: Plane,
    *,
    color_floor: float = 0.5,
    reach: float = 0.05,
) -> Array:
    """Depth times colour saliency, evened out along surfaces.

    `color_floor` is added to the colour model's map, so that it alone can veto nothing.
    """
    guide = np.dstack([lab, DEPTH_IN_LAB * depth])
    evidence = depth_saliency * (color_floor + color_saliency)
    evidence = domain_transform(evidence, guide, reach * max(depth.shape), 50)
    return np.minimum(evidence / (high_end(evidence) + 1e-6), 1)


@node(dtype=bool, name="ground")
def quiet_border(fused_saliency: Plane, *, most: float = 0.25) -> Array:
    """The picture's edge, except where an object crosses it."""
    return border_band(fused_saliency.shape, 0) & (fused_saliency < most)


@node(name="walk")
def tied_walk(
    conductance: Array,
    fused_saliency: Plane,
    ground: Plane,
    *,
    threshold: float = 0.35,
    tie: float = 300.0,
    steepness: float = 5.0,
) -> Array:
    """The steady heat, when evidence above `threshold` warms a pixel and evidence below cools it.

    `tie` is the conductance of a whole picture of evidence, so the working size does not matter.
    """
    share, excess = tie / ground.size, fused_saliency - threshold
    warming = share * np.maximum(excess, 0) / (1 - threshold)
    cooling = share * np.maximum(-excess, 0) / threshold / 3  # absent evidence says less
    heat = steady_heat(conductance, np.zeros_like(ground), ground, warming, cooling)
    return norm(np.tanh(steepness / 2 * (norm(heat) - 0.5)))
