"""Scenes and data sets that are held in variables behave as their paths do."""

import io
import pickle

import numpy as np
import pytest
from scenes import disc, load, maps_of, save, texture, write_rgbd_set

import lfgraph
from lfgraph import InputError, open_dataset, open_scene
from lfgraph.files.place import Place
from lfgraph.io.search import reopened
from lfgraph.results.folder import RunFolder
from lfgraph.results.sources import SceneSources
from lfgraph.results.status import StatusReader


def statuses(out):
    return {one.record.scene: one.status for one in StatusReader(RunFolder(Place.at(out)))}


def test_a_namesake_from_another_folder_does_not_replace_a_map(run, out, tmp_path):
    first, second = (save(tmp_path / f"{n}/a.png", disc(n)[0]) for n in (0, 1))
    run("ft", [open_scene(first)])
    kept = maps_of(out)
    with pytest.raises(InputError, match="holds results for a scene a from"):
        run("ft", [open_scene(second)])
    assert maps_of(out) == kept
    both = open_dataset([open_scene(first), open_scene(second)])
    assert list(both) == list(open_dataset([first, second])) == ["0_a", "1_a"]


def test_a_changed_input_of_a_scene_is_outdated(run, out, tmp_path):
    held = open_dataset(write_rgbd_set(tmp_path / "held", 3))
    run("ft", [held["s0"], held["s2"]])
    assert statuses(out) == {"s0": "done", "s2": "done"}
    save(tmp_path / "held/RGB/s2.png", disc(9)[0])
    assert statuses(out) == {"s0": "done", "s2": "outdated"}
    assert sorted(run("ft", [held["s1"], held["s2"]]).computed) == ["s1", "s2"]
    assert statuses(out) == dict.fromkeys(held, "done")


def test_scenes_of_several_kinds_can_be_opened_again(tmp_path):
    pair = save(tmp_path / "pair.png", np.hstack([texture(0)] * 2))
    held = open_dataset(write_rgbd_set(tmp_path / "held", 2))
    given = [open_scene(pair, layout="side-by-side"), held["s1"], held["s1"]]
    given += [lfgraph.scene_from_arrays(all_focus=texture(1)), save(tmp_path / "b.png", texture(2))]
    scenes = open_dataset(given)
    again = reopened(scenes.origin)
    assert list(scenes) == ["pair", "s1", "scene", "b"] and list(again) == ["pair", "s1", "b"]
    for name in again:
        one, other = (SceneSources.of(own.capture(name), True, {}) for own in (again, scenes))
        assert one == other


def test_a_scene_does_not_take_its_data_set_along(tmp_path):
    scene = open_dataset(write_rgbd_set(tmp_path, 2, names=["one", "another"]))["one"]
    assert b"another" not in pickle.dumps(scene)


@pytest.mark.parametrize("changed", [range(5), range(1, 5)])
def test_a_held_data_set_settles_its_conventions_again(tmp_path, changed):
    held = open_dataset(write_rgbd_set(tmp_path, 5))
    assert held["s0"].conventions == {"depth": "bright"}
    for file in (tmp_path / f"depth/s{index}.png" for index in changed):
        save(file, 255 - load(file))
    fresh = open_dataset(tmp_path)
    assert open_dataset(held).capture("s0").open().conventions == {"depth": "dark"}
    assert held["s0"].conventions == fresh["s0"].conventions == {"depth": "dark"}


def test_a_held_scene_settles_its_convention_again(tmp_path):
    scene = open_dataset(write_rgbd_set(tmp_path, 2))["s0"]
    for file in (tmp_path / "depth").iterdir():
        save(file, 255 - load(file))
    assert scene.current().conventions == {"depth": "dark"}


def test_the_store_of_a_removed_scene_is_left_out(where, out, tmp_path):
    files = [save(tmp_path / f"in/{name}.png", texture(n)) for n, name in enumerate("ab")]
    lfgraph.ingest(tmp_path / "in", out, **where)
    files[1].unlink()
    lfgraph.ingest(tmp_path / "in", out, **where)
    stores = open_dataset(out)
    assert list(stores) == ["a"]
    assert stores.unused == [f"{out}/b.zarr/ is of a scene that was removed from its data set"]
    assert open_scene(out / "b.zarr").name == "b"


def test_bytes_and_file_objects_are_files(tmp_path):
    content = save(tmp_path / "a.png", texture(0)).read_bytes()
    for given in (content, io.BytesIO(content), [content]):
        assert np.array_equal(open_scene(given)["all_focus"], texture(0))
