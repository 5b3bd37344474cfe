"""A graph on one scene, as an xarray Dataset of lazy arrays. Each step is a task."""

import uuid
from collections import UserDict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.highlevelgraph import HighLevelGraph

from lfgraph.core.cache import Cache
from lfgraph.core.execution import Outcome, as_layer, as_tasks, logged
from lfgraph.core.labelled.plain import LABELS, NUMBERED_BY, OWN_DIMS
from lfgraph.core.labelled.schema import Schema, assembled, schemas_of, shown_steps, united
from lfgraph.core.steps import Step
from lfgraph.core.sweeps import Plans, Programs
from lfgraph.keys.digests import digest
from lfgraph.scenes.scene import Scene


def lazy_dataset(
    programs: Programs,
    scene: Scene,
    shape: tuple[int, int] | None = None,
    cache: Cache | None = None,
    own: Cache | None = None,
    names: Iterable[str] | None = None,
) -> xr.Dataset:
    """Build the lazy Dataset of a graph's outputs on one scene.

    Each output is one chunk for each of its swept values, with only the tasks that lead to it.
    The attributes say how derived outputs were made, and why others are absent. `own` holds
    outputs that the caller has computed already.
    """
    plans = programs.plans(scene)
    whole, plan = united(schemas_of(plans, names), shape), plans.first
    # What follows an impure node gets new keys in each call, so a cluster never serves it again.
    tasks = partial(_Tasks, plan.steps, (cache, own), uuid.uuid4().hex)
    variables = {name: _variable(plans, name, whole, tasks) for name in whole.specs}
    for name, spec in whole.specs.items():
        variables[name].encoding[OWN_DIMS] = plan.nodes[name].dims
        variables[name].encoding[NUMBERED_BY] = plan.program.ragged
        if spec.painted_on in variables and not spec.swept:
            variables[name].encoding[LABELS] = variables[spec.painted_on].data
    return assembled(variables, whole, programs.coords).assign_attrs(
        scene=scene.name,
        derived="; ".join(f"{name}: {how}" for name, how in plan.derived().items()),
        absent="; ".join(f"{name}: {plan.why_absent(name)}" for name in plan.absent),
    )


def _variable(
    plans: Plans, name: str, whole: Schema, tasks: Callable[..., "_Tasks"]
) -> xr.Variable:
    spec, shape = whole.specs[name], whole.shape(name)
    lengths = plans.lengths(spec.swept)
    steps = shown_steps(plans, name, whole)
    own = tasks(name, {(*at, *[0] * len(shape)): step for at, step in steps.items()})
    graph = HighLevelGraph(
        {own.key: as_layer(own, plans.first.program.resources)}, {own.key: set()}
    )
    sizes = (*((1,) * length for length in lengths), *((side,) for side in shape))
    array = da.Array(graph, own.key, sizes, meta=np.empty((0,) * len(sizes), spec.shown_dtype))
    return xr.Variable((*spec.swept, *spec.dims), array, spec.attrs, fastpath=True)


class _Tasks(UserDict[Any, Any]):
    """A variable's tasks, built when it is first computed, from what the caches then hold."""

    def __init__(
        self,
        steps: Mapping[str, Step],
        caches: tuple[Cache | None, Cache | None],
        unique: str,
        name: str,
        chunks: Mapping[tuple[int, ...], Step],
    ) -> None:
        self._steps, self._caches, self._unique, self._chunks = steps, caches, unique, chunks
        self._inputs = [key for step in chunks.values() for key in step.inputs]
        tokens = [self._token(steps[key]) for key in self._inputs]
        self.key = f"{name}-{digest(repr((tokens, [(k, s.key) for k, s in chunks.items()])))}"

    def _token(self, step: Step) -> Any:
        return self._caches if step.is_pure else self._unique

    @cached_property
    def data(self) -> dict[Any, Any]:  # type: ignore[override]
        last = (
            replace(step, key=(self.key, *at), function=partial(_chunk, step.function, len(at)))  # type: ignore[arg-type]
            for at, step in self._chunks.items()
        )
        earlier = logged(self._steps, self._inputs, *self._caches).values()
        return as_tasks([*earlier, *last], self._token)

    def __reduce__(self) -> Any:
        return dict, (self.data,)


def _chunk(show: Callable[..., np.ndarray], dims: int, *outcomes: Outcome) -> np.ndarray:
    shown = show(*(outcome.value for outcome in outcomes))
    return shown.reshape((1,) * (dims - shown.ndim) + shown.shape)
