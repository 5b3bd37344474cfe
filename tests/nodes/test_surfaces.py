"""Objects in three dimensions, on rendered solids of known size and on real scenes."""

import re

import cv2
import numpy as np
import pytest
import solids
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import save
from scipy.spatial.transform import Rotation
from solids import Solid

import lfgraph
from lfgraph.graphs import scene_graph
from lfgraph.image.oriented_box import box_axes
from lfgraph.nodes.measurement.distance import distance_from_disparity, xyz
from lfgraph.nodes.products.surfaces import measured, surfaces

SIDE = 256
LENS = solids.intrinsics(SIDE)
BOX = Solid("box", (0.4, 0.3, 0.16), (35, 25, 0), has_floor=True)
SOLIDS = [
    BOX,
    Solid("box", (0.42, 0.28, 0.02), (30, 10, 15)),
    Solid("cylinder", (0.2, 0.42, 0.2), (0, -25, 40)),
    Solid("ellipsoid", (0.32, 0.32, 0.32), (0, 20, 0), has_floor=True),
]


@lfgraph.node(dims=("input_y", "input_x"), pure=True)
def saliency(picture):
    return picture[..., 0] > picture[..., 2]


RED = scene_graph().add(saliency)


def measure(mask, metres, lens=LENS):
    places = xyz(metres, lens)
    surface = surfaces(np.int32(mask), places) == 1
    return surface, measured(mask > 0, surface, places)


def assert_measures(found, solid):
    assert found["size"][:2] == pytest.approx(sorted(solid.size)[:0:-1], rel=0.05)


@pytest.mark.parametrize("solid", SOLIDS, ids=lambda solid: solid.kind)
def test_a_solid_seen_by_a_noisy_depth_camera(solid):
    picture, metres, _ = solids.seen(solid, SIDE)
    depth = np.uint16(np.random.default_rng(0).normal(5000 * metres, 7 * metres**2))
    found = lfgraph.detect(picture, depth=depth, graph=RED, intrinsics=LENS, unit=0.0002)
    assert_measures(found.attrs["objects"][0], solid)
    assert found["xyz"].chunks and np.allclose(found["xyz"][..., 2], depth / 5000)


@pytest.mark.parametrize("solid", SOLIDS, ids=lambda solid: solid.kind)
def test_a_solid_seen_by_views(solid, tmp_path):
    found = lfgraph.detect(solids.write_light_field(tmp_path, solid, SIDE), graph=RED)
    assert_measures(found.attrs["objects"][0], solid)


@pytest.mark.parametrize("solid", SOLIDS[:3], ids=lambda solid: solid.kind)
def test_a_solid_seen_by_coarse_depth(solid):
    _, metres, mask = solids.seen(solid, SIDE)
    coarse = cv2.resize(metres, (SIDE // 4,) * 2, interpolation=cv2.INTER_AREA)
    assert_measures(measure(mask, coarse.repeat(4, axis=0).repeat(4, axis=1))[1], solid)


@pytest.mark.parametrize(("wide", "tall", "tilt"), [(0.155, 0.339, 14.6), (0.144, 0.281, 12.8)])
def test_a_cylinder_whose_top_is_seen_edge_on_has_its_diameter(wide, tall, tilt):
    solid = Solid("cylinder", (wide, tall, wide), (0, tilt, 0), has_floor=True)
    _, metres, mask = solids.seen(solid, 400)
    assert_measures(measure(mask, metres.round(3), solids.intrinsics(400))[1], solid)


def test_a_box_has_its_own_centre_and_axes_though_the_mask_takes_in_floor_and_wall():
    _, metres, mask = solids.seen(BOX, SIDE)
    surface, found = measure(cv2.dilate(np.uint8(mask), None, iterations=4), metres)
    assert not (surface & ~mask).any() and surface.sum() > 0.97 * mask.sum()
    assert found["center"] == pytest.approx(BOX.center, abs=0.004)
    assert found["size"] == pytest.approx(BOX.size, rel=0.03)
    assert np.abs(found["axes"] @ BOX.axes.T) == pytest.approx(np.eye(3), abs=0.02)


def test_flying_pixels_and_an_uneven_background_in_a_gap_are_left_out():
    _, metres, mask = solids.seen(SOLIDS[1], SIDE)
    gap = np.s_[110:150, 110:150]
    bushes = 1.8 + np.sin(np.indices(mask.shape) / 9).sum(axis=0, dtype="f4") / 8
    true = np.where(mask, metres, bushes)
    true[gap] = bushes[gap]
    mixed = cv2.blur(true, (3, 3))
    surface, _ = measure(cv2.dilate(np.uint8(mask), None), mixed)
    assert np.abs(mixed - metres)[surface].max() < 0.02 and surface.sum() > 0.8 * mask.sum()


def test_a_poster_on_the_wall_is_measured_and_one_without_depth_is_not():
    mask, wall = np.zeros((SIDE, SIDE), bool), np.full((SIDE, SIDE), 3.84, "f4")
    mask[100:151, 60:161] = True
    assert measure(mask, wall)[1]["size"] == pytest.approx([1, 0.5, 0], abs=0.005)
    assert measure(mask, np.where(mask, np.nan, wall))[1]["size"] is None


def test_a_large_picture_measures_as_a_small_one():
    _, metres, mask = solids.seen(BOX, 900)
    surface, found = measure(mask, metres, solids.intrinsics(900))
    assert found["size"] == pytest.approx(BOX.size, rel=0.02) and surface.sum() > 0.95 * mask.sum()


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.sampled_from([2, 3]))
def test_the_box_of_two_or_three_faces_is_the_true_one(seed, faces):
    random = np.random.default_rng(seed)
    size, points = random.uniform(0.3, 1, 3), random.integers(0, 11, (faces, 900, 3)) / 10
    for face in range(faces):
        points[face, :, face] = 0
    turned = Rotation.from_quat(random.normal(size=4)).apply(points.reshape(-1, 3) * size)
    sides = np.ptp(turned @ box_axes(turned).T, axis=0)
    assert np.sort(sides) == pytest.approx(np.sort(size), rel=0.02)


@pytest.mark.filterwarnings("error")
@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 9999))
def test_any_mask_and_any_depth_give_a_finite_box_or_none(seed):
    random, shape = np.random.default_rng(seed), (40, 50)
    mask = np.zeros(shape, bool)
    mask[: random.choice([1, 2, 20, 40]), : random.choice([1, 20, 50])] = True
    mask &= random.random(shape) < random.choice([0.3, 1])
    metres = random.choice([1e-4, 1, 1e6]) * (
        1 + random.choice([0, 0.01, 50]) * random.random(shape)
    )
    metres[random.random(shape) < random.choice([0, 0.5, 0.99])] = random.choice([np.nan, np.inf])
    surface, found = measure(mask, np.float32(metres), (60, 60, 25, 20))
    assert not (surface & ~(mask & np.isfinite(metres))).any()
    if found["size"]:
        assert np.isfinite([found["center"], found["size"]]).all()
        assert found["size"][0] >= found["size"][1] >= found["size"][2] >= 0


def test_a_run_writes_clouds_that_trimesh_reads(run, out, tmp_path):
    picture, metres, mask = solids.seen(BOX, 128)
    save(tmp_path / "box/rgb.png", picture)
    save(tmp_path / "box/depth.png", np.uint16(1000 * metres))
    scenes = lfgraph.open_dataset(tmp_path / "box", intrinsics=solids.intrinsics(128), unit=0.001)
    run(RED, scenes, write=["cloud", "xyz"])
    cloud = trimesh.load(out / "clouds/box/1.ply")
    on_box = np.abs((cloud.vertices - BOX.center) @ BOX.axes.T) / np.divide(BOX.size, 2)
    assert on_box.max(axis=1) == pytest.approx(1, abs=0.02) and len(on_box) > 0.9 * mask.sum()
    columns, rows = (
        np.rint(192 * cloud.vertices[:, :2] / cloud.vertices[:, 2:] + 63.5).astype(int).T
    )
    assert np.array_equal(cloud.colors[:, :3], picture[rows, columns])
    stored = cv2.imread(str(out / "xyz/box.pfm"), cv2.IMREAD_UNCHANGED)[..., ::-1]
    assert np.array_equal(stored[rows, columns], cloud.vertices)
    assert_measures(lfgraph.open_run(out).records["box"]["objects"][0], BOX)


def test_detect_says_what_metres_need():
    picture, metres, _ = solids.seen(BOX, 64)
    found = lfgraph.detect(picture, depth=metres, graph=RED, intrinsics=solids.intrinsics(64))
    assert "distance" not in found and "size" not in found.attrs["objects"][0]
    assert "give a depth map's --unit" in found.attrs["warnings"][0]
    inverse = np.uint16(9000 / metres)
    assert "distance" not in lfgraph.detect(picture, depth=inverse, graph=RED, near="bright")


@pytest.mark.network
@pytest.mark.data
@pytest.mark.parametrize("name", ["stereo/motorcycle", "hci/pens"])
def test_real_objects_measure_as_their_true_disparity_says(data, name):
    scene = lfgraph.open_scene(data / name)
    found, truth = lfgraph.detect(scene), scene["true_disparity"].values
    rig = scene.sources()["input_calibration"]
    metres = distance_from_disparity(np.where(np.isfinite(truth), truth, np.nan), rig)
    _, true = measure(found["objects"].values == 1, metres, scene.intrinsics)
    assert found.attrs["objects"][0]["size"] == pytest.approx(true["size"], rel=0.1)


@pytest.mark.parametrize("shift", [0, 2, 15])
def test_depth_that_is_not_registered_is_named(shift, caplog):
    y, x = np.indices((120, 160), np.float32)
    mask = np.hypot(y - 60, x - 70) < 25
    z = np.where(np.roll(mask, shift, axis=1), np.float32(1), np.float32(2))
    surfaces(mask.astype(np.int32), np.dstack([(x - 80) / 150 * z, (y - 60) / 150 * z, z]))
    offsets = [int(px) for px in re.findall(r"about (\d+) px beside", caplog.text)]
    assert offsets == pytest.approx([15] if shift == 15 else [], abs=4)
