"""A graph on one scene, as an xarray Dataset of lazy arrays."""

from dataclasses import replace
from typing import Any

import dask.array as da
import xarray as xr

from lfgraph.core.labelled.display import Shown, assembled, layout
from lfgraph.core.labelled.plain import DIMS, LABELS
from lfgraph.core.plan import Plan
from lfgraph.core.steps import dask_tasks, needed


def lazy_dataset(plan: Plan) -> xr.Dataset:
    """Each output is one chunk, and carries only the tasks that lead to it.

    The attributes say how derived outputs were made, and why others are absent.
    """
    shown, labels, coords = layout(plan, plan.program.nodes)
    variables = {name: _variable(plan, name, own) for name, own in shown.items()}
    for name, own in shown.items():
        variables[name].encoding[DIMS] = plan.nodes[name].dims
        if own.labels:
            variables[name].encoding[LABELS] = variables[own.labels].data
    return assembled(variables, labels, coords).assign_attrs(
        scene=plan.scene.name,
        derived="; ".join(f"{name}: {how}" for name, how in plan.derived().items()),
        absent="; ".join(f"{name}: {plan.why_absent(name)}" for name in plan.absent),
    )


def _variable(plan: Plan, name: str, shown: Shown) -> xr.Variable:
    step, sizes = shown.step, shown.sizes
    chunk: Any = (step.key, *[0] * len(sizes))
    tasks = dask_tasks([*needed(plan.steps, step.inputs).values(), replace(step, key=chunk)])
    array = da.Array(tasks, step.key, tuple((length,) for length in sizes.values()), shown.dtype)
    return xr.Variable(tuple(sizes), array, {"description": plan.nodes[name].summary})
