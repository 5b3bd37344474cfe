"""The main job: a graph's map for every scene of a data set."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from lfgraph.core.cache import CacheLike
from lfgraph.core.graph import Graph
from lfgraph.core.labelled.display import Layout, assembled, layout, shown_step
from lfgraph.core.notes import note
from lfgraph.core.plan import Plan
from lfgraph.core.program import Program
from lfgraph.core.steps import Step
from lfgraph.engine.cluster import Cluster, chosen_cluster
from lfgraph.engine.job import Delivery, Work
from lfgraph.engine.runner import RunSummary, caller_restored, run_job
from lfgraph.errors import LfgraphError, unknown
from lfgraph.files.place import PathLike, Place
from lfgraph.graphs.products import with_products
from lfgraph.graphs.recipe import Recipe, as_recipe
from lfgraph.io.search import Inputs, open_dataset
from lfgraph.io.store import zarr_location
from lfgraph.jobs import products
from lfgraph.jobs.products import PRODUCTS, Sizes
from lfgraph.keys.digests import digest
from lfgraph.keys.sources import module_digest
from lfgraph.results.folder import RunFolder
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
        Further pictures to write: "mask", "cutout", "overlay", "objects", "views", "refocused" or
        "depth". A scene that lacks what one of them needs gets a warning.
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
    summary = run_job(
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
    if summary.computed and (idle := _cues_of_no_scene(RunFolder(Place.at(out)))):
        note(f"no scene has what these cues need: {', '.join(idle)}", warning=True)
    return summary


def _cues_of_no_scene(folder: RunFolder) -> list[str]:
    absent = ({*record["absent_cues"]} for record in folder.records() if "absent_cues" in record)
    return sorted(reduce(set.intersection, absent, next(absent, set())))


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
        graph = with_products(graph)
        graph.require(keep)
        for kind in set(write) - PRODUCTS.keys():
            raise LfgraphError(unknown("thing to write", kind, PRODUCTS))
        graph.require(output for kind in write for output in PRODUCTS[kind].outputs)
        setup = {"job": "run", "size": size, "graph": graph.describe()}
        return cls(setup, graph.compile(), keep, write, module_digest(products.__name__))

    @property
    def programs(self) -> list[Program]:
        return [self.program]

    def entries(self, scenes: Iterable[str]) -> list[str]:
        return [
            "maps",
            *(PRODUCTS[kind].folder for kind in self.write),
            *["arrays"] * bool(self.keep),
        ]

    def work(self, scene: Scene, record: Mapping[str, Any]) -> Work:
        """What an earlier run kept or wrote of this scene is kept and written again."""
        plan = Plan(self.program, scene, self.setup["size"])
        plan.key("saliency")
        about = about_plan(plan)
        kinds = list(dict.fromkeys(["map", *sorted({*self.write, *record.get("written", ())})]))
        made = {kind: self._written(plan, kind) for kind in kinds}
        made |= self._recorded(plan, kinds)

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

    def _written(self, plan: Plan, kind: str) -> Step:
        scene, product = plan.scene, PRODUCTS[kind]
        for output in product.outputs:
            if not plan.has(output):
                why = plan.why_absent(output) if output in plan.absent else "is not in the graph"
                return Step(f"write_{kind}-{digest(why)}", partial(_not_written, f"it {why}"))
        views = scene.frames["views"].frame_shape[:2] if "views" in scene else scene.input_shape
        sizes, inputs = Sizes(scene.input_shape, views), tuple(map(plan.key, product.outputs))
        key = f"write_{kind}-{digest(inputs, tuple(sizes), self.details)}"
        return Step(key, partial(product.deliver, scene.name, sizes), inputs)

    def _recorded(self, plan: Plan, kinds: list[str]) -> dict[str, Step]:
        """Objects need depth, which is not derived for them unless they are asked for."""
        calls: dict[str, Any] = {
            "confidence": (partial(products.stated, "confidence"), ["confidence"])
        }
        if "objects" in kinds or "depth" in plan.ancestors("saliency") or not plan.has("depth"):
            calls["object_list"] = (products.listed, ["objects", *["depth"] * plan.has("depth")])
        if "refocused" in kinds and plan.has("focus_disparity"):
            calls["focus"] = (partial(products.stated, "focus_disparity"), ["focus_disparity"])
        steps = {}
        for name, (function, outputs) in calls.items():
            inputs = tuple(map(plan.key, outputs))
            steps[name] = Step(f"write_{name}-{digest(inputs, self.details)}", function, inputs)
        return steps


def _not_written(why: str) -> Delivery:
    note(f"nothing was written, since {why}", warning=True)
    return Delivery()


def _keep(name: str, within: Layout, *values: np.ndarray) -> Delivery:
    def store(place: Place) -> None:
        import xarray as xr

        arrays = zip(within.forms.items(), values, strict=True)
        variables = {output: xr.Variable(form.dims, array) for (output, form), array in arrays}
        assembled(variables, within).to_zarr(**zarr_location(place), zarr_format=3)

    return Delivery({f"arrays/{name}.zarr": store})
