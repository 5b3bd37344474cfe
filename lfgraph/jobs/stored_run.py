"""A run's output folder, opened lazily."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from natsort import natsorted

from lfgraph._version import __version__
from lfgraph.core.graph import Graph
from lfgraph.core.labelled.many_scenes import TRUTH_VARIABLES, stacked
from lfgraph.core.labelled.schema import united
from lfgraph.core.notes import note
from lfgraph.core.sweeps import swept_coordinate
from lfgraph.errors import GraphError, InputError, some, unknown
from lfgraph.files.place import PathLike, Place
from lfgraph.jobs.run_previews import run_html
from lfgraph.jobs.run_table import table_of
from lfgraph.jobs.stored_scene import StoredScene
from lfgraph.results.fitted import FitFolder
from lfgraph.results.folder import RunFolder, encoded, method_names, read_json
from lfgraph.results.origins import relocated
from lfgraph.results.record import FORMAT
from lfgraph.results.status import SceneStatus, StatusReader, run_folder_of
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
    names : list of str
        Every scene, current or not.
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
        self._judged: dict[str, dict[str, Any]] = {}
        self._has_warned = False

    @cached_property
    def names(self) -> list[str]:
        """The names of all scenes, current or not. No scene is checked for this."""
        folder, wanted = self._statuses.folder, self._statuses.wanted
        others = (read_json(file) for file in folder.record_files() if file.stem not in wanted)
        return natsorted({*wanted, *(record["scene"] for record in others if "scene" in record)})

    @cached_property
    def records(self) -> dict[str, dict[str, Any]]:
        """Each scene's status, cues, notes, times and any error."""
        found = {one.record.scene: _as_dict(one) for one in self._statuses}
        self._warn_of_unchecked()
        self._judged = {name: found[name] for name in natsorted(found)}
        return self._judged

    def record(self, name: str) -> dict[str, Any]:
        """Give one scene's record, without checking the other scenes."""
        if name not in self._judged:
            if not self._knows(name):
                raise InputError(unknown("scene", name, self.names[:20]))
            stored = self._statuses.folder.record(name)
            self._judged[name] = _as_dict(self._statuses.judged(stored))
            self._warn_of_unchecked()
        return self._judged[name]

    def _knows(self, name: str) -> bool:
        if "records" in vars(self):
            return name in self.records
        return name in self._statuses.wanted or name in self.names

    def _warn_of_unchecked(self) -> None:
        if (unchecked := self._statuses.unchecked) and not self._has_warned:
            self._has_warned = True
            note(
                f"{self.place}: the inputs of {some(natsorted(unchecked))} were not checked for "
                "changes. If they have been moved, run into this folder again from their new place",
                warning=True,
            )

    def to_dataframe(self, *, check: bool = True) -> pd.DataFrame:
        """Give a table with a row for each scene, current or not.

        Parameters
        ----------
        check : bool
            Compare the inputs and results with the records. That takes longer, and is the only way
            to find that a scene is outdated.

        Returns
        -------
        DataFrame
            Indexed by `scene`. It has `status`, `why`, `set`, `seconds`, `error`, the numbers of
            `objects` and `warnings`, and what the run found, such as `confidence`, `cues` or
            `fold`. If the first object was measured, `center_x` to `center_z` and `size_1` to
            `size_3` are in metres. In a sweep, each method has columns of its own.

        Examples
        --------
        >>> scene = lfgraph.demo_scene(side=32, grid=3)
        >>> _ = lfgraph.run_dataset("ft", scene, "out", client=client)
        >>> lfgraph.open_run("out").to_dataframe()["status"].to_dict()
        {'demo': 'done'}
        """
        statuses = self._statuses
        table = table_of(statuses.judged(one, check_files=check) for one in statuses.records())
        self._warn_of_unchecked()
        return table

    @property
    def methods(self) -> dict[str, Place]:
        """The folder of maps of each swept value, seed or variant. A plain run has none."""
        names = filter(None, method_names(self._statuses.setup | self._variants))
        return {name: self.place / f"maps/{name}" for name in names}

    @cached_property
    def _variants(self) -> dict[str, Any]:
        """Describe an ablation's variants as the values of a sweep."""
        if self._statuses.setup["job"] not in ("ablate", "compare"):
            return {}
        done = (record for record in self.records.values() if record["status"] == "done")
        names = list(dict.fromkeys(name for record in done for name in record["variants"]))
        return {"sweeps": {"variant": [None, None, names]}, "methods": names} if names else {}

    def fold_settings(self, name: str, seed: int | None = None) -> dict[str, Any]:
        """Give the parameters with which a cross-validation mapped a scene.

        Parameters
        ----------
        name : str
        seed : int, optional
            By default, the first.

        Returns
        -------
        dict
            For "node.parameter", its value. It is empty for any other run.

        Examples
        --------
        >>> scenes = [lfgraph.demo_scene(side=48, grid=3, seed=seed) for seed in (1, 2)]
        >>> options = {"part": "weights", "folds": 2, "trials": 3, "client": client}
        >>> run = lfgraph.cross_validate("multicue", scenes, "cv", **options)
        >>> "weights.color" in run.fold_settings("demo1")
        True
        """
        if not (stated := self._statuses.setup.get("cross_validation")):
            return {}
        seed, fold = stated["seeds"][0] if seed is None else seed, self.record(name).get("fold")
        settings = None if fold is None else FitFolder.of(self.place, seed, fold).settings()
        if settings is None:
            raise GraphError(f"{self.place} no longer holds the graph that was fitted for {name}.")
        return dict(settings)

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
        """The contents of run.json, with the paths that have moved along with the folder."""
        stored = json.loads((self.place / "run.json").stat().read())
        head = {key: value for key, value in stored.items() if key != "scenes"}
        return dict(stored | relocated(head, stored.get("written_in"), self.place) | self._variants)

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, self.records)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        return self._knows(str(name)) and self.record(str(name))["status"] == "done"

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
        sweeps = (self._statuses.setup | self._variants).get("sweeps", {})
        return {dim: swept_coordinate(values) for dim, (_, _, values) in sweeps.items()}

    def _stored_scene(self, name: str, truths: Mapping[str, Frames]) -> StoredScene:
        swept = {dim: len(values) for dim, values in self._swept.items()}
        maps = [folder / f"{name}.png" for folder in self.methods.values() or [self.place / "maps"]]
        store = self.place / f"arrays/{name}.zarr" if self.record(name).get("kept") else None
        return StoredScene(maps, swept, store, truths)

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
        if not self._knows(name):
            raise InputError(unknown("scene", name, self.names[:20]))
        if not (capture := self._statuses.capture(self._statuses.folder.record(name))):
            raise InputError(
                f"the input of {name} is no longer where the run found it; if it has been moved, "
                f"run into {self.place} again from its new place."
            )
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
        from lfgraph.recipes.recipe import Recipe, with_settings

        if graph is None:
            if not self.summary.get("recipe"):
                raise GraphError("this run's graph was built in Python; pass it as `graph`.")
            graph = Recipe(**self.summary["recipe"]).build()
            for node, parameter, values in self.summary.get("sweeps", {}).values():
                graph = graph.sweep(node, **{parameter: values}) if node else graph
        graph, version = with_products(graph), self.summary["versions"]["lfgraph"]
        if json.loads(encoded(graph.describe())) != self.summary["graph"]:
            if (version, self.summary["format"]) == (__version__, FORMAT):
                raise GraphError("the graph's wiring or parameters are not those of this run.")
            message = f"the graph has changed since lfgraph {version} made this run"
            note(f"{message}, so its results may differ", warning=True)
        graph = with_settings(graph, self.fold_settings(name))
        return graph.bind(self.scene(name), size=self.summary["size"])


def _as_dict(one: SceneStatus) -> dict[str, Any]:
    return {**one.record.as_dict(), "status": one.status, "why": one.why}
