"""The main job: a graph's map for every scene of a data set."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lfgraph.core.digests import digest
from lfgraph.core.errors import GraphError, LfgraphError, unknown
from lfgraph.core.graph import Graph
from lfgraph.core.place import PathLike, Place
from lfgraph.core.plan import Plan
from lfgraph.core.present import shown
from lfgraph.core.program import Program
from lfgraph.core.scene import WORKING_SIZE, Scene
from lfgraph.core.sources import module_digest
from lfgraph.core.steps import Step
from lfgraph.graphs.recipe import Recipe, as_recipe
from lfgraph.io.dataset import Inputs, open_dataset
from lfgraph.io.store import zarr_location
from lfgraph.run import products
from lfgraph.run.cluster import Cluster
from lfgraph.run.job import Delivery, Work
from lfgraph.run.runner import RunSummary, caller_restored, run_job


@caller_restored()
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
) -> RunSummary:
    """Write `out/maps/<scene>.png` for each scene that is new or has changed, and `out/run.json`.

    `inputs` is anything that `open_dataset` takes or gives. `keep` names outputs to store in
    `out/arrays`; `write` may hold "mask", "cutout" and "overlay". Further keywords, such as
    `workers` or `client`, are those of `Cluster`. A scene that fails is recorded, not raised.
    """
    graph, recipe = as_recipe(graph)
    job = MapJob.of(graph, size, _names(keep), _names(write))
    return run_job(
        job,
        open_dataset(inputs),
        out,
        Cluster(**cluster),
        force=force,
        progress=progress,
        reads=recipe.files if recipe else (),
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
    lacking = plan.program.groups.get("cue", {}).items()
    absent = {cue: plan.why_absent(name) for cue, name in lacking if name in plan.absent}
    return {"cues": cues, "absent_cues": absent, "derived": plan.derived()}


@dataclass(frozen=True)
class MapJob:
    """The map, and each thing that is written or kept beside it, as a product of its own."""

    setup: Mapping[str, Any]
    program: Program
    keep: tuple[str, ...]
    write: tuple[str, ...]
    details: str  # the digest of the code that turns arrays into files

    @classmethod
    def of(cls, graph: Graph, size: int, keep: tuple[str, ...], write: tuple[str, ...]) -> "MapJob":
        graph.require(["saliency", *keep])
        if len(graph.nodes["saliency"][0].dims) != 2:
            raise GraphError("saliency must have dims (input_y, input_x), or (y, x).")
        for kind in set(write) - products.FOLDERS.keys():
            raise LfgraphError(unknown("thing to write", kind, products.FOLDERS))
        setup = {"job": "run", "size": size, "graph": graph.describe()}
        return cls(setup, graph.compile(), keep, write, module_digest(products.__name__))

    @property
    def programs(self) -> list[Program]:
        return [self.program]

    def entries(self, scenes: Iterable[str]) -> list[str]:
        return [
            "maps",
            *(products.FOLDERS[kind] for kind in self.write),
            *["arrays"] * bool(self.keep),
        ]

    def work(self, scene: Scene, record: Mapping[str, Any]) -> Work:
        """What an earlier run kept or wrote of this scene is kept and written again."""
        plan = Plan(self.program, scene, self.setup["size"])
        saliency = plan.key("saliency")
        about, made = about_plan(plan), {}
        kinds = list(dict.fromkeys(["map", *sorted({*self.write, *record.get("written", ())})]))
        for kind in kinds:
            inputs = (saliency, *([plan.key("picture")] if kind in products.NEED_PICTURE else []))
            draw = partial(_draw, kind, scene.name, scene.input_shape)
            made[kind] = Step(
                f"write_{kind}-{digest(inputs, scene.input_shape, self.details)}", draw, inputs
            )

        wanted = sorted({*self.keep, *record.get("kept", ())} & self.program.nodes.keys())
        kept = {name: shown(plan, name) for name in wanted if plan.has(name)}
        if kept:
            inputs = tuple(view.step.key for view in kept.values())
            dims = {name: tuple(view.sizes) for name, view in kept.items()}
            store = partial(_keep, scene.name, dims, plan.members)
            made["arrays"] = Step(f"write_arrays-{digest(inputs, dims)}", store, inputs)
        more = (*(view.step for view in kept.values()), *made.values())
        steps = plan.steps | {step.key: step for step in more}
        about |= {"written": kinds, "kept": list(kept)}
        return Work(steps, {name: step.key for name, step in made.items()}, about)


def _draw(
    kind: str, name: str, shape: tuple[int, int], saliency: np.ndarray, *picture: np.ndarray
) -> Delivery:
    path = f"{products.FOLDERS[kind]}/{name}.png"
    return Delivery({path: products.render(kind, saliency, shape, *picture)})


def _keep(
    name: str, dims: dict[str, tuple[str, ...]], members: dict[str, list[str]], *values: np.ndarray
) -> Delivery:
    variables = {
        output: (axes, array) for (output, axes), array in zip(dims.items(), values, strict=True)
    }
    return Delivery({f"arrays/{name}.zarr": partial(_store, variables, members)})


def _store(variables: dict[str, Any], members: dict[str, list[str]], place: Place) -> None:
    import xarray as xr

    dataset = xr.Dataset(variables)
    labels = {dim: np.array(names, object) for dim, names in members.items() if dim in dataset.dims}
    dataset.assign_coords(labels).to_zarr(**zarr_location(place), zarr_format=3)
