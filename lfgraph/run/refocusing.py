"""The full light field: every view at every focal plane."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from lfgraph.core.digests import digest
from lfgraph.core.plan import Plan
from lfgraph.core.scene import DIMS, WORKING_SIZE, Scene
from lfgraph.core.steps import Step, dask_tasks
from lfgraph.graphs.scene import scene_graph
from lfgraph.nodes.dims import Array
from lfgraph.nodes.refocus import shifted
from lfgraph.nodes.view_geometry import view_indices

if TYPE_CHECKING:
    import xarray as xr


def refocus(
    scene: Scene, *, slices: int = 12, span: int = 7, size: int = WORKING_SIZE
) -> "xr.DataArray":
    """A lazy array with the six dims, in which each view is shifted for each focal plane.

    Its mean over `s` and `t` is the focal stack. It holds the central `span` x `span` views at
    working size, in the order of their files; views that a partial grid lacks are NaN.
    """
    import dask.array as da
    import xarray as xr

    graph = scene_graph().set("view_indices", span=span).set("focal_planes", slices=slices)
    plan = Plan(graph.compile(), scene, size)
    names = ("views", "view_positions", "view_walk", "focal_planes")
    steps, inputs = list(plan.steps_for(names).values()), tuple(map(plan.key, names))
    grid = np.array(scene.grid)
    grid = grid[view_indices(grid, span=span)]
    grid -= grid.min(axis=0)
    index_of = {tuple(cell): index for index, cell in enumerate(grid.tolist())}

    name = f"refocus-{digest(inputs, _planes_of)}"
    rows, columns = grid.max(axis=0) + 1
    for cell in np.ndindex(rows, columns):
        key: Any = (name, *cell, 0, 0, 0, 0)
        steps.append(Step(key, partial(_planes_of, index_of.get(cell)), inputs))
    chunks = [(1,) * rows, (1,) * columns, *((plan.sizes[dim],) for dim in DIMS[2:])]
    array = da.Array(dask_tasks(steps), name, tuple(chunks), np.float32)
    return xr.DataArray(array, dims=DIMS, name="light_field")


def _planes_of(
    index: int | None, views: Array, positions: Array, walk: Array, planes: Array
) -> Array:
    if index is None:
        return np.full((1, 1, len(planes), *views.shape[1:]), np.nan, np.float32)
    (at,) = np.flatnonzero(walk == index)
    view = views[at].astype(np.float32)
    return np.array([shifted(view, positions[at], plane) for plane in planes])[None, None]
