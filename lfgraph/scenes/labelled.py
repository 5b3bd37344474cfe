"""Frames as lazy xarray arrays."""

from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.task_spec import Task

from lfgraph.keys.digests import digest
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.roles import DIMS


def frames_array(frames: Frames, cells: Sequence[tuple[int, ...]]) -> xr.DataArray:
    """Frames as a 6-D DataArray with one chunk each. `cells` gives each frame's (s, t, focus)."""
    attributes, frames = frames.attributes, frames.original
    present = np.zeros(np.max(cells, axis=0) + 1, bool)
    present[tuple(np.transpose(cells))] = True
    name = f"frames-{digest(frames.fingerprint, cells)}"
    index_of = {cell: index for index, cell in enumerate(cells)}
    tasks = {}
    for cell in np.ndindex(present.shape):
        key = (name, *cell, 0, 0, 0)
        if cell in index_of:
            tasks[key] = Task(key, _read, frames[[index_of[cell]]])
        else:
            tasks[key] = Task(key, np.zeros, (1, 1, 1, *frames.frame_shape), frames.dtype)
    chunks = [(1,) * length for length in present.shape] + [(side,) for side in frames.frame_shape]
    coords: Any = dict(zip(DIMS, map(np.arange, present.shape), strict=False))
    if not present.all():
        coords["present"] = (("s", "t"), present[..., 0])
    data = da.Array(tasks, name, tuple(chunks), frames.dtype)
    return xr.DataArray(data, coords, DIMS, attrs=attributes)


def _read(frame: Frames) -> Any:
    return np.asarray(frame)[None, None]
