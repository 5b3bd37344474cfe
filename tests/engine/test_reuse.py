"""A run reuses what a fresh computation would give, and throws nothing else away."""

import functools
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import dask
import numpy as np
import pytest
from scenes import cli, contents, disc, interrupted, load, maps_of, save, write_rgbd_set

import lfgraph
from lfgraph import open_run
from lfgraph.engine.window import Window
from lfgraph.graphs import scene_graph
from lfgraph.nodes.saved_maps import saved_map


def graph_of(saliency, **parameters):
    return scene_graph().add(lfgraph.wire(saliency, "saliency", **parameters))


def peaks(out):
    return {int(load(file).max()) for file in out.glob("maps/*.png")}


@pytest.fixture
def gain(tmp_path, monkeypatch):
    """A file that a node can find only through the environment."""
    monkeypatch.setenv("WEIGHTS", str(tmp_path / "gain"))
    (tmp_path / "gain.txt").write_text("1")
    return tmp_path / "gain.txt"


def from_the_environment(depth):
    with open(f"{os.environ['WEIGHTS']}.txt") as file:
        return depth * float(file.read())


@functools.cache
def remembered_gain():
    return from_the_environment(1)


def from_a_loader(depth):
    return depth * remembered_gain()


@pytest.mark.parametrize("node", [from_the_environment, from_a_loader])
def test_an_undeclared_node_is_computed_again_and_says_so(node, gain, run, out, caplog):
    assert len(run(graph_of(node), cache=True).computed) == 4
    assert "follows saliency" in caplog.text and "pure=True" in caplog.text
    gain.write_text("0.2")
    assert len(run(graph_of(node), cache=True).computed) == 4 and peaks(out) == {51}


@pytest.mark.parametrize("force", [False, True])
def test_old_and_new_weights_never_count_together(run, gain, out, force):
    graph = graph_of(from_the_environment)
    run(graph)
    gain.write_text("0.2")
    with interrupted(after=2), pytest.raises(KeyboardInterrupt):
        run(graph, force=force)
    assert [int(255 * r["saliency"].max()) for r in open_run(out).values()] == [51, 51]
    assert "not declared pure" in open_run(out).not_current["s3"] and len(maps_of(out)) == 4


def test_another_set_makes_the_results_of_an_undeclared_node_pending(run, gain, out, tmp_path):
    run(graph_of(from_the_environment))
    gain.write_text("0.2")
    done = run(graph_of(from_the_environment), write_rgbd_set(tmp_path / "b", 1, ["x"]))
    assert done.statuses == {"x": "done"} | {f"s{index}": "pending" for index in range(4)}


def test_scenes_that_an_undeclared_node_took_no_part_in_are_reused(run, rgbd):
    (rgbd / "depth/s1.png").unlink()
    graph = lfgraph.graphs.multicue().add_cue(lfgraph.wire(lambda depth: depth, "own"), 0.1)
    assert len(run(graph).computed) == 4 and run(graph).skipped == ["s1"]


def test_shards_need_pure_nodes(run, gain, out):
    with pytest.raises(lfgraph.GraphError, match=r"--shard.*saliency.*pure=True"):
        run(graph_of(from_the_environment), shard=(0, 2))
    assert not out.exists()


DECLARED = """
import os
from lfgraph.engine.window import Window
from lfgraph.graphs import scene_graph
{}
def saliency(depth):
    with open(os.environ["WEIGHTS"] + ".txt") as file:
        return depth * float(file.read())
def unused(depth):
    return depth
def graph():
    return scene_graph().add(saliency, unused)
"""


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "import lfgraph\n@lfgraph.node(pure=True)"),
        ("from lfgraph import node\n@node()", "from lfgraph import node\n@node(pure=True)"),
    ],
)
def test_declaring_a_node_keeps_what_the_last_run_finished(run, gain, out, tmp_path, before, after):
    (file := tmp_path / "declared.py").write_text(DECLARED.format(before))
    run(f"{file}:graph")
    gain.write_text("0.2")
    with interrupted(after=1), pytest.raises(KeyboardInterrupt):
        run(f"{file}:graph")
    file.write_text(DECLARED.format(after))
    assert run(f"{file}:graph").skipped == ["s0"] and peaks(out) == {51}
    assert len(run(f"{file}:graph").skipped) == len(open_run(out)) == 4


def test_of_two_runs_of_an_undeclared_node_the_later_one_counts(run, gain, out, monkeypatch):
    through = Window.through

    def overtaken(self, captures):
        monkeypatch.setattr(Window, "through", through)
        run(graph_of(from_the_environment))
        gain.write_text("0.2")
        yield from through(self, captures)

    monkeypatch.setattr(Window, "through", overtaken)
    assert not run(graph_of(from_the_environment)).failed
    assert len(open_run(out)) == 4 and peaks(out) == {255}


def test_a_cache_serves_no_undeclared_node_and_says_so_once(tmp_path, caplog, calls):
    def saliency(lab):
        return np.full(lab.shape[:2], dask.config.get("my_gain"))

    graph, picture = graph_of(saliency), disc(0)[0]
    for value in (1, 2):
        with dask.config.set(my_gain=value):
            assert graph.compute(picture, cache=tmp_path).mean() == value
            assert graph.bind(picture, cache=tmp_path)["saliency"].mean() == value
    assert calls.count("lab") == 1 and caplog.text.count("pure=True") == 1


def test_each_bind_has_its_own_keys_after_an_undeclared_node(gain, client):
    scene = lfgraph.scene_from_arrays(all_focus=disc(0)[0], depth=disc(0)[1])
    graph = graph_of(from_the_environment)
    held = client.persist(graph.bind(scene)["saliency"].data)
    assert client.compute(held.max()).result() == 1
    gain.write_text("0.5")
    assert client.compute(graph.bind(scene)["saliency"].data.max()).result() == 0.5
    assert graph.bind(scene)["depth"].data.name == graph.bind(scene)["depth"].data.name


def test_a_wrapper_of_a_built_in_node_is_not_pure():
    @functools.wraps(lfgraph.nodes.pictures.lab)
    def wrapper(all_focus):
        return all_focus

    assert scene_graph().replace("lab", wrapper).compile().impure == {"lab"}
    assert not lfgraph.graphs.multicue().compile().impure


@pytest.mark.parametrize("pure", [False, True])
def test_a_node_may_reuse_its_buffer(pure, tmp_path):
    buffer = np.zeros((64, 80), np.float32)

    @lfgraph.node(pure=pure)
    def gained(lab, *, gain: float = 1):
        buffer[:] = gain
        return buffer

    graph = scene_graph().add(gained, lfgraph.wire(gained, "twice", gain=2))
    one, two = graph.compute(disc(0)[0], "gained", "twice", cache=True)
    assert (one.mean(), two.mean()) == (1, 2)


def copy_over(file):
    shutil.copy(file, f"{file}.new")
    os.replace(f"{file}.new", file)


@pytest.mark.parametrize(
    "disturb",
    [
        lambda file: file.chmod(0o600),
        os.utime,
        lambda f: os.link(f, f.with_name(f".{f.name}")),
        copy_over,
    ],
    ids=["chmod", "touch", "link", "copy"],
)
def test_files_whose_content_is_the_same_keep_a_run_done(run, rgbd, out, tmp_path, disturb):
    @lfgraph.node(pure=True)
    def saliency(depth, *, weights: str = ""):
        return depth * np.loadtxt(weights)

    (weights := tmp_path / "weights.txt").write_text("1")
    graph = graph_of(saliency, weights=str(weights))
    run(graph)
    for file in (weights, *rgbd.rglob("*.png")):
        disturb(file)
    assert len(open_run(out)) == 4 and cli("eval", out).exit_code == 0
    assert len(run(graph).skipped) == 4
    weights.write_text("0.2")
    assert len(run(graph).computed) == 4 and peaks(out) == {51}


def test_a_store_is_judged_by_its_content_too(run, where, rgbd, out, tmp_path):
    lfgraph.ingest(rgbd, tmp_path / "stores", **where)
    run("ft", tmp_path / "stores")
    for file in filter(os.path.isfile, (*tmp_path.glob("stores/*.zarr/**/*"), *rgbd.rglob("*"))):
        copy_over(file)
    assert not lfgraph.ingest(rgbd, tmp_path / "stores", **where).computed
    assert len(open_run(out)) == len(run("ft", tmp_path / "stores").skipped) == 4


def test_a_folder_that_is_called_like_a_built_in_setting(run, out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = lfgraph.graphs.stereo().set("depth", near="bright")
    for seed, computed in ((0, 4), (1, 0)):
        save(tmp_path / "bright/a.png", disc(seed)[0])
        assert len(run(graph).computed) == computed


@pytest.mark.cluster
def test_one_picture_into_its_own_folder_twice_without_a_cluster(tmp_path):
    script = """
import sys, lfgraph
for _ in range(2):
    print(lfgraph.run_dataset("ft", "x.png", ".", write=["cutout"]))
assert not {"distributed", "xarray"} & set(sys.modules)
"""
    save(tmp_path / "x.png", disc(0)[0])
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert [line[:22] for line in printed.splitlines()] == [
        "1 done, 0 already done",
        "0 done, 1 already done",
    ]


def test_scenes_of_an_earlier_selection_are_named(rgbd, out, client, capsys):
    for names in (["s0", "s1"], ["s2"]):
        scenes = lfgraph.open_dataset(rgbd, scenes=names)
        lfgraph.run_dataset("ft", scenes, out, client=client, force=True)
    assert "count too: s0, s1" in capsys.readouterr().err


def test_inputs_that_cannot_be_reached_are_said_to_be_unchecked(run, rgbd, out, caplog):
    run("ft")
    assert cli("eval", out).exit_code == 0 and "not checked" not in caplog.text
    moved = rgbd.rename(rgbd.with_name("moved"))
    assert cli("eval", out, "--masks", moved).exit_code == 0 and "not checked" in caplog.text


def test_a_lazy_result_of_files_that_have_changed_is_an_error(small, tmp_path):
    np.save(tmp_path / "views.npy", small.views[:3, :3])
    found = lfgraph.detect(tmp_path / "views.npy", graph="ft")
    bound = scene_graph().bind(lfgraph.open_scene(tmp_path / "views.npy"), cache=tmp_path / "cache")
    np.save(tmp_path / "views.npy", 255 - small.views[:3, :3])
    for lazy in (found["refocused"], bound["all_focus"]):
        with pytest.raises(lfgraph.InputError, match=r"views\.npy has changed"):
            lazy.compute()


def test_a_sweep_is_a_run_of_several_methods(run, rgbd, out, calls, client):
    @lfgraph.node(pure=True)
    def saliency(depth, *, gain: float = 1):
        return depth * gain

    graph = graph_of(saliency).sweep("saliency", gain=[0.2, 1])
    assert len(run(graph, keep=["depth", "mask"], write=["mask"]).computed) == 4
    assert (calls.count("depth"), calls.count("saliency")) == (4, 8)
    assert load(out / "maps/gain=0.2/s0.png").max() == 51 and (out / "binary/gain=1").exists()
    before = contents(out / "maps")
    assert len(run(graph).skipped) == 4 and contents(out / "maps") == before
    for stored in (open_run(out)["s1"], open_run(out).to_dataset().sel(scene="s1")):
        assert np.allclose(stored["saliency"].max(("input_y", "input_x")), [0.2, 1])
        assert stored["mask"].dims[0] == "gain" and "gain" not in stored["depth"].dims
    assert list(json.loads(cli("eval", out, "--json").stdout)["methods"]) == ["gain=0.2", "gain=1"]

    other, address = out.with_name("other"), client.scheduler.address
    sweep = ("--sweep", "regions.region_size=60,120", "--scheduler", address)
    assert cli("run", rgbd, "--scenes", "s0", "--out", other, *sweep).exit_code == 0
    assert open_run(other).replay("s0")["saliency"].sizes["region_size"] == 2


def test_any_picture_shaped_output_can_be_written(run, out):
    def signed(depth):
        return 10 * depth - 5

    graph = lfgraph.graphs.multicue().add(signed)
    run(graph, write=["signed", "all_focus", "fusion", "regions"], size=32)
    assert load(out / "all_focus/s0.png").shape == (64, 80, 3)
    for kind in ("signed", "fusion"):
        picture = load(out / kind / "s0.png")
        found, truth = picture > 32767, disc(0)[2]
        assert picture.dtype == np.uint16 and np.sum(found & truth) / np.sum(found | truth) > 0.6
    assert "black is -5 and white is 5" in "".join(open_run(out).records["s0"]["notes"])
    with pytest.raises(lfgraph.LfgraphError, match="--keep"):
        run(graph, write=["weights"])
    assert maps_of(out)


@pytest.mark.parametrize("name", ["depth", "disparity"])
def test_a_replacement_that_took_no_part_is_named(run, out, name):
    def mine(views):
        return views[0, ..., 0]

    run(lfgraph.graphs.multicue().replace(name, mine))
    (line,) = (line for line in open_run(out).records["s0"]["warnings"] if "no part" in line)
    assert line.startswith(f"{name}: the replacement mine")


def test_a_database_is_read_again(run, out, tmp_path):
    def saliency(depth, *, where=str(tmp_path / "settings.db")):
        with closing(sqlite3.connect(where)) as database:
            return depth * database.execute("pragma user_version").fetchone()[0] / 255

    for value in (100, 200):
        with closing(sqlite3.connect(tmp_path / "settings.db")) as database:
            database.execute(f"pragma user_version = {value}")
        run(graph_of(saliency))
        assert peaks(out) == {value}


def test_saved_maps_of_a_run_count_only_while_they_are_current(run, rgbd, out):
    run("ft")
    graph, other = graph_of(saved_map, folder=str(out)), out.with_name("other")
    assert len(run(graph, out=other).computed) == 4
    save(rgbd / "RGB/s1.png", disc(9)[0])
    assert "is outdated: its input has changed" in run(graph, out=other).failed["s1"]
    run("ft")
    assert run(graph, out=other).computed == ["s1"]
