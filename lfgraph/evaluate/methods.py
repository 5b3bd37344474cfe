"""The methods to compare. Each is a folder of maps; a run's outdated maps are excluded."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any, cast

import numpy as np

from lfgraph.errors import InputError, some
from lfgraph.evaluate.masks import Masks, as_list
from lfgraph.files.place import PathLike, Place
from lfgraph.image.scaling import binary_mask, resize
from lfgraph.io.maps import maps_in
from lfgraph.jobs.stored_run import Run, run_behind
from lfgraph.results.status import UNFINISHED
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.pairing import shortest_endings

LEAST_OVERLAP = 0.95  # the IoU of two copies of one mask, which may differ in size and format


@dataclass(frozen=True)
class Method:
    """`is_seed` marks one of the seeds of a cross-validation, which tables pool."""

    place: Place
    run: Run | None
    is_seed: bool = field(default=False, kw_only=True)

    @cached_property
    def maps(self) -> dict[str, Place]:
        found = maps_in(self.place)
        return {k: file for k, file in found.items() if self.run is None or k in self.run}

    @property
    def not_current(self) -> dict[str, str]:
        return {} if self.run is None else self.run.not_current

    @property
    def left_out(self) -> list[str]:
        """Why scenes are not current, in one line for all that share a reason."""
        by_reason = defaultdict(list)
        for scene, why in self.not_current.items():
            by_reason[why.rstrip(".")].append(scene)
        return [
            f"{some(scenes)} {'are' if len(scenes) > 1 else 'is'} {why}"
            for why, scenes in by_reason.items()
        ]

    @property
    def unfinished(self) -> list[str]:
        return [name for name, why in self.not_current.items() if why.startswith(UNFINISHED)]


Given = PathLike | Run | Method
Methods = Given | Iterable[Given] | Mapping[str, Given]


def methods_of(maps: Methods) -> dict[str, Method]:
    """The methods by name: that of a dict, that in "name=path", or the path's shortest ending.

    A run with a sweep, with variants or with seeds gives one method for each.
    """
    runs: dict[Place, Run] = {}  # the methods of one study share a run, which is slow to check
    if isinstance(maps, Mapping) and not isinstance(maps, Run):
        listed: list[tuple[str | None, Any]] = list(maps.items())
    else:
        each = [maps] if isinstance(maps, Run | Method) else as_list(cast(Any, maps))
        listed = [name_and_path(given) for given in each]
    found = [
        (name, label, method)
        for name, given in listed
        for label, method in _methods_at(given, runs).items()
    ]
    endings = shortest_endings({_path_of(method) for name, _, method in found if name is None})
    methods: dict[str, Method] = {}
    for name, label, method in found:
        if name is None:
            name, label = endings[_path_of(method)], label if method.is_seed else ""
        name = f"{name}/{label}" if label else name
        if methods.setdefault(name, method).place != method.place:
            raise InputError(f"two methods are called {name}; give each a name, as in NAME=PATH.")
    return methods


def name_and_path(given: Given) -> tuple[str | None, Given]:
    """Split "name=path", unless that is itself a path, as the folder of a swept value is."""
    named = isinstance(given, str) and re.fullmatch(r"([^=/\\]+)=(.+)", given)
    return (named[1], named[2]) if named and not Place.at(named[0]).exists() else (None, given)


def _path_of(method: Method) -> str:
    return str(method.place.parent if method.is_seed else method.place).removesuffix("/maps")


def _methods_at(given: Given, runs: dict[Place, Run]) -> dict[str, Method]:
    """The methods of a swept run by their labels, or else one method with an empty label."""
    if isinstance(given, Method):
        return {"": given}
    place = Place.at(given.place if isinstance(given, Run) else given).stat()
    if not place.is_folder:
        raise InputError(f"{place}: give the folder that holds the maps.")
    if (run := run_behind(place)) is not None:
        run = runs.setdefault(run.place, run)
    if run is not None and run.methods and str(place).removesuffix("/maps") == str(run.place):
        is_seed = "cross_validation" in run.summary
        return {k: Method(folder, run, is_seed=is_seed) for k, folder in run.methods.items()}
    return {"": Method(place, run)}


def own_masks(methods: Mapping[str, Method]) -> Masks:
    """The masks of the runs' own scenes. If several runs have a scene, the first is used."""
    masks = Masks()
    runs = [method.run for method in methods.values() if method.run is not None]
    for run in runs:
        for name in (name for name in run.masks if name not in masks):
            masks[name], masks.folders[name] = run.masks[name], run.records[name].get("folder", "")
    for name, folder in list(masks.folders.items()):
        longer = with_set(name, folder)
        is_beside = folder and masks.folders.get(longer) == folder
        if is_beside and not any({name, longer} <= run.records.keys() for run in runs):
            del masks[name], masks.folders[name]  # it is one scene under two names
    return masks


def with_set(name: str, folder: str) -> str:
    """A scene's name in a run over several data sets that share it."""
    return f"{folder.rpartition('/')[2]}_{name}"


def check_same_scenes(methods: Mapping[str, Method], trusted: bool) -> None:
    """Raise an error if runs have different scenes under the same names.

    Scenes from different folders, such as originals and their stores, count as the same if their
    masks agree. If there are no masks to compare, they are accepted only if `trusted`, which means
    that the user supplied the masks.
    """
    runs = {name: method.run for name, method in methods.items() if method.run is not None}
    for (first, one), (second, other) in combinations(runs.items(), 2):
        moved = [
            k for k in one if k in other and one.records[k]["folder"] != other.records[k]["folder"]
        ]
        shown = [k for k in moved if k in one.masks and k in other.masks]
        if differing := [k for k in shown if not _are_alike(one.masks[k], other.masks[k])]:
            raise InputError(
                f"{first} and {second} are runs on different data sets: their scenes "
                f"{some(differing, 3)} have other masks. Score each run by itself."
            )
        if moved and not (shown or trusted):
            raise InputError(
                f"{first} and {second} read {some(moved, 3)} from different folders; "
                "if these are the same scenes, name their masks with --masks DIR."
            )


def _are_alike(one: Frames, other: Frames) -> bool:
    first, second = binary_mask(*one), binary_mask(*other)
    second = resize(second.astype(np.float32), first.shape) > 0.5
    return bool(np.sum(first & second) >= LEAST_OVERLAP * np.sum(first | second))
