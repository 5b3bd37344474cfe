"""A graph of nodes, wired by name. Every edit returns a new graph."""

import copy
import inspect
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import networkx as nx
import numpy as np

from lfgraph.core.digests import CodeDigest
from lfgraph.core.errors import GraphError, unknown
from lfgraph.core.node import Node, NodeLike, node, wire
from lfgraph.core.program import Program
from lfgraph.core.scene import SOURCES, WORKING_SIZE, Scene

if TYPE_CHECKING:
    import xarray as xr

#: One node, or several ways to the same output: the first that the scene allows is used.
Choices = NodeLike | tuple[NodeLike, ...]


class Graph:
    """An immutable set of nodes. Wiring is checked whenever a graph is made or edited."""

    nodes: Mapping[str, tuple[Node, ...]]
    groups: Mapping[str, Mapping[str, str]]
    digraph: nx.DiGraph

    def __init__(
        self, *nodes: Choices, groups: Mapping[str, Mapping[str, str]] | None = None
    ) -> None:
        self.nodes = {}
        self._build(_added({}, nodes), groups or {})

    def add(self, *nodes: Choices) -> Self:
        """With further outputs."""
        return self._edited(_added(self.nodes, nodes))

    def replace(self, name: str, *choices: NodeLike) -> Self:
        """With an output made by another node, which must give the same dims."""
        self.require([name])
        nodes = tuple(wire(choice, name) for choice in choices)
        _check_same_dims((self.nodes[name][0], *nodes))
        return self._edited({**self.nodes, name: nodes})

    def remove(self, *names: str) -> Self:
        """Without some outputs, which leave their groups too."""
        self.require(names)
        groups = {
            group: {member: output for member, output in members.items() if output not in names}
            for group, members in self.groups.items()
        }
        return self._edited({k: v for k, v in self.nodes.items() if k not in names}, groups)

    def join(self, group: str, **members: str) -> Self:
        """With outputs added to a group, each under its member name."""
        self.require(members.values())
        groups = {**self.groups, group: {**self.groups.get(group, {}), **members}}
        return self._edited(self.nodes, groups)

    def set(self, name: str, /, **parameters: Any) -> Self:
        """With other parameters for a node: `graph.set("regions", region_size=200)`."""
        self.require([name])
        choices = self.nodes[name]
        for key, value in parameters.items():
            known = {key for choice in choices for key in choice.parameters}
            if key not in known:
                raise GraphError(f"{name}: {unknown('parameter', key, known)}")
            choices = tuple(
                choice.with_parameter(key, value) if key in choice.parameters else choice
                for choice in choices
            )
        return self._edited({**self.nodes, name: choices})

    def pin(self, name: str, array: Any) -> Self:
        """With an output fixed to an array, so that nothing before it runs."""
        self.require([name])
        old, array = self.nodes[name][0], np.array(array)
        if array.ndim != len(old.dims):
            raise GraphError(f"{name} has dims {old.dims}; the array has shape {array.shape}.")
        if np.issubdtype(old.dtype, np.integer) and np.any(array % 1):
            raise GraphError(f"{name} holds {old.dtype}; the array has fractions.")
        sizes = dict(zip(old.dims, array.shape, strict=True))
        pin = replace(wire(pinned, array=array), dims=old.dims, dtype=old.dtype, sizes=sizes)
        return self.replace(name, pin)

    def bind(self, scene: Scene, *, size: int = WORKING_SIZE) -> "xr.Dataset":
        """Every output that the scene allows, as a lazy Dataset. Nothing is read or run."""
        from lfgraph.core.dataset import lazy_dataset
        from lfgraph.core.plan import Plan

        if not isinstance(scene, Scene):
            raise GraphError(
                f"bind takes a scene, as open_scene gives, not {type(scene).__name__}."
            )
        return lazy_dataset(Plan(self.compile(), scene, size))

    def compile(self, compiled: dict[Node, Node] | None = None) -> Program:
        """The graph as its code is now. Graphs that share `compiled` digest each node once."""
        return Program.of(self.nodes, self.groups, {} if compiled is None else compiled)

    def require(self, names: Iterable[str]) -> None:
        """Raise unless each name is an output."""
        for name in names:
            if name not in self.nodes:
                raise GraphError(unknown("node", name, self.nodes))

    def describe(self) -> dict[str, Any]:
        """Wiring and parameters as JSON values. Code is not part of it."""
        nodes = {
            name: [
                {
                    "function": choice.label,
                    "inputs": {**choice.inputs, **choice.gather},
                    "parameters": {k: _plain(v) for k, v in choice.parameters.items()},
                }
                for choice in choices
            ]
            for name, choices in self.nodes.items()
        }
        return {"nodes": nodes, "groups": self.groups}

    def draw(self) -> str:
        """The graph as an SVG picture."""
        from lfgraph.core.drawing import draw

        return draw(self.digraph, self.nodes)

    _repr_svg_ = draw

    def __contains__(self, name: str) -> bool:
        return name in self.nodes

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {', '.join(self.nodes)}>"

    def _edited(
        self,
        nodes: Mapping[str, tuple[Node, ...]],
        groups: Mapping[str, Mapping[str, str]] | None = None,
    ) -> Self:
        edited = copy.copy(self)
        edited._build(nodes, self.groups if groups is None else groups)
        return edited

    def _build(
        self, nodes: Mapping[str, tuple[Node, ...]], groups: Mapping[str, Mapping[str, str]]
    ) -> None:
        before, self.nodes, self.groups = self.nodes, nodes, groups
        digraph = nx.DiGraph()
        digraph.add_nodes_from(nodes)
        for name, choices in nodes.items():
            for choice in choices:
                is_new = all(choice.inputs != old.inputs for old in before.get(name, ()))
                digraph.add_edges_from((source, name) for source in self._inputs(choice, is_new))
        if not nx.is_directed_acyclic_graph(digraph):
            names = [source for source, _ in nx.find_cycle(digraph)]
            raise GraphError(f"the graph has a cycle: {' -> '.join([*names, names[0]])}.")
        self.digraph = nx.freeze(digraph)

    def _inputs(self, step: Node, is_new: bool) -> Iterable[str]:
        """An optional input may be removed later, but a name given by hand must be known."""
        for group in step.gather.values():
            self.require(self.groups.get(group, {}).values())
            yield from self.groups.get(group, {}).values()
        for argument, source in step.inputs.items():
            if source in self.nodes:
                dims = self.nodes[source][0].dims
                if (expected := step.expected_dims.get(argument, dims)) != dims:
                    raise GraphError(
                        f"{step.name} needs dims {expected} for {argument!r}, "
                        f"but {source} has {dims}."
                    )
                yield source
            elif source in SOURCES:
                yield source
            elif argument not in step.optional or (is_new and argument in step.by_hand):
                missing = unknown("input", source, [*self.nodes, *SOURCES])
                raise GraphError(f"{step.name}: {missing}")


@node()
def pinned(*, array: Any = None) -> Any:
    """A fixed array."""
    return array


def _added(
    nodes: Mapping[str, tuple[Node, ...]], more: Iterable[Choices]
) -> dict[str, tuple[Node, ...]]:
    nodes = dict(nodes)
    for entry in more:
        first, *others = entry if isinstance(entry, tuple) else (entry,)
        name = wire(first).name
        if name in nodes or name in SOURCES:
            raise GraphError(f"the name {name!r} is taken; use replace(), or another name.")
        if not name.isidentifier():
            raise GraphError(f"{name!r} cannot name an output; use wire(function, 'name').")
        nodes[name] = tuple(wire(choice, name) for choice in (first, *others))
        _check_same_dims(nodes[name])
    return nodes


def _check_same_dims(nodes: tuple[Node, ...]) -> None:
    first = nodes[0]
    for other in nodes:
        if other.dims != first.dims:
            raise GraphError(
                f"{first.name} has dims {first.dims}, but {other.label} gives {other.dims}."
            )


def _plain(value: Any) -> Any:
    if value is inspect.Parameter.empty:
        return "<required>"
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if inspect.isfunction(value):
        return f"<function {value.__name__}>"
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    code = CodeDigest(value)
    return f"<{type(value).__name__} {'' if code.doubt else code.of_values[:12]}>"
