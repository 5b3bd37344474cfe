"""A variant as text to paste: Python, or options of the command."""

import shlex
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import lfgraph.graphs
from lfgraph.core.graph import as_json
from lfgraph.nodes.color_models import COLOR_MODELS
from lfgraph.recipes.recipe import Recipe
from lfgraph.recipes.values import text_of
from lfgraph.report.explorer.methods import GraphMethod
from lfgraph.report.explorer.state import CLICKS, Variant
from lfgraph.scenes.scene import WORKING_SIZE


def copied(method: GraphMethod, variant: Variant) -> dict[str, str]:
    """Both texts. If the graph was built in Python, they hold only what the user has changed."""
    varied = method.varied(variant)
    settings = varied.recipe.settings if varied.recipe else varied.settings
    given = varied.recipe, settings, varied.size
    return {"Python": as_python(*given), "options": as_options(*given)}


def as_options(recipe: Recipe | None, settings: Mapping[str, Any], size: int) -> str:
    words = [] if recipe is None else ["--graph", recipe.graph]
    for name, value in _other_fields(recipe).items():
        words += [f"--{name.replace('_', '-')}", value]
    for key, value in settings.items():
        words += ["--set", f"{key}={text_of(as_json(value))}"]
    return shlex.join(words + ([] if size == WORKING_SIZE else ["--size", str(size)]))


def as_python(recipe: Recipe | None, settings: Mapping[str, Any], size: int) -> str:
    """Lines that build `graph`, or that edit it if there is no recipe."""
    lines, others = [], _other_fields(recipe)
    if recipe is None:
        start = "graph"
    elif not others and recipe.graph in COLOR_MODELS:
        start = f"lfgraph.graphs.color_model({recipe.graph!r})"
    elif not others and recipe.graph in lfgraph.graphs.__all__:
        start = f"lfgraph.graphs.{recipe.graph}()"
    else:
        arguments = [repr(recipe.graph), *(f"{k}={value!r}" for k, value in others.items())]
        lines.append(f"from {Recipe.__module__} import Recipe")
        start = f"Recipe({', '.join(arguments)}).build()"
    if any(key.startswith(CLICKS) for key in settings):
        start = f"lfgraph.graphs.with_choice({start})"
    by_node: dict[str, list[str]] = {}
    for key, value in settings.items():
        name, _, parameter = key.partition(".")
        by_node.setdefault(name, []).append(f"{parameter}={as_json(value)!r}")
    calls = "".join(f'.set("{name}", {", ".join(own)})' for name, own in by_node.items())
    if start + calls != "graph":
        lines.append(f"graph = {start}{calls}")
    if size != WORKING_SIZE:
        lines.append(f"size = {size}")
    return "\n".join(lines) or "# no setting is changed"


def _other_fields(recipe: Recipe | None) -> dict[str, str]:
    """What a recipe says besides its graph and its settings, which include those of `params`."""
    names = [own.name for own in fields(Recipe) if own.name not in ("graph", "settings", "params")]
    return {name: getattr(recipe, name) for name in names if getattr(recipe, name, None)}
