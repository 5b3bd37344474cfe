"""A run's output folder, opened lazily."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import xarray as xr
from natsort import natsorted

from lfgraph.core.graph import Graph
from lfgraph.errors import GraphError, InputError, unknown
from lfgraph.files.place import PathLike, Place
from lfgraph.io.maps import map_frames
from lfgraph.io.store import zarr_location
from lfgraph.recipes.recipe import Recipe
from lfgraph.results.claim import SETUPS
from lfgraph.results.folder import Record, RunFolder, encoded
from lfgraph.results.status import StatusReader
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.labelled import frames_array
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
        result = xr.Dataset()
        if self.records[name].get("kept"):
            result = xr.open_zarr(
                **zarr_location(self.place / f"arrays/{name}.zarr"), zarr_format=3
            )
        if "saliency" not in result:
            frames = map_frames((self.place / f"maps/{name}.png").stat(), "map")
            levels = frames_array(frames, [(0, 0, 0)]).squeeze(drop=True)
            result["saliency"] = levels.rename(y="input_y", x="input_x").astype("float32") / 255
        return result.assign_attrs(scene=name)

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
        if json.loads(encoded(graph.describe())) != self.summary["graph"]:
            raise GraphError("the graph's wiring or parameters are not those of this run.")
        return graph.bind(self.scene(name), size=self.summary["size"])
