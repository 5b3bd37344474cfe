"""The full light field: every view at every focal plane."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from lfgraph.core.node import NodeLike, node
from lfgraph.core.plan import Plan
from lfgraph.core.steps import Step, dask_tasks, needed
from lfgraph.errors import InputError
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
    scene: "Scene | xr.DataArray",
    *,
    disparity: ArrayLike | None = None,
    slices: int = 12,
    span: int = 7,
    size: int | None = None,
) -> "xr.DataArray":
    """Shift every view for every focal plane, lazily.

    Parameters
    ----------
    scene : Scene or DataArray
        It must have views. A focal stack of its own is not used.
    disparity : float or list of float, optional
        The planes to focus on, in pixels of the input a step, as `detect` gives `focus_disparity`.
    slices : int
        Without `disparity`, the number of planes, from far to near over the scene's range of
        disparity.
    span : int
        The central `span` x `span` views are used.
    size : int, optional
        The most pixels on the long side. By default 400, and with `disparity` the input's own.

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
    >>> chosen = lfgraph.refocus(lfgraph.demo_scene(side=64, grid=3), disparity=0.2)
    >>> chosen.mean(("s", "t", "focus")).shape
    (64, 64, 3)
    """
    import dask.array as da
    import xarray as xr

    graph = scene_graph().set("view_indices", span=span).set("focal_planes", slices=slices)
    scene = as_scene(scene)
    if "views" in scene:
        scene = replace(scene, frames={k: f for k, f in scene.frames.items() if k != "focal_stack"})
    size = size or (WORKING_SIZE if disparity is None else max(scene.input_shape))
    if disparity is not None:
        chosen = np.asarray(disparity, float).ravel()
        if not (chosen.size and np.isfinite(chosen).all()):
            raise InputError(f"disparity must be one finite number or more, not {disparity}.")
        scale = scene.working_shape(size)[1] / scene.input_shape[1]
        graph = graph.replace("focal_planes", _fixed_planes(chosen * scale))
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
    shown = xr.DataArray(array, own, DIMS, "light_field")
    if disparity is not None:
        return shown.assign_coords(focus=chosen)
    planes = graph.bind(scene, size=size)["focal_planes"].variable
    return shown.assign_coords(xr.Coordinates({"focus": planes}, {}))


def _fixed_planes(planes: Array) -> NodeLike:
    @node(dims=("focus",), sizes={"focus": len(planes)})
    def focal_planes() -> Array:
        return planes

    return focal_planes


def _planes_of(
    index: int | None, views: Array, positions: Array, walk: Array, planes: Array
) -> Array:
    if index is None:
        return np.full((1, 1, len(planes), *views.shape[1:]), np.nan, np.float32)
    (at,) = np.flatnonzero(walk == index)
    view = views[at].astype(np.float32)
    return np.array([shifted(view, positions[at], plane) for plane in planes])[None, None]
