"""Pairwise distances between regions in one cue (Zhang 2017, Eq. 2), scaled to a maximum of 1."""

from itertools import product

import numpy as np

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.errors import GraphError
from lfgraph.image.scaling import norm, resample
from lfgraph.nodes.dims import REGION_PAIRS, Array, NonNegative, Plane
from lfgraph.nodes.nearness import prominence
from lfgraph.nodes.regions import region_means

ROWS = 64  # matrix rows processed at a time, so that they stay in the CPU cache


@node(dims=REGION_PAIRS)
def region_distance(feature: Array, *, noise: NonNegative = 0.0) -> Array:
    """The L1 distance between regions in a feature (region[, channel]).

    If the largest distance is at most `noise`, the cue counts as constant, and the result is 0.

    Parameters
    ----------
    feature : ndarray (region, ...)
        Finite values in any unit.
    noise : float, 0 or more
        The largest difference that is only noise, in the feature's unit.

    Returns
    -------
    region_distance : ndarray (region, other_region), float32
        In [0, 1].
    """
    if not np.isfinite(feature).all():
        raise GraphError("the cue has values that are NaN or infinite.")
    columns = feature.reshape(len(feature), -1)
    distance = np.zeros((len(columns),) * 2, np.float32)
    centred = np.ascontiguousarray((columns - columns.mean(axis=0)).T, np.float32)
    for start, column in product(range(0, len(columns), ROWS), centred):
        difference = column[start : start + ROWS, None] - column
        distance[start : start + ROWS] += np.abs(difference, out=difference)
    if distance.max() <= max(noise, 1e-6 * np.abs(columns).max()):
        note("the cue is constant, and has no contrast", warning=True)
        return np.zeros_like(distance)
    return np.divide(distance, distance.max(), out=distance)


@node(dims=REGION_PAIRS)
def pixel_distance(
    feature: Array, regions: Plane, evidence: Array | None = None, *, noise: NonNegative = 0.0
) -> Array:
    """The L1 distance between the region means of a feature (y, x[, channel]).

    If `evidence` is 0, the feature is known to be noise, and counts as constant.

    Parameters
    ----------
    feature : ndarray (y, x, ...)
        Finite values in any unit.
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.
    evidence : ndarray (), optional
        0 if the feature is known to be noise.
    noise : float, 0 or more
        The largest difference that is only noise, in the feature's unit.

    Returns
    -------
    pixel_distance : ndarray (region, other_region), float32
        In [0, 1].
    """
    means = region_means(resample(feature, regions.shape), regions)
    if evidence is not None and not evidence:
        means = 0 * means
    return region_distance(means, noise=noise)


@node(dims=REGION_PAIRS)
def pop_out_distance(
    feature: Plane, regions: Plane, evidence: Array | None = None, *, noise: NonNegative = 0.0
) -> Array:
    """`pixel_distance` in how far a feature rises above its surroundings, as `prominence` has it.

    A floor's parallax grows steadily towards the camera. It has contrast, but no pop-out.

    Parameters
    ----------
    feature : ndarray (y, x)
        Finite values that are larger where the scene is nearer.
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.
    evidence : ndarray (), optional
        0 if the feature is known to be noise.
    noise : float, 0 or more
        The largest difference that is only noise, as a share of the greatest pop-out.

    Returns
    -------
    pop_out_distance : ndarray (region, other_region), float32
        In [0, 1].
    """
    return pixel_distance(prominence(norm(feature)), regions, evidence, noise=noise)


@node(dims=REGION_PAIRS)
def directed_distance(feature: Plane, regions: Plane) -> Array:
    """By how much a region's mean exceeds another's, and 0 where it does not.

    Under it, only high values have contrast.

    Parameters
    ----------
    feature : ndarray (y, x)
        Finite values in any unit.
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.

    Returns
    -------
    directed_distance : ndarray (region, other_region), float32
        In [0, 1].
    """
    means = region_means(feature, regions)
    return region_distance(means) * (means[:, None] > means)


@node(dims=REGION_PAIRS)
def scaled_distance(feature: Array) -> Array:
    """A distance between regions, divided by its maximum.

    Parameters
    ----------
    feature : ndarray (region, other_region)
        Distances of 0 or more, in any unit.

    Returns
    -------
    scaled_distance : ndarray (region, other_region), float32
        In [0, 1].
    """
    if not np.isfinite(feature).all() or feature.min() < 0:
        raise GraphError("the cue has distances that are negative, NaN or infinite.")
    return np.maximum(feature, feature.T) / (feature.max() or 1)
