"""The union-find loop of graph-based segmentation."""

import numpy as np

from lfgraph.nodes._kernels.jit import kernel


@kernel
def merge(
    ends: np.ndarray, lengths: np.ndarray, order: np.ndarray, count: int, k: float, smallest: int
) -> np.ndarray:
    """Merge components along the edges in `order`, then absorb those smaller than `smallest`."""
    parent, size, limit = np.arange(count), np.ones(count, np.int64), np.full(count, k)
    for is_cleaning in (False, True):
        for edge in order:
            a, b = _root(parent, ends[edge, 0]), _root(parent, ends[edge, 1])
            if is_cleaning:
                joins = min(size[a], size[b]) < smallest
            else:
                joins = lengths[edge] <= min(limit[a], limit[b])
            if joins and a != b:
                a, b = (a, b) if size[a] >= size[b] else (b, a)
                parent[b] = a
                size[a] += size[b]
                limit[a] = lengths[edge] + k / size[a]
    number = np.cumsum(parent == np.arange(count)) - 1
    labels = np.empty(count, np.int32)
    for pixel in range(count):
        labels[pixel] = number[_root(parent, pixel)]
    return labels


@kernel
def _root(parent: np.ndarray, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item
