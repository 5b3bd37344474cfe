"""The full light field: every view at every focal plane."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from lfgraph.core.plan import Plan
from lfgraph.core.steps import Step, dask_tasks, needed
from lfgraph.graphs.scene import scene_graph
from lfgraph.keys.digests import digest
from lfgraph.nodes.dims import Array
from lfgraph.nodes.refocus import shifted
from lfgraph.nodes.view_geometry import view_indices
from lfgraph.scenes.arrays import as_scene
from lfgraph.scenes.roles import DIMS
from lfgraph.scenes.scene import WORKING_SIZE, Scene

if TYPE_CHECKING:
    import xarray as xr


def refocus(
    scene: "Scene | xr.DataArray", *, slices: int = 12, span: int = 7, size: int = WORKING_SIZE
) -> "xr.DataArray":
    """Shift every view for every focal plane, lazily.

    Parameters
    ----------
    scene : Scene or DataArray
        It must have views. A focal stack of its own is not used.
    slices : int
        The number of planes, from far to near over the scene's range of disparity.
    span : int
        The central `span` x `span` views are used.
    size : int
        The working size, in pixels.

    Returns
    -------
    DataArray (s, t, focus, y, x, channel), float32 in [0, 255]
        Its mean over `s` and `t` is the focal stack. `s` and `t` are the scene's own indices, and
        `focus` is the disparity in pixels a step. Views that a partial grid lacks are NaN.

    Examples
    --------
    >>> shifted = lfgraph.refocus(lfgraph.demo_scene(side=64, grid=3), slices=4)
    >>> shifted.mean(("s", "t")).shape
    (4, 64, 64, 3)
    """
    import dask.array as da
    import xarray as xr

    graph = scene_graph().set("view_indices", span=span).set("focal_planes", slices=slices)
    scene = as_scene(scene)
    if "views" in scene:
        scene = replace(scene, frames={k: f for k, f in scene.frames.items() if k != "focal_stack"})
    plan = Plan(graph.compile(), scene, size)
    names = ("views", "view_positions", "view_walk", "focal_planes")
    inputs = tuple(map(plan.key, names))
    steps = list(needed(plan.steps, inputs).values())
    grid = np.array(scene.grid)
    grid = grid[view_indices(grid, span=span)]
    first = grid.min(axis=0)
    grid -= first
    index_of = {tuple(cell): index for index, cell in enumerate(grid.tolist())}

    name = f"refocus-{digest(inputs, _planes_of)}"
    rows, columns = grid.max(axis=0) + 1
    for cell in np.ndindex(rows, columns):
        key: Any = (name, *cell, 0, 0, 0, 0)
        steps.append(Step(key, partial(_planes_of, index_of.get(cell)), inputs))
    chunks = [(1,) * rows, (1,) * columns, *((plan.sizes[dim],) for dim in DIMS[2:])]
    array = da.Array(dask_tasks(steps), name, tuple(chunks), np.float32)
    own = {"s": first[0] + np.arange(rows), "t": first[1] + np.arange(columns)}
    planes = xr.Coordinates({"focus": graph.bind(scene, size=size)["focal_planes"].variable}, {})
    return xr.DataArray(array, own, DIMS, "light_field").assign_coords(planes)


def _planes_of(
    index: int | None, views: Array, positions: Array, walk: Array, planes: Array
) -> Array:
    if index is None:
        return np.full((1, 1, len(planes), *views.shape[1:]), np.nan, np.float32)
    (at,) = np.flatnonzero(walk == index)
    view = views[at].astype(np.float32)
    return np.array([shifted(view, positions[at], plane) for plane in planes])[None, None]
