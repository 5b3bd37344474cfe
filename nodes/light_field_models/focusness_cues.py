"""LFS: saliency from the focusness of a stack's slices (Li, Ye, Ji, Ling and Yu 2014).

Only the abstract was read, and the selection of slices as the code of DILF has it.

- From that code: a slice's background likelihood, from its profiles of focusness through a U-shaped
  filter; and, from lines that it has commented out, the choice of the foreground slices.
- Unconfirmed: regions by mean shift; the location cue exp(-8 L); the contrast cue as a harmonic
  mean of colour differences from the background; the weighting by objectness.
- Ours: Laplacian energy in place of a measure on DCT responses; profiles of region means, with
  scores spread over [0, 1]; the background as the regions above the mean of L; all constants, which
  were chosen on two real stacks and four rendered light fields.

A floor that runs from the object towards the camera is in focus in the foreground slices, and so
is lit too.
"""

import numpy as np
from scipy.spatial.distance import cdist

from lfgraph.core.node import node
from lfgraph.image.scaling import norm
from lfgraph.nodes.dims import (
    PER_REGION,
    Array,
    NonNegative,
    PerRegion,
    Plane,
    Positive,
    Rgb,
)
from lfgraph.nodes.location import u_shaped
from lfgraph.nodes.regions import region_means

PER_SLICE = ("focus",)


@node(dims=("focus", "region"))
def region_focusness(focusness: Array, defocus: Array, regions: Plane) -> Array:
    """Each region's focusness in each slice, as energy relative to the sharpest slice.

    Parameters
    ----------
    focusness : ndarray (focus, y, x), float32
        In [0, 1], where 1 is the sharpest slice.
    defocus : ndarray (), float32
        How much the focus differs from place to place; 0 if it does not.
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.

    Returns
    -------
    region_focusness : ndarray (focus, region), float32
        In [0, 1]; all 1 if the slices do not differ in focus.
    """
    means = region_means(np.moveaxis(focusness, 0, 2), regions).T
    return means**2 if defocus else np.ones_like(means)  # `focusness` compares amplitudes


@node(dims=PER_SLICE)
def background_likelihood(
    region_focusness: Array,
    regions: Plane,
    far_first: Array,
    *,
    border_width: Positive = 28 / 360,
    nearness_penalty: NonNegative = 0.2,
) -> Array:
    """The background likelihood score: how much of a slice's focusness lies along the borders.

    Parameters
    ----------
    region_focusness : ndarray (focus, region), float32
        In [0, 1].
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.
    far_first : ndarray (), bool
        Whether the slices are known to run from far to near.
    border_width : float, above 0
        The η of the U-shaped filter, as a fraction of the picture's side.
    nearness_penalty : float, 0 or more
        The nearest slice's score is multiplied by about exp(-nearness_penalty).

    Returns
    -------
    background_likelihood : ndarray (focus), float32
        Normalised to [0, 1]. The highest marks the background slice.
    """
    profiles, count = _profiles(region_focusness[:, regions]), len(region_focusness)
    score = sum(each @ u_shaped(each.shape[1], border_width) for each in profiles)
    nearness = np.arange(count) / count if far_first else 0
    return norm(score * np.exp(-nearness_penalty * nearness))


@node(dims=PER_REGION)
def location_cue(
    region_focusness: Array,
    background_likelihood: Array,
    centroids: Array,
    *,
    beta: NonNegative = 8.0,
) -> Array:
    """exp(-β L). L is focusness in the background slice times squared distance from the centre.

    Parameters
    ----------
    region_focusness : ndarray (focus, region), float32
        In [0, 1].
    background_likelihood : ndarray (focus), float32
        The highest marks the background slice.
    centroids : ndarray (region, axis), float32
        (y, x) in [0, 1].
    beta : float, 0 or more
        How fast the cue falls with L.

    Returns
    -------
    location_cue : ndarray (region), float32
        In (0, 1], where 1 is foreground.
    """
    in_background = region_focusness[background_likelihood.argmax()]
    return np.exp(-beta * in_background * np.square(centroids - 0.5).sum(axis=1))


@node(dims=PER_REGION)
def contrast_cue(all_focus: Rgb, regions: Plane, location_cue: PerRegion) -> Array:
    """The harmonic mean of a region's colour differences from the background, times its location.

    A difference is that of the RGB channel which differs most, squared. The background is where
    L is above its mean.

    Parameters
    ----------
    all_focus : ndarray (y, x, channel), uint8
        The picture at working size, in RGB from 0 to 255.
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.
    location_cue : ndarray (region), float32
        In (0, 1], where 1 is foreground.

    Returns
    -------
    contrast_cue : ndarray (region), float32
        In [0, 1].
    """
    colors, penalty = region_means(all_focus, regions), norm(-np.log(location_cue + 1e-30))
    differences = cdist(colors, colors[penalty >= penalty.mean()], "chebyshev") ** 2
    harmonic_mean = 1 / np.mean(1 / (differences + 1), axis=1)  # 1 is the least step of a channel
    return norm(norm(harmonic_mean) * location_cue)


@node(dims=PER_REGION, name="region_saliency")
def objectness_weighted(
    contrast_cue: PerRegion,
    location_cue: PerRegion,
    region_focusness: Array,
    background_likelihood: Array,
    regions: Plane,
    *,
    sigma: Positive = 45 / 360,
) -> Array:
    """The contrast cue and the foreground slices' cues, each weighted by its objectness.

    A slice's foreground likelihood score is objectness * (1 - background likelihood). Slices above
    the mean score are foreground, and the cue of each is its focusness times the location cue.

    Parameters
    ----------
    contrast_cue : ndarray (region), float32
        In [0, 1].
    location_cue : ndarray (region), float32
        In (0, 1], where 1 is foreground.
    region_focusness : ndarray (focus, region), float32
        In [0, 1].
    background_likelihood : ndarray (focus), float32
        In [0, 1].
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.
    sigma : float, above 0
        The width of the Gaussians that measure objectness, as a fraction of the picture's side.

    Returns
    -------
    region_saliency : ndarray (region), float32
        Each region's saliency, in [0, 1].
    """
    likelihood = _objectness(region_focusness[:, regions], sigma) * (1 - background_likelihood)
    in_foreground = region_focusness[likelihood > likelihood.mean() + 1e-6]
    cues = np.array([contrast_cue, *(norm(each * location_cue) for each in in_foreground)])
    return norm(_objectness(cues[:, regions], sigma) @ cues)


def _profiles(maps: Array) -> list[Array]:
    """The distributions of each of `maps` (map, y, x) along x and along y."""
    totals = np.maximum(maps.sum(axis=(1, 2)), 1e-12)[:, None]
    return [maps.sum(axis=1) / totals, maps.sum(axis=2) / totals]


def _objectness(maps: Array, sigma: float) -> Array:
    """How much of each map lies in a Gaussian around the peaks of its two profiles."""
    score = np.zeros(len(maps))
    for profiles in _profiles(maps):
        place = np.linspace(0, 1, profiles.shape[1])
        offsets = place - place[profiles.argmax(axis=1), None]
        score += np.sum(profiles * np.exp(-(offsets**2) / (2 * sigma**2)), axis=1)
    return score
