"""Shortest paths between all regions, by the Snowball algorithm (Planken et al. 2012)."""

import numpy as np

from lfgraph.nodes._kernels.jit import kernel


@kernel
def shortest_paths(paths: np.ndarray, reach: float) -> None:
    """Turn a symmetric matrix of edge lengths into one of geodesic distances, in place.

    Lengths and distances are capped at `reach`, which also stands for no edge. Regions are numbered
    in raster order, so eliminating them from the last adds few edges.
    """
    for last in range(len(paths) - 1, 0, -1):  # join each region's earlier neighbours through it
        for neighbor in range(last):
            if paths[last, neighbor] < reach:
                _shorten(paths[neighbor], paths[last], paths[last, neighbor], neighbor)
    for region in range(len(paths)):  # every path to an earlier region now starts with such an edge
        paths[region, region] = 0
        edges = paths[region, :region].copy()
        for neighbor in range(region):
            if edges[neighbor] < reach:
                _shorten(paths[region], paths[neighbor], edges[neighbor], region)
        for earlier in range(region):
            paths[earlier, region] = paths[region, earlier]


@kernel
def _shorten(own: np.ndarray, other: np.ndarray, step: float, count: int) -> None:
    for target in range(np.uint64(count)):
        own[target] = min(own[target], step + other[target])
