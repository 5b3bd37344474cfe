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

from lfgraph.core.labelled.plain import length_of
from lfgraph.core.labelled.schema import PLANES, Schema, VariableSpec, assembled, padding
from lfgraph.image.scaling import binary_mask, labelled_mask
from lfgraph.scenes.frames import Frames

TRUTH, HAS_TRUTH, UNLABELLED = "truth", "has_truth", "unlabelled"
#: The variables that show a scene's ground truth, each with its role in the scene.
TRUTH_VARIABLES = {TRUTH: "mask", UNLABELLED: "mask", "true_disparity": "true_disparity"}
_TRUTH_SPECS = {
    TRUTH: VariableSpec(("truth_y", "truth_x"), np.dtype(bool), "The true mask, for scoring."),
    UNLABELLED: VariableSpec(("truth_y", "truth_x"), np.dtype(bool), "What scores leave out."),
    "true_disparity": VariableSpec(("true_y", "true_x"), np.dtype("f4"), "The true disparity."),
}


class SceneReader(Protocol):
    def read(self, name: str, swept: Mapping[str, int], whole: Schema) -> np.ndarray | None:
        """One scene's variable, padded to fit the schema, or None if the scene lacks it."""


def with_truths(own: Schema, frames: Mapping[str, Frames]) -> Schema:
    for name, spec in _TRUTH_SPECS.items():
        if TRUTH_VARIABLES[name] in frames and name not in own.specs:
            sizes = dict(zip(spec.dims, frames[TRUTH_VARIABLES[name]].frame_shape, strict=False))
            own = own._replace(specs={**own.specs, name: spec}, sizes=own.sizes | sizes)
    return own


def read_truth(name: str, frames: Mapping[str, Frames], whole: Schema) -> np.ndarray | None:
    if TRUTH_VARIABLES[name] not in frames:
        return None
    (frame,) = frames[TRUTH_VARIABLES[name]]
    if name == UNLABELLED:
        unlabelled = labelled_mask(frame)[1]
        return None if unlabelled is None else whole.placement(name, {}).filled(unlabelled)
    return whole.placement(name, {}).filled(binary_mask(frame) if name == TRUTH else frame[..., 0])


def stacked(
    openers: Sequence[Callable[[], SceneReader]],
    schemas: Sequence[Schema | None],
    whole: Schema,
    coords: Mapping[str, Any],
    resources: Mapping[str, float] | None = None,
) -> xr.Dataset:
    """Stack scenes along `scene`, with a chunk for each scene and combination of swept values.

    `coords` holds the coordinates of the scenes and the sweeps. One task opens each scene, and all
    its variables read from that task's result, so they share their work. Where the scenes'
    `schemas` differ, coordinates such as `y_length` say where the padding begins.
    """
    token = uuid.uuid4().hex
    tasks = {
        (f"scene-{token}", at): Task((f"scene-{token}", at), own) for at, own in enumerate(openers)
    }
    scenes = da.Array(tasks, f"scene-{token}", ((1,) * len(openers),), meta=np.empty(0, object))
    variables = {}
    for name, spec in whole.specs.items():
        dims = ("scene", *spec.swept, *spec.dims)
        indices = [part for d in spec.swept for part in (da.arange(len(coords[d]), chunks=1), (d,))]
        with dask.annotate(**{"resources": resources} if resources else {}):
            array = da.blockwise(
                partial(_chunk, name, whole),
                dims,
                scenes,
                ("scene",),
                *indices,
                new_axes={dim: whole.sizes[dim] for dim in spec.dims},
                name=f"{name}-{token}",
                meta=np.empty((0,) * len(dims), spec.shown_dtype),
                align_arrays=False,
            )
        variables[name] = xr.Variable(dims, array, spec.attrs)
    coords = dict(coords)
    for plane in (plane for plane in PLANES.items() if plane[0] in whole.sizes):
        own = np.array([[one.sizes.get(dim, 0) if one else 0 for dim in plane] for one in schemas])
        if not whole.is_resampled and np.any(own[own.all(axis=1)] < own.max(axis=0)):
            coords |= {length_of(dim): ("scene", own[:, at]) for at, dim in enumerate(plane)}
    has_truth = [one is not None and TRUTH in one.specs for one in schemas]
    if any(has_truth) and not all(has_truth):
        coords[HAS_TRUTH] = ("scene", has_truth)
    dataset = assembled(variables, whole, coords)
    # As a coordinate it goes wherever `truth` goes. On a common grid, it would follow every map.
    has_own_grid = UNLABELLED in variables and not whole.is_resampled
    return dataset.set_coords(UNLABELLED) if has_own_grid else dataset


def _chunk(name: str, whole: Schema, scene: SceneReader, *indices: np.ndarray) -> np.ndarray:
    spec = whole.specs[name]
    values = scene.read(
        name, {dim: int(at[0]) for dim, at in zip(spec.swept, indices, strict=True)}, whole
    )
    if values is None:
        values = padding(whole.shape(name), spec.shown_dtype)
    return values[(None,) * (1 + len(indices))]
