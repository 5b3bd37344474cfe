"""WSC: saliency by weighted sparse coding (Li, Sun and Yu 2015).

Only the abstract and a few lines were read. They say that likely foreground superpixels form a
first dictionary, that outliers are pruned, and that testing the other superpixels refines it.

- Unconfirmed: the descriptors; that an atom costs more the less it resembles a region; the error
  under the border's regions; the Gaussian around the object.
- Ours: the descriptors' scaling. Border regions that the other three sides cannot reconstruct are
  left out. No region is its own atom. Each round is multiplied by `background_error`, or one wrong
  atom would draw the whole background in. All constants, which were chosen on two real stacks, four
  rendered light fields and 12 RGB-D scenes.

The Gaussian and the pruning favour one object, so a second one far from it fades. Sparse coding
needs only the inner products of descriptors, so the nodes pass Gram matrices.
"""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import norm
from lfgraph.nodes._filters.oriented import gabor_magnitudes
from lfgraph.nodes.dims import (
    PER_REGION,
    REGION_PAIRS,
    Array,
    Count,
    NonNegative,
    PerRegion,
    Picture,
    Plane,
    Positive,
    RegionPairs,
    Rgb,
)
from lfgraph.nodes.fusion import otsu
from lfgraph.nodes.regions import region_histograms, region_means

RHO = 1.0  # the ADMM penalty, which affects the speed but not the solution


@node(dims=REGION_PAIRS)
def mean_descriptors(
    all_focus: Rgb,
    lab: Picture,
    regions: Plane,
    depth: Plane | None = None,
    focusness: Array | None = None,
    defocus: Array | None = None,
) -> Array:
    """The inner products of the regions' mean colour, texture, depth and focusness.

    Each kind of feature that the scene has is scaled to count alike.

    Parameters
    ----------
    all_focus : ndarray (y, x, channel), uint8
        The picture at working size, in RGB from 0 to 255.
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.
    depth : ndarray (y, x), float32, optional
        Nearness in [0, 1]; all 0 if it is flat.
    focusness : ndarray (focus, y, x), float32, optional
        In [0, 1], where 1 is the sharpest slice.
    defocus : ndarray (), float32, optional
        0 if the focusness is only noise.

    Returns
    -------
    mean_descriptors : ndarray (region, other_region), float32
        A Gram matrix with a unit diagonal.
    """
    grey = cv2.cvtColor(all_focus, cv2.COLOR_RGB2GRAY).astype(np.float32) / 255
    kinds = [all_focus / np.float32(255), lab / 100, gabor_magnitudes(grey)]
    if depth is not None:
        kinds.append(depth[..., None])
    if focusness is not None and defocus:
        kinds.append(np.moveaxis(focusness, 0, 2))
    means = [region_means(kind, regions) for kind in kinds]
    # The floor keeps a feature that is constant up to rounding from being scaled up.
    scaled = [(m - m.mean(axis=0)) / np.sqrt(m.var(axis=0).sum() + 1e-4) for m in means]
    return _gram(np.column_stack([*scaled, np.ones(len(means[0]))]))


@node(dims=REGION_PAIRS)
def histogram_descriptors(
    all_focus: Rgb, lab: Picture, regions: Plane, depth: Plane | None = None, *, bins: Count = 16
) -> Array:
    """The inner products of the regions' histograms of R, G, B, L, a, b and depth.

    Parameters
    ----------
    all_focus : ndarray (y, x, channel), uint8
        The picture at working size, in RGB from 0 to 255.
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.
    depth : ndarray (y, x), float32, optional
        Nearness in [0, 1]; all 0 if it is flat.
    bins : int, 1 or more
        The bins of each histogram, which span the picture's own range.

    Returns
    -------
    histogram_descriptors : ndarray (region, other_region), float32
        A Gram matrix with a unit diagonal.
    """
    channels = [*np.moveaxis(all_focus, 2, 0), *np.moveaxis(lab.round(), 2, 0)]
    if depth is not None:
        channels.append(depth)
    levels = (np.minimum(norm(channel) * bins, bins - 1).astype(int) for channel in channels)
    return _gram(np.sqrt(np.hstack([region_histograms(own, regions, bins) for own in levels])))


@node(dims=PER_REGION)
def background_error(
    mean_descriptors: RegionPairs,
    histogram_descriptors: RegionPairs,
    on_border: PerRegion,
    centroids: Array,
    *,
    sparsity: NonNegative = 0.1,
) -> Array:
    """Each region's reconstruction error under a dictionary of background regions.

    The atoms are the regions on the border. Those that the other three sides reconstruct badly,
    such as an object cut by the border, are removed as outliers.

    Parameters
    ----------
    mean_descriptors, histogram_descriptors : ndarray (region, other_region), float32
        Gram matrices with a unit diagonal.
    on_border : ndarray (region), bool
        Whether a region touches the picture's edge.
    centroids : ndarray (region, axis), float32
        (y, x) in [0, 1].
    sparsity : float, 0 or more
        The weight λ of the codes' L1 norm.

    Returns
    -------
    background_error : ndarray (region), float32
        In [0, 1]; all 0 if the background explains the whole picture.
    """
    grams = (mean_descriptors, histogram_descriptors)
    side = np.argmin(np.hstack([centroids, 1 - centroids]), axis=1)
    on_other_sides = on_border & (side[:, None] != side)
    errors = _errors(grams, on_other_sides, sparsity)
    dictionary = on_border & (errors <= otsu(errors[on_border]))
    errors = _errors(grams, dictionary, sparsity)
    # The L1 penalty alone causes errors up to sparsity², even if an atom equals the region.
    return norm(np.maximum(errors, sparsity**2))


@node(dims=PER_REGION, name="region_saliency")
def dictionary_saliency(
    background_error: PerRegion,
    mean_descriptors: RegionPairs,
    histogram_descriptors: RegionPairs,
    centroids: Array,
    *,
    sparsity: NonNegative = 0.1,
    sigma: Positive = 0.25,
    rounds: Count = 10,
) -> Array:
    """Saliency from a low error under a foreground dictionary and a high background error.

    The most salient regions, except spatial outliers, form the next foreground dictionary. This
    repeats until the dictionary no longer changes.

    Parameters
    ----------
    background_error : ndarray (region), float32
        In [0, 1].
    mean_descriptors, histogram_descriptors : ndarray (region, other_region), float32
        Gram matrices with a unit diagonal.
    centroids : ndarray (region, axis), float32
        (y, x) in [0, 1].
    sparsity : float, 0 or more
        The weight λ of the codes' L1 norm.
    sigma : float, above 0
        The width of the Gaussian around the object, as a fraction of the picture's side.
    rounds : int, 1 or more
        The most dictionaries that are tried.

    Returns
    -------
    region_saliency : ndarray (region), float32
        Each region's saliency, in [0, 1].
    """
    grams = (mean_descriptors, histogram_descriptors)
    saliency, last = _near_the_object(background_error, centroids, sigma), np.zeros(0, bool)
    for _ in range(rounds):
        dictionary = _without_outliers(saliency > otsu(saliency), centroids)
        if dictionary.sum() < 2 or np.array_equal(dictionary, last):
            break
        errors = _errors(grams, dictionary, sparsity)
        saliency = _near_the_object(background_error * (1 - norm(errors)), centroids, sigma)
        last = dictionary
    return saliency


def residuals(gram: Array, is_atom: Array, sparsity: float, iterations: int = 100) -> Array:
    """Each region's ‖f - Dα‖², for the α that minimises that plus sparsity ‖diag(ω) α‖₁.

    Region i may use region j as an atom where `is_atom[j]` or `is_atom[i, j]`, but never itself.
    An atom's penalty ω is exp(‖f - atom‖). All regions are solved at once, by ADMM.
    """
    is_atom = is_atom & ~np.eye(len(gram), dtype=bool)
    atoms = np.flatnonzero(is_atom.any(axis=0))
    products, among_atoms = gram[:, atoms], gram[np.ix_(atoms, atoms)]
    omega = np.exp(np.sqrt(np.maximum(2 - 2 * products, 0)))
    threshold = np.where(is_atom[:, atoms], sparsity * omega / (2 * RHO), np.inf).astype(gram.dtype)
    inverse = np.linalg.inv(among_atoms + RHO * np.eye(len(atoms), dtype=gram.dtype))
    codes, dual = np.zeros((2, *products.shape), gram.dtype)
    for _ in range(iterations):
        dense = (products + RHO * (codes - dual)) @ inverse + dual
        dual = np.clip(dense, -threshold, threshold)
        codes = dense - dual
    return 1 + np.sum(codes * (codes @ among_atoms - 2 * products), axis=1)


def _errors(grams: tuple[Array, Array], is_atom: Array, sparsity: float) -> Array:
    return np.sum([residuals(gram, is_atom, sparsity) for gram in grams], axis=0)


def _gram(descriptors: Array) -> Array:
    unit = descriptors / np.linalg.norm(descriptors, axis=1, keepdims=True)
    return unit @ unit.T


def _near_the_object(saliency: Array, centroids: Array, sigma: float) -> Array:
    """The saliency, times a Gaussian around its own centre of mass."""
    if not saliency.any():
        return saliency
    offsets = centroids - np.average(centroids, axis=0, weights=saliency)
    return norm(saliency * np.exp(-np.square(offsets).sum(axis=1) / (2 * sigma**2)))


def _without_outliers(chosen: Array, centroids: Array) -> Array:
    """Drop chosen regions whose distance from their centre is over twice the mean distance."""
    if not chosen.any():
        return chosen
    distance = np.linalg.norm(centroids - centroids[chosen].mean(axis=0), axis=1)
    return chosen & (distance <= 2 * distance[chosen].mean())
