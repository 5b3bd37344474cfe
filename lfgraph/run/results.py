"""A run's output folder, opened lazily."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import xarray as xr
from natsort import natsorted

from lfgraph.core.errors import GraphError, InputError, unknown
from lfgraph.core.frames import Frames
from lfgraph.core.graph import Graph
from lfgraph.core.labelled import role_array
from lfgraph.core.scene import Scene
from lfgraph.graphs.recipe import Recipe
from lfgraph.io.dataset import DataSet, open_dataset
from lfgraph.io.maps import map_frames
from lfgraph.io.place import PathLike, Place
from lfgraph.io.store import zarr_location
from lfgraph.run.folder import Record, RunFolder


def open_run(path: PathLike | Place) -> "Run":
    """Open what `run_dataset` wrote."""
    return Run(Place.at(path))


def runs_among(methods: Mapping[str, Place]) -> dict[str, "Run"]:
    """Those folders of maps that a run wrote."""
    folders = {k: place.parent if place.name == "maps" else place for k, place in methods.items()}
    return {k: Run(place) for k, place in folders.items() if (place / "run.json").exists()}


class Run(Mapping[str, xr.Dataset]):
    """The finished scenes by name, each a lazy Dataset of `saliency` and what was kept."""

    def __init__(self, place: Place) -> None:
        self.place = place
        if not (place / "records/setup").exists():
            raise InputError(f"{place} is not the output folder of a run.")

    @cached_property
    def records(self) -> dict[str, Record]:
        """Each scene's status, cues, notes, times and any error."""
        found = natsorted(RunFolder(self.place).records(), key=lambda record: record["scene"])
        return {record["scene"]: record for record in found}

    @property
    def failures(self) -> dict[str, str]:
        """Each failed scene's traceback, ending with its error."""
        failed = (record for record in self.records.values() if record["status"] == "failed")
        return {r["scene"]: f"{r['traceback']}\n{r['error']}".lstrip() for r in failed}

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
            raise KeyError(f"{name} is not a finished scene of {self.place}")
        result = xr.Dataset()
        if self.records[name].get("kept"):
            result = xr.open_zarr(
                **zarr_location(self.place / f"arrays/{name}.zarr"), zarr_format=3
            )
        if "saliency" not in result:
            frames = map_frames((self.place / f"maps/{name}.png").stat(), "map")
            levels = role_array(Scene(name, {"all_focus": frames}), "all_focus")[..., 0]
            result["saliency"] = levels.rename(y="input_y", x="input_x").astype("float32") / 255
        return result.assign_attrs(scene=name)

    def __repr__(self) -> str:
        return f"<Run in {self.place}: {len(self)} done, {len(self.failures)} failed>"

    def scene(self, name: str) -> Scene:
        """A scene's input, opened as the run opened it."""
        for scenes in self._inputs:
            if name in scenes:
                return scenes[name]
        if name not in self.records:
            raise InputError(unknown("scene", name, list(self.records)[:20]))
        raise InputError(f"the input of {name} is no longer where the run found it.")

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
        if json.loads(json.dumps(graph.describe())) != self.summary["graph"]:
            raise GraphError("the graph's wiring or parameters are not those of this run.")
        return graph.bind(self.scene(name), size=self.summary["size"])

    @cached_property
    def _inputs(self) -> list[DataSet]:
        origins = (origin for origin in self.summary["inputs"] if origin and origin["inputs"])
        return [
            open_dataset(**origin)
            for origin in origins
            if all(Place.at(path).exists() for path in origin["inputs"])
        ]
