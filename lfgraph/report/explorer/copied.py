"""A graph's settings as text to paste: Python, or options of the command."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

import lfgraph.graphs
from lfgraph.nodes.color_models import COLOR_MODELS
from lfgraph.recipes.recipe import Recipe


def as_python(recipe: Recipe | None, settings: Mapping[str, Any]) -> str:
    """A line of Python that builds the graph, or edits `graph` if no single call builds it."""
    start = "graph"
    if recipe is not None and not (recipe.color_model or recipe.fusion):
        settings = {**recipe.settings, **settings}
        if recipe.graph in COLOR_MODELS:
            start = f"lfgraph.graphs.color_model({recipe.graph!r})"
        elif recipe.graph in lfgraph.graphs.__all__:
            start = f"lfgraph.graphs.{recipe.graph}()"
    by_node: dict[str, list[str]] = {}
    for key, value in settings.items():
        name, _, parameter = key.partition(".")
        by_node.setdefault(name, []).append(f"{parameter}={value!r}")
    calls = "".join(f'.set("{name}", {", ".join(own)})' for name, own in by_node.items())
    return "# no setting is changed" if start + calls == "graph" else f"graph = {start}{calls}"


def as_options(recipe: Recipe | None, settings: Mapping[str, Any]) -> str:
    words = []
    if recipe is not None:
        settings = {**recipe.settings, **settings}
        named = {
            "--graph": recipe.graph,
            "--color-model": recipe.color_model,
            "--fusion": recipe.fusion,
        }
        words = [word for option, value in named.items() if value for word in (option, value)]
    for key, value in settings.items():
        is_word = isinstance(value, str) and value.isidentifier() and value.lower() not in _VALUES
        words += ["--set", f"{key}={value if is_word else json.dumps(value, default=str)}"]
    return shlex.join(words)


# `--set` parses these as values.
_VALUES = ("true", "false", "none", "null", "nan", "inf", "infinity")
