"""The parameters of a graph, as the fields in which the page edits them."""

import inspect
import re
from dataclasses import replace
from typing import Annotated, Any, Literal, get_args, get_origin

import networkx as nx

from lfgraph.core.annotations import kinds_of
from lfgraph.core.graph import Graph, as_json
from lfgraph.core.node import Node
from lfgraph.core.stages import ORDER, OTHER, stage_of
from lfgraph.recipes.values import text_of
from lfgraph.report.explorer.methods import GraphMethod
from lfgraph.report.explorer.outputs import GraphOutputs, OpenScene
from lfgraph.report.explorer.pictures import Frame
from lfgraph.report.explorer.state import Variant


def fields_of(opened: OpenScene, method: GraphMethod, variant: Variant) -> Frame:
    """The fields of each node that the scene uses, by stage, and the node to start at.

    That is the user's own, or `weights`, or the last that leads to the map.
    """
    plan, graph = GraphOutputs(opened, method.varied(variant)).plan, method.graph
    stages: dict[str, list[str]] = {stage: [] for stage in ORDER}
    nodes = {}
    for name, choices in graph.nodes.items():
        if plan.has(name) and (own := _fields(graph, name)):
            stages[stage_of(choices)].append(name)
            nodes[name] = own
    before = nx.ancestors(graph.digraph, "saliency") if "saliency" in graph else ()
    last = [name for name in reversed(nodes) if name in before or name == "saliency"]
    wanted = (*stages[OTHER][-1:], "weights", *last, *nodes)
    return {
        "stages": {stage: names for stage, names in stages.items() if names},
        "nodes": nodes,
        "first": next((name for name in wanted if name in nodes), ""),
        "size": method.size,
    }


def default_weights(opened: OpenScene, method: GraphMethod, variant: Variant) -> dict[str, str]:
    """The values that the built-in cues' weights take when they are None, by their settings."""
    varied = method.varied(variant)
    if "weights" not in varied.graph or "cue" not in varied.graph.groups:
        return {}
    node = varied.graph.nodes["weights"][0]
    declared = inspect.signature(node.function).parameters
    cues = [cue for cue in varied.graph.groups["cue"] if cue in node.parameters]
    plain = varied.graph.set("weights", **{cue: None if cue in declared else 0 for cue in cues})
    outputs = GraphOutputs(opened, replace(varied, graph=plain))
    if "weights" not in outputs or not {*outputs.plan.members["cue"]} & {*declared}:
        return {}
    weights = zip(outputs.plan.members["cue"], outputs.values("weights").tolist(), strict=True)
    return {f"weights.{cue}": f"{weight:.2g}" for cue, weight in weights if cue in declared}


def _fields(graph: Graph, name: str) -> list[Frame]:
    """An output's parameters that can be typed. Swept ones have a slider instead."""
    swept = {sweep.parameter for sweep in graph.sweeps.values() if sweep.node == name}
    owners = {
        parameter: node
        for node in reversed(graph.nodes[name])
        for parameter, value in node.parameters.items()
        if parameter not in swept and isinstance(value, int | float | str | tuple | list | None)
    }
    return [_field(node, parameter) for parameter, node in owners.items()]


def _field(node: Node, parameter: str) -> Frame:
    value, kinds = node.parameters[parameter], kinds_of(node.function)
    allowed = _options(kinds.get(parameter, kinds.get("**")))
    options = [option for option in allowed if option is not type(None)]
    only = options[0] if len(options) == 1 else None
    field = {
        "name": parameter,
        "default": "" if value is None else text_of(as_json(value)),
        "help": _help(node, parameter),
        "is_number": only in (int, float) or isinstance(value, int | float),
        "is_whole": only is int,
    }
    if get_origin(only) is Literal:
        return field | {"choices": list(map(text_of, get_args(only)))}
    return field | ({"choices": ["true", "false"]} if isinstance(value, bool) else {})


def _options(kind: Any) -> list[Any]:
    """The plain types and the literal values that an annotation allows."""
    if get_origin(kind) is Annotated:
        return _options(kind.__origin__)
    if get_origin(kind) in (None, Literal, tuple, list):
        return [kind]
    return [option for part in get_args(kind) for option in _options(part)]


def _help(node: Node, parameter: str) -> str:
    """The parameter's entry in a NumPy-style docstring."""
    entry = rf"(?m)^(?:\w+, )*{re.escape(parameter)}(?:, \w+)*(?: :.*)?\n((?:    .*\n?)+)"
    found = re.search(entry, inspect.getdoc(node.function) or "")
    return " ".join(found[1].split()) if found else ""
