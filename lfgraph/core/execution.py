"""The two ways to run steps: all in one call, or each as a Dask task.

In both, a step passes on its value with the times and notes of all steps so far, and a step whose
output is in the cache replaces those that lead to it.
"""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from lfgraph.core.cache import Cache, Memory
from lfgraph.core.notes import collect_notes, note
from lfgraph.core.steps import Step, execute, name_of, needed
from lfgraph.keys.digests import digest

SCENE_BYTES = 2**28  # of one scene's outputs, which its lazy variables share
#: For each step, its seconds and its notes. The seconds are None if it came from the cache.
Log = Mapping[str, tuple[float | None, list[tuple[str, bool]]]]


class Outcome(NamedTuple):
    """A step's value, with the log of every step that led to it."""

    value: Any
    log: Log
    failure: Any = None  # in a run, a failure is passed on in place of an exception


def scene_memory() -> Cache:
    """A private cache for one scene's lazy variables. It holds impure outputs too."""
    return Cache(limit=SCENE_BYTES, memory=Memory())


def in_one_call(
    steps: Mapping[str, Step], keys: Sequence[str], cache: Cache | None, own: Cache | None = None
) -> list[Outcome]:
    """Run the steps that lead to some keys, in this thread.

    `own`, from `scene_memory`, holds the outputs that `cache` does not.
    """
    return execute(logged(steps, keys, cache, own), keys, {})


def as_tasks(steps: Iterable[Step], token: Callable[[Step], Any]) -> dict[Any, Any]:
    """Turn logged steps into Dask tasks. Steps whose tokens are equal share one task.

    A key that is a tuple, as that of an array's chunk is, stays as it is.
    """
    from dask.task_spec import Task, TaskRef

    keys: dict[Any, Any] = {}
    tasks = {}
    for step in steps:
        key, inputs = step.key, [keys[earlier] for earlier in step.inputs]
        if isinstance(key, str):
            key = f"{name_of(key)}-{digest(repr((key, inputs, token(step))))}"
        keys[step.key], tasks[key] = key, Task(key, step.function, *map(TaskRef, inputs))
    return tasks


def as_layer(tasks: Mapping[Any, Any], resources: Mapping[str, Mapping[str, float]]) -> Any:
    """Make a layer of a Dask graph, in which each task asks for the resources of its node."""
    from dask.highlevelgraph import MaterializedLayer

    asked = {"resources": partial(_resources_of, resources)} if resources else None
    return MaterializedLayer(tasks, asked)


def _resources_of(resources: Mapping[str, Mapping[str, float]], key: Any) -> Mapping[str, float]:
    return resources.get(name_of(key), {}) if isinstance(key, str) else {}


def logged(
    steps: Mapping[str, Step], keys: Iterable[str], cache: Cache | None, own: Cache | None = None
) -> dict[str, Step]:
    """Wrap the steps that lead to some keys, so that they take and give `Outcome`s."""
    found: dict[str, Step] = {}

    def visit(step: Step) -> None:
        is_shared = cache and step.is_pure and (not cache.only or name_of(step.key) in cache.only)
        store = (cache if is_shared else own) if step.is_output else None
        call = LoggedStep(step.key, step.function, store, repeats_notes=store is cache)
        if store is not None and step.key in store:
            inputs = partial(in_one_call, needed(steps, step.inputs), step.inputs, cache, own)
            found[step.key] = replace(step, function=partial(_served, call, inputs), inputs=())
            return
        for key in step.inputs:
            if key not in found:
                visit(steps[key])
        found[step.key] = replace(step, function=call)

    for key in keys:
        visit(steps[key])
    return found


@dataclass(frozen=True)
class LoggedStep:
    """Wraps a step's function to time it, collect its notes and cache its value.

    The notes also reach the caller. With `repeats_notes`, so do those of a cache hit.
    """

    key: str
    function: Callable[..., Any]
    cache: Cache | None = None
    repeats_notes: bool = False

    def __call__(self, *earlier: Outcome) -> Outcome:
        if found := self.cached():
            return found
        log, start = joined_log(earlier), time.perf_counter()
        with collect_notes() as notes:
            value = self.function(*(outcome.value for outcome in earlier))
        log[self.key] = (time.perf_counter() - start, notes)
        _pass_on([notes])
        if self.cache is not None:
            self.cache.put(self.key, value, {key: own for key, (_, own) in log.items() if own})
        return Outcome(value, log)

    def cached(self) -> Outcome | None:
        if self.cache is None or not (entry := self.cache.get(self.key)):
            return None
        if self.repeats_notes:
            _pass_on(entry[1].values())
        return Outcome(entry[0], {key: (None, notes) for key, notes in entry[1].items()})


def _served(step: LoggedStep, inputs: Callable[[], list[Outcome]]) -> Outcome:
    """Load a step from the cache, or compute it if its entry is damaged or has been evicted."""
    return step.cached() or step(*inputs())


def joined_log(outcomes: Iterable[Outcome]) -> dict[str, Any]:
    """Merge the logs. A step that one has as computed and another as cached counts as computed."""
    log: dict[str, Any] = {}
    for outcome in outcomes:
        log |= {k: v for k, v in outcome.log.items() if k not in log or v[0] is not None}
    return log


def _pass_on(notes: Iterable[list[tuple[str, bool]]]) -> None:
    for text, is_warning in dict.fromkeys(line for lines in notes for line in lines):
        note(text, warning=is_warning)


def lines_of(log: Log, warnings: bool) -> list[str]:
    """The warnings of a log, or its other notes, each after its node's name."""
    own = ((key, text) for key, (_, lines) in log.items() for text, w in lines if w == warnings)
    return list(dict.fromkeys(f"{name_of(key)}: {text}" for key, text in own))
