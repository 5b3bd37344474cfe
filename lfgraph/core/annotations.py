"""What a node's type annotations say: the dims of its inputs, and the values of its parameters."""

import inspect
import math
import numbers
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np

from lfgraph.errors import GraphError


@dataclass(frozen=True)
class Dims:
    """Marks, in an `Annotated` type, the dims that an input must have."""

    names: tuple[str, ...]
    is_rgb: bool = False  # the input is converted to 8-bit RGB


@dataclass(frozen=True)
class Range:
    """Marks, in an `Annotated` type, the values that a parameter may take."""

    low: float
    high: float = math.inf
    is_open: bool = False  # the interval is open at `low`

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high and not (self.is_open and value == self.low)

    def __str__(self) -> str:
        if self.high < math.inf:
            return f"in {'(' if self.is_open else '['}{self.low}, {self.high}]"
        return f"above {self.low}" if self.is_open else f"of {self.low} or more"


@dataclass(frozen=True)
class MayBePath:
    """Marks, in an `Annotated` type, a string that may name a file or folder."""


FileName = Annotated[str, MayBePath()]


def kinds_of(function: Callable[..., Any]) -> dict[str, Any]:
    """Each argument's annotation, with that of `**keywords` under "**".

    String annotations are evaluated one by one, so that an unresolvable one does not hide the rest.
    """
    kinds, names = {}, getattr(inspect.unwrap(function), "__globals__", {})
    for argument in inspect.signature(function).parameters.values():
        kind = argument.annotation
        with suppress(Exception):
            kind = eval(kind, names) if isinstance(kind, str) else kind
        kinds["**" if argument.kind is argument.VAR_KEYWORD else argument.name] = kind
    return kinds


def dims_of(kind: Any) -> Dims | None:
    marks = (mark for option in _options(kind) for mark in getattr(option, "__metadata__", ()))
    return next((mark for mark in marks if isinstance(mark, Dims)), None)


def with_absolute_path(kind: Any, value: Any) -> Any:
    """A parameter's value for a worker, whose working directory may be another than ours.

    A plain string stays as it is: "depth" may be a mode, and also happen to name a folder.
    """
    if isinstance(value, PurePath):
        return Path(value).absolute()
    if is_path(kind) and isinstance(value, str) and os.path.exists(value):
        return os.path.abspath(value)
    return value


def is_path(kind: Any) -> bool:
    """Whether an annotation is that of a path, or of a union or a container of paths."""
    if kind == FileName or (get_origin(kind) or kind) in (Path, PurePath, os.PathLike):
        return True
    return get_origin(kind) is not Literal and any(map(is_path, get_args(kind)))


def checked(what: str, kind: Any, value: Any) -> Any:
    """Check a parameter's value against its annotation. Only scalar types are checked."""
    for option in _options(kind):
        with suppress(ValueError):
            return _as(option, value)
    raise GraphError(f"{what} takes {described(kind)}, not {value!r}.")


def described(kind: Any) -> str:
    words: list[Any] = []
    for option in _options(kind):
        if get_origin(option) is Literal:
            words += get_args(option)
        elif option == FileName:
            words.append("str")
        elif get_origin(option) is Annotated:
            words.append(" ".join([described(option.__origin__), *map(str, option.__metadata__)]))
        else:
            words.append(None if option is type(None) else inspect.formatannotation(option))
    return " or ".join(map(str, words))


def _options(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)


def _as(kind: Any, value: Any) -> Any:
    fits = True
    if kind == FileName and isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif get_origin(kind) is Annotated:
        value = _as(kind.__origin__, value)
        fits = all(value in mark for mark in kind.__metadata__ if isinstance(mark, Range))
    elif get_origin(kind) is Literal:
        fits = value in get_args(kind)
    elif kind in (int, float):
        fits = isinstance(value, numbers.Real) and math.isfinite(value)
        if fits and kind is int:  # JSON and spreadsheets write 1200 as 1200.0
            fits, value = value == int(value), int(value)
    elif kind in (bool, str, type(None)):
        fits = isinstance(value.item() if isinstance(value, np.generic) else value, kind)
    if not fits:
        raise ValueError(value)
    return value
