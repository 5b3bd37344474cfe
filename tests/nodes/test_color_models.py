"""Models against their formulas, computed pixel by pixel on a tiny picture."""

import cv2
import numpy as np
import pytest
from scenes import texture

from lfgraph.image.scaling import norm
from lfgraph.nodes.color_models import ft, hc, lc, sf
from lfgraph.nodes.pictures import lab
from lfgraph.nodes.regions import slic_regions
from lfgraph.nodes.segmentation import color_index, graph_regions


@pytest.fixture(params=range(3))
def picture(request):
    return texture(request.param, (16, 20))


def test_lc(picture):
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(int)
    assert np.allclose(lc(picture), norm(np.abs(grey[..., None] - grey.ravel()).sum(axis=2)))


def test_hc(picture):
    colors, index = lab(picture), color_index(picture)
    palette = np.array([colors[index == i].mean(axis=0) for i in range(index.max() + 1)])
    plain = np.array([np.linalg.norm(palette[index] - color, axis=2).sum() for color in palette])
    assert np.allclose(hc(colors, index, neighbors=0), norm(plain[index]), atol=1e-4)

    m, smoothed = round(len(palette) / 4), []
    for color in palette:
        distances = np.linalg.norm(palette - color, axis=1)
        nearest = np.argsort(distances)[:m]
        total = distances[nearest].sum()
        smoothed.append((total - distances[nearest]) @ plain[nearest] / ((m - 1) * total))
    assert np.allclose(hc(colors, index), norm(np.array(smoothed)[index]), atol=1e-4)


def test_sf(picture):
    colors = lab(picture).astype(float)
    regions = slic_regions(lab(picture), region_size=20)
    c = np.array([colors[regions == i].mean(axis=0) for i in range(regions.max() + 1)])
    p = np.array([np.argwhere(regions == i).mean(axis=0) for i in range(len(c))])

    def gaussian(exponent):
        return np.exp(exponent) / np.exp(exponent).sum()

    unique, spread = [], []
    for color, place in zip(c, p / 20, strict=True):
        in_color = np.sum((c - color) ** 2, axis=1)
        unique.append(in_color @ gaussian(-np.sum((p / 20 - place) ** 2, axis=1) / (2 * 0.25**2)))
        alike = gaussian(-in_color / (2 * 20**2))
        spread.append(alike @ np.sum((p / 20 - alike @ p / 20) ** 2, axis=1))
    s = norm(np.array(unique)) * np.exp(-6 * norm(np.array(spread)))
    expected = [
        gaussian(-(np.sum((c - colors[at]) ** 2, axis=1) + np.sum((p - at) ** 2, axis=1)) / 60) @ s
        for at in np.ndindex(16, 20)
    ]
    assert np.allclose(sf(lab(picture), elements=16).ravel(), norm(np.array(expected)), atol=1e-4)


def test_ft(picture):
    from scipy.ndimage import convolve

    binomial = np.outer(*[[1, 4, 6, 4, 1]] * 2)[..., None] / 256
    distance = np.linalg.norm(
        convolve(lab(picture), binomial, mode="mirror") - lab(picture).mean((0, 1)), axis=2
    )
    assert np.allclose(ft(lab(picture)), norm(distance), atol=1e-3)


def test_the_palette_covers_most_pixels_exactly():
    picture = texture(0, (60, 60))
    bins, index = (picture.astype(int) * 12 // 256) @ [144, 12, 1], color_index(picture)
    exact = sum(np.bincount(bins[index == i]).max() for i in range(index.max() + 1))
    assert 0.95 <= exact / bins.size < 0.96


def test_depth_cuts_what_colour_does_not():
    flat, depth = np.zeros((40, 60, 3), np.float32), np.zeros((40, 60), np.float32)
    depth[:, 30:] = 1
    assert graph_regions(flat).max() == 0
    regions = graph_regions(flat, depth)
    assert regions[0, 0] != regions[0, -1] and len(np.unique(regions[:, :25])) == 1
