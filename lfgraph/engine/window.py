"""A sliding window of scenes on a cluster, so that nothing grows with the data set.

With a scene for every thread, a task is one whole scene or a few cheap ones, planned on the worker.
With fewer, each step is a task, so that one scene spreads over the cluster.
"""

import pickle
import queue
import time
import uuid
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import cloudpickle
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from distributed import KilledWorker

from lfgraph.core.execution import as_layer, as_tasks
from lfgraph.core.steps import Step
from lfgraph.engine.attempt import Attempts
from lfgraph.engine.child import run_in_child
from lfgraph.engine.recording import SceneOutcome
from lfgraph.engine.timed_steps import Failure, failure_of, task_settings
from lfgraph.engine.workers import Workers
from lfgraph.scenes.dataset import Capture

TASK_SECONDS = 4.0  # cheap scenes share a task of about this length
MOST_SCENES_A_TASK = 32
# An adaptive cluster asks for the workers that would finish the visible work in five seconds.
TASKS_A_THREAD, TASKS_BEYOND = 10, 32
MOST_BYTES = 2**26  # of waiting tasks, which may carry arrays or models
MOST_DEATHS = 25  # of workers under one task, before its scenes fail


@dataclass
class Submission:
    """Some scenes that are one task, or one scene that is spread over a task for each step."""

    captures: Sequence[Capture]
    is_spread: bool = False
    deaths: int = 0
    size: int = 0
    future: Any = None


class Window:
    """Keeps a bounded number of scenes submitted, and yields their outcomes as they finish."""

    def __init__(self, workers: Workers, attempts: Attempts) -> None:
        self._workers, self._attempts = workers, attempts
        # Opaque, so that the scheduler holds it without importing or searching it.
        self._shared = zlib.compress(cloudpickle.dumps(attempts), 1)
        self._submissions: dict[str, Submission] = {}
        self._finished: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._submitted = self._bytes = 0
        self._seconds: float | None = None  # a running mean of the time for one scene
        self._working = time.monotonic()  # when a worker was last able to work

    def through(self, captures: Sequence[Capture]) -> Iterator[SceneOutcome]:
        """Submit the scenes, a bounded number at a time, and yield each outcome."""
        waiting = deque(captures)
        is_spread = len(waiting) < max(self._workers.threads, 2)
        while waiting or self._submissions:
            while waiting and self._has_room():
                count = self._scenes_a_task(len(waiting))
                chosen = [waiting.popleft() for _ in range(count)]
                yield from self._submit(Submission(chosen, is_spread))
            if self._workers.poll():
                yield from self._give_up_if_stuck(waiting)
            try:
                mark = self._finished.get(block=bool(self._submissions), timeout=1)
            except queue.Empty:
                continue
            if mark in self._submissions:
                yield from self._collect(self._withdraw(mark))

    def cancel(self) -> None:
        """Release all futures. This needs no answer from the scheduler, which may be gone."""
        for mark in list(self._submissions):
            self._withdraw(mark).future.release()

    def _has_room(self) -> bool:
        threads, count = max(self._workers.threads, 1), len(self._submissions)
        most = 2 * threads + 8 if self._seconds is None else TASKS_A_THREAD * threads + TASKS_BEYOND
        return count < 2 * threads or (count < most and self._bytes < MOST_BYTES)

    def _scenes_a_task(self, left: int) -> int:
        """The number of scenes for the next task. It falls near the end, to balance the threads."""
        fitting = TASK_SECONDS / max(self._seconds or TASK_SECONDS, 1e-3)
        share = left / (4 * max(self._workers.threads, 1))
        return max(1, int(min(fitting, MOST_SCENES_A_TASK, share)))

    def _submit(self, submission: Submission) -> Iterator[SceneOutcome]:
        # Every attempt gets new keys, so that the cluster never serves an old failure. The keys of
        # a node share one prefix, since the scheduler keeps a record of every prefix.
        mark = uuid.uuid4().hex
        self._submitted += 1  # earlier scenes go first
        self._workers.check_scheduler()
        if submission.is_spread and not submission.deaths:
            planned = self._attempts.plan(submission.captures[0])
            if isinstance(planned, SceneOutcome):
                yield planned
                return
            submission.future = self._submit_steps(planned, mark)
        else:
            scenes = cloudpickle.dumps(submission.captures)
            submission.size = len(scenes) + len(self._shared)
            submission.future = self._workers.client.submit(
                _run_scenes,
                self._shared,
                scenes,
                is_suspect=submission.deaths > 0,
                key=("scenes", mark),
                priority=-self._submitted,
                resources=self._workers.resources or None,
            )
        self._submissions[mark] = submission
        self._bytes += submission.size
        submission.future.add_done_callback(lambda _: self._finished.put(mark))

    def _submit_steps(self, steps: list[Step], mark: str) -> Any:
        """Submit a task for each step, and return the future of the last."""
        tasks = as_tasks(map(_opaque, steps), lambda step: mark)
        programs, last = self._attempts.job.programs, list(tasks)[-1]
        layer = as_layer(tasks, {k: v for own in programs for k, v in own.resources.items()})
        scene = Delayed(last, HighLevelGraph({last: layer}, {last: set()}))
        return self._workers.client.compute(scene, optimize_graph=False, priority=-self._submitted)

    def _withdraw(self, mark: str) -> Submission:
        self._bytes -= self._submissions[mark].size
        return self._submissions.pop(mark)

    def _collect(self, submission: Submission) -> Iterator[SceneOutcome]:
        future, self._working = submission.future, time.monotonic()
        try:
            result = future.result(timeout=30)
        # A timeout means that the worker has just died.
        except (KilledWorker, CancelledError, TimeoutError):
            submission.deaths += 1
            message = f"{MOST_DEATHS} workers in a row died under it; run the command again."
            if submission.deaths <= MOST_DEATHS:
                yield from self._submit(submission)
            else:
                yield from self._fail(submission.captures, Failure("crash", message))
        except Exception as error:  # such as a task that a worker cannot unpickle
            self._workers.check_scheduler()
            yield from self._fail(submission.captures, failure_of(error, "the cluster"))
        else:
            for outcome in [result] if isinstance(result, SceneOutcome) else result:
                if outcome.outcome == "computed" or self._seconds is None:
                    self._seconds = (outcome.seconds + (self._seconds or outcome.seconds)) / 2
                yield outcome
                if outcome.worker:
                    future.release()  # or its loss with the worker would bring the task back
                    self._workers.restart(outcome.worker)
        finally:
            future.release()

    def _give_up_if_stuck(self, waiting: deque[Capture]) -> Iterator[SceneOutcome]:
        """Fail what is left if a worker is paused, and none has worked for the whole time limit."""
        if self._workers.is_any_busy or not self._workers.paused:
            self._working = time.monotonic()
        elif time.monotonic() - self._working > self._attempts.timeout:
            left = [*(c for own in self._submissions.values() for c in own.captures), *waiting]
            self.cancel()
            waiting.clear()
            message = "its worker is paused for lack of memory; restart it, or give it more."
            yield from self._fail(left, Failure("memory", message))

    def _fail(self, captures: Sequence[Capture], failure: Failure) -> Iterator[SceneOutcome]:
        return (self._attempts.fail(capture.name, failure) for capture in captures)


@lru_cache(maxsize=2)
def _unpacked(shared: bytes) -> Attempts:
    return pickle.loads(zlib.decompress(shared))


def _run_scenes(shared: bytes, own: bytes, is_suspect: bool) -> list[SceneOutcome]:
    attempts, captures = _unpacked(shared), pickle.loads(own)
    with task_settings():
        return run_in_child(attempts, captures) if is_suspect else list(map(attempts, captures))


def _opaque(step: Step) -> Step:
    return replace(step, function=partial(_run_step, cloudpickle.dumps(step.function)))


def _run_step(call: bytes, *earlier: Any) -> Any:
    with task_settings():
        return pickle.loads(call)(*earlier)
