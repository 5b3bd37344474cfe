"""Which end is near, for a lone stack or lone views. A plain node stands in for the network."""

import cv2
import numpy as np
import pytest

import lfgraph
from lfgraph.graphs import scene_graph, semantic
from lfgraph.nodes.dims import INPUT_PICTURE

SIDE = 96
OBJECT = np.s_[34:62, 34:62]


def red_things(picture):
    return np.where(picture[..., 0] > 100, 0.999, 1e-5)


def under_a_ceiling():
    """A red object before a wall that comes nearer towards the top, which misleads the layout."""
    grain = np.random.default_rng(0).normal(0, 120, (SIDE, SIDE))
    picture = np.zeros((SIDE, SIDE, 3), np.uint8)
    picture[..., 1] = np.clip(128 + cv2.GaussianBlur(grain, (0, 0), 0.8), 0, 255)
    picture[(*OBJECT, 0)] = 200
    depth = np.repeat(np.linspace(1, 0, SIDE)[:, None], SIDE, axis=1)
    depth[OBJECT] += 0.45
    return picture, depth


def agreement(graph, scene, depth):
    return np.corrcoef(np.ravel(graph.compute(scene, "depth")), depth.ravel())[0, 1]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("role", ["focal_stack", "views"])
def test_the_object_overrules_a_misleading_layout(role, step):
    picture, depth = under_a_ceiling()
    made = lfgraph.render_light_field(picture, depth, (1, 3), 6, parallax=0.02, blur=0.04)
    frames = made[role].values
    frames = frames[:, ::step, 0] if role == "views" else frames[0, 0, ::step]
    scene = lfgraph.scene_from_arrays(**{role: frames})
    assert agreement(semantic().replace("semantic_map", red_things), scene, depth) > 0.8
    assert agreement(scene_graph(), scene, depth) < -0.8


def test_a_stated_order_of_slices_is_kept():
    picture, depth = under_a_ceiling()
    scene = lfgraph.render_light_field(picture, depth, None, 6, blur=0.04)
    assert agreement(scene_graph(), scene, depth) > 0.8
    assert agreement(scene_graph().set("depth", order="near-first"), scene, depth) < -0.8


def test_the_picture_can_still_be_made_from_the_views():
    @lfgraph.node(dims=INPUT_PICTURE, dtype=np.uint8)
    def brightest(views):
        return views.max(axis=0)

    scene = lfgraph.demo_scene(side=48, grid=3)
    views, picture = semantic().replace("picture", brightest).compute(scene, "views", "picture")
    assert np.array_equal(picture, np.max(views, axis=0))
