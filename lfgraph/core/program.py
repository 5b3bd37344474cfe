"""A compiled graph: each node's code and parameters are digested, and can be sent to workers."""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from lfgraph.core.annotations import kinds_of, with_absolute_path
from lfgraph.core.named_files import named_places
from lfgraph.core.node import Node
from lfgraph.core.notes import note
from lfgraph.errors import GraphError, some
from lfgraph.files.place import Place
from lfgraph.keys.digests import digest
from lfgraph.keys.portable import Portable
from lfgraph.keys.sources import environment_digest

Nodes = Mapping[str, tuple[Node, ...]]
Groups = Mapping[str, Mapping[str, str]]
_UNCHANGING: WeakKeyDictionary[Node, Node] = WeakKeyDictionary()
_NAMED_AS_UNCACHED: WeakSet[Callable[..., Any]] = WeakSet()


@dataclass(frozen=True)
class Program:
    """A compiled graph, whose functions can all be sent to workers.

    `environment` is a digest of lfgraph and its libraries.
    """

    nodes: Nodes
    groups: Groups
    environment: str

    @classmethod
    def of(cls, nodes: Nodes, groups: Groups, compiled: dict[Node, Node]) -> "Program":
        for choices in nodes.values():
            compiled |= {node: _compiled_once(node) for node in choices if node not in compiled}
        own = {name: tuple(map(compiled.__getitem__, choices)) for name, choices in nodes.items()}
        return cls(own, groups, environment_digest())

    @cached_property
    def ragged(self) -> dict[str, str]:
        return ragged_dims(self.nodes)

    @cached_property
    def resources(self) -> dict[str, Mapping[str, float]]:
        """The Dask resources of each output that asks for any."""
        return {
            n.name: n.resources for choices in self.nodes.values() for n in choices if n.resources
        }

    @property
    def all_resources(self) -> dict[str, float]:
        """The Dask resources of a task that runs a whole scene: the most that any node asks for."""
        asked = sorted(item for own in self.resources.values() for item in own.items())
        return dict(asked)  # the greatest amount of each comes last

    def most_workers(self, memory: int) -> int:
        """The most local workers that the nodes allow, on a machine with `memory` bytes."""
        limits = (n.most_workers for choices in self.nodes.values() for n in choices)
        return min((limit(memory) for limit in limits if limit), default=sys.maxsize)

    @property
    def functions(self) -> Iterator[Portable]:
        for choices in self.nodes.values():
            for node in choices:
                parts = (node.function, node.sizes, *node.files.values())
                yield from (part for part in parts if isinstance(part, Portable))

    @property
    def code(self) -> str:
        """A digest of the wiring, code, parameters and libraries. It holds no path of a file."""
        wiring = [
            (node.name, node.dims, node.dtype, node.inputs, node.gather, node.over)
            for choices in self.nodes.values()
            for node in choices
        ]
        code = [function.code for function in self.functions]
        return digest(repr((wiring, self.groups, code, self.environment)))

    @property
    def files(self) -> list[Place]:
        """The files and folders that parameters name, and that `files=` functions search."""
        found = []
        for function in self.functions:
            found += function.files
            found += [file for folder in function.searched for file in _searched(folder)]
        return found

    @property
    def impure(self) -> set[str]:
        return {n.name for choices in self.nodes.values() for n in choices if not n.is_pure}

    @property
    def problems(self) -> list[str]:
        """For each node whose results can never be reused, a line that says why."""
        found = {f.name: f.problem for f in self.functions if f.problem}
        return [f"nothing that follows {name} is reused: {why}" for name, why in found.items()]

    def prepare_for_cache(self) -> None:
        for function in self.functions:
            function.freeze()
        for problem in self.problems:
            note(problem, warning=True)


def name_uncached(nodes: Nodes) -> None:
    """Warn of the impure nodes, which are not cached, once for each function."""
    impure = {inspect.unwrap(n.function): n for own in nodes.values() for n in own if not n.is_pure}
    if new := [node.name for key, node in impure.items() if key not in _NAMED_AS_UNCACHED]:
        _NAMED_AS_UNCACHED.update(impure)
        note(uncached_warning(new), warning=True)


def uncached_warning(names: Iterable[str]) -> str:
    return (
        f"the cache leaves out {some(sorted(names))} and all that follows. If a node depends only "
        "on its inputs, code and parameters, declare it with @lfgraph.node(pure=True)."
    )


def ragged_dims(nodes: Nodes) -> dict[str, str]:
    """The dims whose length is known only once the graph runs, and the labels that number them."""
    planes = (node for node, *_ in nodes.values() if isinstance(node.labels, str))
    return {f"{prefix}{n.labels}": n.name for n in planes for prefix in ("", "other_")}


def _compiled_once(node: Node) -> Node:
    """Compile a node. A built-in one with numeric parameters is compiled once in each process."""
    if node in _UNCHANGING:
        return _UNCHANGING[node]
    made = _compiled(node)
    is_plain = all(isinstance(value, int | float | None) for value in node.parameters.values())
    if node.is_built_in and is_plain and not inspect.unwrap(node.function).__closure__:
        _UNCHANGING[node] = made
    return made


def _compiled(node: Node) -> Node:
    for parameter, value in node.parameters.items():
        if value is inspect.Parameter.empty:
            raise GraphError(f"{node.name}.{parameter} has no default and must be set.")

    def bound(function: Callable[..., Any], is_finder: bool = False) -> Portable:
        kinds, given = kinds_of(function), node.parameters_of(function)
        values = {k: with_absolute_path(kinds.get(k), value) for k, value in given.items()}
        named = named_places(function, given)
        return Portable(partial(function, **values), node.name, node.is_pure, named, is_finder)

    sizes = node.sizes
    if callable(sizes):
        asked = tuple(inspect.signature(sizes).parameters)
        call = partial(_sizes, sizes, asked, node.parameters_of(sizes))
        sizes = Portable(call, node.name, node.is_pure)
    return replace(
        node,
        function=bound(node.function),
        parameters={},
        sizes=sizes,
        files={argument: bound(find, is_finder=True) for argument, find in node.files.items()},
        most_workers=node.most_workers and bound(node.most_workers),
    )


def _searched(folder: Place) -> list[Place]:
    """The files among which a `files=` function searches: a folder's own, or a run's `maps`."""
    children = sorted(folder.children(), key=lambda child: child.name)
    maps = [child for child in children if child.name == "maps"]
    return maps or [child for child in children if not child.is_folder]


def _sizes(
    function: Callable[..., Any], asked: tuple[str, ...], known: Any, scene: Any, shape: Any
) -> Any:
    known = {"scene": scene, "shape": shape, **known}
    return function(**{name: known[name] for name in asked})
