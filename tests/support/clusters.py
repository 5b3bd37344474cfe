"""A real scheduler and real workers, as separate processes on loopback."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

from scenes import free_port, wait_until

DASK = [sys.executable, "-m", "dask"]


class Processes:
    """Each process leads a group of its own, so that its children die with it."""

    def __init__(self, folder):
        self.folder, self.started = folder, []
        self.file = folder / "scheduler.json"

    def start(self, command, **options):
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **options}
        command = list(map(str, command))
        self.started.append(subprocess.Popen(command, start_new_session=True, **options))
        return self.started[-1]

    def scheduler(self):
        self.file.unlink(missing_ok=True)
        port = free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        options = ["--host", "127.0.0.1", "--port", port, "--scheduler-file", self.file]
        process = self.start([*DASK, "scheduler", *options, *self._quiet()], cwd="/")
        wait_until(lambda: self.file.exists() and self.file.stat().st_size)
        return process

    def worker(self, *options):
        """It starts elsewhere than the test, so it cannot import the test's modules."""
        options = [
            "--host",
            "127.0.0.1",
            "--nthreads",
            1,
            "--local-directory",
            self.folder,
            *options,
        ]
        return self.start([*DASK, "worker", self.address, *options, *self._quiet()], cwd="/")

    def _quiet(self):
        return ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def kill(self, process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()

    def close(self):
        for process in self.started:
            self.kill(process)
