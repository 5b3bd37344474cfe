"""Choosing objects by points and boxes."""

import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from scenes import load, save
from typer.testing import CliRunner

import lfgraph
from lfgraph.cli import app
from lfgraph.graphs import scene_graph, with_choice, with_products
from lfgraph.image.scaling import resize
from lfgraph.nodes.products import choice
from lfgraph.nodes.products.confidence import confidence
from lfgraph.recipes.recipe import Recipe

Y, X = np.indices((80, 160))
LARGE, SMALL, DULL = (np.hypot(Y - 40, X - x) < r for x, r in ((35, 25), (90, 15), (135, 12)))
EAR = LARGE & (Y < 30)
PICTURE = np.full((80, 160, 3), 120, np.uint8)
PICTURE[LARGE | SMALL], PICTURE[DULL] = (230, 30, 30), (60, 140, 60)


def saliency(lab):
    return np.clip(lab[..., 1] / 60, 0, 1)


def redness():
    return scene_graph().add(saliency)


@pytest.fixture
def prompts(monkeypatch):
    """In SAM's place: all the discs, the one that is meant, and a faint part of that one."""
    seen = []

    def proposals(picture, prompt, model, device):
        seen.append(prompt)
        x, y = prompt.points[0] if prompt.points else np.reshape(prompt.box, (2, 2)).mean(axis=0)
        meant = next((one for one in (EAR, LARGE, SMALL, DULL) if one[int(y), int(x)]), X < 0)
        masks = np.float32([LARGE | SMALL | DULL, meant, meant & (abs(Y - y) < 4)])
        masks[2] *= 0.55
        return 20 * masks - 10, np.array([0.1, 0.8, 0.9])

    monkeypatch.setattr(choice, "proposals", proposals)
    return seen


@pytest.mark.parametrize(
    ("given", "expected", "needs_sam"),
    [
        ({"points": [(90, 40)]}, SMALL, False),
        ({"points": (35.5, 40)}, LARGE, False),
        ({"points": np.array([(90, 40), (35, 40)])}, LARGE | SMALL, False),
        ({"box": (70, 20, 110, 60)}, SMALL, False),
        ({"box": (-5, 10, 110, 70)}, LARGE | SMALL, False),
        ({"exclude": [(5, 5)]}, LARGE | SMALL, False),
        ({"points": [(135, 40)]}, LARGE | SMALL | DULL, True),
        ({"points": [(135, 40), (90, 40)]}, SMALL | DULL, True),
        ({"points": [(135, 40)], "use_objects": False}, DULL, True),
        ({"exclude": [(90, 40)]}, LARGE, True),
        ({"exclude": [(35, 22)]}, (LARGE & ~EAR) | SMALL, True),
        ({"exclude": [(35, 22)], "points": [(35, 50), (135, 40)]}, (LARGE & ~EAR) | DULL, True),
        ({"box": (120, 25, 150, 55)}, DULL, True),
        ({"box": (120, 25, 150, 55), "points": [(135, 40), (35, 40)]}, DULL | LARGE, True),
    ],
)
def test_every_product_follows_the_clicks(prompts, given, expected, needs_sam):
    found = lfgraph.detect(PICTURE, graph=redness(), **given)
    for made in (found["saliency"] > 0.5, found["mask"], found["cutout"][..., 3] > 127):
        assert np.sum(made.values != expected) <= 0.02 * expected.sum()
    assert sum(one["area"] for one in found.attrs["objects"]) == found["mask"].sum()
    assert bool(prompts) == needs_sam and not found.attrs["warnings"]


@pytest.mark.parametrize("box", [(8, 10, 74, 79), (8, 10, 45, 70)], ids=["wider", "narrower"])
def test_a_box_that_no_salient_object_fits_is_segmented_and_obeyed(prompts, box):
    mask = with_choice(redness(), box=box).compute(PICTURE, "mask")
    assert prompts[0].box == box and not mask[:, box[2] :].any()
    assert mask[LARGE & (box[2] > X)].mean() > 0.98


def test_a_box_keeps_the_salient_objects_in_it_beside_what_sam_finds(prompts):
    mask = with_choice(redness(), box=(70, 5, 159, 75), points=[(135, 40)]).compute(PICTURE, "mask")
    assert prompts[0].box and np.sum(mask != (SMALL | DULL)) < 30


def test_a_click_on_a_detail_removes_the_whole_of_an_unsure_thing(monkeypatch):
    def unsure(lab):
        return saliency(lab) * np.where(X > 70, 0.6, 1)

    detail = np.float32([np.where(np.hypot(Y - 40, X - 90) < 3, 10, -10)] * 3), np.ones(3)
    monkeypatch.setattr(choice, "proposals", lambda *_: detail)
    graph = with_choice(scene_graph().add(lfgraph.wire(unsure, "saliency")), exclude=[(90, 40)])
    assert np.sum(graph.compute(PICTURE, "mask") != LARGE) < 20


def test_a_click_on_nothing_gets_a_warning_and_changes_nothing(prompts):
    found = lfgraph.detect(PICTURE, graph=redness(), points=[(150, 5)])
    assert found.attrs["warnings"] == ["choice: nothing was found at the point 150,5"]
    assert np.array_equal(found["mask"], LARGE | SMALL)


def test_a_doubtful_choice_is_warned_of_like_a_doubtful_map(monkeypatch):
    unsure = np.float32([np.where(DULL, 1, -10)] * 3), np.ones(3)
    monkeypatch.setattr(choice, "proposals", lambda *_: unsure)
    graph = with_products(redness()).set("confidence", warn_below=0.5)
    (warning,) = lfgraph.detect(PICTURE, graph=graph, box=(120, 25, 150, 55)).attrs["warnings"]
    assert "doubtful" in warning


def test_an_object_that_is_kept_whole_keeps_its_doubt(prompts):
    def unsharpened(lab):
        return saliency(lab) * resize(np.float32(np.where(X < 66, 0.7, 1)), lab.shape[:2])

    doubt = lfgraph.wire(confidence, saliency="unsharpened", warn_below=0.5)
    graph = with_products(redness()).add(unsharpened).replace("confidence", doubt)
    found = lfgraph.detect(PICTURE, graph=graph, points=[(35, 40)])
    (warning,) = found.attrs["warnings"]
    assert "doubtful" in warning and "--box" in warning and found["confidence"] < 0.1
    for sure in ({"points": [(90, 40)]}, {"box": (120, 25, 150, 55)}):
        assert not lfgraph.detect(PICTURE, graph=graph, **sure).attrs["warnings"]


def test_a_choice_can_be_set_anew_and_keeps_the_graphs_own_map():
    graph = with_choice(with_choice(redness(), [(35, 40)]), [(90, 40)])
    own, chosen = graph.compute(PICTURE, "salient_mask", "mask")
    assert np.array_equal(own, LARGE | SMALL) and np.array_equal(chosen, SMALL)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"points": [(5, 5), (160, 40)]}, "point 160,40 lies outside .* 0 to 159"),
        ({"points": [(5, -1)]}, "point 5,-1 lies outside"),
        ({"points": [(1, 2, 3)]}, "list of"),
        ({"points": [(np.nan, 2)]}, "list of"),
        ({"points": "1,2"}, "list of"),
        ({"exclude": [(1, 2, 3)]}, "exclude takes a list"),
        ({"exclude": [(1, 2)], "points": [(1, 2)]}, "both added and excluded"),
        ({"box": (50, 10, 20, 30)}, "left < right"),
        ({"box": (170, 10, 190, 30)}, "box 170,10,190,30 lies outside"),
    ],
)
def test_a_bad_prompt_is_refused_by_name(given, message):
    with pytest.raises(lfgraph.InputError, match=message):
        lfgraph.detect(PICTURE, graph=redness(), **given)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--point=200,3", "point 200,3 lies outside"),
        ("--exclude=3", "--exclude takes X,Y"),
        ("--box=1,2,3", "--box takes L,T,R,B"),
    ],
)
def test_the_command_refuses_a_bad_prompt_before_it_writes(tmp_path, out, option, message):
    file = save(tmp_path / "a.png", PICTURE)
    result = CliRunner().invoke(app, ["detect", str(file), option, "--out", str(out)])
    assert result.exit_code == 2 and message in result.stderr and not out.exists()


def test_a_run_follows_the_choice_of_its_settings(tmp_path, run, out):
    run(Recipe("ft", {"choice.points": [[90, 40]]}), save(tmp_path / "a.png", PICTURE))
    written = load(out / "maps/a.png")
    assert written[SMALL].mean() > 200 and not written[LARGE].any()


@pytest.mark.data
@pytest.mark.torch
@pytest.mark.network
def test_one_click_gives_the_tulip_and_another_the_butterfly():
    pytest.importorskip("transformers")
    folder = Path(os.environ.get("LFGRAPH_TEST_DATA", ""), "ecssd")
    if not folder.exists():
        pytest.skip("it needs LFGRAPH_TEST_DATA")
    file = folder / "images/0451.jpg"
    lab = cv2.cvtColor(load(file), cv2.COLOR_RGB2Lab)
    both = load(folder / "masks/0451.png") > 127
    purple, yellow = both & (lab[..., 1] > 160), both & (lab[..., 2] > 145)
    for point, wanted, other in (((165, 130), purple, yellow), ((190, 195), yellow, purple)):
        chosen = lfgraph.detect(file, points=[point], use_objects=False)["mask"].values
        assert chosen[wanted].mean() > 0.9 and chosen[other].mean() < 0.05
        assert both[chosen].mean() > 0.9
