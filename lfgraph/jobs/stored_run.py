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

from lfgraph._version import __version__
from lfgraph.core.graph import Graph
from lfgraph.core.labelled.many_scenes import TRUTH_VARIABLES, read_truth, stacked, with_truths
from lfgraph.core.labelled.plain import INPUT_PLANE
from lfgraph.core.labelled.schema import Schema, VariableSpec, united
from lfgraph.core.notes import note
from lfgraph.core.sweeps import swept_coordinate
from lfgraph.errors import GraphError, InputError, some, unknown
from lfgraph.files.place import PathLike, Place
from lfgraph.io.maps import map_frames
from lfgraph.io.store import zarr_location
from lfgraph.jobs.run_previews import run_html
from lfgraph.results.folder import Record, RunFolder, encoded, method_names
from lfgraph.results.status import StatusReader, run_folder_of
from lfgraph.scenes.frames import Frames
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
    place = run_folder_of(maps)
    return Run(place) if place else None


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
        found = natsorted(self._statuses, key=lambda status: status.scene)
        if unchecked := self._statuses.unchecked:
            note(
                f"{self.place}: the inputs of {some(natsorted(unchecked))} cannot be reached, "
                "so they were not checked for changes",
                warning=True,
            )
        return {name: {**record, "status": s, "why": why} for name, s, why, record in found}

    @property
    def methods(self) -> dict[str, Place]:
        """For a sweep, the folder of maps of each combination of values. Otherwise it is empty."""
        names = filter(None, method_names(self._statuses.setup))
        return {name: self.place / f"maps/{name}" for name in names}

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
        """A scene's stored results, whether or not they are current."""
        scene = self._stored_scene(name, {})
        arrays = scene.arrays()
        if "saliency" not in arrays:
            own, coords = scene.schema(), {"scene": [name], **self._swept}
            maps = stacked([partial(replace, scene)], [own], own, coords)["saliency"]
            arrays["saliency"] = maps.variable.isel(scene=0)
        return arrays.assign_coords(self._swept).assign_attrs(scene=name)

    @property
    def _swept(self) -> dict[str, np.ndarray]:
        sweeps = self._statuses.setup.get("sweeps", {})
        return {dim: swept_coordinate(values) for dim, (_, _, values) in sweeps.items()}

    def _stored_scene(self, name: str, truths: Mapping[str, Frames]) -> "_StoredScene":
        swept = {dim: len(values) for dim, values in self._swept.items()}
        maps = [folder / f"{name}.png" for folder in self.methods.values() or [self.place / "maps"]]
        store = self.place / f"arrays/{name}.zarr" if self.records[name].get("kept") else None
        return _StoredScene(maps, swept, store, truths)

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
        scenes = [self._stored_scene(name, self._truths.get(name, {})) for name in names]
        coords: dict[str, Any] = {"scene": np.array(names, object), **self._swept}
        coords["set"] = ("scene", np.array([self.sets[name] for name in names], object))
        schemas, openers = [s.schema() for s in scenes], [partial(replace, s) for s in scenes]
        data = stacked(openers, schemas, united(schemas, shape), coords)
        # Stored maps are quick to read, so `score` puts the scores of several into one chunk.
        data["saliency"].encoding["preferred_chunks"] = {"scene": 16}
        return data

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

    def _repr_html_(self) -> str:
        return run_html(self)

    def scene(self, name: str) -> Scene:
        """A scene's input, opened as the run opened it."""
        if name not in self.records:
            raise InputError(unknown("scene", name, list(self.records)[:20]))
        if not (capture := self._statuses.capture(self.records[name])):
            raise InputError(f"the input of {name} is no longer where the run found it.")
        return capture.open()

    @cached_property
    def masks(self) -> dict[str, Frames]:
        """The true mask of each scene that has one, if its input can still be opened."""
        return self.truths("mask")

    def truths(self, role: str) -> dict[str, Frames]:
        """The scenes' ground truth of one role, "mask" or "true_disparity", as for `masks`."""
        return {name: own[role] for name, own in self._truths.items() if role in own}

    @cached_property
    def _truths(self) -> dict[str, dict[str, Frames]]:
        found = {}
        for name in self.records:
            with suppress(InputError):
                frames = self.scene(name).frames
                found[name] = {
                    role: frames[role] for role in TRUTH_VARIABLES.values() if role in frames
                }
        return found

    def replay(self, name: str, graph: Graph | None = None) -> xr.Dataset:
        """Bind one scene again, with the run's graph, parameters and size.

        Compute it with `scheduler="synchronous"` to reach a fault in your own debugger. A run
        that was given a graph file imports that file again; one that was given a Graph object
        with nodes of your own needs that graph here.
        """
        from lfgraph.graphs.products import with_products  # scoring a run needs no nodes
        from lfgraph.recipes.recipe import Recipe

        if graph is None:
            if not self.summary.get("recipe"):
                raise GraphError("this run's graph was built in Python; pass it as `graph`.")
            graph = Recipe(**self.summary["recipe"]).build()
            for node, parameter, values in self.summary.get("sweeps", {}).values():
                graph = graph.sweep(node, **{parameter: values})
        graph, version = with_products(graph), self.summary["versions"]["lfgraph"]
        if json.loads(encoded(graph.describe())) != self.summary["graph"]:
            if version == __version__:
                raise GraphError("the graph's wiring or parameters are not those of this run.")
            message = f"the graph has changed since lfgraph {version} made this run"
            note(f"{message}, so its results may differ", warning=True)
        return graph.bind(self.scene(name), size=self.summary["size"])


@dataclass(frozen=True)
class _StoredScene:
    maps: list[Place]  # one for each combination of swept values
    swept: Mapping[str, int]  # the length of each sweep
    store: Place | None
    truths: Mapping[str, Frames]

    def arrays(self, **options: Any) -> xr.Dataset:
        if self.store is None:
            return xr.Dataset()
        return xr.open_zarr(**zarr_location(self.store), zarr_format=3, **options)

    def schema(self) -> Schema:
        shape = map_frames(self.maps[0].stat(), "map").frame_shape[:2]
        specs = {"saliency": VariableSpec(INPUT_PLANE, np.dtype("f4"), swept=tuple(self.swept))}
        arrays = self.arrays(chunks=None)
        for name, array in arrays.data_vars.items():
            swept = tuple(str(dim) for dim in array.dims if dim in self.swept)
            dims = tuple(map(str, array.dims[len(swept) :]))
            specs[str(name)] = VariableSpec(dims, array.dtype, swept=swept)
        sizes = {str(dim): n for dim, n in arrays.sizes.items() if dim not in self.swept}
        sizes |= zip(INPUT_PLANE, shape, strict=True)
        return with_truths(Schema(specs, sizes, _labels(arrays), {}), self.truths)

    def read(self, name: str, swept: Mapping[str, int], whole: Schema) -> np.ndarray | None:
        if name in TRUTH_VARIABLES:
            return read_truth(name, self.truths, whole)
        if name in (arrays := self.arrays(chunks=None)):
            values = arrays[name].isel(swept, missing_dims="ignore").values
            return whole.placement(name, _labels(arrays)).filled(values)
        if name != "saliency":
            return None
        at = np.ravel_multi_index(
            [0, *map(swept.__getitem__, self.swept)], [1, *self.swept.values()]
        )
        (levels,) = map_frames(self.maps[at].stat(), "map")
        return whole.placement(name, {}).filled(levels[..., 0] / np.float32(255))


def _labels(arrays: xr.Dataset) -> dict[str, Any]:
    return {str(k): v.tolist() for k, v in arrays.indexes.items() if arrays[k].dtype.kind in "OUT"}
