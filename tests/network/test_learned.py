import numpy as np
import pytest
from networks import near_disc, tiny_graph, tiny_module
from scenes import focal_slices, texture

import lfgraph
from lfgraph.evaluate.scores import score
from lfgraph.graphs import multicue, scene_graph

pytestmark = pytest.mark.torch
QUICK = {"progress": False, "learning_rate": 0.3}


def shown_to(inputs, scenes, tmp_path, graph=None, **options):
    """Every batch that a module is trained on."""
    import torch

    batches = []

    class Spy(torch.nn.Conv2d):
        def forward(self, *tensors):
            return super().forward(torch.ones(len(tensors[0]), 1, 4, 4))

    def watch(tensors, masks):
        batches.append([tensor.numpy() for tensor in (*tensors, masks)])
        return tensors, masks

    net = lfgraph.learned(lambda: Spy(1, 1, 1), "net", inputs=inputs, augment=watch, **options)
    graph = (graph or scene_graph()).add(net)
    lfgraph.train(scenes, tmp_path / "w", graph=graph, epochs=8, validation=0, force=True, **QUICK)
    return batches


def test_a_learned_node_trains_and_runs_like_any_other(tmp_path, where):
    scenes, out = [near_disc(seed) for seed in range(10)], tmp_path / "w.safetensors"
    with pytest.raises(lfgraph.GraphError, match="has no weights"):
        tiny_graph().compute(scenes[0])
    result = lfgraph.train(scenes[:8], out, graph=tiny_graph(), epochs=30, **QUICK)
    assert result["part"] == "saliency" and result["validation"]["s_measure"] > 0.95

    graph = tiny_graph().set("saliency", weights=out)
    for computed in (["s8", "s9"], []):  # it is pure, so the second run resumes
        summary = lfgraph.run_dataset(graph, scenes[8:], tmp_path / "run", **where)
        assert sorted(summary.computed) == computed
    found = lfgraph.open_run(tmp_path / "run")["s9"]["saliency"].values
    assert score(found, *scenes[9].frames["mask"])["s_measure"] > 0.95

    for name, seed in (("same", 0), ("other", 1)):
        lfgraph.train(
            scenes[:8], tmp_path / name, graph=graph, start="scratch", seed=seed, epochs=30, **QUICK
        )
    assert (tmp_path / "same").read_bytes() == out.read_bytes() != (tmp_path / "other").read_bytes()


def test_a_module_with_weights_or_a_plain_state_dict_runs_without_training(tmp_path):
    import safetensors.torch
    import torch

    module, scene = torch.nn.Conv2d(1, 1, 1), near_disc(0)
    module.load_state_dict({"weight": torch.full((1, 1, 1, 1), 8.0), "bias": torch.tensor([-4.0])})
    safetensors.torch.save_file(module.state_dict(), tmp_path / "w")
    options = {"inputs": ["depth"], "shape": (32, 32)}
    given = multicue().add_cue(lfgraph.learned(module, "mine", **options), 0.5)
    made = scene_graph().add(lfgraph.learned(lambda: torch.nn.Conv2d(1, 1, 1), "mine", **options))
    expected = 1 / (1 + np.exp(4 - 8 * made.compute(scene, "depth")))
    assert np.allclose(given.compute(scene, "mine"), expected, atol=1e-6)
    assert np.allclose(made.set("mine", weights=tmp_path / "w").compute(scene, "mine"), expected)
    with pytest.raises(lfgraph.GraphError, match="does not fit saliency's module"):
        tiny_graph().set("saliency", weights=tmp_path / "w").compute(scene)


def test_stacks_of_unlike_lengths_train_as_they_are_or_at_one_length(tmp_path):
    picture, mask = texture(0, (24, 32)), np.eye(24, 32, dtype=bool)
    scenes = [
        lfgraph.scene_from_arrays(focal_stack=focal_slices(picture, n), mask=mask, name=f"s{at}")
        for at, n in enumerate((3, 4, 4))
    ]
    batches = shown_to(["working_stack"], scenes, tmp_path, shape=(12, 16))
    assert {stack.shape for stack, _ in batches} == {(1, 3, 3, 12, 16), (2, 4, 3, 12, 16)}
    assert all(0.5 < stack.max() <= 1 for stack, _ in batches)
    batches = shown_to(["working_stack"], scenes, tmp_path, shape=(12, 16), sizes={"focus": 5})
    assert {stack.shape for stack, _ in batches} == {(3, 5, 3, 12, 16)}


@pytest.mark.parametrize("is_transposed", [False, True])
def test_a_mirrored_light_field_keeps_the_direction_of_its_parallax(tmp_path, is_transposed):
    """A mirror image must be the light field of the mirrored scene."""

    def light_field(picture):
        shifts = [[(-2 * s, -2 * t) for t in (-1, 0, 1)] for s in (-1, 0, 1)]
        views = np.array([[np.roll(picture, by, (0, 1)) for by in row] for row in shifts])
        views = views.swapaxes(0, 1) if is_transposed else views
        return lfgraph.scene_from_arrays(views=views, mask=picture[..., 0] > 128)

    order = "+x+y" if is_transposed else "+y+x"
    graph, picture = scene_graph().set("view_axes", order=order), texture(0, (32, 32))
    inputs, seen = ["view_grid", "views"], set()
    expected = [
        [np.moveaxis(own, -1, -3) / 255 for own in graph.compute(light_field(one), *inputs)]
        for one in (picture, picture[:, ::-1])
    ]
    for *found, mask in shown_to(inputs, light_field(picture), tmp_path, graph, shape=(32, 32)):
        seen.add(is_mirrored := not np.array_equal(mask[0, 0], picture[..., 0] > 128))
        for batch, own in zip(found, expected[is_mirrored], strict=True):
            assert np.allclose(batch[0], own, atol=1e-6)
    assert seen == {False, True}


def test_a_pair_is_never_mirrored_since_its_mask_belongs_to_the_left_eye(tmp_path):
    picture = texture(0, (32, 32))
    views = np.array([[picture, np.roll(picture, -2, 1)]])
    scene = lfgraph.scene_from_arrays(views=views, mask=picture[..., 0] > 128)
    batches = shown_to(["stereo_pair"], scene, tmp_path, shape=(32, 32))
    assert all(np.array_equal(mask[0, 0], picture[..., 0] > 128) for _, mask in batches)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"inputs": ["all_focus"]}, r"fails on all_focus \(1, 3, 32, 32\)"),
        ({"inputs": ["focal_stack"]}, "needs .*, which the scene lacks"),
        ({"inputs": ["contrast"]}, "the length of its dim region is not known"),
        ({"inputs": ["depht"]}, "did you mean 'depth'"),
        ({"sizes": {"focus": 3}}, "no input's further dim"),
        ({"module": lambda: tiny_module()[:1]}, r"must give log-odds \(batch, 1, y, x\)"),
        ({"module": lambda: 3}, "does not make a torch.nn.Module"),
    ],
)
def test_what_cannot_be_learned_is_refused(tmp_path, options, words):
    options = {"module": tiny_module, "inputs": ["depth"], "shape": (32, 32)} | options
    with pytest.raises(lfgraph.LfgraphError, match=words):
        graph = multicue().add(lfgraph.learned(name="net", **options))
        lfgraph.train(near_disc(0), tmp_path / "w", graph=graph, **QUICK)
    assert not list(tmp_path.iterdir())
