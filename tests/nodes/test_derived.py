"""Flow, orientation, disparity, depth and focus, against known answers."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
from scenes import compute, disc, focal_slices, texture

from lfgraph import scene_from_arrays
from lfgraph.core.notes import collect_notes
from lfgraph.graphs import multicue
from lfgraph.image.flow import dis_flows
from lfgraph.nodes._filters.variational_flow import variational_flows
from lfgraph.nodes._kernels import variational
from lfgraph.scenes.rendering import render


@pytest.fixture(scope="module")
def layered():
    return render(side=200, grid=5)


def moved(picture, dx, dy):
    shift = np.array([[1, 0, dx], [0, 1, dy]], float)
    return cv2.warpAffine(picture, shift, picture.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("flows", [variational_flows, lambda frames: dis_flows(pairwise(frames))])
def test_a_known_shift_is_recovered(flows, seed):
    random = np.random.default_rng(seed)
    shift, picture = random.uniform(-2.5, 2.5, 2), texture(seed, random.integers(70, 110, 2))
    (flow,) = flows([picture, moved(picture, *shift)])
    assert np.median(flow, axis=(0, 1)) == pytest.approx(shift, abs=0.1)


def test_tiled_sweeps_equal_whole_ones():
    random, pitch, count = np.random.default_rng(0), 37, 3000
    system = random.uniform(0.1, 0.2, (2, 9, count)).astype(np.float32)
    tiled, whole = np.zeros((2, 2, 2, count), np.float32)
    variational._relax(system, tiled, pitch, 9)
    for half in range(18):
        color, span = half % 2, (pitch, count - 1 - pitch)
        variational._sweep(
            system[color], whole[color], whole[1 - color], color, pitch // 2 + 1, *span
        )
    assert whole.any() and np.allclose(tiled, whole, rtol=1e-4, atol=1e-6)


def test_disparity_is_signed_and_near_is_positive(layered):
    disparity, depth = compute(
        multicue(), scene_from_arrays(views=layered.views), "disparity", "depth"
    )
    assert np.median(np.abs(disparity - layered.disparity)) < 0.03
    assert depth[layered.mask].mean() > 0.9 > 0.3 > depth[~layered.mask].mean()


@pytest.mark.parametrize(
    "turn",
    [
        lambda v: v.swapaxes(0, 1),
        lambda v: v[::-1],
        lambda v: v[:, ::-1],
        lambda v: v[::-1, ::-1].swapaxes(0, 1),
        lambda v: v.astype(np.uint16) * 257,
        lambda v: v / 255,
        lambda v: v / 127.5 - 1,
    ],
)
def test_the_order_and_depth_of_the_files_do_not_change_the_map(small, turn):
    one, other = (
        compute(multicue(), scene_from_arrays(views=v), "saliency")
        for v in (small.views, turn(small.views))
    )
    assert np.abs(one - other).max() < 1e-3 and np.mean((one > 0.5) == small.mask) > 0.98


def test_one_option_fixes_the_orientation(layered):
    graph = multicue().set("view_axes", order="-y-x")
    disparity = compute(graph, scene_from_arrays(views=layered.views), "disparity")
    assert np.median(np.abs(disparity + layered.disparity)) < 0.03


@pytest.mark.parametrize("part", [np.s_[2:3], np.s_[:, 2:3], np.s_[:2, :2], np.s_[1:, 1:]])
def test_a_row_a_column_or_an_even_grid_has_disparity(layered, part):
    disparity = compute(multicue(), scene_from_arrays(views=layered.views[part]), "disparity")
    assert np.median(np.abs(disparity - layered.disparity)) < 0.08


def test_each_step_of_the_walk_is_one_baseline_within_the_central_views():
    scene = scene_from_arrays(views=render(side=48, grid=9).views)
    positions = compute(multicue(), scene, "view_positions")
    assert len(positions) == 49 and np.abs(positions).max() == 3
    assert (np.abs(np.diff(positions, axis=0)).sum(axis=1) == 1).all()


def test_views_are_registered_to_the_picture(layered):
    picture = cv2.resize(moved(layered.views[2, 2], 9, -6)[4:-4, 4:-4], (300, 300))
    truth = cv2.resize(moved(layered.mask.astype(np.float32), 9, -6)[4:-4, 4:-4], (300, 300)) > 0.5
    dark = (255 * (layered.views / 255) ** 1.5).astype(np.uint8)
    near = compute(multicue(), scene_from_arrays(views=dark, all_focus=picture), "depth") > 0.65
    assert (near & truth).sum() / (near | truth).sum() > 0.92


def test_refocusing_sharpens_the_far_side_first(layered):
    stack = compute(multicue(), scene_from_arrays(views=layered.views), "focal_stack")
    error = np.abs(stack.astype(int) - layered.views[2, 2]).mean(axis=3)
    assert len(stack) == 12
    assert (
        error[:, :40].mean(axis=(1, 2)).argmin() <= 1
        and error[:, layered.mask].mean(axis=1).argmin() >= 10
    )


def test_a_stack_gives_its_sharp_picture_and_two_depths():
    picture = texture(0, (90, 120), 1)
    merged, depth = compute(
        multicue(), scene_from_arrays(focal_stack=focal_slices(picture)), "all_focus", "depth"
    )
    assert np.abs(merged.astype(int) - picture).mean() < 2
    assert abs(depth[:, :40].mean() - depth[:, 80:].mean()) > 0.8


@pytest.mark.parametrize(
    "stored",
    [
        lambda d: 255 - d,
        lambda d: np.dstack([d] * 3),
        lambda d: cv2.resize(d, (160, 128), interpolation=cv2.INTER_NEAREST),
        lambda d: (5000 - 10 * d.astype(np.uint16)) * (np.arange(80) % 9 > 0).astype(np.uint16),
        lambda d: np.where(np.arange(80) % 9, 1e3 + d * 1e-3, [np.nan, np.inf] * 40),
        lambda d: d - np.uint8(40),
    ],
)
def test_depth_as_people_store_it(stored):
    picture, depth, mask = disc(0)
    found = compute(multicue(), scene_from_arrays(all_focus=picture, depth=stored(depth)), "depth")
    assert np.abs(found - mask).mean() < 0.01


def test_a_corridor_does_not_turn_depth_inside_out():
    """The walls and the floor are near, and yet a figure in the middle stands out."""
    y, x = np.indices((100, 100))
    depth = np.maximum(np.abs(x - 50) / 80, (y - 40) / 70)
    depth[35:90, 42:58] = 0.75
    scene = scene_from_arrays(all_focus=texture(0, (100, 100)), depth=depth)
    assert np.corrcoef(compute(multicue(), scene, "depth").ravel(), depth.ravel())[0, 1] > 0.99


def noisy(frames, sigma=3):
    noise = np.random.default_rng(0).normal(0, sigma, np.shape(frames))
    return np.clip(frames + noise, 0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    "parts",
    [
        lambda p: {"views": np.tile(p, (3, 3, 1, 1, 1))},
        lambda p: {"views": noisy(np.tile(p, (5, 5, 1, 1, 1)))},
        lambda p: {"focal_stack": noisy(np.tile(p, (5, 1, 1, 1)))},
        lambda p: {"depth": noisy(np.full(p.shape[:2], 90))},
        lambda p: {"depth": np.full(p.shape[:2], np.nan)},
        lambda p: {"left": p, "right": p},
        lambda p: {"left": noisy(p), "right": p},
    ],
)
def test_a_cue_that_is_only_noise_has_no_contrast_and_says_so(parts):
    picture = disc(0, (120, 150))[0]
    with collect_notes() as notes:
        contrast = compute(
            multicue(), scene_from_arrays(all_focus=picture, **parts(picture)), "contrast"
        )
    assert contrast[0].any() and len(contrast) > 1 and not contrast[1:].any()
    assert any(is_warning for _, is_warning in notes)
