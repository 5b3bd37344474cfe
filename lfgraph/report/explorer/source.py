"""What is explored: scenes, a graph, and the run that they came from, if any."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import xarray as xr

from lfgraph.core.graph import Graph
from lfgraph.errors import GraphError, InputError, LfgraphError
from lfgraph.files.place import PathLike, Place
from lfgraph.graphs.products import with_products
from lfgraph.graphs.scene import scene_graph
from lfgraph.io.search import open_dataset
from lfgraph.jobs.stored_run import Run, run_behind
from lfgraph.recipes.recipe import Recipe, as_recipe
from lfgraph.scenes.arrays import as_scene
from lfgraph.scenes.scene import WORKING_SIZE, Scene


@dataclass(frozen=True)
class Source:
    """Scenes and a graph to explore. `recipe` describes the graph, or is None."""

    names: Sequence[str]
    open: Callable[[str], Scene]
    graph: Graph
    recipe: Recipe | None
    size: int
    run: Run | None = None
    warnings: tuple[str, ...] = ()


def run_at(path: PathLike) -> Run | None:
    """The run with maps in a folder, or None. A folder from `ingest` counts as scenes instead."""
    run = run_behind(Place.at(path))
    return run if run is not None and (run.place / "maps").exists() else None


def source_of(
    data: Any, graph: Graph | Recipe | str | None, size: int | None, sweep: Mapping[str, Any]
) -> Source:
    """Build the source. A recipe without a graph edits the run's graph, or else `multicue`."""
    if isinstance(data, str | os.PathLike) and (run := run_at(data)) is not None:
        data = run
    graph = Recipe(graph or "") if graph is None or isinstance(graph, str) else graph
    warnings = []
    if isinstance(graph, Recipe) and not graph.graph and not isinstance(data, Run):
        graph = replace(graph, graph="multicue")
    elif isinstance(graph, Recipe) and isinstance(data, Run) and _means_own_graph(graph, data):
        try:
            graph = _recipe_of(data, graph)
            sweeps = data.summary.get("sweeps", {}).values()
            sweep = {f"{node}.{key}": values for node, key, values in sweeps} | {**sweep}
        except (LfgraphError, OSError) as error:
            graph = scene_graph()
            warnings.append(f"Pass the run's graph to see all of its outputs: {error}")
    built, recipe = as_recipe(graph)
    built = with_products(built) if "saliency" in built else built
    for setting, values in sweep.items():
        node, _, parameter = setting.partition(".")
        built = built.sweep(node, **{parameter: values})

    if not isinstance(data, Run):
        scenes = open_dataset(as_scene(data) if isinstance(data, xr.DataArray) else data)
        return Source(list(scenes), scenes.__getitem__, built, recipe, size or WORKING_SIZE)
    if not data.records:
        raise InputError(f"the run in {data.place} has no scenes.")
    size = size or data.summary["size"]
    return Source(list(data.records), data.scene, built, recipe, size, data, tuple(warnings))


def _means_own_graph(recipe: Recipe, run: Run) -> bool:
    """Whether a recipe names no graph, or names the graph file that made the run."""
    own = (run.summary.get("recipe") or {}).get("graph")
    return not recipe.graph or (recipe.is_from_file and recipe.describe()["graph"] == own)


def _recipe_of(run: Run, changes: Recipe) -> Recipe:
    """A run's recipe with changes. A graph file is imported only if the user has named it."""
    if not run.summary.get("recipe"):
        raise GraphError("it was built in Python.")
    own = Recipe(**run.summary["recipe"])
    if own.is_from_file and not changes.graph:
        raise GraphError(f"--graph {shlex.quote(own.graph)}, which runs the code in that file.")
    own.build()
    given = {key: value for key, value in vars(changes).items() if value}
    return replace(replace(own, **given), settings={**own.settings, **changes.settings})
