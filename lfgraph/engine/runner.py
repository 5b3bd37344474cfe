"""Run a job on every scene of a data set, resuming where an earlier run stopped."""

import errno
import os
import platform
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import cloudpickle

from lfgraph._version import __version__
from lfgraph.core.cache import CacheLike, as_cache
from lfgraph.core.notes import note
from lfgraph.engine.attempt import Attempts
from lfgraph.engine.child import run_in_child
from lfgraph.engine.cluster import Cluster, resources_of
from lfgraph.engine.job import Job
from lfgraph.engine.recording import Recorder, SceneOutcome
from lfgraph.engine.timed_steps import failure_of, task_settings
from lfgraph.errors import GraphError, InputError, LfgraphError, RunStopped, some
from lfgraph.files.own_files import check_not_read, check_writable, is_own, set_aside
from lfgraph.files.place import PathLike, Place
from lfgraph.files.run_marker import SETUPS
from lfgraph.keys.digests import digest
from lfgraph.keys.sources import versions_in_words
from lfgraph.progress import ProgressBar, progress_bar
from lfgraph.results.folder import RunFolder, encoded, read_json
from lfgraph.results.lock import Request, check_reads, take_folder
from lfgraph.results.sources import FileState, reading_options, state_of
from lfgraph.results.summary import write_summary
from lfgraph.scenes.dataset import Capture, DataSet

NAMED_FILES = "records/shared/files.json"  # the states of the files that parameters name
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
    outputs: Sequence[str] = (),
) -> RunSummary:
    """Compute the scenes that are not finished, and write run.json.

    Parameters
    ----------
    about : dict, optional
        Further fields of run.json.
    reads : iterable of Place
        Further files that the command reads, and that must not be written over.
    results : sequence of str
        The files that the caller will write into the folder when the scenes are done.
    outputs : sequence of str
        What every scene of the folder is to have beside its map, such as "keep depth".
    """
    folder, entries = RunFolder(Place.at(out)), list(job.entries(scenes))
    index, count = cluster.shard
    captures = sorted(scenes.captures, key=lambda capture: capture.name)[index % count :: count]
    undeclared = sorted({name for program in job.programs for name in program.impure})
    files = [file for program in job.programs for file in program.files]

    if undeclared and count > 1:
        raise GraphError(f"--shard needs nodes whose results can be reused. {_advice(undeclared)}")
    if folder.place.exists() and not folder.place.stat().is_folder:
        raise InputError(f"{folder.place} is a file; --out needs a folder.")
    reads = [*reads, *files, *scenes.sources]
    check_reads(folder.place, entries, reads)
    in_the_way = _results_in_the_way(folder.place, results, reads, force)
    _try_out(job, captures)

    named = _states_of(files, folder)
    contents = [named[str(file)].content for file in files]
    code = digest([program.code for program in job.programs], contents, job.details)
    request = Request(job.setup, code, entries, outputs, bool(undeclared), force)
    about = {"versions": _versions(job), **(about or {})}
    summary = RunSummary(str(folder.place))
    with (
        _disk_watched(folder),
        _interruptible(),
        progress_bar("scenes", len(captures), show=progress) as bar,
    ):
        lock = take_folder(folder, request, scenes, bar.say)
        if named:
            (folder.place / NAMED_FILES).write(encoded({"files": named}, None))
        for name in in_the_way:
            bar.say(set_aside(folder.place, name))
        _report_start(job, scenes, undeclared, bar.say)

        def summarize() -> dict[str, str]:
            checked = {*summary.computed, *summary.skipped}
            return write_summary(folder, lock, scenes, about, checked)

        # The files of a searched folder count for each scene alone, and need not travel.
        functions = [function for program in job.programs for function in program.functions]
        given = {str(file): named[str(file)] for own in functions for file in own.files}
        recorder, options = Recorder(folder, lock, cluster.timeout), reading_options(scenes.origin)
        attempts = Attempts(job, recorder, given, options, force, as_cache(cache))
        try:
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


def _advice(undeclared: Sequence[str]) -> str:
    return (
        f"If {some(undeclared)} depends only on its inputs, code and parameters, "
        "declare it with @lfgraph.node(pure=True)."
    )


def _states_of(files: Iterable[Place], folder: RunFolder) -> dict[str, FileState]:
    """Checksum some files, but for those that are as the last run saw them."""
    known = read_json(folder.place / NAMED_FILES).get("files", {})
    return {str(file): state_of(file, known.get(str(file))) for file in set(files)}


def _versions(job: Job) -> dict[str, str]:
    """The versions of lfgraph, of Python, and of the libraries that the job's nodes use."""
    import cv2

    modules = {name for own in job.programs for f in own.functions for name in f.libraries}
    own = {"lfgraph": __version__, "python": platform.python_version(), "opencv": cv2.__version__}
    return own | versions_in_words(modules)


def _report_start(
    job: Job, scenes: DataSet, undeclared: Sequence[str], say: Callable[[str], None]
) -> None:
    if scenes.unused:
        say(f"not used: {some(scenes.unused)}")
    for problem in dict.fromkeys(line for program in job.programs for line in program.problems):
        say(problem)
    if undeclared:
        start = f"what follows {some(undeclared)} is not cached, and is computed again by each run."
        note(f"{start} {_advice(undeclared)}", warning=True)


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
    """Yield each scene's outcome. A run with nothing to do starts no cluster."""
    due = {}
    for capture in captures:
        planned = attempts.plan(capture) if attempts.may_be_finished(capture) else None
        if isinstance(planned, SceneOutcome):
            yield planned
        else:
            due[capture.name] = capture
    if not due:
        return
    summarize()  # in case this run is killed
    again = []  # the scenes whose files changed under them, which get a second attempt
    with closing(_attempted(attempts, list(due.values()), cluster, bar)) as outcomes:
        for outcome in outcomes:
            if outcome.cause == "changed":
                again.append(due[outcome.scene])
            else:
                yield outcome
    if again:
        yield from _attempted(attempts, again, cluster, bar)


def _attempted(
    attempts: Attempts, captures: Sequence[Capture], cluster: Cluster, bar: ProgressBar
) -> Generator[SceneOutcome, None, None]:
    """Run scenes on the cluster, or a single one in a child process."""
    if cluster.is_local and len(captures) == 1:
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
            yield from window.through(captures)
        finally:
            window.cancel()


def _count(outcome: SceneOutcome, summary: RunSummary, bar: ProgressBar) -> None:
    """Add an outcome to the summary and the progress bar, or raise if it ends the run."""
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
