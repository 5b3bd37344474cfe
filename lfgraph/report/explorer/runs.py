"""Runs and folders of maps as methods, each with the graph that made it where that is known."""

import json
import shlex
from dataclasses import replace
from functools import partial
from itertools import product

from lfgraph.core.graph import Graph
from lfgraph.errors import GraphError, LfgraphError
from lfgraph.evaluate.methods import Method
from lfgraph.files.place import PathLike, Place
from lfgraph.graphs.products import with_products
from lfgraph.jobs.stored_run import Run, run_behind
from lfgraph.recipes.recipe import Recipe, as_recipe
from lfgraph.report.explorer.methods import GraphMethod, StoredMethod


def run_at(path: PathLike) -> Run | None:
    """The run with maps in a folder, or None. A folder from `ingest` counts as scenes instead."""
    run = run_behind(Place.at(path))
    return run if run is not None and (run.place / "maps").exists() else None


def with_graphs(
    stored: dict[str, Method], given: Graph | Recipe
) -> dict[str, GraphMethod | StoredMethod]:
    """The stored methods, followed by the graphs that compute them again."""
    methods: dict[str, GraphMethod | StoredMethod] = {}
    graphs: dict[str, GraphMethod] = {}
    built: dict[Place, GraphMethod] = {}  # the methods of one run share its graph
    for name, method in stored.items():
        try:
            if (run := method.run) is None:
                raise GraphError("they are not those of a run.")
            if run.place not in built:
                built[run.place] = own_graph(run, given)
            own = _for_maps(built[run.place], run, method.place)
        except (LfgraphError, OSError) as error:
            methods[name] = StoredMethod(method, why_no_graph=f"Only its maps are shown: {error}")
        else:
            methods[name] = StoredMethod(method, f"{name}, computed again")
            graphs[f"{name}, computed again"] = own
    return methods | graphs


def own_graph(run: Run, given: Graph | Recipe) -> GraphMethod:
    """The graph that made a run. A graph file is imported only if the user has named it."""
    is_varied = any(node is None for node, _, _ in run.summary.get("sweeps", {}).values())
    if is_varied and "cross_validation" not in run.summary:
        raise GraphError("its variants have graphs of their own.")
    if isinstance(given, Graph) and is_graph_of(run, given):
        graph, recipe = as_recipe(given)
    elif not run.summary.get("recipe"):
        raise GraphError("its graph was built in Python; pass that graph to see its outputs.")
    else:
        recipe = Recipe(**run.summary["recipe"])
        if recipe.is_from_file and not names_file_of(run, given):
            option = f"--graph {shlex.quote(recipe.graph)}"
            raise GraphError(f"{option} gives the other outputs, and runs the code in that file.")
        graph = recipe.build()
    return GraphMethod(with_products(graph), recipe, run.summary["size"])


def is_graph_of(run: Run, graph: Graph) -> bool:
    if "saliency" not in graph:
        return False
    return json.loads(json.dumps(with_products(graph).describe())) == run.summary.get("graph")


def names_file_of(run: Run, given: Graph | Recipe) -> bool:
    """Whether the user has named the graph file that made a run."""
    own = (run.summary.get("recipe") or {}).get("graph")
    return isinstance(given, Recipe) and given.is_from_file and given.describe()["graph"] == own


def edited_recipe(run: Run, changes: Recipe) -> Recipe:
    """A run's recipe with the user's changes."""
    if (own := own_graph(run, changes).recipe) is None:
        raise GraphError("name a graph for these settings.")
    given = {key: value for key, value in vars(changes).items() if value}
    return replace(replace(own, **given), settings={**own.settings, **changes.settings})


def _for_maps(method: GraphMethod, run: Run, maps: Place) -> GraphMethod:
    """A run's graph with the swept values or the seed that gave one of its folders of maps."""
    position = list(run.methods.values()).index(maps) if run.methods else 0
    if stated := run.summary.get("cross_validation"):
        return replace(method, fitted=partial(run.fold_settings, seed=stated["seeds"][position]))
    sweeps = run.summary.get("sweeps", {}).values()
    each = ([(f"{node}.{key}", value) for value in values] for node, key, values in sweeps)
    return method.with_settings(dict(list(product(*each))[position]))
