"""What `multicue` adds to the paper: cues that count as far as they can be believed, and growth."""

import numpy as np
import pytest
from scenes import disc, texture
from skimage import data

import lfgraph
from lfgraph.evaluate.scores import score
from lfgraph.graphs import multicue
from lfgraph.scenes.rendering import render

FLOWS = ("focusing_flow_distance", "viewing_flow_distance")


def test_the_dark_end_of_an_object_is_kept_and_its_outline_is_true():
    y, x = np.indices((240, 320))
    mask = (np.hypot((y - 120) / 60, (x - 160) / 110) < 1) & (np.abs(y - 120) + 300 - x > 70)
    body = np.where(x[..., None] < 170, (220, 50, 40), (60, 75, 70))
    picture = np.uint8(np.where(mask[..., None], body, (70, 100, 80)) + texture(0, mask.shape) // 8)
    scene = lfgraph.scene_from_arrays(
        all_focus=picture, depth=np.uint8(np.where(mask, 200, y // 3))
    )
    assert np.sum(multicue().compute(scene, "mask") != mask) < 0.01 * mask.sum()


@pytest.mark.parametrize("seed", range(2))
def test_flows_find_a_camouflaged_object_when_depth_is_no_cue(seed):
    views, mask, _ = render(family="camouflaged", seed=seed, grid=5)
    scene, graph = lfgraph.scene_from_arrays(views=views), multicue().remove("depth_distance")
    with_flows, without = (
        score(one.compute(scene, cache=True), mask)["s_measure"]
        for one in (graph, graph.remove(*FLOWS))
    )
    assert with_flows > max(0.7, without + 0.2)


def test_a_cue_of_noise_counts_little_and_a_constant_one_not_at_all():
    def hiss(region_color):
        return np.random.default_rng(0).random(len(region_color))

    picture, depth, _ = disc(0, (200, 200))
    graph = multicue().add_cue(lfgraph.node(dims=("region",))(hiss), 1.0)
    scene = lfgraph.scene_from_arrays(all_focus=picture, depth=0 * depth)
    assert graph.compute(scene, "reliability") == pytest.approx([1, 0, 0.1], abs=0.1)


@pytest.mark.parametrize(
    ("weights", "side"), [({"depth": 0}, 0), ({"color": 0}, 1), ({"heat": 50}, 2)]
)
def test_the_weights_decide_which_object_is_grown(weights, side):
    y, x = np.indices((160, 320))
    red, near, warm = blobs = [np.hypot(y - 80, x - column) < 30 for column in (80, 160, 240)]
    picture = np.uint8(np.where(red[..., None], (200, 40, 40), 90) + texture(0, red.shape) // 8)

    def heat():
        return warm

    graph = multicue().add_cue(heat, 0).set("weights", **weights)
    found = graph.compute(lfgraph.scene_from_arrays(all_focus=picture, depth=near * 1.0), "mask")
    assert [found[blob].mean() > 0.7 for blob in blobs] == [at == side for at in range(3)]


@pytest.mark.parametrize(
    "picture", [data.brick(), data.grass(), texture(0, (200, 300), 0.3)], ids=range(3)
)
def test_an_even_texture_has_no_object(picture):
    found = lfgraph.detect(picture, graph="multicue")
    assert not found["mask"].any() and found["confidence"] == 0
    assert any("no salient object" in line for line in found.attrs["warnings"])
