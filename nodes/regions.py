"""Cutting the picture into regions, and their statistics."""

import math

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lfgraph.core.node import node
from lfgraph.errors import GraphError
from lfgraph.image.scaling import positions, resize
from lfgraph.nodes._kernels.slic import cluster, connect
from lfgraph.nodes.dims import (
    INPUT_PLANE,
    PER_REGION,
    REGION_PAIRS,
    Array,
    Count,
    PerRegion,
    Picture,
    Plane,
    Positive,
    Shape,
)

FEWEST_REGIONS = 64  # with fewer, nearly all touch the border and count as background
MOST_REGIONS = 10_000  # every cue is a matrix over all pairs of them


def _grid_of(shape: tuple[int, ...], region_size: int) -> tuple[int, int]:
    if region_size < 4:
        raise GraphError(f"region_size must be at least 4 pixels, not {region_size}.")
    step = math.sqrt(min(region_size, shape[0] * shape[1] / FEWEST_REGIONS))
    rows, columns = (max(2, round(side / step)) for side in shape[:2])
    if rows * columns > MOST_REGIONS:
        raise GraphError(
            f"{rows * columns} regions are over the limit of {MOST_REGIONS}; "
            "raise region_size, or lower the working size."
        )
    return rows, columns


def most_regions(shape: Shape, *, region_size: int) -> dict[str, int]:
    """An upper bound on SLIC's regions: all but the first cover at least a quarter of a cell."""
    return {"region": 4 * math.prod(_grid_of(shape, region_size)) + 1}


@node(dtype=np.int32, name="regions", labels="region", sizes=most_regions)
def grid_regions(shape: Shape, *, region_size: int = 400) -> Array:
    """A regular grid of cells of about `region_size` pixels.

    Parameters
    ----------
    shape : (int, int)
        The working height and width, in pixels.
    region_size : int
        The mean area of a region, in pixels; 4 or more.

    Returns
    -------
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.
    """
    rows, columns = _grid_of(shape, region_size)
    row, column = (
        np.arange(side) * n // side for side, n in zip(shape, (rows, columns), strict=True)
    )
    return row[:, None] * columns + column


@node(dtype=np.int32, name="regions", labels="region", sizes=most_regions)
def slic_regions(
    lab: Picture, *, region_size: int = 400, compactness: Positive = 20.0, iterations: Count = 10
) -> Array:
    """SLIC superpixels (Achanta et al. 2012) of about `region_size` pixels, numbered from 0.

    A small picture gets smaller regions, so that it has about 64 at least.

    Parameters
    ----------
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    region_size : int
        The mean area of a region, in pixels; 4 or more.
    compactness : float, above 0
        The distance in Lab that counts as much as one region's width.
    iterations : int, 1 or more
        The rounds of k-means.

    Returns
    -------
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.
    """
    labels = grid_regions(lab.shape[:2], region_size=region_size).astype(np.int32)
    return clustered(labels, lab, 0, compactness, iterations)


def clustered(
    labels: Array, lab: Array, depth: Array | float, compactness: float, iterations: int
) -> Array:
    """SLIC from a grid of labels, which it overwrites. `depth` is in Lab's units."""
    cell, planes = labels.size / (labels.max() + 1), np.empty((4, *labels.shape), np.float32)
    planes[:3], planes[3] = np.moveaxis(lab, 2, 0), depth
    cluster(planes, labels, float(compactness), iterations)
    return connect(labels, math.ceil(cell / 4))


def region_means(feature: Array, regions: Array) -> Array:
    """The mean of a feature (y, x[, channel]) over each region."""
    labels = regions.ravel().astype(np.intp)
    sizes = np.bincount(labels)
    if not sizes.all():
        raise GraphError("regions must be numbered 0, 1, 2, ... with no number left out.")
    channels = feature.reshape(labels.size, -1).T
    means = np.stack([np.bincount(labels, channel) / sizes for channel in channels], axis=1)
    return means.reshape(len(sizes), *feature.shape[2:])


def adjacency(regions: Array, plane: Array | None = None) -> sparse.csr_array:
    """The region adjacency graph, as a symmetric matrix of the lengths of common boundaries.

    Given a `plane`, it holds the plane's absolute differences across each boundary, summed.
    """
    count = int(regions.max()) + 1
    rows, columns, weights = [], [], []
    for one, other in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        boundary = regions[one] != regions[other]
        rows.append(regions[one][boundary])
        columns.append(regions[other][boundary])
        if plane is None:
            weights.append(np.ones(len(rows[-1])))
        else:
            weights.append(np.abs(plane[one][boundary] - plane[other][boundary]))
    ends = (np.concatenate(rows), np.concatenate(columns))
    one_way = sparse.csr_array((np.concatenate(weights), ends), (count, count))
    return one_way + one_way.T


def merged(regions: Array, one: Array, other: Array) -> Array:
    """Merge each region in `one` with its partner in `other`, and renumber the regions."""
    count = int(regions.max()) + 1
    links = sparse.csr_array((np.ones(len(one)), (one, other)), (count, count))
    return connected_components(links, directed=False)[1][regions]


def region_histograms(bins: Array, regions: Array, length: int) -> Array:
    """How many pixels of each region fall into each of `length` bins, with dims (region, bin)."""
    count = int(regions.max()) + 1
    cells = regions.astype(np.intp) * length + bins
    return np.bincount(cells.ravel(), minlength=count * length).reshape(count, length)


def center_weights(regions: Array, strength: float) -> Array:
    """A Gaussian of each region's mean offset from the picture's centre (Jiang et al. 2011)."""
    offsets = region_means(np.abs(positions(regions.shape) - 0.5), regions)
    return np.exp(-strength * np.sum(offsets**2, axis=1))


@node(dims=("region", "channel"))
def region_color(lab: Picture, regions: Plane) -> Array:
    """Each region's mean colour in Lab.

    Parameters
    ----------
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.

    Returns
    -------
    region_color : ndarray (region, channel), float32
        Each region's mean in Lab.
    """
    return region_means(lab, regions)


@node(dims=("region", "axis"), sizes={"axis": 2})
def centroids(regions: Plane) -> Array:
    """Each region's mean (y, x), divided by the height and width.

    Parameters
    ----------
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.

    Returns
    -------
    centroids : ndarray (region, axis), float32
        (y, x) in [0, 1].
    """
    return region_means(positions(regions.shape), regions)


@node(dims=REGION_PAIRS, dtype=np.int8)
def hops(regions: Plane) -> Array:
    """The distance between regions in the adjacency graph: 1 or 2, and 0 for any other.

    Parameters
    ----------
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.

    Returns
    -------
    hops : ndarray (region, other_region), int8
        1 for regions that touch, 2 for those with a common neighbour, else 0.
    """
    touching = adjacency(regions)
    result = np.zeros(touching.shape, np.int8)
    result[(touching @ touching).nonzero()] = 2
    result[touching.nonzero()] = 1
    np.fill_diagonal(result, 0)
    return result


@node(dims=PER_REGION, dtype=bool)
def on_border(regions: Plane) -> Array:
    """Whether each region touches the picture's edge.

    Parameters
    ----------
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.

    Returns
    -------
    on_border : ndarray (region), bool
        Whether a region touches the picture's edge.
    """
    border = np.zeros(regions.max() + 1, bool)
    border[np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])] = True
    return border


@node(dims=INPUT_PLANE, name="saliency")
def painted(region_saliency: PerRegion, regions: Plane, input_shape: Shape) -> Array:
    """The regions' saliency as a map in [0, 1], at the size of the input.

    Parameters
    ----------
    region_saliency : ndarray (region), float32
        Each region's saliency, in [0, 1].
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.
    input_shape : (int, int)
        The input's height and width, in pixels.

    Returns
    -------
    saliency : ndarray (input_y, input_x), float32
        The map, in [0, 1].
    """
    return resize(region_saliency.astype(np.float32)[regions], input_shape)
