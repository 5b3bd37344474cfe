"""A run's output folder, opened lazily."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr
from natsort import natsorted

from lfgraph.core.graph import Graph
from lfgraph.core.labelled.data_set import TRUTH, truth_of, with_truth
from lfgraph.core.labelled.display import Form, Layout, united
from lfgraph.core.labelled.many_scenes import stacked
from lfgraph.errors import GraphError, InputError, unknown
from lfgraph.files.place import PathLike, Place
from lfgraph.graphs.products import with_products
from lfgraph.graphs.recipe import Recipe
from lfgraph.io.maps import map_frames
from lfgraph.io.store import zarr_location
from lfgraph.results.claim import SETUPS
from lfgraph.results.folder import Record, RunFolder, encoded
from lfgraph.results.status import StatusReader
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.labelled import frames_array
from lfgraph.scenes.pairing import shortest_endings
from lfgraph.scenes.scene import Scene


def open_run(path: PathLike | Place) -> "Run":
    """Open what `run_dataset` wrote.

    Parameters
    ----------
    path : path or URL
        The output folder.

    Returns
    -------
    Run

    Examples
    --------
    >>> scene = lfgraph.demo_scene(side=64, grid=3)
    >>> lfgraph.save_scene(scene, "set/demo.zarr")
    >>> _ = lfgraph.run_dataset("ft", "set", "out", client=client)
    >>> run = lfgraph.open_run("out")
    >>> run["demo"]["saliency"].shape, run.records["demo"]["status"]
    ((64, 64), 'done')
    """
    return Run(Place.at(path))


def run_behind(maps: Place) -> "Run | None":
    """The run that wrote a folder of maps, which may be one variant of an ablation."""
    above = [maps, *[maps.parent] * (maps.name == "maps")]
    above += [maps.parent.parent] * (maps.parent.name == "maps")
    return next((Run(place) for place in above if (place / SETUPS).exists()), None)


class Run(Mapping[str, xr.Dataset]):
    """A run's current scenes by name. `open_run` makes one.

    Each is a lazy Dataset of the kept outputs and of `saliency`, which has the dims
    (input_y, input_x) and lies in [0, 1].

    Attributes
    ----------
    records : dict
        For every scene, current or not: its status, cues, notes, warnings and times.
    failures : dict
        For each scene whose last attempt failed, the traceback.
    not_current : dict
        For each scene that is failed, pending, outdated or removed: which, and why.
    summary : dict
        The contents of run.json.
    """

    def __init__(self, place: Place) -> None:
        self.place, self._statuses = place, StatusReader(RunFolder(place))

    @cached_property
    def records(self) -> dict[str, Record]:
        """Each scene's status, cues, notes, times and any error."""
        return {
            name: {**record, "status": status, "why": why}
            for name, status, why, record in natsorted(self._statuses, key=lambda s: s.scene)
        }

    @property
    def failures(self) -> dict[str, str]:
        """The traceback of each scene whose last attempt failed, ending with its error."""
        failed = (r for r in self.records.values() if r["status"] in ("done", "failed"))
        return {
            r["scene"]: f"{r['traceback']}\n{r['error']}".lstrip() for r in failed if "error" in r
        }

    @property
    def not_current(self) -> dict[str, str]:
        """For each scene that is failed, pending, outdated or removed: which, and why."""
        others = (r for r in self.records.values() if r["status"] != "done")
        return {r["scene"]: f"{r['status']}: {r['why']}" for r in others}

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The contents of run.json."""
        return dict(json.loads((self.place / "run.json").stat().read()))

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, self.records)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        return self.records.get(str(name), {}).get("status") == "done"

    def __getitem__(self, name: str) -> xr.Dataset:
        if name not in self:
            raise KeyError(f"{name} of {self.place} is {self.not_current.get(name, 'unknown')}")
        return self.stored(name)

    def stored(self, name: str) -> xr.Dataset:
        """A scene's results as they lie in the folder, whether or not they are current."""
        return _stored(self.place, name, bool(self.records[name].get("kept")))

    def to_dataset(self, *, shape: tuple[int, int] | None = None) -> xr.Dataset:
        """Give all current scenes as one lazy Dataset, as `Graph.bind` does for a data set.

        Parameters
        ----------
        shape : (int, int), optional
            Resample everything picture-shaped to this height and width, on the dims (y, x).
            Without it, scenes that are smaller than the largest are padded with NaN.

        Returns
        -------
        Dataset (scene, ...)
            `saliency`, the kept outputs, and the masks as `truth` if the inputs can be reached.

        Examples
        --------
        >>> scenes = [lfgraph.demo_scene(side=side, grid=3, seed=side) for side in (32, 48)]
        >>> _ = lfgraph.run_dataset("ft", scenes, "out", client=client)
        >>> lfgraph.open_run("out").to_dataset()["saliency"].shape
        (2, 48, 48)
        """
        if not (names := list(self)):
            raise InputError(f"{self.place} has no current scene.")
        scenes = [
            _StoredScene(self.place, k, bool(self.records[k].get("kept")), self.masks.get(k))
            for k in names
        ]
        coords = {
            "scene": np.array(names, object),
            "set": ("scene", np.array([self.sets[k] for k in names], object)),
        }
        layouts, openers = [s.layout() for s in scenes], [partial(replace, s) for s in scenes]
        return stacked(openers, layouts, united(layouts, shape), coords)

    @cached_property
    def sets(self) -> dict[str, str]:
        """For each scene that has results, the name of the folder that its input lies in."""
        folders = {name: r["folder"] for name, r in self.records.items() if "folder" in r}
        endings = shortest_endings(set(folders.values()))
        return {name: endings[folder] for name, folder in folders.items()}

    def __repr__(self) -> str:
        counts = Counter(record["status"] for record in self.records.values())
        return (
            f"<Run in {self.place}: {', '.join(f'{n} {status}' for status, n in counts.items())}>"
        )

    def scene(self, name: str) -> Scene:
        """A scene's input, opened as the run opened it."""
        if name not in self.records:
            raise InputError(unknown("scene", name, list(self.records)[:20]))
        if not (capture := self._statuses.capture(self.records[name])):
            raise InputError(f"the input of {name} is no longer where the run found it.")
        return capture.open()

    @cached_property
    def masks(self) -> dict[str, Frames]:
        """The masks of those of the run's scenes that have one, and can still be opened."""
        masks = {}
        for name in self.records:
            with suppress(InputError, KeyError):
                masks[name] = self.scene(name).frames["mask"]
        return masks

    def replay(self, name: str, graph: Graph | None = None) -> xr.Dataset:
        """Bind one scene again, with the run's graph, parameters and size.

        Compute it with `scheduler="synchronous"` to reach a fault in your own debugger. A run
        that was given a graph file imports that file again; one that was given a Graph object
        with nodes of your own needs that graph here.
        """
        if graph is None:
            if not self.summary.get("recipe"):
                raise GraphError("this run's graph was built in Python; pass it as `graph`.")
            graph = Recipe(**self.summary["recipe"]).build()
        graph = with_products(graph)
        if json.loads(encoded(graph.describe())) != self.summary["graph"]:
            raise GraphError("the graph's wiring or parameters are not those of this run.")
        return graph.bind(self.scene(name), size=self.summary["size"])


def _stored(place: Place, name: str, has_arrays: bool) -> xr.Dataset:
    result = xr.Dataset()
    if has_arrays:
        result = xr.open_zarr(**zarr_location(place / f"arrays/{name}.zarr"), zarr_format=3)
    if "saliency" not in result:
        frames = map_frames((place / f"maps/{name}.png").stat(), "map")
        levels = frames_array(frames, [(0, 0, 0)]).squeeze(drop=True)
        result["saliency"] = levels.rename(y="input_y", x="input_x").astype("float32") / 255
    return result.assign_attrs(scene=name)


@dataclass(frozen=True)
class _StoredScene:
    place: Place
    name: str
    has_arrays: bool
    mask: Frames | None

    def layout(self) -> Layout:
        stored = _stored(self.place, self.name, self.has_arrays)
        forms = {
            str(k): Form(tuple(map(str, a.dims)), a.dtype) for k, a in stored.data_vars.items()
        }
        sizes = {str(dim): length for dim, length in stored.sizes.items()}
        return with_truth(Layout(forms, sizes, _labels(stored), {}), self.mask)

    def read(self, name: str, swept: Mapping[str, int], within: Layout) -> np.ndarray | None:
        if name == TRUTH:
            return truth_of(self.mask, within)
        if name not in (stored := _stored(self.place, self.name, self.has_arrays)):
            return None
        return within.slot(name, _labels(stored)).filled(
            stored[name].compute(scheduler="synchronous").values
        )


def _labels(stored: xr.Dataset) -> dict[str, Any]:
    return {
        str(dim): stored[dim].values.tolist()
        for dim in stored.dims
        if stored[dim].dtype.kind in "OUT"
    }
