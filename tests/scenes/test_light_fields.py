import cv2
import numpy as np
import pytest

import lfgraph
from lfgraph.scenes.light_fields import render_light_field

SIDE = 80
SQUARE = np.s_[24:56, 24:56]


def square_before_wall():
    """A red square before a wall without red; both have a texture in green."""
    picture = np.zeros((SIDE, SIDE, 3), np.uint8)
    picture[..., 1] = np.random.default_rng(0).integers(60, 200, (SIDE, SIDE))
    depth = np.zeros((SIDE, SIDE), np.float32)
    picture[(*SQUARE, 0)], depth[SQUARE] = 255, 1
    return picture, depth


def test_views_shift_each_surface_and_the_near_one_occludes():
    picture, depth = square_before_wall()
    scene = render_light_field(picture, depth, (3, 3), 0, parallax=4 / SIDE, noise=0)
    views = scene["views"].values[:, :, 0]
    assert np.array_equal(views[1, 1], picture)
    assert np.array_equal(scene["true_disparity"].values, 4 * depth - 2)
    # From below and to the right, the square moves up and left, and the wall the other way.
    assert np.array_equal(views[2, 2, 22:54, 22:54], picture[SQUARE])
    assert np.array_equal(views[2, 2, 2:20, 2:], picture[:18, :-2])
    assert np.count_nonzero(views[2, 2, ..., 0]) == 32 * 32  # what is uncovered is wall


def test_a_slanted_surface_has_its_disparity_and_no_cracks():
    ramp = np.tile(np.linspace(0, 1, SIDE, dtype=np.float32), (SIDE, 1))
    picture = np.repeat(np.uint8(40 + 2 * np.arange(SIDE))[None], SIDE, axis=0)
    scene = render_light_field(picture, ramp, (1, 2), 0, parallax=0.1, noise=0)
    assert scene.is_stereo
    seen_at = np.arange(SIDE) - scene["true_disparity"].values[0]
    expected = np.interp(np.arange(SIDE), seen_at, picture[0])
    assert np.abs(scene["views"].values[0, 1, 0, ..., 0] - expected)[:, 6:-6].max() <= 1


def test_slices_run_from_far_to_near_and_only_a_foreground_spills():
    picture, depth = square_before_wall()
    scene = render_light_field(picture, depth, None, 3, blur=4 / SIDE, noise=0)
    far, _, near = scene["focal_stack"].values[0, 0]
    assert scene.far_first and "views" not in scene
    assert np.array_equal(far[:16], picture[:16]) and np.array_equal(near[SQUARE], picture[SQUARE])
    assert far[30:50, 30:50, 1].std() < 10 > near[:16, :, 1].std()
    assert far[40, 21, 0] > 40 and far[40, 18, 0] == 0
    assert near[40, :24, 0].max() == 0


def test_noise_has_the_spread_that_was_asked_for():
    grey = np.full((SIDE, SIDE), 120, np.uint8)
    stack = render_light_field(grey, grey, None, 2, noise=3)["focal_stack"].values
    assert stack.std() == pytest.approx(3, abs=0.1)


def test_a_graph_finds_the_depth_in_the_views_and_in_the_stack():
    picture, depth = square_before_wall()
    picture = cv2.GaussianBlur(picture, (0, 0), 0.7)
    for grid, slices in (((3, 3), 0), (None, 5)):
        scene = render_light_field(picture, depth, grid, slices, parallax=0.02, blur=0.04)
        found = lfgraph.graphs.scene_graph().compute(scene, "depth")
        assert np.corrcoef(np.ravel(found), depth.ravel())[0, 1] > 0.85


def test_a_scenes_distances_are_inverted():
    picture, depth = square_before_wall()
    millimetres = np.uint16(3000 - 1500 * depth + 3 * np.arange(SIDE)[::-1, None])
    own = lfgraph.scene_from_arrays(all_focus=picture, depth=millimetres)
    for given in (own, own["depth"]):
        scene = render_light_field(own["all_focus"], given, (1, 2), 0)
        assert np.array_equal(scene["true_disparity"].values > 0, depth > 0)
        assert "distances" in scene.notes[0]


@pytest.mark.parametrize(
    "wrong", [{"grid": 7}, {"grid": (0, 3)}, {"slices": 1}, {"blur": 5}, {"near": "far"}]
)
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(lfgraph.InputError, match=next(iter(wrong))):
        render_light_field(*square_before_wall(), **wrong)
