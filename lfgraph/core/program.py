"""A compiled graph: its code digested, its parameters bound, and all of it able to travel."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

from lfgraph.core.node import Node
from lfgraph.core.notes import note
from lfgraph.errors import GraphError
from lfgraph.keys.digests import digest
from lfgraph.keys.portable import Portable
from lfgraph.keys.sources import environment_digest

Nodes = Mapping[str, tuple[Node, ...]]
Groups = Mapping[str, Mapping[str, str]]
_UNCHANGING: WeakKeyDictionary[Node, Node] = WeakKeyDictionary()


@dataclass(frozen=True)
class Program:
    """Nodes whose functions are all `Portable`. `environment` stands for the libraries."""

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
        """What a task needs that runs a whole scene."""
        asked = sorted(item for own in self.resources.values() for item in own.items())
        return dict(asked)  # the greatest amount of each comes last

    def most_workers(self, memory: int) -> int:
        """How many the nodes allow on this machine, which has `memory` bytes."""
        limits = (n.most_workers for choices in self.nodes.values() for n in choices)
        return min((limit(memory) for limit in limits if limit), default=sys.maxsize)

    @property
    def functions(self) -> Iterator[Portable]:
        for choices in self.nodes.values():
            for node in choices:
                parts = (node.function, node.sizes, *node.files.values())
                yield from (part for part in parts if isinstance(part, Portable))

    @property
    def digest(self) -> str:
        """It changes with all that could change a result, other than the scene."""
        wiring = [
            (node.name, node.dims, node.dtype, node.inputs, node.gather, node.over)
            for choices in self.nodes.values()
            for node in choices
        ]
        code = [function.digest for function in self.functions]
        return digest(repr((wiring, self.groups, code, self.environment)))

    @property
    def doubts(self) -> list[str]:
        """For each node whose results can never be reused, a line that says why."""
        lines = (
            f"nothing that follows {function.name} is reused, since {function.doubt}"
            for function in self.functions
            if function.doubt
        )
        return list(dict.fromkeys(lines))

    def prepare_for_cache(self) -> None:
        for function in self.functions:
            function.freeze()
        for doubt in self.doubts:
            note(doubt, warning=True)


def ragged_dims(nodes: Nodes) -> dict[str, str]:
    """The dims whose length is known only once the graph runs, and the labels that number them."""
    planes = (node for node, *_ in nodes.values() if isinstance(node.labels, str))
    return {f"{prefix}{n.labels}": n.name for n in planes for prefix in ("", "other_")}


def _compiled_once(node: Node) -> Node:
    """A built-in node whose parameters are numbers is the same as long as the process lives."""
    if node in _UNCHANGING:
        return _UNCHANGING[node]
    made, inner = _compiled(node), inspect.unwrap(node.function)
    is_ours = inspect.isfunction(inner) and str(inner.__module__).startswith("lfgraph.nodes.")
    is_plain = all(isinstance(value, int | float | None) for value in node.parameters.values())
    is_bare = not (node.files or node.most_workers or callable(node.sizes))
    if is_ours and is_plain and is_bare and not inner.__closure__:
        _UNCHANGING[node] = made
    return made


def _compiled(node: Node) -> Node:
    for parameter, value in node.parameters.items():
        if value is inspect.Parameter.empty:
            raise GraphError(f"{node.name}.{parameter} has no default and must be set.")

    def bound(function: Callable[..., Any], *words: str) -> Portable:
        return Portable(partial(function, **node.parameters_of(function)), node.name, *words)

    sizes = node.sizes
    if callable(sizes):
        asked = tuple(inspect.signature(sizes).parameters)
        sizes = Portable(partial(_sizes, sizes, asked, node.parameters_of(sizes)), node.name)
    # A folder that is searched for a scene's file may be that of a run.
    files = {argument: bound(find, "maps") for argument, find in node.files.items()}
    return replace(
        node,
        function=bound(node.function),
        parameters={},
        sizes=sizes,
        files=files,
        most_workers=node.most_workers and bound(node.most_workers),
    )


def _sizes(
    function: Callable[..., Any], asked: tuple[str, ...], known: Any, scene: Any, shape: Any
) -> Any:
    known = {"scene": scene, "shape": shape, **known}
    return function(**{name: known[name] for name in asked})
