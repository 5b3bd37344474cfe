"""Running the fits of a cross-validation side by side."""

import uuid
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any

from lfgraph.core.program import Program
from lfgraph.engine.cluster import Cluster
from lfgraph.engine.workers import Workers
from lfgraph.errors import RunStopped
from lfgraph.keys.portable import Portable
from lfgraph.progress import progress_bar


class Tasks(ExitStack):
    """A cluster that is started or reached when it is first needed, and left at the exit."""

    def __init__(self, cluster: Cluster, program: Program, scenes: int, progress: bool) -> None:
        super().__init__()
        self._cluster, self._program, self._scenes = cluster, program, scenes
        self.progress = progress

    @cached_property
    def _client(self) -> Any:
        with progress_bar("cluster", 1, show=self.progress) as bar:
            client = self.enter_context(
                self._cluster.connect(self._scenes, bar.say, [self._program])
            )
            # It checks that the workers have lfgraph, and says so if there are none yet.
            self._workers = Workers(client, bar.say, self._program.all_resources)
        return client

    def connected(self) -> Cluster:
        """The cluster, for a job that is to use the same workers."""
        return Cluster(client=self._client, timeout=self._cluster.timeout)

    def as_it_stands(self) -> Cluster:
        """As `connected`, but a cluster that has not been needed yet is left to the job."""
        return self.connected() if "_client" in vars(self) else self._cluster

    def threads_for(self, fits: int) -> int | None:
        """The threads of each fit, so that a few use all cores. None leaves a worker's own."""
        from dask.system import CPU_COUNT

        if not self._cluster.is_local or self._cluster.workers:
            return None
        return max(1, CPU_COUNT // min(fits, len(self._client.nthreads())))

    def map(
        self,
        label: str,
        function: Callable[[Any], Any],
        items: Sequence[Any],
        unit: str,
        is_here: bool = False,
    ) -> list[Any]:
        """Call a function on each item, on the cluster or here. The first error is raised."""
        client = None if is_here else self._client
        with progress_bar(label, len(items), unit=unit, show=self.progress) as bar:
            if client is not None:
                return self._on_cluster(Portable(function, label, False), items, bar.advance)
            results = []
            for item in items:
                results.append(function(item))
                bar.advance()
            return results

    def _on_cluster(
        self, function: Portable, items: Sequence[Any], advance: Callable[[], None]
    ) -> list[Any]:
        from distributed import KilledWorker, as_completed

        client, resources = self._client, self._program.all_resources or None
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # scenes may be arrays
            futures = [
                client.submit(
                    partial(function, item),
                    key=f"{function.name}-{uuid.uuid4().hex}",
                    resources=resources,
                )
                for item in items
            ]
        try:
            for future in as_completed(futures, loop=client.loop):
                future.result()
                advance()
            return list(client.gather(futures))
        except KilledWorker:
            raise RunStopped(
                "a worker died, most likely for want of memory. Finished folds are kept; "
                "run the same command with fewer --workers to go on."
            ) from None
        except CancelledError:
            self._workers.check_scheduler()
            raise
        finally:
            for future in futures:
                future.release()
