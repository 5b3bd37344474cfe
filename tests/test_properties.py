"""What must hold for any input."""

import tempfile

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import focal_slices

import lfgraph
from lfgraph.graphs import multicue, scene_graph
from lfgraph.nodes.focus import supplied_stack
from lfgraph.scenes.rendering import render

SEEDS, SIDES = st.integers(0, 2**16), st.integers(16, 24)


def noise(seed, shape, dtype):
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return np.where(random.random(shape) < 0.1, np.nan, random.normal(size=shape)).astype(dtype)
    return random.integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


@lfgraph.node(over=("pairs", "focus"))
def change(focal_stack):
    return np.abs(np.diff(focal_stack.astype(float), axis=0)).mean(axis=(0, 3))


@lfgraph.node(dims=("y", "focus", "x"), over=("frames", "focus"))
def brightness(focal_stack):
    return focal_stack.max(axis=3).swapaxes(0, 1)


@given(SEEDS, st.integers(2, 40), SIDES)
def test_split_equals_unsplit(seed, count, side):
    stack = noise(seed, (count, side, 16, 3), "u1")
    scene = lfgraph.scene_from_arrays(focal_stack=stack)
    graph = scene_graph().replace("focal_stack", supplied_stack)
    split = graph.add(change, brightness).compute(scene, "change", "brightness")
    assert np.allclose(split[0], change(stack)) and np.array_equal(split[1], brightness(stack))


@given(
    SEEDS,
    st.tuples(st.integers(1, 3), st.integers(2, 3)),
    st.tuples(SIDES, SIDES),
    st.sampled_from(["u1", "u2", "f4", "f8"]),
    st.sets(st.sampled_from(["focal_stack", "all_focus", "depth", "mask"])),
)
def test_a_store_gives_back_what_it_was_given(seed, grid, shape, dtype, roles):
    shapes = {"views": (*grid, *shape, 3), "focal_stack": (3, *shape, 3), "all_focus": (*shape, 3)}
    arrays = {role: noise(seed, shapes.get(role, shape), dtype) for role in ("views", *roles)}
    with tempfile.TemporaryDirectory() as folder:
        lfgraph.save_scene(lfgraph.scene_from_arrays(**arrays), f"{folder}/a.zarr")
        scene = lfgraph.open_scene(f"{folder}/a.zarr")
        assert scene.frames.keys() == arrays.keys()
        for role, array in arrays.items():
            found = scene[role].values
            assert found.dtype == dtype and np.array_equal(found.reshape(array.shape), array, True)


@settings(max_examples=4)
@given(
    SEEDS,
    st.sampled_from(["views", "focal_stack", "depth"]),
    st.lists(st.integers(8, 40), min_size=1, max_size=3, unique=True),
    st.booleans(),
)
def test_fused_spread_cached_and_swept_results_are_the_plain_ones(
    client, seed, role, sizes, in_memory
):
    views, _, disparity = render(side=40, grid=3, seed=seed)
    parts = {
        "views": views,
        "focal_stack": focal_slices(views[1, 1], 5),
        "depth": 0 * disparity + seed % 2 * disparity,
    }
    scenes = [
        lfgraph.scene_from_arrays(all_focus=views[1, t], **{role: parts[role]}, name=f"s{t}")
        for t in range(2)
    ]
    graphs = [multicue().set("regions", region_size=size) for size in sizes]
    plain = np.array([[graph.compute(scene) for graph in graphs] for scene in scenes])
    with tempfile.TemporaryDirectory() as folder:
        swept, cache = (
            multicue().sweep("regions", region_size=sizes),
            in_memory or f"{folder}/cache",
        )
        for kept in (None, cache, cache):
            assert np.array_equal(swept.bind(scenes[0], cache=kept)["saliency"], plain[0])
            assert np.array_equal(
                swept.bind(lfgraph.open_dataset(scenes), cache=kept)["saliency"], plain
            )

        records = []
        for index, (inputs, kept) in enumerate(
            [(scenes, None), (scenes[:1], None), (scenes, cache)]
        ):
            out = f"{folder}/{index}"
            lfgraph.run_dataset(
                graphs[0], inputs, out, keep=["saliency"], cache=kept, client=client, progress=False
            )
            assert np.array_equal(lfgraph.open_run(out)["s0"]["saliency"], plain[0, 0])
            records.append(lfgraph.open_run(out).records["s0"])
        assert records[0]["node_seconds"].keys() == records[1]["node_seconds"].keys()
        assert len({repr((record["notes"], record["warnings"])) for record in records}) == 1
