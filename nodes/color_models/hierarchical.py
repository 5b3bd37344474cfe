"""Hierarchical saliency (Yan, Xu, Shi and Jia 2013).

Only the abstract, the first paragraphs and part of a reader's notes were read.

- From the notes: the watershed over-segmentation; local contrast in Lab, with σ² = 0.2² times the
  scale; a location cue with λ = 9; an energy on the tree of regions, with a data term and a term
  between parent and child.
- Unconfirmed: that a region's scale is the side of its largest square; that regions below 5, 17
  and 33 px join the neighbour nearest in colour; the cues' exact forms; that the terms are squares.
- Ours: all small regions merge at once, in rounds. Each term counts by its region's area, and the
  second weighs 4 times the first. Constants were chosen to agree with the authors' maps of 25 ECSSD
  pictures.
"""

import math

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from lfgraph.core.node import node
from lfgraph.image.scaling import norm, positions
from lfgraph.nodes.dims import Array, NonNegative, Picture, Positive
from lfgraph.nodes.random_walk import random_walker
from lfgraph.nodes.regions import adjacency, centroids, merged, region_means

SCALES = (5, 17, 33)  # of the three layers, in pixels of a picture whose long side is 400


@node(name="color_saliency")
def hs(
    lab: Picture,
    *,
    sigma: Positive = 0.2,
    center_bias: NonNegative = 9.0,
    consistency: NonNegative = 4.0,
) -> Array:
    """Hierarchical saliency (Yan et al. 2013). Approximate: the paper was not read whole.

    Three nested layers of regions each get a cue from local contrast and location. Inference on
    the tree of regions then joins the layers, and the finest one is the map.

    Parameters
    ----------
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    sigma : float, above 0
        How far contrast reaches. Its square is multiplied by the layer's scale.
    center_bias : float, 0 or more
        The strength of the bias towards the centre.
    consistency : float, 0 or more
        The weight that ties a region to its parent, where its own cue weighs 1.

    Returns
    -------
    color_saliency : ndarray (y, x), float32
        Saliency from colour, in [0, 1].
    """
    regions, layers, cues = _watershed(lab), [], []
    for scale in SCALES:
        regions = _layer(regions, lab, math.ceil(scale * max(regions.shape) / 400))
        layers.append(regions)
        cues.append(_cue(regions, lab, sigma**2 * scale, center_bias))
    return norm(_inference(layers, cues, consistency))[layers[0]]


def _watershed(lab: Array) -> Array:
    """Watershed segmentation of the colour gradient, numbered from 0."""
    from skimage.segmentation import watershed

    steps = cv2.morphologyEx(lab, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    basins = watershed(np.linalg.norm(steps, axis=2))
    return basins - basins.min()


def _layer(regions: Array, lab: Array, scale: int) -> Array:
    """Merge each region below `scale` with the neighbour nearest in colour, until none is left.

    A region's scale is the side of the largest square that fits inside it.
    """
    square = np.ones((scale, scale), np.uint8)
    while regions.any():
        labels = regions.astype(np.float32)
        is_small = np.ones(regions.max() + 1, bool)
        is_small[regions[cv2.erode(labels, square) == cv2.dilate(labels, square)]] = False
        if not is_small.any():
            break
        colors, (one, other) = region_means(lab, regions), adjacency(regions).nonzero()
        order = np.lexsort((np.linalg.norm(colors[one] - colors[other], axis=1), one))
        nearest = other[order][np.searchsorted(one[order], np.flatnonzero(is_small))]
        regions = merged(regions, np.flatnonzero(is_small), nearest)
    return regions


def _cue(regions: Array, lab: Array, sigma_squared: float, center_bias: float) -> Array:
    """Local contrast times the location heuristic, each in [0, 1]."""
    colors, centers = region_means(lab, regions), centroids(regions)
    nearness = np.exp(-cdist(centers, centers, "sqeuclidean") / sigma_squared)
    contrast = (nearness * cdist(colors, colors)) @ np.bincount(regions.ravel())
    offsets = np.square(positions(regions.shape) - 0.5).sum(axis=2)
    location = region_means(np.exp(-center_bias * offsets), regions)
    return norm(contrast) * location / location.max()


def _inference(layers: list[Array], cues: list[Array], consistency: float) -> Array:
    """Minimise Σ (s - cue)² + consistency Σ (s - s of parent)², and return the finest layer.

    Each region's terms are weighted by its area, so that all layers have the same weight. The
    energy is quadratic, so one linear solve gives the result of belief propagation on the tree.
    """
    starts = np.cumsum([0, *map(len, cues)])
    parents = np.empty(starts[-2], np.intp)
    for index in range(len(layers) - 1):
        parents[starts[index] + layers[index]] = starts[index + 1] + layers[index + 1]
    edges, cue = (np.arange(len(parents)), parents), np.concatenate(cues)
    areas = np.concatenate([np.bincount(layer.ravel()) for layer in layers])
    ties = consistency * areas[: len(parents)]
    return random_walker(edges, ties, areas * cue, areas * (1 - cue), is_ordered=True)[: starts[1]]
