"""What `multicue` adds to the paper: cues that count as far as they can be believed, and growth."""

import numpy as np
import pytest
from scenes import disc, texture
from skimage import data

import lfgraph
from lfgraph.evaluate.scores import score
from lfgraph.graphs import multicue
from lfgraph.nodes.regions import region_means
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


def hidden_bar():
    """A red disc that stands out in depth, and a faint bar near a corner that only a cue knows."""
    picture, depth, _ = disc(0, (120, 160))
    bar = np.zeros(depth.shape, bool)
    bar[10:110, 9:31] = True
    return lfgraph.scene_from_arrays(all_focus=picture, depth=depth), bar


@pytest.mark.parametrize("salient", [None, "high"])
def test_the_true_mask_as_a_cue_counts_more_the_more_it_weighs(salient):
    scene, bar = hidden_bar()

    def truth():
        return bar

    graphs = [multicue().add_cue(truth, weight, salient=salient) for weight in (0, 0.2, 1, 5, 100)]
    scores = [score(graph.compute(scene), bar)["s_measure"] for graph in graphs]
    assert np.diff(scores).min() > -0.005 and scores[0] < 0.5 and scores[-1] > 0.97


@pytest.mark.parametrize("dims", [("y", "x"), ("region",)])
@pytest.mark.parametrize(("salient", "column"), [("high", 80), ("low", 240)])
def test_salient_says_which_end_of_a_cue_counts(salient, column, dims):
    y, x = np.indices((160, 320))
    blobs = {at: np.hypot(y - 80, x - at) < 40 for at in (80, 240)}
    values = 7.0 * blobs[80] - 7.0 * blobs[240]
    picture = np.uint8(90 + 60 * (values != 0)[..., None] + texture(0, values.shape) // 8)

    @lfgraph.node(dims=dims)
    def heat(regions):
        return values if dims == ("y", "x") else region_means(values, regions)

    for graph in (multicue(), lfgraph.graphs.zhang2017()):
        found = graph.add_cue(heat, 20, salient=salient).compute(picture, "mask")
        assert {at: found[blob].mean() > 0.5 for at, blob in blobs.items()} == {
            at: at == column for at in blobs
        }


def test_a_cue_without_weight_or_input_changes_nothing():
    scene, bar = hidden_bar()

    def truth():
        return bar

    def slant(view_grid):
        return view_grid.std(axis=(0, 1, 4))

    plain = multicue().compute(scene)
    idle = multicue().add_cue(truth, 0, salient="high").add_cue(slant, 1)
    assert idle.compute(scene) == pytest.approx(plain, abs=1e-4)
    removed = multicue().add_cue(truth, 9).remove("truth_distance")
    assert removed.compute(scene) == pytest.approx(plain, abs=1e-4)


def test_salient_is_refused_where_it_has_no_meaning():
    with pytest.raises(lfgraph.GraphError, match="one value for each pixel or region"):
        multicue().add_cue("lab", 1, salient="high")
    with pytest.raises(lfgraph.GraphError, match='"high", "low" or None'):
        multicue().add_cue("focus_index", 1, salient="bright")
