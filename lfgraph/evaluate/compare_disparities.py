"""Score the disparity maps of runs or folders, and format the results as a table."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import xarray as xr
from natsort import natsorted

from lfgraph.errors import InputError, some
from lfgraph.evaluate import tables
from lfgraph.evaluate.compare import as_dataset
from lfgraph.evaluate.disparity_scores import disparity_scores
from lfgraph.evaluate.masks import as_list
from lfgraph.evaluate.methods import Method, Methods, check_same_scenes, methods_of
from lfgraph.files.place import PathLike, Place
from lfgraph.io.maps import map_frames
from lfgraph.io.search import open_dataset
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.pairing import pair_up

ROLE = "true_disparity"


def score_disparities(
    disparities: Methods, truths: PathLike | Iterable[PathLike] | None = None
) -> xr.Dataset:
    """Score the scenes that have a true disparity and an up-to-date estimate from every method.

    For lazy results, use `score`.

    Parameters
    ----------
    disparities : path, or a list or dict of paths
        For each method, a run that wrote `disparity`, or a folder with a file of floats for each
        scene, such as `pens.pfm`. A dict names the methods.
    truths : path or list of paths, optional
        Data sets whose scenes have a true disparity. By default, the runs' own.

    Returns
    -------
    Dataset (method, scene)
        `badpix`, `badpix_003`, `badpix_001` and `badpix_2px` are the per cent of pixels that are
        off by more than 0.07, 0.03, 0.01 and 2 px. `mse_100` is 100 times the mean squared error.
        The outer 15 px do not count. The attributes are those of `score_maps`.

    Examples
    --------
    >>> from lfgraph.scenes.rendering import render
    >>> views, _, truth = render(side=64, grid=3)
    >>> scene = lfgraph.scene_from_arrays(views=views, true_disparity=truth)
    >>> lfgraph.save_scene(scene, "set/demo.zarr")
    >>> _ = lfgraph.run_dataset("ft", "set", "out", write=["disparity"], client=client)
    >>> lfgraph.score_disparities("out")["badpix"].dims
    ('method', 'scene')
    """
    methods = methods_of(disparities)
    check_same_scenes(methods, trusted=truths is not None)
    known = _own_truths(methods) if truths is None else _truths_at(truths)
    if not known:
        raise InputError("there is no true disparity; name its data set with --masks DIR.")
    files = {name: _files_of(method) for name, method in methods.items()}
    paired = {name: pair_up(known, found) for name, found in files.items()}
    unmatched, unreadable, scored = [], [], {}
    for name, method in methods.items():
        used, left_out = set(paired[name].values()), method.not_current
        unmatched += [f"{name}: {line}" for line in method.left_out]
        unmatched += [f"{name}: no truth for {k}" for k, f in files[name].items() if f not in used]
        lacking = (k for k in known if k not in paired[name] and k not in left_out)
        unmatched += [f"{name}: no disparity for {k}" for k in lacking]
    for scene in natsorted(k for k in known if all(k in found for found in paired.values())):
        try:
            (truth,) = known[scene]
            scored[scene] = [_scores_of(found[scene], truth[..., 0]) for found in paired.values()]
        except InputError as error:
            unreadable.append(f"not scored: {error}")
    if not scored:
        why = some(unreadable or unmatched, 3, "; ").rstrip(".")
        raise InputError(f"no disparity can be scored ({why}); a run needs --write disparity.")
    return (
        as_dataset(list(methods), scored)
        .drop_vars("threshold")
        .assign_attrs(
            unmatched=unreadable + unmatched,
            unreadable=len(unreadable),
            stretched=[],
            unfinished=natsorted({k for method in methods.values() for k in method.unfinished}),
        )
    )


def can_be_scored(runs: Methods) -> bool:
    """Whether all are runs that wrote disparities, and the first has one with ground truth."""
    methods = methods_of(runs)
    written = [_files_of(method) if method.run is not None else {} for method in methods.values()]
    return all(written) and any(scene in written[0] for scene in _own_truths(methods))


def formatted(scores: xr.Dataset, form: str, per_scene: bool = False) -> str:
    """The table that `lfgraph eval` prints. `form` is "text", "json", "csv" or "latex"."""
    rows = scores.to_dataframe(["method", "scene"])
    means = rows.groupby("method", sort=False).mean()
    if form == "json":
        methods = {
            name: json.loads(own.to_json())
            | {"scenes": json.loads(rows.loc[name].to_json(orient="index"))}
            for name, own in means.iterrows()
        }
        about = {
            "scored": scores.sizes["scene"],
            **{key: scores.attrs[key] for key in ("unmatched", "unfinished")},
        }
        return json.dumps(about | {"methods": methods}, indent=1)
    means.insert(0, "scenes", scores.sizes["scene"])
    write = {"text": tables.as_text, "csv": tables.as_csv, "latex": tables.as_latex}[form]
    return write((rows if per_scene else means).reset_index())


def _files_of(method: Method) -> dict[str, Place]:
    """A method's disparity files by scene. For a run, only files that its records list count."""
    if (run := method.run) is None:
        return method.maps
    label = next((f"{name}/" for name, at in run.methods.items() if at == method.place), "")
    paths = {scene: f"disparity/{label}{scene}.pfm" for scene in run}
    return {k: run.place / path for k, path in paths.items() if path in run.records[k]["files"]}


def _own_truths(methods: Mapping[str, Method]) -> dict[str, Frames]:
    """The true disparities of the runs' scenes. If several runs have a scene, the first is used."""
    runs = [method.run for method in methods.values() if method.run is not None]
    return {scene: frames for run in runs[::-1] for scene, frames in run.truths(ROLE).items()}


def _truths_at(paths: PathLike | Iterable[PathLike]) -> dict[str, Frames]:
    found = {}
    for capture in open_dataset(as_list(paths)).captures:
        with suppress(InputError, KeyError):  # the scene is then reported as having no ground truth
            found[capture.name] = replace(capture, conventions=None).open().frames[ROLE]
    return found


def _scores_of(file: Place, truth: np.ndarray) -> dict[str, float]:
    (frame,) = map_frames(file.stat(), ROLE)
    if frame.dtype.kind != "f":
        raise InputError(f"{file}: a disparity must be stored as floats, such as in a PFM file.")
    if abs(frame.shape[0] * truth.shape[1] / frame.shape[1] / len(truth) - 1) > 0.02:
        raise InputError(f"{file}: it has another aspect ratio than the true disparity.")
    return disparity_scores(frame[..., 0], truth)
