"""How an output is shown in xarray, where every length must be known before anything runs.

Values for each region are painted onto the pixels, and a matrix over regions is padded with NaN.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lfgraph.core.plan import Plan
from lfgraph.core.steps import Step
from lfgraph.errors import GraphError
from lfgraph.keys.digests import digest

if TYPE_CHECKING:
    import xarray as xr

SMALLEST_MEAN_REGION = 64  # pixels; sizes the padding where the segmentation states no bound


class Shown(NamedTuple):
    step: Step
    sizes: dict[str, int]
    dtype: Any
    labels: str | None = None  # the output on which it is painted


class Layout(NamedTuple):
    """The variables of a Dataset, the labels of its dims, and the outputs that are coordinates."""

    variables: dict[str, Shown]
    labels: dict[str, Any]
    coords: dict[str, str]


def layout(plan: Plan, names: Iterable[str]) -> Layout:
    """For those of some outputs that the scene has."""
    variables = {name: shown(plan, name) for name in names if plan.has(name)}
    dims = {dim for variable in variables.values() for dim in variable.sizes}
    declared = {k: name for node in plan.nodes.values() for k, name in node.coords.items()}
    coords = {
        coord: name
        for coord, name in declared.items()
        if plan.has(name) and dims >= {*plan.nodes[name].dims}
    }
    variables |= {name: shown(plan, name) for name in coords.values()}
    numbered = dims - {*plan.scene.sizes(), *plan.program.ragged, *coords}
    labels = {dim: plan.members.get(dim) or range(plan.sizes[dim]) for dim in sorted(numbered)}
    return Layout(variables, labels, coords)


def assembled(
    variables: Mapping[str, Any], labels: Mapping[str, Any], coords: Mapping[str, str]
) -> "xr.Dataset":
    """A coordinate that is computed gets no index, since making one would compute it."""
    import xarray as xr

    data = {name: variable for name, variable in variables.items() if name not in coords}
    kinds = {dim: object if isinstance(own[0], str) else None for dim, own in labels.items()}
    dataset = xr.Dataset(data, {dim: np.array(own, kinds[dim]) for dim, own in labels.items()})
    return dataset.assign_coords(xr.Coordinates({k: variables[v] for k, v in coords.items()}, {}))


def shown(plan: Plan, name: str) -> Shown:
    key, dims, dtype = plan.key(name), plan.nodes[name].dims, plan.nodes[name].dtype
    ragged = [dim for dim in dims if dim in plan.program.ragged]
    sizes = {dim: plan.sizes[dim] for dim in dims if dim not in ragged}
    step, labels = Step(key, np.asarray, (key,)), None
    if len(ragged) == 1 and not {"y", "x"} & {*dims} and plan.has(plan.program.ragged[ragged[0]]):
        labels = plan.program.ragged[ragged[0]]
        step = Step(key, partial(painted, dims.index(ragged[0])), (key, plan.key(labels)))
        spread = [part for d in dims for part in (plan.nodes[labels].dims if d in ragged else (d,))]
        sizes = {dim: plan.sizes[dim] for dim in spread}
    elif ragged:
        pixels = plan.sizes["y"] * plan.sizes["x"]
        room = plan.sizes.get(ragged[0], math.ceil(pixels / SMALLEST_MEAN_REGION))
        sizes = {dim: sizes.get(dim, room) for dim in dims}
        dtype = np.result_type(dtype, np.float32)
        step = Step(key, partial(padded, name, tuple(sizes.values()), dtype), (key,))
    return Shown(
        replace(step, key=f"{name}-{digest(repr((step.inputs, sizes)))}"), sizes, dtype, labels
    )


def painted(axis: int, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.take(values, labels, axis)


def padded(name: str, shape: tuple[int, ...], dtype: Any, values: np.ndarray) -> np.ndarray:
    if values.shape == shape:
        return values.astype(dtype, copy=False)
    if any(np.greater(values.shape, shape)):
        raise GraphError(
            f"{name} has shape {values.shape}, more than the {shape} set aside for showing it; "
            "state a bound on the node that makes the regions, with sizes={'region': ...}."
        )
    result = np.full(shape, np.nan, dtype)
    result[tuple(map(slice, values.shape))] = values
    return result
