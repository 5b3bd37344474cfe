"""Scores of maps and disparities that are lazy arrays."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from lfgraph.core.labelled.grids import lengths_of, plane_of, without_lengths
from lfgraph.core.labelled.many_scenes import HAS_TRUTH, TRUTH, UNLABELLED
from lfgraph.errors import InputError, some
from lfgraph.evaluate import scores
from lfgraph.evaluate.disparity_scores import DISPARITY_SCORES, disparity_scores

Measure = Callable[[np.ndarray, np.ndarray], Mapping[str, Any]]
TRUE_DISPARITY = "true_disparity"
_EXAMPLE = scores.score(np.eye(2), np.eye(2, dtype=bool))


def score(maps: xr.Dataset | xr.DataArray, truth: xr.DataArray | None = None) -> xr.Dataset:
    """Score maps and disparities lazily, along their other dims, such as `scene` and a sweep's.

    Parameters
    ----------
    maps : Dataset or DataArray
        What `Graph.bind`, `detect` or `Run.to_dataset` gives; or any maps in [0, 1], or any
        disparities.
    truth : DataArray, optional
        The masks, at any size, or true disparities under the name "true_disparity". By default,
        the Dataset's variables `truth` and `true_disparity`.

    Returns
    -------
    Dataset
        The scores of `score_maps` where there are masks, and those of `score_disparities` where
        there are true disparities. They are NaN where a scene has no truth. NaN within a map
        counts as 0. The pixels that a data set marks as `unlabelled` are left out.

    Examples
    --------
    >>> scenes = lfgraph.open_dataset([lfgraph.demo_scene(side=64, grid=3, seed=n) for n in (1, 2)])
    >>> swept = lfgraph.graphs.multicue().sweep("regions", region_size=[20, 60]).bind(scenes)
    >>> lfgraph.score(swept)["s_measure"].mean("scene").compute().dims
    ('region_size',)
    """
    if truth is not None:
        truths = {TRUE_DISPARITY if truth.name == TRUE_DISPARITY else TRUTH: truth}
    elif isinstance(maps, xr.Dataset):
        truths = {name: maps[name] for name in (TRUTH, TRUE_DISPARITY) if name in maps}
    else:
        truths = {}
    if not truths:
        raise InputError("there are no masks; give them as `truth`, such as scene['mask'].")
    parts = []
    if TRUTH in truths and (saliency := _variable(maps, "saliency")) is not None:
        measure, masks = _with_unlabelled(truths[TRUTH], maps)
        found = _along_dims(measure, _EXAMPLE, saliency, masks)
        found = found.where(found[HAS_TRUTH]) if HAS_TRUTH in found.coords else found
        parts.append(found.assign_coords(threshold=np.arange(scores.LEVELS)))
    disparity = _variable(maps, "full_disparity", "disparity") if TRUE_DISPARITY in truths else None
    if disparity is not None:
        example = dict.fromkeys(DISPARITY_SCORES, 0.0)
        parts.append(_along_dims(disparity_scores, example, disparity, truths[TRUE_DISPARITY]))
    if not parts:
        raise InputError(f"there is no {'saliency' if TRUTH in truths else 'disparity'} to score.")
    return xr.merge(parts, compat="override", join="exact")


def _with_unlabelled(
    truth: xr.DataArray, maps: xr.Dataset | xr.DataArray
) -> tuple[Measure, xr.DataArray]:
    """The measure and its masks, which are -1 at the pixels that a data set has as unlabelled."""
    unlabelled = truth.coords.get(UNLABELLED)
    if unlabelled is None and isinstance(maps, xr.Dataset) and UNLABELLED in maps.data_vars:
        is_own = TRUTH in maps and truth.variable is maps[TRUTH].variable
        unlabelled = maps[UNLABELLED] if is_own else None
    truth = truth.drop_vars(UNLABELLED, errors="ignore")
    if unlabelled is None or truth.dtype != bool:
        return scores.score, truth
    marked = truth.variable.astype(np.int8).where(~unlabelled.variable, np.int8(-1))
    return _score_of_marked, truth.copy(data=marked.data)


def _score_of_marked(saliency: np.ndarray, marked: np.ndarray) -> dict[str, Any]:
    return scores.Scorer(marked > 0, marked < 0)(saliency)


def _variable(maps: xr.Dataset | xr.DataArray, *names: str) -> xr.DataArray | None:
    """The first of the named variables that a Dataset has. A DataArray is returned as it is."""
    if isinstance(maps, xr.DataArray):
        return maps
    return next((maps[name] for name in names if name in maps), None)


def _along_dims(
    measure: Measure, example: Mapping[str, Any], found: xr.DataArray, truth: xr.DataArray
) -> xr.Dataset:
    """Apply a measure to each plane and its truth. Its scores are shaped like `example`."""
    if "scene" in found.coords and "scene" in truth.dims:
        if lacking := [k for k in found["scene"].values.flat if k not in truth.indexes["scene"]]:
            raise InputError(f"`truth` has nothing for {some(lacking)}.")
        truth = truth.sel(scene=found["scene"].values)
    lengths = [length for array in (found, truth) for length in lengths_of(array, _plane(array))]
    if "scene" in found.chunksizes:  # or Dask would split each of them in two more layers
        lengths = [n.chunk(scene=1) if isinstance(n, xr.DataArray) else n for n in lengths]
    truth = truth.rename(
        {k: v for k, v in zip(_plane(truth), ("truth_y", "truth_x"), strict=True) if k != v}
    )
    # One vector holds a plane's scores, since each further output costs Dask two tasks a scene.
    ends = np.cumsum([np.size(value) for value in example.values()]).tolist()
    packed = xr.apply_ufunc(
        partial(_of_one_scene, measure, ends[-1]),
        found,
        truth,
        *lengths,
        input_core_dims=[_plane(found), _plane(truth), *[()] * 4],
        output_core_dims=[["threshold"]],
        vectorize=True,
        dask="parallelized",
        output_dtypes=[float],
        keep_attrs=False,
        dask_gufunc_kwargs={"output_sizes": {"threshold": ends[-1]}, "allow_rechunk": True},
    )
    if packed.chunks and "scene" in packed.dims:
        packed = packed.chunk(scene=found.encoding.get("preferred_chunks", {}).get("scene"))
    variables = {
        name: packed[..., slice(end - value.size, end) if np.ndim(value) else end - 1]
        for (name, value), end in zip(example.items(), ends, strict=True)
    }
    # xarray chunks the coordinates with the values, and cannot group by a chunked one.
    coords = {name: found[name].variable for name in packed.coords if name in found.coords}
    return without_lengths(xr.Dataset(variables).assign_coords(coords))


def _plane(array: xr.DataArray) -> tuple[str, ...]:
    if plane := plane_of(array):
        return plane
    raise InputError(f"an array with the dims {array.dims} is no map or mask.")


def _of_one_scene(
    measure: Measure, size: int, found: np.ndarray, truth: np.ndarray, *lengths: int
) -> np.ndarray:
    found, truth = found[: lengths[0], : lengths[1]], truth[: lengths[2], : lengths[3]]
    if np.isnan(found).all() or np.isnan(truth).all():
        return np.full(size, np.nan)
    return np.hstack([*measure(found, truth).values()])
