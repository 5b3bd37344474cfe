"""Scoring folders of maps on their common scenes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import dask
import numpy as np
import xarray as xr
from natsort import natsorted

from lfgraph.core.errors import InputError, some
from lfgraph.evaluate.masks import Mask, as_list, find_masks, mask_frames
from lfgraph.evaluate.scores import binary_mask, score
from lfgraph.io.maps import map_frames, maps_in
from lfgraph.io.names import pair_up
from lfgraph.io.place import PathLike, Place

Methods = PathLike | Iterable[PathLike] | Mapping[str, PathLike]
BATCH = 16  # scenes a task


def score_maps(
    maps: Methods, masks: PathLike | Iterable[PathLike] | Mapping[str, Mask]
) -> xr.Dataset:
    """Every score by method and scene, for the scenes that have a mask and a map of each method.

    `maps` holds runs or folders of maps, by name if it is a dict. Whatever was not scored is
    named in the attribute `unmatched`, a list of lines. It runs on Dask's current scheduler.
    """
    files = {name: maps_in(place) for name, place in methods_of(maps).items()}
    if not isinstance(masks, Mapping):
        masks = find_masks(masks, {stem for found in files.values() for stem in found})
    paired = {method: pair_up(masks, found) for method, found in files.items()}
    unmatched = []
    for method, found in files.items():
        used = set(paired[method].values())
        unmatched += [f"{method}: no mask for {k}" for k, file in found.items() if file not in used]
        unmatched += [f"{method}: no map for {k}" for k in masks if k not in paired[method]]
    common = natsorted(name for name in masks if all(name in found for found in paired.values()))

    scenes = [(masks[name], [found[name] for found in paired.values()]) for name in common]
    task = dask.delayed(_score_batch, pure=False, traverse=False)
    batches = dask.compute(
        *(task(_Opaque(scenes[at : at + BATCH])) for at in range(0, len(scenes), BATCH))
    )
    results = dict(zip(common, (result for batch in batches for result in batch), strict=True))
    unreadable = [f"not scored: {why}" for why in results.values() if isinstance(why, str)]
    scored = {name: result for name, result in results.items() if not isinstance(result, str)}
    if not scored:
        why = some(unreadable or unmatched, 3) or "the folders are empty"
        raise InputError(f"no scene has a mask and a map of every method ({why}).")
    dataset = as_dataset(list(files), scored)
    return dataset.assign_attrs(unmatched=unmatched + unreadable, unreadable=len(unreadable))


def as_dataset(
    methods: Sequence[str], scores: Mapping[str, Sequence[Mapping[str, Any]]]
) -> xr.Dataset:
    """From each scene's list of scores, one for each method."""
    variables = {}
    for name in next(iter(scores.values()))[0]:
        values = np.array([[one[name] for one in each] for each in scores.values()]).swapaxes(0, 1)
        variables[name] = (("method", "scene", "threshold")[: values.ndim], values)
    coords = {"method": list(methods), "scene": list(scores), "threshold": np.arange(256)}
    return xr.Dataset(variables, coords)


def methods_of(maps: Methods) -> dict[str, Place]:
    """Each folder under the shortest ending of its path that tells it from the others."""
    if isinstance(maps, Mapping):
        places = {name: Place.at(path).stat() for name, path in maps.items()}
    else:
        found = list(dict.fromkeys(Place.at(path).stat() for path in as_list(maps)))
        paths = [place.path.removesuffix("/maps").split("/") for place in found]
        places = {}
        for place, path in zip(found, paths, strict=True):
            unique = (
                n for n in range(1, len(path)) if [p[-n:] for p in paths].count(path[-n:]) == 1
            )
            places["/".join(path[-next(unique, len(path)) :])] = place
    for place in places.values():
        if not place.is_folder:
            raise InputError(f"{place}: give the folder that holds the maps.")
    return places


class _Opaque:
    """Keeps Dask from searching an argument for tasks."""

    def __init__(self, scenes: list[tuple[Mask, list[Place]]]) -> None:
        self.scenes = scenes


def _score_batch(batch: _Opaque) -> list[Any]:
    results: list[Any] = []
    for mask, files in batch.scenes:
        try:
            truth = binary_mask(*mask_frames(mask))
            results.append([score(next(iter(map_frames(file, "map"))), truth) for file in files])
        except InputError as error:
            results.append(str(error))
    return results
