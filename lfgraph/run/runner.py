"""Running a job on every scene of a data set, and going on where an earlier run stopped."""

import errno
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from lfgraph.core.errors import InputError, RunStopped, some
from lfgraph.io.capture import Capture
from lfgraph.io.dataset import DataSet
from lfgraph.io.place import PathLike, Place
from lfgraph.run.cluster import Cluster
from lfgraph.run.folder import Record, RunFolder
from lfgraph.run.job import Job, Work
from lfgraph.run.progress import Meter, meter
from lfgraph.run.summary import write_summary
from lfgraph.run.tasks import failed, failure_of


@dataclass
class Tally:
    """What one call did. `failed` gives each failed scene's error."""

    out: str
    computed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    warned: list[str] = field(default_factory=list)
    refused: int = 0  # failures that lie in the input or the settings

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
    about: Mapping[str, Any] | None = None,
    results: Iterable[str] = (),
) -> Tally:
    """`about` goes into run.json beside the job's setup. `results` is as in `RunFolder.claim`."""
    folder = RunFolder(Place.at(out))
    index, count = cluster.shard
    captures = sorted(scenes.captures, key=lambda c: c.name)[index % count :: count]
    with (
        _disk_watched(folder),
        _interruptible(),
        meter("scenes", len(captures), show=progress) as bar,
    ):
        run = _Run(job, folder, folder.claim(job.setup, force, results), force, bar)
        if scenes.unused:
            bar.say(f"not used: {some(scenes.unused)}")
        try:
            run.through(captures, cluster)
        except BaseException:
            with suppress(OSError, RunStopped):  # the first fault is the one to report
                folder.check_claim(run.setup)
                write_summary(folder, job.setup, scenes, about or {})
            raise
        write_summary(folder, job.setup, scenes, about or {})
    return run.tally


class _Run:
    def __init__(self, job: Job, folder: RunFolder, setup: str, force: bool, bar: Meter) -> None:
        self.job, self.folder, self.setup, self.force, self.bar = job, folder, setup, force, bar
        self.tally = Tally(str(folder.place))
        self.had_results: set[str] = set()

    def through(self, captures: list[Capture], cluster: Cluster) -> None:
        with ExitStack() as stack:
            window = None  # a run with nothing to do starts no cluster
            for position, capture in enumerate(captures):
                if not (due := self._due(capture)):
                    continue
                if window is None:
                    from lfgraph.run.window import Window

                    client = stack.enter_context(
                        cluster.connect(len(captures) - position, self.bar.say)
                    )
                    window = Window(client, self.folder, cluster.timeout, self.bar.say)
                    stack.callback(window.cancel)
                    self.bar.restart_clock()
                work, record, old = due
                self.folder.check_claim(self.setup)
                self.folder.discard(old)
                for finished in window.add(work, record, len(captures) - position - 1):
                    self._count(finished)
            for finished in window.drain() if window else ():
                self._count(finished)

    def _due(self, capture: Capture) -> tuple[Work, Record, Record] | None:
        """The scene's work, its new record and its old one, unless it is finished or unreadable."""
        old = self.folder.record(capture.name)
        record = {"scene": capture.name, "setup": self.setup, "layout": capture.layout}
        record["folder"] = capture.folder
        if old.get("files") and old.get("folder") != capture.folder and not self.force:
            raise InputError(
                f"{self.folder.place} holds results for a scene {capture.name} from "
                f"{old.get('folder') or 'arrays'}; choose another --out, "
                "or replace them with --force."
            )
        if old.get("files"):
            self.had_results.add(capture.name)
        try:
            scene = capture.open()
            work = self.job.work(scene, old)
        except (InputError, OSError) as error:
            self._count(failed(record, failure_of(error, "opening")))
            return None
        if not self.force and self.folder.is_finished(old, work.keys):
            self.tally.skipped.append(capture.name)
            self.bar.advance(skipped=True)
            return None
        described = {"holds": scene.describe(), "notes": scene.notes, "warnings": scene.warnings}
        return work, {**record, **described, **work.about, "keys": work.keys}, old

    def _count(self, record: Record) -> None:
        name = record["scene"]
        if record["status"] == "done":
            self.tally.computed.append(name)
            if record["warnings"]:
                self.tally.warned.append(name)
        elif record["cause"] == "disk":
            raise OSError(errno.ENOSPC, record["error"])
        else:
            self.folder.check_claim(self.setup)
            stored = self.folder.record(name)
            # Another run into this folder may have had more luck.
            if "keys" not in record or not self.folder.is_finished(stored, record["keys"]):
                self.folder.discard(stored)
                self.folder.write({**record, "files": {}})
            self.tally.failed[name] = record["error"]
            self.tally.refused += record["cause"] in ("input", "graph")
            removed = " Its outdated results were removed." * (name in self.had_results)
            self.bar.say(f"failed: {name}: {record['error'].removeprefix(f'{name}: ')}{removed}")
        self.bar.advance()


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
