"""Putting arrays of different sizes on one grid of pixels."""

from typing import Any, TypeVar

import xarray as xr

from lfgraph.core.labelled.plain import INPUT_PLANE, PLANE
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
        The grid to use. By default it is the input's.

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
    if not isinstance(model, tuple):
        if not (plane := _plane(model)):
            raise InputError("regrid needs dims (input_y, input_x) or (y, x), or a shape.")
        model = tuple(model.sizes[dim] for dim in plane)  # type: ignore[assignment]
    if isinstance(data, xr.DataArray):
        return _regridded(data, model)
    return xr.Dataset(
        {k: _regridded(a, model) for k, a in data.data_vars.items()}, attrs=data.attrs
    )


def _plane(data: Any) -> tuple[str, ...]:
    return next((plane for plane in (INPUT_PLANE, PLANE) if {*plane} <= {*data.dims}), ())


def _regridded(array: xr.DataArray, shape: Any) -> xr.DataArray:
    if not (plane := _plane(array)):
        return array
    array = array.rename({old: new for old, new in zip(plane, PLANE, strict=True) if old != new})
    if (array.sizes["y"], array.sizes["x"]) == shape:
        return array
    variable = xr.apply_ufunc(
        lambda values: resample(values, shape, values.ndim - 2),
        array.variable,
        input_core_dims=[PLANE],
        output_core_dims=[PLANE],
        exclude_dims={*PLANE},
        dask="parallelized",
        output_dtypes=[array.dtype],
        keep_attrs=True,
        dask_gufunc_kwargs={
            "output_sizes": dict(zip(PLANE, shape, strict=True)),
            "allow_rechunk": True,
        },
    )
    coords = array.drop_vars([k for k, c in array.coords.items() if {*PLANE} & {*c.dims}]).coords
    return xr.DataArray(variable.transpose(*array.dims), coords, name=array.name)
