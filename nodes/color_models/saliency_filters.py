"""Saliency filters (Perazzi et al. 2012)."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from lfgraph.core.node import node
from lfgraph.image.scaling import norm
from lfgraph.nodes.dims import Array, Count, NonNegative, Picture, Positive
from lfgraph.nodes.regions import region_means, slic_regions


@node(name="color_saliency")
def sf(
    lab: Picture,
    *,
    elements: Count = 300,
    sigma_position: Positive = 0.25,
    sigma_color: Positive = 20.0,
    k: NonNegative = 6.0,
    sensitivity: Positive = 1 / 30,
) -> Array:
    """Saliency filters: colour uniqueness and spatial distribution (Perazzi et al. 2012).

    Each pixel averages the superpixels' saliency, with Gaussian weights in Lab and position.

    Parameters
    ----------
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    elements : int, 1 or more
        The number of superpixels.
    sigma_position : float, above 0
        The spatial σ of the uniqueness term, as a fraction of the long side.
    sigma_color : float, above 0
        The colour σ of the distribution term, in Lab.
    k : float, 0 or more
        The weight of the distribution term, which penalises scattered colours.
    sensitivity : float, above 0
        How fast an element's weight falls, in Lab and in pixels.

    Returns
    -------
    color_saliency : ndarray (y, x), float32
        Saliency from colour, in [0, 1].
    """
    regions = slic_regions(lab, region_size=max(4, lab[..., 0].size // elements))
    pixels = np.dstack([lab, *np.indices(regions.shape)])
    means = region_means(pixels, regions)
    colors, places = means[:, :3], means[:, 3:] / max(regions.shape)
    in_color, in_place = cdist(colors, colors, "sqeuclidean"), cdist(places, places, "sqeuclidean")

    uniqueness = np.sum(in_color * softmax(-in_place / (2 * sigma_position**2), axis=1), axis=1)
    alike = softmax(-in_color / (2 * sigma_color**2), axis=1)
    distribution = alike @ np.sum(places**2, axis=1) - np.sum((alike @ places) ** 2, axis=1)
    saliency = norm(uniqueness.round(6)) * np.exp(-k * norm(distribution))

    rows = (softmax(-sensitivity / 2 * cdist(row, means, "sqeuclidean"), axis=1) for row in pixels)
    return norm(np.array([weights @ saliency for weights in rows]))
