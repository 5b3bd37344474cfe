"""Saliency by low-rank matrix recovery (Shen and Wu 2012).

From the paper: the 53 features; regions by mean shift; robust PCA of TFP, where the L1 norm of a
region's sparse column is its saliency (Eq. 7); the priors P of location, faces and colour; and T
by gradient descent from the identity (Eq. 4 to 6).

The paper omits most constants. Ours: colours lie in [0, 1], responses are magnitudes, and the
"bandwidth" of 8 is a wavelength. Mean shift uses colour alone, at 7 px and 10 levels. λ = 0.03,
γ = 10, the Frobenius norm, 20x20 bins of chromaticity, and the priors' σs (0.35, 0.2, 0.7). Faces
come from scikit-image's cascade; their prior is 1 plus the Gaussians, so a false one hides nothing.

The paper learns on MSRA. `python tools/low_rank.py DUTS-TR nodes/color_models/low_rank.npz` made
the shipped file, from every 20th of 3,000 random pictures of DUTS-TR (Wang et al. 2017). The paper
gains much from T, and we do not: on 30 other pictures S was 0.641 with the identity and 0.646 with
T, and lower with a smaller γ.
"""

import io
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import norm, resize
from lfgraph.nodes._filters.oriented import gabor_magnitudes, steerable_magnitudes
from lfgraph.nodes.dims import Array, Positive, Rgb
from lfgraph.nodes.regions import centroids, region_means
from lfgraph.nodes.segmentation import mean_shift_regions
from lfgraph.scenes.scene import Scene

CHROMATICITY_BINS = 20


class Model(NamedTuple):
    """The model that `tools/low_rank.py` learns. The shipped one is from DUTS-TR."""

    transform: Array  # T
    objects: Array  # the histogram of the chromaticities of salient objects
    backgrounds: Array
    fingerprint: str = ""


def _shipped(scene: Scene | None = None) -> Model:
    data = Path(__file__).with_suffix(".npz").read_bytes()
    return Model(**np.load(io.BytesIO(data)), fingerprint=sha256(data).hexdigest())


@node(name="color_saliency", files={"model": _shipped})
def lr(
    all_focus: Rgb,
    model: Model | None = None,
    *,
    sparsity: Positive = 0.03,
    sigma_center: Positive = 0.35,
    sigma_face: Positive = 0.2,
    sigma_color: Positive = 0.7,
) -> Array:
    """Low-rank matrix recovery: saliency is the features' sparse residual (Shen and Wu 2012).

    Parameters
    ----------
    all_focus : ndarray (y, x, channel), uint8
        The picture at working size, in RGB from 0 to 255.
    model : Model, optional
        The feature transform and the colour prior; by default, those learned on DUTS-TR.
    sparsity : float, above 0
        The weight λ of the sparse part's L1 norm.
    sigma_center : float, above 0
        The width of the location prior, as a fraction of the picture's side.
    sigma_face : float, above 0
        The width of the prior around a face, likewise.
    sigma_color : float, above 0
        A smaller value gives the colour prior more weight.

    Returns
    -------
    color_saliency : ndarray (y, x), float32
        Saliency from colour, in [0, 1].
    """
    regions, model = over_segmentation(all_focus), model or _shipped()
    centers, colors = centroids(regions), region_means(all_focus, regions)
    prior = _gaussian(centers, 0.5, sigma_center)
    prior *= 1 + sum(_gaussian(centers, face, sigma_face) for face in _faces(all_focus))
    preference = model.objects - model.backgrounds
    prior *= np.exp(preference[chromaticity_bins(colors)] / sigma_color**2)
    weighted = model.transform @ feature_matrix(all_focus, regions) * prior  # TFP, in Eq. 7
    return norm(np.abs(sparse_part(weighted, sparsity)).sum(axis=0))[regions]


def over_segmentation(all_focus: Array) -> Array:
    """Small mean shift regions, so that a uniform background has many and is of low rank."""
    return mean_shift_regions(all_focus, k=10)


def feature_matrix(all_focus: Array, regions: Array) -> Array:
    """F, with a column of 53 features for each region: 5 of colour, 12 of edges, 36 of texture."""
    rgb = all_focus.astype(np.float32) / 255
    hue, saturation, _ = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV))
    colors, grey = np.dstack([rgb, hue / 360, saturation]), cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    colors -= np.median(colors, axis=(0, 1))
    planes = (colors, steerable_magnitudes(grey), gabor_magnitudes(grey))
    return np.hstack([region_means(plane, regions) for plane in planes]).T


def sparse_part(matrix: Array, sparsity: float) -> Array:
    """Robust PCA: the S that minimises ‖L‖* + sparsity ‖S‖₁ subject to L + S = matrix.

    It is solved by the inexact augmented Lagrangian method (Lin, Chen and Ma 2010).
    """
    sparse, multiplier = np.zeros((2, *matrix.shape))
    if (largest := np.linalg.norm(matrix, 2)) < 1e-6:
        return sparse
    penalty = 1.25 / largest
    for _ in range(100):
        u, values, vt = np.linalg.svd(matrix - sparse + multiplier / penalty, full_matrices=False)
        low_rank = (u * np.maximum(values - 1 / penalty, 0)) @ vt
        rest = matrix - low_rank + multiplier / penalty
        sparse = np.sign(rest) * np.maximum(np.abs(rest) - sparsity / penalty, 0)
        gap = matrix - low_rank - sparse
        if np.linalg.norm(gap) < 1e-5 * largest:
            break
        multiplier += penalty * gap
        penalty *= 1.3
    return sparse


def chromaticity_bins(colors: Array) -> Array:
    """Each colour's bin in the rg chromaticity plane. Black counts as grey."""
    colors = colors + 1.0
    shares = colors[..., :2] / colors.sum(axis=-1, keepdims=True)
    return (shares * CHROMATICITY_BINS).astype(int) @ (CHROMATICITY_BINS, 1)


def _gaussian(centers: Array, mean: Array | float, sigma: float) -> Array:
    return np.exp(-np.square(centers - mean).sum(axis=1) / sigma**2)


def _faces(all_focus: Array) -> list[Array]:
    """The centres (y, x) of frontal faces in [0, 1], by scikit-image's cascade."""
    from skimage.data import lbp_frontal_face_cascade_filename
    from skimage.feature import Cascade

    grey = cv2.cvtColor(all_focus, cv2.COLOR_RGB2GRAY)
    shape = np.maximum(np.multiply(grey.shape, min(1, 300 / max(grey.shape))).astype(int), 1)
    found = Cascade(lbp_frontal_face_cascade_filename()).detect_multi_scale(
        resize(grey, tuple(shape)), 1.2, 1, (24, 24), tuple(shape)
    )
    return [np.array([f["r"] + f["height"] / 2, f["c"] + f["width"] / 2]) / shape for f in found]
