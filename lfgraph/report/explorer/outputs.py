"""The outputs of one variant on one scene, computed or read when they are asked for."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from lfgraph.core.execution import lines_of
from lfgraph.core.notes import collect_notes
from lfgraph.core.plan import Plan
from lfgraph.core.stages import INPUT, stage_of
from lfgraph.core.steps import name_of
from lfgraph.errors import InputError
from lfgraph.evaluate.scores import Scorer
from lfgraph.image.scaling import binary_mask
from lfgraph.io.encoding import png
from lfgraph.io.maps import map_frames
from lfgraph.jobs.products import PRODUCTS
from lfgraph.nodes.dims import INPUT_PLANE, PLANE
from lfgraph.nodes.products.cutout import levels_of
from lfgraph.report.explorer.computing import Computer
from lfgraph.report.explorer.methods import GraphMethod, StoredMethod
from lfgraph.report.explorer.source import Source
from lfgraph.report.explorer.state import Variant
from lfgraph.scenes.pairing import pair_up
from lfgraph.scenes.roles import ROLES
from lfgraph.scenes.scene import Scene

STORED = "Stored"


class Listed(NamedTuple):
    stage: str
    description: str


class OpenScene:
    """A scene of the source. If its input cannot be opened, stored maps can still be shown."""

    def __init__(self, source: Source, name: str, computer: Computer) -> None:
        self.source, self.name, self.computer = source, name, computer
        self._scene: Scene | InputError
        try:
            self._scene = source.open(name)
        except InputError as error:
            self._scene = error

    @property
    def scene(self) -> Scene:
        if isinstance(self._scene, InputError):
            raise self._scene
        return self._scene

    def has(self, role: str) -> bool:
        return isinstance(self._scene, Scene) and role in self._scene

    @property
    def remarks(self) -> list[tuple[str, bool]]:
        """What was assumed in reading the scene, each with whether it is a warning."""
        if isinstance(scene := self._scene, InputError):
            return [(str(scene), True)]
        return [(line, line in scene.warnings) for line in (*scene.warnings, *scene.notes)]

    @property
    def files(self) -> list[Path]:
        places = self._scene.files if isinstance(self._scene, Scene) else ()
        return [Path(place.path) for place in places if place.is_local]

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(*self.scene.frames["mask"])

    @cached_property
    def inputs(self) -> dict[str, xr.DataArray]:
        """The scene's own files, as lazy arrays. Their names have a space, which no node's has."""
        found = {f"input {role}": self.scene[role] for role in ROLES if self.has(role)}
        if (mask := found.get("input mask")) is not None:
            binary = mask.data.map_blocks(binary_mask, meta=np.empty((0, 0), bool))
            found["input mask"] = mask.copy(data=binary)
        return found

    def outputs(self, variant: Variant) -> "Outputs":
        method = self.source.method_of(variant)
        if isinstance(method, GraphMethod):
            return GraphOutputs(self, method.for_scene(self.name).varied(variant))
        return StoredOutputs(self, method)


class Outputs(ABC):
    """`remarks` grows as outputs are computed. Each is a line, and whether it is a warning."""

    def __init__(self, opened: OpenScene) -> None:
        self.opened, self.remarks = opened, dict.fromkeys(opened.remarks)

    @cached_property
    def listed(self) -> dict[str, Listed]:
        found = {}
        for name in self.opened.inputs:
            what = name.removeprefix("input ").replace("all_focus", "picture").replace("_", " ")
            found[name] = Listed(INPUT, f"The scene's {what}, as read from its files.")
        return found | dict(self._own())

    def __contains__(self, name: str) -> bool:
        return name in self.listed

    def first_of(self, *names: str) -> str | None:
        return next((name for name in names if name in self), None)

    def array(self, name: str) -> xr.DataArray:
        """An output. It is lazy if it comes from files."""
        if name in self.opened.inputs:
            return self.opened.inputs[name]
        return self._array(name).rename(name)

    def scores(self) -> dict[str, Any]:
        """The map's scores, as `eval` gives them; empty if the scene has no true mask."""
        levels = self.levels()
        return self.opened.scorer(levels) if self.opened.has("mask") else {}

    @abstractmethod
    def levels(self) -> np.ndarray:
        """The map as `run` writes it: in 8 bits, at the input's size."""

    @abstractmethod
    def confidence(self) -> float | None: ...

    @abstractmethod
    def file_of(self, name: str) -> bytes | None:
        """An output as the PNG file that `run` writes of it, if there is one."""

    @abstractmethod
    def _own(self) -> Iterator[tuple[str, Listed]]: ...

    @abstractmethod
    def _array(self, name: str) -> xr.DataArray: ...


class GraphOutputs(Outputs):
    """`ran` lists the nodes that were computed, and not cached, and `seconds` is their time."""

    def __init__(self, opened: OpenScene, method: GraphMethod) -> None:
        super().__init__(opened)
        self.graph, self._computer = method.graph, opened.computer
        self.ran: dict[str, None] = {}
        self.seconds = 0.0
        with collect_notes() as notes:
            self.plan = Plan(
                self.graph.compile(cache=self._computer.cache), opened.scene, method.size
            )
        self.remarks |= dict.fromkeys(notes)

    @property
    def files(self) -> list[Path]:
        """The local files that parameters name, such as weights."""
        places = (place for function in self.plan.program.functions for place in function.files)
        return [Path(place.path) for place in places if place.is_local]

    def values(self, name: str) -> np.ndarray:
        """An output as its node gives it."""
        start = time.perf_counter()
        value, log, *_ = self._computer(self.plan, name)
        if ran := [name_of(key) for key, (seconds, _) in log.items() if seconds is not None]:
            self.ran |= dict.fromkeys(ran)
            self.seconds += time.perf_counter() - start
        for is_warning in (True, False):
            self.remarks |= dict.fromkeys((line, is_warning) for line in lines_of(log, is_warning))
        return np.asarray(value)

    def levels(self) -> np.ndarray:
        return levels_of(self.values("saliency"), self.opened.scene.input_shape)

    def confidence(self) -> float | None:
        return float(self.values("confidence")) if self.plan.has("confidence") else None

    def file_of(self, name: str) -> bytes | None:
        if name not in ("saliency", "mask", "cutout", "picture"):
            return None
        product = PRODUCTS["map" if name == "saliency" else name].within(self.plan)
        file: bytes = product.encode(self.opened.scene, *map(self.values, product.outputs))[".png"]
        return file

    def _own(self) -> Iterator[tuple[str, Listed]]:
        for name, choices in self.graph.nodes.items():
            if self.plan.has(name):
                yield name, Listed(stage_of(choices), self.plan.nodes[name].summary)

    def _array(self, name: str) -> xr.DataArray:
        """Label an output as `Graph.bind` does, and paint a value for each region onto pixels."""
        plan, values = self.plan, self.values(name)
        dims = plan.nodes[name].dims
        array = xr.DataArray(values, {d: plan.members[d] for d in dims if d in plan.members}, dims)
        declared = {k: own for node in plan.nodes.values() for k, own in node.coords.items()}
        for coordinate, output in declared.items():
            along = plan.nodes[output].dims if plan.has(output) else ()
            if len(along) == 1 and along[0] in dims and output != name:
                array.coords[coordinate] = (along, self.values(output))
        ragged = [dim for dim in dims if dim in plan.program.ragged]
        if len(ragged) == 1 and not {*PLANE} & {*dims}:
            labels = self.values(plan.program.ragged[ragged[0]])
            array = array.isel({ragged[0]: xr.DataArray(labels, dims=PLANE)})
        return array


class StoredOutputs(Outputs):
    """A stored map, and what its run kept. A map that is not current is not shown."""

    def __init__(self, opened: OpenScene, method: StoredMethod) -> None:
        super().__init__(opened)
        self._method, self._run, name = method.stored, method.stored.run, opened.name
        self._record: dict[str, Any] = {}
        with suppress(InputError):  # the scene is another run's
            self._record = {} if self._run is None else self._run.record(name)
        self._label, self._confidence = method.label, self._record.get(method.confidence_field)
        for kind in ("warnings", "notes"):
            lines = self._record.get(kind, ())
            self.remarks |= dict.fromkeys((line, kind == "warnings") for line in lines)
        if method.why_no_graph:
            self.remarks[method.why_no_graph, False] = None

    def levels(self) -> np.ndarray:
        return self._levels

    def confidence(self) -> float | None:
        return self._confidence

    def file_of(self, name: str) -> bytes | None:
        return png(self.levels()) if name == "saliency" else None

    @cached_property
    def _levels(self) -> np.ndarray:
        name = self.opened.name
        if self._run is None:
            if not (file := pair_up([name], self._method.maps).get(name)):
                raise InputError(f"{self._method.place} has no map of this scene.")
        elif not self._record:
            raise InputError(f"{self._run.place} does not have this scene.")
        elif self._record["status"] != "done":
            raise InputError(f"{self._record['status']} in the run: {self._record['why']}")
        else:
            is_whole_run = self._method.place.path == self._run.place.path
            folder = self._run.place / "maps" if is_whole_run else self._method.place
            file = (folder / f"{name}.png").stat()
        (levels,) = map_frames(file, "map")
        return np.asarray(levels)[..., 0]

    @property
    def _disparity(self) -> str:
        return "/".join(filter(None, ("disparity", self._label, f"{self.opened.name}.pfm")))

    def _own(self) -> Iterator[tuple[str, Listed]]:
        yield "saliency", Listed(STORED, "The stored map.")
        if self._record.get("status") == "done":
            for name in self._record.get("kept", ()):
                yield name, Listed(STORED, "As the run kept it.")
            if self._disparity in self._record["files"]:
                yield "full_disparity", Listed(STORED, "As the run wrote it.")

    def _array(self, name: str) -> xr.DataArray:
        if self._run is None or name == "saliency":
            return xr.DataArray(self.levels() / np.float32(255), dims=INPUT_PLANE)
        if name not in self._record["kept"]:
            (values,) = map_frames((self._run.place / self._disparity).stat(), "true_disparity")
            return xr.DataArray(values[..., 0], dims=INPUT_PLANE)
        kept = self._run[self.opened.name]
        swept = [dim for dim in self._run.summary.get("sweeps", {}) if dim in kept.dims]
        at = list(self._run.methods).index(self._label) if swept else 0
        positions = np.unravel_index(at, [kept.sizes[dim] for dim in swept]) if swept else ()
        return kept.isel(dict(zip(swept, positions, strict=True)), drop=True)[name]
