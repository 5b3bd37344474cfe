"""Graph-based manifold ranking (Yang et al. 2013)."""

import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import norm
from lfgraph.nodes.dims import Array, Count, InnerShare, NonNegative, Picture
from lfgraph.nodes.refinement import linked, ranking
from lfgraph.nodes.regions import hops, on_border, region_means, slic_regions


@node(name="color_saliency")
def gbmr(
    lab: Picture, *, elements: Count = 200, sharpness: NonNegative = 10.0, alpha: InnerShare = 0.99
) -> Array:
    """Graph-based manifold ranking (Yang et al. 2013).

    Superpixels are first ranked with each side of the picture as the background query. Those least
    like all four sides are then the foreground query of a second ranking.

    Parameters
    ----------
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    elements : int, 1 or more
        The number of superpixels.
    sharpness : float, 0 or more
        How fast affinity falls with distance in colour.
    alpha : float, in [0, 1]
        How far a query spreads; below 1.

    Returns
    -------
    color_saliency : ndarray (y, x), float32
        Saliency from colour, in [0, 1].
    """
    regions = slic_regions(lab, region_size=max(4, lab[..., 0].size // elements))
    colors = region_means(lab, regions)
    edges = np.nonzero(linked(hops(regions) > 0, on_border(regions)))
    lengths = np.linalg.norm(colors[edges[0]] - colors[edges[1]], axis=1)
    if lengths.max() < 1:
        return np.zeros(regions.shape)
    relevance = ranking(edges, lengths, len(colors), sharpness, alpha)
    sides = (regions[0], regions[-1], regions[:, 0], regions[:, -1])
    like = [norm(relevance(np.isin(np.arange(len(colors)), side))) for side in sides]
    unlike = np.prod(1 - np.array(like), axis=0)
    return norm(relevance(unlike > unlike.mean()))[regions]
