"""The random walk on the 4-connected grid of pixels (Grady 2006; Tang 2015, Eq. 8 to 14)."""

from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from lfgraph.core.node import node
from lfgraph.nodes.dims import Array, NonNegative, Picture, Plane, Positive
from lfgraph.nodes.regions import region_means

LEAK = 1e-6  # on every edge, or a walled-in pixel makes the system singular; 1e-4 crosses walls


@node(dims=("axis", "y", "x"), sizes={"axis": 2})
def conductance(
    lab: Picture,
    color_index: Plane,
    depth: Plane,
    *,
    alpha: Positive = 0.1,
    beta: NonNegative = 0.1,
) -> Array:
    """How freely heat passes from each pixel to the one below, and to the right (Eq. 8).

    Parameters
    ----------
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    color_index : ndarray (y, x), int32
        Each pixel's number in the palette, from 0.
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    alpha : float, above 0
        The root of the step at which conductance falls to 1/e.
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
    """The steady heat, when the seeds are held at 1 and the ground at 0.

    Parameters
    ----------
    conductance : ndarray (axis, y, x), float32
        In (0, 1]: to the pixel below, and to the one on the right.
    seeds : ndarray (y, x), bool
        True where the walk is held at 1.
    ground : ndarray (y, x), bool
        True where the walk is held at 0.

    Returns
    -------
    walk : ndarray (y, x), float32
        The steady heat, in [0, 1].
    """
    return steady_heat(conductance, seeds, ground & ~seeds)


def steady_heat(
    conductance: Array,
    hot: Array,
    cold: Array,
    warming: Array | float = 0,
    cooling: Array | float = 0,
) -> Array:
    """Solve the Dirichlet problem. Besides being held `hot` or `cold`, a pixel may be tied
    to 1 and to 0 by the conductances `warming` and `cooling`."""
    if not (hot.any() or np.any(warming)):
        return np.zeros(hot.shape)
    # Free pixels are numbered in the order of elimination.
    order = _dissection(*hot.shape)
    order = order[~(hot | cold).ravel()[order]]
    number = np.full(hot.shape, -1, np.int32)
    number.ravel()[order] = np.arange(len(order))

    diagonal = np.zeros(hot.shape) + warming + cooling
    inflow = np.zeros(hot.shape) + warming
    rows, columns, values = [], [], []
    for ties, ends in zip(conductance, (np.s_[:-1, :], np.s_[:, :-1]), strict=True):
        weight = ties[ends].astype(np.float64) + LEAK
        others = tuple(slice(1, None) if part.stop else part for part in ends)
        for one, other in ((ends, others), (others, ends)):
            diagonal[one] += weight
            inflow[one] += weight * hot[other]
            free = (number[one] >= 0) & (number[other] >= 0)
            rows.append(number[one][free])
            columns.append(number[other][free])
            values.append(-weight[free])
    heat = hot.astype(np.float64)
    if len(order):
        entries = (np.concatenate(values), (np.concatenate(rows), np.concatenate(columns)))
        system = sparse.csc_array(entries, (len(order),) * 2) + sparse.diags_array(
            diagonal.ravel()[order]
        )
        factors = splu(system.tocsc(), "NATURAL", 0, options={"SymmetricMode": True}, panel_size=4)
        heat.ravel()[order] = factors.solve(inflow.ravel()[order])
    return np.clip(heat, 0, 1)


@lru_cache(maxsize=4)
def _dissection(height: int, width: int) -> Array:
    """Nested dissection: each half of the grid before the line between them, and so on down.

    On a grid this fills the factors less than SuperLU's own orderings, and costs less to find.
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
