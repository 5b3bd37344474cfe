"""The closer look, with a stand-in for the head that sees what is bright in a crop."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import lfgraph
from lfgraph.graphs import semantic, with_choice
from lfgraph.nodes._filters.tiles import covering_tiles, surrounding_tile, taper
from lfgraph.nodes.semantic import closer
from lfgraph.nodes.semantic.outline import guided_map
from lfgraph.nodes.semantic.saliency import semantic_map

Y, X = np.indices((300, 400))
BODY = np.hypot(Y - 140, X - 150) < 60
LEG = (abs(X - 130) < 2) & (Y > 140) & (Y < 207)


def looked_at(bright, mapped, monkeypatch, **parameters):
    """The map after the look and before it, and the number of crops. Both planes are in [0, 1]."""
    crops = []

    def head(side, crop, *_):
        crops.append(crop)
        return cv2.resize(np.float32(crop[..., 0]), (224, 224)) / 16 - 8

    monkeypatch.setattr(closer, "logits_at", head)
    coarse = expit(cv2.GaussianBlur(16 * np.float32(mapped) - 8, (0, 0), 4))
    picture = np.uint8(255 * np.dstack([bright] * 3))
    found = closer.closer_look(coarse, picture, None, None, device="cpu", **parameters)
    return found, guided_map(coarse, picture), len(crops)


def test_a_thin_part_that_the_map_lost_comes_back(monkeypatch):
    found, before, crops = looked_at(BODY | LEG, BODY, monkeypatch)
    assert found[LEG & (Y > 200)].mean() > 0.8 and before[LEG & (Y > 200)].mean() < 0.2
    assert np.sum((found > 0.5) != (BODY | LEG)) < 60 and 2 <= crops <= 3


@pytest.mark.parametrize(
    "bright", [X < 0, BODY & (X < 150), X >= 0], ids=["nothing", "a half", "everything"]
)
def test_crops_do_not_overrule_what_depth_has_chosen(monkeypatch, bright):
    found, *_ = looked_at(bright, BODY, monkeypatch)
    assert np.sum((found > 0.5) != BODY) < 0.05 * BODY.sum()


def test_crops_do_not_add_a_neighbor_that_the_map_leans_against(monkeypatch):
    neighbor = (np.hypot(Y - 140, X - 240) < 50) & ~BODY
    found, *_ = looked_at(BODY | neighbor, BODY + 0.46 * neighbor, monkeypatch)
    assert np.mean(found[neighbor] > 0.5) < 0.2 and found[BODY].mean() > 0.97


def test_a_sharp_step_in_depth_decides_an_edge_that_color_cannot(monkeypatch):
    truth = np.hypot(Y - 140, X - 152) < 60
    errors = []
    for depth in (None, np.float32(truth)):
        monkeypatch.setattr(closer, "_merged", lambda whole, *_: whole)
        found, *_ = looked_at(X < 0, BODY, monkeypatch, full_depth=depth)
        errors.append(np.sum((found > 0.5) != truth))
    assert errors[1] < errors[0] / 3


@pytest.mark.parametrize(("mapped", "crops"), [(BODY, 0), (X < 0, 4)], ids=["off", "empty"])
def test_without_crops_it_is_the_guided_map(monkeypatch, mapped, crops):
    found, before, count = looked_at(BODY | LEG, mapped, monkeypatch, crops=crops)
    assert np.array_equal(found, before) and not count


@given(st.integers(2, 300), st.integers(2, 300), st.integers(1, 9), st.integers(0, 999))
def test_tiles_lie_in_the_picture_and_cover_the_outline(height, width, most, seed):
    noise = np.random.default_rng(seed).random((4, 4))
    region = cv2.resize(noise, (width, height)) > 0.6
    if region.any() and not region.all():
        tiles, weight = covering_tiles(region, region.shape, most, 8), np.zeros(region.shape)
        for tile in tiles:
            weight[tile] += taper(tile, region.shape)
        assert 1 <= len(tiles) <= most
        assert weight[:, 1:][region[:, 1:] != region[:, :-1]].all()
        assert region[surrounding_tile(region, region.shape)].sum() == region.sum()


def test_turned_off_it_needs_no_sharp_disparity():
    off = semantic().set("saliency", crops=0)
    assert "full_depth" not in off.nodes["saliency"][0].inputs.values()
    assert off.origin.settings == {"saliency.crops": 0}
    assert off.set("saliency", crops=3).describe() == semantic().describe()


def test_it_follows_the_settings_of_the_first_look():
    graph = with_choice(semantic()).set("semantic_map", head="mine.safetensors", device="cpu")
    assert graph.nodes["salient_map"][0].parameters["head"] == "mine.safetensors"
    on_gpu = lfgraph.wire(semantic_map, resources={"GPU": 1}, device="cuda")
    (look,) = semantic().replace("semantic_map", on_gpu).nodes["saliency"]
    assert look.resources == {"GPU": 1} and look.parameters["device"] == "cuda"


@pytest.mark.parametrize("name", ["semantic_map", "fused_map"])
def test_a_map_from_elsewhere_is_not_redrawn_by_our_head(name):
    assert semantic().pin(name, np.float32(BODY)).nodes["saliency"][0].function is guided_map
