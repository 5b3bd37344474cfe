"""Finding the files and folders that a node's parameters name."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any, Literal, get_origin

from lfgraph.core.annotations import is_path, kinds_of
from lfgraph.errors import InputError
from lfgraph.files.place import Place

DEEPEST = 4  # levels of containers and settings objects


def named_places(function: Callable[..., Any], parameters: Mapping[str, Any]) -> dict[str, Place]:
    """The files and folders that some parameters name, by the text that names each.

    A string names a folder only if its parameter is annotated as a path: "runs" may be a mode, and
    also happen to be the name of a folder.
    """
    kinds, found = kinds_of(function), {}
    for parameter, value in parameters.items():
        if get_origin(kinds.get(parameter)) is Literal:
            continue
        for text, may_be_folder in _texts(value, is_path(kinds.get(parameter)), DEEPEST):
            with suppress(InputError, OSError, ValueError):
                place = Place.at(text).stat()
                if may_be_folder or not place.is_folder:
                    found[text] = place
    return found


def _texts(value: Any, is_annotated: bool, levels: int) -> Iterator[tuple[str, bool]]:
    """Each string or path within a value, and whether it is meant as a path."""
    if isinstance(value, str | os.PathLike):
        if (text := os.fspath(value)).strip("/. "):
            yield text, is_annotated or not isinstance(value, str)
    elif not levels:
        return
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item, is_annotated, levels - 1)
    elif isinstance(value, set | frozenset):
        yield from sorted(text for item in value for text in _texts(item, is_annotated, levels - 1))
    else:
        for kind, item in _attributes(value):
            texts = _texts(item, is_path(kind), levels - 1)
            # Settings often hold the address of a paper or a tracker, which no one should fetch.
            yield from (own for own in texts if own[1] or "://" not in own[0])


def _attributes(value: Any) -> list[tuple[Any, Any]]:
    """The annotation and the value of each attribute of an object that may hold settings."""
    if isinstance(value, type | FunctionType | ModuleType):
        return []
    if dataclasses.is_dataclass(value):
        return [(own.type, getattr(value, own.name, None)) for own in dataclasses.fields(value)]
    return [(None, item) for item in getattr(value, "__dict__", {}).values()]
