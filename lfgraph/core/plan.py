"""Binding a graph to a scene: which nodes apply, their shapes, and their steps."""

import math
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

from lfgraph.core.cache import Cache
from lfgraph.core.execution import in_one_call
from lfgraph.core.node import Node
from lfgraph.core.program import Program
from lfgraph.core.steps import Call, Sizes, Step, average_chunks, join_chunks
from lfgraph.errors import GraphError, InputError, unknown
from lfgraph.keys.digests import digest
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.scene import ADVICE, SOURCES, WORKING_SIZE, Scene

# A task costs the scheduler milliseconds, so frames go in a few chunks. Their number does not
# depend on the cluster, so that sums are taken in one order and maps are identical everywhere.
MOST_CHUNKS = 4
SHORTEST_CHUNK = 3


class Plan:
    """A compiled graph on a scene. Outputs are resolved when first asked for; no pixel is read.

    The steps of a lazy plan may run much later, so they first check that the files are unchanged.
    """

    def __init__(
        self, program: Program, scene: Scene, size: int = WORKING_SIZE, is_lazy: bool = False
    ) -> None:
        self.program, self.scene, self._size, self._is_lazy = program, scene, size, is_lazy
        self.nodes: dict[str, Node] = {}
        self.keys: dict[str, str] = {}
        self.steps: dict[str, Step] = {}
        self.members: dict[str, list[str]] = {}
        self.absent: dict[str, set[str]] = {}  # for each absent output, the sources that it lacks
        self._inputs: dict[str, dict[tuple[str, str | None], str]] = {}
        self._output_sizes: dict[str, Sizes] = {}
        self._known: dict[Any, Any] = {}  # shared with the plans that `with_program` makes
        self._sources = scene.sources(size)
        self.sizes = scene.sizes(size)

    def with_program(self, program: Program) -> "Plan":
        """Another graph on the same scene. The two plans share their steps."""
        other = Plan(program, self.scene, self._size, self._is_lazy)
        other.steps, other._known = self.steps, self._known
        return other

    def has(self, name: str) -> bool:
        """Whether an output can be computed from what the scene has."""
        if name not in self.program.nodes:
            return name in self._sources
        if name not in self.nodes and name not in self.absent:
            lacking: set[str] = set()
            for choice in self.program.nodes[name]:
                if not (lacks := self._lacks(choice)):
                    self._resolve(choice)
                    break
                lacking |= lacks
            else:
                self.absent[name] = lacking
        return name in self.nodes

    def key(self, name: str) -> str:
        """The key of an output, which must be present. Its steps are made on first use."""
        if name not in self.program.nodes:
            raise GraphError(unknown("node", name, self.program.nodes))
        if not self.has(name):
            raise InputError(f"{self.scene.name}: the output `{name}` {self.why_absent(name)}.")
        if name not in self.keys:
            inputs = {target: self.key(earlier) for target, earlier in self._inputs[name].items()}
            identity = (self.nodes[name], tuple(inputs.items()), self._output_sizes[name])
            if identity not in self._known:
                self._known[identity] = self._compile(self.nodes[name], inputs, identity[2])
            self.keys[name] = self._known[identity]
        return self.keys[name]

    def ancestors(self, name: str) -> set[str]:
        """An output, and all that lead to it on this scene."""
        found, waiting = set(), [name]
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += self._inputs[name].values()
        return found

    def why_absent(self, name: str) -> str:
        if advice := [text for source, text in ADVICE.items() if source in self.absent[name]]:
            return f"needs {advice[0]}"
        lacking = sorted({source.removeprefix("input_") for source in self.absent[name]} - {"grid"})
        return f"needs {' or '.join(lacking or ['views'])}, which the scene lacks"

    def derived(self) -> dict[str, str]:
        """For each resolved output that has alternative nodes, the one that was chosen."""
        return {k: node.label for k, node in self.nodes.items() if len(self.program.nodes[k]) > 1}

    def idle_replacements(self) -> list[str]:
        """A warning for each of the user's replacement nodes that takes no part in this scene."""
        lines = []
        for name, (node, *_) in self.program.nodes.items():
            if node.is_built_in or not node.is_replacement or name in self.keys:
                continue
            start = f"{name}: the replacement {node.label} took no part, since"
            if not self.has(name):
                lines.append(f"{start} it {self.why_absent(name)}")
            elif "saliency" not in self.ancestors(name):  # a product runs only when asked for
                lines.append(f"{start} nothing that was asked for reads it in this scene")
        return lines

    def compute(self, *names: str, cache: Cache | None = None) -> list[Any]:
        """Compute some outputs in this thread, without Dask."""
        made = in_one_call(self.steps, list(map(self.key, names)), cache)
        return [outcome.value.copy() if cache else outcome.value for outcome in made]

    def _lacks(self, node: Node) -> set[str]:
        required = [v for k, v in node.inputs.items() if k not in node.optional]
        required += node.only_with
        # Sources first: a node that the scene rules out must not resolve its other inputs.
        for name in sorted(required, key=lambda name: name not in SOURCES):
            if not self.has(name):
                return self.absent.get(name, {name})
        for argument, find in node.files.items():
            if (node, argument) not in self._known:
                self._known[node, argument] = find(self.scene)
            if self._known[node, argument] is None:
                return {argument}
        for group in node.gather.values():
            members = self.program.groups.get(group, {})
            self.members[group] = [member for member, name in members.items() if self.has(name)]
            self.sizes[group] = len(self.members[group])
            if not self.members[group]:
                return {s for name in members.values() for s in self.absent[name]} or {group}
        return set()

    def _resolve(self, node: Node) -> None:
        inputs: dict[tuple[str, str | None], str] = {
            (argument, None): name
            for argument, name in node.inputs.items()
            if name not in SOURCES and self.has(name)
        }
        for argument, group in node.gather.items():
            inputs |= {(argument, m): self.program.groups[group][m] for m in self.members[group]}
        self._inputs[node.name], self._output_sizes[node.name] = inputs, self._sizes(node)
        self.nodes[node.name] = node

    def _compile(self, node: Node, inputs: dict[Any, str], sizes: Sizes) -> str:
        """Add a node's steps, and give the key of the last."""
        constants = {k: self._sources[v] for k, v in node.inputs.items() if v in self._sources}
        constants |= {argument: self._known[node, argument] for argument in node.files}
        if node.takes_dims:
            constants["dims"] = {k: self.nodes[node.inputs[k]].dims for k, _ in inputs}
        marks = {k: getattr(value, "fingerprint", value) for k, value in constants.items()}
        code: Any = (node.function, *node.files.values())
        form = repr((self.program.environment, [*inputs], [*marks], sizes, node.dtype, node.over))
        token = digest([function.digest for function in code], marks, repr(inputs), form)
        reads_files = any(isinstance(value, Frames) for value in constants.values())
        watched = self.scene.stamps if self._is_lazy and reads_files else {}
        output: Any = (sizes, node.dtype, {}, not node.is_built_in, watched)
        call = Call(node.name, node.function, constants, tuple(inputs), *output)
        is_pure = node.is_pure and all(self.steps[key].is_pure for key in inputs.values())
        key, definition = f"{node.name}-{token}", (*code, *constants.values(), form)
        step = Step(key, call, tuple(inputs.values()), True, is_pure, definition)
        self.steps |= {part.key: part for part in self._split(node, step, call)}
        return step.key

    def _sizes(self, node: Node) -> Sizes:
        stated = node.sizes
        if callable(stated):
            stated = stated(self.scene, self._sources["shape"])
        for dim, length in stated.items():
            if dim in self.program.ragged:  # an upper bound
                self.sizes[dim] = max(length, self.sizes.get(dim, 0))
            elif self.sizes.setdefault(dim, length) != length:
                raise GraphError(
                    f"{node.name} has {length} along {dim!r}, "
                    f"but on {self.scene.name} that dim has {self.sizes[dim]}."
                )
        for dim in node.dims:
            if dim not in self.sizes and dim not in self.program.ragged:
                raise GraphError(
                    f"{node.name}: the length of dim {dim!r} is unknown; "
                    f"declare it with @node(sizes={{{dim!r}: ...}})."
                )
        return tuple(
            (dim, None if dim in self.program.ragged else self.sizes[dim]) for dim in node.dims
        )

    def _split(self, node: Node, step: Step, call: Call) -> list[Step]:
        """Split a node that maps over frames into a step per chunk, and one that combines them."""
        if node.over is None:
            return [step]
        kind, dim = node.over
        axes = {
            argument: self.nodes[name].dims.index(dim)
            for argument, name in node.inputs.items()
            if name in self.nodes and dim in self.nodes[name].dims
        }
        overlap = int(kind == "pairs")
        if not axes or (overlap and dim in node.dims):
            where = "its inputs" + (" and not its output" if overlap else "")
            raise GraphError(f"{node.name} is mapped over {kind}, so {where} must have {dim!r}.")
        total = self.sizes[dim] - overlap
        count = min(MOST_CHUNKS, math.ceil(total / SHORTEST_CHUNK))
        if count < 2:
            return [step]

        chunks = list(pairwise(total * index // count for index in range(count + 1)))
        parts = []
        for start, stop in chunks:
            chunk = slice(start, stop + overlap)
            part = replace(
                call,
                chunks={
                    argument: (*[slice(None)] * axis, chunk) for argument, axis in axes.items()
                },
                sizes=tuple((d, stop - start if d == dim else n) for d, n in call.sizes),
            )
            key = f"{node.name}-{digest(step.key, start)}"
            parts.append(replace(step, key=key, function=part))
        if dim in node.dims:
            combine = partial(join_chunks, node.dims.index(dim))
        else:
            combine = partial(average_chunks, tuple(stop - start for start, stop in chunks))
        return [*parts, replace(step, function=combine, inputs=tuple(p.key for p in parts))]
