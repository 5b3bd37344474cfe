"""How an output is shown at the xarray boundary, where every length must be known.

Values per region are painted onto the pixels. A matrix over regions is padded with NaN.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lfgraph.core.digests import digest
from lfgraph.core.errors import GraphError
from lfgraph.core.plan import RAGGED, Plan
from lfgraph.core.steps import Step

LABELS = "regions"
SMALLEST_MEAN_REGION = 64  # pixels; sizes the padding where the segmentation states no bound


class Shown(NamedTuple):
    step: Step
    sizes: dict[str, int]
    dtype: Any


def shown(plan: Plan, name: str) -> Shown:
    key, node = plan.key(name), plan.nodes[name]
    ragged = [dim for dim in node.dims if dim in RAGGED]
    sizes = {dim: plan.sizes[dim] for dim in node.dims if dim not in RAGGED}
    step, dtype = Step(key, np.asarray, (key,)), node.dtype
    if len(ragged) == 1 and not {"y", "x"} & sizes.keys() and plan.has(LABELS):
        painter = partial(_paint, node.dims.index(ragged[0]))
        step = Step(key, painter, (key, plan.key(LABELS)))
        sizes = _in_place_of(ragged[0], node.dims, plan.sizes)
    elif ragged:
        pixels = plan.sizes["y"] * plan.sizes["x"]
        room = plan.sizes.get("region", math.ceil(pixels / SMALLEST_MEAN_REGION))
        sizes = {dim: sizes.get(dim, room) for dim in node.dims}
        dtype = np.result_type(node.dtype, np.float32)
        step = Step(key, partial(_pad, name, tuple(sizes.values()), dtype), (key,))
    return Shown(replace(step, key=f"{name}-{digest(step.inputs, sizes)}"), sizes, dtype)


def _in_place_of(ragged: str, dims: tuple[str, ...], sizes: dict[str, int]) -> dict[str, int]:
    spread = [part for dim in dims for part in (("y", "x") if dim == ragged else (dim,))]
    return {dim: sizes[dim] for dim in spread}


def _paint(axis: int, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.take(values, labels, axis)


def _pad(name: str, shape: tuple[int, ...], dtype: Any, values: np.ndarray) -> np.ndarray:
    if any(np.greater(values.shape, shape)):
        raise GraphError(
            f"{name} has shape {values.shape}, more than the {shape} set aside for showing it; "
            f"state a bound on the node for {LABELS} with sizes={{'region': ...}}."
        )
    padded = np.full(shape, np.nan, dtype)
    padded[tuple(map(slice, values.shape))] = values
    return padded
