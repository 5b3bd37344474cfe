"""The matching cost of each plane of disparity, over the views that can see it."""

import numpy as np

from lfgraph.nodes._kernels.jit import kernel

F, U = np.float32, np.uint64
HIDDEN_WEIGHT = F(0.15)  # weight of an occluded view; not 0, as the occlusion may be wrong
TINY = F(1e-4)
# Keys' cubic. Linear interpolation would smooth noise, and so favour half-pixel shifts.
CUBIC = F(-0.75)


@kernel
def z_buffer(disparity: np.ndarray, ranks: np.ndarray, down: float, across: float) -> np.ndarray:
    """Forward-warp `ranks` to the view at (down, across), keeping the largest at each pixel."""
    height, width = disparity.shape
    nearest = np.zeros_like(ranks)
    for y in range(height):
        for x in range(width):
            row, column = y + 0.5 - disparity[y, x] * down, x + 0.5 - disparity[y, x] * across
            if 0 <= row < height and 0 <= column < width:
                nearest[U(row), U(column)] = max(nearest[U(row), U(column)], ranks[y, x])
    return nearest


@kernel
def sweep(
    centres: np.ndarray,
    views: np.ndarray,
    positions: np.ndarray,
    planes: np.ndarray,
    hidden_below: np.ndarray,
    scale: float,
    top: int,
    bottom: int,
) -> np.ndarray:
    """The cost volume (y, x, plane) of some rows: the mean over views of e / (e + scale).

    e is the absolute difference between a shifted view (view, y, x) and its entry in `centres`.
    Each view lies on a row, a column or a diagonal through the centre, and is interpolated along
    that line. `hidden_below` (view, y, x) is the first unoccluded plane at each pixel of each view.
    """
    count, height, width = views.shape
    costs = np.empty((bottom - top, width, len(planes)), F)
    totals, weights = np.empty((2, len(planes), width), F)
    for y in range(top, bottom):
        totals[:], weights[:] = 0, 0
        for view in range(count):
            down, across = np.sign(positions[view, 0]), np.sign(positions[view, 1])
            steps = max(abs(positions[view, 0]), abs(positions[view, 1]))
            for plane in range(len(planes)):
                whole = int(np.floor(-planes[plane] * steps))
                row, left = y + whole * down, whole * across
                start = max(-min(left - across, left + 2 * across), 0)
                stop = min(width - max(left - across, left + 2 * across), width)
                if min(row, row + down) < 0 or max(row, row + down) >= height or stop <= start:
                    continue
                part, first = F(-planes[plane] * steps - whole), start + left
                w0, w1, w2, w3 = _cubic_weights(part)
                tap0 = views[view, min(max(row - down, 0), height - 1), first - across :]
                tap1 = views[view, row, first:]
                tap2 = views[view, row + down, first + across :]
                tap3 = views[view, min(max(row + 2 * down, 0), height - 1), first + 2 * across :]
                nearer = int(part > 0.5)
                limit = hidden_below[view, row + nearer * down, first + nearer * across :]
                wanted, rank = centres[view, y, start:], np.uint8(plane)
                total, weight = totals[plane, start:], weights[plane, start:]
                for i in range(U(stop - start)):
                    seen = w0 * F(tap0[i]) + w1 * F(tap1[i]) + w2 * F(tap2[i]) + w3 * F(tap3[i])
                    error = abs(seen - F(wanted[i]))
                    share = HIDDEN_WEIGHT if rank < limit[i] else F(1)
                    total[i] += share * error / (error + F(scale))
                    weight[i] += share
        _means(totals, weights, costs[y - top])
    return costs


@kernel
def _means(totals: np.ndarray, weights: np.ndarray, costs: np.ndarray) -> None:
    """Normalise the costs. A plane outside every view gets the pixel's (neutral) mean cost."""
    count, width = totals.shape
    usual, mass = np.zeros(width, F), np.full(width, TINY)
    for plane in range(count):
        usual += totals[plane]
        mass += weights[plane]
    usual *= TINY / mass
    for plane in range(count):
        for x in range(width):
            totals[plane, x] = (totals[plane, x] + usual[x]) / (weights[plane, x] + TINY)
    for x in range(width):
        for plane in range(count):
            costs[x, plane] = totals[plane, x]


@kernel
def _cubic_weights(part: np.float32) -> tuple[np.float32, ...]:
    rest = F(1) - part
    w0, w3 = CUBIC * part * rest * rest, CUBIC * part * part * rest
    w1 = ((CUBIC + F(2)) * part - (CUBIC + F(3))) * part * part + F(1)
    return w0, w1, F(1) - w0 - w1 - w3, w3
