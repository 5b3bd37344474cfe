"""A node: a plain function, and what a graph needs to know about it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar, get_args, get_origin

import numpy as np
from numpy.typing import DTypeLike

from lfgraph.core.errors import GraphError, unknown

Function = TypeVar("Function", bound=Callable[..., Any])
Parameter = inspect.Parameter


@dataclass(frozen=True)
class Dims:
    """Marks, in an `Annotated` type, the dims that an input must have."""

    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Node:
    """A function as one step of a graph. `node` and `wire` make these."""

    function: Callable[..., Any]
    name: str
    dims: tuple[str, ...]
    dtype: np.dtype
    inputs: Mapping[str, str]  # argument -> the output or source that feeds it
    parameters: Mapping[str, Any]
    optional: frozenset[str] = frozenset()
    expected_dims: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    gather: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    sizes: Callable[..., Mapping[str, int]] | Mapping[str, int] = field(default_factory=dict)
    over: tuple[Literal["frames", "pairs"], str] | None = None

    @property
    def label(self) -> str:
        return self.function.__name__

    def with_parameter(self, name: str, value: Any) -> "Node":
        """A copy with one parameter changed, checked against the function's annotation."""
        if name not in self.parameters:
            raise GraphError(f"{self.name}: {unknown('parameter', name, self.parameters)}")
        declared = inspect.signature(self.function).parameters.values()
        kinds = [p.annotation for p in declared if p.name == name or p.kind is p.VAR_KEYWORD]
        if kinds and not _accepts(kinds[0], value):
            is_choice = get_origin(kinds[0]) is Literal
            wanted = (
                " or ".join(map(str, get_args(kinds[0])))
                if is_choice
                else inspect.formatannotation(kinds[0])
            )
            raise GraphError(f"{self.name}.{name} takes {wanted}, not {value!r}.")
        return replace(self, parameters={**self.parameters, name: value})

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
    sizes: Callable[..., Mapping[str, int]] | Mapping[str, int] | None = None,
    over: tuple[Literal["frames", "pairs"], str] | None = None,
    gather: Mapping[str, str] | None = None,
    files: Mapping[str, Callable[..., Any]] | None = None,
) -> Callable[[Function], Function]:
    """Declare a function as a node. The function itself is unchanged.

    Its positional arguments name the outputs it reads; one that defaults to None is
    optional. Its keyword-only arguments are its parameters.

    dims, dtype, name
        Of the output. The name defaults to the function's.
    sizes
        The lengths of dims that this node introduces, or a function that gives them without
        reading pixels. It may ask by name for the `scene`, the working `shape` and parameters.
    over
        `("frames", dim)` or `("pairs", dim)`: the function may be called on runs of
        `dim` (overlapping by one, for pairs). The runs' results are joined if the output
        has `dim`, and otherwise averaged by the number of frames or pairs.
    gather
        Argument -> group. The argument is a dict of the group's members that the scene has.
    files
        Argument -> function of the scene and of its own keyword-only parameters, called
        when binding. It returns a handle whose `fingerprint` changes with the file,
        or None if the scene has no such file, and so no such output.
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
        owners: list[Callable[..., Any]] = [function, *(files or {}).values()]
        function.node = Node(  # type: ignore[attr-defined]
            function,
            name or function.__name__,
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
            expected_dims={p.name: found for p in inputs if (found := _dims(p.annotation))},
            gather=gather or {},
            files=files or {},
            sizes=sizes or {},
            over=over,
        )
        return function

    return declare


NodeLike = Node | Callable[..., Any]


def wire(step: NodeLike, name: str | None = None, /, **settings: Any) -> Node:
    """Use a node under another output name, with other inputs, or with other parameters.

    `wire(feature_distance, "depth_distance", feature="depth", noise=0.01)`
    """
    if not isinstance(step, Node):
        if not inspect.isfunction(step):
            raise GraphError(f"{step!r} is not a node; write a function and decorate it @node().")
        # A wrapper made with functools.wraps inherits the declaration, and must still be called.
        declared = getattr(step, "node", None) or node()(step).node  # type: ignore[attr-defined]
        step = declared if declared.function is step else replace(declared, function=step)
    wired: Node = step
    for key, value in settings.items():
        if key in wired.inputs:
            wired = replace(wired, inputs={**wired.inputs, key: value})
        else:
            wired = wired.with_parameter(key, value)
    return replace(wired, name=name) if name and name != wired.name else wired


def _dims(annotation: Any) -> tuple[str, ...] | None:
    for option in (annotation, *get_args(annotation)):
        for mark in getattr(option, "__metadata__", ()):
            if isinstance(mark, Dims):
                return mark.names
    return None


def _accepts(annotation: Any, value: Any) -> bool:
    """Check the kinds of value that a command line can give; trust any other."""
    if get_origin(annotation) is Literal:
        return value in get_args(annotation)
    if type(None) in get_args(annotation):
        return value is None or _accepts(get_args(annotation)[0], value)
    if annotation is float:
        return isinstance(value, int | float | np.number) and bool(np.isfinite(value))
    if annotation is int:
        return isinstance(value, int | np.integer)
    return isinstance(value, annotation) if annotation in (bool, str) else True
