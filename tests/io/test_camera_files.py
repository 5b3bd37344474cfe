"""Intrinsics and units, from camera files and from the user."""

import json

import numpy as np
import pytest
from scenes import cli, disc, save, texture, write_views

import lfgraph
from lfgraph import InputError, open_dataset, open_scene
from lfgraph.graphs import scene_graph

LENS = (100.0, 110.0, 30.0, 25.0)
K = [[100, 0, 30], [0, 110, 25], [0, 0, 1]]
KEYS = dict(zip(("fx", "fy", "cx", "cy"), LENS, strict=True))
FLAT = np.ravel(K).tolist()
HCI = """[intrinsics]
focal_length_mm = 100.0
image_resolution_x_px = 64
image_resolution_y_px = 48
sensor_size_mm = 32.0
[extrinsics]
baseline_mm = 50.0
focus_distance_m = 4.0
"""
MIDDLEBURY = "cam0=[500 0 30; 0 500 20; 0 0 1]\r\ndoffs=10\r\nbaseline=200\r\nwidth=64\r\nheight=48"
DEPTH = np.where(disc(0, (48, 64))[2], 1000, np.linspace(3000, 2000, 48)[:, None]).astype("u2")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def rgbd(folder, files=None, depth=DEPTH):
    save(folder / "rgb.png", texture(0))
    save(folder / ("depth.png" if depth.dtype.kind == "u" else "depth.pfm"), depth)
    return write(folder, files or {})


def recording(folder, files):
    for frame in range(3):
        save(folder / f"rgb/{frame:06}.png", texture(frame))
        save(folder / f"depth/{frame:06}.png", DEPTH)
    return write(folder, files)


def pair(folder, calibration=MIDDLEBURY):
    for eye in (0, 1):
        save(folder / f"im{eye}.png", np.roll(texture(0), -3 * eye, 1))
    return write(folder, {"calib.txt": calibration})


def nearest(scene):
    return float(scene_graph().compute(scene, "distance").min())


def triangulated(scene, disparity):
    return 1 / (scene.calibration["offset"] + scene.calibration["gain"] * disparity)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("camera-intrinsics.txt", "1.0e+02 0 30\n0 110 25\n0 0 1\n"),
        ("K.txt", "\ufeff# my camera\r\nK = [[100, 0, 30],\r\n [0, 110, 25],\r\n [0, 0, 1]]"),
        ("kinect.csv", "Camera matrix\n100;0;0\n0;110;0\n30;25;1"),
        ("intrinsic/intrinsic_color.txt", "100 0 30 0\n0 110 25 0\n0 0 1 0\n0 0 0 1"),
        ("a.pincam", "64 48 100 110 30 25"),
        ("K.json", K),
        ("camera.json", {"cam_K": FLAT}),
        ("info.json", {"camera": KEYS | {"w": 64, "h": 48}}),
        ("d435.json", {"fx": 100, "fy": 110, "ppx": 30, "ppy": 25, "model": "none"}),
        ("transforms.json", {"fl_x": 100, "fl_y": 110, "cx": 30, "cy": 25, "frames": [{}]}),
        ("open3d.json", {"width": 64, "height": 48, "intrinsic_matrix": np.transpose(K).tolist()}),
        ("calibration.json", {"camera_matrix": {"rows": 3, "cols": 3, "data": FLAT}}),
        ("both.json", {"depth": KEYS | {"fx": 70}, "color": KEYS}),
        ("large.json", {"fx": 200, "fy": 220, "cx": 60.5, "cy": 50.5, "width": 128, "height": 96}),
    ],
)
def test_the_usual_forms_of_intrinsics(tmp_path, name, content):
    others = {"pose.txt": "1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1", "box.txt": "9 9 30 25"}
    found = open_dataset(rgbd(tmp_path, {name: content, **others}))
    scene = open_scene(found)
    assert scene.intrinsics == LENS and not scene.warnings
    assert [line.rpartition("/")[2] for line in found.unused] == ["box.txt", "pose.txt"]
    assert "distance" not in scene_graph().bind(scene)


@pytest.mark.parametrize(
    ("content", "unit"),
    [
        ({"cam_K": FLAT, "depth_scale": 0.1}, 0.0001),
        (KEYS | {"depth_scale": 1.0}, 0.001),
        (KEYS | {"depth_scale": 0.00025}, 0.00025),
        (KEYS | {"depth_scale": 5000}, 0.0002),
        ({"camera": KEYS | {"scale": 4000}}, 0.00025),
        ({"depth_units": 0.002}, 0.002),
        ({"depthUnit": "mm"}, 0.001),
    ],
)
def test_the_usual_forms_of_a_unit(tmp_path, content, unit):
    scene = open_scene(rgbd(tmp_path, {"camera.json": content}))
    assert nearest(scene) == pytest.approx(1000 * unit)
    assert scene.conventions["depth"] == "distance"


@pytest.mark.parametrize(
    ("files", "depth", "warning"),
    [
        ({"c.json": {"depth_scale": -1}}, DEPTH, "not above 0"),
        ({"c.json": KEYS | {"fx": float("nan")}}, DEPTH, "not finite"),
        ({"c.json": {"depth_scale": 1.0}}, np.float32(DEPTH / 999), "give --unit"),
        ({"c.json": {"depth_scale": 1000}}, np.uint8(DEPTH // 20), "give --unit"),
        ({"c.json": KEYS | {"width": 96, "height": 48}}, DEPTH, "another aspect ratio"),
        ({"K.txt": "500 0 320 0 500 240 0 0 1"}, DEPTH, "another resolution"),
        ({"a.json": KEYS, "b.json": KEYS | {"fx": 90}}, DEPTH, "several cameras"),
    ],
)
def test_a_doubtful_file_gives_a_warning_and_no_metres(tmp_path, files, depth, warning):
    scene = open_scene(rgbd(tmp_path, files, depth))
    assert scene.intrinsics is None and scene.frames["depth"].scale is None
    assert len(scene.warnings) == 1 and warning in scene.warnings[0]


def test_each_frame_has_its_own_entry(tmp_path):
    table = {frame: {"cam_K": FLAT, "depth_scale": 0.1 * (frame + 1)} for frame in (0, 1)}
    first, second, third = open_dataset(recording(tmp_path, {"scene_camera.json": table})).values()
    assert [nearest(first), nearest(second)] == pytest.approx([0.1, 0.2])
    assert third.intrinsics is None and "no entry for this frame" in third.warnings[0]


def test_each_frame_has_its_own_file_and_the_folders_above_add_to_it(tmp_path):
    files = {f"intrinsics/{frame:06}.json": KEYS | {"fx": 90 + frame} for frame in (0, 1)}
    recording(write(tmp_path, {"camera.json": KEYS | {"depth_scale": 1000}}) / "take", files)
    scenes = open_dataset(tmp_path).values()
    assert [scene.intrinsics.fx for scene in scenes] == [90, 91, 100]
    assert [nearest(scene) for scene in scenes] == pytest.approx([1, 1, 1])


def test_no_scene_takes_the_camera_of_another(tmp_path):
    for name in ("a", "b", "below/c"):
        save(tmp_path / f"{name}.png", texture(ord(name[-1])))
        save(tmp_path / f"{name}_depth.png", DEPTH)
    write(tmp_path, {"a_camera.json": KEYS, "camera.json": {"depth_scale": 1000}})
    a, b, c = open_dataset(tmp_path).values()
    assert (a.intrinsics, b.intrinsics) == (LENS, None)
    assert nearest(b) == pytest.approx(1) and c.frames["depth"].scale is None
    alone = open_scene([tmp_path / "b.png", tmp_path / "b_depth.png"])
    assert alone.intrinsics is None and nearest(alone) == pytest.approx(1)


def test_a_camera_file_may_be_named_with_the_pictures(tmp_path):
    files = [*rgbd(tmp_path / "a").iterdir(), write(tmp_path, {"b/K.json": K}) / "b/K.json"]
    assert open_scene(files).intrinsics == LENS


def test_the_user_outranks_the_files(tmp_path):
    folder = rgbd(tmp_path, {"camera.json": KEYS | {"fx": 70, "depth_scale": 1000}})
    scene = open_scene(folder, intrinsics=K, unit=0.0002)
    assert scene.intrinsics == LENS and nearest(scene) == pytest.approx(0.2)
    assert open_scene(folder, unit=0.0002).intrinsics.fx == 70
    unit, lens = scene.warnings
    assert "0.0002 m is used" in unit and "say 0.001 m" in unit and "say 70,110,30,25" in lens
    assert not open_scene(folder, intrinsics=(70.1, *LENS[1:]), unit=0.001).warnings


@pytest.mark.parametrize(
    "stated",
    [{"unit": 0}, {"unit": np.inf}, {"unit": "mm"}, {"intrinsics": (1, 2, 3)}, {"intrinsics": "a"}],
)
def test_a_statement_that_cannot_be_true_is_refused(stated):
    with pytest.raises(InputError, match=next(iter(stated))):
        lfgraph.scene_from_arrays(all_focus=texture(0), depth=DEPTH, **stated)


@pytest.mark.parametrize("zoom", [1, 2])
def test_the_camera_of_hci_follows_resized_views(tmp_path, zoom):
    view = texture(0, (48 // zoom, 64 // zoom))
    write_views(tmp_path, np.broadcast_to(view, (2, 2, *view.shape)))
    scene = open_scene(write(tmp_path, {"parameters.cfg": HCI}))
    assert [triangulated(scene, 0), triangulated(scene, 2.5 / zoom)] == pytest.approx([4, 2])
    assert scene.intrinsics == (200 / zoom, 200 / zoom, 32 / zoom - 0.5, 24 / zoom - 0.5)
    assert scene.conventions == {"views": "+y+x"}


def test_the_camera_of_middlebury_follows_resized_views(tmp_path):
    assert triangulated(open_scene(pair(tmp_path)), 40) == pytest.approx(2)
    doubled = MIDDLEBURY.replace("width=64", "width=128").replace("height=48", "height=96")
    scene = open_scene(pair(tmp_path, doubled))
    assert triangulated(scene, 20) == pytest.approx(2) and scene.intrinsics.fx == 250
    unsized = MIDDLEBURY.partition("width")[0].replace("500 20", "500 50")
    assert "another resolution" in open_scene(pair(tmp_path, unsized)).warnings[0]


@pytest.mark.parametrize(
    "edit", [("=200", "=-200"), ("=200", "=0"), ("=200", "=inf"), ("=10", "=nan"), ("doffs", "d")]
)
def test_an_impossible_rig_costs_only_the_metres(tmp_path, edit):
    scene = open_scene(pair(tmp_path, MIDDLEBURY.replace(*edit)))
    assert scene.is_stereo and not scene.calibration
    assert scene.warnings[0].startswith("calib.txt gives no metres")


def test_a_camera_file_of_another_kind_is_named(tmp_path):
    (line,) = open_dataset(pair(tmp_path, "P0: 718.8 0 607.1 0\n")).unused
    assert "calib.txt holds no intrinsics" in line


def test_a_store_keeps_the_camera(tmp_path, where):
    folder = rgbd(tmp_path / "a")
    for fx, unit in ((90, 0.001), (100, 0.001), (100, 0.002)):
        scenes = open_dataset(folder, intrinsics=(fx, *LENS[1:]), unit=unit)
        assert lfgraph.ingest(scenes, tmp_path / "stores", **where).computed == ["a"]
    stored = open_scene(tmp_path / "stores")
    assert stored.intrinsics == LENS and nearest(stored) == pytest.approx(2)


def test_a_run_says_what_to_give_and_keeps_what_was_given(tmp_path, out):
    def distance(*options):
        done = cli("run", tmp_path / "a", "--graph=ft", "--write=distance", "--out", out, *options)
        return done.stderr

    rgbd(tmp_path / "a")
    assert "give a depth map's --unit" in distance() and not list(out.glob("distance/*"))
    distance("--unit", "0.002", "--intrinsics", "100,110,30,25")
    run = lfgraph.open_run(out)
    assert run.records["a"]["status"] == "done" and (out / "distance/a.pfm").exists()
    assert run.replay("a")["xyz"][25, 30].values == pytest.approx([0, 0, DEPTH[25, 30] / 500])
