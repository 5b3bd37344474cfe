"""Patch distinctness by principal components (Margolin, Tal and Zelnik-Manor 2013).

The steps and constants follow a third party's copy of what appears to be the authors' code (GitHub,
yonidishon/ver1_2015_4_1); the paper was not read. Ours are the SLIC, the pyramid's filter, and that
the Gaussians' σ is a quarter of the long side, where the code has 100 px. A channel whose patterns
are only rounding, such as a and b of a grey picture, is left out.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist

from lfgraph.core.node import node
from lfgraph.image.scaling import positions
from lfgraph.nodes.dims import Array, Count, NonNegative, Picture, Positive
from lfgraph.nodes.regions import region_means, slic_regions

PATCH = 9  # pixels
LEVEL_WEIGHTS = (3, 2, 1)  # of the pyramid, finest first
COMPACTNESS = 300**0.5
NOISE = 1.0  # in Lab; below it a pattern is rounding, as in a and b of a grey picture


@node(name="color_saliency")
def pca(
    lab: Picture,
    *,
    region_size: Count = 256,
    sigma: Positive = 0.25,
    center_weight: NonNegative = 5.0,
) -> Array:
    """Patch distinctness (Margolin et al. 2013). From the authors' code; the paper was not read.

    A pixel is salient if both its pattern and its colour are distinct, and it lies near the other
    distinct pixels or the centre.

    Parameters
    ----------
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    region_size : int, 1 or more
        The mean area of a superpixel, in pixels of each level.
    sigma : float, above 0
        The width of the prior's Gaussians, as a fraction of the long side.
    center_weight : float, 0 or more
        The weight of the Gaussian at the centre. The other ten weigh 5.5 together.

    Returns
    -------
    color_saliency : ndarray (y, x), float32
        Saliency from colour, in [0, 1].
    """
    from skimage.morphology import reconstruction

    pattern, color = np.zeros((2, *lab.shape[:2]), np.float32)
    level = lab
    for weight in LEVEL_WEIGHTS:
        colors = np.dstack([level[..., 0], cv2.GaussianBlur(level[..., 1:], (9, 9), 4)])
        regions = slic_regions(colors, region_size=region_size, compactness=COMPACTNESS)
        means = region_means(colors, regions)
        of_pattern = sum(_pattern_distinctness(colors[..., at], regions) for at in range(3))
        of_color = cdist(means, means).mean(axis=1)[regions]
        for total, part in ((pattern, of_pattern), (color, of_color)):
            enlarged = cv2.resize(part, total.shape[::-1], interpolation=cv2.INTER_CUBIC)
            total += weight * np.maximum(enlarged, 0)
        level = cv2.pyrDown(level)

    flood = pattern.copy()
    flood[1:-1, 1:-1] = pattern.max()
    without_holes = reconstruction(flood, pattern, "erosion")
    distinctness = _normalized(without_holes * color)
    return _normalized(distinctness * _organization_prior(distinctness, sigma, center_weight))


def _pattern_distinctness(channel: Array, regions: Array) -> Array:
    """The L1 norm of each patch in the principal components of the picture's patches.

    The components are fitted in the quarter of the superpixels that vary most.
    """
    channel, margin = channel - channel.mean(), PATCH // 2
    variance = region_means(channel**2, regions) - region_means(channel, regions) ** 2
    patches = sliding_window_view(np.pad(channel, margin, "edge"), (PATCH, PATCH))
    samples = patches[(variance >= np.quantile(variance, 0.75))[regions]].reshape(-1, PATCH**2)
    centering = np.eye(PATCH**2, dtype=np.float32) - 1 / PATCH**2  # takes away a patch's own mean
    samples -= samples.mean(axis=0)
    components = centering @ np.linalg.eigh(centering @ (samples.T @ samples) @ centering)[1]
    ones = np.ones(PATCH**2, np.float32)
    norms = np.array([np.abs(row.reshape(-1, PATCH**2) @ components) @ ones for row in patches])

    result = np.full_like(norms, norms.min())
    inner = np.s_[margin:-margin, margin:-margin]
    result[inner] = norms[inner]
    return _normalized(result) if norms.max() > NOISE * PATCH else np.zeros_like(result)


def _organization_prior(distinctness: Array, sigma: float, center_weight: float) -> Array:
    """A Gaussian at the centre, and one at the centroid of the pixels above each of ten levels."""
    places = positions(distinctness.shape) * distinctness.shape / max(distinctness.shape)
    gaussians = [(center_weight, places.mean(axis=(0, 1)))]
    for threshold in np.arange(1, 11) / 10:
        if (above := distinctness >= threshold).any():
            gaussians.append((threshold, places[above].mean(axis=0)))
    prior = np.zeros(distinctness.shape)
    for weight, (y, x) in gaussians:
        offsets = (places[:, 0, 0] - y, places[0, :, 1] - x)
        prior += weight * np.outer(*(np.exp(-(offset**2) / (2 * sigma**2)) for offset in offsets))
    return prior


def _normalized(values: Array) -> Array:
    """Divided by the mean of the top 1%, and clipped at 1."""
    top = values[values >= np.quantile(values, 0.99)].mean()
    return np.minimum(values / top, 1) if top > 0 else values
