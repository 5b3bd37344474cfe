"""Where the object is likely to be: the location priors, and the background slice."""

import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import norm
from lfgraph.nodes.dims import PER_REGION, REGION_PAIRS, Array, PerRegion, Plane
from lfgraph.nodes.nearness import prominence
from lfgraph.nodes.regions import region_means


@node(dims=REGION_PAIRS)
def proximity(centroids: Array, *, sigma: float = 2 / 3) -> Array:
    """How much each region counts in another's contrast (Zhang 2017, Eq. 3)."""
    down, across = (np.square(axis[:, None] - axis) for axis in centroids.T)
    return np.exp((down + across) / (-2 * sigma**2))


@node(dims=PER_REGION)
def background(
    focusness: Array,
    defocus: Array,
    far_first: Array,
    regions: Plane,
    *,
    border_width: float = 28 / 360,
    nearness_penalty: float = 0.2,
) -> Array:
    """The focusness of the slice that is sharpest along the borders (Zhang 2015).

    Where no slice stands out, every region is background alike, which leaves a plain centre bias.
    """
    if not defocus:
        return np.ones(regions.max() + 1)
    score = np.zeros(len(focusness))
    for profile in (focusness.mean(axis=1), focusness.mean(axis=2)):
        place = np.linspace(0, 1, profile.shape[1]) / border_width
        u_shape = 1 / np.hypot(1, place) + 1 / np.hypot(1, place[::-1])
        score += profile @ u_shape / u_shape.sum()
    if far_first:
        score *= np.exp(-nearness_penalty * np.arange(len(score)) / len(score))
    return norm(region_means(focusness[score.argmax()], regions))


@node(dims=PER_REGION)
def standing(depth: Plane, regions: Plane) -> Array:
    """How far each region stands out in front of its surroundings, in [0, 1]."""
    return region_means(prominence(depth), regions)


@node(dims=PER_REGION)
def location(
    centroids: Array,
    background: PerRegion | None = None,
    standing: PerRegion | None = None,
    *,
    sigma: float = 1.0,
    floor: float = 0.75,
) -> Array:
    """A centre bias on the background only (Zhang 2017, Eq. 4, as its text means it).

    It falls to `floor` of that for a region that does not stand out in depth.
    """
    bias = _center_bias(centroids, 1 if background is None else background, sigma)
    return bias if standing is None else bias * (floor + (1 - floor) * standing)


@node(dims=PER_REGION, name="location")
def printed_location(
    centroids: Array, background: PerRegion | None = None, *, sigma: float = 1.0
) -> Array:
    """Eq. 4 of Zhang 2017 as printed, where the centre bias bears on the foreground."""
    if background is None or not np.ptp(background):
        return _center_bias(centroids, 1, sigma)
    return _center_bias(centroids, 1 - background, sigma)


def _center_bias(centroids: Array, strength: Array | float, sigma: float) -> Array:
    return np.exp(-(strength**2) * np.linalg.norm(centroids - 0.5, axis=1) / (2 * sigma**2))


@node(dims=PER_REGION)
def background_probability(
    centroids: Array, background: PerRegion | None = None, *, sigma: float = 1.0
) -> Array:
    """High where a region is sharp in the background slice and far from the centre (DILF)."""
    strength = 1 if background is None else background**2
    return 1 - np.exp(-strength * np.sum((centroids - 0.5) ** 2, axis=1) / (2 * sigma**2))
