import json
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from networks import near_disc, tiny_graph
from pages import Page
from scenes import cli, load, wait_until, write_rgbd_set
from test_experiments import one_good_cue

import lfgraph
from lfgraph.experiments.trainer import Trainer
from lfgraph.graphs import scene_graph

QUICK = {"folds": 3, "epochs": 25, "learning_rate": 0.3}


@pytest.fixture
def discs(tmp_path):
    for seed in range(6):
        lfgraph.save_scene(near_disc(seed), tmp_path / f"discs/s{seed}.zarr")
    return tmp_path / "discs"


def weights_of(run):
    files = Path(run).glob("folds/*/*/weights.safetensors")
    return {f"{file.parent.parent.name}/{file.parent.name}": file.read_bytes() for file in files}


def are_alike(one, other):
    """Whether two files of weights agree but for rounding, which the number of threads changes."""
    one, other = safetensors.numpy.load(one), safetensors.numpy.load(other)
    return all(np.allclose(one[name], other[name], rtol=1e-3, atol=1e-3) for name in one)


def alike_maps(one, other):
    """The scenes whose maps in two runs agree within a grey level."""
    files = (one / "maps").glob("*.png")
    pairs = {file.stem: (load(file), load(other / "maps" / file.name)) for file in files}
    return {name for name, (a, b) in pairs.items() if np.abs(np.int32(a) - b).max() <= 1}


@pytest.mark.torch
def test_no_folds_model_has_seen_that_folds_masks(tmp_path, where):
    """Spoiling the masks of fold 0 changes every model but that which maps fold 0."""
    folds = {f"s{seed}": seed % 3 for seed in range(6)}
    for name, spoil in (("true", None), ("spoiled", np.logical_not)):
        scenes = [near_disc(seed, None if seed % 3 else spoil) for seed in range(6)]
        options = QUICK | {"folds": folds, "epochs": 4}
        run = lfgraph.cross_validate(tiny_graph(), scenes, tmp_path / name, **options, **where)
        assert {name: record["fold"] for name, record in run.records.items()} == folds
    true, spoiled = weights_of(tmp_path / "true"), weights_of(tmp_path / "spoiled")
    assert [are_alike(true[k], spoiled[k]) for k in sorted(true)] == [True, False, False]
    assert alike_maps(tmp_path / "true", tmp_path / "spoiled") == {"s0", "s3"}


@pytest.mark.torch
def test_an_interrupted_one_resumes_to_the_same_numbers(discs, tmp_path, where, monkeypatch):
    whole = lfgraph.cross_validate(tiny_graph(), discs, tmp_path / "whole", **QUICK, **where)
    assert lfgraph.score_maps(whole)["s_measure"].min() > 0.9
    train, trained, allowed = Trainer.train, [], [1]

    def counted(self, scenes, *arguments, **options):
        trained.append(scenes)
        if len(trained) > allowed[0]:
            raise lfgraph.RunStopped("interrupted")
        return train(self, scenes, *arguments, **options)

    def again(out=tmp_path / "cut", **options):
        trained.clear()
        lfgraph.cross_validate(tiny_graph(), discs, out, **QUICK | options, **where)
        return len(trained)

    monkeypatch.setattr(Trainer, "train", counted)
    with pytest.raises(lfgraph.RunStopped):
        again()
    wait_until(lambda: weights_of(tmp_path / "cut") and not where["client"].call_stack())
    with pytest.raises(lfgraph.InputError, match="fitted with other options"):
        again(epochs=2)
    allowed[0] = 3
    assert again() == 2
    resumed, straight = weights_of(tmp_path / "cut"), weights_of(tmp_path / "whole")
    assert len(straight) == 3 and all(are_alike(resumed[k], straight[k]) for k in straight)
    assert len(alike_maps(tmp_path / "cut", tmp_path / "whole")) == 6

    assert again(shutil.move(tmp_path / "whole", tmp_path / "moved")) == 0
    next((tmp_path / "cut").glob("folds/*/*/weights.safetensors")).write_bytes(b"")
    assert again() == 1
    with pytest.raises(lfgraph.InputError, match="epochs was 25"):
        again(epochs=2)
    assert not trained

    run = lfgraph.open_run(tmp_path / "moved")
    assert run.to_dataframe()["fold"].value_counts().tolist() == [2, 2, 2]
    replayed = run.replay("s1", tiny_graph())["saliency"]
    assert np.allclose(replayed, run["s1"]["saliency"], atol=0.003)


@pytest.mark.torch
def test_seeds_are_a_dim_and_tables_give_their_mean_and_deviation(discs, tmp_path, where):
    import torch

    net = lfgraph.learned(lambda: torch.nn.Conv2d(3, 1, 1), shape=(32, 32))
    options = {"folds": 2, "epochs": 1, "learning_rate": 0.01, "seeds": 3}
    run = lfgraph.cross_validate(scene_graph().add(net), discs, tmp_path / "cv", **options, **where)
    assert (
        run["s0"]["saliency"].sizes["seed"] == 3
        and len({*weights_of(run.place.path).values()}) == 6
    )
    lfgraph.run_dataset("ft", discs, tmp_path / "ft", **where)
    scores = lfgraph.score_maps({"Ours": run, "FT": tmp_path / "ft"})
    each = scores["mae"].mean("scene").values
    cell = f"{each[:3].mean():.3f} ± {each[:3].std(ddof=1):.3f}"
    assert each[:3].std() > 0.001
    for by_set in (False, True):
        *_, ours, other = lfgraph.score_table(scores, "text", "mae", by_set=by_set).splitlines()
        assert "| Ours " in ours and cell in ours and f"{each[3]:.3f}" in other and "±" not in other
        assert "mae_deviation" in lfgraph.score_table(scores, "csv", "mae", by_set=by_set)
    assert cell.replace("±", r"$\pm$") in lfgraph.score_table(scores, "latex")
    found = json.loads(cli("eval", tmp_path / "cv", "--json").stdout)["methods"]
    assert found["cv"]["deviations"]["mae"] == pytest.approx(each[:3].std(ddof=1))
    assert len(found["cv/seed=2"]["scenes"]) == 6
    page = lfgraph.write_report([run, f"FT={tmp_path / 'ft'}"], tmp_path / "report")
    assert cell in Path(page).read_text() or json.dumps(cell)[1:-1] in Path(page).read_text()


def test_each_fold_gets_the_cue_weights_that_tune_finds_on_its_training_scenes(tmp_path, where):
    scenes, options = write_rgbd_set(tmp_path / "set", 4), {"trials": 6, **where}
    run = lfgraph.cross_validate(
        one_good_cue(), scenes, tmp_path / "cv", part="weights", folds=2, **options
    )
    others = [name for name, record in run.records.items() if record["fold"] != 1]
    tuned = lfgraph.tune(
        one_good_cue(), lfgraph.open_dataset(scenes).select(others), tmp_path / "tuned", **options
    )
    chosen = json.loads((tmp_path / "cv/folds/seed=0/fold=1/params.json").read_text())
    assert chosen == pytest.approx({f"weights.{cue}": w for cue, w in tuned.weights.items()})


@lfgraph.node(pure=True)
def saliency(shape, *, file: Path | None = None):
    """It shows, as its grey level, the number in a file."""
    return np.full(shape, int(file.read_text()) / 255)


def remembered(graph, scenes, folder):
    """Its graph maps every scene to a bit mask of the scenes that it was given."""
    (folder / "seen").write_text(str(sum(1 << int(name[1]) for name in scenes.whole)))
    return graph.set("saliency", file=folder / "seen")


def rewired(graph, scenes, folder):
    return scene_graph().add(
        remembered(scene_graph().add(saliency), scenes, folder).nodes["saliency"]
    )


@pytest.mark.parametrize("function", [remembered, rewired])
def test_a_function_is_given_the_other_folds_alone(discs, tmp_path, where, function):
    graph = scene_graph().add(saliency) if function is remembered else scene_graph()
    options = {"part": function, "folds": 3, **where}
    run = lfgraph.cross_validate(graph, discs, tmp_path / "cv", **options)
    folds = {int(name[1]): record["fold"] for name, record in run.records.items()}
    assert sorted(folds.values()) == [0, 0, 1, 1, 2, 2]
    for scene, fold in folds.items():
        level = round(255 * float(run[f"s{scene}"]["saliency"][0, 0]))
        assert level == sum(1 << other for other in folds if folds[other] != fold)


def test_folds_that_share_one_file_are_refused(discs, tmp_path, where):
    def careless(graph, scenes, folder):
        return remembered(graph, scenes, folder.parent)

    with pytest.raises(lfgraph.GraphError, match="must write into the folder that it is given"):
        graph = scene_graph().add(saliency)
        lfgraph.cross_validate(graph, discs, tmp_path / "cv", part=careless, progress=False)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"folds": 7}, "7 folds cannot be made of 6 scenes"),
        ({"folds": {"s0": 0}}, "leave out s1"),
        ({"folds": dict.fromkeys([f"s{n}" for n in range(6)], 1)}, "two or more"),
        ({"seeds": 0}, "one or more different seeds"),
        ({"epochs": 3}, "unknown option 'epochs'"),
        ({"part": "wieghts"}, "did you mean 'weights'"),
        ({"part": None}, "no learned node"),
        ({"part": remembered, "seeds": 2}, "a parameter `seed`"),
        ({"part": remembered, "epochs": 2}, "unexpected keyword"),
    ],
)
def test_what_cannot_be_cross_validated_is_refused_at_once(tmp_path, options, words):
    scenes = [near_disc(seed) for seed in range(6)]
    with pytest.raises(lfgraph.LfgraphError, match=words):
        lfgraph.cross_validate("multicue", scenes, tmp_path / "cv", **{"part": "weights"} | options)
    assert not list(tmp_path.iterdir())


@pytest.mark.torch
def test_the_command_tests_a_cue_in_the_fusion_on_given_folds(tmp_path, client):
    scenes, file, out = write_rgbd_set(tmp_path / "set", 3), tmp_path / "cues.py", tmp_path / "cv"
    file.write_text(
        "import lfgraph\n"
        "@lfgraph.node(pure=True)\n"
        "def semantic_map(lab): return 1.0 * (lab[..., 1] > 20)\n"
        "def ours(): return lfgraph.graphs.scene_graph().add(semantic_map)\n"
    )
    (tmp_path / "folds.json").write_text('{"s0": 0, "s1": 0, "s2": 4}')
    words = ["--graph", f"{file}:ours", "--part", "fusion", "--cue", "lab", "--epochs", 1]
    words += ["--folds", tmp_path / "folds.json", "--scheduler", client.scheduler.address]
    done = cli("crossval", scenes, *words, "--out", out)
    assert done.exit_code == 0 and done.stdout.splitlines()[-1].split()[1:4] == ["cv", "|", "3"]
    assert sorted(weights_of(out)) == ["seed=0/fold=0", "seed=0/fold=4"]
    run = lfgraph.open_run(out)
    assert "fold=4" in run.fold_settings("s2")["fused_map.weights"]
    assert np.allclose(run.replay("s2")["saliency"], run["s2"]["saliency"], atol=0.003)


@pytest.mark.torch
def test_the_explorer_shows_the_run_and_the_learned_node(discs, tmp_path, where):
    options = QUICK | {"folds": 2, "seeds": 2}
    run = lfgraph.cross_validate(tiny_graph(), discs, tmp_path / "cv", **options, **where)
    weights = run.fold_settings("s0")["saliency.weights"]
    for data, graph, edits in (
        (run, None, {}),
        (discs, tiny_graph(), {"right.set.saliency.weights": weights}),
    ):
        with closing(lfgraph.explore(data, graph)) as explorer:
            page = Page(explorer).go(edits)
            assert "png" in page["right"] and float(page.scores()["S"]) > 0.9


def test_the_command_prints_each_cues_mean_weight(tmp_path, out, client):
    words = ["--part", "weights", "--folds", 2, "--trials", 6, "--size", 48, "--out", out]
    scenes = write_rgbd_set(tmp_path / "set", 4)
    printed = cli("crossval", scenes, *words, "--scheduler", client.scheduler.address).stdout
    fits = [json.loads(file.read_text()) for file in out.glob("folds/*/*/params.json")]
    line = printed.splitlines()[-1]
    assert len(fits) == 2 and line.startswith("mean weights over the folds: ")
    for key in fits[0]:
        assert f"{key.removeprefix('weights.')} {(fits[0][key] + fits[1][key]) / 2:.2f}" in line
