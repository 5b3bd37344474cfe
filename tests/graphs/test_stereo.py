import cv2
import numpy as np
import pytest
from scenes import compute, disc, save, texture

import lfgraph
from lfgraph.evaluate.scores import score
from lfgraph.graphs import multicue, stereo, tang2015
from lfgraph.nodes import object_location
from lfgraph.nodes.color_models import COLOR_MODELS
from lfgraph.nodes.random_walk import pixel_walk
from lfgraph.nodes.saved_maps import saved_map
from lfgraph.recipes.recipe import Recipe
from lfgraph.scenes.motorcycle import motorcycle_pair
from lfgraph.scenes.rendering import render


@pytest.fixture(scope="module")
def scene():
    picture, depth, mask = disc(1, (90, 120))
    return lfgraph.scene_from_arrays(all_focus=picture, depth=depth, mask=mask)


@pytest.mark.parametrize("seed", range(5))
def test_the_walk_matches_a_dense_solve(seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(2, 14, 2))
    conductance = np.exp(-20 * random.random((2, *shape)))
    hot, cold = np.zeros((2, *shape), bool)
    hot[-1, -1] = cold[0, 0] = True
    warming, cooling = random.random((2, *shape)) * 1e-3 * (seed % 2)

    laplacian = np.zeros((*shape, *shape))
    for axis, y, x in np.ndindex(2, *shape):
        other = (y + 1 - axis, x + axis)
        if other[0] < shape[0] and other[1] < shape[1]:
            laplacian[(y, x, *other)] = laplacian[(*other, y, x)] = -(
                conductance[axis, y, x] + 1e-6
            )
    laplacian = laplacian.reshape(hot.size, -1)
    laplacian += np.diag((warming + cooling).ravel() - laplacian.sum(axis=1))
    free = ~(hot | cold).ravel()
    expected = np.linalg.solve(
        laplacian[free][:, free], (warming.ravel() - laplacian @ hot.ravel())[free]
    )
    assert np.allclose(
        pixel_walk(conductance, hot, cold, warming, cooling).ravel()[free], expected, atol=1e-6
    )


def test_salient_depth_does_not_underflow_far_from_the_centre():
    patch, depth = np.zeros((2, 3001, 3))
    patch[[0, 1], 1], depth[[0, 1], 1] = 1, (0.2, 0.8)
    expected = (0.2 / np.e + 0.8) / (1 / np.e + 1)
    assert object_location.salient_depth(patch > 0, depth) == pytest.approx(expected)


def test_the_published_stages(scene):
    names = (
        "color_saliency",
        "depth",
        "salient_depth",
        "fused_saliency",
        "seeds",
        "ground",
        "walk",
    )
    color, depth, salient, fused, seeds, ground, walk = compute(tang2015(), scene, *names)
    mask = scene["mask"].values > 0
    assert np.allclose(fused, color * np.exp(-np.abs(depth - salient) / 0.09), atol=1e-6)
    assert 1 <= seeds.sum() <= 5 and mask[seeds].all() and ground.sum() == 4
    assert (walk[seeds] == 1).all() and not walk[ground].any()
    assert score(walk, mask)["s_measure"] > 0.95


@pytest.mark.parametrize("offset", [(0, 0), (100, 3), (-100, -3)])
def test_disparity_needs_no_range_and_no_rectifying(offset):
    scene = motorcycle_pair()
    truth = scene["true_disparity"].values
    left, right = np.asarray(scene.frames["views"])
    right = cv2.warpAffine(right, np.column_stack([np.eye(2), offset]), right.shape[1::-1])
    found = compute(
        stereo(), lfgraph.scene_from_arrays(left=left, right=right), "disparity", size=741
    )
    partner = np.arange(741) - truth + offset[0]
    seen = (partner >= 0) & (partner < 741)  # hidden pixels count here, so the bound is looser
    assert np.isfinite(found).all() and np.mean(np.abs(found + offset[0] - truth)[seen] > 2) < 0.1


@pytest.mark.parametrize("as_pair", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_two_objects_at_different_depths_are_both_found(as_pair, seed):
    views, mask, disparity = render(side=240, objects=2, seed=seed)
    parts = {"left": views[3, 3], "right": views[3, 6]} if as_pair else {"views": views}
    saliency = compute(stereo(), lfgraph.scene_from_arrays(**parts), "saliency")
    assert min(saliency[disparity == level].mean() for level in np.unique(disparity[mask])) > 0.7
    assert saliency[~mask].mean() < 0.1


def test_one_wrong_patch_of_colour_does_not_ruin_the_improved_graph(scene):
    wrong = 0.5 * (scene["mask"].values > 0)
    wrong[5:20, 5:20] = 1
    published, ours = (
        score(
            compute(graph().pin("color_saliency", wrong), scene, "saliency"), scene["mask"].values
        )
        for graph in (tang2015, stereo)
    )
    assert published["s_measure"] < 0.5 and ours["s_measure"] > 0.9


@pytest.mark.parametrize("graph", [tang2015, stereo])
def test_without_usable_depth_the_map_is_the_colour_models(graph):
    picture = disc(0)[0]
    unrelated = texture(5, (64, 80))
    for parts in (
        {"all_focus": picture},
        {"left": picture, "right": picture},
        {"left": picture, "right": unrelated},
    ):
        color, saliency = compute(
            graph(), lfgraph.scene_from_arrays(**parts), "color_saliency", "saliency"
        )
        assert color.any() and np.allclose(saliency, color)


@pytest.mark.parametrize("model", COLOR_MODELS)
def test_every_model_fills_the_slot(scene, model):
    saliency = compute(Recipe("stereo", color_model=model).build(), scene, "saliency")
    assert score(saliency, scene["mask"].values)["s_measure"] > 0.85


def test_saved_maps_fill_the_slot_or_are_a_cue(scene, tmp_path):
    save(
        tmp_path / "Scene.BMP", cv2.resize(scene["mask"].values * 200, (240, 180), interpolation=0)
    )
    in_slot = Recipe("tang2015", color_model=str(tmp_path)).build()
    assert np.array_equal(compute(in_slot, scene, "color_saliency"), scene["mask"])
    as_cue = multicue().add_cue(lfgraph.wire(saved_map, "theirs", folder=str(tmp_path)), 1)
    before = as_cue.bind(scene)["saliency"].data.name
    save(tmp_path / "Scene.BMP", texture(0)[..., 0])
    assert as_cue.bind(scene)["saliency"].data.name != before
    (tmp_path / "Scene.BMP").unlink()
    with pytest.raises(lfgraph.InputError, match="no map for scene"):
        as_cue.bind(scene)
