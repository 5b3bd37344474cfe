"""Colour quantisation, and segmentation into regions of any size, for region contrast."""

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from lfgraph.core.node import node
from lfgraph.nodes._kernels.felzenszwalb import merge
from lfgraph.nodes.dims import Array, Count, NonNegative, Picture, Plane, Positive, Rgb, Share

REFERENCE_PIXELS = 400 * 300
_NEIGHBORS = (
    (np.s_[:, 1:], np.s_[:, :-1]),
    (np.s_[1:], np.s_[:-1]),
    (np.s_[1:, 1:], np.s_[:-1, :-1]),
    (np.s_[1:, :-1], np.s_[:-1, 1:]),
)


@node(dtype=np.int32, labels=True)
def color_index(all_focus: Rgb, *, levels: Count = 12, coverage: Share = 0.95) -> Array:
    """Colour quantisation to a palette of the most frequent colours (Cheng et al. 2011).

    The palette covers the fraction `coverage` of the pixels. The others take its nearest colour.

    Parameters
    ----------
    all_focus : ndarray (y, x, channel), uint8
        The picture at working size, in RGB from 0 to 255.
    levels : int, 1 or more
        The levels of each channel.
    coverage : float, in [0, 1]
        The fraction of the pixels that keep their own colour.

    Returns
    -------
    color_index : ndarray (y, x), int32
        Each pixel's number in the palette, from 0.
    """
    cube = (levels,) * 3
    bins = np.ravel_multi_index(
        tuple(np.moveaxis(all_focus.astype(int) * levels // 256, 2, 0)), cube
    )
    counts = np.bincount(bins.ravel())
    used = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    # Keep at least ten, or a small object on a plain background would take the background's colour.
    kept = max(10, np.searchsorted(np.cumsum(counts[used]), coverage * bins.size) + 1)
    corners = np.transpose(np.unravel_index(used, cube))
    index = np.zeros(len(counts), np.int32)
    index[used] = cdist(corners, corners[:kept]).argmin(axis=1)
    return index[bins]


@node(dtype=np.int32, name="regions", labels="region")
def graph_regions(
    lab: Picture,
    depth: Plane | None = None,
    *,
    sigma: Positive = 0.5,
    k: NonNegative = 50.0,
    smallest: Count = 200,
    depth_scale: NonNegative = 255.0,
) -> Array:
    """Graph-based segmentation (Felzenszwalb and Huttenlocher 2004) on Lab and depth together.

    `smallest` is in pixels of a 400x300 picture. The range of depth is scaled to `depth_scale` Lab
    units.

    Parameters
    ----------
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    depth : ndarray (y, x), float32, optional
        Nearness in [0, 1]; all 0 if it is flat.
    sigma : float, above 0
        The σ of the blur before segmentation, in pixels.
    k : float, 0 or more
        A larger value gives larger regions; in Lab times pixels.
    smallest : int, 1 or more
        The least area, in pixels of a 400x300 picture.
    depth_scale : float, 0 or more
        The full range of depth, in Lab units.

    Returns
    -------
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.
    """
    features = lab if depth is None else np.dstack([lab, np.float32(depth_scale) * depth])
    features = cv2.GaussianBlur(features, (0, 0), sigma)
    pixel = np.arange(lab[..., 0].size, dtype=np.int32).reshape(lab.shape[:2])
    ends, lengths = [], []
    for one, other in _NEIGHBORS:
        ends.append(np.stack([pixel[one].ravel(), pixel[other].ravel()], axis=1))
        step = features[one] - features[other]
        lengths.append(np.sqrt(np.einsum("yxc,yxc->yx", step, step)).ravel())
    length = np.concatenate(lengths)
    # Sorting 16-bit keys is a radix sort; a 256th of a Lab unit is fine enough.
    order = np.argsort(np.minimum(length * 256, 65535).astype(np.uint16), kind="stable")
    least = max(4, round(smallest * pixel.size / REFERENCE_PIXELS))
    return merge(np.concatenate(ends), length, order, pixel.size, float(k), least).reshape(
        pixel.shape
    )


@node(dtype=np.int32, name="regions", labels="region")
def mean_shift_regions(
    all_focus: Rgb,
    *,
    spatial_bandwidth: Positive = 7.0,
    color_bandwidth: Positive = 10.0,
    k: NonNegative = 50.0,
    smallest: Count = 150,
) -> Array:
    """Mean shift segmentation (Comaniciu and Meer 2002).

    Each pixel takes the colour of its mode, and `graph_regions` then groups the modes.

    Parameters
    ----------
    all_focus : ndarray (y, x, channel), uint8
        The picture at working size, in RGB from 0 to 255.
    spatial_bandwidth : float, above 0
        The window's radius, in pixels.
    color_bandwidth : float, above 0
        The window's radius, in levels of 8-bit Lab.
    k : float, 0 or more
        A larger value groups more modes; in those levels times pixels.
    smallest : int, 1 or more
        The least area, in pixels of a 400x300 picture.

    Returns
    -------
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.
    """
    colors = cv2.cvtColor(all_focus, cv2.COLOR_RGB2Lab)
    modes = cv2.pyrMeanShiftFiltering(colors, spatial_bandwidth, color_bandwidth, maxLevel=0)
    return graph_regions(modes.astype(np.float32), k=k, smallest=smallest)
