"""The widgets that change a graph's parameters, one node at a time."""

import ast
import inspect
import math
import re
from collections.abc import Callable, Container
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, Literal, get_args, get_origin

import networkx as nx
import panel as pn

from lfgraph.core.annotations import kinds_of
from lfgraph.core.graph import Graph
from lfgraph.core.node import Node
from lfgraph.core.stages import ORDER, OTHER, stage_of
from lfgraph.errors import GraphError
from lfgraph.recipes.recipe import with_settings
from lfgraph.report.explorer.controls import WIDE, Text


class Settings:
    """The parameter editor. `values` holds the changed settings, by "node.parameter"."""

    def __init__(self, graph: Graph, on_change: Callable[[], None]) -> None:
        self.values: dict[str, Any] = {}
        self._graph, self._on_change = graph, on_change
        self._node = pn.widgets.Select(label="Parameters of", groups={}, **WIDE)
        self._inputs, self._error = pn.Column(**WIDE), Text(color="#b91c1c", **WIDE)
        self._reset = pn.widgets.Button(label="Reset all", disabled=True, margin=(8, 0))
        self.column = pn.Column(self._node, self._inputs, self._error, self._reset, **WIDE)
        self._node.param.watch(self._show_inputs, "value")
        self._reset.on_click(self._clear)

    def offer(self, outputs: Container[str]) -> None:
        """List a scene's nodes. Start at the user's own, `weights`, or the last before the map."""
        groups: dict[str, list[str]] = {stage: [] for stage in ORDER}
        for name, choices in self._graph.nodes.items():
            if name in outputs and self._parameters(name):
                groups[stage_of(choices)].append(name)
        groups = {stage: names for stage, names in groups.items() if names}
        if groups != self._node.groups:
            names = [name for own in groups.values() for name in own]
            before = (
                nx.ancestors(self._graph.digraph, "saliency") if "saliency" in self._graph else ()
            )
            last = [name for name in reversed(names) if name in before]
            wanted = (self._node.value, *groups.get(OTHER, ())[-1:], "weights", *last, *names)
            self._node.param.update(
                groups=groups, value=next((n for n in wanted if n in names), None)
            )

    def _parameters(self, name: str) -> dict[str, Node]:
        """An output's editable parameters, each with its node. Swept ones have a slider instead."""
        swept = {sweep.parameter for sweep in self._graph.sweeps.values() if sweep.node == name}
        return {
            parameter: node
            for node in reversed(self._graph.nodes[name])
            for parameter, value in node.parameters.items()
            if parameter not in swept and isinstance(value, int | float | str | tuple | list | None)
        }

    def _show_inputs(self, *_: Any) -> None:
        name, parts = self._node.value, []
        for parameter, node in self._parameters(name).items() if name else ():
            default, kinds = node.parameters[parameter], kinds_of(node.function)
            value = self.values.get(f"{name}.{parameter}", default)
            widget = _widget(kinds.get(parameter, kinds.get("**")), value)
            widget.param.update(WIDE, label=parameter, margin=(6, 0, 0, 0))
            widget.param.watch(partial(self._set, f"{name}.{parameter}", default), "value")
            parts += [widget, Text(_help(node, parameter), color="#475569", **WIDE)]
        self._inputs.objects = parts
        self._error.say("")

    def _set(self, key: str, default: Any, event: Any) -> None:
        value = event.new
        if isinstance(event.obj, pn.widgets.TextInput):
            value = _parsed(value, default)
        if value is None and not isinstance(event.obj, pn.widgets.Select):
            value = default
        try:
            with_settings(self._graph, {key: value})
        except GraphError as error:
            self._error.say(str(error))
            return
        others = {other: own for other, own in self.values.items() if other != key}
        self._changed(others if value == default else others | {key: value})

    def _clear(self, _: Any) -> None:
        self._changed({})
        self._show_inputs()

    def _changed(self, values: dict[str, Any]) -> None:
        self.values, self._reset.disabled = values, not values
        self._error.say("")
        self._on_change()


def _options(kind: Any) -> list[Any]:
    """The plain types and the literal values that an annotation allows."""
    if get_origin(kind) is Annotated:
        return _options(kind.__origin__)
    if get_origin(kind) in (None, Literal, tuple, list):
        return [kind]
    return [option for part in get_args(kind) for option in _options(part)]


def _widget(kind: Any, value: Any) -> pn.widgets.Widget:
    """The input widget for a parameter. An empty field means the graph's own value."""
    options = [option for option in _options(kind) if option is not type(None)]
    only = options[0] if len(options) == 1 else None
    if get_origin(only) is Literal:
        values = dict.fromkeys([*get_args(only), value])
        return pn.widgets.Select(options={str(one): one for one in values}, value=value)
    if isinstance(value, bool):
        return pn.widgets.Checkbox(value=value)
    if only is int:
        return pn.widgets.IntInput(
            value=value, step=max(1, int(_step(value))), placeholder="default"
        )
    if only is float or (only is inspect.Parameter.empty and isinstance(value, float)):
        return pn.widgets.FloatInput(value=value, step=_step(value), placeholder="default")
    return pn.widgets.TextInput(value="" if value is None else str(value), placeholder="default")


def _step(value: float | None) -> float:
    return 10 ** math.floor(math.log10(abs(value) / 2)) if value else 0.1


def _parsed(words: str, default: Any) -> Any:
    if not isinstance(default, str):
        with suppress(ValueError, SyntaxError):
            return ast.literal_eval(words.strip())
    return words or None


def _help(node: Node, parameter: str) -> str:
    """The parameter's entry in a NumPy-style docstring."""
    entry = rf"(?m)^(?:\w+, )*{re.escape(parameter)}(?:, \w+)*(?: :.*)?\n((?:    .*\n?)+)"
    found = re.search(entry, inspect.getdoc(node.function) or "")
    return " ".join(found[1].split()) if found else ""
