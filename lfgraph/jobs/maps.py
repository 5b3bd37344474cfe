"""The main job: compute a graph's saliency map for every scene of a data set."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from lfgraph.core.cache import CacheLike
from lfgraph.core.graph import Graph, as_json
from lfgraph.core.labelled.schema import Schema, assembled, schemas_of, shown_steps, united
from lfgraph.core.notes import note
from lfgraph.core.plan import Plan
from lfgraph.core.program import Program
from lfgraph.core.steps import Step
from lfgraph.core.sweeps import Plans, Programs
from lfgraph.engine.cluster import Cluster, chosen_cluster
from lfgraph.engine.job import SceneFiles, Work
from lfgraph.engine.runner import RunSummary, caller_restored, run_job
from lfgraph.errors import GraphError
from lfgraph.files.place import PathLike, Place
from lfgraph.graphs.products import with_products
from lfgraph.io.formats.zarr_arrays import NewStore
from lfgraph.io.search import Inputs, open_dataset
from lfgraph.jobs.products import PRODUCTS, Product, check_writable_kinds, object_list, writable
from lfgraph.keys.digests import digest
from lfgraph.recipes.recipe import Recipe, as_recipe
from lfgraph.results.folder import RunFolder, method_names
from lfgraph.results.lock import remembered_outputs
from lfgraph.scenes.pairing import shortest_endings
from lfgraph.scenes.roles import PICTURES
from lfgraph.scenes.scene import WORKING_SIZE, Scene

if TYPE_CHECKING:
    from distributed import Client

LONGEST_NAME = 200  # in bytes, of a method's folder


@caller_restored()
def run_dataset(
    graph: Graph | Recipe | str,
    inputs: Inputs,
    out: PathLike,
    *,
    size: int = WORKING_SIZE,
    keep: Iterable[str] = (),
    write: Iterable[str] = (),
    sweep: Mapping[str, Iterable[object]] | None = None,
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
        The folder for `maps/<scene>.png`, in 8 bits at the input's size, and `run.json`.
    size : int
        The working size: the long side is scaled down to this many pixels.
    keep : list of str
        Outputs to store in `out/arrays`, for `open_run`. The folder remembers these and `write`.
    write : list of str
        Further pictures to write: a product such as "mask", "cutout", "overlay" or "views", or any
        picture-shaped output. A scene that lacks what one of them needs gets a warning.
    sweep : dict, optional
        For "node.parameter", the values to try, as by `Graph.sweep`. Each combination of values
        is a method of its own, in `maps/<parameter>=<value>/`.
    cache : Cache, path or True, optional
        Keep every node's output, so that after an edit only what follows it runs again.
    force : bool
        Compute everything again, and replace the results of other settings.
    progress : bool
        Print the progress to standard error.
    cluster : Cluster, optional
        Where the scenes run. By default, on a local cluster that fits this machine.
    workers, scheduler, scheduler_file, client, shard, timeout : optional
        Shorthand for the fields of `Cluster`.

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
    for setting, values in (sweep or {}).items():
        node, _, parameter = setting.partition(".")
        graph = graph.sweep(node, **{parameter: values})
    folder = RunFolder(Place.at(out))
    job = MapJob.of(graph, size, _names(keep), _names(write)).with_outputs_of(folder)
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
        outputs=job.outputs,
    )
    if summary.computed and (idle := _cues_of_no_scene(folder)):
        note(
            f"the run went without these cues, as no scene has their input: {', '.join(idle)}",
            warning=True,
        )
    return summary


def _cues_of_no_scene(folder: RunFolder) -> list[str]:
    idle = None
    for record in folder.records():
        if "absent_cues" in record.found:
            absent = set(record.found["absent_cues"])
            idle = absent if idle is None else idle & absent
            if not idle:
                break
    return sorted(idle or ())


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def about_plan(plan: Plan) -> dict[str, Any]:
    """Which cues a scene has, and what was derived, for its record."""
    cues = plan.members.get("cue")
    if cues is None:
        has_depth = "depth" in plan.nodes and plan.nodes["depth"].label != "no_depth"
        cues = ["color", "depth"] if has_depth else ["color"]
    lacking = plan.program.groups.get("cue", {}).items()
    absent = {cue: plan.why_absent(name) for cue, name in lacking if name in plan.absent}
    return {"cues": cues, "absent_cues": absent, "derived": plan.derived()}


@dataclass(frozen=True)
class MapJob:
    """The job of `run`. The map, each further picture and the kept arrays are separate products."""

    setup: Mapping[str, Any]
    swept: Programs
    products: Mapping[str, Product]
    keep: tuple[str, ...]
    write: tuple[str, ...]
    details: None = None

    @classmethod
    def of(cls, graph: Graph, size: int, keep: tuple[str, ...], write: tuple[str, ...]) -> "MapJob":
        graph = with_products(graph)
        graph.require(keep)
        check_writable_kinds(graph, write)
        setup: dict[str, Any] = {"job": "run", "size": size, "graph": graph.describe()}
        if graph.sweeps:
            setup["sweeps"] = {dim: as_json(sweep) for dim, sweep in graph.sweeps.items()}
            setup["methods"] = _folders_of(setup["sweeps"])
        return cls(setup, graph.programs(size), writable(graph), keep, write)

    @property
    def programs(self) -> list[Program]:
        return list(self.swept.programs.values())

    @property
    def outputs(self) -> list[str]:
        """What it keeps and writes beside the map, in the words of the command line."""
        written = (f"write {kind}" for kind in self.write if kind != "map")
        return sorted({*(f"keep {name}" for name in self.keep), *written})

    def with_outputs_of(self, folder: RunFolder) -> "MapJob":
        """The job with what earlier runs into a folder kept and wrote, if its graph has that."""
        keep, write = list(self.keep), list(self.write)
        for output in remembered_outputs(folder, self.outputs):
            verb, _, name = output.partition(" ")
            if verb == "keep" and name in self.programs[0].nodes:
                keep.append(name)
            elif verb == "write" and name in self.products:
                write.append(name)
        return replace(self, keep=tuple(keep), write=tuple(write))

    def entries(self, scenes: Iterable[str]) -> list[str]:
        folders = [self.products[kind].folder for kind in ("map", *self.write)]
        return [*folders, "arrays"] if self.keep else folders

    def work(self, scene: Scene, record: Mapping[str, Any]) -> Work:
        """Plan a scene, including whatever an earlier run kept or wrote of it."""
        plans = self.swept.plans(scene, is_lazy=False)
        plan = plans.first
        plan.key("saliency")
        about = about_plan(plan)
        earlier = self.products.keys() & record.get("written", ())
        kinds = ["map", *sorted({*self.write, *earlier} - {"map"})]
        products = {kind: self.products[kind] for kind in kinds}
        products |= {k: p for k, p in PRODUCTS.items() if p.recorded_with in kinds}
        # The list of objects needs depth. If the map does not, the list is made only on request.
        # Sizes in metres need the full disparity, so a run that writes only maps has none.
        in_metres = bool({"objects", "cutout", "cloud", "xyz"} & {*kinds}) and plan.has("surfaces")
        is_asked = in_metres or "objects" in kinds
        if is_asked or "depth" in plan.ancestors("saliency") or not plan.has("depth"):
            products["object_list"] = object_list(plan.has("depth"), in_metres)
        made = {
            f"{kind} {method}".strip(): _product_step(plans[at], kind, product, method)
            for at, method in zip(self.swept.programs, method_names(self.setup), strict=True)
            for kind, product in products.items()
        }
        wanted = sorted({*self.keep, *record.get("kept", ())} & plan.program.nodes.keys())
        kept = [name for name in wanted if plan.has(name)]
        shown = _keeping_steps(plans, kept) if kept else []
        made |= {"arrays": shown[-1]} if kept else {}
        steps = plan.steps | {step.key: step for step in (*shown, *made.values())}
        keys = {name: step.key for name, step in made.items()}
        return Work(steps, keys, about | {"written": kinds, "kept": kept}, plan.idle_replacements())


def _folders_of(sweeps: Mapping[str, Any]) -> list[str]:
    """A folder's name for each combination of swept values.

    Of an absolute path, only the end that tells it from the others is used, so that the name stays
    when the file is moved.
    """
    short = {}
    for dim, (node, parameter, values) in sweeps.items():
        endings = shortest_endings(value for value in values if os.path.isabs(str(value)))
        short[dim] = (node, parameter, [endings.get(str(value), value) for value in values])
    names = [
        name if len(name.encode()) <= LONGEST_NAME else f"{name[:50]}_{digest(name)[:8]}"
        for name in method_names({"sweeps": short})
    ]
    if len({name.lower() for name in names}) < len(names):
        raise GraphError("the swept values must differ in a way that can name a folder.")
    return names


def _product_step(plan: Plan, kind: str, product: Product, method: str) -> Step:
    product = product.within(plan)
    for output in product.outputs:
        if not plan.has(output):
            why = plan.why_absent(output) if output in plan.absent else "is not in the graph"
            skip = partial(_not_made, product, why)
            return Step(f"write_{kind}-{digest(why)}", skip, definition=(why,))
    inputs = tuple(map(plan.key, product.outputs))
    shapes = repr(
        [frames.shape for frames in map(plan.scene.frames.get, sorted(PICTURES)) if frames]
    )
    key = f"write_{kind}-{digest(inputs, shapes, method)}"
    encode = partial(_made, _headers_of(plan.scene), kind, product, method)
    return Step(key, encode, inputs, definition=(shapes, method))


def _headers_of(scene: Scene) -> Scene:
    """The scene without its readers, which would carry an array's pixels into every task."""
    frames = {role: replace(own, reader=cast(Any, None)) for role, own in scene.frames.items()}
    return replace(scene, frames=frames)


def _made(scene: Scene, kind: str, product: Product, method: str, *values: Any) -> SceneFiles:
    made = product.encode(scene, *values)
    if not product.folder:
        field = "objects" if kind == "object_list" else kind
        return SceneFiles(values={f"{field} {method}".strip(): made})
    start = "/".join(filter(None, (product.folder, method, scene.name)))
    return SceneFiles({start + ending: data for ending, data in made.items()})


def _not_made(product: Product, why: str) -> SceneFiles:
    if product.folder:
        note(f"nothing was written, since it {why}", warning=True)
    return SceneFiles()


def _keeping_steps(plans: Plans, names: list[str]) -> list[Step]:
    """The steps that lay out some outputs as `bind` does, followed by one that stores them."""
    whole = united(schemas_of(plans, names))
    steps = [
        replace(step, definition=(repr(whole.placement(name, plans.first.members)),))
        for name in whole.specs
        for step in shown_steps(plans, name, whole).values()
    ]
    inputs = tuple(step.key for step in steps)
    store = partial(
        _keep,
        plans.first.scene.name,
        whole,
        {k: plans.lengths(spec.swept) for k, spec in whole.specs.items()},
    )
    return [*steps, Step(f"write_arrays-{digest(inputs)}", store, inputs, definition=())]


def _keep(scene: str, whole: Schema, swept: dict[str, Any], *values: np.ndarray) -> SceneFiles:
    def store(place: Place) -> None:
        import xarray as xr

        variables, remaining = {}, iter(values)
        for name, spec in whole.specs.items():
            lengths = swept[name]
            parts = [next(remaining) for _ in np.ndindex(*lengths)]
            array = np.reshape(parts, (*lengths, *whole.shape(name))) if lengths else parts[0]
            variables[name] = xr.Variable((*spec.swept, *spec.dims), array, spec.attrs)
        new = NewStore(place)
        assembled(variables, whole).to_zarr(new.store, zarr_format=3, consolidated=False)
        new.finish()
        if not (group := place.parent / "zarr.json").exists():  # for `xarray.open_datatree`
            group.write(b'{"zarr_format": 3, "node_type": "group", "attributes": {}}')

    return SceneFiles({f"arrays/{scene}.zarr": store})
