"""Depth, masks and second eyes are known by their pixels, and pair by name, number or time."""

import cv2
import numpy as np
import pytest
from PIL import Image
from scenes import disc, focal_slices, save, texture

from lfgraph import open_dataset, open_scene
from lfgraph.files.place import Place
from lfgraph.io.names import matched

SHAPE = (64, 80)


def photo(seed):
    return texture(seed, SHAPE)


def depth(seed):
    """Millimetres: a disc before a slanted wall, with a hole."""
    values = np.where(disc(seed)[2], 900, 2000 + 9 * np.arange(SHAPE[1])).astype(np.uint16)
    values[:6, :9] = 0
    return values


def labels(seed):
    return disc(seed)[2] * np.uint8(3)


def other_eye(picture):
    return np.vstack([np.roll(picture[:32], -1, 1), np.roll(picture[32:], -5, 1)])


def write(path, values):
    if path.suffix == ".npy":
        np.save(path, values)
    else:
        save(path, values.astype("f4") if path.suffix == ".pfm" else values)


def words(n):
    return {"n": n, "word": ("cat", "big dog", "Éclair")[n], "t": 1305031102.17 + n / 30}


@pytest.mark.parametrize(
    ("pictures", "maps"),
    [
        ("results/frame{n:06}.jpg", "results/depth{n:06}.png"),
        ("lowres_wide/4100_{t:.3f}.png", "lowres_depth/4100_{t:.3f}.png"),
        ("p{n}.jpg", "p{n}-dpt_beit_large_512.pfm"),
        ("{word}.jpg", "{word}_pred.npy"),
        ("{word}.jpg", "z_{word}.png"),
        ("{n}.jpg", "{n}.png"),
        ("c{n}.png", "range-{n:03}.tif"),
        ("{n:04}_0.png", "{n:04}_1.png"),
        ("photos/{word}.jpg", "tof/{word}.png"),
        ("{n}.jpg", "depth/{n}.png"),
        ("{word}.jpg", "out/{word}.png"),
        ("s{n}/photo{n}.jpg", "s{n}/range.png"),
        ("a/seq/data/{n}.png", "b/seq/data/{n}.png"),
        ("rgb/{n:05}-00{n}335.jpg", "kinect/{n:05}-00{n}100.png"),
    ],
)
@pytest.mark.parametrize("role", ["depth", "mask"])
def test_maps_under_any_name(tmp_path, pictures, maps, role):
    make, maps = {"depth": depth, "mask": labels}[role], maps.replace("depth", role)
    for n in range(3):
        save(tmp_path / pictures.format(**words(n)), photo(n))
        write(tmp_path / maps.format(**words(n)), make(n))
    scenes = open_dataset(tmp_path)
    assert len(scenes) == 3 and not scenes.unused
    for n in range(3):
        scene = scenes[(tmp_path / pictures.format(**words(n))).stem]
        assert np.array_equal(scene[role], make(n))


@pytest.mark.parametrize(
    "names",
    [("rgb/{:.6f}.png", "depth/{:.6f}.png"), ("r-{:.6f}-77.ppm", "d-{:.6f}-1234.pgm")],
)
def test_frames_pair_with_the_nearest_in_time(tmp_path, names):
    for n in range(6):
        time = 1305031102.175304 + n / 30
        save(tmp_path / names[0].format(time), photo(n))
        if n != 2:
            save(tmp_path / names[1].format(time - 0.0149), depth(n))
    for n, scene in enumerate(scenes := open_dataset(tmp_path).values()):
        assert "depth" not in scene if n == 2 else np.array_equal(scene["depth"], depth(n))
    assert len(scenes) == 6


@pytest.mark.parametrize("seed", range(5))
def test_time_stamps_with_jitter_and_dropped_frames(seed):
    random = np.random.default_rng(seed)
    ticks = 1403636579763555584 + 33_000_000 * np.arange(200)
    ours, theirs = (ticks + random.integers(-5e6, 5e6, 200) for _ in "ab")
    pictures, maps = (np.flatnonzero(random.random(200) > 0.2) for _ in "ab")
    found = matched((str(ours[n]) for n in pictures), {str(theirs[n]): n for n in maps})
    assert found == {str(ours[n]): n for n in np.intersect1d(pictures, maps)}


def test_numbers_that_are_no_times_must_agree():
    assert not matched(["0001", "0031", "0521"], dict.fromkeys(["0002", "0033", "0522"]))
    assert matched(["000", "033", "067"], {"005": 0, "038": 1, "071": 2})["067"] == 2
    assert not matched(["cat_1", "dog_2"], dict.fromkeys(["cow_1", "hen_2"]))


def test_takes_of_one_scene_each_keep_their_depth(tmp_path):
    for n, take in enumerate((photo(0), other_eye(photo(0)))):
        save(tmp_path / f"{n}.png", take), save(tmp_path / f"{n}_depth.png", depth(n))
    assert [set(s.frames) for s in open_dataset(tmp_path).values()] == [{"all_focus", "depth"}] * 2


@pytest.mark.parametrize(
    "names",
    [
        ("mav0/cam0/data/{}.png", "mav0/cam1/data/{}.png"),
        ("master/{}.png", "slave/{}.png"),
        ("cam0_{:04}.png", "cam1_{:04}.png"),
        ("{}a.png", "{}b.png"),
    ],
)
@pytest.mark.parametrize("channels", [slice(3), 1])
def test_second_eyes_under_any_name(tmp_path, names, channels):
    lefts = [np.roll(photo(0), n, axis=1)[..., channels] for n in range(0, 8, 2)]
    for n, left in enumerate(lefts):
        save(tmp_path / names[0].format(n), left)
        save(tmp_path / names[1].format(n), other_eye(left))
    scenes = list(open_dataset(tmp_path).values())
    assert [scene.is_stereo for scene in scenes] == [True] * 4
    assert np.array_equal(np.asarray(scenes[2].frames["views"])[0][..., channels], lefts[2])


@pytest.mark.parametrize("second", [lambda n: photo(n + 9), lambda n: photo(n) // 2])
@pytest.mark.parametrize("names", [("a/{}.png", "b/{}.png"), ("{}a.png", "{}b.png")])
def test_photographs_without_parallax_are_no_second_eyes(tmp_path, names, second):
    for n in range(3):
        save(tmp_path / names[0].format(n), photo(n))
        save(tmp_path / names[1].format(n), second(n))
    assert len(open_dataset(tmp_path)) == 6


def test_of_four_cameras_the_colour_ones_are_the_pair(tmp_path):
    eyes = (photo(0), other_eye(photo(0)))
    for n, picture in enumerate([eyes[0][..., 1], eyes[1][..., 1], *eyes]):
        save(tmp_path / f"image_0{n}/data/0.png", picture)
    assert np.array_equal(open_scene(tmp_path).frames["views"], eyes)


def test_a_preview_of_a_depth_map_is_no_scene(tmp_path):
    for n in range(3):
        save(tmp_path / f"p{n}.jpg", photo(n)), write(tmp_path / f"p{n}-dpt.pfm", depth(n))
        save(tmp_path / f"p{n}-dpt.png", photo(n + 9))
    scenes = open_dataset(tmp_path)
    assert list(scenes) == ["p0", "p1", "p2"] and np.array_equal(scenes["p1"]["depth"], depth(1))


def test_two_views_beside_their_disparities(tmp_path):
    for n, view in ((1, photo(0)), (5, other_eye(photo(0)))):
        save(tmp_path / f"view{n}.png", view), save(tmp_path / f"disp{n}.png", disc(0)[1])
    assert open_scene(tmp_path).is_stereo


def test_the_export_of_labelme(tmp_path):
    save(tmp_path / "img.png", photo(0)), save(tmp_path / "label_viz.png", photo(0) // 2)
    (label := Image.fromarray(labels(0) // 3)).putpalette([0, 0, 0, 128, 0, 0])
    label.save(tmp_path / "label.png")
    scenes = open_dataset(tmp_path)
    assert np.array_equal(open_scene(scenes)["mask"] > 0, disc(0)[2])
    assert scenes.unused == [f"{tmp_path}/label_viz.png"]


def test_files_that_are_named_one_by_one_pair_by_their_pixels(tmp_path):
    files = [save(tmp_path / "holiday.jpg", photo(0)), save(tmp_path / "range.png", depth(0))]
    scene = open_scene(files)
    assert np.array_equal(scene["depth"], depth(0)) and "by its pixels" in scene.notes[0]


@pytest.mark.parametrize("names", [("{}.jpg", "{}_out.png"), ("a/{}.jpg", "b/{}.png")])
def test_a_smooth_picture_of_eight_bits_is_named_and_not_used(tmp_path, names):
    for n in range(2):
        save(tmp_path / names[0].format(n), photo(n))
        save(tmp_path / names[1].format(n), (depth(n) // 12).astype(np.uint8))
    scenes = open_dataset(tmp_path)
    assert [list(scene.frames) for scene in scenes.values()] == [["all_focus"]] * 2
    assert "_depth" in scenes.unused[0] or "--folder" in scenes.unused[0]


def test_depth_that_fits_two_folders_is_given_to_neither(tmp_path):
    for n in range(2):
        save(tmp_path / f"a/{n}.png", photo(n)), save(tmp_path / f"b/{n}.png", photo(n + 5))
        save(tmp_path / f"z/{n}.png", depth(n))
    scenes = open_dataset(tmp_path)
    assert len(scenes) == 4 and "--folder" in scenes.unused[0]
    assert "depth" in open_dataset(tmp_path, folders={"picture": "b", "depth": "z"})["1"]


@pytest.mark.parametrize(("values", "kind"), [(depth(0), "depth map"), (labels(0), "mask")])
def test_a_lone_map_is_no_photograph_in_silence(tmp_path, values, kind):
    file = save(tmp_path / "a.png", values)
    assert f"looks like a {kind}" in open_scene(file).warnings[0]
    assert not open_scene(file, layout="pictures").warnings


def test_grey_photographs_of_sixteen_bits_are_scenes(tmp_path):
    for n in range(3):
        save(tmp_path / f"well{n}.jpg", photo(n))
        for channel, blur in (("dapi", 4), ("gfp", 1)):
            light = cv2.GaussianBlur(photo(n)[..., 0] * np.float32(4), (0, 0), blur)
            save(
                tmp_path / f"well{n}_{channel}.tif",
                np.random.default_rng(n).poisson(light).astype("u2"),
            )
    scenes = open_dataset(tmp_path).values()
    assert [(list(s.frames), s.warnings) for s in scenes] == [(["all_focus"], ())] * 9


def test_an_unreadable_folder_fails_only_itself(tmp_path, monkeypatch):
    for name in ("a.png", "open/b.png", "shut/c.png"):
        save(tmp_path / name, photo(0))
    children = Place.children

    def refusing(place, **options):
        if place.name == "shut":
            raise PermissionError("permission denied")
        return children(place, **options)

    monkeypatch.setattr(Place, "children", refusing)
    scenes = open_dataset(tmp_path)
    assert list(scenes) == ["a", "b", "shut"] and "all_focus" in scenes["b"]


def test_a_stack_with_its_picture_and_depth_in_sub_folders(tmp_path):
    for n, frame in enumerate(focal_slices(photo(0))):
        save(tmp_path / f"{n}.png", frame)
    save(tmp_path / "All_in_Focus/afocus.png", photo(0)), save(tmp_path / "Depth/z.png", depth(0))
    assert set(open_scene(tmp_path).frames) == {"focal_stack", "all_focus", "depth"}


def test_a_stack_in_one_file_beside_loose_slices_is_a_scene(tmp_path):
    first, *others = slices = [Image.fromarray(frame) for frame in focal_slices(photo(0))]
    for n, frame in enumerate(slices):
        frame.save(tmp_path / f"1__refocus_{n:02}.jpg")
    first.save(tmp_path / "flowers.gif", save_all=True, append_images=others)
    save(tmp_path / "preview.jpg", photo(0))
    scenes = open_dataset(tmp_path)
    assert list(scenes) == ["1", "flowers"] and scenes.unused == [f"{tmp_path}/preview.jpg"]
