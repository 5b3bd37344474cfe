"""Steps that pass on their times and notes with their values, and so can be served from a cache."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from lfgraph.core.cache import Cache
from lfgraph.core.notes import collect_notes, note
from lfgraph.core.steps import Step, execute, name_of, needed

#: For each step, its seconds and its notes. The seconds are None if it came from the cache.
Log = Mapping[str, tuple[float | None, list[tuple[str, bool]]]]


class Outcome(NamedTuple):
    """A step's value, with the log of every step that led to it."""

    value: Any
    log: Log
    failure: Any = None  # in a run, a fault travels as a value


@dataclass(frozen=True)
class LoggedStep:
    key: str
    function: Callable[..., Any]
    cache: Cache | None = None

    def __call__(self, *earlier: Outcome) -> Outcome:
        if found := _loaded(self.key, self.cache):
            return found
        log, start = joined_log(earlier), time.perf_counter()
        with collect_notes() as notes:
            value = self.function(*(outcome.value for outcome in earlier))
        log[self.key] = (time.perf_counter() - start, notes)
        if self.cache is not None:
            self.cache.put(self.key, value, {key: own for key, (_, own) in log.items() if own})
        return Outcome(value, log)


def joined_log(outcomes: Iterable[Outcome]) -> dict[str, Any]:
    """A step may be in one log as computed and in another as cached; the first counts."""
    log: dict[str, Any] = {}
    for outcome in outcomes:
        log |= {k: v for k, v in outcome.log.items() if k not in log or v[0] is not None}
    return log


def logged(steps: Mapping[str, Step], keys: Iterable[str], cache: Cache | None) -> dict[str, Step]:
    """The steps that lead to some keys, on outcomes. None lies before a cached output."""
    found: dict[str, Step] = {}

    def visit(key: str) -> None:
        if key in found:
            return
        step = steps[key]
        is_kept = (
            step.is_kept and cache is not None and name_of(key) in (cache.only or [name_of(key)])
        )
        if is_kept and cache is not None and key in cache:
            found[key] = replace(
                step, function=partial(_served, needed(steps, [key]), key, cache), inputs=()
            )
            return
        for earlier in step.inputs:
            visit(earlier)
        found[key] = replace(
            step, function=LoggedStep(key, step.function, cache if is_kept else None)
        )

    for key in keys:
        visit(key)
    return found


def outcomes(steps: Mapping[str, Step], keys: Iterable[str], cache: Cache | None) -> list[Outcome]:
    """Run in this thread."""
    keys = list(keys)
    return execute(logged(steps, keys, cache), keys, {})


def plain(outcome: Outcome) -> Any:
    """The value, which is the caller's to change. Its notes are noted again."""
    for line in dict.fromkeys(line for _, notes in outcome.log.values() for line in notes):
        note(line[0], warning=line[1])
    return outcome.value.copy()


def lines_of(log: Log, warnings: bool) -> list[str]:
    """The warnings of a log, or its other notes, each after its node's name."""
    own = (
        (key, text) for key, (_, notes) in log.items() for text, kind in notes if kind == warnings
    )
    return list(dict.fromkeys(f"{name_of(key)}: {text}" for key, text in own))


def _loaded(key: str, cache: Cache | None) -> Outcome | None:
    if cache is None or not (entry := cache.get(key)):
        return None
    return Outcome(entry[0], {own: (None, notes) for own, notes in entry[1].items()})


def _served(steps: Mapping[str, Step], key: str, cache: Cache) -> Outcome:
    """An entry may be damaged, or may have been dropped since it was seen."""
    step = steps[key]
    return _loaded(key, cache) or LoggedStep(key, step.function, cache)(
        *outcomes(steps, step.inputs, cache)
    )
