"""Turning DataArrays back into the plain arrays that nodes take."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from lfgraph.errors import GraphError
from lfgraph.image.scaling import resample

#: Keys in a bound variable's `encoding`: the node's own dims, and the label image of its regions.
OWN_DIMS, LABELS = "lfgraph_dims", "lfgraph_labels"
#: Another such key: for each dim such as `region`, the output that was declared to number it.
NUMBERED_BY = "lfgraph_numbered_by"
PLANE = ("y", "x")
INPUT_PLANE = ("input_y", "input_x")


def length_of(dim: str) -> str:
    """The coordinate that holds each scene's own length along a padded dim of pixels."""
    return f"{dim}_length"


def is_labelled(value: Any) -> bool:
    """Whether a value is a DataArray, or a group of them. It does not import xarray."""
    return any(map(is_labelled, value.values())) if type(value) is dict else hasattr(value, "isel")


def arranged(array: Any, dims: Sequence[str]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Transpose a DataArray to a node's dims and cut off its padding. Give the values and dims.

    (y, x) and (input_y, input_x) are interchangeable. If the node has a dim of regions where the
    array has pixels, the result keeps (y, x) in its place.
    """
    lengths = {dim: array.coords.get(length_of(dim)) for dim in array.dims}
    array = array.isel({d: slice(n.max().item()) for d, n in lengths.items() if n is not None})
    own, wanted = (
        (INPUT_PLANE, PLANE) if "y" in dims or "input_y" not in dims else (PLANE, INPUT_PLANE)
    )
    array = array.rename(
        {a: b for a, b in zip(own, wanted, strict=True) if a in array.dims and b not in array.dims}
    )
    array = array.squeeze([d for d in array.dims if d not in dims and array.sizes[d] == 1])
    missing = [dim for dim in dims if dim not in array.dims]
    if len(missing) == 1 and "y" in array.dims and "y" not in dims:
        dims = [part for dim in dims for part in (PLANE if dim in missing else (dim,))]
    if set(array.dims) != set(dims):
        raise GraphError(f"the array has dims {array.dims}, where {tuple(dims)} are needed.")
    values = np.asarray(array.transpose(*dims))
    # Regions have no coordinate. Other dims are padded only in a data set or a sweep.
    is_selected = any(coordinate.ndim == 0 for coordinate in array.coords.values())
    for axis, dim in enumerate(dims):
        may_be_padded = is_selected or dim not in array.coords
        if may_be_padded and dim not in (*PLANE, *INPUT_PLANE) and values.dtype.kind == "f":
            is_padding = np.isnan(values).all(axis=tuple({*range(values.ndim)} - {axis}))
            values = values.take(range(len(is_padding) - is_padding[::-1].argmin()), axis)
    return values, tuple(dims)


def unpainted(axis: int, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Average the values over each region. Their (y, x) axes begin at `axis`."""
    values, counts = resample(values, labels.shape, axis), np.bincount(labels.ravel())
    rows = np.moveaxis(values, (axis, axis + 1), (-2, -1))
    means = [np.bincount(labels.ravel(), row) / counts for row in rows.reshape(-1, labels.size)]
    return np.moveaxis(np.reshape(means, (*rows.shape[:-2], -1)), -1, axis).astype(values.dtype)


def call_labelled(
    function: Callable[..., Any],
    arguments: Mapping[str, Any],
    expected: Mapping[str, tuple[str, ...]],
    name: str,
    dims: tuple[str, ...],
    dtype: np.dtype,
) -> Any:
    """Call a node's function on DataArrays, and label its result as `bind` would."""
    import xarray as xr

    groups = [value.values() if type(value) is dict else [value] for value in arguments.values()]
    given = [array for group in groups for array in group if is_labelled(array)]
    # For a dim such as `region`, the plane that numbers it: an argument, or what one is painted on.
    labels = {
        dim: array.encoding[LABELS]
        for array in given
        if LABELS in array.encoding
        for dim in array.encoding[OWN_DIMS]
        if dim not in array.dims
    }
    numbered_by = {k: v for array in given for k, v in array.encoding.get(NUMBERED_BY, {}).items()}
    labels |= {dim: arguments[k] for dim, k in numbered_by.items() if arguments.get(k) is not None}

    def plain(name: str, value: Any) -> Any:
        if not is_labelled(value):
            return value
        if type(value) is dict:
            return {member: plain(name, array) for member, array in value.items()}
        if name.startswith("input_") and "x" in value.dims:  # the node expects lazy frames here
            values = np.asarray(
                value if "channel" in value.dims else value.expand_dims("channel", -1)
            )
            return values.reshape(-1, *values.shape[-3:])
        own = expected.get(name) or value.encoding.get(OWN_DIMS, value.dims)
        values, found = arranged(
            value, own if name in expected or len(own) <= value.ndim else value.dims
        )
        if len(found) <= len(own):
            return values
        if (dim := own[found.index("y")]) not in labels:
            raise GraphError(
                f"{name} is painted on regions that are unknown here; use Graph.compute."
            )
        return unpainted(found.index("y"), values, np.asarray(labels[dim]))

    result = np.asarray(function(**{k: plain(k, v) for k, v in arguments.items()}), dtype)
    encoding: dict[str, Any] = {OWN_DIMS: dims, NUMBERED_BY: numbered_by}
    ragged = [dim for dim in dims if dim.removeprefix("other_") in labels]
    if len(ragged) == 1 and "y" not in dims:
        axis, encoding[LABELS] = (
            dims.index(ragged[0]),
            np.asarray(labels[ragged[0].removeprefix("other_")]),
        )
        result = np.take(result, encoding[LABELS], axis)
        dims = (*dims[:axis], *PLANE, *dims[axis + 1 :])
    heights = [array.sizes.get("input_y") for array in given]
    if (
        "y" in dims
        and all("y" not in a.dims for a in given)
        and result.shape[dims.index("y")] in heights
    ):
        dims = tuple(f"input_{dim}" if dim in PLANE else dim for dim in dims)
    sizes = dict(zip(dims, result.shape, strict=True))
    coords = {
        k: c.variable
        for a in given
        for k, c in a.coords.items()
        if c.sizes.items() <= sizes.items()
    }
    made = xr.DataArray(result, coords, dims, name)
    made.encoding = encoding
    return made
