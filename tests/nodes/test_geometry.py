"""Parts that do not lie over one another as they come: turned depth, and slices that move."""

import tracemalloc

import cv2
import numpy as np
import pytest
from PIL import Image
from scenes import compute, focal_slices, save, texture

from lfgraph import InputError, open_scene, save_scene, scene_from_arrays
from lfgraph.graphs import scene_graph
from lfgraph.image import alignment
from lfgraph.image.orientation import upright
from lfgraph.scenes.arrays import as_scene

DEPTH = np.full((60, 90), 30, np.uint8)
DEPTH[8:30, 10:34], DEPTH[38:52, 20:70] = 220, 140
PICTURE = np.dstack([DEPTH, 255 - DEPTH, DEPTH // 2]) // 2 + texture(0, DEPTH.shape) // 4
UNDOING = {6: 8, 8: 6}  # the other orientations undo themselves


def write_turned(folder, orientation, depth):
    (exif := Image.Exif())[0x0112] = orientation
    stored = upright(PICTURE, UNDOING.get(orientation, orientation))
    save(folder / "a.jpg", stored, exif=exif, quality=95)
    save(folder / "a_depth.png", depth), save(folder / "a_mask.png", depth > 200)
    return open_scene(folder)


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("is_upright", [False, True])
def test_depth_and_mask_are_turned_with_their_picture(tmp_path, orientation, is_upright):
    depth = DEPTH if is_upright else upright(DEPTH, UNDOING.get(orientation, orientation))
    scene = write_turned(tmp_path, orientation, depth)
    assert np.array_equal(scene["depth"], DEPTH) and not scene.warnings
    assert np.array_equal(scene["mask"] > 0, DEPTH > 200)
    assert any("depth map was turned" in note for note in scene.notes) != is_upright


def test_edges_that_cannot_tell_give_a_warning(tmp_path):
    scene = write_turned(tmp_path, 3, np.maximum(DEPTH, DEPTH[::-1, ::-1]))
    assert "hardly tell" in scene.warnings[0]


@pytest.mark.parametrize("turns", [1, 3])
def test_depth_that_lies_across_an_untagged_picture(tmp_path, turns):
    scene = write_turned(tmp_path, 1, np.rot90(DEPTH, turns))
    assert np.array_equal(scene["depth"], DEPTH) and "turned a quarter" in scene.warnings[0]


def test_depth_of_another_aspect_ratio_is_named(tmp_path):
    assert not scene_from_arrays(all_focus=PICTURE, depth=DEPTH[::2, 1:-1:2]).warnings
    scene = write_turned(tmp_path / "in", 1, np.pad(DEPTH, ((12, 12), (0, 0))))
    assert len(scene.warnings) == 1 and "(90x84) has another aspect ratio" in scene.warnings[0]
    save_scene(scene, tmp_path / "a.zarr")
    assert open_scene(tmp_path / "a.zarr").warnings == scene.warnings


SHARP = (texture(1, (180, 240), 1) // 2 + texture(2, (180, 240), 6) // 2).astype(np.uint8)


def moved(frames, growth, shift):
    """The last frame is `growth` times as large as the first, and lies `shift` px further."""
    for frame, share in zip(frames, np.linspace(0, 1, len(frames)), strict=True):
        matrix = cv2.getRotationMatrix2D((119.5, 89.5), 0, growth**share)
        matrix[:, 2] += np.multiply(shift, share)
        yield cv2.warpAffine(frame, matrix, (240, 180), None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)


@pytest.mark.parametrize("step", [1, -1])
def test_a_stack_that_grows_and_shifts_is_aligned(tmp_path, step):
    for index, frame in enumerate(list(moved(focal_slices(SHARP, 5), 1.17, (9, -6)))[::step]):
        save(tmp_path / f"IMG_{index:04}.png", frame)
    *_, narrowest = moved([SHARP] * 2, 1.17, (9, -6))
    for picture in compute(scene_graph(), open_scene(tmp_path), "picture", "all_focus"):
        assert np.abs(picture - narrowest.astype(int)).mean() < 2


def test_slices_are_aligned_with_the_scenes_picture():
    stack = np.array(list(moved(focal_slices(SHARP, 4), 1.06, (4, 3))))
    scene = scene_from_arrays(focal_stack=stack, all_focus=SHARP)
    error = compute(scene_graph(), scene, "focal_stack") - focal_slices(SHARP, 4).astype(int)
    assert np.abs(error[:, 16:-16, 16:-16]).mean() < 1


@pytest.mark.parametrize("seed", range(6))
def test_a_known_growth_and_shift_are_recovered(seed):
    random = np.random.default_rng(seed)
    growth, shift = random.uniform(0.85, 1.2), random.uniform(-20, 20, 2)
    stack = np.array(list(moved(focal_slices(SHARP, 5), growth, shift)))
    first, *_, last = (np.vstack([t, [0, 0, 1]]) for t in alignment.stack_transforms(stack[..., 1]))
    found = last @ np.linalg.inv(first)
    assert found[0, 0] == pytest.approx(growth, abs=0.005)
    assert ((found @ [0.5, 0.5, 1])[:2] - 0.5) * (240, 180) == pytest.approx(shift, abs=0.5)


@pytest.mark.parametrize("stack", [focal_slices(SHARP, 6), np.zeros((3, 32, 32, 3), np.uint8)])
def test_slices_that_stand_still_are_not_resampled(stack):
    found = compute(scene_graph(), scene_from_arrays(focal_stack=stack), "focal_stack")
    assert np.array_equal(found, stack)


@pytest.mark.parametrize(("growth", "shift"), [(1, (35, 0)), (1.15, (20, 20)), (1, (0, 90))])
def test_pixels_confirm_a_stack_in_an_array(growth, shift):
    clip = np.array(list(moved([SHARP] * 8, growth, shift)))
    with pytest.raises(InputError, match=r"no focal stack does.*scene_from_arrays"):
        as_scene(clip)
    assert "focal_stack" in scene_from_arrays(focal_stack=clip)
    assert "focal_stack" in as_scene(focal_slices(SHARP, 8))


@pytest.mark.parametrize(
    "shape", [(300, 200, 200, 3), (40, 40, 64, 64, 3), (1, 1, 300, 200, 200, 3)]
)
def test_an_array_over_a_limit_is_refused_before_it_is_copied(shape):
    array = np.zeros(shape, np.uint8)
    with pytest.raises(InputError, match="over the limit"):  # this also loads what it imports
        as_scene(array)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="over the limit"):
            as_scene(array)
        assert tracemalloc.get_traced_memory()[1] < array.nbytes / 10
    finally:
        tracemalloc.stop()
