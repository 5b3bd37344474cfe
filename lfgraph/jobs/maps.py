"""The main job: a graph's map for every scene of a data set."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from lfgraph.core.cache import CacheLike
from lfgraph.core.graph import Graph
from lfgraph.core.labelled.display import Layout, assembled, layout, shown_step
from lfgraph.core.plan import Plan
from lfgraph.core.program import Program
from lfgraph.core.steps import Step
from lfgraph.engine.cluster import Cluster, chosen_cluster
from lfgraph.engine.job import Delivery, Work
from lfgraph.engine.runner import RunSummary, caller_restored, run_job
from lfgraph.errors import GraphError, LfgraphError, unknown
from lfgraph.files.place import PathLike, Place
from lfgraph.io.search import Inputs, open_dataset
from lfgraph.io.store import zarr_location
from lfgraph.jobs import products
from lfgraph.keys.digests import digest
from lfgraph.keys.sources import module_digest
from lfgraph.recipes.recipe import Recipe, as_recipe
from lfgraph.scenes.scene import WORKING_SIZE, Scene

if TYPE_CHECKING:
    from distributed import Client


@caller_restored()
def run_dataset(
    graph: Graph | Recipe | str,
    inputs: Inputs,
    out: PathLike,
    *,
    size: int = WORKING_SIZE,
    keep: Iterable[str] = (),
    write: Iterable[str] = (),
    cache: CacheLike = None,
    force: bool = False,
    progress: bool = True,
    cluster: Cluster | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    scheduler_file: PathLike | None = None,
    client: "Client | None" = None,
    shard: tuple[int, int] | None = None,
    timeout: float | None = None,
) -> RunSummary:
    """Write the map of every scene that is new or has changed, as `lfgraph run` does.

    Parameters
    ----------
    graph : Graph or str
        A graph, the name of a built-in one, or "file.py:function".
    inputs : path, Scene, DataSet, or a list of paths and scenes
        Anything that `open_dataset` takes or gives.
    out : path or URL
        It gets `maps/<scene>.png`, in 8 bits at the input's size, and `run.json`.
    size : int
        The working size: the long side is scaled down to this many pixels.
    keep : list of str
        Outputs to store in `out/arrays`, for `open_run`.
    write : list of str
        Further pictures to write: "mask", "cutout" or "overlay".
    cache : Cache, path or True, optional
        Keep every node's output, so that after an edit only what follows it runs again.
    force : bool
        Compute everything again, and replace the results of other settings.
    progress : bool
        Print the progress to standard error.
    cluster : Cluster, optional
        Where the scenes run. By default, on a local cluster that fits this machine.
    workers, scheduler, scheduler_file, client, shard, timeout : optional
        The fields of `Cluster`, for short.

    Returns
    -------
    RunSummary
        A scene that fails is recorded there, and does not raise.

    Examples
    --------
    >>> scene = lfgraph.demo_scene(side=64, grid=3)
    >>> lfgraph.run_dataset("multicue", scene, "out", keep=["depth"], client=client).computed
    ['demo']
    >>> list(lfgraph.open_run("out")["demo"])
    ['depth', 'saliency']
    """
    graph, recipe = as_recipe(graph)
    job = MapJob.of(graph, size, _names(keep), _names(write))
    return run_job(
        job,
        open_dataset(inputs),
        out,
        chosen_cluster(cluster, workers, scheduler, scheduler_file, client, shard, timeout),
        force=force,
        progress=progress,
        cache=cache,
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
        kept = [name for name in wanted if plan.has(name)]
        within = layout(plan, kept)
        shown = [shown_step(plan, name, within) for name in within.forms]
        if kept:
            inputs = tuple(step.key for step in shown)
            made["arrays"] = Step(
                f"write_arrays-{digest(inputs)}", partial(_keep, scene.name, within), inputs
            )
        more = (*shown, *made.values())
        steps = plan.steps | {step.key: step for step in more}
        about |= {"written": kinds, "kept": kept}
        return Work(steps, {name: step.key for name, step in made.items()}, about)


def _draw(
    kind: str, name: str, shape: tuple[int, int], saliency: np.ndarray, *picture: np.ndarray
) -> Delivery:
    path = f"{products.FOLDERS[kind]}/{name}.png"
    return Delivery({path: products.render(kind, saliency, shape, *picture)})


def _keep(name: str, within: Layout, *values: np.ndarray) -> Delivery:
    def store(place: Place) -> None:
        import xarray as xr

        arrays = zip(within.forms.items(), values, strict=True)
        variables = {output: xr.Variable(form.dims, array) for (output, form), array in arrays}
        assembled(variables, within).to_zarr(**zarr_location(place), zarr_format=3)

    return Delivery({f"arrays/{name}.zarr": store})
