"""The nodes behind `Graph.pin`, which return a fixed array."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lfgraph.core.labelled.plain import INPUT_PLANE, PLANE, arranged, is_labelled, unpainted
from lfgraph.core.node import Node, node, wire
from lfgraph.errors import GraphError
from lfgraph.image.scaling import resample


def fixed(
    name: str, array: Any, dims: tuple[str, ...], dtype: Any, ragged: Mapping[str, str]
) -> Node:
    """Make a node that gives a fixed array. `ragged` is the graph's `ragged_dims`."""
    own = dims
    if is_labelled(array):
        values, own = arranged(array, dims)
    elif (values := np.asarray(array)).ndim != len(dims):
        raise GraphError(f"{name} has dims {dims}; the array has shape {values.shape}.")
    if np.issubdtype(dtype, np.integer) and np.any(values % 1):
        raise GraphError(f"{name} holds {dtype}; the array has fractions.")
    sizes, values = dict(zip(own, values.shape, strict=True)), values.copy()
    made = wire(pinned, array=values)
    if own != dims:
        (dim,) = {*dims} - {*own}
        if dim not in ragged:
            raise GraphError(f"{name} has dims {dims}; the array has {own}.")
        made = wire(pinned_by_region, array=values, axis=own.index("y"), labels=ragged[dim])
    elif is_labelled(array) and (
        plane := next((p for p in (PLANE, INPUT_PLANE) if p[0] in dims), ())
    ):
        shape = "shape" if plane == PLANE else "input_shape"
        made = wire(pinned_on_grid, array=values, axis=dims.index(plane[0]), shape=shape)
    if made.function is not pinned:
        sizes = {dim: length for dim, length in sizes.items() if dim not in (*PLANE, *INPUT_PLANE)}
    sizes |= {dim: int(values.max()) + 1 for dim, labels in ragged.items() if labels == name}
    made = replace(made, name=name, dims=dims, dtype=np.dtype(dtype), sizes=sizes)
    return replace(made, is_built_in=False)  # the array is the user's


@node()
def pinned(*, array: Any = None) -> Any:
    """A fixed array."""
    return array


@node()
def pinned_on_grid(shape: tuple[int, int], *, array: Any = None, axis: int = 0) -> Any:
    """A fixed array, resampled if its size is another."""
    return resample(array, shape, axis)


@node()
def pinned_by_region(labels: np.ndarray, *, array: Any = None, axis: int = 0) -> Any:
    """Each region's mean of a fixed array."""
    return unpainted(axis, array, labels)
