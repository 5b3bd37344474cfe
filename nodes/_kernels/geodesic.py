"""Shortest paths between all regions."""

import numpy as np

from lfgraph.nodes._kernels.jit import kernel

F, U = np.float32, np.uint64
BLOCK = 64  # source regions processed together, one per SIMD lane


@kernel
def shortest_paths(
    starts: np.ndarray, targets: np.ndarray, lengths: np.ndarray, reach: float
) -> np.ndarray:
    """All-pairs geodesic distances between regions, capped at `reach`.

    The graph is in CSR form. Alternating Bellman-Ford sweeps converge in a few rounds, because
    regions are numbered in raster order.
    """
    count = len(starts) - 1
    result = np.empty((count, count), F)
    paths = np.empty((count, BLOCK), F)
    changed = np.empty(count, np.bool_)
    for first in range(0, count, BLOCK):
        sources = min(BLOCK, count - first)
        paths[:], changed[:] = reach, False
        for lane in range(sources):
            paths[first + lane, lane], changed[first + lane] = 0, True
        while changed.any():
            for turn in range(2 * count):
                region = turn if turn < count else 2 * count - 1 - turn
                if changed[region]:
                    changed[region] = False
                    for edge in range(starts[region], starts[region + 1]):
                        target = targets[edge]
                        changed[target] |= _shorten(paths, region, target, lengths[edge])
        for region in range(count):
            for lane in range(sources):
                result[region, first + lane] = paths[region, lane]
    return result


@kernel
def _shorten(paths: np.ndarray, source: int, target: int, length: float) -> bool:
    gained = False
    for lane in range(U(BLOCK)):
        path, old = paths[U(source), lane] + F(length), paths[U(target), lane]
        paths[U(target), lane] = min(path, old)
        gained |= path < old
    return gained
