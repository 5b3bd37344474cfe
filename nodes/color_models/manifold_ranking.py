"""Graph-based manifold ranking (Yang et al. 2013)."""

import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import norm
from lfgraph.nodes.dims import Array, Picture
from lfgraph.nodes.refinement import linked, ranking
from lfgraph.nodes.regions import hops, on_border, region_means, slic_regions


@node(name="color_saliency")
def gbmr(
    lab: Picture, *, elements: int = 200, sharpness: float = 10.0, alpha: float = 0.99
) -> Array:
    """Rank regions against each side of the picture, and then against those least like all four."""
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
