import json
from collections import Counter

import numpy as np
import pytest
from scenes import compute, disc, write_rgbd_set

import lfgraph
from lfgraph.core.steps import Call
from lfgraph.errors import RunStopped
from lfgraph.evaluate.scores import score
from lfgraph.graphs import multicue
from lfgraph.nodes.learned_fusion import Svm
from lfgraph.recipes.recipe import Recipe


@lfgraph.node(dims=("region",))
def noise(region_color, *, seed: int = 0):
    return np.random.default_rng([seed, int(region_color.sum())]).random(len(region_color)) < 0.2


def one_good_cue():
    """Depth tells the object; two other cues are noise. Later steps would hide the difference."""
    from lfgraph.experiments.variants import ending_at

    graph = (
        multicue()
        .remove("color_distance", "standing")
        .set("regions", region_size=40)
        .set("weights", depth=1.0)
        .set("reliability", floor=1.0)
    )
    for seed, name in enumerate(("hiss", "hum")):
        graph = graph.add_cue(lfgraph.wire(noise, name, seed=seed), 1.0)
    return ending_at(graph, "fusion")


def rows_of(table):
    return {tuple(row.values())[:2]: row for row in table.to_dict("records")}


def test_every_fusion_beats_equal_weights_on_one_good_cue(tmp_path, where):
    scenes = write_rgbd_set(tmp_path / "set", 8)
    result = lfgraph.ablate(
        one_good_cue(), scenes, tmp_path / "out", studies=["fusion"], trials=30, **where
    )
    f = {
        variant: row["f"]
        for (study, variant), row in rows_of(result.table).items()
        if "held" in study
    }
    for method in ("rs-val", "sacs", "svm-linear", "svm-rbf"):
        assert f[method] > f["equal-weights"] + 0.03, f


def test_tuned_weights_and_a_fitted_svm_give_run_the_scores_reported(tmp_path, where):
    scenes, graph = write_rgbd_set(tmp_path / "set", 5), f"{__file__}:one_good_cue"
    result = lfgraph.tune(graph, scenes, tmp_path / "tuned", trials=20, svm="rbf", **where)
    assert max(result.weights, key=result.weights.get) == "depth"
    rows = rows_of(result.table)
    assert (rows["RS-val", "validation"]["scenes"], rows["RS-val", "held-out"]["scenes"]) == (2, 3)
    for split in json.loads((tmp_path / "tuned/tuning.json").read_text())["splits"]:
        assert sorted(split["validation"] + split["held_out"]) == [f"s{i}" for i in range(5)]

    settings = json.loads((tmp_path / "tuned/params.json").read_text())
    lfgraph.run_dataset(Recipe(graph, settings), scenes, tmp_path / "run", **where)
    summary = lfgraph.summarize(lfgraph.score_maps(tmp_path / "run", scenes))
    assert summary["f"].values[0, 0] == pytest.approx(rows["RS-all", "all"]["f"], abs=1e-3)
    fused = Recipe(graph, fusion=str(tmp_path / "tuned/svm-rbf.json")).build()
    assert (
        score(compute(fused, lfgraph.open_scene(scenes, name="s0"), "saliency"), disc(0)[2])[
            "max_f"
        ]
        > 0.9
    )

    with pytest.raises(lfgraph.GraphError, match="which this graph lacks"):
        Recipe(fusion=str(tmp_path / "tuned/svm-rbf.json")).build()

    again = lfgraph.tune(graph, scenes, tmp_path / "again", trials=20, **where)
    other = lfgraph.tune(graph, scenes, tmp_path / "other", trials=20, seed=1, **where)
    assert result.weights == again.weights != other.weights


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_saved_svm_decides_as_scikit_learn_does(tmp_path, kernel):
    from sklearn.svm import SVC

    features = np.random.default_rng(0).random((200, 3))
    salient = features[:, 0] + features[:, 1] ** 2 > 1
    (tmp_path / "svm.json").write_text(
        json.dumps(vars(Svm.fit(kernel, "abc", features, salient, 0)))
    )
    expected = (
        SVC(kernel=kernel, class_weight="balanced")
        .fit(features, salient)
        .decision_function(features)
    )
    assert np.allclose(Svm.read(tmp_path / "svm.json").decide(features), expected, atol=0.02)


@pytest.mark.parametrize("experiment", [lfgraph.tune, lfgraph.ablate])
def test_each_flow_is_computed_once_a_scene(tmp_path, where, monkeypatch, experiment):
    pairs, original = Counter(), Call.__call__

    def counted(self, *values):
        if self.name.endswith("_flow") and self.chunks:
            run = next(iter(self.chunks.values()))[0]
            pairs[self.name] += run.stop - run.start - 1
        elif self.name.endswith("_flow"):
            pairs[self.name] += 4
        return original(self, *values)

    monkeypatch.setattr(Call, "__call__", counted)
    scenes = [lfgraph.demo_scene(side=80, grid=3, seed=seed) for seed in (1, 2)]
    options = {"svm": "linear"} if experiment is lfgraph.tune else {}
    for _ in range(2):  # the second call resumes
        result = experiment("multicue", scenes, tmp_path, trials=5, **options, **where)
        assert pairs == {"viewing_flow": 2 * 4, "focusing_flow": 2 * 11} and not result.failed
    if experiment is lfgraph.ablate:
        studies = set(result.table["study"])
        assert studies >= {"cues", "leave-out", "flow", "refinement", "regions", "fusion"}


def test_a_variant_scores_as_its_own_run_would(rgbd, tmp_path, where):
    graph = multicue().add_cue(noise, 0.5)
    coarse = graph.set("regions", region_size=150)
    (rgbd / "depth/s3.png").unlink()
    rows = rows_of(
        lfgraph.ablate(graph, rgbd, tmp_path / "out", variants={"coarse": coarse}, **where).table
    )
    assert [name for _, name in rows] == [
        "full",
        "without-color",
        "without-depth",
        "without-noise",
        "coarse",
    ]
    lfgraph.run_dataset(coarse, rgbd, tmp_path / "run", **where)
    both = lfgraph.score_maps([tmp_path / "run", tmp_path / "out/maps/coarse"], rgbd)[
        "s_measure"
    ].mean("scene")
    assert both.values == pytest.approx([rows["own", "coarse"]["s_measure"]] * 2)


def test_an_ablation_has_intervals_and_its_folder_is_a_run(rgbd, tmp_path, where):
    graph, out = one_good_cue(), tmp_path / "out"
    variants = {"same": graph, "blind": graph.set("weights", depth=0.0)}
    result = lfgraph.ablate(graph, rgbd, out, studies=[], variants=variants, **where)
    scores = lfgraph.score_maps(out)
    assert scores["method"].values.tolist() == ["full", "same", "blind"]
    expected = lfgraph.summarize(scores)["s_measure"].values[:, 3:]
    assert result.table.iloc[:, -3:].values == pytest.approx(expected, abs=1e-4)
    assert not expected[1].any() and expected[2, 2] < 0
    assert "{[}" + f"{expected[2, 1]:+.3f}, " in result.to_latex()
    assert lfgraph.open_run(out)["s0"]["saliency"]["variant"].values.tolist()[1:] == [*variants]


def test_tangs_studies(rgbd, tmp_path, where):
    rows = rows_of(lfgraph.ablate("tang2015", rgbd, tmp_path, **where).table)
    assert len(rows) == 1 + 2 + 2 * 13
    assert rows["color-models", "rc2-with-depth"]["f"] == rows["", "full"]["f"]
    assert (
        rows["color-models", "sr-with-depth"]["s_measure"] > rows["color-models", "sr"]["s_measure"]
    )


def test_the_last_shard_gives_the_result(rgbd, tmp_path, where):
    with pytest.raises(RunStopped, match="other shards"):
        lfgraph.tune("multicue", rgbd, tmp_path, trials=2, shard=(0, 2), **where)
    assert (
        lfgraph.tune("multicue", rgbd, tmp_path, trials=2, shard=(1, 2), **where).table["scenes"][0]
        == 4
    )


def test_what_cannot_be_tuned_is_refused_at_once(rgbd, tmp_path):
    with pytest.raises(lfgraph.GraphError, match="fuses no cues"):
        lfgraph.tune("stereo", rgbd, tmp_path / "out")
    (rgbd / "GT/s2.png").unlink()
    with pytest.raises(lfgraph.InputError, match="no mask for s2"):
        lfgraph.tune("multicue", rgbd, tmp_path / "out")


def test_a_parameter_file_of_the_users_is_not_overwritten(rgbd, tmp_path):
    (tmp_path / "params.json").write_text("{}")
    with pytest.raises(lfgraph.InputError, match=r"params\.json was not written by lfgraph"):
        lfgraph.tune("multicue", rgbd, tmp_path)


def test_an_unreadable_scene_is_named_and_the_search_goes_on(rgbd, tmp_path, where):
    (rgbd / "RGB/s1.png").write_bytes(b"")
    result = lfgraph.tune("multicue", rgbd, tmp_path / "out", trials=2, **where)
    assert list(result.failed) == ["s1"] and result.table["scenes"][0] == 3
