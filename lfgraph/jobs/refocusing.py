"""Refocusing on any plane, by shifting the views or by blurring the picture according to depth."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from lfgraph.errors import InputError
from lfgraph.graphs.scene import scene_graph
from lfgraph.nodes.dims import PICTURE
from lfgraph.nodes.refocus import blurred_view, shifted_view
from lfgraph.nodes.view_geometry import view_indices
from lfgraph.scenes.arrays import as_scene
from lfgraph.scenes.roles import DIMS
from lfgraph.scenes.scene import WORKING_SIZE, Scene


def refocus(
    scene: Scene | xr.DataArray,
    *,
    disparity: ArrayLike | None = None,
    depth: ArrayLike | None = None,
    slices: int = 12,
    span: int = 7,
    aperture: float = 1.0,
    size: int | None = None,
) -> xr.DataArray:
    """Focus a scene on some planes, lazily.

    A grid's views are shifted. Any other scene with depth gives one view, through a synthetic
    aperture. A focal stack beside views is not used.

    Parameters
    ----------
    scene : Scene or DataArray
    disparity : float or list of float, optional
        The planes for views or a pair, in input pixels a step, as `detect` gives `focus_disparity`.
    depth : float or list of float, optional
        The planes for a scene without a grid of views, in [0, 1], as `detect` gives `depth`.
    slices : int
        Without either, the number of planes, from far to near over the scene's range.
    span : int
        The central `span` x `span` views of a grid are used.
    aperture : float
        The synthetic aperture: at 1, a difference of 1 in depth blurs by 2% of the long side.
    size : int, optional
        The most pixels on the long side. By default 400, and with chosen planes the input's own.

    Returns
    -------
    DataArray (s, t, focus, y, x, channel), float32 in [0, 255]
        Its mean over `s` and `t` is the focal stack. `s` and `t` are the scene's own indices, and
        `focus` is the disparity or the depth. Views that a partial grid lacks are NaN.

    Examples
    --------
    >>> scene = lfgraph.demo_scene(side=64, grid=3)
    >>> lfgraph.refocus(scene, slices=4).mean(("s", "t")).shape
    (4, 64, 64, 3)
    >>> lfgraph.refocus(scene, disparity=0.2).mean(("s", "t", "focus")).shape
    (64, 64, 3)
    """
    scene, given = as_scene(scene), depth if disparity is None else disparity
    is_grid = "views" in scene and not scene.is_stereo
    if depth is not None and (is_grid or disparity is not None):
        raise InputError("give disparity= or depth=, and for a grid of views disparity=.")
    if disparity is not None and "views" not in scene:
        raise InputError(f"{scene.name} has no views, and so no disparity; give depth= in [0, 1].")
    chosen = np.linspace(0, 1, max(slices, 0)) if given is None else np.asarray(given, float)
    focus = xr.Variable("focus", chosen.ravel())
    if not (focus.size and np.isfinite([*focus.values, aperture]).all() and aperture >= 0):
        raise InputError("give one finite plane or more, and a finite aperture of 0 or more.")
    size = size or (WORKING_SIZE if given is None else max(scene.input_shape))
    shape = scene.working_shape(size)
    if is_grid:
        scene = replace(scene, frames={k: f for k, f in scene.frames.items() if k != "focal_stack"})
    graph = scene_graph().set("view_indices", span=span, stride=1)
    graph = graph.set("focal_planes", slices=slices)
    bound = graph.bind(scene, size=size if is_grid else WORKING_SIZE).variables
    if "depth" not in bound:
        raise InputError(f"{scene.name} has no depth, so it cannot be refocused.")

    s = t = np.arange(1)
    if is_grid:
        cells = np.array(scene.grid)[view_indices(np.array(scene.grid), span=span)]
        s, t = map(np.unique, cells.T)
        focus = bound["focal_planes"] if given is None else focus
        indices = np.meshgrid(s, t, indexing="ij")
        each: list[Any] = [xr.Variable(("s", "t"), at).chunk(1) for at in indices]
        each.append(focus if given is None else focus * shape[1] / scene.input_shape[1])
        view, names = shifted_view, ["views", "view_positions", "view_s", "view_t"]
    else:
        each, names = [focus.chunk(1)], ["picture", "full_depth"]
        view = partial(blurred_view, shape, aperture)
        if disparity is not None:
            names.append("full_disparity")
    views = xr.apply_ufunc(
        view,
        *each,
        *(bound[name] for name in names),
        input_core_dims=[*(() for _ in each), *(bound[name].dims for name in names)],
        output_core_dims=[PICTURE],
        exclude_dims={*PICTURE},
        vectorize=True,
        dask="parallelized",
        output_dtypes=[np.float32],
        dask_gufunc_kwargs={"output_sizes": dict(zip(PICTURE, (*shape, 3), strict=True))},
        keep_attrs=False,
    ).set_dims(DIMS)
    planes = xr.Coordinates({"focus": focus}, {} if focus.chunks else None)
    return xr.DataArray(views, {"s": s, "t": t}, name="light_field").assign_coords(planes)
