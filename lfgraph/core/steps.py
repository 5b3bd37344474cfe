"""Steps: the calls of a plan, each with a key that digests all that it depends on."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lfgraph.errors import GraphError, InputError
from lfgraph.files.place import Place

#: Each dim of an output, with its length if that is known before the node runs.
Sizes = tuple[tuple[str, int | None], ...]


@dataclass(frozen=True)
class Step:
    """One task. Its key is the node's name, a dash, and a digest of all that it depends on.

    `definition` lists what it depends on besides its inputs: code, constants and files. From that,
    a run makes keys that hold no paths. A step without one depends on its whole job.
    """

    key: str
    function: Callable[..., Any]
    inputs: tuple[str, ...] = ()
    is_output: bool = False  # it gives a node's output, or a chunk of that
    is_pure: bool = True  # no impure node leads to it, so its key describes its value
    definition: tuple[Any, ...] | None = None


def name_of(key: str) -> str:
    return key.partition("-")[0]


def needed(steps: Mapping[str, Step], keys: Iterable[str]) -> dict[str, Step]:
    """The steps that lead to some keys, each after its inputs. Other inputs count as given."""
    found: dict[str, Step] = {}

    def visit(key: str) -> None:
        if key not in found and key in steps:
            for earlier in steps[key].inputs:
                visit(earlier)
            found[key] = steps[key]

    for key in keys:
        visit(key)
    return found


def execute(steps: Mapping[str, Step], keys: Iterable[str], given: Mapping[str, Any]) -> list[Any]:
    """Run steps in this thread, one key after another, freeing values after their last use."""
    keys = list(keys)
    order = needed(steps, keys)
    last_use = {earlier: key for key, step in order.items() for earlier in step.inputs}
    values = dict(given)
    for key, step in order.items():
        values[key] = step.function(*(values[earlier] for earlier in step.inputs))
        for earlier in set(step.inputs):
            if last_use[earlier] == key and earlier not in keys:
                del values[earlier]
    return [values[key] for key in keys]


def fused(steps: Mapping[str, Step], key: str, start: str) -> Step:
    """Fuse the steps after `start`, up to `key`, into one whose first input is `start`."""
    own: dict[str, Step] = {}
    for step in needed(steps, [key]).values():
        if any(earlier == start or earlier in own for earlier in step.inputs):
            own[step.key] = step
    read = (start, *(earlier for step in own.values() for earlier in step.inputs), key)
    inputs = tuple(dict.fromkeys(earlier for earlier in read if earlier not in own))
    return Step(key, partial(_run_fused, own, key, inputs), inputs)


def _run_fused(steps: Mapping[str, Step], key: str, inputs: tuple[str, ...], *values: Any) -> Any:
    return execute(steps, [key], dict(zip(inputs, values, strict=True)))[0]


@dataclass(frozen=True)
class Call:
    """Calls a node's function on the values of earlier steps, and checks what it returns."""

    name: str
    function: Callable[..., Any]
    constants: Mapping[str, Any]
    targets: tuple[tuple[str, str | None], ...]  # (argument, member of its group) for each value
    sizes: Sizes
    dtype: np.dtype
    chunks: Mapping[str, tuple[slice, ...]]  # the part of an argument that this call covers
    is_copied: bool  # a user's node may write into the same buffer again
    watched: Mapping[Place, str]  # files that must still have the stamps which the key holds

    def __call__(self, *values: np.ndarray) -> np.ndarray:
        arguments = dict(self.constants)
        for (argument, member), value in zip(self.targets, values, strict=True):
            # Other nodes share the value, so a node that writes to it must fail.
            value = value[self.chunks.get(argument, ...)]
            value.flags.writeable = False
            if member is None:
                arguments[argument] = value
            else:
                arguments[argument] = {**arguments.get(argument, {}), member: value}
        self._check_files()
        return self._checked(self.function(**arguments))

    def _check_files(self) -> None:
        for file, stamp in self.watched.items():
            if file.stamp != stamp:
                raise InputError(
                    f"{file} has changed since this lazy result was made; "
                    "call bind or detect again."
                )

    def _checked(self, result: Any) -> np.ndarray:
        if result is None:
            raise GraphError(f"{self.name} returned nothing.")
        array = np.array(result, self.dtype, copy=self.is_copied or None, order="C")
        if array.ndim != len(self.sizes) or any(
            length not in (None, actual)
            for (_, length), actual in zip(self.sizes, array.shape, strict=True)
        ):
            declared = ", ".join(f"{dim}: {length or 'any'}" for dim, length in self.sizes)
            raise GraphError(
                f"{self.name} gave shape {array.shape}, but its dims are ({declared}); "
                "name others with @lfgraph.node(dims=...)."
            )
        return array


def join_chunks(axis: int, *parts: np.ndarray) -> np.ndarray:
    return np.concatenate(parts, axis)


def average_chunks(counts: tuple[int, ...], *parts: np.ndarray) -> np.ndarray:
    total = sum(count / sum(counts) * part for count, part in zip(counts, parts, strict=True))
    return np.asarray(total, parts[0].dtype)
