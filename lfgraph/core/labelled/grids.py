"""Putting arrays of different sizes on one grid of pixels."""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from lfgraph.core.labelled.many_scenes import UNLABELLED
from lfgraph.core.labelled.plain import INPUT_PLANE, PLANE, length_of
from lfgraph.core.labelled.schema import ARE_LABELS, OWN_DTYPE, PLANES, padding
from lfgraph.errors import InputError
from lfgraph.image.scaling import resample

Labelled = TypeVar("Labelled", xr.DataArray, xr.Dataset)


def regrid(data: Labelled, like: xr.DataArray | tuple[int, int] | None = None) -> Labelled:
    """Put every picture-shaped array on one grid, with the dims `y` and `x`.

    A graph gives the map at the input's size, on (input_y, input_x), and most other outputs at the
    working size, on (y, x). Call this before you combine the two, or compare them with a mask.

    Parameters
    ----------
    data : Dataset or DataArray
        What `Graph.bind` or `open_run` gives, or a part of it. It stays lazy.
    like : DataArray or (height, width), optional
        The grid to use. By default it is the input's, and in a data set each scene's own.

    Returns
    -------
    Dataset or DataArray
        Labels and masks take the nearest pixel, and other values are interpolated. Values keep
        their units, so a disparity is still in pixels of the working size.

    Examples
    --------
    >>> scene = lfgraph.demo_scene(side=64, grid=3)
    >>> result = lfgraph.regrid(lfgraph.graphs.multicue().bind(scene, size=32))
    >>> (result["saliency"] * result["depth"] - scene["mask"]).sizes
    Frozen({'y': 64, 'x': 64})
    """
    model = data if like is None else like
    shape: tuple[int, ...]
    lengths: Sequence[Any]
    if isinstance(model, tuple):
        shape = lengths = model
    elif plane := plane_of(model):
        shape, lengths = tuple(model.sizes[dim] for dim in plane), lengths_of(model, plane)
    else:
        raise InputError("regrid needs dims (input_y, input_x) or (y, x), or a shape.")
    if isinstance(data, xr.DataArray):
        return _regridded(data, shape, lengths)
    data = data.reset_coords([UNLABELLED] if UNLABELLED in data.coords else [])
    arrays = {name: _regridded(array, shape, lengths) for name, array in data.data_vars.items()}
    return xr.Dataset(arrays, attrs=data.attrs)


def plane_of(data: Any) -> tuple[str, ...]:
    """The (y, x) dims of an array, if it has any. Of several grids, the input's is chosen."""
    return next((p for p in (INPUT_PLANE, *PLANES.items()) if {*p} <= {*data.dims}), ())


def lengths_of(data: Any, plane: Sequence[str]) -> list[Any]:
    """The height and the width without padding: two numbers, or two arrays along `scene`."""
    own = (data.coords.get(length_of(dim)) for dim in plane)
    return [
        data.sizes[dim] if length is None else length.reset_coords(drop=True)
        for dim, length in zip(plane, own, strict=True)
    ]


def without_lengths(data: Labelled) -> Labelled:
    return data.drop_vars(map(length_of, (*PLANES, *PLANES.values())), errors="ignore")


def _regridded(array: xr.DataArray, shape: Any, lengths: Sequence[Any]) -> xr.DataArray:
    plane = plane_of(array)
    own, array = lengths_of(array, plane), without_lengths(array)
    if not plane:
        return array
    array = array.rename({old: new for old, new in zip(plane, PLANE, strict=True) if old != new})
    is_padded = not all(isinstance(length, int | np.integer) for length in (*own, *lengths))
    if (array.sizes["y"], array.sizes["x"]) == shape and not is_padded:
        return array
    if "scene" in array.coords:
        lengths = [n.sel(scene=array["scene"].values) if np.ndim(n) else n for n in lengths]
    needs_nan = is_padded and array.dtype != bool
    dtype = np.result_type(array.dtype, np.float32) if needs_nan else array.dtype
    unpadded = int if array.attrs.get(ARE_LABELS) else array.attrs.get(OWN_DTYPE, array.dtype)
    variable = xr.apply_ufunc(
        partial(_repadded if is_padded else _resampled, shape, dtype, unpadded),
        array.variable,
        *(getattr(length, "variable", length) for length in (*own, *lengths)),
        input_core_dims=[PLANE, *[()] * 4],
        output_core_dims=[PLANE],
        exclude_dims={*PLANE},
        vectorize=is_padded,
        dask="parallelized",
        output_dtypes=[dtype],
        keep_attrs=True,
        dask_gufunc_kwargs={
            "output_sizes": dict(zip(PLANE, shape, strict=True)),
            "allow_rechunk": True,
        },
    )
    coords = array.drop_vars([k for k, c in array.coords.items() if {*PLANE} & {*c.dims}]).coords
    result = xr.DataArray(variable.transpose(..., *array.dims), coords, name=array.name)
    padded = ((dim, n) for dim, n in zip(PLANE, lengths, strict=True) if hasattr(n, "variable"))
    return result.assign_coords({length_of(dim): length.variable for dim, length in padded})


def _resampled(shape: Any, dtype: Any, unpadded: Any, values: np.ndarray, *_: int) -> np.ndarray:
    """Resample in the node's own dtype, unless the values have been changed to fractions or NaN."""
    with np.errstate(invalid="ignore"):
        own = values.astype(unpadded, copy=False)
    values = own if own is values or np.array_equal(own, values) else values
    return resample(values, shape, values.ndim - 2).astype(dtype, copy=False)


def _repadded(shape: Any, dtype: Any, unpadded: Any, plane: np.ndarray, *lengths: int) -> Any:
    result, plane = padding(shape, dtype), plane[: lengths[0], : lengths[1]]
    if all(lengths):
        result[: lengths[2], : lengths[3]] = _resampled(lengths[2:], dtype, unpadded, plane)
    return result
