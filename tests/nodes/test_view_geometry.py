"""Which views are used, and what is said of grids that cannot give depth."""

import cv2
import numpy as np
import pytest
from scenes import texture

from lfgraph import render_light_field
from lfgraph.graphs import scene_graph

SIDE = 128
INSIDE = np.hypot(*(np.indices((SIDE, SIDE)) - SIDE / 2)) < 32


def views_of(grid, step, picture=None):
    picture = texture(0, (SIDE, SIDE)) if picture is None else picture
    scene = render_light_field(picture, np.float32(INSIDE), grid, 0, parallax=step / SIDE)
    return scene["views"].values[:, :, 0]


@pytest.mark.parametrize(("step", "stride"), [(0.1, 3), (2, 1)])
def test_a_long_row_is_thinned_only_if_its_parallax_is_small(step, stride):
    graph = scene_graph().set("view_axes", order="+y+x")
    names = ("view_positions", "coarse_disparity", "full_disparity")
    positions, *disparities = graph.compute(views_of((1, 41), step), *names)
    assert positions[:, 1].tolist() == list(range(-3 * stride, 4 * stride, stride))
    for found in disparities:  # still per step of the whole row
        assert np.median(found[INSIDE]) - np.median(found[~INSIDE]) == pytest.approx(step, rel=0.25)


def test_a_thinned_grid_is_walked_in_a_serpentine():
    graph = scene_graph().set("view_indices", span=3, stride=2)
    positions = graph.compute(views_of((5, 5), 0.5), "view_positions")
    assert np.abs(np.diff(positions, axis=0)).sum(axis=1).tolist() == [2] * 8


def test_a_sound_grid_gets_no_warning_of_its_geometry(caplog):
    scene_graph().compute(views_of((5, 5), 2), "parallax")
    assert not caplog.text


def test_cameras_off_their_grid_are_reported(caplog):
    views, random = views_of((3, 3), 1), np.random.default_rng(0)
    for view in views.reshape(-1, SIDE, SIDE, 3):
        shift = np.column_stack([np.eye(2), random.normal(0, 2, 2)])
        view[:] = cv2.warpAffine(view, shift, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
    scene_graph().compute(views, "view_shifts")
    assert "not rectified" in caplog.text


@pytest.mark.parametrize("step", [14, 20])
def test_steps_that_are_too_long_to_follow_are_reported(step, caplog):
    wall = texture(0, (SIDE + 4 * step,) * 2, 1)
    starts = range(0, 5 * step, step)
    views = np.array([[wall[y : y + SIDE, x : x + SIDE] for x in starts] for y in starts])
    scene_graph().compute(views, "view_shifts")
    assert "too far to follow" in caplog.text


def test_a_plain_sky_does_not_hide_parallax_or_feign_it():
    picture = texture(0, (SIDE, SIDE))
    picture[:28] = 250
    moving, still = (
        scene_graph().compute(views_of((3, 3), s, picture), "parallax") for s in (1, 0)
    )
    assert moving == pytest.approx(INSIDE.std(), rel=0.3) and still == 0
