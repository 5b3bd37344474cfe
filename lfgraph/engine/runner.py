"""Run a job on every scene of a data set, resuming where an earlier run stopped."""

import errno
import os
import signal
import sys
import threading
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import cloudpickle

from lfgraph.core.cache import CacheLike, as_cache
from lfgraph.core.notes import note
from lfgraph.core.program import uncached_warning
from lfgraph.engine.attempt import Attempts, SceneOutcome
from lfgraph.engine.checks import verified_nodes
from lfgraph.engine.child import run_in_child
from lfgraph.engine.cluster import Cluster, resources_of
from lfgraph.engine.job import Job
from lfgraph.engine.timed_steps import failure_of, task_settings
from lfgraph.errors import GraphError, InputError, LfgraphError, RunStopped, some
from lfgraph.files.own_files import check_not_read, check_writable, is_own, set_aside
from lfgraph.files.place import PathLike, Place
from lfgraph.keys.digests import digest
from lfgraph.progress import ProgressBar, progress_bar
from lfgraph.results.folder import RunFolder
from lfgraph.results.lock import SETUPS, check_reads, take_folder
from lfgraph.results.summary import write_summary
from lfgraph.scenes.dataset import Capture, DataSet

MOST_THREADS = 4  # for one scene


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
    refused: int = 0  # failures caused by the input or the settings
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
    results: Sequence[str] = (),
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
    if folder.place.exists() and not folder.place.stat().is_folder:
        raise InputError(f"{folder.place} is a file; --out needs a folder.")
    in_the_way = _results_in_the_way(folder.place, results, reads, force)
    code = digest([program.digest for program in job.programs], job.details)
    _try_out(job, captures)

    summary = RunSummary(str(folder.place))
    with (
        _disk_watched(folder),
        _interruptible(),
        progress_bar("scenes", len(captures), show=progress) as bar,
    ):
        lock = take_folder(folder, job.setup, code, scenes, entries, force, bar.say)
        lines = [set_aside(folder.place, name) for name in in_the_way]
        lines += [f"not used: {some(scenes.unused)}"] if scenes.unused else []
        impure, cache = {name for own in job.programs for name in own.impure}, as_cache(cache)
        if impure and cache and not cache.only:
            note(uncached_warning(impure), warning=True)
        for line in dict.fromkeys([*lines, *(p for own in job.programs for p in own.problems)]):
            bar.say(line)

        def summarize() -> dict[str, str]:
            checked = {*summary.computed, *summary.skipped}
            return write_summary(folder, lock, scenes, about or {}, checked)

        run, timeout = uuid.uuid4().hex, cluster.timeout
        attempts = Attempts(job, folder, lock, run, force, timeout, cache)
        try:
            check = partial(_attempted, cluster=cluster, bar=bar, in_order=True)
            own = {capture.name for capture in captures}
            verified = verified_nodes(attempts, scenes.whole, own, check, bar.say)
            attempts = replace(attempts, verified=verified)
            with closing(_outcomes(attempts, captures, cluster, bar, summarize)) as outcomes:
                for outcome in outcomes:
                    _count(outcome, summary, bar)
        except BaseException:
            with suppress(OSError, LfgraphError):  # the first fault is the one to report
                summarize()
            raise
        summary.statuses = summarize()
        _report_other_scenes(summary.statuses, scenes, bar.say)
    return summary


def _results_in_the_way(
    out: Place, results: Sequence[str], reads: Sequence[Place], force: bool
) -> list[str]:
    """Check that some result files may be written. Return those that must be moved aside first.

    With `force`, a file in a run's own folder is moved to `altered` if lfgraph did not write it.
    """
    may_move = force and (out / SETUPS).exists()
    for name in results:
        (check_not_read if may_move else check_writable)(out / name, reads)
    return [name for name in results if (out / name).exists() and not is_own(out / name)]


def _report_other_scenes(
    statuses: Mapping[str, str], scenes: DataSet, say: Callable[[str], None]
) -> None:
    if removed := [name for name, status in statuses.items() if status == "removed"]:
        say(f"no longer part of this run, though their files are kept: {some(removed)}")
    if others := sorted(statuses.keys() - {*removed, *scenes}):
        say(f"the folder also holds other scenes, which count too: {some(others)}")


def _try_out(job: Job, captures: list[Capture]) -> None:
    """Plan the first scene, so that a faulty graph raises before the folder is touched."""
    cloudpickle.dumps(job)
    for capture in captures[:1]:
        try:
            job.work(capture.open(), {})
        except GraphError:
            raise
        except Exception:  # the run reports this when it reaches the scene
            pass


def _outcomes(
    attempts: Attempts,
    captures: list[Capture],
    cluster: Cluster,
    bar: ProgressBar,
    summarize: Callable[[], object],
) -> Generator[SceneOutcome, None, None]:
    due = []
    for capture in captures:  # a run with nothing to do starts no cluster
        planned = attempts.plan(capture) if attempts.may_be_finished(capture) else None
        if isinstance(planned, SceneOutcome):
            yield planned
        else:
            due.append(capture)
    if due:
        summarize()  # in case this run is killed
        yield from _attempted(attempts, due, cluster, bar)


def _attempted(
    attempts: Attempts,
    captures: Sequence[Capture],
    cluster: Cluster,
    bar: ProgressBar,
    in_order: bool = False,
) -> Iterator[SceneOutcome]:
    """Run scenes in a child process or on the cluster. With `in_order`, one process takes all."""
    if cluster.is_local and (in_order or len(captures) == 1):
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        with task_settings():
            outcomes = run_in_child(attempts, captures, min(cores, MOST_THREADS))
        yield from outcomes
        return
    from lfgraph.engine.window import Window
    from lfgraph.engine.workers import Workers

    programs = attempts.job.programs
    with cluster.connect(len(captures), bar.say, programs) as client:
        window = Window(Workers(client, bar.say, resources_of(programs)), attempts)
        try:
            yield from window.through(captures, in_order)
        finally:
            window.cancel()


def _count(outcome: SceneOutcome, summary: RunSummary, bar: ProgressBar) -> None:
    name = outcome.scene
    if outcome.outcome == "stopped":
        raise RunStopped(outcome.error)
    if outcome.cause == "disk":
        raise OSError(errno.ENOSPC, outcome.error)
    if outcome.outcome == "failed":
        summary.failed[name] = outcome.error
        summary.refused += outcome.cause in ("input", "graph")
        bar.say(f"failed: {name}: {outcome.error.removeprefix(f'{name}: ')}")
    else:
        (summary.computed if outcome.outcome == "computed" else summary.skipped).append(name)
        if outcome.has_warnings:
            summary.warned.append(name)
    bar.advance(skipped=outcome.outcome == "skipped")


@contextmanager
def caller_restored() -> Iterator[None]:
    """Restore `os.environ` and `sys.path`, which a local cluster and a graph file change."""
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
    """Handle SIGTERM, which job schedulers send before SIGKILL, like Ctrl-C."""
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
