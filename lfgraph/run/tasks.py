"""What runs on a worker: steps that are timed and watched, and whose faults are values.

A failure travels along the scene's tasks to the last one, so the cluster never sees an
exception, and one scene cannot disturb another.
"""

import ctypes
import errno
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from lfgraph.core.errors import InputError, LfgraphError
from lfgraph.core.notes import collect_notes
from lfgraph.core.steps import Step, name_of
from lfgraph.run.folder import Record, RunFolder
from lfgraph.run.job import Work

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Failure(NamedTuple):
    """`cause` is "input", "graph", "node", "timeout", "crash" or "disk"."""

    cause: str
    error: str
    traceback: str = ""


class Outcome(NamedTuple):
    """A step's value, with the seconds and the notes of every step that led to it."""

    value: Any
    log: Mapping[str, tuple[float, list[tuple[str, bool]]]]
    failure: Failure | None = None


def failure_of(error: BaseException, where: str) -> Failure:
    trace = "".join(traceback.format_exception(error))
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        return Failure("disk", f"{where}: {error.strerror}", trace)
    if isinstance(error, InputError):
        return Failure("input", str(error), trace)
    if isinstance(error, LfgraphError):
        return Failure("graph", f"{where}: {error}", trace)
    return Failure(
        "node", f"{where}: {type(error).__name__}: {' '.join(str(error).split())}", trace
    )


@dataclass(frozen=True)
class Watched:
    """Runs a step in a thread of its own, so that the worker is free again if it hangs."""

    key: str
    function: Callable[..., Any]
    timeout: float

    def __dask_tokenize__(self) -> str:
        return self.key  # Dask would otherwise pickle the whole step, twice

    def __call__(self, *earlier: Outcome) -> Outcome:
        log = {key: entry for outcome in earlier for key, entry in outcome.log.items()}
        for outcome in earlier:
            if outcome.failure:
                return Outcome(None, log, outcome.failure)
        result: Future[Outcome] = Future()
        values = [outcome.value for outcome in earlier]
        thread = threading.Thread(target=self._run, args=(result, values), daemon=True)
        thread.start()
        try:
            outcome = result.result(self.timeout)
        except TimeoutError:
            return Outcome(None, log, self._abandon(thread))
        return outcome._replace(log={**log, **outcome.log})

    def _run(self, result: "Future[Outcome]", values: list[Any]) -> None:
        value, failure, start = None, None, time.perf_counter()
        with collect_notes() as notes:
            try:
                value = self.function(*values)
            except BaseException as error:  # a node that calls sys.exit() fails like any other
                failure = failure_of(error, name_of(self.key))
        result.set_result(Outcome(value, {self.key: (time.perf_counter() - start, notes)}, failure))

    def _abandon(self, thread: threading.Thread) -> Failure:
        frame = sys._current_frames().get(thread.ident or 0)
        stack = "".join(traceback.format_stack(frame)) if frame else ""
        # This ends a loop in Python; a thread that is stuck in C stays, idle or not.
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
        )
        message = f"{name_of(self.key)}: no result after {self.timeout:g} s; --timeout allows more."
        return Failure("timeout", message, stack)


@dataclass(frozen=True)
class Deliver:
    """A scene's last task. It writes the products, and returns the scene's record."""

    last: Watched
    folder: RunFolder
    record: Record

    def __dask_tokenize__(self) -> str:
        return self.last.key

    def __call__(self, *earlier: Outcome) -> Record:
        outcome = self.last(*earlier)
        record = _with_log(self.record, outcome)
        if not outcome.failure:
            writing = replace(self.last, function=self.folder.deliver)
            outcome = writing(Outcome(record, {}), outcome._replace(log={}))
        return failed(record, outcome.failure) if outcome.failure else outcome.value


def failed(record: Record, failure: Failure) -> Record:
    return {**record, "status": "failed", **failure._asdict()}


def _with_log(record: Record, outcome: Outcome) -> Record:
    seconds: dict[str, float] = {}
    lines = {False: list(record["notes"]), True: list(record["warnings"])}
    for key, (spent, notes) in outcome.log.items():
        seconds[name_of(key)] = round(seconds.get(name_of(key), 0) + spent, 4)
        for message, is_warning in notes:
            lines[is_warning].append(f"{name_of(key)}: {message}")
    return {
        **record,
        "seconds": round(sum(seconds.values()), 3),
        "node_seconds": seconds,
        "notes": list(dict.fromkeys(lines[False])),
        "warnings": list(dict.fromkeys(lines[True])),
    }


def watched_steps(work: Work, deliver: Deliver, timeout: float) -> list[Step]:
    """A scene's steps for the cluster, the last of which returns its record."""
    steps = (replace(s, function=Watched(s.key, s.function, timeout)) for s in work.steps.values())
    return [*steps, replace(work.last, function=deliver)]


@cache
def prepare_worker() -> None:
    """One thread of OpenCV and of BLAS to each of Dask's, on clusters that we did not start."""
    import cv2
    import scipy.linalg  # noqa: F401  (only a BLAS that is loaded can be limited)
    from threadpoolctl import threadpool_limits

    cv2.setNumThreads(1)
    threadpool_limits(1)
