"""Disparity, distance, their scores and the synthetic aperture, against known answers."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image
from scenes import cli, disc, save, texture, write_views

import lfgraph
from lfgraph.core.notes import collect_notes
from lfgraph.evaluate.compare_disparities import score_disparities
from lfgraph.evaluate.disparity_scores import disparity_scores
from lfgraph.graphs import scene_graph, with_products
from lfgraph.nodes._filters import cost_volume
from lfgraph.nodes.object_location import enlarged
from lfgraph.nodes.refocus import lens_blur
from lfgraph.nodes.view_geometry import epipolar_images
from lfgraph.scenes.layers import NOMINAL_SIDE, Layer
from lfgraph.scenes.rendering import rendered

SIDE, FAR, NEAR = 96, -0.4, 1.1
INPUT_PLANE = ("input_y", "input_x")


def nearest():
    """The map is the depth."""
    return with_products(scene_graph().add(lfgraph.wire(enlarged, values="depth")))


def fork(seed, grid=5):
    """A block with a prong of 3 px, before a wall. Disparities are FAR and NEAR."""
    wall, front = (texture(seed + n, (SIDE, SIDE), 1.3).astype(np.float32) for n in (0, 50))
    shape = np.zeros((SIDE, SIDE), np.float32)
    shape[50:80, 28:68] = shape[18:50, 46:49] = 1
    layers = [
        Layer(wall * 0.6, np.ones_like(shape), FAR * NOMINAL_SIDE / SIDE, False),
        Layer(front * 0.6 + np.float32([100, 40, 0]), shape, NEAR * NOMINAL_SIDE / SIDE, True),
    ]
    return rendered(layers, grid)


@pytest.fixture(scope="module")
def known():
    return fork(0)


@pytest.fixture(scope="module")
def scene(known):
    return lfgraph.scene_from_arrays(views=known.views, true_disparity=known.disparity, name="a")


@pytest.mark.parametrize("seed", range(3))
def test_disparity_is_sharp_at_the_outline_and_on_a_thin_part(seed):
    views, mask, truth = fork(seed)
    views = np.rot90(views, seed)  # the order of the files must not matter
    full, coarse = scene_graph().compute(views, "full_disparity", "coarse_disparity")
    outline = cv2.morphologyEx(np.uint8(mask), cv2.MORPH_GRADIENT, np.ones((5, 5))) > 0
    assert np.mean(abs(full - truth)[outline] > 0.2) < 0.1
    assert np.mean(abs(coarse - truth)[outline] > 0.2) < 0.3  # the flows' median alone has more
    assert np.median(full[22:46, 47]) == pytest.approx(NEAR, abs=(NEAR - FAR) / 10)
    assert disparity_scores(full, truth)["badpix"] < 4


def test_each_size_has_its_own_pixels(scene, known):
    full, small = scene_graph().compute(scene, "full_disparity", "disparity", size=SIDE // 2)
    assert np.median(abs(full - known.disparity)) < 0.02
    assert np.median(abs(2 * small - known.disparity[::2, ::2])) < 0.02


@pytest.mark.parametrize("part", [np.s_[2:3], np.s_[:, 2:3], np.s_[2:4, 2:4]])
def test_a_row_a_column_and_four_views_are_swept(known, part):
    graph = scene_graph().set("view_axes", order="+y+x")
    found = graph.compute(known.views[part], "full_disparity")
    assert np.mean(abs(found - known.disparity) > 0.2) < 0.06


def test_strips_join_without_a_seam(scene, monkeypatch):
    whole = scene_graph().compute(scene, "full_disparity")
    monkeypatch.setattr(cost_volume, "MOST_COSTS", SIDE * SIDE * 8)
    assert np.mean(abs(scene_graph().compute(scene, "full_disparity") - whole) > 0.02) < 0.005


def test_noise_without_parallax_has_flat_depth():
    noise = np.random.default_rng(0).integers(0, 6, (3, 3, 48, 64, 3), np.uint8)
    assert not scene_graph().compute(texture(0) // 2 + noise, "full_depth").any()


@pytest.mark.parametrize(("other", "order"), [(4, "+y+x"), (0, "+y-x"), (0, "auto")])
def test_a_pair_is_matched_whichever_eye_comes_first(known, other, order):
    graph = nearest().set("view_axes", order=order)
    pair = np.array([[known.views[2, 2], np.roll(known.views[2, other], 2, axis=0)]])
    with collect_notes() as notes:
        full, coarse, seen = graph.compute(
            pair, "full_disparity", "coarse_disparity", "view_saliency"
        )
    assert np.mean(abs(full - 2 * known.disparity) > 1) < 0.04
    assert np.median(coarse[known.mask]) > 1 > 0 > np.median(coarse[~known.mask])
    moved = np.roll(known.mask, (2, 2 - other), (0, 1))
    assert np.mean((seen[0, 1] > 0.5)[52:] != moved[52:]) < 0.04
    assert any("swapped" in line for line, _ in notes) == (order == "auto")


@pytest.mark.parametrize("dims", [("y", "x"), INPUT_PLANE])
def test_a_replaced_disparity_is_scored_and_makes_the_map_and_the_products(scene, known, dims):
    wrong = np.where(np.arange(SIDE) < 40, 3, 1) * np.ones((SIDE, 1), np.float32)

    @lfgraph.node(dims=dims)
    def mine(views):
        return wrong if dims == INPUT_PLANE else wrong[::2, ::2] / 2

    graph = nearest().replace("disparity", mine)
    found = lfgraph.detect(scene, graph=graph, size=SIDE // 2)
    far_from_step = abs(np.arange(SIDE) - 40) > 4
    assert np.allclose(found["disparity"][:, far_from_step], wrong[:, far_from_step], atol=1e-3)
    for name in ("saliency", "depth"):
        assert np.allclose(found[name][:, far_from_step], wrong[:, far_from_step] == 3, atol=0.01)
    assert float(found["focus_disparity"]) == pytest.approx(3, abs=1e-3)
    scores = lfgraph.score(graph.bind(lfgraph.open_dataset([scene]), size=SIDE // 2))
    expected = 100 * np.mean((wrong - known.disparity)[15:-15, 15:-15] ** 2)
    assert scores["mse_100"].values == pytest.approx([expected], rel=0.05)


def test_a_supplied_or_pinned_depth_takes_precedence_over_disparity(known):
    ramp = np.linspace(0, 1, SIDE, dtype=np.float32)[:, None] * np.ones(SIDE, np.float32)
    assert np.array_equal(scene_graph().pin("depth", ramp).compute(known.views, "full_depth"), ramp)
    both = lfgraph.scene_from_arrays(views=known.views, depth=ramp)
    assert np.allclose(scene_graph().compute(both, "full_depth"), ramp, atol=0.01)


def test_scores_follow_the_definitions_of_hci():
    truth = np.zeros((40, 50))
    found = truth + 9  # the border does not count
    found[15:25, 15:35] = np.repeat([0, 0.02, 0.05, 0.1, 3], 4)
    expected = {"badpix": 40, "badpix_003": 60, "badpix_001": 80, "badpix_2px": 20}
    assert disparity_scores(found, truth) == pytest.approx(expected | {"mse_100": 180.258})
    truth[:, 31:], found[:, 15:19] = np.inf, np.nan
    assert disparity_scores(found, truth)["badpix"] == 50
    assert disparity_scores(np.eye(20), np.zeros((20, 20)))["badpix"] == pytest.approx(5)


def test_a_data_set_has_the_scores_that_its_truths_allow(scene, known):
    picture, depth, mask = disc(0)
    masked = lfgraph.scene_from_arrays(all_focus=picture, depth=depth, mask=mask, name="b")
    graph = nearest().sweep("full_disparity", reach=[1, 2], smoothness=[1.0, 30.0])
    scores = lfgraph.score(graph.bind(lfgraph.open_dataset([scene, masked]))).compute()
    assert scores["badpix"].sel(scene="b").isnull().all() and np.isnan(scores["mae"].sel(scene="a"))
    summary = lfgraph.summarize(scores, resamples=5).sel(statistic="value")
    assert np.allclose(summary["badpix"].unstack(), scores["badpix"].sel(scene="a"))
    assert summary["badpix"].sel(reach=2, smoothness=1) < summary["badpix"].sel(
        reach=1, smoothness=30
    )
    assert np.allclose(summary["mae"], scores["mae"].sel(scene="b"))
    alone = lfgraph.score(nearest().bind(scene), scene["true_disparity"])["badpix"]
    assert float(alone) == float(scores["badpix"].sel(scene="a", reach=2, smoothness=1))


def test_a_run_writes_metres_and_is_scored_beside_a_folder(known, tmp_path, run, out):
    folder = write_views(tmp_path / "hci/fork", known.views)
    save(folder / "gt_disp_lowres.pfm", known.disparity)
    (folder / "parameters.cfg").write_text(
        "[intrinsics]\nfocal_length_mm = 100\nsensor_size_mm = 35\n"
        f"image_resolution_x_px = {SIDE}\nimage_resolution_y_px = {SIDE}\n"
        "[extrinsics]\nbaseline_mm = 60\nfocus_distance_m = 5\n"
    )
    run(nearest(), tmp_path / "hci", write=["disparity", "distance"])
    metres = 1 / (1000 * 35 * known.disparity / (60 * 100 * SIDE) + 1 / 5)
    assert np.median(abs(np.asarray(Image.open(out / "distance/fork.pfm")) / metres - 1)) < 0.01

    theirs = save(tmp_path / "theirs/fork.pfm", known.disparity + np.float32(0.1)).parent
    scores = score_disparities([out, theirs]).sel(scene="fork")
    assert scores["badpix"][0] < 4 and scores["mse_100"][1] == pytest.approx(1)
    printed = json.loads(cli("eval", out, "--json").stdout)["methods"]
    assert printed[out.name]["badpix"] == pytest.approx(float(scores["badpix"][0]))
    table = cli("eval", theirs, "--disparity", "--masks", tmp_path / "hci").stdout
    assert "BadPix(0.07)" in table and "100.000" in table
    (theirs / "fork.pfm").unlink(), save(theirs / "fork.png", np.uint8(known.mask))
    with pytest.raises(lfgraph.InputError, match="floats"):
        score_disparities(theirs, tmp_path / "hci")


def test_flow_vectors_follow_the_walk(scene):
    graph = scene_graph().set("view_indices", span=3).set("focal_planes", slices=3)
    vectors, positions = graph.compute(scene, "viewing_flow_vectors", "view_positions")
    of_wall = np.median(vectors[:-1, :, :20], axis=(1, 2))
    assert np.allclose(of_wall, -FAR * np.diff(positions, axis=0), atol=0.1)
    assert np.isnan(vectors[-1]).all()
    graph = graph.add(lfgraph.nodes.flow_cues.focusing_flow)
    vectors, mean = graph.compute(scene, "focusing_flow_vectors", "focusing_flow")
    assert np.allclose(np.linalg.norm(vectors[:-1], axis=-1).mean(axis=0), mean, atol=1e-5)


def test_epipolar_images_of_data_arrays(known):
    bound = scene_graph().bind(known.views.swapaxes(0, 1)[::-1])
    across, down = epipolar_images(bound["view_grid"], bound["view_axes"])
    assert across.dims == ("y", "view", "x", "channel") and across.chunks
    assert np.array_equal(down[40], known.views[:, 2, :, 40])


@pytest.mark.parametrize("error", [0, 1])
def test_a_blurred_background_takes_no_colour_from_the_object(error):
    _, _, mask = disc(0, (200, 240))
    picture = np.where(mask[..., None], np.uint8([255, 0, 0]), texture(0, mask.shape) * [0, 1, 1])
    depth = cv2.erode(np.float32(mask), None, iterations=error)  # it may miss the outline
    blurred = lens_blur(np.uint8(picture), depth, focus=1, aperture=2)
    assert np.array_equal(blurred[depth > 0], picture[depth > 0])
    assert blurred[~mask, 0].max() <= 25 * error
    assert blurred[~mask, 1].std() < picture[~mask, 1].std() / 2


def test_a_point_of_light_becomes_a_disc_by_its_depth():
    picture = np.zeros((200, 200, 3), np.uint8)
    picture[100, 100] = 255
    for depth, aperture, radius in ((0, 2, 8), (0.5, 2, 4), (0, 1, 4), (0, 0, 0.56)):
        blurred = lens_blur(picture, np.full((200, 200), depth, np.float32), 1, aperture)[..., 0]
        assert np.sum(blurred > blurred.max() / 1.5) == pytest.approx(np.pi * radius**2, rel=0.2)


@pytest.mark.parametrize("kind", ["portrait", "pair"])
def test_any_scene_with_depth_is_refocused(known, kind):
    picture, inner = known.views[2, 2], np.s_[56:74, 34:62]
    parts = {"all_focus": picture, "depth": np.uint8(known.mask) * 200}
    scene = lfgraph.scene_from_arrays(
        **(parts if kind == "portrait" else {"left": picture, "right": known.views[2, 4]})
    )
    planes = {"depth": [0, 1]} if kind == "portrait" else {"disparity": [2 * FAR, 2 * NEAR]}
    far, near = lfgraph.refocus(scene, aperture=2, **planes).mean(("s", "t")).values
    found = nearest().set("refocused", aperture=2).compute(scene, "refocused")
    for focused, sharp, soft in (
        (far, np.s_[:12], inner),
        (near, inner, np.s_[:12]),
        (found, inner, np.s_[:12]),
    ):
        error = abs(focused - picture.astype(float))
        assert error[sharp].mean() < 2 and error[soft].mean() > 8


def test_a_narrow_aperture_uses_fewer_views(scene, known):
    pinhole, wide = (
        nearest().set("refocused", aperture=a).compute(scene, "refocused") for a in (0, 1)
    )
    assert np.array_equal(pinhole, known.views[2, 2]) and wide[:12].std() < pinhole[:12].std() / 1.5


def test_refocus_says_what_it_lacks(scene):
    picture, depth, _ = disc(0)
    with_depth = lfgraph.scene_from_arrays(all_focus=picture, depth=depth)
    for given, planes, words in (
        (picture, {}, "no depth"),
        (with_depth, {"disparity": 1}, "give depth="),
        (with_depth, {"aperture": -1}, "aperture"),
        (scene, {"depth": 1}, "disparity="),
    ):
        with pytest.raises(lfgraph.InputError, match=words):
            lfgraph.refocus(given, **planes)


def test_pens_has_few_bad_pixels_and_true_metres(data):
    scene = lfgraph.open_scene(data / "hci/pens")
    found, metres = scene_graph().compute(scene, "full_disparity", "distance")
    truth = scene["true_disparity"].values
    assert disparity_scores(found, truth)["badpix"] < 4.6
    assert np.median(abs(metres * (1000 * 35 * truth / (42 * 100 * 512) + 1 / 7.9) - 1)) < 0.002


def test_the_motorcycle_has_few_bad_pixels_and_true_metres(data):
    scene = lfgraph.open_scene(data / "stereo/motorcycle")
    found, metres = scene_graph().compute(scene, "full_disparity", "distance")
    truth = scene["true_disparity"].values
    assert disparity_scores(found, truth)["badpix_2px"] < 6.6
    assert np.median(abs(metres * (truth + 32.778) / (0.193001 * 999.421) - 1)) < 0.005
