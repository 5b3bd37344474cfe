"""The two refinements of Zhang 2017, section 3.3."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy import linalg
from scipy.spatial.distance import pdist

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.image.scaling import norm
from lfgraph.nodes._kernels.geodesic import shortest_paths
from lfgraph.nodes.dims import (
    PER_REGION,
    REGION_PAIRS,
    Array,
    InnerShare,
    NonNegative,
    PerRegion,
    RegionPairs,
)
from lfgraph.nodes.fusion import CUES, WITH_VIEWS, otsu
from lfgraph.nodes.random_walk import random_walker

LEAST_RANGE = 20.0  # Lab units; a colourless picture must not flatten the other cues
REACH = 6  # in σ; beyond it a similarity is under 2e-8
SURE_BACKGROUND = 3.0  # boundary connectivity


@node(dims=REGION_PAIRS, gather=CUES)
def dissimilarity(distances: Mapping[str, Array], weights: Array, region_color: Array) -> Array:
    """The weighted sum of the cues' distances, scaled to the Lab units of Zhu's constants.

    Parameters
    ----------
    distances : dict of ndarray (region, other_region)
        Each cue's distances, in [0, 1].
    weights : ndarray (cue), float32
        Non-negative weights that sum to 1.
    region_color : ndarray (region, channel), float32
        Each region's mean in Lab.

    Returns
    -------
    dissimilarity : ndarray (region, other_region), float32
        In units of Lab.
    """
    total = sum(
        weight * (distance if cue in WITH_VIEWS else np.maximum(distance, distance.T))
        for weight, (cue, distance) in zip(weights, distances.items(), strict=True)
    )  # an added cue's distances may be directed
    span = max(pdist(region_color).max(), LEAST_RANGE)
    return np.multiply(total, np.float32(span / (np.max(total) or 1)))


@node(dims=("scale",), sizes={"scale": 3})
def scales(dissimilarity: RegionPairs, hops: RegionPairs) -> Array:
    """The noise floor, geodesic σ and smoothness σ that suit this picture (Zhu et al. 2014).

    Parameters
    ----------
    dissimilarity : ndarray (region, other_region), float32
        In units of Lab.
    hops : ndarray (region, other_region), int8
        1 for regions that touch, 2 for those with a common neighbour, else 0.

    Returns
    -------
    scales : ndarray (scale), float32
        The noise floor and two σs, in units of Lab.
    """
    beside = hops == 1
    nearest = np.min(dissimilarity, axis=1, where=beside, initial=np.inf).mean()
    floor = np.min(dissimilarity, axis=1, where=hops > 0, initial=np.inf).mean()
    steps = np.sort(dissimilarity[beside])
    top = steps[-max(1, round(len(steps) / 100)) :].mean()
    geodesic = max(5, min(10, 3 * nearest, top / 10))
    return np.array([floor, geodesic, max(1e-3, min(3 * nearest, top / 5, 20))])


@node(dims=PER_REGION)
def boundary_connectivity(
    dissimilarity: RegionPairs, hops: RegionPairs, on_border: PerRegion, scales: Array
) -> Array:
    """Boundary connectivity: geodesic border length over the root of area (Zhu et al. 2014).

    Parameters
    ----------
    dissimilarity : ndarray (region, other_region), float32
        In units of Lab.
    hops : ndarray (region, other_region), int8
        1 for regions that touch, 2 for those with a common neighbour, else 0.
    on_border : ndarray (region), bool
        Whether a region touches the picture's edge.
    scales : ndarray (scale), float32
        The noise floor and two σs, in units of Lab.

    Returns
    -------
    boundary_connectivity : ndarray (region), float32
        0 or more; above about 1 suggests background.
    """
    floor, sigma, _ = scales
    reach = np.float32(REACH * sigma)
    lengths = np.clip(dissimilarity - floor, 0, reach, dtype=np.float32)
    lengths[~linked(hops == 1, on_border)] = reach
    shortest_paths(lengths, reach)
    lengths *= lengths
    lengths *= -0.5 / sigma**2
    similarity = np.exp(lengths, out=lengths)
    return similarity @ on_border.astype(np.float32) / np.sqrt(similarity.sum(axis=1))


@node(dims=PER_REGION)
def optimized(
    foreground: PerRegion,
    boundary_connectivity: PerRegion,
    dissimilarity: RegionPairs,
    hops: RegionPairs,
    on_border: PerRegion,
    scales: Array,
    color_distance: RegionPairs | None = None,
    standing: PerRegion | None = None,
    *,
    gamma: NonNegative = 0.1,
    background_weight: NonNegative = 5.0,
) -> Array:
    """Refinement 1: least-squares saliency optimisation (Eq. 5 and 6).

    It balances foreground, background and smoothness terms. A region with depth pop-out
    (`standing`) is not treated as background, even if it touches the border.

    Parameters
    ----------
    foreground : ndarray (region), float32
        Saliency in [0, 1]; 0 below the threshold.
    boundary_connectivity : ndarray (region), float32
        0 or more; above about 1 suggests background.
    dissimilarity : ndarray (region, other_region), float32
        In units of Lab.
    hops : ndarray (region, other_region), int8
        1 for regions that touch, 2 for those with a common neighbour, else 0.
    on_border : ndarray (region), bool
        Whether a region touches the picture's edge.
    scales : ndarray (scale), float32
        The noise floor and two σs, in units of Lab.
    color_distance : ndarray (region, other_region), float32, optional
        The distance in colour, in [0, 1].
    standing : ndarray (region), float32, optional
        In [0, 1], where 1 stands out in depth.
    gamma : float, 0 or more
        The weight of smoothness by colour alone.
    background_weight : float, 0 or more
        The weight of the background term.

    Returns
    -------
    optimized : ndarray (region), float32
        Refinement 1, in [0, 1].
    """
    if standing is not None:
        boundary_connectivity = boundary_connectivity * (1 - standing)
    behind = 1 - np.exp(-(boundary_connectivity.astype(np.float64) ** 2) / 2)
    behind[boundary_connectivity > SURE_BACKGROUND] = 1000
    edges = np.nonzero(np.triu(linked(hops > 0, on_border)))
    smoothness = np.exp(-((dissimilarity[edges] / scales[2]).astype(np.float64) ** 2) / 2)
    smoothness += gamma * (1 if color_distance is None else np.exp(-color_distance[edges] / 2))
    # The normal equations of Eq. 5 are those of a random walk with soft seeds.
    return random_walker(edges, smoothness, foreground, background_weight * behind + 1e-9)


@node(dims=PER_REGION)
def ranked(
    optimized: PerRegion,
    dissimilarity: RegionPairs,
    hops: RegionPairs,
    on_border: PerRegion,
    *,
    sharpness: NonNegative = 10.0,
    alpha: InnerShare = 0.99,
) -> Array:
    """Refinement 2: manifold ranking (Yang et al. 2013), with refinement 1 as the query.

    Parameters
    ----------
    optimized : ndarray (region), float32
        Refinement 1, in [0, 1].
    dissimilarity : ndarray (region, other_region), float32
        In units of Lab.
    hops : ndarray (region, other_region), int8
        1 for regions that touch, 2 for those with a common neighbour, else 0.
    on_border : ndarray (region), bool
        Whether a region touches the picture's edge.
    sharpness : float, 0 or more
        How fast affinity falls with dissimilarity.
    alpha : float, in [0, 1]
        How far a query spreads; below 1.

    Returns
    -------
    ranked : ndarray (region), float32
        Refinement 2, in [0, 1].
    """
    edges = np.nonzero(linked(hops > 0, on_border))
    ranks = norm(ranking(edges, dissimilarity[edges], len(hops), sharpness, alpha)(optimized))
    query = optimized > otsu(optimized)
    # Self-affinity is zero, so an object of one region would rank below its surroundings.
    if query.any() and ranks[query].mean() <= ranks[~query].mean():
        note("the object is too small to be ranked, so refinement 1 stands")
        return norm(optimized)
    return ranks


@node(dims=PER_REGION, name="region_saliency")
def product(optimized: PerRegion, ranked: PerRegion) -> Array:
    """The product of the two refinements, in [0, 1].

    Parameters
    ----------
    optimized : ndarray (region), float32
        Refinement 1, in [0, 1].
    ranked : ndarray (region), float32
        Refinement 2, in [0, 1].

    Returns
    -------
    region_saliency : ndarray (region), float32
        Each region's saliency, in [0, 1].
    """
    return norm(optimized * ranked)


@node(dims=PER_REGION, name="region_saliency")
def saturated_product(optimized: PerRegion, ranked: PerRegion) -> Array:
    """The product of the two refinements, scaled so that the median salient region is 1.

    If it were scaled by its maximum, one small highlight would leave the rest of the object grey.

    Parameters
    ----------
    optimized : ndarray (region), float32
        Refinement 1, in [0, 1].
    ranked : ndarray (region), float32
        Refinement 2, in [0, 1].

    Returns
    -------
    region_saliency : ndarray (region), float32
        Each region's saliency, in [0, 1].
    """
    values = product(optimized, ranked)
    if not values.any():
        return values
    return np.minimum(values / np.median(values[values > otsu(values)]), 1)


@node(dims=PER_REGION, name="region_saliency")
def stage(values: PerRegion) -> Array:
    """Use an earlier stage's values as the regions' saliency, normalised to [0, 1].

    Parameters
    ----------
    values : ndarray (region)
        Values in any unit.

    Returns
    -------
    region_saliency : ndarray (region), float32
        Each region's saliency, in [0, 1].
    """
    return norm(values)


def ranking(
    edges: tuple[Array, ...], lengths: Array, count: int, sharpness: float, alpha: float
) -> Callable[[Array], Array]:
    """The manifold ranking function, which multiplies a query by (D - alpha * W)⁻¹.

    The inverse's diagonal is zeroed, so that no query ranks itself. With alpha < 1 the matrix is
    well conditioned, so single precision is enough.
    """
    affinity = np.exp(-sharpness * norm(lengths), dtype=np.float32)
    matrix = np.zeros((count, count), np.float32, order="F")
    matrix[edges] = -alpha * affinity
    np.fill_diagonal(matrix, np.bincount(edges[0], affinity, count))
    factor = linalg.cholesky(matrix, overwrite_a=True, check_finite=False)
    root = linalg.lapack.strtri(factor, overwrite_c=True)[0]  # the inverse is root @ root.T
    own = np.einsum("ij,ij->i", root, root)
    return lambda query: root @ (query.astype(np.float32) @ root) - own * query


def linked(near: Array, on_border: Array) -> Array:
    """The adjacency matrix `near`, with all border regions linked too (Yang et al. 2013)."""
    links = near | np.outer(on_border, on_border)
    np.fill_diagonal(links, False)
    return links
