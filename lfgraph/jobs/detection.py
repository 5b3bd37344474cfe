"""One call from one capture to all that is known of its salient objects."""

import os
import uuid
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from lfgraph.core.cache import CacheLike, as_cache
from lfgraph.core.execution import in_one_call, joined_log, lines_of, scene_memory
from lfgraph.core.graph import Graph
from lfgraph.core.labelled.one_scene import lazy_dataset
from lfgraph.errors import InputError
from lfgraph.graphs.products import with_products
from lfgraph.graphs.recipe import Recipe, as_recipe
from lfgraph.image.scaling import resize
from lfgraph.io.search import open_dataset, open_scene
from lfgraph.jobs.products import PRODUCTS
from lfgraph.nodes.products.objects import described
from lfgraph.nodes.products.view_saliency import seen_from
from lfgraph.scenes.arrays import as_scene, scene_from_arrays
from lfgraph.scenes.scene import WORKING_SIZE, Scene


def detect(
    source: Any = None,
    *,
    graph: Graph | str = "semantic",
    size: int = WORKING_SIZE,
    near: str | None = None,
    device: str | None = None,
    cache: CacheLike = None,
    **arrays: Any,
) -> xr.Dataset:
    """Find the salient objects of one capture, with the most accurate graph.

    It needs the extra `semantic`, unless you name another graph. For a whole data set, use
    `run_dataset("semantic", ...)` or `lfgraph detect`.

    Parameters
    ----------
    source : path, list of paths, Scene, array or PIL picture
        Anything that `open_scene` takes or gives; or a picture (y, x, channel), a focal stack
        (focus, y, x, channel) or a light field (s, t, y, x, channel).
    graph : Graph or str
        A graph, the name of a built-in one, or "file.py:function".
    size : int
        The working size: the long side is scaled down to this many pixels.
    near : {"bright", "dark", "distance"}, optional
        Which end of a depth map is near. By default its file or folder says, or it is guessed.
    device : str, optional
        Where the network runs: "cpu", "cuda", "cuda:N" or "mps". By default, on a GPU if any.
    cache : Cache, path or True, optional
        Keep every node's output, for later calls.
    **arrays
        Further parts, as `scene_from_arrays` takes them: `depth`, or `left` and `right`.

    Returns
    -------
    Dataset
        Everything has the input's size. What the scene gives no means for is left out.

        ===============  ===============  ========================================================
        saliency         (y, x)           in [0, 1]
        mask             (y, x)           bool; empty if there is no object
        cutout           (y, x, rgba)     8 bits
        depth            (y, x)           in [0, 1], where 1 is near
        objects          (y, x)           labels; 1 is the most salient, and 0 the background
        confidence       ()               in [0, 1]; under 0.5, the map is doubtful
        view_saliency    (s, t, y, x)     the map in each of the scene's views; lazy
        focus_disparity  ()               of object 1, in input pixels a step; lazy
        refocused        (y, x, channel)  the picture focused on object 1; lazy
        ===============  ===============  ========================================================

        The attributes `warnings` and `notes` are lists of lines; nothing is printed. The attribute
        `objects` has each object's box (left, top, right, bottom), area and depth.

    Examples
    --------
    >>> found = lfgraph.detect(lfgraph.demo_scene(side=128, grid=3))
    >>> found["cutout"].shape, found["view_saliency"].shape, len(found.attrs["objects"])
    ((128, 128, 4), (3, 3, 128, 128), 1)
    """
    built = as_recipe(Recipe(graph, device=device) if isinstance(graph, str) else graph)[0]
    if device and not isinstance(graph, str):
        raise InputError("set the device on your graph: graph.set('semantic_map', device=...).")
    built = built.set("depth", near=near) if near else built
    if built.sweeps:
        raise InputError("detect gives one map; use bind or run_dataset on a swept graph.")
    scene, programs = _scene_of(source, arrays), with_products(built).programs(size, cache)
    plan, caches = programs.plans(scene).first, (as_cache(cache), scene_memory())
    plan.key("saliency")
    shown = [p for p in PRODUCTS.values() if p.variable and plan.has(p.outputs[0])]
    wanted = [product.outputs[0] for product in shown if not product.is_lazy]
    wanted += ["depth"] if plan.has("depth") else []
    made = in_one_call(plan.steps, list(map(plan.key, wanted)), *caches)
    values = {name: outcome.value.copy() for name, outcome in zip(wanted, made, strict=True)}
    values["saliency"] = resize(values["saliency"], scene.input_shape)

    # The lazy variables go on from what the caches hold, so the network does not run again.
    later = [product.outputs[0] for product in shown if product.is_lazy]
    later += ["layered_disparity", "cameras"] if plan.has("view_saliency") else []
    lazy = lazy_dataset(programs, scene, None, *caches, later) if later else {}
    values |= {name: lazy[name].data for name in later}
    variables = {}
    for product in shown:
        dims = [dim.removeprefix("input_") for dim in plan.nodes[product.outputs[0]].dims]
        variables[product.variable] = (dims, values[product.outputs[0]])
    if plan.has("view_saliency"):
        variables["view_saliency"] = (["s", "t", "y", "x"], _in_every_view(values))

    log = joined_log(made)
    attrs = {
        "scene": scene.name,
        "objects": described(values["objects"], values.get("depth")),
        "warnings": [*scene.warnings, *plan.idle_replacements(), *lines_of(log, warnings=True)],
        "notes": [*scene.notes, *lines_of(log, warnings=False)],
    }
    found = xr.Dataset(variables, attrs=attrs)
    return found.assign_coords({d: np.arange(found.sizes[d]) for d in "st" if d in found.dims})


def _scene_of(source: Any, arrays: Mapping[str, Any]) -> Scene:
    if "mask" in arrays:
        raise InputError("`mask` is a scene's true mask, which takes no part in finding objects.")
    if hasattr(source, "getbands"):  # a PIL picture
        source = np.asarray(source.convert("RGBA" if source.has_transparency_data else "RGB"))
    if any(map(_is_files, arrays.values())) or (
        arrays and (_is_files(source) or isinstance(source, Scene))
    ):
        raise InputError(
            f"{', '.join(arrays)}= is for arrays, beside arrays. Files pair up by their names, "
            'as in detect(["a.jpg", "a_depth.png"]) or detect(["left.png", "right.png"]).'
        )
    if source is None:
        return scene_from_arrays(**arrays)
    if _is_files(source):
        found = open_dataset(source)
        scene, unused = open_scene(found), (f"not used: {line}" for line in found.unused)
        return replace(scene, warnings=(*scene.warnings, *unused))
    scene = as_scene(source)
    if not arrays:
        return scene
    (role, *_) = scene.frames
    return scene_from_arrays(**{role: source}, **arrays)


def _is_files(source: Any) -> bool:
    each = source if isinstance(source, list | tuple) else [source]
    return all(isinstance(one, str | os.PathLike) for one in each)


def _in_every_view(values: Mapping[str, Any]) -> da.Array:
    """The map at the input's size, with a chunk for each view."""
    saliency, cameras = values["saliency"].copy(), values["cameras"]
    return da.blockwise(
        partial(_in_one_view, saliency),
        "styx",
        *(values["layered_disparity"], "ij", cameras.rechunk({0: 1, 1: 1}), "stkl"),
        new_axes=dict(zip("yx", saliency.shape, strict=True)),
        concatenate=True,
        name=f"view_saliency-{uuid.uuid4().hex}",
        meta=np.empty((0,) * 4, np.float32),
    )


def _in_one_view(saliency: np.ndarray, disparity: np.ndarray, camera: np.ndarray) -> np.ndarray:
    return seen_from(saliency, disparity, camera[0, 0], saliency.shape)[None, None]
