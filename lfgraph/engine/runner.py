"""Running a job on every scene of a data set, and going on where an earlier run stopped."""

import errno
import os
import signal
import sys
import threading
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from lfgraph.core.cache import CacheLike, as_cache
from lfgraph.engine.attempt import Attempts, Verdict
from lfgraph.engine.cluster import Cluster, resources_of
from lfgraph.engine.job import Job
from lfgraph.engine.timed_steps import failure_of
from lfgraph.errors import GraphError, LfgraphError, RunStopped, some
from lfgraph.files.own_files import check_writable
from lfgraph.files.place import PathLike, Place
from lfgraph.keys.digests import digest
from lfgraph.progress import ProgressBar, progress_bar
from lfgraph.results.claim import check_reads, claim
from lfgraph.results.folder import RunFolder
from lfgraph.results.summary import write_summary
from lfgraph.scenes.dataset import Capture, DataSet


@dataclass
class RunSummary:
    """What one call of `run_dataset` or `ingest` did.

    Attributes
    ----------
    out : str
        The output folder.
    computed, skipped : list of str
        The scenes that this call finished, and those that were finished before.
    failed : dict
        For each scene that failed, its error.
    warned : list of str
        The computed scenes whose records hold a warning.
    statuses : dict
        For every scene of the folder: "done", "failed", "pending", "outdated" or "removed".
    """

    out: str
    computed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    warned: list[str] = field(default_factory=list)
    refused: int = 0  # failures that lie in the input or the settings
    statuses: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return (
            f"{len(self.computed)} done, {len(self.skipped)} already done, "
            f"{len(self.failed)} failed; results in {self.out}"
        )


def run_job(
    job: Job,
    scenes: DataSet,
    out: PathLike | Place,
    cluster: Cluster,
    *,
    force: bool = False,
    progress: bool = True,
    cache: CacheLike = None,
    about: Mapping[str, Any] | None = None,
    reads: Iterable[Place] = (),
    results: Iterable[str] = (),
) -> RunSummary:
    """Run what is not finished, and write run.json with `about` beside the job's setup.

    `reads` are further files that the command reads, and `results` names the files that the
    caller will write when the scenes are done.
    """
    folder, entries = RunFolder(Place.at(out)), list(job.entries(scenes))
    index, count = cluster.shard
    captures = sorted(scenes.captures, key=lambda c: c.name)[index % count :: count]
    named = [file for program in job.programs for f in program.functions for file in f.files]
    reads = [*reads, *named, *scenes.sources]
    check_reads(folder.place, ["records", "run.json", *entries], reads)
    for name in results:
        check_writable(folder.place / name, reads)
    _try_out(job, captures)

    summary = RunSummary(str(folder.place))
    with (
        _disk_watched(folder),
        _interruptible(),
        progress_bar("scenes", len(captures), show=progress) as bar,
    ):
        code = digest([program.digest for program in job.programs], job.details)
        made = claim(folder, job.setup, code, scenes, entries, force, bar.say)
        attempts = Attempts(
            job, folder, made, uuid.uuid4().hex, force, cluster.timeout, as_cache(cache)
        )

        def summarize() -> dict[str, str]:
            checked = {*summary.computed, *summary.skipped}
            return write_summary(folder, made, scenes, about or {}, checked)

        if scenes.unused:
            bar.say(f"not used: {some(scenes.unused)}")
        for doubt in {doubt for program in job.programs for doubt in program.doubts}:
            bar.say(doubt)
        try:
            with closing(_verdicts(attempts, captures, cluster, bar, summarize)) as verdicts:
                for verdict in verdicts:
                    _count(verdict, summary, bar)
        except BaseException:
            with suppress(OSError, LfgraphError):  # the first fault is the one to report
                summarize()
            raise
        summary.statuses = summarize()
        if removed := [name for name, status in summary.statuses.items() if status == "removed"]:
            bar.say(f"no longer part of this run, though their files are kept: {some(removed)}")
        if others := sorted(summary.statuses.keys() - {*removed, *scenes.whole}):
            bar.say(
                f"the folder also holds scenes of other inputs, which count too: {some(others)}"
            )
    return summary


def _try_out(job: Job, captures: list[Capture]) -> None:
    """A fault of the graph would fail every scene, so it is raised before the folder is touched."""
    import cloudpickle

    cloudpickle.dumps(job)
    for capture in captures[:1]:
        try:
            job.work(capture.open(), {})
        except GraphError:
            raise
        except Exception:  # it fails by itself, when its turn comes
            pass


def _verdicts(
    attempts: Attempts,
    captures: list[Capture],
    cluster: Cluster,
    bar: ProgressBar,
    summarize: Callable[[], object],
) -> Generator[Verdict, None, None]:
    due = []
    for capture in captures:  # a run with nothing to do starts no cluster
        planned = attempts.plan(capture) if attempts.may_be_finished(capture) else None
        if isinstance(planned, Verdict):
            yield planned
        else:
            due.append(capture)
    if not due:
        return
    from lfgraph.engine.window import Window, packed
    from lfgraph.engine.workers import Workers

    summarize()  # in case this run is killed
    with cluster.connect(len(due), bar.say, attempts.job.programs) as client:
        window = Window(
            Workers(client, bar.say, resources_of(attempts.job.programs)),
            attempts,
            packed(attempts),
        )
        bar.restart_clock()
        try:
            yield from window.through(due)
        finally:
            window.cancel()


def _count(verdict: Verdict, summary: RunSummary, bar: ProgressBar) -> None:
    name = verdict.scene
    if verdict.outcome == "stopped":
        raise RunStopped(verdict.error)
    if verdict.cause == "disk":
        raise OSError(errno.ENOSPC, verdict.error)
    if verdict.outcome == "failed":
        summary.failed[name] = verdict.error
        summary.refused += verdict.cause in ("input", "graph")
        bar.say(f"failed: {name}: {verdict.error.removeprefix(f'{name}: ')}")
    else:
        (summary.computed if verdict.outcome == "computed" else summary.skipped).append(name)
        summary.warned += [name] * verdict.has_warnings
    bar.advance(skipped=verdict.outcome == "skipped")


@contextmanager
def caller_restored() -> Iterator[None]:
    """A local cluster sets variables for its workers, and a graph file extends the path."""
    environment, path = dict(os.environ), list(sys.path)
    try:
        yield
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        sys.path[:] = path


@contextmanager
def _disk_watched(folder: RunFolder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if failure_of(error, "").cause != "disk":
            raise
        raise RunStopped(
            f"there is no room left in {folder.place}. Finished scenes are kept; "
            "free some space, and run the same command to go on."
        ) from error


@contextmanager
def _interruptible() -> Iterator[None]:
    """SIGTERM, which job schedulers send first, stops a run as Ctrl-C does."""
    is_free = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if not is_free or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGTERM, _interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _interrupt(number: int, frame: Any) -> None:
    raise KeyboardInterrupt(number)
