"""The steps of Zhang 2017, each against its formula."""

import numpy as np
import pytest
from scenes import compute, disc, off_centre, texture
from scipy import sparse
from scipy.sparse.csgraph import shortest_path
from skimage.filters import threshold_otsu
from skimage.measure import label

import lfgraph
from lfgraph.evaluate.scores import score
from lfgraph.graphs import dilf, multicue, zhang2017
from lfgraph.image.scaling import norm
from lfgraph.nodes import fusion, location
from lfgraph.nodes.fusion import otsu
from lfgraph.nodes.refinement import saturated_product
from lfgraph.recipes.recipe import GRAPHS


@pytest.fixture(scope="module", params=range(3))
def stages(request):
    picture, depth, _ = disc(request.param, (150, 210))
    picture = picture // 2 + texture(9, (150, 210), 5) // 2
    scene = lfgraph.scene_from_arrays(all_focus=picture, depth=depth)
    names = list(multicue().bind(scene).data_vars)
    return dict(zip(names, compute(multicue(), scene, *names), strict=True))


def test_regions_are_connected_and_of_about_the_size_asked(stages):
    regions = stages["regions"]
    assert label(regions + 1, connectivity=1).max() == regions.max() + 1
    assert 300 < regions.size / (regions.max() + 1) < 550


def test_fusion_is_equation_1(stages):
    places, total = stages["centroids"], 0
    for cue, weight in zip(("color", "depth"), (0.54, 0.33) * stages["reliability"], strict=True):
        feature = stages["lab" if cue == "color" else "depth"]
        means = np.array(
            [np.atleast_1d(feature[stages["regions"] == i].mean(0)) for i in range(len(places))]
        )
        distance = np.abs(means[:, None] - means).sum(axis=2)
        implicit = np.exp(-np.sum((places[:, None] - places) ** 2, axis=2) / (2 * (2 / 3) ** 2))
        explicit = np.exp(-np.hypot(*(places - 0.5).T) / 2) * (0.75 + stages["standing"] / 4)
        total = total + weight * explicit * np.sum(implicit * distance / distance.max(), axis=1)
    assert np.allclose(stages["fusion"], norm(total), atol=1e-3)


def edges(stages, most_hops):
    near = (stages["hops"] > 0) & (stages["hops"] <= most_hops)
    return (near | np.outer(stages["on_border"], stages["on_border"])) & ~np.eye(
        len(near), dtype=bool
    )


def test_boundary_connectivity_follows_all_shortest_paths(stages):
    floor, sigma, _ = stages["scales"]
    linked = np.nonzero(edges(stages, 1))
    lengths = np.maximum(stages["dissimilarity"][linked] - floor, 0).astype(float)
    assert (lengths == 0).any()  # such an edge is still an edge
    similarity = np.exp(
        -(shortest_path(sparse.csr_array((lengths + 1e-12, linked))) ** 2) / (2 * sigma**2)
    )
    expected = similarity[:, stages["on_border"]].sum(axis=1) / np.sqrt(similarity.sum(axis=1))
    assert np.allclose(stages["boundary_connectivity"], expected, atol=1e-3)


def test_refinement_1_solves_equation_5(stages):
    c, front = stages["boundary_connectivity"] * (1 - stages["standing"]), stages["foreground"]
    behind = np.where(c > 3, 5000, 5 * (1 - np.exp(-(c**2) / 2)))
    w = np.exp(-(stages["dissimilarity"] ** 2) / (2 * stages["scales"][2] ** 2))
    w = (w + 0.1 * np.exp(-stages["color_distance"] / 2)) * edges(stages, 2)
    expected = np.linalg.solve(np.diag(w.sum(axis=1) + front + behind) - w, front)
    assert np.allclose(stages["optimized"], expected, atol=1e-4)


def test_refinement_2_is_manifold_ranking(stages):
    linked = edges(stages, 2)
    w = np.zeros(linked.shape)
    w[linked] = np.exp(-10 * norm(stages["dissimilarity"][linked]))
    kernel = np.linalg.inv(np.diag(w.sum(axis=1)) - 0.99 * w) * ~np.eye(len(w), dtype=bool)
    assert np.allclose(stages["ranked"], norm(kernel @ stages["optimized"]), atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_otsu_splits_as_scikit_image_does(seed):
    values = np.random.default_rng(seed).gamma(2, 20, 300).astype(int)
    assert otsu(values) == threshold_otsu(values)


def test_the_printed_location_prior_is_the_other_way_round():
    corner, background = np.array([[0.1, 0.1]] * 2), np.array([1.0, 0.0])
    bias = np.exp(-np.hypot(0.4, 0.4) / 2)
    assert location.location(corner, background) == pytest.approx([bias, 1])
    assert location.printed_location(corner, background) == pytest.approx([1, bias])


def test_the_papers_weights(small):
    stack = small.views[0]
    with_views = lfgraph.scene_from_arrays(views=small.views)
    tuned = np.divide([0.5, 0.17, 0.1, 0.1], 0.87)
    assert compute(multicue(), with_views, "weights") == pytest.approx(tuned)
    paper = multicue().replace("weights", fusion.weights)
    assert compute(paper, with_views, "weights") == pytest.approx([0.5, 0.17, 0.23, 0.1])
    without = lfgraph.scene_from_arrays(focal_stack=stack)
    assert compute(multicue(), without, "weights") == pytest.approx([0.54, 0.33, 0.13])


def test_the_demo_scene_is_found_and_its_background_slice_is_behind():
    scene = lfgraph.demo_scene()
    mask = scene["mask"].values > 0
    saliency, background, regions = compute(multicue(), scene, "saliency", "background", "regions")
    assert score(saliency, mask)["s_measure"] >= 0.9
    assert background[regions][mask].mean() < 0.3 < 0.6 < background[regions][~mask].mean()


@pytest.mark.parametrize("graph", [zhang2017, dilf])
def test_the_variants_find_it_too(graph):
    scene = off_centre(grid=3)
    assert score(compute(graph(), scene, "saliency"), scene["mask"].values)["s_measure"] > 0.75


@pytest.mark.parametrize("name", sorted(GRAPHS.keys() - {"semantic"}))
@pytest.mark.parametrize("level", [0, 255])
def test_a_flat_scene_gives_an_empty_map(name, level):
    views = np.full((3, 3, 20, 33, 3), level, np.uint8)
    for parts in (
        {"views": views},
        {"focal_stack": views[0]},
        {"left": views[0, 0], "right": views[0, 0]},
    ):
        if name == "lfs" and "left" in parts:  # it needs a focal stack
            continue
        assert not compute(GRAPHS[name](), lfgraph.scene_from_arrays(**parts), "saliency").any()


@pytest.mark.parametrize("name", sorted(GRAPHS.keys() - {"semantic"}))
@pytest.mark.parametrize("shape", [(16, 16), (16, 900), (333, 17)])
def test_any_shape_gives_a_map_in_range(name, shape):
    frames = np.array([texture(seed, shape) for seed in range(4)])
    for parts in (
        {"views": frames.reshape(2, 2, *shape, 3)},
        {"focal_stack": frames[..., 0]},
        {"views": frames[None, : 3 if name == "lfs" else 2]},  # a pair gives it no focal stack
    ):
        saliency = compute(GRAPHS[name](), lfgraph.scene_from_arrays(**parts), "saliency")
        assert saliency.shape == shape and 0 <= saliency.min() <= saliency.max() <= 1


def test_the_strict_graph_ends_in_the_plain_product(small):
    scene = lfgraph.scene_from_arrays(all_focus=small.views[2, 2], depth=small.disparity)
    first, second, strict = compute(zhang2017(), scene, "optimized", "ranked", "region_saliency")
    assert np.allclose(strict, norm(first * second))


def test_one_highlight_does_not_leave_the_object_grey():
    first = np.array([0.0] * 20 + [0.5] * 10 + [0.8])
    assert saturated_product(first, np.ones(31)).tolist() == [0] * 20 + [1] * 11


@pytest.mark.parametrize("radius", [5, 8, 20])
@pytest.mark.parametrize("shape", [(72, 96), (200, 260)])
@pytest.mark.parametrize("graph", [multicue, zhang2017])
def test_refinement_never_turns_a_map_inside_out(graph, shape, radius):
    mask = np.hypot(*(np.indices(shape) - np.array(shape)[:, None, None] * 0.3)) < radius
    picture = np.where(mask[..., None], (200, 30, 30), (60, 110, 70)) + texture(0, shape) // 8
    scene = lfgraph.scene_from_arrays(all_focus=picture.astype(np.uint8), depth=mask / 1)
    saliency = compute(graph().set("regions", region_size=800), scene, "saliency")
    assert saliency[mask].mean() > saliency[~mask].mean() + 0.4
