"""A result counts only while its files are those that it was made from, wherever they lie."""

import dataclasses
import json
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import xarray as xr
from scenes import cli, contents, disc, load, maps_of, save, write_rgbd_set

import lfgraph
from lfgraph import open_run
from lfgraph.core.steps import Call
from lfgraph.engine.window import Window
from lfgraph.errors import RunStopped
from lfgraph.graphs import scene_graph
from lfgraph.network.files import find_fusion


@lfgraph.node(pure=True)
def saliency(depth, *, weights: Path | None = None, mode: str = "runs"):
    return depth * (np.loadtxt(weights) if weights else 1)


def graph_of(**parameters):
    return scene_graph().add(lfgraph.wire(saliency, **parameters))


def peaks(out):
    return {name: round(float(r["saliency"].max()), 1) for name, r in open_run(out).items()}


@pytest.fixture
def weights(tmp_path):
    (tmp_path / "gain.txt").write_text("1")
    return tmp_path / "gain.txt"


@contextmanager
def during(node, before=None, after=None, skip=0):
    """Do something just before and after one call of a node."""
    original, calls = Call.__call__, iter(range(999))

    def meddling(self, *values):
        is_it = self.name == node and next(calls) == skip
        is_it and before and before()
        result = original(self, *values)
        is_it and after and after()
        return result

    with mock.patch.object(Call, "__call__", meddling):
        yield


def test_a_picture_that_is_replaced_after_the_listing(run, rgbd, out, tmp_path, monkeypatch):
    run(graph_of(), out=tmp_path / "warm", cache=tmp_path / "cache")
    through = Window.through

    def late(self, captures):
        save(rgbd / "depth/s3.png", disc(9)[1])
        yield from through(self, captures)

    monkeypatch.setattr(Window, "through", late)
    run(graph_of(), cache=tmp_path / "cache")
    assert np.array_equal(load(out / "maps/s3.png") > 127, disc(9)[2]) and len(open_run(out)) == 4


@pytest.mark.parametrize("is_put_back", [False, True])
def test_a_picture_that_is_replaced_under_its_scene(run, rgbd, out, is_put_back):
    file = rgbd / "depth/s0.png"
    first, scene = file.read_bytes(), lfgraph.open_scene(rgbd, name="s0")
    put_back = (lambda: file.write_bytes(first)) if is_put_back else None
    with during("depth", lambda: save(file, disc(9)[1]), put_back):
        assert run(graph_of(), scene).computed == ["s0"]
    assert np.array_equal(load(out / "maps/s0.png") > 127, disc(0 if is_put_back else 9)[2])


def test_weights_that_are_replaced_during_a_run(run, out, weights, tmp_path):
    graph, cache = graph_of(weights=weights), tmp_path / "cache"
    with (
        during("saliency", lambda: weights.write_text("0.2"), skip=2),
        pytest.raises(RunStopped, match=r"gain\.txt has changed during the run"),
    ):
        run(graph, cache=cache)
    assert set(peaks(out).values()) <= {1} and len(peaks(out)) < 4
    weights.write_text("1")
    run(graph, cache=cache)
    assert peaks(out) == dict.fromkeys(["s0", "s1", "s2", "s3"], 1)


def test_weights_that_are_touched_during_a_run(run, out, weights):
    with during("saliency", weights.touch, skip=2):
        assert len(run(graph_of(weights=weights)).computed) == 4


def test_the_fusions_weights_replaced_during_a_run(run, out, tmp_path):
    (file := tmp_path / "fusion.safetensors").write_bytes(first := find_fusion().read())
    stand_in = lfgraph.node(pure=True)(lambda depth: depth)
    graph = lfgraph.graphs.semantic().replace("semantic_map", stand_in)
    with (
        during("semantic_map", lambda: file.write_bytes(first[:-4] + b"\0\0\x80\x3f")),
        pytest.raises(RunStopped, match=r"fusion\.safetensors has changed"),
    ):
        run(graph.set("fused_map", weights=file))
    assert not maps_of(out)


@dataclasses.dataclass
class Settings:
    weights: Path


def test_a_file_that_a_dataclass_names(run, out, weights):
    @lfgraph.node(pure=True, name="saliency")
    def configured(depth, *, cfg=None):
        return depth * np.loadtxt(cfg.weights)

    graph = scene_graph().add(lfgraph.wire(configured, cfg=Settings(weights)))
    assert len(run(graph).computed) == len(run(graph).skipped) == 4
    weights.write_text("0.2")
    assert len(run(graph).computed) == 4 and set(peaks(out).values()) == {0.2}


def test_a_word_that_is_also_the_name_of_a_folder(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    assert len(run(graph_of(), out="runs/mine").computed) == 4
    assert len(run(graph_of(), out="runs/mine").skipped) == 4


def test_a_product_whose_input_is_deleted_no_longer_counts(run, rgbd, out):
    run("ft", write=["depth"], keep=["depth"])
    (rgbd / "depth/s1.png").unlink()
    assert open_run(out).not_current == {"s1": "outdated: its input has changed"}
    assert run("ft").computed == ["s1"]
    assert not (out / "depth/s1.png").exists() and "depth" not in open_run(out)["s1"]
    assert (out / "depth/s0.png").exists()


def test_a_unit_that_is_given_and_taken_back(run, rgbd, out):
    run("ft", write=["distance"])
    assert "nothing was written" in "".join(open_run(out).records["s0"]["warnings"])
    run("ft", lfgraph.open_dataset(rgbd, unit=0.001))
    assert "nothing was written" not in "".join(open_run(out).records["s0"]["warnings"])
    assert (out / "distance/s0.pfm").exists()
    run("ft")
    assert not (out / "distance/s0.pfm").exists()


def test_the_same_files_read_in_another_way(run, out, tmp_path):
    file = save(tmp_path / "a.png", disc(0, (96, 96))[0])
    for layout in ("tiles", "macropixels"):
        assert run("ft", lfgraph.open_dataset(file, layout=layout, grid="3x3")).computed == ["a"]


def test_a_kept_array_that_is_edited_and_keeps_its_size(run, out):
    run(graph_of(), keep=["depth"])
    (chunk,) = (file for file in (out / "arrays/s1.zarr/depth/c").rglob("*") if file.is_file())
    data = chunk.read_bytes()
    chunk.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    assert open_run(out).not_current == {"s1": "outdated: arrays/s1.zarr is altered"}
    assert run(graph_of()).computed == ["s1"] and chunk.read_bytes() == data


def test_a_folder_remembers_what_it_keeps_and_writes(run, rgbd, out):
    good = (rgbd / "RGB/s1.png").read_bytes()
    (rgbd / "RGB/s1.png").write_bytes(b"")
    assert list(run(graph_of(), keep=["depth"], write=["mask"]).failed) == ["s1"]
    (rgbd / "RGB/s1.png").write_bytes(good)
    assert run(graph_of()).computed == ["s1"] and (out / "binary/s1.png").exists()
    assert open_run(out).to_dataset()["depth"].notnull().all()

    run(graph_of(), lfgraph.open_dataset(rgbd, scenes=["s0"]), keep=["lab"])
    assert open_run(out).not_current["s1"] == "pending: a later run added --keep lab"
    assert len(run(graph_of()).computed) == 3 and "lab" in open_run(out)["s3"]


def test_kept_arrays_open_as_a_tree(run, rgbd, out):
    write_rgbd_set(rgbd, 1, ["tall"], (90, 40))
    run(graph_of(), keep=["depth"])
    tree = xr.open_datatree(out / "arrays", engine="zarr", consolidated=False)
    assert len(tree.children) == 5
    assert np.array_equal(tree["tall.zarr"]["depth"], open_run(out)["tall"]["depth"])


@pytest.mark.parametrize("is_absolute", [True, False])
def test_swept_values_that_are_long_paths(run, out, tmp_path, monkeypatch, is_absolute):
    monkeypatch.chdir(tmp_path)
    folder = Path(tmp_path if is_absolute else "", "long" * 40, "path" * 40)
    for gain in ("0.2", "0.6"):
        (folder / gain).mkdir(parents=True)
        (folder / gain / "w.txt").write_text(gain)
    files = [str(folder / gain / "w.txt") for gain in ("0.2", "0.6")]
    assert len(run(graph_of(), sweep={"saliency.weights": files}).computed) == 4
    highest = open_run(out)["s0"]["saliency"].max(("input_y", "input_x"))
    assert np.allclose(highest, [0.2, 0.6]) and highest["weights"].values.tolist() == files
    assert not is_absolute or "weights=0.2_w.txt" in open_run(out).methods


def test_a_run_records_the_libraries_of_its_nodes(run, out):
    def needs_a_library(depth):
        import hypothesis

        return depth * bool(hypothesis)

    run(scene_graph().add(lfgraph.wire(needs_a_library, "saliency")))
    versions = json.loads((out / "run.json").read_text())["versions"]
    assert versions["hypothesis"] == __import__("hypothesis").__version__
    assert versions["numpy"] == np.__version__


GRAPH = """
from pathlib import Path
import numpy as np
import lfgraph

@lfgraph.node(pure=True)
def saliency(depth, *, weights: Path = Path(__file__).with_name("gain.txt")):
    return depth * np.loadtxt(weights)

def graph():
    return lfgraph.graphs.scene_graph().add(saliency)
"""


@pytest.fixture
def experiment(run, tmp_path):
    """Data, code, weights and a finished run in one folder."""
    root = write_rgbd_set(tmp_path / "mine/data", 3).parent
    (root / "code.py").write_text(GRAPH)
    (root / "gain.txt").write_text("0.6")
    run(f"{root}/code.py:graph", root / "data", root / "runs/a", keep=["depth"])
    return root


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_an_experiment_that_is_moved_scores_replays_and_resumes(run, experiment, move, caplog):
    there = Path(move(experiment, experiment.parent / "some/theirs"))
    if experiment.exists():  # the copy must not lean on the original
        (experiment / "gain.txt").write_text("0.1")
        save(experiment / "data/depth/s0.png", disc(9)[1])
    out = there / "runs/a"
    assert json.loads(cli("eval", out, "--json").stdout)["scored"] == 3
    assert open_run(out).replay("s0")["saliency"].max() == pytest.approx(0.6)
    assert "not checked" not in caplog.text

    save(there / "data/depth/s1.png", disc(8)[1])
    assert list(open_run(out).not_current) == ["s1"]
    assert run(f"{there}/code.py:graph", there / "data", out).computed == ["s1"]
    assert len(list(out.glob("records/inputs/*"))) == 1


def test_a_moved_experiment_whose_weights_have_changed_is_not_refused(run, experiment):
    there = experiment.rename(experiment.with_name("theirs"))
    (there / "gain.txt").write_text("0.2")
    assert len(run(f"{there}/code.py:graph", there / "data", there / "runs/a").computed) == 3
    assert set(peaks(there / "runs/a").values()) == {0.2}


def test_a_run_that_is_moved_without_its_data(run, experiment, tmp_path):
    out = (experiment / "runs/a").rename(tmp_path / "archive")
    assert json.loads(cli("eval", out, "--json").stdout)["scored"] == 3
    assert len(run(f"{experiment}/code.py:graph", experiment / "data", out).skipped) == 3


def test_data_that_is_renamed_without_its_run(run, experiment):
    data, out = (experiment / "data").rename(experiment / "renamed"), experiment / "runs/a"
    save(data / "depth/s0.png", disc(8)[1])
    assert run(f"{experiment}/code.py:graph", data, out).computed == ["s0"]
    assert json.loads(cli("eval", out, "--json").stdout)["scored"] == 3
    assert open_run(out).replay("s1")["depth"].max() == 1
    assert len(open_run(out).summary["inputs"]) == 1


def test_another_data_set_is_refused_though_the_first_is_gone(run, rgbd, tmp_path):
    run("ft")
    shutil.rmtree(rgbd)
    with pytest.raises(lfgraph.InputError, match="--force"):
        run("ft", write_rgbd_set(tmp_path / "other", 2, shape=(50, 50)))


@pytest.mark.parametrize("first_place", ["data", "moved_since"])
def test_a_namesake_renames_a_finished_scene_and_its_files(run, out, tmp_path, first_place):
    write_rgbd_set(tmp_path / first_place / "day1", 2, ["a", "b"])
    run(graph_of(), tmp_path / first_place, keep=["depth"], write=["mask"])
    (tmp_path / first_place).rename(tmp_path / "data")
    before = maps_of(out)
    write_rgbd_set(tmp_path / "data/day2", 1, ["a"], (50, 50))
    done = run(graph_of(), tmp_path / "data")
    assert done.computed == ["day2_a"]
    assert done.statuses == dict.fromkeys(["day1_a", "day2_a", "b"], "done")
    assert maps_of(out).keys() == {"day1_a.png", "day2_a.png", "b.png"}
    assert maps_of(out)["day1_a.png"] == before["a.png"] and "depth" in open_run(out)["day1_a"]
    assert not [path for path in contents(out) if "/a." in path]

    shutil.rmtree(tmp_path / "data/day2")
    done = run(graph_of(), tmp_path / "data")
    assert not done.computed and done.statuses == {"a": "done", "b": "done", "day2_a": "removed"}
