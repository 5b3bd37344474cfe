"""A graph of nodes, wired by name. Every edit returns a new graph."""

import copy
import dataclasses
import inspect
import os
from collections.abc import Iterable, Mapping
from collections.abc import Set as AbstractSet
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from lfgraph.core.cache import CacheLike, as_cache
from lfgraph.core.node import Node, NodeLike, wire
from lfgraph.core.pins import fixed
from lfgraph.core.plan import Plan
from lfgraph.core.program import Program, name_uncached, ragged_dims
from lfgraph.core.sweeps import Programs, Sweep
from lfgraph.errors import GraphError, unknown
from lfgraph.keys.digests import CodeDigest
from lfgraph.scenes.arrays import as_scene
from lfgraph.scenes.dataset import DataSet
from lfgraph.scenes.scene import SOURCES, WORKING_SIZE, Scene

if TYPE_CHECKING:
    import networkx as nx
    import xarray as xr

#: One node, or alternatives for one output. The first whose inputs the scene has is used.
Choices = NodeLike | tuple[NodeLike, ...]
#: A node that takes an output's place, or for inputs of its nodes, the outputs to read instead.
Change = Node | Mapping[str, str]
AnyGraph = TypeVar("AnyGraph", bound="Graph")
_RESERVED = ("scene", "set", "y", "x", "input_y", "input_x", "channel")


class Origin(NamedTuple):
    """A built-in graph's name, and the value of each "node.parameter" that was set on it."""

    name: str
    settings: Mapping[str, Any]


class Graph:
    """An immutable set of nodes, wired by the names of their arguments.

    Every edit returns a new graph, and checks its wiring. Start from one in `lfgraph.graphs`.
    `print(graph)` lists the outputs, and a notebook draws them.

    Parameters
    ----------
    *nodes : function, Node, or tuple of them
        A tuple gives several ways to one output. The first that a scene allows is used.
    groups : dict, optional
        For each group, its members and their outputs; see `join`.

    Examples
    --------
    >>> coarse = lfgraph.graphs.multicue().set("regions", region_size=800)
    >>> "saliency" in coarse
    True
    """

    nodes: Mapping[str, tuple[Node, ...]]
    groups: Mapping[str, Mapping[str, str]]
    sweeps: Mapping[str, Sweep]
    #: Of a built-in graph, as long as only its parameters have been edited.
    origin: Origin | None = None
    #: For an output, how other outputs change when it is replaced.
    followers: ClassVar[Mapping[str, Mapping[str, Change]]] = {}

    def __init__(
        self, *nodes: Choices, groups: Mapping[str, Mapping[str, str]] | None = None
    ) -> None:
        self.nodes, self.sweeps = {}, {}
        self._build(_added({}, nodes), groups or {})

    def add(self, *nodes: Choices) -> Self:
        """Add outputs.

        Parameters
        ----------
        *nodes : function, Node, or tuple of them

        Returns
        -------
        Graph

        Examples
        --------
        >>> def lightness(lab):
        ...     return lab[..., 0]
        >>> "lightness" in lfgraph.graphs.scene_graph().add(lightness)
        True
        """
        return self._edited(_added(self.nodes, nodes))

    def replace(self, name: str, *choices: NodeLike) -> Self:
        """Make an output with another node, which must give the same dims.

        Parameters
        ----------
        name : str
        *choices : function or Node
            Of several, the first that a scene allows is used.

        Returns
        -------
        Graph
            In a built-in graph, a new `disparity` or `depth` counts at the working size and at the
            input's size.

        Examples
        --------
        >>> from lfgraph.nodes.regions import grid_regions
        >>> lfgraph.graphs.multicue().replace("regions", grid_regions).nodes["regions"]
        (<Node regions(y, x) = grid_regions(shape)>,)
        """
        self.require([name])
        if choices and (twin := self._twin_with_dims(name, wire(choices[0]).dims)):
            name = twin
        old = self.nodes[name]
        marks: dict[str, Any] = {"labels": old[0].labels, "is_replacement": True}
        new = tuple(dataclasses.replace(wire(choice, name), **marks) for choice in choices)
        _check_same_dims((old[0], *new))
        nodes = {**self.nodes, name: new}
        if not {node.function for node in old} <= {node.function for node in new}:
            for output, change in self.followers.get(name, {}).items():
                if output in nodes:
                    nodes[output] = _changed(nodes[output], change)
        # An optional input gives way where it would close a cycle.
        read = {source for node in new for source in node.inputs.values()}
        for output in self._leading_to(read) & nodes.keys() - {name}:
            for source in self._reads[output]:
                if name in self._leading_to([source]):
                    nodes[output] = tuple(node.without_optional(source) for node in nodes[output])
        return self._edited(nodes)

    def remove(self, *names: str) -> Self:
        """Remove outputs, which leave their groups too.

        Parameters
        ----------
        *names : str
            No other node may need them.

        Returns
        -------
        Graph

        Examples
        --------
        >>> lfgraph.graphs.multicue().remove("focusing_flow_distance").cues
        ['color', 'depth', 'viewing_flow']
        """
        self.require(names)
        groups = {
            group: {member: output for member, output in members.items() if output not in names}
            for group, members in self.groups.items()
        }
        return self._edited({k: v for k, v in self.nodes.items() if k not in names}, groups)

    def join(self, group: str, **members: str) -> Self:
        """Add outputs to a group, which a node with `gather` receives as a dict.

        Parameters
        ----------
        group : str
            It also names the dim along which the members lie.
        **members : str
            For each member's name, its output.

        Returns
        -------
        Graph

        Examples
        --------
        >>> lfgraph.graphs.scene_graph().join("plane", near="depth").groups
        {'plane': {'near': 'depth'}}
        """
        self.require(members.values())
        groups = {**self.groups, group: {**self.groups.get(group, {}), **members}}
        return self._edited(self.nodes, groups)

    def set(self, name: str, /, **parameters: object) -> Self:
        """Set a node's parameters.

        Parameters
        ----------
        name : str
            The node's output.
        **parameters
            Values for its keyword-only arguments, which are checked against their annotations.

        Returns
        -------
        Graph

        Examples
        --------
        >>> graph = lfgraph.graphs.multicue().set("regions", region_size=200)
        >>> graph.nodes["regions"][0].parameters["region_size"]
        200
        """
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
        edited = copy.copy(self)  # the wiring is the same
        edited.nodes = {**self.nodes, name: choices}
        if self.origin:
            settings = {f"{name}.{key}": value for key, value in parameters.items()}
            edited.origin = Origin(self.origin.name, {**self.origin.settings, **settings})
        edited.sweeps = {
            k: s for k, s in self.sweeps.items() if s.node != name or s.parameter not in parameters
        }
        return edited

    def pin(self, name: str, array: ArrayLike) -> Self:
        """Fix an output to an array, so that nothing before it runs.

        Parameters
        ----------
        name : str
        array : array or DataArray
            A plain array has the output's own shape. A DataArray may be as `bind` shows it. If its
            size is another, it is resampled; if it is painted, each region takes its mean.

        Returns
        -------
        Graph

        Examples
        --------
        >>> graph, scene = lfgraph.graphs.multicue(), lfgraph.demo_scene(side=64, grid=3)
        >>> layered = graph.pin("depth", graph.bind(scene)["depth"].round())
        >>> sorted({*layered.compute(scene, "depth").ravel().tolist()})
        [0.0, 1.0]
        """
        self.require([name])
        old = self.nodes[name][0]
        has_levels = getattr(array, "dtype", None) in (np.uint8, np.uint16)
        if has_levels and old.dtype.kind == "f" and np.asarray(array).max() > 1:
            raise GraphError(f"{name} holds floats, and the array a picture's levels; scale it.")
        return self.replace(name, fixed(name, array, old.dims, old.dtype, ragged_dims(self.nodes)))

    def sweep(self, name: str, /, **parameters: Iterable[object]) -> Self:
        """Try several values of a node's parameters, for `bind` or `run_dataset`.

        Each parameter adds a dim to the outputs that follow the node. Everything before the node is
        computed once. Sweeps combine with each other, and with the `scene` dim of a data set.

        Parameters
        ----------
        name : str
            The node's output.
        **parameters : list
            The values of each. The dim has the parameter's name; if that is taken, it is
            `<node>_<parameter>`.

        Returns
        -------
        Graph

        Examples
        --------
        >>> swept = lfgraph.graphs.multicue().sweep("regions", region_size=[20, 40, 60])
        >>> result = swept.bind(lfgraph.demo_scene(side=64, grid=3))
        >>> result["saliency"].dims, result["depth"].dims
        (('region_size', 'input_y', 'input_x'), ('y', 'x'))
        """
        graph = copy.copy(self)
        for parameter, given in parameters.items():
            if (
                isinstance(given, str)
                or not isinstance(given, Iterable)
                or not (values := list(given))
            ):
                raise GraphError(
                    f"sweep takes a list of values for {name}.{parameter}, not {given!r}."
                )
            for value in values:
                graph = graph.set(name, **{parameter: value})
            dims = {dim for node, *_ in self.nodes.values() for dim in node.dims}
            is_taken = parameter in {*self.nodes, *graph.sweeps, *dims, "scene", "set", "threshold"}
            dim = f"{name}_{parameter}" if is_taken else parameter
            graph.sweeps = {**graph.sweeps, dim: Sweep(name, parameter, values)}
        return graph

    def bind(
        self,
        scene: "Scene | DataSet | xr.DataArray",
        *,
        size: int = WORKING_SIZE,
        shape: tuple[int, int] | None = None,
        cache: CacheLike = None,
    ) -> "xr.Dataset":
        """Give every output for a scene or a data set, as a lazy Dataset. No node runs yet.

        Parameters
        ----------
        scene : Scene, DataSet or DataArray
            A data set adds the dim `scene`, with each scene's sub-folder in the coordinate `set`,
            and its masks in the variable `truth`. Selecting a scene runs that scene only.
        size : int
            The working size: the long side is scaled down to this many pixels.
        shape : (int, int), optional
            Resample everything picture-shaped to this height and width, on the dims (y, x).
            Without it, scenes that are smaller than the largest are padded with NaN, and their
            masks with False.
        cache : Cache, path or True, optional
            Keep every output, in a folder or in memory, for later calls and edited graphs.

        Returns
        -------
        Dataset
            Most outputs have the working size, on (y, x). The map has the input's, on
            (input_y, input_x); `regrid` puts them on one grid. A value for each region is painted
            onto the pixels, and a matrix over regions is padded with NaN. So is an output that only
            some scenes have. For one scene, the attributes `derived` and `absent` say how outputs
            were made, and why others are missing.

        Examples
        --------
        >>> result = lfgraph.graphs.multicue().bind(lfgraph.demo_scene(side=64, grid=3))
        >>> result["contrast"].sel(cue="depth").compute().shape
        (64, 64)
        """
        from lfgraph.core.labelled.data_set import lazy_data_set
        from lfgraph.core.labelled.one_scene import lazy_dataset

        programs, kept = self.programs(size, cache), as_cache(cache)
        if isinstance(scene, DataSet):
            scene.refresh()
            return lazy_data_set(programs, scene, shape, kept)
        return lazy_dataset(programs, as_scene(scene), shape, kept)

    def compute(
        self,
        scene: "Scene | xr.DataArray",
        *names: str,
        size: int = WORKING_SIZE,
        cache: CacheLike = None,
    ) -> Any:
        """Compute outputs in this thread, as the plain arrays that nodes receive.

        Parameters
        ----------
        scene : Scene or DataArray
        *names : str
            The outputs; by default, "saliency".
        size : int
            The working size, in pixels.
        cache : Cache, path or True, optional
            Keep every output, in a folder or in memory, for later calls and edited graphs.

        Returns
        -------
        ndarray, or a tuple with one for each of several names

        Examples
        --------
        >>> scene = lfgraph.demo_scene(side=64, grid=3)
        >>> regions, fusion = lfgraph.graphs.multicue().compute(scene, "regions", "fusion")
        >>> fusion[regions].shape
        (64, 64)
        """
        plan = Plan(self.compile(cache=cache), as_scene(scene), size)
        values = plan.compute(*names or ["saliency"], cache=as_cache(cache))
        return tuple(values) if len(values) > 1 else values[0]

    def compile(self, compiled: dict[Node, Node] | None = None, cache: CacheLike = None) -> Program:
        """Digest the nodes' current code. Graphs that share `compiled` digest each node once."""
        if self.sweeps:
            raise GraphError("a swept graph gives several maps; use bind or run_dataset on it.")
        program = Program.of(self.nodes, self.groups, {} if compiled is None else compiled)
        if cache:
            name_uncached(self.nodes)
            program.prepare_for_cache()
        return program

    def programs(self, size: int, cache: CacheLike = None) -> Programs:
        """The graph compiled for each combination of its swept values."""
        graphs: dict[tuple[int, ...], Graph] = {(): self}
        for sweep in self.sweeps.values():
            graphs = {
                (*at, index): graph.set(sweep.node, **{sweep.parameter: value})
                for at, graph in graphs.items()
                for index, value in enumerate(sweep.values)
            }
        compiled: dict[Node, Node] = {}
        programs = {at: graph.compile(compiled, cache) for at, graph in graphs.items()}
        return Programs(programs, self.sweeps, size)

    @property
    def digraph(self) -> "nx.DiGraph":
        """The wiring, with an edge from each output or source to the nodes that read it."""
        import networkx as nx

        digraph = nx.DiGraph()
        digraph.add_nodes_from(self.nodes)
        digraph.add_edges_from((read, name) for name, own in self._reads.items() for read in own)
        return digraph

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
                    "parameters": {k: as_json(v) for k, v in choice.parameters.items()},
                }
                for choice in choices
            ]
            for name, choices in self.nodes.items()
        }
        return {"nodes": nodes, "groups": self.groups}

    def draw(self, *outputs: str) -> str:
        """Draw the graph, with a colour for each stage. A notebook shows the picture.

        Parameters
        ----------
        *outputs : str
            Draw only what leads to these. By default, the whole graph.

        Returns
        -------
        str
            An SVG picture.

        Examples
        --------
        >>> "regions" in lfgraph.graphs.multicue().draw("depth")
        False
        """
        from lfgraph.core.drawing import draw

        self.require(outputs)
        return draw(self.digraph, self.nodes, outputs)

    def _repr_svg_(self) -> str:
        return self.draw()

    def __contains__(self, name: str) -> bool:
        return name in self.nodes

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {', '.join(self.nodes)}>"

    def __str__(self) -> str:
        lines = (
            f"{name} ({', '.join(n.dims)}): {n.summary}" for name, (n, *_) in self.nodes.items()
        )
        return "\n".join(lines)

    def _twin_with_dims(self, name: str, dims: tuple[str, ...]) -> str | None:
        """Find the output that is `name` at another size: each of the two follows the other."""
        twins = (k for k in self.followers.get(name, ()) if name in self.followers.get(k, ()))
        return next((k for k in twins if k in self and self.nodes[k][0].dims == dims), None)

    def _leading_to(self, names: Iterable[str]) -> AbstractSet[str]:
        """Some outputs, and all that they are made from."""
        found, waiting = {*names}, [*names]
        while waiting:
            earlier = {*self._reads.get(waiting.pop(), ())} - found
            found |= earlier
            waiting += earlier
        return found

    def _edited(
        self,
        nodes: Mapping[str, tuple[Node, ...]],
        groups: Mapping[str, Mapping[str, str]] | None = None,
    ) -> Self:
        edited = copy.copy(self)
        edited.origin = None
        edited._build(nodes, self.groups if groups is None else groups)
        return edited

    def _build(
        self, nodes: Mapping[str, tuple[Node, ...]], groups: Mapping[str, Mapping[str, str]]
    ) -> None:
        before, self.nodes, self.groups = self.nodes, nodes, groups
        self._reads: dict[str, list[str]] = {name: [] for name in nodes}
        for name, choices in nodes.items():
            for choice in choices:
                is_new = all(choice.inputs != old.inputs for old in before.get(name, ()))
                self._reads[name] += self._inputs(choice, is_new)
        try:
            TopologicalSorter(self._reads).prepare()
        except CycleError as error:
            raise GraphError(f"the graph has a cycle: {' -> '.join(error.args[1])}.") from None

    def _inputs(self, step: Node, is_new: bool) -> Iterable[str]:
        """The outputs and sources that a node reads, with their names and dims checked.

        An optional input may be absent, unless a new node names it explicitly through `wire`.
        """
        for group in step.gather.values():
            self.require(self.groups.get(group, {}).values())
            yield from self.groups.get(group, {}).values()
        self.require(name for name in step.only_with if name not in SOURCES)
        yield from step.only_with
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


def built_in(name: str, graph: AnyGraph) -> AnyGraph:
    """Mark a graph as the one that `--graph name` makes, so that a run can build it again."""
    marked = copy.copy(graph)
    marked.origin = Origin(name, {})
    return marked


def _changed(choices: tuple[Node, ...], change: Change) -> tuple[Node, ...]:
    if isinstance(change, Node):
        return (change,)
    return tuple(
        wire(node, **{k: change[source] for k, source in node.inputs.items() if source in change})
        for node in choices
    )


def _added(
    nodes: Mapping[str, tuple[Node, ...]], more: Iterable[Choices]
) -> dict[str, tuple[Node, ...]]:
    nodes = dict(nodes)
    for entry in more:
        first, *others = entry if isinstance(entry, tuple) else (entry,)
        name = wire(first).name
        if name in nodes or name in SOURCES:
            raise GraphError(f"the name {name!r} is taken; use replace(), or another name.")
        if name in _RESERVED:
            raise GraphError(f"{name!r} names a dim; give the node another name, as wire() does.")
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


def as_json(value: Any) -> Any:
    if value is inspect.Parameter.empty:
        return "<required>"
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple | list):
        return [as_json(item) for item in value]
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if inspect.isfunction(value):
        return f"<function {value.__name__}>"
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    code = CodeDigest(value)
    return f"<{type(value).__name__} {'' if code.problem else code.of_values[:12]}>"
