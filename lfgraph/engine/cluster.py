"""Where scenes run: a local cluster that we start, or one that exists."""

import json
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lfgraph.core.program import Program
from lfgraph.errors import LfgraphError
from lfgraph.files.place import PathLike

if TYPE_CHECKING:
    from distributed import Client

WORKER_MEMORY = 2**30  # a worker of the multi-cue graph needs about half of this
CONNECT_SECONDS = 10
LONGEST_TIMEOUT = 4_000_000  # seconds; a thread cannot wait longer on Windows

# Libraries read these at import. Dask's own setting would hand every freed array back to the
# system, and each new one would then pay for its pages again.
_WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": 1,
    "MKL_NUM_THREADS": 1,
    "OPENBLAS_NUM_THREADS": 1,
    "OPENCV_FOR_THREADS_NUM": 1,
    "MALLOC_TRIM_THRESHOLD_": 2**26,
    "MALLOC_MMAP_THRESHOLD_": 2**24,
    "MALLOC_ARENA_MAX": 2,
}
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"


class ClusterError(LfgraphError):
    """The scheduler cannot be reached, or its workers cannot run lfgraph."""


@dataclass(frozen=True)
class Cluster:
    """Where a data set runs. With no arguments, on a local cluster that fits this machine.

    The local cluster admits only its own client. A cluster that you name is yours to secure.
    One scene alone runs in a child process, unless you name a scheduler or a client.
    Give at most one of the first four.

    Parameters
    ----------
    workers : int, optional
        The number of local processes.
    scheduler : str, optional
        The address of a Dask scheduler.
    scheduler_file : path, optional
        The file that a Dask scheduler wrote.
    client : distributed.Client, optional
        Any client, such as one of dask-jobqueue. It stays open.
    shard : (int, int)
        (I, N) takes every Nth scene, from the Ith. I runs from 0 to N - 1, or from 1 to N.
    timeout : float
        The seconds that one node may take before its scene fails.

    Examples
    --------
    >>> lfgraph.Cluster(workers=4, shard=(0, 2)).timeout
    600.0
    """

    workers: int | None = None
    scheduler: str | None = None
    scheduler_file: PathLike | None = None
    client: "Client | None" = None
    shard: tuple[int, int] = (0, 1)
    timeout: float = 600.0

    def __post_init__(self) -> None:
        ways = (self.workers, self.scheduler, self.scheduler_file, self.client)
        if sum(way is not None for way in ways) > 1:
            raise LfgraphError("give only one of workers, scheduler, scheduler file and client.")
        if self.workers is not None and self.workers < 1:
            raise LfgraphError("the number of workers must be above 0.")
        if not 0 < self.timeout <= LONGEST_TIMEOUT:
            raise LfgraphError(
                f"the timeout must be above 0 and at most {LONGEST_TIMEOUT} seconds, "
                f"not {self.timeout}."
            )
        if self.shard[1] < 1 or not 0 <= self.shard[0] <= self.shard[1]:
            raise LfgraphError("a shard I/N needs I from 0 to N - 1, or from 1 to N.")

    @property
    def is_local(self) -> bool:
        """Whether lfgraph starts the cluster itself."""
        return self.client is None and not (self.scheduler or self.scheduler_file)

    @contextmanager
    def connect(
        self, scenes: int, say: Callable[[str], None], programs: Sequence[Program] = ()
    ) -> Iterator[Any]:
        """A Client, which is closed afterwards unless it is the user's."""
        with ExitStack() as stack:
            client = self.client
            if client is None:
                stack.enter_context(_quiet_dask())
                if self.scheduler or self.scheduler_file:
                    client = self._existing()
                else:
                    client = _client(stack.enter_context(self._local(scenes, programs)))
                stack.callback(_close, client)
            if self.scheduler or self.scheduler_file:  # a client's owner knows its dashboard
                with suppress(KeyError):  # a scheduler need not serve one
                    say(f"dashboard: {client.dashboard_link}")
            yield client

    def _existing(self) -> Any:
        address = self.scheduler
        if self.scheduler_file:  # Dask would wait for the file for ever
            try:
                address = json.loads(Path(self.scheduler_file).read_bytes())["address"]
            except (OSError, ValueError, KeyError, TypeError) as error:
                raise ClusterError(
                    f"{self.scheduler_file} is missing or names no scheduler; "
                    "start `dask scheduler --scheduler-file` with that path first."
                ) from error
        try:
            return _client(address)
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"no scheduler answers at {address}; check the address and that it is running."
            ) from error

    @contextmanager
    def _local(self, scenes: int, programs: Sequence[Program]) -> Iterator[Any]:
        import dask
        from dask.system import CPU_COUNT
        from distributed import LocalCluster
        from distributed.system import MEMORY_LIMIT

        workers = self.workers or max(1, min(CPU_COUNT, MEMORY_LIMIT // WORKER_MEMORY, scenes))
        if not self.workers and workers > 1:
            workers = min([workers, *(program.most_workers(MEMORY_LIMIT) for program in programs)])
        settings = {
            "distributed.nanny.pre-spawn-environ": _WORKER_ENVIRONMENT,
            # `Window` retries such scenes in a child process.
            "distributed.scheduler.allowed-failures": 0,
            "distributed.scheduler.worker-ttl": f"{max(self.timeout, 10)}s",
            # A terminal sends Ctrl-C to the workers too; it is for the client to end them.
            "distributed.worker.preload": [_IGNORE_CTRL_C],
            "distributed.worker.profile.enabled": False,
            # Few scenes are in flight at once, and a paused worker would never resume.
            "distributed.worker.memory.pause": False,
            "distributed.worker.memory.spill": False,
            "distributed.admin.low-level-log-length": 100,
            # Dask's web pages have no login, and would show names and logs to every local user.
            "distributed.scheduler.http.routes": [],
            "distributed.worker.http.routes": [],
        }
        with dask.config.set(settings), main_hidden():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                memory_limit=MEMORY_LIMIT // workers,
                resources=resources_of(programs),
                host="127.0.0.1",
                security=True,  # TLS, with a new key that only this cluster and its client hold
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
            try:
                yield cluster
            finally:
                _close(cluster)


def resources_of(programs: Sequence[Program]) -> dict[str, float]:
    return dict(sorted(item for program in programs for item in program.all_resources.items()))


def chosen_cluster(cluster: Cluster | None, *values: Any) -> Cluster:
    """Override a cluster's fields by the values that are not None, given in the fields' order."""
    given = zip((field.name for field in fields(Cluster)), values, strict=True)
    return replace(cluster or Cluster(), **{name: v for name, v in given if v is not None})


def _client(where: Any) -> Any:
    from distributed import Client

    return Client(where, timeout=CONNECT_SECONDS, set_as_default=False)


def _close(part: Any) -> None:
    with suppress(OSError, RuntimeError):  # the other end may be gone
        part.close(timeout=CONNECT_SECONDS)


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """Silence Dask's logs, since the runner reports every fault itself, in one line."""
    import distributed  # noqa: F401  (importing it sets its log levels)

    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client", "tornado")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


@contextmanager
def main_hidden() -> Iterator[None]:
    """Keep new workers from running the user's script again, as they would to import it.

    Its nodes reach them by value, so a script needs no `if __name__ == "__main__"`.
    """
    main = vars(sys.modules["__main__"])
    saved: dict[str, Any] = {name: main[name] for name in ("__file__", "__spec__") if name in main}
    main.update(dict.fromkeys(saved))
    try:
        yield
    finally:
        main.update(saved)
