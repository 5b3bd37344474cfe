"""With a cache, nothing is computed twice, and nothing is served stale."""

import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from scenes import cli, contents, disc, maps_of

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


@pytest.mark.parametrize("damage", ["cut", "flipped", "swapped"])
def test_a_damaged_entry_is_computed_again(scene, tmp_path, damage):
    expected = multicue().compute(scene, cache=tmp_path / "cache")
    files = sorted(tmp_path.rglob("*.npz"))
    datas = [bytearray(file.read_bytes()) for file in files]
    for file, data, other in zip(files, datas, datas[1:] + datas[:1], strict=True):
        middle = len(data) // 2
        flipped = data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]
        file.write_bytes({"cut": data[:middle], "flipped": flipped, "swapped": other}[damage])
    assert np.array_equal(multicue().compute(scene, cache=tmp_path / "cache"), expected)


def test_a_folder_keeps_to_its_limit_and_to_its_own_files(tmp_path):
    (tmp_path / "mine.npz").write_text("mine")
    for seed in range(8):
        multicue().compute(disc(seed)[0], cache=Cache(tmp_path, limit=600_000))
        assert sum(map(len, contents(tmp_path).values())) <= 600_000
    assert (tmp_path / "mine.npz").exists() and len(contents(tmp_path)) > 20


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
