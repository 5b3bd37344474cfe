"""The compiled and hand-tuned filters, each against a plain statement of its algorithm."""

import numpy as np
import pytest
from scenes import texture
from scipy.sparse import csgraph
from skimage.segmentation import felzenszwalb

from lfgraph.nodes._filters.guided import guided_filter
from lfgraph.nodes._filters.smoothing import domain_transform
from lfgraph.nodes._kernels.felzenszwalb import merge
from lfgraph.nodes._kernels.geodesic import shortest_paths


@pytest.mark.parametrize("seed", range(4))
def test_felzenszwalb_cuts_as_scikit_image_does(seed):
    picture = texture(seed, (30, 40)) / 255 + np.random.default_rng(seed).random((30, 40, 3)) / 99
    pixel = np.arange(1200).reshape(30, 40)
    pairs = [(pixel[:, 1:], pixel[:, :-1]), (pixel[1:], pixel[:-1])]
    pairs += [(pixel[1:, 1:], pixel[:-1, :-1]), (pixel[1:, :-1], pixel[:-1, 1:])]
    ends = np.concatenate([np.column_stack([a.ravel(), b.ravel()]) for a, b in pairs])
    lengths = np.linalg.norm(np.subtract(*picture.reshape(-1, 3)[ends.T]), axis=1)
    ours = merge(ends, lengths, np.argsort(lengths), 1200, 60 / 255, 12)
    theirs = felzenszwalb(picture, scale=60, sigma=0, min_size=12).ravel()
    assert 5 < ours.max() + 1 == theirs.max() + 1 == len(set(zip(ours, theirs, strict=True)))


@pytest.mark.parametrize("seed", range(3))
def test_the_domain_transform_is_gastals_recursive_filter(seed):
    guide, reach, tolerance = texture(seed, (20, 26)).astype(float), 6, 80
    plane = np.random.default_rng(seed).random((20, 26))
    expected = plane.copy()
    for index in (1, 2, 3):
        sigma = reach * np.sqrt(3) * 2 ** (3 - index) / np.sqrt(4**3 - 1)  # their Eq. 14
        for rows, colors in ((expected, guide), (expected.T, guide.swapaxes(0, 1))):
            distance = 1 + reach / tolerance * np.abs(np.diff(colors, axis=1)).sum(axis=2)
            keep = np.exp(-np.sqrt(2) / sigma) ** distance
            for x in range(1, rows.shape[1]):
                rows[:, x] = (1 - keep[:, x - 1]) * rows[:, x] + keep[:, x - 1] * rows[:, x - 1]
            for x in range(rows.shape[1] - 2, -1, -1):
                rows[:, x] = (1 - keep[:, x]) * rows[:, x] + keep[:, x] * rows[:, x + 1]
    assert np.allclose(domain_transform(plane, guide, reach, tolerance), expected, atol=1e-5)


@pytest.mark.parametrize("channels", [3, 4])
def test_the_guided_filter_averages_a_ridge_regression_in_each_window(channels):
    random, radius, epsilon = np.random.default_rng(channels), 2, 0.01
    guide, plane = (
        random.random((16, 18, channels), np.float32),
        random.random((16, 18), np.float32),
    )
    fits = np.zeros((16, 18, channels + 1))
    for y, x in np.ndindex(12, 14):
        colors, values = guide[y : y + 5, x : x + 5].reshape(25, -1), plane[y : y + 5, x : x + 5]
        design = np.vstack(
            [np.c_[colors, np.ones(25)], np.eye(channels, channels + 1) * np.sqrt(25 * epsilon)]
        )
        fits[y + 2, x + 2] = np.linalg.lstsq(design, np.r_[values.ravel(), np.zeros(channels)])[0]
    found = guided_filter(plane, guide, radius, epsilon)
    for y, x in np.ndindex(8, 10):
        expected = fits[y + 2 : y + 7, x + 2 : x + 7].mean(axis=(0, 1)) @ [*guide[y + 4, x + 4], 1]
        assert found[y + 4, x + 4] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("reach", [1.0, 100.0])
def test_geodesics_are_those_of_dijkstra(seed, reach):
    rng = np.random.default_rng(seed)
    edges = np.triu(rng.random((60, 60)) * (rng.random((60, 60)) < 0.06), 1).astype(np.float32)
    paths = np.where(edges + edges.T > 0, edges + edges.T, np.float32(reach))
    shortest_paths(paths, np.float32(reach))
    assert np.allclose(paths, np.minimum(csgraph.dijkstra(edges, directed=False), reach))
