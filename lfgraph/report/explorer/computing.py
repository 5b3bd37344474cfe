"""Run a plan's steps with progress, a way to stop between them, and errors that name their node."""

import linecache
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import dask.local
import dask.threaded
from dask.task_spec import Task, TaskRef

from lfgraph.core.cache import Cache
from lfgraph.core.execution import Outcome, logged, scene_memory
from lfgraph.core.notes import collect_notes
from lfgraph.core.plan import Plan
from lfgraph.core.steps import name_of
from lfgraph.engine.timed_steps import failure_of
from lfgraph.errors import LfgraphError, without_secrets
from lfgraph.keys.sources import is_library_path, is_ours

#: Called before each step, with its node and the share of the work that has been started.
OnStep = Callable[[str, float], None]


class Superseded(BaseException):
    """Stops work that is no longer wanted. It is a `BaseException`, to pass error handlers."""


class NodeFailed(Exception):
    """The argument is the node's name, and the cause is what it raised."""


class Computer:
    """Computes the outputs of one scene. Its variants share all that they have in common."""

    def __init__(self, cache: Cache | None, on_step: OnStep, is_threaded: bool) -> None:
        self.cache, self._own, self._on_step = cache, scene_memory(), on_step
        self._get = dask.threaded.get if is_threaded else dask.local.get_sync

    def __call__(self, plan: Plan, name: str) -> Outcome:
        key = plan.key(name)
        steps = logged(plan.steps, [key], self.cache, self._own).values()
        started: list[str] = []

        def run(key: str, function: Callable[..., Outcome], *earlier: Outcome) -> Outcome:
            self._on_step(name_of(key), len(started) / len(steps))
            started.append(key)
            with _blamed_on(name_of(key)), collect_notes():  # the notes are in the outcome's log
                return function(*earlier)

        tasks = {
            step.key: Task(
                step.key, partial(run, step.key, step.function), *map(TaskRef, step.inputs)
            )
            for step in steps
        }
        outcome: Outcome = self._get(tasks, key)
        return outcome


@contextmanager
def _blamed_on(node: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise NodeFailed(node) from error


def described(error: BaseException) -> dict[str, Any]:
    """An error for the page: its message, the user's own line, and a traceback if unexpected."""
    if isinstance(error, NodeFailed) and (cause := error.__cause__):
        message, error = failure_of(cause, str(error)).error, cause
    elif isinstance(error, LfgraphError | OSError):
        message = str(error)
    else:
        message = f"{type(error).__name__}: {error}"
    is_expected = isinstance(error, LfgraphError | OSError)
    details = "" if is_expected else "".join(traceback.format_exception(error))
    texts = {"error": message, "line": _users_line(error), "details": details}
    return {key: without_secrets(text) for key, text in texts.items() if text}


def _users_line(error: BaseException) -> str:
    """The last line of the traceback that is neither ours nor a library's."""
    for frame, number in reversed(list(traceback.walk_tb(error.__traceback__))):
        file = frame.f_code.co_filename
        if is_ours(frame.f_globals.get("__name__") or "") or is_library_path(file):
            continue
        linecache.checkcache(file)
        if code := linecache.getline(file, number).strip():
            return f"{Path(file).name}, line {number}: {code}"
    return ""
