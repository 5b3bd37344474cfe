"""`detect`: the map, cut-out, depth and other products of one capture, in one call."""

import uuid
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from lfgraph.core.cache import CacheLike, as_cache
from lfgraph.core.execution import in_one_call, joined_log, lines_of, scene_memory
from lfgraph.core.graph import Graph
from lfgraph.core.labelled.one_scene import lazy_dataset
from lfgraph.core.notes import collect_notes
from lfgraph.errors import InputError
from lfgraph.graphs.choice import with_choice
from lfgraph.graphs.products import with_products
from lfgraph.image.scaling import resize
from lfgraph.io.encoding import like_input
from lfgraph.io.given import given_scene
from lfgraph.jobs.products import PRODUCTS, object_list
from lfgraph.nodes.products.choice import checked_prompt
from lfgraph.nodes.products.view_saliency import seen_from
from lfgraph.recipes.recipe import Recipe, as_recipe
from lfgraph.scenes.camera import calibrated, stated_camera
from lfgraph.scenes.scene import WORKING_SIZE


def detect(
    source: Any = None,
    *,
    points: Sequence[Sequence[float]] | None = None,
    exclude: Sequence[Sequence[float]] | None = None,
    box: Sequence[float] | None = None,
    use_objects: bool | None = None,
    model: str | None = None,
    graph: Graph | str = "semantic",
    size: int = WORKING_SIZE,
    near: str | None = None,
    intrinsics: ArrayLike | None = None,
    unit: float | None = None,
    device: str | None = None,
    cache: CacheLike = None,
    **arrays: Any,
) -> xr.Dataset:
    """Find the salient objects of one capture, with the most accurate graph.

    For a whole data set, use `run_dataset("semantic", ...)` or `lfgraph detect`.

    Parameters
    ----------
    source : path, list of paths, bytes, file object, PIL picture, Scene or array
        Anything that `open_scene` takes or gives; a file's content; or a picture (y, x, channel),
        a focal stack (focus, y, x, channel) or a light field (s, t, y, x, channel).
    points : list of (x, y), optional
        Pixels of the upright input. Points on some of `objects` keep only those. Any other point
        adds the thing under it, and needs the extra `semantic`.
    exclude : list of (x, y), optional
        Remove the things at these pixels. It needs that extra too.
    box : (left, top, right, bottom), optional
        Give only what this box holds.
    use_objects : bool, optional
        If false, the points and the box start from an empty map, and SAM answers each.
    model : str, optional
        The SAM 2 model that answers clicks: its name on the Hugging Face hub, or a folder.
    graph : Graph or str
        A graph, the name of a built-in one, or "file.py:function".
    size : int
        The working size: the long side is scaled down to this many pixels.
    near : {"bright", "dark", "distance"}, optional
        Which end of a depth map is near. By default its file or folder says, or it is guessed.
    intrinsics : (fx, fy, cx, cy) or array (3, 3), optional
        The camera's focal lengths and principal point in input pixels, in place of a camera file's.
    unit : float, optional
        The metres that a value of 1 in the depth map stands for, such as 0.001 for millimetres.
    device : str, optional
        Where the network runs: "cpu", "cuda", "cuda:N" or "mps". By default, on a GPU if any.
    cache : Cache, path or True, optional
        Keep every node's output, for later calls.
    **arrays
        Further parts, as `scene_from_arrays` takes them: `depth`, or `left` and `right`.

    Returns
    -------
    Dataset
        Everything has the input's size. A variable that the scene cannot give is left out.

        ===============  ===============  ========================================================
        saliency         (y, x)           in [0, 1]
        mask             (y, x)           bool; empty if there is no object
        cutout           (y, x, rgba)     in the input's colour space, in 8 bits or its 16
        picture          (y, x, channel)  the all-in-focus picture, likewise; lazy
        depth            (y, x)           in [0, 1], where 1 is near
        disparity        (y, x)           in input pixels a step; lazy
        distance         (y, x)           in metres, where a file or `unit` states them; lazy
        xyz              (y, x, 3)        each pixel's place in metres, given intrinsics; lazy
        objects          (y, x)           labels; 1 is the most salient, and 0 the background
        confidence       ()               in [0, 1]; under 0.5, the map is doubtful
        view_saliency    (s, t, y, x)     the map in each of the scene's views; lazy
        focus_disparity  ()               of object 1, in input pixels a step; lazy
        refocused        (y, x, channel)  the picture focused on object 1; lazy
        ===============  ===============  ========================================================

        The attributes `warnings` and `notes` are lists of lines; nothing is printed. The attribute
        `objects` has each object's box (left, top, right, bottom), area and depth. With `xyz`, it
        also has the `center`, `size` and `axes` of the box around its visible surface, in metres.
        `cutout` and `picture` have the input's `icc_profile` and `dpi` in their `encoding`, and in
        their attributes, where the profile is in base64. `save_picture` writes them to a file.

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
    if near == "bright" and unit is not None:
        raise InputError('with `unit`, the depth map holds distances, so leave out near="bright".')
    camera = stated_camera(intrinsics, unit)
    scene = calibrated(given_scene(source, arrays), [camera])
    if any(prompt := checked_prompt(points, exclude, box, scene.input_shape)):
        stated = {"use_objects": use_objects, "model": model, "device": device}
        built = with_choice(built, prompt.points, prompt.box, prompt.exclude)
        built = built.set("choice", **{k: v for k, v in stated.items() if v is not None})
    programs = with_products(built).programs(size, cache)
    plan, caches = programs.plans(scene).first, (as_cache(cache), scene_memory())
    plan.key("saliency")
    shown = [p.within(plan) for p in PRODUCTS.values() if p.variable and plan.has(p.outputs[0])]
    wanted = [product.outputs[0] for product in shown if not product.is_lazy]
    listed = object_list(plan.has("depth"), plan.has("surfaces"))
    wanted = list(dict.fromkeys([*wanted, *listed.outputs]))
    with collect_notes():  # they go into the attributes
        made = in_one_call(plan.steps, list(map(plan.key, wanted)), *caches)
    values = {name: outcome.value for name, outcome in zip(wanted, made, strict=True)}
    values["saliency"] = resize(values["saliency"], scene.input_shape)

    objects = listed.encode(scene, *map(values.get, listed.outputs))

    # The lazy variables reuse the cached outputs, so the network does not run again.
    later = [product.outputs[0] for product in shown if product.is_lazy]
    later += ["layered_disparity", "cameras"] if plan.has("view_saliency") else []
    lazy = lazy_dataset(programs, scene, None, *caches, later) if later else {}
    values |= {name: lazy[name].data for name in later}
    variables: dict[str, Any] = {}
    for product in shown:
        dims = [dim.removeprefix("input_") for dim in plan.nodes[product.outputs[0]].dims]
        value = values[product.outputs[0]]
        given, about = like_input(scene, value) if product.original else (value, {})
        # The caches hold the value too, and the caller may write to it.
        given = value.copy() if given is value else given
        variables[product.variable] = xr.Variable(dims, given, _as_text(about), about)
    if plan.has("view_saliency"):
        variables["view_saliency"] = (["s", "t", "y", "x"], _in_every_view(values))

    log = joined_log(made)
    attrs: dict[str, Any] = {
        "scene": scene.name,
        "objects": objects,
        "warnings": [*scene.warnings, *plan.idle_replacements(), *lines_of(log, warnings=True)],
        "notes": [*scene.notes, *lines_of(log, warnings=False)],
    }
    if "distance" in plan.absent and (scene.intrinsics or "depth" in scene):
        kind = "notes" if intrinsics is None else "warnings"
        attrs[kind].append(f"`distance` {plan.why_absent('distance')}")
    found = xr.Dataset(variables, attrs=attrs)
    return found.assign_coords({d: np.arange(found.sizes[d]) for d in "st" if d in found.dims})


def _as_text(about: Mapping[str, Any]) -> dict[str, Any]:
    """Attributes that Zarr can store, with bytes in base64, as a scene's own arrays have them."""
    return {k: b64encode(v).decode() if isinstance(v, bytes) else v for k, v in about.items()}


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
