"""Sums of geodesic similarity over a graph of regions."""

import numpy as np

from lfgraph.nodes._kernel import kernel

F, U = np.float32, np.uint64
FAR = F(1e6)
BLOCK = 64  # sources that are followed together, one to a vector lane
REACH = 6  # in σ; beyond it a similarity is under 2e-8


@kernel
def geodesic_areas(
    starts: np.ndarray,
    targets: np.ndarray,
    lengths: np.ndarray,
    on_border: np.ndarray,
    sigma: float,
) -> tuple[np.ndarray, np.ndarray]:
    """For each region, the sum of exp(-g²/2σ²) over all regions, and over those on the border.

    The graph is in compressed rows. Shortest paths come from Bellman-Ford sweeps in both
    directions, which settle in a few rounds because regions are numbered in reading order.
    """
    count = len(on_border)
    area, along_border = np.zeros(count), np.zeros(count)
    paths = np.empty((count, BLOCK), F)
    changed = np.empty(count, np.bool_)
    for first in range(0, count, BLOCK):
        sources = min(BLOCK, count - first)
        paths[:], changed[:] = FAR, False
        for lane in range(sources):
            paths[first + lane, lane], changed[first + lane] = 0, True
        while changed.any():
            for turn in range(2 * count):
                region = turn if turn < count else 2 * count - 1 - turn
                if changed[region]:
                    changed[region] = False
                    for edge in range(starts[region], starts[region + 1]):
                        target = targets[edge]
                        changed[target] |= _shorten(
                            paths, region, target, lengths[edge], REACH * sigma
                        )
        for region in range(count):
            for lane in range(sources):
                if paths[region, lane] < FAR:
                    similarity = np.exp(-((paths[region, lane] / sigma) ** 2) / 2)
                    area[first + lane] += similarity
                    along_border[first + lane] += similarity * on_border[region]
    return area, along_border


@kernel
def _shorten(paths: np.ndarray, source: int, target: int, length: float, reach: float) -> bool:
    gained = np.int32(0)
    for lane in range(U(BLOCK)):
        path, old = paths[U(source), lane] + F(length), paths[U(target), lane]
        shorter = (path < old) & (path < F(reach))
        paths[U(target), lane] = path if shorter else old
        gained += np.int32(shorter)
    return bool(gained)
