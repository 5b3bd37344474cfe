"""Semi-global matching (Hirschmüller 2008) on a volume of costs."""

import numpy as np

from lfgraph.nodes._kernels.jit import kernel

F, U = np.float32, np.uint64
BARRED = F(1e9)


@kernel
def best_planes(
    costs: np.ndarray, guide: np.ndarray, slope: float, jump: float, edge: float
) -> np.ndarray:
    """Each pixel's sub-pixel plane index, from costs (y, x, plane) aggregated along eight paths.

    A change of one plane between neighbours costs `slope` (P1), and a larger one `jump` (P2). Both
    are halved where the colours of `guide` (y, x, 3) differ by `edge`, summed over the channels.
    """
    height, width, count = costs.shape
    summed = np.zeros_like(costs)
    # Two rows of four paths, with a margin of one pixel and one plane on both sides.
    paths = np.full((2, 4, width + 2, count + 2), BARRED)
    lows = np.empty((2, 4, width + 2), F)
    for way in (1, -1):
        paths[..., 1:-1], lows[:] = 0, 0
        for step in range(height):
            y, now = step if way == 1 else height - 1 - step, step % 2
            for column in range(width):
                x = column if way == 1 else width - 1 - column
                for path in range(4):
                    dy, dx = (0, way) if path == 3 else (way, path - 1)
                    then, before = now if dy == 0 else 1 - now, x + 1 - dx
                    v, u = min(max(y - dy, 0), height - 1), min(max(x - dx, 0), width - 1)
                    contrast = F(0)
                    for channel in range(3):
                        contrast += abs(F(guide[y, x, channel]) - F(guide[v, u, channel]))
                    tie, low = F(edge) / (F(edge) + contrast), lows[then, path, before]
                    small, large, least = F(slope) * tie, low + F(jump) * tie, BARRED
                    old, new = paths[then, path, before], paths[now, path, x + 1]
                    for i in range(U(count)):
                        best = min(min(old[i], old[i + U(2)]) + small, old[i + U(1)], large)
                        value = costs[y, x, i] + best - low
                        new[i + U(1)] = value
                        summed[y, x, i] += value
                        least = min(least, value)
                    lows[now, path, x + 1] = least
    return _minima(summed)


@kernel
def _minima(summed: np.ndarray) -> np.ndarray:
    """Sub-pixel minima, by equiangular (V-shaped) fitting to the least cost and its neighbours."""
    found = np.empty(summed.shape[:2], F)
    for y, x in np.ndindex(*found.shape):
        own = summed[y, x]
        at = min(max(int(own.argmin()), 1), len(own) - 2)
        rise = 2 * (max(own[at - 1], own[at + 1]) - own[at])
        found[y, x] = at + min(max((own[at - 1] - own[at + 1]) / max(rise, 1e-6), -1), 1)
    return found
