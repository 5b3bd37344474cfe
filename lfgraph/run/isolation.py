"""Running one scene in a child of the worker, to learn whether it is what kills workers.

If the child dies and the worker lives, the scene is to blame. If the worker dies too, it was
killed or pre-empted from outside, and the scene is tried again.
"""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import cloudpickle

from lfgraph.core.steps import Step, execute, name_of
from lfgraph.run.folder import Record
from lfgraph.run.tasks import Failure, failed, prepare_worker

GRACE_SECONDS = 3  # for a kill that is on its way to the worker as well
START_SECONDS = 30


def run_isolated(payload: bytes, record: Record, timeout: float) -> Record:
    """`payload` holds the scene's watched steps; the last returns its record."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as errors:
        Path(scratch, "steps").write_bytes(payload)
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-X", "faulthandler", "-m", __name__, scratch]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stderr=errors, env=environment
        ) as child:
            hung = _hangs(child, Path(scratch, "step"), timeout + GRACE_SECONDS)
        if Path(scratch, "record").exists():
            return pickle.loads(Path(scratch, "record").read_bytes())  # our own child wrote it
        step = Path(scratch, "step").read_text() if Path(scratch, "step").exists() else "start"
        errors.seek(0)
        trace = errors.read()[-8000:].decode(errors="replace")
    if hung:
        message = f"{step}: no result after {timeout:g} s; --timeout allows more."
        return failed(record, Failure("timeout", message, trace))
    time.sleep(GRACE_SECONDS)
    code = child.returncode
    how = f"signal {signal.Signals(-code).name}" if code < 0 else f"exit code {code}"
    hint = "; if memory ran out, use fewer workers or a smaller --size" if code == -9 else ""
    return failed(record, Failure("crash", f"{step}: it kills its worker ({how}){hint}.", trace))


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

    def announced(step: Step) -> Step:
        def call(*values: object) -> object:
            (scratch / "step").write_text(name_of(step.key))
            return step.function(*values)

        return Step(step.key, call, step.inputs)

    threading.Thread(target=end_with_worker, daemon=True).start()
    prepare_worker()
    steps = cloudpickle.loads((scratch / "steps").read_bytes())
    (record,) = execute({step.key: announced(step) for step in steps}, [steps[-1].key], {})
    (scratch / "record").write_bytes(pickle.dumps(record))


if __name__ == "__main__":
    _child(Path(sys.argv[1]))
    os._exit(0)  # without waiting for a thread that hangs
