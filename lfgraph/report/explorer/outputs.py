"""The outputs of one graph on one scene, computed on demand."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from cachetools import LRUCache

from lfgraph.core.cache import Cache
from lfgraph.core.execution import scene_memory
from lfgraph.core.graph import Graph
from lfgraph.core.labelled.one_scene import lazy_dataset
from lfgraph.core.notes import collect_notes
from lfgraph.core.stages import INPUT, ORDER, stage_of
from lfgraph.errors import InputError
from lfgraph.image.color_scales import Scale, scale_of
from lfgraph.image.scaling import binary_mask
from lfgraph.report.arrays import drawn_dims, further_dims, labels_of, trimmed
from lfgraph.report.explorer.source import Source
from lfgraph.scenes.roles import ROLES
from lfgraph.scenes.scene import Scene

# These names have a space, so no node can have one of them.
TRUE_MASK, STORED_MAP, REFOCUSED = "input mask", "stored saliency", "refocused here"
STORED = "Stored in the run"
HELD_BYTES = 2**29
CENTRED_DIMS = ("s", "t", "focus")  # their sliders start in the middle


class Output(NamedTuple):
    stage: str
    description: str
    array: xr.DataArray


class Slider(NamedTuple):
    dim: str
    length: int
    position: int
    label: str


class Slice(NamedTuple):
    """An output at one position of each slider. All positions share the colour scale."""

    array: xr.DataArray
    scale: Scale
    sliders: list[Slider]


@dataclass(frozen=True)
class _WatchedCache(Cache):
    """A cache that records its hits, so that cached nodes can be told from computed ones."""

    served: set[str] = field(default_factory=set, compare=False, repr=False)

    def get(self, key: str) -> Any:
        if (entry := super().get(key)) is not None:
            self.served.add(key.partition("-")[0])
        return entry


class Computer:
    """Computes lazy arrays, and keeps the most recent results in memory.

    `on_step` is called with each node's name and the fraction of the work done. It may raise to
    cancel the computation.
    """

    def __init__(self, cache: Cache | None, on_step: Callable[[str, float], None]) -> None:
        self._served: set[str] = set()
        self.cache = cache and self.watched(cache)
        self.ran: list[str] = []
        self._on_step = on_step
        self._held: LRUCache = LRUCache(HELD_BYTES, lambda entry: entry[0].nbytes)

    def watched(self, cache: Cache) -> Cache:
        return _WatchedCache(**vars(cache), served=self._served)

    def __call__(self, array: xr.DataArray, graph: Graph) -> tuple[xr.DataArray, Scale, list[Any]]:
        """The values, their colour scale, and the notes of the nodes that led to them."""
        key = array.data.name
        if (entry := self._held.get(key)) is None:
            with collect_notes() as notes:
                values = trimmed(self._computed(array, graph))
            entry = values, scale_of(values.values, str(array.name)), notes
            with suppress(ValueError):  # it is too large to hold
                self._held[key] = entry
        return entry

    def _computed(self, array: xr.DataArray, graph: Graph) -> xr.DataArray:
        started = []
        self._served.clear()

        def before(key: Any, _: Any, state: Mapping[str, Any]) -> None:
            if isinstance(key, str) and (name := key.partition("-")[0]) in graph:
                started.append(name)
                left = len(state["waiting"]) + len(state["ready"]) + len(state["running"])
                self._on_step(name, len(state["finished"]) / (len(state["finished"]) + left))

        # Optimizing would fuse the tasks, and hide the nodes' names.
        callbacks = [(None, None, before, None, None)]
        computed = array.compute(scheduler="threads", optimize_graph=False, callbacks=callbacks)
        self.ran += [name for name in dict.fromkeys(started) if name not in self._served]
        return computed


class Outputs(Mapping[str, Output]):
    """A scene's outputs by name, in stage order. If a run's input is gone, only stored ones."""

    def __init__(self, source: Source, name: str, graph: Graph, computer: Computer) -> None:
        self.name, self.graph, self._computer = name, graph, computer
        self.notes: dict[tuple[str, bool], None] = {}
        self.swept = set(graph.sweeps)
        found, run = {}, source.run
        if run is not None and name in run:
            self.swept |= run.summary.get("sweeps", {}).keys()
            for kept, array in run[name].data_vars.items():
                found[f"stored {kept}"] = Output(STORED, "As the run wrote it.", array)
        elif run is not None:
            self.notes[f"In the run, this scene is {run.not_current[name]}", True] = None
        try:
            scene = source.open(name)
        except InputError as error:
            if not found:
                raise
            self.notes[str(error), True] = None
        else:
            self.notes |= dict.fromkeys((line, True) for line in scene.warnings)
            self.notes |= dict.fromkeys((line, False) for line in scene.notes)
            found |= dict(_inputs(scene))
            bound = self._bound(scene, source.size)
            for output, nodes in graph.nodes.items():
                if output in bound.data_vars:
                    array = bound[output]
                    found[output] = Output(stage_of(nodes), array.attrs["description"], array)
        order = [STORED, *ORDER]
        self._found = dict(sorted(found.items(), key=lambda item: order.index(item[1].stage)))

    def _bound(self, scene: Scene, size: int) -> xr.Dataset:
        """Like `Graph.bind`, but an impure node runs only once for all the outputs that need it."""
        cache, own = self._computer.cache, self._computer.watched(scene_memory())
        with collect_notes() as notes:
            bound = lazy_dataset(self.graph.programs(size, cache), scene, None, cache, own)
        self.notes |= dict.fromkeys(notes)
        return bound

    def __getitem__(self, name: str) -> Output:
        return self._found[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)

    def first_of(self, *names: str) -> str | None:
        return next((name for name in names if name in self), None)

    def slice(self, name: str, positions: Mapping[str, int]) -> Slice:
        """An output at the sliders' positions. Of dims such as a sweep's, only one is computed."""
        lazy = self[name].array
        separate = [dim for dim in further_dims(lazy) if max(lazy.chunksizes[dim]) == 1]
        first = _sliders(lazy, separate, positions)
        whole, scale = self._computed(lazy, first)
        rest = _sliders(whole, further_dims(whole), positions)
        array = whole.isel({one.dim: one.position for one in rest})
        sliders = [one for one in (*first, *rest) if one.length > 1]
        return Slice(array.transpose(*drawn_dims(whole)), scale, sliders)

    def values_of(self, name: str, positions: Mapping[str, int]) -> np.ndarray:
        """All of an output's values, at one position of any sweep."""
        lazy = self[name].array
        swept = [dim for dim in further_dims(lazy) if dim in self.swept]
        return self._computed(lazy, _sliders(lazy, swept, positions))[0].values

    def _computed(self, lazy: xr.DataArray, at: list[Slider]) -> tuple[xr.DataArray, Scale]:
        chosen = lazy.isel({one.dim: one.position for one in at})
        values, scale, notes = self._computer(chosen, self.graph)
        self.notes |= dict.fromkeys(notes)
        return values, scale


def _inputs(scene: Scene) -> Iterator[tuple[str, Output]]:
    for role in (role for role in ROLES if role in scene):
        what = "picture" if role == "all_focus" else role.replace("_", " ")
        array, description = scene[role], f"The scene's {what}, as read from its files."
        if role == "mask":
            array = array.copy(data=array.data.map_blocks(binary_mask, meta=np.empty((0, 0), bool)))
            description = "The true mask."
        yield f"input {role}", Output(INPUT, description, array)


def _sliders(array: xr.DataArray, dims: list[str], positions: Mapping[str, int]) -> list[Slider]:
    sliders = []
    for dim in dims:
        length = array.sizes[dim]
        at = min(positions.get(dim, (length - 1) // 2 if dim in CENTRED_DIMS else 0), length - 1)
        along = [str(k) for k, own in array.coords.items() if own.dims == (dim,) and not own.chunks]
        named = [f"{k}={labels_of(array, k)[at]}" for k in along if k != dim]
        label = labels_of(array, dim)[at] if dim in along else str(at)
        sliders.append(Slider(dim, length, at, f"{label} ({', '.join(named)})" if named else label))
    return sliders
