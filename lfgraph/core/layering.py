"""A layered layout of a directed acyclic graph (Sugiyama, Tagawa and Toda 1981)."""

from collections.abc import Hashable, Mapping
from itertools import combinations, pairwise
from statistics import fmean
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.optimize import linprog

SWEEPS = 12
GAP = 12  # between neighbours in a layer
WEIGHTS = (2, 2, 5)  # of an edge with no, one or two waypoints at its ends

Point = tuple[float, int]  # the x of a centre, and the layer


class Layered(NamedTuple):
    """`routes` has, for each edge, its point in every layer from its source to its target."""

    places: dict[str, Point]
    routes: dict[tuple[str, str], list[Point]]


def layered(graph: nx.DiGraph, widths: Mapping[str, float]) -> Layered:
    layer: dict[Hashable, int] = dict(_layers(graph).items())
    # An edge gets a waypoint in each layer that it passes. Edges from one source share them.
    paths = {
        (a, b): [a, *((a, level) for level in range(layer[a] + 1, layer[b])), b]
        for a, b in graph.edges
    }
    proper = nx.DiGraph()
    proper.add_nodes_from(graph)
    for (source, _), path in paths.items():
        nx.add_path(proper, path)
        layer |= {point: level for level, point in enumerate(path, layer[source])}
    rows: list[list[Hashable]] = [[] for _ in range(max(layer.values(), default=-1) + 1)]
    for point in nx.dfs_preorder_nodes(proper):
        rows[layer[point]].append(point)
    xs = _positions(proper, _ordered(proper, rows), widths)
    return Layered(
        {name: (xs[name], layer[name]) for name in graph},
        {edge: [(xs[point], layer[point]) for point in path] for edge, path in paths.items()},
    )


def _layers(graph: nx.DiGraph) -> dict[str, int]:
    """Assign layers to minimise the total edge length: an integral LP (Gansner et al. 1993)."""
    if not graph.number_of_edges():
        return dict.fromkeys(graph, 0)
    lengths = nx.incidence_matrix(graph, oriented=True).T
    best = linprog(lengths.sum(axis=0), -lengths, -np.ones(lengths.shape[0]), method="highs-ds")
    levels = np.unique(np.rint(best.x), return_inverse=True)[1]
    return dict(zip(graph, levels.tolist(), strict=True))


def _ordered(graph: nx.DiGraph, rows: list[list[Hashable]]) -> list[list[Hashable]]:
    """Order each layer by barycentre sweeps, and keep the order with the fewest crossings."""
    tried = []
    for sweep in range(2 * SWEEPS):
        neighbors, step = (graph.succ, -1) if sweep % 2 else (graph.pred, 1)
        share: dict[Hashable, float] = {}
        rows = [row.copy() for row in rows]
        for row in rows[::step]:
            own = {point: (at + 0.5) / len(row) for at, point in enumerate(row)}
            keys = {p: fmean([share[n] for n in neighbors[p]] or [own[p]]) for p in row}
            row.sort(key=keys.__getitem__)
            share |= {point: (at + 0.5) / len(row) for at, point in enumerate(row)}
        crossings = sum(
            (share[a] - share[c]) * (share[b] - share[d]) < 0
            for row in rows
            for (a, b), (c, d) in combinations(graph.out_edges(row), 2)
        )
        tried.append((crossings, rows))
    return min(tried, key=lambda one: one[0])[1]


def _positions(
    graph: nx.DiGraph, rows: list[list[Hashable]], widths: Mapping[str, float]
) -> dict[Hashable, float]:
    """Assign x to minimise the edges' weighted horizontal lengths, which straightens long ones."""
    if not graph:
        return {}
    beside = nx.DiGraph()
    beside.add_nodes_from(graph)
    beside.add_edges_from(pair for row in rows for pair in pairwise(row))
    half = {point: widths[point] / 2 if isinstance(point, str) else 0 for point in graph}
    spans, gaps = (nx.incidence_matrix(one, oriented=True).T for one in (graph, beside))
    weights = [WEIGHTS[isinstance(a, tuple) + isinstance(b, tuple)] for a, b in graph.edges]
    lengths = sparse.eye_array(len(weights))
    best = linprog(  # over each point's x, and then each edge's length
        [*np.zeros(len(graph)), *weights],
        sparse.block_array([[spans, -lengths], [-spans, -lengths], [-gaps, None]]),
        [*np.zeros(2 * len(weights)), *(-half[a] - half[b] - GAP for a, b in beside.edges)],
    )
    return dict(zip(graph, best.x.tolist(), strict=False))
