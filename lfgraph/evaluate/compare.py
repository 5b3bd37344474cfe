"""Score folders of saliency maps on the scenes that they have in common."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import dask
import numpy as np
import xarray as xr
from natsort import natsorted

from lfgraph.errors import InputError, RunStopped, some
from lfgraph.evaluate.masks import Mask, Masks, find_masks, mask_frames
from lfgraph.evaluate.methods import Methods, check_same_scenes, methods_of, own_masks
from lfgraph.evaluate.scores import Scorer
from lfgraph.files.place import PathLike, Place
from lfgraph.io.maps import map_frames
from lfgraph.scenes.pairing import pair_up

TASKS, MOST_SCENES_A_TASK = 64, 16  # fewer scenes than TASKS get a Dask task each


def score_maps(
    maps: Methods, masks: PathLike | Iterable[PathLike] | Mapping[str, Mask] | None = None
) -> xr.Dataset:
    """Score the scenes that have a mask and an up-to-date map from every method.

    It runs on Dask's current scheduler.

    Parameters
    ----------
    maps : path, or a list or dict of paths
        A run or a folder of maps for each method. A dict names the methods.
    masks : path or list of paths, optional
        Folders of masks, or data sets that have them. By default, the runs' own.

    Returns
    -------
    Dataset (method, scene[, threshold])
        Scores in [0, 1], such as `s_measure`, `mae` and `max_f`, and curves over 256 thresholds.
        The coordinate `set` names each scene's data set.
        The attribute `unmatched` says what was not scored and why, and `unfinished`
        names the scenes of a run that are failed, pending or outdated.

    Examples
    --------
    >>> scene = lfgraph.demo_scene(side=64, grid=3)
    >>> lfgraph.save_scene(scene, "set/demo.zarr")
    >>> _ = lfgraph.run_dataset("ft", "set", "out", client=client)
    >>> lfgraph.score_maps("out")["s_measure"].dims
    ('method', 'scene')
    """
    methods = methods_of(maps)
    check_same_scenes(methods, trusted=masks is not None)
    files = {name: method.maps for name, method in methods.items()}
    if masks is None and not (masks := own_masks(methods)):
        raise InputError("these maps come with no masks; name them with --masks DIR.")
    if not isinstance(masks, Mapping):
        names = {k for method in methods.values() for k in (*method.maps, *method.not_current)}
        masks = find_masks(masks, names)
    paired = {method: pair_up(masks, found) for method, found in files.items()}
    unmatched = [f"{name}: {line}" for name, method in methods.items() for line in method.left_out]
    for name, found in files.items():
        used, named = set(paired[name].values()), {*paired[name], *methods[name].not_current}
        unmatched += [f"{name}: no mask for {k}" for k, file in found.items() if file not in used]
        unmatched += [f"{name}: no map for {k}" for k in masks if k not in named]
    common = natsorted(name for name in masks if all(name in found for found in paired.values()))

    scenes = [(masks[name], [found[name] for found in paired.values()]) for name in common]
    step = min(1 + len(scenes) // TASKS, MOST_SCENES_A_TASK)
    parts = (partial(_score_batch, scenes[at : at + step]) for at in range(0, len(scenes), step))
    batches = dask.compute(*(dask.delayed(part, pure=False)() for part in parts))
    results = dict(zip(common, (result for batch in batches for result in batch), strict=True))
    unreadable = [f"not scored: {why}" for why in results.values() if isinstance(why, str)]
    scored = {name: result for name, result in results.items() if not isinstance(result, str)}
    stretched = [
        f"{method}: the map of {name} has another aspect ratio than its mask, and was stretched"
        for name, result in scored.items()
        for method, own in zip(methods, result, strict=True)
        if own.pop("stretch") > 1
    ]
    unfinished = natsorted({k for method in methods.values() for k in method.unfinished})
    if not scored:
        why = some(unreadable or unmatched, 3, "; ").rstrip(".") or "the folders are empty"
        kind = RunStopped if unfinished else InputError
        each = " Each folder counts as one method." if len(methods) > 1 else ""
        raise kind(f"no scene has a mask and a current map of every method ({why}).{each}")
    attrs = {
        "unmatched": unreadable + unmatched,
        "unreadable": len(unreadable),
        "stretched": stretched,
        "unfinished": unfinished,
    }
    sets = (masks if isinstance(masks, Masks) else Masks(masks)).sets
    found_in = ("scene", [sets[name] for name in scored])
    return as_dataset(list(files), scored).assign_coords(set=found_in).assign_attrs(attrs)


def as_dataset(
    methods: Sequence[str], scores: Mapping[str, Sequence[Mapping[str, Any]]]
) -> xr.Dataset:
    """Build the Dataset of scores from a list per scene, which has one entry per method."""
    variables = {}
    for name in next(iter(scores.values()))[0]:
        values = np.array([[one[name] for one in each] for each in scores.values()]).swapaxes(0, 1)
        variables[name] = (("method", "scene", "threshold")[: values.ndim], values)
    coords = {"method": list(methods), "scene": list(scores), "threshold": np.arange(256)}
    return xr.Dataset(variables, coords)


def _stretch(shape: tuple[int, ...], mask: tuple[int, ...]) -> float:
    """The mismatch in aspect ratio between a map and its mask. Up to 1 is due to rounding."""
    error_in_pixels = abs(shape[1] - shape[0] * mask[1] / mask[0]) / max(1, mask[1] / mask[0])
    tolerance = 1 + shape[1] / 100
    return error_in_pixels / tolerance


def _score_batch(scenes: list[tuple[Mask, list[Place]]]) -> list[Any]:
    results: list[Any] = []
    for mask, files in scenes:
        try:
            scorer = Scorer(*mask_frames(mask))
            maps = (next(iter(map_frames(file, "map"))) for file in files)
            results.append(
                [scorer(m) | {"stretch": _stretch(m.shape, scorer.mask.shape)} for m in maps]
            )
        except InputError as error:
            results.append(str(error))
    return results
