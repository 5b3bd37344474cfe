"""What a cross-validation can fit: a trained part, the cue weights, or a user's function."""

import inspect
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

from lfgraph.core.cache import Cache
from lfgraph.core.graph import Graph
from lfgraph.core.plan import Plan
from lfgraph.core.program import Program
from lfgraph.engine.runner import run_job
from lfgraph.errors import GraphError, InputError, unknown
from lfgraph.experiments.fitting import Fitter, draw_weights
from lfgraph.experiments.fold_tasks import Tasks
from lfgraph.experiments.study import Study, finished_records
from lfgraph.experiments.trainer import Options, Trainer
from lfgraph.experiments.training import (
    SEMANTIC_PARTS,
    default_part,
    graph_with,
    learned_nodes,
    on_device,
    trainer_of,
)
from lfgraph.files.place import Place
from lfgraph.graphs.products import with_products
from lfgraph.keys.digests import CodeDigest
from lfgraph.recipes.recipe import with_settings
from lfgraph.results.fitted import FitFolder, Settings
from lfgraph.results.folder import encoded
from lfgraph.results.lock import FOLDS
from lfgraph.scenes.dataset import Capture, DataSet

WEIGHTS, PARAMETERS = "weights.safetensors", "params.json"


@dataclass(frozen=True)
class Fold:
    """One fit, on `scenes`: all but those of fold `number`. `key` digests what it depends on."""

    seed: int
    number: int
    scenes: DataSet
    folder: FitFolder
    key: str
    study: str  # a digest of the options that all folds share


@dataclass(frozen=True)
class Shared:
    """What the folds of one cross-validation share. `fits` counts the finished ones too."""

    scenes: DataSet
    place: Place
    cache: Cache | None
    tasks: Tasks
    fits: int
    force: bool


#: It gives the settings of the fitted graph, or that graph compiled if settings cannot describe it.
Fit = Callable[[Fold], Settings | Program]


class Fitting(ABC):
    """A way to fit `graph`, which changes the outputs in `changes`.

    `identity` is all that a fit depends on, besides its seed and its scenes.
    """

    name: str
    graph: Graph
    changes: Sequence[str]
    reads: Sequence[str] = ()  # outputs that are worth caching, besides the inputs of `changes`
    identity: Any
    size: int
    program: Program

    def outputs_on(self, plan: Plan) -> Sequence[str]:
        """The outputs of a scene on which a fit depends."""
        return [name for name in ("saliency", "all_focus") if plan.has(name)]

    @abstractmethod
    def prepare(self, shared: Shared, seeds: Iterable[int]) -> Fit:
        """Compute once what the folds have in common."""


class Trained(Fitting):
    def __init__(self, graph: Graph, part: str, size: int, options: Mapping[str, Any]) -> None:
        _check_known(options, ["cues", "start", *(field.name for field in fields(Options))], part)
        own = dict(options)
        cues, start = own.pop("cues", ()), own.pop("start", None)
        self.name, self.size = part, size
        self.graph = on_device(with_products(graph_with(part, graph)), own.get("device", "auto"))
        self.trainer = trainer_of(self.graph, part, cues, start, size, Options(**own))
        self.program, self.identity = self.trainer.program, self.trainer.identity
        self.reads = self.trainer.reads
        self.changes = [self.trainer.setting.partition(".")[0]]

    def outputs_on(self, plan: Plan) -> Sequence[str]:
        return self.trainer.present(plan)

    def prepare(self, shared: Shared, seeds: Iterable[int]) -> Fit:
        if shared.cache and shared.cache.folder and self.trainer.shares_inputs:
            compute = partial(_cache_inputs, self.trainer, shared.cache)
            shared.tasks.map("inputs", compute, shared.scenes.captures, unit="scenes")
        cache = shared.cache if self.trainer.shares_inputs else None
        return partial(_train, self.trainer, cache, shared.tasks.threads_for(shared.fits))


def _cache_inputs(trainer: Trainer, cache: Cache, capture: Capture) -> None:
    trainer.inputs_of(capture.open(), cache)


def _train(trainer: Trainer, cache: Cache | None, threads: int | None, fold: Fold) -> Settings:
    from lfgraph.network.modules import on_threads

    with on_threads(threads) if threads else nullcontext():
        weights, _ = trainer.train(fold.scenes, fold.seed, cache, progress=False)
    (file := fold.folder.place / WEIGHTS).write(weights)
    return {trainer.setting: file.url}


class Searched(Fitting):
    """Every trial is scored once on every scene. A fold then chooses by its own scenes' scores."""

    name, changes = "weights", ("weights",)

    def __init__(self, graph: Graph, size: int, options: Mapping[str, Any]) -> None:
        _check_known(options, ["trials"], "the search for the cue weights")
        self.trials = self.identity = options.get("trials", 100)
        draw_weights(graph, self.trials, 0)  # it raises if there is nothing to search
        self.graph, self.size = with_products(graph), size
        self.program = self.graph.compile()

    def prepare(self, shared: Shared, seeds: Iterable[int]) -> Fit:
        fitters, tasks = {}, shared.tasks
        for seed in seeds:
            drawn, place = draw_weights(self.graph, self.trials, seed), shared.place / FOLDS
            place /= f"seed={seed}/trials"
            job = Study.of({"job": "tune"}, self.graph, self.size, {}, drawn)
            options: Any = {
                "cache": shared.cache,
                "force": shared.force,
                "progress": tasks.progress,
            }
            summary = run_job(job, shared.scenes, place, tasks.connected(), **options)
            records = finished_records(place, summary, shared.scenes)
            fitters[seed] = Fitter(self.graph, place, records, drawn, seed)
        return partial(_choose_weights, fitters)


def _choose_weights(fitters: Mapping[int, Fitter], fold: Fold) -> Settings:
    fitter = fitters[fold.seed]
    if not (scored := [name for name in fold.scenes if name in fitter.records]):
        raise InputError(f"every training scene of fold {fold.number} failed.")
    weights = fitter.weights(fitter.best(scored))
    settings = {f"weights.{cue}": weight for cue, weight in weights.items()}
    (fold.folder.place / PARAMETERS).write(encoded(settings))
    return settings


class ByFunction(Fitting):
    changes = ()

    def __init__(
        self, graph: Graph, function: Callable[..., Graph], size: int, options: Mapping[str, Any]
    ) -> None:
        self.name = getattr(getattr(function, "func", function), "__name__", "a function")
        self.graph = with_products(graph) if "saliency" in graph else graph
        self.size, self.program = size, self.graph.compile()
        self.function = partial(function, **options)
        self.takes_seed = "seed" in inspect.signature(function).parameters
        try:
            seed = {"seed": 0} if self.takes_seed else {}
            inspect.signature(function).bind(graph, None, None, **seed, **options)
        except TypeError as error:
            raise GraphError(
                f"{self.name} must take (graph, training_scenes, folder), and the options: {error}."
            ) from None
        code = CodeDigest(self.function).with_sources()[0]
        self.identity = code, self.program.code, [file.content for file in self.program.files]

    def prepare(self, shared: Shared, seeds: Iterable[int]) -> Fit:
        return partial(_call_function, self.function, self.takes_seed, self.graph)


def _call_function(
    function: Callable[..., Graph], takes_seed: bool, graph: Graph, fold: Fold
) -> Settings | Program:
    place = fold.folder.place
    folder = Path(place.path) if place.is_local else place.url
    fitted = function(graph, fold.scenes, folder, **({"seed": fold.seed} if takes_seed else {}))
    if not isinstance(fitted, Graph):
        raise GraphError(f"the function must return the fitted graph, and gave {fitted!r}.")
    program = with_products(fitted).compile()
    changed = {
        f"{name}.{key}": value
        for name in sorted(fitted.nodes.keys() & graph.nodes.keys())
        for old, new in zip(graph.nodes[name], fitted.nodes[name], strict=False)
        for key, value in new.parameters.items()
        if key in old.parameters and value is not old.parameters[key]
    }
    try:
        settings = {
            key: value if isinstance(value, os.PathLike) else json.loads(json.dumps(value))
            for key, value in changed.items()
        }
        rebuilt = with_products(with_settings(graph, settings)).compile()
    except (TypeError, ValueError, GraphError):
        return program
    is_same = (rebuilt.code, rebuilt.files) == (program.code, program.files)
    return settings if is_same else program


def fitting_of(
    graph: Graph, part: str | Callable[..., Graph] | None, size: int, options: Mapping[str, Any]
) -> Fitting:
    if callable(part):
        return ByFunction(graph, part, size, options)
    own = learned_nodes(graph)
    if not (part := part or default_part(graph)):
        raise GraphError("this graph has no learned node; name the part: fusion, head or weights.")
    if part == "weights" and part not in own:
        return Searched(graph, size, options)
    if part not in (*own, *SEMANTIC_PARTS):
        raise InputError(unknown("part", part, [*own, *SEMANTIC_PARTS, "weights"]))
    return Trained(graph, part, size, options)


def _check_known(options: Iterable[str], known: Sequence[str], what: str) -> None:
    for name in options:
        if name not in known:
            raise InputError(f"{what}: {unknown('option', name, known)}")
