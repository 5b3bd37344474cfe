"""Depth from focus, against rendered stacks whose depth is known."""

import cv2
import numpy as np
import pytest
from scenes import texture

from lfgraph import render_light_field, scene_from_arrays
from lfgraph.graphs import scene_graph

SHAPE = (96, 128)
INSIDE = np.hypot(*(np.indices(SHAPE) - np.reshape([48, 64], (2, 1, 1)))) < 26


def stack_of(picture):
    scene = render_light_field(picture, np.float32(INSIDE), None, 6, blur=0.04)
    return np.squeeze(scene["focal_stack"].values)


@pytest.mark.parametrize("with_picture", [True, False])
def test_a_strong_edge_does_not_lend_its_depth_to_a_faint_texture_behind_it(with_picture):
    picture = texture(0, SHAPE, 1) // 6 + np.uint8(190) * INSIDE[..., None]
    scene = scene_from_arrays(
        focal_stack=stack_of(picture), all_focus=picture if with_picture else None
    )
    near = scene_graph().compute(scene, "focus_index") > 0.5
    assert (near & INSIDE).sum() / (near | INSIDE).sum() > 0.75  # pooled energies give 0.3


def test_certainty_is_low_where_the_picture_is_plain():
    picture = texture(0, SHAPE, 1)
    picture[:, :24] = 120
    scene = scene_from_arrays(focal_stack=stack_of(picture))
    certainty = scene_graph().compute(scene, "focus_certainty")
    assert certainty[:, :12].mean() < 0.5 < 0.7 < certainty[:, 32:].mean()


def test_slices_of_one_focus_give_no_certainty():
    stack = [cv2.GaussianBlur(texture(0, SHAPE), (0, 0), 1)] * 3
    assert not scene_graph().compute(scene_from_arrays(focal_stack=stack), "focus_certainty").any()
