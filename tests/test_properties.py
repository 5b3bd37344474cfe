"""What must hold for any input."""

import tempfile

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import lfgraph
from lfgraph.graphs import scene_graph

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
    split = scene_graph().add(change, brightness).compute(stack, "change", "brightness")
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
