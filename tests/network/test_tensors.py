import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lfgraph.network.tensors import channels_first, evenly


@given(st.integers(1, 30), st.integers(2, 30))
def test_an_even_choice_keeps_both_ends_and_the_order(length, count):
    chosen = evenly(length, count)
    assert (chosen[0], chosen[-1]) == (0, length - 1) and (np.diff(chosen) >= 0).all()
    assert np.abs(chosen - np.linspace(0, length - 1, count)).max() <= 0.5 + 1e-9
    if length % 2:  # so that the central view stays the centre of a mirror image
        assert np.array_equal(chosen[::-1], length - 1 - chosen)


def test_channels_go_before_the_plane_even_where_the_lengths_are_ambiguous():
    stack = np.random.default_rng(0).integers(0, 255, (3, 3, 3, 3), np.uint8)
    found = channels_first(stack, ("focus", "y", "x", "channel"), (3, 3), {})
    assert np.array_equal(found, stack.transpose(0, 3, 1, 2))
    planes = channels_first(np.full((5, 4, 4), np.nan), ("focus", "y", "x"), (2, 6), {"focus": 2})
    assert planes.shape == (2, 1, 2, 6) and not planes.any()
    assert channels_first(np.array(True), (), (2, 6), {}).shape == ()
