"""Running scenes in a child process, whose crash or hang is then one scene's failure.

A run of one scene does this in place of starting a cluster. So does a worker, for scenes that were
on another worker when that died. If the child dies, the scene is at fault. If the worker dies too,
it was killed from outside, and the scenes are tried again.
"""

import faulthandler
import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cloudpickle

from lfgraph.engine.attempt import Attempts
from lfgraph.engine.cluster import main_hidden
from lfgraph.engine.recording import SceneOutcome
from lfgraph.engine.timed_steps import Failure, task_settings, timed_out
from lfgraph.scenes.dataset import Capture

GRACE_SECONDS = 3  # to see whether the parent is being killed too
START_SECONDS = 60


def run_in_child(
    attempts: Attempts, captures: Sequence[Capture], threads: int = 1
) -> list[SceneOutcome]:
    """Run scenes one after another. A new child takes over whenever a scene ends one."""
    outcomes: list[SceneOutcome] = []
    while rest := captures[len(outcomes) :]:
        finished, failure = _until_it_ends(attempts, rest, threads)
        outcomes += finished
        if failure and threads > 1:  # run it again in one thread, to learn which step failed
            threads = 1
        elif failure:
            outcomes.append(attempts.fail(rest[len(finished)].name, failure))
    return outcomes


def _until_it_ends(
    attempts: Attempts, captures: Sequence[Capture], threads: int
) -> tuple[list[SceneOutcome], Failure | None]:
    """The outcomes that one child gave, and the failure that ended it, if any."""
    # A fork need not import anything again, but is safe only in a process with one thread.
    can_fork = sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1
    context: Any = multiprocessing.get_context("fork" if can_fork else "spawn")
    receiver, sender = context.Pipe(duplex=False)
    outcomes: list[SceneOutcome] = []
    with tempfile.TemporaryDirectory() as scratch, receiver:
        work, trace = cloudpickle.dumps((attempts, captures, threads)), Path(scratch, "trace")
        trace.touch()
        child = context.Process(target=_child, args=(work, sender, trace))
        with main_hidden(), sender:
            child.start()
        try:
            step, deadline = "start", time.monotonic() + START_SECONDS + attempts.timeout
            while child.is_alive() or receiver.poll():
                if time.monotonic() > deadline:  # the step holds the interpreter lock
                    return outcomes, timed_out(step, attempts.timeout, "")
                message = receiver.recv() if receiver.poll(0.1) else None
                if isinstance(message, str):
                    step, deadline = message, time.monotonic() + attempts.timeout + GRACE_SECONDS
                elif message:
                    outcomes.append(message)
                    if len(outcomes) == len(captures) or message.cause == "timeout":
                        return outcomes, None
        except (EOFError, BrokenPipeError):  # the child has died; Windows raises the second
            child.join(GRACE_SECONDS)
        finally:
            child.kill()
            child.join()
        time.sleep(GRACE_SECONDS if threads == 1 else 0)
        return outcomes, _crash(step, child.exitcode, trace.read_text(errors="replace")[-8000:])


def _crash(step: str, code: int, trace: str) -> Failure:
    how = f"signal {signal.Signals(-code).name}" if code < 0 else f"exit code {code}"
    hint = "; if memory ran out, use fewer workers or a smaller --size" if code == -9 else ""
    return Failure("crash", f"{step}: it kills its worker ({how}){hint}.", trace)


def _child(work: bytes, sender: Any, trace: Path) -> None:
    def end_with_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    def send(message: Any) -> None:
        with lock:
            sys.stdout.flush()  # the parent ends this process without notice
            sender.send(message)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends Ctrl-C to the parent too
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()
    lock = threading.Lock()
    with trace.open("w") as file, task_settings():
        faulthandler.enable(file)
        try:
            attempts, captures, threads = pickle.loads(work)
            for capture in captures:
                send(outcome := attempts.announcing(send)(capture, threads))
                if outcome.cause == "timeout":
                    break
        except Exception:  # such as code that cannot be loaded here
            traceback.print_exc(file=file)
            sys.exit(1)
