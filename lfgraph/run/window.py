"""A sliding window of scenes on a cluster, so that nothing grows with the data set."""

import queue
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from typing import Any

import cloudpickle
from distributed import KilledWorker, WorkerPlugin

from lfgraph import __version__
from lfgraph.core.errors import RunStopped
from lfgraph.core.steps import Step, dask_tasks, name_of
from lfgraph.run.cluster import ClusterError
from lfgraph.run.folder import Record, RunFolder
from lfgraph.run.isolation import run_isolated
from lfgraph.run.job import Work
from lfgraph.run.tasks import (
    Deliver,
    Failure,
    Watched,
    failed,
    failure_of,
    prepare_worker,
    watched_steps,
)

SCENES_A_THREAD = 2
POLL_SECONDS = 1.0
MOST_DEATHS = 25  # in a row, of workers that run one scene in isolation


@dataclass
class Flight:
    work: Work
    record: Record
    home: str | None = None
    deaths: int = 0


class _OneThreadEach(WorkerPlugin):
    name = "lfgraph"
    idempotent = True

    def setup(self, worker: Any) -> None:
        prepare_worker()


class Window:
    """Takes scenes while there is room, and gives their records as they finish."""

    def __init__(
        self, client: Any, folder: RunFolder, timeout: float, say: Callable[[str], None]
    ) -> None:
        self._client, self._folder, self._timeout, self._say = client, folder, timeout, say
        self._flights: dict[str, tuple[Any, Flight]] = {}
        self._finished: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._threads: dict[str, int] = {}
        self._polled, self._submitted = 0.0, 0
        self._check_install()

    def add(self, work: Work, record: Record, left: int) -> Iterator[Record]:
        """`left` is the number of scenes still to come."""
        yield from self._wait(lambda: SCENES_A_THREAD * max(sum(self._threads.values()), 1))
        # While there are scenes for everyone, each stays on one worker, and no views are copied.
        home = None
        if self._threads and left >= len(self._threads):
            load = Counter(flight.home for _, flight in self._flights.values())
            home = min(self._threads, key=lambda worker: load[worker] / self._threads[worker])
        self._submit(Flight(work, record, home))

    def drain(self) -> Iterator[Record]:
        yield from self._wait(lambda: 1)

    def cancel(self) -> None:
        """Dropping the futures is enough, and needs no answer from the scheduler."""
        for future, _ in self._flights.values():
            future.release()
        self._flights.clear()

    def _submit(self, flight: Flight) -> None:
        mark, work = uuid.uuid4().hex, flight.work
        last = Watched(work.last.key, work.last.function, self._timeout)
        steps = watched_steps(work, Deliver(last, self._folder, flight.record), self._timeout)
        self._submitted += 1
        self._check_scheduler()
        if flight.deaths:
            alone = partial(run_isolated, cloudpickle.dumps(steps), flight.record, self._timeout)
            steps = [Step("isolated_scene", alone)]

        def rename(key: str) -> tuple[str, str]:
            """Apart from every other attempt, so that the cluster never serves a failure again;
            and in one group for each node, since the scheduler keeps every group."""
            return name_of(key), f"{key}-{mark}"

        try:
            # Earlier scenes go first, so that few are half done and memory stays flat.
            future = self._client.get(
                dask_tasks(steps, rename),
                rename(steps[-1].key),
                sync=False,
                priority=-self._submitted,
                workers=flight.home,
                allow_other_workers=bool(flight.home),
            )
        except Exception:
            cloudpickle.dumps(steps)  # if this is the cause, it says which node; Dask does not
            self._check_scheduler()
            raise
        self._flights[mark] = (future, flight)
        future.add_done_callback(lambda _: self._finished.put(mark))

    def _wait(self, room: Callable[[], int]) -> Iterator[Record]:
        while True:
            self._poll()
            is_full = len(self._flights) >= room()
            try:
                mark = self._finished.get(block=is_full, timeout=POLL_SECONDS)
            except queue.Empty:
                if not is_full:
                    return
            else:
                yield from self._collect(mark)

    def _collect(self, mark: str) -> Iterator[Record]:
        future, flight = self._flights.pop(mark)
        try:
            yield future.result(timeout=30)
        except (KilledWorker, CancelledError, TimeoutError):  # the last: its worker died just now
            self._check_scheduler()
            flight.home, flight.deaths = None, flight.deaths + 1
            if flight.deaths <= MOST_DEATHS:
                self._submit(flight)
            else:
                message = f"{MOST_DEATHS} workers in a row died under it; run the command again."
                yield failed(flight.record, Failure("crash", message))
        except Exception as error:  # such as a task that a worker cannot unpickle
            self._check_scheduler()
            yield failed(flight.record, failure_of(error, "the cluster"))
        finally:
            future.release()

    def _poll(self) -> None:
        if time.monotonic() - self._polled < POLL_SECONDS:
            return
        threads = self._ask(self._client.nthreads)
        if not threads and (self._threads or not self._polled):
            self._say(
                "the cluster has no workers; waiting for some (Ctrl-C stops, and loses nothing)"
            )
        self._threads, self._polled = threads, time.monotonic()
        # Dask does not offer a new worker the tasks that prefer one which has gone.
        for future, flight in self._flights.values():
            if flight.home and flight.home not in threads and not future.done():
                future.cancel()

    def _ask(self, question: Callable[..., Any]) -> Any:
        self._check_scheduler()
        try:
            return question(callback_timeout=60)
        except (OSError, CancelledError) as error:
            raise self._lost() from error

    def _check_scheduler(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    def _lost(self) -> RunStopped:
        return RunStopped(
            "the scheduler is gone. Finished scenes are kept; start it again, "
            "and run the same command to go on."
        )

    def _check_install(self) -> None:
        def version() -> str:
            try:
                import lfgraph
            except ImportError:
                return "not installed"
            return lfgraph.__version__

        found = self._ask(partial(self._client.run, version, on_error="ignore"))
        found["the scheduler"] = self._client.run_on_scheduler(version)
        for where, theirs in found.items():
            if theirs != __version__:
                raise ClusterError(f"lfgraph is {theirs} on {where}; install {__version__} there.")
        self._client.register_plugin(_OneThreadEach())
