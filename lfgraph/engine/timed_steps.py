"""Steps with a time limit, which return a `Failure` in place of raising an exception.

Later steps pass a failure on to the scene's last step, so the cluster never sees an
exception, and one scene cannot disturb another.
"""

import errno
import multiprocessing
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from lfgraph.core.execution import Outcome
from lfgraph.core.notes import collect_notes
from lfgraph.core.steps import name_of
from lfgraph.errors import InputError, LfgraphError, RunStopped, without_secrets

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Failure(NamedTuple):
    """Why a step gave no value.

    `cause` is "input", "changed", "graph", "node", "timeout", "crash" or "memory". The causes
    "disk" and "stopped" end the whole run.
    """

    cause: str
    error: str
    traceback: str = ""
    worker: str = ""  # on which the step hangs


def failure_of(error: BaseException, where: str) -> Failure:
    """Describe an exception in one line, which begins with the step `where` it was raised."""
    cause, message = "node", f"{where}: {type(error).__name__}: {' '.join(str(error).split())}"
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        cause, message = "disk", f"{where}: {error.strerror}"
    # Out of GPU memory, in torch or CuPy. Their own messages are too long to print.
    elif type(error).__name__ == "OutOfMemoryError":
        cause, message = "memory", f"{where}: the GPU is out of memory; use fewer workers."
    elif isinstance(error, RunStopped):
        cause, message = "stopped", str(error)
    elif isinstance(error, InputError):
        cause, message = "input", str(error)
    elif isinstance(error, LfgraphError):
        cause, message = "graph", f"{where}: {error}"
    trace = "".join(traceback.format_exception(error))
    return Failure(cause, without_secrets(message), without_secrets(trace))


@dataclass(frozen=True)
class TimedStep:
    """Runs a step in a thread of its own, and fails if that takes too long.

    Whoever started the process then ends it: the parent of a child, or a worker's nanny.
    """

    key: str
    function: Callable[..., Outcome]
    timeout: float
    announce: Callable[[str], Any] | None = None

    def __call__(self, *earlier: Outcome) -> Outcome:
        for outcome in earlier:
            if outcome.failure:
                return Outcome(None, {}, outcome.failure)
        if self.announce:
            self.announce(name_of(self.key))
        result: Future[Outcome] = Future()
        thread = threading.Thread(target=self._run, args=(result, earlier), daemon=True)
        thread.start()
        try:
            return result.result(self.timeout)
        except TimeoutError:
            frame = sys._current_frames().get(thread.ident or 0)
            stack = "".join(traceback.format_stack(frame)) if frame else ""
            return Outcome(None, {}, timed_out(name_of(self.key), self.timeout, stack))

    def _run(self, result: "Future[Outcome]", earlier: tuple[Outcome, ...]) -> None:
        try:
            with collect_notes():  # they are in the log, and so go into the record
                result.set_result(self.function(*earlier))
        except BaseException as error:  # a node that calls sys.exit() fails like any other
            result.set_result(Outcome(None, {}, failure_of(error, name_of(self.key))))


def timed_out(step: str, timeout: float, stack: str) -> Failure:
    from distributed import get_worker

    message = f"{step}: no result after {timeout:g} s; --timeout allows more."
    with suppress(ValueError):  # there is no worker
        return Failure("timeout", message, stack, get_worker().address if stack else "")
    return Failure("timeout", message, stack)


_running_tasks: list[object] = []
_settings, _settings_lock = ExitStack(), threading.Lock()


@contextmanager
def task_settings() -> Iterator[None]:
    """Limit OpenCV and BLAS to one thread, and allow nodes to start processes.

    The process may be a user's worker, so its settings are restored when its last task ends.
    """
    with _settings_lock:
        if not _running_tasks:
            _apply_settings()
        _running_tasks.append(None)
    try:
        yield
    finally:
        with _settings_lock:
            _running_tasks.pop()
            if not _running_tasks:
                _settings.close()


def _apply_settings() -> None:
    import cv2

    # 0 means the calling thread alone. 1 does not limit Apple's GCD, and waits for the pool's
    # threads to end, which in a forked process never happens.
    threads = cv2.getNumThreads()
    _settings.callback(cv2.setNumThreads, threads if threads > 1 else 0)
    cv2.setNumThreads(0)
    _settings.enter_context(_thread_pools().limit(limits=1))
    if multiprocessing.parent_process():  # a nanny starts its worker as a daemon, by spawning
        process = multiprocessing.current_process()
        _settings.callback(setattr, process, "daemon", process.daemon)
        _settings.callback(
            multiprocessing.set_start_method, multiprocessing.get_start_method(), True
        )
        process.daemon = False
        # A user's code came by value, so only a fork has it, which is no default in Python 3.14.
        multiprocessing.set_start_method("fork" if sys.platform == "linux" else None, force=True)


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (only a BLAS that is loaded can be limited)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
