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
from lfgraph.graphs import scene_graph, with_choice
from lfgraph.nodes.products import choice
from lfgraph.recipes.recipe import Recipe

Y, X = np.indices((80, 160))
LARGE, SMALL, DULL = (np.hypot(Y - 40, X - x) < r for x, r in ((35, 25), (90, 15), (135, 12)))
PICTURE = np.full((80, 160, 3), 120, np.uint8)
PICTURE[LARGE | SMALL], PICTURE[DULL] = (230, 30, 30), (60, 140, 60)


def saliency(lab):
    return np.clip(lab[..., 1] / 60, 0, 1)


def redness():
    return scene_graph().add(saliency)


@pytest.fixture
def prompts(monkeypatch):
    """In SAM's place, a whole that takes in a salient object, the dull disc, and a part of it."""
    seen = []

    def proposals(picture, prompt, model, device):
        seen.append(prompt)
        masks = np.float32([DULL | SMALL, DULL, DULL & (Y < 40)])
        return 20 * masks - 10, np.array([0.9, 0.6, 0.9])

    monkeypatch.setattr(choice, "proposals", proposals)
    return seen


@pytest.mark.parametrize(
    ("given", "expected", "asked"),
    [
        ({"points": [(90, 40)]}, SMALL, 0),
        ({"points": (35.5, 40)}, LARGE, 0),
        ({"points": np.array([(90, 40), (35, 40)])}, LARGE | SMALL, 0),
        ({"box": (70, 20, 110, 60)}, SMALL, 0),
        ({"box": (-5, 10, 110, 70)}, LARGE | SMALL, 0),
        ({"points": [(135, 40)]}, DULL, 1),
        ({"box": (120, 25, 150, 55), "points": [(135, 40), (35, 40)]}, DULL | LARGE, 1),
    ],
)
def test_every_product_follows_the_choice(prompts, given, expected, asked):
    found = lfgraph.detect(PICTURE, graph=redness(), **given)
    for made in (found["saliency"] > 0.5, found["mask"], found["cutout"][..., 3] > 127):
        assert np.array_equal(made, expected)
    assert sum(one["area"] for one in found.attrs["objects"]) == expected.sum()
    assert len(prompts) == asked and not found.attrs["warnings"]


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
        ({"box": (50, 10, 20, 30)}, "left < right"),
        ({"box": (170, 10, 190, 30)}, "box 170,10,190,30 lies outside"),
    ],
)
def test_a_bad_prompt_is_refused_by_name(given, message):
    with pytest.raises(lfgraph.InputError, match=message):
        lfgraph.detect(PICTURE, graph=redness(), **given)


@pytest.mark.parametrize(
    ("option", "message"),
    [("--point=200,3", "point 200,3 lies outside"), ("--box=1,2,3", "--box takes L,T,R,B")],
)
def test_the_command_refuses_a_bad_prompt_before_it_writes(tmp_path, out, option, message):
    file = save(tmp_path / "a.png", PICTURE)
    result = CliRunner().invoke(app, ["detect", str(file), option, "--out", str(out)])
    assert result.exit_code == 2 and message in result.stderr and not out.exists()


def test_a_run_follows_the_choice_of_its_settings(tmp_path, run, out):
    run(Recipe("ft", {"choice.points": [[90, 40]]}), save(tmp_path / "a.png", PICTURE))
    written = load(out / "maps/a.png")
    assert written[SMALL].mean() > 200 and not written[LARGE].any()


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
        chosen = lfgraph.detect(file, points=[point])["mask"].values
        assert chosen[wanted].mean() > 0.9 and chosen[other].mean() < 0.05
        assert both[chosen].mean() > 0.9
