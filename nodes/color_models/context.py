"""Context-based saliency (Jiang, Wang, Yuan, Liu, Zheng and Li 2011, section 2.2).

From the paper, with constants from an edited copy of the authors' code (GitHub, zhfe99/sal):

- eight graph-based segmentations, with blur from 0.3 to 1 px, k = 350 and regions from 1,200 px;
- histograms of L, a, b and hue with 8, 16, 16 and 4 bins, and merging below 0.2 in χ²;
- Eq. 1, although that code takes the logarithm before the mean, and Eq. 2.

Ours: the histogram is joint, and a and b span -128 to 128. Histograms with no common bin count as
sharing one pixel, which keeps the logarithm finite. A small picture is not enlarged. The shape
prior and the graph cut give only the paper's binary mask, and are left out.
"""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import norm
from lfgraph.nodes.dims import Array, Count, NonNegative, Picture, Positive, Rgb, Share
from lfgraph.nodes.regions import adjacency, center_weights, merged, region_histograms, region_means
from lfgraph.nodes.segmentation import graph_regions

BINS = (8, 16, 16, 4)  # of L, a, b and hue
RANGES = ((0, 100), (-128, 128), (-128, 128), (0, 180))  # OpenCV's hue is in half degrees


@node(name="color_saliency")
def cb(
    all_focus: Rgb,
    lab: Picture,
    *,
    scales: Count = 8,
    k: NonNegative = 350.0,
    smallest: Count = 1200,
    merge_below: Share = 0.2,
    center_bias: NonNegative = 9.0,
    epsilon: Positive = 0.1,
) -> Array:
    """Context-based saliency: a region's contrast with its neighbours (Jiang et al. 2011).

    Parameters
    ----------
    all_focus : ndarray (y, x, channel), uint8
        The picture at working size, in RGB from 0 to 255.
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    scales : int, 1 or more
        The number of segmentations, whose blur runs from 0.3 to 1 pixel.
    k : float, 0 or more
        A larger value gives larger regions; in levels of RGB times pixels.
    smallest : int, 1 or more
        The least area of a region, in pixels of a 400x300 picture.
    merge_below : float, in [0, 1]
        Neighbours are merged if their histograms are nearer than this.
    center_bias : float, 0 or more
        The strength of the bias towards the centre.
    epsilon : float, above 0
        A constant added to a pixel's distance from its region's colour, with RGB in [0, 1].

    Returns
    -------
    color_saliency : ndarray (y, x), float32
        Saliency from colour, in [0, 1].
    """
    rgb, bins = all_focus.astype(np.float32), _color_bins(all_focus, lab)
    total, weights = np.zeros((2, *bins.shape))
    for sigma in np.linspace(0.3, 1, scales):
        regions = graph_regions(rgb, sigma=sigma, k=k, smallest=smallest)
        one, other, distance = _neighbor_distances(regions, bins)
        regions = merged(regions, one[distance < merge_below], other[distance < merge_below])
        saliency = center_weights(regions, center_bias) * _context_contrast(regions, bins)  # Eq. 1
        deviation = rgb - region_means(rgb, regions).astype(np.float32)[regions]
        weight = 1 / (np.sqrt(np.einsum("yxc,yxc->yx", deviation, deviation)) / 255 + epsilon)
        total += weight * saliency[regions]
        weights += weight
    return norm(total / weights)  # Eq. 2


def _color_bins(all_focus: Array, lab: Array) -> Array:
    """Each pixel's bin in the joint histogram of L, a, b and hue, counting only occupied bins."""
    channels = (*np.moveaxis(lab, 2, 0), cv2.cvtColor(all_focus, cv2.COLOR_RGB2HSV)[..., 0])
    # Rounding keeps greys, whose a and b are nearly 0, on one side of the bins' edge there.
    levels = [
        ((channel.astype(np.float32).round() - low) * count / (high - low)).astype(int)
        for channel, count, (low, high) in zip(channels, BINS, RANGES, strict=True)
    ]
    bins = np.ravel_multi_index(levels, BINS, mode="clip")
    return (np.cumsum(np.bincount(bins.ravel()) > 0) - 1)[bins]


def _neighbor_distances(regions: Array, bins: Array) -> tuple[Array, Array, Array]:
    """The pairs of regions that touch, and the χ² distance of their histograms, in [0, 1]."""
    counts = region_histograms(bins, regions, bins.max() + 1)
    histograms = counts / counts.sum(axis=1, keepdims=True)
    one, other = adjacency(regions).nonzero()
    first, second = histograms[one], histograms[other]
    return one, other, np.sum((first - second) ** 2 / (first + second + 1e-12), axis=1) / 2


def _context_contrast(regions: Array, bins: Array) -> Array:
    """-log(1 - d), where d is a region's area-weighted mean distance to its neighbours."""
    areas = np.bincount(regions.ravel())
    one, other, distance = _neighbor_distances(regions, bins)
    context = np.maximum(np.bincount(one, areas[other], len(areas)), 1)
    mean = np.bincount(one, areas[other] * distance, len(areas)) / context
    # Disjoint histograms would give infinity, so assume an overlap of at least one pixel.
    return -np.log(np.maximum(1 - mean, 1 / areas))
