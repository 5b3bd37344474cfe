"""Binding a graph to every scene of a data set."""

import threading
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from lfgraph.core.cache import Cache
from lfgraph.core.execution import in_one_call, scene_memory
from lfgraph.core.labelled.many_scenes import TRUTH_VARIABLES, read_truth, stacked, with_truths
from lfgraph.core.labelled.plain import NUMBERED_BY
from lfgraph.core.labelled.schema import Schema, schemas_of, shown_step, united
from lfgraph.core.sweeps import Programs
from lfgraph.errors import InputError, some
from lfgraph.scenes.dataset import Capture, DataSet


def lazy_data_set(
    programs: Programs, scenes: DataSet, shape: tuple[int, int] | None, cache: Cache | None
) -> xr.Dataset:
    whole, schemas, unreadable = survey(programs, scenes, shape)
    openers = [partial(BoundScene, programs, capture, cache) for capture in scenes.captures]
    coords: dict[str, Any] = {"scene": np.array(list(scenes), object), **programs.coords}
    coords["set"] = ("scene", np.array(list(scenes.sets.values()), object))
    program = next(iter(programs.programs.values()))
    dataset = stacked(openers, schemas, whole, coords, program.all_resources)
    for variable in dataset.variables.values():
        variable.encoding[NUMBERED_BY] = program.ragged
    return dataset.assign_attrs(unreadable="; ".join(unreadable))


def survey(
    programs: Programs, scenes: DataSet, shape: tuple[int, int] | None
) -> tuple[Schema, list[Schema | None], list[str]]:
    """Read every scene's headers. Give the common schema, each scene's schema, and the errors."""
    program = next(iter(programs.programs.values()))
    finders = [
        find for choices in program.nodes.values() for n in choices for find in n.files.values()
    ]
    schemas: dict[Any, list[Schema]] = {}
    each: list[Schema | None] = []
    unreadable = []
    for capture in scenes.captures:
        try:
            scene = capture.open()
            # Scenes with equal shapes share a schema, since planning thousands would be slow.
            shapes = tuple((role, frames.shape) for role, frames in scene.frames.items())
            kind = (shapes, scene.grid, tuple(find(scene) is None for find in finders))
            if kind not in schemas:
                own = schemas_of(programs.plans(scene))
                schemas[kind] = [with_truths(one, scene.frames) for one in own]
            each.append(schemas[kind][0])
        except (InputError, OSError) as error:  # it raises again when it is computed
            each.append(None)
            unreadable.append(str(error))
    if not schemas:
        raise InputError(f"no scene can be read: {some(unreadable, 2)}")
    return united([one for own in schemas.values() for one in own], shape), each, unreadable


class BoundScene:
    """One scene's outputs, computed in this thread when they are asked for."""

    def __init__(self, programs: Programs, capture: Capture, cache: Cache | None) -> None:
        self._given, self._scene = (programs, capture, cache), capture.open()
        self._plans, self._lock = programs.plans(self._scene), threading.Lock()
        self._caches = (cache, scene_memory())

    def read(self, name: str, swept: Mapping[str, int], whole: Schema) -> np.ndarray | None:
        with self._lock:  # a second thread would repeat the steps that the first is running
            plan = self._plans.at(swept)
            if name in TRUTH_VARIABLES and name not in plan.program.nodes:
                return read_truth(name, self._scene.frames, whole)
            if not plan.has(name):
                return None
            step = shown_step(plan, name, whole)
            made = in_one_call(plan.steps, step.inputs, *self._caches)
            return step.function(*(outcome.value for outcome in made))

    def __reduce__(self) -> Any:
        return BoundScene, self._given
