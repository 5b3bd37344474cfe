"""Steps that have a time limit, and whose faults are values.

A failure travels along the scene's steps to the last one, so the cluster never sees an
exception, and one scene cannot disturb another.
"""

import ctypes
import errno
import multiprocessing
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from lfgraph.core.logged import Outcome
from lfgraph.core.steps import name_of
from lfgraph.errors import InputError, LfgraphError, without_secrets

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Failure(NamedTuple):
    """`cause` is "input", "graph", "node", "timeout", "crash", "memory" or "disk"."""

    cause: str
    error: str
    traceback: str = ""


def failure_of(error: BaseException, where: str) -> Failure:
    cause, message = "node", f"{where}: {type(error).__name__}: {' '.join(str(error).split())}"
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        cause, message = "disk", f"{where}: {error.strerror}"
    elif type(error).__name__ == "OutOfMemoryError":  # torch's and CuPy's, which say far more
        cause, message = "memory", f"{where}: the GPU is out of memory; use fewer workers."
    elif isinstance(error, InputError):
        cause, message = "input", str(error)
    elif isinstance(error, LfgraphError):
        cause, message = "graph", f"{where}: {error}"
    trace = "".join(traceback.format_exception(error))
    return Failure(cause, without_secrets(message), without_secrets(trace))


@dataclass(frozen=True)
class TimedStep:
    """Runs a step in a thread of its own, so that the worker is free again if it hangs."""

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
            return Outcome(None, {}, self._abandon(thread))

    def _run(self, result: "Future[Outcome]", earlier: tuple[Outcome, ...]) -> None:
        try:
            result.set_result(self.function(*earlier))
        except BaseException as error:  # a node that calls sys.exit() fails like any other
            result.set_result(Outcome(None, {}, failure_of(error, name_of(self.key))))

    def _abandon(self, thread: threading.Thread) -> Failure:
        frame = sys._current_frames().get(thread.ident or 0)
        stack = "".join(traceback.format_stack(frame)) if frame else ""
        # This ends a loop in Python; a thread that is stuck in C stays, idle or not.
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
        )
        return timed_out(name_of(self.key), self.timeout, stack)


def timed_out(step: str, timeout: float, stack: str) -> Failure:
    return Failure(
        "timeout", f"{step}: no result after {timeout:g} s; --timeout allows more.", stack
    )


@cache
def prepare_worker() -> None:
    """Give each of Dask's threads one of OpenCV and of BLAS, and let nodes start processes."""
    import cv2
    import scipy.linalg  # noqa: F401  (only a BLAS that is loaded can be limited)
    from threadpoolctl import threadpool_limits

    cv2.setNumThreads(1)
    threadpool_limits(1)
    if multiprocessing.parent_process():  # a nanny started us, as a daemon and in its own way
        multiprocessing.current_process().daemon = False
        multiprocessing.set_start_method(None, force=True)
