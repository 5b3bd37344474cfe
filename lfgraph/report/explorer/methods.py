"""The two kinds of method that a side can show: a graph, and a folder of stored maps."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from lfgraph.core.graph import Graph
from lfgraph.evaluate.methods import Method
from lfgraph.graphs.choice import with_choice
from lfgraph.recipes.recipe import Recipe, with_settings
from lfgraph.recipes.values import value_of
from lfgraph.report.explorer.state import CLICKS, Variant


@dataclass(frozen=True)
class GraphMethod:
    """A graph at a working size.

    `recipe` says how the command builds it, if it can. `settings` are those made by the explorer.
    For a cross-validation, `fitted` gives the settings that were fitted without a scene.
    """

    graph: Graph
    recipe: Recipe | None
    size: int
    settings: Mapping[str, Any] = field(default_factory=dict)
    fitted: Callable[[str], Mapping[str, Any]] | None = None

    def for_scene(self, scene: str) -> "GraphMethod":
        return self.with_settings(self.fitted(scene)) if self.fitted else self

    def changes(self, variant: Variant) -> dict[str, Any]:
        """A variant's swept values and settings, by "node.parameter"."""
        positions = dict(variant.swept)
        swept = {
            f"{sweep.node}.{sweep.parameter}": sweep.values[positions.get(dim, 0)]
            for dim, sweep in self.graph.sweeps.items()
        }
        return swept | {key: value_of(text) for key, text in variant.settings}

    def with_settings(self, settings: Mapping[str, Any]) -> "GraphMethod":
        graph, recipe = self.graph, self.recipe
        if "choice" not in graph and any(key.startswith(CLICKS) for key in settings):
            graph = with_choice(graph)
            if recipe and recipe.device:
                graph = graph.set("choice", device=recipe.device)
        recipe = recipe and replace(recipe, settings={**recipe.settings, **settings})
        graph = with_settings(graph, settings)
        return replace(self, graph=graph, recipe=recipe, settings={**self.settings, **settings})

    def varied(self, variant: Variant) -> "GraphMethod":
        """The method that a variant describes. Its graph has no sweeps."""
        return replace(self.with_settings(self.changes(variant)), size=variant.size or self.size)


@dataclass(frozen=True)
class StoredMethod:
    """Maps in a folder.

    `graph` names the method that computes them again. If there is none, `why_no_graph` says why.
    """

    stored: Method
    graph: str = ""
    why_no_graph: str = ""

    @property
    def label(self) -> str:
        """The name of these maps among those of a sweep or a study. It is empty for a plain run."""
        methods = {} if self.stored.run is None else self.stored.run.methods
        return next((label for label, place in methods.items() if place == self.stored.place), "")

    @property
    def confidence_field(self) -> str:
        return f"confidence {self.label}".strip()
