"""A node: a plain function, and what a graph needs to know about it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, Literal, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike

from lfgraph.core.annotations import checked, dims_of, kinds_of
from lfgraph.core.labelled.plain import call_labelled, is_labelled
from lfgraph.errors import GraphError, unknown
from lfgraph.image.scaling import as_eight_bit
from lfgraph.keys.sources import is_ours

Function = TypeVar("Function", bound=Callable[..., Any])
Parameter = inspect.Parameter


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """A function as one step of a graph. `node` and `wire` make these.

    Attributes
    ----------
    name : str
        The name of the output.
    dims : tuple of str
    dtype : numpy.dtype
    inputs : dict
        For each positional argument, the output that feeds it.
    parameters : dict
        The values of the keyword-only arguments.

    Examples
    --------
    >>> lfgraph.graphs.multicue().nodes["lab"]
    (<Node lab(y, x, channel) = lab(all_focus)>,)
    """

    function: Callable[..., Any]
    name: str
    label: str  # the function's name
    summary: str  # the first line of its docstring
    dims: tuple[str, ...]
    dtype: np.dtype
    inputs: Mapping[str, str]  # argument -> the output or source that feeds it
    parameters: Mapping[str, Any]
    optional: frozenset[str] = frozenset()
    only_with: tuple[str, ...] = ()
    expected_dims: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    gather: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    sizes: Callable[..., Mapping[str, int]] | Mapping[str, int] = field(default_factory=dict)
    over: tuple[Literal["frames", "pairs"], str] | None = None
    by_hand: frozenset[str] = frozenset()  # the inputs that `wire` was given
    coords: Mapping[str, str] = field(default_factory=dict)
    resources: Mapping[str, float] = field(default_factory=dict)
    most_workers: Callable[..., int] | None = None
    labels: str | bool = False
    takes_dims: bool = False  # its argument `dims` receives the dims of each input
    is_pure: bool = False
    is_built_in: bool = False
    is_replacement: bool = False  # `Graph.replace` put it in place of another node

    def __repr__(self) -> str:
        inputs = ", ".join({**self.inputs, **self.gather}.values())
        return f"<Node {self.name}({', '.join(self.dims)}) = {self.label}({inputs})>"

    def with_parameter(self, name: str, value: Any) -> "Node":
        """A copy with one parameter changed, checked against the function's annotation."""
        if name not in self.parameters:
            raise GraphError(f"{self.name}: {unknown('parameter', name, self.parameters)}")
        kinds = [kinds_of(owner) for owner in (self.function, *self.files.values())]
        kind = next((own[name] for own in kinds if name in own), kinds[0].get("**"))
        value = checked(f"{self.name}.{name}", kind, value)
        return replace(self, parameters={**self.parameters, name: value})

    def without_optional(self, source: str) -> "Node":
        """The node with no optional input connected to `source`."""
        dropped = {argument for argument in self.optional if self.inputs[argument] == source}
        if not dropped:
            return self
        kept = {argument: name for argument, name in self.inputs.items() if argument not in dropped}
        return replace(self, inputs=kept, optional=self.optional - dropped)

    def parameters_of(self, function: Callable[..., Any]) -> dict[str, Any]:
        """The values of those parameters that `function` takes."""
        declared = inspect.signature(function).parameters
        takes_any = any(p.kind is p.VAR_KEYWORD for p in declared.values())
        return {k: v for k, v in self.parameters.items() if takes_any or k in declared}


def node(
    *,
    dims: tuple[str, ...] = ("y", "x"),
    dtype: DTypeLike = np.float32,
    name: str | None = None,
    pure: bool = False,
    only_with: str | None = None,
    labels: str | bool = False,
    sizes: Callable[..., Mapping[str, int]] | Mapping[str, int] | None = None,
    coords: Mapping[str, str] | None = None,
    over: tuple[Literal["frames", "pairs"], str] | None = None,
    gather: Mapping[str, str] | None = None,
    files: Mapping[str, Callable[..., Any]] | None = None,
    resources: Mapping[str, float] | None = None,
    most_workers: Callable[..., int] | None = None,
) -> Callable[[Function], Function]:
    """Declare a function as a node: one step of a graph, from arrays to an array.

    Its positional arguments name the outputs that it reads, which arrive as read-only NumPy arrays.
    One that defaults to None is optional. Its keyword-only arguments are its parameters. You can
    still call it yourself, on NumPy arrays or on DataArrays; it gives back the same kind.

    To have an argument's dims checked, annotate it with a type from `lfgraph.nodes.dims`.

    These outputs are in every built-in graph, at the working size. `print(graph)` lists them all.

    ===========  =====================  ==========================================================
    all_focus    (y, x, channel)        the picture, in 8-bit RGB
    lab          (y, x, channel)        the picture in CIE Lab
    depth        (y, x)                 in [0, 1], where 1 is near
    disparity    (y, x)                 pixels a step; near is positive
    focal_stack  (focus, y, x, channel) the slices, in 8-bit RGB
    view_grid    (s, t, y, x, channel)  the views; for epipolar images, see
                                        `help(lfgraph.nodes.view_geometry.epipolar_images)`
    ===========  =====================  ==========================================================

    Parameters
    ----------
    dims : tuple of str
        The dims of the output. Its shape is checked against them.
    dtype : dtype
        The output is converted to it.
    name : str, optional
        The name of the output; by default, the function's.
    pure : bool
        A promise that the output depends only on the inputs, the code, the parameters, and the
        files that a parameter names or `files` gives. Only what pure nodes lead to is cached,
        or reused when a run resumes.
    only_with : str, optional
        The node applies only to scenes that have this output or source, such as "input_depth",
        though it does not read it.
    labels : str or True, optional
        The output is a plane of integer labels, which are never interpolated. Given a name such as
        "region", they run from 0 and number the dims `region` and `other_region`.
    sizes : dict or function, optional
        The lengths of dims that this node introduces, or a function that gives them without reading
        pixels. It may ask by name for the `scene`, the working `shape` and parameters. A dim that
        `labels` numbers needs no length.
    coords : dict, optional
        Coordinates for xarray, each with the name of the output that holds its values.
    over : ("frames", dim) or ("pairs", dim), optional
        The function may be called on chunks of `dim` side by side, which overlap by one frame for
        pairs. Their results are joined if the output has `dim`, and otherwise averaged.
    gather : dict, optional
        For an argument, the group whose members it receives as a dict. `Graph.join` adds members.
    files : dict, optional
        For an argument, a function of the scene and of its own keyword-only parameters. It returns
        a handle whose `fingerprint` changes with the scene's file, or None if there is no file.
    resources : dict, optional
        The Dask resources that it needs, such as {"GPU": 1}. It then runs only on workers that
        were started with them.
    most_workers : function, optional
        Of the machine's memory in bytes, and of any parameters. It gives the most workers that a
        local cluster may start for this node.

    Returns
    -------
    decorator

    See Also
    --------
    lfgraph.graphs.CueGraph.add_cue : Let a node count towards the map.
    run_dataset : Run a graph on a data set.

    Examples
    --------
    >>> @lfgraph.node(dims=("y", "x"))
    ... def redness(lab, *, gain: float = 1.0):
    ...     return gain * lab[..., 1]
    >>> mine = lfgraph.graphs.multicue().add_cue(redness, weight=0.2)
    >>> result = mine.bind(lfgraph.demo_scene(side=64, grid=3))
    >>> redness(result["lab"], gain=2).dims
    ('y', 'x')
    """

    def declare(function: Function) -> Function:
        special = {**(gather or {}), **(files or {})}
        declared = inspect.signature(function).parameters.values()
        arguments = [p for p in declared if p.kind is p.POSITIONAL_OR_KEYWORD]
        inputs = [p for p in arguments if p.name not in special]
        for argument in inputs:
            if argument.default is not None and argument.default is not Parameter.empty:
                raise GraphError(
                    f"{function.__name__}: put `*` before {argument.name!r} to make it a parameter."
                )
        kinds = kinds_of(function)
        marks = {p.name: mark for p in inputs if (mark := dims_of(kinds[p.name]))}
        expected = {argument: mark.names for argument, mark in marks.items()}
        pictures = tuple(argument for argument, mark in marks.items() if mark.is_rgb)
        output = (name or function.__name__, tuple(dims), np.dtype(dtype))

        @wraps(function)
        def call(*values: Any, **keywords: Any) -> Any:
            return _call(function, values, keywords, expected, pictures, output)

        # A wrapper made with functools.wraps copies `__module__`, and keeps its own globals.
        is_built_in = is_ours(getattr(function, "__globals__", {}).get("__name__") or "")
        owners: list[Callable[..., Any]] = [function, *(files or {}).values()]
        call.node = Node(  # type: ignore[attr-defined]
            call,
            name or function.__name__,
            function.__name__,
            (inspect.getdoc(function) or "").partition("\n")[0],
            tuple(dims),
            np.dtype(dtype),
            inputs={p.name: p.name for p in inputs},
            parameters={
                p.name: p.default
                for owner in owners
                for p in inspect.signature(owner).parameters.values()
                if p.kind is p.KEYWORD_ONLY
            },
            optional=frozenset(p.name for p in inputs if p.default is None),
            only_with=(only_with,) if only_with else (),
            expected_dims=expected,
            coords=coords or {},
            resources=resources or {},
            most_workers=most_workers,
            gather=gather or {},
            files=files or {},
            sizes=sizes or {},
            over=over,
            labels=labels,
            is_pure=pure or is_built_in,
            is_built_in=is_built_in,
        )
        return cast(Function, call)

    return declare


def _call(
    function: Callable[..., Any],
    values: tuple[Any, ...],
    keywords: dict[str, Any],
    expected: Mapping[str, tuple[str, ...]],
    pictures: tuple[str, ...],
    output: tuple[str, tuple[str, ...], np.dtype],
) -> Any:
    def on_arrays(**arguments: Any) -> Any:
        there = (name for name in pictures if arguments.get(name) is not None)
        return function(**arguments | {name: as_eight_bit(arguments[name]) for name in there})

    if values:
        names = inspect.signature(function).bind(*values, **keywords).arguments
        keywords = dict(zip(names, values, strict=False)) | keywords
    parameters = function.__kwdefaults__ or ()
    if any(is_labelled(value) for name, value in keywords.items() if name not in parameters):
        return call_labelled(on_arrays, keywords, expected, *output)
    return on_arrays(**keywords)


NodeLike = Node | Callable[..., Any]


def wire(step: NodeLike, name: str | None = None, /, **settings: object) -> Node:
    """Use a node under another output name, with other inputs, or with other parameters.

    Parameters
    ----------
    step : function or Node
    name : str, optional
        The new name of its output.
    **settings
        For a positional argument, the name of the output that is to feed it. For a keyword-only
        argument, its value. `resources` sets the Dask resources that it needs.

    Returns
    -------
    Node

    Examples
    --------
    >>> from lfgraph.nodes.object_location import enlarged
    >>> lfgraph.wire(enlarged, values="depth")
    <Node saliency(input_y, input_x) = enlarged(depth, input_shape)>
    """
    if not isinstance(step, Node):
        if not inspect.isfunction(step):
            raise GraphError(f"{step!r} is not a node; write a function and decorate it @node().")
        # A wrapper made with functools.wraps inherits the declaration, and must still be called.
        declared = getattr(step, "node", None) or node()(step).node  # type: ignore[attr-defined]
        if step not in (declared.function, declared.function.__wrapped__):
            is_pure = declared.is_pure and not declared.is_built_in
            declared = replace(declared, function=step, is_pure=is_pure, is_built_in=False)
        step = declared
    wired: Node = step
    for key, value in settings.items():
        if key in wired.inputs:
            wired = replace(
                wired, inputs={**wired.inputs, key: str(value)}, by_hand=wired.by_hand | {key}
            )
        elif key == "resources" and key not in wired.parameters:
            wired = replace(wired, resources=cast(Any, value))
        else:
            wired = wired.with_parameter(key, value)
    return replace(wired, name=name) if name and name != wired.name else wired
