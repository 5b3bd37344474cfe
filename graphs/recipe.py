"""A graph from words: a name or a file, and settings. A run stores these to replay a scene."""

import json
import runpy
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from importlib import invalidate_caches
from pathlib import Path
from typing import Any

from lfgraph.core.errors import GraphError, LfgraphError, unknown
from lfgraph.core.graph import Graph
from lfgraph.core.node import wire
from lfgraph.graphs import color_model, dilf, multicue, semantic, stereo, tang2015, zhang2017
from lfgraph.io.place import PathLike, Place
from lfgraph.nodes.color_models import COLOR_MODELS
from lfgraph.nodes.learned_fusion import Svm, sacs, svm_fusion
from lfgraph.nodes.saved_maps import saved_map
from lfgraph.nodes.semantic.saliency import semantic_map

GRAPHS: dict[str, Callable[[], Graph]] = {
    **{graph.__name__: graph for graph in (multicue, zhang2017, dilf, stereo, tang2015, semantic)},
    **{name: partial(color_model, name) for name in COLOR_MODELS},
}


@dataclass(frozen=True)
class Recipe:
    """`graph` is a built-in name or "file.py:function". `settings` maps "node.parameter" to a
    value. `color_model` fills the colour slot: a model's name, "semantic", or a folder of maps.
    `fusion` replaces the weighted sum: "sacs", or the file of a fitted SVM.
    """

    graph: str = "multicue"
    settings: Mapping[str, Any] = field(default_factory=dict)
    color_model: str | None = None
    fusion: str | None = None

    def build(self) -> Graph:
        graph = _from_file(self.graph) if ".py" in self.graph else _built_in(self.graph)
        if self.color_model:
            graph = _with_color_model(graph, self.color_model)
        if self.fusion == "sacs":
            graph = graph.replace("fusion", sacs)
        elif self.fusion:
            graph = graph.replace("fusion", wire(svm_fusion, model=Svm.read(self.fusion)))
        return with_settings(graph, self.settings)

    def describe(self) -> dict[str, Any]:
        """As JSON values, with paths that hold from any working directory."""
        recipe = self
        if ".py" in self.graph:
            file, function = _split(self.graph)
            recipe = replace(recipe, graph=f"{file}:{function}")
        if self.color_model not in (None, "semantic", *COLOR_MODELS):
            recipe = replace(recipe, color_model=str(Place.at(str(self.color_model))))
        if self.fusion not in (None, "sacs"):
            recipe = replace(recipe, fusion=str(Place.at(str(self.fusion))))
        return asdict(recipe)


def with_settings(graph: Graph, settings: Mapping[str, Any]) -> Graph:
    for key, value in settings.items():
        name, dot, parameter = key.partition(".")
        if not dot:
            raise GraphError(f"a setting is node.parameter=value, not {key}.")
        graph = graph.set(name, **{parameter: value})
    return graph


def as_recipe(graph: "Graph | Recipe | str") -> tuple[Graph, Recipe | None]:
    """The graph, and the words that make it, if there are any."""
    if isinstance(graph, Graph):
        return graph, _recognized(graph)
    if not isinstance(graph, Recipe | str):
        raise GraphError(f"{graph!r} is not a graph; if it makes one, call it.")
    recipe = Recipe(graph) if isinstance(graph, str) else graph
    return recipe.build(), recipe


def read_settings(path: PathLike) -> dict[str, Any]:
    """A parameter file: a JSON object of "node.parameter": value."""
    try:
        settings = json.loads(Place.at(path).stat().read())
    except ValueError as error:
        raise GraphError(f"{path}: not JSON ({error}).") from None
    if not isinstance(settings, dict):
        raise GraphError(f'{path}: a parameter file is {{"node.parameter": value, ...}}.')
    return settings


def load_from_file(words: str) -> Any:
    """Call the function in "file.py:function". Modules beside the file can be imported."""
    file, function = _split(words)
    if not file.is_file():
        raise GraphError(f"{file}: no such file.")
    folder = str(file.parent)
    for name, module in list(sys.modules.items()):  # they may have been edited since
        origin = Path(getattr(module, "__file__", None) or "/")
        if origin.is_relative_to(folder) and name not in ("__main__", "conftest"):
            top = origin.relative_to(folder).parts[0].removesuffix(".py")
            if top == name.partition(".")[0] != "lfgraph":
                del sys.modules[name]
    if folder not in sys.path:
        sys.path.append(folder)
    invalidate_caches()
    try:
        names = runpy.run_path(str(file), run_name="lfgraph_user_graph")
        if function not in names:
            own = [
                k for k, v in names.items() if getattr(v, "__module__", "") == "lfgraph_user_graph"
            ]
            raise GraphError(f"{file}: {unknown('function', function, own)}")
        return names[function]() if callable(names[function]) else names[function]
    except LfgraphError:
        raise
    except Exception as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(file)
        ]
        where = f"{file}, line {lines[-1]}" if lines else file
        raise GraphError(f"{where}: {type(error).__name__}: {error}") from error


def _split(words: str) -> tuple[Path, str]:
    file, _, function = words.rpartition(".py")
    if not function.startswith(":"):
        raise GraphError(f"name the function that makes the graph: {file}.py:FUNCTION.")
    return Path(f"{file}.py").resolve(), function[1:]


def _from_file(words: str) -> Graph:
    graph = load_from_file(words)
    if not isinstance(graph, Graph):
        raise GraphError(f"{words} gave {type(graph).__name__}, not a Graph.")
    return graph


def _built_in(name: str) -> Graph:
    if name not in GRAPHS:
        raise GraphError(unknown("graph", name, GRAPHS))
    return GRAPHS[name]()


def _with_color_model(graph: Graph, model: str) -> Graph:
    if "color_saliency" not in graph:
        raise GraphError("this graph has no slot for a colour model; stereo and tang2015 do.")
    if model == "semantic":
        return graph.replace("color_saliency", semantic_map)
    if model in COLOR_MODELS:
        return graph.replace("color_saliency", COLOR_MODELS[model])
    if not Place.at(model).exists():
        raise GraphError(unknown("colour model or folder", model, [*COLOR_MODELS, "semantic"]))
    return graph.replace("color_saliency", wire(saved_map, folder=str(Place.at(model))))


def _recognized(graph: Graph) -> Recipe | None:
    """A built-in graph with other parameters can be put into words."""
    described = graph.describe()
    for name, make in GRAPHS.items():
        plain = make()
        if plain.nodes.keys() == graph.nodes.keys():
            settings = {
                f"{node}.{key}": value
                for node, choices in described["nodes"].items()
                for choice, original in zip(choices, plain.describe()["nodes"][node], strict=False)
                for key, value in choice["parameters"].items()
                if value != original["parameters"].get(key, value)
            }
            recipe = Recipe(name, settings)
            functions = [
                [[c.function for c in g.nodes[n]] for n in graph.nodes] for g in (plain, graph)
            ]
            if functions[0] == functions[1] and recipe.build().describe() == described:
                return recipe
    return None
