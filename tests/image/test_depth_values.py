import numpy as np
import pytest
import solids

from lfgraph.image.depth_values import UNDECIDED, Look, kind_of, look_at
from lfgraph.image.relief import planes_are_linear

METRES = solids.seen(solids.Solid("box", (0.3, 0.2, 0.1), (30, 20, 0), has_floor=True), 96)[1]


@pytest.mark.parametrize("scale", [5.5, 2500, 20_000])
def test_in_the_inverse_depth_of_a_network_near_is_bright(scale):
    assert kind_of([look_at(scale / METRES)]) == "bright"


@pytest.mark.parametrize("unit", [1, 1000])
def test_planes_tell_distances_from_their_inverses_where_the_layout_misleads(unit):
    ceiling = np.float32(unit / np.linspace(0.9, 0.2, 96))[:, None].repeat(96, axis=1)
    assert planes_are_linear(ceiling) < -0.9 and planes_are_linear(2 + 8 / ceiling) > 0.9
    assert kind_of([look_at(ceiling)]) == kind_of([look_at(unit * METRES)]) == "distance"


def test_values_that_cannot_decide_overrule_the_picture_only_with_a_warning():
    for evidence in np.linspace(-0.25, 1, 26):
        look = Look(evidence, UNDECIDED)
        assert look.is_weak or kind_of([look]) == "bright"


def test_fine_units_that_overflow_are_distances_though_the_layout_says_otherwise():
    millimetres = np.linspace(3000, 8600, 200 * 200).reshape(200, 200).astype("u2")
    assert look_at(millimetres << 3 | millimetres >> 13).belief > 0.5
    normalised = np.uint16(65500 * (millimetres - 3000.0) / 5600)
    assert look_at(normalised).belief == 0
