"""The semantic graph, with the real backbone and the shipped weights."""

import json
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from scenes import COMMAND, cli, compute, disc, texture, write_rgbd_set, write_views
from scipy.special import expit
from skimage import data

import lfgraph
from lfgraph.evaluate.scores import score
from lfgraph.graphs import multicue, semantic
from lfgraph.nodes.semantic.outline import guided_map
from lfgraph.nodes.semantic.saliency import semantic_map
from lfgraph.recipes.recipe import Recipe
from lfgraph.scenes.rendering import render

pytestmark = pytest.mark.network


def iou(one, other):
    return np.sum(one & other) / np.sum(one | other)


@pytest.fixture(scope="module")
def two():
    return render(side=240, grid=3, objects=2)


@pytest.mark.parametrize("kind", ["views", "pair", "picture", "stack"])
def test_both_objects_are_found_in_every_kind_of_scene(two, kind):
    parts = {
        "views": {"views": two.views},
        "pair": {"left": two.views[1, 1], "right": two.views[1, 2]},
        "picture": {"all_focus": two.views[1, 1]},
        "stack": {
            "focal_stack": compute(
                multicue(), lfgraph.scene_from_arrays(views=two.views), "focal_stack"
            )
        },
    }
    saliency = compute(semantic(), lfgraph.scene_from_arrays(**parts[kind]), "saliency")
    assert score(saliency, two.mask)["s_measure"] > 0.9


def test_it_is_a_cue_and_fills_the_colour_slot(two):
    scene = lfgraph.scene_from_arrays(all_focus=two.views[1, 1])
    plain, joined, in_slot = (
        score(compute(graph, scene, "saliency"), two.mask)["s_measure"]
        for graph in (
            multicue(),
            multicue().add_cue(semantic_map, 1),
            Recipe("stereo", color_model="semantic").build(),
        )
    )
    assert joined > plain and in_slot > 0.9


def test_a_colour_map_of_ones_own_may_read_depth():
    def nearest(depth):
        return np.clip(depth, 1e-4, 1 - 1e-4)

    picture, depth, mask = disc(0)
    scene = lfgraph.scene_from_arrays(all_focus=picture, depth=depth)
    assert iou(semantic().replace("semantic_map", nearest).compute(scene, "mask"), mask) > 0.9


def test_a_black_picture_has_no_object():
    assert not compute(
        semantic(), lfgraph.scene_from_arrays(all_focus=np.zeros((20, 30))), "saliency"
    ).any()


def with_colour_map(probability, picture, depth, *names):
    """The graph's outputs, where the colour network gave that probability."""
    scene = lfgraph.scene_from_arrays(all_focus=picture, depth=np.float32(depth))
    graph = semantic().pin("semantic_map", np.float32(probability))
    return graph.set("depth", near="bright").compute(scene, *names)


def as_the_network_sees(mask, log_odds):
    return expit(cv2.GaussianBlur(np.float32(np.where(mask, log_odds, -14)), (0, 0), 1.5))


def test_depth_settles_which_object_is_meant(two):
    far, found = two.mask & (two.disparity < 0.5), as_the_network_sees(two.mask, 11)
    flush = np.where(far, two.disparity.min(), two.disparity)
    for depth, survives in ((two.disparity, True), (flush, False)):
        fused = with_colour_map(found, two.views[1, 1], depth, "fused_map")
        assert (fused[far].mean() > 0.5) == survives and fused[two.mask & ~far].mean() > 0.9


@pytest.mark.parametrize(
    "wrong",
    [
        np.zeros((240, 240)),
        texture(0, (240, 240))[..., 0] / 255,
        np.indices((240, 240))[0] / 240,
        cv2.resize(data.camera(), (240, 240)) / 255,
    ],
    ids=["flat", "noise", "a floor", "another scene"],
)
def test_flat_or_wrong_depth_does_no_harm(two, wrong):
    found = with_colour_map(as_the_network_sees(two.mask, 12), two.views[1, 1], wrong, "mask")
    assert iou(found, two.mask) > 0.95


def test_the_confidence_falls_where_the_map_is_undecided(two, caplog):
    def confidence(probability):
        graph = semantic().pin("fused_map", np.float32(probability))
        return graph.compute(two.views[1, 1], "confidence")

    assert confidence(0.999 * two.mask) > 0.9 and not caplog.text
    assert 0 < confidence(0.7 * two.mask) < 0.5 and "doubtful" in caplog.text
    assert confidence(0 * two.mask) == 0 and "no salient object" in caplog.text


def drawn(draw):
    sheet = Image.new("L", (480, 400))
    draw(ImageDraw.Draw(sheet))
    return np.array(sheet) > 127


def on_paper(mask, color):
    return np.where(mask[..., None], color, 255).astype(np.uint8), mask


def snowman():
    boxes = [(170, 190, 310, 340), (190, 100, 290, 200), (205, 50, 275, 110)]
    picture = Image.new("RGB", (480, 400), "white")
    for box, fill in zip(boxes, ("white", "orange", "white"), strict=True):
        ImageDraw.Draw(picture).ellipse(box, fill, "black", 4)
    return np.array(picture), drawn(lambda pen: [pen.ellipse(box, 255) for box in boxes])


def horse_on_grass():
    mask = cv2.resize(np.uint8(~data.horse()), (512, 420)) > 0
    return np.uint8(np.where(mask, 100 + 0.4 * data.gravel()[:420], data.grass()[:420])), mask


@pytest.mark.parametrize(
    "make",
    [
        lambda: on_paper(
            drawn(lambda p: p.ellipse((90, 50, 390, 350), None, 255, 12)), (0, 90, 60)
        ),
        lambda: on_paper(
            drawn(lambda p: p.text((60, 130), "Sale", 255, font_size=170, stroke_width=3)),
            (200, 0, 0),
        ),
        snowman,
        horse_on_grass,
    ],
    ids=["ring", "lettering", "cartoon", "horse"],
)
def test_drawings_and_an_object_on_an_even_texture(make):
    picture, mask = make()
    assert iou(semantic().compute(picture, "mask"), mask) >= 0.8


def test_edges_are_crisp_at_the_inputs_size():
    picture, _, mask = disc(0, (1200, 1600))
    coarse = cv2.GaussianBlur(cv2.resize(mask.astype(np.float32), (400, 300)), (0, 0), 1.2)

    def unsure(saliency):
        return np.sum(np.abs(saliency - mask) > 0.2)

    assert unsure(guided_map(coarse, picture)) < 0.3 * unsure(cv2.resize(coarse, (1600, 1200)))


@pytest.mark.torch
def test_training_is_seeded_cached_and_learns(tmp_path, monkeypatch, caplog):
    scenes = write_rgbd_set(tmp_path / "set", 3)
    options = {"cache": tmp_path / "cache", "validation": 0.3, "progress": False}
    result = lfgraph.train(scenes, tmp_path / "a", start="scratch", epochs=25, **options)
    assert result["start"] is None and "validation_before" not in result
    assert (result["training_scenes"], result["validation_scenes"]) == (2, 1)
    assert caplog.text.count("the head learns from colour alone") == 1
    scene = lfgraph.open_scene(scenes, name="s0")
    saliency = compute(semantic().set("semantic_map", head=str(tmp_path / "a")), scene, "saliency")
    assert score(saliency, disc(0)[2])["s_measure"] > 0.93

    damaged = min((tmp_path / "cache").glob("*.npz"))
    whole = np.load(damaged)["tokens"]
    damaged.write_bytes(b"")
    with pytest.raises(lfgraph.InputError, match="diverged"):
        lfgraph.train(scenes, tmp_path / "d", epochs=2, learning_rate=10, **options)
    assert np.array_equal(np.load(damaged)["tokens"], whole) and not (tmp_path / "d").exists()

    monkeypatch.setattr("lfgraph.network.samples.tokens_of", None)
    for name, start in (("b", ["--start", "shipped"]), ("c", [])):  # that is the default
        arguments = [*start, "--epochs", 2, "--cache", tmp_path / "cache"]
        assert (
            "validation s_measure"
            in cli("train", scenes, "--out", tmp_path / name, *arguments).stdout
        )
    assert (tmp_path / "b").read_bytes() == (tmp_path / "c").read_bytes()
    assert (tmp_path / "b").stat().st_size < 5e6
    with pytest.raises(lfgraph.InputError, match="exists"):
        lfgraph.train(scenes, tmp_path / "a", **options)


def test_a_backbone_in_a_folder(two):
    from lfgraph.network.files import find_backbone

    scene = lfgraph.scene_from_arrays(all_focus=two.views[1, 1])
    local = semantic().set("semantic_map", backbone=find_backbone().folder())
    assert np.array_equal(compute(local, scene, "saliency"), compute(semantic(), scene, "saliency"))


@pytest.mark.cluster
def test_offline_with_no_cached_model(rgbd, tmp_path):
    environment = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    command = [*COMMAND, "run", rgbd, "--graph", "semantic", "--out", tmp_path / "out"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (
        done.returncode == 2
        and done.stderr.count("\n") == 1
        and "semantic_map.backbone=DIR" in done.stderr
    )


@pytest.mark.cluster
def test_it_runs_without_torch_and_training_names_the_extra(rgbd, tmp_path):
    script = "import sys; sys.modules['torch'] = None; from lfgraph.cli import main; main()"

    def command(*words):
        arguments = [sys.executable, "-c", script, *words]
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)

    assert command("show", rgbd, "--scene", "s0", "--graph", "semantic").returncode == 0
    refused = command("train", rgbd, "--out", "head.safetensors")
    assert refused.returncode == 2
    assert refused.stderr.count("\n") == 1 and "[semantic]" in refused.stderr


@pytest.mark.cluster
def test_an_unwritable_hub_cache_is_named(rgbd, tmp_path):
    (tmp_path / "file").touch()
    environment = {**os.environ, "HF_HUB_CACHE": str(tmp_path / "file/hub")}
    command = [*COMMAND, "run", rgbd, "--graph", "semantic", "--out", tmp_path / "out"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "HF_HOME" in done.stderr


def test_a_head_runs_only_on_the_backbone_that_it_was_trained_on(tmp_path, monkeypatch):
    from lfgraph.network import files

    def head(name, **provenance):
        header = json.dumps({"__metadata__": {"provenance": json.dumps(provenance)}}).encode()
        (tmp_path / name).write_bytes(len(header).to_bytes(8, "little") + header)
        return str(tmp_path / name)

    assert files.find_backbone().revision == files.DEFAULT_REVISION
    with pytest.raises(lfgraph.GraphError, match="trained on the backbone mine"):
        files.find_backbone(head=head("a", backbone="mine", backbone_weights="other"))
    asked, folder = [], files.find_backbone().folder()
    monkeypatch.setattr(files, "hub_folder", lambda *key: (asked.append(key[:2]), folder)[1])
    files.find_backbone(head=head("b", backbone=files.DEFAULT_BACKBONE, backbone_revision="1" * 40))
    assert asked == [(files.DEFAULT_BACKBONE, "1" * 40)]


@pytest.mark.parametrize(
    ("family", "least"), [("plain", 0.97), ("camouflaged", 0.95), ("poster", 0.95)]
)
def test_parallax_adds_and_removes_objects(family, least):
    scenes = [render(family=family, seed=seed, grid=5) for seed in (10, 11)]
    found = [score(semantic().compute(views), mask)["s_measure"] for views, mask, _ in scenes]
    assert np.mean(found) >= least


def test_focus_finds_a_camouflaged_object():
    views, mask, _ = render(family="camouflaged", seed=1)
    stack = multicue().compute(views, "focal_stack")
    assert score(semantic().compute(stack), mask)["s_measure"] > 0.8


def test_a_poster_stays_on_a_bare_wall_and_with_the_depth_of_another_scene():
    (((picture,),), mask, _), other = render(family="plain", grid=1), np.zeros((328, 328))
    other[10:70, 10:70] = 1
    for depth in (np.indices(mask.shape)[1] / 328, other):
        found = lfgraph.detect(picture, depth=depth)
        assert score(found["saliency"].values, mask)["s_measure"] > 0.95


@pytest.mark.parametrize(
    "picture",
    [
        data.brick(),
        data.brick() * np.linspace(0.5, 1.2, 512),
        texture(0, (200, 300), 0.3),
        np.indices((200, 300))[0] / 200,
    ],
    ids=["wall", "wall lit from the side", "noise", "sky"],
)
def test_a_picture_without_an_object_says_so(picture):
    found = lfgraph.detect(picture)
    assert not found["cutout"].any() and found["confidence"] == 0 and not found.attrs["objects"]
    assert "no salient object" in found.attrs["warnings"][0]


def test_the_command_detect(tmp_path, two):
    write_views(tmp_path / "two", two.views)
    arguments = ["--out", tmp_path / "out", "--write", "objects,views,refocused,depth"]
    assert not cli("detect", tmp_path / "two", *arguments, "--workers", 1).exit_code
    written = {path.parent.name for path in (tmp_path / "out").glob("*/two*")}
    assert written == {*"maps cutouts objects views refocused depth records".split()}
    near, far = lfgraph.open_run(tmp_path / "out").records["two"]["objects"]
    assert near["depth"] > far["depth"] and len(list((tmp_path / "out/views/two").iterdir())) == 9
