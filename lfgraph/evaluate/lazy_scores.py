"""Scores of maps that are lazy arrays."""

from typing import Any

import numpy as np
import xarray as xr

from lfgraph.core.labelled.grids import lengths_of, plane_of, without_lengths
from lfgraph.core.labelled.many_scenes import HAS_TRUTH, TRUTH
from lfgraph.errors import InputError, some
from lfgraph.evaluate import scores

_EXAMPLE = scores.score(np.eye(2), np.eye(2, dtype=bool))


def score(maps: xr.Dataset | xr.DataArray, truth: xr.DataArray | None = None) -> xr.Dataset:
    """Score maps lazily, along whatever other dims they have, such as `scene` and those of sweeps.

    Parameters
    ----------
    maps : Dataset or DataArray
        What `Graph.bind` gives for a data set, or `Run.to_dataset`; or any maps in [0, 1].
    truth : DataArray, optional
        The masks, at any size. By default, the Dataset's variable `truth`.

    Returns
    -------
    Dataset
        The scores of `score_maps`, each in [0, 1]. They are NaN where a scene has no mask. NaN
        within a map counts as 0.

    Examples
    --------
    >>> scenes = lfgraph.open_dataset([lfgraph.demo_scene(side=64, grid=3, seed=n) for n in (1, 2)])
    >>> swept = lfgraph.graphs.multicue().sweep("regions", region_size=[20, 60]).bind(scenes)
    >>> lfgraph.score(swept)["s_measure"].mean("scene").compute().dims
    ('region_size',)
    """
    if truth is None:
        if not isinstance(maps, xr.Dataset) or TRUTH not in maps:
            raise InputError("there are no masks; give them as `truth`, such as scene['mask'].")
        truth = maps[TRUTH]
    maps = maps["saliency"] if isinstance(maps, xr.Dataset) else maps
    if "scene" in maps.coords and "scene" in truth.dims:
        if lacking := [k for k in maps["scene"].values.flat if k not in truth.indexes["scene"]]:
            raise InputError(f"`truth` has no mask for {some(lacking)}.")
        truth = truth.sel(scene=maps["scene"].values)
    lengths = [length for array in (maps, truth) for length in lengths_of(array, _plane(array))]
    truth = truth.rename(
        {k: v for k, v in zip(_plane(truth), ("truth_y", "truth_x"), strict=True) if k != v}
    )
    found = xr.apply_ufunc(
        _scores,
        maps,
        truth,
        *lengths,
        input_core_dims=[_plane(maps), _plane(truth), *[()] * 4],
        output_core_dims=[["threshold"] * np.ndim(value) for value in _EXAMPLE.values()],
        vectorize=True,
        dask="parallelized",
        output_dtypes=[float] * len(_EXAMPLE),
        keep_attrs=False,
        dask_gufunc_kwargs={"output_sizes": {"threshold": scores.LEVELS}, "allow_rechunk": True},
    )
    result = without_lengths(xr.Dataset(dict(zip(_EXAMPLE, found, strict=True))))
    if HAS_TRUTH in result.coords:
        result = result.where(result[HAS_TRUTH])
    return result.assign_coords(threshold=np.arange(scores.LEVELS))


def _plane(array: xr.DataArray) -> tuple[str, ...]:
    if plane := plane_of(array):
        return plane
    raise InputError(f"an array with the dims {array.dims} is no map or mask.")


def _scores(saliency: np.ndarray, mask: np.ndarray, *lengths: int) -> tuple[Any, ...]:
    saliency, mask = saliency[: lengths[0], : lengths[1]], mask[: lengths[2], : lengths[3]]
    if np.isnan(saliency).all() or np.isnan(mask).all():
        return tuple(np.nan * value for value in _EXAMPLE.values())
    return tuple(scores.score(np.nan_to_num(saliency), np.nan_to_num(mask)).values())
