"""With a cache, nothing is computed twice, and nothing is served stale."""

import functools
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from scenes import cli, contents, disc, maps_of, save

import lfgraph
from lfgraph import Cache, open_run
from lfgraph.core.cache import Memory
from lfgraph.graphs import multicue, scene_graph

GAIN = 1


@pytest.fixture(params=["memory", "folder"])
def cache(request, tmp_path):
    return Cache(memory=Memory()) if request.param == "memory" else Cache(tmp_path / "cache")


@pytest.fixture
def scene(small):
    return lfgraph.scene_from_arrays(views=small.views[:3, :3])


@lfgraph.node(pure=True)
def gained(depth, *, gain: float = 1.0):
    return GAIN * depth**gain


def test_after_an_edit_only_what_follows_it_runs(scene, cache, calls):
    graph = multicue().add_cue(gained, 0.2)
    first = graph.bind(scene, cache=cache)
    first["saliency"].compute().values[:] = 7  # the cache has its own copy
    calls.clear()
    assert first["saliency"].max() == 1 and not calls
    graph.set("gained", gain=2).bind(scene, cache=cache)["saliency"].compute()
    after = {"gained", *nx.descendants(graph.digraph, "gained")}
    assert "gained" in calls and set(calls) <= after


def test_code_that_changes_after_binding_does_not_enter_the_cache(scene, cache, monkeypatch):
    graph = scene_graph().add(gained)
    lazy = graph.bind(scene, cache=cache)["gained"]
    with monkeypatch.context() as patched:
        patched.setitem(globals(), "GAIN", 5)
        assert lazy.max() == 1 and graph.compute(scene, "gained", cache=cache).max() == 5
    assert graph.compute(scene, "gained", cache=cache).max() == 1


def test_runs_studies_and_sheets_share_one_folder(run, where, rgbd, out, tmp_path, calls):
    cache = tmp_path / "cache"
    run(cache=cache)
    before = open_run(out).records["s0"]
    calls.clear()
    run(cache=cache, write=["overlay"])
    assert set(calls) == {"picture"} and (out / "overlays/s0.png").exists()
    run(cache=cache, force=True)
    assert open_run(out).records["s0"]["notes"] == before["notes"]
    lfgraph.tune("multicue", rgbd, tmp_path / "tuned", trials=2, cache=cache, **where)
    assert cli("show", rgbd, "--scene", "s1", "--cache", cache, "--out", tmp_path).exit_code == 0
    multicue().bind(lfgraph.open_dataset(rgbd), cache=cache)["saliency"].compute()
    assert "regions" not in calls and "depth" not in calls


@pytest.mark.parametrize("damage", ["cut", "flipped", "swapped", "shape"])
def test_a_damaged_entry_is_computed_again(scene, tmp_path, damage):
    expected = multicue().compute(scene, cache=tmp_path / "cache")
    files = sorted(tmp_path.rglob("*.npz"))
    datas = [bytearray(file.read_bytes()) for file in files]
    for file, data, other in zip(files, datas, datas[1:] + datas[:1], strict=True):
        middle = len(data) // 2
        flipped = data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]
        shape = data.replace(b"(96, 96", b"(86, 96")  # one bit, and the checksum is not reached
        kinds = {"cut": data[:middle], "flipped": flipped, "swapped": other, "shape": shape}
        file.write_bytes(kinds[damage])
    assert np.array_equal(multicue().compute(scene, cache=tmp_path / "cache"), expected)


def test_a_folder_keeps_to_its_limit_and_to_its_own_files(tmp_path):
    (tmp_path / "mine.npz").write_text("mine")
    for seed in range(8):
        multicue().compute(disc(seed)[0], cache=Cache(tmp_path, limit=600_000))
        assert sum(map(len, contents(tmp_path).values())) <= 600_000
    assert (tmp_path / "mine.npz").exists() and len(contents(tmp_path)) > 20


@pytest.mark.cluster
def test_two_processes_share_a_folder(run, rgbd, out, tmp_path, calls):
    script = f"""
import lfgraph
scenes = lfgraph.open_dataset({str(rgbd)!r})
data = lfgraph.graphs.multicue().bind(scenes, cache={str(tmp_path / "cache")!r})
data["saliency"].compute()
"""
    assert [p.wait() for p in [subprocess.Popen([sys.executable, "-c", script]) for _ in "ab"]] == [
        0,
        0,
    ]
    run(cache=tmp_path / "cache")
    assert "regions" not in calls
    run(out=tmp_path / "plain")
    assert maps_of(out) == maps_of(tmp_path / "plain")


def test_scenes_that_are_held_follow_their_files(rgbd, cache, tmp_path, where):
    scenes, graph = lfgraph.open_dataset(rgbd, scenes=["s0"]), multicue()
    scene = scenes["s0"]
    for seed, shape in ((0, (64, 80)), (5, (64, 80)), (6, (48, 64))):
        picture = disc(seed, shape)[0]
        save(rgbd / "RGB/s0.png", picture)
        assert np.array_equal(graph.compute(scene, "all_focus", cache=cache), picture)
        assert np.array_equal(graph.bind(scenes, cache=cache)["all_focus"][0], picture)
        for name, held in (("scene", scene), ("set", scenes)):
            assert lfgraph.run_dataset("ft", held, tmp_path / f"of-{name}", **where).computed == [
                "s0"
            ]


def test_a_helper_that_remembers_older_values_does_not_enter_the_cache(
    cache, tmp_path, monkeypatch
):
    file = tmp_path / "gain.txt"

    @functools.cache
    def load(path):
        return GAIN * float(np.loadtxt(path))

    @lfgraph.node(pure=True)
    def gain(lab, *, path=file):
        return np.full(lab.shape[:2], load(path))

    for value, constant in ((1, 1), (2, 1), (2, 5)):
        file.write_text(str(value))
        monkeypatch.setitem(globals(), "GAIN", constant)
        load(file)
        found = scene_graph().add(gain).compute(disc(0)[0], "gain", cache=cache)
        assert found.mean() == value * constant
