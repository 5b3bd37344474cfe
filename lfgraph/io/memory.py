"""Scenes from arrays: NumPy, Dask or xarray."""

import uuid
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from lfgraph.core import limits
from lfgraph.core.digests import digest
from lfgraph.core.errors import InputError
from lfgraph.core.frames import Frames
from lfgraph.core.scene import DIMS, Scene
from lfgraph.io.channels import channels_of, with_channels

_LEADING = {"views": ("s", "t"), "focal_stack": ("focus",)}


def scene_from_arrays(
    *,
    views: Any = None,
    focal_stack: Any = None,
    all_focus: Any = None,
    depth: Any = None,
    mask: Any = None,
    left: Any = None,
    right: Any = None,
    name: str = "scene",
) -> Scene:
    """Build a scene from `views` (s, t, y, x), a `focal_stack` (focus, y, x) and pictures (y, x).

    Each may have a last axis of channels, or be a DataArray with those dims in any order.
    NumPy arrays are copied; Dask arrays and memory maps stay lazy.
    """
    if left is not None or right is not None:
        if left is None or right is None or views is not None:
            raise InputError(f"{name}: give both `left` and `right`, and no `views` with them.")
        if np.shape(left) != np.shape(right):
            raise InputError(f"{name}: sizes differ; {np.shape(left)} and {np.shape(right)}.")
        views = np.stack([left, right])[None]
    given = {
        "views": views,
        "focal_stack": focal_stack,
        "all_focus": all_focus,
        "depth": depth,
        "mask": mask,
    }
    frames, grid = {}, ()
    for role, array in given.items():
        if array is not None:
            frames[role], cells = _frames(f"{name} ({role})", role, array)
            grid = cells if role == "views" else grid
    return Scene(name, frames, grid)


def _frames(what: str, role: str, array: Any) -> tuple[Frames, Any]:
    leading = _LEADING.get(role, ())
    present = None
    if hasattr(array, "dims"):
        if "present" in array.coords:
            present = array["present"].transpose("s", "t").values
        wanted = [dim for dim in (*leading, *DIMS[3:]) if dim in array.dims]
        spare = [dim for dim in array.dims if dim not in wanted]
        if any(array.sizes[dim] > 1 for dim in spare):
            raise InputError(f"{what}: dims {array.dims} should be {(*leading, *DIMS[3:])}.")
        array = array.squeeze(spare).transpose(*wanted).data
    elif not hasattr(array, "shape"):
        array = np.asarray(array)
    if array.ndim == len(DIMS):
        array = array[tuple(slice(None) if d in leading or n > 1 else 0 for d, n in _sizes(array))]
    frame = array.shape[len(leading) :]
    if (
        array.dtype.kind not in "buif"
        or len(frame) not in (2, 3)
        or frame[2:] > (4,)
        or frame[1] <= 4
    ):
        wanted_dims = ", ".join((*leading, "y", "x"))
        raise InputError(
            f"{what}: needs numbers of shape ({wanted_dims}[, channel]), "
            f"not {array.dtype} of {array.shape}."
        )
    limits.check_bytes(what, array.nbytes)

    cells = tuple(
        cell for cell in np.ndindex(array.shape[: len(leading)]) if present is None or present[cell]
    )
    if type(array) is np.ndarray:
        array = array.copy()
        fingerprint = digest(array, cells)
    else:  # nothing short of reading it would tell whether it has changed
        fingerprint = uuid.uuid4().hex
    dtype = np.dtype(np.uint8) if array.dtype == bool else array.dtype
    shape = (frame[0], frame[1], channels_of(role))
    reader = partial(_read, what, role, array, cells, dtype)
    return Frames(reader, range(len(cells)), shape, dtype, fingerprint), cells


def _sizes(array: Any) -> Iterator[tuple[str, int]]:
    return zip(DIMS[:3], array.shape, strict=False)


def _read(
    what: str, role: str, array: Any, cells: Any, dtype: np.dtype, indices: Sequence[int]
) -> Iterator[np.ndarray]:
    for index in indices:
        frame = array[cells[index]]
        if hasattr(frame, "compute"):  # we may be inside a task already
            frame = frame.compute(scheduler="synchronous")
        yield with_channels(np.asarray(frame, dtype), role, what)
