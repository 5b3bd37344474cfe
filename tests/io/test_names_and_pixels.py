"""Names propose a layout, and pixels confirm it."""

import h5py
import numpy as np
import pytest
import xarray as xr
from PIL import Image
from scenes import disc, focal_slices, save, texture, write_views
from scipy.io import savemat

import lfgraph
from lfgraph import InputError, open_dataset, open_scene
from lfgraph.io.formats.common import CommonFile
from lfgraph.scenes.rendering import render

WIDE = texture(0, (80, 260), 2)
CLIP = [WIDE[:, 5 * n : 5 * n + 120] for n in range(25)]


@pytest.fixture(scope="module")
def views():
    return render(side=80, grid=7).views[:, :, :, :72]


def views_of(scene):
    return scene.light_field.values[:, :, 0]


@pytest.mark.parametrize(
    ("names", "role"),
    [
        (("left{:06}.png", "depth{:06}.png"), "depth"),
        (("frame-{:06}.color.png", "frame-{:06}.depth.png"), "depth"),
        (("rgb_kitchen_{}.png", "kitchen_{}_DepthMap.png"), "depth"),
        (("colorFrame{}.png", "depthFrame{}.png"), "depth"),
        (("left{:06}.png", "right{:06}.png"), "views"),
        (("L_{}.png", "R_{}.png"), "views"),
        (("cam_left/{}.png", "cam_right/{}.png"), "views"),
        (("image_2/{:06}_10.png", "image_3/{:06}_10.png"), "views"),
        (("DUTS-TE-Image/{}.png", "DUTS-TE-Mask/{}.png"), "mask"),
        (("NLPR_RGB/{}.png", "depth_images/{}.png"), "depth"),
        (("{}.png", "gt_{}.png"), "mask"),
    ],
)
def test_a_roles_word_anywhere_in_a_name(tmp_path, names, role):
    for seed in range(4):
        picture = texture(seed, (64, 80), 2)
        save(tmp_path / names[0].format(seed), picture)
        save(
            tmp_path / names[1].format(seed),
            np.roll(picture, -3, 1) if role == "views" else disc(seed)[1],
        )
    scenes = open_dataset(tmp_path)
    assert len(scenes) == 4 and not scenes.unused
    for seed, scene in enumerate(scenes.values()):
        assert role in scene and np.array_equal(
            scene.light_field[0, 0, 0], texture(seed, (64, 80), 2)
        )


def test_a_roles_word_may_be_chance(small, tmp_path):
    for seed, name in enumerate(("carnival_mask_3", "depth_of_field", "color", "left_bank")):
        save(tmp_path / f"photos/{name}.jpg", texture(seed))
    assert len(open_dataset(tmp_path / "photos")) == 4
    write_views(tmp_path / "fields/color_chart", small.views[:2, :3], "a_{s}_{t}.png".format)
    write_views(tmp_path / "fields/face_mask", small.views[:2, :3], "b_{s}_{t}.png".format)
    assert [scene.grid_shape for scene in open_dataset(tmp_path / "fields").values()] == [
        (2, 3)
    ] * 2


def test_whatever_is_not_used_is_named(tmp_path):
    save(tmp_path / "a.jpg", texture(0)), save(tmp_path / "a_disp.png", disc(0)[1])
    save(tmp_path / "shot.jpg", texture(1)), (tmp_path / "empty").mkdir()
    save(
        tmp_path / "shot.mpo",
        texture(1),
        save_all=True,
        append_images=[Image.fromarray(texture(1))],
    )
    (tmp_path / "b.cr3").touch(), (tmp_path / "Thumbs.db").touch()
    scenes = open_dataset(tmp_path)
    assert list(scenes) == ["a", "shot"] and scenes["shot"].is_stereo
    unused = [line.removeprefix(f"{tmp_path}/") for line in scenes.unused]
    assert unused == ["a_disp.png", "b.cr3", "empty/", "shot.jpg is a copy of shot.mpo"]


@pytest.mark.parametrize(
    ("name", "count"),
    [("street_view_{n}.jpg", 25), ("pizza_slice_{n}.jpg", 12), ("class{s}_sample{t}.jpg", 16)],
)
def test_unrelated_photos_are_separate_whatever_their_names(tmp_path, name, count):
    for n in range(count):
        save(tmp_path / name.format(n=n, s=n // 4, t=n % 4), texture(n, (72, 96), 3))
    assert len(open_dataset(tmp_path)) == count


def test_a_clip_is_no_light_field(tmp_path):
    for n, frame in enumerate(CLIP):
        save(tmp_path / f"clip/frame_{n:03}.png", frame)
    assert len(open_dataset(tmp_path / "clip")) == 25
    gif = save(
        tmp_path / "a.gif", CLIP[0], save_all=True, append_images=map(Image.fromarray, CLIP[1:8])
    )
    np.save(tmp_path / "a.npy", CLIP)
    for file, count in ((gif, 8), (tmp_path / "a.npy", 25)):
        with pytest.raises(InputError, match="--layout pictures"):
            open_scene(file)
        scenes = list(open_dataset(file, layout="pictures").values())
        assert (
            len(scenes) == count and np.abs(scenes[3]["all_focus"] - CLIP[3].astype(int)).mean() < 9
        )


def test_a_stack_in_a_folder_called_images(tmp_path):
    for n, frame in enumerate(focal_slices(texture(0, (120, 160), 2), 6)):
        save(tmp_path / f"images/p_{n:03}.png", frame)
    assert open_scene(tmp_path / "images").describe().startswith("6 slices")


@pytest.mark.parametrize("count", [25, 36])
def test_a_grid_that_was_cut_short_is_refused(views, tmp_path, count):
    for n in range(count):
        save(tmp_path / f"input_Cam{n:03}.png", views[divmod(n, 7)])
    with pytest.raises(InputError, match="incomplete"):
        open_scene(tmp_path)


def test_macropixels_where_tiles_are_usual(views, tmp_path):
    save(tmp_path / "images/a.png", views[3, 3])
    save(tmp_path / "array/a.png", views.transpose(2, 0, 3, 1, 4).reshape(560, 504, 3))
    assert np.array_equal(views_of(open_scene(tmp_path)), views)


def test_a_long_row_and_a_quilt(tmp_path):
    row = np.array([WIDE[:, n : n + 40] for n in range(48)])
    write_views(tmp_path / "row", row[None], "shot_v{t:02}.png".format)
    assert np.array_equal(views_of(open_scene(tmp_path / "row", grid="1x48"))[0], row)
    quilt = row[:45].reshape(9, 5, 80, 40, 3)[::-1].swapaxes(1, 2).reshape(720, 200, 3)
    file = save(tmp_path / "a_qs5x9a0.5.png", np.pad(quilt, ((7, 0), (0, 3), (0, 0))))
    assert np.array_equal(views_of(open_scene(file))[0], row[:45])


def reversed_hdf5(path, views):
    with h5py.File(path, "w") as file:
        file["LF"] = views.T


def by_xarray(version):
    dims = ("s", "t", "focus", "y", "x", "channel")
    return lambda path, views: xr.DataArray(views[:, :, None], dims=dims, name="mine").T.to_zarr(
        path, zarr_format=version
    )


ARRAYS = {
    "one_axis.npy": lambda path, views: np.save(path, views.reshape(49, *views.shape[2:])),
    "yxstc.npy": lambda path, views: np.save(path, views.transpose(2, 3, 0, 1, 4)),
    "cstyx.npy": lambda path, views: np.save(path, views.transpose(4, 0, 1, 2, 3)),
    "struct.mat": lambda path, views: savemat(path, {"LF": {"LF": views, "name": "a"}}),
    "from_matlab.h5": reversed_hdf5,
    "two.zarr": by_xarray(2),
    "three.zarr": by_xarray(3),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_views_in_an_array_of_any_usual_order(views, tmp_path, name):
    ARRAYS[name](tmp_path / name, views)
    assert np.array_equal(views_of(open_scene(tmp_path / name)), views)
    keys = {
        lfgraph.graphs.multicue().bind(open_scene(tmp_path / name))["lab"].data.name for _ in "ab"
    }
    assert len(keys) == 1


def test_a_square_number_of_slices_is_still_a_stack(tmp_path):
    np.save(tmp_path / "a.npy", focal_slices(texture(0, (96, 128), 2), 9))
    assert open_scene(tmp_path / "a.npy").describe().startswith("9 slices")


@pytest.mark.parametrize(
    ("names", "scenes"),
    [
        ("a.png a_depth.png b.png", {"a": "all_focus depth", "b": "all_focus"}),
        ("RGB/1.png depth/1.png GT/1.png", {"1": "all_focus depth mask"}),
        ("RGB/1_left.png depth/1_left.png", {"1_left": "all_focus depth"}),
        ("cup_left.png cup_right.png", {"cup": "views"}),
        ("carnival_mask.png b.png", {"carnival_mask": "all_focus", "b": "all_focus"}),
        ("one/a.png two/a_depth.png", {"a": "all_focus", "a_depth": "all_focus"}),
    ],
)
def test_files_that_are_named_one_by_one_pair_up(tmp_path, names, scenes):
    picture, depth, _ = disc(0)
    files = [save(tmp_path / n, depth if "depth" in n else picture) for n in names.split()]
    found = {name: " ".join(sorted(scene.frames)) for name, scene in open_dataset(files).items()}
    assert found == scenes


def test_the_folders_of_davis(tmp_path):
    for seed in range(3):
        picture, _, mask = disc(seed)
        save(tmp_path / f"JPEGImages/{seed}.jpg", picture)
        save(tmp_path / f"Annotations/{seed}.png", mask)
    assert ["mask" in scene for scene in open_dataset(tmp_path).values()] == [True] * 3


PAIR = np.array([WIDE[:, :100], WIDE[:, 3:103]])


@pytest.mark.parametrize(
    ("ending", "order"),
    [(".left-right", "+y+x"), ("_right_left", "+y-x"), (" SBS", None), ("_cross-eyed", "+y-x")],
)
def test_a_name_that_says_side_by_side(tmp_path, ending, order):
    scene = open_scene(file := save(tmp_path / f"bike{ending}.png", np.hstack(PAIR)))
    assert np.array_equal(views_of(scene)[0], PAIR) and scene.conventions.get("views") == order
    assert not open_scene(save(file, WIDE)).is_stereo


def test_side_by_side_with_an_odd_column(tmp_path):
    file = save(tmp_path / "a.png", np.hstack([PAIR[0], PAIR[0, :, :1], PAIR[1]]))
    assert np.array_equal(views_of(open_scene(file, layout="side-by-side"))[0], PAIR)


@pytest.mark.parametrize(
    ("pictures", "below", "maps"),
    [
        ("RGB_cleanpass", "{}", ("disparity", "occlusion")),
        ("frames_finalpass", "TRAIN/A/{}", ("disparity", "object_index")),
    ],
)
def test_maps_beside_a_stereo_set_are_no_scenes(tmp_path, pictures, below, maps):
    for eye, picture in zip(("left", "right"), PAIR, strict=True):
        for folder in (pictures, *maps):
            pixels = picture if folder == pictures else np.indices((80, 100), "u1").sum(0, "u1")
            save(tmp_path / folder / below.format(eye) / "0006.png", pixels)
    scenes = open_dataset(tmp_path)
    assert np.array_equal(views_of(open_scene(scenes))[0], PAIR)
    assert [line.split()[0] for line in scenes.unused] == [f"{tmp_path}/{name}/" for name in maps]


def test_depth_beside_a_stereo_set_is_the_left_eyes(tmp_path):
    for eye, picture in zip(("left", "right"), PAIR, strict=True):
        save(tmp_path / f"RGB/{eye}/a.png", picture)
        save(tmp_path / f"depth/{eye}/a.png", picture[..., 0])
    scene = open_scene(tmp_path)
    assert scene.is_stereo and np.array_equal(scene["depth"], PAIR[0, ..., 0])


@pytest.mark.parametrize("folders", [("viewpoints_3px", "refo_3px"), ("cat_views", "cat_focal")])
def test_the_export_of_a_plenoptic_decoder(views, tmp_path, folders):
    write_views(tmp_path / folders[0], views[2:5, 2:5], "{s:02}_{t:02}.png".format)
    for index, frame in enumerate(slices := focal_slices(views[3, 3], 3)):
        save(tmp_path / folders[1] / f"{index - 1}.png", frame)
    previews = ["depth.png", "thumbnail.png", "views_stacked_img_3px.png"]
    for name in previews:
        save(tmp_path / name, views[3, 3, ..., 0])
    save(tmp_path / "depth.pfm", views[3, 3, ..., 0] / np.float32(255))
    scenes = open_dataset(tmp_path)
    scene = open_scene(scenes)
    assert scene.grid_shape == (3, 3) and scene["depth"].dtype == "f4"
    assert np.array_equal(scene.frames["focal_stack"], slices)
    assert scenes.unused == [f"{tmp_path}/{name}" for name in previews]


@pytest.mark.parametrize(("pictures", "mask"), [(".", "0071_mask.png"), ("RGB", "GT/0071.png")])
def test_photographs_that_differ_only_in_their_ending(tmp_path, pictures, mask):
    save(tmp_path / pictures / "0071.jpg", texture(0, (64, 80)))
    save(tmp_path / pictures / "0071.jpeg", texture(1, (80, 64)))
    save(tmp_path / mask, disc(0)[2])
    found = {name: (s.input_shape, "mask" in s) for name, s in open_dataset(tmp_path).items()}
    assert found == {"0071_jpg": ((64, 80), True), "0071_jpeg": ((80, 64), False)}
    save(tmp_path / pictures / "0071.jpeg", texture(1, (64, 80)))
    for scene in open_dataset(tmp_path).values():
        assert "mask" not in scene and "another picture has its name" in scene.warnings[0]


def test_recognising_and_opening_a_stack_looks_at_each_slice_once(tmp_path, monkeypatch):
    for index, picture in enumerate(slices := focal_slices(texture(0, blur=0.7))):
        save(tmp_path / f"{index}.png", picture)
    decoded, pixels = [], CommonFile.pixels
    monkeypatch.setattr(CommonFile, "pixels", lambda *page: decoded.append(1) or pixels(*page))
    scenes = open_dataset(tmp_path)
    assert len(decoded) == len(slices) and "focal_stack" in open_scene(scenes)
    decoded.clear()
    assert "focal_stack" in open_scene(scenes) and not decoded
