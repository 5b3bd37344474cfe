"""Models in which a colour or a region is salient by its contrast with all others."""

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from lfgraph.core.node import node
from lfgraph.image.scaling import border_band, norm, positions
from lfgraph.nodes.dims import Array, Picture, Plane, Rgb
from lfgraph.nodes.regions import centroids, region_means
from lfgraph.nodes.segmentation import graph_regions

BORDER = 0.02


@node(name="color_saliency")
def lc(all_focus: Rgb) -> Array:
    """Luminance contrast: a pixel's summed difference from all others (Zhai and Shah 2006)."""
    grey, levels = cv2.cvtColor(all_focus, cv2.COLOR_RGB2GRAY), np.arange(256)
    return norm((np.abs(levels[:, None] - levels) @ np.bincount(grey.ravel(), minlength=256))[grey])


@node(name="color_saliency")
def hc(lab: Picture, color_index: Plane, *, neighbors: float = 0.25) -> Array:
    """Histogram contrast: a colour's distance from all pixels' colours (Cheng et al. 2011).

    The result is smoothed over the nearest `neighbors` share of the colours.
    """
    distances = _color_distances(lab, color_index)
    contrast = distances @ np.bincount(color_index.ravel())
    return norm(_smoothed(contrast, distances, neighbors, np.ones(len(contrast)))[color_index])


@node(name="color_saliency")
def rc(lab: Picture, color_index: Plane, *, sigma_squared: float = 0.4) -> Array:
    """Region contrast as its authors distribute it, from colour alone (Cheng et al. 2015)."""
    return rc2(lab, color_index, graph_regions(lab), sigma_squared=sigma_squared)


@node(name="color_saliency")
def rc2(
    lab: Picture,
    color_index: Plane,
    regions: Plane,
    *,
    sigma_squared: float = 0.4,
    center_bias: float = 9.0,
    border_contact: float = 0.3,
    neighbors: float = 0.1,
) -> Array:
    """Region contrast on regions that depth helps to cut (Tang 2015, Eq. 1 and 2)."""
    distances = _color_distances(lab, color_index)
    count, colors = regions.max() + 1, len(distances)
    counts = np.bincount((regions * colors + color_index).ravel(), minlength=count * colors)
    counts = counts.reshape(count, colors)
    sizes = counts.sum(axis=1)
    histograms, centres = counts / sizes[:, None], centroids(regions)

    contrast = histograms @ distances @ histograms.T
    np.fill_diagonal(contrast, 0)
    saliency = (contrast * np.exp(-cdist(centres, centres, "sqeuclidean") / sigma_squared)) @ sizes
    offsets = region_means(np.abs(positions(regions.shape) - 0.5), regions)
    saliency *= np.exp(-center_bias * np.sum(offsets**2, axis=1))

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
    # Smoothing evens out an object; alone, it would also light the background of the same colour.
    return norm(np.sqrt(saliency[regions] * norm(of_color)[color_index]))


def _color_distances(lab: Array, color_index: Array) -> Array:
    palette = region_means(lab, color_index)
    return cdist(palette, palette)


def _smoothed(values: Array, distances: Array, share: float, pixels: Array) -> Array:
    """A mean over the nearest colours, whose weights fall linearly with distance."""
    count = round(share * len(values))
    if count < 2:
        return values
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :count]
    near = np.take_along_axis(distances, nearest, axis=1)
    weights = (near.sum(axis=1, keepdims=True) - near) * pixels[nearest]
    return np.sum(weights * values[nearest], axis=1) / weights.sum(axis=1)
