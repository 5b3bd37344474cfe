"""A scene's frames as lazy xarray arrays."""

from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.task_spec import Task

from lfgraph.core.digests import digest
from lfgraph.core.frames import Frames
from lfgraph.core.scene import DIMS, Scene


def role_array(scene: Scene, role: str) -> xr.DataArray:
    """Views and stacks have six dims, a picture three, depth and mask two. A chunk is a frame."""
    frames = scene.frames[role]
    if role == "views":
        cells = [(s, t, 0) for s, t in scene.grid]
    else:
        cells = [(0, 0, focus) for focus in range(len(frames))]
    leading = tuple(int(last) + 1 for last in np.max(cells, axis=0))

    name = f"{role}-{digest(frames.fingerprint, cells)}"
    index_of = {cell: index for index, cell in enumerate(cells)}
    tasks = {}
    for cell in np.ndindex(leading):
        key = (name, *cell, 0, 0, 0)
        if cell in index_of:
            tasks[key] = Task(key, _read, frames[[index_of[cell]]])
        else:
            tasks[key] = Task(key, np.zeros, (1, 1, 1, *frames.frame_shape), frames.dtype)
    chunks = [(1,) * length for length in leading] + [(side,) for side in frames.frame_shape]
    array = xr.DataArray(da.Array(tasks, name, tuple(chunks), frames.dtype), dims=DIMS, name=role)

    if len(cells) < len(tasks):
        present = np.zeros(leading[:2], bool)
        present[tuple(np.transpose(scene.grid))] = True
        return array.assign_coords(present=(("s", "t"), present))
    if role in ("views", "focal_stack"):
        return array
    return array[0, 0, 0] if role == "all_focus" else array[0, 0, 0, :, :, 0]


def _read(frame: Frames) -> Any:
    return np.asarray(frame)[None, None]
