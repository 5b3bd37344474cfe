"""The methods to compare. Each is a folder of maps; a run's outdated maps are excluded."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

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
    place: Place
    run: Run | None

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


Methods = PathLike | Iterable[PathLike] | Mapping[str, PathLike | Method]


def methods_of(maps: Methods) -> dict[str, Method]:
    """The methods by name, which defaults to the shortest unique suffix of the folder's path.

    A run with a parameter sweep gives one method for each combination of values.
    """
    runs: dict[Place, Run] = {}  # the methods of one study share a run, which is slow to check
    if isinstance(maps, Mapping):
        return {
            f"{name}/{label}" if label else name: method
            for name, given in maps.items()
            for label, method in _methods_at(given, runs).items()
        }
    found = {
        str(method.place).removesuffix("/maps"): method
        for given in as_list(maps)
        for method in _methods_at(given, runs).values()
    }
    return {name: found[path] for path, name in shortest_endings(found).items()}


def _methods_at(given: PathLike | Method, runs: dict[Place, Run]) -> dict[str, Method]:
    """The methods of a swept run by their labels, or else one method with an empty label."""
    if isinstance(given, Method):
        return {"": given}
    place = Place.at(given).stat()
    if not place.is_folder:
        raise InputError(f"{place}: give the folder that holds the maps.")
    if (run := run_behind(place)) is not None:
        run = runs.setdefault(run.place, run)
    if run is not None and run.methods and str(place).removesuffix("/maps") == str(run.place):
        return {label: Method(folder, run) for label, folder in run.methods.items()}
    return {"": Method(place, run)}


def own_masks(methods: Mapping[str, Method]) -> Masks:
    """The masks of the runs' own scenes. If several runs have a scene, the first is used."""
    masks = Masks()
    for run in (method.run for method in methods.values() if method.run is not None):
        for name in (name for name in run.masks if name not in masks):
            masks[name], masks.folders[name] = run.masks[name], run.records[name].get("folder", "")
    return masks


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
