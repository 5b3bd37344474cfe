"""What a release stored opens whole. released/make.py says how these files were made."""

import json
import shutil
import zlib
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from scenes import cli, compute, load

import lfgraph
from lfgraph.recipes.recipe import Recipe, read_settings


@pytest.fixture(params=sorted(Path(__file__).parent.glob("released/*.zip")), ids=lambda p: p.stem)
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def test_a_scene_store(stored):
    scene, values = lfgraph.open_scene(stored / "stores"), np.load(stored / "values.npz")
    for role in ("views", "focal_stack", "all_focus", "depth", "mask"):
        assert np.array_equal(scene[role].squeeze(), values[role])
    assert scene["focal_stack"].dtype == np.uint16 and scene.name == "rendered"


def test_a_run_folder(stored):
    run, values = lfgraph.open_run(stored / "run"), np.load(stored / "values.npz")
    assert list(run) == ["rendered"] and "not a picture" in run.failures["broken"]
    for name in ("saliency", "depth", "contrast"):
        assert np.array_equal(run["rendered"][name], values[f"run_{name}"])
    assert run["rendered"]["cue"].values.tolist() == run.records["rendered"]["cues"]
    assert run.records["rendered"]["node_seconds"] and run.summary["size"] == 400
    scored = cli("eval", stored / "run", "--masks", stored / "stores")
    assert "scenes scored: 1" in scored.stderr and "broken is failed" in scored.stderr


def test_its_results_are_known_as_ours_and_written_again(stored, where):
    done = lfgraph.run_dataset("multicue", stored / "stores", stored / "run", force=True, **where)
    assert done.computed == ["rendered"] and not (stored / "run/altered").exists()
    assert "contrast" in lfgraph.open_run(stored / "run")["rendered"]
    assert load(stored / "run/cutouts/rendered.png").shape == (32, 32, 4)


def test_parameter_and_svm_files(stored):
    settings, scene = (
        read_settings(stored / "tuned/params.json"),
        lfgraph.open_scene(stored / "stores"),
    )
    weights = compute(Recipe(settings=settings).build(), scene, "weights")
    assert weights == pytest.approx(list(settings.values()))
    fused = Recipe(fusion=str(stored / "tuned/svm-linear.json")).build()
    assert np.ptp(compute(fused, scene, "fusion")) == 1


@pytest.mark.skipif(not find_spec("torch"), reason="the extra `semantic` is not installed")
@pytest.mark.network
def test_a_head(tmp_path):
    """A head is too large to keep here. 0.1.0 wrote these tensors, and this provenance."""
    from safetensors.torch import load, save

    from lfgraph.network.files import find_head

    tensors = load(find_head().read())
    shapes = repr(sorted((name, tuple(tensor.shape)) for name, tensor in tensors.items()))
    assert zlib.crc32(shapes.encode()) == 1595552413
    provenance = {
        "lfgraph": "0.1.0",
        "backbone": "facebook/dinov2-small",
        "backbone_revision": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    }
    (tmp_path / "head").write_bytes(save(tensors, {"provenance": json.dumps(provenance)}))
    graph = lfgraph.graphs.semantic().set("semantic_map", head=str(tmp_path / "head"))
    assert graph.compute(lfgraph.demo_scene(side=64, grid=3), "mask").any()


def test_a_run_is_replayed_though_its_graph_has_changed(stored, caplog):
    for file in (stored / "run/run.json", *stored.glob("run/records/inputs/*.json")):
        file.write_text(file.read_text().replace("/nowhere", str(stored)))
    assert lfgraph.open_run(stored / "run").replay("rendered")["depth"].max() == 1
    assert "the graph has changed since" in caplog.text


def test_tune_with_force_sets_aside_what_it_cannot_vouch_for(stored, where):
    """0.1.0 kept no list of the files that it wrote beside a study's records."""
    scenes, out = lfgraph.open_scene(stored / "stores"), stored / "again"
    lfgraph.tune("multicue", scenes, out, trials=2, **where)
    shutil.rmtree(out / ".lfgraph")
    old = shutil.copy(stored / "tuned/params.json", out)
    before = Path(old).read_bytes()
    with pytest.raises(lfgraph.InputError, match="not written by lfgraph"):
        lfgraph.tune("multicue", scenes, out, trials=2, **where)
    assert not lfgraph.tune("multicue", scenes, out, trials=2, force=True, **where).failed
    assert [file.read_bytes() for file in out.glob("altered/*/params.json")] == [before]


def test_an_old_cache_changes_nothing(stored):
    graph, scene = lfgraph.graphs.color_model("ft"), lfgraph.open_scene(stored / "stores")
    assert np.array_equal(graph.compute(scene, cache=stored / "cache"), graph.compute(scene))


@pytest.fixture
def newest(tmp_path):
    """What 0.3.0 stored, with its paths pointing to where it is unpacked."""
    shutil.unpack_archive(Path(__file__).parent / "released/0.3.0.zip", tmp_path)
    for file in (*tmp_path.glob("*/run.json"), *tmp_path.glob("*/records/**/*.json")):
        file.write_text(file.read_text().replace("/nowhere", str(tmp_path)))
    return tmp_path


def test_a_sweep(newest):
    run, values = lfgraph.open_run(newest / "sweep"), np.load(newest / "values.npz")
    assert list(run.methods) == ["region_size=30", "region_size=60"]
    for name in ("saliency", "regions"):
        assert np.array_equal(run["rendered"][name], values[f"sweep_{name}"])
    assert list(json.loads(cli("eval", newest / "sweep", "--json").stdout)["methods"]) == [
        *run.methods
    ]
    assert cli("status", newest / "sweep").stdout.startswith("1 of 1 done")


def test_a_changed_input_outdates_an_old_run(newest, caplog):
    assert list(lfgraph.open_run(newest / "run")) == ["rendered"] and "checked" not in caplog.text
    (chunk,) = (file for file in newest.glob("stores/*.zarr/depth/depth/c/**/*") if file.is_file())
    chunk.write_bytes(chunk.read_bytes()[::-1])
    assert lfgraph.open_run(newest / "run").records["rendered"]["status"] == "outdated"


def test_an_old_runs_results_are_not_taken_for_input(newest):
    shutil.copy(newest / "run/cutouts/rendered.png", newest / "run/mine.png")
    assert list(lfgraph.open_dataset(newest / "run")) == ["mine"]


def test_a_fine_tuned_fusion(newest):
    values, scene = np.load(newest / "values.npz"), lfgraph.open_scene(newest / "stores")
    graph = lfgraph.graphs.semantic().pin("semantic_map", values["semantic_map"])
    tuned = graph.set("fused_map", weights=newest / "fusion.safetensors")
    assert np.abs(tuned.compute(scene, "fused_map") - values["fused_map"]).max() < 0.01
