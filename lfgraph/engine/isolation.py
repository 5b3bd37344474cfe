"""Running scenes in a child of the worker, to learn whether one of them is what kills workers.

If the child dies and the worker lives, the scene is to blame. If the worker dies too, it was
killed or pre-empted from outside, and the scenes are tried again.
"""

import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cloudpickle

from lfgraph.engine.attempt import Attempts, Verdict
from lfgraph.engine.timed_steps import Failure, prepare_worker, timed_out
from lfgraph.scenes.dataset import Capture

GRACE_SECONDS = 3  # for a kill that is on its way to the worker as well
START_SECONDS = 30


def run_isolated(attempts: Attempts, captures: Sequence[Capture]) -> list[Verdict]:
    verdicts: list[Verdict] = []
    while rest := captures[len(verdicts) :]:
        finished, failure = _in_child(attempts, rest)
        verdicts += finished
        if len(finished) < len(rest):
            verdicts.append(attempts.fail(rest[len(finished)].name, failure))
    return verdicts


def _in_child(attempts: Attempts, captures: Sequence[Capture]) -> tuple[list[Verdict], Failure]:
    """The verdicts that the child gave, and what ended it."""
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile() as errors:
        scratch = Path(name)
        (scratch / "work").write_bytes(cloudpickle.dumps((attempts, captures)))
        (scratch / "verdicts").touch()
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-X", "faulthandler", "-m", __name__, name]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stderr=errors, env=environment
        ) as child:
            hung = _hangs(child, scratch / "step", attempts.timeout + GRACE_SECONDS)
        lines = (scratch / "verdicts").read_text().splitlines()
        step = (scratch / "step").read_text() if (scratch / "step").exists() else "start"
        errors.seek(0)
        trace = errors.read()[-8000:].decode(errors="replace")
    verdicts, code = [Verdict(*json.loads(line)) for line in lines], child.returncode
    if hung:
        return verdicts, timed_out(step, attempts.timeout, trace)
    time.sleep(GRACE_SECONDS * (len(verdicts) < len(captures)))
    how = f"signal {signal.Signals(-code).name}" if code < 0 else f"exit code {code}"
    hint = "; if memory ran out, use fewer workers or a smaller --size" if code == -9 else ""
    return verdicts, Failure("crash", f"{step}: it kills its worker ({how}){hint}.", trace)


def _hangs(child: "subprocess.Popen[bytes]", step: Path, timeout: float) -> bool:
    """Wait for the child, and kill it if it stays too long in one step."""
    started = time.time()
    while child.poll() is None:
        since = step.stat().st_mtime if step.exists() else started + START_SECONDS
        if time.time() - since > timeout:
            child.kill()
            return True
        time.sleep(0.05)
    return False


def _child(scratch: Path) -> None:
    def end_with_worker() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    threading.Thread(target=end_with_worker, daemon=True).start()
    prepare_worker()
    attempts, captures = pickle.loads((scratch / "work").read_bytes())  # our worker wrote it
    attempts = replace(attempts, announce=(scratch / "step").write_text)
    with open(scratch / "verdicts", "a") as verdicts:
        for capture in captures:
            print(json.dumps(attempts(capture)), file=verdicts, flush=True)


if __name__ == "__main__":
    _child(Path(sys.argv[1]))
    os._exit(0)  # without waiting for a thread that hangs
