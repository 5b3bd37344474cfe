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
from lfgraph.evaluate.methods import (
    Method,
    Methods,
    check_same_scenes,
    methods_of,
    own_masks,
    with_set,
)
from lfgraph.evaluate.scores import Scorer
from lfgraph.files.place import PathLike, Place
from lfgraph.io.maps import map_frames
from lfgraph.scenes.pairing import pair_up

TASKS, MOST_SCENES_A_TASK = 64, 16  # fewer scenes than TASKS get a Dask task each


def score_maps(
    maps: Methods,
    masks: PathLike | Iterable[PathLike] | Mapping[str, Mask] | None = None,
    *,
    by_set: bool = False,
) -> xr.Dataset:
    """Score the scenes that have a mask and an up-to-date map from every method.

    It runs on Dask's current scheduler.

    Parameters
    ----------
    maps : path or Run, or a list or dict of them
        A run or a folder of maps for each method. A dict names the methods, as does "name=path".
    masks : path or list of paths, optional
        Folders of masks, or data sets that have them. By default, the runs' own.
    by_set : bool
        Score a data set even if some methods have no map of it at all. Their scores are NaN.

    Returns
    -------
    Dataset (method, scene[, threshold])
        Scores in [0, 1], such as `s_measure`, `mae` and `max_f`, and curves over 256 thresholds.
        The coordinate `set` names each scene's data set. Each seed of a cross-validation is a
        method, and the coordinate `model` then names what it is a seed of.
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
    if masks is None and not (masks := own_masks(methods)):
        raise InputError("these maps come with no masks; name them with --masks DIR.")
    if not isinstance(masks, Mapping):
        names = {k for method in methods.values() for k in (*method.maps, *method.not_current)}
        masks = find_masks(masks, names)
    files = {name: _with_set_names(method, masks) for name, method in methods.items()}
    paired = {method: pair_up(masks, found) for method, found in files.items()}
    unmatched = [f"{name}: {line}" for name, method in methods.items() for line in method.left_out]
    sets = (masks if isinstance(masks, Masks) else Masks(masks)).sets
    expected = {}  # for each method, the scenes of which it must have a map
    for name, found in files.items():
        own_sets = {sets[k] for k in paired[name]} if by_set and paired[name] else {*sets.values()}
        expected[name] = {k for k in masks if sets[k] in own_sets}
        used, named = set(paired[name].values()), {*paired[name], *methods[name].not_current}
        unmatched += [f"{name}: no mask for {k}" for k, file in found.items() if file not in used]
        unmatched += [f"{name}: no map of {k}" for k in natsorted({*sets.values()} - own_sets)]
        unmatched += [f"{name}: no map for {k}" for k in natsorted(expected[name] - named)]
    lacking = {k for name in files for k in expected[name] - paired[name].keys()}
    common = natsorted(set().union(*expected.values()) - lacking)

    scenes = [(masks[name], [found.get(name) for found in paired.values()]) for name in common]
    step = min(1 + len(scenes) // TASKS, MOST_SCENES_A_TASK)
    parts = (partial(_score_batch, scenes[at : at + step]) for at in range(0, len(scenes), step))
    batches = dask.compute(*(dask.delayed(part, pure=False)() for part in parts))
    results = dict(zip(common, (result for batch in batches for result in batch), strict=True))
    unreadable = [f"not scored: {k}: {why}" for k, why in results.items() if isinstance(why, str)]
    scored = {name: result for name, result in results.items() if not isinstance(result, str)}
    stretched = [
        f"{method}: the map of {name} has another aspect ratio than its mask, and was stretched"
        for name, result in scored.items()
        for method, own in zip(methods, result, strict=True)
        if own.pop("stretch", 0) > 1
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
    coords = {"set": ("scene", [sets[name] for name in scored])}
    if any(method.is_seed for method in methods.values()):
        models = [k.rpartition("/")[0] if own.is_seed else k for k, own in methods.items()]
        coords["model"] = ("method", models)
    return as_dataset(list(files), scored).assign_coords(coords).assign_attrs(attrs)


def _with_set_names(method: Method, masks: Mapping[str, Mask]) -> dict[str, Any]:
    """A method's maps, prefixed with their data set where the masks' names are so.

    Two data sets may share a name, though this method has maps of only one of them.
    """
    named = {}
    for name, file in method.maps.items():
        folder = file.parent.path if isinstance(file, Place) else ""
        longer = with_set(
            name, method.run.records[name].get("folder", "") if method.run else folder
        )
        named[longer if longer in masks and name not in masks else name] = file
    return named


def as_dataset(
    methods: Sequence[str], scores: Mapping[str, Sequence[Mapping[str, Any]]]
) -> xr.Dataset:
    """Build the Dataset of scores from a list per scene, which has one entry per method.

    An empty entry gives NaN.
    """
    variables = {}
    for name, first in next(one for each in scores.values() for one in each if one).items():
        absent = np.full(np.shape(first), np.nan)
        rows = [[one.get(name, absent) for one in each] for each in scores.values()]
        values = np.array(rows).swapaxes(0, 1)
        variables[name] = (("method", "scene", "threshold")[: values.ndim], values)
    coords = {"method": list(methods), "scene": list(scores), "threshold": np.arange(256)}
    return xr.Dataset(variables, coords)


def _stretch(shape: tuple[int, ...], mask: tuple[int, ...]) -> float:
    """The mismatch in aspect ratio between a map and its mask. Up to 1 is due to rounding."""
    error_in_pixels = abs(shape[1] - shape[0] * mask[1] / mask[0]) / max(1, mask[1] / mask[0])
    tolerance = 1 + shape[1] / 100
    return error_in_pixels / tolerance


def _score_batch(scenes: list[tuple[Mask, list[Place | None]]]) -> list[Any]:
    results: list[Any] = []
    for mask, files in scenes:
        try:
            scorer = Scorer(*mask_frames(mask))
            results.append([_scores_of(file, scorer) if file else {} for file in files])
        except InputError as error:
            results.append(str(error))
    return results


def _scores_of(file: Place, scorer: Scorer) -> dict[str, Any]:
    saliency = next(iter(map_frames(file, "map")))
    return scorer(saliency) | {"stretch": _stretch(saliency.shape, scorer.mask.shape)}
