"""Recipes: a graph's name or file, and its settings. A run stores one to replay a scene."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from lfgraph.core.graph import Graph, as_json
from lfgraph.core.node import wire
from lfgraph.errors import GraphError, unknown
from lfgraph.files.place import PathLike, Place
from lfgraph.graphs import (
    color_model,
    dilf,
    lfs,
    multicue,
    semantic,
    stereo,
    tang2015,
    wsc,
    zhang2017,
)
from lfgraph.graphs.choice import with_choice
from lfgraph.nodes.color_models import COLOR_MODELS
from lfgraph.nodes.learned_fusion import Svm, sacs, svm_fusion
from lfgraph.nodes.saved_maps import saved_map
from lfgraph.nodes.semantic.saliency import semantic_map
from lfgraph.recipes.user_files import file_and_function, graph_from_file

_METHODS = (multicue, zhang2017, dilf, lfs, wsc, stereo, tang2015, semantic)
GRAPHS: dict[str, Callable[[], Graph]] = {
    **{graph.__name__: graph for graph in _METHODS},
    **{name: partial(color_model, name) for name in COLOR_MODELS},
}


@dataclass(frozen=True)
class Recipe:
    """A serialisable description of a graph.

    `graph` is a built-in name or "file.py:function". `settings` maps "node.parameter" to a value.
    `color_model` replaces `color_saliency` with a named model, "semantic", or a folder of maps.
    `fusion` replaces the weighted sum with "sacs", or with the SVM in a file.
    """

    graph: str = "multicue"
    settings: Mapping[str, Any] = field(default_factory=dict)
    color_model: str | None = None
    fusion: str | None = None
    params: str | None = None  # the file that some of the settings came from
    device: str | None = None  # for every node that takes one

    @property
    def is_from_file(self) -> bool:
        """Whether building the graph imports a user's file."""
        return ".py" in self.graph

    @property
    def files(self) -> list[Place]:
        """The parameter and SVM files that are read to build the graph."""
        return [Place.at(path) for path in (self.params, self.fusion) if path and path != "sacs"]

    def build(self) -> Graph:
        graph = graph_from_file(self.graph) if self.is_from_file else _built_in(self.graph)
        if self.color_model:
            graph = _with_color_model(graph, self.color_model)
        if self.fusion == "sacs":
            graph = graph.replace("fusion", sacs)
        elif self.fusion:
            model = Svm.read(self.fusion)
            if lacking := sorted(set(model.cues) - graph.groups.get("cue", {}).keys()):
                raise GraphError(
                    f"{self.fusion} was fitted with the cue {lacking[0]}, which this graph lacks."
                )
            graph = graph.replace("fusion", wire(svm_fusion, model=model))
        if "fused_map" not in graph and self._sets_trained_part(graph):
            graph = semantic(graph)  # as `train` took it
        if "choice" not in graph and any(key.startswith("choice.") for key in self.settings):
            graph = with_choice(graph)
        if self.device:
            for name, choices in graph.nodes.items():
                if any("device" in choice.parameters for choice in choices):
                    graph = graph.set(name, device=self.device)
        return with_settings(graph, self.settings)

    def _sets_trained_part(self, graph: Graph) -> bool:
        """Whether a setting gives weights to a node of the semantic graph that `graph` lacks."""
        given = self.settings.keys() & {"fused_map.weights", "semantic_map.head"}
        return any(setting.partition(".")[0] not in graph for setting in given)

    def describe(self) -> dict[str, Any]:
        """The recipe as JSON values, with absolute paths."""
        recipe = self
        if self.is_from_file:
            file, function = file_and_function(self.graph)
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
            owners = [n for n, own in graph.nodes.items() if any(key in c.parameters for c in own)]
            hint = f"; did you mean {owners[0]}.{key}?" if owners else "."
            raise GraphError(f"a setting is node.parameter=value, not {key}{hint}")
        graph = graph.set(name, **{parameter: value})
    return graph


def as_recipe(graph: "Graph | Recipe | str") -> tuple[Graph, Recipe | None]:
    """The graph, and the recipe that builds it if there is one."""
    if isinstance(graph, Graph):
        return graph, _recipe_of(graph)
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


def _recipe_of(graph: Graph) -> Recipe | None:
    """The recipe of a built-in graph whose settings can all be written as JSON, or None."""
    if graph.origin is None or not all(map(_is_plain, graph.origin.settings.values())):
        return None
    return Recipe(graph.origin.name, {k: as_json(v) for k, v in graph.origin.settings.items()})


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_plain, value))
    return isinstance(value, int | float | str | np.generic | os.PathLike | None)
