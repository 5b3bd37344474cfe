"""Things that a map is unsure of go wholly in or out."""

import numpy as np
import pytest

from lfgraph.nodes._filters.decisions import evened

Y, X = np.indices((200, 280))
TOKEN = 10
BODY = np.hypot(Y - 100, X - 80) < 50
WAVES = np.sin(X / 3) * np.sin(Y / 3)


def with_part(part, logits):
    return np.float32(np.where(part, logits, np.where(BODY, 8, -8)))


@pytest.mark.parametrize("lean", [-0.8, 0.8])
def test_a_mottled_neighbor_goes_to_its_likelier_side_as_a_whole(lean):
    neighbor = (np.hypot(Y - 100, X - 160) < 45) & ~BODY
    before = with_part(neighbor, lean + 1.1 * WAVES)
    found = evened(before, TOKEN)
    assert np.mean((before[neighbor] > 0) == (lean > 0)) < 0.95
    assert np.mean((found[neighbor] > 0) == (lean > 0)) > 0.98
    assert np.array_equal(found[~neighbor] > 0, BODY[~neighbor])


def test_a_part_in_even_doubt_stays_in_doubt():
    neighbor = (np.hypot(Y - 100, X - 160) < 45) & ~BODY
    assert abs(np.median(evened(with_part(neighbor, 0.1 + WAVES), TOKEN)[neighbor])) < 1


@pytest.mark.parametrize(("peak", "stays"), [(2.5, False), (5, True)])
def test_a_separate_piece_stays_only_if_it_is_sure_somewhere(peak, stays):
    piece = np.hypot(Y - 100, X - 220) < 15
    assert ((evened(with_part(piece, peak), TOKEN)[piece] > 0) == stays).all()


def test_a_soft_outline_stays_as_it_is():
    logits = np.float32(np.clip(50 - np.hypot(Y - 100, X - 80), -8, 8))
    assert np.array_equal(evened(logits, TOKEN), logits)


@pytest.mark.parametrize("peak", [0.2, 1.5, 4])
def test_the_only_object_stays_however_unsure_it_is(peak):
    assert np.array_equal(evened(with_part(BODY, peak), TOKEN) > 0, BODY)
