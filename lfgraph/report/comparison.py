"""Match methods, masks and scenes by name, for reports and figures."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import numpy as np
import xarray as xr
from natsort import natsorted

from lfgraph.errors import InputError, LfgraphError, some
from lfgraph.evaluate.compare import score_maps
from lfgraph.evaluate.masks import Masks, find_masks
from lfgraph.evaluate.methods import check_same_scenes, own_masks
from lfgraph.files.place import PathLike
from lfgraph.io.search import Inputs, open_dataset
from lfgraph.report.arrays import further_dims
from lfgraph.report.lazy_results import LazyMethod, Results, methods_in
from lfgraph.scenes.pairing import pair_up
from lfgraph.scenes.scene import Scene


class Comparison:
    """Methods to compare. `names` lists all known scenes, and `maps` each method's files."""

    def __init__(
        self, maps: Results, masks: PathLike | Iterable[PathLike] | None, pictures: Inputs | None
    ) -> None:
        self.methods = methods_in(maps)
        self.runs = {k: method.run for k, method in self.methods.items() if method.run is not None}
        self._lazy = [method for method in self.methods.values() if isinstance(method, LazyMethod)]
        first = next(iter(self.methods.values()))
        stems = [*(name for run in self.runs.values() for name in run.records), *first.maps]
        if not stems:
            raise InputError(f"{first.place}: no maps were found there.")
        if isinstance(masks, Masks):
            self.truth = masks
        else:
            self.truth = find_masks(masks, set(stems)) if masks else self._own_masks()
        check_same_scenes(self.methods, trusted=bool(masks))
        masked = {*pair_up(self.truth, {stem: stem for stem in stems}).values()}
        self.names: list[str] = natsorted({*self.truth, *(set(stems) - masked)})
        self.maps = {k: pair_up(self.names, method.maps) for k, method in self.methods.items()}
        self._captures = None
        if pictures:
            scenes = open_dataset(pictures)
            self._captures = pair_up(self.names, {one.name: one for one in scenes.captures})
            if not self._captures:
                raise InputError(
                    f"--pictures has {some(scenes, 3)}, but the maps are of {some(self.names, 3)}."
                )

    def _own_masks(self) -> Masks:
        masks = own_masks(self.methods)
        for method in self._lazy:
            for name in method.masks.keys() - masks.keys():
                masks[name] = method.masks[name]
                masks.folders[name] = method.masks.folders.get(name, "")
        return masks

    @cached_property
    def sets(self) -> dict[str, str]:
        """For each scene whose data set is known, the name of that set."""
        known = [self.truth.sets, *(run.sets for run in reversed(self.runs.values()))]
        return {scene: name for own in known for scene, name in own.items() if name}

    def own_output(self, output: str, name: str) -> np.ndarray | None:
        """A scene's output from the first method that kept it, or whose lazy results have it."""
        for method in self.methods.values():
            if isinstance(method, LazyMethod):
                if (values := method.output(output, name)) is not None:
                    return values
            elif (
                (run := method.run) and name in run and output in run.records[name].get("kept", ())
            ):
                kept = run[name][output]
                if not further_dims(kept):  # a swept output has no single value to show
                    return kept.compute(scheduler="synchronous").values
        return None

    def scene(self, name: str) -> Scene | None:
        """Open a scene, or return None if neither `pictures` nor a run gives its location."""
        if self._captures is not None:
            if name not in self._captures:
                raise InputError(f"--pictures has no scene {name}.")
            return self._captures[name].open()
        run = next((run for run in self.runs.values() if name in run.records), None)
        return None if run is None else run.scene(name)

    def scores(self) -> xr.Dataset | None:
        """The scores on the scenes that every method has, or None without masks."""
        return score_maps(self.methods, self.truth) if self.truth else None

    def other_scores(self, scored: Iterable[str]) -> dict[str, xr.Dataset]:
        """Each method's scores on the scenes that only some methods have."""
        found, left = {}, self.truth.keys() - set(scored)
        for name, method in self.methods.items():
            if own := {k: self.truth[k] for k in left if k in self.maps[name]}:
                with suppress(LfgraphError):  # none is readable; each scene's card reports why
                    found[name] = score_maps({name: method}, own)
        return found
