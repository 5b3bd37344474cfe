"""One call from one capture to all that is known of its salient objects."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask import delayed

from lfgraph.core.cache import Cache, CacheLike, Memory, as_cache
from lfgraph.core.graph import Graph
from lfgraph.core.labelled.data_set import SCENE_BYTES
from lfgraph.core.logged import joined_log, lines_of, outcomes
from lfgraph.core.plan import Plan
from lfgraph.errors import InputError
from lfgraph.graphs.products import with_products
from lfgraph.graphs.recipe import Recipe, as_recipe
from lfgraph.image.scaling import resize
from lfgraph.io.search import open_dataset, open_scene
from lfgraph.nodes.products.objects import described
from lfgraph.nodes.products.view_saliency import seen_from
from lfgraph.scenes.arrays import as_scene, scene_from_arrays
from lfgraph.scenes.scene import WORKING_SIZE, Scene

#: Each variable that is computed at once, with its output.
_AT_ONCE = {name: name for name in ("saliency", "mask", "cutout", "objects", "confidence")}
_AT_ONCE["depth"] = "full_depth"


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
    scene, program = _scene_of(source, arrays), with_products(built).compile()
    if kept := as_cache(cache):
        program.prepare_for_cache()
    plan, kept = Plan(program, scene, size), kept or Cache(limit=SCENE_BYTES, memory=Memory())
    plan.key("saliency")
    names = {name: output for name, output in _AT_ONCE.items() if plan.has(output)}
    wanted = [*names.values(), *["depth"] * plan.has("depth")]
    made = dict(zip(wanted, outcomes(plan.steps, map(plan.key, wanted), kept), strict=True))
    values = {output: outcome.value.copy() for output, outcome in made.items()}
    values["saliency"] = resize(values["saliency"], scene.input_shape)

    log = joined_log(made.values())
    attrs = {
        "scene": scene.name,
        "objects": described(values["objects"], values.get("depth")),
        "warnings": [*scene.warnings, *lines_of(log, warnings=True)],
        "notes": [*scene.notes, *lines_of(log, warnings=False)],
    }
    variables = {name: (_dims(plan, output), values[output]) for name, output in names.items()}
    found = xr.Dataset(variables | _lazy(plan, kept, values["saliency"].copy()), attrs=attrs)
    return found.assign_coords({d: np.arange(found.sizes[d]) for d in "st" if d in found.dims})


def _scene_of(source: Any, arrays: Mapping[str, Any]) -> Scene:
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


def _dims(plan: Plan, output: str) -> list[str]:
    return [dim.removeprefix("input_") for dim in plan.nodes[output].dims]


def _lazy(plan: Plan, cache: Cache, saliency: np.ndarray) -> dict[str, Any]:
    """They go on from what the cache holds, so neither the network nor a flow runs again."""

    def later(output: str) -> Any:
        return delayed(partial(_value, plan.steps, plan.key(output), cache), pure=False)()

    variables = {}
    for name in filter(plan.has, ("focus_disparity", "refocused")):
        node = plan.nodes[name]
        shape = tuple(plan.sizes[dim] for dim in node.dims)
        variables[name] = (_dims(plan, name), da.from_delayed(later(name), shape, node.dtype))
    if plan.has("view_saliency"):
        sizes = (*plan.scene.grid_shape, *saliency.shape)
        maps = da.map_blocks(
            partial(_view, saliency),
            later("layered_disparity"),
            later("cameras"),
            chunks=((1,) * sizes[0], (1,) * sizes[1], sizes[2:3], sizes[3:]),
            meta=np.empty((0,) * 4, np.float32),
        )
        variables["view_saliency"] = (["s", "t", "y", "x"], maps)
    return variables


def _value(steps: Any, key: str, cache: Cache) -> np.ndarray:
    return outcomes(steps, [key], cache)[0].value.copy()


def _view(
    saliency: np.ndarray, disparity: np.ndarray, cameras: np.ndarray, block_id: Any = None
) -> np.ndarray:
    return seen_from(saliency, disparity, cameras[block_id[:2]], saliency.shape)[None, None]
