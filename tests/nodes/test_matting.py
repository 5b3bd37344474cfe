"""Alpha and the foreground's colours, on composites whose two layers are known."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import texture

from lfgraph.nodes._filters.matting import closed_form
from lfgraph.nodes.products.alpha import alpha
from lfgraph.nodes.products.cutout import cutout, mask

RED, GREEN = (200, 30, 30), (30, 200, 30)
CLUTTER = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)


def alpha_of(saliency, picture, *more, **parameters):
    return alpha(saliency, mask(saliency, saliency.shape).view(bool), picture, *more, **parameters)


def radii(side):
    return np.hypot(*(np.indices((side, side), np.float32) - side / 2))


def composite(truth, fore=RED, back=GREEN):
    return np.uint8(np.rint(truth[..., None] * fore + (1 - truth[..., None]) * back))


def blurred(region, sigma):
    return cv2.GaussianBlur(np.float32(region), (0, 0), sigma)


def dense_laplacian(colors, epsilon):
    """Eq. 12 of Levin et al. 2008."""
    index = np.arange(colors[..., 0].size).reshape(colors.shape[:2])
    matrix = np.zeros((index.size,) * 2)
    for window in np.lib.stride_tricks.sliding_window_view(index, (3, 3)).reshape(-1, 9):
        centred = colors.reshape(-1, 3)[window]
        centred -= centred.mean(axis=0)
        inverse = np.linalg.inv((centred.T @ centred + epsilon * np.eye(3)) / 9)
        matrix[np.ix_(window, window)] += np.eye(9) - (1 + centred @ inverse @ centred.T) / 9
    return matrix


def test_the_solver_agrees_with_the_dense_formula():
    picture, rng = texture(0)[:20, :37], np.random.default_rng(0)
    target = np.float32(rng.random(picture.shape[:2]) > 0.5)
    unknown, weight = rng.random(target.shape) > 0.1, np.full_like(target, 0.05)
    found = closed_form(picture, target, unknown, target, weight, 1e-4, 300)

    matrix = dense_laplacian(picture / 255, 1e-4) + np.diag(weight.ravel())
    free, fixed = unknown.ravel(), (target * ~unknown).ravel()
    right = (weight * target).ravel() - matrix @ fixed
    expected = np.linalg.solve(matrix[free][:, free], right[free])
    assert np.abs(found[unknown] - expected).max() < 0.002
    assert np.array_equal(found[~unknown], target[~unknown])


@pytest.mark.parametrize("megapixels", [1, 0.02])
def test_hairs_that_the_map_only_hints_at_come_out_in_their_own_color(megapixels):
    body, hairs = radii(300) < 80, np.zeros((300, 300), np.uint8)
    for angle in np.arange(0, 6.2, 0.3):
        end = 150 + 96 * np.array([np.cos(angle), np.sin(angle)])
        cv2.line(hairs, (150, 150), np.int32(end), 160, 1, cv2.LINE_AA)
    truth = np.maximum(body, hairs / np.float32(255))
    picture = composite(truth)
    found = alpha_of(blurred(body, 8), picture, megapixels=megapixels)
    on_hairs, between = (hairs > 60) & ~body, (truth == 0) & (radii(300) < 96)
    assert np.abs(found - truth)[on_hairs].mean() < 0.12 and found[between].mean() < 0.02
    colors = cutout(found, picture)[on_hairs & (found > 0.1), :3]
    assert (
        np.abs(colors - np.array(RED)).mean()
        < 15
        < np.abs(picture[on_hairs] - np.array(RED)).mean()
    )


@pytest.mark.parametrize("side", [300, 1500])
def test_a_solid_object_has_a_clean_edge_though_its_mask_is_blocky(side):
    radius = radii(side)
    picture = composite(np.clip((side / 3 - radius) / (side / 300) + 0.5, 0, 1))
    blocks = cv2.resize(np.float32(radius < side * 0.334), (100, 100), interpolation=cv2.INTER_AREA)
    blocks = np.float32(blocks.repeat(side // 100, 0).repeat(side // 100, 1) > 0.5)
    result = cutout(alpha_of(blocks, picture), picture)
    opacity = result[..., 3]
    rim = (opacity > 25) & (opacity < 230)
    assert opacity[radius < side * 0.325].min() == 255 and not result[radius > side * 0.345].any()
    assert result[opacity > 25, 1].mean() < 31 and np.median(result[rim, 1]) < 40
    assert radius[rim].mean() == pytest.approx(side / 3, rel=0.005)


def test_an_object_does_not_fade_into_a_background_of_its_own_colors():
    picture, body = CLUTTER, radii(200) < 50
    found = alpha_of(blurred(body, 6), picture)
    rim_width = np.sum((found > 0.05) & (found < 0.95)) / (2 * np.pi * 50)
    assert rim_width < 5 and np.mean((found > 0.5) != body) < 0.02


def test_a_patch_in_the_color_of_the_background_stays_in_a_sure_object():
    body, patch = radii(200) < 70, radii(200) < 10
    found = alpha_of(np.clip(blurred(body, 2), 0.002, 0.998), composite(np.float32(body & ~patch)))
    assert found[patch].min() == 1


def test_a_map_that_is_no_probability_is_matted_as_its_mask():
    body = radii(200) < 50
    found = alpha_of(0.15 + 0.3 * blurred(body, 3), composite(np.float32(body)))
    assert np.abs(found - body).mean() < 0.002


def test_a_mask_of_ones_own_overrules_the_map():
    left = np.arange(200) < 100
    both = (np.roll(radii(200), 50, 1) < 30) | (np.roll(radii(200), -50, 1) < 30)
    found = alpha(blurred(both, 1), both & left, composite(np.float32(both)))
    assert np.abs(found - (both & left)).mean() < 0.002


def test_the_inside_is_opaque_though_the_map_is_unsure_of_it():
    body, highlight = radii(200) < 60, np.clip(1.5 - radii(200) / 20, 0, 0.7)
    found = alpha_of(0.95 * blurred(body, 2) - 0.4 * highlight, composite(body - highlight))
    assert found[radii(200) < 55].min() == 1


def test_a_thin_leg_that_the_map_is_sure_of_stays_opaque():
    y, x = np.indices((200, 200))
    body, leg = radii(200) < 40, (abs(x - 100) < 2) & (y > 100) & (y < 190)
    noise = np.random.default_rng(0).integers(0, 12, (200, 200, 3), np.uint8)
    picture = composite(np.maximum(body, 0.1 * leg)) + noise  # it is nearly the background's colour
    found = alpha_of(np.clip(blurred(body | leg, 0.6), 0, 0.99), picture)
    assert found[150:185, 100].min() > 0.9


def test_matting_opens_no_hole_that_the_mask_lacks():
    body, patch = radii(200) < 60, radii(200) < 15
    saliency = blurred(body - 0.3 * patch, 2)
    assert alpha_of(saliency, composite(np.float32(body & ~patch)))[patch].min() == 1


def test_an_unsure_thing_follows_the_mask_and_not_its_colors():
    body = radii(200) < 40
    neighbor = (np.roll(radii(200), 55, 1) < 22) & ~body
    striped = neighbor & (np.arange(200) // 6 % 2 == 0)[:, None]
    found = alpha_of(blurred(body + 0.3 * neighbor, 1), composite(np.float32(body | striped)))
    assert found[neighbor & (radii(200) > 45)].mean() < 0.02


def test_a_thing_that_the_map_is_unsure_of_is_wholly_out():
    body, bystander = (np.roll(radii(200), shift, 1) < 25 for shift in (-20, 45))
    picture = composite(np.float32(body | bystander))
    found = alpha_of(blurred(body + 0.2 * bystander, 1), picture)
    assert found[body].mean() > 0.98 and not found[bystander].any()


def test_a_sharp_step_in_depth_keeps_fur_off_a_rigid_edge():
    body = radii(200) < 50
    grass = np.float32(np.random.default_rng(0).random((200, 200)) > 0.9) / 2
    picture, saliency = composite(np.maximum(body, grass)), blurred(body, 4)
    alone, helped = (alpha_of(saliency, picture, *more) for more in ([], [np.float32(body)]))
    beyond = radii(200) > 51
    assert helped[beyond].sum() < alone[beyond].sum() / 2 and helped[body].mean() > 0.99


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_depth_that_does_not_follow_the_outline_changes_nothing(seed):
    saliency, picture = blurred(radii(200) < 60, 2), composite(np.float32(radii(200) < 60))
    noise = cv2.resize(np.random.default_rng(seed).random((25, 25), np.float32), (200, 200))
    assert np.array_equal(alpha_of(saliency, picture, noise), alpha_of(saliency, picture))


def test_depth_settles_an_outline_that_color_cannot():
    picture, body = 120 + CLUTTER // 32, radii(200) < 50
    bump = np.roll(radii(200), 50, axis=1) < 14
    saliency = blurred(np.maximum(body, 0.7 * bump), 1)
    alone, helped = (alpha_of(saliency, picture, *more) for more in ([], [np.float32(body)]))
    assert helped[bump & ~body].mean() < alone[bump & ~body].mean() / 2


@given(st.integers(1, 40), st.integers(1, 40), st.floats(0, 1), st.integers(0, 99))
def test_any_map_of_any_size_gives_a_cutout_that_keeps_opaque_pixels(height, width, share, seed):
    rng = np.random.default_rng(seed)
    picture = rng.integers(0, 256, (height, width, 3), np.uint8)
    saliency = np.float32(rng.random((height, width)) < share) * np.float32(rng.random())
    found = alpha_of(saliency, picture, np.float32(rng.random((height, width))))
    assert found.shape == saliency.shape and found.min() >= 0 and found.max() <= 1
    result = cutout(found, picture)
    assert np.array_equal(result[found == 1, :3], picture[found == 1])
    assert not result[result[..., 3] == 0].any()
