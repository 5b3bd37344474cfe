"""Monitoring a cluster's workers: how many there are, and which are paused."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from typing import Any

from lfgraph._version import __version__
from lfgraph.engine.cluster import ClusterError
from lfgraph.errors import RunStopped

POLL_SECONDS = 2.0
CALM = 3  # polling is this many times slower while all is well
POLL_SECONDS_A_WORKER = 0.02  # the scheduler's answer grows with the cluster
ANSWER_SECONDS = 60


class Workers:
    """The workers that have the required resources, as of the last poll.

    Attributes
    ----------
    threads : int
        Of the workers that take tasks.
    paused : list of str
        The addresses of those that are short of memory.
    is_any_busy : bool
        Whether any of them is running a task.
    """

    def __init__(
        self, client: Any, say: Callable[[str], None], resources: Mapping[str, float]
    ) -> None:
        self.client, self._say, self.resources = client, say, resources
        self.threads, self.is_any_busy = 0, False
        self.paused: list[str] = []
        self._polled, self._said = -float("inf"), ""
        self._check_install()
        self.poll()

    def poll(self) -> bool:
        """Query the scheduler if the polling interval has passed, and return whether it had."""
        count = self.threads + len(self.paused)
        pause = POLL_SECONDS * (1 if self._said else CALM) + POLL_SECONDS_A_WORKER * count
        if time.monotonic() - self._polled < pause:
            return False
        identity = self.ask(partial(self.client.sync, self.client.scheduler.identity, n_workers=-1))
        workers = {
            address: worker
            for address, worker in identity["workers"].items()
            if all(worker["resources"].get(k, 0) >= n for k, n in self.resources.items())
        }
        self.paused = [address for address, w in workers.items() if w["status"] == "paused"]
        self.threads = sum(w["nthreads"] for w in workers.values() if w["status"] == "running")
        counts = (worker["metrics"].get("task_counts", {}) for worker in workers.values())
        self.is_any_busy = any(own.get("executing") for own in counts)
        self._polled, trouble = time.monotonic(), ""
        if self.paused:
            trouble = (
                f"{len(self.paused)} of {len(workers)} workers paused for lack of memory; the "
                "scenes that wait for them fail once no worker has worked for --timeout seconds"
            )
        elif not workers:
            kind = f" with the resources {dict(self.resources)}" if self.resources else ""
            trouble = (
                f"the cluster has no workers{kind}; waiting for some (Ctrl-C stops, "
                "and loses nothing)"
            )
        if trouble and trouble != self._said:
            self._say(trouble)
        self._said = trouble
        return True

    def restart(self, address: str) -> None:
        """Restart a worker on which a step hangs. One without a nanny is left running."""
        with suppress(ValueError, KeyError, OSError):
            self.client.restart_workers([address], ANSWER_SECONDS, raise_for_error=False)

    def ask(self, question: Callable[..., Any]) -> Any:
        self.check_scheduler()
        try:
            return question(callback_timeout=ANSWER_SECONDS)
        except (OSError, CancelledError) as error:
            raise _lost() from error

    def check_scheduler(self) -> None:
        if self.client.status != "running":
            raise _lost()

    def _check_install(self) -> None:
        def version() -> str:
            try:
                import lfgraph
            except ImportError:
                return "not installed"
            return lfgraph.__version__

        found = self.ask(partial(self.client.run, version, on_error="ignore"))
        found["the scheduler"] = self.client.run_on_scheduler(version)
        for where, theirs in found.items():
            if theirs != __version__:
                raise ClusterError(f"lfgraph is {theirs} on {where}; install {__version__} there.")


def _lost() -> RunStopped:
    return RunStopped(
        "the scheduler is gone. Finished scenes are kept; start it again, "
        "and run the same command to go on."
    )
