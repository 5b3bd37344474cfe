"""What is explored: scenes, and the methods that give their maps."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import xarray as xr
from natsort import natsorted

from lfgraph.core.graph import Graph
from lfgraph.errors import InputError, LfgraphError, some
from lfgraph.evaluate.methods import check_same_scenes, methods_of, name_and_path
from lfgraph.files.place import PathLike
from lfgraph.graphs.products import with_products
from lfgraph.io.search import open_dataset
from lfgraph.jobs.stored_run import Run
from lfgraph.recipes.recipe import Recipe, as_recipe
from lfgraph.recipes.user_files import files_behind
from lfgraph.recipes.values import text_of
from lfgraph.report.explorer import runs
from lfgraph.report.explorer.methods import GraphMethod, StoredMethod
from lfgraph.report.explorer.state import SIDES, Address, Refused, State, Variant
from lfgraph.report.links import link_name
from lfgraph.scenes.arrays import as_scene
from lfgraph.scenes.limits import MIN_SIDE
from lfgraph.scenes.scene import WORKING_SIZE, Scene

Sweeps = Mapping[str, Sequence[Any]]


@dataclass(frozen=True, eq=False)
class Source:
    """Scenes, and methods by name. `defaults` is the state of an empty address."""

    names: Sequence[str]
    open: Callable[[str], Scene]
    methods: Mapping[str, GraphMethod | StoredMethod]
    defaults: Address = field(default_factory=dict)

    def state_at(self, address: Address) -> State:
        """Parse an address, and check it against these scenes and methods."""
        address = {**self.defaults, **address}
        stored = {k: own for k, own in self.methods.items() if isinstance(own, StoredMethod)}
        linked = {link_name(own.stored): name for name, own in stored.items()}
        address |= {side: linked[address[side]] for side in SIDES if address.get(side) in linked}
        state = State.at(address)
        if state.scene not in self.names:
            raise Refused("scene", f"there is no scene {state.scene!r} here.")
        for side in SIDES[::-1]:
            self._check(side, state.sides[side].variant)
        return state

    def name_of(self, variant: Variant) -> str:
        """The method that gives a variant's outputs. An edit of stored maps needs their graph."""
        method = self.methods[variant.method]
        if isinstance(method, StoredMethod) and variant != variant.unedited:
            return method.graph
        return variant.method

    def graph_of(self, variant: Variant, scene: str | None = None) -> GraphMethod | None:
        """A variant's method before any change; for stored maps, the graph that made them.

        Given a scene, a cross-validated graph has the settings of its fold.
        """
        method = self.methods[variant.method]
        found = self.methods.get(method.graph) if isinstance(method, StoredMethod) else method
        if not isinstance(found, GraphMethod):
            return None
        return found if scene is None else found.for_scene(scene)

    def method_of(self, variant: Variant) -> GraphMethod | StoredMethod:
        """The method that gives a variant's outputs, before any change."""
        return self.methods[self.name_of(variant)]

    def label_of(self, variant: Variant) -> str:
        """Words that tell a variant from every other."""
        method = self.methods[name := self.name_of(variant)]
        if isinstance(method, StoredMethod):
            return f"{name}, as stored"
        changes = [f"{key}={text_of(value)}" for key, value in method.changes(variant).items()]
        size = [f"size {variant.size}"] if variant.size else []
        return ", ".join([f"{name} by fold" if method.fitted else name, *changes, *size])

    @property
    def files(self) -> set[Path]:
        """The local files that change when a graph is edited or a run is repeated."""
        files, graphs = set(), set()
        for method in self.methods.values():
            if isinstance(method, StoredMethod):
                if (run := method.stored.run) is not None and run.place.is_local:
                    files.add(Path(run.place.path, "run.json"))
            elif method.recipe and method.recipe.is_from_file:
                graphs.add(method.recipe.graph)
        return files.union(*map(files_behind, graphs))

    def _check(self, side: str, variant: Variant) -> None:
        if variant.method not in self.methods:
            raise Refused(side, f"that method is not here; there are: {some(self.methods)}.")
        named, method = self.methods[variant.method], self.graph_of(variant)
        sweeps = named.graph.sweeps if isinstance(named, GraphMethod) else {}
        for dim, position in variant.swept:
            if dim not in sweeps or position >= len(sweeps[dim].values):
                raise Refused(f"{side}.swept.{dim}", f"{variant.method} has no such {dim}.")
        if variant.size is not None and variant.size < MIN_SIDE:
            raise Refused(f"{side}.size", f"the working size must be at least {MIN_SIDE}.")
        edits = {f"{side}.set.{item[0]}": (item,) for item in variant.settings}
        for key in [*edits, *([f"{side}.size"] if variant.size else [])]:
            if method is None:
                raise Refused(key, f"{variant.method} has no graph to edit.")
            try:
                method.varied(replace(variant, settings=edits.get(key, ())))
            except LfgraphError as error:
                raise Refused(key, str(error)) from None


def source_maker(
    data: Any, graph: Graph | Recipe | str | None, size: int | None, sweeps: Sweeps
) -> Callable[[], Source]:
    """A function that builds the source anew, as after its graph's file has been saved.

    A recipe without a graph edits the first run's graph, or else `multicue`.
    """
    given = Recipe(graph or "") if graph is None or isinstance(graph, str) else graph
    if are_methods(data):
        return partial(_source_of_runs, data, given, size, sweeps)
    scenes = open_dataset(as_scene(data) if isinstance(data, xr.DataArray) else data)
    if isinstance(given, Recipe) and not given.graph:
        given = replace(given, graph="multicue")

    def build() -> Source:
        name, method = _named_graph(given, size or WORKING_SIZE, sweeps)
        names = list(scenes)
        return Source(names, scenes.__getitem__, {name: method}, {"scene": names[0], "right": name})

    return build


def are_methods(data: Any) -> bool:
    """Whether `data` is a run, or a list or dict of methods whose first is a run."""
    if type(data) is dict:
        data = list(data.values())
    first = data[0] if isinstance(data, list | tuple) and data else data
    if isinstance(first, str | os.PathLike):
        return runs.run_at(cast(PathLike, name_and_path(first)[1])) is not None
    return isinstance(first, Run)


def _named_graph(given: Graph | Recipe, size: int, sweeps: Sweeps) -> tuple[str, GraphMethod]:
    graph, recipe = as_recipe(given)
    graph = with_products(graph) if "saliency" in graph else graph
    for setting, values in sweeps.items():
        node, _, parameter = setting.partition(".")
        graph = graph.sweep(node, **{parameter: values})
    if recipe is None:
        return "your graph", GraphMethod(graph, None, size)
    name = Path(recipe.graph).name
    is_plain = not (recipe.settings or recipe.color_model or recipe.fusion)
    return name if is_plain else f"{name} with your options", GraphMethod(graph, recipe, size)


def _source_of_runs(data: Any, given: Graph | Recipe, size: int | None, sweeps: Sweeps) -> Source:
    stored = methods_of(data)
    one_of_each = {own.run.place: name for name, own in stored.items() if own.run is not None}
    check_same_scenes({name: stored[name] for name in one_of_each.values()}, trusted=True)
    own_runs = [run for name in one_of_each.values() if (run := stored[name].run) is not None]
    first, methods = own_runs[0], runs.with_graphs(stored, given)
    run_of = {name: run for run in reversed(own_runs) for name in run.names}
    if not (names := first.names if len(own_runs) == 1 else natsorted(run_of)):
        raise InputError(f"the run in {first.place} has no scenes.")

    # Of two folders, each side takes one. Of a single one, each takes one of its variants.
    by_run = {
        (own if own.run is None else own.run).place: name for name, own in reversed(stored.items())
    }
    compared = [name for name in stored if len(by_run) == 1 or name in by_run.values()][:2]
    if size or sweeps or not any(_means_own_graph(run, given) for run in own_runs):
        if isinstance(given, Recipe) and (not given.graph or runs.names_file_of(first, given)):
            given = runs.edited_recipe(first, given)
        name, method = _named_graph(given, size or first.summary["size"], sweeps)
        name = f"{name}, computed" if name in methods else name
        methods[name], compared = method, [compared[0], name]
    defaults = {"scene": names[0], "right": compared[-1], "tab": "scenes"}
    if len(compared) > 1:
        defaults |= {"left": compared[0], "left.output": "saliency"}
    return Source(names, lambda name: run_of[name].scene(name), methods, defaults)


def _means_own_graph(run: Run, given: Graph | Recipe) -> bool:
    """Whether the user has given no graph, or the run's own without a change."""
    if isinstance(given, Graph):
        return runs.is_graph_of(run, given)
    is_plain = given == Recipe(given.graph)
    return is_plain and (not given.graph or runs.names_file_of(run, given))
