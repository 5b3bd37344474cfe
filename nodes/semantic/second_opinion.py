"""A map from depth and colour alone, for what the network cannot see."""

import numpy as np
from scipy.spatial.distance import cdist

from lfgraph.core.node import node
from lfgraph.nodes.cells import BORDER, COLOR, HEIGHT, STANDING
from lfgraph.nodes.dims import Array, Picture, Plane
from lfgraph.nodes.growth import LEAST_STRUCTURE, centrality, outlined, to_one, with_depth

LEAST_HEIGHT = 0.2  # of the range of depth, for an object that colour does not show at all


@node(dims=("cell",), name="cell_evidence")
def plain_evidence(cell_features: Array, depth_clarity: Array, structure: Array) -> Array:
    """How far a cell differs in colour from the border, passing over to what stands out in depth.

    In an even texture colour tells nothing, and only what stands well out counts.

    Parameters
    ----------
    cell_features : ndarray (cell, feature), float32
        Lab, then values in [0, 1].
    depth_clarity : ndarray (), float32
        In [0, 1].
    structure : ndarray (), float32
        A ratio of distances in Lab.

    Returns
    -------
    cell_evidence : ndarray (cell), float32
        In [0, 1].
    """
    colors = cell_features[:, COLOR]
    distance = np.quantile(cdist(colors, colors[cell_features[:, BORDER] > 0][::2]), 0.25, axis=1)
    contrast = to_one(distance * centrality(cell_features, 3)) ** 2
    if structure >= LEAST_STRUCTURE:
        return with_depth(contrast, cell_features, 0.8 * depth_clarity)
    heights = cell_features[cell_features[:, STANDING] > 0.5, HEIGHT]
    return with_depth(0 * contrast, cell_features, len(heights) and heights.mean() > LEAST_HEIGHT)


@node()
def second_opinion(
    grown: Array,
    cells: Plane,
    cell_features: Array,
    cell_contacts: Array,
    lab: Picture,
    depth_clarity: Array,
    depth: Plane | None = None,
) -> Array:
    """The object that grows from that evidence, at the working size.

    Parameters
    ----------
    grown : ndarray (cell), float32
        In [0, 1].
    cells : ndarray (y, x), int32
        Each pixel's cell.
    cell_features : ndarray (cell, feature), float32
        Lab, then values in [0, 1].
    cell_contacts : ndarray (cell, neighbor, contact), int32
        A neighbour's number, and the length of the shared edge.
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    depth_clarity : ndarray (), float32
        In [0, 1].
    depth : ndarray (y, x), float32, optional
        Nearness in [0, 1]; all 0 if it is flat.

    Returns
    -------
    second_opinion : ndarray (y, x), float32
        In [0, 1].
    """
    parts = (cells, cell_features, cell_contacts, lab, depth_clarity)
    return outlined(grown, *parts, (len(lab), lab.shape[1]), depth)
