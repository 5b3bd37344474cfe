import shutil
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
import zarr
from scenes import disc, write_views

import lfgraph
from lfgraph import InputError, open_scene, save_scene


@pytest.fixture
def scene(small):
    views = small.views.copy()
    views[0] = 0
    _, depth, mask = disc(0)
    stack = small.views[1, :3, :50].astype(np.uint16)
    return lfgraph.scene_from_arrays(views=views, focal_stack=stack, depth=depth / 7, mask=mask)


def assert_same(one, other):
    assert one.frames.keys() == other.frames.keys()
    for role in one.frames:
        xr.testing.assert_identical(one[role].compute(), other[role].compute())


@pytest.mark.parametrize("block_bytes", [2**25, 100_000, 1])
def test_a_store_holds_the_values_of_the_scene(scene, tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr("lfgraph.io.store.BLOCK_BYTES", block_bytes)
    save_scene(scene, tmp_path / "a [1].zarr")
    assert_same(open_scene(tmp_path / "a [1].zarr"), scene)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_plain_xarray_reads_it(scene, tmp_path):
    save_scene(scene, tmp_path / "a.zarr")
    views = xr.open_zarr(tmp_path / "a.zarr", group="views")["views"]
    assert views.dims == scene.light_field.dims and views.dtype == np.uint8
    assert np.array_equal(views, scene.light_field)
    assert xr.open_datatree(tmp_path / "a.zarr", engine="zarr").attrs["lfgraph_format"] == 1


def test_reopened_cropped_and_rechunked_it_saves_again_even_in_place(scene, tmp_path):
    save_scene(scene, tmp_path / "a.zarr")
    cropped = open_scene(tmp_path / "a.zarr").light_field.isel(y=slice(5, 70)).chunk(x=40, s=2)
    save_scene(lfgraph.scene_from_arrays(views=cropped), tmp_path / "a.zarr", overwrite=True)
    again = open_scene(tmp_path / "a.zarr").light_field.values
    assert np.array_equal(again, scene.light_field[:, :, :, 5:70]) and not again[0].any()


@pytest.mark.parametrize("dtype", ["i1", ">u2", "i4", "f2", "f8"])
def test_zarr_reads_back_every_type_of_number(tmp_path, dtype):
    stack = np.random.default_rng(0).uniform(0, 100, (3, 16, 20, 3)).astype(dtype)
    save_scene(lfgraph.scene_from_arrays(focal_stack=stack), tmp_path / "a.zarr")
    assert np.array_equal(zarr.open_array(tmp_path / "a.zarr/focal_stack/focal_stack")[0, 0], stack)


def test_the_truth_and_the_calibration_are_kept(small, tmp_path):
    truth = np.where(disc(0)[2], 1.5, np.inf).astype("f4")
    scene = lfgraph.scene_from_arrays(views=small.views, true_disparity=truth)
    save_scene(replace(scene, calibration={"offset": 0.1, "gain": 0.02}), tmp_path / "a.zarr")
    again = open_scene(tmp_path / "a.zarr")
    assert again.calibration == {"offset": 0.1, "gain": 0.02}
    assert np.array_equal(again["true_disparity"], truth)


def test_a_cross_stays_a_cross(small, tmp_path):
    for file in write_views(tmp_path / "cross", small.views).glob("[0134]_[0134].png"):
        file.unlink()
    save_scene(open_scene(tmp_path / "cross"), tmp_path / "a.zarr")
    assert_same(open_scene(tmp_path / "a.zarr"), open_scene(tmp_path / "cross"))
    assert len(open_scene(tmp_path / "a.zarr").grid) == 9


@pytest.mark.parametrize(
    ("lost", "message"),
    [("zarr.json", "incomplete"), ("views/views/c/0/0/0/0/0/0", "views are missing")],
)
def test_a_store_that_is_not_whole_is_refused(scene, tmp_path, lost, message):
    save_scene(scene, tmp_path / "a.zarr")
    (tmp_path / "a.zarr" / lost).unlink()
    with pytest.raises(InputError, match=message):
        open_scene(tmp_path / "a.zarr")


def test_a_failed_write_leaves_the_old_store(scene, small, tmp_path):
    save_scene(scene, tmp_path / "a.zarr")
    file = write_views(tmp_path / "views", small.views) / "4_4.png"
    file.write_bytes(file.read_bytes()[:500])
    with pytest.raises(InputError, match=r"4_4\.png"):
        save_scene(open_scene(tmp_path / "views"), tmp_path / "a.zarr", overwrite=True)
    assert_same(open_scene(tmp_path / "a.zarr"), scene)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.zarr", "views"]


@pytest.mark.parametrize("inside", ["thesis.tex", "views/0_0.png"])
def test_only_a_store_is_overwritten(scene, tmp_path, inside):
    (tmp_path / inside).parent.mkdir(exist_ok=True)
    (tmp_path / inside).write_text("mine")
    with pytest.raises(InputError, match="exists"):
        save_scene(scene, tmp_path, overwrite=True)
    assert (tmp_path / inside).read_text() == "mine"


def test_a_store_in_a_zip(scene, tmp_path):
    save_scene(scene, tmp_path / "set/a.zarr")
    shutil.make_archive(tmp_path / "all", "zip", tmp_path, "set")
    assert_same(open_scene(f"zip://set/a.zarr::{tmp_path}/all.zip"), scene)
