"""Grow region saliency into whole objects, with outlines on colour and depth edges."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from lfgraph.core.node import node
from lfgraph.image.scaling import high_end, norm, resize
from lfgraph.nodes._kernels.soft_cells import paint
from lfgraph.nodes.cells import BORDER, COLOR, DEPTH, PLACE, STANDING
from lfgraph.nodes.dims import (
    INPUT_PLANE,
    Array,
    Count,
    InnerShare,
    NonNegative,
    PerRegion,
    Picture,
    Plane,
    Positive,
    Shape,
    Share,
)
from lfgraph.nodes.fusion import CUES
from lfgraph.nodes.random_walk import random_walker, soft_seeds
from lfgraph.nodes.regions import region_means

LEAST_STRUCTURE = 1.3
SAMPLES = 256  # cells sampled for the appearance model
LEAK = 1e-3  # the least conductance, across the strongest edge
DEPTH_STEP = 0.04  # the depth difference at which conductance falls to 1/e
ADDED_STEP = 0.1  # the same for the weighted evidence of added cues


@node(dims=("cell",), gather=CUES)
def cell_evidence(
    distances: Mapping[str, Array],
    region_saliency: PerRegion,
    regions: Plane,
    cells: Plane,
    cell_features: Array,
    depth_influence: Array,
    structure: Array,
    added_evidence: Plane | None = None,
    *,
    depth_gain: Share = 0.8,
    floor: NonNegative = 0.25,
) -> Array:
    """Each cell's foreground evidence: the regions' saliency, blended with its depth pop-out.

    The blend's weight is `depth_gain` times `depth_influence`. Pop-out is first multiplied by
    `floor` plus the saliency, and by a centre bias. Added cues are then blended in by their weight.
    A uniform texture in which no other cue has contrast gives no evidence.

    Parameters
    ----------
    distances : dict of ndarray (region, other_region)
        Each cue's distances, in [0, 1].
    region_saliency : ndarray (region), float32
        Each region's saliency, in [0, 1].
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.
    cells : ndarray (y, x), int32
        Each pixel's cell.
    cell_features : ndarray (cell, feature), float32
        Lab, then values in [0, 1].
    depth_influence : ndarray (), float32
        In [0, 1].
    structure : ndarray (), float32
        A ratio of distances in Lab.
    added_evidence : ndarray (y, x), float32, optional
        The weighted evidence of the cues that were added, in [0, 1].
    depth_gain : float, in [0, 1]
        The greatest weight of prominence in the blend.
    floor : float, 0 or more
        A constant added to the regions' saliency.

    Returns
    -------
    cell_evidence : ndarray (cell), float32
        In [0, 1].
    """
    other_cues = (distance for cue, distance in distances.items() if cue != "color")
    if structure < LEAST_STRUCTURE and not any(distance.any() for distance in other_cues):
        return np.zeros(len(cell_features))
    sample = np.s_[::2, ::2]
    own, count = cells[sample].ravel(), len(cell_features)
    salient = np.bincount(own, region_saliency[regions[sample]].ravel(), count) / np.maximum(
        np.bincount(own, minlength=count), 1
    )
    evidence = _with_depth(salient, cell_features, depth_gain * depth_influence, floor)
    if added_evidence is None or not added_evidence.any():
        return evidence
    added = region_means(added_evidence, cells)
    return _to_one((1 - added.max()) * evidence + added)


@node(dims=("cell",))
def grown(
    cell_evidence: Array,
    cell_features: Array,
    cell_contacts: Array,
    depth_influence: Array,
    cells: Plane | None = None,
    added_evidence: Plane | None = None,
    *,
    rounds: Count = 2,
    likeness: Share = 0.8,
    threshold: InnerShare = 0.35,
    tie: Positive = 90.0,
    center_bias: NonNegative = 2.0,
) -> Array:
    """The whole object, grown from the evidence by an appearance model and a random walk.

    Each round predicts the last result from colour, depth and position by kernel regression. That
    prediction is blended into the evidence by up to `likeness`, according to the variance that it
    explains. A random walk on the cells follows, in which those above `threshold` are soft
    foreground seeds, and the rest soft background seeds. Added cues count as depth does, in the
    model and on the walk's edges, and weaken the centre bias by their weight.

    Parameters
    ----------
    cell_evidence : ndarray (cell), float32
        In [0, 1].
    cell_features : ndarray (cell, feature), float32
        Lab, then values in [0, 1].
    cell_contacts : ndarray (cell, neighbor, contact), int32
        A neighbour's number, and the length of the shared edge.
    depth_influence : ndarray (), float32
        In [0, 1].
    cells : ndarray (y, x), int32, optional
        Each pixel's cell. It is needed with `added_evidence`.
    added_evidence : ndarray (y, x), float32, optional
        The weighted evidence of the cues that were added, in [0, 1].
    rounds : int, 1 or more
        The rounds of modelling and walking.
    likeness : float, in [0, 1]
        The greatest weight of the appearance model in the blend.
    threshold : float, in [0, 1]
        The evidence that separates foreground from background seeds; strictly between 0 and 1.
    tie : float, above 0
        The total seed weight, if every cell were a full seed.
    center_bias : float, 0 or more
        How fast evidence falls with the squared distance from the centre.

    Returns
    -------
    grown : ndarray (cell), float32
        In [0, 1].
    """
    if not np.ptp(cell_evidence):
        return np.zeros(len(cell_evidence))
    added = np.zeros(len(cell_evidence))
    if added_evidence is not None and cells is not None:
        added = region_means(added_evidence, cells)
    alike, every = _likenesses(cell_features, depth_influence, added)
    edges, weights = _cell_graph(cell_features, cell_contacts, depth_influence, added)
    center_bias *= 1 - float(added.max())
    result = cell_evidence
    share = tie / len(result)
    quiet_border = cell_features[:, BORDER] * (cell_evidence < 0.25)
    for _ in range(rounds):
        expected = np.clip(alike @ result[::every], 0, 1)
        explained = max(0, 1 - np.var(result - expected) / np.var(result))
        # A small object has few cells, so the class imbalance is partly corrected.
        odds = (result.mean() / (1 - result.mean())) ** 0.6
        look = expected / (expected + odds * (1 - expected))
        evidence = cell_evidence + likeness * min(1, 2 * explained) * (look - cell_evidence)
        evidence = _to_one(evidence * _centrality(cell_features, center_bias))
        foreground, background = soft_seeds(evidence, threshold)
        background = background / 2 + 0.4 * quiet_border
        probability = random_walker(edges, weights, share * foreground, share * background)
        result = norm(expit(8 * (norm(probability) - 0.5))).astype(np.float32)
        if not result.any():
            return cell_evidence
    return result


@node(dims=INPUT_PLANE, name="saliency")
def outlined(
    grown: Array,
    cells: Plane,
    cell_features: Array,
    cell_contacts: Array,
    lab: Picture,
    depth_influence: Array,
    input_shape: Shape,
    depth: Plane | None = None,
    added_evidence: Plane | None = None,
) -> Array:
    """The map at the input's size. Each pixel averages nearby cells, weighted by similarity.

    Parameters
    ----------
    grown : ndarray (cell), float32
        In [0, 1].
    cells : ndarray (y, x), int32
        Each pixel's cell.
    cell_features : ndarray (cell, feature), float32
        Lab, then values in [0, 1].
    cell_contacts : ndarray (cell, neighbor, contact), int32
        A neighbour's number, and the length of the shared edge.
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    depth_influence : ndarray (), float32
        In [0, 1].
    input_shape : (int, int)
        The input's height and width, in pixels.
    depth : ndarray (y, x), float32, optional
        Nearness in [0, 1]; all 0 if it is flat.
    added_evidence : ndarray (y, x), float32, optional
        The weighted evidence of the cues that were added, in [0, 1].

    Returns
    -------
    saliency : ndarray (input_y, input_x), float32
        The map, in [0, 1].
    """
    nothing = np.zeros(cells.shape, np.float32)
    depth, added = (nothing if plane is None else plane for plane in (depth, added_evidence))
    centres = cell_features[:, PLACE] * cells.shape - 0.5
    means = np.column_stack([cell_features[:, :4], region_means(added, cells), centres])
    across = np.sqrt(len(grown) / cells.size)  # one over a cell's width
    steps = [depth_influence / DEPTH_STEP / 4, 1 / ADDED_STEP, 2 * across, 2 * across]
    scales = np.array([*_color_scales(cell_features), *steps], np.float32)
    neighbors = np.ascontiguousarray(cell_contacts[..., 0])
    painted = paint(grown, cells, neighbors, means.astype(np.float32), lab, depth, added, scales)
    gain = np.sqrt(input_shape[0] / len(cells))  # an enlarged outline stays about as sharp
    steeper = resize(0.5 + np.float32(max(gain, 1)) * (painted - 0.5), input_shape)
    return np.clip(steeper, 0, 1, out=steeper)


def _with_depth(
    evidence: Array, features: Array, share: Array | float, floor: float = 0.25
) -> Array:
    """The evidence, blended by `share` with the cells' prominence in depth."""
    standing = _to_one(features[:, STANDING] * (floor + evidence) * _centrality(features, 3))
    return _to_one(evidence + share * (standing - evidence))


def _to_one(values: Array) -> Array:
    return np.minimum(values / (high_end(values) + 1e-6), 1)


def _centrality(features: Array, strength: float) -> Array:
    return np.exp(-strength * np.square(features[:, PLACE] - 0.5).sum(axis=1))


def _color_scales(features: Array) -> Array:
    """Scales for L, a and b, relative to the picture's spread, which is small in a dark one."""
    return np.array([0.6, 1, 1]) * 6 / (np.sqrt(features[:, COLOR].var(axis=0).sum()) + 2)


def _likenesses(features: Array, depth_influence: Array, added: Array) -> tuple[Array, int]:
    """The weights of a kernel regression of all cells on every nth cell, and that n."""
    columns = (
        features[:, COLOR] * _color_scales(features),
        features[:, [DEPTH, STANDING]] * depth_influence,
        features[:, PLACE] / 0.6,
        added[:, None] / ADDED_STEP / 2,
    )
    points, every = np.hstack(columns, dtype=np.float32), max(1, len(features) // SAMPLES)
    squares = np.square(points).sum(axis=1)
    weights = points @ (-2 * points[::every].T)
    weights += squares[::every]
    weights += squares[:, None] + 1
    np.reciprocal(weights * weights * weights, out=weights)
    return np.divide(weights, weights.sum(axis=1, keepdims=True), out=weights), every


def _cell_graph(
    features: Array, contacts: Array, depth_influence: Array, added: Array
) -> tuple[tuple[Array, Array], Array]:
    """The pairs of adjacent cells, and edge weights that fall with colour and depth differences."""
    own, place = np.nonzero(contacts[..., 0] > np.arange(len(contacts))[:, None])
    other, length = contacts[own, place].T
    steps = features[own, :4] - features[other, :4]
    color = np.linalg.norm(steps[:, COLOR], axis=1)
    edge = color / (color.mean() + 0.5) + depth_influence * np.abs(steps[:, DEPTH]) / DEPTH_STEP
    edge = edge + np.abs(added[own] - added[other]) / ADDED_STEP
    return (own, other), length / length.mean() * (np.exp(-edge) + LEAK)
