"""A plan as an xarray Dataset of lazy arrays."""

from dataclasses import replace
from typing import Any

import dask.array as da
import xarray as xr

from lfgraph.core.plan import Plan
from lfgraph.core.present import shown
from lfgraph.core.steps import dask_tasks, needed


def lazy_dataset(plan: Plan) -> xr.Dataset:
    """Each output is one chunk, and carries only the tasks that lead to it.

    The attributes say how derived outputs were made, and why others are absent.
    """
    variables = {name: _variable(plan, name) for name in plan.program.nodes if plan.has(name)}
    attrs = {
        "scene": plan.scene.name,
        "derived": "; ".join(f"{name}: {how}" for name, how in plan.derived().items()),
        "absent": "; ".join(f"{name}: {plan.why_absent(name)}" for name in plan.absent),
    }
    return xr.Dataset(variables, coords=plan.members, attrs=attrs)


def _variable(plan: Plan, name: str) -> xr.Variable:
    step, sizes, dtype = shown(plan, name)
    chunk: Any = (step.key, *[0] * len(sizes))
    tasks = dask_tasks([*needed(plan.steps, step.inputs).values(), replace(step, key=chunk)])
    array = da.Array(tasks, step.key, tuple((length,) for length in sizes.values()), dtype)
    return xr.Variable(tuple(sizes), array, {"description": plan.nodes[name].summary})
