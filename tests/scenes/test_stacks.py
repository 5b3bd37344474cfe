"""A focal stack is one still scene whose focus moves. Other similar pictures are not."""

import cv2
import numpy as np
import pytest
from natsort import natsorted
from scenes import save, texture
from skimage.data import chelsea, coffee, immunohistochemistry

from lfgraph import InputError, open_dataset, open_scene
from lfgraph.scenes.rendering import render
from lfgraph.scenes.stacks import may_be_a_stack, stacks_in

CAT, CUP, TISSUE = (
    cv2.resize(picture, (240, 160), interpolation=cv2.INTER_AREA)
    for picture in (chelsea(), coffee(), immunohistochemistry())
)


def blurred(picture, sigma):
    return cv2.GaussianBlur(picture, (0, 0), sigma + 0.01)


def moved(picture, x=0, y=0, turn=0, zoom=1):
    matrix = cv2.getRotationMatrix2D((120, 80), turn, zoom)
    matrix[:, 2] += x, y
    return cv2.warpAffine(picture, matrix, (240, 160), borderMode=cv2.BORDER_REFLECT)


def shaken(frames, seed):
    random = np.random.default_rng(seed)
    return [moved(frame, *random.normal(0, 2, 2), random.normal(0, 0.5)) for frame in frames]


def noisy(picture, sigma):
    noise = np.random.default_rng(sigma).normal(0, sigma, (*picture.shape[:2], 1))
    return np.uint8(np.clip(blurred(picture, 1) + noise, 0, 255))


def sweep(picture, count=6, blur=3):
    """The sharp place moves from the top to the bottom."""
    bands = np.array_split(np.arange(160), 5)
    return [
        np.vstack([blurred(picture, blur * abs(n / 4 - focus))[at] for n, at in enumerate(bands)])
        for focus in np.linspace(0, 1, count)
    ]


def with_walker(frames, pace):
    frames = np.array(frames)
    for index, frame in enumerate(frames):
        frame[50:130, 10 + pace * index :][:, :50] = TISSUE[:80, :50]
    return frames


STACKS = {
    "plain": sweep(CAT),
    "two slices": sweep(CUP, 2),
    "little blur": sweep(CAT, 3, 1),
    "much blur": sweep(CUP, 12, 9),
    "unordered": [sweep(CAT)[index] for index in (3, 0, 5, 1, 4, 2)],
    "breathing": [moved(one, index, zoom=1 + index / 50) for index, one in enumerate(sweep(CUP))],
    "flickering": [np.uint8(one * (1, 0.88)[index % 2]) for index, one in enumerate(sweep(CAT))],
    "microscope": [blurred(TISSUE.astype("u2") * 16, abs(index - 3)) for index in range(8)],
    **{f"shaking {seed}": shaken(sweep(CAT), seed) for seed in range(3)},
}
OTHERS = {
    "copies": [CAT] * 4,
    "a walk": with_walker([CUP] * 8, 6),
    "a walk while the focus moves": with_walker(sweep(CUP), 25),
    "a pan": [moved(CAT, 4 * index) for index in range(6)],
    "a zoom": [moved(CUP, zoom=1 + index / 30) for index in range(6)],
    "a bracket": [cv2.convertScaleAbs(CUP, alpha=gain) for gain in (0.5, 1, 2)],
    "colourways": [np.roll(CAT, index, axis=2) for index in range(3)],
    "camera shake": [cv2.blur(CAT, (length, 1)) for length in (5, 1, 3, 9)],
    "faint labels": [
        np.uint8(texture(seed, (160, 240), 30)[..., [0] * 3] > 128) * 2 + 1 for seed in range(5)
    ],
    "rising noise": [noisy(CUP, sigma) for sigma in (1, 3, 5, 8)],
    "noise that comes and goes": [noisy(CAT, sigma) for sigma in (1, 4, 8, 2)],
    "one take out of focus": [CAT, CAT, blurred(CAT, 3)],
    **{f"a burst {seed}": shaken([CUP] * 5, seed) for seed in range(3)},
}


@pytest.mark.parametrize("name", STACKS)
def test_a_stack_is_one(name):
    frames = np.array(STACKS[name])
    assert stacks_in(frames) == [range(len(frames))] and may_be_a_stack(frames)


@pytest.mark.parametrize("name", OTHERS)
def test_other_similar_pictures_are_no_stack(name):
    assert not stacks_in(np.array(OTHERS[name]))


@pytest.mark.parametrize("name", ["{:05}.png", "frame_{}.jpg", "slice {}.png"])
def test_a_walk_is_a_scene_for_each_frame(tmp_path, name):
    for index, frame in enumerate(walk := with_walker([CUP] * 8, 12)):
        save(tmp_path / "walk" / name.format(index), frame)
    assert len(scenes := open_dataset(tmp_path / "walk")) == 8
    assert "--layout stack" in " ".join(next(iter(scenes.values())).notes)
    np.save(tmp_path / "walk.npy", walk)
    with pytest.raises(InputError, match="--layout pictures"):
        open_scene(tmp_path / "walk.npy")


@pytest.mark.parametrize("name", ["a pan", "a burst 0", "a zoom"])
def test_the_name_view_makes_no_row_of_a_clip(tmp_path, name):
    for index, frame in enumerate(OTHERS[name][:5]):
        save(tmp_path / f"view_{index}.png", frame)
    assert len(open_dataset(tmp_path)) == 5
    assert open_scene(tmp_path, grid=(1, 5)).grid_shape == (1, 5)


@pytest.mark.parametrize("line", [np.s_[2], np.s_[:, 2]], ids=["row", "column"])
def test_the_name_view_and_parallax_make_a_row(tmp_path, line):
    for index, view in enumerate(render(side=96, grid=5)[0][line]):
        save(tmp_path / f"view_{index}.png", view)
    assert open_scene(tmp_path).grid_shape == (1, 5)


def test_two_numbers_make_no_grid_of_a_clip(tmp_path):
    for index in range(9):
        frame = np.vstack([moved(CAT, 2 * index)[:80], CAT[80:]])
        save(tmp_path / f"take{index // 3}_{index % 3}.png", frame)
    assert len(open_dataset(tmp_path)) == 9


def test_a_run_of_slices_ends_where_the_scene_changes(tmp_path):
    frames = [*sweep(CAT, 3), *sweep(CUP, 7), TISSUE, *sweep(CAT[::-1], 4)]
    for index, frame in enumerate(frames, 98):
        save(tmp_path / f"DSC_{index:04}.JPG", frame, quality=95)
    scenes = open_dataset(tmp_path)
    counts = {name: len(scene.frames.get("focal_stack", [0])) for name, scene in scenes.items()}
    assert counts == {"DSC_0098": 3, "DSC_0101": 7, "DSC_0108": 1, "DSC_0109": 4}


def test_stacks_with_names_of_their_own(tmp_path):
    for name, picture in (("cat", CAT), ("cup", CUP)):
        for index, frame in enumerate(sweep(picture, 4)):
            save(tmp_path / f"{name}_{index}.png", frame)
    scenes = open_dataset(tmp_path)
    assert list(scenes) == ["cat", "cup"] and len(scenes["cup"].frames["focal_stack"]) == 4


def test_a_row_of_views_needs_a_word(tmp_path):
    for index in range(7):
        save(
            tmp_path / f"{index}.png", np.vstack([moved(CAT, index)[:80], moved(CAT, -index)[80:]])
        )
    assert "--grid 1xN" in open_scene(tmp_path, name=3).warnings[0]
    assert open_scene(tmp_path, grid="1x7").grid_shape == (1, 7)


@pytest.mark.parametrize(
    "folder", ["stacks/lfsd/focus_stack", "more_stacks/lfsd48", "more_stacks/balls"]
)
def test_a_real_stack_is_one_under_any_name(data, tmp_path, folder):
    files = natsorted((data / folder).iterdir())
    for index, file in enumerate(files):
        (tmp_path / f"IMG_{index}.jpg").symlink_to(file)
    assert len(open_scene(tmp_path).frames["focal_stack"]) == len(files)


def test_real_recordings_are_a_scene_for_each_frame(data):
    camel, row = (open_dataset(data / name) for name in ("recordings/camel", "row/mannequin"))
    assert len(camel) == 8 and not camel["00003"].warnings
    assert len(row) == 101 and "--grid" in row["Frame_050"].warnings[0]
