"""Fine-tuning the fusion. A plain node stands in for the colour network."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
from scenes import cli, disc, texture, write_rgbd_set

import lfgraph
from lfgraph.evaluate.scores import score
from lfgraph.graphs import multicue, semantic
from lfgraph.network import fusing
from lfgraph.network.cues import Cue, cues_of
from lfgraph.network.files import find_fusion
from lfgraph.recipes.recipe import Recipe

pytestmark = pytest.mark.torch
QUICK = {"part": "fusion", "progress": False}
LEARNING = {**QUICK, "epochs": 25, "learning_rate": 0.003}  # a quarter of the default steps


def red_things(all_focus):
    return np.where(all_focus[..., 0] > 150, 0.999, 1e-5)


def blueness(all_focus):
    """It tells two discs apart by a difference that the eye cannot see, in odd units."""
    return 5000 + 1000.0 * (all_focus[..., 2] % 2)


def quick_graph():
    return semantic().replace("semantic_map", red_things)


def two_discs(seed, by):
    """Two like discs. The salient one is the far one, or the one with an odd level of blue."""
    random, (y, x) = np.random.default_rng(seed), np.indices((64, 64))
    wanted, other = (
        np.hypot(y - random.uniform(20, 44), x - column) < 10
        for column in random.permutation([16, 48])
    )
    picture = np.where((wanted | other)[..., None], (190, 40, 40), (70, 100, 80))
    picture = (picture + texture(seed, (64, 64)) // 6).astype(np.uint8) // 2 * 2
    picture[..., 2] += wanted & (by == "cue")
    depth = np.uint8(40 + 200 * other + (60 if by == "depth" else 200) * wanted)
    return lfgraph.scene_from_arrays(all_focus=picture, depth=depth, mask=wanted, name=f"s{seed}")


def mean_s(graph, by):
    scenes = [two_discs(seed, by) for seed in range(100, 104)]
    return np.mean([score(graph.compute(s), *s.frames["mask"])["s_measure"] for s in scenes])


def test_it_learns_that_the_far_one_of_two_like_objects_is_salient(tmp_path):
    scenes, out = [two_discs(seed, "depth") for seed in range(18)], str(tmp_path / "far")
    result = lfgraph.train(scenes, out, graph=quick_graph(), **LEARNING)
    assert result["validation_before"]["s_measure"] < 0.8 < 0.9 < result["validation"]["s_measure"]
    assert mean_s(quick_graph().set("fused_map", weights=out), "depth") > 0.9


def test_it_learns_from_a_users_own_cue(tmp_path):
    scenes, out = [two_discs(seed, "cue") for seed in range(18)], str(tmp_path / "own")
    mine = quick_graph().add(blueness)
    lfgraph.train(scenes, out, graph=mine, cues=["depth", "blueness"], **LEARNING)
    trained = mine.set("fused_map", weights=out)
    assert mean_s(trained, "cue") > 0.9
    assert mean_s(trained.replace("blueness", lfgraph.wire(red_things)), "cue") < 0.85
    assert trained.set("fused_map", weights=None).groups == mine.groups
    with pytest.raises(lfgraph.GraphError, match="the cue blueness, which this graph lacks"):
        semantic().set("fused_map", weights=out)
    with pytest.raises(lfgraph.GraphError, match="not a head"):
        semantic().set("semantic_map", head=out).compute(scenes[0])


def test_any_graphs_outputs_are_cues_and_a_scene_may_lack_them(tmp_path, caplog):
    base = multicue().add(lfgraph.wire(red_things, "semantic_map"))
    scene, out = lfgraph.demo_scene(side=48, grid=3), str(tmp_path / "w")
    lfgraph.train(scene, out, graph=base, cues=["focusness", "viewing_flow"], epochs=1, **QUICK)
    found = [(cue.name, cue.axis, cue.planes) for cue in cues_of(find_fusion(weights=out))]
    assert found == [("focusness", 1, 8), ("viewing_flow", 0, 1)]
    graph = semantic(base).set("fused_map", weights=out)
    assert graph.compute(scene).shape == (48, 48) and "runs without" not in caplog.text
    assert graph.compute(disc(0)[0]).any() and "viewing_flow, and runs without" in caplog.text


def test_a_cue_keeps_the_order_of_its_slices_and_takes_unknown_values_for_the_mean():
    values = np.arange(4.0)[:, None, None] * np.ones((4, 10, 10))
    cue = Cue("slices", axis=1, planes=2)
    assert cue.resampled(values)[:, 0, 0].tolist() == [0.5, 2.5]
    cue = cue.fitted([cue.resampled(values), cue.resampled(None)])
    values[:, 0, 0] = np.inf
    planes = cue.standardized(cue.resampled(values))
    assert planes[:, -1, -1].tolist() == [-1, 1] and planes[:, 0, 0].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cues": ["saliency"]}, "cycle"),
        ({"cues": ["confidence"]}, "cycle"),
        ({"cues": ["parallax"]}, r"needs values along \(y, x\)"),
        ({"cues": ["focusing_flow"]}, "no training scene has the cue"),
        ({"cues": ["focusnes"]}, "focusness"),
        ({"part": "head", "cues": ["lab"]}, "are for --part fusion"),
        ({"part": "tail"}, "unknown part"),
    ],
)
def test_what_cannot_be_learned_is_refused(tmp_path, options, words):
    with pytest.raises((lfgraph.GraphError, lfgraph.InputError), match=words):
        lfgraph.train(two_discs(0, "cue"), tmp_path / "w", graph=quick_graph(), **QUICK | options)
    assert not list(tmp_path.iterdir())


def test_the_command_prints_the_score_before_and_after_and_is_seeded(tmp_path):
    scenes, graph = write_rgbd_set(tmp_path / "set", 2), tmp_path / "mine.py"
    graph.write_text(
        "import lfgraph\n"
        "def red(lab): return 1.0 * (lab[..., 1] > 20)\n"
        "def graph(): return lfgraph.graphs.semantic().replace('semantic_map', red)\n"
    )
    for name in "ab":
        options = ["--part", "fusion", "--graph", f"{graph}:graph", "--cue", "lab", "--epochs", 1]
        printed = cli("train", scenes, "--out", tmp_path / name, *options).stdout
        assert " before, " in printed and f"fused_map.weights={tmp_path / name}" in printed
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_fusion_without_depth_or_cues_says_so(tmp_path, caplog):
    picture, _, mask = disc(0)
    scene = lfgraph.scene_from_arrays(all_focus=picture, mask=mask)
    lfgraph.train(scene, tmp_path / "w", graph=quick_graph(), epochs=1, **QUICK)
    assert "these scenes have no depth" in caplog.text


def test_the_exported_fusion_agrees_with_torch():
    from lfgraph.network.fusion import Fusion
    from lfgraph.network.modules import loaded, on_arrays

    picture, depth, mask = disc(0)
    planes = fusing.planes_of(np.float32(12 * mask - 8), picture, np.float32(depth / 255))[None]
    exact = on_arrays(loaded(Fusion(), find_fusion()), "cpu")(planes)
    assert np.ptp(exact) > 1
    assert np.allclose(fusing.fusion_network(find_fusion())(planes), exact, atol=1e-3)


def test_a_training_that_diverges_leaves_the_earlier_file(tmp_path):
    scenes, out = [two_discs(seed, "depth") for seed in range(3)], tmp_path / "w"
    lfgraph.train(scenes, out, graph=quick_graph(), epochs=1, **QUICK)
    good = out.read_bytes()
    with pytest.raises(lfgraph.InputError, match="diverged"):
        lfgraph.train(
            scenes, out, graph=quick_graph(), epochs=12, learning_rate=10, force=True, **QUICK
        )
    assert out.read_bytes() == good


def test_a_path_that_cannot_be_written_is_refused_before_any_node_runs(tmp_path, calls):
    (tmp_path / "file").touch()
    with pytest.raises(lfgraph.InputError, match="cannot be written"):
        lfgraph.train(two_discs(0, "cue"), tmp_path / "file/w", graph=quick_graph(), **QUICK)
    assert not calls


def test_the_words_that_train_a_fusion_also_run_it(tmp_path):
    scenes, file = write_rgbd_set(tmp_path / "set", 2), tmp_path / "cues.py"
    file.write_text(
        "import lfgraph\n"
        "def semantic_map(lab): return 1.0 * (lab[..., 1] > 20)\n"
        "def redness(lab): return lab[..., 1]\n"
        "def ours(): return lfgraph.graphs.multicue().add(semantic_map).add_cue(redness, 0.2)\n"
    )
    options = ["--part", "fusion", "--graph", f"{file}:ours", "--cue", "redness", "--epochs", 1]
    printed = cli("train", scenes, "--out", tmp_path / "w", *options).stdout
    _, graph, _, setting = printed.partition("to try it: ")[2].split()
    assert graph == f"{file}:ours"
    built = Recipe(graph, dict([setting.split("=")])).build()
    assert "redness" in built.groups["fusion_input"]
    assert score(built.compute(lfgraph.open_scene(scenes, name="s0")), disc(0)[2])["mae"] < 0.05


def test_a_fusion_that_an_earlier_release_wrote_can_be_trained_further(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "released/0.3.0.zip") as released:
        old = released.extract("fusion.safetensors", tmp_path)
    options = {"graph": quick_graph().add(blueness), "cues": ["blueness"], "epochs": 1}
    result = lfgraph.train(two_discs(0, "cue"), tmp_path / "w", start=old, **options, **QUICK)
    assert result["start"] == "fusion.safetensors"
    before, after, shipped = (
        find_fusion(weights=path).tensors()["up.0.0.weight"] for path in (old, tmp_path / "w", None)
    )
    assert 0 < np.abs(after - before).max() < 0.002 and not np.array_equal(after, shipped)
