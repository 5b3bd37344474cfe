"""A graph on one scene, as an xarray Dataset of lazy arrays. Each step is a task."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer

from lfgraph.core.cache import Cache
from lfgraph.core.labelled.display import Layout, assembled, layout, shown_step, united
from lfgraph.core.labelled.plain import DIMS, LABELS
from lfgraph.core.logged import logged, plain
from lfgraph.core.steps import Step, dask_tasks, name_of, needed
from lfgraph.core.sweeps import Plans, Programs
from lfgraph.keys.digests import digest
from lfgraph.scenes.scene import Scene


def lazy_dataset(
    programs: Programs,
    scene: Scene,
    shape: tuple[int, int] | None = None,
    cache: Cache | None = None,
) -> xr.Dataset:
    """Each output is one chunk for each of its swept values, with only the tasks that lead to it.

    The attributes say how derived outputs were made, and why others are absent.
    """
    plans = programs.plans(scene)
    within, plan = united(layouts_of(programs, plans), shape), plans.first
    variables = {name: _variable(programs, plans, name, within, cache) for name in within.forms}
    for name, form in within.forms.items():
        variables[name].encoding[DIMS] = plan.nodes[name].dims
        if form.painted_on and not form.swept:
            variables[name].encoding[LABELS] = variables[form.painted_on].data
    return assembled(variables, within, swept_values(programs)).assign_attrs(
        scene=scene.name,
        derived="; ".join(f"{name}: {how}" for name, how in plan.derived().items()),
        absent="; ".join(f"{name}: {plan.why_absent(name)}" for name in plan.absent),
    )


def layouts_of(programs: Programs, plans: Plans) -> list[Layout]:
    """One for each combination of swept values, since those may change a length."""
    first, *others = (layout(plans[c], program.nodes) for c, program in programs.programs.items())
    forms = {
        name: form._replace(swept=plans.swept_dims(name)) for name, form in first.forms.items()
    }
    return [first._replace(forms=forms), *others]


def swept_values(programs: Programs) -> dict[str, Any]:
    coords = {}
    for dim, sweep in programs.sweeps.items():
        are_numbers = all(isinstance(value, int | float | np.number) for value in sweep.values)
        coords[dim] = (
            np.fromiter(sweep.values, object) if not are_numbers else np.array(sweep.values)
        )
    return coords


def _variable(
    programs: Programs, plans: Plans, name: str, within: Layout, cache: Cache | None
) -> xr.Variable:
    form, shape = within.forms[name], within.shape(name)
    lengths = [len(programs.sweeps[dim].values) for dim in form.swept]
    steps = {
        at: shown_step(plans.at(dict(zip(form.swept, at, strict=True))), name, within)
        for at in np.ndindex(*lengths)
    }
    key = f"{name}-{digest(repr(([step.key for step in steps.values()], lengths, cache)))}"
    chunks = {(key, *at, *[0] * len(shape)): step for at, step in steps.items()}
    resources = plans.first.program.resources
    asked = {"resources": partial(_resources_of, resources)} if resources else None
    layer = MaterializedLayer(_Tasks(plans.first.steps, chunks, cache), asked)
    sizes = (*((1,) * length for length in lengths), *((side,) for side in shape))
    meta = np.empty((0,) * len(sizes), form.dtype)
    array = da.Array(HighLevelGraph({key: layer}, {key: set()}), key, sizes, meta=meta)
    return xr.Variable(
        (*form.swept, *form.dims), array, {"description": form.description}, fastpath=True
    )


class _Tasks(Mapping[Any, Any]):
    """A variable's tasks, built when it is first computed, from what the cache then holds."""

    def __init__(
        self, steps: Mapping[str, Step], chunks: Mapping[Any, Step], cache: Cache | None
    ) -> None:
        self._steps, self._chunks, self._cache = steps, chunks, cache

    @cached_property
    def _tasks(self) -> dict[Any, Any]:
        keys = [key for step in self._chunks.values() for key in step.inputs]
        last = [
            replace(
                step,
                key=key,
                function=partial(_chunk, step.function, len(key) - 1, self._cache is not None),
            )
            for key, step in self._chunks.items()
        ]
        if self._cache is None:
            return dask_tasks([*needed(self._steps, keys).values(), *last])
        # These give outcomes, and may have lost their inputs, so they need keys of their own.
        steps, names = logged(self._steps, keys, self._cache), {}  # type: ignore[var-annotated]
        for key, step in steps.items():
            inputs = [names[earlier] for earlier in step.inputs]
            names[key] = f"{name_of(key)}-{digest(repr((key, inputs, self._cache)))}"
        return dask_tasks(
            replace(
                step, key=names.get(step.key, step.key), inputs=tuple(names[k] for k in step.inputs)
            )
            for step in (*steps.values(), *last)
        )

    def __getitem__(self, key: Any) -> Any:
        return self._tasks[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._tasks)

    def __len__(self) -> int:
        return len(self._tasks)

    def __reduce__(self) -> Any:
        return dict, (self._tasks,)


def _chunk(show: Any, dims: int, are_outcomes: bool, *values: Any) -> np.ndarray:
    shown = show(*(map(plain, values) if are_outcomes else values))
    return shown[(None,) * (dims - shown.ndim) or ...]


def _resources_of(resources: Mapping[str, Mapping[str, float]], key: Any) -> Mapping[str, float]:
    return resources.get(name_of(key), {}) if isinstance(key, str) else {}
