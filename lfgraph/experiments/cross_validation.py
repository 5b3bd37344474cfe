"""Cross-validation: fit on all folds but one, and map the scenes of that one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from lfgraph.core.cache import CacheLike, as_cache
from lfgraph.core.graph import Graph, as_json
from lfgraph.core.node import Node
from lfgraph.core.notes import note
from lfgraph.core.plan import Plan
from lfgraph.core.program import Program
from lfgraph.engine.cluster import Cluster, chosen_cluster
from lfgraph.engine.result_keys import content_key, scene_content
from lfgraph.engine.runner import caller_restored, run_job
from lfgraph.errors import GraphError, InputError, some
from lfgraph.experiments.fitting import cache_before
from lfgraph.experiments.fold_fits import ByFunction, Fit, Fitting, Fold, Shared, fitting_of
from lfgraph.experiments.fold_job import FoldJob
from lfgraph.experiments.fold_tasks import Tasks
from lfgraph.experiments.folds import assigned, training_scenes
from lfgraph.experiments.labelled import labelled
from lfgraph.files.place import PathLike, Place
from lfgraph.graphs.products import with_products
from lfgraph.io.search import Inputs
from lfgraph.jobs.stored_run import Run, open_run
from lfgraph.keys.digests import digest
from lfgraph.recipes.recipe import Recipe, as_recipe, with_settings
from lfgraph.results.fitted import FitFolder
from lfgraph.results.folder import RunFolder
from lfgraph.results.lock import FOLDS, Request, check_folder, check_reads, reserve
from lfgraph.scenes.dataset import DataSet
from lfgraph.scenes.scene import WORKING_SIZE

if TYPE_CHECKING:
    from distributed import Client


@caller_restored()
def cross_validate(
    graph: Graph | Recipe | str,
    inputs: Inputs,
    out: PathLike,
    *,
    part: str | Callable[..., Graph] | None = None,
    folds: int | Mapping[str, int] = 5,
    seeds: int | Iterable[int] = 1,
    seed: int = 0,
    size: int = WORKING_SIZE,
    cache: CacheLike = None,
    force: bool = False,
    progress: bool = True,
    cluster: Cluster | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    scheduler_file: PathLike | None = None,
    client: "Client | None" = None,
    timeout: float | None = None,
    **options: Any,
) -> Run:
    """Map every scene with a graph that was fitted without that scene's fold.

    The folds are fitted side by side. The same call goes on after an interruption.

    Parameters
    ----------
    graph : Graph or str
        A graph, the name of a built-in one, or "file.py:function".
    inputs : path, Scene, DataSet, or a list of paths and scenes
        Anything that `open_dataset` takes or gives. Every scene needs a mask.
    out : path or URL
        The run's folder. What each fit made lies in `folds/seed=<seed>/fold=<fold>`.
    part : str or function, optional
        The name of a node that `learned` made, which is the default; "fusion" or "head", as for
        `train`; "weights", for the search of `tune`; or a function
        `(graph, training_scenes, folder) -> graph`. A function with a parameter `seed` is given
        the seed. It runs in this process, unless you name workers, a scheduler or a client.
    folds : int or dict
        Their number, or each scene's fold as a whole number.
    seeds : int or list of int
        How often each fold is fitted, or with which seeds. Several add the dim `seed`, and tables
        then give their mean and standard deviation. All seeds have the same folds.
    seed : int
        The seed of the folds, and the first seed of the fits.
    size : int
        The working size: the long side is scaled down to this many pixels.
    cache : Cache, path or True, optional
        Keep every node's output. By default only the part's inputs are kept, in `folds/cache`.
    force : bool
        Fit everything again, and replace the results of other settings.
    progress : bool
        Print the progress to standard error.
    cluster : Cluster, optional
        Where the fits and the scenes run. By default, on a local cluster that fits this machine.
    workers, scheduler, scheduler_file, client, timeout : optional
        Shorthand for the fields of `Cluster`. The timeout does not limit a fit.
    **options
        For training: `cues`, `start`, `epochs`, `learning_rate`, `batch_size`, `validation` and
        `device`, as in `train`. For "weights": `trials`. For a function: any that it takes.

    Returns
    -------
    Run
        Each scene's record has its `fold`.

    Examples
    --------
    >>> scenes = [lfgraph.demo_scene(side=48, grid=3, seed=seed) for seed in (1, 2)]
    >>> options = {"part": "weights", "folds": 2, "trials": 3, "client": client}
    >>> run = lfgraph.cross_validate("multicue", scenes, "cv", **options)
    >>> sorted(record["fold"] for record in run.records.values())
    [0, 1]
    """
    graph, recipe = as_recipe(graph)
    where = chosen_cluster(cluster, workers, scheduler, scheduler_file, client, None, timeout)
    if where.shard[1] > 1:
        raise InputError("a cross-validation cannot be sharded; give it a --scheduler instead.")
    fitting, each_seed = fitting_of(graph, part, size, options), _seeds(seeds, seed)
    if isinstance(fitting, ByFunction) and len(each_seed) > 1 and not fitting.takes_seed:
        raise GraphError(f"for several seeds, give {fitting.name} a parameter `seed`.")
    scenes, place = labelled(inputs), Place.at(out)
    fold_of = assigned(scenes, folds, seed)
    job = FoldJob(_setup(fitting, fold_of, each_seed, options), fold_of, each_seed, {})
    all_folds, undeclared = _folds(fitting, scenes, job, place)
    _take_folder(place, job, all_folds, scenes, force)
    if undeclared:
        note(
            f"every call fits all folds again, unless {some(sorted(undeclared))} is declared with "
            "@lfgraph.node(pure=True).",
            warning=True,
        )

    may_reuse = not (undeclared or force)
    due = [
        fold
        for fold in all_folds
        if not (may_reuse and fold.folder.key == fold.key and fold.folder.settings() is not None)
    ]
    kept = as_cache(cache)
    if kept is None and fitting.changes:
        kept = cache_before(fitting.graph, fitting.changes, place / FOLDS, fitting.reads)
    with Tasks(where, fitting.program, max(len(scenes), len(all_folds)), progress) as tasks:
        unrecorded = {}
        if due:
            shared = Shared(scenes, place, kept, tasks, len(all_folds), force)
            fit = partial(_fit_and_record, fitting.prepare(shared, sorted({f.seed for f in due})))
            # A worker cannot start processes, as `tune` or a DataLoader in a function would.
            is_here = isinstance(fitting, ByFunction) and where.is_local and not where.workers
            programs = tasks.map("folds", fit, due, "folds", is_here)
            unrecorded = {(f.seed, f.number): own for f, own in zip(due, programs, strict=True)}
        compiled: dict[Node, Node] = {}
        fitted = {
            (fold.seed, fold.number): unrecorded.get((fold.seed, fold.number))
            or _recorded_program(fitting.graph, fold, compiled)
            for fold in all_folds
        }
        run_job(
            replace(job, fitted=fitted),
            scenes,
            place,
            tasks.as_it_stands(),
            cache=kept,
            force=force,
            progress=progress,
            reads=recipe.files if recipe else (),
            about={"recipe": recipe and _recipe_of(fitting, graph, recipe, options).describe()},
        )
    return open_run(place)


def _recipe_of(
    fitting: Fitting, given: Graph, recipe: Recipe, options: Mapping[str, Any]
) -> Recipe:
    """The recipe of the graph before any fit, with what the fitting has added to the given one."""
    if "fused_map" in fitting.graph and "fused_map" not in given:
        recipe = replace(recipe, settings={**recipe.settings, "fused_map.weights": None})
    return replace(recipe, device=options.get("device", recipe.device))


def _seeds(seeds: int | Iterable[int], first: int) -> list[int]:
    chosen = list(map(int, seeds if isinstance(seeds, Iterable) else range(first, first + seeds)))
    if not chosen or min(first, *chosen) < 0 or len(set(chosen)) < len(chosen):
        raise InputError("a cross-validation needs one or more different seeds, from 0.")
    return chosen


def _setup(
    fitting: Fitting, folds: Mapping[str, int], seeds: Sequence[int], options: Mapping[str, Any]
) -> dict[str, Any]:
    """The settings that the run's folder is held to. Other scenes make other folds."""
    own = {
        "part": fitting.name,
        "folds": len(set(folds.values())),
        "seeds": list(seeds),
        "options": {name: as_json(options[name]) for name in sorted(options)},
        "split": digest(dict(folds))[:12],
    }
    setup = {"job": "run", "size": fitting.size, "graph": fitting.graph.describe()}
    sweeps = {"sweeps": {"seed": [None, None, list(seeds)]}} if len(seeds) > 1 else {}
    return {**setup, **sweeps, "cross_validation": own}


def _folds(
    fitting: Fitting, scenes: DataSet, job: FoldJob, run: Place
) -> tuple[list[Fold], set[str]]:
    """Every fit with its key, and the nodes that lead to the fits and are not declared pure."""
    marks, undeclared = {}, set()
    for name, scene in scenes.items():
        plan = Plan(fitting.program, scene, fitting.size)
        outputs = fitting.outputs_on(plan)
        keys = [content_key(plan, output) for output in outputs]
        marks[name] = keys or scene_content(scene)
        undeclared |= fitting.program.impure & {k for own in outputs for k in plan.ancestors(own)}
    if isinstance(fitting, ByFunction):  # it may compute any output
        undeclared = fitting.program.impure
    found, study = [], digest(sorted(job.setup["cross_validation"].items()))
    for number in sorted(set(job.folds.values())):
        own = training_scenes(scenes, job.folds, number)
        key = digest(fitting.identity, fitting.size, [(name, marks[name]) for name in own])
        found += [Fold(s, number, own, FitFolder.of(run, s, number), key, study) for s in job.seeds]
    return found, undeclared


def _take_folder(
    place: Place, job: FoldJob, folds: Sequence[Fold], scenes: DataSet, force: bool
) -> None:
    """Refuse now what the run would refuse after the fits, and keep the fits of other options."""
    if place.exists() and not place.stat().is_folder:
        raise InputError(f"{place} is a file; --out needs a folder.")
    entries = [FOLDS, *job.entries(scenes)]
    check_reads(place, entries, scenes.sources)
    check_folder(RunFolder(place), Request(job.setup, force=force), scenes)
    if not force and any(fold.folder.is_of_another(fold.study) for fold in folds):
        raise InputError(
            f"{place} holds folds that were fitted with other options or scenes; "
            "choose another --out, or replace them with --force."
        )
    reserve(place, entries)


def _fit_and_record(fit: Fit, fold: Fold) -> Program | None:
    """Fit a fold in its folder, and record its settings there, or else give its program."""
    fold.folder.begin(fold.scenes, fold.study)
    if isinstance(result := fit(fold), Program):
        return result
    fold.folder.finish(fold.key, result)
    return None


def _recorded_program(graph: Graph, fold: Fold, compiled: dict[Node, Node]) -> Program:
    if (settings := fold.folder.settings()) is None:
        raise GraphError(
            f"a file of fold {fold.number} has changed since it was fitted. Each fit must write "
            f"into the folder that it is given, such as {fold.folder.place}."
        )
    return with_products(with_settings(graph, settings)).compile(compiled)
