"""The random walker (Grady 2006), on any graph and on the grid of pixels (Tang 2015, Eq. 8-14)."""

from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from lfgraph.core.node import node
from lfgraph.nodes._kernels import envelope
from lfgraph.nodes.dims import Array, NonNegative, Picture, Plane, Positive
from lfgraph.nodes.regions import region_means

# Added to every edge, or an isolated pixel would make the system singular. 1e-4 would leak across
# object boundaries.
LEAK = 1e-6
_NEIGHBORS = ((np.s_[:-1, :], np.s_[1:, :]), (np.s_[:, :-1], np.s_[:, 1:]))  # below, and right


@node(dims=("axis", "y", "x"), sizes={"axis": 2})
def conductance(
    lab: Picture,
    color_index: Plane,
    depth: Plane,
    *,
    alpha: Positive = 0.1,
    beta: NonNegative = 0.1,
) -> Array:
    """The weights of the edges from each pixel to the one below and to the right (Eq. 8).

    Parameters
    ----------
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    color_index : ndarray (y, x), int32
        Each pixel's number in the palette, from 0.
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    alpha : float, above 0
        A weight falls to 1/e at a difference of `alpha` squared.
    beta : float, 0 or more
        The weight of colour against depth.

    Returns
    -------
    conductance : ndarray (axis, y, x), float32
        In (0, 1]: to the pixel below, and to the one on the right.
    """
    quantized = region_means(lab, color_index).astype(np.float32)[color_index]
    of_depth, of_color = (steps / (steps.max() or 1) for steps in map(_steps, (depth, quantized)))
    return np.exp(-(of_depth + beta * of_color) / alpha**2)


def _steps(feature: Array) -> Array:
    feature = np.atleast_3d(feature)
    steps = np.zeros((2, *feature.shape[:2]), np.float32)
    for axis, part in enumerate((steps[0, :-1], steps[1, :, :-1])):
        change = np.diff(feature, axis=axis)
        part[:] = np.sqrt(np.einsum("yxc,yxc->yx", change, change))
    return steps


@node()
def walk(conductance: Array, seeds: Plane, ground: Plane) -> Array:
    """The probability that a random walk from each pixel reaches `seeds` before `ground`.

    Parameters
    ----------
    conductance : ndarray (axis, y, x), float32
        In (0, 1]: to the pixel below, and to the one on the right.
    seeds : ndarray (y, x), bool
        The foreground seeds, whose probability is fixed at 1.
    ground : ndarray (y, x), bool
        The background seeds, whose probability is fixed at 0.

    Returns
    -------
    walk : ndarray (y, x), float32
        In [0, 1].
    """
    return pixel_walk(conductance, seeds, ground & ~seeds)


def random_walker(
    edges: tuple[Array, ...],
    weights: Array,
    foreground: Array,
    background: Array,
    *,
    is_ordered: bool = False,
) -> Array:
    """The probability that a walk from each vertex reaches the foreground before the background.

    `edges` lists each pair of vertices once. `foreground` and `background` are the weights that tie
    each vertex to the two labels. With L the Laplacian, the result solves
    (L + diag(foreground + background)) x = foreground. `is_ordered` says that the vertices are
    numbered in an order of elimination with little fill-in. Otherwise they should be in raster
    order, as superpixels are.
    """
    (one, other), count = edges, len(foreground)
    degree = np.bincount(one, weights, count) + np.bincount(other, weights, count)
    diagonal, x = degree + foreground + background, foreground.astype(np.float64)
    if not is_ordered:
        below = np.maximum(one, other, dtype=np.intp), np.minimum(one, other, dtype=np.intp)
        envelope.solve(diagonal, *below, -weights.astype(np.float64), x)
        return x
    rows, columns = (np.concatenate([*ends, np.arange(count)]) for ends in (edges, edges[::-1]))
    entries = np.concatenate([-weights, -weights, diagonal])
    factors = splu(
        sparse.csc_array((entries, (rows, columns)), (count, count)),
        permc_spec="NATURAL",
        diag_pivot_thresh=0,
        panel_size=4,
        options={"SymmetricMode": True},
    )
    return factors.solve(x)


def soft_seeds(evidence: Array, threshold: float) -> tuple[Array, Array]:
    """Foreground and background seed weights, from evidence in [0, 1] and a threshold.

    Each weight rises linearly from 0 at `threshold` to 1 at its end of the range.
    """
    excess = evidence - threshold
    return np.maximum(excess, 0) / (1 - threshold), np.maximum(-excess, 0) / threshold


def pixel_walk(
    conductance: Array,
    ones: Array,
    zeros: Array,
    foreground: Array | float = 0,
    background: Array | float = 0,
) -> Array:
    """`random_walker` on the 4-connected grid, with the pixels `ones` and `zeros` as hard seeds."""
    if not (ones.any() or np.any(foreground)):
        return np.zeros(ones.shape)
    free = _dissection(*ones.shape)
    free = free[~(ones | zeros).ravel()[free]]
    number = np.full(ones.shape, -1, np.int32)
    number.ravel()[free] = np.arange(len(free))

    to_one, to_zero = np.zeros(ones.shape) + foreground, np.zeros(ones.shape) + background
    starts, ends, weights = [], [], []
    for along, (one, other) in zip(conductance, _NEIGHBORS, strict=True):
        weight = along[one].astype(np.float64) + LEAK
        # An edge to a hard seed is a soft seed.
        for pixel, neighbor in ((one, other), (other, one)):
            to_one[pixel] += weight * ones[neighbor]
            to_zero[pixel] += weight * zeros[neighbor]
        is_free = (number[one] >= 0) & (number[other] >= 0)
        starts.append(number[one][is_free])
        ends.append(number[other][is_free])
        weights.append(weight[is_free])
    probability = ones.astype(np.float64)
    if len(free):
        probability.ravel()[free] = random_walker(
            (np.concatenate(starts), np.concatenate(ends)),
            np.concatenate(weights),
            to_one.ravel()[free],
            to_zero.ravel()[free],
            is_ordered=True,
        )
    return np.clip(probability, 0, 1)


@lru_cache(maxsize=4)
def _dissection(height: int, width: int) -> Array:
    """The pixels in nested dissection order: recursively, both halves before their separator.

    On a grid this causes less fill-in than SuperLU's own orderings, and is faster to compute.
    """
    orders: dict[tuple[int, int], Array] = {}

    def order(rows: int, columns: int) -> Array:
        if (rows, columns) not in orders:
            if rows * columns <= 2:
                parts = [(np.arange(rows)[:, None] * width + np.arange(columns)).ravel()]
            elif rows > columns:
                cut = rows // 2
                after = order(rows - cut - 1, columns) + (cut + 1) * width
                parts = [order(cut, columns), after, cut * width + np.arange(columns)]
            else:
                cut = columns // 2
                after = order(rows, columns - cut - 1) + cut + 1
                parts = [order(rows, cut), after, cut + width * np.arange(rows)]
            orders[rows, columns] = np.concatenate(parts)
        return orders[rows, columns]

    return order(height, width)
