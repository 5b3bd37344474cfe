"""The main job: a graph's map for every scene of a data set."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from lfgraph.core.code import digest
from lfgraph.core.errors import GraphError, LfgraphError, unknown
from lfgraph.core.graph import Graph
from lfgraph.core.node import Node
from lfgraph.core.plan import Plan
from lfgraph.core.portable import Portable
from lfgraph.core.present import shown
from lfgraph.core.scene import WORKING_SIZE, Scene
from lfgraph.core.steps import Step, needed
from lfgraph.graphs.recipe import Recipe, as_recipe
from lfgraph.io.dataset import Inputs, open_dataset
from lfgraph.io.place import PathLike, Place
from lfgraph.io.store import publishing, zarr_location
from lfgraph.run import products
from lfgraph.run.cluster import Cluster
from lfgraph.run.job import Delivery, Product, Work
from lfgraph.run.runner import Tally, run_job


def run_dataset(
    graph: Graph | Recipe | str,
    inputs: Inputs,
    out: PathLike,
    *,
    size: int = WORKING_SIZE,
    keep: Iterable[str] = (),
    write: Iterable[str] = (),
    force: bool = False,
    progress: bool = True,
    **cluster: Any,
) -> Tally:
    """Write `out/maps/<scene>.png` for each scene that is new or has changed, and `out/run.json`.

    `inputs` is anything that `open_dataset` takes or gives. `keep` names outputs to store in
    `out/arrays`; `write` may hold "mask", "cutout" and "overlay". Further keywords, such as
    `workers` or `client`, are those of `Cluster`. A scene that fails is recorded, not raised.
    """
    graph, recipe = as_recipe(graph)
    job = MapJob(graph, size, _names(keep), _names(write))
    return run_job(
        job,
        open_dataset(inputs),
        out,
        Cluster(**cluster),
        force=force,
        progress=progress,
        about={"recipe": recipe and recipe.describe()},
    )


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def about_plan(plan: Plan) -> dict[str, Any]:
    """Which cues a scene has, and what was derived, for its record."""
    cues = plan.members.get("cue")
    if cues is None:
        has_depth = "depth" in plan.nodes and plan.nodes["depth"].label != "no_depth"
        cues = ["color", *["depth"] * has_depth]
    lacking = plan.graph.groups.get("cue", {}).items()
    absent = {cue: plan.why_absent(name) for cue, name in lacking if name in plan.absent}
    return {"cues": cues, "absent_cues": absent, "derived": plan.derived()}


@dataclass(frozen=True)
class MapJob:
    graph: Graph
    size: int
    keep: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    compiled: dict[Node, Portable] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.graph.require(["saliency", *self.keep])
        if len(self.graph.nodes["saliency"][0].dims) != 2:
            raise GraphError("saliency must have dims (input_y, input_x), or (y, x).")
        for kind in set(self.write) - products.FOLDERS.keys():
            raise LfgraphError(unknown("thing to write", kind, products.FOLDERS))

    @property
    def setup(self) -> dict[str, Any]:
        return {"job": "run", "size": self.size, "graph": self.graph.describe()}

    def work(self, scene: Scene, record: Mapping[str, Any]) -> Work:
        """What an earlier run kept or wrote of this scene is kept and written again."""
        plan = Plan(self.graph, scene, self.size, self.compiled)
        saliency = plan.key("saliency")
        about = about_plan(plan)
        kinds = sorted({"map", *self.write, *record.get("written", ())})
        picture = [plan.key("picture")] if products.NEED_PICTURE & set(kinds) else []
        wanted = sorted({*self.keep, *record.get("kept", ())})
        kept = {name: shown(plan, name) for name in wanted if name in self.graph and plan.has(name)}

        keys = {kind: digest(saliency, picture[: kind in products.NEED_PICTURE]) for kind in kinds}
        keys |= {f"keep {name}": view.step.key for name, view in kept.items()}
        steps = plan.steps | {view.step.key: view.step for view in kept.values()}
        inputs = (saliency, *picture, *(view.step.key for view in kept.values()))
        dims = {name: tuple(view.sizes) for name, view in kept.items()}
        finish = partial(_finish, scene.name, scene.input_shape, kinds, dims, plan.members)
        about |= {"written": kinds, "kept": list(kept)}
        return Work(
            needed(steps, inputs), Step(f"write-{digest(keys)}", finish, inputs), keys, about
        )


def _finish(
    name: str,
    shape: tuple[int, int],
    kinds: list[str],
    dims: dict[str, tuple[str, ...]],
    members: dict[str, list[str]],
    saliency: np.ndarray,
    *values: np.ndarray,
) -> Delivery:
    picture = values[0] if len(values) > len(dims) else None
    made: dict[str, Product] = {
        f"{products.FOLDERS[kind]}/{name}.png": products.render(kind, saliency, shape, picture)
        for kind in kinds
    }
    if dims:
        arrays = zip(dims.items(), values[-len(dims) :], strict=True)
        variables = {output: (axes, array) for (output, axes), array in arrays}
        made[f"arrays/{name}.zarr"] = partial(_store, variables, members)
    return Delivery(made)


def _store(variables: dict[str, Any], members: dict[str, list[str]], place: Place) -> None:
    import xarray as xr

    dataset = xr.Dataset(variables)
    labels = {dim: np.array(names, object) for dim, names in members.items() if dim in dataset.dims}
    with publishing(place) as staged:
        dataset.assign_coords(labels).to_zarr(**zarr_location(staged), zarr_format=3)
