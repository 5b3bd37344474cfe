"""Regression tests on real captures and public benchmarks. `pytest -s` prints the figures.

Settings were chosen on these same samples. So they guard against a loss, and are no fair test of
accuracy on other scenes. Each floor of S is about 0.005 under the figure in docs/results.md.
"""

import csv
from functools import cache

import cv2
import numpy as np
import pytest
from scenes import compute, load, save, write_views

import lfgraph
from lfgraph.evaluate.compare import as_dataset
from lfgraph.evaluate.scores import score
from lfgraph.experiments.variants import ending_at
from lfgraph.graphs import color_model, dilf, multicue, semantic, stereo, tang2015
from lfgraph.nodes.flow_cues import central_viewing_flow, focusing_flow, viewing_flow
from lfgraph.nodes.pictures import lab
from lfgraph.nodes.regions import region_means, slic_regions


def scored(graph, inputs, size=400, every=1):
    scenes = list(lfgraph.open_dataset(inputs).values())[::every]
    scores = {
        s.name: [score(compute(graph, s, "saliency", size=size), *s.frames["mask"])] for s in scenes
    }
    summary = lfgraph.summarize(as_dataset([""], scores), resamples=1)
    found = {
        name: round(summary[name].values[0, 0].item(), 3)
        for name in ("s_measure", "f", "max_f", "mae")
    }
    print(found)
    return found


@cache
def illum(data):
    stack = lfgraph.open_scene(data / "stacks/illum")["focal_stack"]
    return lfgraph.scene_from_arrays(
        focal_stack=stack.compute(), mask=load(data / "stacks/illum_masks/IMG_3620.PNG")
    )


def test_multicue_on_rgbd_gains_from_depth_and_from_refinement(data):
    whole = scored(multicue(), data / "rgbd")
    assert whole["s_measure"] >= 0.845 and whole["f"] >= 0.82 and whole["mae"] <= 0.076
    for lesser in (
        multicue().remove("depth_distance", "standing"),
        ending_at(multicue(), "foreground"),
    ):
        found = scored(lesser, data / "rgbd")
        assert (
            found["s_measure"] < whole["s_measure"]
            and found["f"] < whole["f"]
            and found["mae"] > whole["mae"]
        )


def test_multicue_on_focal_stacks(data):
    assert scored(multicue(), illum(data))["s_measure"] >= 0.9
    assert scored(multicue(), data / "stacks/lfsd")["s_measure"] >= 0.865


@pytest.mark.parametrize(
    "name", ["focus_illum_3620", "focus_lfsd_1", "views_antinous", "views_dinosaur", "views_flower"]
)
def test_flows_agree_with_the_reference(data, name):
    reference = np.load(data / f"flow_reference/{name}.npz")
    frames = reference["frames"]
    regions = slic_regions(lab(frames[len(frames) // 2]))
    flows = [(focusing_flow(frames), 0.9), (viewing_flow(frames, method="variational"), 0.99)]
    row = np.array([(0, at - len(frames) // 2) for at in range(len(frames))])
    for flow, least in flows + [(central_viewing_flow(frames, row), 0.85)] * name.startswith(
        "views"
    ):
        r = np.corrcoef([region_means(f, regions) for f in (flow, reference["mean_magnitude"])])[
            0, 1
        ]
        print(f"{r:.3f}", end=" ")
        assert r >= least


def test_disparity_of_views(data):
    found = compute(multicue(), lfgraph.open_scene(data / "views/antinous"), "disparity", size=512)
    wrong = np.mean(
        np.abs(found - load(data / "views/antinous/gt_disp_lowres.pfm"))[15:-15, 15:-15] > 0.07
    )
    print(wrong)
    assert wrong <= 0.12


@pytest.mark.parametrize(
    ("name", "order", "near"),
    [
        ("flower", "+x+y", (150, 128)),
        ("dinosaur", "+y+x", (150, 60)),
        ("antinous", "+y+x", (100, 200)),
    ],
)
def test_real_views_get_four_cues_and_their_axes(data, name, order, near):
    scene = lfgraph.open_scene(data / "views" / name)
    axes, depth, contrast = compute(multicue(), scene, "view_axes", "depth", "contrast")
    assert np.array_equal(
        axes, compute(multicue().set("view_axes", order=order), scene, "view_axes")
    )
    assert depth[near] > 0.7 and len(contrast) == 4 and contrast.any(axis=1).all()


def test_other_copies_of_a_light_field_give_its_map(data, tmp_path):
    original = lfgraph.open_scene(data / "views/dinosaur")
    views = original.light_field.values[:, :, 0]
    write_views(tmp_path / "turned", views[::-1].swapaxes(0, 1), "Dino {s}-{t}.bmp".format)
    mosaic = views.transpose(2, 0, 3, 1, 4).reshape(7 * 383, 7 * 552, 3) * np.uint16(257)
    copies = [
        lfgraph.open_scene(tmp_path / "turned"),
        lfgraph.open_scene(save(tmp_path / "deep.png", mosaic), layout="macropixels", grid=(7, 7)),
    ]
    expected = compute(multicue(), original, "saliency")
    assert expected[207, 83] > 0.5 > expected.mean()  # on the dinosaur, far from the centre
    for copy in copies:
        difference = np.abs(compute(multicue(), copy, "saliency") - expected).mean()
        print(difference)
        assert difference < 0.02


def test_lytro_files(data):
    scenes = lfgraph.open_dataset(data / "stacks/lytro")
    depth = compute(multicue(), scenes["IMG_0001-stk"], "depth")
    assert depth[-80:].mean() > depth[:80].mean() + 0.3  # a newspaper that slopes away
    for name, holds in (("IMG_0002-stk", "H.264"), ("IMG_0002-dm", "depth map but no picture")):
        with pytest.raises(lfgraph.InputError, match=holds):
            scenes[name]


@pytest.mark.parametrize(("dx", "dy"), [(0, 0), (100, 3), (-100, 3)])
def test_disparity_of_a_pair(data, dx, dy):
    folder = data / "stereo/motorcycle"
    left, right, truth, visible = (
        load(folder / n) for n in ("im0.png", "im1.png", "disp0GT.pfm", "mask0nocc.png")
    )
    right = np.pad(right, ((dy, 0), (100, 100), (0, 0)))[:497, 100 - dx : 841 - dx]
    found = compute(
        stereo(), lfgraph.scene_from_arrays(left=left, right=right), "disparity", size=741
    )
    partner = np.arange(741) - truth + dx
    wrong = np.mean(
        np.abs(found + dx - truth)[(visible == 255) & (partner >= 0) & (partner < 741)] > 2
    )
    print(wrong)
    assert wrong <= 0.06


def test_a_consumer_pair(data):
    disparity, depth = compute(
        stereo(), lfgraph.open_scene(data / "stereo/sugarshack.mpo"), "disparity", "depth", size=640
    )
    assert -108 < disparity.min() < disparity.max() < -96
    assert (
        depth[150:350, 150:320].mean() > depth[:60, 400:520].mean() + 0.3
    )  # the tree, and the wood behind


def test_the_stereo_graphs_and_dilf_on_rgbd(data):
    published = scored(tang2015(), data / "rgbd")
    assert published["s_measure"] >= 0.665 and published["max_f"] >= 0.65
    ours, smaller = (scored(stereo(), data / "rgbd", size) for size in (400, 256))
    assert ours["s_measure"] >= 0.798 and ours["mae"] <= 0.096
    assert abs(ours["s_measure"] - smaller["s_measure"]) < 0.02
    assert scored(dilf(), data / "rgbd")["s_measure"] >= 0.71


@pytest.mark.parametrize(
    ("name", "known"), [("rc", 0.677), ("ft", 0.456), ("sr", 0.5), ("gbmr", 0.677), ("bms", 0.679)]
)
def test_colour_models_on_ecssd(data, name, known):
    """A central blob beats some of these models, so a higher score is a fault too."""
    found = scored(color_model(name), data / "ecssd")["s_measure"]
    assert found == pytest.approx(known, abs=0.005)


def test_scores_match_pysodmetrics(data):
    scores = lfgraph.score_maps(data / "ecssd_published_maps/RC", data / "ecssd/masks")
    overall = lfgraph.summarize(scores).isel(method=0, statistic=0)
    with open(data / "ecssd_published_maps/RC_scores.csv") as file:
        rows = {row.pop("scene"): row for row in csv.DictReader(file)}
    assert len(rows) == 101
    for scene, row in rows.items():
        ours = overall if scene == "all" else scores.sel(scene=scene)
        assert {k: ours[k].item() for k in row} == pytest.approx(
            {k: float(v) for k, v in row.items()}, abs=1e-5
        )


def test_semantic(data):
    assert scored(semantic(), illum(data))["s_measure"] >= 0.9
    assert scored(semantic(), data / "stacks/lfsd")["s_measure"] >= 0.95
    rgbd = scored(semantic(), data / "rgbd")
    assert rgbd["s_measure"] >= 0.918 and rgbd["mae"] <= 0.033
    assert scored(semantic(), data / "ecssd", every=10)["s_measure"] >= 0.92


def test_cutouts_of_davis_have_close_outlines_and_opaque_insides(data):
    rows = []
    for file in sorted((data / "davis/images").iterdir()):
        truth = cv2.imread(str(data / f"davis/masks/{file.stem}.png"), cv2.IMREAD_GRAYSCALE) > 0
        saliency, alpha = semantic().compute(lfgraph.open_scene(file), "saliency", "alpha")
        inside = cv2.erode(np.uint8(truth & (alpha > 0.5)), np.ones((7, 7), np.uint8)) > 0
        of_map, of_alpha = score(saliency, truth), score(alpha, truth)
        see_through = np.sum(alpha[inside] < 0.9) / max(inside.sum(), 1)
        rows.append(
            [of_map["s_measure"], of_map["boundary_iou"], of_alpha["boundary_iou"], see_through]
        )
    s_measure, map_iou, alpha_iou, see_through = np.mean(rows, axis=0)
    assert s_measure >= 0.9 and map_iou >= 0.55 and alpha_iou >= map_iou - 0.02
    assert see_through <= 0.01


def test_every_kinect_scene_gets_the_right_end_near(data, tmp_path):
    scenes = lfgraph.open_dataset(data / "nlpr_test")
    (tmp_path / "RGB").symlink_to(data / "nlpr_test/RGB")
    for name, scene in scenes.items():
        assert scene.conventions == {"depth": "distance"}
        (depth,) = scene.frames["depth"]
        save(
            tmp_path / f"depth/{name}.png",
            cv2.normalize(-np.float32(depth), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U),
            compress_level=0,
        )
    assert all(
        s.conventions == {"depth": "bright"} for s in lfgraph.open_dataset(tmp_path).values()
    )


def test_phone_files(data):
    scenes = lfgraph.open_dataset(data / "phone")
    assert scenes["portrait"].conventions == {"depth": "bright"} and scenes["spatial"].is_stereo
    assert compute(stereo(), scenes["spatial"], "disparity").min() > -3
