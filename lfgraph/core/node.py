"""A node: a plain function, and what a graph needs to know about it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from lfgraph.core.annotations import checked, dims_of, kinds_of
from lfgraph.core.errors import GraphError, unknown

Function = TypeVar("Function", bound=Callable[..., Any])
Parameter = inspect.Parameter


@dataclass(frozen=True, eq=False)
class Node:
    """A function as one step of a graph. `node` and `wire` make these."""

    function: Callable[..., Any]
    name: str
    label: str  # the function's name
    summary: str  # the first line of its docstring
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
    by_hand: frozenset[str] = frozenset()  # the inputs that `wire` was given

    def with_parameter(self, name: str, value: Any) -> "Node":
        """A copy with one parameter changed, checked against the function's annotation."""
        if name not in self.parameters:
            raise GraphError(f"{self.name}: {unknown('parameter', name, self.parameters)}")
        kinds = [kinds_of(owner) for owner in (self.function, *self.files.values())]
        kind = next((own[name] for own in kinds if name in own), kinds[0].get("**"))
        value = checked(f"{self.name}.{name}", kind, value)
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
        kinds = kinds_of(function)
        owners: list[Callable[..., Any]] = [function, *(files or {}).values()]
        function.node = Node(  # type: ignore[attr-defined]
            function,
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
            expected_dims={p.name: found for p in inputs if (found := dims_of(kinds.get(p.name)))},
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
            wired = replace(
                wired, inputs={**wired.inputs, key: value}, by_hand=wired.by_hand | {key}
            )
        else:
            wired = wired.with_parameter(key, value)
    return replace(wired, name=name) if name and name != wired.name else wired
