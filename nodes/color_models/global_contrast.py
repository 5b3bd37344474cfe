"""Models in which a colour or a region is salient by its contrast with all others."""

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from lfgraph.core.node import node
from lfgraph.image.scaling import border_band, norm, positions
from lfgraph.nodes.dims import Array, NonNegative, Picture, Plane, Positive, Rgb, Share
from lfgraph.nodes.regions import center_weights, centroids, region_histograms, region_means
from lfgraph.nodes.segmentation import graph_regions

BORDER = 0.02


@node(name="color_saliency")
def lc(all_focus: Rgb) -> Array:
    """Luminance contrast: a pixel's summed difference from all others (Zhai and Shah 2006).

    Parameters
    ----------
    all_focus : ndarray (y, x, channel), uint8
        The picture at working size, in RGB from 0 to 255.

    Returns
    -------
    color_saliency : ndarray (y, x), float32
        Saliency from colour, in [0, 1].
    """
    grey, levels = cv2.cvtColor(all_focus, cv2.COLOR_RGB2GRAY), np.arange(256)
    return norm((np.abs(levels[:, None] - levels) @ np.bincount(grey.ravel(), minlength=256))[grey])


@node(name="color_saliency")
def hc(lab: Picture, color_index: Plane, *, neighbors: Share = 0.25) -> Array:
    """Histogram contrast: a colour's distance from all pixels' colours (Cheng et al. 2011).

    The result is smoothed over the nearest `neighbors` share of the colours.

    Parameters
    ----------
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    color_index : ndarray (y, x), int32
        Each pixel's number in the palette, from 0.
    neighbors : float, in [0, 1]
        The fraction of the colours over which the result is smoothed.

    Returns
    -------
    color_saliency : ndarray (y, x), float32
        Saliency from colour, in [0, 1].
    """
    distances = _color_distances(lab, color_index)
    contrast = distances @ np.bincount(color_index.ravel())
    return norm(_smoothed(contrast, distances, neighbors, np.ones(len(contrast)))[color_index])


@node(name="color_saliency")
def rc(lab: Picture, color_index: Plane, *, sigma_squared: Positive = 0.4) -> Array:
    """Region contrast as its authors distribute it, from colour alone (Cheng et al. 2015).

    Parameters
    ----------
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    color_index : ndarray (y, x), int32
        Each pixel's number in the palette, from 0.
    sigma_squared : float, above 0
        How far contrast reaches, in squared fractions of the picture's side.

    Returns
    -------
    color_saliency : ndarray (y, x), float32
        Saliency from colour, in [0, 1].
    """
    return rc2(lab, color_index, graph_regions(lab), sigma_squared=sigma_squared)


@node(name="color_saliency")
def rc2(
    lab: Picture,
    color_index: Plane,
    regions: Plane,
    *,
    sigma_squared: Positive = 0.4,
    center_bias: NonNegative = 9.0,
    border_contact: NonNegative = 0.3,
    neighbors: Share = 0.1,
) -> Array:
    """Region contrast on regions segmented by colour and depth (Tang 2015, Eq. 1 and 2).

    Parameters
    ----------
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    color_index : ndarray (y, x), int32
        Each pixel's number in the palette, from 0.
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.
    sigma_squared : float, above 0
        How far contrast reaches, in squared fractions of the picture's side.
    center_bias : float, 0 or more
        The strength of the bias towards the centre.
    border_contact : float, 0 or more
        A region is background if more than this share of its extent lies on the border.
    neighbors : float, in [0, 1]
        The fraction of the colours over which the result is smoothed.

    Returns
    -------
    color_saliency : ndarray (y, x), float32
        Saliency from colour, in [0, 1].
    """
    distances = _color_distances(lab, color_index)
    counts = region_histograms(color_index, regions, len(distances))
    sizes = counts.sum(axis=1)
    histograms, centres = counts / sizes[:, None], centroids(regions)

    contrast = histograms @ distances @ histograms.T
    np.fill_diagonal(contrast, 0)
    saliency = (contrast * np.exp(-cdist(centres, centres, "sqeuclidean") / sigma_squared)) @ sizes
    saliency *= center_weights(regions, center_bias)

    # A region's length along the border, against its height plus its width.
    contact = (
        region_means(border_band(regions.shape, BORDER), regions) * sizes / regions.size / BORDER
    )
    extent = 4 * region_means(np.abs(positions(regions.shape) - centres[regions]), regions).sum(
        axis=1
    )
    inner = contact <= border_contact * extent
    pixels = counts.sum(axis=0)
    saliency = norm(saliency * inner)
    of_color = _smoothed(saliency @ counts / pixels, distances, neighbors, pixels)
    # Colour smoothing evens out an object, but alone would also raise background of its colour.
    return norm(np.sqrt(saliency[regions] * norm(of_color)[color_index]))


def _color_distances(lab: Array, color_index: Array) -> Array:
    palette = region_means(lab, color_index)
    return cdist(palette, palette)


def _smoothed(values: Array, distances: Array, share: float, pixels: Array) -> Array:
    """Colour space smoothing: a mean over the nearest colours, weighted linearly by distance."""
    count = round(share * len(values))
    if count < 2:
        return values
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :count]
    near = np.take_along_axis(distances, nearest, axis=1)
    weights = (near.sum(axis=1, keepdims=True) - near) * pixels[nearest]
    return np.sum(weights * values[nearest], axis=1) / weights.sum(axis=1)
