import numpy as np
import pytest
import solids

from lfgraph.image.depth_values import kind_of, look_at

METRES = solids.seen(solids.Solid("box", (0.3, 0.2, 0.1), (30, 20, 0), has_floor=True), 96)[1]


@pytest.mark.parametrize("scale", [2500, 20_000])
def test_in_the_inverse_depth_of_a_network_near_is_bright(scale):
    assert kind_of([look_at(scale / METRES)]) == "bright"


def test_fine_units_that_overflow_are_distances_though_the_layout_says_otherwise():
    millimetres = np.linspace(3000, 8600, 200 * 200).reshape(200, 200).astype("u2")
    assert look_at(millimetres << 3 | millimetres >> 13).belief > 0.5
    normalised = np.uint16(65500 * (millimetres - 3000.0) / 5600)
    assert look_at(normalised).belief == 0
