"""The region adjacency graph and the random walker, against their definitions."""

import numpy as np
import pytest

from lfgraph.nodes.random_walk import random_walker
from lfgraph.nodes.regions import adjacency


@pytest.mark.parametrize("seed", range(3))
def test_adjacency_sums_over_neighbouring_pixels(seed):
    random = np.random.default_rng(seed)
    regions, plane = random.integers(0, 6, (7, 9)), random.random((7, 9))
    lengths, steps = np.zeros((2, 6, 6))
    for one in np.ndindex(7, 9):
        for other in np.ndindex(7, 9):
            if np.abs(np.subtract(one, other)).sum() == 1 and regions[one] != regions[other]:
                lengths[regions[one], regions[other]] += 1
                steps[regions[one], regions[other]] += abs(plane[one] - plane[other])
    assert np.array_equal(adjacency(regions).toarray(), lengths)
    assert np.allclose(adjacency(regions, plane).toarray(), steps)


def test_a_walk_on_a_path_is_the_gamblers_ruin():
    edges, ties = (np.arange(8), np.arange(1, 9)), np.eye(9)
    assert np.allclose(random_walker(edges, np.ones(8), ties[-1], ties[0]), np.arange(1, 10) / 10)


@pytest.mark.parametrize("is_ordered", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_walk_on_any_graph_solves_its_laplacian(seed, is_ordered):
    random = np.random.default_rng(seed)
    one, other = random.integers(0, 40, (2, 90))  # in either direction, and some pairs twice
    edges = one[one != other], other[one != other]
    weights, (foreground, background) = random.random(len(edges[0])), random.random((2, 40))
    ties = np.zeros((40, 40))
    np.add.at(ties, edges, weights)
    laplacian = np.diag((ties + ties.T).sum(axis=1)) - ties - ties.T
    expected = np.linalg.solve(laplacian + np.diag(foreground + background), foreground)
    found = random_walker(edges, weights, foreground, background, is_ordered=is_ordered)
    assert np.allclose(found, expected)
