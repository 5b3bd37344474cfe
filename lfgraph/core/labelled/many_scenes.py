"""Many scenes as one lazy Dataset. A scene is opened and planned only when it is computed."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.task_spec import Task

from lfgraph.core.labelled.display import PLANES, Layout, assembled
from lfgraph.core.labelled.plain import length_of


class SceneReader(Protocol):
    def read(self, name: str, swept: Mapping[str, int], within: Layout) -> np.ndarray | None:
        """A variable of one scene as the layout has it, or None if the scene lacks it."""


def stacked(
    openers: Sequence[Callable[[], SceneReader]],
    layouts: Sequence[Layout | None],
    within: Layout,
    coords: Mapping[str, Any],
    resources: Mapping[str, float] | None = None,
) -> xr.Dataset:
    """`coords` has those of the scenes and of any sweeps. A chunk is one scene at one swept value.

    All of a scene's variables are read from one task's result, and so share their work.
    Where their own `layouts` differ, coordinates such as `y_length` say where the padding begins.
    """
    token = uuid.uuid4().hex
    tasks = {
        (f"scene-{token}", at): Task((f"scene-{token}", at), own) for at, own in enumerate(openers)
    }
    scenes = da.Array(tasks, f"scene-{token}", ((1,) * len(openers),), meta=np.empty(0, object))
    variables = {}
    for name, form in within.forms.items():
        dims = ("scene", *form.swept, *form.dims)
        indices = [part for d in form.swept for part in (da.arange(len(coords[d]), chunks=1), (d,))]
        with dask.annotate(**{"resources": resources} if resources else {}):
            array = da.blockwise(
                partial(_chunk, name, within),
                dims,
                scenes,
                ("scene",),
                *indices,
                new_axes={dim: within.sizes[dim] for dim in form.dims},
                name=f"{name}-{token}",
                meta=np.empty((0,) * len(dims), form.dtype),
                align_arrays=False,
            )
        variables[name] = xr.Variable(dims, array, {"description": form.description})
    for plane in (plane for plane in PLANES.items() if plane[0] in within.sizes):
        own = np.array([[one.sizes.get(dim, 0) if one else 0 for dim in plane] for one in layouts])
        if not within.is_resampled and np.any(own[own.all(axis=1)] < own.max(axis=0)):
            coords = {
                **coords,
                **{length_of(d): ("scene", own[:, at]) for at, d in enumerate(plane)},
            }
    return assembled(variables, within, coords)


def _chunk(name: str, within: Layout, scene: SceneReader, *indices: np.ndarray) -> np.ndarray:
    form = within.forms[name]
    values = scene.read(
        name, {dim: int(at[0]) for dim, at in zip(form.swept, indices, strict=True)}, within
    )
    if values is None:
        values = np.full(within.shape(name), np.nan, form.dtype)
    return values[(None,) * (1 + len(indices))]
