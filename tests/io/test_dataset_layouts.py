import shutil

import numpy as np
import pytest
from PIL import Image
from scenes import disc, focal_slices, save, texture, write_rgbd_set, write_views
from scipy.io import savemat

from lfgraph import InputError, open_dataset, open_scene


def roles(scenes):
    return {name: set(scene.frames) for name, scene in scenes.items()}


@pytest.mark.parametrize(
    "names",
    [
        ("images", "depths", "gts"),
        ("train_images", "train_depth", "train_masks"),
        ("Imgs", "depth1", "ground_truth_mask"),
        ("All Focus", "Depth_Map", "Ground_Truth"),
    ],
)
def test_role_folders_by_any_known_name(rgbd, names):
    for old, new in zip(("RGB", "depth", "GT"), names, strict=True):
        (rgbd / old).rename(rgbd / new)
    save(rgbd / "image.png", texture(0))  # a preview
    assert roles(open_dataset(rgbd)) == {f"s{i}": {"all_focus", "depth", "mask"} for i in range(4)}


@pytest.mark.parametrize("form", ["flat", "flat numbers", "folders", "mat"])
def test_stacks_of_different_lengths(tmp_path, form):
    write_rgbd_set(tmp_path, 3, ["1", "2", "10"])
    stacks = {"1": 2, "2": 12, "10": 5}
    for name, count in stacks.items():
        slices = focal_slices(texture(count), count)
        for index, frame in enumerate(slices):
            file = {
                "flat": f"{name}__refocus_{index:02}.png",
                "flat numbers": f"{name}_{index}.png",
                "folders": f"{name}/{index}.png",
            }.get(form)
            if file:
                save(tmp_path / "focus_stack" / file, frame)
        if form == "mat":
            (tmp_path / "focal").mkdir(exist_ok=True)
            savemat(
                tmp_path / f"focal/{name}.mat",
                {"img": np.dstack([*slices, *[0 * slices[0]] * (12 - count)])},
            )
    scenes = open_dataset(tmp_path)
    assert list(scenes) == ["1", "2", "10"] and not scenes.unused
    for name, count in stacks.items():
        assert np.array_equal(
            scenes[name].frames["focal_stack"], focal_slices(texture(count), count)
        )


@pytest.mark.parametrize("name", ["0", "IMG_3620", "flowers"])
def test_a_stack_in_one_file_beside_the_slices_of_another(tmp_path, name):
    write_rgbd_set(tmp_path, 2, ["1", name])
    first, *others = slices = [Image.fromarray(frame) for frame in focal_slices(texture(0), 5)]
    for index, frame in enumerate(slices[:3]):
        save(tmp_path / f"focus_stack/1__refocus_{index:02}.jpg", np.asarray(frame))
    first.save(tmp_path / f"focus_stack/{name}.gif", save_all=True, append_images=others)
    scenes = open_dataset(tmp_path)
    assert {k: len(scene.frames["focal_stack"]) for k, scene in scenes.items()} == {"1": 3, name: 5}


@pytest.mark.parametrize("form", ["folders", "flat", "tiles"])
def test_views_beside_pictures(small, tmp_path, form):
    for name in ("0001", "0002"):
        save(tmp_path / f"Allfocus/{name}.png", small.views[2, 2])
        if form == "tiles":
            save(tmp_path / f"array/{name}.png", small.views.swapaxes(1, 2).reshape(480, 480, 3))
        else:
            joint = "/" if form == "folders" else "_"
            write_views(tmp_path / "multi_view", small.views, (name + joint + "{s}_{t}.png").format)
    scenes = open_dataset(tmp_path)
    assert list(scenes) == ["0001", "0002"]
    assert np.array_equal(scenes["0002"].light_field[:, :, 0], small.views)


def test_what_has_no_partner_is_named(rgbd):
    (rgbd / "depth/s1.png").rename(rgbd / "depth/lost.png")
    shutil.copytree(rgbd / "GT", rgbd / "contour")
    scenes = open_dataset(rgbd)
    assert "no partner" in scenes["s1"].warnings[0] and not scenes["s0"].warnings
    contours, lost = scenes.unused
    assert contours.startswith(f"{rgbd}/contour/ holds maps")
    assert lost == f"{rgbd}/depth/lost.png has no partner in RGB/"


def test_case_accents_padding_and_endings_do_not_matter(tmp_path):
    picture, depth, _ = disc(0)
    for one, other in (("Caf\u00e9 A", "cafe\u0301 a"), ("7", "007"), ("b", "b_depth")):
        save(tmp_path / f"RGB/{one}.JPG", picture), save(tmp_path / f"depth/{other}.bmp", depth)
    assert roles(open_dataset(tmp_path)) == {
        n: {"all_focus", "depth"} for n in ("Caf\u00e9 A", "7", "b")
    }


def test_colliding_stems_take_their_folders_name(tmp_path):
    write_rgbd_set(tmp_path / "Train", 2, ["1", "2"]), write_rgbd_set(tmp_path / "Test", 1, ["1"])
    assert set(open_dataset(tmp_path)) == {"Train_1", "Test_1", "2"}


def test_two_folders_for_one_role_need_a_choice(rgbd):
    shutil.copytree(rgbd / "GT", rgbd / "depth1")
    with pytest.raises(InputError, match="--folder depth=PATH"):
        open_dataset(rgbd)
    assert open_dataset(rgbd, folders={"depth": "depth1"})["s0"]["depth"].max() == 255


def test_a_folder_from_elsewhere(rgbd, tmp_path):
    (rgbd / "depth").rename(tmp_path / "kinect")
    assert "depth" in open_dataset(rgbd, folders={"depth": tmp_path / "kinect"})["s3"]
    with pytest.raises(InputError, match="--folder depth"):
        open_dataset(rgbd, folders={"depth": "nowhere"})


@pytest.mark.parametrize("name", ["{:04}.png", "{:06}_left.png", "im{}.png"])
def test_unrelated_numbered_pictures_are_separate_scenes(tmp_path, name):
    for seed in range(9):
        save(tmp_path / name.format(seed), texture(seed, blur=4))
    assert len(open_dataset(tmp_path)) == 9
    assert len(open_dataset(tmp_path, layout="stack")) == 1


def test_one_bad_scene_does_not_hide_the_others(small, tmp_path):
    write_views(tmp_path / "good", small.views)
    (write_views(tmp_path / "bad", small.views) / "1_1.png").unlink()
    scenes = open_dataset(tmp_path)
    assert scenes["good"].grid_shape == (5, 5)
    with pytest.raises(InputError, match="missing"):
        scenes["bad"]


@pytest.mark.parametrize("text", ["s1\ns3", "\ufeffS1.png\r\n\r\n# a note\r\nRGB\\s3.jpg \r\n"])
def test_a_split_as_people_save_it(rgbd, tmp_path, text):
    (tmp_path / "split.txt").write_bytes(text.encode())
    assert list(open_dataset(rgbd, scenes=tmp_path / "split.txt")) == ["s1", "s3"]


def test_a_split_with_an_unknown_scene_is_refused(rgbd):
    with pytest.raises(InputError, match="s9"):
        open_dataset(rgbd, scenes=["s1", "s9"])


@pytest.mark.parametrize("picture", ["{}.jpg", "{}_rgb.jpg"])
def test_partners_in_one_folder(tmp_path, picture):
    for seed in range(3):
        for name, pixels in zip((picture, "{}_depth.png", "{}_GT.png"), disc(seed), strict=True):
            save(tmp_path / name.format(seed), pixels)
    assert list(roles(open_dataset(tmp_path)).values()) == [{"all_focus", "depth", "mask"}] * 3


def test_right_pictures_in_a_folder_of_their_own(tmp_path):
    (
        save(tmp_path / "RGB/07_left.png", texture(0)),
        save(tmp_path / "right/07_right.png", texture(1)),
    )
    assert np.array_equal(open_scene(tmp_path).frames["views"], [texture(0), texture(1)])


def test_a_mosaic_is_not_guessed_at_in_silence(tmp_path):
    (
        save(tmp_path / "RGB/1.png", texture(0, (180, 270))),
        save(tmp_path / "GT/1.png", texture(0, (20, 30))),
    )
    assert "--grid 9x9" in open_scene(tmp_path, name=1).warnings[0]
    assert open_scene(tmp_path, layout="macropixels", grid="9x9").grid_shape == (9, 9)
    save(tmp_path / "array/1.png", texture(0, (540, 810)))  # 9x9 tiles, a third of the picture each
    with pytest.raises(InputError, match="--grid"):
        open_scene(tmp_path)


def test_a_stack_in_one_file_stays_one_beside_its_mask(tmp_path):
    first, *others = map(Image.fromarray, focal_slices(texture(0)))
    save(tmp_path / "masks/a.png", np.zeros((48, 64), np.uint8))
    (tmp_path / "images").mkdir()
    first.save(tmp_path / "images/a.tif", save_all=True, append_images=others)
    assert list(open_dataset(tmp_path)["a"].frames) == ["focal_stack", "mask"]
