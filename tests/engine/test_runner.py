"""Records, resuming and products. Real processes and their deaths are in test_faults.py."""

import errno
import json
import shutil
import threading
import time

import h5py
import numpy as np
import pytest
from scenes import cli, compute, disc, load, maps_of, save, write_rgbd_set, write_views

import lfgraph
from lfgraph import InputError, open_run
from lfgraph.engine.window import Window
from lfgraph.errors import RunStopped
from lfgraph.files.place import Place
from lfgraph.graphs import multicue
from lfgraph.recipes.recipe import Recipe


def test_maps_and_the_summary(run, rgbd, out):
    (rgbd / "depth/s1.png").unlink()
    assert sorted(run(size=48).computed) == ["s0", "s1", "s2", "s3"]
    expected = compute(multicue(), lfgraph.open_scene(rgbd, name="s0"), "saliency", size=48)
    assert np.abs(load(out / "maps/s0.png") - 255 * expected).max() <= 0.51
    summary = json.loads((out / "run.json").read_text())
    assert summary["versions"]["lfgraph"] == lfgraph.__version__ and summary["size"] == 48
    assert summary["graph"]["nodes"]["regions"][0]["parameters"]["region_size"] == 400
    whole, bare = summary["scenes"]["s0"], summary["scenes"]["s1"]
    assert (whole["status"], whole["cues"], bare["cues"]) == ("done", ["color", "depth"], ["color"])
    assert whole["seconds"] > 0 and "near is bright" in whole["notes"][0]
    assert "no partner" in bare["warnings"][0]


def test_a_second_run_computes_exactly_what_changed(run, rgbd, out):
    run()
    assert run().computed == []
    save(rgbd / "depth/s1.png", disc(7)[1])
    save(rgbd / "GT/s0.png", disc(7)[2])  # no input of the graph
    (out / "maps/s2.png").write_bytes((out / "maps/s2.png").read_bytes()[:50])
    assert sorted(run().computed) == ["s1", "s2"]
    assert len(run(force=True).computed) == 4


def test_a_linked_file_counts_by_its_target(run, rgbd, tmp_path):
    (rgbd / "RGB/s0.png").rename(tmp_path / "real.png")
    (rgbd / "RGB/s0.png").symlink_to(tmp_path / "real.png")
    run()
    save(tmp_path / "real.png", disc(9)[0])
    assert run().computed == ["s0"]


def test_changed_code_recomputes_the_scenes_that_use_it(run, rgbd):
    def graph(power):
        @lfgraph.node(pure=True)
        def steeper(depth):
            return depth**power

        return multicue().add_cue(steeper, 0.3)

    (rgbd / "depth/s1.png").unlink()
    run(graph(2))
    assert run(graph(2)).computed == []
    assert sorted(run(graph(3)).computed) == ["s0", "s2", "s3"]


@pytest.mark.parametrize(
    ("other", "named"),
    [
        ({"graph": Recipe(settings={"regions.compactness": 5})}, "regions.compactness was 20"),
        ({"size": 50}, "size was 400"),
        ({"graph": "ft"}, "another graph.*made with --graph multicue"),
    ],
)
def test_a_baseline_is_not_overwritten(run, rgbd, out, other, named):
    run()
    baseline = maps_of(out)
    with pytest.raises(InputError, match=f"{named}.*--force"):
        run(**other)
    assert maps_of(out) == baseline and run().computed == []

    (out / "maps/mine.txt").write_text("mine")
    run(inputs=lfgraph.open_dataset(rgbd, scenes=["s0"]), force=True, **other)
    assert (out / "maps/mine.txt").exists() and list(open_run(out)) == ["s0"]
    assert maps_of(out)["s1.png"] == baseline["s1.png"]


def test_files_of_others_are_never_replaced(run, rgbd, out):
    theirs = save(out / "maps/s1.png", disc(0)[1]).read_bytes()
    with pytest.raises(InputError, match="something else"):
        run(force=True)
    (out / "maps/s1.png").unlink()
    run(inputs=lfgraph.open_dataset(rgbd, scenes=["s0"]))
    (out / "maps/s1.png").write_bytes(theirs)
    assert "not written by lfgraph" in run(force=True).failed["s1"]
    assert (out / "maps/s1.png").read_bytes() == theirs


def fussy(depth, *, how: str = "raise"):
    if depth.shape[0] == 50:
        while how == "spin":
            time.sleep(0.01)
        if how == "nan":
            return depth * np.nan
        raise (SystemExit if how == "exit" else ZeroDivisionError)("too small")
    return depth


@pytest.mark.parametrize(
    ("how", "error"),
    [
        ("raise", "fussy: ZeroDivisionError: too small"),
        ("exit", "fussy: SystemExit"),
        ("spin", "fussy: no result after 4 s"),
        ("nan", "fussy_distance: the cue has values that are NaN"),
    ],
)
def test_a_fault_in_a_node_fails_its_scene_alone(run, rgbd, out, how, error):
    write_rgbd_set(rgbd, 1, ["odd"], (50, 50))
    run(out=out.with_name("warm"))  # compiling the kernels must not count as a hang
    summary = run(multicue().add_cue(lfgraph.wire(fussy, how=how), 0.1), timeout=4)
    assert len(summary.computed) == 4 and summary.failed["odd"].startswith(error)
    assert ("in region_distance" if how == "nan" else "in fussy") in open_run(out).failures["odd"]


def test_a_full_disk_stops_the_run_and_keeps_what_is_done(run, out, monkeypatch):
    run(out=out.with_name("calm"))
    write, room = Place.write_directly, [11]

    def sparing(self, data):
        room[0] -= 1
        if room[0] < 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(self, data)

    with monkeypatch.context() as patched:
        patched.setattr(Place, "write_directly", sparing)
        with pytest.raises(RunStopped, match="free some space"):
            run()
    assert run().skipped and maps_of(out) == maps_of(out.with_name("calm"))


@pytest.mark.parametrize("first", [0, 1])
def test_shards_cover_every_scene_once(run, out, first):
    done = [name for index in range(3) for name in run(shard=(first + index, 3)).computed]
    assert sorted(done) == ["s0", "s1", "s2", "s3"]
    assert json.loads((out / "run.json").read_text())["counts"] == {"done": 4}


def test_kept_outputs_open_lazily_and_survive_later_runs(run, rgbd, out):
    write_rgbd_set(rgbd, 1, ["tall"], (90, 40))
    run(keep=["depth", "contrast"])
    assert run().computed == [] and len(run(keep=["proximity"]).computed) == 5
    kept = open_run(out)
    assert kept["tall"]["depth"].shape == (90, 40) and kept["s0"]["depth"].chunks
    live = kept.replay("s0")
    for name in ("depth", "contrast", "proximity"):
        assert np.array_equal(kept["s0"][name], live[name], equal_nan=True)
    assert kept["s0"]["contrast"].sel(cue="depth").shape == kept["s0"]["saliency"].shape


def test_replay_has_the_runs_own_options(run, rgbd, out):
    run(multicue().set("regions", region_size=60), size=40)
    replayed = open_run(out).replay("s1")
    assert replayed["regions"].shape == (32, 40)
    assert np.abs(255 * replayed["saliency"] - load(out / "maps/s1.png")).max() <= 0.51
    with pytest.raises(lfgraph.GraphError, match="not those of this run"):
        open_run(out).replay("s1", multicue())


def test_mask_cutout_and_overlay(run, out):
    run("stereo", write=["mask", "cutout", "overlay"])
    picture, _, truth = disc(0)
    mask, cutout, overlay = (
        load(out / kind / "s0.png") for kind in ("binary", "cutouts", "overlays")
    )
    assert set(np.unique(mask)) == {0, 255} and np.mean((mask > 0) == truth) > 0.98
    opaque = cutout[..., 3] == 255
    assert np.mean(opaque == truth) > 0.97 and np.array_equal(cutout[opaque, :3], picture[opaque])
    assert not cutout[0, 0].any() and (overlay[0, 0] < picture[0, 0]).all()


def test_an_output_folder_inside_the_input_is_no_input(run, small, tmp_path):
    root = write_views(tmp_path / "captures/a", small.views[:2, :3]).parent
    assert run(inputs=root, out=root / "out").computed == ["a"]
    assert list(lfgraph.open_dataset(root)) == ["a"]


def test_ingest_resumes_and_its_stores_give_the_same_maps(run, client, rgbd, out, tmp_path):
    def ingest():
        return lfgraph.ingest(rgbd, tmp_path / "stores", client=client, progress=False)

    assert len(ingest().computed) == 4
    shutil.rmtree(tmp_path / "stores/s1.zarr")
    save(rgbd / "GT/s2.png", disc(5)[2])
    assert sorted(ingest().computed) == ["s1", "s2"]
    run(), run(inputs=tmp_path / "stores", out=tmp_path / "other")
    assert maps_of(out) == maps_of(tmp_path / "other")


def test_scenes_in_memory(run, small, out):
    run(inputs=[lfgraph.scene_from_arrays(views=small.views, name="mine")])
    assert load(out / "maps/mine.png")[small.mask].mean() > 100
    with pytest.raises(InputError, match="cannot name a file"):
        run(inputs=lfgraph.scene_from_arrays(views=small.views, name="../up"))


def test_one_scenes_tasks_are_named_after_its_nodes(run, rgbd, client):
    run(inputs=lfgraph.open_dataset(rgbd, scenes=["s0"]))
    assert {"regions", "fusion", "saliency", "write"} <= set(client.cluster.scheduler.task_prefixes)


def test_a_run_whose_folder_is_taken_leaves_the_other_runs_results(run, client, out, monkeypatch):
    original = Window.through

    def overtaken(self, *given):
        monkeypatch.setattr(Window, "through", original)
        run("ft", force=True)
        yield from original(self, *given)

    monkeypatch.setattr(Window, "through", overtaken)
    with pytest.raises(RunStopped, match="other settings"):
        run()
    assert run("ft").computed == []
    assert json.loads((out / "run.json").read_text())["recipe"]["graph"] == "ft"


def test_a_node_that_cannot_travel_is_explained(run):
    lock = threading.Lock()

    def guarded(depth):
        with lock:
            return depth

    with pytest.raises(lfgraph.GraphError, match=r"guarded cannot be sent to the workers .*lock"):
        run(multicue().add_cue(guarded, 0.1))


def test_another_data_set_with_the_same_names_is_refused(run, out, tmp_path):
    run()
    before, other = maps_of(out), write_rgbd_set(tmp_path / "other", 2, shape=(50, 50))
    with pytest.raises(InputError, match=r"results for a scene s. from .*set; .*--force"):
        run(inputs=other)
    assert maps_of(out) == before and len(run(inputs=other, force=True).computed) == 2


def test_eval_finds_a_runs_own_masks(run, out):
    run()
    assert json.loads(cli("eval", out, "--json").stdout)["scored"] == 4


def test_a_file_that_cannot_be_opened_fails_its_scene_alone(run, tmp_path):
    save(tmp_path / "in/good.png", disc(0)[0])
    save(tmp_path / f"in/{'long' * 62}est.png", disc(1)[0])
    with h5py.File(tmp_path / "in/hollow.mat", "w", userblock_size=512) as file:
        file.create_dataset("img", (36, 6400, 6400), "f8", chunks=True)
    with open(tmp_path / "in/hollow.mat", "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    done = run("ft", tmp_path / "in")
    assert done.computed == ["good"] and "no values" in done.failed.pop("hollow")
    assert (
        "limit of 250 bytes" in done.failed.popitem()[1] and len(open_run(done.out).failures) == 2
    )


def test_a_fault_of_the_graph_is_raised_before_the_folder_is_touched(run, out):
    with pytest.raises(lfgraph.GraphError, match="region_size"):
        run(multicue().set("regions", region_size=1))
    assert not out.exists()


def test_a_run_says_what_else_the_folder_holds_and_why_it_computes_again(
    rgbd, out, tmp_path, client, capsys
):
    def edited(channel):
        return multicue().add_cue(lfgraph.wire(lambda lab: lab[..., channel], "own"), 0.1)

    lfgraph.run_dataset(edited(1), rgbd, out, client=client)
    assert "has changed" not in (printed := capsys.readouterr().err) and "also" not in printed
    other = write_rgbd_set(tmp_path / "other", 1, ["x"])
    lfgraph.run_dataset(edited(2), other, out, client=client)
    printed = capsys.readouterr().err
    assert "code or a library has changed" in printed and "count too: s0, s1, s2, s3" in printed


def test_a_cue_that_no_scene_can_use_is_named(rgbd, out, where, caplog):
    def epipolar(view_grid):
        return view_grid.std(axis=(0, 1, 4))

    lfgraph.run_dataset(multicue().add_cue(epipolar, 0.5), rgbd, out, **where)
    assert "has their input: epipolar, focusing_flow, viewing_flow" in caplog.text
