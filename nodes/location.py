"""Where the object is likely to be: the location priors, and the background slice."""

import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import norm
from lfgraph.nodes.dims import (
    PER_REGION,
    REGION_PAIRS,
    Array,
    NonNegative,
    PerRegion,
    Plane,
    Positive,
    Share,
)
from lfgraph.nodes.nearness import prominence
from lfgraph.nodes.regions import region_means


@node(dims=REGION_PAIRS)
def proximity(centroids: Array, *, sigma: Positive = 2 / 3) -> Array:
    """How much each region counts in another's contrast (Zhang 2017, Eq. 3).

    Parameters
    ----------
    centroids : ndarray (region, axis), float32
        (y, x) in [0, 1].
    sigma : float, above 0
        How far contrast reaches, as a fraction of the picture's side.

    Returns
    -------
    proximity : ndarray (region, other_region), float32
        In (0, 1], where 1 is the region itself.
    """
    down, across = (np.square(axis[:, None] - axis) for axis in centroids.T)
    return np.exp((down + across) / (-2 * sigma**2))


@node(dims=PER_REGION)
def background(
    focusness: Array,
    defocus: Array,
    far_first: Array,
    regions: Plane,
    *,
    border_width: Positive = 28 / 360,
    nearness_penalty: NonNegative = 0.2,
) -> Array:
    """Each region's focusness in the background slice, the sharpest at the borders (Zhang 2015).

    If the slices do not differ in focus, all regions get 1, and the location prior is then a plain
    centre bias.

    Parameters
    ----------
    focusness : ndarray (focus, y, x), float32
        In [0, 1], where 1 is the sharpest slice.
    defocus : ndarray (), float32
        How much the focus differs from place to place; 0 if it does not.
    far_first : ndarray (), bool
        Whether the slices are known to run from far to near.
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.
    border_width : float, above 0
        As a fraction of the picture's side.
    nearness_penalty : float, 0 or more
        The nearest slice's score is multiplied by about exp(-nearness_penalty).

    Returns
    -------
    background : ndarray (region), float32
        In [0, 1], where 1 is background.
    """
    if not defocus:
        return np.ones(regions.max() + 1)
    score = np.zeros(len(focusness))
    for profile in (focusness.mean(axis=1), focusness.mean(axis=2)):
        u_shape = u_shaped(profile.shape[1], border_width)
        score += profile @ u_shape / u_shape.sum()
    if far_first:
        score *= np.exp(-nearness_penalty * np.arange(len(score)) / len(score))
    return norm(region_means(focusness[score.argmax()], regions))


def u_shaped(length: int, border_width: float) -> Array:
    """The U-shaped filter of Li et al. 2014: weights that are about 1 at both ends of a side."""
    place = np.linspace(0, 1, length) / border_width
    return 1 / np.hypot(1, place) + 1 / np.hypot(1, place[::-1])


@node(dims=PER_REGION)
def standing(depth: Plane, regions: Plane) -> Array:
    """Each region's mean depth pop-out: how far it is in front of its surroundings.

    Parameters
    ----------
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.

    Returns
    -------
    standing : ndarray (region), float32
        In [0, 1], where 1 stands out in depth.
    """
    return region_means(prominence(depth), regions)


@node(dims=PER_REGION)
def location(
    centroids: Array,
    background: PerRegion | None = None,
    standing: PerRegion | None = None,
    *,
    sigma: Positive = 1.0,
    floor: Share = 0.75,
) -> Array:
    """The location prior: a centre bias on background regions (Zhang 2017, the text of Eq. 4).

    The prior of a region without depth pop-out is multiplied by `floor`.

    Parameters
    ----------
    centroids : ndarray (region, axis), float32
        (y, x) in [0, 1].
    background : ndarray (region), float32, optional
        In [0, 1], where 1 is background.
    standing : ndarray (region), float32, optional
        In [0, 1], where 1 stands out in depth.
    sigma : float, above 0
        The width of the centre bias, as a fraction of the picture's side.
    floor : float, in [0, 1]
        The factor on the prior of a region without depth pop-out.

    Returns
    -------
    location : ndarray (region), float32
        A weight in (0, 1].
    """
    bias = _center_bias(centroids, 1 if background is None else background, sigma)
    return bias if standing is None else bias * (floor + (1 - floor) * standing)


@node(dims=PER_REGION, name="location")
def printed_location(
    centroids: Array, background: PerRegion | None = None, *, sigma: Positive = 1.0
) -> Array:
    """The location prior as printed in Zhang 2017, Eq. 4: a centre bias on foreground regions.

    Parameters
    ----------
    centroids : ndarray (region, axis), float32
        (y, x) in [0, 1].
    background : ndarray (region), float32, optional
        In [0, 1], where 1 is background.
    sigma : float, above 0
        The width of the centre bias, as a fraction of the picture's side.

    Returns
    -------
    location : ndarray (region), float32
        A weight in (0, 1].
    """
    if background is None or not np.ptp(background):
        return _center_bias(centroids, 1, sigma)
    return _center_bias(centroids, 1 - background, sigma)


def _center_bias(centroids: Array, strength: Array | float, sigma: float) -> Array:
    return np.exp(-(strength**2) * np.linalg.norm(centroids - 0.5, axis=1) / (2 * sigma**2))


@node(dims=PER_REGION)
def background_probability(
    centroids: Array, background: PerRegion | None = None, *, sigma: Positive = 1.0
) -> Array:
    """High where a region is sharp in the background slice and far from the centre (DILF).

    Parameters
    ----------
    centroids : ndarray (region, axis), float32
        (y, x) in [0, 1].
    background : ndarray (region), float32, optional
        In [0, 1], where 1 is background.
    sigma : float, above 0
        The width of the centre bias, as a fraction of the picture's side.

    Returns
    -------
    background_probability : ndarray (region), float32
        In [0, 1], where 1 is background.
    """
    strength = 1 if background is None else background**2
    return 1 - np.exp(-strength * np.sum((centroids - 0.5) ** 2, axis=1) / (2 * sigma**2))
