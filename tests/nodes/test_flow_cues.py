"""The flows of `multicue`, against rendered scenes whose parallax is known."""

import numpy as np
import pytest
from scenes import texture

from lfgraph import render_light_field
from lfgraph.graphs import multicue
from lfgraph.nodes.flow_cues import focusing_flow

SIDE = 128
ROW, COLUMN = np.indices((SIDE, SIDE))
INSIDE = np.hypot(ROW - 56, COLUMN - 64) < 28


def test_the_viewing_flow_shows_parallax_wherever_the_plane_of_none_lies():
    picture = texture(0, (SIDE, SIDE))
    picture[:, :20] = 128  # a plain wall, on which flow is noise
    # The disc moves as far one way as the wall does the other.
    scene = render_light_field(picture, np.float32(INSIDE), (5, 5), 0, parallax=1.5 / SIDE)
    flow = multicue().compute(scene, "viewing_flow")
    assert np.median(flow[INSIDE]) == pytest.approx(1.5, abs=0.25)
    assert flow[:, :28].max() < 0.4


def test_a_floor_has_parallax_but_little_contrast():
    depth = np.maximum(np.clip((ROW - 80) / 48, 0, 1), 0.6 * INSIDE)
    scene = render_light_field(texture(0, (SIDE, SIDE)), depth, (3, 3), 0, parallax=3 / SIDE)
    flow, contrast, regions = multicue().compute(scene, "viewing_flow", "contrast", "regions")
    painted, floor = contrast[multicue().cues.index("viewing_flow")][regions], ROW > 115
    assert flow[floor].mean() > flow[INSIDE].mean()
    assert painted[INSIDE].mean() > 2 * painted[floor].mean()


def test_a_flow_of_shrunk_slices_is_in_working_pixels():
    picture = texture(0, (SIDE, SIDE), 3)
    stack = np.array([picture, np.roll(picture, 2, axis=1)])
    flow = focusing_flow(stack, side=48)
    assert flow.shape == (SIDE, SIDE) and np.median(flow) == pytest.approx(2, abs=0.2)
