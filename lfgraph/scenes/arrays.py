"""Scenes from arrays: NumPy, Dask or xarray."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lfgraph.errors import InputError
from lfgraph.image.view_order import LEFT_FIRST
from lfgraph.keys.digests import digest
from lfgraph.scenes import limits
from lfgraph.scenes.camera import calibrated, stated_camera
from lfgraph.scenes.channels import with_channels
from lfgraph.scenes.frames import Frames, from_attributes
from lfgraph.scenes.roles import DIMS, PICTURES, ROLES, SERIES
from lfgraph.scenes.scene import Part, Scene, merged
from lfgraph.scenes.sequences import confirmed

BATCH_BYTES = 32 * 2**20
_ADVICE = (
    "give them one at a time, or say what they are with scene_from_arrays(focal_stack=...) "
    "or (views=...)"
)


def scene_from_arrays(
    *,
    views: ArrayLike | None = None,
    focal_stack: ArrayLike | None = None,
    all_focus: ArrayLike | None = None,
    depth: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
    true_disparity: ArrayLike | None = None,
    intrinsics: ArrayLike | None = None,
    unit: float | None = None,
    name: str = "scene",
) -> Scene:
    """Build a scene from arrays in memory.

    Pictures may be grey or have a last axis of channels. They may be 8-bit, 16-bit, or floats in
    [0, 1]. NumPy arrays are copied; Dask arrays and memory maps stay lazy. A DataArray may have its
    dims in any order, and may be any slice of `Scene.light_field`.

    Parameters
    ----------
    views : array (s, t, y, x[, channel]), optional
        The views of a light field. Which index is horizontal is measured.
    focal_stack : array (focus, y, x[, channel]), optional
        The slices, in the order of their focus.
    all_focus : array (y, x[, channel]), optional
        One picture that is sharp throughout.
    depth : array (y, x), optional
        Distances or nearness, at any size and in any unit. NaN marks a hole.
    mask : array (y, x), optional
        The true object, for scoring. No graph reads it.
    left, right : array (y, x[, channel]), optional
        A stereo pair, in place of `views`.
    true_disparity : array (y, x), optional
        The central or left view's disparity to the next view, in pixels. No graph reads it.
    intrinsics : (fx, fy, cx, cy) or array (3, 3), optional
        The camera's focal lengths and principal point in input pixels.
    unit : float, optional
        The metres that a value of 1 in a depth map stands for, such as 0.001 for millimetres.
    name : str
        The scene's name, under which its results are stored.

    Returns
    -------
    Scene

    Examples
    --------
    >>> light_field = lfgraph.demo_scene(side=64, grid=3).light_field
    >>> lfgraph.scene_from_arrays(views=light_field.isel(s=1), name="row")
    <Scene 'row': 1x3 views of 64x64 uint8>
    """
    named = []
    if left is not None or right is not None:
        if left is None or right is None or views is not None:
            raise InputError(f"{name}: give both `left` and `right`, and no `views` with them.")
        if np.shape(left) != np.shape(right):
            raise InputError(f"{name}: sizes differ; {np.shape(left)} and {np.shape(right)}.")
        views, named = np.stack([left, right])[None], [Part({}, conventions={"views": LEFT_FIRST})]
    given = {"views": views, "focal_stack": focal_stack, "all_focus": all_focus, "depth": depth}
    given |= {"mask": mask, "true_disparity": true_disparity}
    parts = [
        part
        for role, array in given.items()
        if array is not None
        for part in parts_of(f"{name} ({role})", role, array)
    ]
    return calibrated(Scene.of(name, [*parts, *named]), [stated_camera(intrinsics, unit)])


def as_scene(source: Any) -> Scene:
    """Return a scene as is, or read an array as a light field, stack or picture by its dims."""
    if isinstance(source, Scene):
        return source.current()
    if not hasattr(source, "shape"):
        raise InputError(
            f"a scene is an array or what open_scene gives, not {type(source).__name__}; "
            "open a path with open_scene, or with open_dataset if it holds many."
        )
    if (
        not hasattr(source, "dims")
        and source.ndim in (3, 4)
        and source.shape[-3] == 3 < source.shape[-1] - 1
    ):
        raise InputError(
            f"an array of {tuple(source.shape)} may have its channels first; move them to the end. "
            "If it is grey, say what it is: scene_from_arrays(focal_stack=...) or (views=...)."
        )
    has_channels = source.ndim > 2 and source.shape[-1] <= 4
    leading = source.ndim - (3 if has_channels else 2)
    if hasattr(source, "dims") or leading > 1:
        return Scene.of("scene", parts_of("the array", "views", source))
    if leading < 1:
        return Scene.of("scene", parts_of("the array", "all_focus", source))
    (part,) = parts_of("the array", "focal_stack", source)
    if len(frames := part.frames["focal_stack"]) > 1:
        part = confirmed("the array", frames, _ADVICE)
    return Scene.of("scene", [part])


def parts_of(what: str, role: str, array: Any, fingerprint: str | None = None) -> list[Part]:
    """Split an array into parts. A 6-D light field may give views, a stack, both, or a picture."""
    if not isinstance(getattr(array, "dtype", None), np.dtype):  # a list or a torch tensor
        array = np.asarray(array)
    if not hasattr(array, "dims") and array.ndim != len(DIMS):
        return [_part(what, role, array, None, fingerprint)]
    array = _with_six_dims(what, array)
    profile = from_attributes(array.attrs)["profile"] if array.dtype in ("u1", "u2") else None
    present = (
        array["present"].values.reshape(array.shape[:2]) if "present" in array.coords else None
    )
    count = np.prod(array.shape[:2]) if present is None else present.sum()
    if role not in SERIES and count * array.shape[2] > 1:
        raise InputError(f"{what}: dims {dict(array.sizes)} hold several pictures, not one.")
    limits.check_grid(what, *array.shape[:2])
    limits.check_slices(what, array.shape[2])
    parts, data = [], array.data
    if count > 1:  # with several focal planes, use the views that were shifted least
        plane = np.abs(array["focus"].values).argmin() if array.shape[2] > 1 else 0
        parts.append(_part(what, "views", data[:, :, plane], present, fingerprint))
    s, t = (0, 0) if present is None else np.unravel_index(present.argmax(), present.shape)
    if array.shape[2] > 1:
        stack = array.mean(("s", "t")).data if count > 1 else data[s, t]
        parts.append(_part(what, "focal_stack", stack, None, fingerprint))
    single = "all_focus" if role in SERIES else role
    parts = parts or [_part(what, single, data[s, t, 0], None, fingerprint)]
    return [_in_profile(part, profile) for part in parts] if profile else parts


def _in_profile(part: Part, profile: bytes) -> Part:
    """Attach an ICC profile. Arrays taken from a scene keep the files' values and name theirs."""
    pictures = {
        role: replace(frames, profile=profile, fingerprint=digest(frames.fingerprint, profile))
        for role, frames in part.frames.items()
        if role in PICTURES
    }
    return merged([part, Part(pictures)])


def _with_six_dims(what: str, array: Any) -> Any:
    import xarray as xr

    array = array if hasattr(array, "dims") else xr.DataArray(array, dims=DIMS)
    array = array.rename({dim: dim[-1] for dim in ("input_y", "input_x") if dim in array.dims})
    spare = [dim for dim in array.dims if dim not in DIMS]
    if any(array.sizes[dim] > 1 for dim in spare) or not {"y", "x"} <= {*array.dims}:
        raise InputError(f"{what}: dims {array.dims} should be y, x and any others of {DIMS}.")
    array = array.squeeze(spare).expand_dims([dim for dim in DIMS if dim not in array.dims])
    if "present" in array.coords:
        present = array["present"].variable.set_dims({dim: array.sizes[dim] for dim in "st"})
        array = array.assign_coords(present=present)
    return array.transpose(*DIMS)


def _part(what: str, role: str, array: Any, present: Any, fingerprint: str | None) -> Part:
    leading = ROLES[role].axes
    frame = array.shape[len(leading) :]
    is_frame = len(frame) in (2, 3) and frame[2:] <= (4,) and frame[1] > 4
    if array.dtype.kind not in "buif" or not is_frame:
        raise InputError(
            f"{what}: needs numbers of shape ({', '.join((*leading, 'y', 'x'))}[, channel]), "
            f"not {array.dtype} of {array.shape}."
        )
    limits.check_bytes(what, array.nbytes)
    limits.check_picture(what, *frame[:2])
    if role == "views":
        limits.check_grid(what, *array.shape[:2])
    elif role == "focal_stack":
        limits.check_slices(what, len(array))

    cells = [c for c in np.ndindex(array.shape[: len(leading)]) if present is None or present[c]]
    if type(array) is np.ndarray:
        array = array.copy()
        fingerprint = digest(array, cells)
    dtype = np.dtype(np.uint8) if array.dtype == bool else array.dtype
    # A lazy array cannot be hashed without reading it, so it gets a random fingerprint.
    fingerprint = fingerprint or uuid.uuid4().hex
    # Only an 8-bit picture's fourth channel is alpha; elsewhere it could be a weight or depth.
    has_alpha = dtype == np.uint8 and frame[2:] == (4,) and not leading
    roles = (role, "alpha") if has_alpha and role == "all_focus" else (role,)
    frames = {
        own: Frames(
            partial(_read, what, own, array, cells, dtype, has_alpha),
            range(len(cells)),
            (frame[0], frame[1], ROLES[own].channels),
            dtype,
            f"{fingerprint}:{own}",
        )
        for own in roles
    }
    grid = np.subtract(cells, np.min(cells, axis=0)).tolist() if role == "views" else ()
    notes: tuple[str, ...] = ()
    if frame[2:] == (4,) and not leading:
        use = "taken for opacity" if has_alpha else "not used"
        notes = (f"the fourth channel is {use}; if it is depth, give it as an array of its own",)
    return Part(frames, tuple(map(tuple, grid)), notes=notes)


def _read(
    what: str,
    role: str,
    array: Any,
    cells: Any,
    dtype: np.dtype,
    has_alpha: bool,
    indices: Sequence[int],
) -> Iterator[np.ndarray]:
    """Read frames in batches, since one chunk of a lazy array may hold many of them."""
    count = max(1, BATCH_BYTES * len(cells) // array.nbytes)
    for start in range(0, len(indices), count):
        batch = [array[cells[index]] for index in indices[start : start + count]]
        if hasattr(array, "compute"):
            import dask

            batch = dask.compute(*batch, scheduler="synchronous")  # we may be inside a task already
        yield from (with_channels(np.asarray(f, dtype), role, what, has_alpha) for f in batch)
