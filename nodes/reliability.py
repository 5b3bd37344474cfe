"""Estimates of how reliable each cue is in a given scene."""

from collections.abc import Mapping

import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import resize
from lfgraph.nodes.cells import DEPTH, HEIGHT, STANDING
from lfgraph.nodes.dims import Array, Picture, Positive, RegionPairs, Share
from lfgraph.nodes.fusion import CUES, WITH_VIEWS, tuned_weights


@node(dims=("cue",), gather=CUES)
def reliability(
    distances: Mapping[str, Array], hops: RegionPairs, *, enough: Positive = 0.5, floor: Share = 0.1
) -> Array:
    """Each cue's spatial coherence: how much more alike neighbours are than random regions.

    The result is in [0, 1]. Noise and fine texture get `floor`, and a cue with no contrast gets 0.

    Parameters
    ----------
    distances : dict of ndarray (region, other_region)
        Each cue's distances, in [0, 1].
    hops : ndarray (region, other_region), int8
        1 for regions that touch, 2 for those with a common neighbour, else 0.
    enough : float, above 0
        The coherence from which a cue counts in full.
    floor : float, in [0, 1]
        The least reliability of a cue that has any contrast.

    Returns
    -------
    reliability : ndarray (cue), float32
        In [0, 1].
    """
    beside = hops == 1
    coherence = (1 - d[beside].mean() / d.mean() if d.any() else None for d in distances.values())
    return np.array([0 if c is None else np.clip(c / enough, floor, 1) for c in coherence])


@node(dims=("cue",))
def trusted_weights(weights: Array, reliability: Array) -> Array:
    """Each cue's weight times its reliability, scaled to sum to 1.

    Parameters
    ----------
    weights : ndarray (cue), float32
        Non-negative weights that sum to 1.
    reliability : ndarray (cue), float32
        In [0, 1].

    Returns
    -------
    trusted_weights : ndarray (cue), float32
        They sum to 1.
    """
    trusted = weights * reliability
    return trusted / trusted.sum() if trusted.any() else weights


@node(dims=())
def depth_clarity(cell_features: Array, cell_contacts: Array, *, enough: Positive = 0.5) -> float:
    """Depth's reliability: whether its foreground is bounded by steps, as objects are.

    It is 1 if the mean depth step along the outline is at least `enough` times the mean pop-out
    inside it, and lower for a slope.

    Parameters
    ----------
    cell_features : ndarray (cell, feature), float32
        Lab, then values in [0, 1].
    cell_contacts : ndarray (cell, neighbor, contact), int32
        A neighbour's number, and the length of the shared edge.
    enough : float, above 0
        The step that counts in full, against the height.

    Returns
    -------
    depth_clarity : ndarray (), float32
        In [0, 1].
    """
    inside, depth = cell_features[:, STANDING] > 0.5, cell_features[:, DEPTH]
    neighbors, lengths = np.moveaxis(cell_contacts, 2, 0)
    outline = lengths * (inside[:, None] & ~inside[neighbors])
    if not outline.any():
        return 0.0
    step = np.average(np.abs(depth[:, None] - depth[neighbors]), weights=outline)
    return float(min(1, step / (enough * cell_features[inside, HEIGHT].mean())))


@node(dims=(), gather=CUES)
def depth_influence(distances: Mapping[str, Array], weights: Array, depth_clarity: Array) -> float:
    """Depth's weight in region growing: `depth_clarity`, less if its cue is weighted down.

    Parameters
    ----------
    distances : dict of ndarray (region, other_region)
        Each cue's distances, in [0, 1].
    weights : ndarray (cue), float32
        Non-negative weights that sum to 1.
    depth_clarity : ndarray (), float32
        In [0, 1].

    Returns
    -------
    depth_influence : ndarray (), float32
        In [0, 1].
    """
    if "depth" not in distances:
        return 0.0
    built_in = {cue: distance for cue, distance in distances.items() if cue in WITH_VIEWS}
    default = tuned_weights(built_in)[list(built_in).index("depth")]
    return float(depth_clarity * min(1, weights[list(distances).index("depth")] / default))


@node(dims=())
def structure(lab: Picture, *, scale: Positive = 0.03) -> float:
    """The ratio of the colour contrast between blocks of the picture to that within a block.

    It is about 1 or less for an even texture, such as a brick wall or noise, whatever its contrast.

    Parameters
    ----------
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    scale : float, above 0
        Half the width of a block, as a fraction of the long side.

    Returns
    -------
    structure : ndarray (), float32
        A ratio of distances in Lab.
    """
    blocks = tuple(max(2, round(side / (2 * scale * max(lab.shape)))) for side in lab.shape[:2])
    means = resize(lab, blocks)
    within = np.sqrt(np.median(np.maximum(resize(lab**2, blocks) - means**2, 0).sum(axis=2)))
    between = np.linalg.norm(means - np.median(means, axis=(0, 1)), axis=2).max()
    return float(between / (within + 1e-3))
