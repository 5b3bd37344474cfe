"""Which end is near, and how the views run, are settled for a folder; and holes are no depth."""

from itertools import product

import cv2
import numpy as np
import pytest
from scenes import cli, compute, disc, focal_slices, maps_of, save, texture, write_views

import lfgraph
from lfgraph import open_dataset, open_scene, scene_from_arrays
from lfgraph.core.notes import collect_notes
from lfgraph.graphs import scene_graph
from lfgraph.io.formats.common import CommonFile
from lfgraph.nodes.depth import supplied_depth
from lfgraph.scenes.rendering import render

Y = np.linspace(0, 1, 64)[:, None]


def nearness(seed, misleading=False):
    """An object on a floor; or a hollow under a ceiling, which looks like its opposite."""
    plane = np.where(disc(seed)[2], 0.9, 0.1 + 0.5 * Y)
    return 0.9 - 0.8 * plane if misleading else plane


def millimetres(near):
    return (1000 / (0.2 + near)).astype(np.uint16)


STORED = {
    "bright": lambda near: (255 * near).astype(np.uint8),
    "dark": lambda near: (255 - 255 * near).astype(np.uint8),
    "distance": millimetres,
}


def write_set(folder, store, count=8):
    for seed in range(count):
        save(folder / f"RGB/{seed}.png", disc(seed)[0])
        save(folder / f"depth/{seed}.png", store(seed))
    return folder


def agreement(scene, near):
    return np.corrcoef(compute(scene_graph(), scene, "depth").ravel(), near.ravel())[0, 1]


@pytest.mark.parametrize("kind", STORED)
def test_a_misleading_scene_follows_its_folder(tmp_path, kind):
    folder = write_set(tmp_path, lambda seed: STORED[kind](nearness(seed, seed == 3)))
    for scene in (open_dataset(folder)["3"], open_scene(folder, name="3")):
        assert scene.conventions == {"depth": kind} and agreement(scene, nearness(3, True)) > 0.99
    assert cli("info", folder).stdout.count("by a vote of scenes in its folder") == 8
    alone = scene_from_arrays(all_focus=disc(3)[0], depth=STORED[kind](nearness(3, True)))
    assert (agreement(alone, nearness(3, True)) > 0) == (kind == "distance")


def test_shards_and_stores_keep_the_folders_convention(run, where, out, tmp_path):
    folder = write_set(tmp_path / "in", lambda seed: STORED["dark"](nearness(seed, seed == 3)), 4)
    run("stereo", folder, tmp_path / "whole")
    for shard in range(4):
        run("stereo", folder, shard=(shard, 4))
    assert maps_of(out) == maps_of(tmp_path / "whole")
    lfgraph.ingest(folder, tmp_path / "stores", **where)
    assert open_scene(tmp_path / "stores/3.zarr").conventions == {"depth": "dark"}


def test_a_folder_that_mixes_conventions_says_so(tmp_path):
    folder = write_set(tmp_path, lambda seed: STORED[("bright", "dark")[seed % 2]](nearness(seed)))
    for seed, scene in enumerate(open_dataset(folder).values()):
        assert "mixes conventions" in scene.warnings[0] and agreement(scene, nearness(seed)) > 0.99


def test_crops_of_one_camera_get_one_order(tmp_path):
    views = render(side=200, grid=5).views.swapaxes(0, 1)[::-1]
    for y, x in np.ndindex(3, 3):
        write_views(tmp_path / f"crop{y}{x}", views[:, :, 50 * y :, 50 * x :][:, :, :100, :100])
    scenes = open_dataset(tmp_path)
    assert {scene.conventions["views"] for scene in scenes.values()} == {"-x+y"}
    assert compute(scene_graph(), scenes["crop22"], "view_axes").tolist() == [[0, -1], [1, 0]]


def test_stacks_of_one_camera_get_one_direction(tmp_path):
    for seed in range(5):
        near = nearness(seed, seed == 3)[..., None]
        blurs = np.array(
            [cv2.GaussianBlur(texture(seed, (64, 80), 0.7), (0, 0), s) for s in (0.01, 1, 2, 3)]
        )
        for index, focus in enumerate((0.9, 0.6, 0.35, 0.1)):
            level = np.minimum(np.abs(near - focus) * 5, 3).round().astype(int)
            save(tmp_path / f"{seed}__refocus_{index}.png", np.choose(level, blurs))
    assert open_scene(tmp_path, name=3).conventions == {"focal_stack": "near first"}
    assert agreement(open_scene(tmp_path, name=3), nearness(3, True)) > 0.5


HOLES = cv2.GaussianBlur(np.random.default_rng(1).random((64, 80)), (0, 0), 2) > 0.555


@pytest.mark.parametrize(
    "with_holes",
    [
        lambda mm: np.where(HOLES, np.nan, mm),
        lambda mm: np.where(HOLES, 0, mm).astype("u2"),
        lambda mm: np.where(HOLES, 0, mm / 1000).astype("f4"),
        lambda mm: np.where(HOLES, -1, mm / 1000).astype("f4"),
        lambda mm: np.where(HOLES, 65535, mm).astype("u2"),
        lambda mm: np.where(HOLES, np.where(Y > 0.5, 0, 4095), mm).astype("u2"),
        lambda mm: np.where(HOLES, 0, mm / 16).astype("u1"),
    ],
)
def test_holes_are_filled(with_holes):
    assert 0.03 < HOLES.mean() < 0.2
    scene = scene_from_arrays(all_focus=disc(0)[0], depth=with_holes(millimetres(nearness(0))))
    assert agreement(scene, nearness(0)) > (0.9 if scene["depth"].dtype == "u1" else 0.95)


@pytest.mark.parametrize("far", [np.inf, 1e10, 65504, 3e38])
def test_a_renderers_sky_is_the_far_side(far):
    metres = np.where(Y < 0.2, far, millimetres(nearness(0)) / 1000).astype("f4")
    expected = np.where(Y < 0.2, 0, nearness(0) + 0.2) / 1.1
    found = compute(scene_graph(), scene_from_arrays(all_focus=disc(0)[0], depth=metres), "depth")
    assert np.abs(found - expected).max() < 0.01


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_where_near_is_bright_zero_is_a_value(dtype):
    near = np.where(Y < 0.2, 0, nearness(0))
    scene = scene_from_arrays(
        all_focus=disc(0)[0], depth=(near * np.iinfo(dtype).max).astype(dtype)
    )
    assert agreement(scene, near) > 0.999


@pytest.mark.parametrize("layout", ["rgbd", "stacks"])
def test_listing_more_scenes_reads_no_more_pixels(tmp_path, monkeypatch, layout):
    pixels, read = CommonFile.pixels, []
    monkeypatch.setattr(CommonFile, "pixels", lambda *given: (read.append(1), pixels(*given))[1])
    files = {"RGB/{}.png": disc(0)[0], "depth/{}.png": disc(0)[1]}
    if layout == "stacks":
        files = {f"{{}}/{n}.png": s for n, s in enumerate(focal_slices(texture(0, (96, 128), 2)))}
    data, counts = {k: save(tmp_path / "one.png", v).read_bytes() for k, v in files.items()}, []
    for count in (60, 600):
        for index, (name, contents) in ((i, item) for i in range(count) for item in data.items()):
            (file := tmp_path / str(count) / name.format(index)).parent.mkdir(
                parents=True, exist_ok=True
            )
            file.write_bytes(contents)
        read.clear()
        assert (
            len(scenes := open_dataset(tmp_path / str(count))) == count and scenes["0"].conventions
        )
        counts.append(len(read))
    assert 0 < counts[0] == counts[1]


def warnings_of(scene, **more):
    with collect_notes() as lines:
        supplied_depth(scene.frames["depth"], (64, 80), scene.conventions.get("depth"), **more)
    return [line for line, is_warning in lines if is_warning]


@pytest.mark.parametrize(("ending", "scale"), [("bmp", 1), ("png", 2)])
def test_another_format_or_size_is_another_camera(tmp_path, ending, scale):
    write_set(tmp_path, lambda seed: STORED["bright"](nearness(seed, seed == 3)), 12)
    for seed in range(12, 15):
        save(tmp_path / f"RGB/{seed}.png", disc(seed)[0])
        depth = STORED["dark"](nearness(seed)).repeat(scale, 0).repeat(scale, 1)
        save(tmp_path / f"depth/{seed}.{ending}", depth)
    found = [scene.conventions["depth"] for scene in open_dataset(tmp_path).values()]
    assert found == ["bright"] * 12 + ["dark"] * 3


def test_a_camera_with_few_scenes_is_sampled(tmp_path):
    write_set(tmp_path, lambda seed: STORED["bright"](nearness(seed)), 1)
    for seed, role in product(range(1, 200), ("RGB", "depth")):
        (tmp_path / f"{role}/{seed}.png").hardlink_to(tmp_path / f"{role}/0.png")
    for seed in (7, 8):
        (tmp_path / f"depth/{seed}.png").unlink()
        save(tmp_path / f"depth/{seed}.bmp", STORED["dark"](nearness(seed)))
    assert open_scene(tmp_path, name="7").conventions == {"depth": "dark"}


def test_a_scene_that_contradicts_its_group_gets_a_warning(tmp_path):
    folder = write_set(
        tmp_path, lambda seed: STORED["dark" if seed == 3 else "bright"](nearness(seed))
    )
    warnings = {name: warnings_of(scene) for name, scene in open_dataset(folder).items()}
    assert "contradicts" in warnings["3"][0] and "depth.near" in warnings.pop("3")[0]
    assert not any(warnings.values())


@pytest.mark.parametrize("kind", ["bright", "dark"])
def test_the_object_tells_the_near_end_of_a_lone_scene(kind):
    picture, _, mask = disc(0)
    near = 0.15 * mask + 0.4 * (1 - Y)  # under a ceiling, so that the layout misleads
    scene = scene_from_arrays(all_focus=picture, depth=STORED[kind](near))
    assert agreement(scene, near) < -0.99 and not warnings_of(scene, object_map=mask)
    found = supplied_depth(scene.frames["depth"], mask.shape, object_map=mask)
    assert np.corrcoef(found.ravel(), near.ravel())[0, 1] > 0.99


def test_weak_evidence_gives_a_warning_that_names_the_setting():
    wall = STORED["bright"](np.tile(np.linspace(0, 1, 80), (64, 1)))
    scene = scene_from_arrays(all_focus=disc(0)[0], depth=wall)
    assert "is weak" in warnings_of(scene)[0] and "depth.near" in warnings_of(scene)[0]
    assert not warnings_of(scene, near="bright")


def test_a_folder_of_pairs_settles_its_eyes(tmp_path):
    pairs = [render(side=96, grid=3, seed=seed).views[1, [0, 2]] for seed in range(3)]
    for folder, step, order in (("parallel", 1, "+y+x"), ("crossed", -1, "+y-x")):
        for index, pair in enumerate(pairs):
            save(tmp_path / f"{folder}/{'abc'[index]}.png", np.hstack(pair[::step]))
        scenes = open_dataset(tmp_path / folder, layout="side-by-side")
        assert [scene.conventions for scene in scenes.values()] == [{"views": order}] * 3
